//! What is under one key of a store: a log of checksummed records, the newest last.
//!
//! A record is appended as soon as it is made, so it is kept however the process ends. A reader sees all of it or,
//! thanks to the checksum, none. The checksum starts from the pack's key, so a pack under another key has no records.

use std::ops::Range;

use hotlink_ir::Digest;
use hotlink_read::Bytes;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Session;

/// A record is its length, the checksum of the rest, its key and its payload.
const CHECKSUM: usize = 4;
const KEY: usize = CHECKSUM + 8;
const PAYLOAD: usize = KEY + size_of::<Digest>();

/// How many records with one key are of use. Optimised code differs with what it inlined.
const VERSIONS: usize = 4;
/// It takes this many bytes of superseded records to make rewriting a pack worthwhile.
const MIN_WASTE: usize = 32 << 10;

/// A pack as it was when it was read.
#[derive(Debug)]
pub(super) struct Pack {
    key: Digest,
    bytes: Bytes,
    /// The start of each record's key and where the record is, sorted by the former and then the newest first.
    index: Vec<(u64, Range<usize>)>,
}

impl Pack {
    /// Reads a pack, and rewrites it if it is damaged or mostly superseded.
    pub(super) fn load(session: Session<'_>, key: Digest) -> Self {
        let bytes = session.with_store(|store| store.load(key)).flatten().unwrap_or_else(|| Bytes::from(&[][..]));
        let (mut index, mut end) = (Vec::new(), 0);
        while let Some((prefix, length)) = header(&bytes[end..]) {
            index.push((prefix, end..end + length));
            end += length;
        }
        index.sort_unstable_by_key(|(prefix, range)| (*prefix, !range.start));
        let (mut previous, mut versions, mut waste) = (None, 0, 0);
        index.retain(|(prefix, range)| {
            versions = if previous.replace(*prefix) == Some(*prefix) { versions + 1 } else { 1 };
            waste += if versions > VERSIONS { range.len() } else { 0 };
            versions <= VERSIONS
        });
        let pack = Self { key, bytes, index };
        // Nothing that is appended after a broken record could be found.
        if end < pack.bytes.len() || waste > MIN_WASTE.max(end / 2) {
            pack.rewrite(session, usize::MAX);
        }
        pack
    }

    pub(super) fn key(&self) -> Digest {
        self.key
    }

    /// The payload of each intact record with this key, the newest first.
    pub(super) fn get(&self, key: Digest) -> impl Iterator<Item = &[u8]> {
        let wanted = prefix(key);
        let candidates = self.index[self.index.partition_point(|(prefix, _)| *prefix < wanted)..].iter();
        let records = candidates.take_while(move |(prefix, _)| *prefix == wanted);
        records.filter_map(|(_, range)| self.open(range)).filter(move |record| record.0 == key).map(|record| record.1)
    }

    /// The key and the payload of each intact record, the oldest first.
    pub(super) fn records(&self) -> Vec<(Digest, &[u8])> {
        let mut ranges: Vec<_> = self.index.iter().map(|(_, range)| range).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.into_iter().filter_map(|range| self.open(range)).collect()
    }

    /// Leaves in the store only the `newest` records that are intact.
    pub(super) fn rewrite(&self, session: Session<'_>, newest: usize) {
        let (records, mut bytes) = (self.records(), Vec::new());
        for &(key, payload) in &records[records.len().saturating_sub(newest)..] {
            write_record(self.key, key, payload, &mut bytes);
        }
        session.with_store(|store| store.replace(self.key, &bytes));
    }

    fn open(&self, range: &Range<usize>) -> Option<(Digest, &[u8])> {
        let (checksum, rest) = self.bytes[range.clone()][CHECKSUM..].split_first_chunk()?;
        let (key, payload) = rest.split_first_chunk()?;
        (u64::from_le_bytes(*checksum) == xxh3_64_with_seed(rest, prefix(self.key))).then_some((Digest(*key), payload))
    }
}

/// Adds to `out` a record for the pack with the key `pack`.
pub(super) fn write_record(pack: Digest, key: Digest, payload: &[u8], out: &mut Vec<u8>) {
    let Ok(length) = u32::try_from(PAYLOAD + payload.len()) else { return };
    let start = out.len();
    out.reserve(length as usize);
    [&length.to_le_bytes()[..], &[0; KEY - CHECKSUM], &key.0, payload].iter().for_each(|part| out.extend(*part));
    let checksum = xxh3_64_with_seed(&out[start + KEY..], prefix(pack));
    out[start + CHECKSUM..start + KEY].copy_from_slice(&checksum.to_le_bytes());
}

/// The start of the key and the length of the record that `bytes` begin with.
fn header(bytes: &[u8]) -> Option<(u64, usize)> {
    let length = u32::from_le_bytes(*bytes.first_chunk()?) as usize;
    let key = bytes.get(KEY..length)?.first_chunk()?;
    Some((prefix(Digest(*key)), length))
}

fn prefix(key: Digest) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| key.0[index]))
}
