//! Conversions between types.

use std::cmp::Ordering;

use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData, types};
use hotlink_ir::subset::Class;
use hotlink_ir::{CastOp, Result, Type, Value};

use super::Translator;
use super::values::Held;
use crate::pieces::clif_type;

impl Translator<'_> {
    pub(super) fn cast(&mut self, op: CastOp, operand: Value, to: Type) -> Result<Held> {
        let (from, ty) = (self.body.ty(operand), clif_type(to));
        let classes = (Class::of(from), Class::of(to));
        if matches!(classes, (Class::Boundary, _) | (_, Class::Boundary) | (Class::Mask, Class::Scalar)) {
            return self.cast_bits(op, operand, to);
        }
        if matches!(op, CastOp::PtrToInt | CastOp::IntToPtr) && from.bits() == to.bits() {
            return Ok(self.same_as(operand));
        }
        let value = self.value(operand);
        Ok(Held::Value(match op {
            CastOp::Trunc if classes.1 == Class::Mask => self.mask_from_lanes(value),
            CastOp::ZExt if classes.0 == Class::Mask => self.ins().ineg(value),
            CastOp::SExt if classes.0 == Class::Mask => value,
            CastOp::Trunc | CastOp::PtrToInt if to == Type::I1 => self.low_bit(value),
            CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr => self.resize(value, ty, false),
            CastOp::SExt => self.extend_sign(value, from, ty),
            CastOp::FpToSi | CastOp::FpToUi => self.float_to_int(value, to, op == CastOp::FpToSi),
            CastOp::SiToFp | CastOp::UiToFp => self.int_to_float(value, from, ty, op == CastOp::SiToFp),
            CastOp::FpTrunc => self.ins().fdemote(ty, value),
            CastOp::FpExt => self.ins().fpromote(ty, value),
            CastOp::Bitcast => self.reinterpret(value, ty),
        }))
    }

    /// A cast from or to a boundary type, or from a mask to its bits.
    fn cast_bits(&mut self, op: CastOp, operand: Value, to: Type) -> Result<Held> {
        let (from, pieces) = (self.body.ty(operand), self.pieces(self.sign_source(operand))?);
        let mut words = self.words_of(from, &pieces);
        if let (CastOp::ZExt, Some(last)) = (op, words.last_mut()) {
            *last = self.extend_within(*last, (from.bits() - 1) % 64 + 1, false);
        }
        words.resize_with(to.bits().div_ceil(64) as usize, || self.word(0));
        let pieces = self.pieces_of(to, &words);
        Ok(self.hold(to, &pieces))
    }

    /// Truncates or extends an integer.
    #[inline]
    pub(super) fn resize(&mut self, value: clif::Value, to: clif::Type, signed: bool) -> clif::Value {
        match self.type_of(value).bits().cmp(&to.bits()) {
            Ordering::Equal => value,
            Ordering::Greater => self.ins().ireduce(to, value),
            Ordering::Less if signed => self.ins().sextend(to, value),
            Ordering::Less => match self.loaded_word(value) {
                Some(word) => self.resize(word, to, false),
                None => self.ins().uextend(to, value),
            },
        }
    }

    /// Sign-extends an integer of the IR type `from`.
    pub(super) fn extend_sign(&mut self, value: clif::Value, from: Type, to: clif::Type) -> clif::Value {
        let extended = self.resize(value, to, from != Type::I1);
        if from == Type::I1 { self.ins().ineg(extended) } else { extended }
    }

    /// An integer's lowest bit, as an `i1`.
    pub(super) fn low_bit(&mut self, value: clif::Value) -> clif::Value {
        let byte = self.resize(value, types::I8, false);
        self.ins().band_imm_u(byte, 1)
    }

    /// The same bits as another type.
    pub(super) fn reinterpret(&mut self, value: clif::Value, to: clif::Type) -> clif::Value {
        if self.type_of(value) == to {
            return value;
        }
        self.ins().bitcast(to, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Out of range is poison in LLVM, so this must not trap. The saturating forms do not, and are the shortest.
    fn float_to_int(&mut self, value: clif::Value, to: Type, signed: bool) -> clif::Value {
        let ty = clif_type(to);
        if !signed && ty.bits() >= 64 {
            return self.ins().fcvt_to_uint_sat(ty, value);
        }
        let wide = match ty {
            types::I32 if !signed => types::I64,
            types::I8 | types::I16 => types::I32,
            _ => ty,
        };
        let converted = self.ins().fcvt_to_sint_sat(wide, value);
        if to == Type::I1 { self.low_bit(converted) } else { self.resize(converted, ty, false) }
    }

    fn int_to_float(&mut self, value: clif::Value, from: Type, to: clif::Type, signed: bool) -> clif::Value {
        let value = match (signed, from.bits()) {
            (false, 64..) => return self.ins().fcvt_from_uint(to, value),
            (false, _) => self.resize(value, types::I64, false),
            (true, 32..) => value,
            (true, _) => self.extend_sign(value, from, types::I32),
        };
        self.ins().fcvt_from_sint(to, value)
    }
}
