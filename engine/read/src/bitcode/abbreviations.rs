//! Abbreviations, which say how the fields of a record are encoded.
//!
//! Decoding time is mostly mispredicted branches, so each encoding is digested into masks that one piece of
//! straight-line code applies, whether the field is a literal, of fixed width or in chunks.

use std::hint::select_unpredictable;

use hotlink_ir::{Error, Result};

use super::bits::Bits;
use super::damaged;

const MAX_FIELDS: u64 = 128;
/// Literal fields take no room in a record. So that a few bits cannot ask for much memory, a record has at most this
/// many fields, and some more for each bit that the others take.
const FREE_FIELDS: usize = 12;
const FIELDS_PER_BIT: usize = 2;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How one field is encoded.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    literal: u64,
    /// The bits of the first chunk that belong to the value.
    payload: u64,
    /// Where the second chunk's bits go in the value.
    second_payload: u64,
    /// The bit that says that a second chunk follows; 0 if there are no chunks.
    more: u64,
    /// With all these bits set, the field is not for the straight-line code. The top bit means "never".
    rare: u64,
    width: u32,
    is_char6: bool,
}

impl Encoding {
    pub(super) const VBR6: Self = Self::vbr(6);
    const CHAR6: Self = Self { rare: 0, is_char6: true, ..Self::fixed(6) };

    const fn literal(literal: u64) -> Self {
        Self { literal, ..Self::fixed(0) }
    }

    const fn fixed(width: u32) -> Self {
        Self {
            literal: 0,
            payload: (1 << width) - 1,
            second_payload: 0,
            more: 0,
            rare: 1 << 63,
            width,
            is_char6: false,
        }
    }

    const fn vbr(width: u32) -> Self {
        let more = 1 << (width - 1);
        let rare = if 2 * width <= Bits::PEEK_WIDTH { more | more << width } else { more };
        Self { payload: more - 1, second_payload: (more - 1) << (width - 1), more, rare, ..Self::fixed(width) }
    }

    #[inline(always)]
    pub(super) fn read(&self, bits: &mut Bits<'_>) -> u64 {
        let mut value = self.literal;
        if self.width != 0 {
            Self::read_each(bits, [(&mut value, self)]);
        }
        value
    }

    /// Reads fields from one word for as long as it lasts, so that none waits for memory.
    #[inline(always)]
    pub(super) fn read_each<'a>(bits: &mut Bits<'_>, fields: impl IntoIterator<Item = (&'a mut u64, &'a Self)>) {
        let (mut word, mut used) = (bits.peek(), 0);
        for (slot, field) in fields {
            if used + 2 * field.width > Bits::PEEK_WIDTH {
                bits.position += used as usize;
                (word, used) = (bits.peek(), 0);
            }
            if !word & field.rare == 0 {
                (*slot, bits.position) = field.read_rare(Bits { position: bits.position + used as usize, ..*bits });
                (word, used) = (bits.peek(), 0);
                continue;
            }
            let has_second = word & field.more != 0;
            let width = select_unpredictable(has_second, 2 * field.width, field.width);
            let high_bits = select_unpredictable(has_second, word >> 1 & field.second_payload, 0);
            *slot = field.literal | word & field.payload | high_bits;
            (word, used) = (word >> width, used + width);
        }
        bits.position += used as usize;
    }

    /// It takes a copy, so that the caller's cursor can stay in registers.
    #[inline(never)]
    fn read_rare(&self, mut bits: Bits<'_>) -> (u64, usize) {
        let value = if self.is_char6 { CHAR6[bits.fixed(6) as usize].into() } else { bits.vbr(self.width) };
        (value, bits.position)
    }

    /// The fewest bits that a field takes.
    pub(super) fn width(&self) -> usize {
        self.width as usize
    }

    pub(super) fn has_chunks(&self) -> bool {
        self.more != 0
    }

    #[inline(always)]
    pub(super) fn is_vbr6(&self) -> bool {
        self.more == Self::VBR6.more
    }
}

/// What follows the single fields of a record.
#[derive(Clone)]
pub(super) enum Tail {
    None,
    Array(Encoding),
    Blob,
}

#[derive(Clone)]
pub(super) struct Abbreviation {
    pub(super) code: Encoding,
    pub(super) fields: Vec<Encoding>,
    pub(super) tail: Tail,
}

/// A record without an abbreviation is a code and an array.
pub(super) static NO_ABBREVIATION: Abbreviation =
    Abbreviation { code: Encoding::VBR6, fields: Vec::new(), tail: Tail::Array(Encoding::VBR6) };

impl Abbreviation {
    pub(super) fn read(bits: &mut Bits<'_>) -> Result<Self> {
        const FIXED: u64 = 1;
        const VBR: u64 = 2;
        const ARRAY: u64 = 3;
        const CHARACTER: u64 = 4;
        const BLOB: u64 = 5;
        let malformed = || damaged("an abbreviation is malformed");
        let count = bits.vbr(5);
        if !(1..=MAX_FIELDS).contains(&count) {
            return Err(malformed());
        }
        let (mut fields, mut tail, mut is_array) = (Vec::with_capacity(count as usize), Tail::None, false);
        for left in (0..count).rev() {
            if bits.fixed(1) == 1 {
                fields.push(Encoding::literal(bits.vbr(8)));
                continue;
            }
            match (bits.fixed(3), left) {
                (kind @ (FIXED | VBR), _) => fields.push(match (kind, bits.vbr(5)) {
                    (FIXED, width @ ..=32) | (VBR, width @ 0) => Encoding::fixed(width as u32),
                    (VBR, width @ 2..=32) => Encoding::vbr(width as u32),
                    _ => return Err(malformed()),
                }),
                (CHARACTER, _) => fields.push(Encoding::CHAR6),
                (ARRAY, 1) => is_array = true,
                (BLOB, 0) if !is_array => tail = Tail::Blob,
                _ => return Err(malformed()),
            }
        }
        if is_array {
            tail = Tail::Array(fields.pop().filter(|element| element.width > 0).ok_or_else(malformed)?);
        }
        if fields.is_empty() {
            return Err(malformed());
        }
        if fields.len() > FREE_FIELDS + FIELDS_PER_BIT * fields.iter().map(Encoding::width).sum::<usize>() {
            return Err(Error::limit("an abbreviation has too many fields that take no room"));
        }
        Ok(Self { code: fields.remove(0), fields, tail })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digested_encodings_agree_with_plain_reads() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let (data, width) = (random.u128(..).to_le_bytes(), random.u32(2..=32));
            let mut plain = Bits { data: &data, position: random.usize(..8) };
            let mut digested = plain;
            assert_eq!(Encoding::vbr(width).read(&mut digested), plain.vbr(width));
            assert_eq!(Encoding::fixed(width).read(&mut digested), plain.fixed(width));
            assert_eq!(Encoding::literal(7).read(&mut digested), 7);
            assert_eq!(digested.position, plain.position);
        }
    }
}
