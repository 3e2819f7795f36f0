//! What the intrinsics need to know of aarch64.

use super::processor::Processor;

pub(super) const PROCESSOR: Processor = Processor {
    thread_pointer: &[0x40, 0xd0, 0x3b, 0xd5], // mrs x0, tpidr_el0
    cycle_counter: &[0x40, 0xe0, 0x3b, 0xd5],  // mrs x0, cntvct_el0
    stack_pointer: &[0xe0, 0x03, 0x00, 0x91],  // mov x0, sp
    store_preserved_registers: &[
        0x13, 0x50, 0x00, 0xa9, // stp x19, x20, [x0]
        0x15, 0x58, 0x01, 0xa9, // stp x21, x22, [x0, 16]
        0x17, 0x60, 0x02, 0xa9, // stp x23, x24, [x0, 32]
        0x19, 0x68, 0x03, 0xa9, // stp x25, x26, [x0, 48]
        0x1b, 0x70, 0x04, 0xa9, // stp x27, x28, [x0, 64]
    ],
    stack_pointer_names: &["sp"],
    frame_pointer_names: &["x29", "fp"],
    rounding_shift: 22,
    rounding_modes: [3, 0, 1, 2],
    coherent_instruction_cache: false,
};
