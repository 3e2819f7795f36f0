//! Integer intrinsics in terms of plainer operations, for any width and for vectors.

use hotlink_ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, SDiv, Shl, Sub, UDiv, URem, Xor};
use hotlink_ir::IntPredicate::{Eq, Ne, Sgt, Slt, Ugt, Ult};
use hotlink_ir::{Builder, CastOp, IntPredicate, Intrinsic, Lane, Type, Value};

use crate::simplify::values::{constant, twice_as_wide};

/// Expands an intrinsic whose first operand is made of integers of `width` bits.
pub(super) fn expand(builder: &mut Builder<'_>, id: Intrinsic, args: &[Value], width: u32, ty: Type) -> Option<Value> {
    use Intrinsic::*;
    Some(match (id, args) {
        (Abs, &[a, ..]) => {
            let sign = sign_mask(builder, a);
            negate_where(builder, a, sign)
        }
        (SMax, &[a, b]) => choose(builder, Sgt, a, b),
        (SMin, &[a, b]) => choose(builder, Slt, a, b),
        (UMax, &[a, b]) => choose(builder, Ugt, a, b),
        (UMin, &[a, b]) => choose(builder, Ult, a, b),
        (SCmp, &[a, b]) => three_way(builder, Sgt, a, b, ty),
        (UCmp, &[a, b]) => three_way(builder, Ugt, a, b, ty),
        (FShl | FShr, &[high, low, amount]) => funnel_shift(builder, id == FShl, high, low, amount, width),
        (UAddSat, &[a, b]) => {
            let greatest = all_ones(builder, ty);
            let room = builder.binary(Xor, a, greatest);
            let added = builder.intrinsic(UMin, &[b, room], ty);
            builder.binary(Add, a, added)
        }
        (USubSat, &[a, b]) => {
            let larger = builder.intrinsic(UMax, &[a, b], ty);
            builder.binary(Sub, larger, b)
        }
        (SAddSat | SSubSat, &[a, b]) => saturating_signed_sum(builder, id == SAddSat, a, b),
        (SShlSat | UShlSat, &[a, amount]) => saturating_shift(builder, id == SShlSat, a, amount),
        (SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat, &[a, b, scale]) => {
            let scale = builder.body.bits(scale).filter(|&scale| scale <= width.into())?;
            fixed_point(builder, id, a, b, scale as i64)?
        }
        (CtPop | Ctlz | Cttz | BSwap | BitReverse, &[a, ..]) => match ty.lanes() {
            Some(_) => bits_in_parallel(builder, id, a, width)?,
            None => bits_when_padded(builder, id, a, width)?,
        },
        _ => return None,
    })
}

/// All ones where `a` is negative, and zero elsewhere.
pub(in crate::simplify) fn sign_mask(builder: &mut Builder<'_>, a: Value) -> Value {
    builder.binary_with(AShr, a, i64::from(builder.ty(a).scalar().bits()) - 1)
}

/// `-a` where `mask` is all ones, and `a` where it is zero.
pub(in crate::simplify) fn negate_where(builder: &mut Builder<'_>, a: Value, mask: Value) -> Value {
    let flipped = builder.binary(Xor, a, mask);
    builder.binary(Sub, flipped, mask)
}

/// The value of type `ty` whose low `count` bits are ones and the others zeros, or the reverse if `inverted`.
///
/// Above 128 bits it is computed, since a constant could take a megabyte.
fn low_ones(builder: &mut Builder<'_>, ty: Type, count: u32, inverted: bool) -> Value {
    let width = ty.scalar().bits();
    if width <= 128 {
        let high = u128::MAX.unbounded_shl(count);
        return constant(builder, ty, if inverted { high } else { !high });
    }
    let set = builder.bits(ty.with_lane(Lane::Int(1)), 1);
    let ones = builder.cast(CastOp::SExt, set, ty);
    match inverted {
        true => builder.binary_with(Shl, ones, count.into()),
        false => builder.binary_with(LShr, ones, (width - count).into()),
    }
}

fn all_ones(builder: &mut Builder<'_>, ty: Type) -> Value {
    low_ones(builder, ty, ty.scalar().bits(), false)
}

/// The least and the greatest integers of `width` bits, in a type that is at least as wide.
pub(super) fn limits(builder: &mut Builder<'_>, ty: Type, width: u32, signed: bool) -> (Value, Value) {
    match signed {
        true => (low_ones(builder, ty, width - 1, true), low_ones(builder, ty, width - 1, false)),
        false => (builder.bits(ty, 0), low_ones(builder, ty, width, false)),
    }
}

/// The value nearest to `a` that fits `width` bits.
pub(super) fn clamp(builder: &mut Builder<'_>, a: Value, width: u32, signed: bool) -> Value {
    let ty = builder.ty(a);
    let (least, greatest) = limits(builder, ty, width, signed);
    if !signed {
        return builder.intrinsic(Intrinsic::UMin, &[a, greatest], ty);
    }
    let raised = builder.intrinsic(Intrinsic::SMax, &[a, least], ty);
    builder.intrinsic(Intrinsic::SMin, &[raised, greatest], ty)
}

fn choose(builder: &mut Builder<'_>, predicate: IntPredicate, a: Value, b: Value) -> Value {
    let holds = builder.icmp(predicate, a, b);
    builder.select(holds, a, b)
}

fn three_way(builder: &mut Builder<'_>, greater: IntPredicate, a: Value, b: Value, ty: Type) -> Value {
    let [above, below] = [(a, b), (b, a)].map(|(x, y)| {
        let holds = builder.icmp(greater, x, y);
        builder.resize(holds, ty, false)
    });
    builder.binary(Sub, above, below)
}

fn funnel_shift(builder: &mut Builder<'_>, left: bool, high: Value, low: Value, amount: Value, width: u32) -> Value {
    let (kept, entering) = if left { (high, low) } else { (low, high) };
    let (forward, backward) = if left { (Shl, LShr) } else { (LShr, Shl) };
    let first_lane =
        builder.constant_member(amount, 0).filter(|_| hotlink_ir::subset::is_uniform(builder.body, amount));
    let constant = if width == 1 { Some(0) } else { builder.body.bits(first_lane.unwrap_or(amount)) };
    let (kept, entering) = match constant.map(|amount| (amount % u64::from(width)) as i64) {
        Some(0) => return kept,
        Some(amount) => {
            let kept = builder.binary_with(forward, kept, amount);
            (kept, builder.binary_with(backward, entering, i64::from(width) - amount))
        }
        None => {
            let last = builder.bits(builder.ty(amount), (width - 1).into());
            let amount = match width.is_power_of_two() {
                true => builder.binary(And, amount, last),
                false => builder.binary_with(URem, amount, width.into()),
            };
            // In two steps, because a shift by the whole width would be poison.
            let rest = builder.binary(Sub, last, amount);
            let entering = builder.binary_with(backward, entering, 1);
            (builder.binary(forward, kept, amount), builder.binary(backward, entering, rest))
        }
    };
    builder.binary(Or, kept, entering)
}

/// The least value where `a` is negative, and the greatest elsewhere.
fn signed_limit_toward(builder: &mut Builder<'_>, a: Value) -> Value {
    let ty = builder.ty(a);
    let (sign, greatest) = (sign_mask(builder, a), low_ones(builder, ty, ty.scalar().bits() - 1, false));
    builder.binary(Xor, sign, greatest)
}

fn saturating_signed_sum(builder: &mut Builder<'_>, add: bool, a: Value, b: Value) -> Value {
    let result = builder.binary(if add { Add } else { Sub }, a, b);
    let changed_sign = builder.binary(Xor, a, result);
    let could_overflow = builder.binary(Xor, b, if add { result } else { a });
    let both = builder.binary(And, changed_sign, could_overflow);
    let overflowed = builder.icmp_with(Slt, both, 0);
    let limit = signed_limit_toward(builder, a);
    builder.select(overflowed, limit, result)
}

fn saturating_shift(builder: &mut Builder<'_>, signed: bool, a: Value, amount: Value) -> Value {
    let shifted = builder.binary(Shl, a, amount);
    let restored = builder.binary(if signed { AShr } else { LShr }, shifted, amount);
    let fits = builder.icmp(Eq, restored, a);
    let limit = if signed { signed_limit_toward(builder, a) } else { all_ones(builder, builder.ty(a)) };
    builder.select(fits, shifted, limit)
}

/// Multiplies or divides at twice the width, where nothing overflows. Like LLVM, it rounds down.
fn fixed_point(builder: &mut Builder<'_>, id: Intrinsic, a: Value, b: Value, scale: i64) -> Option<Value> {
    use Intrinsic::*;
    let signed = matches!(id, SMulFix | SMulFixSat | SDivFix | SDivFixSat);
    let ty = builder.ty(a);
    let (width, double) = (ty.scalar().bits(), twice_as_wide(ty).ok()?);
    let [a, b] = [a, b].map(|operand| builder.resize(operand, double, signed));
    let mut result = if matches!(id, SMulFix | UMulFix | SMulFixSat | UMulFixSat) {
        let product = builder.binary(Mul, a, b);
        builder.binary_with(if signed { AShr } else { LShr }, product, scale)
    } else {
        let dividend = builder.binary_with(Shl, a, scale);
        if signed { floor_quotient(builder, dividend, b) } else { builder.binary(UDiv, dividend, b) }
    };
    if matches!(id, SMulFixSat | UMulFixSat | SDivFixSat | UDivFixSat) {
        result = clamp(builder, result, width, signed);
    }
    Some(builder.cast(CastOp::Trunc, result, ty))
}

fn floor_quotient(builder: &mut Builder<'_>, a: Value, b: Value) -> Value {
    let quotient = builder.binary(SDiv, a, b);
    let multiple = builder.binary(Mul, quotient, b);
    let inexact = builder.icmp(Ne, multiple, a);
    let signs = builder.binary(Xor, a, b);
    let step = sign_mask(builder, signs);
    let lowered = builder.binary(Add, quotient, step);
    builder.select(inexact, lowered, quotient)
}

/// Counts or reorders the bits of a scalar by doing so in a register's width, or in a whole number of words.
fn bits_when_padded(builder: &mut Builder<'_>, id: Intrinsic, a: Value, width: u32) -> Option<Value> {
    let padded_width = if width <= 64 { width.next_power_of_two().max(8) } else { width.next_multiple_of(64) };
    if padded_width == width {
        return None;
    }
    let (ty, padding) = (Type::Int(padded_width), i64::from(padded_width - width));
    let padded = builder.cast(CastOp::ZExt, a, ty);
    let zero_is_poison = builder.bits(Type::I1, 0);
    let result = match id {
        Intrinsic::CtPop => builder.intrinsic(id, &[padded], ty),
        Intrinsic::Ctlz => {
            let count = builder.intrinsic(id, &[padded, zero_is_poison], ty);
            builder.binary_with(Sub, count, padding)
        }
        Intrinsic::Cttz => {
            let stop = low_ones(builder, ty, width, true);
            let stopped = builder.binary(Or, padded, stop);
            builder.intrinsic(id, &[stopped, zero_is_poison], ty)
        }
        _ => {
            let reversed = builder.intrinsic(id, &[padded], ty);
            builder.binary_with(LShr, reversed, padding)
        }
    };
    Some(builder.cast(CastOp::Trunc, result, Type::Int(width)))
}

/// Counts or reorders the bits of each lane with shifts and masks.
fn bits_in_parallel(builder: &mut Builder<'_>, id: Intrinsic, a: Value, width: u32) -> Option<Value> {
    if !matches!(width, 8 | 16 | 32 | 64) {
        return None;
    }
    let ty = builder.ty(a);
    let groups = (0..width.ilog2()).map(|level| 1i64 << level);
    Some(match id {
        Intrinsic::CtPop => groups.fold(a, |counts, group| {
            let (even, odd) = split_groups(builder, counts, group);
            builder.binary(Add, even, odd)
        }),
        Intrinsic::Ctlz => {
            let smeared = groups.fold(a, |bits, group| {
                let lower = builder.binary_with(LShr, bits, group);
                builder.binary(Or, bits, lower)
            });
            let leading = builder.binary_with(Xor, smeared, -1);
            builder.intrinsic(Intrinsic::CtPop, &[leading], ty)
        }
        Intrinsic::Cttz => {
            let (borrowed, inverted) = (builder.binary_with(Sub, a, 1), builder.binary_with(Xor, a, -1));
            let trailing = builder.binary(And, borrowed, inverted);
            builder.intrinsic(Intrinsic::CtPop, &[trailing], ty)
        }
        _ => groups.filter(|&group| id == Intrinsic::BitReverse || group >= 8).fold(a, |bits, group| {
            let (even, odd) = split_groups(builder, bits, group);
            let raised = builder.binary_with(Shl, even, group);
            builder.binary(Or, raised, odd)
        }),
    })
}

/// The even and the odd groups of `group` bits, both in the places of the even ones.
fn split_groups(builder: &mut Builder<'_>, a: Value, group: i64) -> (Value, Value) {
    let even_places = builder.bits(builder.ty(a), u64::MAX / ((1 << group) + 1));
    let lowered = builder.binary_with(LShr, a, group);
    (builder.binary(And, a, even_places), builder.binary(And, lowered, even_places))
}
