//! Integers of more than 128 bits, each an array of words in a stack slot.
//!
//! The spare bits of the top word hold anything, and an operation that reads them first sets them, in place. What
//! takes one pass over the words is built in line; multiplication and division are support code.

use hotlink_ir::BinaryOp::{AShr, Add, LShr, Mul, Or, Shl, Sub, UDiv, URem, Xor};
use hotlink_ir::{
    BinaryOp, Builder, CastOp, Constant, Flags, IntPredicate, Intrinsic, Node, Op, Rewritten, Type, Value,
};

use super::narrow::{High, Narrow};
use super::slots::Slots;
use super::words::{self, Index};
use super::{is_wide, register_for};
use crate::edit;
use crate::simplify::intrinsics::{self, sign_mask};

/// Lowers an instruction that computes in the type `ty`, unless it belongs to the boundary.
pub(super) fn lower(
    builder: &mut Builder<'_>,
    slots: &mut Slots,
    narrow: &mut Narrow,
    value: Value,
    ty: Type,
) -> Option<Rewritten> {
    let Node { op, ty: result, flags, .. } = builder.body[value];
    let (size, volatile) = (builder.types.store_size(ty), flags.contains(Flags::VOLATILE));
    let mut wide = Wide { builder, slots, value, width: ty.bits(), count: words::count(ty) };
    match op {
        Op::Binary(op @ (Add | Sub), a, b) => wide.sum(op, a, b),
        Op::Binary(op @ (Shl | LShr | AShr), a, amount) => wide.shift(op, a, amount),
        Op::Binary(op @ (Mul | UDiv | URem), a, b) => wide.by_support_code(op, a, b),
        Op::Binary(op @ (BinaryOp::And | Or | Xor), a, b) => wide.bitwise(op, a, b),
        Op::ICmp(predicate, a, b) => return Some(Rewritten::Replace(wide.compare(predicate, a, b))),
        Op::Select { condition, then, otherwise } => wide.select(condition, then, otherwise),
        Op::Freeze(a) => wide.freeze(a),
        Op::Cast(CastOp::Trunc, a) if is_wide(result) => {
            let (source, target) = (wide.operand(a, High::Any), wide.result());
            words::copy(builder, target, source, words::count(result));
        }
        Op::Cast(CastOp::Trunc, a) => {
            let source = wide.operand(a, High::Any);
            let low = builder.load(register_for(result), source, words::ALIGN);
            let low = if result == Type::I1 { builder.cast(CastOp::Trunc, low, result) } else { low };
            return Some(narrow.define(builder, value, low, High::Any));
        }
        Op::Cast(op @ (CastOp::ZExt | CastOp::SExt), a) => wide.extend(narrow, a, op == CastOp::SExt),
        Op::Load { address, ordering: None, .. } => {
            let target = wide.result();
            edit::copy_memory(builder, target, address, size, volatile);
        }
        Op::Store { address, value, ordering: None, .. } => {
            let source = wide.operand(value, High::Zeros);
            edit::copy_memory(builder, address, source, size, volatile);
        }
        // The intrinsics pass pads these to whole words.
        Op::Intrinsic { id, args } if ty.bits().is_multiple_of(64) => {
            let &a = wide.builder.body[args].first().filter(|&&a| wide.builder.ty(a) == ty)?;
            match id {
                Intrinsic::CtPop | Intrinsic::Ctlz | Intrinsic::Cttz => wide.count_bits(id, a),
                Intrinsic::BSwap | Intrinsic::BitReverse => wide.reverse(id, a),
                _ => return None,
            }
        }
        _ => return None,
    }
    Some(Rewritten::Remove)
}

/// The lowering of one instruction.
struct Wide<'a, 'b> {
    builder: &'a mut Builder<'b>,
    slots: &'a mut Slots,
    value: Value,
    /// The bits and the words of the type that it computes in.
    width: u32,
    count: u32,
}

impl Wide<'_, '_> {
    fn result(&mut self) -> Value {
        self.slots.define(self.builder, self.value)
    }

    /// The address of the words of `value`, with these spare bits.
    fn operand(&mut self, value: Value, high: High) -> Value {
        let ty = self.builder.ty(value);
        let slot = self.slots.home(value).unwrap_or_else(|| self.spill(value, words::count(ty)));
        if high != High::Any && !ty.bits().is_multiple_of(64) {
            let top = Index::Fixed(ty.bits() / 64);
            let word = top.load(self.builder, slot);
            let word = high.establish(self.builder, word, ty.bits() % 64);
            top.store(self.builder, slot, word);
        }
        slot
    }

    /// Puts a constant, or a value from the boundary, in a slot.
    fn spill(&mut self, value: Value, count: u32) -> Value {
        let slot = self.slots.scratch(self.builder, count);
        let builder = &mut *self.builder;
        let mut known = match builder.body.op(value) {
            Op::Const(Constant::Bits(word)) => vec![word],
            Op::Const(Constant::WideBits(words)) => builder.body[words].to_vec(),
            Op::Const(_) => Vec::new(),
            _ => {
                builder.store(value, slot, words::ALIGN);
                return slot;
            }
        };
        // Nearly all words of most constants are the same.
        let ones = known.iter().filter(|&&word| word == u64::MAX).count();
        let background = if 2 * ones > count as usize { u64::MAX } else { 0 };
        if background != 0 {
            known.resize(count as usize, 0);
        }
        let word = builder.bits(Type::I64, background);
        words::fill(builder, slot, count, word);
        for (index, word) in (0..).zip(known).filter(|&(_, word)| word != background) {
            let word = builder.bits(Type::I64, word);
            Index::Fixed(index).store(builder, slot, word);
        }
        slot
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) {
        let [then, otherwise] = [then, otherwise].map(|operand| self.operand(operand, High::Any));
        let (source, target) = (self.builder.select(condition, then, otherwise), self.result());
        words::copy(self.builder, target, source, self.count);
    }

    fn freeze(&mut self, a: Value) {
        let (source, target) = (self.operand(a, High::Any), self.result());
        words::generate(self.builder, target, self.count, |builder, index| {
            let word = index.load(builder, source);
            builder.push(Op::Freeze(word), Type::I64)
        });
    }

    fn extend(&mut self, narrow: &Narrow, a: Value, signed: bool) {
        let (from, high, target) = (self.builder.ty(a), High::extension(signed), self.result());
        let copied = words::count(from);
        if is_wide(from) {
            let source = self.operand(a, high);
            words::copy(self.builder, target, source, copied);
        } else {
            let register = narrow.operand(self.builder, a, high);
            let whole = self.builder.resize(register, Type::Int(64 * copied), signed);
            self.builder.store(whole, target, words::ALIGN);
        }
        self.fill_above(target, copied, self.count, signed);
    }

    /// Extends the low `from` words of an array to `to` words.
    fn fill_above(&mut self, array: Value, from: u32, to: u32, signed: bool) {
        let top = signed.then(|| Index::Fixed(from - 1).load(self.builder, array));
        let word = match top {
            Some(top) => sign_mask(self.builder, top),
            None => self.builder.zero(Type::I64),
        };
        let above = words::at(self.builder, array, from);
        words::fill(self.builder, above, to - from, word);
    }

    fn bitwise(&mut self, op: BinaryOp, a: Value, b: Value) {
        let (operands, target) = ([a, b].map(|operand| self.operand(operand, High::Any)), self.result());
        words::generate(self.builder, target, self.count, |builder, index| {
            let [a, b] = operands.map(|array| index.load(builder, array));
            builder.binary(op, a, b)
        });
    }

    fn sum(&mut self, op: BinaryOp, a: Value, b: Value) {
        let (operands, target) = ([a, b].map(|operand| self.operand(operand, High::Any)), self.result());
        let wrapped = if op == Add { IntPredicate::Ult } else { IntPredicate::Ugt };
        let no_carry = self.builder.zero(Type::I64);
        words::fold(self.builder, self.count, [no_carry], |builder, index, [carry]| {
            let [a, b] = operands.map(|array| index.load(builder, array));
            let partial = builder.binary(op, a, b);
            let word = builder.binary(op, partial, carry);
            index.store(builder, target, word);
            let (first, second) = (builder.icmp(wrapped, partial, a), builder.icmp(wrapped, word, partial));
            let either = builder.binary(Or, first, second);
            [builder.cast(CastOp::ZExt, either, Type::I64)]
        });
    }

    fn by_support_code(&mut self, op: BinaryOp, a: Value, b: Value) {
        let ([a, b], target) = ([a, b].map(|operand| self.operand(operand, High::Zeros)), self.result());
        let count = self.builder.bits(Type::I64, self.count.into());
        if op == Mul {
            self.builder.call_library("__hotlink_wide_multiply", &[target, a, b, count], Type::Void);
            return;
        }
        let unwanted = self.slots.scratch(self.builder, self.count);
        let (quotient, remainder) = if op == UDiv { (target, unwanted) } else { (unwanted, target) };
        self.builder.call_library("__hotlink_wide_divide", &[quotient, remainder, a, b, count], Type::Void);
    }

    /// Sets the operand beside the words that shift in, and reads the result from a window onto both.
    fn shift(&mut self, op: BinaryOp, a: Value, amount: Value) {
        let count = self.count;
        let high = if op == Shl { High::Any } else { High::extension(op == AShr) };
        let (source, (whole_words, amount)) = (self.operand(a, high), self.shift_amount(amount));
        let (both, target) = (self.slots.scratch(self.builder, 2 * count), self.result());
        let (id, lower) = if op == Shl {
            let (zero, upper_half) = (self.builder.zero(Type::I64), words::at(self.builder, both, count));
            words::fill(self.builder, both, count, zero);
            words::copy(self.builder, upper_half, source, count);
            (Intrinsic::FShl, whole_words.mirrored(self.builder, count))
        } else {
            words::copy(self.builder, both, source, count);
            self.fill_above(both, count, 2 * count, op == AShr);
            (Intrinsic::FShr, whole_words)
        };
        let lower = lower.address(self.builder, both);
        let upper = words::at(self.builder, lower, 1);
        words::generate(self.builder, target, count, |builder, index| {
            let args = [index.load(builder, upper), index.load(builder, lower), amount];
            intrinsics::expand(builder, id, &args, Type::I64).unwrap_or_else(|| builder.intrinsic(id, &args, Type::I64))
        });
    }

    /// An amount in whole words, and in bits as an `i64`. A shift by too much is poison, but must not touch other
    /// memory.
    fn shift_amount(&mut self, amount: Value) -> (Index, Value) {
        let most = u64::from(self.width - 1);
        if let Some(bits) = self.builder.body.bits(amount) {
            return (Index::Fixed((bits.min(most) / 64) as u32), self.builder.bits(Type::I64, bits));
        }
        let array = self.operand(amount, High::Any);
        let (bits, most) = (Index::Fixed(0).load(self.builder, array), self.builder.bits(Type::I64, most));
        let bits = self.builder.push(Op::Freeze(bits), Type::I64);
        let bits = self.builder.intrinsic(Intrinsic::UMin, &[bits, most], Type::I64);
        (Index::Running(self.builder.binary_with(LShr, bits, 6)), bits)
    }

    /// The highest word that differs decides, and only the top one has a sign.
    fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        use IntPredicate::*;
        let operands = [a, b].map(|operand| self.operand(operand, High::extension(predicate.is_signed())));
        let step = |builder: &mut Builder<'_>, index: Index, predicate, lower| {
            let [a, b] = operands.map(|array| index.load(builder, array));
            let (same, holds) = (builder.icmp(Eq, a, b), builder.icmp(predicate, a, b));
            builder.select(same, lower, holds)
        };
        let unsigned = match predicate {
            Sgt => Ugt,
            Sge => Uge,
            Slt => Ult,
            Sle => Ule,
            other => other,
        };
        let if_equal = self.builder.bits(Type::I1, matches!(unsigned, Eq | Uge | Ule).into());
        let top = self.count - 1;
        let [lower] = words::fold(self.builder, top, [if_equal], |builder, index, [lower]| {
            [step(builder, index, unsigned, lower)]
        });
        step(self.builder, Index::Fixed(top), predicate, lower)
    }

    /// A count of zeros runs toward the end that it starts from, and begins again at each word that is not zero.
    fn count_bits(&mut self, id: Intrinsic, a: Value) {
        let (source, target, count) = (self.operand(a, High::Any), self.result(), self.count);
        let (zero, zero_is_poison) = (self.builder.zero(Type::I64), self.builder.zero(Type::I1));
        let [total] = words::fold(self.builder, count, [zero], |builder, index, [total]| {
            let index = if id == Intrinsic::Cttz { index.mirrored(builder, count) } else { index };
            let word = index.load(builder, source);
            let (earlier, args) = if id == Intrinsic::CtPop {
                (total, &[word][..])
            } else {
                let is_zero = builder.icmp(IntPredicate::Eq, word, zero);
                (builder.select(is_zero, total, zero), &[word, zero_is_poison][..])
            };
            let own = builder.intrinsic(id, args, Type::I64);
            [builder.binary(Add, earlier, own)]
        });
        Index::Fixed(0).store(self.builder, target, total);
        self.fill_above(target, 1, count, false);
    }

    fn reverse(&mut self, id: Intrinsic, a: Value) {
        let (source, target, count) = (self.operand(a, High::Any), self.result(), self.count);
        words::generate(self.builder, target, count, |builder, index| {
            let word = index.mirrored(builder, count).load(builder, source);
            builder.intrinsic(id, &[word], Type::I64)
        });
    }
}
