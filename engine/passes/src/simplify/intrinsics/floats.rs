//! Floating-point intrinsics in terms of plainer operations, for any format and for vectors.

use hotlink_ir::BinaryOp::{Add, And, FAdd, FDiv, FMul, FSub, Or, Sub, Xor};
use hotlink_ir::FloatPredicate::{Oeq, Oge, Ogt, Olt, One, Uno};
use hotlink_ir::{BinaryOp, Builder, CastOp, FloatKind, IntPredicate, Intrinsic, Lane, Type, Value};

use super::integers;
use crate::simplify::float_format::Format;
use crate::simplify::values::constant;

/// The largest constant exponent of `powi` that is multiplied out in line.
const MAX_INLINE_POWER: u64 = 64;

/// Expands an intrinsic whose first operand is made of floats of this kind.
pub(super) fn expand(
    builder: &mut Builder<'_>,
    id: Intrinsic,
    args: &[Value],
    kind: FloatKind,
    ty: Type,
) -> Option<Value> {
    use Intrinsic::*;
    let format = Format::new(kind);
    Some(match (id, args) {
        (FAbs, &[a]) => {
            let magnitude = masked(builder, format, a, !format.sign_bit());
            builder.cast(CastOp::Bitcast, magnitude, ty)
        }
        (CopySign, &[a, b]) => {
            let magnitude = masked(builder, format, a, !format.sign_bit());
            let sign = masked(builder, format, b, format.sign_bit());
            let bits = builder.binary(Or, magnitude, sign);
            builder.cast(CastOp::Bitcast, bits, ty)
        }
        (MinNum | MinimumNum, &[a, b]) => ignoring_nans(builder, Minimum, a, b),
        (MaxNum | MaximumNum, &[a, b]) => ignoring_nans(builder, Maximum, a, b),
        (Minimum | Maximum, &[a, b]) => extremum(builder, format, id == Minimum, a, b),
        (Canonicalize, &[a]) => {
            let one = constant(builder, ty, format.power_of_two(0));
            builder.binary(FMul, a, one)
        }
        (IsFpClass, &[a, classes]) => is_in_classes(builder, format, a, builder.body.bits(classes)?),
        (FpToSiSat | FpToUiSat, &[a]) if matches!(ty.scalar(), Type::Int(_)) => {
            saturating_conversion(builder, format, id, a, ty)
        }
        (Fma, &[a, b, c]) if format.width == 16 => short_multiply_add(builder, [a, b, c]),
        (PowI, &[a, exponent]) => {
            let exponent = builder.body.signed(exponent).filter(|power| power.unsigned_abs() <= MAX_INLINE_POWER)?;
            power(builder, format, a, exponent)
        }
        _ => return None,
    })
}

fn masked(builder: &mut Builder<'_>, format: Format, float: Value, mask: u128) -> Value {
    let bits = format.encode(builder, float);
    with_constant(builder, And, bits, mask)
}

fn with_constant(builder: &mut Builder<'_>, op: BinaryOp, a: Value, b: u128) -> Value {
    let b = constant(builder, builder.ty(a), b);
    builder.binary(op, a, b)
}

/// The `minimum` or `maximum` of the operands that are numbers. Signalling NaNs count as quiet ones.
fn ignoring_nans(builder: &mut Builder<'_>, id: Intrinsic, a: Value, b: Value) -> Value {
    let numbers = [(a, b), (b, a)].map(|(operand, other)| {
        let is_nan = builder.fcmp(Uno, operand, operand);
        builder.select(is_nan, other, operand)
    });
    builder.intrinsic(id, &numbers, builder.ty(a))
}

/// `minimum` or `maximum`: a NaN wins, and -0 is less than +0.
fn extremum(builder: &mut Builder<'_>, format: Format, least: bool, a: Value, b: Value) -> Value {
    let bits = format.encode(builder, a);
    let wins_ties = builder.icmp_with(if least { IntPredicate::Slt } else { IntPredicate::Sge }, bits, 0);
    let tied = builder.fcmp(Oeq, a, b);
    let by_sign = builder.binary(And, tied, wins_ties);
    let by_value = builder.fcmp(if least { Olt } else { Ogt }, a, b);
    let is_nan = builder.fcmp(Uno, a, a);
    let wins = [by_value, is_nan].into_iter().fold(by_sign, |any, reason| builder.binary(Or, any, reason));
    builder.select(wins, a, b)
}

/// Each class is a range of magnitudes, so a run of neighbouring classes takes one comparison.
fn is_in_classes(builder: &mut Builder<'_>, format: Format, a: Value, classes: u64) -> Value {
    let (infinity, sign) = (format.infinity(), format.sign_bit());
    // The first magnitude of each class, and its bits in the mask: for positive numbers, and for negative ones.
    let ranges = [
        (0, 6, 5),
        (1, 7, 4),
        (1 << format.exponent_shift, 8, 3),
        (infinity, 9, 2),
        (infinity + 1, 0, 0),
        (infinity | format.quiet_bit(), 1, 1),
    ];
    let ranges = ranges.map(|(start, plus, minus)| (start, (classes >> plus & 1 != 0, classes >> minus & 1 != 0)));
    let bits = encode_for_classing(builder, format, a);
    let mut runs = ranges.chunk_by(|(_, signs), (_, next)| signs == next).map(|run| run[0]).peekable();
    let mut result = None;
    while let Some((start, signs)) = runs.next() {
        let length = runs.peek().map_or(sign, |&(end, _)| end) - start;
        let (bits, start) = match signs {
            (false, false) => continue,
            (true, false) => (bits, start),
            (false, true) => (bits, start | sign),
            (true, true) => (with_constant(builder, And, bits, !sign), start),
        };
        let distance = if start == 0 { bits } else { with_constant(builder, Sub, bits, start) };
        let length = constant(builder, builder.ty(bits), length);
        let inside = builder.icmp(IntPredicate::Ult, distance, length);
        result = Some(result.map_or(inside, |earlier| builder.binary(Or, earlier, inside)));
    }
    result.unwrap_or_else(|| builder.zero(builder.ty(a).with_lane(Lane::Int(1))))
}

/// The bits of `a`. An x87 encoding whose leading bit is wrongly clear becomes a signalling NaN, as it acts like one.
fn encode_for_classing(builder: &mut Builder<'_>, format: Format, a: Value) -> Value {
    let (bits, leading_bit) = (format.encode(builder, a), format.stored_leading_bit());
    if leading_bit == 0 {
        return bits;
    }
    let leading = with_constant(builder, And, bits, leading_bit);
    let exponent = with_constant(builder, And, bits, format.infinity() & !leading_bit);
    let lacks_leading = builder.icmp_with(IntPredicate::Eq, leading, 0);
    let needs_leading = builder.icmp_with(IntPredicate::Ne, exponent, 0);
    let invalid = builder.binary(And, lacks_leading, needs_leading);
    let signalling = constant(builder, builder.ty(bits), format.infinity() + 1);
    builder.select(invalid, signalling, bits)
}

fn saturating_conversion(builder: &mut Builder<'_>, format: Format, id: Intrinsic, a: Value, ty: Type) -> Value {
    let (signed, from, width) = (id == Intrinsic::FpToSiSat, builder.ty(a), ty.scalar().bits());
    if matches!(from, Type::F32 | Type::F64) && width < 64 && width != 32 {
        let whole = builder.intrinsic(id, &[a], if width < 32 { Type::I32 } else { Type::I64 });
        let clamped = integers::clamp(builder, whole, width, signed);
        return builder.cast(CastOp::Trunc, clamped, ty);
    }
    let (least, greatest) = integers::limits(builder, ty, width, signed);
    let bound = format.power_of_two(width - u32::from(signed));
    let [floor, ceiling] = [if signed { bound | format.sign_bit() } else { 0 }, bound];
    let [floor, ceiling] = [floor, ceiling].map(|bits| constant(builder, from, bits));
    let converted = builder.cast(if signed { CastOp::FpToSi } else { CastOp::FpToUi }, a, ty);
    let (above_floor, too_large) = (builder.fcmp(Ogt, a, floor), builder.fcmp(Oge, a, ceiling));
    let result = builder.select(above_floor, converted, least);
    let result = builder.select(too_large, greatest, result);
    if !signed {
        return result;
    }
    let (is_nan, zero) = (builder.fcmp(Uno, a, a), builder.zero(ty));
    builder.select(is_nan, zero, result)
}

/// `fma` of a 16-bit format. In `double` the product is exact, and the sum is rounded to odd, which keeps what the
/// final rounding needs to know.
fn short_multiply_add(builder: &mut Builder<'_>, operands: [Value; 3]) -> Value {
    let (ty, format) = (builder.ty(operands[0]), Format::new(FloatKind::Double));
    let double = ty.with_lane(Lane::Float(FloatKind::Double));
    let [a, b, c] = operands.map(|operand| builder.cast(CastOp::FpExt, operand, double));
    let product = builder.binary(FMul, a, b);
    let (sum, error) = two_sum(builder, product, c);
    let zero = builder.zero(double);
    let inexact = builder.fcmp(One, error, zero);
    let [bits, error] = [sum, error].map(|float| format.encode(builder, float));
    let signs = builder.binary(Xor, bits, error);
    let step = integers::sign_mask(builder, signs);
    let toward_zero = builder.binary(Add, bits, step);
    let odd = builder.binary_with(Or, toward_zero, 1);
    let bits = builder.select(inexact, odd, bits);
    let sum = builder.cast(CastOp::Bitcast, bits, double);
    builder.cast(CastOp::FpTrunc, sum, ty)
}

/// The rounded sum, and what rounding took from it (Knuth's TwoSum).
fn two_sum(builder: &mut Builder<'_>, a: Value, b: Value) -> (Value, Value) {
    let sum = builder.binary(FAdd, a, b);
    let from_b = builder.binary(FSub, sum, a);
    let from_a = builder.binary(FSub, sum, from_b);
    let (lost_of_a, lost_of_b) = (builder.binary(FSub, a, from_a), builder.binary(FSub, b, from_b));
    (sum, builder.binary(FAdd, lost_of_a, lost_of_b))
}

/// Repeated squaring, in the order that libgcc and LLVM use, so that it rounds as they do.
fn power(builder: &mut Builder<'_>, format: Format, base: Value, exponent: i64) -> Value {
    let one = constant(builder, builder.ty(base), format.power_of_two(0));
    let (mut square, mut product, mut rest) = (base, None, exponent.unsigned_abs());
    while rest != 0 {
        if rest & 1 != 0 {
            product = Some(product.map_or(square, |product| builder.binary(FMul, product, square)));
        }
        rest >>= 1;
        if rest != 0 {
            square = builder.binary(FMul, square, square);
        }
    }
    let product = product.unwrap_or(one);
    if exponent < 0 { builder.binary(FDiv, one, product) } else { product }
}
