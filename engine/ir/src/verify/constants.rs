//! Constants and constant expressions. Each is checked once, when it is first met as an operand.

use cranelift_entity::EntityRef;

use super::{Check, Facts, Fault, Origin, UNFOLDED_DEPTH, Verifier, fault, require};
use crate::{Constant, Limit, Op, Shape, Type, Value};

impl Verifier<'_> {
    /// Checks that `value`, which is `above` levels down in a constant, is one too. Gives its own depth.
    pub(super) fn constant(&mut self, value: Value, above: u32) -> Check<u32> {
        let deepest = self.types.limits().get(Limit::Nesting) as u32 + UNFOLDED_DEPTH;
        let depth = match self.origin(value) {
            Origin::Constant(depth) => depth,
            Origin::Unknown if above < deepest => self.first_visit(value, above)?,
            Origin::Unknown => 1,
            Origin::Visiting => return Err(fault("a constant is part of itself")),
            Origin::Computed => {
                return Err(fault("an operand is in no block, but is not made of constants"));
            }
        };
        if above + depth > deepest {
            return Err(Box::new(Fault { limit: Some(Limit::Nesting), ..*fault("") }));
        }
        Ok(depth)
    }

    fn first_visit(&mut self, value: Value, above: u32) -> Check<u32> {
        let (body, mut deepest) = (self.body, Ok(0));
        let node = &body[value];
        match node.op {
            Op::Pending => return Err(fault("an operand is never defined")),
            Op::Alias(_) => return Err(fault("an operand has been replaced")),
            Op::Const(_) => {}
            ref op => require(is_expression(op), "an operand is an instruction that is in no block")?,
        }
        self.facts[value.index()].origin = Origin::Visiting;
        body.for_each_operand(value, |part| {
            if let Ok(so_far) = deepest {
                deepest = self.constant(part, above + 1).map(|depth| depth.max(so_far));
            }
        });
        let depth = deepest? + 1;
        match node.op {
            Op::Const(constant) => require(self.fits(constant, node.ty), "a constant does not match its type"),
            _ => self.operation(node),
        }
        .map_err(|fault| fault.at(value))?;
        self.facts[value.index()] = Facts::constant(depth);
        Ok(depth)
    }

    fn fits(&self, constant: Constant, ty: Type) -> bool {
        let is_scalar = matches!(ty, Type::Int(_) | Type::Float(_) | Type::Ptr);
        match constant {
            Constant::Bits(bits) => has_bits(ty, bits),
            Constant::WideBits(words) => match self.body[words] {
                [_, .., top] => {
                    is_scalar && top != 0 && 64 * words.len() - top.leading_zeros() as usize <= ty.bits() as usize
                }
                _ => false,
            },
            Constant::Zero => matches!(ty, Type::Vector(_) | Type::Aggregate(_) | Type::Token),
            Constant::Undef | Constant::Poison => ty.is_sized() || ty == Type::Token,
            Constant::Address { .. } | Constant::BlockAddress { .. } => ty == Type::Ptr,
            Constant::Aggregate(members) => self.are_members(&self.body[members], ty),
            Constant::Data(bytes) => matches!(ty, Type::Aggregate(id) if self.types[id].size == bytes.len() as u64
                && matches!(self.types[id].shape, Shape::Array { element, .. }
                    if element.lanes().is_none() && matches!(element.bits(), 8 | 16 | 32 | 64))),
            Constant::Metadata(_) => ty == Type::Metadata,
        }
    }

    fn are_members(&self, members: &[Value], ty: Type) -> bool {
        let types = || members.iter().map(|&member| self.ty(member));
        let repeats = |element: Type, count: u64| members.len() as u64 == count && types().all(|ty| ty == element);
        match ty {
            Type::Vector(vector) => repeats(vector.lane.into(), vector.lanes.into()),
            Type::Aggregate(id) => match &self.types[id].shape {
                &Shape::Array { element, length } => repeats(element, length),
                Shape::Struct { fields, .. } => types().eq(fields.iter().copied()),
            },
            _ => false,
        }
    }
}

/// Whether `ty` is a scalar that is wide enough for `bits`.
#[inline]
pub(super) fn has_bits(ty: Type, bits: u64) -> bool {
    matches!(ty, Type::Int(_) | Type::Float(_) | Type::Ptr) && 64 - bits.leading_zeros() <= ty.bits()
}

/// Whether some version of LLVM allows it as a constant expression.
fn is_expression(op: &Op) -> bool {
    matches!(
        op,
        Op::Binary(..)
            | Op::FNeg(_)
            | Op::Cast(..)
            | Op::ICmp(..)
            | Op::FCmp(..)
            | Op::Select { .. }
            | Op::Offset { .. }
            | Op::Index { .. }
            | Op::ExtractValue { .. }
            | Op::InsertValue { .. }
            | Op::ExtractElement { .. }
            | Op::InsertElement { .. }
            | Op::Shuffle { .. }
    )
}
