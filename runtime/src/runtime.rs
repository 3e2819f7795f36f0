//! The [`Runtime`]: one engine's memory, stubs and thread-locals behind one lock.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use crate::first_call::Handler;
use crate::fork::{self, Lock};
use crate::frozen::Frozen;
use crate::memory::{Block, CodeBlock, Kind, MAX_ADDRESS_SPACE, Memory};
use crate::relocate::Plan;
use crate::stacks::Stacks;
use crate::stubs::Stubs;
use crate::thread_state::keeping_errno;
use crate::tls::ThreadLocals;
use crate::unwind::{FunctionMap, SharedRules, fold_fragment};
use crate::{Backing, Error, FirstCall, Located, Relocation, Result, Resume, Shortcut, Stub, Usage, arch, loader};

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

/// A compiled function, ready for [`Runtime::place`].
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// The code, which is entered at its first byte, and then its tables.
    pub bytes: &'a [u8],
    /// A power of two. At least 16 is given.
    pub align: usize,
    /// The references in `bytes` to other things.
    pub relocations: &'a [Relocation],
    /// The offset of its `.eh_frame` fragment: one CIE, one FDE for the code, and a zero length. The FDE's pointers
    /// to the code and the LSDA must be encoded as `DW_EH_PE_pcrel | DW_EH_PE_sdata4`. Without a fragment, unwinding
    /// stops at the function.
    pub eh_frame: Option<usize>,
    /// What [`Runtime::locate`] reports for it.
    pub token: u64,
}

/// What counts the calls of a function, in a few instructions that have no frame.
#[derive(Clone, Copy, Debug)]
pub struct CallCounter {
    /// The address of the 32-bit count, which must be [near](Runtime::is_near).
    pub word: usize,
    /// A call that leaves none of these bits set in the count reaches the handler, as a first call of `stub` does.
    pub mask: u32,
    /// The function's stub.
    pub stub: Stub,
}

/// A placed function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code(pub(crate) CodeBlock);

impl Code {
    /// The address of its first byte.
    pub fn address(self) -> usize {
        self.0.start
    }
}

/// What the program may do with data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Read and write it.
    Writable,
    /// Read it. A write faults.
    ReadOnly,
    /// Read it and run it. A write faults.
    Executable,
}

/// A variable, a constant, or the room of [`NativeCode`](crate::NativeCode).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Data {
    block: Block,
    size: usize,
    /// Where it starts in the block, if it is only a part of other data.
    part: Option<usize>,
}

impl Data {
    pub(crate) fn whole(block: Block, size: usize) -> Self {
        Self { block, size, part: None }
    }

    /// A handle to a writable variable of the host's. Freeing it does nothing.
    pub fn foreign(address: usize, size: usize) -> Self {
        Self { block: Block::foreign(address), size, part: Some(0) }
    }

    /// A handle to some of its bytes, if it has them. Freeing that does nothing.
    pub fn part(self, bytes: std::ops::Range<usize>) -> Option<Self> {
        let size = bytes.end.checked_sub(bytes.start).filter(|_| bytes.end <= self.size)?;
        Some(Self { size, part: Some(self.part.unwrap_or(0) + bytes.start), ..self })
    }

    /// The address of its first byte. Parts aside, no other live data has the same, even if its size is zero.
    pub fn address(self) -> usize {
        self.block.start + self.part.unwrap_or(0)
    }

    /// The size that it was allocated with.
    pub fn size(self) -> usize {
        self.size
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
    stubs: Stubs,
    shared_rules: SharedRules,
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

    /// Makes a stub whose calls reach the handler, with `token`, until its slot is set.
    pub fn new_stub(&self, token: u64) -> Result<Stub> {
        self.new_aligned_stub(token, 1)
    }

    /// The same, at an address that is a multiple of the power of two `align`.
    pub fn new_aligned_stub(&self, token: u64, align: usize) -> Result<Stub> {
        let align = crate::memory::layout(0, align)?.align();
        self.with_state(|state| state.stubs.allocate(&self.shared, &mut state.memory, token, align))
    }

    /// The token of the stub at `address`, which may be any number. For a stub that has been freed, it is out of date.
    pub fn stub_token(&self, address: usize) -> Option<u64> {
        self.with_state(|state| Ok(state.stubs.token(address))).ok()?
    }

    /// Makes a slot, and a [near](Self::is_near) address, for a function that may be far away.
    pub fn host_stub(&self, function: usize) -> Result<Stub> {
        // SAFETY: the stub is new.
        self.new_stub(u64::MAX).inspect(|stub| unsafe { stub.point_at(function) })
    }

    /// Sends all later calls of `stub` to `code`. Other threads may be calling it.
    ///
    /// # Safety
    ///
    /// `stub` must be live.
    pub unsafe fn set_slot(&self, stub: Stub, code: usize) {
        // SAFETY: the stub's runtime is `self`.
        unsafe { self.shared.frozen.point(stub, code) }
    }

    /// Sends all later calls of `stub` to the handler again.
    ///
    /// # Safety
    ///
    /// `stub` must be live, and come from [`Self::new_stub`].
    pub unsafe fn reset_slot(&self, stub: Stub) {
        // SAFETY: the stub's runtime is `self`.
        unsafe { self.set_slot(stub, stub.lazy_entry()) }
    }

    /// Frees a stub and its slot, but not the code that the slot points to.
    ///
    /// # Safety
    ///
    /// `stub` must be live, and never be called again.
    pub unsafe fn free_stub(&self, stub: Stub) {
        // SAFETY: the stub's runtime is `self`.
        unsafe { stub.point_at(0) };
        self.with_existing_state(|state| state.stubs.free(stub));
    }

    /// Copies a function into executable memory, relocates it, and makes it known to the unwinder and to
    /// [`Self::locate`]. On return any thread can run it, and will see the data that was written before.
    pub fn place(&self, function: &Function) -> Result<Code> {
        self.place_with_counter(function, None).map(|(code, _)| code)
    }

    /// The same, and gives the offset at which calls should enter: that of the code that counts them, or else 0.
    pub fn place_with_counter(&self, function: &Function, counter: Option<CallCounter>) -> Result<(Code, u32)> {
        self.with_state(|State { memory, shared_rules, .. }| {
            let shared = shared_rules.find(function, memory)?;
            let bytes = &function.bytes[..shared.and(function.eh_frame).unwrap_or(function.bytes.len())];
            let plan = Plan::for_code(bytes, function.relocations, memory.near());
            let entry = counter.map_or(0, |_| plan.len().next_multiple_of(arch::COUNTING_ENTRY_ALIGN));
            let len = counter.map_or(plan.len(), |_| entry + arch::COUNTING_ENTRY_SIZE);
            let (block, unwind) = memory.add_code(len, function.align, |address, bytes| {
                if let Some(CallCounter { word, mask, stub }) = counter {
                    let counting = arch::counting_entry(address + entry, word, mask, address, stub.lazy_entry());
                    bytes[entry..].copy_from_slice(&counting);
                }
                let bytes = &mut bytes[..plan.len()];
                plan.write(address, bytes)?;
                let own = || function.eh_frame.map(|offset| fold_fragment(bytes, address, offset));
                shared.map(Ok).or_else(own).transpose()
            })?;
            if let Some(table) = self.shared.functions.table_of(block.start) {
                table.publish(Located { start: block.start, len: bytes.len(), token: function.token }, unwind);
            }
            Ok((Code(block.into()), entry as u32))
        })
    }

    /// Frees a function and its unwind entry.
    ///
    /// # Safety
    ///
    /// `code` must be live, on no thread's stack, and never be entered again.
    pub unsafe fn free_code(&self, code: Code) {
        self.with_existing_state(|state| state.memory.free(code.0.into()));
    }

    /// The placed function that holds `address`. Takes no lock, and is async-signal-safe.
    pub fn locate(&self, address: usize) -> Option<Located> {
        self.shared.functions.table_of(address)?.locate(address)
    }

    /// The same for what a slot points to, which may be the code that counts a function's calls.
    pub fn locate_entry(&self, address: usize) -> Option<Located> {
        self.shared.functions.table_of(address)?.function_before(address)
    }

    /// Allocates zeroed data. It is [near](Self::is_near) unless it would take the reserved range past half full and
    /// is at least 128 KiB large.
    pub fn new_data(&self, size: usize, align: usize, access: Access) -> Result<Data> {
        let block = self.with_state(|State { memory, .. }| match access {
            Access::Writable => memory.allocate(Kind::Writable, size, align),
            Access::ReadOnly => memory.allocate(Kind::ReadOnly, size, align),
            Access::Executable => {
                let zero = |_, bytes: &mut [u8]| {
                    bytes.fill(0);
                    Ok(())
                };
                memory.add_code(size, align, zero).map(|(block, ())| block)
            }
        });
        Ok(Data::whole(block?, size))
    }

    /// Writes `bytes` at `offset` in `data`, even if it is read-only, and applies `relocations` to them.
    /// After a failure the part written to is unspecified.
    ///
    /// # Safety
    ///
    /// `data` must be live, and nothing else may be using that part of it.
    pub unsafe fn write_data(&self, data: Data, offset: usize, bytes: &[u8], relocations: &[Relocation]) -> Result<()> {
        if offset > data.size || bytes.len() > data.size - offset {
            return Err(Error::OutOfBounds { size: data.size });
        }
        let (start, plan) = (data.address() + offset, Plan::for_data(bytes, relocations));
        if bytes.is_empty() {
            return plan.write(start, &mut []);
        }
        if data.block.kind == Kind::Writable {
            // SAFETY: the range lies in the data, and the caller vouches for the rest.
            return plan.write(start, unsafe { std::slice::from_raw_parts_mut(start as *mut u8, bytes.len()) });
        }
        let (kind, range) = (data.block.kind, start..start + bytes.len());
        // SAFETY: the range lies in the block, and the caller vouches for the rest.
        self.with_state(|state| unsafe { state.memory.write(kind, range.clone(), |out| plan.write(start, out)) })?;
        if kind == Kind::Code { arch::synchronise_code(range) } else { Ok(()) }
    }

    /// Frees data.
    ///
    /// # Safety
    ///
    /// `data` must be live, and never be used again.
    pub unsafe fn free_data(&self, data: Data) {
        if data.part.is_none() {
            self.with_existing_state(|state| state.memory.free(data.block));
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
