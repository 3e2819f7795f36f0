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
mod dynamic_allocas;
mod float_format;
mod indirect_branches;
mod intrinsics;
mod odd_floats;
mod odd_integers;
mod odd_phis;
mod returns_twice;
mod rules;
mod target_code;
mod varargs;
mod vectors;
mod wide_conversions;

use std::time::Instant;

use hotlink_ir::{Function, Initializer, Needs, Result};

use crate::Context;

/// Flags can be set needlessly, so rounds are counted. The code generator refuses whatever they leave.
const MAX_ROUNDS: usize = 4;

/// One lowering.
#[derive(Debug)]
pub struct Pass {
    /// What the command line, `--time-passes` and the tests call it.
    pub name: &'static str,
    /// The flags that make it run. They are cleared when it has.
    needs: Needs,
    lower: fn(&mut Function, &Context<'_>) -> Result<()>,
}

impl Pass {
    /// Every pass, in the order in which they run.
    pub const ALL: &[Self] = &[
        Self { name: "always-inline", needs: Needs::ALWAYS_INLINE, lower: always_inline::lower },
        Self { name: "constant-expressions", needs: Needs::CONSTANT_EXPRESSIONS, lower: constant_expressions::lower },
        Self { name: "target-code", needs: Needs::TARGET_CODE, lower: target_code::lower },
        Self { name: "varargs", needs: Needs::VARARGS, lower: varargs::lower },
        Self { name: "indirect-branches", needs: Needs::INDIRECT_BRANCHES, lower: indirect_branches::lower },
        Self { name: "builtin-setjmp", needs: Needs::BUILTIN_SETJMP, lower: builtin_setjmp::lower },
        Self { name: "dynamic-allocas", needs: Needs::DYNAMIC_ALLOCAS, lower: dynamic_allocas::lower },
        Self { name: "atomics", needs: Needs::ATOMICS, lower: atomics::lower },
        Self { name: "aggregates", needs: Needs::AGGREGATES, lower: aggregates::lower },
        Self { name: "vectors", needs: Needs::VECTORS, lower: vectors::lower },
        Self { name: "intrinsics", needs: Needs::INTRINSICS, lower: intrinsics::lower },
        Self { name: "odd-floats", needs: Needs::ODD_FLOATS, lower: odd_floats::lower },
        Self { name: "odd-integers", needs: Needs::ODD_INTEGERS, lower: odd_integers::lower },
        Self { name: "returns-twice", needs: Needs::RETURNS_TWICE, lower: returns_twice::lower },
    ];

    /// The pass with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|pass| pass.name == name)
    }

    /// Runs this pass alone on a verified function, if the function needs it.
    pub fn run(&self, function: &mut Function, context: &Context<'_>) -> Result<()> {
        if !function.body.needs.intersects(self.needs) {
            return Ok(());
        }
        let timing = context.timer.map(|timer| (timer, Instant::now()));
        (self.lower)(function, context)?;
        function.body.needs.remove(self.needs);
        if let Some((timer, start)) = timing {
            timer(self.name, start.elapsed());
        }
        Ok(())
    }
}

/// Lowers a verified function to the simplified subset.
pub fn simplify(function: &mut Function, context: &Context<'_>) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        if function.body.needs.is_empty() {
            break;
        }
        Pass::ALL.iter().try_for_each(|pass| pass.run(function, context))?;
    }
    Ok(())
}

/// Makes an initialiser agree with simplified functions, in which the address of a block is a number.
///
/// Only text needs this: [`hotlink_ir::image`] writes those numbers by itself.
pub fn simplify_initializer(initializer: &mut Initializer) {
    indirect_branches::number_labels(&mut initializer.body);
}
