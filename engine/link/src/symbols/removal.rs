//! Removes units, and frees what is retired.
//!
//! Removal runs a unit's destructors and takes its names away, but frees nothing: raw pointers and suspended
//! coroutines hide frames from the engine. [`Linker::reclaim`] frees it later, when the host says so.

use std::any::Any;
use std::sync::Arc;

use hotlink_runtime::ExitHandlers;
use rustc_hash::FxHashSet;

use crate::symbols::archives::ArchiveSource;
use crate::tables::{Definition, Library, Origin, Place, SymbolId, Tables, Unit};
use crate::{Error, ErrorKind, Linker, Result, UnitId, demangle};

/// What waits to be freed, each with the epoch in which it was retired.
#[derive(Default)]
pub(crate) struct Retired {
    pub(crate) places: Vec<(u64, Place)>,
    units: Vec<(u64, UnitId)>,
}

impl Linker {
    /// Runs a unit's destructors and takes its definitions away; for an archive, those of its loaded members. It is
    /// refused while another unit's code or data holds the address of one of its variables. A destructor that
    /// fails gives its error, but cannot stop the removal: others may have run already.
    pub fn remove(&self, unit: UnitId) -> Result<()> {
        let tables = self.lock();
        let unit = tables.lineages.latest(unit);
        if tables.unit(unit)?.removed {
            return Err(Error::removed());
        }
        if self.options.sealed {
            return Err(Error::new(ErrorKind::InUse, "nothing can be removed from a sealed engine"));
        }
        let group = tables.with_members(unit);
        let leaving: FxHashSet<UnitId> = group.iter().copied().collect();
        group.iter().try_for_each(|&member| tables.check_unused(member, &leaving))?;
        drop(tables);
        let outcome = self.finalise(&group);
        let mut tables = self.lock();
        group.iter().rev().for_each(|&member| self.retire(&mut tables, member));
        drop(tables);
        self.read_stale_types();
        tracing::debug!(?unit, "removed");
        outcome
    }

    /// Takes back a unit that has just been added.
    pub(crate) fn undo_add(&self, tables: &mut Tables, unit: UnitId) {
        tables.with_members(unit).into_iter().rev().for_each(|member| self.retire(tables, member));
    }

    /// Stops the threads and runs all destructors, the newest first. Gives the first error.
    pub fn shut_down(&self) -> Result<()> {
        self.flush_cache();
        self.stop_workers();
        let mut outcome = Ok(());
        while let units @ [_, ..] = &*{ std::mem::take(&mut self.lock().finalisable) } {
            outcome = outcome.and(self.finalise(units));
        }
        // Callbacks may hold handles to this linker, which would keep it for ever.
        let mut tables = self.lock();
        let fallbacks: Vec<_> = tables.libraries.iter_mut().map(Library::take_callbacks).collect();
        tables.uninitialised.clear();
        let units: Vec<_> = tables.units.keys().collect();
        units.into_iter().rev().for_each(|unit| self.retire(&mut tables, unit));
        let ended = tables.end();
        drop(tables);
        drop((ended, fallbacks));
        outcome
    }

    pub(crate) fn finalise(&self, units: &[UnitId]) -> Result<()> {
        let handlers_of = |&unit: &UnitId| self.lock().units.get(unit)?.ties.as_ref()?.exit_handlers.clone();
        let owned: Vec<_> = units.iter().filter_map(handlers_of).collect();
        let (handlers, mut outcome) = (owned.iter().map(Arc::as_ref).collect::<Vec<_>>(), Ok(()));
        // SAFETY: only JIT code that the host chose to run registers handlers, and the units' code is still there.
        while let Err(error) = unsafe { self.call_checked(|| ExitHandlers::finalise(&handlers)) } {
            handlers.iter().for_each(|handlers| handlers.note_abandoned());
            outcome = outcome.and(Err(error));
        }
        outcome
    }

    pub(crate) fn retire(&self, tables: &mut Tables, id: UnitId) {
        let Some(unit) = tables.units.get_mut(id).filter(|unit| !unit.removed) else { return };
        unit.removed = true;
        let (library, bindings) = (unit.library, unit.bindings.clone());
        let still_needed = tables.live_dependents(id).next().is_some();
        for (index, symbol) in (0..).zip(bindings).filter_map(|(index, symbol)| Some((index, symbol?))) {
            // A variable that other units define too stays where their code knows it, and keeps this unit's memory.
            let (state, definition) = (&tables.symbols[symbol], Definition { unit: id, index });
            let shared = still_needed && state.place.is_data() && tables.shadowed.contains_key(&symbol);
            if !(state.name.is_empty() || shared && state.definition() == Some(definition)) {
                self.withdraw(tables, symbol, definition);
            }
        }
        tables.library_mut(library).archives.retain(|&(archive, _)| archive != id);
        tables.outdate_types_of(id);
        tables.uninitialised.retain(|&other| other != id);
        tables.finalisable.retain(|&other| other != id);
        tables.retired.units.push((self.epochs.current(), id));
        tables.supplements(id).into_iter().for_each(|supplement| self.retire(tables, supplement));
    }

    /// Frees what has been removed or replaced, unless a checked call that began before may still reach it.
    ///
    /// # Safety
    ///
    /// No other call may be running in that code or be suspended in it, and nothing may use its addresses again.
    pub unsafe fn reclaim(&self) {
        let mut tables = self.lock();
        // A call that begins now can still reach retired code, so its pin must be of the same epoch.
        if self.runtime.has_frozen_slots() {
            return;
        }
        let kept_from = self.epochs.advance();
        let expired = tables.expired_units(kept_from);
        // SAFETY: the caller's promise, for this and the next.
        let units = unsafe { self.free_units(&mut tables, &expired) };
        let places: Vec<_> = tables.retired.places.extract_if(.., |(epoch, _)| *epoch < kept_from).collect();
        for (_, place) in places {
            // SAFETY: as above.
            unsafe { self.free_place(&mut tables, place) };
        }
        // Dropping a unit drops the host's callbacks and waits for exit handlers, so the lock goes first.
        drop(tables);
        drop(units);
        self.announce();
    }

    /// # Safety
    ///
    /// Nothing may use the code or data of these units again.
    unsafe fn free_units(&self, tables: &mut Tables, expired: &[UnitId]) -> Vec<Unit> {
        let mut used: Vec<SymbolId> = Vec::new();
        for &id in expired {
            let first = used.len();
            used.extend(tables.units[id].used_symbols());
            for &symbol in &used[first..] {
                if let Some(definition) = tables.symbols[symbol].definition().filter(|it| it.unit == id) {
                    let place = std::mem::take(&mut tables.symbols[symbol].place);
                    self.withdraw(tables, symbol, definition);
                    tables.units[id].ties().orphans.push(place);
                }
            }
        }
        self.debugger.iter().for_each(|debugger| debugger.remove_units(expired));
        let mut units: Vec<Unit> = expired.iter().filter_map(|&id| tables.units.remove(id)).collect();
        let mut places = Vec::new();
        for (id, unit) in expired.iter().zip(&mut units) {
            let Some(ties) = &mut unit.ties else { continue };
            for &needed in &ties.needs {
                tables.units.get_mut(needed).map(|needed| needed.ties().needed_by.remove(id));
            }
            let orphans = std::mem::take(&mut ties.orphans);
            places.extend(orphans.into_iter().filter_map(|place| tables.lineages.sift(unit, place)));
            places.extend(tables.lineages.end(unit));
        }
        // SAFETY: the caller's promise.
        places.into_iter().for_each(|place| unsafe { self.free_place(tables, place) });
        // SAFETY: the caller's promise.
        used.into_iter().for_each(|symbol| unsafe { self.release(tables, symbol) });
        units
    }

    /// # Safety
    ///
    /// Nothing may use what is there again.
    pub(crate) unsafe fn free_place(&self, tables: &mut Tables, place: Place) {
        self.debugger.iter().for_each(|debugger| debugger.remove(&place));
        // SAFETY: a place owns its handle, and the caller vouches for the rest.
        unsafe {
            match place {
                Place::Nowhere | Place::Foreign(_) => {}
                Place::Code(function) => function.free(&self.runtime),
                Place::Forwarded(target) => self.release(tables, target),
                Place::Data(data) => {
                    self.runtime.free_data(*data);
                    tables.native_functions.remove(&data.address());
                }
                Place::ThreadLocal(variable) => self.runtime.free_thread_local(*variable),
            }
        }
    }

    /// Ends one use of a symbol, and frees it after the last. Imported names stay, to save asking again.
    ///
    /// # Safety
    ///
    /// That user must never call its stub again.
    unsafe fn release(&self, tables: &mut Tables, id: SymbolId) {
        let Some(symbol) = tables.symbols.get_mut(id) else { return };
        symbol.users -= 1;
        if symbol.users == 0
            && (symbol.origin == Origin::Undefined || symbol.name.is_empty())
            && let Some(symbol) = tables.forget(id)
        {
            self.debugger.iter().zip(symbol.stub).for_each(|(debugger, stub)| debugger.remove_stub(stub));
            // SAFETY: it has no user left.
            unsafe {
                symbol.stub.into_iter().for_each(|stub| self.runtime.free_stub(stub));
                self.free_place(tables, symbol.place);
            }
        }
    }
}

impl Tables {
    /// A unit, and if it is an archive its loaded members, with the native code that was supplied for them.
    fn with_members(&self, unit: UnitId) -> Vec<UnitId> {
        let source = self.units.get(unit).map(|unit| Arc::clone(&unit.source) as Arc<dyn Any + Send + Sync>);
        let archive = source.and_then(|source| source.downcast::<ArchiveSource>().ok());
        let members = archive.map(|archive| archive.loaded_members()).unwrap_or_default();
        let owners = std::iter::once(unit).chain(members).filter(|&member| self.units.contains_key(member));
        owners.flat_map(|owner| std::iter::once(owner).chain(self.supplements(owner))).collect()
    }

    fn supplements(&self, unit: UnitId) -> Vec<UnitId> {
        let all = self.units[unit].ties.iter().flat_map(|ties| &ties.supplements);
        all.copied().filter(|&it| self.units.contains_key(it)).collect()
    }

    pub(crate) fn live_dependents(&self, unit: UnitId) -> impl Iterator<Item = UnitId> {
        let dependents = self.units[unit].ties.iter().flat_map(|ties| &ties.needed_by).copied();
        dependents.filter(|&dependent| !self.units[dependent].removed)
    }

    fn check_unused(&self, unit: UnitId, leaving: &FxHashSet<UnitId>) -> Result<()> {
        let would_vanish = |id: &SymbolId| {
            let symbol = &self.symbols[*id];
            symbol.place.is_data()
                && symbol.definition().is_some_and(|definition| definition.unit == unit)
                && !self.shadowed.contains_key(id)
        };
        for user in self.live_dependents(unit).filter(|user| !leaving.contains(user)).map(|user| &self.units[user]) {
            if let Some(symbol) = user.used_symbols().find(would_vanish) {
                let (user, name) = (user.source.label(), demangle(&self.name_of(symbol)));
                let cause =
                    format_args!("it cannot be removed while {user} uses its variable `{name}`; remove that first");
                return Err(Error::new(ErrorKind::InUse, cause).in_file(self.units[unit].source.label()));
            }
        }
        Ok(())
    }

    /// Takes from the retired units those that are old enough, and that no unit which stays needs.
    fn expired_units(&mut self, kept_from: u64) -> Vec<UnitId> {
        let old =
            self.retired.units.iter().filter(|&&(epoch, unit)| epoch < kept_from && !self.is_still_reachable(unit));
        let mut expired: FxHashSet<UnitId> = old.map(|&(_, unit)| unit).collect();
        let ties = |unit: UnitId| self.units[unit].ties.as_deref();
        let is_needed = |unit: &UnitId| ties(*unit).is_some_and(|ties| !ties.needed_by.is_subset(&expired));
        let mut needed: Vec<UnitId> = expired.iter().copied().filter(is_needed).collect();
        while let Some(unit) = needed.pop() {
            if expired.remove(&unit) {
                needed.extend(ties(unit).iter().flat_map(|ties| &ties.needs));
            }
        }
        self.retired.units.extract_if(.., |(_, unit)| expired.contains(unit)).map(|(_, unit)| unit).collect()
    }

    /// Forgets every definition, and gives the units to drop. Memory stays until the runtime goes.
    fn end(&mut self) -> Vec<Unit> {
        for symbol in self.symbols.values_mut() {
            symbol.origin = Origin::Undefined;
        }
        self.ended = true;
        self.shadowed.clear();
        self.retired.units.clear();
        self.units.drain().map(|(_, unit)| unit).collect()
    }
}
