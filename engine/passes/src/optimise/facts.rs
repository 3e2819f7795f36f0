//! What a branch that was taken says about a later condition.

use std::cmp::Ordering;

use hotlink_ir::{BinaryOp, Block, Body, IntPredicate, Op, Type, Value};

use super::evaluate::{holds, mask, same, word_width};
use super::graph;

/// How deep in a condition `and`, `or` and `not` are looked through.
const MAX_DEPTH: u32 = 3;
/// A larger `switch` tells nothing, since finding the case of each edge would be quadratic.
const MAX_CASES: usize = 32;

/// The right side of a [`Fact`].
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Value(Value),
    Bits(u64),
}

/// `subject predicate bound`, of integers or pointers that fit a word.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub(super) subject: Value,
    pub(super) predicate: IntPredicate,
    pub(super) bound: Bound,
}

impl Fact {
    pub(super) fn comparison(body: &Body, predicate: IntPredicate, subject: Value, other: Value) -> Option<Self> {
        word_width(body.ty(subject))?;
        Some(Self { subject, predicate, bound: body.bits(other).map_or(Bound::Value(other), Bound::Bits) })
    }

    /// The bits of the subject, if this says what they are.
    pub(super) fn value(self, body: &Body) -> Option<u64> {
        match (self.predicate, self.bound) {
            (IntPredicate::Eq, Bound::Bits(bits)) if body.ty(self.subject) != Type::Ptr => Some(bits),
            _ => None,
        }
    }

    /// Whether `question` is true, if it follows from this.
    pub(super) fn decides(self, body: &Body, question: Self) -> Option<bool> {
        let (known, asked) = (self.predicate, question.predicate);
        match (self.bound, question.bound) {
            (Bound::Bits(a), Bound::Bits(b)) if self.subject == question.subject => {
                let width = word_width(body.ty(self.subject))?;
                let known = Interval::of(known, a, width);
                let within = |predicate| known.is_within(Interval::of(predicate, b, width), width);
                within(asked).then_some(true).or(within(inverse(asked)).then_some(false))
            }
            (Bound::Value(a), Bound::Value(b)) if self.subject == question.subject && same(body, a, b) => {
                follows(known, asked)
            }
            (Bound::Value(a), Bound::Value(b)) if self.subject == b && a == question.subject => {
                follows(known, mirror(asked))
            }
            _ => None,
        }
    }
}

/// Tells `learn` what holds on the edge from `from` to `to`.
pub(super) fn on_edge(body: &Body, from: Block, to: Block, learn: &mut impl FnMut(Fact)) {
    match graph::exit(body, from) {
        Op::CondBr { condition, then, otherwise } if then != otherwise => {
            of_condition(body, condition, to == then, MAX_DEPTH, learn);
        }
        Op::Switch { value, default, cases, targets } if default != to && cases.len() <= MAX_CASES => {
            let mut leading_there = body[cases].iter().zip(&body[targets]).filter(|&(_, &target)| target == to);
            if let (Some((&case, _)), None) = (leading_there.next(), leading_there.next()) {
                Fact::comparison(body, IntPredicate::Eq, value, case).into_iter().for_each(learn);
            }
        }
        _ => {}
    }
}

fn of_condition(body: &Body, condition: Value, is_true: bool, depth: u32, learn: &mut impl FnMut(Fact)) {
    let condition = body.resolve(condition);
    if matches!(body[condition].op, Op::Const(_)) {
        return;
    }
    learn(Fact { subject: condition, predicate: IntPredicate::Eq, bound: Bound::Bits(is_true.into()) });
    let (parts, is_true) = match body.op(condition) {
        Op::ICmp(predicate, a, b) => {
            let predicate = if is_true { predicate } else { inverse(predicate) };
            return Fact::comparison(body, predicate, a, b).into_iter().for_each(learn);
        }
        _ if depth == 0 => return,
        Op::Binary(BinaryOp::Xor, a, b) if body.bits(b) == Some(1) => ([Some(a), None], !is_true),
        Op::Binary(BinaryOp::And, a, b) if is_true => ([Some(a), Some(b)], true),
        Op::Binary(BinaryOp::Or, a, b) if !is_true => ([Some(a), Some(b)], false),
        Op::Select { condition: a, then: b, otherwise } if is_true && body.bits(otherwise) == Some(0) => {
            ([Some(a), Some(b)], true)
        }
        Op::Select { condition: a, then, otherwise: b } if !is_true && body.bits(then) == Some(1) => {
            ([Some(a), Some(b)], false)
        }
        _ => return,
    };
    parts.into_iter().flatten().for_each(|part| of_condition(body, part, is_true, depth - 1, learn));
}

/// Whether `asked` is true of two values of which `known` is.
fn follows(known: IntPredicate, asked: IntPredicate) -> Option<bool> {
    if !is_equality(known) && !is_equality(asked) && known.is_signed() != asked.is_signed() {
        return None;
    }
    let possible = ORDERS.into_iter().filter(|&order| holds(known, order));
    let mut answers = possible.map(|order| holds(asked, order));
    answers.next().filter(|&first| answers.all(|answer| answer == first))
}

pub(super) const ORDERS: [Ordering; 3] = [Ordering::Less, Ordering::Equal, Ordering::Greater];

pub(super) fn is_equality(predicate: IntPredicate) -> bool {
    matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
}

/// The predicate that is true when this one is false.
pub(super) fn inverse(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][predicate as usize]
}

/// The predicate that says the same of swapped operands.
pub(super) fn mirror(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][predicate as usize]
}

/// The predicate that compares in the same direction, without signs.
pub(super) fn unsigned(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Ugt, Uge, Ult, Ule][predicate as usize]
}

/// Consecutive numbers, which may wrap round.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    start: u64,
    count: u128,
}

impl Interval {
    /// The numbers `x` for which `x predicate bound`.
    pub(super) fn of(predicate: IntPredicate, bound: u64, width: u32) -> Self {
        let (all, lowest) = (1u128 << width, if predicate.is_signed() { 1 << (width - 1) } else { 0 });
        let (below, next) = (u128::from(bound.wrapping_sub(lowest) & mask(width)), bound.wrapping_add(1));
        let (start, count) = match unsigned(predicate) {
            IntPredicate::Eq => (bound, 1),
            IntPredicate::Ne => (next, all - 1),
            IntPredicate::Ult => (lowest, below),
            IntPredicate::Ule => (lowest, below + 1),
            IntPredicate::Ugt => (next, all - below - 1),
            _ => (bound, all - below),
        };
        Self { start, count }
    }

    pub(super) fn is_within(self, other: Self, width: u32) -> bool {
        let distance = self.start.wrapping_sub(other.start) & mask(width);
        other.count == 1 << width || u128::from(distance) + self.count <= other.count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::optimise::evaluate::compare;

    #[test]
    fn intervals_agree_with_comparing_every_number() {
        const WIDTH: u32 = 3;
        let conditions = || IntPredicate::ALL.iter().flat_map(|&predicate| (0..8).map(move |bound| (predicate, bound)));
        for ((p, a), (q, b)) in conditions().flat_map(|known| conditions().map(move |asked| (known, asked))) {
            let allowed: Vec<u64> = (0..8).filter(|&x| compare(p, x, a, WIDTH)).collect();
            let within = Interval::of(p, a, WIDTH).is_within(Interval::of(q, b, WIDTH), WIDTH);
            assert!(
                allowed.is_empty() || within == allowed.iter().all(|&x| compare(q, x, b, WIDTH)),
                "{p:?} {a} {q:?} {b}"
            );
            assert_eq!(compare(p, a, b, WIDTH), !compare(inverse(p), a, b, WIDTH));
            assert_eq!(compare(p, a, b, WIDTH), compare(mirror(p), b, a, WIDTH));
        }
    }
}
