//! Sifts the definitions that are still unmatched, by one kind of evidence after another.

use std::hash::Hash;

use hotlink_ir::GlobalId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Matches;
use crate::names::cpp::{StaticLocal, without_static};
use crate::names::rust::{legacy_rust_path, looks_generic, rust_path, unpromoted};
use crate::names::split_number;
use crate::reload::change::Change;
use crate::tables::{Definition, Name};
use crate::{ItemKind, Pipeline, UnitId};

/// The old and the new definitions that share a key.
type Group = [Vec<Definition>; 2];

/// The definitions that are still unmatched.
pub(super) struct Leftovers<'a> {
    pub(super) change: &'a Change,
    pub(super) pipeline: &'a Pipeline,
    /// The new unit for each old one.
    pub(super) successors: &'a FxHashMap<UnitId, UnitId>,
    /// What old definitions are called now that lambdas or Rust's items have other numbers.
    pub(super) renamed: &'a FxHashMap<Definition, Name>,
    pub(super) sides: Group,
    pub(super) matched: Matches,
}

impl Leftovers<'_> {
    /// The unit that an old definition's module is now, or that a new one is in.
    fn module(&self, at: Definition) -> UnitId {
        self.successors.get(&at.unit).copied().unwrap_or(at.unit)
    }

    pub(super) fn name(&self, at: Definition) -> Name {
        self.renamed.get(&at).cloned().unwrap_or_else(|| Name::from_slice(unpromoted(&self.change.comparison.name(at))))
    }

    /// Matches within each module what has the same name in the source.
    pub(super) fn match_names(&mut self) {
        let stem = |this: &Self, at| Name::from_slice(split_number(&this.name(at)).0);
        self.sift(|this, at| Some((this.module(at), stem(this, at), this.coroutine_part(at))), Self::numbered);
        let plain = |this: &Self, at| Some((this.module(at), without_static(&this.name(at)), this.coroutine_part(at)));
        let is_respelled = |this: &Self, &(old, new): &(Definition, Definition)| this.name(old) != this.name(new);
        self.sift(plain, |this, group| this.alone(group).into_iter().filter(|it| is_respelled(this, it)).collect());
    }

    /// A C++ function with other parameters has another name, and so have its static locals.
    pub(super) fn match_static_locals(&mut self) {
        let key = |this: &Self, at| {
            let name = this.change.comparison.is_writable(at).then(|| this.name(at))?;
            Some((this.module(at), StaticLocal::parse(&name)?.without_parameters()?))
        };
        self.sift(key, Self::alone);
    }

    /// Groups what has a key, and lets `pick` match within each group that has both sides.
    pub(super) fn sift<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&Self, Definition) -> Option<K>,
        pick: impl Fn(&Self, Group) -> Matches,
    ) {
        if self.sides.iter().any(Vec::is_empty) {
            return;
        }
        let mut groups: FxHashMap<K, Group> = FxHashMap::default();
        for (side, definitions) in self.sides.iter().enumerate() {
            for (key, at) in definitions.iter().filter_map(|&at| Some((key(self, at)?, at))) {
                groups.entry(key).or_default()[side].push(at);
            }
        }
        let groups = groups.into_values().filter(|group| !group.iter().any(Vec::is_empty));
        let matched: Matches = groups.flat_map(|group| pick(self, group)).collect();
        let taken: FxHashSet<Definition> = matched.iter().flat_map(|&(old, new)| [old, new]).collect();
        self.sides.iter_mut().for_each(|side| side.retain(|at| !taken.contains(at)));
        self.matched.extend(matched);
    }

    pub(super) fn alone(&self, [old, new]: Group) -> Matches {
        if old.len() == 1 && new.len() == 1 { vec![(old[0], new[0])] } else { Vec::new() }
    }

    /// Matches names that differ only in a number. That is renumbered by any edit if the name was given twice, which
    /// shows in one having none.
    fn numbered(&self, mut group: Group) -> Matches {
        if group.iter().all(|side| side.len() == 1) && self.name(group[0][0]) == self.name(group[1][0]) {
            return self.alone(group);
        }
        let number = |at: &Definition| split_number(&self.name(*at)).1;
        group.iter_mut().for_each(|side| side.sort_by_key(number));
        let is_renumbered = group.iter().any(|side| number(&side[0]).is_none());
        let is_generated = self.name(group[0][0]).starts_with(b"__cxx_global_");
        let is_as_before = group[0].len() == group[1].len() && !is_generated;
        let mut inner = Leftovers { sides: group, matched: Vec::new(), ..*self };
        let in_order = |_: &Self, [old, new]: Group| old.into_iter().zip(new).collect();
        if !is_renumbered {
            inner.sift(|this, at| Some(this.name(at)), Self::alone);
        } else if is_as_before {
            inner.sift(|_, _| Some(()), in_order);
        } else {
            inner.sift(Self::content, in_order);
        }
        inner.matched
    }

    fn content(&self, at: Definition) -> Option<impl Hash + Eq + use<>> {
        let print = self.change.comparison.print(at, self.pipeline)?;
        let stem = |&index: &u32| Name::from_slice(split_number(&self.name(Definition { index, ..at })).0);
        Some((print.digest, print.items.iter().map(stem).collect::<Vec<_>>()))
    }

    /// The content of a function that suspended coroutines rely on. Their frames suit no other, so they keep it.
    fn coroutine_part(&self, at: Definition) -> Option<impl Hash + Eq + use<>> {
        let (module, id) = (self.change.comparison.llvm(at.unit)?.module(), GlobalId::from_u32(at.index));
        let suffix = module.name(id).rsplit(|&byte| byte == b'.').next()?;
        (module.contents.coroutine_of(id).is_some() || suffix.starts_with(b"__await_suspend_wrapper"))
            .then(|| self.content(at))?
    }

    /// A Rust item may move to another module of its crate, and its hash may change.
    pub(super) fn match_rust(&mut self) {
        let path = |this: &Self, at| rust_path(&this.change.comparison.name(at));
        self.sift(|this, at| path(this, at).map(|_| this.name(at)), Self::alone);
        if self.sides.iter().any(Vec::is_empty) {
            return;
        }
        let settled = self.change.pairs.iter().map(|pair| pair.new).chain(self.matched.iter().map(|&(_, new)| new));
        let taken: FxHashSet<_> =
            settled.filter_map(|at| legacy_rust_path(&self.name(at)).map(<[u8]>::to_vec)).collect();
        let key = |this: &Self, at| {
            let path = path(this, at).filter(|path| !taken.contains(path) && !this.renamed.contains_key(&at))?;
            let is_generic = this.change.item(at).kind == ItemKind::Function && looks_generic(&path);
            let shape = is_generic.then(|| this.change.comparison.print(at, this.pipeline).map(|it| it.digest));
            Some((path, shape))
        };
        self.sift(|this, at| Some((this.module(at), key(this, at)?)), Self::alone);
        self.sift(key, Self::alone);
    }
}
