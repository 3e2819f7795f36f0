//! What the relocations of native aarch64 objects need, and the detours for them.

use std::ops::Range;

use object::elf::*;

use super::relocations::{PLT32, branch_immediate};
use crate::native::Adapter;
use crate::{NativeCode, Purpose, Relocation, RelocationFault, Target};

type Result<T = ()> = std::result::Result<T, RelocationFault>;

const NOP: u32 = 0xd503_201f;
const BRANCH: u32 = 0x1400_0000;
const ADRP: u32 = 0x9000_0000;
const LOAD: u32 = 0xf940_0000;
const STORE: u32 = 0xf900_0000;
const SP: u32 = 31;

/// The registers that a detour to a thread-local saves, in the order in which they lie on the stack.
const SAVED: [u32; 3] = [0, 1, 30];

/// What an instruction contributes to the offset of a thread-local from the thread pointer. That offset differs from
/// thread to thread here, so one instruction of each sequence gets all of it.
#[derive(Clone, Copy)]
enum Share {
    /// It is what the instruction gives.
    Sets,
    /// The instruction adds it to a register.
    Adds,
    /// The instruction stays, with an immediate of zero.
    Zero,
    /// The instruction goes.
    Nothing,
}

fn share(kind: u32) -> Option<Share> {
    Some(match kind {
        R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC | R_AARCH64_TLSIE_LD_GOTTPREL_PREL19 => Share::Sets,
        R_AARCH64_TLSLE_MOVW_TPREL_G2 | R_AARCH64_TLSLE_MOVW_TPREL_G1 | R_AARCH64_TLSLE_MOVW_TPREL_G0 => Share::Sets,
        R_AARCH64_TLSLE_ADD_TPREL_HI12 | R_AARCH64_TLSLE_ADD_TPREL_LO12 => Share::Adds,
        R_AARCH64_TLSLD_ADD_DTPREL_HI12 | R_AARCH64_TLSLD_ADD_DTPREL_LO12 => Share::Adds,
        R_AARCH64_TLSLE_ADD_TPREL_LO12_NC | R_AARCH64_TLSLD_ADD_DTPREL_LO12_NC => Share::Zero,
        R_AARCH64_TLSLE_LDST8_TPREL_LO12_NC | R_AARCH64_TLSLE_LDST16_TPREL_LO12_NC => Share::Zero,
        R_AARCH64_TLSLE_LDST32_TPREL_LO12_NC | R_AARCH64_TLSLE_LDST64_TPREL_LO12_NC => Share::Zero,
        R_AARCH64_TLSLE_LDST128_TPREL_LO12_NC => Share::Zero,
        R_AARCH64_TLSLE_MOVW_TPREL_G1_NC | R_AARCH64_TLSLE_MOVW_TPREL_G0_NC => Share::Nothing,
        R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => Share::Nothing,
        _ => return None,
    })
}

pub(crate) fn purpose(kind: u32, _before: &[u8]) -> Option<Purpose> {
    Some(match kind {
        R_AARCH64_NONE | R_AARCH64_TLSDESC_CALL => Purpose::Nothing,
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 | R_AARCH64_CONDBR19 | R_AARCH64_TSTBR14 | PLT32 => Purpose::Call,
        R_AARCH64_ABS32 => Purpose::LowAddress,
        R_AARCH64_ABS64 | R_AARCH64_PREL64 | R_AARCH64_PREL32 | R_AARCH64_LD_PREL_LO19 => Purpose::Address,
        R_AARCH64_MOVW_UABS_G0_NC | R_AARCH64_MOVW_UABS_G1_NC | R_AARCH64_MOVW_UABS_G2_NC => Purpose::Address,
        R_AARCH64_MOVW_UABS_G3 | R_AARCH64_ADR_PREL_LO21 | R_AARCH64_ADR_PREL_PG_HI21 => Purpose::Address,
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC | R_AARCH64_LDST16_ABS_LO12_NC => Purpose::Address,
        R_AARCH64_LDST32_ABS_LO12_NC | R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LDST128_ABS_LO12_NC => Purpose::Address,
        R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC | R_AARCH64_LD64_GOTPAGE_LO15 => Purpose::Address,
        R_AARCH64_TLSDESC_ADR_PAGE21 | R_AARCH64_TLSDESC_LD64_LO12 | R_AARCH64_TLSDESC_ADD_LO12 => Purpose::ThreadLocal,
        R_AARCH64_TLSGD_ADR_PAGE21 | R_AARCH64_TLSGD_ADD_LO12_NC => Purpose::ThreadLocal,
        R_AARCH64_TLSLD_ADR_PAGE21 | R_AARCH64_TLSLD_ADD_LO12_NC => Purpose::ThreadPointer,
        _ => share(kind).map(|_| Purpose::ThreadLocal)?,
    })
}

/// Whether the addend belongs to what a GOT cell or a descriptor stands for, rather than to its address.
pub(crate) fn has_addend_in_cell(kind: u32) -> bool {
    matches!(kind, R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC | R_AARCH64_LD64_GOTPAGE_LO15)
        || purpose(kind, &[]) == Some(Purpose::ThreadLocal)
}

pub(crate) fn adapter<'a>(code: NativeCode, original: &'a [u8], near: Range<usize>, _starts: &[u32]) -> Adapter<'a> {
    Adapter { code, original, near }
}

pub(crate) fn adapt(adapter: &mut Adapter, relocation: Relocation) -> Result {
    let Relocation { offset, kind, target, addend } = relocation;
    let field = adapter.original.get(offset as usize..).and_then(<[u8]>::first_chunk);
    let (at, instruction) = (offset as usize, u32::from_le_bytes(*field.ok_or(RelocationFault::OutOfBounds)?));
    let (rd, rn) = (instruction & 31, instruction >> 5 & 31);
    match (kind, target, share(kind)) {
        (.., Some(Share::Nothing)) => adapter.replace(at, NOP),
        (.., Some(Share::Zero)) => adapter.replace(at, instruction & !(0xfff << 10)),
        (.., Some(_)) if rd == SP => return Err(RelocationFault::Instruction),
        (.., Some(Share::Sets)) => adapter.detour(at, |it| it.find_thread_local(target, rd, None))?,
        (.., Some(Share::Adds)) => adapter.detour(at, |it| it.find_thread_local(target, rd, Some(rn)))?,
        (R_AARCH64_ADR_PREL_PG_HI21, Target::Address(far), _) if !adapter.near.contains(&far) => {
            let page = far.wrapping_add_signed(addend as isize) & !0xfff;
            adapter.detour(at, |it| it.load_from_cell(Target::Address(page), rd))?;
        }
        // There is no GOT with one page, so the register that holds its address is ignored.
        (R_AARCH64_LD64_GOTPAGE_LO15, ..) => adapter.detour(at, |it| it.load_from_cell(target, rd))?,
        // Data may lie further than 1 MiB from the code here.
        (R_AARCH64_ADR_PREL_LO21, ..) => adapter.detour(at, |it| it.compute_address(target, addend, rd))?,
        (R_AARCH64_TLSGD_ADR_PAGE21 | R_AARCH64_TLSLD_ADR_PAGE21, ..) => {
            adapter.keep(Relocation { kind: R_AARCH64_TLSDESC_ADR_PAGE21, ..relocation })?;
        }
        (R_AARCH64_TLSGD_ADD_LO12_NC | R_AARCH64_TLSLD_ADD_LO12_NC, ..) => {
            adapter.keep(Relocation { kind: R_AARCH64_TLSDESC_ADD_LO12, ..relocation })?;
        }
        _ => adapter.keep(relocation)?,
    }
    Ok(())
}

impl Adapter<'_> {
    fn replace(&mut self, at: usize, instruction: u32) {
        self.code.bytes[at..at + 4].copy_from_slice(&instruction.to_le_bytes());
    }

    fn instructions(&mut self, instructions: &[u32]) {
        instructions.iter().for_each(|instruction| self.emit(&instruction.to_le_bytes()));
    }

    /// Has what `body` emits run in place of the instruction at `at`.
    fn detour(&mut self, at: usize, body: impl FnOnce(&mut Self)) -> Result {
        self.code.bytes.resize(self.code.bytes.len().next_multiple_of(4), 0);
        self.replace(at, BRANCH | branch_immediate(self.code.bytes.len() - at));
        body(self);
        self.instructions(&[BRANCH | branch_immediate((at + 4).wrapping_sub(self.code.bytes.len()))]);
        if self.code.bytes.len() - at < super::BRANCH_REACH { Ok(()) } else { Err(RelocationFault::OutOfRange) }
    }

    /// `adrp rd, target`, and an instruction that takes `rd` and the low bits and sets `rd`.
    fn pair(&mut self, [page, low]: [u32; 2], second: u32, target: Target, addend: i64, rd: u32) {
        self.refer(page, target, addend);
        self.instructions(&[ADRP | rd]);
        self.refer(low, target, addend);
        self.instructions(&[second | rd << 5 | rd]);
    }

    fn load_from_cell(&mut self, target: Target, rd: u32) {
        self.pair([R_AARCH64_ADR_GOT_PAGE, R_AARCH64_LD64_GOT_LO12_NC], LOAD, target, 0, rd);
    }

    fn compute_address(&mut self, target: Target, addend: i64, rd: u32) {
        self.pair([R_AARCH64_ADR_PREL_PG_HI21, R_AARCH64_ADD_ABS_LO12_NC], super::ADD_IMMEDIATE, target, addend, rd);
    }

    /// Sets `rd` to the variable's offset from the thread pointer, plus `rn`.
    #[rustfmt::skip]
    fn find_thread_local(&mut self, variable: Target, rd: u32, rn: Option<u32>) {
        let slot = |register| SAVED.iter().position(|&saved| saved == register).map(|it| (it as u32) << 10 | SP << 5);
        self.instructions(&[
            0xa9be_07e0,   // stp x0, x1, [sp, #-32]!
            0xf900_0bfe,   // str x30, [sp, #16]
            0xd53b_4201,   // mrs x1, nzcv
        ]);
        self.pair([R_AARCH64_TLSDESC_ADR_PAGE21, R_AARCH64_TLSDESC_ADD_LO12], super::ADD_IMMEDIATE, variable, 0, 0);
        self.instructions(&[
            0xf940_001e,   // ldr x30, [x0]
            0xd63f_03c0,   // blr x30
            0xd51b_4201,   // msr nzcv, x1
        ]);
        if let Some(rn) = rn {
            self.instructions(&[
                slot(rn).map_or(0xaa00_03e1 | rn << 16, |slot| LOAD | slot | 1),   // x1 = rn
                0x8b01_0000,                                                        // add x0, x0, x1
            ]);
        }
        self.instructions(&[
            slot(rd).map_or(0xaa00_03e0 | rd, |slot| STORE | slot),   // rd = x0
            0xf940_0bfe,                                               // ldr x30, [sp, #16]
            0xa8c2_07e0,                                               // ldp x0, x1, [sp], #32
        ]);
    }
}
