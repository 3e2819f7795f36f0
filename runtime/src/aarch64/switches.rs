//! The aarch64 assembly that saves registers and changes stacks. All of it can be unwound through.

use std::arch::{asm, naked_asm};
use std::ffi::c_void;
use std::mem::offset_of;

use crate::calls::{Entry, first_call};
use crate::tls::{Descriptor, Table, address_in_this_thread};

/// Starts a function with a frame record.
macro_rules! enter {
    () => {
        ".cfi_startproc
        hint #34 // bti c
        stp x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov x29, sp
        .cfi_def_cfa_register x29"
    };
}

/// Pops the frame that `enter!` made.
macro_rules! leave {
    () => {
        "mov sp, x29
        ldp x29, x30, [sp], #16
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30"
    };
}

/// Pushes every register that a function may change, except `x0`, `x30` and the flags.
macro_rules! push_registers {
    () => {
        ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
        str x\\n, [sp, #-16]!
        .endr
        .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
        str q\\n, [sp, #-16]!
        .endr"
    };
}

macro_rules! pop_registers {
    () => {
        ".irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0
        ldr q\\n, [sp], #16
        .endr
        .irp n, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1
        ldr x\\n, [sp], #16
        .endr"
    };
}

/// Puts in `x0` the offset of the thread's table cell from the thread pointer, and changes `x1` and `x30`. This is the
/// standard sequence, so it works in a shared library, and the linker makes it a constant in an executable.
macro_rules! table_cell_offset {
    () => {
        "adrp x0, :tlsdesc:{table}_cell
        ldr x1, [x0, :tlsdesc_lo12:{table}_cell]
        add x0, x0, :tlsdesc_lo12:{table}_cell
        .tlsdesccall {table}_cell
        blr x1"
    };
}

/// Where a lazy entry goes, with its slot's address in `x16`. It calls [`first_call`] and jumps where that says, with
/// everything but `x16` and the flags as it was.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn trampoline() {
    naked_asm!(
        enter!(),
        "str x0, [sp, #-16]!",
        push_registers!(),
        "mrs x1, fpcr",
        "mrs x2, fpsr",
        "stp x1, x2, [sp, #-16]!",
        "msr fpcr, xzr",
        "mov x0, x16",
        "ldr x1, [x29, #8]",
        "bl {first_call}",
        "ldp x1, x2, [sp], #16",
        "msr fpcr, x1",
        "msr fpsr, x2",
        pop_registers!(),
        "mov x16, x0",
        "ldr x0, [sp]",
        leave!(),
        "br x16",
        ".cfi_endproc",
        first_call = sym first_call,
    )
}

pub(crate) const DEFAULT_FLOAT_STATE: u64 = 0;

/// Sets the floating-point modes (the low half) and flags (the high half), and gives the old ones.
#[unsafe(naked)]
pub(crate) extern "C" fn swap_float_state(new: u64) -> u64 {
    naked_asm!(
        "hint #34 // bti c",
        "mrs x1, fpcr",
        "mrs x2, fpsr",
        "mov w3, w0",
        "lsr x4, x0, #32",
        "msr fpcr, x3",
        "msr fpsr, x4",
        "orr x0, x1, x2, lsl #32",
        "ret",
    )
}

/// Calls `entry(argument)` with the stack pointer at `top`.
#[unsafe(naked)]
pub(crate) unsafe extern "C-unwind" fn call_on_stack(argument: *mut c_void, entry: Entry, top: usize) {
    naked_asm!(enter!(), "mov sp, x2", "blr x1", leave!(), "ret", ".cfi_endproc")
}

/// Calls `entry(argument)`, after storing in `landing` a value with which [`land`] makes this function return.
#[unsafe(naked)]
pub(crate) unsafe extern "C-unwind" fn call_with_landing(argument: *mut c_void, entry: Entry, landing: *mut usize) {
    naked_asm!(
        enter!(),
        ".irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, d8, d9, d10, d11, d12, d13, d14, d15",
        "str \\register, [sp, #-16]!",
        ".endr",
        "mov x3, sp",
        "str x3, [x2]",
        "blr x1",
        leave!(),
        "ret",
        ".cfi_endproc",
    )
}

/// Returns from the [`call_with_landing`] that stored `landing`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn land(landing: usize) -> ! {
    naked_asm!(
        "mov sp, x0",
        ".irp register, d15, d14, d13, d12, d11, d10, d9, d8, x28, x27, x26, x25, x24, x23, x22, x21, x20, x19",
        "ldr \\register, [sp], #16",
        ".endr",
        "ldp x29, x30, [sp], #16",
        "ret",
    )
}

/// The cell that points to the calling thread's table of variables. It is defined here because assembly cannot name
/// one of Rust's thread-locals.
#[unsafe(naked)]
pub(crate) extern "C" fn thread_table() -> *mut *mut Table {
    naked_asm!(
        ".pushsection .tbss, \"awT\", @nobits",
        ".balign 8",
        ".globl {table}_cell",
        ".hidden {table}_cell",
        ".type {table}_cell, @tls_object",
        "{table}_cell: .zero 8",
        ".popsection",
        enter!(),
        table_cell_offset!(),
        "mrs x1, tpidr_el0",
        "add x0, x0, x1",
        leave!(),
        "ret",
        ".cfi_endproc",
        table = sym thread_table,
    )
}

pub(crate) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: any program may read this register.
    unsafe { asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags)) };
    pointer
}

/// The first word of a thread-local descriptor.
pub(crate) fn tls_resolver() -> usize {
    resolve as *const () as usize
}

/// Turns the descriptor in `x0` into its variable's offset from the thread pointer, and changes no other register.
#[unsafe(naked)]
unsafe extern "C" fn resolve() {
    naked_asm!(
        enter!(),
        "stp x1, x2, [sp, #-16]!",
        "mov x2, x0",
        table_cell_offset!(),
        "mrs x1, tpidr_el0",
        "ldr x0, [x1, x0]",
        "cbz x0, 3f",
        "ldr x1, [x2, #{index}]",
        "ldr x30, [x0, #{capacity}]",
        "cmp x1, x30",
        "b.hs 3f",
        "add x0, x0, x1, lsl #4",
        "ldr x0, [x0, #{entries}]",
        "cbz x0, 3f",
        "2:",
        "mrs x1, tpidr_el0",
        "sub x0, x0, x1",
        "ldp x1, x2, [sp]",
        ".cfi_remember_state",
        leave!(),
        "ret",
        ".cfi_restore_state",
        "3:",
        push_registers!(),
        "mov x0, x2",
        "bl {first_use}",
        pop_registers!(),
        "b 2b",
        ".cfi_endproc",
        table = sym thread_table,
        index = const offset_of!(Descriptor, index),
        capacity = const offset_of!(Table, capacity),
        entries = const size_of::<Table>(),
        first_use = sym address_in_this_thread,
    )
}
