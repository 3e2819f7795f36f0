//! What a replacement will do, as it is worked out.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::Comparison;
use super::contests::Contest;
use super::{Request, Step};
use crate::tables::{Definition, Place, SymbolId, Tables, Unit};
use crate::{Error, ErrorKind, Item, LibraryId, Linker, Result, Routine, Source, UnitId};

#[derive(Default)]
pub(crate) struct Change {
    /// They are in the tables, but count as removed and have no bindings.
    pub(crate) arriving: Vec<Arrival>,
    /// The role of each of those.
    roles: FxHashMap<UnitId, Role>,
    /// The units that get a new version or are removed.
    pub(crate) leaving: FxHashSet<UnitId>,
    /// Those that are removed.
    pub(crate) removed: Vec<UnitId>,
    /// The patches that lose the last of their definitions.
    pub(crate) spent: FxHashSet<UnitId>,
    /// The new version of each unit that has one.
    pub(crate) successors: FxHashMap<UnitId, UnitId>,
    pub(crate) contests: Vec<Contest>,
    pub(crate) pairs: Vec<Pair>,
    /// Definitions that nothing continues, and those that continue nothing. Literals are in neither.
    pub(crate) dropped: Vec<Definition>,
    pub(crate) fresh: Vec<Definition>,
    /// Those that earlier replacements dropped, and that were looked for among the fresh in vain.
    pub(crate) absent: Vec<Definition>,
    /// Exported Rust definitions whose names say nothing about what continues them.
    pub(crate) displaced: Vec<Definition>,
    /// Rust definitions that nothing continues, but that a pointer may still lead to by way of others.
    pub(crate) orphans: Vec<Definition>,
    /// The call operators of the lambdas that are not continued because they capture other things.
    pub(crate) temporaries: Mutex<FxHashSet<Definition>>,
    pub(crate) comparison: Comparison,
}

pub(crate) struct Arrival {
    pub(crate) unit: UnitId,
    pub(crate) library: LibraryId,
    pub(crate) role: Role,
    /// Its constructors and destructors that are new.
    pub(crate) routines: Vec<Routine>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It takes the place of this unit.
    Version(UnitId),
    Definitions,
    Overlay,
    Added,
}

/// An old definition, and the one that continues it.
pub(crate) struct Pair {
    pub(crate) old: Definition,
    pub(crate) new: Definition,
    /// The symbol that `old` defines, if it has been needed.
    pub(crate) symbol: Option<SymbolId>,
    /// Whether it has code or storage, or optimised code relies on it.
    pub(crate) is_live: bool,
    /// Whether the two are of another signature or kind. Then `new` gets a symbol of its own, and what has the address
    /// of `old` goes on using that.
    pub(crate) is_severed: bool,
    /// Whether `old` is local to a unit that stays, and so goes on defining the symbol that both use.
    pub(crate) is_borrowed: bool,
    /// Whether they are severed because their name has passed to another lambda.
    pub(crate) is_other_closure: bool,
    /// Whether `old` is a definition that an earlier replacement removed. `new` is then also among the fresh.
    pub(crate) is_revival: bool,
    pub(crate) verdict: Verdict,
    /// A position in [`Request::renewals`].
    pub(crate) renewal: Option<usize>,
    /// `None` unless it is a variable that has storage.
    pub(crate) storage: Option<Storage>,
    /// What the host's migration made of its value.
    pub(crate) migrated: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Same,
    Changed,
    /// Nothing exists of the old one, or it is a variable whose initial value no longer matters.
    Uncompared,
}

/// What becomes of a variable's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Kept,
    /// It gets new contents at the same address.
    Rewritten,
    /// It gets a new address, and the old memory stays as it is.
    Moved,
}

impl Role {
    pub(crate) fn is_patch(self) -> bool {
        matches!(self, Self::Definitions | Self::Overlay)
    }
}

impl Pair {
    pub(crate) fn new(old: Definition, new: Definition) -> Self {
        Self {
            old,
            new,
            symbol: None,
            is_live: false,
            is_severed: false,
            is_borrowed: false,
            is_other_closure: false,
            is_revival: false,
            verdict: Verdict::Uncompared,
            renewal: None,
            storage: None,
            migrated: None,
        }
    }

    pub(super) fn observe(&mut self, tables: &Tables) {
        self.symbol = tables.symbol_of(self.old);
        let place = self.symbol.map(|symbol| &tables.symbols[symbol].place);
        self.storage = place.is_some_and(Place::is_data).then_some(Storage::Kept);
        self.is_live = place.is_some_and(|place| !matches!(place, Place::Nowhere))
            || self.symbol.is_some_and(|symbol| tables.dependencies.is_relied_on(symbol));
    }
}

impl Change {
    /// The source of a definition that is in a pair, or in a unit that comes or goes.
    pub(crate) fn source(&self, definition: Definition) -> &Arc<dyn Source> {
        self.comparison.source(definition.unit)
    }

    pub(crate) fn item(&self, definition: Definition) -> Item {
        self.source(definition).item(definition.index)
    }

    pub(crate) fn blame(&self, definition: Definition, error: Error) -> Error {
        self.source(definition).blame(definition.index, error)
    }

    /// What a unit comes as, if it is new.
    pub(super) fn role(&self, unit: UnitId) -> Option<Role> {
        self.roles.get(&unit).copied()
    }

    pub(super) fn is_arriving(&self, unit: UnitId) -> bool {
        self.roles.contains_key(&unit)
    }

    pub(super) fn is_new_patch(&self, unit: UnitId) -> bool {
        self.role(unit).is_some_and(Role::is_patch)
    }

    pub(super) fn is_staying(&self, unit: UnitId) -> bool {
        !self.leaving.contains(&unit) && !self.spent.contains(&unit)
    }

    pub(super) fn observe(&mut self, tables: &Tables) {
        self.pairs.iter_mut().for_each(|pair| pair.observe(tables));
    }

    /// Whether all that was decided is still right. A function that has got code meanwhile just loses it.
    pub(super) fn holds(&self, tables: &Tables) -> bool {
        let is_there = |unit: UnitId| tables.units.contains_key(unit);
        !tables.ended
            && self.leaving.iter().all(|&unit| tables.units.get(unit).is_some_and(|unit| !unit.removed))
            && self.contests.iter().all(|contest| contest.holds(tables))
            && self
                .pairs
                .iter()
                .all(|pair| is_there(pair.old.unit) && tables.has_storage(pair.old) == pair.storage.is_some())
    }

    /// The removed units whose destructors run. One whose state lives on in another is destroyed with the engine.
    pub(super) fn finalised(&self) -> Vec<UnitId> {
        let is_handed_on = |pair: &&Pair| {
            pair.storage.is_some()
                && self.comparison.is_writable(pair.old)
                && self.item(pair.old).linkage != hotlink_ir::Linkage::LinkOnceOdr
                && self.is_arriving(pair.new.unit)
        };
        let surviving: FxHashSet<_> = match self.removed.is_empty() {
            true => FxHashSet::default(),
            false => self.pairs.iter().filter(is_handed_on).map(|pair| pair.old.unit).collect(),
        };
        self.removed.iter().copied().filter(|unit| !surviving.contains(unit)).collect()
    }

    /// Notes that the unit which the host knows as `handle` leaves.
    fn leave(&mut self, tables: &Tables, handle: UnitId) -> Result<UnitId> {
        let id = tables.lineages.latest(handle);
        let unit = tables.units.get(id).filter(|unit| !unit.removed).ok_or_else(Error::removed)?;
        let refuse = |kind, cause| Err(Error::new(kind, cause).in_file(unit.source.label()));
        if tables.library(unit.library).archives.iter().any(|&(archive, _)| archive == id) {
            return refuse(ErrorKind::Unsupported, "an archive cannot be part of a replacement");
        } else if !self.leaving.insert(id) {
            return refuse(ErrorKind::Duplicate, "it is replaced or removed twice in one replacement");
        }
        self.comparison.include(tables, id);
        Ok(id)
    }

    fn add_step(&mut self, tables: &mut Tables, library: LibraryId, step: &Step) -> Result<()> {
        let (role, source) = match step {
            Step::Remove(handle) => return self.leave(tables, *handle).map(|unit| self.removed.push(unit)),
            Step::Module(handle, source) => (Role::Version(self.leave(tables, *handle)?), source),
            Step::Definitions(source) => (Role::Definitions, source),
            Step::Overlay(source) => (Role::Overlay, source),
            Step::Add(source) => (Role::Added, source),
        };
        let library = if let Role::Version(old) = role { tables.units[old].library } else { library };
        let (source, bindings) = (Arc::clone(source), Default::default());
        let unit = tables.units.insert(Unit { source, library, bindings, removed: true, ties: None });
        if let Role::Version(old) = role {
            self.successors.insert(old, unit);
        }
        self.comparison.include(tables, unit);
        self.roles.insert(unit, role);
        self.arriving.push(Arrival { unit, library, role, routines: Vec::new() });
        Ok(())
    }
}

impl Tables {
    pub(super) fn has_storage(&self, definition: Definition) -> bool {
        self.symbol_of(definition).is_some_and(|symbol| self.symbols[symbol].place.is_data())
    }
}

impl Linker {
    /// Gives the new units their numbers. Nothing leads to them yet.
    pub(super) fn stage(&self, request: &Request<'_>) -> Result<Change> {
        let (mut change, mut tables) = (Change::default(), self.lock());
        if tables.ended {
            return Err(Error::shut_down());
        }
        let outcome = request.steps.iter().try_for_each(|step| change.add_step(&mut tables, request.library, step));
        drop(tables);
        outcome.inspect_err(|_| self.unstage(&change))?;
        Ok(change)
    }

    pub(super) fn unstage(&self, change: &Change) {
        let mut tables = self.lock();
        change.arriving.iter().for_each(|arrival| _ = tables.units.remove(arrival.unit));
    }
}

/// Each item of a unit.
pub(super) fn items(unit: UnitId, source: &dyn Source) -> impl Iterator<Item = (Definition, Item)> {
    source.items().map(move |(index, item)| (Definition { unit, index }, item))
}
