//! A front end's module as the linker sees it: a [`Source`] that grows.
//!
//! The linker asks about items with its own lock held, so the table's lock is always taken second, and is never held
//! while calling the linker or the host. What an item means changes only under both.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock, Weak};

use cranelift_codegen::Context;
use cranelift_codegen::ir::{self as clif, LibCall};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_module::{Linkage, ModuleRelocTarget, ModuleResult, default_libcall_names};
use hotlink_codegen::{self as codegen, Compiled, Effort, Symbol, Target};
use hotlink_debuginfo::Global;
use hotlink_link::{Item, Job, LibraryId, Linker, Pipeline, Source, Tier, UnitId, Variable, contain};
use hotlink_runtime::defer_fork;
use parking_lot::Mutex;

use super::builder::{HostSymbols, LibcallNames};
use super::contents::{Contents, Generator, backend, unwrap_backend};
use super::declarations::{Declarations, FUNCTIONS, Kind, LIBCALLS, Marks, State};
use super::description::Description;
use super::snapshots::Snapshot;
use super::{JITBuilder, JITModule, lifting, signature};
use crate::{Error, ErrorKind, Library, Result};

/// The bytes of a larger constant are dropped once they are in memory, and loads of it are not folded.
const MAX_KEPT_BYTES: u64 = 16 << 10;

pub(super) struct ModuleSource {
    this: Weak<Self>,
    linker: Weak<Linker>,
    library: LibraryId,
    unit: OnceLock<UnitId>,
    /// The front end's, which it may compile with itself.
    pub(super) isa: OwnedTargetIsa,
    /// The same under Hotlink's code model.
    pub(super) target: Target,
    pub(super) eager: bool,
    /// Whether its functions are lifted, so that their bodies and its constants are needed again.
    tiers: bool,
    /// Whether bodies are kept all the same, to tell if one that replaces them differs.
    is_reloadable: bool,
    libcall_names: LibcallNames,
    host: Mutex<HostSymbols>,
    table: Mutex<Declarations>,
    pub(super) spare_snapshot: Mutex<Option<Box<Snapshot>>>,
}

impl ModuleSource {
    /// Adds an empty module to `library`.
    pub(super) fn add(builder: JITBuilder, library: &Library) -> Result<Arc<Self>> {
        let JITBuilder { isa, libcall_names, host, eager, tiers } = builder;
        let target = Target::like(&*isa);
        let tiers = tiers && lifting::suits(&target, library.linker.pipeline());
        let source = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            linker: Arc::downgrade(&library.linker),
            library: library.id,
            unit: OnceLock::new(),
            target,
            isa,
            eager,
            tiers,
            is_reloadable: library.linker.is_reloadable(),
            libcall_names,
            host: Mutex::new(host),
            table: Mutex::default(),
            spare_snapshot: Mutex::default(),
        });
        let unit = library.linker.add(library.id, source.clone())?;
        source.unit.get_or_init(|| unit);
        Ok(source)
    }

    pub(super) fn unit(&self) -> UnitId {
        self.unit.get().copied().unwrap_or_default()
    }

    pub(super) fn with_table<R>(&self, work: impl FnOnce(&mut Declarations) -> R) -> R {
        let _fork = defer_fork();
        work(&mut self.table.lock())
    }

    /// The item that the target of a relocation stands for.
    pub(super) fn item_of(&self, target: &ModuleRelocTarget) -> ModuleResult<u32> {
        match *target {
            ModuleRelocTarget::User { namespace, index } => self.with_table(|table| table.item_of(namespace, index)),
            ModuleRelocTarget::FunctionOffset(id, 0) => self.with_table(|table| table.item_of(FUNCTIONS, id.as_u32())),
            ModuleRelocTarget::LibCall(call) => {
                let name = (self.libcall_names)(call);
                self.with_table(|table| table.declare_libcall(call, &name))
            }
            _ => Err(backend(hotlink_ir::Error::unsupported(format_args!("a reference to {target}")))),
        }
    }

    /// The same, as an artefact names it.
    pub(super) fn symbol_of(&self, target: &ModuleRelocTarget) -> ModuleResult<Symbol> {
        let item = self.item_of(target)?;
        Ok(self
            .with_table(|table| Symbol::User { namespace: table.entry(item).kind as u32, index: table.entry(item).id }))
    }

    /// Asks the builder's symbols for an item that has no meaning yet. This comes before the linker binds it.
    pub(super) fn offer_to_host(&self, item: u32) -> Result<()> {
        let is_open = |table: &Declarations| matches!(table.entry(item).state, State::Declared);
        let name = self.with_table(|table| table.given_name(item).filter(|_| is_open(table)).map(str::to_owned));
        let Some(address) = name.map(|name| self.ask_host(&name)).transpose()?.flatten() else { return Ok(()) };
        let linker = self.linker.upgrade().ok_or_else(Error::shut_down)?;
        let mut editor = linker.edit(self.unit())?;
        if self.with_table(|table| is_open(table).then(|| table.entry_mut(item).state = State::Host(address))).is_some()
        {
            editor.define(item)?;
        }
        Ok(())
    }

    fn offer_addresses(&self, variable: &Variable) -> Result<()> {
        variable.fixups.iter().filter_map(|fixup| fixup.plus).try_for_each(|item| self.offer_to_host(item))
    }

    fn ask_host(&self, name: &str) -> Result<Option<usize>> {
        let _fork = defer_fork();
        contain(ErrorKind::Callback, || Ok(self.host.lock().find(name)))
    }

    /// The effort that the flags ask for, unless the function is `optnone`.
    pub(super) fn effort(&self, item: u32) -> Effort {
        if self.has_mark(item, Marks::OPT_NONE) { Effort::Fast } else { Effort::of(self.isa.flags()) }
    }

    fn has_mark(&self, item: u32, mark: Marks) -> bool {
        self.with_table(|table| table.entry(item).marks.contains(mark))
    }

    /// Compiles a verified function. With a `context`, that gets Cranelift's results.
    pub(super) fn compile_function(
        &self,
        function: &clif::Function,
        effort: Effort,
        pipeline: &Pipeline,
        context: Option<&mut Context>,
    ) -> Result<Compiled> {
        let listing = context.as_ref().is_some_and(|context| context.want_disasm);
        let options = codegen::Options { listing, ..pipeline.options(effort) };
        let mut compiled = pipeline.compile_clif(&self.target, function, options, context)?;
        compiled.artefact.drop_unused_symbols();
        Ok(compiled)
    }

    /// The description that was given for this definition of a function, if one was.
    pub(super) fn take_description(&self, item: u32, function: &clif::Function) -> Result<Option<Description>> {
        let description = self.with_table(|table| table.descriptions.remove(&item));
        description.map(|description| description.check(function).map(|()| description)).transpose()
    }

    /// Has the front end build a function, which then takes the place of `contents`.
    fn generate_body(&self, item: u32, contents: &Arc<Contents>, generator: &Generator) -> Result<Arc<Contents>> {
        let (this, linker) = self.this.upgrade().zip(self.linker.upgrade()).ok_or_else(Error::shut_down)?;
        let mut module = JITModule::of(this, Library { linker, id: self.library });
        let function = contain(ErrorKind::Callback, || {
            module.generate(item, generator).map_err(|error| unwrap_backend(error, ErrorKind::Callback))
        });
        module.link_pending().map_err(|error| unwrap_backend(error, ErrorKind::Duplicate))?;
        let (function, pipeline) = (function?, module.library.linker.pipeline());
        let description = self.take_description(item, &function)?;
        let generated = Arc::new(Contents::of_function(function, description, pipeline));
        self.with_table(|table| match &mut table.entry_mut(item).state {
            State::Defined(current) if Arc::ptr_eq(current, contents) => *current = Arc::clone(&generated),
            _ => {}
        });
        Ok(generated)
    }

    /// Sends a call that Cranelift makes by itself to the front end's function, if that is not the system's.
    fn redirect_libcall(&self, symbol: &mut Symbol) -> Result<()> {
        let (Symbol::Library(usual), usual_names) = (&*symbol, default_libcall_names()) else { return Ok(()) };
        let Some(&call) = LibCall::all_libcalls().iter().find(|&&call| usual_names(call) == *usual) else {
            return Ok(());
        };
        if (self.libcall_names)(call) != *usual || self.ask_host(usual)?.is_some() {
            let redirected = self.symbol_of(&ModuleRelocTarget::LibCall(call));
            *symbol = redirected.map_err(|error| unwrap_backend(error, ErrorKind::Limit))?;
            debug_assert!(matches!(symbol, Symbol::User { namespace: LIBCALLS, .. }));
        }
        Ok(())
    }

    /// Gives a symbol that a function refers to its meaning, as far as that is up to the front end.
    fn settle(&self, symbol: &mut Symbol) -> Result<()> {
        self.redirect_libcall(symbol)?;
        self.index_of(symbol).map_or(Ok(()), |item| self.offer_to_host(item))
    }

    fn contents(&self, item: u32) -> Result<Arc<Contents>> {
        match self.with_table(|table| table.entry(item).state.clone()) {
            State::Defined(contents) => Ok(contents),
            _ => Err(Error::new(ErrorKind::Removed, "its definition has been freed")),
        }
    }

    fn compile_contents(&self, item: u32, contents: &Arc<Contents>, job: &mut Job<'_>) -> Result<Compiled> {
        if let Contents::Generator(generator) = &**contents {
            return self.compile_contents(item, &self.generate_body(item, contents, generator)?, job);
        }
        if self.tiers
            && !(job.counts.is_empty() && self.has_mark(item, Marks::OPT_NONE))
            && let Some(compiled) = job.compile_lifted(self, item)?
        {
            return Ok(compiled);
        }
        let effort = settle_effort(job, self.effort(item));
        let mut compiled = match &**contents {
            Contents::Clif(function) => self.compile_function(function, effort, job.pipeline(), None)?,
            Contents::Described(described) => {
                let ((function, description), mut context) = (&**described, Context::new());
                let mut compiled = self.compile_function(function, effort, job.pipeline(), Some(&mut context))?;
                description.apply(&mut compiled, &context, job.pipeline());
                compiled
            }
            Contents::Code(compiled) => Compiled::clone(compiled),
            _ => return Err(Error::new(ErrorKind::Mismatch, "it is no function")),
        };
        compiled.artefact.symbols.iter_mut().try_for_each(|symbol| self.settle(symbol))?;
        Ok(compiled)
    }
}

/// CLIF that is not lifted has no counting tier. It is compiled once, as its flags say, unless the job asks for the fast path.
pub(super) fn settle_effort(job: &mut Job<'_>, by_flags: Effort) -> Effort {
    let effort = if job.tier == Tier::Fast { Effort::Fast } else { by_flags };
    job.tier = if effort == Effort::Fast { Tier::Fast } else { Tier::Optimised };
    effort
}

impl Source for ModuleSource {
    fn label(&self) -> &str {
        "a Cranelift module"
    }

    fn item_count(&self) -> u32 {
        self.with_table(|table| table.entries.len() as u32)
    }

    fn item(&self, index: u32) -> Item {
        self.with_table(|table| table.describe(index))
    }

    fn name(&self, index: u32) -> Cow<'_, [u8]> {
        self.with_table(|table| table.name(index).into_owned().into_bytes().into())
    }

    /// Drops what is not needed again. A preemptible function is, if one that overrides it comes and goes.
    fn placed(&self, index: u32) {
        self.with_table(|table| {
            let entry = table.entry_mut(index);
            let State::Defined(contents) = &mut entry.state else { return };
            match &**contents {
                Contents::Clif(_) | Contents::Data(Variable { writable: false, size: ..=MAX_KEPT_BYTES, .. })
                    if self.tiers => {}
                Contents::Clif(_) if self.is_reloadable => {}
                Contents::Data(variable) => {
                    let outline = Variable { bytes: Vec::new(), fixups: variable.fixups.clone(), ..*variable };
                    *contents = Arc::new(Contents::Data(outline));
                }
                Contents::Clif(_) | Contents::Described(_) | Contents::Code(_)
                    if entry.linkage != Linkage::Preemptible =>
                {
                    entry.state = State::Placed;
                }
                _ => {}
            }
        });
    }

    fn can_recompile(&self, index: u32) -> bool {
        self.with_table(|table| !matches!(table.entry(index).state, State::Placed))
    }

    fn revision(&self, index: u32) -> Option<u64> {
        self.with_table(|table| {
            (table.entry(index).kind == Kind::Function).then(|| table.revisions.get(&index).copied().unwrap_or(0))
        })
    }

    fn lift(&self, index: u32, instructions: usize, pipeline: &Pipeline) -> Option<hotlink_ir::Function> {
        let contents =
            (self.tiers && !self.has_mark(index, Marks::HAS_DEAD_NAMES)).then(|| self.contents(index).ok())??;
        let Contents::Clif(function) = &*contents else { return None };
        let mut lifted = lifting::lift(self, function, instructions, pipeline, |symbol| self.settle(symbol).ok())?;
        lifted.attributes.flags.set(hotlink_ir::FunctionFlags::OPT_NONE, self.has_mark(index, Marks::OPT_NONE));
        Some(lifted)
    }

    fn constant(&self, index: u32, size: u64) -> Option<Variable> {
        let contents = self.contents(index).ok().filter(|_| self.tiers)?;
        let Contents::Data(variable @ Variable { writable: false, .. }) = &*contents else { return None };
        (variable.size <= size.min(MAX_KEPT_BYTES) && self.offer_addresses(variable).is_ok()).then(|| variable.clone())
    }

    fn compile(&self, index: u32, job: &mut Job<'_>) -> Result<Compiled> {
        self.compile_contents(index, &self.contents(index)?, job)
    }

    fn index_of(&self, symbol: &Symbol) -> Option<u32> {
        match *symbol {
            Symbol::User { namespace, index } => self.with_table(|table| table.item_of(namespace, index).ok()),
            Symbol::Global(item) => Some(item.as_u32()),
            _ => None,
        }
    }

    fn signature(&self, index: u32, _: &Pipeline) -> Result<Option<hotlink_ir::Signature>> {
        Ok(self.with_table(|table| table.signature(index).map(signature::translate)))
    }

    fn describe_variable(&self, index: u32, _: &Pipeline) -> Vec<Global> {
        self.with_table(|table| table.globals.get(&index).cloned()).into_iter().collect()
    }

    fn variable(&self, index: u32, _: &Pipeline) -> Result<Variable> {
        let contents = self.contents(index)?;
        let Contents::Data(variable) = &*contents else { return Err(Error::new(ErrorKind::Mismatch, "it is no data")) };
        self.offer_addresses(variable).map(|()| variable.clone())
    }
}
