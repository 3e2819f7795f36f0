//! Keeps the bodies and constants that were decoded lately, since the same few are imported again and again.

use std::sync::Arc;

use hotlink_ir::Initializer;
use rustc_hash::FxHashMap;

use super::callees::Callee;
use super::repeatable::Layered;
use crate::tables::Definition;

/// How many values a generation holds, which is a few megabytes.
const GENERATION_SIZE: usize = 1 << 16;
/// What an entry takes besides its values, in values.
const OVERHEAD: usize = 16;

/// When the young generation is full it becomes the old one, and what was in that and has not been used again is gone.
#[derive(Default)]
pub(crate) struct Store {
    young: FxHashMap<Definition, Kept>,
    old: FxHashMap<Definition, Kept>,
    young_size: usize,
    /// The callees of compiles for object files, which are all kept.
    pub(super) layered: Layered,
}

#[derive(Clone)]
enum Kept {
    Callee(Arc<Callee>),
    Constant(Arc<Initializer>),
}

impl Store {
    pub(super) fn callee(&mut self, definition: Definition) -> Option<Arc<Callee>> {
        if let Kept::Callee(callee) = self.get(definition)? { Some(callee) } else { None }
    }

    pub(super) fn constant(&mut self, definition: Definition) -> Option<Arc<Initializer>> {
        if let Kept::Constant(initializer) = self.get(definition)? { Some(initializer) } else { None }
    }

    pub(super) fn keep_callee(&mut self, definition: Definition, callee: Arc<Callee>) {
        self.keep(definition, Kept::Callee(callee));
    }

    pub(super) fn keep_constant(&mut self, definition: Definition, initializer: Arc<Initializer>) {
        self.keep(definition, Kept::Constant(initializer));
    }

    /// Drops what came of a definition that no longer prevails.
    pub(crate) fn forget(&mut self, definition: Definition) {
        self.young.remove(&definition);
        self.old.remove(&definition);
    }

    fn get(&mut self, definition: Definition) -> Option<Kept> {
        if let Some(kept) = self.young.get(&definition) {
            return Some(kept.clone());
        }
        self.old.remove(&definition).inspect(|kept| self.keep(definition, kept.clone()))
    }

    fn keep(&mut self, definition: Definition, kept: Kept) {
        if self.young_size >= GENERATION_SIZE {
            (self.old, self.young_size) = (std::mem::take(&mut self.young), 0);
        }
        self.young_size += OVERHEAD;
        self.young_size += match &kept {
            Kept::Callee(callee) => callee.values(),
            Kept::Constant(initializer) => initializer.body.values().len(),
        };
        self.young.insert(definition, kept);
    }
}
