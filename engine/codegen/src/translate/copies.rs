//! `memcpy`, `memmove` and `memset`: written out if they are short, and otherwise calls of the C library.

use cranelift_codegen::ir as clif;
use hotlink_ir::subset::MAX_INLINE_SIZE;
use hotlink_ir::{Intrinsic, Value};
use smallvec::SmallVec;

use super::Translator;
use super::memory::covering_accesses;
use super::values::{Address, Base};
use crate::Effort;

/// The most loads and stores that a short copy takes to go field by field.
const MAX_COPIED_FIELDS: usize = 14;

impl Translator<'_> {
    /// `memcpy`, `memmove` or `memset`.
    pub(super) fn bulk_memory(&mut self, id: Intrinsic, to: Value, source: Value, size: Value) {
        let name = id.keyword();
        if let Some(size) = self.body.bits(size) {
            let to = self.address(to);
            if id != Intrinsic::Memset {
                let from = self.address(source);
                return self.copy(name, to, from, size);
            } else if self.fill_inline(to, source, size) {
                return;
            }
        }
        let args: [clif::Value; 3] = [to, source, size].map(|arg| self.word_argument(arg));
        self.call_library(name, &args);
    }

    /// Copies `size` bytes. The ranges may overlap only if `function` is `memmove`.
    pub(super) fn copy(&mut self, function: &'static str, to: Address, from: Address, size: u64) {
        if size > MAX_INLINE_SIZE {
            let args = [self.pointer(to), self.pointer(from), self.word(size)];
            self.call_library(function, &args);
            return;
        }
        if let Some(fields) = self.fields_of(from, size as u32).filter(|_| function == "memcpy") {
            for (ty, offset) in fields {
                let value = self.read(ty, from.plus(offset));
                self.write(value, to.plus(offset));
            }
            return;
        }
        let loaded: SmallVec<[_; 8]> =
            covering_accesses(size as u32, 16).map(|(ty, offset)| (self.read(ty, from.plus(offset)), offset)).collect();
        loaded.into_iter().for_each(|(value, offset)| self.write(value, to.plus(offset)));
    }

    /// How to read a local so that no load spans two stores. It has often just been written, and the processor hands on
    /// what a store has yet to finish only to a load that lies within it.
    fn fields_of(&self, local: Address, size: u32) -> Option<SmallVec<[(clif::Type, u32); MAX_COPIED_FIELDS]>> {
        if self.effort == Effort::Fast || !matches!(local.base, Base::Frame) {
            return None;
        }
        let (mut fields, mut done) = (SmallVec::new(), 0);
        while done < size && fields.len() < MAX_COPIED_FIELDS {
            let is_seam =
                |end: u32| end == size || end.is_multiple_of(8) || self.frame.seams.contains(&local.plus(end).offset);
            let width = 1 << (1..8).find(|&width| is_seam(done + width)).unwrap_or(8).ilog2();
            fields.push((clif::Type::int_with_byte_size(width as u16)?, done));
            done += width;
        }
        (done == size).then_some(fields)
    }

    /// Sets `size` bytes to one value, if they are few; otherwise gives false.
    fn fill_inline(&mut self, to: Address, byte: Value, size: u64) -> bool {
        let Some(byte) = self.body.bits(byte).filter(|_| size <= MAX_INLINE_SIZE) else { return false };
        let mut last = None;
        for (ty, offset) in covering_accesses(size as u32, 16) {
            let reusable = last.filter(|&value| self.type_of(value) == ty);
            let value = reusable.unwrap_or_else(|| self.number(ty, u128::from_le_bytes([byte as u8; 16])));
            self.write(value, to.plus(offset));
            last = Some(value);
        }
        true
    }
}
