//! The rules for comparisons of integers and pointers. C turns each condition into an `int` and compares it again.

use std::cmp::Ordering;

use hotlink_ir::IntPredicate::{self, *};
use hotlink_ir::{BinaryOp, CastOp, Intrinsic, Op, Type, Value};

use super::{Combiner, Simpler};
use crate::optimise::evaluate::{Known, compare, holds, mask, signed, word_width};
use crate::optimise::facts::{Interval, ORDERS, inverse, is_equality, mirror, unsigned};

impl Combiner<'_, '_> {
    pub(super) fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Option<Simpler> {
        let width = word_width(self.ty(a))?;
        if a == b {
            return self.truth(holds(predicate, Ordering::Equal));
        }
        if Known::of(self.body(), a).is_some() && Known::of(self.body(), b).is_none() {
            return comparison(mirror(predicate), b, a);
        }
        if let Some(bound) = self.bits(b) {
            return self.by_range(predicate, a, bound, width).or_else(|| self.with_bound(predicate, a, bound, width));
        }
        match (self.op(a), self.op(b)) {
            (Op::Cast(op, a), Op::Cast(other, b)) if op == other && self.ty(a) == self.ty(b) => match op {
                CastOp::ZExt if self.ty(a) != Type::I1 || is_equality(predicate) => {
                    comparison(unsigned(predicate), a, b)
                }
                CastOp::SExt if self.ty(a) != Type::I1 => comparison(predicate, a, b),
                CastOp::PtrToInt if width == 64 => comparison(predicate, a, b),
                _ => None,
            },
            (Op::Intrinsic { id: Intrinsic::BSwap, args: a }, Op::Intrinsic { id: Intrinsic::BSwap, args: b }) => {
                is_equality(predicate).then(|| comparison(predicate, self.body()[a][0], self.body()[b][0]))?
            }
            _ => None,
        }
    }

    fn truth(&mut self, outcome: bool) -> Option<Simpler> {
        self.constant(Type::I1, outcome.into())
    }

    /// Decides a comparison by the largest value that `a` can have.
    fn by_range(&mut self, predicate: IntPredicate, a: Value, bound: u64, width: u32) -> Option<Simpler> {
        let range = Interval::of(Ule, self.possible_ones(a), width);
        let always = |predicate| range.is_within(Interval::of(predicate, bound, width), width);
        self.truth(always(predicate).then_some(true).or(always(inverse(predicate)).then_some(false))?)
    }

    fn with_bound(&mut self, predicate: IntPredicate, a: Value, bound: u64, width: u32) -> Option<Simpler> {
        let outcome = |bits| compare(predicate, bits, bound, width);
        let is_zero_test = is_equality(predicate) && bound == 0;
        match self.op(a) {
            _ if width == 1 => self.by_condition(a, outcome(1), outcome(0)),
            Op::Select { condition, then, otherwise } => {
                self.by_condition(condition, outcome(self.bits(then)?), outcome(self.bits(otherwise)?))
            }
            Op::Cast(CastOp::ZExt, narrow) => {
                // The range has decided it, unless the bound fits.
                let fits = bound <= mask(word_width(self.ty(narrow))?);
                fits.then(|| self.against(unsigned(predicate), narrow, bound))?
            }
            Op::Cast(CastOp::SExt, narrow) => {
                let own = word_width(self.ty(narrow))?;
                (signed(bound & mask(own), own) == signed(bound, width))
                    .then(|| self.against(predicate, narrow, bound))?
            }
            Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr, other) if is_zero_test && self.ty(other).bits() == width => {
                self.against(predicate, other, 0)
            }
            Op::Alloca { count: None, .. } if is_zero_test => self.truth(predicate == Ne),
            Op::Binary(BinaryOp::Xor, a, b) if is_zero_test => comparison(predicate, a, b),
            Op::Intrinsic { id: Intrinsic::BSwap, args } if is_equality(predicate) => {
                self.against(predicate, self.body()[args][0], bound.swap_bytes() >> (64 - width))
            }
            Op::Intrinsic { id: id @ (Intrinsic::UCmp | Intrinsic::SCmp), args } => {
                let wanted = ORDERS.map(|order| outcome(order as u64 & mask(width)));
                let fits = |&&it: &&IntPredicate| {
                    (is_equality(it) || it.is_signed() == (id == Intrinsic::SCmp))
                        && ORDERS.map(|order| holds(it, order)) == wanted
                };
                comparison(*IntPredicate::ALL.iter().find(fits)?, self.body()[args][0], self.body()[args][1])
            }
            _ => None,
        }
    }

    fn against(&mut self, predicate: IntPredicate, a: Value, bound: u64) -> Option<Simpler> {
        comparison(predicate, a, self.builder.bits(self.ty(a), bound))
    }

    /// A comparison whose outcome is known for each value of `condition`.
    fn by_condition(&mut self, condition: Value, if_true: bool, if_false: bool) -> Option<Simpler> {
        match (if_true, if_false) {
            (true, false) => Some(Simpler::Value(condition)),
            (false, true) => self.with_constant(BinaryOp::Xor, condition, 1),
            (either, _) => self.truth(either),
        }
    }
}

fn comparison(predicate: IntPredicate, a: Value, b: Value) -> Option<Simpler> {
    Some(Simpler::Op(Op::ICmp(predicate, a, b)))
}
