//! What a module remembers of its converted metadata, and the plain ways of reading an item.

use std::borrow::Cow;
use std::sync::Arc;

use hotlink_debuginfo::{File, Subprogram, TypeMap, TypeRef, TypeStore, Unit};
use hotlink_ir::{Error, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::graph::{Field, Graph, Id, Item, Node, Operand};

/// Nodes can form cycles, and many can share one long list. So one request takes at most this many steps, and
/// [`STEPS_PER_BYTE`] for each byte of the file.
const BASE_STEPS: usize = 1 << 16;
const STEPS_PER_BYTE: usize = 8;

/// Converts the metadata of one module, each node once.
pub(crate) struct Describer {
    /// Without one, only scopes and locations are converted.
    store: Option<Arc<TypeStore>>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
pub(super) struct Memory {
    /// `None` for what is no type, or could not be converted.
    pub(super) types: FxHashMap<Id, Option<TypeRef>>,
    pub(super) files: FxHashMap<Option<Id>, Arc<File>>,
    pub(super) units: FxHashMap<Id, Arc<Unit>>,
    pub(super) subprograms: FxHashMap<Id, Arc<Subprogram>>,
    /// The types of the blob that the front end has attached.
    pub(super) attached: TypeMap,
    fault: Option<Error>,
    has_told: bool,
}

impl Memory {
    pub(super) fn note(&mut self, fault: Error) {
        self.fault.get_or_insert(fault);
    }
}

impl Describer {
    pub(crate) fn new(store: Option<Arc<TypeStore>>) -> Self {
        Self { store, memory: Mutex::default() }
    }

    pub(crate) fn note(&self, fault: Error) {
        self.memory.lock().note(fault);
    }

    pub(super) fn attach(&self, types: TypeMap) {
        self.memory.lock().attached = types;
    }

    /// The store, and the attached blob's types in it.
    pub(super) fn attachment(&self) -> Option<(&TypeStore, TypeMap)> {
        Some((self.store.as_deref()?, self.memory.lock().attached.clone()))
    }

    pub(super) fn take_fault(&self) -> Option<Error> {
        let Memory { fault, has_told, .. } = &mut *self.memory.lock();
        let fault = fault.as_ref().filter(|_| !std::mem::replace(has_told, true))?;
        Some(Error::new(fault.kind(), format_args!("some debug information is left out: {}", fault.message())))
    }

    pub(super) fn convert<'g, R>(&self, graph: &dyn Graph<'g>, work: impl FnOnce(&mut Converter<'_, 'g>) -> R) -> R {
        let (store, steps) = (self.store.as_deref(), BASE_STEPS + STEPS_PER_BYTE * graph.size());
        work(&mut Converter { graph, store, memory: &mut self.memory.lock(), copies: &boxcar::Vec::new(), steps })
    }
}

/// One request.
pub(super) struct Converter<'a, 'g> {
    pub(super) graph: &'a dyn Graph<'g>,
    pub(super) store: Option<&'a TypeStore>,
    pub(super) memory: &'a mut Memory,
    /// The strings that cannot be borrowed from the file.
    copies: &'a boxcar::Vec<String>,
    steps: usize,
}

pub(super) fn misplaced(what: &str) -> Error {
    Error::invalid(format_args!("the debug metadata has something else where {what} should be"))
}

impl<'a, 'g: 'a> Converter<'a, 'g> {
    pub(super) fn item(&mut self, id: Id) -> Result<Item<'g>> {
        self.spend(1)?;
        let item = self.graph.item(id)?;
        self.spend(match &item {
            Item::Tuple(items) => items.len(),
            Item::Expression(operations) => operations.len(),
            Item::Text(text) => text.len() / 64,
            _ => 0,
        })?;
        Ok(item)
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<()> {
        let left = self.steps.checked_sub(steps);
        self.steps = left.unwrap_or(0);
        left.map(drop).ok_or_else(|| Error::limit("the debug metadata is cyclic, or repeats itself too often"))
    }

    /// `None` if there is nothing, or something of no interest.
    pub(super) fn node(&mut self, id: Option<Id>) -> Result<Option<Node>> {
        Ok(if let Some(Item::Node(node)) = id.map(|id| self.item(id)).transpose()? { Some(node) } else { None })
    }

    /// The items of a tuple.
    pub(super) fn list(&mut self, node: &Node, field: Field) -> Result<Vec<Option<Id>>> {
        match node.id(field).map(|id| self.item(id)).transpose()? {
            None => Ok(Vec::new()),
            Some(Item::Tuple(items)) => Ok(items),
            Some(_) => Err(misplaced("a list")),
        }
    }

    /// The nodes of a tuple.
    pub(super) fn nodes(&mut self, node: &Node, field: Field) -> Result<Vec<(Id, Node)>> {
        let ids = self.list(node, field)?.into_iter().flatten();
        ids.filter_map(|id| self.node(Some(id)).map(|node| Some((id, node?))).transpose()).collect()
    }

    pub(super) fn text(&mut self, node: &Node, field: Field) -> Result<&'a str> {
        match node.id(field).map(|id| self.item(id)).transpose()? {
            None => Ok(""),
            Some(Item::Text(bytes)) => Ok(self.string(bytes)),
            Some(_) => Err(misplaced("a string")),
        }
    }

    pub(super) fn string(&self, bytes: Cow<'g, [u8]>) -> &'a str {
        match bytes {
            Cow::Borrowed(bytes) if let Ok(text) = str::from_utf8(bytes) => text,
            _ => &self.copies[self.copies.push(String::from_utf8_lossy(&bytes).into_owned())],
        }
    }

    /// A size or an offset, which LLVM 21 and later hold as a constant; 0 if it is not one.
    pub(super) fn quantity(&mut self, node: &Node, field: Field) -> Result<u64> {
        let Some(Operand::Item(id)) = node.get(field) else { return Ok(node.number(field)) };
        Ok(if let Item::Bits(bits, _) = self.item(id)? { bits as u64 } else { 0 })
    }
}
