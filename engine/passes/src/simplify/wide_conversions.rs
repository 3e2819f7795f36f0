//! Conversions between floats and integers that are too wide for any instruction or library function.

use hotlink_ir::BinaryOp::{Add, And, FMul, LShr, Or, Shl, Sub};
use hotlink_ir::{BinaryOp, Builder, CastOp, FloatKind, IntPredicate, Intrinsic, Type, Value};

use super::float_format::Format;
use super::intrinsics::{negate_where, sign_mask};
use super::values::constant;

/// Converts the leading `kept` bits of an integer, at most 126, and scales the result.
///
/// The last bit kept records whether any later one is set. So the result is correctly rounded if `kept` exceeds the
/// precision by two, and is rounded to odd if `kept` does not exceed the precision.
pub(super) fn to_float(builder: &mut Builder<'_>, integer: Value, signed: bool, kept: u32, kind: FloatKind) -> Value {
    let width = builder.ty(integer).bits().next_multiple_of(64);
    let (wide, narrow) = (Type::Int(width), Type::Int(kept.next_multiple_of(64)));
    let integer = builder.resize(integer, wide, signed);
    let sign = signed.then(|| sign_mask(builder, integer));
    let magnitude = sign.map_or(integer, |sign| negate_where(builder, integer, sign));

    let [leading, trailing] = [Intrinsic::Ctlz, Intrinsic::Cttz].map(|id| {
        let zero_is_poison = builder.zero(Type::I1);
        let count = builder.intrinsic(id, &[magnitude, zero_is_poison], wide);
        builder.resize(count, Type::I64, false)
    });
    let most_dropped = builder.bits(Type::I64, (width - kept).into());
    let dropped = builder.binary(Sub, most_dropped, leading);
    let dropped = bounded(builder, Intrinsic::SMax, dropped, 0);
    let top = shift(builder, LShr, magnitude, dropped);
    let inexact = builder.icmp(IntPredicate::Ult, trailing, dropped);
    let [top, inexact] = [top, inexact].map(|part| builder.resize(part, narrow, false));
    let mut top = builder.binary(Or, top, inexact);
    if let Some(sign) = sign {
        let sign = builder.resize(sign, narrow, true);
        top = negate_where(builder, top, sign);
    }

    let unscaled = builder.cast(CastOp::SiToFp, top, Type::Float(kind));
    let scale = power_of_two(builder, dropped, kind);
    builder.binary(FMul, unscaled, scale)
}

/// `2^exponent`, or the format's largest power of two, which is enough to overflow a product.
fn power_of_two(builder: &mut Builder<'_>, exponent: Value, kind: FloatKind) -> Value {
    let format = Format::new(kind);
    let exponent = bounded(builder, Intrinsic::SMin, exponent, format.bias().into());
    let exponent = builder.resize(exponent, Type::Int(format.width), false);
    let in_field = builder.binary_with(Shl, exponent, format.exponent_shift.into());
    let one = constant(builder, Type::Int(format.width), format.power_of_two(0));
    let bits = builder.binary(Add, one, in_field);
    builder.cast(CastOp::Bitcast, bits, Type::Float(kind))
}

/// Shifts the significand into place in an integer of more than 128 bits.
pub(super) fn to_integer(builder: &mut Builder<'_>, float: Value, kind: FloatKind, signed: bool, ty: Type) -> Value {
    let format = Format::new(kind);
    let encoded = format.encode(builder, float);
    let bits = builder.resize(encoded, Type::I128, false);

    let leading_bit = 1 << (format.precision - 1);
    let [fraction_mask, leading_bit] = [leading_bit - 1, leading_bit].map(|bits| constant(builder, Type::I128, bits));
    let fraction = builder.binary(And, bits, fraction_mask);
    let significand = builder.binary(Or, fraction, leading_bit);

    let field = builder.binary_with(LShr, bits, format.exponent_shift.into());
    let field = builder.resize(field, Type::I64, false);
    let field = builder.binary_with(And, field, (2 * format.bias() + 1).into());
    let exponent = builder.binary_with(Sub, field, (format.bias() + format.precision - 1).into());
    let left = bounded(builder, Intrinsic::SMax, exponent, 0);
    let right = builder.binary(Sub, left, exponent);
    let right = bounded(builder, Intrinsic::SMin, right, 127);

    let whole = shift(builder, LShr, significand, right);
    let whole = builder.resize(whole, ty, false);
    let magnitude = shift(builder, Shl, whole, left);
    if !signed {
        return magnitude;
    }
    let sign = sign_mask(builder, encoded);
    let sign = builder.resize(sign, ty, true);
    negate_where(builder, magnitude, sign)
}

fn bounded(builder: &mut Builder<'_>, id: Intrinsic, count: Value, bound: u64) -> Value {
    let bound = builder.bits(Type::I64, bound);
    builder.intrinsic(id, &[count, bound], Type::I64)
}

fn shift(builder: &mut Builder<'_>, op: BinaryOp, value: Value, count: Value) -> Value {
    let count = builder.resize(count, builder.ty(value), false);
    builder.binary(op, value, count)
}
