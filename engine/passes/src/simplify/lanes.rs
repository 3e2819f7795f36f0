//! Builds the everyday idioms on vectors of any shape: splats, single lanes, slices and tables.

use hotlink_ir::{Builder, Result, Type, Value};
use smallvec::SmallVec;

/// How many lanes a vector has; one for a scalar.
pub(super) fn lane_count(ty: Type) -> u32 {
    ty.lanes().unwrap_or(1)
}

/// A scalar in as many lanes as `shape` has. A vector stays as it is.
pub(super) fn broadcast(builder: &mut Builder<'_>, value: Value, shape: Type) -> Result<Value> {
    let (scalar, lanes) = (builder.ty(value), lane_count(shape));
    if scalar.lanes().is_some() {
        return Ok(value);
    }
    let ty = Type::vector(scalar, lanes.into())?;
    if builder.body.bits(value).is_some() {
        return Ok(builder.splat_constant(value, ty));
    }
    let (empty, first) = (builder.poison(ty), builder.zero(Type::I32));
    let single = builder.insert_element(empty, value, first);
    select_lanes(builder, single, (0..lanes).map(|_| 0))
}

/// A shuffle of one vector.
pub(super) fn select_lanes(
    builder: &mut Builder<'_>,
    vector: Value,
    lanes: impl Iterator<Item = u32>,
) -> Result<Value> {
    let unused = builder.poison(builder.ty(vector));
    builder.shuffle(vector, unused, &lanes.collect::<SmallVec<[u32; 16]>>())
}

/// `extractelement` with a constant index.
pub(super) fn lane(builder: &mut Builder<'_>, vector: Value, lane: u32) -> Value {
    let index = builder.bits(Type::I32, lane.into());
    builder.extract_element(vector, index)
}

/// `insertelement` with a constant index.
pub(super) fn with_lane(builder: &mut Builder<'_>, vector: Value, lane: u32, element: Value) -> Value {
    let index = builder.bits(Type::I32, lane.into());
    builder.insert_element(vector, element, index)
}

/// The constant vector whose lane `i` has the bits `bits(i)`.
pub(super) fn tabulate(builder: &mut Builder<'_>, ty: Type, bits: impl Fn(u32) -> u64) -> Result<Value> {
    let lanes = (0..lane_count(ty)).map(|lane| builder.bits(ty.scalar(), bits(lane)));
    let lanes: SmallVec<[Value; 16]> = lanes.collect();
    builder.aggregate(ty, &lanes)
}

/// A shuffle of two vectors.
pub(super) fn merge_lanes(
    builder: &mut Builder<'_>,
    a: Value,
    b: Value,
    lanes: impl Iterator<Item = u32>,
) -> Result<Value> {
    builder.shuffle(a, b, &lanes.collect::<SmallVec<[u32; 16]>>())
}

/// The lanes of `low`, then those of `high`.
pub(super) fn concatenate(builder: &mut Builder<'_>, low: Value, high: Value) -> Result<Value> {
    merge_lanes(builder, low, high, 0..2 * lane_count(builder.ty(low)))
}
