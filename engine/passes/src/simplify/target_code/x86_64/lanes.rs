//! Intrinsics that move, test, load and store lanes, whatever those hold.

use hotlink_ir::subset::TargetOp;
use hotlink_ir::{Align, BinaryOp, Builder, CastOp, IntPredicate, Intrinsic, Result, Type, Value};

use super::instruction::{native_per_half, per_half};
use crate::simplify::lanes::{lane_count, merge_lanes, select_lanes, tabulate};
use crate::simplify::target_code::simd::{as_integers, lane_bits, native, sign_bits};
use crate::simplify::target_code::site::{Site, Table};

pub(super) const TABLE: Table = &[
    (&["pshuf.b"], |site| native_per_half(site, TargetOp::ShuffleBytes)),
    (&["pmovmskb", "movmsk.ps", "movmsk.pd"], move_mask),
    (&["pblendvb", "blendvps", "blendvpd", "blendv.ps", "blendv.pd"], blend),
    (&["ptestz", "vtestz.ps", "vtestz.pd"], |site| test(site, &[false], IntPredicate::Eq)),
    (&["ptestc", "vtestc.ps", "vtestc.pd"], |site| test(site, &[true], IntPredicate::Eq)),
    (&["ptestnzc", "vtestnzc.ps", "vtestnzc.pd"], |site| test(site, &[false, true], IntPredicate::Ne)),
    (&["vpermilvar.ps", "vpermilvar.pd"], |site| per_half(site, permute_within_half)),
    (&["permd", "permps"], permute_across_halves),
    (&["insertps"], insert_and_clear),
    (&["ldu.dq"], |site| site.args().map(|[address]| site.builder.load(site.ty, address, Align::ONE))),
    (&["maskload.ps", "maskload.pd", "maskload.d", "maskload.q"], masked_load),
    (&["maskstore.ps", "maskstore.pd", "maskstore.d", "maskstore.q"], |site| {
        let [address, mask, vector] = site.args()?;
        masked_store(site.builder, vector, address, mask)
    }),
    (&["maskmov.dqu"], |site| {
        let [vector, mask, address] = site.args()?;
        masked_store(site.builder, vector, address, mask)
    }),
    (&["gather.d.d", "gather.d.q", "gather.d.ps", "gather.d.pd"], gather),
    (&["gather.q.d", "gather.q.q", "gather.q.ps", "gather.q.pd"], gather),
];

/// The top bit of each lane, side by side in an integer of type `ty`.
fn top_bits(builder: &mut Builder<'_>, vector: Value, ty: Type) -> Result<Value> {
    let signs = sign_bits(builder, vector)?;
    let bits = builder.cast(CastOp::Bitcast, signs, Type::Int(builder.ty(signs).bits()));
    Ok(builder.resize(bits, ty, false))
}

fn move_mask(site: &mut Site<'_, '_>) -> Result<Value> {
    let [vector] = site.args()?;
    top_bits(site.builder, vector, site.ty)
}

fn blend(site: &mut Site<'_, '_>) -> Result<Value> {
    let [otherwise, then, mask] = site.args()?;
    let mask = sign_bits(site.builder, mask)?;
    Ok(site.builder.select(mask, then, otherwise))
}

/// Whether `a & b` compares to zero as `predicate` says, for each of `inverted`, which says whether it is `!a & b`.
/// Of floats, only the signs count.
fn test(site: &mut Site<'_, '_>, inverted: &[bool], predicate: IntPredicate) -> Result<Value> {
    let [a, b] = site.args()?;
    let builder = &mut *site.builder;
    let only_signs = matches!(builder.ty(a).scalar(), Type::Float(_));
    let (a, b) = (as_integers(builder, a)?, as_integers(builder, b)?);
    let mut answer = None;
    for &inverts in inverted {
        let a = if inverts { builder.binary_with(BinaryOp::Xor, a, -1) } else { a };
        let both = builder.binary(BinaryOp::And, a, b);
        let set = builder.icmp_with(if only_signs { IntPredicate::Slt } else { IntPredicate::Ne }, both, 0);
        let set = builder.cast(CastOp::Bitcast, set, Type::Int(builder.ty(set).bits()));
        let holds = builder.icmp_with(predicate, set, 0);
        answer = Some(answer.map_or(holds, |earlier| builder.binary(BinaryOp::And, earlier, holds)));
    }
    let answer = answer.ok_or_else(|| site.mismatch())?;
    Ok(site.builder.resize(answer, site.ty, false))
}

/// Lane `indices[i] % lanes` of a 128-bit `table`, for each `i`.
fn look_up_lanes(builder: &mut Builder<'_>, table: Value, indices: Value) -> Result<Value> {
    let (ty, bytes) = (builder.ty(table), Type::vector(Type::I8, 16)?);
    let size = lane_bits(ty)? / 8;
    let indices = builder.binary_with(BinaryOp::And, indices, (lane_count(ty) - 1).into());
    let starts = builder.binary_with(BinaryOp::Shl, indices, size.ilog2().into());
    let starts = builder.cast(CastOp::Bitcast, starts, bytes);
    let starts = select_lanes(builder, starts, (0..16).map(|byte| byte / size * size))?;
    let steps = tabulate(builder, bytes, |byte| (byte % size).into())?;
    let indices = builder.binary(BinaryOp::Or, starts, steps);
    let table = builder.cast(CastOp::Bitcast, table, bytes);
    let found = native(builder, TargetOp::ShuffleBytes, table, indices)?;
    Ok(builder.cast(CastOp::Bitcast, found, ty))
}

fn permute_within_half(site: &mut Site<'_, '_>) -> Result<Value> {
    let [table, mut indices] = site.args()?;
    if site.ty.scalar() == Type::F64 {
        indices = site.builder.binary_with(BinaryOp::LShr, indices, 1);
    }
    look_up_lanes(site.builder, table, indices)
}

fn permute_across_halves(site: &mut Site<'_, '_>) -> Result<Value> {
    let [table, _] = site.args()?;
    let (low, high) = (select_lanes(site.builder, table, 0..4)?, select_lanes(site.builder, table, 4..8)?);
    per_half(site, |site| {
        let [_, indices] = site.args()?;
        let builder = &mut *site.builder;
        let (low, high) = (look_up_lanes(builder, low, indices)?, look_up_lanes(builder, high, indices)?);
        let half = builder.binary_with(BinaryOp::And, indices, 4);
        let is_low = builder.icmp_with(IntPredicate::Eq, half, 0);
        Ok(builder.select(is_low, low, high))
    })
}

/// The immediate names a lane of the second argument, its place in the first, and the lanes to clear.
fn insert_and_clear(site: &mut Site<'_, '_>) -> Result<Value> {
    let [a, b, control] = site.args()?;
    let control = site.immediate(control)? as u32;
    let inserted = (0..4).map(|lane| if lane == control >> 4 & 3 { 4 + (control >> 6 & 3) } else { lane });
    let (inserted, zero) = (merge_lanes(site.builder, a, b, inserted)?, site.builder.zero(site.ty));
    merge_lanes(site.builder, inserted, zero, (0..4).map(|lane| lane + 4 * (control >> lane & 1)))
}

fn masked_load(site: &mut Site<'_, '_>) -> Result<Value> {
    let [address, mask] = site.args()?;
    let (mask, zero) = (sign_bits(site.builder, mask)?, site.builder.zero(site.ty));
    Ok(site.builder.intrinsic(Intrinsic::MaskedLoad, &[address, mask, zero], site.ty))
}

fn masked_store(builder: &mut Builder<'_>, vector: Value, address: Value, mask: Value) -> Result<Value> {
    let mask = sign_bits(builder, mask)?;
    Ok(builder.intrinsic(Intrinsic::MaskedStore, &[vector, address, mask], Type::Void))
}

/// Spare indices are ignored, and lanes that have no index are cleared.
fn gather(site: &mut Site<'_, '_>) -> Result<Value> {
    let [otherwise, base, indices, mask, scale] = site.args()?;
    let (scale, lanes) = (site.immediate(scale)?, lane_count(site.ty));
    let builder = &mut *site.builder;
    let count = lanes.min(lane_count(builder.ty(indices)));
    let mask = sign_bits(builder, mask)?;
    let mut used = |vector| select_lanes(builder, vector, 0..count);
    let (otherwise, indices, mask) = (used(otherwise)?, used(indices)?, used(mask)?);
    let addresses = builder.index(base, indices, scale);
    let loaded = builder.intrinsic(Intrinsic::MaskedGather, &[addresses, mask, otherwise], builder.ty(otherwise));
    let zero = builder.zero(builder.ty(loaded));
    merge_lanes(builder, loaded, zero, 0..lanes)
}
