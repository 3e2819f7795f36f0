//! The tests' machine code for aarch64, in the forms that Cranelift emits.

use std::arch::asm;

use hotlink_runtime::{Target, ThreadLocal};
use object::elf::*;

use crate::harness::{Blob, runtime};

macro_rules! address_of {
    ($register:literal, $label:literal) => {
        concat!("adrp ", $register, ", ", $label, "\nadd ", $register, ", ", $register, ", :lo12:", $label)
    };
}

pub(crate) const ABSOLUTE_64: u32 = R_AARCH64_ABS64;
pub(crate) const ABSOLUTE_32: u32 = R_AARCH64_ABS32;
pub(crate) const RELATIVE_32: u32 = R_AARCH64_PREL32;
pub(crate) const RELATIVE_64: u32 = R_AARCH64_PREL64;

/// The return address column, and the instructions of the CIE.
pub(crate) const RETURN_ADDRESS: u8 = 30;
pub(crate) const FRAME_AT_ENTRY: &[u8] = &[0x0c, 31, 0];
/// The instructions of the FDE of [`call_argument`].
pub(crate) const FRAME_OF_CALLER: &[u8] = &[0x44, 0x0e, 16, 0x9d, 2, 0x9e, 1];

pub(crate) fn constant(value: u32) -> Blob {
    Blob::new([assemble!("ldr w0, . + 8", "ret"), value.to_le_bytes().to_vec()].concat())
}

/// Returns what the GOT holds for `target`.
pub(crate) fn load_from_got(target: Target) -> Blob {
    Blob::new(assemble!(".inst 0x90000005 // adrp x5", "ldr x0, [x5]", "ret"))
        .refer(0, R_AARCH64_ADR_GOT_PAGE, target, 0)
        .refer(4, R_AARCH64_LD64_GOT_LO12_NC, target, 0)
}

pub(crate) fn is_relaxed(load_from_got: &[u8]) -> bool {
    load_from_got[7] == 0x91
}

/// Returns the address of a near target, plus 5.
pub(crate) fn compute_address(target: Target) -> Blob {
    Blob::new(assemble!(".inst 0x90000000 // adrp x0", "add x0, x0, 0", "ret"))
        .refer(0, R_AARCH64_ADR_PREL_PG_HI21, target, 5)
        .refer(4, R_AARCH64_ADD_ABS_LO12_NC, target, 5)
}

/// Calls `first` and jumps to `second`, with direct branches.
pub(crate) fn call_then_jump(first: Target, second: Target) -> Blob {
    Blob::new(assemble!(
        "stp x29, x30, [sp, -16]!",
        ".inst 0x94000000 // bl",
        "ldp x29, x30, [sp], 16",
        ".inst 0x14000000 // b"
    ))
    .refer(4, R_AARCH64_CALL26, first, 0)
    .refer(12, R_AARCH64_JUMP26, second, 0)
}

/// Calls its first argument with its second and third, from a frame of its own.
pub(crate) fn call_argument() -> Blob {
    Blob::new(assemble!(
        "stp x29, x30, [sp, -16]!",
        "mov x3, x0",
        "mov x0, x1",
        "mov x1, x2",
        "blr x3",
        "ldp x29, x30, [sp], 16",
        "ret"
    ))
}

/// Changes only `x0` and `x17`.
pub(crate) fn thread_local_address(variable: ThreadLocal) -> Blob {
    let code = assemble!(
        "stp x29, x30, [sp, -16]!",
        ".inst 0x90000000 // adrp x0",
        "ldr x17, [x0]",
        "add x0, x0, 0",
        "blr x17",
        "mrs x17, tpidr_el0",
        "add x0, x0, x17",
        "ldp x29, x30, [sp], 16",
        "ret",
    );
    let kinds =
        [R_AARCH64_TLSDESC_ADR_PAGE21, R_AARCH64_TLSDESC_LD64_LO12, R_AARCH64_TLSDESC_ADD_LO12, R_AARCH64_TLSDESC_CALL];
    (1..)
        .zip(kinds)
        .fold(Blob::new(code), |blob, (index, kind)| blob.refer(4 * index, kind, Target::ThreadLocal(variable), 0))
}

/// The words that [`call_with_registers`] loads before its call and stores after it.
pub(crate) const REGISTER_WORDS: usize = 16 + 32 * 2;

/// Calls `function` with `x0` to `x15` and all vector registers taken from `registers`.
pub(crate) fn call_with_registers(function: usize, registers: &mut [u64; REGISTER_WORDS]) {
    macro_rules! each_register {
        ($instruction:literal) => {
            concat!(
                ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n",
                $instruction,
                " x\\n, [x20, 8 * \\n]\n.endr\n",
                ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n",
                $instruction,
                " q\\n, [x20, 128 + 16 * \\n]\n.endr",
            )
        };
    }
    unsafe {
        asm!(
            each_register!("ldr"), "blr x21", each_register!("str"),
            in("x20") registers.as_mut_ptr(), in("x21") function, clobber_abi("C"),
        );
    }
}

pub(crate) fn only_return() -> Blob {
    Blob::new(assemble!("ret"))
}

pub(crate) fn overwrite_registers() {
    call_with_registers(overwritten as *const () as usize, &mut [u64::MAX; REGISTER_WORDS]);
    extern "C" fn overwritten() {}
}

#[test]
fn the_thread_local_resolver_keeps_every_register() {
    let runtime = runtime();
    let variable = runtime.new_thread_local(100, 8).unwrap();
    unsafe { runtime.set_thread_local_image(variable, &[1; 100], &[]) }.unwrap();
    let function = thread_local_address(variable).place(&runtime).address();
    for _first_use_and_then_second in 0..2 {
        let before = std::array::from_fn(|index| !(index as u64));
        let mut after = before;
        call_with_registers(function, &mut after);
        assert_eq!(after[0] as usize, unsafe { runtime.thread_local_address(variable) }.unwrap());
        assert_eq!(before[1..], after[1..]);
    }
}
