//! Finds or makes the stored type for each type of a table.
//!
//! Types are looked up from the leaves, by their own content and the references that they hold, and a cycle as a
//! whole, by its canonical form. That alone would store a C++ class many times, for which cycle it is in depends on
//! which of its neighbours a module defines. So each class is first guessed to be the one that was last seen with its
//! name and fields. The guesses that agree with each other stand, and only the rest is looked up.

use hotlink_ir::{Error, Result};
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Contents;
use super::graph::Graph;
use super::identity::{Digest, Hasher, Identities, Naming};
use super::refine::canonical;
use crate::model::{Flags, Kind, TypeRef};
use crate::table::row::{Column, REFERENCES, STRINGS};
use crate::table::{MAX_SIZE, Table};

/// How many times longer a number can become when it is renumbered.
const MAX_GROWTH: usize = 5;

pub(super) fn merge(
    store: &RwLock<Contents>,
    table: &Table,
    stored: &FxHashMap<usize, TypeRef>,
) -> Result<Vec<TypeRef>> {
    let identities = Identities::of(table);
    let store = &mut *store.write();
    stored.values().try_for_each(|&ty| store.check(ty))?;
    if store.table.size_in_bytes().saturating_add(table.size_in_bytes().saturating_mul(MAX_GROWTH)) > MAX_SIZE {
        return Err(Error::limit("the store of types is full"));
    }
    let found = (0..table.len()).map(|index| stored.get(&index).copied()).collect();
    let mut merge = Merge { store, types: &identities, found, new: Vec::new(), hasher: Hasher::default() };
    merge.match_declarations();
    merge.match_definitions();
    merge.look_up(Missing::Add, |_| true);
    merge.finish(table)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Missing {
    Leave,
    Add,
}

struct Merge<'a> {
    store: &'a mut Contents,
    types: &'a Identities,
    /// What each type is in the store, as far as that is known.
    found: Vec<Option<TypeRef>>,
    /// The types whose rows the store is to get.
    new: Vec<(usize, TypeRef)>,
    hasher: Hasher,
}

impl Merge<'_> {
    /// Settles the declarations that the table does not define, and its definitions of what was only declared.
    fn match_declarations(&mut self) {
        let mut completed = FxHashSet::default();
        for (index, &naming) in self.types.naming.iter().enumerate() {
            match naming {
                Naming::Declares(name) if self.types.meaning[index] == index => {
                    let ty = self.store.by_name.get(&name).copied().unwrap_or_else(|| self.add(index));
                    self.store.by_name.insert(name, ty);
                    self.found[index] = Some(ty);
                }
                Naming::Defines(name) => {
                    let Some(&ty) = self.store.by_name.get(&name) else { continue };
                    let head = self.store.table.head(ty.index());
                    if head.is_some_and(|head| head.flags().contains(Flags::DECLARATION)) && completed.insert(ty) {
                        self.found[index] = Some(ty);
                        self.new.push((index, ty));
                    }
                }
                _ => {}
            }
        }
    }

    /// Guesses what the definitions with unique names are, and takes back all that rests on a wrong guess.
    fn match_definitions(&mut self) {
        let types = self.types;
        let is_settled: Vec<bool> = self.found.iter().map(Option::is_some).collect();
        let mut guessed = Vec::new();
        for index in (0..is_settled.len()).filter(|&index| !is_settled[index]) {
            if let (Naming::Defines(_), Some(&ty)) = (types.naming[index], self.store.likely.get(&types.own[index])) {
                self.found[index] = Some(ty);
                guessed.push(index);
            }
        }
        if guessed.is_empty() {
            return;
        }
        self.look_up(Missing::Leave, |naming| matches!(naming, Naming::Unnamed));
        guessed.retain(|&index| {
            let content = self.content(index);
            self.store.by_content.get(&content).copied() != self.found[index]
        });
        let (mut wrong, users) = (guessed, types.graph.reversed());
        while let Some(index) = wrong.pop() {
            if !is_settled[index] && self.found[index].take().is_some() {
                wrong.extend(users.edges(index).iter().map(|&(user, _)| user));
            }
        }
    }

    /// Looks up the types that are not yet found and that `includes` accepts.
    fn look_up(&mut self, missing: Missing, includes: fn(Naming) -> bool) {
        let types = self.types;
        let is_open = |index: usize| self.found[index].is_none() && types.meaning[index] == index;
        let components = types.graph.components(|index| is_open(index) && includes(types.naming[index]));
        for component in 0..components.len() {
            match *components.edges(component) {
                [index] if !types.graph.edges(index).contains(&index) => self.look_up_type(index, missing),
                ref cycle => self.look_up_cycle(cycle, missing),
            }
        }
    }

    fn look_up_type(&mut self, index: usize, missing: Missing) {
        if self.types.graph.edges(index).iter().any(|&target| self.found[target].is_none()) {
            return;
        }
        let content = self.content(index);
        self.found[index] = self.store.by_content.get(&content).copied();
        if self.found[index].is_none() && missing == Missing::Add {
            let ty = self.add(index);
            self.store.by_content.insert(content, ty);
            self.found[index] = Some(ty);
        }
    }

    fn look_up_cycle(&mut self, cycle: &[usize], missing: Missing) {
        let places: FxHashMap<usize, usize> = cycle.iter().enumerate().map(|(place, &index)| (index, place)).collect();
        let mut graph = Graph::default();
        for edges in cycle.iter().map(|&index| self.types.graph.edges(index)) {
            if edges.iter().any(|target| self.found[*target].is_none() && !places.contains_key(target)) {
                return;
            }
            graph.push(edges.iter().filter_map(|target| places.get(target).copied()));
        }
        let colours: Vec<Digest> = cycle.iter().map(|&index| self.content(index)).collect();
        let form = canonical(&colours, &graph);
        let known = self.store.cycles.get(&form.digest).copied();
        let Some(first) = known.or((missing == Missing::Add).then(|| TypeRef::at(self.store.table.len()))) else {
            return;
        };
        for (&index, class) in cycle.iter().zip(form.classes) {
            self.found[index] = Some(TypeRef::at(first.index() + class));
        }
        if known.is_none() {
            self.store.cycles.insert(form.digest, first);
            for place in form.representatives {
                // A copy of one of its types, made outside the cycle, is to be found too.
                let (ty, content) = (self.add(cycle[place]), self.content(cycle[place]));
                self.store.by_content.entry(content).or_insert(ty);
            }
        }
    }

    /// Hashes a type's own content with the references that it holds, of which any not yet found count as 0.
    fn content(&mut self, index: usize) -> Digest {
        self.hasher.digest(self.types.own[index]);
        for &target in self.types.graph.edges(index) {
            self.hasher.number(self.found[target].map_or(0, TypeRef::to_bits));
        }
        self.hasher.finish()
    }

    fn add(&mut self, index: usize) -> TypeRef {
        let ty = TypeRef::at(self.store.table.reserve());
        self.new.push((index, ty));
        ty
    }

    /// Copies the new types, now that all that they refer to has a reference.
    fn finish(mut self, table: &Table) -> Result<Vec<TypeRef>> {
        let map: Option<Vec<TypeRef>> = self.types.meaning.iter().map(|&index| self.found[index]).collect();
        let map = map.ok_or_else(|| Error::internal("a type was left out of the store"))?;
        let mut numbers = vec![None; table.strings.count() as usize + 1];
        for (index, ty) in std::mem::take(&mut self.new) {
            self.store.table.define(ty.index(), |bytes, strings| {
                for mut row in table.rows(index) {
                    row.renumber(&REFERENCES, |id| map[id as usize - 1].to_bits());
                    row.renumber(&STRINGS, |old| {
                        *numbers[old as usize].get_or_insert_with(|| strings.intern(table.strings.get(old)))
                    });
                    row.write(bytes);
                }
            });
            self.note_layout(ty, self.types.own[index]);
            if let Naming::Defines(_) = self.types.naming[index] {
                let content = self.content(index);
                self.store.by_content.insert(content, ty);
            }
        }
        for (index, naming) in self.types.naming.iter().enumerate() {
            if let Naming::Defines(name) = *naming {
                self.store.by_name.insert(name, map[index]);
                self.store.likely.insert(self.types.own[index], map[index]);
            }
        }
        Ok(map)
    }

    fn note_layout(&mut self, ty: TypeRef, own: Digest) {
        let head = self.store.table.head(ty.index()).unwrap_or_default();
        if head.type_kind().is_some_and(Kind::is_composite) && !head.flags().contains(Flags::DECLARATION) {
            let layout = self.store.layouts.entry(head[Column::Name] as u32).or_insert(Some(own));
            layout.take_if(|layout| *layout != own);
        }
    }
}
