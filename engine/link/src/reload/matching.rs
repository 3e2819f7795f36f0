//! Finds the old definition that a new one continues, where no exported name says so.
//!
//! A wrong match would send old callers to an unrelated function, and a missed one only leaves them with the old. So
//! whatever is in doubt stays unmatched.
//!
//! | What is matched | Where |
//! |---|---|
//! | C++ lambdas and Rust's definitions, whose names an edit shifts | `closures`, `rust` |
//! | Anything with a name, once that is allowed for | `leftovers` |
//! | Literals | `literals` |

mod closures;
mod leftovers;
mod literals;
mod rust;

use hotlink_ir::Linkage;
use rustc_hash::{FxHashMap, FxHashSet};

use self::closures::Closures;
use self::leftovers::Leftovers;
use super::change::{Change, Pair, Role, items};
use crate::names::cpp::Mention;
use crate::tables::{Definition, Name};
use crate::{Item, ItemKind, Linker, Result, UnitId};

/// Whether it is a definition that no other unit can refer to, and that has an identity.
fn is_own(change: &Change, at: Definition, item: Item) -> bool {
    item.defined
        && (item.linkage.is_local() || item.linkage == Linkage::AvailableExternally)
        && !change.comparison.is_literal(at)
}

pub(super) fn has_closure(change: &Change, at: Definition) -> bool {
    Mention::all(&change.comparison.name(at)).next().is_some()
}

/// Old definitions, each with the new one that continues it.
type Matches = Vec<(Definition, Definition)>;

impl Linker {
    /// Adds the pairs that the contests did not give, and leaves the rest in `dropped` and `fresh`.
    pub(super) fn match_definitions(&self, change: &mut Change) -> Result<()> {
        let mut renamed = self.follow_rust(change)?;
        let own = |unit: UnitId| {
            let all = items(unit, &**change.comparison.source(unit));
            all.filter(|&(at, item)| is_own(change, at, item)).map(|(at, _)| at)
        };
        // Others may be bound to the symbol that such a name has already, so no old symbol can take the name.
        let known = change.contests.iter().filter(|it| it.was_known && it.before.is_empty());
        let unmatchable: FxHashSet<Definition> = known.filter_map(|it| it.after.first().copied()).collect();
        let old = change.dropped.iter().copied().chain(change.leaving.iter().flat_map(|&unit| own(unit)));
        let new = change.fresh.iter().copied().filter(|at| !unmatchable.contains(at));
        let new = new.chain(change.arriving.iter().flat_map(|it| own(it.unit)));
        let sides = [old.collect(), new.collect()];
        let (pipeline, successors) = (&self.pipeline, &change.successors);
        renamed.extend(self.renamed_closures(change, successors.iter().map(|(&old, &new)| [old, new])));
        let renamed = &renamed;
        let mut left = Leftovers { change, pipeline, successors, renamed, sides, matched: Vec::new() };
        left.match_names();
        left.match_static_locals();
        left.match_rust();
        let Leftovers { sides: [dropped, mut fresh], matched, .. } = left;
        fresh.extend(unmatchable);
        (change.dropped, change.fresh) = (dropped, fresh);
        self.sever_other_closures(change, renamed);
        change.pairs.extend(matched.into_iter().map(|(old, new)| Pair::new(old, new)));
        self.match_departed(change);
        self.match_statics_of_patches(change);
        for position in 0..change.pairs.len() {
            self.connect(change, position);
        }
        // A variable that comes back as a thread-local is refused like one that never went.
        let is_data = |at: Definition| change.comparison.source(at.unit).item(at.index).kind.is_data();
        change.pairs.retain(|pair| !(pair.is_revival && pair.is_severed) || is_data(pair.old) && is_data(pair.new));
        Ok(())
    }

    /// The contests have paired exported lambdas by name, whether the winner is a new version or another module's copy.
    fn sever_other_closures(&self, change: &mut Change, in_successors: &FxHashMap<Definition, Name>) {
        let mut elsewhere = FxHashMap::default();
        for position in 0..change.pairs.len() {
            let Pair { old, new, .. } = change.pairs[position];
            change.pairs[position].is_other_closure = if change.successors.get(&old.unit) == Some(&new.unit) {
                in_successors.contains_key(&old)
            } else if has_closure(change, old) && !change.is_new_patch(new.unit) && !self.lock().is_patch(old.unit) {
                let renamed = |&units: &[UnitId; 2]| self.renamed_closures(change, [units].into_iter());
                elsewhere.entry([old.unit, new.unit]).or_insert_with_key(renamed).contains_key(&old)
            } else {
                false
            };
        }
    }

    fn renamed_closures(
        &self,
        change: &Change,
        units: impl Iterator<Item = [UnitId; 2]>,
    ) -> FxHashMap<Definition, Name> {
        let is_another = |old, new| {
            let is_another = self.is_recaptured_temporary(change, old, new);
            change.temporaries.lock().extend(is_another.then_some(old));
            is_another
        };
        units.flat_map(|units| Closures::renamed(&change.comparison, &self.pipeline, units, is_another)).collect()
    }

    /// What comes back gets the address that it had, and a variable its value too. Compilers leave out what is unused, so
    /// that happens whenever a call is commented out and restored.
    fn match_departed(&self, change: &mut Change) {
        if change.fresh.is_empty() || change.successors.is_empty() {
            return;
        }
        let mut tables = self.lock();
        let (mut old, mut successors, mut libraries) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        for (at, latest) in tables.departed() {
            let successor = change.successors.get(&latest);
            let is_generated = tables.source(at).name(at.index).starts_with(b"__cxx_global_");
            if !is_generated && (successor.is_some() || tables.item(at).is_exported()) {
                change.comparison.include(&tables, at.unit);
                successors.extend(successor.map(|&new| (at.unit, new)));
                old.push(at);
            }
        }
        let is_free = |&at: &Definition| {
            !change.item(at).is_exported()
                || tables.named(tables.units[at.unit].library, &change.comparison.name(at)).is_none()
        };
        let new: Vec<_> = change.fresh.iter().copied().filter(|at| !old.is_empty() && is_free(at)).collect();
        libraries.extend(old.iter().chain(&new).map(|at| (at.unit, tables.units[at.unit].library)));
        drop(tables);
        let with_closures = old.iter().filter(|&&at| has_closure(change, at));
        let units: FxHashSet<_> = with_closures.filter_map(|at| Some([at.unit, *successors.get(&at.unit)?])).collect();
        let (renamed, successors) = (&self.renamed_closures(change, units.into_iter()), &successors);
        let (pipeline, sides) = (&self.pipeline, [old, new]);
        let mut left = Leftovers { change, pipeline, successors, renamed, sides, matched: Vec::new() };
        left.match_names();
        // An inline function's variables come back in whichever module uses it next.
        let is_shared = |at| change.item(at).is_exported() && !has_closure(change, at);
        left.sift(|this, at| is_shared(at).then(|| (libraries[&at.unit], this.name(at))), Leftovers::alone);
        let Leftovers { sides: [absent, _], mut matched, .. } = left;
        matched.retain(|&(old, new)| self.may_revive(change, old, new));
        change.absent = absent;
        change.pairs.extend(matched.into_iter().map(|(old, new)| Pair { is_revival: true, ..Pair::new(old, new) }));
    }

    /// A function that is replaced on its own keeps the local variables that both versions name.
    fn match_statics_of_patches(&self, change: &mut Change) {
        let is_static = |at: &Definition| change.is_new_patch(at.unit) && change.comparison.is_writable(*at);
        let statics = change.fresh.iter().copied().filter(|at| is_static(at) && change.item(*at).linkage.is_local());
        let mut statics: FxHashMap<_, _> =
            statics.map(|at| ((at.unit, Name::from_slice(&change.comparison.name(at))), at)).collect();
        let (mut matched, mut taken) = (Vec::new(), FxHashSet::default());
        for pair in change.pairs.iter().filter(|pair| change.is_new_patch(pair.new.unit)) {
            let print = (!statics.is_empty()).then(|| change.comparison.print(pair.old, &self.pipeline)).flatten();
            let named = print.iter().flat_map(|print| &print.items).map(|&index| Definition { index, ..pair.old });
            for old in named.filter(|&at| change.item(at).linkage.is_local() && change.comparison.is_writable(at)) {
                let key = (pair.new.unit, Name::from_slice(&change.comparison.name(old)));
                matched.extend(statics.remove(&key).filter(|&new| taken.insert(new)).map(|new| (old, new)));
            }
        }
        change.fresh.retain(|at| !taken.contains(at));
        for (old, new) in matched {
            let pair = self.pair_locals(change, old, new);
            change.comparison.continued.insert(old, new);
            change.pairs.push(pair);
        }
    }

    /// `old` may itself have been borrowed, and then its lender is the one to continue.
    fn pair_locals(&self, change: &mut Change, old: Definition, new: Definition) -> Pair {
        let tables = self.lock();
        let bound = tables.units.get(old.unit).and_then(|unit| unit.binding(old.index));
        let old = bound.and_then(|symbol| tables.symbols[symbol].definition()).unwrap_or(old);
        if tables.units.contains_key(old.unit) {
            change.comparison.include(&tables, old.unit);
        }
        let is_discarding = change.role(new.unit) == Some(Role::Definitions);
        let is_retired = tables.units.get(old.unit).is_some_and(|unit| unit.removed);
        let is_leaving =
            change.leaving.contains(&old.unit) || is_retired || is_discarding && change.spent.contains(&old.unit);
        Pair { is_borrowed: !is_leaving, ..Pair::new(old, new) }
    }

    /// Tells the comparison what a pair's old definition has become.
    fn connect(&self, change: &mut Change, position: usize) {
        let Pair { old, new, .. } = change.pairs[position];
        let (before, after) = (change.item(old), change.item(new));
        let signature = |at: Definition| change.source(at).signature(at.index, &self.pipeline).ok().flatten();
        let is_severed = match (before.kind, after.kind) {
            (ItemKind::Function, ItemKind::Function) => signature(old).zip(signature(new)).is_some_and(|(a, b)| a != b),
            (before, after) => before != after && (before.is_data() || after.is_data()),
        };
        let is_severed = is_severed || change.pairs[position].is_other_closure;
        change.pairs[position].is_severed = is_severed;
        if change.pairs[position].is_revival {
            return;
        }
        let comparison = &mut change.comparison;
        let is_renamed = comparison.name(old) != comparison.name(new);
        if !before.linkage.is_local() && (is_severed || is_renamed || after.linkage.is_local()) {
            let name = (!is_severed && !after.linkage.is_local()).then(|| Name::from_slice(&comparison.name(new)));
            let old_name = Name::from_slice(&comparison.name(old));
            comparison.renamed.insert(old_name, name);
        }
        if !is_severed && (before.linkage.is_local() || after.linkage.is_local()) {
            comparison.continued.insert(old, new);
        }
    }
}
