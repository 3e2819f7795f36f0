//! Where a signal has interrupted a thread on aarch64: its program counter and stack pointer. Each function needs valid
//! `registers`.

use libc::mcontext_t;

const LINK_REGISTER: usize = 30;

pub(super) unsafe fn position(registers: *const mcontext_t) -> (usize, usize) {
    // SAFETY: the caller's promise.
    unsafe { ((*registers).pc as usize, (*registers).sp as usize) }
}

pub(super) unsafe fn set_position(registers: *mut mcontext_t, (counter, stack): (usize, usize)) {
    // SAFETY: the caller's promise.
    unsafe { ((*registers).pc, (*registers).sp) = (counter as u64, stack as u64) };
}

/// The position in the call that has just been made.
pub(super) unsafe fn caller(registers: *const mcontext_t) -> (usize, usize) {
    // SAFETY: the caller's promise.
    unsafe { (((*registers).regs[LINK_REGISTER] as usize).wrapping_sub(4), (*registers).sp as usize) }
}
