//! Refuses a change that would corrupt the running program.
//!
//! | Question | Where |
//! |---|---|
//! | Can static variables of one name still be told apart? | `namesakes` |
//! | Does a variable that keeps its value keep its type? | `variables`, `virtual_tables` |
//! | Does each method of a Rust trait keep its slot? | `trait_objects` |
//! | Which named types get another layout? | `inventory`, `structures` |
//! | May live state hold one of those? | `holders`, `suspects`, `escapes` |
//! | Do a lambda's captures change places? | `closures` |
//! | Does a function get another signature under its callers? | `callers` |
//! | Does a running frame rely on something that changes? | `frames` |
//!
//! Most edits change no type and no signature, and then no body is decoded and no other module is looked at.

mod callers;
mod closures;
mod escapes;
mod frames;
mod holders;
mod inventory;
mod namesakes;
mod structures;
mod suspects;
mod trait_objects;
mod variables;
mod virtual_tables;

pub(super) use inventory::Inventory;

use super::change::Change;
use crate::tables::Tables;
use crate::{LibraryId, Linker, Result, UnitId};

impl Linker {
    /// Called with no lock held, when the pairs are known and nothing has changed. A type's change is the likely cause
    /// of a signature's, so it is looked for first.
    pub(super) fn review(&self, change: &Change) -> Result<()> {
        self.check_namesakes(change)?;
        self.pipeline.step("review", || {
            let edits = self.edited_types(change);
            self.review_variables(change, &edits)?;
            self.review_trait_objects(change)?;
            self.review_holders(change, &edits)?;
            self.review_closures(change)?;
            self.review_callers(change)?;
            self.review_overloads(change)?;
            self.review_promises(change)
        })
    }
}

impl Tables {
    /// The units that can share objects with those of `library`, since one library searches the other.
    fn neighbours(&self, library: LibraryId) -> Vec<UnitId> {
        let sees = |from: LibraryId, to: LibraryId| self.search_order(from).any(|other| other == to);
        let near = self.units.iter().filter(|(_, it)| sees(it.library, library) || sees(library, it.library));
        near.filter(|(_, it)| !it.removed).map(|(id, _)| id).collect()
    }
}
