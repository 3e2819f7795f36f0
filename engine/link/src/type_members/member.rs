//! What is known of one symbol's types. Each item is read once, however many others refer to the symbol.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::UnitId;
use crate::tables::Definition;

/// An offset, and the key of the type that the address there has.
pub(super) type Membership = (u64, u64);

#[derive(Default)]
pub(super) struct Member {
    /// How often its meaning has changed.
    pub(super) version: u64,
    /// The types of its definition, and the version that they were read for.
    defined: Option<(u64, Vec<Membership>)>,
    /// The items that refer to it and have been read, with their types.
    read: FxHashMap<UnitId, Vec<(u32, Vec<Membership>)>>,
    unread: FxHashMap<UnitId, SmallVec<[u32; 2]>>,
    /// How many of those that have been read state each type.
    declared: BTreeMap<Membership, usize>,
    /// What the table holds for it.
    pub(super) fingerprints: Vec<u64>,
    /// Code keeps an address of the host's when a module comes to define the name.
    pub(super) imported: Option<usize>,
}

impl Member {
    /// Those of its definition or, if that states none, those of its declarations.
    pub(super) fn types(&self) -> Vec<Membership> {
        self.defined_types().map_or_else(|| self.declared.keys().copied().collect(), <[_]>::to_vec)
    }

    fn defined_types(&self) -> Option<&[Membership]> {
        self.defined.as_ref().map(|(_, types)| types.as_slice()).filter(|types| !types.is_empty())
    }

    pub(super) fn has_unread_definition(&self) -> bool {
        self.defined.as_ref().is_none_or(|&(version, _)| version != self.version)
    }

    /// Those that matter, which none does while its definition has types.
    pub(super) fn unread_declarations(&self) -> impl Iterator<Item = Definition> {
        let units = self.defined_types().is_none().then_some(&self.unread).into_iter().flatten();
        units.flat_map(|(&unit, items)| items.iter().map(move |&index| Definition { unit, index }))
    }

    pub(super) fn is_up_to_date(&self) -> bool {
        !self.has_unread_definition() && self.unread_declarations().next().is_none()
    }

    pub(super) fn set_defined(&mut self, version: u64, types: Vec<Membership>) {
        if self.defined.as_ref().is_none_or(|&(earlier, _)| earlier < version) {
            self.defined = Some((version, types));
        }
    }

    pub(super) fn add_declaration(&mut self, Definition { unit, index }: Definition) {
        if !self.read.get(&unit).is_some_and(|items| items.iter().any(|&(other, _)| other == index)) {
            let unread = self.unread.entry(unit).or_default();
            unread.extend((!unread.contains(&index)).then_some(index));
        }
    }

    /// Does nothing if another thread has read the item meanwhile, or its unit has gone.
    pub(super) fn set_declared(&mut self, Definition { unit, index }: Definition, types: Vec<Membership>) {
        let Some(unread) = self.unread.get_mut(&unit).filter(|unread| unread.contains(&index)) else { return };
        unread.retain(|other| *other != index);
        if unread.is_empty() {
            self.unread.remove(&unit);
        }
        types.iter().for_each(|&ty| *self.declared.entry(ty).or_default() += 1);
        self.read.entry(unit).or_default().push((index, types));
    }

    pub(super) fn remove_declarations(&mut self, unit: UnitId) {
        self.unread.remove(&unit);
        for ty in self.read.remove(&unit).into_iter().flatten().flat_map(|(_, types)| types) {
            match self.declared.entry(ty) {
                Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
                _ => drop(self.declared.remove(&ty)),
            }
        }
    }
}
