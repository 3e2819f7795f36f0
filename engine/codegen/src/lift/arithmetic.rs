//! Constants, and the operations that work alike on scalars and on lanes.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstructionData, Opcode};
use hotlink_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Intrinsic, Lane, Op, Ordering, Type, Value};

use super::Lifter;

/// How an opcode is said in the IR.
enum Form {
    Binary(BinaryOp),
    /// It also takes floats.
    Bitwise(BinaryOp),
    /// The amount has any type, and counts modulo the width.
    Shift(BinaryOp),
    Rotate(Intrinsic),
    Cast(CastOp),
    Intrinsic(Intrinsic),
    /// A last argument says that no operand gives poison.
    Total(Intrinsic),
    /// It also gives whether it overflowed.
    Checked(Intrinsic),
    /// The upper half of a product, of operands that are extended like this.
    HighProduct(CastOp),
}

fn form(opcode: Opcode) -> Option<Form> {
    use Intrinsic::*;
    Some(match opcode {
        Opcode::Iadd => Form::Binary(BinaryOp::Add),
        Opcode::Isub => Form::Binary(BinaryOp::Sub),
        Opcode::Imul => Form::Binary(BinaryOp::Mul),
        Opcode::Fadd => Form::Binary(BinaryOp::FAdd),
        Opcode::Fsub => Form::Binary(BinaryOp::FSub),
        Opcode::Fmul => Form::Binary(BinaryOp::FMul),
        Opcode::Fdiv => Form::Binary(BinaryOp::FDiv),
        Opcode::Band => Form::Bitwise(BinaryOp::And),
        Opcode::Bor => Form::Bitwise(BinaryOp::Or),
        Opcode::Bxor => Form::Bitwise(BinaryOp::Xor),
        Opcode::Ishl => Form::Shift(BinaryOp::Shl),
        Opcode::Ushr => Form::Shift(BinaryOp::LShr),
        Opcode::Sshr => Form::Shift(BinaryOp::AShr),
        Opcode::Rotl => Form::Rotate(FShl),
        Opcode::Rotr => Form::Rotate(FShr),
        Opcode::Ireduce => Form::Cast(CastOp::Trunc),
        Opcode::Uextend => Form::Cast(CastOp::ZExt),
        Opcode::Sextend => Form::Cast(CastOp::SExt),
        Opcode::Fpromote => Form::Cast(CastOp::FpExt),
        Opcode::Fdemote => Form::Cast(CastOp::FpTrunc),
        Opcode::FcvtFromSint => Form::Cast(CastOp::SiToFp),
        Opcode::FcvtFromUint => Form::Cast(CastOp::UiToFp),
        Opcode::FcvtToSintSat => Form::Intrinsic(FpToSiSat),
        Opcode::FcvtToUintSat => Form::Intrinsic(FpToUiSat),
        Opcode::Smin => Form::Intrinsic(SMin),
        Opcode::Umin => Form::Intrinsic(UMin),
        Opcode::Smax => Form::Intrinsic(SMax),
        Opcode::Umax => Form::Intrinsic(UMax),
        Opcode::UaddSat => Form::Intrinsic(UAddSat),
        Opcode::SaddSat => Form::Intrinsic(SAddSat),
        Opcode::UsubSat => Form::Intrinsic(USubSat),
        Opcode::SsubSat => Form::Intrinsic(SSubSat),
        Opcode::Bitrev => Form::Intrinsic(BitReverse),
        Opcode::Bswap => Form::Intrinsic(BSwap),
        Opcode::Popcnt => Form::Intrinsic(CtPop),
        Opcode::Sqrt => Form::Intrinsic(Sqrt),
        Opcode::Fma => Form::Intrinsic(Fma),
        Opcode::Fabs => Form::Intrinsic(FAbs),
        Opcode::Fcopysign => Form::Intrinsic(CopySign),
        Opcode::Fmin => Form::Intrinsic(Minimum),
        Opcode::Fmax => Form::Intrinsic(Maximum),
        Opcode::Ceil => Form::Intrinsic(Ceil),
        Opcode::Floor => Form::Intrinsic(Floor),
        Opcode::Trunc => Form::Intrinsic(Trunc),
        Opcode::Nearest => Form::Intrinsic(RoundEven),
        Opcode::Debugtrap => Form::Intrinsic(DebugTrap),
        Opcode::Iabs => Form::Total(Abs),
        Opcode::Clz => Form::Total(Ctlz),
        Opcode::Ctz => Form::Total(Cttz),
        Opcode::UaddOverflow => Form::Checked(UAddWithOverflow),
        Opcode::SaddOverflow => Form::Checked(SAddWithOverflow),
        Opcode::UsubOverflow => Form::Checked(USubWithOverflow),
        Opcode::SsubOverflow => Form::Checked(SSubWithOverflow),
        Opcode::UmulOverflow => Form::Checked(UMulWithOverflow),
        Opcode::SmulOverflow => Form::Checked(SMulWithOverflow),
        Opcode::Umulhi => Form::HighProduct(CastOp::ZExt),
        Opcode::Smulhi => Form::HighProduct(CastOp::SExt),
        _ => return None,
    })
}

fn int_predicate(condition: IntCC) -> IntPredicate {
    match condition {
        IntCC::Equal => IntPredicate::Eq,
        IntCC::NotEqual => IntPredicate::Ne,
        IntCC::UnsignedGreaterThan => IntPredicate::Ugt,
        IntCC::UnsignedGreaterThanOrEqual => IntPredicate::Uge,
        IntCC::UnsignedLessThan => IntPredicate::Ult,
        IntCC::UnsignedLessThanOrEqual => IntPredicate::Ule,
        IntCC::SignedGreaterThan => IntPredicate::Sgt,
        IntCC::SignedGreaterThanOrEqual => IntPredicate::Sge,
        IntCC::SignedLessThan => IntPredicate::Slt,
        IntCC::SignedLessThanOrEqual => IntPredicate::Sle,
    }
}

fn float_predicate(condition: FloatCC) -> FloatPredicate {
    match condition {
        FloatCC::Ordered => FloatPredicate::Ord,
        FloatCC::Unordered => FloatPredicate::Uno,
        FloatCC::Equal => FloatPredicate::Oeq,
        FloatCC::NotEqual => FloatPredicate::Une,
        FloatCC::OrderedNotEqual => FloatPredicate::One,
        FloatCC::UnorderedOrEqual => FloatPredicate::Ueq,
        FloatCC::LessThan => FloatPredicate::Olt,
        FloatCC::LessThanOrEqual => FloatPredicate::Ole,
        FloatCC::GreaterThan => FloatPredicate::Ogt,
        FloatCC::GreaterThanOrEqual => FloatPredicate::Oge,
        FloatCC::UnorderedOrLessThan => FloatPredicate::Ult,
        FloatCC::UnorderedOrLessThanOrEqual => FloatPredicate::Ule,
        FloatCC::UnorderedOrGreaterThan => FloatPredicate::Ugt,
        FloatCC::UnorderedOrGreaterThanOrEqual => FloatPredicate::Uge,
    }
}

/// `ty`, with integers of this width in its place or in its lanes.
fn with_width(ty: Type, bits: u32) -> Type {
    ty.with_lane(Lane::Int(bits as u16))
}

impl Lifter<'_> {
    /// An instruction that neither branches, calls, traps nor touches memory.
    pub(super) fn operation(&mut self, data: InstructionData, args: &[Value], ty: Type) -> Option<Value> {
        let builder = &mut self.builder;
        let comparison = match (data, args) {
            (InstructionData::UnaryImm { imm, .. }, _) => return Some(builder.signed(ty, imm.bits())),
            (InstructionData::UnaryIeee32 { imm, .. }, _) => return Some(builder.bits(ty, imm.bits().into())),
            (InstructionData::UnaryIeee64 { imm, .. }, _) => return Some(builder.bits(ty, imm.bits())),
            (InstructionData::IntCompare { cond, .. }, &[a, b]) => builder.icmp(int_predicate(cond), a, b),
            (InstructionData::FloatCompare { cond, .. }, &[a, b]) => builder.fcmp(float_predicate(cond), a, b),
            _ if let Some(form) = form(data.opcode()) => return self.regular(form, args, ty),
            _ => return self.irregular(data, args, ty),
        };
        Some(builder.resize(comparison, ty, ty.lanes().is_some()))
    }

    fn regular(&mut self, form: Form, args: &[Value], ty: Type) -> Option<Value> {
        let width = ty.scalar().bits();
        Some(match (form, args) {
            (Form::Binary(op), &[a, b]) => self.builder.binary(op, a, b),
            (Form::Bitwise(op), &[a, b]) => self.bitwise([a, b], |this, [a, b]| this.builder.binary(op, a, b)),
            (Form::Shift(op), &[value, amount]) => {
                let amount = self.amount(amount, ty)?;
                self.builder.binary(op, value, amount)
            }
            (Form::Rotate(id), &[value, amount]) => {
                let amount = self.amount(amount, ty)?;
                self.builder.intrinsic(id, &[value, value, amount], ty)
            }
            (Form::Cast(op), &[value]) => self.builder.cast(op, value, ty),
            (Form::Intrinsic(id), _) => self.builder.intrinsic(id, args, ty),
            (Form::Total(id), &[value]) => {
                let gives_poison = self.builder.bits(Type::I1, 0);
                self.builder.intrinsic(id, &[value, gives_poison], ty)
            }
            (Form::Checked(id), _) => self.builder.intrinsic(id, args, self.with_flag(ty)?),
            (Form::HighProduct(extend), &[a, b]) => {
                let [a, b] = [a, b].map(|factor| self.builder.cast(extend, factor, with_width(ty, 2 * width)));
                let product = self.builder.binary(BinaryOp::Mul, a, b);
                self.upper_half(product, ty)
            }
            _ => return None,
        })
    }

    fn irregular(&mut self, data: InstructionData, args: &[Value], ty: Type) -> Option<Value> {
        Some(match (data.opcode(), args) {
            (Opcode::Fence, _) => self.builder.push(Op::Fence(Ordering::SeqCst), Type::Void),
            (Opcode::Fneg, &[value]) => self.builder.push(Op::FNeg(value), ty),
            (Opcode::Ineg, &[value]) => {
                let zero = self.builder.zero(ty);
                self.builder.binary(BinaryOp::Sub, zero, value)
            }
            (Opcode::Bnot, &[a]) => self.bitwise([a], |this, [a]| this.builder.binary_with(BinaryOp::Xor, a, -1)),
            (Opcode::Bitselect, &[mask, ones, zeros]) => self.bitwise([mask, ones, zeros], Self::select_bits),
            (Opcode::Select, &[condition, then, otherwise]) => {
                let condition = self.is_set(condition);
                self.builder.select(condition, then, otherwise)
            }
            (Opcode::Bmask, &[value]) => {
                let is_set = self.is_set(value);
                self.builder.cast(CastOp::SExt, is_set, ty)
            }
            (Opcode::Isplit, &[whole]) => {
                let halves = [self.builder.cast(CastOp::Trunc, whole, ty), self.upper_half(whole, ty)];
                self.gather(&halves, self.builder.types.structure(&[ty, ty], false).ok()?)
            }
            (Opcode::Iconcat, &[low, high]) => {
                let [low, high] = [low, high].map(|half| self.builder.cast(CastOp::ZExt, half, ty));
                let high = self.builder.binary_with(BinaryOp::Shl, high, (ty.bits() / 2).into());
                self.builder.binary(BinaryOp::Or, low, high)
            }
            _ => return self.on_lanes(data, args, ty),
        })
    }

    /// The type of a value together with an `i1`.
    pub(super) fn with_flag(&self, ty: Type) -> Option<Type> {
        self.builder.types.structure(&[ty, Type::I1], false).ok()
    }

    fn upper_half(&mut self, whole: Value, half: Type) -> Value {
        let shifted = self.builder.binary_with(BinaryOp::LShr, whole, half.scalar().bits().into());
        self.builder.cast(CastOp::Trunc, shifted, half)
    }

    /// The amount of a shift of a `ty`, which is less than its width.
    fn amount(&mut self, amount: Value, ty: Type) -> Option<Value> {
        let mask = ty.scalar().bits() - 1;
        if let Some(bits) = self.builder.body.bits(amount) {
            return Some(self.builder.bits(ty, bits & u64::from(mask)));
        }
        let amount = self.builder.resize(amount, ty.scalar(), false);
        let amount = self.builder.binary_with(BinaryOp::And, amount, mask.into());
        if ty.lanes().is_some() { self.splat(amount, ty) } else { Some(amount) }
    }

    /// Does `work` on the bits of operands of one type.
    fn bitwise<const N: usize>(
        &mut self,
        operands: [Value; N],
        work: impl Fn(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let ty = self.builder.ty(operands[0]);
        let bits = operands.map(|value| self.builder.cast(CastOp::Bitcast, value, with_width(ty, ty.scalar().bits())));
        let result = work(self, bits);
        self.builder.cast(CastOp::Bitcast, result, ty)
    }

    fn select_bits(&mut self, [mask, ones, zeros]: [Value; 3]) -> Value {
        let differences = self.builder.binary(BinaryOp::Xor, ones, zeros);
        let wanted = self.builder.binary(BinaryOp::And, differences, mask);
        self.builder.binary(BinaryOp::Xor, zeros, wanted)
    }
}
