//! Tells which types an edit has given another layout, and whether an object of some type may hold one of those.
//!
//! Equal references are the same type, so only the types whose references differ are looked at. Most of those still
//! have their layout: a field was renamed, an enumerator was added, or something that they point to has changed.

mod comparison;
mod spelling;

use rustc_hash::{FxHashMap, FxHashSet};

pub use comparison::Difference;

use crate::{Flags, Kind, MemberKind, Type, TypeRef, TypeView};

/// A named type whose objects new code would read wrongly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Its definition before the edit.
    pub old: TypeRef,
    /// The first thing that is different.
    pub difference: Difference,
}

/// Finds the types that objects hold, each only once.
#[derive(Debug, Default)]
pub struct Reach(FxHashSet<(TypeRef, bool)>);

#[doc(hidden)] // For reloads, and no part of the `hotlink` API.
impl TypeView<'_> {
    /// The changes between the named types that two versions of a module define, in the order of `old`.
    pub fn changes(&self, old: &[TypeRef], new: &[TypeRef]) -> Vec<Change> {
        let [before, after] = [old, new].map(|types| types.iter().copied().collect::<FxHashSet<_>>());
        let mut successors = FxHashMap::<_, Vec<TypeRef>>::default();
        for &ty in new.iter().filter(|ty| !before.contains(ty)) {
            successors.entry(self.identity(ty)).or_default().push(ty);
        }
        let change = |&old: &TypeRef| {
            // Blocks of one function can each have a type of the same name.
            let namesakes = successors.get(&self.identity(old))?;
            let differences: Option<Vec<_>> = namesakes.iter().map(|&new| self.redefinition(old, new)).collect();
            Some(Change { old, difference: differences?.into_iter().next()? })
        };
        old.iter().filter(|ty| !after.contains(ty)).filter_map(change).collect()
    }

    /// Whether `other`, which may be from another module and may be only declared, stands for the definition `ty`.
    pub fn is_same_type(&self, ty: TypeRef, other: TypeRef) -> bool {
        // The store keeps one copy of a template's instance, whose arguments may be those of either version.
        let [unique, others] = [ty, other].map(|ty| self.outline(ty).map_or("", |it| it.unique_name));
        ty == other
            || !unique.is_empty() && unique == others
            || self.identity(ty) == self.identity(other) && self.redefinition(ty, other).is_none()
    }

    /// What a type is recognised by after an edit. C keeps the names of typedefs apart from those of structures.
    fn identity(&self, ty: TypeRef) -> (bool, String) {
        (self.outline(ty).is_ok_and(|it| it.kind == Kind::Typedef), self.qualified_name(ty))
    }

    /// The type without typedefs and qualifiers; `None` for `void`.
    fn underlying(&self, ty: Option<TypeRef>) -> Option<(TypeRef, Type<'_, TypeRef>)> {
        self.aliases(ty).last().filter(|(_, it)| !it.kind.is_alias())
    }

    /// A type and what it stands for in turn, up to one that is no typedef and has no qualifier.
    fn aliases(&self, ty: Option<TypeRef>) -> impl Iterator<Item = (TypeRef, Type<'_, TypeRef>)> {
        /// No program has so long a chain, and each use would walk it again.
        const MAX_ALIASES: usize = 256;
        let open = |ty: Option<TypeRef>| Some((ty?, self.outline(ty?).ok()?));
        std::iter::successors(open(ty), move |(_, it)| open(it.base.filter(|_| it.kind.is_alias()))).take(MAX_ALIASES)
    }

    /// The size of a type in bytes, under whatever name; 0 if it states none.
    pub fn size_of(&self, ty: TypeRef) -> u64 {
        self.underlying(Some(ty)).map_or(0, |(_, it)| it.size_bits / 8)
    }

    /// Whether a type is a number or a truth value, under whatever name.
    pub fn is_number(&self, ty: TypeRef) -> bool {
        self.underlying(Some(ty)).is_some_and(|(_, it)| it.kind == Kind::Base)
    }
}

impl Reach {
    /// The types that are in an object of the type `root` or that it leads to, unless an earlier call gave them.
    pub fn objects(&mut self, view: &TypeView<'_>, root: TypeRef) -> Vec<TypeRef> {
        self.walk(view, root, true)
    }

    /// The same without the object itself: only what is behind its pointers.
    pub fn pointees(&mut self, view: &TypeView<'_>, root: TypeRef) -> Vec<TypeRef> {
        self.walk(view, root, false)
    }

    fn walk(&mut self, view: &TypeView<'_>, root: TypeRef, counts: bool) -> Vec<TypeRef> {
        let (mut found, mut pending) = (Vec::new(), vec![(root, counts)]);
        while let Some((ty, counts)) = pending.pop() {
            let Some(it) = self.0.insert((ty, counts)).then(|| view.get(ty).ok()).flatten() else { continue };
            if matches!(it.kind, Kind::Function | Kind::MemberPointer) {
                continue;
            }
            found.extend(counts.then_some(ty));
            pending.extend(it.base.map(|base| (base, counts || it.kind.is_pointer())));
            // A container often has only untyped pointers to its elements, and names their type as an argument.
            for member in it.members.iter().rev() {
                let is_argument = member.kind == MemberKind::TemplateType;
                let held = member.ty.filter(|_| is_argument || member.kind.is_stored());
                pending.extend(held.map(|ty| (ty, counts || is_argument)));
            }
        }
        found
    }
}

impl Kind {
    fn is_alias(self) -> bool {
        matches!(self, Self::Typedef | Self::Const | Self::Volatile | Self::Restrict | Self::Atomic)
    }

    fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer | Self::Reference | Self::RvalueReference)
    }
}

impl MemberKind {
    fn is_stored(self) -> bool {
        matches!(self, Self::Field | Self::Inheritance | Self::Discriminant | Self::Variant)
    }
}

impl Type<'_, TypeRef> {
    fn is_declaration(&self) -> bool {
        self.flags.contains(Flags::DECLARATION)
    }
}
