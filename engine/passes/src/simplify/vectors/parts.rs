//! How a vector is held, and how to get from there to its lanes and back.

use hotlink_ir::{Builder, CastOp, Constant, FloatKind, Lane, Op, Type, Value};
use smallvec::SmallVec;

use super::{Lowering, is_split, registers};
use crate::simplify::lanes::lane_count;
use crate::simplify::values::is_undefined;

pub(super) type Values = SmallVec<[Value; 4]>;

/// A vector as registers of one type, low lanes first. Lanes past its end hold anything, and must not trap.
#[derive(Clone)]
pub(super) struct Parts {
    /// The vector's own type.
    pub(super) ty: Type,
    /// The type of each item.
    pub(super) part: Type,
    /// At least one.
    pub(super) items: Values,
}

/// The type of the parts of a vector.
///
/// Pointers and 16-bit floats travel as integers. So does `i1`, as all ones or all zeros: this gives it the widest
/// lanes that fit one register, but a comparison leaves it as wide as its operands.
pub(super) fn part_type(ty: Type) -> Type {
    let lanes = lane_count(ty);
    match ty.scalar() {
        scalar if lanes == 1 => scalar,
        Type::I1 => registers::of_integers((registers::BITS / lanes.next_power_of_two()).max(8)),
        Type::Float(kind @ (FloatKind::Single | FloatKind::Double)) => registers::of(Lane::Float(kind)),
        scalar if matches!(scalar.bits(), 8 | 16 | 32 | 64) => registers::of_integers(scalar.bits()),
        scalar => scalar,
    }
}

/// Whether a vector is held in vector registers.
pub(super) fn is_packed(ty: Type) -> bool {
    ty.lanes().is_some() && part_type(ty).lanes().is_some()
}

/// Whether a vector is one of `i1` that is held in vector registers.
pub(super) fn is_mask(ty: Type) -> bool {
    ty.scalar() == Type::I1 && is_packed(ty)
}

/// Whether the registers of a vector hold the bytes that it has in memory.
pub(super) fn is_dense(ty: Type) -> bool {
    is_packed(ty) && !is_mask(ty)
}

impl Parts {
    /// The vector of type `ty` whose parts `item` makes, from their numbers.
    pub(super) fn build(ty: Type, part: Type, item: impl FnMut(usize) -> Value) -> Self {
        let count = lane_count(ty).div_ceil(lane_count(part)) as usize;
        Self { ty, part, items: (0..count).map(item).collect() }
    }

    /// The width of a lane as it is held.
    pub(super) fn width(&self) -> u32 {
        self.part.scalar().bits()
    }

    /// The part that holds a lane, and the lane's number there.
    pub(super) fn locate(&self, lane: u32) -> Option<(Value, u32)> {
        let per_part = lane_count(self.part);
        Some((*self.items.get((lane / per_part) as usize)?, lane % per_part))
    }

    /// One lane, with the vector's own element type.
    pub(super) fn lane(&self, builder: &mut Builder<'_>, lane: u32) -> Value {
        let Some((part, lane)) = self.locate(lane) else { return builder.poison(self.ty.scalar()) };
        let held = registers::extract(builder, part, lane);
        convert_lane(builder, held, self.ty.scalar())
    }

    /// The vector with these lanes. The constant ones cost nothing.
    pub(super) fn from_lanes(builder: &mut Builder<'_>, ty: Type, part: Type, lanes: &[Value]) -> Self {
        if part.lanes().is_none() {
            return Self { ty, part, items: lanes.into() };
        }
        let items = lanes.chunks(lane_count(part) as usize).map(|chunk| pack(builder, part, chunk)).collect();
        Self { ty, part, items }
    }
}

fn pack(builder: &mut Builder<'_>, part: Type, lanes: &[Value]) -> Value {
    let width = part.scalar().bits();
    let (mut bits, mut previous) = (0, 0);
    for position in 0..lane_count(part) {
        // A lane that does not matter repeats the one before, so that a short splat stays a splat.
        if let Some(&lane) = lanes.get(position as usize) {
            previous = held_bits(builder, lane, width).unwrap_or(previous);
        }
        bits |= u128::from(previous) << (position * width);
    }
    let mut register = registers::constant(builder, part, bits);
    for (position, &lane) in (0..).zip(lanes) {
        if builder.body.bits(lane).is_none() && !is_undefined(builder.body, lane) {
            let held = convert_lane(builder, lane, part.scalar());
            register = registers::insert(builder, register, held, position);
        }
    }
    register
}

/// The bits of a constant element in a lane of `width` bits, or of a constant lane as an element.
fn held_bits(builder: &Builder<'_>, lane: Value, width: u32) -> Option<u64> {
    let bits = builder.body.bits(lane)?;
    let bits = if builder.ty(lane) == Type::I1 { bits.wrapping_neg() } else { bits };
    Some(bits & u64::MAX >> (64 - width))
}

/// Converts between an element and the integer that holds it in a register, in either direction.
pub(super) fn convert_lane(builder: &mut Builder<'_>, lane: Value, to: Type) -> Value {
    let from = builder.ty(lane);
    if from == to {
        return lane;
    }
    if let Some(bits) = held_bits(builder, lane, to.bits()) {
        return builder.bits(to, bits);
    }
    let (op, inverse) = match (from, to) {
        (Type::I1, _) => (CastOp::SExt, None),
        (_, Type::I1) => (CastOp::Trunc, Some(CastOp::SExt)),
        (Type::Ptr, _) => (CastOp::PtrToInt, Some(CastOp::IntToPtr)),
        (_, Type::Ptr) => (CastOp::IntToPtr, Some(CastOp::PtrToInt)),
        _ => (CastOp::Bitcast, Some(CastOp::Bitcast)),
    };
    match builder.body.op(lane) {
        Op::Cast(made_by, source) if Some(made_by) == inverse && builder.ty(source) == to => source,
        _ => builder.cast(op, lane, to),
    }
}

impl Lowering<'_, '_> {
    /// The parts of any vector operand.
    pub(super) fn parts(&mut self, value: Value) -> Parts {
        let ty = self.builder.ty(value);
        if let Op::Const(_) = self.builder.body.op(value) {
            return self.constant_parts(value, part_type(ty));
        }
        if !is_split(ty) {
            return Parts::build(ty, ty, |_| value);
        }
        let parts = self.state.split.get(&value).cloned().unwrap_or_else(|| self.unpack(value));
        self.state.copied += parts.items.len();
        parts
    }

    /// The parts of an operand, of the type `part`. Only for a mask can that be other than its [`part_type`].
    pub(super) fn parts_as(&mut self, value: Value, part: Type) -> Parts {
        if let Op::Const(_) = self.builder.body.op(value) {
            return self.constant_parts(value, part);
        }
        let parts = self.parts(value);
        if parts.part == part { parts } else { self.resize_mask(parts, part.scalar().bits()) }
    }

    /// The type of parts that suits `operands`, all of the type `ty`: a mask stays as wide as it was made.
    pub(super) fn common_part(&self, ty: Type, operands: &[Value]) -> Type {
        let made = || operands.iter().find_map(|operand| self.state.split.get(operand)).map(|parts| parts.part);
        is_mask(ty).then(made).flatten().unwrap_or_else(|| part_type(ty))
    }

    fn constant_parts(&mut self, constant: Value, part: Type) -> Parts {
        let builder = &mut *self.builder;
        let ty = builder.ty(constant);
        let Op::Const(Constant::Aggregate(members)) = builder.body.op(constant) else {
            // Poison would spread to the other lanes where a register is read as wider ones.
            let zero = builder.zero(part);
            return Parts::build(ty, part, |_| zero);
        };
        if ty == part && !builder.body[members].iter().any(|&member| is_undefined(builder.body, member)) {
            return Parts::build(ty, part, |_| constant);
        }
        let lanes = SmallVec::<[Value; 16]>::from(&builder.body[members]);
        Parts::from_lanes(builder, ty, part, &lanes)
    }
}
