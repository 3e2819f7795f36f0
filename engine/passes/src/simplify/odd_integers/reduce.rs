//! Rewrites operations on awkward integers as more basic ones.
//!
//! What is left on odd types is arithmetic, comparisons, resizing, `select`, `freeze`, loads, stores and, above 128
//! bits, counting and reordering bits. Nothing is left on `i1` and `i128` that the subset lacks.

use std::ops::Range;

use hotlink_ir::BinaryOp::{AShr, And, SDiv, SRem, Sub, UDiv, URem, Xor};
use hotlink_ir::CastOp::{FpToSi, FpToUi, IntToPtr, PtrToInt, SiToFp, UiToFp};
use hotlink_ir::{
    BinaryOp, Body, Builder, CastOp, FloatKind, IntPredicate, Intrinsic, List, Op, Result, Type, Value, subset,
};
use rustc_hash::FxHashSet;

use super::{is_odd, is_wide, register_for};
use crate::simplify::intrinsics::{negate_where, sign_mask};
use crate::simplify::rules::Rules;
use crate::simplify::wide_conversions;

/// How many bits of a wide integer are converted to `float` or `double`: enough, and they fit an `i64`.
const KEPT_BITS: u32 = 62;

/// Whether one of the [`Reductions`] is for this instruction.
pub(super) fn applies(body: &Body, value: Value) -> bool {
    let ty = body.ty(value);
    let is_awkward = |ty| is_odd(ty) || ty == Type::I128;
    match body.op(value) {
        Op::Binary(op, ..) if ty == Type::I1 => !subset::has_binary(op, ty),
        Op::Binary(SDiv | SRem, ..) => matches!(ty, Type::Int(65..)),
        Op::Binary(UDiv | URem, ..) => matches!(ty, Type::Int(65..=128)),
        Op::ICmp(_, a, _) => body.ty(a) == Type::I1 && !subset::is_native(body, value),
        Op::Cast(PtrToInt | IntToPtr, a) => is_odd(ty) || is_odd(body.ty(a)),
        Op::Cast(SiToFp | UiToFp, a) => matches!(ty, Type::F32 | Type::F64) && is_awkward(body.ty(a)),
        Op::Cast(FpToSi | FpToUi, a) => matches!(body.ty(a), Type::F32 | Type::F64) && is_awkward(ty),
        Op::Index { index: a, .. } | Op::Switch { value: a, .. } => is_awkward(body.ty(a)) || body.ty(a) == Type::I1,
        Op::Intrinsic { id: Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset, args } => {
            matches!(body[args], [_, _, size, _] if is_awkward(body.ty(size)))
        }
        _ => false,
    }
}

pub(super) struct Reductions;

impl Rules for Reductions {
    fn apply(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Option<Value>> {
        if !applies(builder.body, value) {
            return Ok(None);
        }
        let ty = builder.ty(value);
        Ok(Some(match builder.body.op(value) {
            Op::Binary(op, a, b) if is_wide(ty) => divide_magnitudes(builder, op, a, b),
            Op::Binary(op, a, b) => in_register(builder, op, a, b),
            Op::ICmp(predicate, a, b) => {
                let [a, b] = [a, b].map(|bit| builder.resize(bit, Type::I8, predicate.is_signed()));
                builder.icmp(predicate, a, b)
            }
            Op::Cast(PtrToInt, pointer) => {
                let address = builder.cast(PtrToInt, pointer, Type::I64);
                builder.resize(address, ty, false)
            }
            Op::Cast(IntToPtr, integer) => {
                let address = builder.resize(integer, Type::I64, false);
                builder.cast(IntToPtr, address, ty)
            }
            Op::Cast(op @ (SiToFp | UiToFp), integer) => to_float(builder, op, integer, ty),
            Op::Cast(op, float) => to_integer(builder, op, float, ty),
            Op::Index { base, index, stride } => {
                let index = builder.resize(index, Type::I64, true);
                builder.index(base, index, stride)
            }
            Op::Intrinsic { id, args } => {
                let mut args = builder.body[args].to_vec();
                args[2] = builder.resize(args[2], Type::I64, false);
                builder.intrinsic(id, &args, Type::Void)
            }
            Op::Switch { value, default, cases, targets } => {
                let (value, cases) = switch_keys(builder, value, cases);
                builder.push(Op::Switch { value, default, cases, targets }, Type::Void)
            }
            _ => return Ok(None),
        }))
    }
}

/// Arithmetic on `i1` as `i8`, and division above 64 bits by libgcc.
fn in_register(builder: &mut Builder<'_>, op: BinaryOp, a: Value, b: Value) -> Value {
    let ty = builder.ty(a);
    let register = register_for(ty);
    let [a, b] = [a, b].map(|operand| builder.resize(operand, register, matches!(op, SDiv | SRem | AShr)));
    let result = match (op, register) {
        (UDiv, Type::I128) => builder.call_library("__udivti3", &[a, b], register),
        (SDiv, Type::I128) => builder.call_library("__divti3", &[a, b], register),
        (URem, Type::I128) => builder.call_library("__umodti3", &[a, b], register),
        (SRem, Type::I128) => builder.call_library("__modti3", &[a, b], register),
        _ => builder.binary(op, a, b),
    };
    builder.resize(result, ty, false)
}

fn divide_magnitudes(builder: &mut Builder<'_>, op: BinaryOp, a: Value, b: Value) -> Value {
    let [(a_sign, a), (b_sign, b)] = [a, b].map(|operand| {
        let sign = sign_mask(builder, operand);
        (sign, negate_where(builder, operand, sign))
    });
    let (op, sign) = if op == SDiv { (UDiv, builder.binary(Xor, a_sign, b_sign)) } else { (URem, a_sign) };
    let magnitude = builder.binary(op, a, b);
    negate_where(builder, magnitude, sign)
}

fn kind_of(float: Type) -> FloatKind {
    if float == Type::F32 { FloatKind::Single } else { FloatKind::Double }
}

fn to_float(builder: &mut Builder<'_>, op: CastOp, integer: Value, ty: Type) -> Value {
    let (from, signed) = (builder.ty(integer), op == SiToFp);
    if is_wide(from) {
        return wide_conversions::to_float(builder, integer, signed, KEPT_BITS, kind_of(ty));
    }
    let integer = builder.resize(integer, register_for(from), signed);
    let name = match (signed, ty) {
        // Extension has made the sign bit right for both, and the signed conversion is the cheaper one.
        _ if from.bits() < 64 => return builder.cast(SiToFp, integer, ty),
        (true, Type::F32) => "__floattisf",
        (true, _) => "__floattidf",
        (false, Type::F32) => "__floatuntisf",
        (false, _) => "__floatuntidf",
    };
    builder.call_library(name, &[integer], ty)
}

fn to_integer(builder: &mut Builder<'_>, op: CastOp, float: Value, ty: Type) -> Value {
    let (from, signed) = (builder.ty(float), op == FpToSi);
    if is_wide(ty) {
        return wide_conversions::to_integer(builder, float, kind_of(from), signed, ty);
    }
    let name = match (signed, from) {
        (true, Type::F32) => "__fixsfti",
        (true, _) => "__fixdfti",
        (false, Type::F32) => "__fixunssfti",
        (false, _) => "__fixunsdfti",
    };
    let integer = match register_for(ty) {
        Type::I128 => builder.call_library(name, &[float], Type::I128),
        register => builder.cast(FpToSi, float, register),
    };
    builder.resize(integer, ty, signed)
}

/// A value of at most 64 bits to switch on instead, and the cases for it.
///
/// A case that fits 64 bits is its own key. Each of the others is compared in turn, and gets a key from a range that
/// holds no case. The first key of that range is for the values that are too large or lie in the range themselves.
fn switch_keys(builder: &mut Builder<'_>, value: Value, cases: List<Value>) -> (Value, List<Value>) {
    let ty = builder.ty(value);
    let key_type = if ty.bits() < 64 { register_for(ty) } else { Type::I64 };
    let mut cases = builder.body[cases].to_vec();
    let mut key = builder.resize(value, key_type, false);
    let mut spare_keys = spare_range(builder.body, &cases);
    if ty.bits() > 64 {
        let restored = builder.resize(key, ty, false);
        let fits = builder.icmp(IntPredicate::Eq, restored, value);
        let no_case = builder.bits(key_type, spare_keys.start);
        let distance = builder.binary(Sub, key, no_case);
        let outside = builder.icmp_with(IntPredicate::Uge, distance, (spare_keys.end - spare_keys.start) as i64);
        let is_own_key = builder.binary(And, fits, outside);
        key = builder.select(is_own_key, key, no_case);
    }
    for case in &mut cases {
        if let Some(bits) = builder.body.bits(*case) {
            *case = builder.bits(key_type, bits);
        } else {
            let matches = builder.icmp(IntPredicate::Eq, value, *case);
            spare_keys.start += 1;
            *case = builder.bits(key_type, spare_keys.start);
            key = builder.select(matches, *case, key);
        }
    }
    (key, builder.body.list(cases))
}

/// A range that holds no case, with a number for each case that does not fit 64 bits, and one more.
fn spare_range(body: &Body, cases: &[Value]) -> Range<u64> {
    let length = 1 + cases.iter().filter(|&&case| body.bits(case).is_none()).count() as u64;
    let taken: FxHashSet<u64> = cases.iter().filter_map(|&case| Some(body.bits(case)? / length)).collect();
    let start = length * (0..).take_while(|range| taken.contains(range)).count() as u64;
    start..start + length
}
