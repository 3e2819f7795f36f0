//! The bytes of an artefact while they are being written.

use gimli::leb128::write::Leb128;

use crate::{Reference, Relocation};

/// Bytes, and the places in them that the linker fills in.
#[derive(Default)]
pub(crate) struct Blob {
    pub(crate) bytes: Vec<u8>,
    pub(crate) relocations: Vec<Relocation>,
}

impl Blob {
    /// The offset of the next byte.
    pub(crate) fn here(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub(crate) fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub(crate) fn put_u32(&mut self, word: u32) {
        self.put(&word.to_le_bytes());
    }

    pub(crate) fn put_unsigned(&mut self, number: u32) {
        self.put(Leb128::unsigned(number.into()).bytes());
    }

    pub(crate) fn put_signed(&mut self, number: i32) {
        self.put(Leb128::signed(number.into()).bytes());
    }

    /// Writes the 32-bit distance from here to `target`.
    pub(crate) fn put_relative(&mut self, target: u32) {
        self.put_u32(target.wrapping_sub(self.here()));
    }

    /// Overwrites four bytes.
    pub(crate) fn patch_u32(&mut self, at: u32, word: u32) {
        self.bytes[at as usize..][..4].copy_from_slice(&word.to_le_bytes());
    }

    /// Pads with zeros.
    pub(crate) fn align(&mut self, align: u32) {
        self.bytes.resize(self.bytes.len().next_multiple_of(align as usize), 0);
    }

    /// Adds a relocation for the bytes that come next.
    pub(crate) fn relocate(&mut self, kind: u32, target: Reference, addend: i64) {
        self.relocations.push(Relocation { offset: self.here(), kind, target, addend });
    }

    /// Writes the address of a symbol, by a relocation of this kind, or a null pointer.
    pub(crate) fn put_pointer(&mut self, kind: u32, symbol: Option<u32>) {
        if let Some(symbol) = symbol {
            self.relocate(kind, Reference::Address(symbol), 0);
        }
        self.put(&[0; 8]);
    }
}
