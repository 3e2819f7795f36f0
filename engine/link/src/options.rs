//! The settings of one linker.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use hotlink_codegen::Cpu;
use hotlink_ir::{Architecture, Limits};
use hotlink_passes::tiers::Thresholds;

use crate::{CacheStore, Error, NativeHook, Tier};

/// Decides what a raw call does when its callee cannot be compiled.
pub type FailureHandler = Box<dyn Fn(&Error) -> Recovery + Send + Sync>;

/// Hears of a fault that the engine worked around.
pub type NoticeHandler = Box<dyn Fn(&Error) + Send + Sync>;

/// What a raw call does after its callee could not be compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// Print the error and abort the process.
    Abort,
    /// Try again: the handler has defined what was missing.
    Retry,
    /// Make this one call go to the function at this address, with the same arguments. It may throw or `longjmp`.
    CallInstead(usize),
}

/// The settings of a [`Linker`](crate::Linker).
pub struct Options {
    /// What to compile for. Code for another architecture than the host's can be checked and printed, but not run.
    pub architecture: Architecture,
    /// Which of its instructions to use.
    pub cpu: Cpu,
    /// Whether to check the output of passes and the input of Cranelift. Modules are verified regardless.
    pub verify: bool,
    /// Whether to time each pass.
    pub time_passes: bool,
    /// The tier that a function which is not `optnone` starts in.
    pub tier: Tier,
    /// When a counting function is hot.
    pub thresholds: Thresholds,
    /// How many threads of its own the linker may compile on; `None` for one fewer than there are cores, but at least 1.
    pub worker_threads: Option<usize>,
    /// Whether the host has promised never to remove or override a definition that is in use.
    pub sealed: bool,
    /// Whether definitions can be [replaced](crate::Linker::replace) under running frames.
    pub reloadable: bool,
    /// Whether the code is for [object files](crate::ObjectLink), and never runs in this process.
    pub ahead_of_time: bool,
    /// Whether to read the debug metadata of modules, and to describe the code that is compiled from them.
    pub debug_info: bool,
    /// Whether to tell debuggers of code and variables.
    pub debugger: bool,
    /// Whether to name code in `/tmp/perf-PID.map`.
    pub perf_map: bool,
    /// The folder in which to write `jit-PID.dump`.
    pub jitdump: Option<PathBuf>,
    /// Where compiled code is kept from one process to the next.
    pub cache: Option<Arc<dyn CacheStore>>,
    /// The bounds on input.
    pub limits: Limits,
    /// Memory and stacks.
    pub runtime: hotlink_runtime::Options,
    /// See [`NativeHook`].
    pub native_code: Option<NativeHook>,
    /// See [`FailureHandler`].
    pub on_failure: FailureHandler,
    /// See [`NoticeHandler`].
    pub on_notice: NoticeHandler,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            architecture: Architecture::HOST,
            cpu: Cpu::Host,
            verify: cfg!(debug_assertions),
            time_passes: false,
            tier: Tier::Counting,
            thresholds: Thresholds::default(),
            worker_threads: None,
            sealed: false,
            reloadable: false,
            ahead_of_time: false,
            debug_info: false,
            debugger: false,
            perf_map: false,
            jitdump: None,
            cache: None,
            limits: Limits::default(),
            runtime: hotlink_runtime::Options::default(),
            native_code: None,
            on_failure: Box::new(|_| Recovery::Abort),
            on_notice: Box::new(print),
        }
    }
}

impl Options {
    /// Adds what the settings for debuggers and profilers need.
    pub(crate) fn with_implied(mut self) -> Self {
        self.debug_info |= self.debugger || self.jitdump.is_some();
        if self.debugger {
            self.runtime.backing = hotlink_runtime::Backing::Private;
            // Counting code calls into the engine, and a function that changed tier would lose its variables.
            self.tier = if self.tier == Tier::Counting { Tier::Fast } else { self.tier };
        }
        self
    }
}

/// Writes an error to stderr. If that is closed, there is nobody to tell.
pub(crate) fn print(error: &Error) {
    let _ = std::io::stderr().write_all(format!("hotlink: {error}\n").as_bytes());
}
