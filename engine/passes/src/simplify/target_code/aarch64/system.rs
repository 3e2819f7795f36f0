//! Intrinsics on general registers and on the processor's state, and the encodings they share with assembly.

use hotlink_ir::{Architecture, Result, Type, Value};

use crate::simplify::machine_code::aarch64_bytes;
use crate::simplify::target_code::site::{Site, Table, run_on_slots, run_on_vectors};

// A barrier has its option in bits 8 to 11.
pub(super) const CLREX: u32 = 0xd503_3f5f;
pub(super) const DSB: u32 = 0xd503_309f;
pub(super) const DMB: u32 = 0xd503_30bf;
pub(super) const ISB: u32 = 0xd503_30df;
pub(super) const BRK: u32 = 0xd420_0000;
// These move between `x0` and the system register whose fields are added.
pub(super) const MRS: u32 = 0xd530_0000;
pub(super) const MSR: u32 = 0xd510_0000;
pub(super) const FPCR: u32 = system_register(3, 4, 4, 0);
pub(super) const FPSR: u32 = system_register(3, 4, 4, 1);

/// The fields that name the system register `S3_op1_Cn_Cm_op2`.
pub(super) const fn system_register(op1: u32, n: u32, m: u32, op2: u32) -> u32 {
    1 << 19 | op1 << 16 | n << 12 | m << 8 | op2 << 5
}

/// The hint with this number, unless it is one that works on the return address or on other registers.
pub(super) fn hint(number: u64) -> Option<u32> {
    matches!(number, 0..=6 | 16..=22 | 32..=38).then_some(0xd503_201f | (number as u32) << 5)
}

pub(super) const TABLE: Table = &[
    (&["hint"], |site| with_immediate(site, hint)),
    (&["dsb"], |site| with_immediate(site, |option| barrier(DSB, option))),
    (&["dmb"], |site| with_immediate(site, |option| barrier(DMB, option))),
    (&["isb"], |site| with_immediate(site, |option| barrier(ISB, option))),
    (&["break"], |site| with_immediate(site, breakpoint)),
    (&["clrex"], |site| run::<0>(site, CLREX)),
    (&["prefetch"], |site| site.nothing()),
    (&["get.fpcr"], |site| run::<0>(site, MRS | FPCR)),
    (&["set.fpcr"], |site| run::<1>(site, MSR | FPCR)),
    (&["get.fpsr"], |site| run::<0>(site, MRS | FPSR)),
    (&["set.fpsr"], |site| run::<1>(site, MSR | FPSR)),
    // The instruction of that name, on (w0, w0, w1) or the x registers.
    (&["crc32b"], |site| run::<2>(site, 0x1ac1_4000)),
    (&["crc32h"], |site| run::<2>(site, 0x1ac1_4400)),
    (&["crc32w"], |site| run::<2>(site, 0x1ac1_4800)),
    (&["crc32x"], |site| run::<2>(site, 0x9ac1_4c00)),
    (&["crc32cb"], |site| run::<2>(site, 0x1ac1_5000)),
    (&["crc32ch"], |site| run::<2>(site, 0x1ac1_5400)),
    (&["crc32cw"], |site| run::<2>(site, 0x1ac1_5800)),
    (&["crc32cx"], |site| run::<2>(site, 0x9ac1_5c00)),
    (&["cls"], |site| run::<1>(site, 0x5ac0_1400)),
    (&["cls64"], |site| run::<1>(site, 0xdac0_1400)),
    (&["fjcvtzs"], |site| {
        let code = aarch64_bytes(&[0x1e7e_0000, 0x9e67_0000]); // fjcvtzs w0, d0; fmov d0, x0
        run_on_vectors(site.builder, Architecture::Aarch64, &code, &site.args, site.ty)
    }),
    (&["rndr"], |site| random(site, system_register(3, 2, 4, 0))),
    (&["rndrrs"], |site| random(site, system_register(3, 2, 4, 1))),
];

pub(super) fn barrier(kind: u32, option: u64) -> Option<u32> {
    (option < 16).then_some(kind | (option as u32) << 8)
}

pub(super) fn breakpoint(comment: u64) -> Option<u32> {
    Some(BRK | u32::from(u16::try_from(comment).ok()?) << 5)
}

fn run<const N: usize>(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    site.run::<N>(Architecture::Aarch64, &word.to_le_bytes())
}

/// A random number, and whether there was none to be had.
fn random(site: &mut Site<'_, '_>, register: u32) -> Result<Value> {
    // mrs x1, register; cset w2, eq; str x1, [x0]; str x2, [x0, #16]
    let code = aarch64_bytes(&[MRS | register | 1, 0x1a9f_17e2, 0xf900_0001, 0xf900_0802]);
    let mut outputs = run_on_slots(site.builder, Architecture::Aarch64, &code, &[], &[Type::I64; 2])?;
    outputs[1] = site.builder.resize(outputs[1], Type::I1, false);
    Ok(site.structure(&outputs))
}

fn with_immediate(site: &mut Site<'_, '_>, encode: fn(u64) -> Option<u32>) -> Result<Value> {
    let [immediate] = site.args()?;
    let word = encode(site.immediate(immediate)?).ok_or_else(|| site.mismatch())?;
    site.args.clear();
    run::<0>(site, word)
}
