//! The rules that follow single bits: they take a word apart again that was just put together, and the reverse.

use hotlink_ir::BinaryOp::{self, *};
use hotlink_ir::{CastOp, Op, Value};

use super::{Combiner, Simpler};
use crate::optimise::evaluate::{mask, word_width};

/// How deep in an expression bits are followed.
const MAX_DEPTH: u32 = 4;

impl Combiner<'_, '_> {
    /// The bits of an integer of at most 64 that may be set.
    pub(super) fn possible_ones(&self, value: Value) -> u64 {
        self.ones(value, MAX_DEPTH)
    }

    fn ones(&self, value: Value, depth: u32) -> u64 {
        let Some(width) = word_width(self.ty(value)) else { return u64::MAX };
        let ones = |operand| self.ones(operand, depth - 1);
        let shift = |amount| self.bits(amount).filter(|&amount| amount < width.into());
        let possible = match self.op(value) {
            _ if let Some(bits) = self.bits(value) => bits,
            _ if depth == 0 => u64::MAX,
            Op::Cast(CastOp::ZExt | CastOp::Trunc, operand) => ones(operand),
            Op::Binary(And, a, b) => ones(a) & ones(b),
            Op::Binary(Or | Xor, a, b) | Op::Select { then: a, otherwise: b, .. } => ones(a) | ones(b),
            Op::Binary(Shl, a, amount) if let Some(amount) = shift(amount) => ones(a) << amount,
            Op::Binary(LShr, a, amount) if let Some(amount) = shift(amount) => ones(a) >> amount,
            _ => u64::MAX,
        };
        possible & mask(width)
    }

    /// A simpler value that has the same `wanted` bits.
    pub(super) fn without_unwanted(&self, value: Value, wanted: u64) -> Option<Value> {
        word_width(self.ty(value))?;
        match self.op(value) {
            Op::Binary(Or | Xor, kept, other) | Op::Binary(Or | Xor, other, kept)
                if self.possible_ones(other) & wanted == 0 =>
            {
                Some(kept)
            }
            Op::Binary(And, kept, constant) if self.bits(constant)? & wanted == wanted => Some(kept),
            _ => None,
        }
    }

    /// `a & constant`
    pub(super) fn masked(&mut self, a: Value, constant: u64) -> Option<Simpler> {
        match self.possible_ones(a) {
            ones if ones & constant == 0 => self.constant(self.ty(a), 0),
            ones if ones & !constant == 0 => Some(Simpler::Value(a)),
            _ => self.with_constant(And, self.without_unwanted(a, constant)?, constant),
        }
    }

    /// `a << amount` or `a >> amount`, by less than the width.
    pub(super) fn shifted(&mut self, op: BinaryOp, a: Value, amount: u32, width: u32) -> Option<Simpler> {
        let (high, low) = (mask(width) << amount & mask(width), mask(width) >> amount);
        let (opposite, wanted, produced) = if op == Shl { (LShr, low, high) } else { (Shl, high, low) };
        if self.possible_ones(a) & wanted == 0 {
            return self.constant(self.ty(a), 0);
        }
        if let Some((inner, _)) = self.as_binary(opposite, a).filter(|&(_, back)| back == amount.into()) {
            return self.with_constant(And, inner, produced);
        }
        if let Some((inner, first)) = self.as_binary(op, a).filter(|&(_, first)| first < (width - amount).into()) {
            return self.with_constant(op, inner, first + u64::from(amount));
        }
        self.with_constant(op, self.without_unwanted(a, wanted)?, amount.into())
    }

    /// `a | b`, where both are parts of one value that are still in their places.
    pub(super) fn rejoin(&mut self, a: Value, b: Value, width: u32) -> Option<Simpler> {
        let ((whole, first), (other, second)) = (self.as_part(a, width)?, self.as_part(b, width)?);
        (whole == other).then(|| self.with_constant(And, whole, first | second))?
    }

    /// The value and the mask that `part` is the `and` of.
    fn as_part(&self, part: Value, width: u32) -> Option<(Value, u64)> {
        let unshifted = |part| match self.op(part) {
            Op::Cast(CastOp::ZExt, narrow) => match self.op(narrow) {
                Op::Cast(CastOp::Trunc, whole) if self.ty(whole) == self.ty(part) => {
                    Some((whole, mask(word_width(self.ty(narrow))?)))
                }
                _ => None,
            },
            _ => self.as_binary(And, part),
        };
        let Some((field, amount)) = self.as_binary(Shl, part).filter(|&(_, amount)| amount < width.into()) else {
            return unshifted(part);
        };
        let (moved, bits) = unshifted(field)?;
        let (whole, _) = self.as_binary(LShr, moved).filter(|&(_, back)| back == amount)?;
        Some((whole, bits << amount & mask(width)))
    }
}
