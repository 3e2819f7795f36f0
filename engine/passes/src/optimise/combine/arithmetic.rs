//! The rules for arithmetic and logic on integers that fit a word.

use hotlink_ir::BinaryOp::{self, *};
use hotlink_ir::{Flags, FloatPredicate, Op, Value};

use super::{Combiner, Simpler};
use crate::optimise::evaluate::{self, is_undefined, mask, signed, word_width};
use crate::optimise::facts::inverse;

impl Combiner<'_, '_> {
    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value, flags: Flags) -> Option<Simpler> {
        let ty = self.ty(a);
        let width = word_width(ty)?;
        if matches!(op, And | Shl | LShr | AShr) && is_undefined(self.body(), a) {
            return self.constant(ty, 0);
        }
        match (op, self.bits(a), self.bits(b)) {
            (_, _, Some(constant)) => self.by_constant(op, a, constant, width, flags),
            (Add | Mul | And | Or | Xor, Some(_), _) => Some(Simpler::Op(Op::Binary(op, b, a))),
            (And | Or, ..) if a == b => Some(Simpler::Value(a)),
            (Sub | Xor, ..) if a == b => self.constant(ty, 0),
            (Or, ..) => self.rejoin(a, b, width),
            (Sub, ..) => match self.op(a) {
                Op::Binary(Add, same, other) | Op::Binary(Add, other, same) if same == b => Some(Simpler::Value(other)),
                _ => None,
            },
            _ => None,
        }
    }

    fn by_constant(&mut self, op: BinaryOp, a: Value, constant: u64, width: u32, flags: Flags) -> Option<Simpler> {
        match (op, constant) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv, 1) => Some(Simpler::Value(a)),
            (SDiv, 1) if width > 1 => Some(Simpler::Value(a)),
            (Sub, _) => self.with_constant(Add, a, constant.wrapping_neg()),
            (Add | Mul | And | Or | Xor, _) if let Some((inner, first)) = self.as_binary(op, a) => {
                self.with_constant(op, inner, evaluate::binary(op, first, constant, width)?)
            }
            (And, _) => self.masked(a, constant),
            (Shl | LShr, _) if constant < width.into() => self.shifted(op, a, constant as u32, width),
            (Xor, 1) if width == 1 => match self.op(a) {
                Op::ICmp(predicate, a, b) => Some(Simpler::Op(Op::ICmp(inverse(predicate), a, b))),
                Op::FCmp(predicate, a, b) => Some(Simpler::Op(Op::FCmp(
                    FloatPredicate::ALL[predicate as usize ^ FloatPredicate::True as usize],
                    a,
                    b,
                ))),
                _ => None,
            },
            (SDiv | UDiv, _) if flags.contains(Flags::EXACT) && signed(constant, width) > 0 => {
                self.exact_quotient(if op == SDiv { AShr } else { LShr }, a, constant, width)
            }
            _ => None,
        }
    }

    /// A difference of pointers is divided exactly, which Cranelift cannot be told. With no remainder, dividing by an
    /// odd number is multiplying by its inverse.
    fn exact_quotient(&mut self, shift: BinaryOp, a: Value, divisor: u64, width: u32) -> Option<Simpler> {
        let (ty, twos) = (self.ty(a), divisor.trailing_zeros());
        let odd = divisor >> twos;
        // Newton's method doubles the number of right bits, and `odd` starts with three.
        let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
        let twos = self.builder.bits(ty, twos.into());
        let shifted = self.build(Op::Binary(shift, a, twos), ty);
        self.with_constant(Mul, shifted, inverse & mask(width))
    }
}
