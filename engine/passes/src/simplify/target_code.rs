//! Lowers what is written for one processor: its intrinsics, and inline assembly of the simple kinds.
//!
//! An intrinsic becomes ordinary operations where those stay on vector instructions, and otherwise the instruction
//! itself, as [machine code](super::machine_code). The constrained floating-point intrinsics are lowered here too,
//! because they also are known only by name. Anything else is refused, by its name or its text.

mod aarch64;
mod anchor;
mod assembly;
mod constrained;
mod simd;
mod site;
mod x86_64;

use hotlink_ir::{Architecture, Builder, Error, Function, Op, Result, Rewritten, Type, Value, rewrite, subset};
use smallvec::SmallVec;

use self::anchor::Anchor;
use self::site::Site;
use super::machine_code::is_machine_code;
use crate::Context;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let architecture = context.architecture;
    let mut anchor = Anchor::default();
    let mut expanded = false;
    rewrite(&mut function.body, context.types, |builder, value| {
        let result = match builder.body.op(value) {
            Op::Asm { .. } if !is_machine_code(builder.body, architecture, value) => {
                assembly::lower(builder, architecture, &mut anchor, value)?
            }
            Op::NamedIntrinsic { .. } if !subset::is_native(builder.body, value) => {
                expanded = true;
                intrinsic(builder, architecture, &mut anchor, value)?
            }
            _ => return Ok(Rewritten::Keep),
        };
        Ok(if builder.ty(value) == Type::Void { Rewritten::Remove } else { Rewritten::Replace(result) })
    })?;
    // Nothing knows the types of these intrinsics, so wrong ones show only in what was built from them.
    if expanded { hotlink_ir::verify(function, context.types) } else { Ok(()) }
}

fn intrinsic(
    builder: &mut Builder<'_>,
    architecture: Architecture,
    anchor: &mut Anchor,
    value: Value,
) -> Result<Value> {
    let Op::NamedIntrinsic { name, args } = builder.body.op(value) else { return Ok(value) };
    let name = String::from_utf8_lossy(&builder.body[name]).into_owned();
    let (args, ty) = (SmallVec::from(&builder.body[args]), builder.ty(value));
    let mut site = Site { builder, name: &name, args, ty };
    let result = if let Some(operation) = site.stem().strip_prefix("experimental.constrained.") {
        constrained::lower(&mut site, architecture, operation, anchor)?
    } else {
        let expansion = match architecture {
            Architecture::X86_64 => x86_64::intrinsics::find(&site),
            Architecture::Aarch64 => aarch64::intrinsics::find(&site),
        };
        expansion.ok_or_else(|| Error::unsupported(format_args!("the intrinsic `{name}`")))?(&mut site)?
    };
    if ty == Type::Void || site.builder.ty(result) == ty { Ok(result) } else { Err(site.mismatch()) }
}
