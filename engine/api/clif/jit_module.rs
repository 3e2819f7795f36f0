//! [`JITModule`]: finalising definitions, their addresses, and what it can do beyond Cranelift's `Module`.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use cranelift_codegen::isa::CallConv;
use cranelift_codegen::{Context, ir as clif};
use cranelift_module::{DataId, FuncId, Linkage, Module, ModuleError, ModuleRelocTarget, ModuleResult};
use hotlink_codegen as codegen;
use hotlink_link::Source;

use super::JITBuilder;
use super::contents::{Contents, Generator, backend, unwrap_backend};
use super::declarations::{Marks, State};
use super::snapshots::Snapshots;
use super::source::ModuleSource;
use crate::{Engine, Error, ErrorKind, Function, FunctionType, Library, Result, Symbol};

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

    fn may_be_null(&self, item: u32) -> bool {
        self.source.with_table(|table| table.entry(item).linkage == Linkage::Preemptible)
    }

    /// Whether the module, the builder's symbols or the library define an item.
    fn has_meaning(&self, item: u32) -> Result<bool> {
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

    /// The address of a function, which stays the same for as long as the module exists. It leads to a jump to the code,
    /// which is compiled on the first call.
    ///
    /// # Panics
    ///
    /// Where [`Self::try_get_address`] fails.
    pub fn get_finalized_function(&self, id: FuncId) -> *const u8 {
        self.get_address(&id.into())
    }

    /// The address and the size of data that this module defines; for a thread-local, the address in this thread.
    ///
    /// # Panics
    ///
    /// If it has no finalised definition, and where [`Self::try_get_address`] fails.
    pub fn get_finalized_data(&self, id: DataId) -> (*const u8, usize) {
        let state =
            self.source.item_of(&id.into()).map(|item| self.source.with_table(|it| it.entry(item).state.clone()));
        match &state {
            Ok(State::Defined(contents)) if let Contents::Data(variable) = &**contents => {
                (self.get_address(&id.into()), variable.size as usize)
            }
            _ => panic!("{id} has no finalised definition"),
        }
    }

    /// The address that a relocation would get.
    ///
    /// # Panics
    ///
    /// Where [`Self::try_get_address`] fails.
    pub fn get_address(&self, target: &ModuleRelocTarget) -> *const u8 {
        self.try_get_address(target).unwrap_or_else(|error| panic!("{error}"))
    }

    /// The address that a relocation would get. That of something preemptible which nothing defines is null. A function
    /// that this module is to define has its address before it is defined.
    pub fn try_get_address(&self, target: &ModuleRelocTarget) -> Result<*const u8> {
        if let &ModuleRelocTarget::FunctionOffset(id, offset) = target {
            return Ok(self.get_function_code(id)?.wrapping_add(offset as usize));
        }
        let item = self.item(target)?;
        let address = match self.has_meaning(item)? {
            false if self.may_be_null(item) => 0,
            false if self.source.with_table(|table| table.entry(item).linkage == Linkage::Import) => {
                return Err(hotlink_link::undefined(&self.source.name(item)));
            }
            _ => self.library.linker.address_of_item(self.source.unit(), item)?,
        };
        Ok(std::ptr::with_exposed_provenance(address))
    }

    /// Compiles a function if it has not been, and gives the first byte of its present code.
    pub fn get_function_code(&self, id: FuncId) -> Result<*const u8> {
        let item = self.item(&id.into())?;
        self.source.offer_to_host(item)?;
        self.library.linker.code_of_item(self.source.unit(), item).map(std::ptr::with_exposed_provenance)
    }

    /// A function or data as a [`Symbol`], for calls whose types are known only at run time.
    ///
    /// # Safety
    ///
    /// As for [`Library::lookup`].
    pub unsafe fn lookup(&self, id: impl Into<ModuleRelocTarget>) -> Result<Symbol> {
        let item = self.item(&id.into())?;
        self.source.offer_to_host(item)?;
        let held = self.library.linker.lookup_item(self.source.unit(), item)?;
        // SAFETY: the caller's promise.
        unsafe { self.library.linker.initialise()? };
        Ok(Symbol { held })
    }

    /// A function for checked calls, if it was declared with the type `F`, which is written as `fn(i32, f64) -> i64`.
    ///
    /// # Safety
    ///
    /// As for [`Library::lookup`].
    pub unsafe fn function<F: FunctionType>(&self, id: FuncId) -> Result<Function<F>> {
        // SAFETY: the caller's promise.
        unsafe { self.lookup(id) }?.into_function()
    }

    fn item(&self, target: &ModuleRelocTarget) -> Result<u32> {
        self.source.item_of(target).map_err(|error| unwrap_backend(error, ErrorKind::Undefined))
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
