//! Makes the crash handler look like the default action.
//!
//! Programs install their own handlers only where they find `SIG_DFL`, as Rust's standard library does, or pass a
//! signal on to the handler that they found. So the command defines the functions that tell, and calls libc's by
//! their other names.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use libc::{SIG_DFL, sighandler_t};

use super::{SIGNALS, TIMER_SIGNAL, handle, is_watched};

unsafe extern "C" {
    fn __sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int;
    fn bsd_signal(signal: c_int, handler: sighandler_t) -> sighandler_t;
    fn sysv_signal(signal: c_int, handler: sighandler_t) -> sighandler_t;
}

// SAFETY: zeroes are `SIG_DFL`, with no flags and an empty mask.
const DEFAULT: libc::sigaction = unsafe { std::mem::zeroed() };

fn crash_handler() -> sighandler_t {
    handle as *const () as sighandler_t
}

/// Installs a handler of the command's. While it runs, only a fault or the timer can interrupt it.
pub(super) fn set(signal: c_int, handler: sighandler_t) {
    let sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
    let mut action = libc::sigaction { sa_sigaction: handler, sa_flags, ..DEFAULT };
    // SAFETY: the pointers are to a local, and callers pass a handler or `SIG_DFL`.
    unsafe {
        libc::sigfillset(&mut action.sa_mask);
        for allowed in SIGNALS.map(|(signal, _)| signal).into_iter().chain([TIMER_SIGNAL]) {
            libc::sigdelset(&mut action.sa_mask, allowed);
        }
        __sigaction(signal, &action, null_mut());
    }
}

/// Installs the crash handler, if the signal is a crash and has the default action.
pub(super) fn replace_default(signal: c_int) {
    let mut action = DEFAULT;
    // SAFETY: the pointer is to a local.
    if is_watched(signal) && unsafe { __sigaction(signal, null(), &mut action) } == 0 && action.sa_sigaction == SIG_DFL
    {
        set(signal, crash_handler());
    }
}

/// What the program should take the `old` handler for, now that it has set another.
fn disguise(signal: c_int, old: sighandler_t) -> sighandler_t {
    replace_default(signal);
    if old == crash_handler() { SIG_DFL } else { old }
}

/// # Safety
///
/// As for libc's function, here and below.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let status = __sigaction(signal, new, old);
        if status == 0 && !old.is_null() && (*old).sa_sigaction == crash_handler() {
            *old = DEFAULT;
        }
        replace_default(signal);
        status
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller's promise.
    disguise(signal, unsafe { bsd_signal(signal, handler) })
}

/// What `signal` is in strict ISO C.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sysv_signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller's promise.
    disguise(signal, unsafe { sysv_signal(signal, handler) })
}
