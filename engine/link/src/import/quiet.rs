//! Looks at symbols on the optimiser's behalf, which the program must not be able to tell: no generator runs, and no
//! archive member or shared library is loaded.

use std::sync::Arc;

use hotlink_ir::Linkage;
use hotlink_runtime::ExitHandlers;
use smallvec::SmallVec;

use crate::import::record::Found;
use crate::placement::plan::Plan;
use crate::substitutes::rust_allocator;
use crate::tables::{Definition, Origin, SymbolId};
use crate::{Fallback, LibraryId, Linker, Supplied};

impl Linker {
    /// What `item` is bound to, if that is defined and can be found quietly.
    pub(crate) fn find_quietly(&self, item: Definition) -> Option<Found> {
        let symbol = self.binds_quietly(item).then(|| self.bind(item.unit, item.index).ok())??;
        let tables = self.lock();
        let found = Found::now(&tables, symbol)?;
        let is_copy = tables.units.get(item.unit)?.source.item(item.index).linkage == Linkage::AvailableExternally;
        match found.origin {
            Origin::Undefined => None,
            Origin::Imported(_) if is_copy => Some(Found { definition: Some(item), ..found }),
            _ => Some(found),
        }
    }

    /// The function that has `address` for its own, and the item that is bound to it in the unit that defines it.
    pub(crate) fn find_stub(&self, address: usize) -> Option<(Definition, Found)> {
        let symbol = SymbolId::from_token(self.runtime.stub_token(address)?);
        let tables = self.lock();
        let found = Found::now(&tables, symbol)?;
        let item = found.definition?;
        let unit = tables.units.get(item.unit).filter(|unit| !unit.removed)?;
        let is_it = tables.symbols[symbol].stub?.address() == address && unit.binding(item.index) == Some(symbol);
        is_it.then_some((item, found))
    }

    /// Makes sure that placing code which refers to `items` will neither fail nor be noticed.
    pub(crate) fn link_quietly(&self, items: &[Definition]) -> Option<()> {
        if self.options.ahead_of_time {
            return Some(());
        }
        let mut plan = Plan::quiet(self);
        for &item in items {
            let used = plan.use_item(item, item.index).ok()?;
            // The error for a call of an undefined function names the caller.
            if !used.weak && self.lock().symbols.get(used.target.symbol)?.origin == Origin::Undefined {
                return None;
            }
        }
        plan.complete().ok()?;
        plan.commit(&mut self.lock()).ok()?.then_some(())
    }

    /// Whether [`Self::bind`] would only look things up.
    pub(crate) fn binds_quietly(&self, item: Definition) -> bool {
        let tables = self.lock();
        let Some(unit) = tables.units.get(item.unit).filter(|unit| item.index < unit.source.item_count()) else {
            return false;
        };
        let is_bound =
            unit.binding(item.index).is_some_and(|symbol| tables.symbols[symbol].origin != Origin::Undefined);
        if is_bound || unit.source.item(item.index).linkage.is_local() {
            return true;
        }
        let source = Arc::clone(&unit.source);
        let name = tables.name_meant(unit.library, &*source, item.index);
        if tables.defined(unit.library, &name).is_some() {
            return true;
        }
        if rust_allocator::default_for(&name).is_some_and(|default| tables.defined(unit.library, &default).is_none())
            && tables.imported(unit.library, &name).is_none()
        {
            return false;
        }
        let order: SmallVec<[LibraryId; 4]> = tables.search_order(unit.library).collect();
        drop(tables);
        // Units are finalised in the order in which they first bound such a name.
        !ExitHandlers::defines(&name)
            && order.into_iter().find_map(|library| self.supplies_quietly(library, &name)).unwrap_or(true)
    }

    /// `None` if `library` quietly has nothing for `name`.
    fn supplies_quietly(&self, library: LibraryId, name: &[u8]) -> Option<bool> {
        let tables = self.lock();
        if tables.imported(library, name).is_some() {
            return Some(true);
        } else if tables.library(library).archives.iter().any(|(_, archive)| archive.defines(name)) {
            return Some(false);
        }
        let fallbacks = Arc::clone(&tables.library(library).fallbacks);
        drop(tables);
        fallbacks.iter().find_map(|fallback| match &**fallback {
            Fallback::Generator(_) => Some(false),
            Fallback::Process(process) if process.would_open_a_library(name) => Some(false),
            open => match self.ask(library, open, name) {
                Ok(Supplied::Nothing) => None,
                answer => Some(answer.is_ok()),
            },
        })
    }
}
