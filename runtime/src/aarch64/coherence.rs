//! Makes new code visible to instruction fetch, which on aarch64 does not follow stores by itself.

use std::arch::asm;
use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Error, Result};

unsafe extern "C" {
    fn __clear_cache(start: usize, end: usize);
}

/// Makes the code at these executable addresses safe to run on every core.
pub(crate) fn synchronise_code(code: Range<usize>) -> Result<()> {
    // SAFETY: the range is mapped, and cache maintenance changes no contents.
    unsafe { __clear_cache(code.start, code.end) };
    // The caches are now right everywhere, but another core may have fetched ahead. A thread that starts later, or that
    // moves to another core, passes through the kernel, which discards that.
    if is_single_threaded() { Ok(()) } else { interrupt_other_cores() }
}

fn is_single_threaded() -> bool {
    // glibc has had the flag since 2.32. `dlsym` would take the loader's lock, while the caller holds locks of its own.
    let flag: *mut u8;
    // SAFETY: it only reads the table of addresses, where a weak symbol that is absent has null.
    unsafe {
        asm!(
            ".weak __libc_single_threaded",
            "adrp {flag}, :got:__libc_single_threaded",
            "ldr {flag}, [{flag}, :got_lo12:__libc_single_threaded]",
            flag = out(reg) flag,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    // SAFETY: it is a byte that libc writes only while the process has one thread.
    !flag.is_null() && unsafe { AtomicU8::from_ptr(flag) }.load(Relaxed) != 0
}

fn interrupt_other_cores() -> Result<()> {
    // SAFETY: the call takes no pointers.
    let membarrier = |command: c_int| unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0;
    let synchronise = || membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    // The first attempt fails until the process has registered.
    if synchronise() || (membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE) && synchronise()) {
        return Ok(());
    }
    Err(Error::last_os_error("make new code visible to other cores with membarrier"))
}
