//! [`JITModule`] itself: its life, and the ways to define a function that Cranelift's `Module` lacks.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use cranelift_codegen::{Context, ir as clif};
use cranelift_module::{FuncId, Module, ModuleResult};

use super::JITBuilder;
use super::contents::{Contents, Generator, backend};
use super::declarations::{Marks, State};
use super::snapshots::Snapshots;
use super::source::ModuleSource;
use crate::{Engine, Library};

/// A [`Module`] whose functions are compiled when they are first called.
///
/// Dropping it leaves all that it has finalised in place, and callable. See [`Self::free_memory`].
pub struct JITModule {
    pub(super) source: Arc<ModuleSource>,
    pub(super) library: Library,
    /// What has been defined since the last [`Self::finalize_definitions`], by item.
    pub(super) pending: Vec<(u32, Arc<Contents>)>,
    pub(super) snapshots: Snapshots,
    engine: Option<ManuallyDrop<Engine>>,
}

impl JITModule {
    /// A module with an engine of its own, which takes the names that it lacks from the process.
    pub fn new(builder: JITBuilder) -> Self {
        let engine = Engine::new();
        let mut module = Self::in_library(builder, &engine).expect("a new engine takes an empty module");
        module.engine = Some(ManuallyDrop::new(engine));
        module
    }

    /// A module in a library of the host's engine. It can use all that the library sees, and all else there can use
    /// what it exports.
    pub fn in_library(builder: JITBuilder, library: &Library) -> ModuleResult<Self> {
        Ok(Self::of(ModuleSource::add(builder, library).map_err(backend)?, library.clone()))
    }

    pub(super) fn of(source: Arc<ModuleSource>, library: Library) -> Self {
        Self { source, library, pending: Vec::new(), snapshots: Snapshots::default(), engine: None }
    }

    /// The library that it is in.
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// The engine that [`Self::new`] made for it.
    pub fn engine(&self) -> Option<&Engine> {
        self.engine.as_deref()
    }

    /// Defines a function whose body `generate` builds on its first call, in a context that has its signature.
    ///
    /// `generate` gets this module to declare and define more in, and that is finalised when it returns. It runs once
    /// even if threads race, on a large stack of the engine's. If it fails, so does the call, and the next tries again.
    pub fn define_function_lazily(
        &mut self,
        id: FuncId,
        generate: impl Fn(&mut JITModule, &mut Context) -> ModuleResult<()> + Send + Sync + 'static,
    ) -> ModuleResult<()> {
        self.define(id.into(), |_, _| Ok(Contents::Generator(Box::new(generate))))
    }

    pub(super) fn generate(&mut self, item: u32, generator: &Generator) -> ModuleResult<clif::Function> {
        let mut context = self.make_context();
        self.source.with_table(|table| {
            context.func.name = clif::UserFuncName::user(0, table.entry(item).id);
            table.signature(item).inspect(|&signature| context.func.signature.clone_from(signature));
        });
        generator(self, &mut context)?;
        self.verify(&context.func).map(|()| context.func)
    }

    /// Allows a function to be defined once more. When that definition is finalised, calls at the function's one address
    /// reach it. Calls that are running go on in the old code, which stays until [`Engine::reclaim`].
    pub fn prepare_for_function_redefine(&mut self, id: FuncId) -> ModuleResult<()> {
        self.mark(id, Marks::TAKEN, false).map(drop)
    }

    /// Takes a function's definition away. Calls of it fail as those of any undefined function do, until it is defined
    /// again. Its code stays until [`Engine::reclaim`].
    pub fn free_function(&mut self, id: FuncId) -> ModuleResult<()> {
        let item = self.mark(id, Marks::TAKEN, false)?;
        self.pending.retain(|&(other, _)| other != item);
        let mut editor = self.library.linker.edit(self.source.unit()).map_err(backend)?;
        editor.undefine(item);
        let contents = self.set_state(item, State::Declared);
        drop((editor, contents));
        Ok(())
    }

    /// Marks a function as LLVM's `optnone` does: from now on it is compiled as quickly as can be, whatever the flags,
    /// and is not inlined. Code that it has already stays as it is, and may still move up a tier.
    pub fn set_optnone(&mut self, id: FuncId, optnone: bool) -> ModuleResult<()> {
        self.mark(id, Marks::OPT_NONE, optnone)?;
        self.mark(id, Marks::REMARKED, true).map(|item| self.source.with_table(|table| table.revise(item)))
    }

    fn mark(&self, id: FuncId, mark: Marks, on: bool) -> ModuleResult<u32> {
        let item = self.source.item_of(&id.into())?;
        self.source.with_table(|table| table.entry_mut(item).marks.set(mark, on));
        Ok(item)
    }

    /// Gives the old state, which may hold a callback of the host's, and so must outlive the linker's lock.
    pub(super) fn set_state(&self, item: u32, state: State) -> State {
        self.source.with_table(|table| table.set_state(item, state))
    }

    /// Frees the module with its engine. One that is [in a library](Self::in_library) is removed from it, as by
    /// [`ModuleHandle::remove`](crate::ModuleHandle::remove), and a refusal goes to
    /// [`Options::on_notice`](crate::Options::on_notice).
    ///
    /// # Safety
    ///
    /// None of its functions may be running, and none of its addresses may be used again.
    pub unsafe fn free_memory(mut self) {
        match self.engine.take() {
            Some(engine) => drop(ManuallyDrop::into_inner(engine)),
            None => {
                let linker = &self.library.linker;
                linker.remove(self.source.unit()).unwrap_or_else(|error| linker.notify(&error));
            }
        }
    }
}

impl Drop for JITModule {
    fn drop(&mut self) {
        self.recall_snapshots();
    }
}

impl std::fmt::Debug for JITModule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("JITModule").field("library", &self.library).finish_non_exhaustive()
    }
}
