//! The fields of a record: reading them from the bits, passing over them, and taking them one by one.

use std::ops::Range;

use hotlink_ir::{Error, Result};

use super::abbreviations::{Abbreviation, Encoding, Tail};
use super::bits::Bits;
use super::damaged;

#[cold]
pub(super) fn overrun() -> Error {
    damaged("a record runs past the end of its block")
}

/// The length of an array, which has to fit before `end`.
#[inline(always)]
fn length(bits: &mut Bits<'_>, element_width: usize, end: usize) -> Result<usize> {
    let length = bits.vbr(6) as usize;
    if length.saturating_mul(element_width) > end.saturating_sub(bits.position) { Err(overrun()) } else { Ok(length) }
}

#[inline(always)]
fn blob(bits: &mut Bits<'_>, end: usize) -> Result<Range<usize>> {
    let length = length(bits, 8, end)?;
    bits.align();
    let start = bits.position / 8;
    bits.position += length * 8;
    bits.align();
    Ok(start..start + length)
}

#[inline(always)]
pub(super) fn skip_fields(bits: &mut Bits<'_>, abbreviation: &Abbreviation, end: usize) -> Result<()> {
    for field in &abbreviation.fields {
        field.read(bits);
    }
    match &abbreviation.tail {
        Tail::None => {}
        Tail::Blob => _ = blob(bits, end)?,
        Tail::Array(element) => {
            let length = length(bits, element.width(), end)?;
            if element.is_vbr6() {
                bits.skip_vbr6_list(length);
            } else if element.has_chunks() {
                for _ in 0..length {
                    element.read(bits);
                }
            } else {
                bits.position += length * element.width();
            }
        }
    }
    Ok(())
}

/// What to do with the fields of a record.
pub(super) enum Want {
    Nothing,
    Fields,
    /// The low byte of each, in [`Record::text`]. A large string then takes an eighth of the memory.
    Text,
}

/// A buffer for the fields of a record, reused from one to the next.
#[derive(Default)]
pub(super) struct Record {
    /// It only grows, so that it need not be cleared.
    buffer: Vec<u64>,
    len: usize,
    /// The bytes of the file that the last blob lies in.
    pub(super) blob: Range<usize>,
    pub(super) text: Vec<u8>,
}

impl Record {
    #[inline]
    pub(super) fn fields(&self) -> Fields<'_> {
        Fields(&self.buffer[..self.len])
    }

    #[inline(always)]
    pub(super) fn read(&mut self, bits: &mut Bits<'_>, abbreviation: &Abbreviation, end: usize) -> Result<()> {
        self.len = 0;
        if !abbreviation.fields.is_empty() {
            Encoding::read_each(bits, self.extend(abbreviation.fields.len()).iter_mut().zip(&abbreviation.fields));
        }
        match &abbreviation.tail {
            Tail::None => {}
            Tail::Blob => self.blob = blob(bits, end)?,
            Tail::Array(element) => {
                let slots = self.extend(length(bits, element.width(), end)?);
                if element.is_vbr6() {
                    bits.vbr6_list(slots);
                } else {
                    Encoding::read_each(bits, slots.iter_mut().map(|slot| (slot, element)));
                }
            }
        }
        Ok(())
    }

    pub(super) fn read_text(&mut self, bits: &mut Bits<'_>, abbreviation: &Abbreviation, end: usize) -> Result<()> {
        self.len = 0;
        self.text.clear();
        self.text.extend(abbreviation.fields.iter().map(|field| field.read(bits) as u8));
        match &abbreviation.tail {
            Tail::None => {}
            Tail::Blob => self.text.extend(bits.data.get(blob(bits, end)?).ok_or_else(overrun)?),
            Tail::Array(element) => {
                let length = length(bits, element.width(), end)?;
                self.text.reserve_exact(length + 1);
                self.text.extend((0..length).map(|_| element.read(bits) as u8));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn extend(&mut self, count: usize) -> &mut [u64] {
        let start = self.len;
        self.len += count;
        if self.len > self.buffer.len() {
            self.grow();
        }
        &mut self.buffer[start..self.len]
    }

    #[cold]
    fn grow(&mut self) {
        self.buffer.resize(self.len.max(32), 0);
    }
}

/// The fields of a record that are not yet taken.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub(super) &'a [u64]);

impl<'a> Fields<'a> {
    #[inline]
    pub(super) fn next(&mut self) -> Result<u64> {
        self.array().map(|[field]| field)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (&fields, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(fields)
    }

    pub(super) fn take(&mut self, count: u64) -> Result<Fields<'a>> {
        self.0.split_off(..count as usize).map(Fields).ok_or_else(too_short)
    }

    /// The next field, or 0 if the writer left it out.
    #[inline]
    pub(super) fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// The next `N` fields, with 0 for those that the writer left out.
    #[inline]
    pub(super) fn padded<const N: usize>(mut self) -> [u64; N] {
        self.0.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|_| self.optional()))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// All that are left, as the bytes of a string.
    pub(super) fn bytes(self) -> Vec<u8> {
        self.0.iter().map(|&byte| byte as u8).collect()
    }

    /// Passes over the two bounds of a range of integers of this width.
    pub(super) fn skip_range(&mut self, width: u64) -> Result<()> {
        let words = if width > 64 { self.next().map(|counts| (counts >> 32) + (counts & 0xffff_ffff))? } else { 2 };
        self.take(words).map(drop)
    }
}

#[cold]
fn too_short() -> Error {
    damaged("a record has too few fields")
}
