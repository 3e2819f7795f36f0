//! Reduces atomic operations to those on aligned integers of up to 64 bits.
//!
//! Floats and vectors are cast to integers. What no instruction does is a loop around a compare-and-exchange. The
//! rest does what native code does, so that both can work on one variable: 128 bits take the processor's pair
//! instructions, and what is misaligned or wider still goes to libatomic.

mod aarch64;
mod location;
mod x86_64;

use hotlink_ir::{
    BinaryOp, Block, Builder, CastOp, Function, IntPredicate, Intrinsic, Lane, Node, Op, Result, Rewritten, RmwOp,
    Type, Value, rewrite,
};

use self::location::Location;
use super::values::structure;
use crate::Context;
use crate::edit::phi_op;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    rewrite(&mut function.body, context.types, |builder, value| {
        let Node { op, ty, .. } = builder.body[value];
        let Some(location) = Location::of(builder, context.architecture, value)? else { return Ok(Rewritten::Keep) };
        Ok(match op {
            Op::AtomicRmw { op, value: operand, .. } if !location.is_native() || op > RmwOp::UMin => {
                Rewritten::Replace(update_in_loop(builder, &location, op, operand)?)
            }
            _ if location.is_native() && matches!(location.ty, Type::Int(_) | Type::Ptr) => Rewritten::Keep,
            Op::AtomicRmw { value: operand, .. } => {
                let operand = to_bits(builder, operand);
                let old = location.exchange(builder, operand);
                Rewritten::Replace(from_bits(builder, old, ty))
            }
            Op::Load { .. } => {
                let bits = location.load(builder)?;
                Rewritten::Replace(from_bits(builder, bits, ty))
            }
            Op::Store { value: stored, .. } if location.can_store() => {
                let bits = to_bits(builder, stored);
                location.store(builder, bits);
                Rewritten::Remove
            }
            Op::Store { value: stored, .. } => {
                update_in_loop(builder, &location, RmwOp::Xchg, stored)?;
                Rewritten::Remove
            }
            Op::CmpXchg { expected, new, .. } => {
                let (expected, new) = (to_bits(builder, expected), to_bits(builder, new));
                let (old, exchanged) = location.compare_exchange(builder, expected, new)?;
                let old = from_bits(builder, old, location.ty);
                Rewritten::Replace(structure(builder, ty, &[old, exchanged]))
            }
            _ => Rewritten::Keep,
        })
    })
}

fn to_bits(builder: &mut Builder<'_>, mut value: Value) -> Value {
    let ty = builder.ty(value);
    if ty.scalar() == Type::Ptr {
        value = builder.cast(CastOp::PtrToInt, value, ty.with_lane(Lane::Int(64)));
    }
    builder.cast(CastOp::Bitcast, value, Type::Int(ty.bits()))
}

fn from_bits(builder: &mut Builder<'_>, bits: Value, ty: Type) -> Value {
    if ty.scalar() != Type::Ptr {
        return builder.cast(CastOp::Bitcast, bits, ty);
    }
    let addresses = builder.cast(CastOp::Bitcast, bits, ty.with_lane(Lane::Int(64)));
    builder.cast(CastOp::IntToPtr, addresses, ty)
}

/// Applies `op` to the value at `location` until no other thread comes between. Gives the value that it replaced.
fn update_in_loop(builder: &mut Builder<'_>, location: &Location, op: RmwOp, operand: Value) -> Result<Value> {
    let (attempt, done) = (builder.body.add_block(), builder.body.add_block());
    let guess = location.guess(builder);
    let before = builder.block.unwrap_or(Block::ENTRY);
    builder.br(attempt);
    builder.switch_to(attempt);
    let expected = builder.phi(builder.ty(guess), &[]);
    let old = from_bits(builder, expected, location.ty);
    let new = combine(builder, op, old, operand);
    let new = to_bits(builder, new);
    let (found, exchanged) = location.compare_exchange(builder, expected, new)?;
    builder.body[expected].op = phi_op(builder.body, &[(guess, before), (found, attempt)]);
    builder.cond_br(exchanged, done, attempt);
    builder.switch_to(done);
    Ok(old)
}

/// What `atomicrmw op` stores where it found `old`.
fn combine(builder: &mut Builder<'_>, op: RmwOp, old: Value, operand: Value) -> Value {
    let ty = builder.ty(old);
    let binary = |builder: &mut Builder<'_>, op| builder.binary(op, old, operand);
    let intrinsic = |builder: &mut Builder<'_>, id| builder.intrinsic(id, &[old, operand], ty);
    match op {
        RmwOp::Xchg => operand,
        RmwOp::Add => binary(builder, BinaryOp::Add),
        RmwOp::Sub => binary(builder, BinaryOp::Sub),
        RmwOp::And => binary(builder, BinaryOp::And),
        RmwOp::Or => binary(builder, BinaryOp::Or),
        RmwOp::Xor => binary(builder, BinaryOp::Xor),
        RmwOp::FAdd => binary(builder, BinaryOp::FAdd),
        RmwOp::FSub => binary(builder, BinaryOp::FSub),
        RmwOp::Max => intrinsic(builder, Intrinsic::SMax),
        RmwOp::Min => intrinsic(builder, Intrinsic::SMin),
        RmwOp::UMax => intrinsic(builder, Intrinsic::UMax),
        RmwOp::UMin => intrinsic(builder, Intrinsic::UMin),
        RmwOp::FMax => intrinsic(builder, Intrinsic::MaxNum),
        RmwOp::FMin => intrinsic(builder, Intrinsic::MinNum),
        RmwOp::FMaximum => intrinsic(builder, Intrinsic::Maximum),
        RmwOp::FMinimum => intrinsic(builder, Intrinsic::Minimum),
        RmwOp::USubSat => intrinsic(builder, Intrinsic::USubSat),
        RmwOp::Nand => {
            let both = binary(builder, BinaryOp::And);
            builder.binary_with(BinaryOp::Xor, both, -1)
        }
        RmwOp::UIncWrap => {
            let wraps = builder.icmp(IntPredicate::Uge, old, operand);
            let (zero, next) = (builder.zero(ty), builder.binary_with(BinaryOp::Add, old, 1));
            builder.select(wraps, zero, next)
        }
        RmwOp::UDecWrap => {
            // Zero wraps round to the largest number, which no operand exceeds.
            let previous = builder.binary_with(BinaryOp::Sub, old, 1);
            builder.intrinsic(Intrinsic::UMin, &[previous, operand], ty)
        }
        RmwOp::USubCond => {
            let (fits, difference) = (builder.icmp(IntPredicate::Uge, old, operand), binary(builder, BinaryOp::Sub));
            builder.select(fits, difference, old)
        }
    }
}
