//! The bytes of a debug section, with the places in it that a linker would fill in.

use gimli::write::{self, Writer};
use gimli::{DW_OP_const8u, LittleEndian, SectionId};

use super::Address;

/// A debug section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// Its name, such as `.debug_info`.
    pub name: &'static str,
    /// Its contents. Offsets into other debug sections are filled in, as if no other object were linked with it.
    pub bytes: Vec<u8>,
    /// The places that depend on where something else is.
    pub relocations: Vec<Relocation>,
}

/// A place in a [`Section`] that is to hold `target` plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Its offset in the section.
    pub offset: usize,
    /// What it refers to.
    pub target: Target,
    /// What is added.
    pub addend: i64,
}

/// What a [`Relocation`] refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The address of an [`Address::Symbol`], in 64 bits.
    Symbol(u32),
    /// The offset of a symbol in its thread-local block, in 64 bits.
    ThreadLocal(u32),
    /// The start of this object's part of the debug section with this name, in 32 bits.
    Section(&'static str),
}

/// gimli knows one kind of symbol, so the bit above the caller's number tells the two apart.
const THREAD_LOCAL: usize = 1 << 32;

impl Address {
    pub(super) fn plus(self, offset: u32) -> write::Address {
        match self {
            Self::Absolute(address) => write::Address::Constant(address.wrapping_add(offset.into())),
            Self::Symbol(symbol) => write::Address::Symbol { symbol: symbol as usize, addend: offset.into() },
        }
    }
}

/// The operand of a `DW_OP_addr` that is to push the offset of a thread-local instead.
pub(super) fn thread_local_offset(symbol: u32) -> write::Address {
    write::Address::Symbol { symbol: symbol as usize | THREAD_LOCAL, addend: 0 }
}

#[derive(Clone, Default)]
pub(super) struct SectionWriter {
    bytes: Vec<u8>,
    pub(super) relocations: Vec<Relocation>,
}

impl SectionWriter {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn take(&mut self, name: &'static str) -> Section {
        let Self { bytes, relocations } = std::mem::take(self);
        Section { name, bytes, relocations }
    }

    /// Writes `contents` with their length before them.
    pub(super) fn with_length(&mut self, contents: impl FnOnce(&mut Self) -> write::Result<()>) -> write::Result<()> {
        let start = self.len();
        self.write_u32(0)?;
        contents(self)?;
        self.write_udata_at(start, (self.len() - start - 4) as u64, 4)
    }
}

impl Writer for SectionWriter {
    type Endian = LittleEndian;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.bytes.len()
    }

    fn write(&mut self, bytes: &[u8]) -> write::Result<()> {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> write::Result<()> {
        self.bytes.get_mut(offset..offset + bytes.len()).ok_or(write::Error::OffsetOutOfBounds)?.copy_from_slice(bytes);
        Ok(())
    }

    fn write_address(&mut self, address: write::Address, size: u8) -> write::Result<()> {
        let (symbol, addend) = match address {
            write::Address::Constant(address) => return self.write_udata(address, size),
            write::Address::Symbol { symbol, addend } => (symbol, addend),
        };
        let target = if symbol & THREAD_LOCAL == 0 {
            Target::Symbol(symbol as u32)
        } else {
            self.write_u8_at(self.len() - 1, DW_OP_const8u.0)?;
            Target::ThreadLocal(symbol as u32)
        };
        self.relocations.push(Relocation { offset: self.len(), target, addend });
        self.write_udata(0, size)
    }

    fn write_offset(&mut self, value: usize, section: SectionId, size: u8) -> write::Result<()> {
        self.write_udata(0, size)?;
        self.write_offset_at(self.len() - usize::from(size), value, section, size)
    }

    fn write_offset_at(&mut self, offset: usize, value: usize, section: SectionId, size: u8) -> write::Result<()> {
        self.relocations.push(Relocation { offset, target: Target::Section(section.name()), addend: value as i64 });
        self.write_udata_at(offset, value as u64, size)
    }
}
