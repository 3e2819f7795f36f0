//! Finalising as a transaction, which it is whenever a function is defined anew.

use std::sync::Arc;

use cranelift_codegen::{Context, ir as clif};
use cranelift_module::{FuncId, Module, ModuleError, ModuleResult};
use hotlink_link::Source;
use rustc_hash::FxHashSet;

use super::JITModule;
use super::contents::{Contents, backend};
use super::declarations::{Marks, State};
use crate::{Reloaded, Result};

type Pending = Vec<(u32, Arc<Contents>)>;

/// The pending definitions, by what they do.
#[derive(Default)]
struct Batch {
    added: Pending,
    changed: Pending,
    kept: Pending,
}

impl JITModule {
    /// Replaces one function: [`Self::prepare_for_function_redefine`], `define_function` and
    /// [`Self::replace_definitions`] in one step. After a failure, nothing is pending.
    pub fn replace_function(&mut self, id: FuncId, context: &mut Context) -> ModuleResult<Reloaded> {
        let defined = self.prepare_for_function_redefine(id).and_then(|()| self.define_function(id, context));
        defined.inspect_err(|_| self.discard_definitions())?;
        self.replace_definitions()
    }

    /// Finalises all that has been defined since the last time, or none of it, and tells what that changed.
    /// [`Self::finalize_definitions`] does the same whenever a function is defined anew.
    ///
    /// A function whose CLIF is the same keeps its code, provided that the module has tiers or the engine is
    /// [reloadable](crate::Options::reloadable). Otherwise the old CLIF is gone once it has been compiled.
    ///
    /// # Errors
    ///
    /// Those of [`Self::finalize_definitions`]. The pending definitions are then dropped, and the old ones stand.
    pub fn replace_definitions(&mut self) -> ModuleResult<Reloaded> {
        self.replace_definitions_with(|| Ok(()), |_| {})
    }

    /// The same with hooks. `before` runs once the definitions have been checked, and can call the replacement off.
    /// Unless it does, `after` gets the outcome.
    pub fn replace_definitions_with(
        &mut self,
        before: impl FnOnce() -> Result<()>,
        after: impl FnOnce(&ModuleResult<Reloaded>),
    ) -> ModuleResult<Reloaded> {
        let batch = self.sort_pending();
        let checked = self.check(&batch).and_then(|dead| before().map(|()| dead).map_err(backend));
        let with_dead_names = checked.inspect_err(|_| self.discard_definitions())?;
        let outcome = self.commit(&batch, &with_dead_names).inspect_err(|_| self.discard_definitions());
        let outcome = outcome.and_then(|recompiled| self.finish(&batch, recompiled));
        after(&outcome);
        outcome
    }

    /// Drops what has been defined since definitions were last finalised. Each can be defined again.
    pub fn discard_definitions(&mut self) {
        for (item, _) in std::mem::take(&mut self.pending) {
            self.source.with_table(|table| table.entry_mut(item).marks.remove(Marks::TAKEN));
        }
    }

    pub(super) fn is_defined(&self, item: u32) -> bool {
        self.source.with_table(|table| matches!(table.entry(item).state, State::Defined(_) | State::Placed))
    }

    /// Callers of a function that is defined anew were compiled for its declaration.
    pub(super) fn require_declared_signature(&self, item: u32, function: &clif::Function) -> ModuleResult<()> {
        let is_redefined = self.is_defined(item);
        self.source.with_table(|table| match table.signature(item) {
            Some(declared) if is_redefined && *declared != function.signature => {
                Err(ModuleError::IncompatibleSignature(
                    table.name(item).into(),
                    declared.clone(),
                    function.signature.clone(),
                ))
            }
            _ => Ok(()),
        })
    }

    /// Of several definitions of one item, the last counts.
    fn sort_pending(&self) -> Batch {
        let (mut batch, mut seen) = (Batch::default(), FxHashSet::default());
        for (item, contents) in self.pending.iter().rev().filter(|(item, _)| seen.insert(*item)) {
            let (state, marks) =
                self.source.with_table(|table| (table.entry(*item).state.clone(), table.entry(*item).marks));
            let list = match (&state, &**contents) {
                (State::Defined(old), Contents::Clif(new))
                    if !marks.contains(Marks::REMARKED) && matches!(&**old, Contents::Clif(old) if old == new) =>
                {
                    &mut batch.kept
                }
                (State::Defined(_) | State::Placed, _) => &mut batch.changed,
                _ => &mut batch.added,
            };
            list.push((*item, Arc::clone(contents)));
        }
        batch.added.reverse();
        batch
    }

    /// Gives the functions that name something undefined only in dead code.
    fn check(&self, batch: &Batch) -> ModuleResult<Vec<u32>> {
        let mut with_dead_names = Vec::new();
        for (item, contents) in batch.added.iter().chain(&batch.changed) {
            with_dead_names.extend(self.require_references(*item, contents)?.then_some(*item));
        }
        Ok(with_dead_names)
    }

    /// New names come first, as they can be taken back and retired code cannot. Gives the functions that relied on
    /// the old definitions.
    fn commit(&self, batch: &Batch, with_dead_names: &[u32]) -> ModuleResult<Vec<Vec<u8>>> {
        let mut earlier = Vec::new();
        let mut editor = self.library.linker.edit(self.source.unit()).map_err(backend)?;
        batch.changed.iter().try_for_each(|&(item, _)| editor.require_replaceable(item)).map_err(backend)?;
        let recompiled = editor.dependents(batch.changed.iter().map(|&(item, _)| item));
        for &(item, ref contents) in batch.added.iter().chain(&batch.changed) {
            earlier.push((item, self.set_state(item, State::Defined(Arc::clone(contents)))));
            if let Err(error) = editor.define(item) {
                for (item, state) in earlier {
                    editor.undefine(item);
                    self.set_state(item, state);
                }
                return Err(self.refuse(item, error));
            }
        }
        with_dead_names.iter().for_each(|&item| self.note_dead_names(item));
        drop(editor);
        Ok(recompiled)
    }

    fn finish(&mut self, batch: &Batch, recompiled: Vec<Vec<u8>>) -> ModuleResult<Reloaded> {
        self.pending.clear();
        [&batch.added, &batch.changed].into_iter().try_for_each(|linked| self.compile_early(linked))?;
        let names = |list: &Pending| list.iter().map(|&(item, _)| self.source.name(item).into_owned()).collect();
        Ok(Reloaded::of_functions([names(&batch.changed), names(&batch.kept), names(&batch.added), recompiled]))
    }
}
