//! Cranelift's own `ModuleDeclarations`, built only for a front end that asks for it.
//!
//! `Module::declarations` lends it out through `&self`, while callbacks can declare more at any time. So a snapshot that
//! is lent never changes, and a newer one is chained after it. `&mut self` ends the loans. The newest snapshot is then
//! kept as a spare, so that the next one costs only what has been declared since.

use std::cell::OnceCell;

use cranelift_module::ModuleDeclarations;

use super::declarations::{Declarations, Kind, Marks};

#[derive(Default)]
pub(super) struct Snapshot {
    declarations: ModuleDeclarations,
    /// How many entries and changes it includes.
    progress: (usize, usize),
    newer: Snapshots,
}

/// The snapshots that are lent, oldest first.
#[derive(Default)]
pub(super) struct Snapshots(OnceCell<Box<Snapshot>>);

impl Snapshots {
    /// Lends one that is up to date.
    pub(super) fn lend(&self, table: &Declarations, spare: &mut Option<Box<Snapshot>>) -> &ModuleDeclarations {
        let mut link = self;
        loop {
            let snapshot = link.0.get_or_init(|| {
                let mut snapshot = spare.take().unwrap_or_default();
                snapshot.catch_up(table);
                snapshot
            });
            if snapshot.progress == progress(table) {
                return &snapshot.declarations;
            }
            link = &snapshot.newer;
        }
    }

    /// Ends the loans, and gives the newest snapshot.
    pub(super) fn recall(&mut self) -> Option<Box<Snapshot>> {
        let mut newest = self.0.take()?;
        while let Some(newer) = newest.newer.0.take() {
            newest = newer;
        }
        Some(newest)
    }
}

impl Snapshot {
    fn catch_up(&mut self, table: &Declarations) {
        let (entries, changes) = std::mem::replace(&mut self.progress, progress(table));
        let (copy, new) = (&mut self.declarations, entries as u32..table.entries.len() as u32);
        for item in new.chain(table.changes[changes..].iter().copied()) {
            let entry = table.entry(item);
            let [writable, tls] = [Marks::WRITABLE, Marks::THREAD_LOCAL].map(|mark| entry.marks.contains(mark));
            let copied = match (table.given_name(item), table.signature(item)) {
                _ if entry.kind == Kind::LibCall => true,
                (Some(name), Some(signature)) => copy.declare_function(name, entry.linkage, signature).is_ok(),
                (None, Some(signature)) => copy.declare_anonymous_function(signature).is_ok(),
                (Some(name), None) => copy.declare_data(name, entry.linkage, writable, tls).is_ok(),
                (None, None) => copy.declare_anonymous_data(writable, tls).is_ok(),
            };
            debug_assert!(copied, "both tables follow the same rules");
        }
    }
}

fn progress(table: &Declarations) -> (usize, usize) {
    (table.entries.len(), table.changes.len())
}
