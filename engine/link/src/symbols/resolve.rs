//! Finds the symbol that a name or an item means.
//!
//! A name is sought among the definitions of each library in the search order, and only then in their archives and
//! fallbacks. So nothing of the host's hides a module's definition.

use std::sync::Arc;

use hotlink_ir::Linkage;
use hotlink_passes::tiers::{HOOK, RENEW};
use hotlink_passes::type_table;
use hotlink_runtime::{ExitHandlers, is_host_thread_local};
use smallvec::SmallVec;

use crate::substitutes::signals;
use crate::tables::{Definition, Name, Origin, SymbolId, Tables};
use crate::tiers::{self, renewal};
use crate::{Error, ErrorKind, Forward, ItemKind, LibraryId, Linker, Result, Supplied, UnitId, demangle};

/// What a reference comes to once aliases are followed: an offset from a symbol that is no alias.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolved {
    pub(crate) symbol: SymbolId,
    pub(crate) offset: i64,
}

impl Tables {
    /// The symbol for `name`, if a unit of `library` defines it.
    pub(crate) fn defined_in(&self, library: LibraryId, name: &[u8], from_inside: bool) -> Option<SymbolId> {
        let symbol = self.named(library, name)?;
        let definition = self.symbols[symbol].definition()?;
        (from_inside || !self.item(definition).hidden).then_some(symbol)
    }

    pub(crate) fn search_order(&self, library: LibraryId) -> impl Iterator<Item = LibraryId> {
        std::iter::once(library).chain(self.library(library).search_order.iter().copied())
    }

    pub(crate) fn defined(&self, library: LibraryId, name: &[u8]) -> Option<SymbolId> {
        self.search_order(library).find_map(|other| self.defined_in(other, name, other == library))
    }

    pub(crate) fn imported(&self, library: LibraryId, name: &[u8]) -> Option<SymbolId> {
        self.named(library, name).filter(|&symbol| matches!(self.symbols[symbol].origin, Origin::Imported(_)))
    }
}

impl Linker {
    /// What `name` means in `library`, if anything.
    pub(crate) fn search(&self, library: LibraryId, name: &[u8]) -> Result<Option<SymbolId>> {
        let order: SmallVec<[LibraryId; 4]> = {
            let tables = self.lock();
            if let Some(symbol) = tables.defined(library, name) {
                return Ok(Some(symbol));
            } else if tables.ended {
                return Err(Error::shut_down());
            }
            tables.search_order(library).collect()
        };
        for other in order {
            if let Some(symbol) = self.supply(other, name)?.or_else(|| self.lock().defined(library, name)) {
                return Ok(Some(symbol));
            }
        }
        Ok(None)
    }

    /// The same for a unit's reference, which also finds what a native build gets from its linker or its driver.
    pub(crate) fn search_for_unit(&self, library: LibraryId, name: &[u8]) -> Result<Option<SymbolId>> {
        if let Some(bound) = self.section_bound(library, name)? {
            return Ok(Some(bound));
        }
        self.follow_allocator(library, name)?;
        match self.search(library, name)? {
            Some(symbol) => {
                self.keep_to_one_allocator(library, name, symbol)?;
                self.stand_in_for_signal(library, name, self.stand_in_for_d(library, name, symbol)?).map(Some)
            }
            None if self.add_outline_atomic(LibraryId::SUPPORT, name)? => self.search(LibraryId::SUPPORT, name),
            None => self.rust_allocator(library, name),
        }
    }

    /// The parts of the linker itself that generated code refers to.
    fn own_address(&self, name: &[u8]) -> Option<usize> {
        match name {
            _ if name == HOOK.as_bytes() => Some(tiers::hook as *const () as usize),
            _ if name == RENEW.as_bytes() => Some(renewal::hook as *const () as usize),
            _ if name == type_table::ROOT.as_bytes() => Some(self.start_type_table()),
            signals::PREPARE_HANDLER => Some(signals::prepare_handler as *const () as usize),
            signals::LINKER => Some(std::ptr::from_ref(self).expose_provenance()),
            _ => None,
        }
    }

    /// Tries one library's archives and fallbacks, until `name` is imported, which gives its symbol, or defined.
    fn supply(&self, library: LibraryId, name: &[u8]) -> Result<Option<SymbolId>> {
        let (has_archives, fallbacks) = {
            let tables = self.lock();
            if let Some(symbol) = tables.imported(library, name) {
                return Ok(Some(symbol));
            }
            (!tables.library(library).archives.is_empty(), Arc::clone(&tables.library(library).fallbacks))
        };
        if library == LibraryId::SUPPORT {
            if let Some(address) = self.own_address(name) {
                return self.import(library, name, address).map(Some);
            }
            self.add_support_code(name)?;
        } else if has_archives {
            self.load_members(library, vec![Name::from_slice(name)])?;
        }
        for fallback in &*fallbacks {
            if self.lock().defined_in(library, name, true).is_some() {
                break;
            }
            match self.ask(library, fallback, name)? {
                Supplied::Nothing => {}
                Supplied::Defined => break,
                Supplied::Address(address) => return self.import(library, name, address).map(Some),
            }
        }
        Ok(None)
    }

    pub(crate) fn import(&self, library: LibraryId, name: &[u8], address: usize) -> Result<SymbolId> {
        // Only this thread can tell that the address is that of a thread-local.
        let is_thread_local = is_host_thread_local(address);
        let mut tables = self.lock();
        let symbol = tables.intern(library, name);
        if tables.symbols[symbol].origin == Origin::Undefined {
            self.repoint(&mut tables, symbol, Origin::Imported(address));
            self.pipeline.counters.symbols_imported.add(1);
            if is_thread_local {
                let described = self.thread_local_of(&mut tables, Resolved { symbol, offset: 0 });
                described.inspect_err(|_| self.repoint(&mut tables, symbol, Origin::Undefined))?;
            }
        }
        Ok(symbol)
    }

    /// The symbol of an item. If nothing defines its name, that is an undefined symbol of the item's own library,
    /// which a later definition takes over.
    pub(crate) fn bind(&self, unit: UnitId, index: u32) -> Result<SymbolId> {
        let mut tables = self.lock();
        let owner = tables.unit(unit)?;
        let (bound, library) = (owner.binding(index), owner.library);
        if let Some(symbol) = bound.filter(|&symbol| tables.symbols[symbol].origin != Origin::Undefined) {
            return Ok(symbol);
        }
        let (source, own) = (Arc::clone(&owner.source), Origin::Defined(Definition { unit, index }));
        let (item, name) = (source.item(index), tables.name_meant(library, &*source, index));
        let found = if item.linkage.is_local() {
            // A definition is bound to an undefined symbol if it shared that with a unit which has been freed.
            bound
                .filter(|_| !item.defined)
                .or_else(|| Some(tables.anonymous(library, if item.defined { own } else { Origin::Undefined })))
        } else if ExitHandlers::defines(&name) && tables.defined(library, &name).is_none() {
            let address = self.exit_handlers(&mut tables, unit)?.address(&name);
            address.map(|address| tables.anonymous(library, Origin::Imported(address)))
        } else {
            drop(tables);
            let found = self.search_for_unit(library, &name)?;
            tables = self.lock();
            // Another thread may have got here first, and an anonymous symbol must not be made twice.
            let bound = tables.unit(unit)?.binding(index);
            bound.filter(|&symbol| tables.symbols[symbol].origin != Origin::Undefined).or(found)
        };
        let symbol = match found.filter(|&symbol| tables.symbols.contains_key(symbol)) {
            Some(symbol) => symbol,
            None if item.linkage == Linkage::AvailableExternally => tables.anonymous(library, own),
            None => tables.intern(library, &name),
        };
        tables.bind(unit, index, symbol);
        Ok(symbol)
    }

    /// Follows `symbol` through any aliases.
    pub(crate) fn follow(&self, mut symbol: SymbolId) -> Result<Resolved> {
        let (mut offset, mut landmark) = (0i64, symbol);
        for step in 1u64.. {
            let tables = self.lock();
            let definition = tables.symbol(symbol)?.definition();
            let Some(alias) = definition.filter(|&alias| tables.item(alias).kind == ItemKind::Alias) else { break };
            let source = Arc::clone(tables.source(alias));
            drop(tables);
            let blame = |error| source.blame(alias.index, error);
            symbol = match source.forward(alias.index, &self.pipeline).map_err(blame)? {
                Forward::Item(index, further) => {
                    offset = offset.wrapping_add(further);
                    self.own_symbol(alias.unit, index)?
                }
                Forward::Foreign(unit, index) => self.bind(unit, index)?,
                Forward::Name(library, name) => self.target_by_name(alias.unit, library, &name)?,
            };
            // Brent's cycle detection, as chains can be long.
            if symbol == landmark {
                return Err(blame(Error::new(ErrorKind::Invalid, "the alias leads back to itself")));
            } else if step.is_power_of_two() {
                landmark = symbol;
            }
        }
        Ok(Resolved { symbol, offset })
    }

    /// As with any reference, a target that is missing is an undefined symbol, which a later definition takes over.
    fn target_by_name(&self, alias: UnitId, library: LibraryId, name: &[u8]) -> Result<SymbolId> {
        if let Some(symbol) = self.search(library, name)? {
            return Ok(symbol);
        }
        let mut tables = self.lock();
        tables.unit(alias)?;
        let symbol = tables.intern(library, name);
        tables.hold(alias, symbol);
        Ok(symbol)
    }

    /// An alias names a place in its own module, even if another module overrides the name that the place has there.
    fn own_symbol(&self, unit: UnitId, index: u32) -> Result<SymbolId> {
        let (bound, own) = (self.bind(unit, index)?, Definition { unit, index });
        let mut tables = self.lock();
        let library = tables.unit(unit)?.library;
        let interposable = matches!(tables.item(own).linkage, Linkage::Weak | Linkage::LinkOnce);
        if !interposable || tables.symbol(bound)?.definition() == Some(own) {
            return Ok(bound);
        }
        if let Some(&symbol) = tables.units[unit].ties().overridden.get(&index) {
            return Ok(symbol);
        }
        let symbol = tables.anonymous(library, Origin::Defined(own));
        tables.units[unit].ties().overridden.insert(index, symbol);
        tables.hold(unit, symbol);
        Ok(symbol)
    }
}

/// The error for a name that the host asked for.
pub fn undefined(name: &[u8]) -> Error {
    Error::new(ErrorKind::Undefined, format_args!("no module or library defines `{}`", demangle(name)))
}

/// The error for a name that `user` calls or uses.
pub fn undefined_in(user: &[u8], verb: &str, name: &[u8]) -> Error {
    let (user, name) = (demangle(user), demangle(name));
    Error::new(ErrorKind::Undefined, format_args!("`{user}` {verb} `{name}`, which no module or library defines"))
}
