//! What the intrinsics need to know of x86-64.

use super::processor::Processor;

pub(super) const PROCESSOR: Processor = Processor {
    thread_pointer: &[0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0], // mov rax, fs:[0]
    cycle_counter: &[
        0x0f, 0x31, // rdtsc
        0x48, 0xc1, 0xe2, 0x20, // shl rdx, 32
        0x48, 0x09, 0xd0, // or rax, rdx
    ],
    // Rounding up steps over the return address, if this code was called.
    stack_pointer: &[
        0x48, 0x8d, 0x44, 0x24, 0x08, // lea rax, [rsp + 8]
        0x48, 0x83, 0xe0, 0xf0, // and rax, -16
    ],
    store_preserved_registers: &[
        0x48, 0x89, 0x1f, // mov [rdi], rbx
        0x4c, 0x89, 0x67, 0x08, // mov [rdi + 8], r12
        0x4c, 0x89, 0x6f, 0x10, // mov [rdi + 16], r13
        0x4c, 0x89, 0x77, 0x18, // mov [rdi + 24], r14
        0x4c, 0x89, 0x7f, 0x20, // mov [rdi + 32], r15
    ],
    stack_pointer_names: &["rsp"],
    frame_pointer_names: &["rbp"],
    rounding_shift: 10,
    rounding_modes: [3, 0, 2, 1],
    coherent_instruction_cache: true,
};

/// Whether a function's `"target-features"` give it a fused multiply-add.
pub(super) fn has_fma(features: &str) -> bool {
    features.split(',').any(|feature| matches!(feature, "+fma" | "+fma4" | "+avx512f"))
}
