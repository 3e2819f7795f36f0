//! NEON arithmetic that ordinary operations express.

use hotlink_ir::BinaryOp::{self, Add, And, FAdd, FSub, LShr, Or, Shl, Sub, Xor};
use hotlink_ir::Intrinsic::{self, *};
use hotlink_ir::{Builder, CastOp, FloatPredicate, Result, Type, Value};

use crate::lanes::{lane, lane_count, select_lanes};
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
    let builder = &mut *site.builder;
    let shifted = builder.binary_with(sign.right_shift(), value, count);
    if !rounds {
        return Ok(shifted);
    }
    let last_out = builder.binary_with(LShr, value, count - 1);
    let last_out = builder.binary_with(And, last_out, 1);
    Ok(builder.binary(Add, shifted, last_out))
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
    let [value, bits] = site.args()?;
    let scaled = scale(site, BinaryOp::FMul, value, bits)?;
    Ok(site.builder.intrinsic(conversion, &[scaled], site.ty))
}

fn from_fixed_point(site: &mut Site<'_, '_>, conversion: CastOp) -> Result<Value> {
    let [value, bits] = site.args()?;
    let scaled = site.builder.cast(conversion, value, site.ty);
    scale(site, BinaryOp::FDiv, scaled, bits)
}
