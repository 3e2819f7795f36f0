//! Masked memory operations, without branches: a lane that is off accesses a temporary instead.

use hotlink_ir::{Align, Builder, Error, Intrinsic, Result, Type, Value};

use super::registers;
use crate::simplify::lanes::{lane, lane_count, with_lane};

/// Where the lanes are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    /// One after another.
    Consecutive,
    /// Each at its own pointer.
    Scattered,
    /// Those that are on, one after another.
    Compressed,
}

/// The expansion of `id`, if it is a masked operation.
pub(super) fn expand(builder: &mut Builder<'_>, id: Intrinsic, args: &[Value]) -> Result<Option<Value>> {
    use Addressing::*;
    use Intrinsic::*;
    Ok(Some(match (id, args) {
        (MaskedLoad, &[source, mask, otherwise]) => load(builder, Consecutive, source, mask, otherwise)?,
        (MaskedGather, &[source, mask, otherwise]) => load(builder, Scattered, source, mask, otherwise)?,
        (MaskedExpandLoad, &[source, mask, otherwise]) => load(builder, Compressed, source, mask, otherwise)?,
        (MaskedStore, &[vector, target, mask]) => store(builder, Consecutive, target, mask, vector)?,
        (MaskedScatter, &[vector, target, mask]) => store(builder, Scattered, target, mask, vector)?,
        (MaskedCompressStore, &[vector, target, mask]) => store(builder, Compressed, target, mask, vector)?,
        (VectorCompress, &[vector, mask, otherwise]) => {
            let (ty, align) = (builder.ty(vector), Align::covering(registers::BITS / 8));
            let slot = builder.temporary(builder.types.store_size(ty), align);
            builder.store(otherwise, slot, align);
            store(builder, Compressed, slot, mask, vector)?;
            builder.load(ty, slot, align)
        }
        _ => return Ok(None),
    }))
}

fn load(
    builder: &mut Builder<'_>,
    addressing: Addressing,
    source: Value,
    mask: Value,
    otherwise: Value,
) -> Result<Value> {
    let ty = builder.ty(otherwise);
    let mut loaded = builder.zero(ty);
    for_each_lane(builder, addressing, ty, source, mask, |builder, position, address| {
        let element = builder.load(ty.scalar(), address, Align::ONE);
        loaded = with_lane(builder, loaded, position, element);
    })?;
    Ok(builder.select(mask, loaded, otherwise))
}

fn store(
    builder: &mut Builder<'_>,
    addressing: Addressing,
    target: Value,
    mask: Value,
    vector: Value,
) -> Result<Value> {
    for_each_lane(builder, addressing, builder.ty(vector), target, mask, |builder, position, address| {
        let element = lane(builder, vector, position);
        builder.store(element, address, Align::ONE);
    })?;
    Ok(vector)
}

/// Calls `access` with the number of each lane of `ty`, and an address for it that is safe to use.
fn for_each_lane(
    builder: &mut Builder<'_>,
    addressing: Addressing,
    ty: Type,
    mut place: Value,
    mask: Value,
    mut access: impl FnMut(&mut Builder<'_>, u32, Value),
) -> Result<()> {
    let size = builder.types.size_of(ty.scalar());
    if addressing != Addressing::Scattered && size * 8 != u64::from(ty.scalar().bits()) {
        return Err(Error::unsupported("a masked operation on elements that do not fill their bytes"));
    }
    let elsewhere = builder.temporary(size, builder.types.align_of(ty.scalar()));
    for position in 0..lane_count(ty) {
        let is_on = lane(builder, mask, position);
        let address = match addressing {
            Addressing::Consecutive => builder.offset(place, (u64::from(position) * size) as i64),
            Addressing::Scattered => lane(builder, place, position),
            Addressing::Compressed => {
                let step = builder.resize(is_on, Type::I64, false);
                let next = builder.index(place, step, size);
                std::mem::replace(&mut place, next)
            }
        };
        let address = builder.select(is_on, address, elsewhere);
        access(builder, position, address);
    }
    Ok(())
}
