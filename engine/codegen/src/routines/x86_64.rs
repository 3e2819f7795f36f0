//! The x86-64 instructions that routines are made of.

use cranelift_codegen::ir::TrapCode;
use object::elf;

use super::{Access, Machine, Roles};
use crate::abi::Register;
use crate::blob::Blob;
use crate::unwind::DwarfRegisters;
use crate::{Reference, Trap};

const RSP: u8 = 4;
const REX: u8 = 0x40;
const REX_W: u8 = 0x48;

pub(super) struct X86_64;

/// The bits of a REX prefix that extend the two registers of a ModRM byte.
fn extension(register: u8, base: u8) -> u8 {
    (register >> 3) << 2 | base >> 3
}

/// Writes the operands `register, [base + offset]`. EVEX would scale an offset of 8 bits, so it gets all 32.
fn memory_operand(code: &mut Blob, register: u8, base: u8, offset: i32, is_evex: bool) {
    let short = i8::try_from(offset).ok().filter(|_| !is_evex);
    code.put(&[if short.is_some() { 0x40 } else { 0x80 } | (register & 7) << 3 | base & 7]);
    if base & 7 == RSP {
        code.put(&[0x24]);
    }
    match short {
        Some(offset) => code.put(&offset.to_le_bytes()),
        None => code.put(&offset.to_le_bytes()),
    }
}

impl Machine for X86_64 {
    fn roles(&self) -> &'static Roles {
        &Roles {
            stack_pointer: RSP,
            frame_pointer: 5,
            first_argument: 7,
            target: 11,
            image: 11,
            volatile: &[0, 1, 2, 6, 7, 8, 9, 10, 11],
            vectors: 16,
        }
    }

    fn dwarf(&self) -> &'static DwarfRegisters {
        &DwarfRegisters {
            stack_pointer: 7,
            frame_pointer: 6,
            return_address: 16,
            call_pushes: true,
            number: |register| match register {
                Register::Int(number @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
                Register::Int(number) => number,
                Register::Vector(number) => 17 + number,
                Register::X87 => 33,
            },
        }
    }

    fn pointer_relocation(&self) -> u32 {
        elf::R_X86_64_64
    }

    fn function_align(&self) -> u32 {
        16
    }

    fn access(&self, code: &mut Blob, access: Access, (register, size): (Register, u32), base: u8, offset: i32) {
        let pick = |load, store| if access == Access::Load { load } else { store };
        let field = match register {
            Register::Int(number) => {
                code.put(&[REX_W | extension(number, base), pick(0x8b, 0x89)]); // mov
                number
            }
            Register::Vector(number) => {
                let inverted = (extension(number, base) ^ 7) << 5;
                match size {
                    64 => code.put(&[0x62, inverted | 0x11, 0x7c, 0x48]), // vmovups zmm
                    32 => code.put(&[0xc4, inverted | 0x01, 0x7c]),       // vmovups ymm
                    _ => code.put(&[REX | extension(number, base), 0x0f]), // movups
                }
                code.put(&[pick(0x10, 0x11)]);
                number
            }
            Register::X87 => {
                // fld or fstp
                let (opcode, field) = match size {
                    4 => (0xd9, pick(0, 3)),
                    8 => (0xdd, pick(0, 3)),
                    _ => (0xdb, pick(5, 7)),
                };
                code.put(&[REX | extension(0, base), opcode]);
                field
            }
        };
        memory_operand(code, field, base, offset, size == 64);
    }

    fn copy(&self, code: &mut Blob, to: u8, from: u8) {
        code.put(&[REX_W | extension(from, to), 0x89, 0xc0 | (from & 7) << 3 | to & 7]);
    }

    fn load_slot(&self, code: &mut Blob, symbol: u32) {
        code.put(&[0x4c, 0x8b, 0x1d]); // mov r11, [rip + slot]
        code.relocate(elf::R_X86_64_GOTPCREL, Reference::Slot(symbol), -4);
        code.put_u32(0);
    }

    fn set_vector_count(&self, code: &mut Blob, count: u8) {
        code.put(&[0xb8]); // mov eax, count
        code.put_u32(count.into());
    }

    fn push_frame_record(&self, code: &mut Blob) {
        code.put(&[0x55]); // push rbp
    }

    fn pop_frame(&self, code: &mut Blob) {
        code.put(&[0xc9]); // leave
    }

    fn reserve(&self, code: &mut Blob, size: u32, align: u32) {
        code.put(&[REX_W, 0x81, 0xec]); // sub rsp, size
        code.put_u32(size);
        if align > 16 {
            code.put(&[REX_W, 0x81, 0xe4]); // and rsp, -align
            code.put_u32(align.wrapping_neg());
        }
    }

    fn push_bytes(&self, code: &mut Blob, offset: u32, size: u32) {
        code.put(&[0xb9]); // mov ecx, words
        code.put_u32(size / 8);
        code.put(&[0x41, 0xff, 0xb4, 0xcb]); // again: push [r11 + 8 * rcx + offset - 8]
        code.put_u32(offset - 8);
        code.put(&[0xff, 0xc9, 0x75, 0xf4]); // dec ecx; jnz again
    }

    fn call_target(&self, code: &mut Blob) {
        code.put(&[0x41, 0xff, 0xd3]); // call r11
    }

    fn jump_to_target(&self, code: &mut Blob) {
        code.put(&[0x41, 0xff, 0xe3]); // jmp r11
    }

    fn ret(&self, code: &mut Blob) {
        code.put(&[0xc3]);
    }

    fn call_relative(&self, code: &mut Blob) -> u32 {
        code.put(&[0xe8, 0, 0, 0, 0]);
        code.here() - 4
    }

    fn match_native_signal(&self, code: &mut Blob, trap: Trap) {
        // `ud2` becomes `div ah`, which always raises SIGFPE: it divides by zero, or else it overflows.
        if let (TrapCode::INTEGER_DIVISION_BY_ZERO, Some(bytes @ [0x0f, 0x0b])) =
            (trap.code, code.bytes[trap.offset as usize..].first_chunk_mut())
        {
            *bytes = [0xf6, 0xf4];
        }
    }

    fn link(&self, code: &mut Blob, at: u32, target: u32, jump: bool) {
        code.bytes[at as usize - 1] = if jump { 0xe9 } else { 0xe8 };
        code.patch_u32(at, target.wrapping_sub(at + 4));
    }
}
