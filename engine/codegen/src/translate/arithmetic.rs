//! Binary operations, comparisons and `select`, on scalars and vectors.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use hotlink_ir::{Architecture, BinaryOp, Constant, FloatPredicate, IntPredicate, Node, Op, Type, Value};

use super::Translator;
use super::values::{Held, Test};
use crate::pieces::clif_type;

impl Translator<'_> {
    /// An instruction with two operands, whose result has the type of the first.
    #[inline]
    pub(super) fn apply(&mut self, opcode: Opcode, a: clif::Value, b: clif::Value) -> clif::Value {
        let ty = self.type_of(a);
        let (instruction, dfg) = self.ins().Binary(opcode, ty, a, b);
        dfg.first_result(instruction)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value, node: &Node) -> Held {
        let opcode = match op {
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => {
                return self.divide(op, a, b, node.flags).into();
            }
            BinaryOp::Xor if node.ty == Type::I1 && self.body.bits(b) == Some(1) => {
                let test = self.test(a);
                return Held::Test(Test { negated: !test.negated, ..test });
            }
            BinaryOp::Xor if self.body.signed(b) == Some(-1) => return self.with(a, |this, a| this.ins().bnot(a)),
            BinaryOp::Sub if self.body.bits(a) == Some(0) => return self.with(b, |this, b| this.ins().ineg(b)),
            BinaryOp::Shl => return self.shift(Opcode::Ishl, a, b).into(),
            BinaryOp::LShr => return self.shift(Opcode::Ushr, a, b).into(),
            BinaryOp::AShr => return self.shift(Opcode::Sshr, a, b).into(),
            BinaryOp::Add => Opcode::Iadd,
            BinaryOp::Sub => Opcode::Isub,
            BinaryOp::Mul => Opcode::Imul,
            BinaryOp::And => Opcode::Band,
            BinaryOp::Or => Opcode::Bor,
            BinaryOp::Xor => Opcode::Bxor,
            BinaryOp::FAdd => Opcode::Fadd,
            BinaryOp::FSub => Opcode::Fsub,
            BinaryOp::FMul => Opcode::Fmul,
            BinaryOp::FDiv | BinaryOp::FRem => Opcode::Fdiv,
        };
        let (a, b) = (self.value(a), self.value(b));
        if opcode == Opcode::Imul && self.type_of(a) == types::I8X16 && self.abi.architecture == Architecture::X86_64 {
            return self.multiply_bytes(a, b).into();
        }
        self.apply(opcode, a, b).into()
    }

    fn shift(&mut self, opcode: Opcode, value: Value, amount: Value) -> clif::Value {
        let amount = match self.body.ty(amount) {
            Type::Vector(_) => self.uniform_lane(amount),
            Type::I128 => {
                if let Some(amount @ 1..128) = self.body.bits(amount) {
                    return self.shift_halves(opcode, value, amount);
                }
                let amount = self.value(amount);
                self.ins().ireduce(types::I64, amount)
            }
            _ => self.value(amount),
        };
        let value = self.value(value);
        self.apply(opcode, value, amount)
    }

    /// Shifts an `i128` by a constant. Cranelift would use its long sequence for any amount.
    fn shift_halves(&mut self, opcode: Opcode, value: Value, amount: u64) -> clif::Value {
        let (value, is_left) = (self.value(value), opcode == Opcode::Ishl);
        let halves = self.split(value);
        // Bits move from the source half toward the other.
        let (source, other) = if is_left { (halves[0], halves[1]) } else { (halves[1], halves[0]) };
        let mut by = |opcode, half, amount| {
            let amount = (amount != 0).then(|| self.word(amount));
            amount.map_or(half, |amount| self.apply(opcode, half, amount))
        };
        let (source, other) = if amount < 64 {
            let (forward, backward) = if is_left { (Opcode::Ishl, Opcode::Ushr) } else { (Opcode::Ushr, Opcode::Ishl) };
            let (kept, carried) = (by(forward, other, amount), by(backward, source, 64 - amount));
            (by(opcode, source, amount), self.ins().bor(kept, carried))
        } else {
            let moved = by(opcode, source, amount - 64);
            (if opcode == Opcode::Sshr { by(opcode, source, 63) } else { self.word(0) }, moved)
        };
        self.join(types::I128, &if is_left { [source, other] } else { [other, source] })
    }

    pub(super) fn icmp(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Held {
        let condition = match predicate {
            IntPredicate::Eq => IntCC::Equal,
            IntPredicate::Ne => IntCC::NotEqual,
            IntPredicate::Ugt => IntCC::UnsignedGreaterThan,
            IntPredicate::Uge => IntCC::UnsignedGreaterThanOrEqual,
            IntPredicate::Ult => IntCC::UnsignedLessThan,
            IntPredicate::Ule => IntCC::UnsignedLessThanOrEqual,
            IntPredicate::Sgt => IntCC::SignedGreaterThan,
            IntPredicate::Sge => IntCC::SignedGreaterThanOrEqual,
            IntPredicate::Slt => IntCC::SignedLessThan,
            IntPredicate::Sle => IntCC::SignedLessThanOrEqual,
        };
        if predicate <= IntPredicate::Ne && self.body.bits(b) == Some(0) && self.body.ty(b) != Type::I128 {
            return Held::Test(Test { value: self.value(a), negated: predicate == IntPredicate::Eq });
        }
        let (a, b) = (self.value(a), self.value(b));
        self.ins().icmp(condition, a, b).into()
    }

    /// Only ordered comparisons are lowered on every target, so an unordered one is the negation of its opposite.
    pub(super) fn fcmp(&mut self, predicate: FloatPredicate, a: Value, b: Value) -> Held {
        use FloatPredicate::*;
        let (ty, a, b) = (clif_type(self.body.ty(a)), self.value(a), self.value(b));
        let ordered = match predicate {
            False | True => self.number(if ty.is_vector() { ty.as_int() } else { types::I8 }, 0),
            Une => return self.ins().fcmp(FloatCC::NotEqual, a, b).into(),
            Oeq => self.ins().fcmp(FloatCC::Equal, a, b),
            Ogt | Ule => self.ins().fcmp(FloatCC::GreaterThan, a, b),
            Oge | Ult => self.ins().fcmp(FloatCC::GreaterThanOrEqual, a, b),
            Olt | Uge => self.ins().fcmp(FloatCC::LessThan, a, b),
            Ole | Ugt => self.ins().fcmp(FloatCC::LessThanOrEqual, a, b),
            Ord | Uno => self.ins().fcmp(FloatCC::Ordered, a, b),
            One | Ueq => {
                let less = self.ins().fcmp(FloatCC::LessThan, a, b);
                let greater = self.ins().fcmp(FloatCC::GreaterThan, a, b);
                self.ins().bor(less, greater)
            }
        };
        match predicate >= Uno {
            false => ordered.into(),
            true if ty.is_vector() => self.ins().bnot(ordered).into(),
            true => Held::Test(Test { value: ordered, negated: true }),
        }
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> clif::Value {
        let is_undefined = |value| matches!(self.body.op(value), Op::Const(Constant::Undef | Constant::Poison));
        if is_undefined(otherwise) {
            return self.value(then);
        }
        if let Some((op, a, b)) = self.as_logic(Op::Select { condition, then, otherwise }) {
            let (a, b) = (self.value(a), self.value(b));
            return self.apply(if op == BinaryOp::And { Opcode::Band } else { Opcode::Bor }, a, b);
        }
        let (test, then, otherwise) = (self.test(condition), self.value(then), self.value(otherwise));
        let ((then, otherwise), ty) = (test.order(then, otherwise), self.type_of(then));
        if self.type_of(test.value).is_vector() {
            let mask = self.reinterpret(test.value, ty);
            return self.ins().bitselect(mask, then, otherwise);
        }
        if ty != types::I128 {
            return self.ins().select(test.value, then, otherwise);
        }
        // Cranelift's optimiser would make a minimum or a maximum of the whole, which no back end lowers.
        let (then, otherwise) = (self.split(then), self.split(otherwise));
        let halves = [0, 1].map(|half| self.ins().select(test.value, then[half], otherwise[half]));
        self.join(ty, &halves)
    }

    /// An operation on `i1` as `and` or `or`, if it is one of them or the `select` that LLVM writes for one.
    pub(super) fn as_logic(&self, op: Op) -> Option<(BinaryOp, Value, Value)> {
        match op {
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => Some((op, a, b)),
            Op::Select { condition, then, otherwise } if self.body.ty(then) == Type::I1 => {
                match (self.body.bits(then), self.body.bits(otherwise)) {
                    (_, Some(0)) => Some((BinaryOp::And, condition, then)),
                    (Some(1), _) => Some((BinaryOp::Or, condition, otherwise)),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
