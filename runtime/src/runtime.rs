//! The [`Runtime`]: one engine's memory, stubs and thread-locals behind one lock. The other modules add their
//! methods to it.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crate::calls::{Frozen, Handler, Stacks, Stubs};
use crate::fork::{self, Lock};
use crate::host::loader;
use crate::memory::{MAX_ADDRESS_SPACE, Memory};
use crate::thread_state::keeping_errno;
use crate::tls::ThreadLocals;
use crate::unwind::{FunctionMap, SharedRules};
use crate::{Backing, FirstCall, Result, Resume, Shortcut, Usage, arch};

/// The settings of a [`Runtime`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The bytes of address space to reserve for code and ordinary data, from 1 MiB to just under 2 GiB, which is the
    /// default. If the system refuses, less is reserved.
    pub address_space: usize,
    /// What is behind code and constants.
    pub backing: Backing,
    /// The size of each stack that the first-call handler runs on. The default is 64 MiB, of which only what is
    /// touched takes memory.
    pub stack_size: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options { address_space: MAX_ADDRESS_SPACE, backing: Backing::default(), stack_size: 64 << 20 }
    }
}

/// One engine's presence in the process. Dropping it frees everything that was made with it.
///
/// A handle is *live* from when this runtime returns it until it is freed.
pub struct Runtime {
    pub(crate) shared: Arc<Shared>,
}

/// The part that stubs point to, and which therefore does not move.
pub(crate) struct Shared {
    options: Options,
    pub(crate) handler: Box<Handler>,
    pub(crate) shortcut: OnceLock<Shortcut>,
    pub(crate) stacks: Stacks,
    pub(crate) frozen: Frozen,
    pub(crate) near: OnceLock<Range<usize>>,
    pub(crate) wants_low_addresses: AtomicBool,
    /// Before `state`, so that the unwinder has forgotten the tables before their pages go.
    pub(crate) functions: Arc<FunctionMap>,
    /// Made at first use.
    state: Lock<Option<State>>,
}

pub(crate) struct State {
    pub(crate) stubs: Stubs,
    pub(crate) shared_rules: SharedRules,
    /// Before `memory`, which holds their descriptors.
    pub(crate) thread_locals: ThreadLocals,
    pub(crate) memory: Memory,
}

impl Runtime {
    /// Makes a runtime, and maps nothing yet.
    ///
    /// `handler` is called whenever a call reaches a stub whose slot is not set, on the calling thread, as if by
    /// [`Self::on_engine_stack`] and with the default floating-point state. Threads that race each call it. If it
    /// unwinds, the process aborts.
    pub fn new(options: Options, handler: impl Fn(FirstCall) -> Resume + Send + Sync + 'static) -> Runtime {
        fork::watch();
        loader::find_message();
        let shared = Shared {
            options,
            handler: Box::new(handler),
            shortcut: OnceLock::new(),
            stacks: Stacks::new(options.stack_size),
            frozen: Frozen::default(),
            near: OnceLock::new(),
            wants_low_addresses: AtomicBool::new(false),
            functions: Arc::default(),
            state: Lock::default(),
        };
        Runtime { shared: Arc::new(shared) }
    }

    /// Gives it a [`Shortcut`], unless it has one.
    pub fn with_shortcut(self, shortcut: Shortcut) -> Runtime {
        self.shared.shortcut.get_or_init(|| shortcut);
        self
    }

    pub(crate) fn with_state<R>(&self, work: impl FnOnce(&mut State) -> Result<R>) -> Result<R> {
        let Shared { options, functions, near, wants_low_addresses, state, .. } = &*self.shared;
        let mut state = state.lock();
        if let Some(state) = &mut *state {
            return work(state);
        }
        let is_low = wants_low_addresses.load(Relaxed);
        let memory = Memory::reserve(options.address_space, is_low, options.backing, functions.clone())?;
        near.get_or_init(|| memory.near());
        work(state.insert(State {
            stubs: Stubs::default(),
            shared_rules: SharedRules::default(),
            thread_locals: ThreadLocals::default(),
            memory,
        }))
    }

    /// For freeing, which implies that the state exists.
    pub(crate) fn with_existing_state(&self, work: impl FnOnce(&mut State)) {
        if let Some(state) = &mut *self.shared.state.lock() {
            work(state);
        }
    }

    /// Whether `address` is in the reserved range, any two addresses of which differ by a 32-bit offset.
    pub fn is_near(&self, address: usize) -> bool {
        self.shared.near.get().is_some_and(|near| near.contains(&address))
    }

    /// Runs `work` on a large stack of the engine's, with asynchronous signals and cancellation held back. A thread
    /// that `work` starts inherits that signal mask. Panics pass through.
    pub fn on_engine_stack<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        self.shared.stacks.run(work)
    }

    /// The same for a call from JIT code that must not notice: `errno` and the floating-point modes and flags are kept,
    /// and `work` has the default ones.
    pub fn unnoticed<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        keeping_errno(|| {
            let saved = arch::swap_float_state(arch::DEFAULT_FLOAT_STATE);
            let result = self.on_engine_stack(work);
            arch::swap_float_state(saved);
            result
        })
    }

    /// The memory in use.
    pub fn usage(&self) -> Usage {
        self.shared.state.lock().as_ref().map(|state| state.memory.usage()).unwrap_or_default()
    }
}
