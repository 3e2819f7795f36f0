//! The tests' machine code for x86-64, in the forms that Cranelift emits.

use std::arch::asm;

use hotlink_runtime::{Target, ThreadLocal, tls_get_addr};
use object::elf::*;

use crate::harness::Blob;

macro_rules! address_of {
    ($register:literal, $label:literal) => {
        concat!("lea ", $register, ", [rip + ", $label, "]")
    };
}

pub(crate) const ABSOLUTE_64: u32 = R_X86_64_64;
pub(crate) const ABSOLUTE_32: u32 = R_X86_64_32;
pub(crate) const RELATIVE_32: u32 = R_X86_64_PC32;
pub(crate) const RELATIVE_64: u32 = R_X86_64_PC64;

/// The return address column, and the instructions of the CIE.
pub(crate) const RETURN_ADDRESS: u8 = 16;
pub(crate) const FRAME_AT_ENTRY: &[u8] = &[0x0c, 7, 8, 0x90, 1];
/// The instructions of the FDE of [`call_argument`].
pub(crate) const FRAME_OF_CALLER: &[u8] = &[0x41, 0x0e, 16, 0x86, 2, 0x43, 0x0d, 6];

pub(crate) fn constant(value: u32) -> Blob {
    Blob::new([&[0xb8][..], &value.to_le_bytes(), &[0xc3]].concat())
}

/// Returns what the GOT holds for `target`.
pub(crate) fn load_from_got(target: Target) -> Blob {
    Blob::new(assemble!("mov rax, [rip + 0]", "ret")).refer(3, R_X86_64_GOTPCREL, target, -4)
}

pub(crate) fn is_relaxed(load_from_got: &[u8]) -> bool {
    load_from_got[1] == 0x8d
}

/// Returns the address of a near target, plus 5.
pub(crate) fn compute_address(target: Target) -> Blob {
    Blob::new(assemble!("lea rax, [rip + 0]", "ret")).refer(3, R_X86_64_PC32, target, 5 - 4)
}

/// Calls `first` and jumps to `second`, with direct branches.
pub(crate) fn call_then_jump(first: Target, second: Target) -> Blob {
    Blob::new(assemble!("push rax", ".byte 0xe8, 0, 0, 0, 0", "pop rcx", "mov rdi, rax", ".byte 0xe9, 0, 0, 0, 0"))
        .refer(2, R_X86_64_PLT32, first, -4)
        .refer(11, R_X86_64_PLT32, second, -4)
}

/// Calls its first argument with its second and third, from a frame of its own.
pub(crate) fn call_argument() -> Blob {
    Blob::new(assemble!(
        "push rbp",
        "mov rbp, rsp",
        "mov rax, rdi",
        "mov rdi, rsi",
        "mov rsi, rdx",
        "call rax",
        "pop rbp",
        "ret"
    ))
}

pub(crate) fn thread_local_address(variable: ThreadLocal) -> Blob {
    Blob::new(assemble!(
        "push rbp",
        ".byte 0x66",
        "lea rdi, [rip + 0]",
        ".byte 0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0",
        "pop rbp",
        "ret"
    ))
    .refer(5, R_X86_64_TLSGD, Target::ThreadLocal(variable), -4)
    .refer(13, R_X86_64_PLT32, Target::Address(tls_get_addr()), -4)
}

/// The words that [`call_with_registers`] loads before its call and stores after it.
pub(crate) const REGISTER_WORDS: usize = 8 + 8 * 8;

/// Calls `function`, which must only return, with the argument registers at their full width taken from `registers`.
pub(crate) fn call_with_registers(function: usize, registers: &mut [u64; REGISTER_WORDS]) {
    macro_rules! with_vectors {
        ($move:literal, $vector:literal) => {
            unsafe {
                asm!(
                    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                    concat!($move, " ", $vector, "\\n, [r12 + 64 + 64 * \\n]"),
                    ".endr",
                    "mov rax, [r12]", "mov rdi, [r12 + 8]", "mov rsi, [r12 + 16]", "mov rdx, [r12 + 24]",
                    "mov rcx, [r12 + 32]", "mov r8, [r12 + 40]", "mov r9, [r12 + 48]", "mov r10, [r12 + 56]",
                    "call r13",
                    "mov [r12], rax", "mov [r12 + 8], rdi", "mov [r12 + 16], rsi", "mov [r12 + 24], rdx",
                    "mov [r12 + 32], rcx", "mov [r12 + 40], r8", "mov [r12 + 48], r9", "mov [r12 + 56], r10",
                    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                    concat!($move, " [r12 + 64 + 64 * \\n], ", $vector, "\\n"),
                    ".endr",
                    in("r12") registers.as_mut_ptr(), in("r13") function, clobber_abi("C"),
                )
            }
        };
    }
    match (is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("avx")) {
        (true, _) => with_vectors!("vmovups", "zmm"),
        (_, true) => with_vectors!("vmovups", "ymm"),
        _ => with_vectors!("movups", "xmm"),
    }
}

pub(crate) fn only_return() -> Blob {
    Blob::new(assemble!("ret"))
}

pub(crate) fn overwrite_registers() {
    unsafe {
        asm!(".irp r, rax, rdi, rsi, rdx, rcx, r8, r9, r10", "mov \\r, -1", ".endr", clobber_abi("C"));
        asm!(".irp n, 0, 1, 2, 3, 4, 5, 6, 7", "xorps xmm\\n, xmm\\n", ".endr", clobber_abi("C"));
        if is_x86_feature_detected!("avx") {
            asm!("vzeroall", clobber_abi("C"));
        }
    }
}
