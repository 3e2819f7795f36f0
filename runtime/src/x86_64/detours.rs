//! What the relocations of native x86-64 objects need, and the detours for them.

use std::ops::Range;

use object::elf::*;

use super::decode::{Instruction, REX_B, REX_R, REX_W, REX_X, Walk};
use crate::native::Adapter;
use crate::{NativeCode, Purpose, Relocation, RelocationFault, Target};

type Result<T = ()> = std::result::Result<T, RelocationFault>;

const RBX: u8 = 3;
const RSP: u8 = 4;
const RSI: u8 = 6;
const RDI: u8 = 7;

const NOP: u8 = 0x90;
const CALL: u8 = 0xe8;
const JMP: u8 = 0xe9;
const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
const FS: u8 = 0x64;

/// Leaf functions keep data in this many bytes below the stack pointer.
const RED_ZONE: i32 = 128;

pub(crate) fn purpose(kind: u32, before: &[u8]) -> Option<Purpose> {
    Some(match kind {
        R_X86_64_NONE | R_X86_64_TLSDESC_CALL => Purpose::Nothing,
        R_X86_64_PLT32 | R_X86_64_PLTOFF64 => Purpose::Call,
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX if matches!(before, [.., 0xff, 0x15 | 0x25]) => Purpose::CallThroughCell,
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => Purpose::Address,
        R_X86_64_64 | R_X86_64_PC32 | R_X86_64_PC64 => Purpose::Address,
        R_X86_64_GOTPC32 | R_X86_64_GOTPC64 | R_X86_64_GOTOFF64 | R_X86_64_GOT64 => Purpose::Address,
        R_X86_64_32 | R_X86_64_32S => Purpose::LowAddress,
        R_X86_64_TLSGD | R_X86_64_GOTPC32_TLSDESC | R_X86_64_GOTTPOFF => Purpose::ThreadLocal,
        R_X86_64_TPOFF32 | R_X86_64_DTPOFF32 => Purpose::ThreadLocal,
        R_X86_64_TLSLD => Purpose::ThreadPointer,
        _ => return None,
    })
}

/// Whether the addend belongs to what a GOT cell or a descriptor stands for, rather than to its address.
pub(crate) fn has_addend_in_cell(_kind: u32) -> bool {
    false
}

pub(crate) fn adapter<'a>(code: NativeCode, original: &'a [u8], near: Range<usize>, starts: &'a [u32]) -> Adapter<'a> {
    Adapter { code, original, near, walk: Walk::new(starts) }
}

pub(crate) fn adapt(adapter: &mut Adapter, relocation: Relocation) -> Result {
    // There is no GOT, so offsets from it may count from any address.
    let (table, Relocation { offset, target, addend, .. }) = (adapter.near.start, relocation);
    let from_table = addend.wrapping_sub(table as i64);
    let (kind, target, addend) = match (relocation.kind, target) {
        (R_X86_64_PC32, Target::Address(address)) if !adapter.near.contains(&address) => {
            return adapter.reach_far(relocation, address);
        }
        (R_X86_64_GOTTPOFF | R_X86_64_TPOFF32 | R_X86_64_DTPOFF32, _) => return adapter.find_thread_local(relocation),
        (R_X86_64_32S, Target::Address(address)) if i32::try_from(address).is_err() => {
            return adapter.reach_far_absolute(relocation, address);
        }
        (R_X86_64_32 | R_X86_64_32S, _) => {
            return adapter.keep(Relocation { offset: adapter.moved(offset), ..relocation });
        }
        (R_X86_64_TLSLD | R_X86_64_GOTPC32_TLSDESC, _) => (R_X86_64_TLSGD, target, addend),
        (R_X86_64_GOTPC32, _) => (R_X86_64_PC32, Target::Address(table), addend),
        (R_X86_64_GOTPC64, _) => (R_X86_64_PC64, Target::Address(table), addend),
        (R_X86_64_GOTOFF64 | R_X86_64_PLTOFF64, _) => (R_X86_64_64, target, from_table),
        (R_X86_64_GOT64, _) => (R_X86_64_64, Target::Own, from_table.wrapping_add(adapter.add_cell(target) as i64)),
        (kind, _) => (kind, target, addend),
    };
    adapter.keep(Relocation { offset, kind, target, addend })
}

impl Adapter<'_> {
    fn instruction_at(&mut self, offset: u32) -> Result<Instruction> {
        self.walk.instruction_at(self.original, offset as usize).ok_or(RelocationFault::Instruction)
    }

    /// Where the immediate at `offset` is now. A displacement's relocation comes just before that of the immediate.
    fn moved(&self, offset: u32) -> u32 {
        self.walk.moved.filter(|&(from, _)| from == offset as usize).map_or(offset, |(_, to)| to as u32)
    }

    fn add_cell(&mut self, target: Target) -> usize {
        self.code.bytes.resize(self.code.bytes.len().next_multiple_of(8), 0);
        self.refer(R_X86_64_64, target, 0);
        self.emit(&[0; 8]);
        self.code.bytes.len() - 8
    }

    /// For `[rip + field]`, or the field of a branch.
    fn reach_far(&mut self, relocation: Relocation, symbol: usize) -> Result {
        let (it, field) = (self.instruction_at(relocation.offset)?, relocation.offset as usize);
        if it.immediate == (field..field + 4) && matches!((it.map, it.opcode), (0, CALL | JMP) | (1, 0x80..=0x8f)) {
            return self.keep(Relocation { kind: R_X86_64_PLT32, ..relocation });
        } else if it.displacement != (field..field + 4) || it.modrm.is_none_or(|(_, modrm)| modrm & 0xc7 != 5) {
            return Err(RelocationFault::Instruction);
        }
        let address = symbol.wrapping_add_signed(relocation.addend as isize).wrapping_add(it.end() - field);
        if (it.map, it.opcode) == (0, 0x8d) {
            // `lea` becomes a load from a cell.
            self.code.bytes[field - 2] = 0x8b;
            let target = Target::Address(address);
            return self.keep(Relocation { kind: R_X86_64_GOTPCREL, target, addend: -4, ..relocation });
        }
        self.redirect_operand(&it, |adapter, scratch| {
            adapter.emit(&[0x48, 0xb8 | scratch]); // mov scratch, address
            adapter.emit(&address.to_le_bytes());
        })
    }

    /// For an offset from the thread pointer, which differs from thread to thread here.
    fn find_thread_local(&mut self, Relocation { offset, kind, target, addend }: Relocation) -> Result {
        let (it, field) = (self.instruction_at(offset)?, offset as usize..offset as usize + 4);
        let addend = i32::try_from(addend).map_err(|_| RelocationFault::OutOfRange)?;
        let modrm = it.modrm.map_or(0xc0, |(_, modrm)| modrm);
        let (reg, rm) = (it.reg() | (it.rex & REX_R) << 1, modrm & 7 | (it.rex & REX_B) << 3);
        let is_plain = it.map == 0 && it.rex & REX_W != 0;
        if kind == R_X86_64_GOTTPOFF {
            require(is_plain && it.displacement == field && matches!(it.opcode, 0x8b | 0x03))?;
            return self.offset_into_register(&it, reg, it.opcode == 0x03, target, 0);
        } else if it.immediate == field {
            require(is_plain && modrm & 0xf8 == 0xc0 && matches!(it.opcode, 0xc7 | 0x81 | 0x05))?;
            return self.offset_into_register(&it, rm, it.opcode != 0xc7, target, addend);
        }
        self.redirect_displacement(&it, field, addend, |adapter, scratch| adapter.add_offset(scratch, target))
    }

    /// For an absolute address as a displacement. As an immediate, it might be computed with in 32 bits.
    fn reach_far_absolute(&mut self, Relocation { offset, addend, .. }: Relocation, symbol: usize) -> Result {
        let (it, field) = (self.instruction_at(offset)?, offset as usize..offset as usize + 4);
        self.redirect_displacement(&it, field, 0, |adapter, scratch| {
            adapter.emit(&[PUSH, 0x48, 0xb8]); // push rax; mov rax, address
            adapter.emit(&symbol.wrapping_add_signed(addend as isize).to_le_bytes());
            adapter.emit(&[0x48, 0x8d, 0x04 | scratch << 3, scratch, POP]); // lea scratch, [scratch + rax]; pop rax
        })
    }

    /// Runs an instruction with `addend`, and what `add` adds to a register, for the displacement in `field`.
    fn redirect_displacement(
        &mut self,
        it: &Instruction,
        field: Range<usize>,
        addend: i32,
        add: impl FnOnce(&mut Self, u8),
    ) -> Result {
        let (modrm_at, modrm) = it.modrm.filter(|_| it.displacement == field).ok_or(RelocationFault::OutOfRange)?;
        let sib = &self.original[modrm_at + 1..field.start];
        let is_from_stack = sib.first().is_some_and(|sib| sib & 7 == RSP) && it.rex & REX_B == 0;
        let has_vector_index = it.map == 2 && matches!(it.opcode, 0x90..=0x93 | 0xa0..=0xa3);
        require(modrm & 0xc7 != 5 && !is_from_stack && !has_vector_index)?;
        self.redirect_operand(it, |adapter, scratch| {
            adapter.emit(&[0x48 | it.rex & (REX_X | REX_B), 0x8d, modrm & 0xc7 | scratch << 3]); // lea scratch, operand
            adapter.emit(sib);
            adapter.emit(&addend.to_le_bytes());
            add(adapter, scratch);
        })
    }

    fn offset_into_register(&mut self, it: &Instruction, to: u8, adds: bool, variable: Target, addend: i32) -> Result {
        require(to != RSP)?;
        let scratch = if to == RSI { RDI } else { RSI };
        self.divert(it, JMP, -RED_ZONE);
        self.emit(&[PUSH | scratch, 0x48, 0xc7, 0xc0 | scratch]); // mov scratch, addend
        self.emit(&addend.to_le_bytes());
        self.add_offset(scratch, variable);
        self.emit(&[0x48 | to >> 3, if adds { 0x01 } else { 0x89 }, 0xc0 | scratch << 3 | to & 7]); // add or mov
        self.resume(it, scratch, RED_ZONE);
        Ok(())
    }

    /// Adds the offset of a thread-local from the thread pointer to `scratch`.
    fn add_offset(&mut self, scratch: u8, variable: Target) {
        self.emit(&[0x9c, PUSH, 0x48, 0x8d, 0x05]); // pushfq; push rax; lea rax, [rip + descriptor]
        self.refer(R_X86_64_TLSGD, variable, -4);
        self.emit(&[0; 4]);
        self.emit(&[0xff, 0x10, 0x48, 0x01, 0xc0 | scratch, POP, 0x9d]); // call [rax]; add scratch, rax; pop rax; popfq
    }

    /// Runs an instruction on the memory whose address `compute` puts in the scratch register that it is given.
    fn redirect_operand(&mut self, it: &Instruction, compute: impl FnOnce(&mut Self, u8)) -> Result {
        let (modrm_at, modrm) = it.modrm.ok_or(RelocationFault::Instruction)?;
        if (it.map, it.opcode) == (0, 0xff) && it.reg() > 1 {
            return self.redirect_stack_operand(it, compute);
        }
        let has_register = matches!(it.opcode, ..0x40 | 0x63 | 0x69 | 0x6b | 0x84..=0x8d);
        let uses_stack = it.opcode == 0x8f || has_register && it.reg() == RSP && it.rex & (REX_W | REX_R) == REX_W;
        require(it.map != 0 || !uses_stack)?;
        // No instruction with such an operand uses the first two without naming them, and one with `vvvv` the third.
        let is_free = |&register: &u8| register != it.reg() && Some(register) != it.vvvv;
        let scratch = [RSI, RDI].into_iter().find(is_free).unwrap_or(RBX);
        self.divert(it, JMP, -RED_ZONE);
        self.emit(&[PUSH | scratch]);
        compute(self, scratch);
        let mut head = self.original[it.start..modrm_at].to_vec();
        match head[it.prefixes_end - it.start..] {
            [ref mut rex @ 0x40..=0x4f, ..] => *rex &= !(REX_X | REX_B),
            [0xc4 | 0x62, ref mut inverted, ..] => *inverted |= (REX_X | REX_B) << 5,
            _ => {}
        }
        self.emit(&head);
        self.emit(&[modrm & 0x38 | scratch]);
        self.walk.moved = Some((it.immediate.start, self.code.bytes.len()));
        self.emit(&self.original[it.immediate.clone()]);
        self.resume(it, scratch, RED_ZONE);
        Ok(())
    }

    /// The same for `call`, `jmp` and `push`, whose operand is first copied to the stack.
    fn redirect_stack_operand(&mut self, it: &Instruction, compute: impl FnOnce(&mut Self, u8)) -> Result {
        let (is_call, is_push) = (it.reg() == 2, it.reg() == 6);
        require(is_call || is_push || it.reg() == 4)?;
        self.divert(it, if is_call { CALL } else { JMP }, if is_push { -8 } else { -RED_ZONE - 8 });
        self.emit(&[PUSH | RSI]);
        compute(self, RSI);
        if self.original[it.start..it.prefixes_end].contains(&FS) {
            self.emit(&[FS]);
        }
        self.emit(&[0x48, 0x8b, 0x36, 0x48, 0x89, 0x74, 0x24, 8]); // mov rsi, [rsi]; mov [rsp + 8], rsi
        if is_push {
            self.resume(it, RSI, 0);
        } else {
            self.emit(&[POP | RSI, 0xc2, RED_ZONE as u8, 0]); // ret RED_ZONE
        }
        Ok(())
    }

    /// Replaces an instruction with a branch to a new detour, which first moves the stack pointer.
    fn divert(&mut self, it: &Instruction, branch: u8, stack: i32) {
        let distance = (self.code.bytes.len() - it.end()) as u32;
        self.code.bytes[it.start..it.end()].fill(NOP);
        // With an opcode and a 32-bit field, it has five bytes at least.
        self.code.bytes[it.end() - 5] = branch;
        self.code.bytes[it.end() - 4..it.end()].copy_from_slice(&distance.to_le_bytes());
        self.move_stack(stack);
    }

    fn resume(&mut self, it: &Instruction, scratch: u8, stack: i32) {
        self.emit(&[POP | scratch]);
        self.move_stack(stack);
        self.emit(&[JMP]);
        self.emit(&(it.end().wrapping_sub(self.code.bytes.len() + 4) as u32).to_le_bytes());
    }

    fn move_stack(&mut self, bytes: i32) {
        self.emit(&[0x48, 0x8d, 0xa4, 0x24]); // lea rsp, [rsp + bytes]
        self.emit(&bytes.to_le_bytes());
    }
}

fn require(is_known_form: bool) -> Result {
    if is_known_form { Ok(()) } else { Err(RelocationFault::Instruction) }
}
