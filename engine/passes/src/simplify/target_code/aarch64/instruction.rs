//! NEON intrinsics that are run as the instruction itself.
//!
//! The arguments arrive in `v0`, `v1` and `v2`, and the result is in `v0`. An instruction of a family is listed with
//! its register and size fields clear; any other, whole.

use hotlink_ir::{Architecture, Result, Type, Value};

use crate::machine_code::aarch64_bytes;
use crate::simplify::target_code::simd::lane_bits;
use crate::simplify::target_code::site::{Site, Table, run_on_slots};

pub(super) const TABLE: Table = &[
    (&["sshl"], |site| same_shape(site, 0x0e20_4400)),
    (&["ushl"], |site| same_shape(site, 0x2e20_4400)),
    (&["sqshl"], |site| same_shape(site, 0x0e20_4c00)),
    (&["uqshl"], |site| same_shape(site, 0x2e20_4c00)),
    (&["srshl"], |site| same_shape(site, 0x0e20_5400)),
    (&["urshl"], |site| same_shape(site, 0x2e20_5400)),
    (&["sqrshl"], |site| same_shape(site, 0x0e20_5c00)),
    (&["uqrshl"], |site| same_shape(site, 0x2e20_5c00)),
    (&["shsub"], |site| same_shape(site, 0x0e20_2400)),
    (&["uhsub"], |site| same_shape(site, 0x2e20_2400)),
    (&["sqdmulh"], |site| same_shape(site, 0x0e20_b400)),
    (&["sqrdmulh"], |site| same_shape(site, 0x2e20_b400)),
    (&["sqdmulh.lane", "sqdmulh.laneq"], |site| by_lane(site, 0x0e20_b400)),
    (&["sqrdmulh.lane", "sqrdmulh.laneq"], |site| by_lane(site, 0x2e20_b400)),
    (&["pmul"], |site| same_shape(site, 0x2e20_9c00)),
    (&["sqabs"], |site| same_shape(site, 0x0e20_7800)),
    (&["sqneg"], |site| same_shape(site, 0x2e20_7800)),
    (&["cls"], |site| same_shape(site, 0x0e20_4800)),
    (&["urecpe"], |site| same_shape(site, 0x0ea1_c800)),
    (&["ursqrte"], |site| same_shape(site, 0x2ea1_c800)),
    (&["fmulx"], |site| same_shape(site, 0x0e20_dc00)),
    (&["frecps"], |site| same_shape(site, 0x0e20_fc00)),
    (&["frsqrts"], |site| same_shape(site, 0x0ea0_fc00)),
    (&["frecpe"], |site| same_shape(site, 0x0ea1_d800)),
    (&["frsqrte"], |site| same_shape(site, 0x2ea1_d800)),
    // These add to their destination, so the second argument is in the field of the first source.
    (&["suqadd"], |site| sized(site, 0x0e20_3820)),
    (&["usqadd"], |site| sized(site, 0x2e20_3820)),
    (&["sqrdmlah"], |site| sized(site, 0x2e02_8420)),
    (&["sqrdmlsh"], |site| sized(site, 0x2e02_8c20)),
    (&["sdot"], |site| sized(site, 0x0e02_9420)),
    (&["udot"], |site| sized(site, 0x2e02_9420)),
    (&["pmull"], |site| execute(site, 0x0e21_e000)),
    (&["pmull64"], |site| execute(site, 0x0ee1_e000)),
    (&["vcvtfp2hf"], |site| execute(site, 0x0e21_6800)),
    (&["vcvthf2fp"], |site| execute(site, 0x0e21_7800)),
    (&["aese"], |site| execute(site, 0x4e28_4820)),
    (&["aesd"], |site| execute(site, 0x4e28_5820)),
    (&["aesmc"], |site| execute(site, 0x4e28_6800)),
    (&["aesimc"], |site| execute(site, 0x4e28_7800)),
    (&["sha1c"], |site| execute(site, 0x5e02_0020)),
    (&["sha1p"], |site| execute(site, 0x5e02_1020)),
    (&["sha1m"], |site| execute(site, 0x5e02_2020)),
    (&["sha1su0"], |site| execute(site, 0x5e02_3020)),
    (&["sha1h"], |site| execute(site, 0x5e28_0800)),
    (&["sha1su1"], |site| execute(site, 0x5e28_1820)),
    (&["sha256h"], |site| execute(site, 0x5e02_4020)),
    (&["sha256h2"], |site| execute(site, 0x5e02_5020)),
    (&["sha256su0"], |site| execute(site, 0x5e28_2820)),
    (&["sha256su1"], |site| execute(site, 0x5e02_6020)),
    (&["sha512h"], |site| execute(site, 0xce62_8020)),
    (&["sha512h2"], |site| execute(site, 0xce62_8420)),
    (&["sha512su0"], |site| execute(site, 0xcec0_8020)),
    (&["sha512su1"], |site| execute(site, 0xce62_8820)),
];

/// An instruction whose sources are the arguments, and have the type of the result.
fn same_shape(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    sized(site, if site.args.len() == 2 { word | 1 << 16 } else { word })
}

/// The same, with one lane of the second argument in place of all.
fn by_lane(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    let [a, b, lane] = site.args()?;
    let lanes = std::iter::repeat_n(site.immediate(lane)? as u32, crate::lanes::lane_count(site.ty) as usize);
    site.args = [a, crate::lanes::select_lanes(site.builder, b, lanes)?][..].into();
    same_shape(site, word)
}

/// Fills in the size of the lanes and of the vector. A scalar is the lowest lane of a vector.
fn sized(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    let bits = lane_bits(site.ty)?;
    let size = match site.ty.scalar() {
        Type::Int(_) => (bits / 8).ilog2(),
        Type::F32 | Type::F64 => bits / 64,
        _ => return Err(site.mismatch()),
    };
    execute(site, word | size << 22 | u32::from(site.ty.bits() == 128 || bits == 64) << 30)
}

fn execute(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    const STORE_Q0: u32 = 0x3d80_0000;
    let mut words = Vec::new();
    for (number, &arg) in (0..).zip(&site.args) {
        // `ldr s`, `ldr d` or `ldr q`, whose offset counts in its own size. The rest of the register is cleared.
        let (load, per_slot) = match site.builder.ty(arg).bits() {
            32 if number < 3 => (0xbd40_0000, 4),
            64 if number < 3 => (0xfd40_0000, 2),
            128 if number < 3 => (0x3dc0_0000, 1),
            _ => return Err(site.mismatch()),
        };
        words.push(load | (number * per_slot) << 10 | number);
    }
    words.extend([word, STORE_Q0]);
    Ok(run_on_slots(site.builder, Architecture::Aarch64, &aarch64_bytes(&words), &site.args, &[site.ty])?[0])
}
