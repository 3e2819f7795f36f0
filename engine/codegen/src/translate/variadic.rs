//! The unnamed arguments of a variadic function: the area that saves their registers, and `va_start`.
//!
//! The area holds each integer argument register in 8 bytes, and then each vector one in 16.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use hotlink_ir::{Architecture, Error, Result, Value};

use super::Translator;
use super::entry::STACK_ARGUMENTS;
use super::passing::Seats;
use super::values::Held;
use crate::abi::{Abi, Seat};

impl Translator<'_> {
    /// Each argument register that the named parameters leave free: its seat, type and offset in the save area.
    pub(super) fn variadic_registers(&self) -> impl Iterator<Item = (Seat, clif::Type, u32)> + use<> {
        let ints = self.abi.int_arguments().len() as u8;
        let free_ints = (self.plan.params.ints..ints).map(|index| (Seat::Int(index), types::I64, 8 * u32::from(index)));
        let free_vectors = (self.plan.params.vectors..Abi::VECTOR_ARGUMENTS)
            .map(move |index| (Seat::Vector(index), types::I8X16, 8 * u32::from(ints) + 16 * u32::from(index)));
        free_ints.chain(free_vectors)
    }

    pub(super) fn save_registers(&mut self, seats: &Seats<clif::Type>, registers: &[clif::Value]) -> Result<()> {
        let area = self.frame.temporary(8 * seats.ints.len() as u32 + 16 * seats.vectors.len() as u32)?;
        for (seat, _, offset) in self.variadic_registers() {
            self.write(registers[seats.position(seat)], area.plus(offset));
        }
        self.register_save_area = Some(area);
        Ok(())
    }

    /// Fills a `va_list`.
    pub(super) fn va_start(&mut self, list: Value) -> Result<Held> {
        let area =
            self.register_save_area.ok_or_else(|| Error::invalid("`llvm.va_start` needs a variadic function"))?;
        let overflow = STACK_ARGUMENTS.plus(self.plan.stack_size);
        let (ints, vectors) = (8 * i32::from(self.plan.params.ints), 16 * i32::from(self.plan.params.vectors));
        let (pointers, offsets): (&[_], _) = match self.abi.architecture {
            // gp_offset, fp_offset, overflow_arg_area, reg_save_area
            Architecture::X86_64 => (&[(8, overflow), (16, area)], [(0, ints), (4, 48 + vectors)]),
            // __stack, __gr_top, __vr_top, __gr_offs, __vr_offs
            Architecture::Aarch64 => {
                (&[(0, overflow), (8, area.plus(64)), (16, area.plus(192))], [(24, ints - 64), (28, vectors - 128)])
            }
        };
        let list = self.address(list);
        for &(field, address) in pointers {
            let pointer = self.pointer(address);
            self.write(pointer, list.plus(field));
        }
        for (field, offset) in offsets {
            let offset = self.ins().iconst(types::I32, i64::from(offset));
            self.write(offset, list.plus(field));
        }
        Ok(Held::Nothing)
    }
}
