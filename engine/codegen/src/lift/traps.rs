//! The instructions that can trap, as explicit checks that keep their trap codes.

use cranelift_codegen::ir::{InstructionData, Opcode, TrapCode};
use hotlink_ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

use super::Lifter;

impl Lifter<'_> {
    pub(super) fn trapping(&mut self, data: InstructionData, args: &[Value], ty: Type) -> Option<Value> {
        Some(match (data.opcode(), data.trap_code(), args) {
            (Opcode::Trap, Some(code), _) => self.trap(code),
            (Opcode::Trapnz, Some(code), &[value]) => {
                let condition = self.is_set(value);
                self.trap_if(condition, code)
            }
            (Opcode::Trapz, Some(code), &[value]) => self.trap_if_zero(value, code),
            (Opcode::UaddOverflowTrap, Some(code), &[a, b]) => {
                let sum = self.builder.binary(BinaryOp::Add, a, b);
                let has_wrapped = self.builder.icmp(IntPredicate::Ult, sum, a);
                self.trap_if(has_wrapped, code);
                sum
            }
            (Opcode::Udiv, _, &[a, b]) => self.divide(BinaryOp::UDiv, a, b)?,
            (Opcode::Urem, _, &[a, b]) => self.divide(BinaryOp::URem, a, b)?,
            (Opcode::Sdiv, _, &[a, b]) => self.divide(BinaryOp::SDiv, a, b)?,
            (Opcode::Srem, _, &[a, b]) => self.divide(BinaryOp::SRem, a, b)?,
            (Opcode::FcvtToSint, _, &[float]) => self.convert(CastOp::FpToSi, float, ty)?,
            (Opcode::FcvtToUint, _, &[float]) => self.convert(CastOp::FpToUi, float, ty)?,
            _ => return None,
        })
    }

    fn trap(&mut self, code: TrapCode) -> Value {
        let code = self.builder.bits(Type::I8, code.as_raw().get().into());
        let args = self.builder.body.list([code]);
        self.builder.push_with(Op::Intrinsic { id: Intrinsic::UbsanTrap, args }, Type::Void, Flags::TRAPS);
        self.builder.push(Op::Unreachable, Type::Void)
    }

    fn trap_if(&mut self, condition: Value, code: TrapCode) -> Value {
        let [then, otherwise] = [(); 2].map(|()| self.builder.body.add_block());
        let branch = self.builder.push_with(Op::CondBr { condition, then, otherwise }, Type::Void, Flags::UNLIKELY);
        self.builder.switch_to(then);
        self.trap(code);
        self.builder.switch_to(otherwise);
        branch
    }

    fn trap_if_zero(&mut self, value: Value, code: TrapCode) -> Value {
        let is_zero = self.builder.icmp_with(IntPredicate::Eq, value, 0);
        self.trap_if(is_zero, code)
    }

    fn divide(&mut self, op: BinaryOp, dividend: Value, mut divisor: Value) -> Option<Value> {
        let ty @ Type::Int(width @ ..=64) = self.builder.ty(dividend) else { return None };
        let may_be = |number| self.builder.body.signed(divisor).is_none_or(|known| known == number);
        let (may_be_zero, may_overflow) = (may_be(0), may_be(-1) && matches!(op, BinaryOp::SDiv | BinaryOp::SRem));
        if may_be_zero {
            self.trap_if_zero(divisor, TrapCode::INTEGER_DIVISION_BY_ZERO);
        }
        if may_overflow {
            let negates = self.builder.icmp_with(IntPredicate::Eq, divisor, -1);
            if op == BinaryOp::SDiv {
                let is_least = self.builder.icmp_with(IntPredicate::Eq, dividend, -1 << (width - 1));
                let overflows = self.builder.binary(BinaryOp::And, negates, is_least);
                self.trap_if(overflows, TrapCode::INTEGER_OVERFLOW);
            } else {
                // Both leave no remainder, but -1 is undefined for the least dividend.
                let one = self.builder.bits(ty, 1);
                divisor = self.builder.select(negates, one, divisor);
            }
        }
        Some(self.builder.binary(op, dividend, divisor))
    }

    fn convert(&mut self, op: CastOp, float: Value, to: Type) -> Option<Value> {
        let (from @ (Type::F32 | Type::F64), Type::Int(width @ (32 | 64))) = (self.builder.ty(float), to) else {
            return None;
        };
        let is_nan = self.builder.fcmp(FloatPredicate::Uno, float, float);
        self.trap_if(is_nan, TrapCode::BAD_CONVERSION_TO_INTEGER);
        let half = (1u64 << (width - 1)) as f64;
        // The bound below is the first whole number that does not fit, unless that rounds to the last one that does.
        let (below, least, end) = match op {
            CastOp::FpToUi => (FloatPredicate::Ole, -1.0, 2.0 * half),
            _ if (from, width) == (Type::F64, 32) => (FloatPredicate::Ole, -half - 1.0, half),
            _ => (FloatPredicate::Olt, -half, half),
        };
        let [is_below, is_above] = [(below, least), (FloatPredicate::Oge, end)].map(|(predicate, bound)| {
            let bits = if from == Type::F32 { (bound as f32).to_bits().into() } else { bound.to_bits() };
            let bound = self.builder.bits(from, bits);
            self.builder.fcmp(predicate, float, bound)
        });
        let is_outside = self.builder.binary(BinaryOp::Or, is_below, is_above);
        self.trap_if(is_outside, TrapCode::INTEGER_OVERFLOW);
        Some(self.builder.cast(op, float, to))
    }
}
