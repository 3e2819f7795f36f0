//! The types of the operations that can be judged without knowing where they are.

use super::{Check, Verifier, fault, require};
use crate::{CastOp, Lane, Node, Op, Ordering, RmwOp, Shape, Type};

const RESULT: &str = "the result has the wrong type";
const ADDRESS: &str = "an address must be a pointer";

/// Whether it is an integer or a vector of them.
pub(super) fn is_integers(ty: Type) -> bool {
    matches!(ty.scalar(), Type::Int(_))
}

/// Whether it is a float or a vector of them.
pub(super) fn is_floats(ty: Type) -> bool {
    matches!(ty.scalar(), Type::Float(_))
}

impl Verifier<'_> {
    /// Checks an operation from the middle of a block, or a constant expression.
    #[inline]
    pub(super) fn operation(&self, node: &Node) -> Check {
        let ty = node.ty;
        match node.op {
            Op::Binary(op, a, b) => {
                require(self.ty(a) == ty && self.ty(b) == ty, "the operands must have the result's type")?;
                match op.is_float() {
                    true => require(is_floats(ty), "the operands must be floats"),
                    false => require(is_integers(ty), "the operands must be integers"),
                }
            }
            Op::FNeg(a) => require(self.ty(a) == ty && is_floats(ty), "the operand must be a float"),
            Op::Freeze(a) => require(self.ty(a) == ty && ty.is_sized(), RESULT),
            Op::Cast(op, a) => require(can_cast(op, self.ty(a), ty), "this cast cannot convert between these types"),
            Op::ICmp(_, a, b) | Op::FCmp(_, a, b) => {
                let operands = self.ty(a);
                require(operands == self.ty(b), "the operands must have the same type")?;
                match node.op {
                    Op::FCmp(..) => require(is_floats(operands), "`fcmp` compares floats"),
                    _ => require(
                        is_integers(operands) || operands.scalar() == Type::Ptr,
                        "`icmp` compares integers or pointers",
                    ),
                }?;
                require(ty == operands.with_lane(Lane::Int(1)), RESULT)
            }
            Op::Select { condition, then, otherwise } => {
                let (condition, alike) = (self.ty(condition), self.ty(then) == ty && self.ty(otherwise) == ty);
                require(alike && ty.is_sized(), "both choices must have the result's type")?;
                let is_condition = condition == Type::I1 || condition == ty.with_lane(Lane::Int(1));
                require(is_condition, "the condition must be `i1`, or have an `i1` for each lane")
            }
            Op::Offset { base, .. } => require(self.ty(base) == ty && ty.scalar() == Type::Ptr, ADDRESS),
            Op::Index { base, index, .. } => indexing(self.ty(base), self.ty(index), ty),
            Op::Alloca { count, .. } => {
                require(
                    count.is_none_or(|count| matches!(self.ty(count), Type::Int(_))),
                    "a count must be an integer",
                )?;
                require(ty == Type::Ptr, RESULT)
            }
            Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence(_) => {
                self.access(node)
            }
            Op::ExtractValue { .. } | Op::InsertValue { .. } => self.member_operation(node),
            Op::ExtractElement { .. } | Op::InsertElement { .. } | Op::Shuffle { .. } => self.lane_operation(node),
            Op::Call(call) => self.call(call, ty),
            Op::Intrinsic { id, args } => self.intrinsic(id, &self.body[args], ty),
            Op::NamedIntrinsic { args, .. } => {
                require(self.body[args].iter().all(|&arg| self.ty(arg) != Type::Void), "an argument has no value")
            }
            Op::Asm { constraints, args, .. } => self.asm(&self.body[constraints], &self.body[args], ty),
            Op::VaArg(list) => require(self.ty(list) == Type::Ptr, ADDRESS).and(require(ty.is_sized(), RESULT)),
            Op::Phi { .. } => Err(fault("phis must come first in their block")),
            op if op.is_terminator() => Err(fault("a terminator must be last in its block")),
            _ => Err(fault("this is not an instruction")),
        }
    }

    #[inline]
    fn access(&self, node: &Node) -> Check {
        use Ordering::{AcqRel, Acquire, Monotonic, Release};
        let (address, accessed, ordering) = match node.op {
            Op::Load { address, ordering, .. } => {
                require(!matches!(ordering, Some(Release | AcqRel)), "a load cannot release")?;
                (address, node.ty, ordering)
            }
            Op::Store { address, value, ordering, .. } => {
                require(!matches!(ordering, Some(Acquire | AcqRel)), "a store cannot acquire")?;
                require(node.ty == Type::Void, RESULT)?;
                (address, self.ty(value), ordering)
            }
            Op::AtomicRmw { op, address, value, ordering, .. } => {
                require(ordering >= Monotonic, "`atomicrmw` cannot be unordered")?;
                require(
                    self.ty(value) == node.ty && can_update(op, node.ty),
                    "this operation does not take this type",
                )?;
                (address, node.ty, Some(ordering))
            }
            Op::CmpXchg { address, expected, new, ordering, .. } => {
                let ty = self.ty(new);
                require(ordering >= Monotonic, "`cmpxchg` cannot be unordered")?;
                let is_valid = self.ty(expected) == ty && matches!(ty, Type::Int(_) | Type::Ptr);
                require(is_valid, "`cmpxchg` takes two integers or pointers of the same type")?;
                require(self.pair(node.ty) == Some((ty, Type::I1)), RESULT)?;
                (address, ty, Some(ordering))
            }
            op => {
                require(node.ty == Type::Void, RESULT)?;
                return require(
                    matches!(op, Op::Fence(ordering) if ordering > Monotonic),
                    "a fence must acquire or release",
                );
            }
        };
        require(self.ty(address) == Type::Ptr, ADDRESS)?;
        require(accessed.is_sized(), "what is loaded or stored must have a size")?;
        let can_be_atomic = || accessed.bits() >= 8 && accessed.bits().is_power_of_two();
        require(ordering.is_none() || can_be_atomic(), "an atomic value's size must be a power of two, in bytes")
    }

    /// The fields of a struct of two.
    pub(super) fn pair(&self, ty: Type) -> Option<(Type, Type)> {
        let Type::Aggregate(id) = ty else { return None };
        match &self.types[id].shape {
            Shape::Struct { fields, packed: false } if let [first, second] = fields[..] => Some((first, second)),
            _ => None,
        }
    }

    fn member_operation(&self, node: &Node) -> Check {
        let (aggregate, path, member) = match node.op {
            Op::InsertValue { aggregate, member, path } if self.ty(aggregate) == node.ty => {
                (node.ty, path, self.ty(member))
            }
            Op::ExtractValue { aggregate, path } => (self.ty(aggregate), path, node.ty),
            _ => return Err(fault(RESULT)),
        };
        let found = self.types.nested_member(aggregate, &self.body[path]).filter(|_| !path.is_empty());
        let (expected, _) = found.ok_or_else(|| fault("the aggregate has no such member"))?;
        require(member == expected, "the member has another type")
    }

    fn lane_operation(&self, node: &Node) -> Check {
        let (vector, element, index) = match node.op {
            Op::ExtractElement { vector, index } => (self.ty(vector), node.ty, index),
            Op::InsertElement { vector, element, index } if self.ty(vector) == node.ty => {
                (node.ty, self.ty(element), index)
            }
            Op::Shuffle { first, second, mask } => {
                return shuffling(self.ty(first), self.ty(second), &self.body[mask], node.ty);
            }
            _ => return Err(fault(RESULT)),
        };
        require(vector.lanes().is_some(), "the first operand must be a vector")?;
        require(element == vector.scalar(), "the element must have the type of the vector's lanes")?;
        require(matches!(self.ty(index), Type::Int(_)), "an index must be an integer")
    }
}

fn can_cast(op: CastOp, from: Type, to: Type) -> bool {
    use Type::{Float, Int, Ptr};
    let lane_by_lane = match (op, from.scalar(), to.scalar()) {
        (CastOp::Bitcast, a, b) => return from.bits() == to.bits() && from.bits() > 0 && (a == Ptr) == (b == Ptr),
        (CastOp::Trunc, Int(a), Int(b)) => a > b,
        (CastOp::ZExt | CastOp::SExt, Int(a), Int(b)) => a < b,
        (CastOp::FpTrunc, Float(a), Float(b)) => a.bits() > b.bits(),
        (CastOp::FpExt, Float(a), Float(b)) => a.bits() < b.bits(),
        (CastOp::FpToSi | CastOp::FpToUi, Float(_), Int(_)) | (CastOp::SiToFp | CastOp::UiToFp, Int(_), Float(_)) => {
            true
        }
        (CastOp::PtrToInt, Ptr, Int(_)) | (CastOp::IntToPtr, Int(_), Ptr) => true,
        _ => false,
    };
    lane_by_lane && from.lanes() == to.lanes()
}

fn can_update(op: RmwOp, ty: Type) -> bool {
    match op {
        RmwOp::Xchg => matches!(ty, Type::Int(_) | Type::Float(_) | Type::Ptr),
        RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin | RmwOp::FMaximum | RmwOp::FMinimum => is_floats(ty),
        _ => matches!(ty, Type::Int(_)),
    }
}

fn indexing(base: Type, index: Type, result: Type) -> Check {
    require(base.scalar() == Type::Ptr, ADDRESS)?;
    require(is_integers(index), "an index must be an integer")?;
    require(base.lanes().zip(index.lanes()).is_none_or(|(a, b)| a == b), "the vectors must have the same length")?;
    require(result.scalar() == Type::Ptr && result.lanes() == base.lanes().or(index.lanes()), RESULT)
}

fn shuffling(first: Type, second: Type, mask: &[u32], result: Type) -> Check {
    let lanes =
        first.lanes().filter(|_| first == second).ok_or_else(|| fault("a shuffle takes two vectors of one type"))?;
    require(
        mask.iter().all(|&lane| lane < 2 * lanes || lane == Op::POISON_LANE),
        "the mask names a lane that does not exist",
    )?;
    require(result.scalar() == first.scalar() && result.lanes() == mask.len().try_into().ok(), RESULT)
}
