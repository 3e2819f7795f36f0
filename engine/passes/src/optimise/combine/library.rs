//! The rules for calls of the C library's string functions.

use std::cmp::Ordering;

use hotlink_ir::{Align, Call, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::{Combiner, Simpler};
use crate::optimise::reinterpret::integer_of_size;

/// How many bytes of a constant are read for one call.
const MAX_LENGTH: u64 = 128;

impl Combiner<'_, '_> {
    pub(super) fn library_call(&mut self, call: Call, result: Type) -> Option<Simpler> {
        let callee = self.body().symbol_at(call.callee)?;
        let symbols = self.context.symbols;
        let is = |name| symbols.is_library_function(callee, name);
        let args: SmallVec<[_; 3]> = self.body()[call.args].iter().take(4).map(|&arg| (arg, self.ty(arg))).collect();
        let is_constant = |this: &Self, value| matches!(this.op(value), Op::Const(_));
        // The arguments come first, since each question about a symbol is recorded.
        match (&args[..], result) {
            (&[(text, Type::Ptr)], Type::I64) if is_constant(self, text) && is("strlen") => {
                let length = self.string_length(text)?;
                self.constant(result, length)
            }
            (&[(a, Type::Ptr), (b, Type::Ptr)], Type::I32)
                if is_constant(self, a) && is_constant(self, b) && is("strcmp") =>
            {
                let length = self.string_length(a)?.min(self.string_length(b)?);
                self.compare_constants(a, b, length + 1)
            }
            (&[(a, Type::Ptr), (b, Type::Ptr), (length, Type::I64)], Type::I32) => {
                let length =
                    self.bits(length).filter(|&length| length <= MAX_LENGTH && (is("memcmp") || is("bcmp")))?;
                self.compare_constants(a, b, length).or_else(|| self.compare_words(a, b, length))
            }
            _ => None,
        }
    }

    fn byte(&mut self, address: Value, index: u64) -> Option<u64> {
        self.constant_at(address, index, Type::I8).and_then(|byte| self.bits(byte))
    }

    fn string_length(&mut self, text: Value) -> Option<u64> {
        for index in 0..MAX_LENGTH {
            if self.byte(text, index)? == 0 {
                return Some(index);
            }
        }
        None
    }

    fn compare_constants(&mut self, a: Value, b: Value, length: u64) -> Option<Simpler> {
        let mut order = Ordering::Equal;
        for index in 0..length {
            order = order.then(self.byte(a, index)?.cmp(&self.byte(b, index)?));
        }
        self.constant(Type::I32, order as u64)
    }

    /// Bytes compare as the big-endian numbers that they make up.
    fn compare_words(&mut self, a: Value, b: Value, length: u64) -> Option<Simpler> {
        let ty = matches!(length, 1 | 2 | 4 | 8).then(|| integer_of_size(length))?;
        let numbers = [a, b].map(|address| {
            let word = self.build(Op::Load { address, align: Align::ONE, ordering: None }, ty);
            let args = self.builder.body.list([word]);
            if length == 1 { word } else { self.build(Op::Intrinsic { id: Intrinsic::BSwap, args }, ty) }
        });
        Some(Simpler::Op(Op::Intrinsic { id: Intrinsic::UCmp, args: self.builder.body.list(numbers) }))
    }
}
