//! The way of one function, from its module to an artefact. Nothing here knows where any symbol is.

use std::sync::Arc;

use hotlink_codegen::{self as codegen, Compiled, Compiler, Effort, Shape, Target, Twin};
use hotlink_debuginfo::TypeStore;
use hotlink_ir::{self as ir, Digest, Function, GlobalId, Initializer, Module, Types};
use hotlink_passes::Context;
use hotlink_runtime::defer_fork;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::Options;
use crate::cache::Cache;
use crate::statistics::{Counters, Timer};
use crate::threads::sync::ThreadId;

/// Bounds the memory of the code that is kept for its twins.
const MOST_TWINS: usize = 2048;

/// What compiling needs, shared by all the threads that compile for one linker.
pub struct Pipeline {
    /// The types of all modules.
    pub types: Types,
    /// The processor.
    pub target: Target,
    verify: bool,
    reloadable: bool,
    /// Whether modules keep their files, for the hook that supplies native code.
    pub(crate) keeps_files: bool,
    /// The surroundings of a [lifted](crate::Source::lift) function.
    pub(crate) no_module: Module,
    debug_info: bool,
    type_store: Arc<TypeStore>,
    /// Idle compilers, whose arenas are worth keeping, each with the thread whose core has those in its cache.
    compilers: Mutex<Vec<(ThreadId, Box<Compiler>)>>,
    twins: Mutex<FxHashMap<(Digest, Effort), Twin>>,
    pub(crate) cache: Option<Cache>,
    pub(crate) counters: Counters,
    pub(crate) timer: Timer,
}

impl Pipeline {
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            types: Types::with_limits(options.limits),
            target: Target::new(options.architecture, options.cpu),
            verify: options.verify,
            reloadable: options.reloadable,
            keeps_files: options.native_code.is_some(),
            no_module: Module::empty(),
            debug_info: options.debug_info,
            type_store: Arc::default(),
            compilers: Mutex::default(),
            twins: Mutex::default(),
            // Entries do not describe variables and types.
            cache: options.cache.clone().filter(|_| !options.debug_info || options.ahead_of_time).map(Cache::new),
            counters: Counters::default(),
            timer: Timer::new(options.time_passes),
        }
    }

    /// The debug types of all modules, if debug information is wanted.
    pub fn debug_types(&self) -> Option<&Arc<TypeStore>> {
        self.debug_info.then_some(&self.type_store)
    }

    /// The same whether or not it is wanted, for the types that a host gives.
    pub fn type_store(&self) -> &Arc<TypeStore> {
        &self.type_store
    }

    /// Uses the store, whose lock must not be held across a fork.
    pub fn with_type_store<R>(&self, work: impl FnOnce(&TypeStore) -> R) -> R {
        self.step("debug types", || work(&self.type_store))
    }

    /// Has the bodies of a module that was just opened come with debug information, if that is wanted.
    pub(crate) fn adopt(&self, module: &Module) {
        self.debug_types().iter().for_each(|store| hotlink_read::debug::enable(module, store));
    }

    /// Runs a step that `--time-passes` lists under `name`. It may use [`Self::types`], which has a lock.
    pub fn step<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let _fork = defer_fork();
        self.timer.time(name, work)
    }

    /// Decodes and verifies a function.
    pub fn read(&self, module: &Module, id: GlobalId) -> ir::Result<Function> {
        self.verified(module, self.step("decode", || module.function(&self.types, id))?)
    }

    /// Decodes and verifies a function that is to be optimised.
    pub fn read_with_hints(&self, module: &Module, id: GlobalId) -> ir::Result<Function> {
        self.verified(module, self.step("decode", || module.function_with_hints(&self.types, id))?)
    }

    fn verified(&self, module: &Module, function: Function) -> ir::Result<Function> {
        self.counters.functions_decoded.add(1);
        self.step("verify", || ir::verify_in(&function, module, &self.types))?;
        Ok(function)
    }

    /// Decodes and verifies an initialiser.
    pub fn read_initializer(&self, module: &Module, id: GlobalId) -> ir::Result<Initializer> {
        self.step("decode data", || {
            let initializer = module.initializer(&self.types, id)?;
            ir::verify_initializer(&initializer, &self.types)?;
            Ok(initializer)
        })
    }

    /// Runs passes on a function of `module`.
    pub(crate) fn with_context<R>(&self, module: &Module, passes: impl FnOnce(&Context<'_>) -> R) -> R {
        let _fork = defer_fork();
        let record = |name, time| self.timer.record(name, time);
        let mut context = Context::new(&self.types, self.target.architecture(), module);
        context.is_reloadable = self.reloadable;
        if self.timer.is_enabled() {
            context.timer = Some(&record);
        }
        passes(&context)
    }

    /// Lowers a verified function of `module` to the simplified subset.
    pub fn simplify(&self, module: &Module, function: &mut Function) -> ir::Result<()> {
        self.with_context(module, |context| hotlink_passes::simplify(function, context))?;
        hotlink_passes::prepare_for_debugger(function, &self.types);
        if self.verify {
            self.step("verify subset", || {
                ir::verify(function, &self.types).and_then(|()| ir::verify_subset(function, &self.types))
            })?;
        }
        Ok(())
    }

    /// Compiles a simplified function.
    pub(crate) fn generate(&self, function: &Function, options: codegen::Options) -> ir::Result<Compiled> {
        self.with_compiler(|compiler| compiler.compile(&self.target, function, &self.types, options))
    }

    /// The same, unless a function like it has been compiled.
    pub(crate) fn generate_or_reuse(&self, function: &Function, options: codegen::Options) -> ir::Result<Compiled> {
        let Some(shape) = self.step("find twins", || Shape::of(function, &self.types)) else {
            return self.generate(function, options);
        };
        let (_fork, key) = (defer_fork(), (shape.digest(), options.effort));
        let twin = self.twins.lock().get(&key).cloned();
        if let Some(artefact) = twin.and_then(|twin| twin.adapt(&shape)) {
            self.counters.twins_found.add(1);
            return Ok(artefact.into());
        }
        let compiled = self.generate(function, options)?;
        let (twin, mut twins) = (shape.with_code(&compiled.artefact), self.twins.lock());
        if twins.len() >= MOST_TWINS {
            twins.clear();
        }
        twins.insert(key, twin);
        Ok(compiled)
    }

    /// Compiles a function from a Cranelift front end. If there is a `context`, it gets Cranelift's own results.
    pub fn compile_clif(
        &self,
        target: &Target,
        function: &cranelift_codegen::ir::Function,
        options: codegen::Options,
        context: Option<&mut cranelift_codegen::Context>,
    ) -> ir::Result<Compiled> {
        self.with_compiler(|compiler| {
            let compiled = compiler.compile_clif(target, function, options)?;
            context.into_iter().for_each(|context| compiler.swap_context(context));
            self.count(&compiled, options.effort == Effort::Fast);
            Ok(compiled)
        })
    }

    /// The engine's settings for a compile at `effort`.
    pub fn options(&self, effort: Effort) -> codegen::Options {
        codegen::Options { verify: self.verify, time: self.timer.is_enabled(), ..codegen::Options::new(effort) }
    }

    fn with_compiler(&self, compile: impl FnOnce(&mut Compiler) -> ir::Result<Compiled>) -> ir::Result<Compiled> {
        let (_fork, thread) = (defer_fork(), ThreadId::current());
        let mut idle = self.compilers.lock();
        let nearest = (0..idle.len()).max_by_key(|&index| idle[index].0 == thread).map(|it| idle.swap_remove(it).1);
        drop(idle);
        let mut compiler = nearest.unwrap_or_default();
        let compiled = compile(&mut compiler);
        self.compilers.lock().push((thread, compiler));
        let compiled = compiled?;
        compiled.times.iter().for_each(|&(name, time)| self.timer.record(name, time));
        Ok(compiled)
    }

    /// Enters code in the statistics, once it is known to be wanted.
    pub(crate) fn count(&self, compiled: &Compiled, is_fast: bool) {
        let counters = &self.counters;
        counters.retries.add(compiled.retry.iter().len());
        if is_fast { &counters.functions_compiled_fast } else { &counters.functions_compiled_optimised }.add(1);
    }
}
