//! The x86-64 machine code that the runtime writes. It changes no register but `r11`, which the ABI leaves to linkers.

use super::switches::trampoline_address;
use crate::relocate::{EXTRA_SIZE, assemble};

pub(crate) const STUB_SIZE: usize = 16;
pub(crate) const LAZY_ENTRY_OFFSET: usize = 6;
pub(crate) const THUNK_SIZE: usize = 48;
pub(crate) const BOUND_CALL_SIZE: usize = 32;

const INT3: u8 = 0xcc;

/// The displacement to a near `target` from an instruction that ends at `end`.
fn displacement(end: usize, target: usize) -> [u8; 4] {
    (target.wrapping_sub(end) as u32).to_le_bytes()
}

/// A jump through `slot`, and then the lazy entry, which passes the slot's offset in its group to `thunk`.
#[rustfmt::skip]
pub(crate) fn stub(address: usize, slot: usize, offset_in_group: u16, thunk: usize) -> [u8; STUB_SIZE] {
    assemble(&[
        &[0xff, 0x25], &displacement(address + 6, slot),          // jmp [rip + slot]
        &[0x66, 0x41, 0xbb], &offset_in_group.to_le_bytes(),      // mov r11w, offset
        &[0xe9], &displacement(address + STUB_SIZE, thunk),       // jmp thunk
    ])
}

/// What a group's lazy entries share: it enters the trampoline with the slot's address in `r11`.
#[rustfmt::skip]
pub(crate) fn thunk(group: usize) -> [u8; THUNK_SIZE] {
    assemble(&[
        &[0x45, 0x0f, 0xb7, 0xdb],                    // movzx r11d, r11w
        &[0x4c, 0x03, 0x1d], &displacement(11, 32),   // add r11, [rip + group]
        &[0xff, 0x25], &displacement(17, 40),         // jmp [rip + trampoline]
        &[INT3; 15],
        &group.to_le_bytes(),
        &trampoline_address().to_le_bytes(),
    ])
}

/// A jump to any address.
pub(crate) fn veneer(target: usize) -> [u8; EXTRA_SIZE] {
    assemble(&[&[0xff, 0x25], &displacement(6, 8), &[INT3; 2], &target.to_le_bytes()])
}

/// A jump, from `address`, through a near slot.
pub(crate) fn slot_veneer(address: usize, slot: usize) -> [u8; EXTRA_SIZE] {
    assemble(&[&[0xff, 0x25], &displacement(address + 6, slot), &[INT3; 10]])
}

/// A jump to `target` with `argument` as the fourth integer argument.
#[rustfmt::skip]
pub(crate) fn bound_call(target: usize, argument: usize) -> [u8; BOUND_CALL_SIZE] {
    assemble(&[
        &[0x48, 0xb9], &argument.to_le_bytes(),   // mov rcx, argument
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],          // nop
        &veneer(target),
    ])
}

pub(crate) const COUNTING_ENTRY_ALIGN: usize = 1;
pub(crate) const COUNTING_ENTRY_SIZE: usize = 27;

/// Code at `at` that counts a call, and goes on to `due` if no bit of `mask` is set in the count, or else to `code`.
#[rustfmt::skip]
pub(crate) fn counting_entry(at: usize, counter: usize, mask: u32, code: usize, due: usize) -> [u8; COUNTING_ENTRY_SIZE] {
    let from = |end: usize, target: usize| (target.wrapping_sub(at + end) as u32).to_le_bytes();
    assemble(&[
        &[0xff, 0x05], &from(6, counter),                        // inc dword [rip + counter]
        &[0xf7, 0x05], &from(16, counter), &mask.to_le_bytes(),  // test dword [rip + counter], mask
        &[0x0f, 0x85], &from(22, code),                          // jnz code
        &[0xe9], &from(27, due),                                 // jmp due
    ])
}
