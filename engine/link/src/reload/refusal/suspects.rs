//! The types whose layout changes, and how to know one again in any module's debug information or IR.

use hotlink_debuginfo::layout::{Difference, Reach};
use hotlink_debuginfo::{Flags, TypeRef};
use hotlink_ir::{GlobalId, Type};
use hotlink_read::layouts::Structure;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inventory::{CLOSURE, Edit};
use super::structures::{Altered, parts, plain_name, stem, surplus};
use crate::reload::change::{Change, Pair};
use crate::tables::Definition;
use crate::{Linker, UnitId};

/// A changed type, as debug information or the IR knows it.
#[derive(Clone, Copy)]
pub(super) enum Layout<'a> {
    Described(TypeRef),
    Plain(&'a Altered),
}

pub(super) struct Suspect<'a> {
    pub(super) layout: Layout<'a>,
    pub(super) difference: &'a Difference,
    pub(super) size: u64,
    /// Whether the host renews a variable that leads to it, and so answers for the objects of replaced functions.
    pub(super) is_excused: bool,
}

pub(super) struct Suspects<'a> {
    pub(super) linker: &'a Linker,
    pub(super) change: &'a Change,
    pub(super) pairs: FxHashMap<Definition, &'a Pair>,
    /// By their plain names.
    by_name: FxHashMap<String, Vec<Suspect<'a>>>,
    /// The numbers of the structs that temporary lambdas work on.
    of_temporaries: FxHashSet<(UnitId, u64)>,
}

impl<'a> Suspects<'a> {
    pub(super) fn new(linker: &'a Linker, change: &'a Change, edits: &'a [Edit]) -> Self {
        let pairs = change.pairs.iter().map(|pair| (pair.old, pair)).collect();
        let accessed = |at: Definition| {
            let (_, accesses) = linker.layouts(&**change.source(at))?.accesses(GlobalId::from_u32(at.index))?;
            Some(accesses.into_iter().map(move |access| (at.unit, access.structure)))
        };
        let of_temporaries = change.temporaries.lock().iter().copied().filter_map(accessed).flatten().collect();
        let mut this = Self { linker, change, pairs, by_name: FxHashMap::default(), of_temporaries };
        edits.iter().for_each(|edit| this.suspect(edit));
        this.excuse_renewed();
        this
    }

    fn suspect(&mut self, edit: &'a Edit) {
        let pipeline = &self.linker.pipeline;
        let view = pipeline.type_store().view();
        let described = edit.described.iter().filter_map(|it| {
            let ty = view.outline(it.old).ok()?;
            Some((ty.name, Layout::Described(it.old), &it.difference, view.size_of(it.old)))
        });
        let plain = edit.undescribed.iter().map(|(position, difference)| {
            let it = &edit.altered[*position];
            (&*it.stem, Layout::Plain(it), difference, pipeline.types.size_of(it.old))
        });
        for (name, layout, difference, size) in described.chain(plain) {
            let suspect = Suspect { layout, difference, size, is_excused: false };
            self.by_name.entry(plain_name(name).to_owned()).or_default().push(suspect);
        }
    }

    fn excuse_renewed(&mut self) {
        let (linker, change, mut reach) = (self.linker, self.change, Reach::default());
        let (mut described, mut plain) = (Vec::new(), FxHashSet::default());
        for at in change.pairs.iter().filter(|pair| pair.renewal.is_some()).map(|pair| pair.old) {
            let roots = linker.layouts(&**change.source(at)).map(|it| it.variable_types(GlobalId::from_u32(at.index)));
            let view = linker.pipeline.type_store().view();
            described.extend(roots.into_iter().flatten().flat_map(|root| reach.objects(&view, root)));
            plain.extend(self.parts_of(at));
        }
        // The IR does not say what a pointer points to, so only the last pointer that is renewed takes all with it.
        let is_kept =
            |it: &&Pair| it.storage.is_some() && it.renewal.is_none() && change.comparison.is_writable(it.old);
        let has_pointer = |pair: &Pair| self.parts_of(pair.old).contains(&Type::Ptr);
        let is_all = plain.contains(&Type::Ptr) && !change.pairs.iter().filter(is_kept).any(has_pointer);
        let view = linker.pipeline.type_store().view();
        let mut renewed = FxHashMap::<_, Vec<_>>::default();
        for (ty, outline) in described.into_iter().filter_map(|ty| Some((ty, view.outline(ty).ok()?))) {
            renewed.entry(plain_name(outline.name)).or_default().push(ty);
        }
        for (name, suspects) in &mut self.by_name {
            let namesakes = renewed.get(&**name).map_or(&[][..], Vec::as_slice);
            for suspect in suspects {
                suspect.is_excused = match suspect.layout {
                    Layout::Described(old) => namesakes.iter().any(|&ty| view.is_same_type(old, ty)),
                    Layout::Plain(it) => is_all || plain.contains(&it.old) || !namesakes.is_empty(),
                };
            }
        }
    }

    fn parts_of(&self, at: Definition) -> FxHashSet<Type> {
        let ty = self.linker.variable_type(&**self.change.source(at), at.index);
        ty.map(|ty| parts(ty, &self.linker.pipeline.types)).unwrap_or_default()
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Suspect<'a>> + use<'_, 'a> {
        self.by_name.get(plain_name(name)).into_iter().flatten()
    }

    /// The suspects among some debug types, each with whether the type is only declared there.
    pub(super) fn among(&self, types: Vec<TypeRef>) -> Vec<(&Suspect<'a>, bool)> {
        let (view, mut found) = (self.linker.pipeline.type_store().view(), Vec::new());
        for (ty, outline) in types.into_iter().filter_map(|ty| Some((ty, view.outline(ty).ok()?))) {
            let is_it = |suspect: &&Suspect<'_>| match suspect.layout {
                Layout::Described(old) => view.is_same_type(old, ty),
                Layout::Plain(it) => it.is_unique && !outline.name.contains('<'),
            };
            let is_opaque = outline.flags.contains(Flags::DECLARATION);
            found.extend(self.named(outline.name).filter(is_it).map(|suspect| (suspect, is_opaque)));
        }
        found
    }

    /// The suspects that a struct of the IR is. It does not say which instance of a template it is.
    pub(super) fn behind(&self, structure: &Structure) -> impl Iterator<Item = &Suspect<'a>> {
        let pipeline = &self.linker.pipeline;
        self.named(&structure.name).filter(move |suspect| match suspect.layout {
            Layout::Described(old) => {
                suspect.size == pipeline.types.size_of(structure.ty)
                    && !pipeline.type_store().view().qualified_name(old).contains('<')
            }
            Layout::Plain(it) => it.old == structure.ty && it.stem == stem(&structure.name),
        })
    }

    pub(super) fn is_temporary(&self, unit: UnitId, structure: &Structure) -> bool {
        self.of_temporaries.contains(&(unit, structure.number)) && stem(&structure.name) == CLOSURE
    }

    /// Whether a struct that shares its name has changed for a function: its new version works on another in its place.
    pub(super) fn is_confirmed(&self, at: Definition, altered: &Altered) -> bool {
        let namesakes = |at: Definition| {
            let source = &**self.change.source(at);
            let (_, accesses) = self.linker.layouts(source)?.accesses(GlobalId::from_u32(at.index))?;
            let numbers: FxHashSet<u64> = accesses.iter().map(|access| access.structure).collect();
            let inventory = self.linker.inventory(at.unit, source);
            let accessed = inventory
                .structures
                .iter()
                .filter(|it| numbers.contains(&it.number) && !self.is_temporary(at.unit, it));
            Some(accessed.filter(|it| stem(&it.name) == altered.stem).map(|it| it.ty).collect::<Vec<_>>())
        };
        let is_exchanged = |pair: &&Pair| {
            let (old, new) = (namesakes(pair.old)?, namesakes(pair.new)?);
            Some(surplus(&old, &new).contains(&altered.old) && !surplus(&new, &old).is_empty())
        };
        altered.is_unique || self.pairs.get(&at).and_then(is_exchanged).unwrap_or(false)
    }
}
