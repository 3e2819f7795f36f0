//! Turns a function's `.eh_frame` fragment into a CIE that says everything, for a fixed-size FDE to point to.
//!
//! An unwinder runs a CIE's instructions and then the FDE's, as one program. The FDE directly follows its CIE, so it
//! is enough to overwrite the FDE's header with `DW_CFA_nop`, which is zero, and lengthen the CIE.

use crate::{Error, Result};

/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`.
pub(super) const PCREL_SDATA4: u8 = 0x1b;

/// What a table entry needs to point to.
#[derive(Clone, Copy)]
pub(crate) struct Unwind {
    pub(super) cie: usize,
    pub(super) lsda: Option<usize>,
}

/// Folds the fragment at `offset` in relocated bytes, which will run at `address`. Its function starts at `code`.
pub(crate) fn fold_fragment(bytes: &mut [u8], address: usize, code: usize, offset: usize) -> Result<Unwind> {
    fold(bytes, address, code, offset).ok_or(Error::UnwindTable)
}

/// Folds a fragment that has been copied away from its function, in which it was at `offset`. Fails if it holds a pointer
/// that would no longer be right: to a personality routine or an LSDA.
pub(super) fn fold_detached(fragment: &mut [u8], offset: usize) -> Option<()> {
    require(fragment.get(9..12)? == b"zR\0")?;
    fold(fragment, offset, 0, 0).map(drop)
}

/// `bytes` lie at `address`, and the code at `code`.
fn fold(bytes: &mut [u8], address: usize, code: usize, cie: usize) -> Option<Unwind> {
    let mut reader = Reader { bytes, position: cie };
    let fde = reader.record_end()?;
    let has_lsda = read_cie(&mut reader)?;
    require(reader.position <= fde)?;

    reader.position = fde;
    let end = reader.record_end()?;
    require(reader.u32()? as usize == fde + 4 - cie && reader.pointer(address)? == Some(code))?;
    let _code_length = reader.u32()?;
    let instructions = reader.leb128()?.checked_add(reader.position).filter(|&start| start <= end)?;
    let lsda = if has_lsda { reader.pointer(address)? } else { None };
    reader.position = end;
    require(reader.u32()? == 0)?;

    bytes[fde..instructions].fill(0);
    bytes[cie..cie + 4].copy_from_slice(&u32::try_from(end - cie - 4).ok()?.to_le_bytes());
    Some(Unwind { cie: address + cie, lsda })
}

/// Checks a CIE after its length, and says whether its FDE points to an LSDA.
fn read_cie(reader: &mut Reader) -> Option<bool> {
    require(reader.u32()? == 0 && matches!(reader.u8()?, 1 | 3))?;
    let rest = reader.bytes.get(reader.position..)?;
    let augmentation = &rest[..rest.iter().position(|&byte| byte == 0)?];
    reader.position += augmentation.len() + 1;
    require(augmentation.contains(&b'R'))?;
    // The two alignment factors, the return address column, and the length of the augmentation data.
    for _ in 0..4 {
        reader.leb128()?;
    }
    for letter in augmentation.strip_prefix(b"z")? {
        match letter {
            b'R' | b'L' => require(reader.u8()? == PCREL_SDATA4)?,
            b'P' => reader.skip_encoded_pointer()?,
            b'S' | b'B' => {}
            _ => return None,
        }
    }
    Some(augmentation.contains(&b'L'))
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Reader<'_> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.bytes.get(self.position..)?.first_chunk()?;
        self.position += N;
        Some(bytes)
    }

    fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn leb128(&mut self) -> Option<usize> {
        let mut value = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let byte = self.u8()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// Reads a record's length.
    fn record_end(&mut self) -> Option<usize> {
        Some(self.u32()? as usize + self.position)
    }

    /// Reads a [`PCREL_SDATA4`] pointer, which may be null, in bytes that lie at `base`.
    fn pointer(&mut self, base: usize) -> Option<Option<usize>> {
        let field = base + self.position;
        let offset = self.u32()? as i32;
        Some((offset != 0).then(|| field.wrapping_add_signed(offset as isize)))
    }

    fn skip_encoded_pointer(&mut self) -> Option<()> {
        match self.u8()? & 0x07 {
            0 | 4 => self.array::<8>().map(drop),
            3 => self.array::<4>().map(drop),
            _ => None,
        }
    }
}
