//! The intrinsics that stay in the subset.

use cranelift_codegen::ir::{InstBuilder, Opcode, types};
use hotlink_ir::{Error, Flags, Intrinsic, Node, Result, Type, Value};

use super::Translator;
use super::values::{Address, Base, Held};
use crate::pieces::clif_type;

/// The instruction for an intrinsic of one value. Arguments after that only say what is poison.
fn unary_opcode(id: Intrinsic) -> Option<Opcode> {
    Some(match id {
        Intrinsic::Abs => Opcode::Iabs,
        Intrinsic::BitReverse => Opcode::Bitrev,
        Intrinsic::BSwap => Opcode::Bswap,
        Intrinsic::CtPop => Opcode::Popcnt,
        Intrinsic::Ctlz => Opcode::Clz,
        Intrinsic::Cttz => Opcode::Ctz,
        Intrinsic::Sqrt => Opcode::Sqrt,
        Intrinsic::FAbs => Opcode::Fabs,
        Intrinsic::Floor => Opcode::Floor,
        Intrinsic::Ceil => Opcode::Ceil,
        Intrinsic::Trunc => Opcode::Trunc,
        Intrinsic::RoundEven => Opcode::Nearest,
        Intrinsic::FpToSiSat => Opcode::FcvtToSintSat,
        Intrinsic::FpToUiSat => Opcode::FcvtToUintSat,
        _ => return None,
    })
}

/// The instruction for an intrinsic of its first and its last argument.
fn binary_opcode(id: Intrinsic) -> Option<Opcode> {
    Some(match id {
        Intrinsic::SMax => Opcode::Smax,
        Intrinsic::SMin => Opcode::Smin,
        Intrinsic::UMax => Opcode::Umax,
        Intrinsic::UMin => Opcode::Umin,
        Intrinsic::FShl => Opcode::Rotl,
        Intrinsic::FShr => Opcode::Rotr,
        Intrinsic::SAddSat => Opcode::SaddSat,
        Intrinsic::UAddSat => Opcode::UaddSat,
        Intrinsic::SSubSat => Opcode::SsubSat,
        Intrinsic::USubSat => Opcode::UsubSat,
        Intrinsic::SAddWithOverflow => Opcode::SaddOverflow,
        Intrinsic::UAddWithOverflow => Opcode::UaddOverflow,
        Intrinsic::SSubWithOverflow => Opcode::SsubOverflow,
        Intrinsic::USubWithOverflow => Opcode::UsubOverflow,
        Intrinsic::SMulWithOverflow => Opcode::SmulOverflow,
        Intrinsic::UMulWithOverflow => Opcode::UmulOverflow,
        Intrinsic::CopySign => Opcode::Fcopysign,
        Intrinsic::Minimum => Opcode::Fmin,
        Intrinsic::Maximum => Opcode::Fmax,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn intrinsic(&mut self, id: Intrinsic, args: &[Value], node: &Node) -> Result<Held> {
        let is_vector = node.ty.lanes().is_some();
        Ok(match (id, args) {
            (Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset, &[to, source, size, is_volatile]) => {
                let is_volatile = self.body.bits(is_volatile) != Some(0) || node.flags.contains(Flags::VOLATILE);
                self.exactly(is_volatile, |this| this.bulk_memory(id, to, source, size));
                Held::Nothing
            }
            (Intrinsic::VaStart, &[list]) => self.va_start(list)?,
            (Intrinsic::ThreadLocalAddress, &[variable]) => self.value(variable).into(),
            (Intrinsic::EhTypeidFor, &[info]) => self.type_id(info)?.into(),
            (Intrinsic::FrameAddress, _) => self.base(Base::FramePointer).into(),
            (Intrinsic::ReturnAddress, _) => {
                self.read(types::I64, Address { base: Base::FramePointer, offset: 8 }).into()
            }
            (Intrinsic::DebugTrap, _) => {
                self.ins().debugtrap();
                Held::Nothing
            }
            (Intrinsic::CtPop, &[vector]) if is_vector => self.with(vector, Self::count_lane_ones),
            (Intrinsic::CopySign, &[magnitudes, signs]) if is_vector => {
                let (magnitudes, signs) = (self.value(magnitudes), self.value(signs));
                self.copy_lane_signs(magnitudes, signs).into()
            }
            (Intrinsic::Fma, &[a, b, c]) => {
                let [a, b, c] = [a, b, c].map(|operand| self.value(operand));
                self.ins().fma(a, b, c).into()
            }
            _ => self.one_instruction(id, args, node.ty)?,
        })
    }

    fn one_instruction(&mut self, id: Intrinsic, args: &[Value], result: Type) -> Result<Held> {
        let instruction = match (unary_opcode(id), binary_opcode(id), args) {
            (Some(opcode), _, &[operand, ..]) => {
                let operand = self.value(operand);
                self.ins().Unary(opcode, clif_type(result), operand).0
            }
            (_, Some(opcode), &[first, .., last]) => {
                let (ty, first, last) = (clif_type(self.body.ty(first)), self.value(first), self.value(last));
                self.ins().Binary(opcode, ty, first, last).0
            }
            _ => return Err(Error::invalid(format_args!("`llvm.{}` has the wrong arguments", id.keyword()))),
        };
        let results = super::Values::from_slice(self.dfg().inst_results(instruction));
        Ok(self.hold(result, &results))
    }
}
