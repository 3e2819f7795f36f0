//! The types that a module names, and which of them a change gives another layout.

use std::sync::Arc;

use hotlink_debuginfo::TypeRef;
use hotlink_debuginfo::layout::{self, Difference};
use hotlink_ir::GlobalKind;
use hotlink_read::layouts::Structure;
use rustc_hash::{FxHashMap, FxHashSet};

use super::structures::{self, Altered, plain_name};
use crate::reload::change::Change;
use crate::{Linker, Source, UnitId};

/// What clang calls the type of a lambda. Debug information gives it no name, and nothing named need hold it.
pub(super) const CLOSURE: &str = "class.anon";

/// It is made once for a unit, so a module that is replaced again is not read again.
#[derive(Default)]
pub(crate) struct Inventory {
    pub(super) structures: Vec<Structure>,
    definitions: Vec<TypeRef>,
    /// The debug type of each writable variable that has one, by its item.
    pub(super) variables: FxHashMap<u32, TypeRef>,
}

/// How the types of one unit differ in the units that continue its definitions.
pub(super) struct Edit {
    pub(super) old: UnitId,
    /// The first of those units.
    pub(super) new: UnitId,
    pub(super) described: Vec<layout::Change>,
    /// Every struct that has other fields.
    pub(super) altered: Vec<Altered>,
    /// Those that debug information says nothing about, as positions in `altered`.
    pub(super) undescribed: Vec<(usize, Difference)>,
}

impl Linker {
    pub(super) fn inventory(&self, unit: UnitId, source: &dyn Source) -> Arc<Inventory> {
        if let Some(known) = self.lock().units.get(unit).and_then(|it| it.version()?.inventory.clone()) {
            return known;
        }
        let inventory = Arc::new(self.take_inventory(source).unwrap_or_default());
        if let Some(unit) = self.lock().units.get_mut(unit).filter(|_| !inventory.is_empty()) {
            unit.version_mut().inventory = Some(Arc::clone(&inventory));
        }
        inventory
    }

    fn take_inventory(&self, source: &dyn Source) -> Option<Inventory> {
        let (layouts, globals) = (self.layouts(source)?, &source.llvm()?.module().globals);
        let writable = globals.iter().filter(|(_, it)| it.kind == GlobalKind::Variable && it.defined && !it.constant);
        let variables = writable.filter_map(|(id, _)| Some((id.as_u32(), *layouts.variable_types(id).first()?)));
        Some(Inventory {
            variables: variables.collect(),
            structures: layouts.structures(),
            definitions: layouts.definitions(),
        })
    }

    /// One for each unit of which some type changes.
    pub(super) fn edited_types(&self, change: &Change) -> Vec<Edit> {
        let continued = change.pairs.iter().map(|pair| (pair.old.unit, pair.new.unit));
        let mut units: Vec<_> = continued.chain(change.successors.iter().map(|(&old, &new)| (old, new))).collect();
        units.sort_unstable();
        units.dedup();
        units.chunk_by(|a, b| a.0 == b.0).filter_map(|units| self.edit_between(change, units)).collect()
    }

    fn edit_between(&self, change: &Change, units: &[(UnitId, UnitId)]) -> Option<Edit> {
        let inventory = |unit| self.inventory(unit, &**change.comparison.source(unit));
        let (&(old, new), mut after) = (units.first()?, Inventory::default());
        for heir in units.iter().map(|&(_, new)| inventory(new)) {
            after.structures.extend_from_slice(&heir.structures);
            after.definitions.extend_from_slice(&heir.definitions);
        }
        let before = (!after.is_empty()).then(|| inventory(old))?;
        let view = self.pipeline.type_store().view();
        let described = view.changes(&before.definitions, &after.definitions);
        let altered = structures::altered(&before.structures, &after.structures);
        if described.is_empty() && altered.is_empty() {
            return None;
        }
        let [old_names, new_names] = [&*before, &after].map(|it| {
            let names = it.definitions.iter().filter_map(|&ty| Some(plain_name(view.outline(ty).ok()?.name)));
            // A struct without a name is compared as part of what holds it.
            names.chain((!it.definitions.is_empty()).then_some("anon")).collect::<FxHashSet<_>>()
        });
        let is_described = |it: &Altered| {
            it.stem != CLOSURE && [&old_names, &new_names].iter().all(|all| all.contains(plain_name(&it.stem)))
        };
        let undescribed = altered.iter().enumerate().filter(|(_, it)| !is_described(it)).map(|(position, it)| {
            (position, structures::difference(&it.stem, [it.old, it.new], &altered, &self.pipeline.types))
        });
        Some(Edit { old, new, described, undescribed: undescribed.collect(), altered })
    }
}

impl Inventory {
    fn is_empty(&self) -> bool {
        self.structures.is_empty() && self.definitions.is_empty() && self.variables.is_empty()
    }
}
