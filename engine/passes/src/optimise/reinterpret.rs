//! Reads a value as another type, with the casts and shifts that stand for storing it and loading it again.

use hotlink_ir::{BinaryOp, Builder, CastOp, Lane, Type, Value, VectorType};

/// Values that are wider stay in memory.
const MAX_BITS: u32 = 512;

/// Whether the functions here take values of this type.
pub(super) fn has_bits(ty: Type) -> bool {
    (1..=MAX_BITS).contains(&ty.bits()) && !matches!(ty, Type::Vector(VectorType { lane: Lane::Ptr, .. }))
}

pub(super) fn integer_of_size(bytes: u64) -> Type {
    Type::Int(bytes as u32 * 8)
}

/// The integer with the bytes that storing `value` writes.
pub(super) fn to_bits(builder: &mut Builder<'_>, value: Value) -> Value {
    let ty = builder.ty(value);
    let cast = if ty == Type::Ptr { CastOp::PtrToInt } else { CastOp::Bitcast };
    let exact = builder.cast(cast, value, Type::Int(ty.bits()));
    builder.resize(exact, Type::Int(ty.bits().next_multiple_of(8)), false)
}

/// The `ty` in the low bytes of an integer.
pub(super) fn from_bits(builder: &mut Builder<'_>, bits: Value, ty: Type) -> Value {
    let exact = builder.resize(bits, Type::Int(ty.bits()), false);
    builder.cast(if ty == Type::Ptr { CastOp::IntToPtr } else { CastOp::Bitcast }, exact, ty)
}

/// The `ty` in the first bytes of `value`.
pub(super) fn reinterpret(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    let from = builder.ty(value);
    if from == ty || (from.bits() == ty.bits() && from != Type::Ptr && ty != Type::Ptr) {
        return builder.cast(CastOp::Bitcast, value, ty);
    }
    let bits = to_bits(builder, value);
    from_bits(builder, bits, ty)
}

/// The `ty` that starts `offset` bytes into `value`.
pub(super) fn extract(builder: &mut Builder<'_>, value: Value, offset: u64, ty: Type) -> Value {
    if offset == 0 {
        return reinterpret(builder, value, ty);
    }
    let bits = to_bits(builder, value);
    let shifted = builder.binary_with(BinaryOp::LShr, bits, offset as i64 * 8);
    from_bits(builder, shifted, ty)
}
