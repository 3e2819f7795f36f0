//! Applies a [`Change`]. All of it happens under the lock, and none of it can fail.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::change::{Change, Pair, Role, Storage, Verdict};
use super::comparison::Print;
use super::contests::Contest;
use crate::placement::placed::{Cause, PlacedFunction};
use crate::tables::{Definition, Name, Origin, Past, Place, SymbolId, Tables};
use crate::{ItemKind, Linker, UnitId};

/// What is left to do once the lock is released.
#[derive(Default)]
pub(super) struct Aftermath {
    /// The symbols whose address is no longer the one that code and constants have.
    pub(super) moved: FxHashSet<SymbolId>,
    /// The functions that lost code which had been prepared.
    pub(super) prepared: Vec<SymbolId>,
    /// The functions that lost code because of what it relied on.
    pub(super) recompiled: Vec<Name>,
}

struct Commit<'a> {
    linker: &'a Linker,
    tables: &'a mut Tables,
    change: &'a Change,
    /// Each unit that has handed on code or data, with the unit that has it now.
    heirs: FxHashSet<(UnitId, UnitId)>,
    aftermath: Aftermath,
}

impl Linker {
    pub(super) fn commit(&self, tables: &mut Tables, change: &Change) -> Aftermath {
        let (heirs, aftermath) = Default::default();
        let mut commit = Commit { linker: self, tables, change, heirs, aftermath };
        commit.admit_units();
        commit.tables.release_names(change);
        change.pairs.iter().for_each(|pair| commit.hand_over(pair));
        change.contests.iter().for_each(|contest| commit.settle(contest));
        change.pairs.iter().filter(|pair| pair.verdict == Verdict::Same).for_each(|pair| commit.keep_references(pair));
        commit.follow_moves();
        commit.retire_units();
        if change.alters_storage()
            || self.runtime.has_frozen_slots()
            || !commit.aftermath.moved.is_empty()
            || change.arriving.iter().any(|it| !it.routines.is_empty())
        {
            commit.tables.gate.close();
        }
        commit.aftermath
    }
}

impl Commit<'_> {
    fn admit_units(&mut self) {
        for arrival in &self.change.arriving {
            let unit = &mut self.tables.units[arrival.unit];
            unit.removed = false;
            let version = unit.version_mut();
            (version.is_patch, version.prints) = (arrival.role.is_patch(), self.change.comparison.prints(arrival.unit));
            if !arrival.routines.is_empty() {
                version.routines = Some(arrival.routines.clone());
                self.tables.uninitialised.push(arrival.unit);
                self.linker.initialisation.announce();
            }
            if let Role::Version(old) = arrival.role {
                self.tables.succeed(old, arrival.unit);
            }
        }
    }

    /// The symbol of an old definition. Both versions must mean one thing by a local that neither has needed yet.
    fn symbol_for(&mut self, old: Definition) -> Option<SymbolId> {
        let unit = &self.tables.units[old.unit];
        if unit.binding(old.index).is_none() && self.change.item(old).linkage.is_local() {
            let symbol = self.tables.anonymous(unit.library, Origin::Defined(old));
            self.tables.bind(old.unit, old.index, symbol);
        }
        self.tables.symbol_of(old)
    }

    fn hand_over(&mut self, pair: &Pair) {
        let (old, new, change) = (pair.old, pair.new, self.change);
        let Some(symbol) = self.symbol_for(old) else { return };
        if pair.is_severed {
            self.unbind_buried(symbol);
            return self.tables.rename(symbol, b"");
        }
        self.tables.bind(new.unit, new.index, symbol);
        if pair.is_borrowed {
            return self.tables.need(new.unit, old.unit);
        }
        let name = change.comparison.name(new);
        self.tables.rename(symbol, if change.item(new).is_exported() { &name } else { b"" });
        if change.source(old).section(old.index).is_some() {
            self.tables.sections.hand_over(old, new, symbol);
        }
        match (pair.storage, pair.verdict) {
            (Some(Storage::Kept), _) => self.carry(symbol, pair),
            (Some(Storage::Rewritten), _) => {
                self.retire_dependents(symbol);
                self.carry(symbol, pair);
            }
            // A debugger would set its breakpoints by the old lines.
            (None, Verdict::Same) if self.linker.debugger.is_none() || self.moved_lines(pair).is_none() => {
                self.carry(symbol, pair)
            }
            _ => {
                self.note_move(symbol, pair);
                self.replace(symbol, Origin::Defined(new));
            }
        }
    }

    /// The units that stay and still declare a severed symbol lie under overlays. If they come back, they must look for
    /// its name again.
    fn unbind_buried(&mut self, symbol: SymbolId) {
        if self.tables.symbols[symbol].name.is_empty() || self.tables.symbols[symbol].users <= 1 {
            return;
        }
        let stays = |unit: &UnitId| self.change.is_staying(*unit);
        for id in self.tables.units.keys().filter(stays).collect::<Vec<_>>() {
            let unit = &mut self.tables.units[id];
            let is_declaration =
                |&index: &usize| unit.bindings[index] == Some(symbol) && !unit.source.item(index as u32).defined;
            if let Some(index) = (0..unit.bindings.len()).find(is_declaration).filter(|_| !unit.removed) {
                unit.bindings[index] = None;
                self.tables.hold(id, symbol);
                self.tables.symbols[symbol].users -= 1;
            }
        }
    }

    /// Both sides of a function that is the same, if their lines differ.
    fn moved_lines(&self, pair: &Pair) -> Option<(Arc<Print>, Arc<Print>)> {
        let print = |at| self.change.comparison.print(at, &self.linker.pipeline);
        print(pair.old).zip(print(pair.new)).filter(|(before, after)| before.lines != after.lines)
    }

    /// Notes what was linked to something other than the symbol's stub.
    fn note_move(&mut self, symbol: SymbolId, pair: &Pair) {
        let kind = self.change.item(pair.old).kind;
        if pair.storage.is_some() || matches!(kind, ItemKind::Alias | ItemKind::Host(_)) {
            self.aftermath.moved.insert(symbol);
        }
        let mut next = (kind == ItemKind::Alias).then_some(pair.old);
        while let Some(alias) = next.take() {
            let print = self.change.comparison.print(alias, &self.linker.pipeline);
            let Some(&index) = print.as_ref().and_then(|print| print.items.first()) else { break };
            let (target, bound) = (Definition { index, ..alias }, self.tables.units[alias.unit].binding(index));
            let is_new = bound.is_some_and(|bound| self.aftermath.moved.insert(bound));
            next = (is_new && self.change.item(target).kind == ItemKind::Alias).then_some(target);
        }
    }

    /// Gives a symbol its new definition, and leaves all that exists of it.
    fn carry(&mut self, id: SymbolId, pair: &Pair) {
        let (old, new) = (pair.old, pair.new);
        self.tables.claims.outdate(id);
        self.tables.imports.forget(old);
        self.tables.type_members.iter_mut().for_each(|members| members.outdate(id));
        let moved = self.tables.code(id).and_then(|_| self.moved_lines(pair));
        let symbol = &mut self.tables.symbols[id];
        symbol.origin = Origin::Defined(new);
        let mut next = if let Place::Code(function) = &mut symbol.place { Some(function) } else { None };
        while let Some(version) = next {
            version.definition = new;
            if let Some((before, after)) = &moved {
                version.tiering().moved_lines.get_or_insert_default().follow(&before.lines, &after.lines);
            }
            next = version.tiering.as_mut().and_then(|tiering| tiering.next.as_mut());
        }
        self.heirs.insert((old.unit, new.unit));
    }

    fn replace(&mut self, symbol: SymbolId, origin: Origin) {
        self.note_prepared(symbol);
        self.retire_dependents(symbol);
        self.linker.repoint(self.tables, symbol, origin);
        if let (Some(debugger), Some(_)) = (&self.linker.debugger, self.tables.symbols[symbol].stub) {
            debugger.note_reached([symbol].into_iter());
        }
    }

    fn retire_dependents(&mut self, changed: SymbolId) {
        for function in self.tables.dependencies.dependents_of(changed) {
            self.note_prepared(function);
            self.aftermath.recompiled.push(self.tables.name_of(function));
            self.linker.retire_optimised(self.tables, function, changed);
        }
    }

    fn note_prepared(&mut self, symbol: SymbolId) {
        if self.tables.code(symbol).is_some_and(|code| code.cause == Cause::Prepared) {
            self.aftermath.prepared.push(symbol);
            if let Some(stub) = self.tables.symbols[symbol].stub.filter(|_| !self.tables.signal_handlers.is_empty()) {
                // SAFETY: nothing is reclaimed while a slot is frozen, and slots are set only under the lock.
                unsafe { self.linker.runtime.freeze_slot(stub) };
            }
        }
    }

    /// Makes a name mean what the contest says, where no pair has done so.
    fn settle(&mut self, contest: &Contest) {
        let Some((&winner, losers)) = contest.after.split_first() else {
            match self.tables.named(contest.library, &contest.name).filter(|_| !contest.before.is_empty()) {
                Some(symbol) if contest.is_withdrawn => {
                    self.tables.shadowed.remove(&symbol);
                    self.replace(symbol, Origin::Undefined);
                }
                Some(symbol) => self.tables.rename(symbol, b""),
                None => {}
            }
            return;
        };
        let id = self.tables.intern(contest.library, &contest.name);
        let symbol = &self.tables.symbols[id];
        if symbol.origin != Origin::Defined(winner) {
            // Its users have the host's address, or null for a weak reference.
            if symbol.users > 0 && (symbol.origin != Origin::Undefined || symbol.past.contains(Past::NULL)) {
                self.aftermath.moved.insert(id);
            }
            self.replace(id, Origin::Defined(winner));
        }
        contest.after.iter().for_each(|it| self.tables.bind(it.unit, it.index, id));
        match losers {
            [] => self.tables.shadowed.remove(&id),
            _ => self.tables.shadowed.insert(id, losers.to_vec()),
        };
    }

    /// Kept code and data refer to symbols that only the old unit was bound to.
    fn keep_references(&mut self, &Pair { old, new, .. }: &Pair) {
        let print = |at| self.change.comparison.print(at, &self.linker.pipeline);
        let Some((before, after)) = print(old).zip(print(new)) else { return };
        for (&earlier, &index) in before.items.iter().zip(&after.items) {
            let Some(symbol) = self.tables.units[old.unit].binding(earlier) else { continue };
            let (unit, item) = (&self.tables.units[new.unit], Definition { index, ..new });
            if unit.binding(index).is_none() && !self.change.item(item).linkage.is_local() {
                let is_own_copy =
                    self.tables.symbols[symbol].name.is_empty() && self.tables.symbols[symbol].definition().is_some();
                if is_own_copy {
                    self.tables.hold(new.unit, symbol)
                } else {
                    self.tables.bind(new.unit, index, symbol)
                }
                self.tables.watch_types(symbol, Some(item));
            }
        }
    }

    /// Retires all code that has the old address of something.
    fn follow_moves(&mut self) {
        if self.aftermath.moved.is_empty() {
            return;
        }
        self.aftermath.moved.iter().for_each(|&symbol| self.tables.symbols[symbol].past |= Past::MOVED);
        let is_linked = |code: &PlacedFunction| code.uses.iter().any(|used| self.aftermath.moved.contains(used));
        let is_user = |&id: &SymbolId| match &self.tables.symbols[id].place {
            Place::Code(code) => code.versions().any(is_linked),
            _ => false,
        };
        for symbol in self.tables.symbols.keys().filter(is_user).collect::<Vec<_>>() {
            self.aftermath.recompiled.push(self.tables.name_of(symbol));
            self.note_prepared(symbol);
            self.linker.retire_code(self.tables, symbol);
        }
    }

    fn retire_units(&mut self) {
        let (tables, change) = (&mut *self.tables, self.change);
        let finalised = change.finalised();
        let superseded: Vec<_> = change
            .leaving
            .iter()
            .copied()
            .filter(|it| !finalised.contains(it))
            .chain(change.spent.iter().copied())
            .collect();
        self.heirs.iter().for_each(|&(old, new)| tables.inherit_needs(old, new, &finalised));
        self.heirs.iter().for_each(|&(old, new)| tables.inherit_dependents(old, new));
        for &unit in &superseded {
            let has_handlers = tables.finalisable.contains(&unit);
            tables.cede_loans(unit);
            tables.supersede(unit);
            self.linker.retire(tables, unit);
            tables.finalisable.extend(has_handlers.then_some(unit));
        }
        change.dropped.iter().for_each(|&at| tables.note_departed(at));
        finalised.into_iter().for_each(|unit| self.linker.retire(tables, unit));
    }
}
