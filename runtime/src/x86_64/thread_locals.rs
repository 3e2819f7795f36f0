//! How x86-64 code finds its thread's variables.

use std::arch::{asm, naked_asm};
use std::cell::Cell;
use std::mem::offset_of;

use super::switches::{enter, restore_vectors, save_vectors};
use crate::tls::{Descriptor, THREAD_KEY, Table, address_in_this_thread};

/// The `xsave` components that libc may change: x87, SSE, AVX and AVX-512.
const COMPONENTS: u32 = 0b1110_0111;
/// They end at byte 2,688.
const SAVE_AREA: usize = 2752;

/// The cell that points to the calling thread's table of variables.
#[inline]
pub(crate) fn thread_table() -> *mut *mut Table {
    thread_local! {
        static TABLE: Cell<*mut Table> = const { Cell::new(std::ptr::null_mut()) };
    }
    TABLE.with(Cell::as_ptr)
}

pub(crate) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI has the thread pointer point to itself.
    unsafe { asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// The first word of a thread-local descriptor.
pub(crate) fn tls_resolver() -> usize {
    let resolve = if is_x86_feature_detected!("xsave") { resolve::<1> } else { resolve::<0> };
    resolve as *const () as usize
}

/// Turns the descriptor in `rax` into its variable's offset from the thread pointer, and changes no other register but
/// the flags.
///
/// It finds the table through the thread key, since `pthread_getspecific` uses only integer registers. A thread-local
/// would not do: in a library that `dlopen` has loaded, glibc before 2.40 lets its first use change vector registers.
#[unsafe(naked)]
unsafe extern "C" fn resolve<const XSAVE: u8>() {
    naked_asm!(
        enter!(),
        ".irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rax",
        "push \\register",
        ".endr",
        "and rsp, -16",
        "mov edi, [rip + {key}]",
        "call qword ptr [rip + {get_specific}@GOTPCREL]",
        "mov rdi, [rbp - 72]",
        "test rax, rax",
        "jz 3f",
        "mov rax, [rax]",
        "mov rcx, [rdi + {index}]",
        "cmp rcx, [rax + {capacity}]",
        "jae 3f",
        "shl rcx, 4",
        "mov rcx, [rax + rcx + {entries}]",
        "test rcx, rcx",
        "jz 3f",
        "2:",
        "mov rax, rcx",
        "sub rax, fs:[0]",
        "lea rsp, [rbp - 64]",
        ".cfi_remember_state",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbp",
        "pop \\register",
        ".endr",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_restore_state",
        "3:",
        save_vectors!(),
        "call {first_use}",
        "mov rcx, rax",
        restore_vectors!(),
        "jmp 2b",
        ".cfi_endproc",
        key = sym THREAD_KEY,
        get_specific = sym libc::pthread_getspecific,
        index = const offset_of!(Descriptor, index),
        capacity = const offset_of!(Table, capacity),
        entries = const size_of::<Table>(),
        xsave = const XSAVE,
        components = const COMPONENTS,
        save_area = const SAVE_AREA,
        first_use = sym address_in_this_thread,
    )
}
