//! Vector operations in terms of simpler ones, on vectors of any shape. What is built here is lowered in turn.

use hotlink_ir::{
    BinaryOp, Builder, CastOp, Constant, Error, IntPredicate, Intrinsic, Lane, Node, Op, Result, Type, Value,
};
use smallvec::SmallVec;

use super::arithmetic::is_numeric;
use super::parts::is_packed;
use super::{masked, reductions};
use crate::simplify::intrinsics;
use crate::simplify::lanes::{broadcast, lane_count, merge_lanes, select_lanes, tabulate};

/// The expansion of the instruction `value`; `None`, with nothing built, if it had better run lane by lane.
pub(super) fn expand(builder: &mut Builder<'_>, value: Value, args: &[Value], fuses: bool) -> Result<Option<Value>> {
    let Node { op, ty, flags, .. } = builder.body[value];
    Ok(match op {
        Op::Intrinsic { id: Intrinsic::FMulAdd, .. } => multiply_add(builder, args, fuses),
        Op::Intrinsic { id, .. } => {
            if let Some(result) = reductions::expand(builder, id, args, flags)? {
                return Ok(Some(result));
            }
            if let Some(result) = masked::expand(builder, id, args)? {
                return Ok(Some(result));
            }
            return intrinsic(builder, id, args, ty);
        }
        _ if !is_numeric(ty) => None,
        Op::Offset { base, bytes } => {
            let bytes = builder.signed(ty.with_lane(Lane::Int(64)), bytes);
            Some(advance(builder, base, bytes))
        }
        Op::Index { base, index, stride } => {
            let integers = builder.ty(index).with_lane(Lane::Int(64));
            let index = builder.resize(index, integers, true);
            let bytes = match stride {
                1 => index,
                _ if stride.is_power_of_two() => builder.binary_with(BinaryOp::Shl, index, stride.ilog2().into()),
                _ => builder.binary_with(BinaryOp::Mul, index, stride as i64),
            };
            let (base, bytes) = (broadcast(builder, base, ty)?, broadcast(builder, bytes, ty)?);
            Some(advance(builder, base, bytes))
        }
        Op::Binary(op @ (BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr), a, b) => uneven_shift(builder, op, a, b)?,
        Op::Cast(op, from) if is_packed(builder.ty(from)) => conversion(builder, op, from, ty),
        _ => None,
    })
}

fn advance(builder: &mut Builder<'_>, pointers: Value, bytes: Value) -> Value {
    let addresses = builder.cast(CastOp::PtrToInt, pointers, builder.ty(bytes));
    let sums = builder.binary(BinaryOp::Add, addresses, bytes);
    builder.cast(CastOp::IntToPtr, sums, builder.ty(pointers))
}

/// A shift with an amount for each lane, which Cranelift lacks.
fn uneven_shift(builder: &mut Builder<'_>, op: BinaryOp, mut value: Value, amounts: Value) -> Result<Option<Value>> {
    let ty = builder.ty(value);
    let width = ty.scalar().bits();
    if let (BinaryOp::Shl, Op::Const(Constant::Aggregate(lanes)), ..=32) = (op, builder.body.op(amounts), width) {
        let amounts: SmallVec<[_; 16]> = builder.body[lanes].iter().map(|&lane| builder.body.bits(lane)).collect();
        let factors = tabulate(builder, ty, |lane| 1 << (amounts[lane as usize].unwrap_or(0) % 64))?;
        return Ok(Some(builder.binary(BinaryOp::Mul, value, factors)));
    }
    if width > 16 || lane_count(ty) < 8 {
        return Ok(None);
    }
    for step in (0..width.ilog2()).map(|bit| 1 << bit) {
        let bit = builder.binary_with(BinaryOp::And, amounts, step);
        let skips = builder.icmp_with(IntPredicate::Eq, bit, 0);
        let shifted = builder.binary_with(op, value, step);
        value = builder.select(skips, value, shifted);
    }
    Ok(Some(value))
}

/// A conversion between floats and narrower integers, by way of integers as wide as the floats.
fn conversion(builder: &mut Builder<'_>, op: CastOp, value: Value, to: Type) -> Option<Value> {
    let from = builder.ty(value);
    match op {
        CastOp::SiToFp | CastOp::UiToFp if from.bits() < to.bits() => {
            let wide = builder.resize(value, to.with_lane(Lane::Int(to.scalar().bits() as u16)), op == CastOp::SiToFp);
            Some(builder.cast(CastOp::SiToFp, wide, to))
        }
        CastOp::FpToSi | CastOp::FpToUi if from.scalar() == Type::F32 && to.bits() < from.bits() => {
            let wide = builder.cast(CastOp::FpToSi, value, to.with_lane(Lane::Int(32)));
            Some(builder.cast(CastOp::Trunc, wide, to))
        }
        _ => None,
    }
}

fn multiply_add(builder: &mut Builder<'_>, args: &[Value], fuses: bool) -> Option<Value> {
    let &[a, b, c] = args else { return None };
    if !is_numeric(builder.ty(a)) {
        return None;
    }
    if fuses {
        return Some(builder.intrinsic(Intrinsic::Fma, args, builder.ty(a)));
    }
    let product = builder.binary(BinaryOp::FMul, a, b);
    Some(builder.binary(BinaryOp::FAdd, product, c))
}

fn intrinsic(builder: &mut Builder<'_>, id: Intrinsic, args: &[Value], ty: Type) -> Result<Option<Value>> {
    use Intrinsic::*;
    let count = lane_count(ty);
    Ok(Some(match (id, args) {
        (VectorReverse, &[vector]) => select_lanes(builder, vector, (0..count).rev())?,
        (VectorInterleave2, &[even, odd]) => {
            merge_lanes(builder, even, odd, (0..count).map(|lane| lane / 2 + lane % 2 * (count / 2)))?
        }
        (VectorExtract, &[vector, start]) => {
            let start = first_lane(builder, start, ty, builder.ty(vector))?;
            select_lanes(builder, vector, start..start + count)?
        }
        (VectorInsert, &[vector, piece, start]) => {
            let start = first_lane(builder, start, builder.ty(piece), ty)?;
            let span = start..start + lane_count(builder.ty(piece));
            let placed = (0..count).map(|lane| if span.contains(&lane) { lane - start } else { Op::POISON_LANE });
            let placed = select_lanes(builder, piece, placed)?;
            let lanes = (0..count).map(|lane| if span.contains(&lane) { count + lane } else { lane });
            merge_lanes(builder, vector, placed, lanes)?
        }
        (StepVector, []) => tabulate(builder, ty, u64::from)?,
        (ActiveLaneMask, &[base, limit]) => active_lanes(builder, base, limit, ty)?,
        (CttzElements, &[vector, zero_is_poison]) => {
            let set = builder.icmp_with(IntPredicate::Ne, vector, 0);
            let bits = builder.cast(CastOp::Bitcast, set, Type::Int(builder.ty(set).bits()));
            let zeros = builder.intrinsic(Cttz, &[bits, zero_is_poison], builder.ty(bits));
            builder.resize(zeros, ty, false)
        }
        (IsConstant | FakeUse, _) => builder.zero(Type::I1),
        (SsaCopy | ArithmeticFence | Expect | ExpectWithProbability, &[value, ..]) => value,
        (_, &[first, ..]) if !is_numeric(builder.ty(first)) => return Ok(None),
        (BSwap, &[vector]) => {
            let (size, bytes) = (ty.scalar().bits() / 8, ty.bits() / 8);
            let Ok(byte_vector) = Type::vector(Type::I8, bytes.into()) else { return Ok(None) };
            let vector = builder.cast(CastOp::Bitcast, vector, byte_vector);
            let swapped = select_lanes(builder, vector, (0..bytes).map(|byte| byte ^ (size - 1)))?;
            builder.cast(CastOp::Bitcast, swapped, ty)
        }
        // The scalar instruction is cheaper than a dozen steps on a register with few lanes.
        (Ctlz | Cttz | BitReverse, _) if ty.scalar().bits() > 16 || count < 8 => return Ok(None),
        _ => return Ok(intrinsics::expand(builder, id, args, ty)),
    }))
}

/// The constant `start` at which `piece` lies within `whole`.
fn first_lane(builder: &Builder<'_>, start: Value, piece: Type, whole: Type) -> Result<u32> {
    let last = lane_count(whole).checked_sub(lane_count(piece));
    let start = builder.body.bits(start).filter(|&start| last.is_some_and(|last| start <= last.into()));
    start.map(|start| start as u32).ok_or_else(|| Error::invalid("a subvector does not lie within its vector"))
}

/// Whether `base + lane < limit`, without overflow.
fn active_lanes(builder: &mut Builder<'_>, base: Value, limit: Value, ty: Type) -> Result<Value> {
    let remaining = builder.intrinsic(Intrinsic::USubSat, &[limit, base], builder.ty(base));
    let remaining = builder.resize(remaining, Type::Int(builder.ty(base).bits().max(16)), false);
    let remaining = broadcast(builder, remaining, ty)?;
    let steps = tabulate(builder, builder.ty(remaining), u64::from)?;
    Ok(builder.icmp(IntPredicate::Ult, steps, remaining))
}
