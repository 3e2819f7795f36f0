//! `half` and `bfloat`, which compute in `float`.
//!
//! `float` has more than twice their precision, so rounding a sum, product or quotient to it first changes nothing.
//! That does not hold for conversions, which reach `double` exactly or by rounding to odd, and are then rounded once.
//! libgcc has these conversions only in some versions and on some targets, so they are support code.

use hotlink_ir::BinaryOp::{Add, And, Or, Shl};
use hotlink_ir::{BinaryOp, Builder, CastOp, FloatKind, Type, Value};

use crate::simplify::float_format::Format;
use crate::simplify::wide_conversions;

const DOUBLE_PRECISION: u32 = Format::new(FloatKind::Double).precision;

pub(super) fn arithmetic(builder: &mut Builder<'_>, op: BinaryOp, a: Value, b: Value) -> Value {
    let [x, y] = [a, b].map(|float| builder.cast(CastOp::FpExt, float, Type::F32));
    let result = builder.binary(op, x, y);
    builder.cast(CastOp::FpTrunc, result, builder.ty(a))
}

/// From a short format to a longer one.
pub(super) fn extend(builder: &mut Builder<'_>, float: Value, from: FloatKind, to: FloatKind) -> Value {
    let bits = Format::new(from).encode(builder, float);
    let bits = builder.cast(CastOp::ZExt, bits, Type::I32);
    let single = if from == FloatKind::BFloat {
        let bits = builder.binary_with(Shl, bits, 16);
        builder.cast(CastOp::Bitcast, bits, Type::F32)
    } else {
        builder.call_library("__hotlink_short_extend_half", &[bits], Type::F32)
    };
    if to == FloatKind::Single { single } else { builder.cast(CastOp::FpExt, single, Type::Float(to)) }
}

/// From a longer format to a short one.
pub(super) fn round(builder: &mut Builder<'_>, float: Value, from: FloatKind, to: FloatKind) -> Value {
    let double = match from {
        FloatKind::Double => float,
        FloatKind::Single => builder.cast(CastOp::FpExt, float, Type::F64),
        _ => {
            let odd = round_to_odd(builder, float, Format::new(from));
            builder.cast(CastOp::FpTrunc, odd, Type::F64)
        }
    };
    let format = Format::new(to);
    let [fraction_bits, bias] = [format.exponent_shift, format.bias()].map(|fact| builder.bits(Type::I64, fact.into()));
    let bits = builder.call_library("__hotlink_short_round", &[double, fraction_bits, bias], Type::I64);
    let bits = builder.cast(CastOp::Trunc, bits, Type::I16);
    builder.cast(CastOp::Bitcast, bits, Type::Float(to))
}

/// Clears the bits that `double` has no room for, and sets the last remaining one if any of them was set.
fn round_to_odd(builder: &mut Builder<'_>, float: Value, format: Format) -> Value {
    let dropped = (1 << (format.precision - DOUBLE_PRECISION)) - 1;
    let bits = format.encode(builder, float);
    let lost = builder.binary_with(And, bits, dropped);
    let carried = builder.binary_with(Add, lost, dropped);
    let marked = builder.binary(Or, bits, carried);
    let odd = builder.binary_with(And, marked, !dropped);
    builder.cast(CastOp::Bitcast, odd, builder.ty(float))
}

pub(super) fn from_integer(builder: &mut Builder<'_>, integer: Value, signed: bool, to: FloatKind) -> Value {
    let double = if builder.ty(integer).bits() <= DOUBLE_PRECISION {
        builder.cast(if signed { CastOp::SiToFp } else { CastOp::UiToFp }, integer, Type::F64)
    } else {
        wide_conversions::to_float(builder, integer, signed, DOUBLE_PRECISION, FloatKind::Double)
    };
    builder.cast(CastOp::FpTrunc, double, Type::Float(to))
}
