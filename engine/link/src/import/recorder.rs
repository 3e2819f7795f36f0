//! Builds a [`Record`], and numbers the symbols that imported bodies bring along.

use hotlink_ir::{GlobalId, Symbol};
use rustc_hash::FxHashMap;

use super::Trace;
use crate::UnitId;
use crate::import::record::{Assumed, Consulted, Found, ItemOf, Record, Route};
use crate::tables::Definition;

pub(super) struct Recorder {
    root: Definition,
    record: Record,
    /// The [`ItemOf::owner`] for each unit that has been met.
    owners: FxHashMap<UnitId, Option<u32>>,
    routes: FxHashMap<Route, usize>,
    references: FxHashMap<ItemOf, u32>,
}

impl Recorder {
    pub(super) fn new(root: Definition) -> Self {
        let (record, routes, references) = Default::default();
        Self { root, record, owners: FxHashMap::from_iter([(root.unit, None)]), routes, references }
    }

    pub(super) fn finish(self) -> Record {
        self.record
    }

    /// The item that a symbol of the root's body stands for.
    pub(super) fn item(&self, symbol: Symbol) -> Option<Definition> {
        self.record.item(self.root, symbol)
    }

    fn item_of(&self, item: Definition) -> Option<ItemOf> {
        Some(ItemOf { owner: *self.owners.get(&item.unit)?, index: item.index })
    }

    /// Notes each step of `trace`. `observed` is the route of the first, if that is not an item.
    pub(super) fn consult(&mut self, trace: &Trace, mut observed: Option<Route>, assumed: Assumed) -> Option<()> {
        for (position, &(item, found)) in trace.steps.iter().enumerate() {
            let mut assumed = if position + 1 == trace.steps.len() { assumed } else { Assumed::ALIAS };
            assumed.set(Assumed::TARGET, observed.is_some());
            let route = observed.take().or_else(|| self.item_of(item).map(Route::Item))?;
            self.note(route, assumed, found);
        }
        Some(())
    }

    fn note(&mut self, route: Route, assumed: Assumed, found: Found) {
        let consulted = &mut self.record.consulted;
        let known = self.routes.get(&route).filter(|&&position| consulted[position].found == found);
        if let Some(&position) = known {
            consulted[position].assumed |= assumed;
            return;
        }
        if let Some(definition) = found.definition {
            self.owners.entry(definition.unit).or_insert(Some(consulted.len() as u32));
        }
        self.routes.insert(route.clone(), consulted.len());
        consulted.push(Consulted { route, assumed, found });
    }

    /// Takes over all that `theirs` relies on. It is the record of `callee`, which has been consulted.
    pub(super) fn merge(&mut self, callee: Definition, theirs: &Record) -> Option<()> {
        for Consulted { route, assumed, found } in &theirs.consulted {
            let route = match *route {
                Route::Item(item) => Route::Item(self.item_of(theirs.resolve(callee, item)?)?),
                _ => route.clone(),
            };
            self.note(route, *assumed, *found);
        }
        Some(())
    }

    /// What the root calls a symbol of `owner`, a consulted definition whose record has been merged.
    pub(super) fn translate(&mut self, owner: Definition, theirs: &Record, symbol: Symbol) -> Option<Symbol> {
        if matches!(symbol, Symbol::Library(_) | Symbol::State) {
            return Some(symbol);
        }
        let item = self.item_of(theirs.item(owner, symbol)?)?;
        let references = &mut self.record.references;
        let mut number = || {
            *self.references.entry(item).or_insert_with(|| {
                references.push(item);
                references.len() as u32 - 1
            })
        };
        Some(match (item.owner, symbol.is_thread_local()) {
            (None, false) => Symbol::Global(GlobalId::from_u32(item.index)),
            (None, true) => Symbol::ThreadLocal(GlobalId::from_u32(item.index)),
            (Some(_), false) => Symbol::Foreign(number()),
            (Some(_), true) => Symbol::ForeignThreadLocal(number()),
        })
    }
}
