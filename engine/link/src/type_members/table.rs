//! Writes the [table](type_table) that JIT code searches without a lock.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use hotlink_passes::type_table::{HEADER_WORDS, WINDOW};
use rustc_hash::FxHashMap;

const FIRST_BITS: u32 = 8;
/// With this many slots for each fingerprint, nine in ten are in the first slot that is tried.
const SLOTS_PER_MEMBER: usize = 4;

/// A multiset of fingerprints.
pub(super) struct Table {
    root: Box<AtomicPtr<AtomicU64>>,
    current: Words,
    /// Another thread may be searching these at any time. Each is at most half as large as the next.
    outgrown: Vec<Words>,
    /// Several symbols can have one address of the host's.
    counts: FxHashMap<u64, usize>,
}

struct Words {
    words: Vec<AtomicU64>,
    multiplier: u64,
    bits: u32,
}

impl Words {
    /// The multiplier is random so that no input can crowd a window on purpose.
    fn new(bits: u32) -> Self {
        let multiplier = RandomState::new().hash_one(bits) | 1;
        let header: [u64; HEADER_WORDS] = [multiplier, (u64::BITS - bits).into()];
        let slots = std::iter::repeat_n(0, (1 << bits) + WINDOW);
        Self { words: header.into_iter().chain(slots).map(AtomicU64::new).collect(), multiplier, bits }
    }

    /// Changes the first slot in the window of `fingerprint` that holds `old`, if there is one.
    fn replace(&self, fingerprint: u64, old: u64, new: u64) -> bool {
        let home = (fingerprint.wrapping_mul(self.multiplier) >> (u64::BITS - self.bits)) as usize;
        let slot = self.words[HEADER_WORDS + home..][..WINDOW].iter().find(|slot| slot.load(Ordering::Relaxed) == old);
        slot.inspect(|slot| slot.store(new, Ordering::SeqCst)).is_some()
    }

    fn insert(&self, fingerprint: u64) -> bool {
        self.replace(fingerprint, 0, fingerprint)
    }
}

impl Default for Table {
    fn default() -> Self {
        let current = Words::new(FIRST_BITS);
        let root = Box::new(AtomicPtr::new(current.words.as_ptr().cast_mut()));
        Self { root, current, outgrown: Vec::new(), counts: FxHashMap::default() }
    }
}

impl Table {
    /// The address of the variable that points to the table.
    pub(super) fn root(&self) -> usize {
        self.root.as_ptr().expose_provenance()
    }

    pub(super) fn insert(&mut self, fingerprint: u64) {
        let count = self.counts.entry(fingerprint).or_default();
        *count += 1;
        if *count == 1
            && (self.counts.len() * SLOTS_PER_MEMBER > 1 << self.current.bits || !self.current.insert(fingerprint))
        {
            self.grow();
        }
    }

    pub(super) fn remove(&mut self, fingerprint: u64) {
        match self.counts.get_mut(&fingerprint) {
            Some(count @ 2..) => *count -= 1,
            _ => {
                self.counts.remove(&fingerprint);
                self.current.replace(fingerprint, fingerprint, 0);
            }
        }
    }

    fn grow(&mut self) {
        let mut larger = Words::new(self.current.bits + 1);
        while !self.counts.keys().all(|&fingerprint| larger.insert(fingerprint)) {
            larger = Words::new(larger.bits + 1);
        }
        self.root.store(larger.words.as_ptr().cast_mut(), Ordering::SeqCst);
        self.outgrown.push(std::mem::replace(&mut self.current, larger));
    }
}
