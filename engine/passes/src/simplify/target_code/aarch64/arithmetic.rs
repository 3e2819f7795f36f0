//! NEON arithmetic that ordinary operations express.

use hotlink_ir::BinaryOp::{self, Add, And, FAdd, FSub, LShr, Or, Shl, Sub, Xor};
use hotlink_ir::Intrinsic::{self, *};
use hotlink_ir::{Builder, CastOp, FloatKind, FloatPredicate, Lane, Result, Type, Value, subset};

use crate::simplify::lanes::{lane, lane_count, select_lanes};
use crate::simplify::target_code::simd::Sign::{self, Signed, Unsigned};
use crate::simplify::target_code::simd::{self, apply, integers, lane_bits, pairwise, pairwise_intrinsic};
use crate::simplify::target_code::site::{Site, Table};

pub(super) const TABLE: Table = &[
    (&["smax"], |site| same_as(site, SMax)),
    (&["smin"], |site| same_as(site, SMin)),
    (&["umax"], |site| same_as(site, UMax)),
    (&["umin"], |site| same_as(site, UMin)),
    (&["sqadd"], |site| same_as(site, SAddSat)),
    (&["uqadd"], |site| same_as(site, UAddSat)),
    (&["sqsub"], |site| same_as(site, SSubSat)),
    (&["uqsub"], |site| same_as(site, USubSat)),
    (&["fmax"], |site| same_as(site, Maximum)),
    (&["fmin"], |site| same_as(site, Minimum)),
    (&["fmaxnm"], |site| same_as(site, MaximumNum)),
    (&["fminnm"], |site| same_as(site, MinimumNum)),
    (&["abs"], |site| {
        let ([value], defined) = (site.args()?, site.builder.zero(Type::I1));
        Ok(apply(site.builder, Abs, [value, defined]))
    }),
    (&["sabd"], |site| simd::distance(site, Signed)),
    (&["uabd"], |site| simd::distance(site, Unsigned)),
    (&["fabd"], |site| {
        let difference = site.args().map(|[a, b]| site.builder.binary(FSub, a, b))?;
        Ok(apply(site.builder, FAbs, [difference]))
    }),
    (&["facge"], |site| compare_magnitudes(site, FloatPredicate::Oge)),
    (&["facgt"], |site| compare_magnitudes(site, FloatPredicate::Ogt)),
    (&["shadd"], |site| average(site, Signed, false)),
    (&["uhadd"], |site| average(site, Unsigned, false)),
    (&["srhadd"], |site| average(site, Signed, true)),
    (&["urhadd"], |site| average(site, Unsigned, true)),
    (&["smull"], |site| simd::multiply_wide(site, Signed)),
    (&["umull"], |site| simd::multiply_wide(site, Unsigned)),
    (&["sqdmull", "sqdmulls.scalar"], |site| {
        simd::multiply_wide(site, Signed).map(|product| apply(site.builder, SAddSat, [product, product]))
    }),
    (&["eor3s", "eor3u"], |site| {
        let [a, b, c] = site.args()?;
        let partial = site.builder.binary(Xor, a, b);
        Ok(site.builder.binary(Xor, partial, c))
    }),
    (&["bcaxs", "bcaxu"], |site| {
        let [a, b, c] = site.args()?;
        let kept = site.builder.binary_with(Xor, c, -1);
        let cleared = site.builder.binary(And, b, kept);
        Ok(site.builder.binary(Xor, a, cleared))
    }),
    (&["rax1"], |site| {
        let ([a, b], one) = (site.args()?, site.builder.bits(site.ty, 1));
        let rotated = apply(site.builder, FShl, [b, b, one]);
        Ok(site.builder.binary(Xor, a, rotated))
    }),
    (&["xar"], |site| {
        let [a, b, count] = site.args()?;
        let (mixed, count) = (site.builder.binary(Xor, a, b), site.builder.bits(site.ty, site.immediate(count)?));
        Ok(apply(site.builder, FShr, [mixed, mixed, count]))
    }),
    // Neighbouring lanes.
    (&["addp"], |site| pairwise(site, if let Type::Float(_) = site.ty.scalar() { FAdd } else { Add })),
    (&["faddp"], |site| pairwise(site, FAdd)),
    (&["smaxp"], |site| pairwise_intrinsic(site, SMax)),
    (&["sminp"], |site| pairwise_intrinsic(site, SMin)),
    (&["umaxp"], |site| pairwise_intrinsic(site, UMax)),
    (&["uminp"], |site| pairwise_intrinsic(site, UMin)),
    (&["fmaxp"], |site| pairwise_intrinsic(site, Maximum)),
    (&["fminp"], |site| pairwise_intrinsic(site, Minimum)),
    (&["fmaxnmp"], |site| pairwise_intrinsic(site, MaximumNum)),
    (&["fminnmp"], |site| pairwise_intrinsic(site, MinimumNum)),
    (&["saddlp"], |site| site.args().and_then(|[value]| simd::add_pairs(site.builder, value, Signed))),
    (&["uaddlp"], |site| site.args().and_then(|[value]| simd::add_pairs(site.builder, value, Unsigned))),
    // All lanes.
    (&["saddv"], |site| reduce(site, ReduceAdd, Signed)),
    (&["uaddv"], |site| reduce(site, ReduceAdd, Unsigned)),
    (&["smaxv"], |site| reduce(site, ReduceSMax, Signed)),
    (&["sminv"], |site| reduce(site, ReduceSMin, Signed)),
    (&["umaxv"], |site| reduce(site, ReduceUMax, Unsigned)),
    (&["uminv"], |site| reduce(site, ReduceUMin, Unsigned)),
    (&["saddlv"], |site| sum_wide(site, Signed)),
    (&["uaddlv"], |site| sum_wide(site, Unsigned)),
    (&["faddv"], |site| reduce_neighbours(site, |builder, [a, b]| builder.binary(FAdd, a, b))),
    (&["fmaxv"], |site| reduce_neighbours(site, |builder, pair| apply(builder, Maximum, pair))),
    (&["fminv"], |site| reduce_neighbours(site, |builder, pair| apply(builder, Minimum, pair))),
    (&["fmaxnmv"], |site| reduce_neighbours(site, |builder, pair| apply(builder, MaximumNum, pair))),
    (&["fminnmv"], |site| reduce_neighbours(site, |builder, pair| apply(builder, MinimumNum, pair))),
    // Narrowing.
    (&["sqxtn", "scalar.sqxtn", "sqshrn"], |site| narrow(site, Signed, Signed, false)),
    (&["uqxtn", "scalar.uqxtn", "uqshrn"], |site| narrow(site, Unsigned, Unsigned, false)),
    (&["sqxtun", "scalar.sqxtun", "sqshrun"], |site| narrow(site, Signed, Unsigned, false)),
    (&["sqrshrn"], |site| narrow(site, Signed, Signed, true)),
    (&["uqrshrn"], |site| narrow(site, Unsigned, Unsigned, true)),
    (&["sqrshrun"], |site| narrow(site, Signed, Unsigned, true)),
    (&["rshrn"], |site| shift_right(site, Unsigned, true).map(|wide| site.builder.cast(CastOp::Trunc, wide, site.ty))),
    (&["raddhn"], |site| rounded_high_half(site, Add)),
    (&["rsubhn"], |site| rounded_high_half(site, Sub)),
    (&["vsli"], |site| shift_and_insert(site, Shl)),
    (&["vsri"], |site| shift_and_insert(site, LShr)),
    (&["sqshlu"], |site| {
        let ([value, count], zero) = (site.args()?, site.builder.zero(site.ty));
        let positive = apply(site.builder, SMax, [value, zero]);
        Ok(apply(site.builder, UShlSat, [positive, count]))
    }),
    // Fixed point.
    (&["vcvtfp2fxs"], |site| to_fixed_point(site, FpToSiSat)),
    (&["vcvtfp2fxu"], |site| to_fixed_point(site, FpToUiSat)),
    (&["vcvtfxs2fp"], |site| from_fixed_point(site, CastOp::SiToFp)),
    (&["vcvtfxu2fp"], |site| from_fixed_point(site, CastOp::UiToFp)),
    // Conversions to integers, by their rounding.
    (&["fcvtzs"], |site| same_as(site, FpToSiSat)),
    (&["fcvtzu"], |site| same_as(site, FpToUiSat)),
    (&["fcvtns"], |site| convert(site, RoundEven, FpToSiSat)),
    (&["fcvtnu"], |site| convert(site, RoundEven, FpToUiSat)),
    (&["fcvtas"], |site| convert(site, Round, FpToSiSat)),
    (&["fcvtau"], |site| convert(site, Round, FpToUiSat)),
    (&["fcvtms"], |site| convert(site, Floor, FpToSiSat)),
    (&["fcvtmu"], |site| convert(site, Floor, FpToUiSat)),
    (&["fcvtps"], |site| convert(site, Ceil, FpToSiSat)),
    (&["fcvtpu"], |site| convert(site, Ceil, FpToUiSat)),
];

/// The target-independent intrinsic that does just what this one does.
fn same_as(site: &mut Site<'_, '_>, id: Intrinsic) -> Result<Value> {
    Ok(site.builder.intrinsic(id, &site.args, site.ty))
}

/// The mean of the two arguments, with no overflow on the way.
fn average(site: &mut Site<'_, '_>, sign: Sign, rounds_up: bool) -> Result<Value> {
    let [a, b] = site.args()?;
    let (merge, adjust) = if rounds_up { (BinaryOp::Or, BinaryOp::Sub) } else { (BinaryOp::And, BinaryOp::Add) };
    let builder = &mut *site.builder;
    let (base, differing) = (builder.binary(merge, a, b), builder.binary(BinaryOp::Xor, a, b));
    let half = builder.binary_with(sign.right_shift(), differing, 1);
    Ok(builder.binary(adjust, base, half))
}

/// Each lane in half the width, or the nearest number that fits.
fn saturate(builder: &mut Builder<'_>, value: Value, from: Sign, to: Sign) -> Result<Value> {
    let ty = builder.ty(value);
    let bits = lane_bits(ty)? / 2;
    let (least, most) =
        if to == Sign::Signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
    let most = builder.signed(ty, most);
    let clamped = if from == Sign::Signed {
        let least = builder.signed(ty, least);
        let raised = apply(builder, Intrinsic::SMax, [value, least]);
        apply(builder, Intrinsic::SMin, [raised, most])
    } else {
        apply(builder, Intrinsic::UMin, [value, most])
    };
    Ok(builder.cast(CastOp::Trunc, clamped, integers(ty, bits)))
}

fn compare_magnitudes(site: &mut Site<'_, '_>, predicate: FloatPredicate) -> Result<Value> {
    let [a, b] = site.args()?.map(|arg| apply(site.builder, FAbs, [arg]));
    let holds = site.builder.fcmp(predicate, a, b);
    Ok(site.builder.cast(CastOp::SExt, holds, site.ty))
}

fn reduce(site: &mut Site<'_, '_>, reduction: Intrinsic, sign: Sign) -> Result<Value> {
    let [vector] = site.args()?;
    let total = site.builder.intrinsic(reduction, &[vector], site.builder.ty(vector).scalar());
    Ok(sign.resize(site.builder, total, site.ty))
}

fn sum_wide(site: &mut Site<'_, '_>, sign: Sign) -> Result<Value> {
    let [vector] = site.args()?;
    site.args[0] = simd::add_pairs(site.builder, vector, sign)?;
    reduce(site, ReduceAdd, sign)
}

/// Merges neighbouring lanes until one is left, in the order that the instructions do.
fn reduce_neighbours(site: &mut Site<'_, '_>, merge: fn(&mut Builder<'_>, [Value; 2]) -> Value) -> Result<Value> {
    let [mut vector] = site.args()?;
    while let pairs @ 1.. = lane_count(site.builder.ty(vector)) / 2 {
        let mut every_other = |first| select_lanes(site.builder, vector, (0..pairs).map(|pair| 2 * pair + first));
        let neighbours = [every_other(0)?, every_other(1)?];
        vector = merge(site.builder, neighbours);
    }
    Ok(lane(site.builder, vector, 0))
}

/// The first argument, shifted by the second if there is one.
fn shift_right(site: &mut Site<'_, '_>, sign: Sign, rounds: bool) -> Result<Value> {
    let (value, count) = match site.args[..] {
        [value] => return Ok(value),
        [value, count] => (value, i64::from(site.immediate(count)? as u8)),
        _ => return Err(site.mismatch()),
    };
    Ok(divide(site.builder, value, count, sign, rounds))
}

/// `value` over two to the power of `count`, rounded down or to the nearest.
fn divide(builder: &mut Builder<'_>, value: Value, count: i64, sign: Sign, rounds: bool) -> Value {
    let shifted = builder.binary_with(sign.right_shift(), value, count);
    if !rounds {
        return shifted;
    }
    let last_out = builder.binary_with(LShr, value, count - 1);
    let last_out = builder.binary_with(And, last_out, 1);
    builder.binary(Add, shifted, last_out)
}

/// What a shift to the right does with the bits that it loses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shift {
    Plain,
    Rounding,
}

/// A shift to the left, or to the right if the count is negative. `None` unless all lanes have one small constant count.
pub(super) fn shift_by_constant(site: &mut Site<'_, '_>, sign: Sign, kind: Shift) -> Result<Option<Value>> {
    let ([value, counts], bits) = (site.args()?, i64::from(lane_bits(site.ty)?));
    let builder = &mut *site.builder;
    let count = builder.body.bits(counts).or_else(|| {
        let first = subset::is_uniform(builder.body, counts).then(|| builder.constant_member(counts, 0))??;
        builder.body.bits(first)
    });
    Ok(count.map(|count| i64::from(count as i8)).filter(|count| count.abs() < bits).map(|count| match count {
        0.. => builder.binary_with(Shl, value, count),
        _ => divide(builder, value, -count, sign, kind == Shift::Rounding),
    }))
}

fn narrow(site: &mut Site<'_, '_>, from: Sign, to: Sign, rounds: bool) -> Result<Value> {
    let shifted = shift_right(site, from, rounds)?;
    saturate(site.builder, shifted, from, to)
}

fn rounded_high_half(site: &mut Site<'_, '_>, op: BinaryOp) -> Result<Value> {
    let ([a, b], bits) = (site.args()?, lane_bits(site.ty)?);
    let exact = site.builder.binary(op, a, b);
    let rounded = site.builder.binary_with(Add, exact, 1 << (bits - 1));
    let high = site.builder.binary_with(LShr, rounded, bits.into());
    Ok(site.builder.cast(CastOp::Trunc, high, integers(site.ty, bits)))
}

/// The second argument shifted, with the bits of the first in the places that the shift left empty.
fn shift_and_insert(site: &mut Site<'_, '_>, op: BinaryOp) -> Result<Value> {
    let ([kept, value, count], bits) = (site.args()?, lane_bits(site.ty)?);
    let count = site.immediate(count)?;
    if count >= bits.into() {
        return Ok(kept);
    }
    let filled = if op == Shl { u64::MAX << count } else { u64::MAX >> (64 - bits) >> count };
    let kept = site.builder.binary_with(And, kept, !filled as i64);
    let shifted = site.builder.binary_with(op, value, count as i64);
    Ok(site.builder.binary(Or, kept, shifted))
}

fn convert(site: &mut Site<'_, '_>, rounding: Intrinsic, conversion: Intrinsic) -> Result<Value> {
    let rounded = apply(site.builder, rounding, site.args::<1>()?);
    Ok(site.builder.intrinsic(conversion, &[rounded], site.ty))
}

/// `value` times, or divided by, two to the power of the constant `bits`.
fn scale(site: &mut Site<'_, '_>, op: BinaryOp, value: Value, bits: Value) -> Result<Value> {
    let (ty, factor) = (site.builder.ty(value), (1u128 << site.immediate(bits)?.min(64)) as f64);
    let factor = match ty.scalar() {
        Type::F32 => site.builder.bits(ty, (factor as f32).to_bits().into()),
        Type::F64 => site.builder.bits(ty, factor.to_bits()),
        _ => return Err(site.mismatch()),
    };
    Ok(site.builder.binary(op, value, factor))
}

fn to_fixed_point(site: &mut Site<'_, '_>, conversion: Intrinsic) -> Result<Value> {
    let [mut value, bits] = site.args()?;
    let fixed = fixed_point(site.builder.ty(value), site.ty);
    if let Some(wide) = for_scaling(site.builder.ty(value)) {
        value = site.builder.cast(CastOp::FpExt, value, wide);
    }
    let scaled = scale(site, BinaryOp::FMul, value, bits)?;
    let converted = site.builder.intrinsic(conversion, &[scaled], fixed);
    Ok(site.builder.resize(converted, site.ty, false))
}

fn from_fixed_point(site: &mut Site<'_, '_>, conversion: CastOp) -> Result<Value> {
    let [value, bits] = site.args()?;
    let value = site.builder.resize(value, fixed_point(site.ty, site.builder.ty(value)), false);
    let wide = for_scaling(site.ty);
    let scaled = site.builder.cast(conversion, value, wide.unwrap_or(site.ty));
    let exact = scale(site, BinaryOp::FDiv, scaled, bits)?;
    Ok(if wide.is_some() { site.builder.cast(CastOp::FpTrunc, exact, site.ty) } else { exact })
}

/// What a conversion really works on. For a lone `half`, LLVM picks the 16-bit instruction whatever the type says.
fn fixed_point(float: Type, declared: Type) -> Type {
    if float == Type::Float(FloatKind::Half) { Type::I16 } else { declared }
}

/// The floats to scale in, if those of `ty` lack the range.
fn for_scaling(ty: Type) -> Option<Type> {
    (ty.scalar() == Type::Float(FloatKind::Half)).then(|| ty.with_lane(Lane::Float(FloatKind::Double)))
}
