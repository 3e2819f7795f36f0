//! Finds the packs of a module's earlier versions, which have most of its code.
//!
//! One more pack lists all the others, each with a few marks that an edit seldom changes: the hash of the module's name,
//! and the smallest hashes of the names of its functions. Marks only say where to look. What is found is checked as usual.

use hotlink_ir::Digest;
use hotlink_runtime::defer_fork;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::Session;
use super::pack::{Pack, write_record};
use super::wire::Wire;
use crate::{ItemKind, Source};

const FUNCTION_MARKS: usize = 4;
const RELATIVES: usize = 3;
/// A longer list loses its older half.
const MAX_LISTED: usize = 4096;

/// The list, once a miss has called for it.
#[derive(Default)]
pub(super) struct Catalogue(Mutex<Option<Vec<Listing>>>);

struct Listing {
    pack: Digest,
    marks: Vec<u64>,
}

impl Session<'_> {
    /// Lists the pack `own` of `source`, and gives the keys of the most similar others.
    pub(super) fn relatives(self, own: Digest, source: &dyn Source) -> Vec<Digest> {
        let (_fork, marks, key) = (defer_fork(), marks(source), Digest::of(&(self.environment, "catalogue")));
        let catalogue = &self.cache.catalogue.0;
        let stored = if catalogue.lock().is_none() { self.read_catalogue(key) } else { Vec::new() };
        let mut guard = catalogue.lock();
        let listings = guard.get_or_insert(stored);
        let likeness = |listing: &Listing| listing.marks.iter().filter(|mark| marks.contains(mark)).count();
        let others = listings.iter().enumerate().filter(|(_, listing)| listing.pack != own);
        let mut similar: Vec<_> = others.map(|(age, it)| (likeness(it), age, it.pack)).filter(|it| it.0 > 0).collect();
        similar.sort_unstable();
        if !listings.iter().any(|listing| listing.pack == own) {
            let mut record = Vec::new();
            write_record(key, own, &marks.to_bytes(), &mut record);
            listings.drain(..if listings.len() > MAX_LISTED { MAX_LISTED / 2 } else { 0 });
            listings.push(Listing { pack: own, marks });
            drop(guard);
            self.with_store(|store| store.append(key, &record));
        }
        similar.iter().rev().take(RELATIVES).map(|&(.., pack)| pack).collect()
    }

    fn read_catalogue(self, key: Digest) -> Vec<Listing> {
        let pack = Pack::load(self, key);
        let records = pack.records();
        if records.len() > MAX_LISTED {
            pack.rewrite(self, MAX_LISTED / 2);
        }
        records
            .into_iter()
            .filter_map(|(pack, marks)| Some(Listing { pack, marks: Wire::from_bytes(marks)? }))
            .collect()
    }
}

fn marks(source: &dyn Source) -> Vec<u64> {
    let functions = source.indices(|item| item.defined && item.kind == ItemKind::Function);
    let mut marks: Vec<_> = functions.map(|index| xxh3_64(&source.name(index))).collect();
    if marks.len() > FUNCTION_MARKS {
        marks.select_nth_unstable(FUNCTION_MARKS);
    }
    marks.into_iter().take(FUNCTION_MARKS).chain([xxh3_64(source.label().as_bytes())]).collect()
}
