//! Refuses to guess which variable is which, where only their order tells them apart.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::cpp::StaticLocal;
use crate::names::split_number;
use crate::reload::change::{Change, Pair};
use crate::reload::incompatible;
use crate::tables::{Definition, Name};
use crate::{Linker, Result, UnitId};

/// The variables of one module that have one name in its source.
#[derive(Default)]
struct Namesakes<'a> {
    pairs: Vec<&'a Pair>,
    dropped: Vec<Definition>,
    fresh: Vec<Definition>,
    /// Whether one has no number, which shows that the compiler gave the others theirs.
    has_first: bool,
}

impl Linker {
    pub(super) fn check_namesakes(&self, change: &Change) -> Result<()> {
        let is_in_use = |pair: &&Pair| pair.storage.is_some() && pair.renewal.is_none();
        let mut severed = change.pairs.iter().filter(is_in_use).filter(|it| it.is_other_closure);
        if let Some(pair) = severed.find(|it| change.comparison.is_writable(it.old)) {
            let cause = "it is in use, and its name now belongs to another lambda; add lambdas after the others";
            return Err(change.blame(pair.old, incompatible(cause)));
        }
        let groups = namesakes(change).into_values().filter(|it| it.has_first && it.dropped.len() != it.fresh.len());
        match groups.filter_map(|group| self.doubtful(change, &group)).min_by_key(|at| at.index) {
            Some(at) => {
                let cause = "it is in use, and cannot be told from the other static variables of its name now that \
                             there are more or fewer; a new one needs a name of its own";
                Err(change.blame(at, incompatible(cause)))
            }
            None => Ok(()),
        }
    }

    /// An old variable whose value might go to the wrong one, or be lost.
    fn doubtful(&self, change: &Change, group: &Namesakes<'_>) -> Option<Definition> {
        let content = |at: Definition| change.comparison.print(at, &self.pipeline).map(|print| print.digest);
        let mut surplus: FxHashMap<_, isize> = FxHashMap::default();
        let old = group.pairs.iter().map(|it| it.old).chain(group.dropped.iter().copied());
        let new = group.pairs.iter().map(|it| it.new).chain(group.fresh.iter().copied());
        for (at, step) in old.map(|at| (at, -1)).chain(new.map(|at| (at, 1))) {
            *surplus.entry(content(at)).or_default() += step;
        }
        let is_guessed = |pair: &&&Pair| content(pair.old) != content(pair.new) || surplus[&content(pair.old)] != 0;
        let guessed = group.pairs.iter().filter(|it| it.renewal.is_none()).filter(is_guessed).map(|it| it.old);
        let lost = group.dropped.iter().copied().filter(|_| !group.fresh.is_empty());
        guessed.chain(lost).find(|&at| self.lock().has_storage(at))
    }
}

fn namesakes(change: &Change) -> FxHashMap<(UnitId, Name), Namesakes<'_>> {
    let mut groups: FxHashMap<_, Namesakes<'_>> = FxHashMap::default();
    let revivals = || change.pairs.iter().filter(|it| it.is_revival);
    let revived: FxHashSet<_> = revivals().map(|it| it.new).collect();
    let mut successors = change.successors.clone();
    successors.extend(revivals().map(|it| (it.old.unit, it.new.unit)));
    let paired = change.pairs.iter().map(|pair| (pair.new, Some(pair)));
    let gone = change.dropped.iter().chain(&change.absent).filter(|at| successors.contains_key(&at.unit));
    let single = gone.chain(change.fresh.iter().filter(|at| !revived.contains(at)));
    for (at, pair) in paired.chain(single.map(|&at| (at, None))).filter(|it| change.comparison.is_writable(it.0)) {
        let name = change.comparison.name(at);
        let stem = StaticLocal::parse(&name).map_or(split_number(&name).0, |local| local.stem);
        // A guard is in doubt only if its variable is.
        if name.starts_with(b"_ZGV") || name.is_empty() {
            continue;
        }
        let successor = successors.get(&at.unit).copied();
        let group = groups.entry((successor.unwrap_or(at.unit), Name::from_slice(stem))).or_default();
        group.has_first |= stem.len() == name.len();
        match (pair, successor) {
            (Some(pair), _) => group.pairs.push(pair),
            (None, Some(_)) => group.dropped.push(at),
            (None, None) => group.fresh.push(at),
        }
    }
    groups.retain(|_, it| it.pairs.len() + it.dropped.len() > 0 && it.pairs.len() + it.fresh.len() > 0);
    groups
}
