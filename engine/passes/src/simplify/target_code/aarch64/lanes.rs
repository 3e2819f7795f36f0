//! NEON intrinsics that look lanes up in tables, and those that load and store several vectors at once.

use hotlink_ir::subset::TargetOp;
use hotlink_ir::{Align, BinaryOp, Builder, IntPredicate, Op, Result, Type, Value};

use crate::simplify::lanes::{broadcast, concatenate, lane, lane_count, select_lanes, with_lane};
use crate::simplify::target_code::simd::native;
use crate::simplify::target_code::site::{Site, Table, Values};

pub(super) const TABLE: Table = &[
    (&["tbl1", "tbl2", "tbl3", "tbl4"], |site| look_up(site, 0)),
    (&["tbx1", "tbx2", "tbx3", "tbx4"], look_up_or_keep),
    (&["ld1x2", "ld1x3", "ld1x4"], |site| load(site, Order::Consecutive)),
    (&["ld2", "ld3", "ld4"], |site| load(site, Order::Interleaved)),
    (&["st1x2", "st1x3", "st1x4"], |site| store(site, Order::Consecutive)),
    (&["st2", "st3", "st4"], |site| store(site, Order::Interleaved)),
    (&["ld2r", "ld3r", "ld4r"], load_and_repeat),
    (&["ld2lane", "ld3lane", "ld4lane"], load_lanes),
    (&["st2lane", "st3lane", "st4lane"], store_lanes),
];

const TABLE_BYTES: u32 = 16;

/// The arguments from `first` on are the tables and then the indices. An index past a table finds zero there.
fn look_up(site: &mut Site<'_, '_>, first: usize) -> Result<Value> {
    let Some(&[first_table, ref tables @ .., indices]) = site.args.get(first..) else { return Err(site.mismatch()) };
    let (builder, count) = (&mut *site.builder, lane_count(site.ty));
    let mut indices =
        select_lanes(builder, indices, (0..TABLE_BYTES).map(|lane| if lane < count { lane } else { Op::POISON_LANE }))?;
    let mut found = native(builder, TargetOp::LookUpBytes, first_table, indices)?;
    for &table in tables {
        indices = builder.binary_with(BinaryOp::Sub, indices, TABLE_BYTES.into());
        let more = native(builder, TargetOp::LookUpBytes, table, indices)?;
        found = builder.binary(BinaryOp::Or, found, more);
    }
    select_lanes(builder, found, 0..count)
}

fn look_up_or_keep(site: &mut Site<'_, '_>) -> Result<Value> {
    let [kept, ref tables @ .., indices] = site.args[..] else { return Err(site.mismatch()) };
    let is_inside = site.builder.icmp_with(IntPredicate::Ult, indices, tables.len() as i64 * i64::from(TABLE_BYTES));
    let found = look_up(site, 1)?;
    Ok(site.builder.select(is_inside, found, kept))
}

/// How the lanes of several vectors lie in memory.
#[derive(Clone, Copy)]
enum Order {
    Consecutive,
    Interleaved,
}

/// How many vectors the result has, and their type.
fn result_vectors(site: &Site<'_, '_>) -> Result<(u32, Type)> {
    let types = site.builder.types;
    match (types.member_count(site.ty), types.member(site.ty, 0)) {
        (count @ 2..=4, Some((ty, _))) => Ok((count as u32, ty)),
        _ => Err(site.mismatch()),
    }
}

fn load(site: &mut Site<'_, '_>, order: Order) -> Result<Value> {
    let ([address], (count, ty)) = (site.args()?, result_vectors(site)?);
    let lanes = lane_count(ty);
    let all = site.builder.load(Type::vector(ty.scalar(), (count * lanes).into())?, address, Align::ONE);
    let vectors = (0..count).map(|vector| {
        let place = |lane| if let Order::Interleaved = order { lane * count + vector } else { vector * lanes + lane };
        select_lanes(site.builder, all, (0..lanes).map(place))
    });
    let vectors = vectors.collect::<Result<Values>>()?;
    Ok(site.structure(&vectors))
}

fn store(site: &mut Site<'_, '_>, order: Order) -> Result<Value> {
    let (vectors, address) = match site.args[..] {
        [a, b, address] => ([a, b, a, b], address),
        [a, b, c, address] => ([a, b, c, c], address),
        [a, b, c, d, address] => ([a, b, c, d], address),
        _ => return Err(site.mismatch()),
    };
    let builder = &mut *site.builder;
    let (count, lanes) = (site.args.len() as u32 - 1, lane_count(builder.ty(vectors[0])));
    let (low, high) = (concatenate(builder, vectors[0], vectors[1])?, concatenate(builder, vectors[2], vectors[3])?);
    let all = concatenate(builder, low, high)?;
    let source = |place| if let Order::Interleaved = order { place % count * lanes + place / count } else { place };
    let ordered = select_lanes(builder, all, (0..count * lanes).map(source))?;
    Ok(builder.store(ordered, address, Align::ONE))
}

/// The address of element `position` of an array of the lanes of `ty`.
fn element(builder: &mut Builder<'_>, address: Value, ty: Type, position: u32) -> Value {
    builder.offset(address, i64::from(position) * i64::from(ty.scalar().bits() / 8))
}

fn load_and_repeat(site: &mut Site<'_, '_>) -> Result<Value> {
    let ([address], (count, ty)) = (site.args()?, result_vectors(site)?);
    let vectors = (0..count).map(|position| {
        let address = element(site.builder, address, ty, position);
        let loaded = site.builder.load(ty.scalar(), address, Align::ONE);
        broadcast(site.builder, loaded, ty)
    });
    let vectors = vectors.collect::<Result<Values>>()?;
    Ok(site.structure(&vectors))
}

/// Calls `access` with each vector among the arguments, the number of the lane, and that lane's address.
fn for_each_vector(
    site: &mut Site<'_, '_>,
    access: fn(&mut Builder<'_>, Value, u32, Value) -> Value,
) -> Result<Values> {
    let [ref vectors @ .., index, address] = site.args[..] else { return Err(site.mismatch()) };
    let index = site.immediate(index)? as u32;
    let each = |(position, &vector)| {
        let address = element(site.builder, address, site.builder.ty(vector), position);
        access(site.builder, vector, index, address)
    };
    Ok((0..).zip(vectors).map(each).collect())
}

fn load_lanes(site: &mut Site<'_, '_>) -> Result<Value> {
    let vectors = for_each_vector(site, |builder, vector, index, address| {
        let loaded = builder.load(builder.ty(vector).scalar(), address, Align::ONE);
        with_lane(builder, vector, index, loaded)
    })?;
    Ok(site.structure(&vectors))
}

fn store_lanes(site: &mut Site<'_, '_>) -> Result<Value> {
    for_each_vector(site, |builder, vector, index, address| {
        let stored = lane(builder, vector, index);
        builder.store(stored, address, Align::ONE)
    })?;
    site.nothing()
}
