//! Adds definitions to libraries and takes them out again, and decides which one prevails for each name.

use std::sync::Arc;

use hotlink_ir::Linkage;
use rustc_hash::FxHashSet;

use crate::linker::Locked;
use crate::tables::{Definition, Origin, Place, SymbolId, Tables, Unit};
use crate::{Error, ErrorKind, Item, ItemKind, LibraryId, Linker, NativeSource, Result, Source, UnitId, demangle};

/// A definition overrides those of a lower strength. Among equals the first stays, or the second is an error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Lazy,
    Weak,
    Common,
    Strong,
}

impl Strength {
    fn of(item: Item) -> Self {
        match item.linkage {
            _ if item.kind == ItemKind::Lazy => Self::Lazy,
            Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnce | Linkage::LinkOnceOdr => Self::Weak,
            Linkage::Common => Self::Common,
            _ => Self::Strong,
        }
    }
}

/// Changes the definitions of one unit. It holds the linker's lock, so other threads see all its changes at once.
pub struct Editor<'a> {
    linker: &'a Linker,
    tables: Locked<'a>,
    unit: UnitId,
}

impl Editor<'_> {
    /// Links an item that the source has just defined, or defined anew. Code of an earlier definition is retired, and
    /// later calls reach the new one. A variable that is in use cannot be defined anew.
    pub fn define(&mut self, index: u32) -> Result<()> {
        let (linker, tables, unit) = (self.linker, &mut *self.tables, self.unit);
        let (definition, owner) = (Definition { unit, index }, &tables.units[unit]);
        let (item, library) = (owner.source.item(index), owner.library);
        let bound = owner.binding(index).map(|id| (id, &tables.symbols[id]));
        let linked = match bound {
            Some((id, symbol)) if symbol.name.is_empty() || symbol.definition() == Some(definition) => {
                linker.override_symbol(tables, id, definition)
            }
            _ if item.linkage.is_local() => {
                let symbol = tables.anonymous(library, Origin::Defined(definition));
                tables.bind(unit, index, symbol);
                Ok(())
            }
            Some((id, _)) if tables.shadowed.get(&id).is_some_and(|others| others.contains(&definition)) => Ok(()),
            _ => linker.publish(tables, definition),
        };
        linked.map_err(|error| error.in_file(tables.source(definition).label()))?;
        linker.pipeline.counters.functions_defined.add(usize::from(item.kind == ItemKind::Function));
        Ok(())
    }

    /// Fails if [`Self::define`] would for a function that is defined anew.
    pub fn require_replaceable(&self, index: u32) -> Result<()> {
        let definition = Definition { unit: self.unit, index };
        let symbol = self.tables.symbol_of(definition);
        let checked = symbol.map_or(Ok(()), |id| self.linker.require_overridable(&self.tables, id, definition));
        checked.map_err(|error| error.in_file(self.tables.source(definition).label()))
    }

    /// The names of the other functions whose optimised code relies on some of these items.
    pub fn dependents(&self, items: impl Iterator<Item = u32>) -> Vec<Vec<u8>> {
        let tables = &self.tables;
        let own: FxHashSet<_> =
            items.filter_map(|index| tables.symbol_of(Definition { unit: self.unit, index })).collect();
        let all: FxHashSet<_> = own.iter().flat_map(|&symbol| tables.dependencies.dependents_of(symbol)).collect();
        all.difference(&own).map(|&function| tables.name_of(function).to_vec()).collect()
    }

    /// Takes back the definition of one function. Its code is retired, and it can be defined again.
    pub fn undefine(&mut self, index: u32) {
        if let Some(symbol) = self.tables.units[self.unit].binding(index) {
            self.linker.withdraw(&mut self.tables, symbol, Definition { unit: self.unit, index });
        }
    }
}

impl Linker {
    /// Adds a unit, with the archive members that it needs. If that fails, nothing has changed.
    pub fn add(&self, library: LibraryId, source: Arc<dyn Source>) -> Result<UnitId> {
        self.check_commons(library, &*source)?;
        let unit = self.add_alone(library, Arc::clone(&source))?;
        let completed = self.supply_assembly(unit, &*source).and_then(|()| self.load_members_for(library, &[unit]));
        completed.inspect_err(|_| self.undo_add(&mut self.lock(), unit))?;
        Ok(unit)
    }

    /// Common variables merge into the largest, but one that is in use cannot grow.
    fn check_commons(&self, library: LibraryId, source: &dyn Source) -> Result<()> {
        for index in source.indices(|item| item.linkage == Linkage::Common) {
            let tables = self.lock();
            let symbol = tables.named(library, &source.name(index)).map(|symbol| &tables.symbols[symbol]);
            let Some(Place::Data(data)) = symbol.map(|symbol| &symbol.place) else { continue };
            let size = data.size() as u64;
            drop(tables);
            if source.variable(index, &self.pipeline).map_err(|error| source.blame(index, error))?.size > size {
                let cause = format_args!("it is in use already, with only {size} bytes");
                return Err(source.blame(index, Error::new(ErrorKind::InUse, cause)));
            }
        }
        Ok(())
    }

    pub(crate) fn add_alone(&self, library: LibraryId, source: Arc<dyn Source>) -> Result<UnitId> {
        self.add_alone_with(library, source, |_, _| Ok(()))
    }

    /// No other thread sees the unit before `complete` has run.
    pub(crate) fn add_alone_with(
        &self,
        library: LibraryId,
        source: Arc<dyn Source>,
        complete: impl FnOnce(&mut Tables, UnitId) -> Result<()>,
    ) -> Result<UnitId> {
        self.check_new_d_module(&*source)?;
        let exported: Vec<u32> = source.indices(Item::is_exported).collect();
        let functions = source.indices(|item| item.defined && item.kind == ItemKind::Function).count();
        let has_routines = source.has_routines();
        if let Some(native) = NativeSource::of(&*source) {
            self.runtime.prefer_low_addresses(|| native.needs_low_addresses());
        }

        let mut tables = self.lock();
        if tables.ended {
            return Err(Error::shut_down());
        }
        let bindings = Default::default();
        let unit =
            tables.units.insert(Unit { source: Arc::clone(&source), library, bindings, removed: false, ties: None });
        tables.reserve(library, exported.len());
        let published =
            exported.into_iter().try_for_each(|index| self.publish(&mut tables, Definition { unit, index }));
        if let Err(error) = published.and_then(|()| complete(&mut tables, unit)) {
            self.undo_add(&mut tables, unit);
            return Err(error.in_file(source.label()));
        }
        if has_routines {
            tables.uninitialised.push(unit);
            self.initialisation.announce();
        }
        drop(tables);
        self.read_stale_types();
        self.pipeline.counters.modules_added.add(1);
        self.pipeline.counters.functions_defined.add(functions);
        tracing::debug!(module = source.label(), functions, "added");
        Ok(unit)
    }

    /// Locks the linker, so that a growing source can change what its items mean.
    pub fn edit(&self, unit: UnitId) -> Result<Editor<'_>> {
        let tables = self.lock();
        if tables.unit(unit)?.removed {
            return Err(Error::removed());
        }
        Ok(Editor { linker: self, tables, unit })
    }

    fn publish(&self, tables: &mut Tables, new: Definition) -> Result<()> {
        let (source, library) = (Arc::clone(tables.source(new)), tables.units[new.unit].library);
        let symbol = tables.intern(library, &source.name(new.index));
        match tables.symbols[symbol].definition() {
            None => tables.check_new_allocator(symbol, new).and_then(|()| self.override_symbol(tables, symbol, new))?,
            Some(old) => {
                let prevails = tables.prevails(new, old, &tables.symbols[symbol].name)?;
                if prevails {
                    self.override_symbol(tables, symbol, new)?;
                }
                tables.shadowed.entry(symbol).or_default().push(if prevails { old } else { new });
            }
        }
        tables.bind(new.unit, new.index, symbol);
        Ok(())
    }

    fn override_symbol(&self, tables: &mut Tables, id: SymbolId, new: Definition) -> Result<()> {
        self.require_overridable(tables, id, new).map(|()| self.repoint(tables, id, Origin::Defined(new)))
    }

    /// A function can change under its stub, but code and data that hold a variable's address cannot be told.
    fn require_overridable(&self, tables: &Tables, id: SymbolId, new: Definition) -> Result<()> {
        let symbol = &tables.symbols[id];
        let imported = matches!(symbol.origin, Origin::Imported(_)) && symbol.users > 0;
        let is_settled = symbol.place.is_data() || self.options.sealed && matches!(symbol.place, Place::Code(_));
        let is_settled = is_settled || symbol.definition().and_then(|old| tables.native_variable(old)) == Some(true);
        if is_settled || imported && (tables.item(new).kind.is_data() || tables.native_variable(new).is_some()) {
            let name = demangle(&tables.name_of(id));
            let cause = format_args!("`{name}` cannot be defined here, because an earlier definition is in use");
            return Err(Error::new(ErrorKind::InUse, cause));
        }
        Ok(())
    }

    /// Takes one definition away from a symbol. The best of those that it shadowed takes over.
    pub(crate) fn withdraw(&self, tables: &mut Tables, symbol: SymbolId, definition: Definition) {
        let mut others = tables.shadowed.remove(&symbol).unwrap_or_default();
        if tables.symbols[symbol].definition() == Some(definition) {
            let best = (0..others.len()).rev().max_by_key(|&position| Strength::of(tables.item(others[position])));
            let origin = best.map_or(Origin::Undefined, |position| Origin::Defined(others.remove(position)));
            self.repoint(tables, symbol, origin);
        } else {
            others.retain(|&other| other != definition);
        }
        if !others.is_empty() {
            tables.shadowed.insert(symbol, others);
        }
    }

    /// Gives a symbol a new meaning, and retires what existed of the old one.
    pub(crate) fn repoint(&self, tables: &mut Tables, id: SymbolId, origin: Origin) {
        tables.claims.outdate(id);
        self.forget_handler(tables, id);
        self.invalidate_dependents(tables, id);
        tables.type_members.iter_mut().for_each(|members| members.outdate(id));
        let symbol = &mut tables.symbols[id];
        let (old, place) = (symbol.definition(), std::mem::take(&mut symbol.place));
        symbol.origin = origin;
        if let Some(stub) = symbol.stub {
            // SAFETY: a symbol's stub is live for as long as the symbol is in the tables.
            unsafe { self.runtime.reset_slot(stub) };
        }
        match (place, old) {
            (Place::Nowhere | Place::Foreign(_), _) => {}
            (place, Some(old)) if place.is_data() => tables.units[old.unit].ties().orphans.push(place),
            (place, _) => tables.retired.places.push((self.epochs.current(), place)),
        }
    }
}

impl Tables {
    /// Whether `new` overrides `old`.
    pub(crate) fn prevails(&self, new: Definition, old: Definition, name: &[u8]) -> Result<bool> {
        let comdat = |definition: Definition| self.source(definition).comdat(definition.index);
        if comdat(new).is_some() && comdat(new) == comdat(old) {
            return Ok(false);
        }
        match (Strength::of(self.item(new)), Strength::of(self.item(old))) {
            (Strength::Strong | Strength::Lazy, Strength::Strong) | (Strength::Lazy, _) => {
                let (name, other) = (demangle(name), self.source(old).label());
                Err(Error::new(ErrorKind::Duplicate, format_args!("`{name}` is already defined by {other}")))
            }
            (new, old) => Ok(new > old),
        }
    }
}
