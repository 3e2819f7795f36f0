//! Groups functions and variables into the object files that a debugger reads.
//!
//! gdb looks at every object whenever one is added, so their number must stay small. When [`FAN_IN`] are of about one
//! size they are written again as one, which happens to an entry only a few times.

use std::cell::{LazyCell, OnceCell, RefCell};
use std::collections::hash_map;

use hotlink_codegen::Description;
use hotlink_debuginfo::dwarf::{
    self, Address, Batch, Cell, PlacedFunction, PlacedVariable, STUB_PREFIX, Storage, ThreadTable,
};
use hotlink_debuginfo::{Global, TypeStore};
use hotlink_ir::Architecture;
use hotlink_runtime::{DebugObject, Stub, ThreadLocal, ThreadLocalRoute, is_traced_by_lldb};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::{DefaultKey, SlotMap};

use crate::error::contain;
use crate::{Error, ErrorKind, Result, UnitId, demangle};

const FAN_IN: usize = 32;

/// Where an [`Entry`] is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    At(usize),
    ThreadLocal(ThreadLocal),
    /// In the host's memory, as defined by this unit.
    Host(UnitId),
}

pub(super) enum Entry {
    Code {
        name: String,
        len: u32,
        description: Option<Box<Description>>,
        eh_frame: Box<[u8]>,
    },
    Variable {
        name: String,
        size: u64,
        globals: Vec<Global>,
        route: Option<Box<ThreadLocalRoute>>,
    },
    /// The stub of the function with this symbol.
    Stub(String),
    HostVariable {
        address: usize,
        global: Box<Global>,
    },
}

/// The addresses of the symbols that types refer to; `None` for a name that no library has.
pub(super) type Addresses = FxHashMap<String, Option<usize>>;

pub(super) enum Update {
    /// With what went wrong, which must not stop the program.
    Done(Vec<Error>),
    /// It has to be tried again with the addresses of these symbols.
    Lacks(FxHashSet<String>),
}

#[derive(Default)]
pub(super) struct Objects {
    /// Each with the object that has it, if one does.
    entries: FxHashMap<Key, (Entry, Option<DefaultKey>)>,
    objects: SlotMap<DefaultKey, Object>,
    /// What has been added since the last update.
    added: Vec<Key>,
    /// The objects that have lost an entry since then.
    outdated: FxHashSet<DefaultKey>,
}

struct Object {
    keys: Vec<Key>,
    _registered: Option<DebugObject>,
}

impl Objects {
    /// Adds an entry, unless there is one in that place.
    pub(super) fn add(&mut self, key: Key, entry: Entry) {
        if let hash_map::Entry::Vacant(vacant) = self.entries.entry(key) {
            vacant.insert((entry, None));
            self.added.push(key);
        }
    }

    pub(super) fn remove(&mut self, key: Key) {
        self.outdated.extend(self.entries.remove(&key).and_then(|(_, object)| object));
    }

    /// Brings the debugger's list up to date.
    pub(super) fn update(&mut self, types: &TypeStore, addresses: &Addresses) -> Update {
        let mut keys = std::mem::take(&mut self.added);
        for id in std::mem::take(&mut self.outdated) {
            self.dissolve(id, &mut keys);
        }
        // A place may have been freed and used again.
        let mut seen = FxHashSet::default();
        keys.retain(|key| self.entries.contains_key(key) && seen.insert(*key));
        if keys.is_empty() {
            return Update::Done(Vec::new());
        }
        while let Some(peers) = self.full_class(keys.len()) {
            peers.into_iter().for_each(|id| self.dissolve(id, &mut keys));
        }
        let (mut faults, lacking, locals) = (Vec::new(), RefCell::new(FxHashSet::default()), OnceCell::new());
        let resolve = |name: &str| {
            let Some(address) = addresses.get(name) else {
                lacking.borrow_mut().insert(name.to_owned());
                return None;
            };
            let address = address.or_else(|| *locals.get_or_init(|| self.addresses_of(&keys)).get(name)?);
            address.map(|address| Address::Absolute(address as u64))
        };
        let mut attempt =
            |has_sources| self.write(types, &keys, has_sources, &resolve).map_err(|error| faults.push(error)).ok();
        let bytes = attempt(true).or_else(|| attempt(false));
        if !lacking.borrow().is_empty() {
            self.added = keys;
            return Update::Lacks(lacking.take());
        }
        let id = self.objects.insert(Object { keys, _registered: bytes.map(DebugObject::register) });
        for key in &self.objects[id].keys {
            self.entries.entry(*key).and_modify(|(_, object)| *object = Some(id));
        }
        Update::Done(faults)
    }

    /// The addresses that the program knows `keys` by, local ones too; `None` where two have one name.
    fn addresses_of(&self, keys: &[Key]) -> FxHashMap<&str, Option<usize>> {
        let mut addresses = FxHashMap::default();
        for key in keys {
            let name = match &self.entries[key].0 {
                Entry::Stub(name) | Entry::Variable { name, .. } => Some(&**name),
                Entry::Code { .. } | Entry::HostVariable { .. } => None,
            };
            if let (Some(name), Key::At(address)) = (name, *key) {
                addresses.entry(name).and_modify(|known| *known = None).or_insert(Some(address));
            }
        }
        addresses
    }

    /// The objects with about `len` entries, if one more would make too many.
    fn full_class(&self, len: usize) -> Option<Vec<DefaultKey>> {
        let peers = self.objects.iter().filter(|(_, object)| object.keys.len().ilog(FAN_IN) == len.ilog(FAN_IN));
        Some(peers.map(|(id, _)| id).collect::<Vec<_>>()).filter(|peers| peers.len() + 1 >= FAN_IN)
    }

    /// Unregisters an object, and adds what it still has to `keys`. gdb resolves its breakpoints anew only when an
    /// object is added, so the old one must go first.
    fn dissolve(&mut self, id: DefaultKey, keys: &mut Vec<Key>) {
        let Some(object) = self.objects.remove(id) else { return };
        keys.extend(object.keys.iter().filter(|key| self.entries.get(key).is_some_and(|(_, it)| *it == Some(id))));
    }

    /// Without sources, the object has only symbols and unwind information.
    fn write(
        &self,
        types: &TypeStore,
        keys: &[Key],
        has_sources: bool,
        resolve: &dyn Fn(&str) -> Option<Address>,
    ) -> Result<Vec<u8>> {
        let is_for_lldb = LazyCell::new(|| Architecture::HOST == Architecture::X86_64 && is_traced_by_lldb());
        let (mut stubs, mut functions, mut variables) = (Vec::new(), Vec::new(), Vec::new());
        for key in keys {
            let address = match *key {
                Key::At(address) => Some(Address::Absolute(address as u64)),
                Key::ThreadLocal(_) | Key::Host(_) => None,
            };
            match &self.entries[key].0 {
                Entry::Code { name, len, description, eh_frame } => functions.extend(address.map(|address| {
                    let debug = description.as_ref().filter(|_| has_sources).map(|it| (&it.function, &it.code));
                    PlacedFunction { symbol: name, address, code_len: *len, debug, eh_frame }
                })),
                Entry::Stub(symbol) => stubs
                    .extend(address.map(|address| (format!("{STUB_PREFIX}{}", demangle(symbol.as_bytes())), address))),
                Entry::HostVariable { address, global } => variables.push(PlacedVariable {
                    symbol: "",
                    storage: Storage::Foreign(*address as u64),
                    size: 0,
                    debug: has_sources.then_some(global),
                }),
                Entry::Variable { name, size, globals, route } => {
                    let in_thread =
                        || route.as_ref().map(|route| Storage::InThreadTable(thread_table(route, *is_for_lldb)));
                    let storage = address.map(Storage::Static).or_else(in_thread).unwrap_or(Storage::OptimisedOut);
                    let mut globals = globals.iter().filter(|_| has_sources);
                    let placed =
                        |symbol, debug| PlacedVariable { symbol, storage: storage.clone(), size: *size, debug };
                    variables.push(placed(name, globals.next()));
                    variables.extend(globals.map(|global| placed("", Some(global))));
                }
            }
        }
        functions.extend(stubs.iter().map(|&(ref symbol, address)| PlacedFunction {
            symbol,
            address,
            code_len: Stub::SIZE,
            debug: None,
            eh_frame: &[],
        }));
        let batch = Batch { resolve, ..Batch::new(Architecture::HOST, &functions, &variables) };
        contain(ErrorKind::Internal, || Ok(dwarf::write_object(types, &batch)?.bytes))
    }
}

fn thread_table(route: &ThreadLocalRoute, is_for_lldb: bool) -> ThreadTable {
    static ZERO: u64 = 0;
    let &ThreadLocalRoute { cell_from_thread, cell_from_first_block, index, entry_offset, .. } = route;
    let cell =
        if is_for_lldb { Cell::FromThread(cell_from_thread) } else { Cell::FromFirstBlock(cell_from_first_block) };
    let [initial, zero] = [route.initial.as_ptr().addr(), (&raw const ZERO).addr()].map(|address| address as u64);
    ThreadTable { cell, index, entry_offset, initial, zero }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_stay_few_and_hold_each_entry_once() {
        let (mut objects, types) = (Objects::default(), TypeStore::new());
        let key = |number: usize| Key::At(number % 1500 * 16 + 16);
        for number in 0..2000 {
            objects.remove(key(number));
            objects.add(
                key(number),
                Entry::Variable { name: format!("v{number}"), size: 8, globals: Vec::new(), route: None },
            );
            if number < 1500 || number % 100 == 99 {
                assert!(
                    matches!(objects.update(&types, &Addresses::default()), Update::Done(faults) if faults.is_empty())
                );
                assert!(objects.objects.len() < 3 * FAN_IN);
                assert_eq!(objects.objects.values().map(|it| it.keys.len()).sum::<usize>(), objects.entries.len());
            }
        }
        (0..1500).for_each(|number| objects.remove(key(number)));
        objects.update(&types, &Addresses::default());
        assert!(objects.objects.is_empty());
    }
}
