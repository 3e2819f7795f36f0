//! The settings of an engine.

use std::path::Path;
use std::sync::Arc;

use hotlink_ir::Architecture;
use hotlink_passes::tiers::Thresholds;
use target_lexicon::Triple;

use crate::{Backing, CacheFolder, CacheStore, Cpu, Error, Limit, NativeRequest, Recovery, Result, Statistics, Tier};

pub(crate) type Report = Box<dyn FnOnce(&Statistics) + Send + Sync>;

/// The settings of an [`Engine`](crate::Engine). The defaults suit most hosts.
///
/// ```
/// use hotlink::{Engine, Options, Tier};
///
/// # fn main() -> hotlink::Result<()> {
/// let options = Options::new()
///     .tier(Tier::Optimised)
///     .process_symbols(false)
///     .on_shutdown(|statistics| println!("{} functions were compiled", statistics.functions_compiled()));
/// let engine = Engine::with_options(options);
/// assert!(!engine.contains("system")?);
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct Options {
    pub(crate) linker: hotlink_link::Options,
    pub(crate) process_symbols: bool,
    pub(crate) is_cpu_chosen: bool,
    pub(crate) report: Option<Report>,
}

impl Default for Options {
    fn default() -> Self {
        Self { linker: hotlink_link::Options::default(), process_symbols: true, is_cpu_chosen: false, report: None }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles for `triple`, which must be x86-64 or aarch64 Linux. An engine for another architecture than the host's
    /// can check and print code, but not run it.
    pub fn target(mut self, triple: &Triple) -> Result<Self> {
        self.linker.architecture = Architecture::of(triple)?;
        Ok(self)
    }

    /// Which instructions to use. The default is all that this processor has, and for [`Lto`](crate::lto::Lto) the baseline.
    pub fn cpu(mut self, cpu: Cpu) -> Self {
        (self.linker.cpu, self.is_cpu_chosen) = (cpu, true);
        self
    }

    /// Whether the main library takes the names that no module defines from the process and from the C and C++ runtime
    /// libraries. On by default. For a filter, turn it off and call
    /// [`Library::link_process_where`](crate::Library::link_process_where).
    pub fn process_symbols(mut self, enabled: bool) -> Self {
        self.process_symbols = enabled;
        self
    }

    /// Whether to check Hotlink's own passes and its input to Cranelift, which about triples compile time. On by default
    /// only in debug builds. Modules are verified regardless.
    pub fn verify(mut self, enabled: bool) -> Self {
        self.linker.verify = enabled;
        self
    }

    /// Whether to fill in [`Statistics::passes`].
    pub fn time_passes(mut self, enabled: bool) -> Self {
        self.linker.time_passes = enabled;
        self
    }

    /// The tier that functions start in, unless they are `optnone`. With the default, [`Tier::Counting`], hot ones move
    /// up. Either of the others pins them all; [`Symbol::pin_tier`](crate::Symbol::pin_tier) pins one.
    pub fn tier(mut self, tier: Tier) -> Self {
        self.linker.tier = tier;
        self
    }

    /// When a function is hot. With the defaults, a leaf of at most 16 instructions that refers to no symbol is not
    /// counted, and gets its final code at once.
    pub fn thresholds(mut self, thresholds: Thresholds) -> Self {
        self.linker.thresholds = thresholds;
        self
    }

    /// How many threads the engine may start, to optimise hot functions and to help `prepare` and `check`. The default
    /// is one fewer than there are cores, but at least 1. With 0, a hot function is optimised on the thread that runs it.
    pub fn worker_threads(mut self, count: usize) -> Self {
        self.linker.worker_threads = Some(count);
        self
    }

    /// Promises that nothing will be removed, and that no function that has been called will be overridden or defined
    /// anew. Both are then refused, and code that is inlined from another module needs no guard.
    pub fn sealed(mut self, sealed: bool) -> Self {
        self.linker.sealed = sealed;
        self
    }

    /// Whether definitions can be [replaced](crate::Library::replacement) while the program runs. Off by default,
    /// because optimised code must then be ready to leave what it has inlined from its own module.
    pub fn reloadable(mut self, enabled: bool) -> Self {
        self.linker.reloadable = enabled;
        self
    }

    /// Whether to read the debug metadata of modules, and to keep the scopes, variables and types of the code that is
    /// compiled from them. Off by default: only lines are kept.
    pub fn debug_info(mut self, enabled: bool) -> Self {
        self.linker.debug_info = enabled;
        self
    }

    /// Whether gdb and lldb can debug the code, if they start the process or attach later. Off by default;
    /// [`is_debugger_listening`](crate::is_debugger_listening) tells when it is needed.
    ///
    /// It implies [`Self::debug_info`] and [`Backing::Private`], and [`Tier::Fast`] in place of [`Tier::Counting`].
    /// So that `step` can enter them, functions are compiled and linked as soon as a lookup or a call may lead to them.
    pub fn debugger(mut self, enabled: bool) -> Self {
        self.linker.debugger = enabled;
        self
    }

    /// Whether to name each compiled function in `/tmp/perf-PID.map`, for `perf report`. Off by default.
    pub fn perf_map(mut self, enabled: bool) -> Self {
        self.linker.perf_map = enabled;
        self
    }

    /// Writes each compiled function with its lines to `jit-PID.dump` in `folder`, for `perf inject --jit` and then
    /// `perf annotate`. It implies [`Self::debug_info`].
    pub fn jitdump(mut self, folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        self.linker.jitdump = Some(std::path::absolute(folder).unwrap_or_else(|_| folder.into()));
        self
    }

    /// Keeps compiled code in the folder at `path`, so that a later engine compiles only what has changed. The folder is
    /// made if need be, holds at most [`CacheFolder::DEFAULT_LIMIT`] bytes, and may be shared by the processes of one
    /// user. There is no cache by default, or together with [`Self::debug_info`].
    pub fn cache(self, path: impl AsRef<Path>) -> Self {
        self.cache_store(CacheFolder::new(path, CacheFolder::DEFAULT_LIMIT))
    }

    /// Keeps compiled code in `store`: a [`CacheFolder`] with a limit of its own, or a store of the host's.
    pub fn cache_store(mut self, store: impl CacheStore) -> Self {
        self.linker.cache = Some(Arc::new(store));
        self
    }

    /// The bytes of address space to reserve for code and ordinary data, from 1 MiB up to the default of nearly 2 GiB.
    pub fn address_space(mut self, bytes: usize) -> Self {
        self.linker.runtime.address_space = bytes;
        self
    }

    /// Sets a bound on input to `value`, or to the most that it can be. The defaults are well above what real programs
    /// need, and keep a small file from taking much memory.
    pub fn limit(mut self, limit: Limit, value: u64) -> Self {
        self.linker.limits.set(limit, value);
        self
    }

    /// What memory holds the code.
    pub fn backing(mut self, backing: Backing) -> Self {
        self.linker.runtime.backing = backing;
        self
    }

    /// Has `hook` supply an ELF object for each function that is [unsupported](crate::ErrorKind::Unsupported), and for
    /// each module that has `module asm`. There is none by default.
    ///
    /// The object must define what is asked for, and may define or name anything else of the module, also what is local
    /// to it: references reach the module's own functions and variables all the same. So the whole module, compiled
    /// with a section for each function and variable and without LLVM's optimisations, will do, and the hook is then
    /// asked only once for it. It may run on any thread, also within a first call.
    pub fn native_code(mut self, hook: impl Fn(&NativeRequest<'_>) -> Result<Vec<u8>> + Send + Sync + 'static) -> Self {
        self.linker.native_code = Some(Box::new(hook));
        self
    }

    /// Decides what happens when a function that is reached by a raw call cannot be compiled or is not defined. By
    /// default the process aborts with the message. A checked call returns the error instead.
    pub fn on_failure(mut self, handler: impl Fn(&Error) -> Recovery + Send + Sync + 'static) -> Self {
        self.linker.on_failure = Box::new(handler);
        self
    }

    /// Hears of each fault that the engine works around, such as a compile that Cranelift finished only at its plainest
    /// setting. By default a line that starts with `hotlink:` goes to stderr.
    pub fn on_notice(mut self, handler: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.linker.on_notice = Box::new(handler);
        self
    }

    /// Gets the final statistics when the engine shuts down or is dropped, after the destructors have run.
    pub fn on_shutdown(mut self, report: impl FnOnce(&Statistics) + Send + Sync + 'static) -> Self {
        self.report = Some(Box::new(report));
        self
    }
}

impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Options").field("architecture", &self.linker.architecture).finish_non_exhaustive()
    }
}
