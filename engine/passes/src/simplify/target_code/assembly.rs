//! Inline assembly of the simple kinds: barriers, hints, and instructions that ask or set the processor's state.
//!
//! There is no assembler. The statements are followed one by one while the function is compiled, with each register
//! standing for a value of the program. So moves between registers cost nothing, an empty template passes inputs to
//! the outputs that they are tied to, and only an instruction that does real work is run as machine code.

mod conditions;
mod constraints;
mod labels;
mod machine;
mod system_call;
mod template;

use hotlink_ir::{Architecture, Builder, Error, Flags, Op, Ordering, Result, Type, Value};

use self::conditions::Conditions;
pub(super) use self::machine::{Machine, Operand, Register};
pub(super) use self::system_call::SystemCall;
pub(super) use self::template::{Statement, number};
use super::site::{Values, structure};
use super::{aarch64, x86_64};

/// What a target's assembly is made of.
pub(super) struct Language {
    /// What starts a comment that runs to the end of the line, besides `//`.
    pub(super) comment: Option<&'static str>,
    /// Words that belong to the next instruction, even if they are a statement of their own.
    pub(super) prefixes: &'static [&'static str],
    /// The letters of constraints that allow only one register.
    pub(super) classes: &'static [(&'static str, Register)],
    /// The register that a name means, and how many of its bits.
    pub(super) register: fn(&str) -> Option<(Register, u32)>,
    /// The registers whose contents are the code generator's business.
    pub(super) reserved: &'static [&'static str],
    /// Follows one statement; `None` if it is not understood.
    pub(super) follow: fn(&mut Machine<'_, '_>, &Statement<'_>) -> Option<()>,
    /// The same for the tests and jumps of an `asm goto`, which alone may come after a jump.
    pub(super) follow_jump: fn(&mut Machine<'_, '_>, &Statement<'_>) -> Option<()>,
}

/// Builds what the assembly `value` does, and gives its result, or any value if it has none.
pub(super) fn lower(builder: &mut Builder<'_>, architecture: Architecture, value: Value) -> Result<Value> {
    let Op::Asm { text, constraints, args } = builder.body.op(value) else { return Ok(value) };
    let language = match architecture {
        Architecture::X86_64 => &x86_64::assembly::LANGUAGE,
        Architecture::Aarch64 => &aarch64::assembly::LANGUAGE,
    };
    let [text, constraints] = [text, constraints].map(|list| String::from_utf8_lossy(&builder.body[list]).into_owned());
    let args = Values::from(&builder.body[args]);
    let is_intel = builder.body[value].flags.contains(Flags::INTEL_DIALECT);
    let ty = builder.ty(value);
    let mut follow = || {
        let parsed = constraints::parse(&constraints)?;
        let is_barrier = constraints.contains("~{memory}") || parsed.iter().any(|operand| operand.is_indirect);
        let mut machine = Machine::new(builder, language, &parsed, &args, ty)?;
        if is_barrier {
            machine.builder.push_with(Op::Fence(Ordering::SeqCst), Type::Void, Flags::SINGLE_THREAD);
        }
        let cleaned = template::clean(&text, language, is_intel);
        let (mut conditions, has_labels) = (Conditions::default(), cleaned.contains(":l}"));
        for statement in template::statements(&cleaned, is_intel) {
            if conditions.admit(&statement, &machine)?
                && !(has_labels && (language.follow_jump)(&mut machine, &statement).is_some())
            {
                (!machine.has_jumped).then(|| (language.follow)(&mut machine, &statement))??;
            }
        }
        conditions.are_closed().then_some(())?;
        machine.results(cleaned.is_empty())
    };
    let results = follow().ok_or_else(|| {
        Error::unsupported(format_args!("the inline assembly {text:?} with the constraints {constraints:?}"))
    })?;
    Ok(match results[..] {
        [] => value,
        [only] if builder.ty(only) == ty => only,
        _ => structure(builder, ty, &results),
    })
}
