//! Intrinsics on vectors of floats. Those named `ss` and `sd` work on the lowest lane, and copy the others.

use hotlink_ir::BinaryOp::{FAdd, FMul, FSub};
use hotlink_ir::FloatPredicate::{self, *};
use hotlink_ir::{Builder, CastOp, Intrinsic, Result, Type, Value};

use super::instruction::{per_half, sse};
use crate::simplify::lanes::{lane, lane_count, merge_lanes, tabulate};
use crate::simplify::target_code::simd::{apply, integers, lane_bits, pairwise};
use crate::simplify::target_code::site::{Site, Table};

pub(super) const TABLE: Table = &[
    (&["min.ps", "min.pd"], |site| choose(site, Olt)),
    (&["max.ps", "max.pd"], |site| choose(site, Ogt)),
    (&["min.ss", "min.sd"], |site| choose(site, Olt).and_then(|all| replace_lowest(site, all))),
    (&["max.ss", "max.sd"], |site| choose(site, Ogt).and_then(|all| replace_lowest(site, all))),
    (&["cmp.ps", "cmp.pd"], compare),
    (&["cmp.ss", "cmp.sd"], |site| compare(site).and_then(|all| replace_lowest(site, all))),
    (&["round.ps", "round.pd"], |site| round(site, 0x08)),
    (&["round.ss", "round.sd"], |site| round(site, 0x0a)),
    (&["comieq.ss", "comieq.sd", "ucomieq.ss", "ucomieq.sd"], |site| compare_lowest(site, Oeq)),
    (&["comilt.ss", "comilt.sd", "ucomilt.ss", "ucomilt.sd"], |site| compare_lowest(site, Olt)),
    (&["comile.ss", "comile.sd", "ucomile.ss", "ucomile.sd"], |site| compare_lowest(site, Ole)),
    (&["comigt.ss", "comigt.sd", "ucomigt.ss", "ucomigt.sd"], |site| compare_lowest(site, Ogt)),
    (&["comige.ss", "comige.sd", "ucomige.ss", "ucomige.sd"], |site| compare_lowest(site, Oge)),
    (&["comineq.ss", "comineq.sd", "ucomineq.ss", "ucomineq.sd"], |site| compare_lowest(site, Une)),
    (&["hadd.ps", "hadd.pd"], |site| per_half(site, |site| pairwise(site, FAdd))),
    (&["hsub.ps", "hsub.pd"], |site| per_half(site, |site| pairwise(site, FSub))),
    (&["addsub.ps", "addsub.pd"], |site| {
        let [a, b] = site.args()?;
        negate_even_lanes(site.builder, b).map(|b| site.builder.binary(FAdd, a, b))
    }),
    (&["vfmaddsub.ps", "vfmaddsub.pd"], |site| {
        let [a, b, c] = site.args()?;
        negate_even_lanes(site.builder, c).map(|c| apply(site.builder, Intrinsic::Fma, [a, b, c]))
    }),
    (&["cvttps2dq", "cvtt.ps2dq"], truncate),
    (&["cvtps2dq", "cvt.ps2dq"], |site| sse(site, &[0x66, 0x0f, 0x5b])),
    (&["cvtpd2dq", "cvt.pd2dq"], |site| sse(site, &[0xf2, 0x0f, 0xe6])),
    (&["cvttpd2dq", "cvtt.pd2dq"], |site| sse(site, &[0x66, 0x0f, 0xe6])),
    (&["cvtpd2ps", "cvt.pd2.ps"], |site| sse(site, &[0x66, 0x0f, 0x5a])),
    (&["cvtsd2ss"], |site| sse(site, &[0xf2, 0x0f, 0x5a])),
    (&["cvtss2si"], |site| sse(site, &[0xf3, 0x0f, 0x2d])),
    (&["cvtsd2si"], |site| sse(site, &[0xf2, 0x0f, 0x2d])),
    (&["cvttss2si"], |site| sse(site, &[0xf3, 0x0f, 0x2c])),
    (&["cvttsd2si"], |site| sse(site, &[0xf2, 0x0f, 0x2c])),
    (&["cvtss2si64"], |site| sse(site, &[0xf3, 0x48, 0x0f, 0x2d])),
    (&["cvtsd2si64"], |site| sse(site, &[0xf2, 0x48, 0x0f, 0x2d])),
    (&["cvttss2si64"], |site| sse(site, &[0xf3, 0x48, 0x0f, 0x2c])),
    (&["cvttsd2si64"], |site| sse(site, &[0xf2, 0x48, 0x0f, 0x2c])),
    (&["vcvtps2ph"], |site| sse(site, &[0xc4, 0xe3, 0x79, 0x1d])),
    (&["rsqrt.ps"], |site| sse(site, &[0x0f, 0x52])),
    (&["rsqrt.ss"], |site| sse(site, &[0xf3, 0x0f, 0x52])),
    (&["rcp.ps"], |site| sse(site, &[0x0f, 0x53])),
    (&["rcp.ss"], |site| sse(site, &[0xf3, 0x0f, 0x53])),
    (&["dpps", "dp.ps"], |site| sse(site, &[0x66, 0x0f, 0x3a, 0x40])),
    (&["dppd"], |site| sse(site, &[0x66, 0x0f, 0x3a, 0x41])),
];

/// What the low four bits of `cmpps`'s immediate ask. The fifth only says whether a NaN signals.
const PREDICATES: [FloatPredicate; 16] =
    [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord, Ueq, Ult, Ule, False, One, Oge, Ogt, True];

/// The roundings that the low two bits of `roundps`'s immediate name.
const ROUNDINGS: [Intrinsic; 4] = [Intrinsic::RoundEven, Intrinsic::Floor, Intrinsic::Ceil, Intrinsic::Trunc];

/// The lowest lane of `all`, and the other lanes of the first argument.
fn replace_lowest(site: &mut Site<'_, '_>, all: Value) -> Result<Value> {
    let count = lane_count(site.ty);
    merge_lanes(site.builder, site.args[0], all, std::iter::once(count).chain(1..count))
}

/// The first argument where `predicate` holds, and otherwise the second.
fn choose(site: &mut Site<'_, '_>, predicate: FloatPredicate) -> Result<Value> {
    let [a, b] = site.args()?;
    let holds = site.builder.fcmp(predicate, a, b);
    Ok(site.builder.select(holds, a, b))
}

fn compare(site: &mut Site<'_, '_>) -> Result<Value> {
    let [a, b, predicate] = site.args()?;
    let predicate = PREDICATES[site.immediate(predicate)? as usize % PREDICATES.len()];
    let holds = site.builder.fcmp(predicate, a, b);
    let lanes = site.builder.cast(CastOp::SExt, holds, integers(site.ty, lane_bits(site.ty)?));
    Ok(site.builder.cast(CastOp::Bitcast, lanes, site.ty))
}

fn compare_lowest(site: &mut Site<'_, '_>, predicate: FloatPredicate) -> Result<Value> {
    let [a, b] = site.args()?.map(|vector| lane(site.builder, vector, 0));
    let holds = site.builder.fcmp(predicate, a, b);
    Ok(site.builder.resize(holds, site.ty, false))
}

/// `opcode` is that of the form for `float`, which is run if the immediate asks for the current rounding mode.
fn round(site: &mut Site<'_, '_>, opcode: u8) -> Result<Value> {
    let [.., value, mode] = site.args[..] else { return Err(site.mismatch()) };
    let Some(&rounding) = ROUNDINGS.get(site.immediate(mode)? as usize % 8) else {
        return sse(site, &[0x66, 0x0f, 0x3a, opcode | u8::from(site.ty.scalar() == Type::F64)]);
    };
    let rounded = apply(site.builder, rounding, [value]);
    if site.args.len() == 2 { Ok(rounded) } else { replace_lowest(site, rounded) }
}

/// By multiplying, which like a subtraction leaves the sign of a NaN alone.
fn negate_even_lanes(builder: &mut Builder<'_>, value: Value) -> Result<Value> {
    let ty = builder.ty(value);
    let one = if ty.scalar() == Type::F32 { 1f32.to_bits().into() } else { 1f64.to_bits() };
    let sign = 1 << (lane_bits(ty)? - 1);
    let factors = tabulate(builder, ty, |lane| if lane % 2 == 0 { one | sign } else { one })?;
    Ok(builder.binary(FMul, value, factors))
}

/// Whatever does not fit gives the most negative integer.
fn truncate(site: &mut Site<'_, '_>) -> Result<Value> {
    let [value] = site.args()?;
    let builder = &mut *site.builder;
    let limit = builder.bits(builder.ty(value), (-(i32::MIN as f32)).to_bits().into());
    let is_below = builder.fcmp(Olt, value, limit);
    let saturated = builder.intrinsic(Intrinsic::FpToSiSat, &[value], site.ty);
    let indefinite = builder.signed(site.ty, i32::MIN.into());
    Ok(builder.select(is_below, saturated, indefinite))
}
