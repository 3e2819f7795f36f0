//! Knows which optimised code relies on which symbols, and takes it out of use when one gets another meaning.
//!
//! Such code is *stale*. The host never asked for it to be replaced, so it cannot vouch that no frame is left in it,
//! and the code is kept for as long as its function's definition is. To bound that, a function that has gone stale a few
//! times is optimised on its own from then on.

use std::sync::atomic::Ordering::Release;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::import::record::{Assumed, Record, Route};
use crate::placement::placed::{Cause, PlacedFunction};
use crate::placement::plan::Plan;
use crate::tables::{Definition, Name, Past, Place, SymbolId, Tables};
use crate::{Linker, Result, Tier};

/// How often a function may go stale before it stops relying on other units.
const MAX_INVALIDATIONS: u32 = 4;

#[derive(Default)]
pub(crate) struct Dependencies {
    /// For each consulted symbol, the functions whose present code relies on it.
    dependents: FxHashMap<SymbolId, FxHashSet<SymbolId>>,
    functions: FxHashMap<SymbolId, Reliance>,
}

/// What one function's optimised code relies on, and what became of its earlier code.
#[derive(Default)]
struct Reliance {
    consulted: Vec<SymbolId>,
    inlined: Vec<Name>,
    stale: Vec<Place>,
    invalidations: u32,
    /// Why it last went stale, until it is optimised again.
    cause: Option<Cause>,
}

impl Dependencies {
    /// The names of the functions that are inlined in the present code of `function`, in order.
    pub(crate) fn inlined(&self, function: SymbolId) -> &[Name] {
        self.functions.get(&function).map_or(&[], |reliance| &reliance.inlined)
    }

    pub(crate) fn is_relied_on(&self, symbol: SymbolId) -> bool {
        self.dependents.contains_key(&symbol)
    }

    /// The functions whose present code relies on `symbol`.
    pub(crate) fn dependents_of(&self, symbol: SymbolId) -> Vec<SymbolId> {
        self.dependents.get(&symbol).into_iter().flatten().copied().collect()
    }

    /// Why `function` needs to be optimised again, if it does.
    pub(crate) fn take_cause(&mut self, function: SymbolId) -> Option<Cause> {
        self.functions.get_mut(&function)?.cause.take()
    }

    fn unregister(&mut self, function: SymbolId) -> Option<&mut Reliance> {
        let reliance = self.functions.get_mut(&function)?;
        for consulted in reliance.consulted.drain(..) {
            if self.dependents.get_mut(&consulted).is_some_and(|others| others.remove(&function) && others.is_empty()) {
                self.dependents.remove(&consulted);
            }
        }
        reliance.inlined.clear();
        Some(reliance)
    }
}

impl Tables {
    /// Notes that code which is about to be published for `function` relies on `record`, which holds.
    pub(crate) fn rely_on(&mut self, function: SymbolId, definition: Definition, record: &Record) {
        for consulted in &record.consulted {
            let symbol = consulted.found.symbol;
            // The code compares pointers with its stub, which must not come to stand for another function.
            if consulted.assumed.contains(Assumed::TARGET) {
                self.hold(definition.unit, symbol);
            }
            let inlined = consulted.assumed.contains(Assumed::BODY).then(|| self.name_of(symbol));
            inlined.iter().for_each(|_| self.symbols[symbol].past |= Past::RUN);
            let reliance = self.dependencies.functions.entry(function).or_default();
            reliance.inlined.extend(inlined);
            if self.dependencies.dependents.entry(symbol).or_default().insert(function) {
                reliance.consulted.push(symbol);
            }
        }
        if let Some(reliance) = self.dependencies.functions.get_mut(&function) {
            reliance.inlined.sort_unstable();
            reliance.inlined.dedup();
        }
    }

    pub(crate) fn is_invalidated_often(&self, definition: Definition) -> bool {
        let symbol = self.units.get(definition.unit).and_then(|unit| unit.binding(definition.index));
        let reliance = symbol.and_then(|symbol| self.dependencies.functions.get(&symbol));
        reliance.is_some_and(|reliance| reliance.invalidations >= MAX_INVALIDATIONS)
    }
}

impl Linker {
    /// Notes in `plan` the constants that `record` folded. Like any variable that code refers to, each is then in use,
    /// and can be neither overridden nor removed. So a fold needs no guard.
    pub(crate) fn use_folded(&self, plan: &mut Plan<'_>, root: Definition, record: &Record) -> Result<()> {
        let folded = record.consulted.iter().filter(|it| it.assumed.intersects(Assumed::CONTENTS | Assumed::ALIAS));
        for consulted in folded.filter(|_| !self.options.sealed) {
            if let Route::Item(item) = consulted.route
                && let Some(user) = record.owner(root, item)
            {
                plan.use_item(user, item.index)?;
            }
        }
        Ok(())
    }

    /// Called before `changed` gets another meaning, or other code.
    pub(crate) fn invalidate_dependents(&self, tables: &mut Tables, changed: SymbolId) {
        if let Some(definition) = tables.symbols[changed].definition() {
            tables.imports.forget(definition);
        }
        self.end_reliance(tables, changed);
        for function in tables.dependencies.dependents.remove(&changed).into_iter().flatten() {
            let cause = Cause::Changed(Box::new(tables.name_of(changed).to_vec()));
            self.invalidate(tables, function, cause);
        }
    }

    /// Called before the code of `function` is retired.
    fn end_reliance(&self, tables: &mut Tables, function: SymbolId) {
        if tables.dependencies.unregister(function).is_some() {
            for version in tables.code(function).into_iter().flat_map(PlacedFunction::versions) {
                version.trip_guards();
                version.open_exits();
            }
            let stale = tables.dependencies.functions.remove(&function).into_iter().flat_map(|own| own.stale);
            tables.retired.places.extend(stale.map(|place| (self.epochs.current(), place)));
        }
    }

    /// Has a function compiled again at its next call, though it means what it did.
    pub(crate) fn retire_code(&self, tables: &mut Tables, function: SymbolId) {
        tables.claims.outdate(function);
        self.end_reliance(tables, function);
        let symbol = &mut tables.symbols[function];
        // SAFETY: a symbol's stub is live for as long as the symbol is in the tables.
        symbol.stub.into_iter().for_each(|stub| unsafe { self.runtime.reset_slot(stub) });
        tables.retired.places.push((self.epochs.current(), std::mem::take(&mut symbol.place)));
    }

    /// Invalidates `function` because the host replaces `changed`. The host knows of it, so the code is not stale but
    /// retired, and the function can be optimised again any number of times.
    pub(crate) fn retire_optimised(&self, tables: &mut Tables, function: SymbolId, changed: SymbolId) {
        let cause = Cause::Changed(Box::new(tables.name_of(changed).to_vec()));
        self.invalidate(tables, function, cause);
        if let Some(reliance) = tables.dependencies.functions.get_mut(&function) {
            reliance.invalidations = 0;
            for place in &reliance.stale {
                if let Place::Code(code) = place {
                    code.open_exits();
                }
            }
            tables.retired.places.extend(reliance.stale.drain(..).map(|place| (self.epochs.current(), place)));
        }
    }

    /// Sends the calls of `function` back to its counting code, or else to the compiler.
    fn invalidate(&self, tables: &mut Tables, function: SymbolId, cause: Cause) {
        let Some((reliance, symbol)) = tables.dependencies.unregister(function).zip(tables.symbols.get_mut(function))
        else {
            return;
        };
        let mut next = match std::mem::take(&mut symbol.place) {
            Place::Code(current) => Some(current),
            other => return symbol.place = other,
        };
        let mut counting = None;
        while let Some(mut version) = next {
            next = version.tiering().next.take();
            if version.tier == Tier::Optimised {
                version.trip_guards();
                reliance.stale.push(Place::Code(version));
            } else {
                (counting, version.cause) = (version.way_in(), cause.clone());
                symbol.place = Place::Code(version);
            }
        }
        (reliance.invalidations, reliance.cause) = (reliance.invalidations + 1, Some(cause));
        let Some(stub) = symbol.stub else { return };
        // SAFETY: a symbol's stub is live for as long as the symbol is in the tables, and so is its code.
        unsafe {
            match counting {
                Some(code) => self.runtime.set_slot(stub, code),
                None => self.runtime.reset_slot(stub),
            }
        }
    }
}

impl PlacedFunction {
    /// Makes the frames that are in optimised code call what they have inlined from other units.
    fn trip_guards(&self) {
        if let (Tier::Optimised, Some(word)) = (self.tier, self.state_words().first()) {
            word.store(1, Release);
        }
    }
}
