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
use super::anchor::Anchor;
use super::site::Values;
use super::{aarch64, x86_64};
use crate::simplify::values::structure;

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
pub(super) fn lower(
    builder: &mut Builder<'_>,
    architecture: Architecture,
    anchor: &mut Anchor,
    value: Value,
) -> Result<Value> {
    let Op::Asm { text, constraints, args } = builder.body.op(value) else { return Ok(value) };
    let language = match architecture {
        Architecture::X86_64 => &x86_64::assembly::LANGUAGE,
        Architecture::Aarch64 => &aarch64::assembly::LANGUAGE,
    };
    let [text, constraints] = [text, constraints].map(|list| String::from_utf8_lossy(&builder.body[list]).into_owned());
    let (mut args, ty) = (Values::from(&builder.body[args]), builder.ty(value));
    let is_intel = builder.body[value].flags.contains(Flags::INTEL_DIALECT);
    let template = template::clean(&text, language, is_intel);
    // Programs pass a float through empty assembly to keep its arithmetic between two changes of the rounding mode.
    for arg in args.iter_mut().filter(|_| template.is_empty()) {
        if let Type::Float(_) = builder.ty(*arg).scalar() {
            *arg = anchor.hide(builder, *arg);
        }
    }
    let machine = start(builder, language, &constraints, &args, ty);
    let results = machine.and_then(|machine| follow(machine, language, &template, is_intel)).ok_or_else(|| {
        Error::unsupported(format_args!("the inline assembly {text:?} with the constraints {constraints:?}"))
    })?;
    Ok(match results[..] {
        [] => value,
        [only] if builder.ty(only) == ty => only,
        _ => structure(builder, ty, &results),
    })
}

/// A machine with the inputs in their places. `None` if the constraints are not understood.
fn start<'a, 'b>(
    builder: &'a mut Builder<'b>,
    language: &'a Language,
    constraints: &str,
    args: &[Value],
    result: Type,
) -> Option<Machine<'a, 'b>> {
    let operands = constraints::parse(constraints)?;
    let machine = Machine::new(builder, language, &operands, args, result)?;
    if constraints.contains("~{memory}") || operands.iter().any(|operand| operand.is_indirect) {
        machine.builder.push_with(Op::Fence(Ordering::SeqCst), Type::Void, Flags::SINGLE_THREAD);
    }
    Some(machine)
}

/// Follows a [clean](template::clean) template, and gives the outputs. `None` if a statement is not understood.
fn follow(mut machine: Machine<'_, '_>, language: &Language, template: &str, is_intel: bool) -> Option<Values> {
    let (mut conditions, has_labels) = (Conditions::default(), template.contains(":l}"));
    for statement in template::statements(template, is_intel) {
        let is_skipped = !conditions.admit(&statement, &machine)?;
        if is_skipped || has_labels && (language.follow_jump)(&mut machine, &statement).is_some() {
            continue;
        }
        if machine.has_jumped {
            return None;
        }
        (language.follow)(&mut machine, &statement)?;
    }
    machine.results(template.is_empty()).filter(|_| conditions.are_closed())
}
