//! The pipeline that takes any valid function to the simplified subset.
//!
//! A pass runs only if the body's [`Needs`] ask for it, so most functions skip most passes. It may build anything
//! that a later pass lowers, since new nodes set their own flags. What it builds for an earlier pass is lowered in
//! another round; so that rounds end, a pass should build nothing when all it sees is in the subset already.

mod aggregates;
mod always_inline;
mod atomics;
mod builtin_setjmp;
mod constant_expressions;
mod coroutines;
mod dynamic_allocas;
mod float_format;
mod indirect_branches;
mod intrinsics;
mod lanes;
mod machine_code;
mod odd_floats;
mod odd_integers;
mod odd_phis;
mod returns_twice;
mod rules;
mod target_code;
mod type_tests;
mod values;
mod varargs;
mod vectors;
mod wide_conversions;

use hotlink_ir::{Function, Initializer, Needs, Result};

pub use always_inline::is_always_inlined;
pub(crate) use intrinsics::fuses_multiply_add;

use crate::{Context, Pass};

/// Flags can be set needlessly, so rounds are counted. The code generator refuses whatever they leave.
const MAX_ROUNDS: usize = 4;

/// The lowerings, in the order in which they run.
pub(crate) const PASSES: &[Pass] = &[
    Pass { name: "coroutines", needs: Needs::COROUTINES, transform: coroutines::lower },
    Pass { name: "always-inline", needs: Needs::ALWAYS_INLINE, transform: always_inline::lower },
    Pass { name: "constant-expressions", needs: Needs::CONSTANT_EXPRESSIONS, transform: constant_expressions::lower },
    Pass { name: "target-code", needs: Needs::TARGET_CODE, transform: target_code::lower },
    Pass { name: "varargs", needs: Needs::VARARGS, transform: varargs::lower },
    Pass { name: "indirect-branches", needs: Needs::INDIRECT_BRANCHES, transform: indirect_branches::lower },
    Pass { name: "builtin-setjmp", needs: Needs::BUILTIN_SETJMP, transform: builtin_setjmp::lower },
    Pass { name: "dynamic-allocas", needs: Needs::DYNAMIC_ALLOCAS, transform: dynamic_allocas::lower },
    Pass { name: "type-tests", needs: Needs::TYPE_TESTS, transform: type_tests::lower },
    Pass { name: "atomics", needs: Needs::ATOMICS, transform: atomics::lower },
    Pass { name: "aggregates", needs: Needs::AGGREGATES, transform: aggregates::lower },
    Pass { name: "vectors", needs: Needs::VECTORS, transform: vectors::lower },
    Pass { name: "intrinsics", needs: Needs::INTRINSICS, transform: intrinsics::lower },
    Pass { name: "odd-floats", needs: Needs::ODD_FLOATS, transform: odd_floats::lower },
    Pass { name: "odd-integers", needs: Needs::ODD_INTEGERS, transform: odd_integers::lower },
    Pass { name: "returns-twice", needs: Needs::RETURNS_TWICE, transform: returns_twice::lower },
];

/// Lowers a verified function to the simplified subset.
pub fn simplify(function: &mut Function, context: &Context<'_>) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        if function.body.needs.is_empty() {
            break;
        }
        PASSES.iter().try_for_each(|pass| pass.run(function, context))?;
    }
    Ok(())
}

/// Makes an initialiser agree with simplified functions, in which the address of a block is a number.
///
/// Only text needs this: [`hotlink_ir::image`] writes those numbers by itself.
pub fn simplify_initializer(initializer: &mut Initializer) {
    indirect_branches::number_labels(&mut initializer.body);
}
