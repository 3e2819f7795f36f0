//! NEON intrinsics that are run as the instruction itself.
//!
//! The arguments arrive in `v0`, `v1` and `v2`, and the result is in `v0`. An instruction of a family is listed with
//! its register and size fields clear; any other, whole.

use hotlink_ir::{Architecture, FloatKind, Result, Type, Value};

use super::arithmetic::{Shift, shift_by_constant};
use crate::simplify::target_code::simd::Sign::{self, Signed, Unsigned};
use crate::simplify::target_code::simd::lane_bits;
use crate::simplify::target_code::site::{Site, Table, run_on_vectors};

pub(super) const TABLE: Table = &[
    (&["sshl"], |site| shift(site, Signed, Shift::Plain, 0x0e20_4400)),
    (&["ushl"], |site| shift(site, Unsigned, Shift::Plain, 0x2e20_4400)),
    (&["sqshl"], |site| same_shape(site, 0x0e20_4c00)),
    (&["uqshl"], |site| same_shape(site, 0x2e20_4c00)),
    (&["srshl"], |site| shift(site, Signed, Shift::Rounding, 0x0e20_5400)),
    (&["urshl"], |site| shift(site, Unsigned, Shift::Rounding, 0x2e20_5400)),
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
    (&["frecpx"], |site| same_shape(site, 0x5ea1_f800)),
    (&["frint32z"], |site| same_shape(site, 0x0e21_e800)),
    (&["frint32x"], |site| same_shape(site, 0x2e21_e800)),
    (&["frint64z"], |site| same_shape(site, 0x0e21_f800)),
    (&["frint64x"], |site| same_shape(site, 0x2e21_f800)),
    (&["vcadd.rot90"], |site| complex(site, 0x2e01_e400)),
    (&["vcadd.rot270"], |site| complex(site, 0x2e01_f400)),
    // These add to their destination, so the second argument is in the field of the first source.
    (&["suqadd"], |site| sized(site, 0x0e20_3820)),
    (&["usqadd"], |site| sized(site, 0x2e20_3820)),
    (&["sqrdmlah"], |site| sized(site, 0x2e02_8420)),
    (&["sqrdmlsh"], |site| sized(site, 0x2e02_8c20)),
    (&["sdot"], |site| sized(site, 0x0e02_9420)),
    (&["udot"], |site| sized(site, 0x2e02_9420)),
    (&["usdot"], |site| sized(site, 0x0e02_9c20)),
    (&["smmla"], |site| execute(site, 0x4e82_a420)),
    (&["ummla"], |site| execute(site, 0x6e82_a420)),
    (&["usmmla"], |site| execute(site, 0x4e82_ac20)),
    (&["fmlal"], |site| short_or_long(site, 0x0e22_ec20)),
    (&["fmlal2"], |site| short_or_long(site, 0x2e22_cc20)),
    (&["fmlsl"], |site| short_or_long(site, 0x0ea2_ec20)),
    (&["fmlsl2"], |site| short_or_long(site, 0x2ea2_cc20)),
    (&["bfdot"], |site| short_or_long(site, 0x2e42_fc20)),
    (&["bfmmla"], |site| execute(site, 0x6e42_ec20)),
    (&["bfmlalb"], |site| execute(site, 0x2ec2_fc20)),
    (&["bfmlalt"], |site| execute(site, 0x6ec2_fc20)),
    (&["vcmla.rot0"], |site| complex(site, 0x2e02_c420)),
    (&["vcmla.rot90"], |site| complex(site, 0x2e02_cc20)),
    (&["vcmla.rot180"], |site| complex(site, 0x2e02_d420)),
    (&["vcmla.rot270"], |site| complex(site, 0x2e02_dc20)),
    // The rest have one shape.
    (&["fcvtxn"], |site| execute(site, 0x2e61_6800)),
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
    (&["sm3partw1"], |site| execute(site, 0xce62_c020)),
    (&["sm3partw2"], |site| execute(site, 0xce62_c420)),
    (&["sm3ss1"], |site| execute(site, 0xce41_0800)),
    (&["sm3tt1a"], |site| with_lane_number(site, 0xce42_8020)),
    (&["sm3tt1b"], |site| with_lane_number(site, 0xce42_8420)),
    (&["sm3tt2a"], |site| with_lane_number(site, 0xce42_8820)),
    (&["sm3tt2b"], |site| with_lane_number(site, 0xce42_8c20)),
    (&["sm4e"], |site| execute(site, 0xcec0_8420)),
    (&["sm4ekey"], |site| execute(site, 0xce61_c800)),
];

/// Most counts are constants, and need no instruction of their own.
fn shift(site: &mut Site<'_, '_>, sign: Sign, kind: Shift, word: u32) -> Result<Value> {
    shift_by_constant(site, sign, kind)?.map_or_else(|| same_shape(site, word), Ok)
}

/// An instruction whose sources are the arguments, and have the type of the result.
fn same_shape(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    sized(site, if site.args.len() == 2 { word | 1 << 16 } else { word })
}

/// The same, with one lane of the second argument in place of all.
fn by_lane(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    let [a, b, lane] = site.args()?;
    let lanes = std::iter::repeat_n(site.immediate(lane)? as u32, crate::simplify::lanes::lane_count(site.ty) as usize);
    site.args = [a, crate::simplify::lanes::select_lanes(site.builder, b, lanes)?][..].into();
    same_shape(site, word)
}

/// Fills in the size of the lanes and of the vector. A scalar is the lowest lane of a vector.
fn sized(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    let bits = lane_bits(site.ty)?;
    let word = match site.ty.scalar() {
        Type::F32 | Type::F64 => word | (bits / 64) << 22,
        // Half precision came later, and has other opcodes: one rule for one source, and one for two.
        Type::Float(FloatKind::Half) if site.args.len() == 1 => word | 0x0058_0000,
        Type::Float(FloatKind::Half) => word & !0x0020_c000 | 0x0040_0000,
        Type::Int(_) => word | (bits / 8).ilog2() << 22,
        _ => return Err(site.mismatch()),
    };
    short_or_long(site, word)
}

/// Arithmetic on complex numbers, which gives the size of its floats as that of integers is given.
fn complex(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    short_or_long(site, word | (lane_bits(site.ty)? / 8).ilog2() << 22)
}

/// Fills in the size of the vector.
fn short_or_long(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    execute(site, word | u32::from(site.ty.bits() == 128 || site.ty.scalar().bits() == 64) << 30)
}

/// The last argument is the number of a lane.
fn with_lane_number(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    let [.., lane] = site.args::<4>()?;
    site.args.pop();
    execute(site, word | (site.immediate(lane)? as u32 % 4) << 12)
}

fn execute(site: &mut Site<'_, '_>, word: u32) -> Result<Value> {
    run_on_vectors(site.builder, Architecture::Aarch64, &word.to_le_bytes(), &site.args, site.ty)
}
