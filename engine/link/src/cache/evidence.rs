//! Checks that what optimised code assumed about other symbols is true of this program too.
//!
//! One walk serves to store a [`Record`] and to replay it. It follows each route, and hashes all that the optimiser
//! could have relied on at its end. It also numbers the items of the root and of each body and constant that was
//! consulted. Those numbers are what stored code refers to, and they are hashed too: two bodies that named one variable
//! must still do so.

use std::hash::Hash;
use std::sync::Arc;

use hotlink_ir::Digest;

use super::Session;
use super::content::{Content, Positions};
use super::wire::{wire_as, wire_enum, wire_struct};
use crate::import::record::{Assumed, Consulted, ItemOf, Record, Route};
use crate::tables::{Definition, Name, SymbolId};
use crate::{ItemKind, Source, Tier, UnitId};

/// A [`Record`] as it is stored.
pub(super) struct Evidence {
    steps: Vec<Step>,
    digest: Digest,
}

struct Step {
    way: Way,
    assumed: Assumed,
}

/// A [`Route`], with an item named by its position.
enum Way {
    Item(u32),
    Exported(Vec<u8>, Vec<u8>),
    Local(Vec<u8>, Vec<u8>),
}

wire_struct!(Evidence { steps, digest });
wire_struct!(Step { way, assumed });
wire_enum!(Way { 0 => Item(position), 1 => Exported(library, name), 2 => Local(label, name) });
wire_as!(Assumed, u8, |assumed: Assumed| assumed.bits(), Assumed::from_bits);

/// All that has been met on the way through a record.
pub(super) struct Walk<'a> {
    session: Session<'a>,
    root: Definition,
    pub(super) items: Positions<Definition>,
    symbols: Positions<SymbolId>,
    units: Positions<UnitId>,
    /// For each of `units`, its [`ItemOf::owner`].
    owners: Vec<Option<u32>>,
    /// A hash for each consulted symbol.
    facts: Vec<Digest>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(session: Session<'a>, root: Definition, content: &Content) -> Self {
        let items = Positions::of(content.items.iter().map(|&index| Definition { index, ..root }));
        let (symbols, units) = (Positions::of([]), Positions::of([root.unit]));
        Self { session, root, items, symbols, units, owners: vec![None], facts: Vec::new() }
    }

    /// `None` if the record involves something that has no content, such as a CLIF function.
    pub(super) fn gather(&mut self, record: &Record) -> Option<Evidence> {
        let mut steps = Vec::new();
        for consulted in &record.consulted {
            let way = match &consulted.route {
                Route::Item(item) => Way::Item(self.items.get(record.resolve(self.root, *item)?)?),
                Route::Exported { library, name } => Way::Exported(library.as_bytes().into(), name.to_vec()),
                Route::Local { label, name } => Way::Local(label.as_bytes().into(), name.to_vec()),
            };
            self.visit(&way, consulted)?;
            steps.push(Step { way, assumed: consulted.assumed });
        }
        Some(Evidence { steps, digest: Digest::of(&self.facts) })
    }

    /// The record that a compile would have made in this process, if the evidence holds. It has no references yet.
    pub(super) fn replay(&mut self, evidence: &Evidence) -> Option<Record> {
        let (linker, mut record) = (self.session.linker, Record::default());
        let text = |bytes| str::from_utf8(bytes).ok().map(Box::from);
        for &Step { ref way, assumed } in &evidence.steps {
            let route = match way {
                Way::Item(position) => Route::Item(self.item_at(*position)?),
                Way::Exported(library, name) => {
                    Route::Exported { library: text(library)?, name: Name::from_slice(name) }
                }
                Way::Local(label, name) => Route::Local { label: text(label)?, name: Name::from_slice(name) },
            };
            let consulted = Consulted { found: linker.retrace(self.root, &record, &route)?, route, assumed };
            self.visit(way, &consulted)?;
            record.consulted.push(consulted);
        }
        (Digest::of(&self.facts) == evidence.digest).then_some(record)
    }

    pub(super) fn item_at(&self, position: u32) -> Option<ItemOf> {
        let item = self.items.list.get(position as usize)?;
        Some(ItemOf { owner: self.owners[self.units.get(item.unit)? as usize], index: item.index })
    }

    fn visit(&mut self, way: &Way, &Consulted { assumed, found, .. }: &Consulted) -> Option<()> {
        let tables = self.session.linker.lock();
        let symbol = tables.symbols.get(found.symbol)?;
        let is_barred = assumed.contains(Assumed::BODY) && symbol.pinned == Some(Tier::Fast);
        let source = found.definition.and_then(|it| tables.units.get(it.unit)).map(|unit| Arc::clone(&unit.source));
        let library_function = match way {
            Way::Item(position) if assumed.contains(Assumed::LIBRARY_FUNCTION) => {
                let item = self.items.list.get(*position as usize)?;
                Some(Name::from_slice(&tables.units.get(item.unit)?.source.name(item.index)))
            }
            _ => None,
        };
        drop(tables);
        let library_function = library_function.filter(|name| self.session.linker.is_c_library(name, found.origin));
        let definition = match found.definition {
            Some(definition) => Some(self.visit_definition(definition, &*source?, assumed)?),
            None => None,
        };
        let (origin, symbol) = (std::mem::discriminant(&found.origin), self.symbols.number(found.symbol));
        self.facts.push(Digest::of(&(origin, symbol, is_barred, library_function, definition)));
        Some(())
    }

    fn visit_definition(&mut self, at: Definition, source: &dyn Source, assumed: Assumed) -> Option<impl Hash + use<>> {
        let unit = self.units.number(at.unit);
        self.owners.resize(self.units.list.len(), Some(self.facts.len() as u32));
        let mut positions = vec![self.items.number(at)];
        let (mut digest, mut size_class) = (None, None);
        let is_read = assumed.intersects(Assumed::BODY | Assumed::CONTENTS | Assumed::ALIAS);
        if is_read || assumed.contains(Assumed::SIZE_CLASS) {
            let shelf = self.session.shelf(source).filter(|_| source.item(at.index).defined)?;
            let content = shelf.content(at.index)?;
            shelf.write();
            let items = content.items.iter().filter(|_| is_read);
            positions.extend(items.map(|&index| self.items.number(Definition { index, ..at })));
            (digest, size_class) = (is_read.then_some(content.digest), Some(content.size_class));
        }
        let mut item = source.item(at.index);
        if let ItemKind::Host(address) = &mut item.kind {
            *address = 0;
        }
        Some((unit, item, positions, digest, size_class))
    }
}
