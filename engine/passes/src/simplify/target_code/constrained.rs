//! `llvm.experimental.constrained.*`: the plain operation, tied to its place by an [`Anchor`].

use hotlink_ir::{
    Architecture, BinaryOp, Builder, CastOp, Constant, Error, FloatPredicate, Intrinsic, Op, Result, Type, Value,
};

use super::anchor::Anchor;
use super::site::{Site, Values};
use crate::simplify::intrinsics::libm;
use crate::simplify::lanes::{lane, with_lane};

#[derive(Clone, Copy)]
enum Operation {
    Binary(BinaryOp),
    Cast(CastOp),
    Compare {
        predicate: FloatPredicate,
        signals: bool,
    },
    Intrinsic(Intrinsic),
    /// The function of libm for this intrinsic.
    Library(Intrinsic, Architecture),
}

/// Expands the constrained form of the operation with the keyword `name`.
pub(super) fn lower(
    site: &mut Site<'_, '_>,
    architecture: Architecture,
    name: &str,
    anchor: &mut Anchor,
) -> Result<Value> {
    let operation = operation(site, architecture, name);
    let operation = operation.ok_or_else(|| Error::unsupported(format_args!("the intrinsic `{}`", site.name)))?;
    let args: Values = site.args.iter().copied().filter(|&arg| site.builder.ty(arg) != Type::Metadata).collect();
    let Some(lanes) = site.ty.lanes() else { return scalar(site, operation, args, anchor) };
    // Lane by lane, since the unused lanes of a register could raise exceptions of their own.
    let mut result = site.builder.poison(site.ty);
    for position in 0..lanes {
        let builder = &mut *site.builder;
        let element = |&arg: &Value| if builder.ty(arg).lanes().is_some() { lane(builder, arg, position) } else { arg };
        let elements = args.iter().map(element).collect();
        let element = scalar(site, operation, elements, anchor)?;
        result = with_lane(site.builder, result, position, element);
    }
    Ok(result)
}

fn operation(site: &Site<'_, '_>, architecture: Architecture, name: &str) -> Option<Operation> {
    if let "fcmp" | "fcmps" = name {
        let Op::Const(Constant::Metadata(text)) = site.builder.body.op(*site.args.get(2)?) else { return None };
        let predicate = FloatPredicate::from_keyword(str::from_utf8(&site.builder.body[text]).ok()?)?;
        return Some(Operation::Compare { predicate, signals: name == "fcmps" });
    }
    // On x86-64, Cranelift's instruction for these raises "inexact", which they must not.
    if let ("floor" | "ceil" | "trunc" | "roundeven", Architecture::X86_64) = (name, architecture) {
        return Some(Operation::Library(Intrinsic::from_keyword(name)?, architecture));
    }
    // Intrinsics come first, because `trunc` is also the keyword of a cast.
    (Intrinsic::from_keyword(name).map(Operation::Intrinsic))
        .or_else(|| BinaryOp::from_keyword(name).map(Operation::Binary))
        .or_else(|| CastOp::from_keyword(name).map(Operation::Cast))
}

fn scalar(site: &mut Site<'_, '_>, operation: Operation, mut args: Values, anchor: &mut Anchor) -> Result<Value> {
    let (builder, ty) = (&mut *site.builder, site.ty.scalar());
    if let Some(first) = args.first_mut() {
        *first = anchor.hide(builder, *first);
    }
    let result = match (operation, &args[..]) {
        (Operation::Binary(op), &[a, b]) => builder.binary(op, a, b),
        (Operation::Cast(op), &[a]) => {
            // Cranelift's sequence for this one tests for a NaN before it converts.
            if op == CastOp::FpToUi {
                signal_if_unordered(builder, a, a, anchor);
            }
            builder.cast(op, a, ty)
        }
        (Operation::Library(id, architecture), &[a]) => match libm::call(builder, architecture, id, &[a], ty) {
            Some(result) => result,
            None => return Err(site.mismatch()),
        },
        (Operation::Intrinsic(id), _) => builder.intrinsic(id, &args, ty),
        (Operation::Compare { predicate, signals }, &[a, b]) => {
            if signals {
                signal_if_unordered(builder, a, b, anchor);
            }
            builder.fcmp(predicate, a, b)
        }
        _ => return Err(site.mismatch()),
    };
    anchor.store(builder, result);
    Ok(result)
}

/// Raises "invalid" if either operand is a NaN, by taking infinity from itself. Cranelift's comparisons are quiet.
fn signal_if_unordered(builder: &mut Builder<'_>, a: Value, b: Value, anchor: &mut Anchor) {
    let unordered = builder.fcmp(FloatPredicate::Uno, a, b);
    let (infinity, zero) = (builder.bits(Type::F32, f32::INFINITY.to_bits().into()), builder.zero(Type::F32));
    let probe = builder.select(unordered, infinity, zero);
    let difference = builder.binary(BinaryOp::FSub, probe, probe);
    anchor.store(builder, difference);
}
