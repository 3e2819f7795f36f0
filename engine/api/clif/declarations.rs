//! What a module has declared, as the linker's items.
//!
//! It follows the rules of Cranelift's `ModuleDeclarations`, which takes some 300 bytes for a function. Here names share
//! one buffer and equal signatures one copy, so a function takes about 50.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use cranelift_codegen::ir::{LibCall, Signature};
use cranelift_module::{DataId, FuncId, FuncOrDataId, Linkage, ModuleError, ModuleResult};
use hashbrown::HashTable;
use hotlink_link::{Item, ItemKind};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::contents::Contents;

/// The namespaces of user external names, as `cranelift_module` numbers them.
pub(super) const FUNCTIONS: u32 = 0;
pub(super) const DATA: u32 = 1;
/// Ours, for the functions that Cranelift calls by itself.
pub(super) const LIBCALLS: u32 = 2;

#[derive(Default)]
pub(super) struct Declarations {
    pub(super) entries: Vec<Entry>,
    /// The entries that a later declaration has changed, in the order of those changes.
    pub(super) changes: Vec<u32>,
    /// The entry of each index, in each namespace.
    namespaces: [Vec<u32>; 3],
    names: String,
    by_name: HashTable<u32>,
    signatures: Vec<Arc<Signature>>,
    signature_numbers: FxHashMap<Arc<Signature>, u32>,
    libcalls: Vec<LibCall>,
    /// How often each function's body has been replaced or marked, if it has.
    pub(super) revisions: FxHashMap<u32, u64>,
    /// The descriptions that wait for the next definitions of their functions.
    pub(super) descriptions: FxHashMap<u32, super::description::Description>,
    /// The data that has been described.
    pub(super) globals: FxHashMap<u32, hotlink_debuginfo::Global>,
}

pub(super) struct Entry {
    /// Its name runs from the end of the previous entry's to here.
    name_end: u32,
    /// Its index in its namespace.
    pub(super) id: u32,
    /// The number of a function's signature.
    signature: u32,
    pub(super) kind: Kind,
    pub(super) linkage: Linkage,
    pub(super) marks: Marks,
    pub(super) state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Function,
    Data,
    LibCall,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Marks: u8 {
        const ANONYMOUS = 1;
        const WRITABLE = 1 << 1;
        const THREAD_LOCAL = 1 << 2;
        const OPT_NONE = 1 << 3;
        /// It has a definition, finalised or not, so another would be a duplicate.
        const TAKEN = 1 << 4;
        /// Its body names something undefined, in code that only Cranelift's optimiser finds dead.
        const HAS_DEAD_NAMES = 1 << 5;
        /// `OPT_NONE` has been set or cleared since it was defined, so the same body may now give other code.
        const REMARKED = 1 << 6;
    }
}

impl Marks {
    pub(super) fn of_data(writable: bool, thread_local: bool) -> Self {
        let mut marks = Self::empty();
        marks.set(Self::WRITABLE, writable);
        marks.set(Self::THREAD_LOCAL, thread_local);
        marks
    }
}

/// What an entry means to the linker.
#[derive(Clone)]
pub(super) enum State {
    /// Nothing yet.
    Declared,
    /// What its name means in the library.
    Imported,
    /// Something that the builder supplied.
    Host(usize),
    Defined(Arc<Contents>),
    /// A function that is in memory, and whose contents have been dropped.
    Placed,
}

impl Entry {
    pub(super) fn func_or_data_id(&self) -> Option<FuncOrDataId> {
        match self.kind {
            Kind::Function => Some(FuncOrDataId::Func(FuncId::from_u32(self.id))),
            Kind::Data => Some(FuncOrDataId::Data(DataId::from_u32(self.id))),
            Kind::LibCall => None,
        }
    }
}

impl Declarations {
    pub(super) fn entry(&self, item: u32) -> &Entry {
        &self.entries[item as usize]
    }

    pub(super) fn entry_mut(&mut self, item: u32) -> &mut Entry {
        &mut self.entries[item as usize]
    }

    /// Outdates the copies of an item's body that the linker has made.
    pub(super) fn revise(&mut self, item: u32) {
        if matches!(self.entry(item).state, State::Defined(_)) {
            *self.revisions.entry(item).or_default() += 1;
        }
    }

    /// Gives an item another meaning, and gives the old one.
    pub(super) fn set_state(&mut self, item: u32, state: State) -> State {
        self.revise(item);
        let entry = self.entry_mut(item);
        entry.marks.remove(Marks::HAS_DEAD_NAMES | Marks::REMARKED);
        std::mem::replace(&mut entry.state, state)
    }

    /// The item that a user external name stands for.
    pub(super) fn item_of(&self, namespace: u32, index: u32) -> ModuleResult<u32> {
        let item = self.namespaces.get(namespace as usize).and_then(|items| items.get(index as usize));
        item.copied().ok_or_else(|| ModuleError::Undeclared(format!("u{namespace}:{index}")))
    }

    pub(super) fn named(&self, name: &str) -> Option<u32> {
        self.by_name
            .find(FxBuildHasher.hash_one(name), |&item| name_in(&self.names, &self.entries, item) == name)
            .copied()
    }

    /// The name that an item was declared with.
    pub(super) fn given_name(&self, item: u32) -> Option<&str> {
        (!self.entry(item).marks.contains(Marks::ANONYMOUS)).then(|| name_in(&self.names, &self.entries, item))
    }

    /// The name of an item in messages. An anonymous one has the name that Cranelift would give it.
    pub(super) fn name(&self, item: u32) -> Cow<'_, str> {
        let Entry { id, kind, .. } = self.entry(item);
        let made_up = || format!(".L{}{id:x}", if *kind == Kind::Data { "data" } else { "fn" }).into();
        self.given_name(item).map_or_else(made_up, Cow::Borrowed)
    }

    pub(super) fn signature(&self, item: u32) -> Option<&Signature> {
        let entry = self.entry(item);
        (entry.kind == Kind::Function).then(|| &*self.signatures[entry.signature as usize])
    }

    pub(super) fn declare_function(
        &mut self,
        name: Option<&str>,
        linkage: Linkage,
        signature: &Signature,
    ) -> ModuleResult<FuncId> {
        let Some(item) = name.and_then(|name| self.named(name)) else {
            let item = self.push(name, Kind::Function, linkage, Marks::empty())?;
            self.entry_mut(item).signature = self.signature_number(signature);
            return Ok(FuncId::from_u32(self.entry(item).id));
        };
        match self.signature(item) {
            None => Err(ModuleError::IncompatibleDeclaration(self.name(item).into())),
            Some(earlier) if earlier != signature => {
                Err(ModuleError::IncompatibleSignature(self.name(item).into(), earlier.clone(), signature.clone()))
            }
            Some(_) => Ok(FuncId::from_u32(self.merge(item, linkage, Marks::empty()))),
        }
    }

    pub(super) fn declare_data(&mut self, name: Option<&str>, linkage: Linkage, marks: Marks) -> ModuleResult<DataId> {
        let Some(item) = name.and_then(|name| self.named(name)) else {
            return self.push(name, Kind::Data, linkage, marks).map(|item| DataId::from_u32(self.entry(item).id));
        };
        let earlier = self.entry(item);
        if earlier.kind != Kind::Data || (earlier.marks ^ marks).contains(Marks::THREAD_LOCAL) {
            return Err(ModuleError::IncompatibleDeclaration(self.name(item).into()));
        }
        Ok(DataId::from_u32(self.merge(item, linkage, marks)))
    }

    /// The item of a function that Cranelift calls by itself, and that the front end calls `name`.
    pub(super) fn declare_libcall(&mut self, call: LibCall, name: &str) -> ModuleResult<u32> {
        if let Some(index) = self.libcalls.iter().position(|&known| known == call) {
            return self.item_of(LIBCALLS, index as u32);
        }
        self.push(Some(name), Kind::LibCall, Linkage::Import, Marks::empty()).inspect(|_| self.libcalls.push(call))
    }

    fn push(&mut self, name: Option<&str>, kind: Kind, linkage: Linkage, mut marks: Marks) -> ModuleResult<u32> {
        let Self { entries, names, namespaces, by_name, .. } = self;
        let name_end = u32::try_from(names.len() + name.map_or(0, str::len));
        let name_end = name_end.map_err(|_| cranelift_codegen::CodegenError::ImplLimitExceeded)?;
        let (item, namespace) = (entries.len() as u32, &mut namespaces[kind as usize]);
        marks.set(Marks::ANONYMOUS, name.is_none());
        names.extend(name);
        let id = namespace.len() as u32;
        entries.push(Entry { name_end, id, signature: 0, kind, linkage, marks, state: State::Declared });
        namespace.push(item);
        if kind != Kind::LibCall && name.is_some() {
            let hash = |&item: &u32| FxBuildHasher.hash_one(name_in(names, entries, item));
            by_name.insert_unique(hash(&item), item, hash);
        }
        Ok(item)
    }

    /// Of two declarations, the more visible and the writable one prevail. Gives the entry's index in its namespace.
    fn merge(&mut self, item: u32, linkage: Linkage, marks: Marks) -> u32 {
        const BY_VISIBILITY: [Linkage; 5] =
            [Linkage::Import, Linkage::Local, Linkage::Hidden, Linkage::Preemptible, Linkage::Export];
        let visibility = |linkage: &Linkage| BY_VISIBILITY.iter().position(|other| other == linkage);
        let entry = &mut self.entries[item as usize];
        let merged = (std::cmp::max_by_key(entry.linkage, linkage, visibility), entry.marks | marks);
        if merged != (entry.linkage, entry.marks) {
            (entry.linkage, entry.marks) = merged;
            self.changes.push(item);
        }
        entry.id
    }

    fn signature_number(&mut self, signature: &Signature) -> u32 {
        self.signature_numbers.get(signature).copied().unwrap_or_else(|| {
            let (shared, number) = (Arc::new(signature.clone()), self.signatures.len() as u32);
            self.signature_numbers.insert(Arc::clone(&shared), number);
            self.signatures.push(shared);
            number
        })
    }

    /// Notes that an item is getting a definition, unless it cannot have one or has one already.
    pub(super) fn take(&mut self, item: u32) -> ModuleResult<()> {
        self.require_free(item).map(|()| self.entry_mut(item).marks.insert(Marks::TAKEN))
    }

    pub(super) fn require_free(&self, item: u32) -> ModuleResult<()> {
        match self.entry(item) {
            entry if !entry.linkage.is_definable() => Err(ModuleError::InvalidImportDefinition(self.name(item).into())),
            entry if entry.marks.contains(Marks::TAKEN) => {
                Err(ModuleError::DuplicateDefinition(self.name(item).into()))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn describe(&self, item: u32) -> Item {
        use hotlink_ir::Linkage::{ExternWeak, External, Private, Weak};
        let entry = self.entry(item);
        let defined = !matches!(entry.state, State::Declared | State::Imported);
        let kind = match (&entry.state, entry.kind) {
            (&State::Host(address), _) => ItemKind::Host(address),
            (_, Kind::Function | Kind::LibCall) => ItemKind::Function,
            _ if entry.marks.contains(Marks::THREAD_LOCAL) => ItemKind::ThreadLocal,
            _ => ItemKind::Variable,
        };
        let linkage = match entry.linkage {
            _ if matches!(kind, ItemKind::Host(_)) || self.given_name(item).is_none_or(str::is_empty) => Private,
            Linkage::Local => Private,
            Linkage::Preemptible if defined => Weak,
            Linkage::Preemptible => ExternWeak,
            Linkage::Import | Linkage::Hidden | Linkage::Export => External,
        };
        Item { kind, linkage, defined, hidden: entry.linkage == Linkage::Hidden }
    }
}

fn name_in<'a>(names: &'a str, entries: &[Entry], item: u32) -> &'a str {
    let start = item.checked_sub(1).map_or(0, |previous| entries[previous as usize].name_end);
    &names[start as usize..entries[item as usize].name_end as usize]
}
