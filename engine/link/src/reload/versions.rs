//! Ties the versions of a module together, and keeps what the program may still point to of the old ones.
//!
//! The host's handle is the number of the first version. Data of an old version, such as its strings, stays for as long
//! as the module does. So does all of a version with something that nothing continues, if that is a variable with
//! storage or a function whose address was taken.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::change::items;
use super::comparison::Prints;
use super::refusal::Inventory;
use crate::tables::{Definition, Name, Origin, Past, Place, Tables, Unit};
use crate::{Item, Routine, UnitId};

/// What a unit has if a replacement has brought it or superseded it.
#[derive(Default)]
pub(crate) struct Version {
    /// The first version of its module, if there have been several.
    first: Option<UnitId>,
    /// Whether it came as single definitions, to take the place of others.
    pub(super) is_patch: bool,
    is_superseded: bool,
    pub(super) prints: Prints,
    pub(super) inventory: Option<Arc<Inventory>>,
    /// Its constructors and destructors, without those that an earlier version had.
    pub(crate) routines: Option<Vec<Routine>>,
}

/// The modules that have had several versions, by the first.
#[derive(Default)]
pub(crate) struct Lineages(FxHashMap<UnitId, Lineage>);

#[derive(Default)]
struct Lineage {
    latest: UnitId,
    /// The data of versions that have been freed.
    heirlooms: Vec<Place>,
    /// The definitions that no version has continued, the last of each name. A later version still may.
    departed: FxHashMap<Name, Definition>,
}

impl Lineages {
    /// The unit that the host means by `handle`.
    pub(crate) fn latest(&self, handle: UnitId) -> UnitId {
        self.0.get(&handle).map_or(handle, |lineage| lineage.latest)
    }

    /// Takes a place of a unit that is being freed, and gives it back unless it must stay. The data of a superseded
    /// unit that has no later version stays until the engine ends.
    pub(crate) fn sift(&mut self, unit: &Unit, place: Place) -> Option<Place> {
        let Some(version) = unit.version().filter(|it| it.is_superseded && place.is_data()) else { return Some(place) };
        match self.0.get_mut(&version.first?) {
            Some(lineage) => lineage.heirlooms.push(place),
            None => return Some(place),
        }
        None
    }

    /// What goes with a unit that is being freed, if that is the last version of its module.
    pub(crate) fn end(&mut self, unit: &Unit) -> Vec<Place> {
        let first = unit.version().filter(|it| !it.is_superseded).and_then(|it| it.first);
        first.and_then(|first| self.0.remove(&first)).map(|lineage| lineage.heirlooms).unwrap_or_default()
    }
}

impl Unit {
    pub(crate) fn version(&self) -> Option<&Version> {
        self.ties.as_ref()?.version.as_ref()
    }

    pub(super) fn version_mut(&mut self) -> &mut Version {
        self.ties().version.get_or_insert_default()
    }
}

impl Tables {
    pub(super) fn is_patch(&self, unit: UnitId) -> bool {
        self.units.get(unit).and_then(Unit::version).is_some_and(|version| version.is_patch)
    }

    /// Makes `new` the latest version of the module of `old`, with its exit handlers.
    pub(super) fn succeed(&mut self, old: UnitId, new: UnitId) {
        let first = *self.units[old].version_mut().first.get_or_insert(old);
        self.lineages.0.entry(first).or_default().latest = new;
        self.units[new].version_mut().first = Some(first);
        self.units[new].ties().exit_handlers = self.units[old].ties().exit_handlers.clone();
        self.finalisable.iter_mut().filter(|unit| **unit == old).for_each(|unit| *unit = new);
    }

    /// Notes a definition of a superseded unit that nothing continues.
    pub(super) fn note_departed(&mut self, at: Definition) {
        let Some(unit) = self.units.get(at.unit) else { return };
        let first = unit.version().filter(|it| it.is_superseded).and_then(|it| it.first);
        if let Some(lineage) = first.and_then(|first| self.lineages.0.get_mut(&first)) {
            lineage.departed.insert(Name::from_slice(&unit.source.name(at.index)), at);
        }
    }

    /// What earlier versions have left behind, each with the latest version of its module.
    pub(super) fn departed(&mut self) -> Vec<(Definition, UnitId)> {
        let (mut lineages, mut all) = (std::mem::take(&mut self.lineages), Vec::new());
        // An old frame may yet come to need a local that nothing has needed so far.
        let is_unneeded = |at: Definition| {
            self.units.get(at.unit).is_some_and(|it| it.binding(at.index).is_none() && self.item(at).linkage.is_local())
        };
        for lineage in lineages.0.values_mut().filter(|it| self.units.get(it.latest).is_some_and(|it| !it.removed)) {
            lineage.departed.retain(|_, &mut at| self.symbol_of(at).is_some() || is_unneeded(at));
            all.extend(lineage.departed.values().map(|&at| (at, lineage.latest)));
        }
        self.lineages = lineages;
        all
    }

    /// Whether a patch has nothing left to offer but `outvoted`.
    pub(super) fn is_spent_patch(&self, id: UnitId, outvoted: &FxHashSet<Definition>) -> bool {
        let Some(unit) = self.units.get(id).filter(|unit| !unit.removed && self.is_patch(id)) else { return false };
        let mut exported = items(id, &*unit.source)
            .filter(|(at, item)| item.is_exported() && !outvoted.contains(at))
            .map(|(at, _)| at);
        !exported.any(|at| {
            let symbol = unit.binding(at.index).filter(|&symbol| !self.symbols[symbol].name.is_empty());
            symbol.is_some_and(|symbol| {
                self.symbols[symbol].definition() == Some(at)
                    || self.shadowed.get(&symbol).is_some_and(|it| it.contains(&at))
            })
        })
    }

    /// The code and data that `new` has from `old` need what they needed there.
    pub(super) fn inherit_needs(&mut self, old: UnitId, new: UnitId, removed: &[UnitId]) {
        let ties = self.units[old].ties();
        let (needs, held) = (ties.needs.clone(), ties.held.clone());
        for needed in needs.into_iter().filter(|needed| !removed.contains(needed)) {
            self.need(new, needed);
        }
        for symbol in held {
            let state = &self.symbols[symbol];
            if !state.name.is_empty() || state.definition().is_some_and(|it| it.unit != old) {
                self.hold(new, symbol);
            }
        }
    }

    /// Whoever needed `old` may need what `new` has from it, and so may `old` itself.
    pub(super) fn inherit_dependents(&mut self, old: UnitId, new: UnitId) {
        let dependents: Vec<_> = self.live_dependents(old).collect();
        dependents.into_iter().chain([old]).for_each(|dependent| self.need(dependent, new));
    }

    /// Gives each local variable that `lender` still defines to a patch that has borrowed it.
    pub(super) fn cede_loans(&mut self, lender: UnitId) {
        for unit in self.live_dependents(lender).filter(|&unit| self.is_patch(unit)).collect::<Vec<_>>() {
            let is_loan = |&(at, item): &(Definition, Item)| {
                item.kind.is_data() && item.linkage.is_local() && self.symbol_of(at).is_none()
            };
            let loans = items(unit, &*self.units[unit].source).filter(is_loan);
            for (at, symbol) in
                loans.filter_map(|(at, _)| Some((at, self.units[unit].binding(at.index)?))).collect::<Vec<_>>()
            {
                if self.symbols[symbol].definition().is_some_and(|it| it.unit == lender) {
                    self.symbols[symbol].origin = Origin::Defined(at);
                    self.inherit_dependents(lender, unit);
                }
            }
        }
    }

    /// Cuts the ties of a unit that is about to be retired. Its data stays anyway, and what it needs is retired later.
    pub(super) fn supersede(&mut self, id: UnitId) {
        self.units[id].version_mut().is_superseded = true;
        self.units[id].version_mut().prints = Prints::default();
        let ties = self.units[id].ties();
        let (needs, needed_by) = (std::mem::take(&mut ties.needs), std::mem::take(&mut ties.needed_by));
        for other in needs.into_iter().chain(needed_by) {
            if let Some(ties) = self.units.get_mut(other).map(Unit::ties) {
                ties.needs.remove(&id);
                ties.needed_by.remove(&id);
            }
        }
    }

    /// Whether a superseded unit has exit handlers to run, a function that the program may have a pointer to, or a
    /// variable that may come back.
    pub(crate) fn is_still_reachable(&self, id: UnitId) -> bool {
        let Some(version) = self.units[id].version().filter(|version| version.is_superseded) else { return false };
        let is_there = |first| self.units.get(self.lineages.latest(first)).is_some_and(|latest| !latest.removed);
        let may_come_back = |at: Definition| {
            let lineage = version.first.and_then(|first| self.lineages.0.get(&first));
            lineage.is_some_and(|it| it.departed.get(&*self.source(at).name(at.index)) == Some(&at))
        };
        let mut own = self.units[id].used_symbols().map(|symbol| &self.symbols[symbol]);
        self.finalisable.contains(&id)
            || version.first.is_none_or(is_there)
                && own.any(|symbol| {
                    symbol.definition().filter(|at| at.unit == id).is_some_and(|at| {
                        symbol.past.contains(Past::EXPOSED) || symbol.place.is_data() && may_come_back(at)
                    })
                })
    }
}
