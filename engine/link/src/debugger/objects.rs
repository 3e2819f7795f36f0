//! Groups functions and variables into the object files that a debugger reads.
//!
//! gdb looks at every object whenever one is added, so their number must stay small. When [`FAN_IN`] are of about one
//! size they are written again as one, which happens to an entry only a few times.

use std::collections::hash_map;

use hotlink_codegen::Description;
use hotlink_debuginfo::dwarf::{self, Address, Batch, PlacedFunction, PlacedVariable, Storage};
use hotlink_debuginfo::{Global, TypeStore};
use hotlink_ir::Architecture;
use hotlink_runtime::{DebugObject, ThreadLocal};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::{DefaultKey, SlotMap};

use crate::error::contain;
use crate::{Error, ErrorKind, Result};

const FAN_IN: usize = 32;

/// Where an [`Entry`] is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    At(usize),
    ThreadLocal(ThreadLocal),
}

pub(super) enum Entry {
    Code { name: String, len: u32, description: Option<Box<Description>>, eh_frame: Box<[u8]> },
    Variable { name: String, size: u64, globals: Vec<Global> },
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

    /// Brings the debugger's list up to date. Gives what went wrong, which must not stop the program.
    pub(super) fn update(&mut self, types: &TypeStore) -> Vec<Error> {
        let mut keys = std::mem::take(&mut self.added);
        for id in std::mem::take(&mut self.outdated) {
            self.dissolve(id, &mut keys);
        }
        // A place may have been freed and used again.
        let mut seen = FxHashSet::default();
        keys.retain(|key| self.entries.contains_key(key) && seen.insert(*key));
        if keys.is_empty() {
            return Vec::new();
        }
        while let Some(peers) = self.full_class(keys.len()) {
            peers.into_iter().for_each(|id| self.dissolve(id, &mut keys));
        }
        let mut faults = Vec::new();
        let mut attempt = |has_sources| self.write(types, &keys, has_sources).map_err(|error| faults.push(error)).ok();
        let bytes = attempt(true).or_else(|| attempt(false));
        let id = self.objects.insert(Object { keys, _registered: bytes.map(DebugObject::register) });
        for key in &self.objects[id].keys {
            self.entries.entry(*key).and_modify(|(_, object)| *object = Some(id));
        }
        faults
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
    fn write(&self, types: &TypeStore, keys: &[Key], has_sources: bool) -> Result<Vec<u8>> {
        let (mut functions, mut variables) = (Vec::new(), Vec::new());
        for key in keys {
            let address = match *key {
                Key::At(address) => Some(Address::Absolute(address as u64)),
                Key::ThreadLocal(_) => None,
            };
            match &self.entries[key].0 {
                Entry::Code { name, len, description, eh_frame } => functions.extend(address.map(|address| {
                    let debug = description.as_ref().filter(|_| has_sources).map(|it| (&it.function, &it.code));
                    PlacedFunction { symbol: name, address, code_len: *len, debug, eh_frame }
                })),
                Entry::Variable { name, size, globals } => {
                    let storage = address.map_or(Storage::OptimisedOut, Storage::Static);
                    let mut globals = globals.iter().filter(|_| has_sources);
                    let placed =
                        |symbol, debug| PlacedVariable { symbol, storage: storage.clone(), size: *size, debug };
                    variables.push(placed(name, globals.next()));
                    variables.extend(globals.map(|global| placed("", Some(global))));
                }
            }
        }
        let batch = Batch::new(Architecture::HOST, &functions, &variables);
        // With a name index, gdb 13 crashes on a reference from one unit into another.
        let batch = Batch { name_index: false, ..batch };
        contain(ErrorKind::Internal, || Ok(dwarf::write_object(types, &batch)?.bytes))
    }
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
            objects.add(key(number), Entry::Variable { name: format!("v{number}"), size: 8, globals: Vec::new() });
            if number < 1500 || number % 100 == 99 {
                assert!(objects.update(&types).is_empty());
                assert!(objects.objects.len() < 3 * FAN_IN);
                assert_eq!(objects.objects.values().map(|it| it.keys.len()).sum::<usize>(), objects.entries.len());
            }
        }
        (0..1500).for_each(|number| objects.remove(key(number)));
        objects.update(&types);
        assert!(objects.objects.is_empty());
    }
}
