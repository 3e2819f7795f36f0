//! Decodes the operators and flags that instructions and constant expressions share.

use hotlink_ir::{
    Align, BinaryOp, Builder, CallConv, CastOp, Flags, FloatPredicate, IntPredicate, Lane, Op, Ordering, Result, Type,
    Value,
};

use super::{damaged, look_up, unknown};

/// Each operator on integers, the one with its number on floats, and what the two low bits of its flags say.
const BINARY: [(BinaryOp, Option<BinaryOp>, [Flags; 2]); 13] = [
    (BinaryOp::Add, Some(BinaryOp::FAdd), NO_WRAP),
    (BinaryOp::Sub, Some(BinaryOp::FSub), NO_WRAP),
    (BinaryOp::Mul, Some(BinaryOp::FMul), NO_WRAP),
    (BinaryOp::UDiv, None, EXACT),
    (BinaryOp::SDiv, Some(BinaryOp::FDiv), EXACT),
    (BinaryOp::URem, None, NO_FLAGS),
    (BinaryOp::SRem, Some(BinaryOp::FRem), NO_FLAGS),
    (BinaryOp::Shl, None, NO_WRAP),
    (BinaryOp::LShr, None, EXACT),
    (BinaryOp::AShr, None, EXACT),
    (BinaryOp::And, None, NO_FLAGS),
    (BinaryOp::Or, None, [Flags::DISJOINT, Flags::empty()]),
    (BinaryOp::Xor, None, NO_FLAGS),
];

const CASTS: [(CastOp, [Flags; 2]); 14] = [
    (CastOp::Trunc, NO_WRAP),
    (CastOp::ZExt, NON_NEGATIVE),
    (CastOp::SExt, NO_FLAGS),
    (CastOp::FpToUi, NO_FLAGS),
    (CastOp::FpToSi, NO_FLAGS),
    (CastOp::UiToFp, NON_NEGATIVE),
    (CastOp::SiToFp, NO_FLAGS),
    (CastOp::FpTrunc, NO_FLAGS),
    (CastOp::FpExt, NO_FLAGS),
    (CastOp::PtrToInt, NO_FLAGS),
    (CastOp::IntToPtr, NO_FLAGS),
    (CastOp::Bitcast, NO_FLAGS),
    // `addrspacecast`, whose other address space has been refused by now.
    (CastOp::Bitcast, NO_FLAGS),
    // `ptrtoaddr`
    (CastOp::PtrToInt, NO_FLAGS),
];

const NO_FLAGS: [Flags; 2] = [Flags::empty(); 2];
const NO_WRAP: [Flags; 2] = [Flags::NO_UNSIGNED_WRAP, Flags::NO_SIGNED_WRAP];
const EXACT: [Flags; 2] = [Flags::EXACT, Flags::empty()];
const NON_NEGATIVE: [Flags; 2] = [Flags::NON_NEGATIVE, Flags::empty()];

const FAST_MATH: [Flags; 8] = [
    Flags::FAST_MATH,
    Flags::NO_NANS,
    Flags::NO_INFINITIES,
    Flags::NO_SIGNED_ZEROS,
    Flags::RECIPROCAL,
    Flags::CONTRACT,
    Flags::APPROXIMATE,
    Flags::REASSOCIATE,
];

/// The flags whose positions are set in `bits`.
#[inline]
fn select<const N: usize>(flags: [Flags; N], bits: u64) -> Flags {
    (0..N).map(|bit| if bits >> bit & 1 != 0 { flags[bit] } else { Flags::empty() }).collect()
}

#[inline]
pub(super) fn fast_math(bits: u64) -> Flags {
    if bits == 0 { Flags::empty() } else { select(FAST_MATH, bits) }
}

#[inline]
pub(super) fn binary(builder: &mut Builder<'_>, operator: u64, a: Value, b: Value, flags: u64) -> Result<Value> {
    let (on_integers, on_floats, integer_flags) = look_up(&BINARY, operator, "binary operator")?;
    let ty = builder.ty(a);
    let (op, flags) = match ty.scalar() {
        Type::Float(_) => (on_floats.ok_or_else(|| damaged("an operator does not apply to floats"))?, fast_math(flags)),
        _ => (on_integers, select(integer_flags, flags)),
    };
    Ok(builder.push_with(Op::Binary(op, a, b), ty, flags))
}

pub(super) fn unary(builder: &mut Builder<'_>, operator: u64, value: Value, flags: u64) -> Result<Value> {
    match operator {
        0 => Ok(builder.push_with(Op::FNeg(value), builder.ty(value), fast_math(flags))),
        _ => Err(unknown("unary operator", operator)),
    }
}

#[inline]
pub(super) fn cast(builder: &mut Builder<'_>, operator: u64, value: Value, to: Type, flags: u64) -> Result<Value> {
    let (op, meanings) = look_up(&CASTS, operator, "cast")?;
    let flags = if matches!(op, CastOp::FpTrunc | CastOp::FpExt) { fast_math(flags) } else { select(meanings, flags) };
    Ok(builder.written_cast(op, value, to, flags))
}

#[inline]
pub(super) fn compare(builder: &mut Builder<'_>, predicate: u64, a: Value, b: Value, flags: u64) -> Result<Value> {
    const FIRST_INTEGER_PREDICATE: u64 = 32;
    if let Some(number) = predicate.checked_sub(FIRST_INTEGER_PREDICATE) {
        return Ok(builder.icmp(look_up(IntPredicate::ALL, number, "integer comparison")?, a, b));
    }
    let op = Op::FCmp(look_up(FloatPredicate::ALL, predicate, "float comparison")?, a, b);
    Ok(builder.push_with(op, builder.ty(a).with_lane(Lane::Int(1)), fast_math(flags)))
}

/// 0 stands for no stated alignment, and any other number is one more than the logarithm.
#[inline]
pub(super) fn alignment(encoded: u64) -> Result<Option<Align>> {
    encoded.checked_sub(1).map(Align::from_log2).transpose()
}

pub(super) fn ordering(number: u64) -> Result<Ordering> {
    look_up(Ordering::ALL, number.wrapping_sub(1), "memory ordering")
}

/// The convention in the low ten bits of a field.
pub(super) fn convention(field: u64) -> CallConv {
    CallConv(field as u16 & 0x3ff)
}

/// The sign is the lowest bit, and "minus zero" is the least number.
#[inline]
pub(super) fn signed(encoded: u64) -> i64 {
    match (encoded & 1, (encoded >> 1) as i64) {
        (0, magnitude) => magnitude,
        (_, 0) => i64::MIN,
        (_, magnitude) => -magnitude,
    }
}
