//! Finds the old definition that a new one continues, where no exported name says so.
//!
//! A wrong match would send old callers to an unrelated function, and a missed one only leaves them with the old. So
//! whatever is in doubt stays unmatched.

mod closures;
mod rust;

use std::hash::Hash;

use hotlink_ir::{GlobalId, Linkage};
use rustc_hash::{FxHashMap, FxHashSet};

use self::closures::Closures;
use super::change::{Change, Pair, Role, Verdict, items};
use crate::names::cpp::{Mention, StaticLocal, without_static};
use crate::names::rust::{legacy_rust_path, looks_generic, rust_path, unpromoted};
use crate::names::split_number;
use crate::tables::{Definition, Name};
use crate::{Item, ItemKind, Linker, Pipeline, Result, UnitId};

/// How many old literals of one shape a new one is compared with.
const LOOK_AHEAD: usize = 16;

/// The old and the new definitions that share a key.
type Group = [Vec<Definition>; 2];

/// Whether it is a definition that no other unit can refer to, and that has an identity.
fn is_own(change: &Change, at: Definition, item: Item) -> bool {
    item.defined
        && (item.linkage.is_local() || item.linkage == Linkage::AvailableExternally)
        && !change.comparison.is_literal(at)
}

pub(super) fn has_closure(change: &Change, at: Definition) -> bool {
    Mention::all(&change.comparison.name(at)).next().is_some()
}

/// The definitions that are still unmatched.
struct Leftovers<'a> {
    change: &'a Change,
    pipeline: &'a Pipeline,
    /// The new unit for each old one.
    successors: &'a FxHashMap<UnitId, UnitId>,
    /// What old definitions are called now that lambdas or Rust's items have other numbers.
    renamed: &'a FxHashMap<Definition, Name>,
    sides: Group,
    matched: Vec<(Definition, Definition)>,
}

impl Leftovers<'_> {
    /// The unit that an old definition's module is now, or that a new one is in.
    fn module(&self, at: Definition) -> UnitId {
        self.successors.get(&at.unit).copied().unwrap_or(at.unit)
    }

    fn name(&self, at: Definition) -> Name {
        self.renamed.get(&at).cloned().unwrap_or_else(|| Name::from_slice(unpromoted(&self.change.comparison.name(at))))
    }

    /// Matches within each module what has the same name in the source.
    fn match_names(&mut self) {
        let stem = |this: &Self, at| Name::from_slice(split_number(&this.name(at)).0);
        self.sift(|this, at| Some((this.module(at), stem(this, at), this.coroutine_part(at))), Self::numbered);
        let plain = |this: &Self, at| Some((this.module(at), without_static(&this.name(at)), this.coroutine_part(at)));
        let is_respelled = |this: &Self, &(old, new): &(Definition, Definition)| this.name(old) != this.name(new);
        self.sift(plain, |this, group| this.alone(group).into_iter().filter(|it| is_respelled(this, it)).collect());
    }

    /// A C++ function with other parameters has another name, and so have its static locals.
    fn match_static_locals(&mut self) {
        let key = |this: &Self, at| {
            let name = this.change.comparison.is_writable(at).then(|| this.name(at))?;
            Some((this.module(at), StaticLocal::parse(&name)?.without_parameters()?))
        };
        self.sift(key, Self::alone);
    }

    /// Groups what has a key, and lets `pick` match within each group that has both sides.
    fn sift<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&Self, Definition) -> Option<K>,
        pick: impl Fn(&Self, Group) -> Matches,
    ) {
        if self.sides.iter().any(Vec::is_empty) {
            return;
        }
        let mut groups: FxHashMap<K, Group> = FxHashMap::default();
        for (side, definitions) in self.sides.iter().enumerate() {
            for (key, at) in definitions.iter().filter_map(|&at| Some((key(self, at)?, at))) {
                groups.entry(key).or_default()[side].push(at);
            }
        }
        let groups = groups.into_values().filter(|group| !group.iter().any(Vec::is_empty));
        let matched: Matches = groups.flat_map(|group| pick(self, group)).collect();
        let taken: FxHashSet<Definition> = matched.iter().flat_map(|&(old, new)| [old, new]).collect();
        self.sides.iter_mut().for_each(|side| side.retain(|at| !taken.contains(at)));
        self.matched.extend(matched);
    }

    fn alone(&self, [old, new]: Group) -> Matches {
        if old.len() == 1 && new.len() == 1 { vec![(old[0], new[0])] } else { Vec::new() }
    }

    /// Matches names that differ only in a number. That is renumbered by any edit if the name was given twice, which
    /// shows in one having none.
    fn numbered(&self, mut group: Group) -> Matches {
        if group.iter().all(|side| side.len() == 1) && self.name(group[0][0]) == self.name(group[1][0]) {
            return self.alone(group);
        }
        let number = |at: &Definition| split_number(&self.name(*at)).1;
        group.iter_mut().for_each(|side| side.sort_by_key(number));
        let is_renumbered = group.iter().any(|side| number(&side[0]).is_none());
        let is_generated = self.name(group[0][0]).starts_with(b"__cxx_global_");
        let is_as_before = group[0].len() == group[1].len() && !is_generated;
        let mut inner = Leftovers { sides: group, matched: Vec::new(), ..*self };
        let in_order = |_: &Self, [old, new]: Group| old.into_iter().zip(new).collect();
        if !is_renumbered {
            inner.sift(|this, at| Some(this.name(at)), Self::alone);
        } else if is_as_before {
            inner.sift(|_, _| Some(()), in_order);
        } else {
            inner.sift(Self::content, in_order);
        }
        inner.matched
    }

    fn content(&self, at: Definition) -> Option<impl Hash + Eq + use<>> {
        let print = self.change.comparison.print(at, self.pipeline)?;
        let stem = |&index: &u32| Name::from_slice(split_number(&self.name(Definition { index, ..at })).0);
        Some((print.digest, print.items.iter().map(stem).collect::<Vec<_>>()))
    }

    /// The content of a function that suspended coroutines rely on. Their frames suit no other, so they keep it.
    fn coroutine_part(&self, at: Definition) -> Option<impl Hash + Eq + use<>> {
        let (module, id) = (self.change.comparison.llvm(at.unit)?.module(), GlobalId::from_u32(at.index));
        let suffix = module.name(id).rsplit(|&byte| byte == b'.').next()?;
        (module.contents.coroutine_of(id).is_some() || suffix.starts_with(b"__await_suspend_wrapper"))
            .then(|| self.content(at))?
    }

    /// A Rust item may move to another module of its crate, and its hash may change.
    fn match_rust(&mut self) {
        let path = |this: &Self, at| rust_path(&this.change.comparison.name(at));
        self.sift(|this, at| path(this, at).map(|_| this.name(at)), Self::alone);
        if self.sides.iter().any(Vec::is_empty) {
            return;
        }
        let settled = self.change.pairs.iter().map(|pair| pair.new).chain(self.matched.iter().map(|&(_, new)| new));
        let taken: FxHashSet<_> =
            settled.filter_map(|at| legacy_rust_path(&self.name(at)).map(<[u8]>::to_vec)).collect();
        let key = |this: &Self, at| {
            let path = path(this, at).filter(|path| !taken.contains(path) && !this.renamed.contains_key(&at))?;
            let is_generic = this.change.item(at).kind == ItemKind::Function && looks_generic(&path);
            let shape = is_generic.then(|| this.change.comparison.print(at, this.pipeline).map(|it| it.digest));
            Some((path, shape))
        };
        self.sift(|this, at| Some((this.module(at), key(this, at)?)), Self::alone);
        self.sift(key, Self::alone);
    }
}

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
        let patches: FxHashSet<_> = change.arriving.iter().filter(|it| it.role.is_patch()).map(|it| it.unit).collect();
        let mut elsewhere = FxHashMap::default();
        for position in 0..change.pairs.len() {
            let Pair { old, new, .. } = change.pairs[position];
            change.pairs[position].is_other_closure = if change.successors.get(&old.unit) == Some(&new.unit) {
                in_successors.contains_key(&old)
            } else if has_closure(change, old) && !patches.contains(&new.unit) && !self.lock().is_patch(old.unit) {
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
        let patches: FxHashMap<_, _> =
            change.arriving.iter().filter(|it| it.role.is_patch()).map(|it| (it.unit, it.role)).collect();
        let is_static = |at: &Definition| patches.contains_key(&at.unit) && change.comparison.is_writable(*at);
        let statics = change.fresh.iter().copied().filter(|at| is_static(at) && change.item(*at).linkage.is_local());
        let mut statics: FxHashMap<_, _> =
            statics.map(|at| ((at.unit, Name::from_slice(&change.comparison.name(at))), at)).collect();
        let (mut matched, mut taken) = (Vec::new(), FxHashSet::default());
        for pair in change.pairs.iter().filter(|pair| patches.contains_key(&pair.new.unit)) {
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
        let is_discarding = change.arriving.iter().any(|it| it.unit == new.unit && it.role == Role::Definitions);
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

    /// Pairs the literals that both sides of a compared pair use, so that they keep their addresses.
    pub(super) fn match_literals(&self, change: &mut Change) {
        let (mut taken, first_new) = (FxHashSet::default(), change.pairs.len());
        let mut position = 0;
        while let Some(&Pair { old, new, verdict, .. }) = change.pairs.get(position) {
            position += 1;
            if verdict == Verdict::Uncompared || !change.arriving.iter().any(|it| it.unit == new.unit) {
                continue;
            }
            for (old, new) in self.common_literals(change, old, new, &mut taken) {
                let pair = Pair { verdict: Verdict::Same, ..self.pair_locals(change, old, new) };
                change.pairs.push(pair);
            }
        }
        let tables = self.lock();
        change.pairs[first_new..].iter_mut().for_each(|pair| pair.observe(&tables));
    }

    fn common_literals(
        &self,
        change: &Change,
        old: Definition,
        new: Definition,
        taken: &mut FxHashSet<Definition>,
    ) -> Matches {
        let (comparison, pipeline) = (&change.comparison, &self.pipeline);
        let literals = |user: Definition| {
            let items = comparison.print(user, pipeline).map(|print| print.items.clone()).unwrap_or_default();
            let all = items.into_iter().map(move |index| Definition { index, ..user });
            all.filter(|&at| comparison.is_literal(at))
                .filter_map(|at| Some((comparison.print(at, pipeline)?.digest, at)))
        };
        let mut offered: FxHashMap<_, std::collections::VecDeque<_>> = FxHashMap::default();
        let mut seen = FxHashSet::default();
        for (digest, at) in literals(old).filter(|(_, at)| !taken.contains(at) && seen.insert(*at)) {
            offered.entry(digest).or_default().push_back(at);
        }
        let mut matched = Vec::new();
        for (digest, new) in literals(new) {
            let Some(candidates) = offered.get_mut(&digest).filter(|_| !taken.contains(&new)) else { continue };
            // Many literals differ only in what they point to. Their order is mostly as it was.
            let is_same = |&old: &Definition| comparison.verdict(old, new, pipeline) == Verdict::Same;
            if let Some(old) = candidates.iter().take(LOOK_AHEAD).position(is_same).and_then(|it| candidates.remove(it))
            {
                taken.extend([old, new]);
                matched.push((old, new));
            }
        }
        matched
    }
}
