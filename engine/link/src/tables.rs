//! The linker's state: libraries, units and symbols.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use hotlink_runtime::{Data, ExitHandlers, Stub, ThreadLocal};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use slotmap::{KeyData, SlotMap, new_key_type};
use smallvec::SmallVec;

use crate::compile::guesses::Guesses;
use crate::import::Store;
use crate::import::dependencies::Dependencies;
use crate::native::NativeFunctions;
use crate::placement::placed::PlacedFunction;
use crate::reload::{Gate, Lineages, Version};
use crate::substitutes::signals::Pointers;
use crate::symbols::archives::ArchiveSource;
use crate::symbols::removal::Retired;
use crate::symbols::sections::Sections;
use crate::threads::claims::Claims;
use crate::tiers::queue::Queue;
use crate::tiers::renewal::StandIns;
use crate::type_members::TypeMembers;
use crate::{Arguments, Error, Fallback, Item, Result, Source, SuppliedCode, Tier};

/// A namespace of symbols in one linker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LibraryId(pub(crate) u32);

impl LibraryId {
    /// The library that every linker starts with.
    pub const MAIN: Self = Self(0);
    /// Where generated code finds libc, libgcc and Hotlink's support code, whatever the program defines.
    pub const SUPPORT: Self = Self(1);
}

new_key_type! {
    /// Something that was added to a linker. It is never reused.
    pub struct UnitId;
    pub(crate) struct SymbolId;
}

impl SymbolId {
    /// What the runtime keeps with the symbol's stub.
    pub(crate) fn token(self) -> u64 {
        self.0.as_ffi()
    }

    pub(crate) fn from_token(token: u64) -> Self {
        KeyData::from_ffi(token).into()
    }
}

/// Most names fit without an allocation.
pub(crate) type Name = SmallVec<[u8; 16]>;

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) libraries: Vec<Library>,
    pub(crate) units: SlotMap<UnitId, Unit>,
    pub(crate) symbols: SlotMap<SymbolId, Symbol>,
    /// The definitions that lost to a symbol's own, oldest first. The best takes over when that is removed.
    pub(crate) shadowed: FxHashMap<SymbolId, Vec<Definition>>,
    /// Units whose constructors have not run, in the order in which they were added.
    pub(crate) uninitialised: Vec<UnitId>,
    /// What constructors get.
    pub(crate) arguments: Arguments,
    /// Units that have exit handlers, in the order in which they got them.
    pub(crate) finalisable: Vec<UnitId>,
    pub(crate) retired: Retired,
    pub(crate) claims: Claims,
    /// The signal handlers that have been prepared.
    pub(crate) signal_handlers: Vec<SymbolId>,
    pub(crate) signal_pointers: Pointers,
    pub(crate) dependencies: Dependencies,
    pub(crate) stand_ins: StandIns,
    pub(crate) imports: Store,
    pub(crate) queue: Queue,
    pub(crate) guesses: Guesses,
    pub(crate) sections: Sections,
    pub(crate) lineages: Lineages,
    pub(crate) gate: Gate,
    pub(crate) native_functions: NativeFunctions,
    pub(crate) supplied_code: BTreeSet<SuppliedCode>,
    /// `None` until a type test is linked.
    pub(crate) type_members: Option<Box<TypeMembers>>,
    /// Whether the linker has shut down.
    pub(crate) ended: bool,
}

#[derive(Default)]
pub(crate) struct Library {
    pub(crate) name: Box<str>,
    pub(crate) symbols: HashTable<SymbolId>,
    /// The libraries that are searched after this one.
    pub(crate) search_order: Vec<LibraryId>,
    pub(crate) archives: Vec<(UnitId, Arc<ArchiveSource>)>,
    pub(crate) fallbacks: Arc<[Arc<Fallback>]>,
    /// See [`Linker::wrap`](crate::Linker::wrap).
    pub(crate) wrapped: FxHashSet<Name>,
}

pub(crate) struct Unit {
    pub(crate) source: Arc<dyn Source>,
    pub(crate) library: LibraryId,
    /// The symbol of each item that is exported or has been needed. Each counts as a user.
    pub(crate) bindings: SmallVec<[Option<SymbolId>; 2]>,
    pub(crate) removed: bool,
    pub(crate) ties: Option<Box<Ties>>,
}

/// What only some units have.
#[derive(Default)]
pub(crate) struct Ties {
    pub(crate) exit_handlers: Option<Arc<ExitHandlers>>,
    /// Symbols that it uses and no item is bound to, such as the targets of aliases. Each counts as a user.
    pub(crate) held: FxHashSet<SymbolId>,
    /// Its definitions that lost to another unit's, but that one of its aliases names.
    pub(crate) overridden: FxHashMap<u32, SymbolId>,
    /// The units whose variables or local functions it has the address of. They are not freed before it.
    pub(crate) needs: FxHashSet<UnitId>,
    pub(crate) needed_by: FxHashSet<UnitId>,
    /// The units of the native code that the host has supplied for it.
    pub(crate) supplements: Vec<UnitId>,
    /// Its variables that no symbol names any longer.
    pub(crate) orphans: Vec<Place>,
    pub(crate) version: Option<Version>,
}

pub(crate) struct Symbol {
    /// Empty for a symbol that is in no library's table.
    pub(crate) name: Name,
    pub(crate) library: LibraryId,
    /// How many units and host handles refer to it.
    pub(crate) users: u32,
    pub(crate) origin: Origin,
    /// Made when it is first called or its address as a function is first taken.
    pub(crate) stub: Option<Stub>,
    pub(crate) place: Place,
    /// The tier that the host has chosen for it.
    pub(crate) pinned: Option<Tier>,
    pub(crate) past: Past,
}

bitflags::bitflags! {
    /// What has ever happened to a symbol, under any of its definitions.
    #[derive(Clone, Copy)]
    pub(crate) struct Past: u8 {
        /// The address of its stub has been given to code, to data or to the host.
        const EXPOSED = 1;
        /// That was as a pointer that can be kept, and not just for the host's checked calls.
        const POINTED_TO = 1 << 1;
        /// It has been compiled or inlined.
        const RUN = 1 << 2;
        /// A weak reference has been given null for it.
        const NULL = 1 << 3;
        /// A replacement has given it another address.
        const MOVED = 1 << 4;
    }
}

// There is one for every function, and a small function takes under 400 bytes in all.
const _: () = assert!(size_of::<Symbol>() <= 80);

/// Where a symbol's meaning comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Undefined,
    /// A fallback supplied this address. Any definition overrides it.
    Imported(usize),
    Defined(Definition),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Definition {
    pub(crate) unit: UnitId,
    pub(crate) index: u32,
}

/// What exists of a symbol's present meaning at run time.
#[derive(Default)]
pub(crate) enum Place {
    #[default]
    Nowhere,
    Code(Box<PlacedFunction>),
    /// The slot points to a function of the host's, or to the one that an ifunc chose.
    Foreign(usize),
    /// The slot points to the stub of another symbol, of which this one is a user.
    Forwarded(SymbolId),
    Data(Box<Data>),
    ThreadLocal(Box<ThreadLocal>),
}

impl Unit {
    pub(crate) fn binding(&self, index: u32) -> Option<SymbolId> {
        self.bindings.get(index as usize).copied().flatten()
    }

    pub(crate) fn ties(&mut self) -> &mut Ties {
        self.ties.get_or_insert_default()
    }

    /// Every symbol that it is a user of, once for each time that it counts.
    pub(crate) fn used_symbols(&self) -> impl Iterator<Item = SymbolId> {
        self.bindings.iter().flatten().chain(self.ties.iter().flat_map(|ties| &ties.held)).copied()
    }
}

impl Symbol {
    pub(crate) fn definition(&self) -> Option<Definition> {
        match self.origin {
            Origin::Defined(definition) => Some(definition),
            _ => None,
        }
    }
}

impl Place {
    pub(crate) fn is_data(&self) -> bool {
        matches!(self, Self::Data(_) | Self::ThreadLocal(_))
    }
}

impl Tables {
    pub(crate) fn library(&self, id: LibraryId) -> &Library {
        &self.libraries[id.0 as usize]
    }

    pub(crate) fn library_mut(&mut self, id: LibraryId) -> &mut Library {
        &mut self.libraries[id.0 as usize]
    }

    pub(crate) fn unit(&self, id: UnitId) -> Result<&Unit> {
        self.units.get(id).ok_or_else(Error::removed)
    }

    pub(crate) fn symbol(&self, id: SymbolId) -> Result<&Symbol> {
        self.symbols.get(id).ok_or_else(Error::removed)
    }

    pub(crate) fn source(&self, definition: Definition) -> &Arc<dyn Source> {
        &self.units[definition.unit].source
    }

    /// A symbol's definition, if it has one, with the source to ask once the lock is released.
    pub(crate) fn definer(&self, id: SymbolId) -> Result<Option<(Definition, Arc<dyn Source>)>> {
        Ok(self.symbol(id)?.definition().map(|definition| (definition, Arc::clone(self.source(definition)))))
    }

    pub(crate) fn item(&self, definition: Definition) -> Item {
        self.source(definition).item(definition.index)
    }

    /// The symbol that `definition` defines now, if it has been needed.
    pub(crate) fn symbol_of(&self, definition: Definition) -> Option<SymbolId> {
        let symbol = self.units.get(definition.unit)?.binding(definition.index)?;
        (self.symbols[symbol].definition() == Some(definition)).then_some(symbol)
    }

    /// What has ever happened to that symbol.
    pub(crate) fn past_of(&self, definition: Definition) -> Past {
        self.symbol_of(definition).map_or(Past::empty(), |symbol| self.symbols[symbol].past)
    }

    /// The symbol that an item is bound to, or else the one that some unit defines by its name. This binds nothing.
    pub(crate) fn likely_binding(&self, Definition { unit, index }: Definition) -> Option<SymbolId> {
        let unit = self.units.get(unit)?;
        unit.binding(index).or_else(|| self.defined(unit.library, &self.name_meant(unit.library, &*unit.source, index)))
    }

    /// The symbol that a library has for `name`, defined or not.
    pub(crate) fn named(&self, library: LibraryId, name: &[u8]) -> Option<SymbolId> {
        self.library(library).symbols.find(hash(name), |&id| *self.symbols[id].name == *name).copied()
    }

    /// The same, made if there is none.
    pub(crate) fn intern(&mut self, library: LibraryId, name: &[u8]) -> SymbolId {
        let (table, symbols) = (&mut self.libraries[library.0 as usize].symbols, &mut self.symbols);
        let entry = table.entry(hash(name), |&id| *symbols[id].name == *name, |&id| hash(&symbols[id].name));
        *entry.or_insert_with(|| symbols.insert(new_symbol(name, library, Origin::Undefined))).get()
    }

    pub(crate) fn reserve(&mut self, library: LibraryId, names: usize) {
        let symbols = &self.symbols;
        self.libraries[library.0 as usize].symbols.reserve(names, |&id| hash(&symbols[id].name));
        self.symbols.reserve(names);
    }

    /// Makes a symbol that no name leads to.
    pub(crate) fn anonymous(&mut self, library: LibraryId, origin: Origin) -> SymbolId {
        self.symbols.insert(new_symbol(b"", library, origin))
    }

    /// Takes a symbol out of the tables.
    pub(crate) fn forget(&mut self, id: SymbolId) -> Option<Symbol> {
        let symbol = self.symbols.remove(id)?;
        self.type_members.iter_mut().for_each(|members| members.forget(id));
        self.sections.bounds.remove(&id);
        if let Ok(entry) = self.library_mut(symbol.library).symbols.find_entry(hash(&symbol.name), |&other| other == id)
        {
            entry.remove();
        }
        Some(symbol)
    }

    /// Gives a symbol a name that its library does not have, or takes its name away if that is empty.
    pub(crate) fn rename(&mut self, id: SymbolId, name: &[u8]) {
        let symbol = &mut self.symbols[id];
        if *symbol.name == *name {
            return;
        }
        let table = &mut self.libraries[symbol.library.0 as usize].symbols;
        let earlier = std::mem::replace(&mut symbol.name, Name::from_slice(name));
        if let Ok(entry) = table.find_entry(hash(&earlier), |&other| other == id) {
            entry.remove();
        }
        if !name.is_empty() {
            table.insert_unique(hash(name), id, |&other| hash(&self.symbols[other].name));
        }
        self.shadowed.remove(&id);
    }

    /// Keeps the unit `needed` from being freed before `user`.
    pub(crate) fn need(&mut self, user: UnitId, needed: UnitId) {
        if user != needed && self.units.contains_key(needed) {
            self.units[user].ties().needs.insert(needed);
            self.units[needed].ties().needed_by.insert(user);
        }
    }

    /// Binds an item. Code that was compiled for an earlier binding keeps that symbol in use.
    pub(crate) fn bind(&mut self, unit: UnitId, index: u32, symbol: SymbolId) {
        let (unit, index) = (&mut self.units[unit], index as usize);
        if unit.bindings.len() <= index {
            unit.bindings.resize(unit.source.item_count().max(index as u32 + 1) as usize, None);
        }
        match unit.bindings[index].replace(symbol) {
            Some(earlier) if earlier == symbol => return,
            Some(earlier) if !unit.ties().held.insert(earlier) => self.symbols[earlier].users -= 1,
            _ => {}
        }
        self.symbols[symbol].users += 1;
    }

    /// Makes a unit a user of a symbol that none of its items is bound to.
    pub(crate) fn hold(&mut self, unit: UnitId, symbol: SymbolId) {
        if self.units[unit].ties().held.insert(symbol) {
            self.symbols[symbol].users += 1;
        }
    }

    /// The name of a symbol, also of an anonymous one.
    pub(crate) fn name_of(&self, id: SymbolId) -> Name {
        let symbol = &self.symbols[id];
        match symbol.definition() {
            Some(definition) if symbol.name.is_empty() => Name::from(&*self.source(definition).name(definition.index)),
            _ => symbol.name.clone(),
        }
    }
}

fn new_symbol(name: &[u8], library: LibraryId, origin: Origin) -> Symbol {
    Symbol {
        name: Name::from_slice(name),
        library,
        users: 0,
        origin,
        stub: None,
        place: Place::Nowhere,
        pinned: None,
        past: Past::empty(),
    }
}

pub(crate) fn hash(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name)
}
