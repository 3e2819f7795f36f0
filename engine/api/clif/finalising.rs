//! Hands a module's pending definitions to the linker, and checks that all that they name is defined.

use std::sync::Arc;

use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::CallConv;
use cranelift_module::{Linkage, ModuleError, ModuleRelocTarget, ModuleResult};
use hotlink_codegen as codegen;
use hotlink_link::Source;

use super::JITModule;
use super::contents::{Contents, backend};
use super::declarations::{Marks, State};
use crate::{Error, ErrorKind, Result};

impl JITModule {
    /// Makes all that has been defined since the last time callable, at one moment for all threads.
    ///
    /// # Errors
    ///
    /// [`ModuleError::DuplicateDefinition`] if something else in the library defines one of the names. That definition is
    /// dropped, and the others stand.
    ///
    /// [`ModuleError::Backend`], holding an [`Error`] of the kind [`ErrorKind::Undefined`], if a definition uses something
    /// that nothing defines. All definitions stand, and work once that has been defined.
    ///
    /// If a function is being defined anew, no definition stands after either error: see [`Self::replace_definitions`].
    pub fn finalize_definitions(&mut self) -> ModuleResult<()> {
        if self.pending.iter().any(|&(item, _)| self.is_defined(item)) {
            return self.replace_definitions().map(drop);
        }
        for (item, contents) in self.link_pending()? {
            if self.require_references(item, &contents)? {
                self.note_dead_names(item);
            }
        }
        Ok(())
    }

    pub(super) fn note_dead_names(&self, item: u32) {
        self.source.with_table(|table| table.entry_mut(item).marks.insert(Marks::HAS_DEAD_NAMES));
    }

    pub(super) fn link_pending(&mut self) -> ModuleResult<Vec<(u32, Arc<Contents>)>> {
        let pending = std::mem::take(&mut self.pending);
        let (mut outcome, mut replaced) = (Ok(()), Vec::new());
        let mut editor = self.library.linker.edit(self.source.unit()).map_err(backend)?;
        for &(item, ref contents) in &pending {
            let earlier = self.set_state(item, State::Defined(Arc::clone(contents)));
            match editor.define(item) {
                Ok(()) => replaced.extend(matches!(earlier, State::Defined(_)).then_some(earlier)),
                Err(error) => {
                    self.set_state(item, earlier);
                    outcome = outcome.and(Err(self.refuse(item, error)));
                }
            }
        }
        drop(editor);
        outcome?;
        self.compile_early(&pending).map(|()| pending)
    }

    pub(super) fn compile_early(&self, linked: &[(u32, Arc<Contents>)]) -> ModuleResult<()> {
        for &(item, _) in linked.iter().filter(|&&(item, _)| self.preserves_all(item)) {
            self.library.linker.code_of_item(self.source.unit(), item).map_err(backend)?;
        }
        Ok(())
    }

    pub(super) fn refuse(&self, item: u32, error: Error) -> ModuleError {
        self.source.with_table(|table| {
            table.entry_mut(item).marks.remove(Marks::TAKEN);
            match error.kind() {
                ErrorKind::Duplicate => ModuleError::DuplicateDefinition(table.name(item).into()),
                _ => backend(error),
            }
        })
    }

    /// A first call needs one scratch register, so a function that must change none cannot wait for it.
    fn preserves_all(&self, item: u32) -> bool {
        self.source.with_table(|table| table.signature(item).is_some_and(|it| it.call_conv == CallConv::PreserveAll))
    }

    /// Gives whether a function names something undefined, but only in dead code.
    pub(super) fn require_references(&self, user: u32, contents: &Contents) -> ModuleResult<bool> {
        let require_symbols = |symbols: &[codegen::Symbol]| {
            symbols.iter().try_for_each(|symbol| match *symbol {
                codegen::Symbol::User { namespace, index } => self.require_name(user, namespace, index),
                _ => Ok(()),
            })
        };
        let require_function = |function: &clif::Function| {
            let mut names = function.params.user_named_funcs().values();
            // A reference in dead code does not count, and only Cranelift can tell what is dead.
            names.try_for_each(|name| self.require_name(user, name.namespace, name.index)).map(|()| false).or_else(
                |_| {
                    let (effort, pipeline) = (self.source.effort(user), self.library.linker.pipeline());
                    let compiled = self.source.compile_function(function, effort, pipeline, None);
                    require_symbols(&compiled.map_err(backend)?.artefact.symbols).map(|()| true)
                },
            )
        };
        match contents {
            Contents::Generator(_) => Ok(false),
            Contents::Code(compiled) => require_symbols(&compiled.artefact.symbols).map(|()| false),
            Contents::Data(variable) => {
                let mut items = variable.fixups.iter().filter_map(|fixup| fixup.plus);
                items.try_for_each(|item| self.require(user, item)).map(|()| false)
            }
            Contents::Clif(function) => require_function(function),
            Contents::Described(described) => require_function(&described.0),
        }
    }

    fn require_name(&self, user: u32, namespace: u32, index: u32) -> ModuleResult<()> {
        self.require(user, self.source.item_of(&ModuleRelocTarget::user(namespace, index))?)
    }

    fn require(&self, user: u32, item: u32) -> ModuleResult<()> {
        let is_being_defined = self.source.with_table(|table| table.entry(item).marks.contains(Marks::TAKEN));
        if is_being_defined || self.has_meaning(item).map_err(backend)? || self.may_be_null(item) {
            return Ok(());
        }
        let (user, name) = (self.source.name(user), self.source.name(item));
        Err(backend(hotlink_link::undefined_in(&user, "uses", &name)))
    }

    pub(super) fn may_be_null(&self, item: u32) -> bool {
        self.source.with_table(|table| table.entry(item).linkage == Linkage::Preemptible)
    }

    /// Whether the module, the builder's symbols or the library define an item.
    pub(super) fn has_meaning(&self, item: u32) -> Result<bool> {
        if self.source.with_table(|table| !matches!(table.entry(item).state, State::Declared)) {
            return Ok(true);
        }
        self.source.offer_to_host(item)?;
        let found = self.library.linker.resolves(self.source.unit(), item)?;
        self.source.with_table(|table| match &mut table.entry_mut(item).state {
            state @ State::Declared if found => *state = State::Imported,
            _ => {}
        });
        Ok(found)
    }
}
