//! The aarch64 machine code that the runtime writes. It changes no register but `x16` and `x17`, which the ABI leaves
//! to linkers.

use super::relocations::{adrp_immediate, branch_immediate, offset_immediate, page_distance};
use super::switches::trampoline;
use crate::relocate::{EXTRA_SIZE, assemble};

pub(crate) const STUB_SIZE: usize = 20;
pub(crate) const LAZY_ENTRY_OFFSET: usize = 12;
pub(crate) const THUNK_SIZE: usize = 32;
pub(crate) const BOUND_CALL_SIZE: usize = 32;

const BR_X16: [u8; 4] = 0xd61f_0200_u32.to_le_bytes();
const BR_X17: [u8; 4] = 0xd61f_0220_u32.to_le_bytes();
const NOP: [u8; 4] = 0xd503_201f_u32.to_le_bytes();

/// `ldr x<register>, <ahead bytes on>`
fn load_literal(register: u32, ahead: u32) -> [u8; 4] {
    (0x5800_0000 | (ahead / 4) << 5 | register).to_le_bytes()
}

#[rustfmt::skip]
fn jump_through(address: usize, slot: usize) -> [u8; LAZY_ENTRY_OFFSET] {
    assemble(&[
        &(0x9000_0010 | adrp_immediate(page_distance(address, slot))).to_le_bytes(),   // adrp x16, slot
        &(0xf940_0210 | offset_immediate(slot, 8)).to_le_bytes(),                      // ldr x16, [x16, :lo12:slot]
        &BR_X16,
    ])
}

/// A jump through `slot`, and then the lazy entry, which passes the slot's offset in its group to `thunk`.
#[rustfmt::skip]
pub(crate) fn stub(address: usize, slot: usize, offset_in_group: u16, thunk: usize) -> [u8; STUB_SIZE] {
    assemble(&[
        &jump_through(address, slot),
        &(0xd280_0010 | u32::from(offset_in_group) << 5).to_le_bytes(),                      // mov x16, offset
        &(0x1400_0000 | branch_immediate(thunk.wrapping_sub(address + 16))).to_le_bytes(),   // b thunk
    ])
}

/// What a group's lazy entries share: it enters the trampoline with the slot's address in `x16`.
#[rustfmt::skip]
pub(crate) fn thunk(group: usize) -> [u8; THUNK_SIZE] {
    assemble(&[
        &load_literal(17, 16),
        &0x8b11_0210_u32.to_le_bytes(),   // add x16, x16, x17
        &load_literal(17, 16),
        &BR_X17,
        &group.to_le_bytes(),
        &(trampoline as *const () as usize).to_le_bytes(),
    ])
}

/// A jump to any address.
pub(crate) fn veneer(target: usize) -> [u8; EXTRA_SIZE] {
    assemble(&[&load_literal(16, 8), &BR_X16, &target.to_le_bytes()])
}

/// A jump, from `address`, through a near slot.
pub(crate) fn slot_veneer(address: usize, slot: usize) -> [u8; EXTRA_SIZE] {
    assemble(&[&jump_through(address, slot), &NOP])
}

/// A jump to `target` with `argument` as the fourth integer argument.
pub(crate) fn bound_call(target: usize, argument: usize) -> [u8; BOUND_CALL_SIZE] {
    assemble(&[&load_literal(3, 24), &NOP, &veneer(target), &argument.to_le_bytes()])
}

pub(crate) const COUNTING_ENTRY_ALIGN: usize = 8;
pub(crate) const COUNTING_ENTRY_SIZE: usize = 72;

/// Code that counts a call, and goes on to `due` if no bit of `mask` is set in the count, or else to `code`.
#[rustfmt::skip]
pub(crate) fn counting_entry(_: usize, counter: usize, mask: u32, code: usize, due: usize) -> [u8; COUNTING_ENTRY_SIZE] {
    let word = u32::to_le_bytes;
    assemble(&[
        &load_literal(16, 40),  // ldr x16, counter
        &word(0xb940_0211),     // ldr w17, [x16]
        &word(0x1100_0631),     // add w17, w17, 1
        &word(0xb900_0211),     // str w17, [x16]
        &load_literal(16, 32),  // ldr x16, mask
        &word(0x6a10_023f),     // tst w17, w16
        &load_literal(16, 32),  // ldr x16, code
        &word(0x5400_0041),     // b.ne past the next
        &load_literal(16, 32),  // ldr x16, due
        &BR_X16,
        &counter.to_le_bytes(), &u64::from(mask).to_le_bytes(), &code.to_le_bytes(), &due.to_le_bytes(),
    ])
}
