//! The aarch64 relocations.

use object::elf::*;

use crate::relocate::{Reference, store, store_i32, store_u32};
use crate::{Relocation, RelocationFault};

/// How far a direct call reaches.
pub(crate) const BRANCH_REACH: usize = 128 << 20;
/// The addend of a branch to the symbol itself.
pub(crate) const BRANCH_ADDEND: i64 = 0;

/// Newer than the `object` crate's list. It is for data, where no veneer can be added.
pub(super) const PLT32: u32 = 314;

pub(super) const ADD_IMMEDIATE: u32 = 0x9100_0000;
/// The `Rn` and `Rd` fields of an instruction.
const REGISTERS: u32 = 0x3ff;

pub(crate) fn reference(relocation: &Relocation) -> Option<Reference> {
    Some(match relocation.kind {
        R_AARCH64_ABS64 | R_AARCH64_ABS32 | R_AARCH64_PREL64 | R_AARCH64_PREL32 | PLT32 => Reference::Direct,
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADD_ABS_LO12_NC => Reference::Direct,
        R_AARCH64_LDST8_ABS_LO12_NC | R_AARCH64_LDST16_ABS_LO12_NC | R_AARCH64_LDST32_ABS_LO12_NC => Reference::Direct,
        R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LDST128_ABS_LO12_NC => Reference::Direct,
        R_AARCH64_MOVW_UABS_G0_NC | R_AARCH64_MOVW_UABS_G1_NC | R_AARCH64_MOVW_UABS_G2_NC => Reference::Direct,
        R_AARCH64_MOVW_UABS_G3 | R_AARCH64_LD_PREL_LO19 => Reference::Direct,
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 | R_AARCH64_CONDBR19 | R_AARCH64_TSTBR14 => Reference::Branch,
        // For the rest, an addend would ask for a cell or a descriptor of its own.
        _ if relocation.addend != 0 => return None,
        R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC => Reference::Got,
        R_AARCH64_TLSDESC_ADR_PAGE21 | R_AARCH64_TLSDESC_LD64_LO12 => Reference::Descriptor,
        R_AARCH64_TLSDESC_ADD_LO12 | R_AARCH64_TLSDESC_CALL => Reference::Descriptor,
        _ => return None,
    })
}

/// Whether a GOT relocation can be relaxed. Both of a pair are or neither, as they have the same target.
pub(crate) fn can_relax(_: &Relocation, _code: &[u8]) -> bool {
    true
}

/// Turns one half of `adrp; ldr` into that of `adrp; add`, and returns the relocation that it then needs.
pub(crate) fn relax(kind: u32, code: &mut [u8], offset: usize) -> u32 {
    if kind == R_AARCH64_ADR_GOT_PAGE {
        return R_AARCH64_ADR_PREL_PG_HI21;
    }
    if let Some(load) = code.get_mut(offset..).and_then(<[u8]>::first_chunk_mut) {
        *load = (ADD_IMMEDIATE | u32::from_le_bytes(*load) & REGISTERS).to_le_bytes();
    }
    R_AARCH64_ADD_ABS_LO12_NC
}

/// Makes the field at `place`, with which `field` starts, refer to `value`.
pub(crate) fn patch(kind: u32, field: &mut [u8], place: usize, value: usize) -> Result<(), RelocationFault> {
    let distance = value.wrapping_sub(place);
    match kind {
        R_AARCH64_ABS64 => store(field, value.to_le_bytes()),
        R_AARCH64_ABS32 => store_u32(field, value).or_else(|_| store_i32(field, value)),
        R_AARCH64_PREL64 => store(field, distance.to_le_bytes()),
        R_AARCH64_PREL32 | PLT32 => store_i32(field, distance),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => words(field, distance, 26, 0),
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => words(field, distance, 19, 5),
        R_AARCH64_TSTBR14 => words(field, distance, 14, 5),
        R_AARCH64_MOVW_UABS_G0_NC => halfword(field, value),
        R_AARCH64_MOVW_UABS_G1_NC => halfword(field, value >> 16),
        R_AARCH64_MOVW_UABS_G2_NC => halfword(field, value >> 32),
        R_AARCH64_MOVW_UABS_G3 => halfword(field, value >> 48),
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_GOT_PAGE | R_AARCH64_TLSDESC_ADR_PAGE21 => {
            require(fits(page_distance(place, value), 33))?;
            insert(field, adrp_immediate(usize::MAX), adrp_immediate(page_distance(place, value)))
        }
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC | R_AARCH64_TLSDESC_ADD_LO12 => {
            low_bits(field, value, 1)
        }
        R_AARCH64_LDST16_ABS_LO12_NC => low_bits(field, value, 2),
        R_AARCH64_LDST32_ABS_LO12_NC => low_bits(field, value, 4),
        R_AARCH64_LDST64_ABS_LO12_NC | R_AARCH64_LD64_GOT_LO12_NC | R_AARCH64_TLSDESC_LD64_LO12 => {
            low_bits(field, value, 8)
        }
        R_AARCH64_LDST128_ABS_LO12_NC => low_bits(field, value, 16),
        R_AARCH64_TLSDESC_CALL => Ok(()),
        _ => Err(RelocationFault::Unsupported),
    }
}

pub(super) fn page_distance(from: usize, to: usize) -> usize {
    (to & !0xfff).wrapping_sub(from & !0xfff)
}

pub(super) fn adrp_immediate(page_distance: usize) -> u32 {
    let pages = (page_distance >> 12) as u32;
    (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5
}

pub(super) fn branch_immediate(distance: usize) -> u32 {
    (distance >> 2) as u32 & 0x3ff_ffff
}

/// The immediate of an `add`, or of an access of `size` bytes, for the offset of `address` in its page.
pub(super) fn offset_immediate(address: usize, size: usize) -> u32 {
    (((address & 0xfff) / size) as u32) << 10
}

/// Stores `distance` as a number of instructions, in `bits` bits from bit `shift` up.
fn words(field: &mut [u8], distance: usize, bits: u32, shift: u32) -> Result<(), RelocationFault> {
    require(distance.is_multiple_of(4) && fits(distance, bits + 2))?;
    let mask = (1 << bits) - 1;
    insert(field, mask << shift, ((distance >> 2) as u32 & mask) << shift)
}

fn halfword(field: &mut [u8], value: usize) -> Result<(), RelocationFault> {
    insert(field, 0xffff << 5, u32::from(value as u16) << 5)
}

fn low_bits(field: &mut [u8], address: usize, size: usize) -> Result<(), RelocationFault> {
    require(address.is_multiple_of(size))?;
    insert(field, offset_immediate(usize::MAX, 1), offset_immediate(address, size))
}

fn insert(field: &mut [u8], mask: u32, bits: u32) -> Result<(), RelocationFault> {
    let instruction = field.first_chunk_mut().ok_or(RelocationFault::OutOfBounds)?;
    *instruction = (u32::from_le_bytes(*instruction) & !mask | bits).to_le_bytes();
    Ok(())
}

/// Whether `value` is a signed number of that many bits.
fn fits(value: usize, bits: u32) -> bool {
    matches!(value as isize >> (bits - 1), 0 | -1)
}

fn require(in_range: bool) -> Result<(), RelocationFault> {
    if in_range { Ok(()) } else { Err(RelocationFault::OutOfRange) }
}
