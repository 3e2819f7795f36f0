//! Expands the intrinsics that give a struct, except those that the subset has or that a later pass calls libm for.

use hotlink_ir::{BinaryOp, Body, Builder, CastOp, Error, IntPredicate, Intrinsic, List, Op, Result, Type, Value};

use super::Members;
use crate::simplify::values::twice_as_wide;

/// Each intrinsic that reports overflow, its operation, and whether that is signed.
const OVERFLOWING: &[(Intrinsic, BinaryOp, bool)] = &[
    (Intrinsic::SAddWithOverflow, BinaryOp::Add, true),
    (Intrinsic::UAddWithOverflow, BinaryOp::Add, false),
    (Intrinsic::SSubWithOverflow, BinaryOp::Sub, true),
    (Intrinsic::USubWithOverflow, BinaryOp::Sub, false),
    (Intrinsic::SMulWithOverflow, BinaryOp::Mul, true),
    (Intrinsic::UMulWithOverflow, BinaryOp::Mul, false),
];

fn overflowing(id: Intrinsic) -> Option<(BinaryOp, bool)> {
    OVERFLOWING.iter().find(|entry| entry.0 == id).map(|&(_, op, signed)| (op, signed))
}

/// Whether this call of an intrinsic that gives a struct is left as it is.
pub(super) fn stays(body: &Body, id: Intrinsic, args: List<Value>) -> bool {
    let Some(ty) = body[args].first().map(|&first| body.ty(first)) else { return true };
    match id {
        Intrinsic::Frexp | Intrinsic::SinCos | Intrinsic::Modf | Intrinsic::VectorDeinterleave2 => ty.lanes().is_none(),
        _ => overflowing(id).is_none() || matches!(ty, Type::Int(8 | 16 | 32 | 64)),
    }
}

/// Builds the two members of what a call that does not [stay](stays) gives.
pub(super) fn expand(builder: &mut Builder<'_>, call: Value) -> Result<Members> {
    let ill_typed = || Error::invalid("an intrinsic that gives a pair is called with the wrong types");
    let Op::Intrinsic { id, args } = builder.body.op(call) else { return Err(ill_typed()) };
    let ty = builder.ty(call);
    let member = |index| builder.types.member(ty, index).map(|(member, _)| member);
    let (Some(first), Some(second), None) = (member(0), member(1), member(2)) else { return Err(ill_typed()) };
    let members = match (overflowing(id), &builder.body[args]) {
        (Some((op, signed)), &[a, b]) => with_overflow(builder, op, signed, a, b)?,
        (None, &[vector]) if id == Intrinsic::VectorDeinterleave2 => deinterleave(builder, vector)?,
        (None, &[vector]) => lane_by_lane(builder, id, vector, [first, second])?,
        _ => return Err(ill_typed()),
    };
    if members.map(|member| builder.ty(member)) == [first, second] { Ok(members[..].into()) } else { Err(ill_typed()) }
}

fn with_overflow(builder: &mut Builder<'_>, op: BinaryOp, signed: bool, a: Value, b: Value) -> Result<[Value; 2]> {
    if op == BinaryOp::Mul {
        return multiply(builder, signed, a, b);
    }
    let result = builder.binary(op, a, b);
    let overflow = match (op, signed) {
        (BinaryOp::Add, false) => builder.icmp(IntPredicate::Ult, result, a),
        (_, false) => builder.icmp(IntPredicate::Ult, a, b),
        // The result is on the wrong side of `a` for the sign of `b`.
        (_, true) => {
            let moved = if op == BinaryOp::Add { IntPredicate::Slt } else { IntPredicate::Sgt };
            let (moved, negative) = (builder.icmp(moved, result, a), builder.icmp_with(IntPredicate::Slt, b, 0));
            builder.binary(BinaryOp::Xor, moved, negative)
        }
    };
    Ok([result, overflow])
}

/// Multiplies at twice the width, where nothing is lost.
fn multiply(builder: &mut Builder<'_>, signed: bool, a: Value, b: Value) -> Result<[Value; 2]> {
    let ty = builder.ty(a);
    let wide = twice_as_wide(ty)?;
    let [a, b] = [a, b].map(|factor| builder.resize(factor, wide, signed));
    let exact = builder.binary(BinaryOp::Mul, a, b);
    let result = builder.cast(CastOp::Trunc, exact, ty);
    let kept = builder.resize(result, wide, signed);
    Ok([result, builder.icmp(IntPredicate::Ne, kept, exact)])
}

fn deinterleave(builder: &mut Builder<'_>, vector: Value) -> Result<[Value; 2]> {
    let lanes = builder.ty(vector).lanes().unwrap_or(0);
    let [even, odd] = [0, 1].map(|first| (first..lanes).step_by(2).collect::<Vec<_>>());
    Ok([builder.shuffle(vector, vector, &even)?, builder.shuffle(vector, vector, &odd)?])
}

fn lane_by_lane(builder: &mut Builder<'_>, id: Intrinsic, vector: Value, types: [Type; 2]) -> Result<[Value; 2]> {
    let pair = builder.types.structure(&types.map(Type::scalar), false)?;
    let mut results = types.map(|ty| builder.poison(ty));
    for lane in 0..builder.ty(vector).lanes().unwrap_or(0) {
        let lane = builder.bits(Type::I32, lane.into());
        let element = builder.extract_element(vector, lane);
        let both = builder.intrinsic(id, &[element], pair);
        for (index, result) in (0..).zip(&mut results) {
            let member = builder.extract_value(both, &[index])?;
            *result = builder.insert_element(*result, member, lane);
        }
    }
    Ok(results)
}
