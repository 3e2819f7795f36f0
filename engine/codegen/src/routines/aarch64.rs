//! The aarch64 instructions that routines are made of.

use object::elf;

use super::{Access, Machine, Roles};
use crate::abi::Register;
use crate::blob::Blob;
use crate::unwind::DwarfRegisters;
use crate::{Reference, Trap};

const SP: u8 = 31;
const FP: u8 = 29;

pub(super) struct Aarch64;

/// Loads a 32-bit number into `x9`.
fn load_x9(code: &mut Blob, number: u32) {
    code.put_u32(0xd280_0009 | (number & 0xffff) << 5); // movz x9, low
    code.put_u32(0xf2a0_0009 | (number >> 16) << 5); // movk x9, high, lsl 16
}

impl Machine for Aarch64 {
    fn roles(&self) -> &'static Roles {
        &Roles {
            stack_pointer: SP,
            frame_pointer: FP,
            first_argument: 0,
            target: 16,
            image: 17,
            volatile: &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
            vectors: 32,
        }
    }

    fn dwarf(&self) -> &'static DwarfRegisters {
        &DwarfRegisters {
            stack_pointer: SP,
            frame_pointer: FP,
            return_address: 30,
            call_pushes: false,
            number: |register| match register {
                Register::Int(number) => number,
                Register::Vector(number) => 64 + number,
                Register::X87 => 0,
            },
        }
    }

    fn pointer_relocation(&self) -> u32 {
        elf::R_AARCH64_ABS64
    }

    fn function_align(&self) -> u32 {
        4
    }

    fn access(&self, code: &mut Blob, access: Access, (register, size): (Register, u32), base: u8, offset: i32) {
        // stur of an x, a d or a q register
        let (store, number, scale) = match register {
            Register::Int(number) => (0xf800_0000, number, 8),
            Register::Vector(number) if size <= 8 => (0xfc00_0000, number, 8),
            Register::Vector(number) => (0x3c80_0000, number, 16),
            Register::X87 => return,
        };
        let offset = match u32::try_from(offset) {
            Ok(offset) => 1 << 24 | (offset / scale) << 10,
            Err(_) => (offset as u32 & 0x1ff) << 12,
        };
        code.put_u32(
            store | u32::from(access == Access::Load) << 22 | offset | u32::from(base) << 5 | u32::from(number),
        );
    }

    fn copy(&self, code: &mut Blob, to: u8, from: u8) {
        code.put_u32(0x9100_0000 | u32::from(from) << 5 | u32::from(to)); // add to, from, 0
    }

    fn load_slot(&self, code: &mut Blob, symbol: u32) {
        code.relocate(elf::R_AARCH64_ADR_GOT_PAGE, Reference::Slot(symbol), 0);
        code.put_u32(0x9000_0010); // adrp x16, slot
        code.relocate(elf::R_AARCH64_LD64_GOT_LO12_NC, Reference::Slot(symbol), 0);
        code.put_u32(0xf940_0210); // ldr x16, [x16, slot]
    }

    fn set_vector_count(&self, _: &mut Blob, _: u8) {}

    fn push_frame_record(&self, code: &mut Blob) {
        code.put_u32(0xa9bf_7bfd); // stp x29, x30, [sp, -16]!
    }

    fn pop_frame(&self, code: &mut Blob) {
        self.copy(code, SP, FP);
        code.put_u32(0xa8c1_7bfd); // ldp x29, x30, [sp], 16
    }

    fn reserve(&self, code: &mut Blob, size: u32, align: u32) {
        code.put_u32(0xd100_03ff | size << 10); // sub sp, sp, size
        if align > 16 {
            let zeros = align.trailing_zeros();
            self.copy(code, 16, SP);
            code.put_u32(0x9240_021f | (64 - zeros) << 16 | (63 - zeros) << 10); // and sp, x16, -align
        }
    }

    fn push_bytes(&self, code: &mut Blob, offset: u32, size: u32) {
        load_x9(code, size);
        code.put_u32(0x9100_022a | offset << 10); // add x10, x17, offset
        code.put_u32(0xd100_4129); // again: sub x9, x9, 16
        code.put_u32(0x3ce9_6950); // ldr q16, [x10, x9]
        code.put_u32(0x3c9f_0ff0); // str q16, [sp, -16]!
        code.put_u32(0xb5ff_ffa9); // cbnz x9, again
    }

    fn call_target(&self, code: &mut Blob) {
        code.put_u32(0xd63f_0200); // blr x16
    }

    fn jump_to_target(&self, code: &mut Blob) {
        code.put_u32(0xd61f_0200); // br x16
    }

    fn ret(&self, code: &mut Blob) {
        code.put_u32(0xd65f_03c0);
    }

    fn call_relative(&self, code: &mut Blob) -> u32 {
        code.put_u32(0);
        code.here() - 4
    }

    fn match_native_signal(&self, code: &mut Blob, trap: Trap) {
        code.patch_u32(trap.offset, 0xd420_0020); // brk 1
    }

    fn link(&self, code: &mut Blob, at: u32, target: u32, jump: bool) {
        let opcode = if jump { 0x1400_0000 } else { 0x9400_0000 }; // b or bl
        code.patch_u32(at, opcode | (target.wrapping_sub(at) >> 2) & 0x03ff_ffff);
    }
}
