//! Collision-resistant hashes, which stand for what they were computed from.

use std::fmt;
use std::hash::{Hash, Hasher};

/// BLAKE3 is several times faster on long runs of bytes than on short ones.
const BUFFER_SIZE: usize = 16 << 10;

/// A BLAKE3 hash. It prints as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The hash of `bytes`.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// The hash of all that `value` feeds to a [`Hasher`]. It is the same in every process of one build.
    pub fn of(value: &impl Hash) -> Self {
        let mut digester = Digester::default();
        value.hash(&mut digester);
        digester.digest()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&blake3::Hash::from(self.0).to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Makes a [`Digest`] of many small values. Numbers are hashed in as few bytes as they need.
#[derive(Debug, Default)]
pub(crate) struct Digester {
    hasher: blake3::Hasher,
    buffer: Vec<u8>,
}

impl Digester {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { buffer: Vec::with_capacity(bytes.min(2 * BUFFER_SIZE)), ..Self::default() }
    }

    /// Keeps the buffer small. Call it now and then.
    #[inline]
    pub(crate) fn drain(&mut self) {
        if self.buffer.len() >= BUFFER_SIZE {
            let whole = self.buffer.len() - self.buffer.len() % BUFFER_SIZE;
            self.hasher.update(&self.buffer[..whole]);
            self.buffer.drain(..whole);
        }
    }

    pub(crate) fn digest(mut self) -> Digest {
        Digest(self.hasher.update(&self.buffer).finalize().into())
    }
}

impl Hasher for Digester {
    fn finish(&self) -> u64 {
        let hash = self.hasher.clone().update(&self.buffer).finalize();
        u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    #[inline]
    fn write_u64(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.buffer.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.buffer.push(number as u8);
    }

    #[inline]
    fn write_u32(&mut self, number: u32) {
        self.write_u64(number.into());
    }

    #[inline]
    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }
}
