//! Tells the host what a replacement did.

use std::sync::{Arc, OnceLock};

use hotlink_ir::Linkage;
use rustc_hash::FxHashSet;

use super::change::{Change, Pair, Role, Storage, Verdict};
use super::flow::{endless_blocks, has_waiting_loop};
use crate::tables::{Definition, Name, Past};
use crate::{ItemKind, Linker, UnitId};

/// What a replacement did, in sorted lists of linker names. It holds both versions of each module.
pub struct Report {
    linker: Arc<Linker>,
    change: Change,
    recompiled: Vec<Name>,
    /// Whether a call was open.
    had_frames: bool,
    /// Whether each pair differs. What was never compiled is compared only now.
    differences: OnceLock<Vec<bool>>,
}

impl Report {
    pub(super) fn new(linker: Arc<Linker>, change: Change, recompiled: Vec<Name>) -> Self {
        Self { had_frames: linker.epochs.has_calls(), linker, change, recompiled, differences: OnceLock::new() }
    }

    /// The units that were added, other than new versions, in the order of the steps.
    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        self.change.arriving.iter().filter(|it| !matches!(it.role, Role::Version(_))).map(|it| it.unit)
    }

    /// The functions and constants that differ, and the variables that got another value.
    pub fn changed(&self) -> Vec<Vec<u8>> {
        self.paired(true)
    }

    /// The functions and constants that are as they were, and the variables that kept their values.
    pub fn kept(&self) -> Vec<Vec<u8>> {
        self.paired(false)
    }

    /// The definitions that continue none.
    pub fn added(&self) -> Vec<Vec<u8>> {
        let restored: FxHashSet<_> = self.revivals().collect();
        self.names(self.change.fresh.iter().copied().filter(|at| !restored.contains(at)))
    }

    /// The definitions that continue one which an earlier replacement removed.
    pub fn restored(&self) -> Vec<Vec<u8>> {
        self.names(self.revivals())
    }

    fn revivals(&self) -> impl Iterator<Item = Definition> {
        self.change.pairs.iter().filter(|pair| pair.is_revival && !pair.is_severed).map(|pair| pair.new)
    }

    /// The definitions that none continues.
    pub fn removed(&self) -> Vec<Vec<u8>> {
        self.names(self.change.dropped.iter().copied())
    }

    /// The functions that did not change, but lost code that had inlined, folded or addressed something that did.
    pub fn recompiled(&self) -> Vec<Vec<u8>> {
        let differing = self.change.pairs.iter().filter(|pair| pair.verdict == Verdict::Changed);
        let own = self.names(differing.flat_map(|it| [it.old, it.new]).chain(self.change.dropped.iter().copied()));
        let mut names: Vec<_> = self.recompiled.iter().map(|name| name.to_vec()).collect();
        names.retain(|name| !name.is_empty() && own.binary_search(name).is_err());
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The changed functions of which a call may not leave its old body: `main`, and those with a loop that is endless or
    /// waits.
    pub fn still_running(&self) -> Vec<Vec<u8>> {
        let (change, tables) = (&self.change, self.linker.lock());
        // The frame may be of a version before the last, which has then never been compiled.
        let has_run = |symbol| tables.symbols.get(symbol).is_some_and(|it| it.past.contains(Past::RUN));
        let may_run = |it: &&Pair| self.had_frames && !it.is_revival && it.symbol.is_some_and(has_run);
        let pairs: Vec<_> = change.pairs.iter().filter(may_run).collect();
        drop(tables);
        let lasts = |&at: &Definition| {
            let source = &**change.source(at);
            let loops = |body| !endless_blocks(&body).is_empty() || has_waiting_loop(&body, source, at.index);
            change.item(at).kind == ItemKind::Function
                && (*source.name(at.index) == *b"main" || self.linker.body(source, at.index).is_some_and(loops))
        };
        self.names(pairs.into_iter().filter(|pair| self.differs(pair)).map(|pair| pair.old).filter(lasts))
    }

    /// The variables that kept their values although their initial ones changed.
    pub fn not_reinitialised(&self) -> Vec<Vec<u8>> {
        let comparison = &self.change.comparison;
        let is_overridden = |pair: &&Pair| {
            pair.storage == Some(Storage::Kept)
                && !pair.is_severed
                && comparison.is_writable(pair.new)
                && comparison.verdict(pair.old, pair.new, &self.linker.pipeline) == Verdict::Changed
        };
        self.names(self.change.pairs.iter().filter(is_overridden).map(|pair| pair.new))
    }

    fn paired(&self, differs: bool) -> Vec<Vec<u8>> {
        let pairs = &self.change.pairs;
        // The engine may have shut down, and its threads with it.
        let compare_here = || pairs.iter().map(|pair| self.differs(pair)).collect();
        let compare =
            || self.linker.in_parallel(pairs, |pair| Ok(self.differs(pair))).unwrap_or_else(|_| compare_here());
        let all = pairs.iter().zip(self.differences.get_or_init(compare));
        self.names(all.filter(|&(pair, &it)| it == differs && !pair.is_revival).map(|(pair, _)| pair.new))
    }

    fn differs(&self, pair: &Pair) -> bool {
        let compare = || self.change.comparison.verdict(pair.old, pair.new, &self.linker.pipeline);
        pair.is_severed
            || match (pair.storage, pair.verdict) {
                (Some(storage), _) => storage != Storage::Kept,
                (None, Verdict::Uncompared) => compare() == Verdict::Changed,
                (None, verdict) => verdict == Verdict::Changed,
            }
    }

    fn names(&self, definitions: impl Iterator<Item = Definition>) -> Vec<Vec<u8>> {
        let comparison = &self.change.comparison;
        let is_listed = |&at: &Definition| {
            !comparison.is_literal(at) && self.change.item(at).linkage != Linkage::AvailableExternally
        };
        let mut names: Vec<_> = definitions.filter(is_listed).map(|at| comparison.name(at).into_owned()).collect();
        names.retain(|name| !name.is_empty());
        names.sort_unstable();
        names
    }
}
