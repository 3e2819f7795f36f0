//! Visits the values and blocks that an operation refers to, so that no other code has to list them.

use crate::{Block, Body, Constant, List, Op, Value};

/// One field of an [`Op`] that refers to `T`s.
pub(crate) enum Field<'a, T> {
    One(&'a mut T),
    Many(&'a mut List<T>),
}

impl Op {
    #[inline]
    pub(crate) fn value_fields(&mut self, mut visit: impl FnMut(Field<'_, Value>)) {
        use Field::{Many, One};
        match self {
            Self::Const(Constant::Aggregate(list))
            | Self::Phi { values: list, .. }
            | Self::Intrinsic { args: list, .. }
            | Self::NamedIntrinsic { args: list, .. }
            | Self::Asm { args: list, .. }
            | Self::LandingPad { clauses: list } => visit(Many(list)),
            Self::Param(_)
            | Self::Const(_)
            | Self::Pending
            | Self::Alloca { count: None, .. }
            | Self::Fence(_)
            | Self::Ret(None)
            | Self::Br(_)
            | Self::Unreachable => {}
            Self::Alias(a)
            | Self::FNeg(a)
            | Self::Cast(_, a)
            | Self::Freeze(a)
            | Self::Offset { base: a, .. }
            | Self::Alloca { count: Some(a), .. }
            | Self::Load { address: a, .. }
            | Self::ExtractValue { aggregate: a, .. }
            | Self::VaArg(a)
            | Self::Ret(Some(a))
            | Self::CondBr { condition: a, .. }
            | Self::IndirectBr { address: a, .. }
            | Self::Resume(a) => visit(One(a)),
            Self::Binary(_, a, b)
            | Self::ICmp(_, a, b)
            | Self::FCmp(_, a, b)
            | Self::Index { base: a, index: b, .. }
            | Self::Store { address: a, value: b, .. }
            | Self::AtomicRmw { address: a, value: b, .. }
            | Self::InsertValue { aggregate: a, member: b, .. }
            | Self::ExtractElement { vector: a, index: b }
            | Self::Shuffle { first: a, second: b, .. } => {
                visit(One(a));
                visit(One(b));
            }
            Self::Select { condition: a, then: b, otherwise: c }
            | Self::CmpXchg { address: a, expected: b, new: c, .. }
            | Self::InsertElement { vector: a, element: b, index: c } => {
                visit(One(a));
                visit(One(b));
                visit(One(c));
            }
            Self::Call(call) | Self::Invoke { call, .. } => {
                visit(One(&mut call.callee));
                visit(Many(&mut call.args));
            }
            Self::Switch { value, cases, .. } => {
                visit(One(value));
                visit(Many(cases));
            }
        }
    }

    #[inline]
    pub(crate) fn successor_fields(&mut self, mut visit: impl FnMut(Field<'_, Block>)) {
        use Field::{Many, One};
        match self {
            Self::Br(target) => visit(One(target)),
            Self::CondBr { then: a, otherwise: b, .. } | Self::Invoke { normal: a, unwind: b, .. } => {
                visit(One(a));
                visit(One(b));
            }
            Self::Switch { default, targets, .. } => {
                visit(One(default));
                visit(Many(targets));
            }
            Self::IndirectBr { targets, .. } => visit(Many(targets)),
            _ => {}
        }
    }
}

impl Body {
    /// Calls `visit` with each value that `value` uses.
    #[inline]
    pub fn for_each_operand(&self, value: Value, mut visit: impl FnMut(Value)) {
        self.op(value).value_fields(|field| match field {
            Field::One(operand) => visit(*operand),
            Field::Many(list) => self[*list].iter().copied().for_each(&mut visit),
        });
    }

    /// Replaces each value that `value` uses by what `map` gives for it. Lists are changed in place.
    #[inline]
    pub fn map_operands(&mut self, value: Value, mut map: impl FnMut(&mut Self, Value) -> Value) {
        let mut op = self.op(value);
        op.value_fields(|field| match field {
            Field::One(operand) => *operand = map(self, *operand),
            Field::Many(&mut list) => {
                for position in 0..list.len() {
                    self[list][position] = map(self, self[list][position]);
                }
            }
        });
        self[value].op = op;
    }

    /// Calls `visit` with the target of each edge that leaves `block`; twice for two edges to one block.
    #[inline]
    pub fn for_each_successor(&self, block: Block, mut visit: impl FnMut(Block)) {
        let Some(terminator) = self.terminator(block) else { return };
        self.op(terminator).successor_fields(|field| match field {
            Field::One(target) => visit(*target),
            Field::Many(list) => self[*list].iter().copied().for_each(&mut visit),
        });
    }

    /// Redirects each edge of `terminator` to what `map` gives for its target. Phis are the caller's business.
    pub fn map_successors(&mut self, terminator: Value, mut map: impl FnMut(Block) -> Block) {
        let mut op = self.op(terminator);
        op.successor_fields(|field| match field {
            Field::One(target) => *target = map(*target),
            Field::Many(list) => self[*list].iter_mut().for_each(|target| *target = map(*target)),
        });
        self[terminator].op = op;
    }
}
