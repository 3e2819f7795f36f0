//! Counts and times, which any thread can read at any moment.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use hotlink_runtime::{Usage, defer_fork};
use parking_lot::Mutex;

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What an engine has done so far, and the memory that its programs take now.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Statistics {
            $($(#[$doc])* pub $name: u64,)*
            /// Bytes of code, stubs and unwind tables in use.
            pub code_bytes: u64,
            /// Bytes of variables and constants in use.
            pub data_bytes: u64,
            /// The time in each pass, in the order of first use. Empty unless passes are timed.
            pub passes: Vec<PassTime>,
        }

        #[derive(Default)]
        pub(crate) struct Counters {
            $(pub(crate) $name: Counter,)*
        }

        impl Counters {
            pub(crate) fn read(&self, usage: Usage, passes: Vec<PassTime>) -> Statistics {
                let (code_bytes, data_bytes) = (usage.code as u64, (usage.read_only + usage.writable) as u64);
                Statistics { $($name: self.$name.0.load(Relaxed),)* code_bytes, data_bytes, passes }
            }
        }
    };
}

counters! {
    /// Modules added, archive members and host definitions included.
    modules_added,
    /// Function bodies that those modules hold.
    functions_defined,
    /// LLVM function bodies decoded.
    functions_decoded,
    /// Functions compiled at Cranelift's cheapest settings: `optnone` ones, and others in the first tier.
    functions_compiled_fast,
    /// Functions, and continuations of their loops, compiled in the top tier.
    functions_compiled_optimised,
    /// Functions compiled on a spare core, because they seemed about to be called.
    functions_guessed,
    /// Those of them that were called. Only these count as compiled.
    functions_guessed_right,
    /// Functions, guessed ones included, that got a copy of the code of one that differs only in its symbols.
    twins_found,
    /// Functions that Cranelift compiled only at a second attempt.
    retries,
    /// Functions that the engine cannot compile, and whose code the host has supplied.
    functions_supplied,
    /// Functions that were not compiled, because the cache had their code.
    functions_cached,
    /// Those of them that were optimised.
    functions_cached_optimised,
    /// Bytes added to the cache.
    cache_bytes_written,
    /// Reads and writes of the cache that failed, as on a full disk.
    cache_failures,
    /// Variables and constants laid out and initialised.
    variables_initialised,
    /// Sections of native objects placed, code included. They count as variables too.
    native_sections_placed,
    /// Names found in the process, in shared libraries or by generators.
    symbols_imported,
}

impl Statistics {
    /// Functions compiled, on either path.
    pub fn functions_compiled(&self) -> u64 {
        self.functions_compiled_fast + self.functions_compiled_optimised
    }
}

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }
}

/// The time spent in one step of reading, compiling or linking, summed over all threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassTime {
    /// The step.
    pub name: &'static str,
    /// How often it ran.
    pub runs: u64,
    /// How long it took, without the steps inside it.
    pub time: Duration,
}

/// Sums times by name, or does nothing at all.
pub(crate) struct Timer(Option<Mutex<Vec<PassTime>>>);

impl Timer {
    pub(crate) fn new(enabled: bool) -> Self {
        Self(enabled.then(Mutex::default))
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn time<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let start = self.is_enabled().then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.record(name, start.elapsed());
        }
        result
    }

    pub(crate) fn record(&self, name: &'static str, time: Duration) {
        let Some(passes) = &self.0 else { return };
        let _fork = defer_fork();
        let mut passes = passes.lock();
        match passes.iter_mut().find(|pass| pass.name == name) {
            Some(pass) => (pass.runs, pass.time) = (pass.runs + 1, pass.time + time),
            None => passes.push(PassTime { name, runs: 1, time }),
        }
    }

    pub(crate) fn read(&self) -> Vec<PassTime> {
        let _fork = defer_fork();
        self.0.as_ref().map(|passes| passes.lock().clone()).unwrap_or_default()
    }
}
