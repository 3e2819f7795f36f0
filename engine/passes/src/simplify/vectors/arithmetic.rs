//! Operations that treat each lane alike: on whole registers if the subset allows, and lane by lane if nothing helps.

use hotlink_ir::subset;
use hotlink_ir::{BinaryOp, Builder, CastOp, Error, Flags, FloatKind, Node, Op, Result, Rewritten, Type, Value};
use smallvec::SmallVec;

use super::parts::{Parts, Values, is_dense, is_mask, is_packed, part_type};
use super::{Lowering, expansions, registers};

/// Whether the lanes of a vector's registers are the numbers that it stands for.
pub(super) fn is_numeric(ty: Type) -> bool {
    is_dense(ty) && !matches!(ty.scalar(), Type::Float(FloatKind::Half | FloatKind::BFloat))
}

/// `op` with other operands.
fn rebuild(builder: &mut Builder<'_>, op: Op, operands: &[Value], ty: Type, flags: Flags) -> Value {
    if let Op::Intrinsic { id, .. } = op {
        let args = builder.body.list(operands.iter().copied());
        return builder.push_with(Op::Intrinsic { id, args }, ty, flags);
    }
    let value = builder.push_with(op, ty, flags);
    let mut operands = operands.iter().copied();
    builder.body.map_operands(value, |_, old| operands.next().unwrap_or(old));
    // What it needs depends on the types of its operands.
    builder.body.set_op(value, builder.body.op(value));
    value
}

impl Lowering<'_, '_> {
    pub(super) fn compute(&mut self, value: Value) -> Result<Rewritten> {
        let Node { op, ty, flags, .. } = self.builder.body[value];
        let mut operands = Values::new();
        self.builder.body.for_each_operand(value, |operand| operands.push(operand));
        if let Some(parts) = self.in_registers(op, ty, &operands) {
            return Ok(self.define(value, parts));
        }
        let fuses = self.state.fuses;
        if let Some(rewritten) = self.expand(value, |builder| expansions::expand(builder, value, &operands, fuses))? {
            return Ok(rewritten);
        }
        let lanes = ty.lanes().ok_or_else(|| Error::invalid("an operation on scalars has a vector operand"))?;
        let vectors = self.vector_operands(&operands, None);
        let mut results = SmallVec::<[Value; 16]>::new();
        for lane in 0..lanes {
            for (position, parts) in &vectors {
                operands[*position] = parts.lane(self.builder, lane);
            }
            results.push(rebuild(self.builder, op, &operands, ty.scalar(), flags));
        }
        let parts = Parts::from_lanes(self.builder, ty, part_type(ty), &results);
        Ok(self.define(value, parts))
    }

    /// The parts of those operands that are vectors, with their positions. Masks are held as `mask`, if that is given.
    fn vector_operands(&mut self, operands: &[Value], mask: Option<Type>) -> SmallVec<[(usize, Parts); 3]> {
        let mut vectors = SmallVec::new();
        for (position, &operand) in operands.iter().enumerate() {
            match (self.builder.ty(operand), mask) {
                (ty, Some(part)) if is_mask(ty) => vectors.push((position, self.parts_as(operand, part))),
                (Type::Vector(_), _) => vectors.push((position, self.parts(operand))),
                _ => {}
            }
        }
        vectors
    }

    fn in_registers(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Parts> {
        let source = self.builder.ty(*operands.first()?);
        let same_lanes =
            |operand: &Value| self.builder.ty(*operand).lanes().is_none_or(|lanes| Some(lanes) == ty.lanes());
        if !is_packed(ty) || !operands.iter().all(same_lanes) {
            return None;
        }
        let data = if let Op::Select { .. } = op { &operands[1..] } else { operands };
        let part = self.common_part(self.builder.ty(data[0]), data);
        let op = match op {
            Op::Cast(cast, from) if is_packed(source) => return self.cast(cast, from, ty),
            Op::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) if is_mask(ty) => Op::Binary(BinaryOp::Xor, a, b),
            Op::Binary(BinaryOp::Mul, a, b) if is_mask(ty) => Op::Binary(BinaryOp::And, a, b),
            Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..) | Op::Select { .. } | Op::Freeze(_) => op,
            // All ones is both the smaller signed value and the larger unsigned one, as `true` is.
            Op::ICmp(..) if is_packed(source) => op,
            _ if !is_numeric(source) => return None,
            Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr, _, amount) => {
                let amounts = self.parts(amount);
                amounts.items.iter().all(|&item| subset::is_uniform(self.builder.body, item)).then_some(op)?
            }
            Op::Binary(binary, ..) if subset::has_binary(binary, part) => op,
            Op::FNeg(_) | Op::FCmp(..) => op,
            Op::Intrinsic { id, .. } if is_numeric(ty) && subset::has_intrinsic(id, part, part_type(ty)) => op,
            _ => return None,
        };
        Some(self.part_by_part(op, ty, part, operands))
    }

    /// Runs `op` on each register. Flags are dropped: what they promise is not true of the unused lanes.
    fn part_by_part(&mut self, op: Op, ty: Type, part: Type, operands: &[Value]) -> Parts {
        let integers = registers::of_integers(part.scalar().bits());
        let vectors = self.vector_operands(operands, Some(integers));
        let mut operands = Values::from(operands);
        let (builder, result) = (&mut *self.builder, if is_mask(ty) { integers } else { part_type(ty) });
        Parts::build(ty, result, |item| {
            for (position, parts) in &vectors {
                let register = parts.items[item];
                let takes_mask = *position == 0 && is_mask(parts.ty) && matches!(op, Op::Select { .. } | Op::Freeze(_));
                operands[*position] = if takes_mask { registers::to_mask(builder, register) } else { register };
            }
            if is_mask(ty) && matches!(op, Op::ICmp(..) | Op::FCmp(..) | Op::Freeze(_) | Op::Cast(..)) {
                let mask = rebuild(builder, op, &operands, part.with_lane(hotlink_ir::Lane::Int(1)), Flags::empty());
                return registers::from_mask(builder, mask);
            }
            rebuild(builder, op, &operands, result, Flags::empty())
        })
    }

    /// A conversion between packed vectors, if it needs no steps between.
    fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Option<Parts> {
        let from = self.builder.ty(value);
        match op {
            CastOp::ZExt | CastOp::SExt if is_mask(from) => {
                let mut parts = self.parts_as(value, part_type(to));
                if op == CastOp::ZExt {
                    let one = self.builder.bits(parts.part, 1);
                    parts.items.iter_mut().for_each(|item| *item = self.builder.binary(BinaryOp::And, *item, one));
                }
                Some(Parts { ty: to, ..parts })
            }
            CastOp::Trunc if is_mask(to) => Some(self.part_by_part(Op::Cast(op, value), to, part_type(from), &[value])),
            _ if !is_numeric(from) || !is_numeric(to) => None,
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt | CastOp::IntToPtr => {
                let parts = self.parts(value);
                Some(self.resize(parts, to, op == CastOp::SExt))
            }
            _ if from.bits() == to.bits() && subset::has_cast(op, part_type(from), part_type(to)) => {
                Some(self.part_by_part(Op::Cast(op, value), to, part_type(from), &[value]))
            }
            _ => None,
        }
    }
}
