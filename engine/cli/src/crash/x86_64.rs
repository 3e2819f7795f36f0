//! Where a signal has interrupted a thread on x86-64: its program counter and stack pointer. Each function needs valid
//! `registers`.

use libc::{REG_RIP, REG_RSP, mcontext_t};

pub(super) unsafe fn position(registers: *const mcontext_t) -> (usize, usize) {
    // SAFETY: the caller's promise.
    unsafe { ((*registers).gregs[REG_RIP as usize] as usize, (*registers).gregs[REG_RSP as usize] as usize) }
}

pub(super) unsafe fn set_position(registers: *mut mcontext_t, (counter, stack): (usize, usize)) {
    // SAFETY: the caller's promise.
    let registers = unsafe { &mut (*registers).gregs };
    (registers[REG_RIP as usize], registers[REG_RSP as usize]) = (counter as i64, stack as i64);
}

/// The position in the call that has just been made.
pub(super) unsafe fn caller(registers: *const mcontext_t) -> (usize, usize) {
    // SAFETY: the caller's promise, and a call has just written there.
    unsafe {
        let (_, stack) = position(registers);
        (std::ptr::with_exposed_provenance::<usize>(stack).read_unaligned().wrapping_sub(1), stack + 8)
    }
}
