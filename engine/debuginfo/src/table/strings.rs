//! Strings that are each stored once, and known by number.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// The number 0 is the empty string.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings {
    text: String,
    ends: Vec<u32>,
    numbers: HashTable<u32>,
}

impl Strings {
    pub(crate) fn get(&self, number: u32) -> &str {
        slice(&self.text, &self.ends, number)
    }

    pub(crate) fn find(&self, string: &str) -> Option<u32> {
        if string.is_empty() {
            return Some(0);
        }
        self.numbers.find(FxBuildHasher.hash_one(string), |&number| self.get(number) == string).copied()
    }

    pub(crate) fn intern(&mut self, string: &str) -> u32 {
        self.find(string).unwrap_or_else(|| {
            let Self { text, ends, numbers } = self;
            text.push_str(string);
            ends.push(text.len() as u32);
            let (number, hash) = (ends.len() as u32, |string: &str| FxBuildHasher.hash_one(string));
            numbers.insert_unique(hash(string), number, |&number| hash(slice(text, ends, number)));
            number
        })
    }

    /// The highest number.
    pub(crate) fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    pub(crate) fn size_in_bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..]) + self.numbers.len() * (size_of::<u32>() + 1)
    }
}

fn slice<'a>(text: &'a str, ends: &[u32], number: u32) -> &'a str {
    let end = |number: u32| ends.get((number as usize).wrapping_sub(1)).map_or(0, |&end| end as usize);
    text.get(end(number.saturating_sub(1))..end(number)).unwrap_or_default()
}
