//! How x86-64 code that expects a thread-local descriptor finds its variable.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::thread_table;
use crate::tls::{Descriptor, Table, address_in_this_thread};

/// The `xsave` components that libc may change: x87, SSE, AVX and AVX-512.
const COMPONENTS: u32 = 0b1110_0111;
/// They end at byte 2,688.
const SAVE_AREA: usize = 2752;

static HAS_XSAVE: AtomicBool = AtomicBool::new(false);

pub(crate) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI has the thread pointer point to itself.
    unsafe { asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// The first word of a thread-local descriptor.
pub(crate) fn tls_resolver() -> usize {
    HAS_XSAVE.store(is_x86_feature_detected!("xsave"), Relaxed);
    resolve as *const () as usize
}

#[repr(C)]
struct Found {
    address: usize,
    table_cell: *mut *mut Table,
}

extern "C" fn first_use(descriptor: &Descriptor) -> Found {
    Found { address: address_in_this_thread(descriptor), table_cell: thread_table() }
}

/// Turns the descriptor in `rax` into its variable's offset from the thread pointer, and changes no other register but
/// the flags. Assembly cannot name one of Rust's thread-locals, so it keeps the address of [`thread_table`] in its own.
#[unsafe(naked)]
unsafe extern "C" fn resolve() {
    naked_asm!(
        ".pushsection .tbss, \"awT\", @nobits",
        ".balign 8",
        ".type hotlink_table_cell, @tls_object",
        "hotlink_table_cell: .zero 8",
        ".popsection",
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rdi",
        "push rcx",
        "push rbx",
        "and rsp, -16",
        "mov rdi, rax",
        "lea rax, [rip + hotlink_table_cell@TLSDESC]",
        "call qword ptr [rax + hotlink_table_cell@TLSCALL]",
        "mov rbx, rax",
        "mov rax, fs:[rax]",
        "test rax, rax",
        "jz 3f",
        "mov rax, [rax]",
        "mov rcx, [rdi + {index}]",
        "cmp rcx, [rax + {capacity}]",
        "jae 3f",
        "shl rcx, 4",
        "mov rax, [rax + rcx + {entries}]",
        "test rax, rax",
        "jz 3f",
        "2:",
        "sub rax, fs:[0]",
        "lea rsp, [rbp - 24]",
        ".cfi_remember_state",
        ".irp register, rbx, rcx, rdi, rbp",
        "pop \\register",
        ".endr",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_restore_state",
        "3:",
        "lea rsp, [rbp - 24]",
        ".irp register, rdx, rsi, r8, r9, r10, r11",
        "push \\register",
        ".endr",
        "sub rsp, {save_area}",
        "and rsp, -64",
        "cmp byte ptr [rip + {has_xsave}], 0",
        "je 4f",
        // `xsave` writes only some bits of its header, and `xrstor` demands that the rest be zero.
        "xor edx, edx",
        ".irp offset, 512, 520, 528, 536, 544, 552, 560, 568",
        "mov [rsp + \\offset], rdx",
        ".endr",
        "mov eax, {components}",
        "xsave64 [rsp]",
        "call {first_use}",
        "mov fs:[rbx], rdx",
        "mov rcx, rax",
        "xor edx, edx",
        "mov eax, {components}",
        "xrstor64 [rsp]",
        "mov rax, rcx",
        "jmp 5f",
        "4:",
        "fxsave64 [rsp]",
        "call {first_use}",
        "mov fs:[rbx], rdx",
        "fxrstor64 [rsp]",
        "5:",
        "lea rsp, [rbp - 72]",
        ".irp register, r11, r10, r9, r8, rsi, rdx",
        "pop \\register",
        ".endr",
        "jmp 2b",
        ".cfi_endproc",
        index = const offset_of!(Descriptor, index),
        capacity = const offset_of!(Table, capacity),
        entries = const size_of::<Table>(),
        components = const COMPONENTS,
        save_area = const SAVE_AREA,
        has_xsave = sym HAS_XSAVE,
        first_use = sym first_use,
    )
}
