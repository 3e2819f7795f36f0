//! Operations on one 128-bit vector. Each looks through constants and its own kind, so that few instructions result.
//!
//! A scalar counts as a register with one lane.

use hotlink_ir::subset::Class;
use hotlink_ir::{Body, Builder, CastOp, Constant, IntPredicate, Lane, Op, Type, Value, VectorType};
use smallvec::SmallVec;

use crate::simplify::lanes::{self, lane_count};
use crate::simplify::values::is_undefined;

/// The width of a vector register.
pub(super) const BITS: u32 = 128;

/// The register that is filled with `lane`s.
pub(super) fn of(lane: Lane) -> Type {
    Type::Vector(VectorType { lane, lanes: (BITS / Type::from(lane).bits()) as u16 })
}

/// The register that is filled with integers of 8, 16, 32 or 64 bits.
pub(super) fn of_integers(bits: u32) -> Type {
    of(Lane::Int(bits as u16))
}

/// The contents of a register that is a plain constant. Undefined lanes read as zero.
pub(super) fn constant_bits(body: &Body, register: Value) -> Option<u128> {
    let ty = body.ty(register);
    match body.op(register) {
        _ if Class::of(ty) != Class::Vector => None,
        Op::Const(Constant::Zero | Constant::Undef | Constant::Poison) => Some(0),
        Op::Const(Constant::Aggregate(members)) => body[members].iter().rev().try_fold(0, |bits: u128, &member| {
            let lane = if is_undefined(body, member) { 0 } else { body.bits(member)? };
            Some(bits << ty.scalar().bits() | u128::from(lane))
        }),
        _ => None,
    }
}

/// The register of type `ty` with these contents.
pub(super) fn constant(builder: &mut Builder<'_>, ty: Type, bits: u128) -> Value {
    if bits == 0 {
        return builder.zero(ty);
    }
    let mut members = SmallVec::<[Value; 16]>::new();
    for lane in 0..lane_count(ty) {
        let bits = lane_bits(ty, bits, lane);
        let repeated = members.last().copied().filter(|&last| builder.body.bits(last) == Some(bits));
        members.push(repeated.unwrap_or_else(|| builder.bits(ty.scalar(), bits)));
    }
    let members = builder.body.list(members);
    builder.constant(Constant::Aggregate(members), ty)
}

fn lane_bits(ty: Type, bits: u128, lane: u32) -> u64 {
    let width = ty.scalar().bits();
    (bits >> (lane * width)) as u64 & u64::MAX >> (64 - width)
}

/// The same 128 bits as another type of register.
pub(super) fn reinterpret(builder: &mut Builder<'_>, register: Value, to: Type) -> Value {
    if builder.ty(register) == to {
        return register;
    }
    if let Some(bits) = constant_bits(builder.body, register) {
        return constant(builder, to, bits);
    }
    let source = match builder.body.op(register) {
        Op::Cast(CastOp::Bitcast, source) if Class::of(builder.ty(source)) == Class::Vector => source,
        _ => register,
    };
    builder.cast(CastOp::Bitcast, source, to)
}

/// One lane of a register.
pub(super) fn extract(builder: &mut Builder<'_>, mut register: Value, mut lane: u32) -> Value {
    let ty = builder.ty(register);
    let Some(count) = ty.lanes() else { return register };
    // The search is bounded, since a chain of insertions can be as long as the function.
    for _ in 0..=count {
        let body = &*builder.body;
        match body.op(register) {
            Op::InsertElement { element, index, .. } if body.bits(index) == Some(lane.into()) => return element,
            Op::InsertElement { vector, .. } => register = vector,
            Op::Shuffle { first, second, mask } => match body[mask][lane as usize] {
                Op::POISON_LANE => break,
                picked => (register, lane) = (if picked < count { first } else { second }, picked % count),
            },
            _ => break,
        }
    }
    if let Some(bits) = constant_bits(builder.body, register) {
        return builder.bits(ty.scalar(), lane_bits(ty, bits, lane));
    }
    lanes::lane(builder, register, lane)
}

/// A register with one lane replaced.
pub(super) fn insert(builder: &mut Builder<'_>, register: Value, element: Value, lane: u32) -> Value {
    let ty = builder.ty(register);
    if ty.lanes().is_none() {
        return element;
    }
    if let (Some(new), Some(bits)) = (builder.body.bits(element), constant_bits(builder.body, register)) {
        let change = u128::from(new ^ lane_bits(ty, bits, lane)) << (lane * ty.scalar().bits());
        return constant(builder, ty, bits ^ change);
    }
    lanes::with_lane(builder, register, lane, element)
}

/// The register whose lane `i` is lane `pick(i)` of `first` followed by `second`.
pub(super) fn permute(builder: &mut Builder<'_>, first: Value, second: Value, pick: impl Fn(u32) -> u32) -> Value {
    let ty = builder.ty(first);
    let count = lane_count(ty);
    if let (Some(low), Some(high)) = (constant_bits(builder.body, first), constant_bits(builder.body, second)) {
        let lane = |picked| u128::from(lane_bits(ty, if picked < count { low } else { high }, picked % count));
        let bits = (0..count).rev().fold(0, |bits, position| bits << ty.scalar().bits() | lane(pick(position)));
        return constant(builder, ty, bits);
    }
    let mask = builder.body.list((0..count).map(pick));
    builder.push(Op::Shuffle { first, second, mask }, ty)
}

/// The lanes of all ones or all zeros that a vector of `i1` is held as.
pub(super) fn from_mask(builder: &mut Builder<'_>, mask: Value) -> Value {
    let ty = of_integers(BITS / lane_count(builder.ty(mask)));
    builder.cast(CastOp::SExt, mask, ty)
}

/// The inverse of [`from_mask`].
pub(super) fn to_mask(builder: &mut Builder<'_>, register: Value) -> Value {
    if let Op::Cast(CastOp::SExt, mask) = builder.body.op(register) {
        return mask;
    }
    let zero = builder.zero(builder.ty(register));
    builder.icmp(IntPredicate::Slt, register, zero)
}
