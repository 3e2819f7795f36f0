//! The rules for conversions, mostly of one that undoes another.

use std::cmp::Ordering;

use hotlink_ir::CastOp::{self, *};
use hotlink_ir::{BinaryOp, Constant, Op, Type, Value};

use super::{Combiner, Simpler};
use crate::optimise::evaluate::{is_undefined, mask, word_width};

impl Combiner<'_, '_> {
    pub(super) fn cast(&mut self, op: CastOp, from: Value, to: Type) -> Option<Simpler> {
        if is_undefined(self.body(), from) {
            let is_any_value = matches!(op, Trunc | Bitcast | PtrToInt | IntToPtr);
            let result = if is_any_value { self.builder.constant(Constant::Undef, to) } else { self.builder.zero(to) };
            return Some(Simpler::Value(result));
        }
        if let Op::Cast(first, source) = self.op(from)
            && let Some(simpler) = self.cast_of_cast(first, op, source, self.ty(from), to)
        {
            return Some(simpler);
        }
        match op {
            Trunc => self.truncation(from, to),
            IntToPtr if self.ty(from) == Type::I64 => {
                let (address, bytes) = self.as_binary(BinaryOp::Add, from)?;
                let Op::Cast(PtrToInt, base) = self.op(address) else { return None };
                Some(Simpler::Op(Op::Offset { base, bytes: bytes as i64 }))
            }
            SExt if self.possible_ones(from) >> (word_width(self.ty(from))? - 1) == 0 => {
                Some(Simpler::Op(Op::Cast(ZExt, from)))
            }
            _ => None,
        }
    }

    /// `source`, converted by `first` to `between` and then by `second` to `to`.
    fn cast_of_cast(
        &mut self,
        first: CastOp,
        second: CastOp,
        source: Value,
        between: Type,
        to: Type,
    ) -> Option<Simpler> {
        let from = self.ty(source);
        let op = match (first, second) {
            (PtrToInt, IntToPtr) if between == Type::I64 => return Some(Simpler::Value(source)),
            (IntToPtr, PtrToInt) if from == Type::I64 && to == from => return Some(Simpler::Value(source)),
            (Bitcast, Bitcast) if from == to => return Some(Simpler::Value(source)),
            (Bitcast, Bitcast) | (Trunc, Trunc) | (ZExt, ZExt | SExt) | (SExt, SExt) => first,
            (ZExt | SExt, Trunc) => match from.bits().cmp(&to.bits()) {
                Ordering::Equal => return Some(Simpler::Value(source)),
                Ordering::Less => first,
                Ordering::Greater => Trunc,
            },
            (Trunc, ZExt) if from == to && word_width(from).is_some() => {
                let is_lossless = self.possible_ones(source) & !mask(between.bits()) == 0;
                return is_lossless.then_some(Simpler::Value(source));
            }
            _ => return None,
        };
        Some(Simpler::Op(Op::Cast(op, source)))
    }

    fn truncation(&mut self, from: Value, to: Type) -> Option<Simpler> {
        let wanted = mask(word_width(to)?);
        if word_width(self.ty(from)).is_none() {
            return self.word_of_pair(from, to);
        }
        if self.possible_ones(from) & wanted == 0 {
            return self.constant(to, 0);
        }
        Some(Simpler::Op(Op::Cast(Trunc, self.without_unwanted(from, wanted)?)))
    }

    /// A half of an `i128` that was just made of two words, as Rust passes and copies pairs.
    fn word_of_pair(&mut self, from: Value, to: Type) -> Option<Simpler> {
        let (pair, is_high) = match self.as_binary(BinaryOp::LShr, from) {
            Some((pair, 64)) => (pair, true),
            _ => (from, false),
        };
        let Op::Binary(BinaryOp::Or, low, high) = self.op(pair) else { return None };
        let (high, 64) = self.as_binary(BinaryOp::Shl, high)? else { return None };
        let (Op::Cast(ZExt, low), Op::Cast(ZExt, high)) = (self.op(low), self.op(high)) else { return None };
        let are_words = self.ty(low) == Type::I64 && self.ty(high) == Type::I64 && self.ty(pair) == Type::I128;
        are_words.then(|| Simpler::Value(self.builder.resize(if is_high { high } else { low }, to, false)))
    }
}
