//! What an instruction does besides giving its value.

use hotlink_ir::{BinaryOp, Body, Flags, Intrinsic, Op, Value};

use crate::edit::lifetime_marker;

/// A `memcpy`, `memmove` or `memset` that is not volatile.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) to: Value,
    pub(super) source: Source,
    pub(super) length: Value,
}

/// What a [`Transfer`] writes.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// The bytes at this address.
    Memory(Value),
    /// This byte, over and over.
    Byte(Value),
}

impl Transfer {
    pub(super) fn of(body: &Body, value: Value) -> Option<Self> {
        use Intrinsic::*;
        let Op::Intrinsic { id, args } = body.op(value) else { return None };
        let &[to, from, length, volatile] = &body[args] else { return None };
        let source = match id {
            Memcpy | MemcpyInline | Memmove => Source::Memory(from),
            Memset | MemsetInline => Source::Byte(from),
            _ => return None,
        };
        (body.bits(volatile) == Some(0)).then_some(Self { to, source, length })
    }
}

/// Whether it is a load or a store that is neither volatile nor atomic.
pub(super) fn is_plain_access(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Load { ordering: None, .. } | Op::Store { ordering: None, .. })
        && !body[value].flags.contains(Flags::VOLATILE)
}

/// The object whose lifetime `value` starts or ends.
pub(super) fn marked_object(body: &Body, value: Value) -> Option<Value> {
    lifetime_marker(body, value).map(|(object, _)| object)
}

/// Whether its value depends on its operands alone, and it does nothing else. A division may still trap.
pub(super) fn is_pure(op: Op) -> bool {
    match op {
        Op::Binary(..) | Op::FNeg(_) | Op::Cast(..) | Op::ICmp(..) | Op::FCmp(..) | Op::Select { .. } => true,
        Op::Freeze(_) | Op::Offset { .. } | Op::Index { .. } | Op::ExtractValue { .. } | Op::InsertValue { .. } => true,
        Op::ExtractElement { .. } | Op::InsertElement { .. } | Op::Shuffle { .. } => true,
        Op::Intrinsic { id, .. } => id.is_pure(),
        _ => false,
    }
}

/// Whether it can go when nothing uses its value.
pub(super) fn is_removable(body: &Body, value: Value) -> bool {
    match body.op(value) {
        Op::Phi { .. } | Op::Alloca { .. } => true,
        Op::Load { .. } => is_plain_access(body, value),
        op => is_pure(op),
    }
}

/// Whether it is one quick instruction that may run where it did not before.
pub(super) fn is_cheap_to_speculate(body: &Body, value: Value) -> bool {
    use hotlink_ir::CastOp::*;
    use hotlink_ir::Type::*;
    let is_word = |value| matches!(body.ty(value), Int(..=64) | Ptr);
    is_word(value)
        && match body.op(value) {
            Op::Binary(op, ..) => !matches!(op, BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem),
            Op::Cast(Trunc | ZExt | SExt | PtrToInt | IntToPtr, operand) | Op::ICmp(_, operand, _) => is_word(operand),
            Op::Offset { .. } | Op::Index { .. } | Op::Select { .. } => true,
            _ => false,
        }
}
