//! The x86-64 relocations.

use object::elf::*;

use crate::relocate::{Reference, store, store_i32, store_u32};
use crate::{Relocation, RelocationFault};

/// How far a direct call reaches.
pub(crate) const BRANCH_REACH: usize = 2 << 30;
/// The addend of a branch to the symbol itself: displacements count from the end of the field.
pub(crate) const BRANCH_ADDEND: i64 = -4;

const MOV: u8 = 0x8b;
const LEA: u8 = 0x8d;

pub(crate) fn reference(relocation: &Relocation) -> Option<Reference> {
    Some(match relocation.kind {
        R_X86_64_64 | R_X86_64_32 | R_X86_64_32S | R_X86_64_PC32 | R_X86_64_PC64 => Reference::Direct,
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => Reference::Got,
        R_X86_64_PLT32 => Reference::Branch,
        R_X86_64_TLSGD => Reference::Descriptor,
        _ => return None,
    })
}

/// Whether a GOT relocation is in a `mov r64, [rip + cell]`.
pub(crate) fn can_relax(relocation: &Relocation, code: &[u8]) -> bool {
    let before = code.get(..relocation.offset as usize).and_then(<[u8]>::last_chunk);
    relocation.addend == -4 && matches!(before, Some([0x48 | 0x4c, MOV, modrm]) if modrm & 0xc7 == 0x05)
}

/// Makes a load that [`can_relax`] compute its address, and returns the relocation that it then needs.
pub(crate) fn relax(_kind: u32, code: &mut [u8], offset: usize) -> u32 {
    code[offset - 2] = LEA;
    R_X86_64_PC32
}

/// Makes the field at `place`, with which `field` starts, refer to `value`.
pub(crate) fn patch(kind: u32, field: &mut [u8], place: usize, value: usize) -> Result<(), RelocationFault> {
    match kind {
        R_X86_64_64 => store(field, value.to_le_bytes()),
        R_X86_64_32 => store_u32(field, value),
        R_X86_64_32S => store_i32(field, value),
        R_X86_64_PC64 => store(field, value.wrapping_sub(place).to_le_bytes()),
        _ => store_i32(field, value.wrapping_sub(place)),
    }
}
