//! Refuses a replacement that would leave code without something that it refers to.

use hotlink_ir::Linkage;
use hotlink_runtime::ExitHandlers;
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Change, Storage, items};
use super::contests::Contest;
use super::incompatible;
use crate::tables::{Definition, Name, Origin, SymbolId, Tables};
use crate::{Error, ErrorKind, Fallback, Item, LibraryId, Linker, Result, Source, Supplied, UnitId, demangle};

fn is_reference(item: Item) -> bool {
    !item.defined && item.linkage != Linkage::ExternWeak
}

fn dangling(name: &[u8], user: &dyn Source) -> Error {
    let cause = format_args!("it refers to `{}`, which no module or library defines", demangle(name));
    Error::new(ErrorKind::Undefined, cause).in_file(user.label())
}

impl Linker {
    pub(super) fn check_references(&self, change: &mut Change, requires_definitions: bool) -> Result<()> {
        let dropped: FxHashSet<Definition> = change.dropped.iter().copied().collect();
        for contest in change.contests.iter_mut().filter(|it| it.after.is_empty()) {
            contest.is_withdrawn = contest.before.first().is_some_and(|old| {
                dropped.contains(old)
                    && (change.removed.contains(&old.unit) || self.has_other_supplier(contest.library, &contest.name))
            });
        }
        self.check_imports(change)?;
        self.check_sections(change)?;
        change.check_users(&self.lock())?;
        if requires_definitions {
            self.check_other_declarations(change)?;
        }
        self.check_declarations(change, requires_definitions)
    }

    /// Whether `name` would mean something in `library` if no module there defined it.
    fn has_other_supplier(&self, library: LibraryId, name: &[u8]) -> bool {
        let order: Vec<_> = self.lock().search_order(library).collect();
        order.into_iter().any(|other| {
            let tables = self.lock();
            let is_defined = other != library && tables.defined_in(other, name, false).is_some()
                || tables.library(other).archives.iter().any(|(_, archive)| archive.defines(name));
            let fallbacks = std::sync::Arc::clone(&tables.library(other).fallbacks);
            drop(tables);
            let supplies = |fallback: &Fallback| {
                matches!(fallback, Fallback::Generator(_))
                    || matches!(self.ask(other, fallback, name), Ok(Supplied::Address(_)))
            };
            is_defined || fallbacks.iter().any(|fallback| supplies(fallback))
        })
    }

    /// Running code has the address of a variable of the host's, whose value cannot be carried over.
    fn check_imports(&self, change: &Change) -> Result<()> {
        let tables = self.lock();
        for Contest { library, name, after, .. } in change.contests.iter().filter(|it| it.was_known) {
            let symbol = tables.named(*library, name).map(|symbol| &tables.symbols[symbol]);
            let is_in_use = symbol.is_some_and(|it| matches!(it.origin, Origin::Imported(_)) && it.users > 0);
            if let Some(&new) = after.first().filter(|&&new| is_in_use && change.item(new).kind.is_data()) {
                let cause = "it cannot be defined here, because an earlier definition is in use";
                return Err(change.blame(new, Error::new(ErrorKind::InUse, cause)));
            }
        }
        Ok(())
    }

    /// The variables of a section lie side by side, so none can come, go or move once its bounds are in use.
    fn check_sections(&self, change: &Change) -> Result<()> {
        let moved = change.pairs.iter().filter(|it| it.storage == Some(Storage::Moved)).map(|it| &it.new);
        let tables = self.lock();
        match change.fresh.iter().chain(&change.dropped).chain(moved).find(|&&at| tables.is_in_bounded_section(at)) {
            Some(&at) => Err(change.blame(at, incompatible("its section is in use, and cannot be laid out again"))),
            None => Ok(()),
        }
    }

    /// Looks for the names that go among what the other units declare, whether or not they have needed it yet.
    fn check_other_declarations(&self, change: &Change) -> Result<()> {
        let gone = change.contests.iter().filter(|it| it.after.is_empty() && !it.before.is_empty());
        let gone = gone.filter(|it| !self.has_other_supplier(it.library, &it.name));
        let gone: FxHashSet<_> = gone.map(|it| (it.library, &*it.name)).collect();
        for library in gone.iter().map(|&(library, _)| library).collect::<FxHashSet<_>>() {
            for (unit, source) in self.sources(library).into_iter().filter(|&(unit, _)| change.is_staying(unit)) {
                let mut names =
                    items(unit, &*source).filter(|&(_, it)| is_reference(it)).map(|it| source.name(it.0.index));
                if let Some(name) = names.find(|name| gone.contains(&(library, name))) {
                    return Err(dangling(&name, &*source));
                }
            }
        }
        Ok(())
    }

    /// Looks at what the new units declare. A name that the old version lacked too is not the replacement's fault.
    fn check_declarations(&self, change: &Change, requires_definitions: bool) -> Result<()> {
        let is_gone = |it: &&Contest| it.after.is_empty() && !it.before.is_empty();
        let gone: FxHashMap<_, _> = change.contests.iter().filter(is_gone).map(|it| (&*it.name, it)).collect();
        let written = change.pairs.iter().filter(|it| it.storage == Some(Storage::Rewritten) || it.renewal.is_some());
        let named = |at: Definition| change.comparison.print(at, &self.pipeline).map(|print| (at, print));
        let mut needed = FxHashSet::default();
        for (at, print) in written.filter_map(|pair| named(pair.new)) {
            let targets = print.items.iter().map(|&index| Definition { index, ..at });
            needed.extend(targets.filter(|&it| change.item(it).kind.is_data()));
        }
        if gone.is_empty() && needed.is_empty() && !requires_definitions {
            return Ok(());
        }
        let defined: FxHashSet<&[u8]> =
            change.contests.iter().filter(|it| !it.after.is_empty()).map(|it| &*it.name).collect();
        let tolerated = if requires_definitions { change.old_references() } else { FxHashSet::default() };
        for arrival in &change.arriving {
            let source = change.comparison.source(arrival.unit);
            for (at, _) in items(arrival.unit, &**source).filter(|&(_, item)| is_reference(item)) {
                let name = Name::from_slice(&self.lock().name_meant(arrival.library, &**source, at.index));
                let is_missing = match gone.get(&*name) {
                    _ if defined.contains(&*name) || name.starts_with(b"llvm.") || ExitHandlers::defines(&name) => {
                        false
                    }
                    Some(contest) => !self.has_other_supplier(contest.library, &name),
                    None if needed.contains(&at) || requires_definitions && !tolerated.contains(&*name) => {
                        self.search_for_unit(arrival.library, &name)?.is_none()
                    }
                    None => false,
                };
                if is_missing {
                    return Err(dangling(&name, &**source));
                }
            }
        }
        Ok(())
    }
}

impl Change {
    fn old_references(&self) -> FxHashSet<Name> {
        let all = self.leaving.iter().flat_map(|&unit| items(unit, &**self.comparison.source(unit)));
        all.filter(|&(_, item)| is_reference(item)).map(|(at, _)| Name::from_slice(&self.comparison.name(at))).collect()
    }

    /// Whether overlays will hide all that a unit defines, so that nothing reaches it until they are removed.
    fn buries(&self, tables: &Tables, unit: UnitId) -> bool {
        let beaten = self.pairs.iter().filter(|pair| pair.old.unit == unit).map(|pair| pair.old);
        let winners = self.pairs.iter().filter(|pair| pair.new.unit == unit).count();
        let beaten: FxHashSet<Definition> = beaten.collect();
        let is_hidden = |at, item: Item| item.is_exported() && (beaten.contains(&at) || tables.symbol_of(at).is_none());
        winners == 0 && items(unit, &*tables.units[unit].source).all(|(at, item)| !item.defined || is_hidden(at, item))
    }

    /// No unit that stays may be linked to a definition that loses its name. A function that is withdrawn is
    /// different: its callers look for another, as after any removal.
    fn check_users(&self, tables: &Tables) -> Result<()> {
        let is_lost = |contest: &Contest, old: Definition| match self.comparison.renamed.get(&contest.name) {
            Some(renamed) => renamed.is_none(),
            None if contest.is_withdrawn => tables.symbol_of(old).is_some_and(|it| tables.symbols[it].place.is_data()),
            None => contest.after.is_empty(),
        };
        let lost = self.contests.iter().filter_map(|it| {
            let symbol = tables.symbol_of(*it.before.first().filter(|&&old| is_lost(it, old))?)?;
            (tables.symbols[symbol].users > 1).then_some((symbol, it))
        });
        let lost: FxHashMap<SymbolId, &Contest> = lost.collect();
        let staying = tables.units.iter().take_while(|_| !lost.is_empty());
        for (id, unit) in staying.filter(|(id, unit)| !unit.removed && self.is_staying(*id)) {
            let bound = (0..).zip(&unit.bindings).filter_map(|(index, symbol)| Some((index, *lost.get(&(*symbol)?)?)));
            if let Some((_, contest)) = bound.into_iter().find(|&(index, _)| !unit.source.item(index).is_exported())
                && !self.buries(tables, id)
            {
                let (name, user) = (demangle(&contest.name), unit.source.label());
                let what = if contest.after.is_empty() { "would no longer be defined" } else { "changes its type" };
                let cause = format_args!("`{name}` {what}, but {user} uses it; replace that too");
                return Err(incompatible(cause).in_file(tables.source(contest.before[0]).label()));
            }
        }
        Ok(())
    }
}
