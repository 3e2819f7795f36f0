//! All that one compile learnt about other symbols.
//!
//! Compiling is a pure function of a body, a profile, the options and a [`Record`]. So the record is both the list of
//! what the code depends on and, with the contents of what it lists, the key under which that code can be stored.
//!
//! Modules are never merged. An imported body keeps referring to items of its own unit, and those are bound in that
//! unit when the code is placed, so local symbols, libraries and visibility keep their meaning.

use hotlink_ir::Symbol;

use crate::placement::plan::{Plan, Use};
use crate::tables::{Definition, Name, Origin, SymbolId, Tables};
use crate::{Error, ErrorKind, Linker, Result, Tier};

/// What the compile of one function, the *root*, asked about and referred to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// The route of each leads only through those before it.
    pub(crate) consulted: Vec<Consulted>,
    /// What [`hotlink_ir::Symbol::Foreign`] indexes. Items of the root's own unit are plain globals instead.
    pub(crate) references: Vec<ItemOf>,
}

/// An item of the source that holds the root, or that holds a consulted definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ItemOf {
    /// A position in [`Record::consulted`], or `None` for the root. It is the first there that is in its unit.
    pub(crate) owner: Option<u32>,
    pub(crate) index: u32,
}

/// How a symbol was reached, in terms that mean something in another process too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Route {
    /// It is what this item is bound to. Aliases are not followed: each is consulted in its own right.
    Item(ItemOf),
    /// A profile saw it called, and the library with this name exports it.
    Exported { library: Box<str>, name: Name },
    /// A profile saw it called, and it is local to the source with this label.
    Local { label: Box<str>, name: Name },
}

bitflags::bitflags! {
    /// What the code takes for granted about a symbol.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Assumed: u8 {
        /// Its body was inlined.
        const BODY = 1 << 0;
        /// It is a constant, and its initialiser was read.
        const CONTENTS = 1 << 1;
        /// It is an alias, and its target was read.
        const ALIAS = 1 << 2;
        /// It is the C library's function of its name.
        const LIBRARY_FUNCTION = 1 << 3;
        /// It is not null. Among the symbols of which this is assumed, those that are one stay one, and the others apart.
        const IDENTITY = 1 << 4;
        /// An indirect call compares its target with it. The code is right whatever it is.
        const TARGET = 1 << 5;
        /// It was passed over for inlining, as any function of its [size class](crate::import::size_class) would be.
        const SIZE_CLASS = 1 << 6;
    }
}

/// A symbol that a compile asked about.
#[derive(Clone, Debug)]
pub(crate) struct Consulted {
    pub(crate) route: Route,
    pub(crate) assumed: Assumed,
    /// Where the route led in this process.
    pub(crate) found: Found,
}

/// What a symbol meant when it was consulted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Found {
    pub(crate) symbol: SymbolId,
    pub(crate) origin: Origin,
    /// That of `origin`; or, for something of the host's, the `available_externally` copy by which it was reached.
    pub(crate) definition: Option<Definition>,
    /// Its [revision](crate::Source::revision), which tells apart what one item has been defined as.
    pub(crate) revision: Option<u64>,
}

impl Found {
    /// What `symbol` means now.
    pub(crate) fn now(tables: &Tables, symbol: SymbolId) -> Option<Self> {
        let state = tables.symbols.get(symbol)?;
        let revision = state.definition().and_then(|it| tables.units.get(it.unit)?.source.revision(it.index));
        Some(Self { symbol, origin: state.origin, definition: state.definition(), revision })
    }
}

impl Record {
    /// The definition whose source holds `item`.
    pub(crate) fn owner(&self, root: Definition, item: ItemOf) -> Option<Definition> {
        item.owner.map_or(Some(root), |owner| self.consulted.get(owner as usize)?.found.definition)
    }

    /// The unit and the index of `item`.
    pub(crate) fn resolve(&self, root: Definition, item: ItemOf) -> Option<Definition> {
        Some(Definition { index: item.index, ..self.owner(root, item)? })
    }

    /// The item that a symbol of the root's body stands for.
    pub(crate) fn item(&self, root: Definition, symbol: Symbol) -> Option<Definition> {
        match symbol {
            Symbol::Global(id) | Symbol::ThreadLocal(id) => Some(Definition { index: id.as_u32(), ..root }),
            Symbol::Foreign(number) | Symbol::ForeignThreadLocal(number) => {
                self.resolve(root, *self.references.get(number as usize)?)
            }
            Symbol::Library(_) | Symbol::State => None,
        }
    }

    /// Whether each symbol still means what it did, and may still be inlined if it was.
    pub(crate) fn holds(&self, tables: &Tables) -> bool {
        let meaning = |found: Found| (found.origin, found.revision);
        self.consulted.iter().all(|&Consulted { assumed, found, .. }| {
            Found::now(tables, found.symbol).map(meaning) == Some(meaning(found))
                && !(assumed.contains(Assumed::BODY) && tables.symbols[found.symbol].pinned == Some(Tier::Fast))
        })
    }

    /// Notes in `plan` what `Symbol::Foreign(reference)` stands for.
    pub(crate) fn use_reference(&self, plan: &mut Plan<'_>, root: Definition, reference: u32) -> Result<Use> {
        let item = self.references.get(reference as usize).copied();
        match item.and_then(|item| Some((self.owner(root, item)?, item.index))) {
            Some((user, index)) => plan.use_item(user, index),
            None => Err(Error::new(ErrorKind::Internal, "it refers to a symbol that was not recorded")),
        }
    }
}

impl Linker {
    /// The route to a definition that no item led to.
    pub(crate) fn route_to(&self, found: Found) -> Option<Route> {
        let (tables, definition) = (self.lock(), found.definition?);
        let (symbol, source) = (tables.symbols.get(found.symbol)?, &tables.units.get(definition.unit)?.source);
        let name = Name::from_slice(&source.name(definition.index));
        Some(match symbol.name.is_empty() {
            true => Route::Local { label: source.label().into(), name },
            false => Route::Exported { library: tables.library(symbol.library).name.clone(), name },
        })
    }

    /// Where `route` leads from `root` and what `record` has so far. It runs no generator and loads nothing, and gives
    /// `None` if it would have to, or if nothing is defined there.
    pub(crate) fn retrace(&self, root: Definition, record: &Record, route: &Route) -> Option<Found> {
        let (unit, index) = match route {
            Route::Item(item) => (record.owner(root, *item)?.unit, item.index),
            Route::Exported { library, name } => {
                let (library, tables) = (self.library_named(library)?, self.lock());
                return Found::now(&tables, tables.defined_in(library, name, true)?);
            }
            Route::Local { label, name } => {
                let tables = self.lock();
                let (unit, owner) = tables.units.iter().find(|(_, it)| !it.removed && it.source.label() == &**label)?;
                let source = &owner.source;
                let is_it = |&index: &u32| source.item(index).linkage.is_local() && *source.name(index) == **name;
                (unit, (0..source.item_count()).find(is_it)?)
            }
        };
        self.find_quietly(Definition { unit, index })
    }
}
