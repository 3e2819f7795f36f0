//! Integer division. LLVM leaves division by a constant to its back end, so it becomes a multiplication here.
//!
//! The multipliers are those of Granlund and Montgomery, "Division by Invariant Integers using Multiplication".

use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode, types};
use hotlink_ir::{BinaryOp, Flags, Value};

use super::Translator;
use crate::Effort;

impl Translator<'_> {
    /// Cranelift traps only where LLVM's behaviour is undefined.
    pub(super) fn divide(&mut self, op: BinaryOp, dividend: Value, divisor: Value, flags: Flags) -> clif::Value {
        let (opcode, signed, is_remainder) = match op {
            BinaryOp::UDiv => (Opcode::Udiv, false, false),
            BinaryOp::URem => (Opcode::Urem, false, true),
            BinaryOp::SDiv => (Opcode::Sdiv, true, false),
            _ => (Opcode::Srem, true, true),
        };
        let x = self.value(dividend);
        let negative = self.body.signed(divisor).filter(|&number| signed && number < 0);
        let magnitude = negative.map(i64::unsigned_abs).or(self.body.bits(divisor));
        let is_worthwhile = |&d: &u64| d > 1 && (self.effort > Effort::Fast || d.is_power_of_two());
        let Some(d) = magnitude.filter(is_worthwhile) else {
            let divisor = self.value(divisor);
            return self.apply(opcode, x, divisor);
        };
        let quotient = match (signed, is_remainder) {
            (false, true) if d.is_power_of_two() => return self.ins().band_imm_u(x, (d - 1) as i64),
            (_, false) if flags.contains(Flags::EXACT) => self.exact_quotient(x, d, signed),
            (false, _) => self.unsigned_quotient(x, d),
            (true, _) => self.signed_quotient(x, d),
        };
        if is_remainder {
            let multiple = self.multiply(quotient, d);
            return self.ins().isub(x, multiple);
        }
        if negative.is_some() { self.ins().ineg(quotient) } else { quotient }
    }

    /// `value * factor`, wrapping.
    pub(super) fn multiply(&mut self, value: clif::Value, factor: u64) -> clif::Value {
        match factor {
            1 => value,
            _ if factor.is_power_of_two() => self.ins().ishl_imm_u(value, i64::from(factor.trailing_zeros())),
            _ => self.ins().imul_imm_u(value, factor as i64),
        }
    }

    fn shift_right(&mut self, value: clif::Value, amount: u32, signed: bool) -> clif::Value {
        match (i64::from(amount), signed) {
            (0, _) => value,
            (amount, true) => self.ins().sshr_imm_u(value, amount),
            (amount, false) => self.ins().ushr_imm_u(value, amount),
        }
    }

    /// With no remainder, dividing by an odd number is multiplying by its inverse.
    fn exact_quotient(&mut self, x: clif::Value, d: u64, signed: bool) -> clif::Value {
        let odd = d >> d.trailing_zeros();
        // Each of Newton's steps doubles the three bits that are right at the start.
        let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))));
        let shifted = self.shift_right(x, d.trailing_zeros(), signed);
        if odd == 1 { shifted } else { self.ins().imul_imm_u(shifted, inverse as i64) }
    }

    fn unsigned_quotient(&mut self, x: clif::Value, d: u64) -> clif::Value {
        if d.is_power_of_two() {
            return self.shift_right(x, d.ilog2(), false);
        }
        let (ty, log, d) = (self.type_of(x), d.ilog2(), u128::from(d));
        let wide = self.resize(x, types::I64, false);
        // A 64-bit multiplier is exact if its error, times any dividend, stays below the power of two.
        let shift = if ty == types::I64 { log } else { 0 };
        let multiplier = (1u128 << (64 + shift)) / d + 1;
        if ty != types::I64 || multiplier * d - (1 << (64 + shift)) <= 1 << shift {
            let multiplier = self.word(multiplier as u64);
            let high = self.ins().umulhi(wide, multiplier);
            let quotient = self.shift_right(high, shift, false);
            return self.resize(quotient, ty, false);
        }
        let multiplier = self.word((((((2 << log) - d) << 64) / d) + 1) as u64);
        let high = self.ins().umulhi(x, multiplier);
        let rest = self.ins().isub(x, high);
        let half = self.shift_right(rest, 1, false);
        let sum = self.ins().iadd(half, high);
        self.shift_right(sum, log, false)
    }

    /// The quotient by a positive `d`, rounded toward zero.
    fn signed_quotient(&mut self, x: clif::Value, d: u64) -> clif::Value {
        let (ty, log) = (self.type_of(x), d.ilog2());
        let sign = self.shift_right(x, ty.bits() - 1, true);
        if d.is_power_of_two() {
            let bias = self.shift_right(sign, ty.bits() - log, false);
            let biased = self.ins().iadd(x, bias);
            return self.shift_right(biased, log, true);
        }
        let multiplier = self.word(((1u128 << (ty.bits() + log)) / u128::from(d) + 1) as u64);
        let floor = if ty == types::I64 {
            let high = self.ins().smulhi(x, multiplier);
            let high = self.ins().iadd(high, x);
            self.shift_right(high, log, true)
        } else {
            let wide = self.resize(x, types::I64, true);
            let product = self.ins().imul(wide, multiplier);
            let floor = self.shift_right(product, ty.bits() + log, true);
            self.resize(floor, ty, true)
        };
        self.ins().isub(floor, sign)
    }
}
