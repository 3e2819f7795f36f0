//! The x86-64 assembly that saves registers and changes stacks. All of it can be unwound through.

use std::arch::naked_asm;
use std::ffi::c_void;

use crate::calls::{Entry, first_call};

/// Starts a function with a frame record.
macro_rules! enter {
    () => {
        ".cfi_startproc
        push rbp
        .cfi_def_cfa_offset 16
        .cfi_offset rbp, -16
        mov rbp, rsp
        .cfi_def_cfa_register rbp"
    };
}

/// Saves `components` of the vector and x87 units in `save_area` more bytes of stack, and changes `rax` and `rdx`.
/// `xsave` writes only some bits of its header, and `xrstor` demands that the rest be zero.
macro_rules! save_vectors {
    () => {
        "sub rsp, {save_area}
        and rsp, -64
        .if {xsave}
        xor edx, edx
        .irp offset, 512, 520, 528, 536, 544, 552, 560, 568
        mov [rsp + \\offset], rdx
        .endr
        mov eax, {components}
        xsave64 [rsp]
        .else
        fxsave64 [rsp]
        .endif"
    };
}

/// Loads what `save_vectors!` saved, and changes `rax` and `rdx`.
macro_rules! restore_vectors {
    () => {
        ".if {xsave}
        xor edx, edx
        mov eax, {components}
        xrstor64 [rsp]
        .else
        fxrstor64 [rsp]
        .endif"
    };
}

pub(super) use {enter, restore_vectors, save_vectors};

/// The `xsave` components that can hold arguments or modes: x87, SSE, and the upper parts of ymm0-15 and zmm0-15.
const COMPONENTS: u32 = 0b100_0111;
/// They end at byte 1,664 on Intel's processors, and earlier on AMD's.
const SAVE_AREA: usize = 2048;
const DEFAULT_MXCSR: u32 = 0x1f80;

/// Where a lazy entry goes, with its slot's address in `r11`.
pub(super) fn trampoline_address() -> usize {
    let trampoline = if is_x86_feature_detected!("xsave") { trampoline::<1> } else { trampoline::<0> };
    trampoline as *const () as usize
}

/// Calls [`first_call`] and jumps where it says, with everything but `r11` and the flags as it was.
#[unsafe(naked)]
unsafe extern "C" fn trampoline<const XSAVE: u8>() {
    naked_asm!(
        enter!(),
        ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10",
        "push \\register",
        ".endr",
        "push {default_mxcsr}",
        save_vectors!(),
        "fninit",
        "ldmxcsr [rbp - 72]",
        "mov rdi, r11",
        "mov rsi, [rbp + 8]",
        "call {first_call}",
        "mov r11, rax",
        restore_vectors!(),
        "lea rsp, [rbp - 64]",
        ".irp register, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp",
        "pop \\register",
        ".endr",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "jmp r11",
        ".cfi_endproc",
        xsave = const XSAVE,
        components = const COMPONENTS,
        save_area = const SAVE_AREA,
        default_mxcsr = const DEFAULT_MXCSR,
        first_call = sym first_call,
    )
}

pub(crate) const DEFAULT_FLOAT_STATE: u64 = DEFAULT_MXCSR as u64;

/// Sets the modes and flags of the vector unit, and gives the old ones. Rust does not use the x87 unit.
#[unsafe(naked)]
pub(crate) extern "C" fn swap_float_state(new: u64) -> u64 {
    naked_asm!("stmxcsr [rsp - 8]", "mov eax, [rsp - 8]", "mov [rsp - 8], edi", "ldmxcsr [rsp - 8]", "ret")
}

/// Calls `entry(argument)` with the stack pointer at `top`.
#[unsafe(naked)]
pub(crate) unsafe extern "C-unwind" fn call_on_stack(argument: *mut c_void, entry: Entry, top: usize) {
    naked_asm!(
        enter!(),
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_endproc",
    )
}

/// Calls `entry(argument)`, after storing in `landing` a value with which [`land`] makes this function return.
#[unsafe(naked)]
pub(crate) unsafe extern "C-unwind" fn call_with_landing(argument: *mut c_void, entry: Entry, landing: *mut usize) {
    naked_asm!(
        ".cfi_startproc",
        ".irp register, rbp, rbx, r12, r13, r14, r15",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".cfi_rel_offset \\register, 0",
        ".endr",
        "mov [rdx], rsp",
        "lea rbp, [rsp + 40]",
        "sub rsp, 8",
        ".cfi_adjust_cfa_offset 8",
        "call rsi",
        "lea rdi, [rsp + 8]",
        "jmp {land}",
        ".cfi_endproc",
        land = sym land,
    )
}

/// Returns from the [`call_with_landing`] that stored `landing`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn land(landing: usize) -> ! {
    naked_asm!("mov rsp, rdi", ".irp register, r15, r14, r13, r12, rbx, rbp", "pop \\register", ".endr", "ret")
}
