//! What the cache has for one module: its own pack, and on a miss those of its relatives.

use std::sync::{Arc, OnceLock};

use hotlink_ir::Digest;
use hotlink_runtime::defer_fork;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::Session;
use super::content::Content;
use super::pack::{Pack, write_record};
use super::wire::Wire;
use crate::LlvmSource;

/// The part of an [`LlvmSource`] that belongs to the cache.
#[derive(Debug)]
pub(crate) struct Cached {
    file: Digest,
    pack: OnceLock<Pack>,
    relatives: OnceLock<Vec<Pack>>,
    /// The contents that are not in the pack as it was read.
    contents: Mutex<FxHashMap<u32, Arc<Content>>>,
    /// Records that wait for the end of the present compile, to share its system calls.
    unwritten: Mutex<Vec<u8>>,
}

impl Cached {
    /// For the module in `file`. Every start hashes all of that, and modules are trusted, so the hash is a quick one.
    pub(crate) fn new(file: &[u8]) -> Self {
        let file = Digest::of(&(xxh3_128(file), file.len()));
        let (pack, relatives, contents, unwritten) = Default::default();
        Self { file, pack, relatives, contents, unwritten }
    }
}

/// A module whose pack has been read.
#[derive(Clone, Copy)]
pub(super) struct Shelf<'a> {
    pub(super) session: Session<'a>,
    pub(super) source: &'a LlvmSource,
    cached: &'a Cached,
    pack: &'a Pack,
}

impl<'a> Shelf<'a> {
    pub(super) fn of(session: Session<'a>, source: &'a LlvmSource) -> Option<Self> {
        let cached = source.cached()?;
        let load = || Pack::load(session, Digest::of(&(session.environment, cached.file)));
        Some(Self { session, source, cached, pack: once(session, &cached.pack, load) })
    }

    /// The content of an item, if it has been worked out in this process or in an earlier one.
    pub(super) fn known_content(self, index: u32) -> Option<Arc<Content>> {
        let count = self.source.module().globals.len();
        let fits =
            |it: &Content| it.items.first() == Some(&index) && it.items.iter().all(|&item| (item as usize) < count);
        let stored = self.pack.get(content_key(index)).filter_map(Content::from_bytes).find(fits);
        stored.map(Arc::new).or_else(|| {
            let _fork = defer_fork();
            self.cached.contents.lock().get(&index).cloned()
        })
    }

    pub(super) fn keep_content(self, index: u32, content: Content) -> Arc<Content> {
        let (_fork, content) = (defer_fork(), Arc::new(content));
        self.add(content_key(index), &content.to_bytes());
        self.cached.contents.lock().insert(index, Arc::clone(&content));
        content
    }

    /// Offers `accept` the records under each of `keys` in turn, until it takes one.
    pub(super) fn find<R>(self, keys: &[Option<Digest>], mut accept: impl FnMut(&[u8]) -> Option<R>) -> Option<R> {
        let keys = keys.iter().flatten().copied();
        if let Some(found) = keys.clone().flat_map(|key| self.pack.get(key)).find_map(&mut accept) {
            return Some(found);
        }
        let session = self.session;
        let load = || session.relatives(self.pack.key(), self.source).into_iter().map(|key| Pack::load(session, key));
        let relatives = once(session, &self.cached.relatives, || load().collect());
        let inherited = |key| relatives.iter().flat_map(move |pack| pack.get(key)).map(move |record| (key, record));
        let mut candidates = keys.clone().flat_map(inherited);
        let (taken, record, found) = candidates.find_map(|(key, record)| Some((key, record, accept(record)?)))?;
        self.add(taken, record);
        // Counting code is needed again when the optimised code goes stale, by which time the relatives may be gone.
        let fallbacks = keys.skip_while(|&key| key != taken).skip(1).filter_map(|key| inherited(key).next());
        fallbacks.for_each(|(key, record)| self.add(key, record));
        Some(found)
    }

    /// Adds a record, which the next [`Self::write`] stores.
    pub(super) fn add(self, key: Digest, payload: &[u8]) {
        let _fork = defer_fork();
        write_record(self.pack.key(), key, payload, &mut self.cached.unwritten.lock());
    }

    pub(super) fn write(self) {
        let _fork = defer_fork();
        let records = std::mem::take(&mut *self.cached.unwritten.lock());
        if !records.is_empty() && self.session.with_store(|store| store.append(self.pack.key(), &records)).is_some() {
            self.session.linker.pipeline.counters.cache_bytes_written.add(records.len());
        }
    }
}

/// Fills `cell` from the store, at a time when no `fork` can leave it half filled.
fn once<'a, T>(session: Session<'_>, cell: &'a OnceLock<T>, load: impl FnOnce() -> T) -> &'a T {
    cell.get().unwrap_or_else(|| session.linker.pipeline.step("cache: read", || cell.get_or_init(load)))
}

/// A pack is for one file, in which a number names an item. No hash is mostly zeros.
fn content_key(index: u32) -> Digest {
    let mut key = [0; size_of::<Digest>()];
    key[..4].copy_from_slice(&index.to_le_bytes());
    Digest(key)
}
