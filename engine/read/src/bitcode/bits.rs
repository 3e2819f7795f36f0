//! Reads fixed-width and variable-width integers from a string of bits, a word at a time.
//!
//! No read fails: bits past the end are zero. The caller compares the position with the end once for each record,
//! which keeps checks out of the loops that all decoding time goes through.

/// How many 6-bit chunks a [`Bits::peek`] holds.
const CHUNKS_PER_WORD: usize = 9;
/// The top bit of each of those chunks, which says that another follows.
const CONTINUATION_BITS: u64 = 0o404040404040404040;

#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    pub(super) data: &'a [u8],
    /// In bits from the start of `data`.
    pub(super) position: usize,
}

impl Bits<'_> {
    pub(super) const PEEK_WIDTH: u32 = 57;

    /// At least the next [`Self::PEEK_WIDTH`] bits. The top bit is never set.
    #[inline(always)]
    pub(super) fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.data.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(self.data, start),
        };
        word >> (self.position % 8) & (u64::MAX >> 1)
    }

    /// An integer of at most 32 bits.
    #[inline(always)]
    pub(super) fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// An integer in chunks of 2 to 32 bits, each with a top bit that says whether another follows.
    #[inline(always)]
    pub(super) fn vbr(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut value, mut shift) = (chunk & !more, 0u32);
        while chunk & more != 0 {
            chunk = self.fixed(width);
            shift = shift.wrapping_add(width - 1);
            value |= (chunk & !more).wrapping_shl(shift);
        }
        value
    }

    /// Fills `values` with integers in 6-bit chunks. Their lengths are unpredictable, so nothing branches on them.
    #[inline(always)]
    pub(super) fn vbr6_list(&mut self, values: &mut [u64]) {
        let (mut done, mut value, mut shift) = (0, 0, 0u32);
        loop {
            let mut word = self.peek();
            for chunk in 0..CHUNKS_PER_WORD {
                let Some(slot) = values.get_mut(done) else {
                    self.position += chunk * 6;
                    return;
                };
                value |= (word & 31).wrapping_shl(shift);
                *slot = value;
                let keep = ((word << 58) as i64 >> 63) as u64;
                done += keep.wrapping_add(1) as usize;
                (value, shift, word) = (value & keep, shift.wrapping_add(5) & keep as u32, word >> 6);
            }
            self.position += CHUNKS_PER_WORD * 6;
        }
    }

    /// Passes over `count` integers in 6-bit chunks.
    #[inline(always)]
    pub(super) fn skip_vbr6_list(&mut self, mut count: usize) {
        while count >= CHUNKS_PER_WORD {
            count -= (!self.peek() & CONTINUATION_BITS).count_ones() as usize;
            self.position += CHUNKS_PER_WORD * 6;
        }
        for _ in 0..count {
            self.vbr(6);
        }
    }

    /// Goes on to a multiple of 32 bits.
    #[inline(always)]
    pub(super) fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

#[cold]
fn last_word(data: &[u8], start: usize) -> u64 {
    data.iter().skip(start).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_agree_with_single_reads() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let data: Vec<u8> = (0..random.usize(..80)).map(|_| random.u8(..)).collect();
            let start = Bits { data: &data, position: random.usize(..16) };
            let (mut single, mut list, mut skip) = (start, start, start);
            let expected: Vec<u64> = (0..random.usize(..50)).map(|_| single.vbr(6)).collect();
            let mut values = vec![0; expected.len()];
            list.vbr6_list(&mut values);
            skip.skip_vbr6_list(expected.len());
            assert_eq!((values, list.position, skip.position), (expected, single.position, single.position));
        }
    }
}
