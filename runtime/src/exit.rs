//! Handlers that a module leaves with libc, which must not outlive its code.
//!
//! They go on libc's own lists, under a `__dso_handle` of the module's, so they run in native order among the host's.
//! The module registers them through thunks that add a pointer to its [`Module`] as a fourth argument.

use std::cell::RefCell;
use std::collections::BinaryHeap;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::fork::{self, Lock};
use crate::memory::{Block, Kind};
use crate::{Error, Result, Runtime, arch};

/// A pointer that is only passed on.
type Opaque = usize;
type Destructor = unsafe extern "C-unwind" fn(Opaque);

unsafe extern "C" {
    fn __cxa_atexit(run: unsafe extern "C-unwind" fn(*mut c_void, c_int), pending: *mut c_void, dso: Opaque) -> c_int;
    fn __cxa_at_quick_exit(handler: Opaque, dso: Opaque) -> c_int;
    fn __register_atfork(prepare: Opaque, parent: Opaque, child: Opaque, dso: Opaque) -> c_int;
    fn __cxa_thread_atexit_impl(destructor: Destructor, object: Opaque, dso: Opaque) -> c_int;
}

unsafe extern "C-unwind" {
    fn __cxa_finalize(dso: Opaque);
}

const DSO_HANDLE: &[u8] = b"__dso_handle";

const FUNCTIONS: [(&[u8], *const ()); 8] = [
    (b"atexit", atexit as _),
    (b"on_exit", on_exit as _),
    (b"__cxa_atexit", cxa_atexit as _),
    (b"at_quick_exit", at_quick_exit as _),
    (b"pthread_atfork", pthread_atfork as _),
    (b"__pthread_atfork", pthread_atfork as _),
    (b"__cxa_thread_atexit", thread_atexit as _),
    (b"__cxa_thread_atexit_impl", thread_atexit as _),
];

/// The exit, thread-exit and fork handlers of one module.
///
/// They run when they natively would, or early through [`Self::finalise`]. Dropping this discards those that have not
/// run, and waits for any that another thread is running. It keeps its runtime's memory alive.
pub struct ExitHandlers {
    runtime: Runtime,
    module: Arc<Module>,
    thunks: Block,
}

struct Module {
    dso_handle: Block,
    discarded: AtomicBool,
    /// The exit handlers that have not run, oldest first, each with its place among those of all modules. There is an
    /// entry on libc's list for each, which runs whichever is the newest then.
    pending: Lock<Vec<(u64, Handler)>>,
    /// The process and thread of each handler that is running.
    running: Lock<Vec<(u32, libc::pthread_t)>>,
}

/// An exit handler. It is given the exit status.
type Handler = Box<dyn FnOnce(c_int) + Send>;

struct ThreadDestructor {
    module: Arc<Module>,
    /// `None` once it has run.
    call: Option<(Destructor, Opaque)>,
}

thread_local! {
    /// One for each time that [`run_thread_destructor`] is on libc's list for this thread. It has no destructor of its
    /// own, which would be on that list too.
    static THREAD_DESTRUCTORS: RefCell<ManuallyDrop<Vec<ThreadDestructor>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

impl Runtime {
    /// Makes the handlers of one module. Only a module that uses them needs any.
    pub fn new_exit_handlers(&self) -> Result<ExitHandlers> {
        self.with_state(|state| {
            let dso_handle = state.memory.allocate(Kind::Writable, 8, 8)?;
            let module = Arc::new(Module {
                dso_handle,
                discarded: AtomicBool::new(false),
                pending: Lock::default(),
                running: Lock::default(),
            });
            let thunks = state.memory.add_code(FUNCTIONS.len() * arch::BOUND_CALL_SIZE, 16, |_, bytes| {
                for (thunk, (_, function)) in bytes.chunks_exact_mut(arch::BOUND_CALL_SIZE).zip(FUNCTIONS) {
                    thunk.copy_from_slice(&arch::bound_call(function as usize, Arc::as_ptr(&module) as usize));
                }
                Ok(())
            });
            let (thunks, ()) = thunks.inspect_err(|_| state.memory.free(dso_handle))?;
            Ok(ExitHandlers { runtime: Runtime { shared: self.shared.clone() }, module, thunks })
        })
    }
}

impl ExitHandlers {
    /// Whether a module's references to `name` must go to [`Self::address`], not to the host.
    pub fn defines(name: &[u8]) -> bool {
        name == DSO_HANDLE || FUNCTIONS.iter().any(|&(function, _)| function == name)
    }

    /// The module's own `name`, which is [near](Runtime::is_near).
    pub fn address(&self, name: &[u8]) -> Option<usize> {
        if name == DSO_HANDLE {
            return Some(self.module.dso_handle.start);
        }
        let index = FUNCTIONS.iter().position(|&(function, _)| function == name)?;
        Some(self.thunks.start + index * arch::BOUND_CALL_SIZE)
    }

    /// Adds a handler, as the module's `atexit` would.
    pub fn at_exit(&self, handler: impl FnOnce() + Send + 'static) -> Result<()> {
        match at_exit(self.module.clone(), |_| handler()) {
            0 => Ok(()),
            _ => Err(Error::System { action: "register an exit handler", errno: libc::ENOMEM }),
        }
    }

    /// Runs the thread-local destructors of some modules for the calling thread and then their exit handlers, newest
    /// first, and removes their quick-exit and fork handlers.
    ///
    /// # Safety
    ///
    /// This runs the modules' code, which must still be there.
    pub unsafe fn finalise(modules: &[&Self]) {
        let is_theirs = |entry: &&mut ThreadDestructor| modules.iter().any(|it| Arc::ptr_eq(&entry.module, &it.module));
        let newest = |list: &mut ManuallyDrop<Vec<ThreadDestructor>>| {
            list.iter_mut().rev().filter(|entry| entry.call.is_some()).find(is_theirs)?.call.take()
        };
        while let Some((destructor, object)) = THREAD_DESTRUCTORS.with_borrow_mut(newest) {
            // SAFETY: the module asked for this call, and the caller vouches for its code.
            unsafe { destructor(object) };
        }
        let next_of = |index: usize| Some((modules[index].module.pending.lock().last()?.0, index));
        let mut queue: BinaryHeap<_> = (0..modules.len()).filter_map(next_of).collect();
        while let Some((_, index)) = queue.pop() {
            modules[index].module.run_newest(0);
            queue.extend(next_of(index));
        }
        for handlers in modules {
            // SAFETY: as above. The handle is not null, so no other module's handlers run.
            unsafe { __cxa_finalize(handlers.module.dso_handle.start) };
        }
    }

    /// Says that a handler which this thread was running has been left by an escape, so that nobody waits for it.
    pub fn note_abandoned(&self) {
        self.module.running.lock().retain(|&thread| thread != this_thread());
    }
}

impl Drop for ExitHandlers {
    fn drop(&mut self) {
        self.module.discarded.store(true, SeqCst);
        // SAFETY: the handlers that this takes off libc's list now do nothing.
        unsafe { __cxa_finalize(self.module.dso_handle.start) };
        let (process, thread) = this_thread();
        while self.module.running.lock().iter().any(|other| other.0 == process && other.1 != thread) {
            fork::pause();
        }
        self.runtime.with_existing_state(|state| {
            state.memory.free(self.thunks);
            state.memory.free(self.module.dso_handle);
        });
    }
}

/// Set when `exit(0)` calls a handler. That may be how libc ends a process whose last thread has ended.
static MAY_BE_LAST_THREAD: AtomicBool = AtomicBool::new(false);

/// Called before any work that may start a thread. Once libc has counted no threads left, the next one to end looks like
/// the last again, and calls `exit` in the midst of the first. One that never ends prevents that.
pub(crate) fn outlast_other_threads() {
    static IS_STARTED: AtomicBool = AtomicBool::new(false);
    extern "C" fn stay(_: *mut c_void) -> *mut c_void {
        loop {
            // SAFETY: has no preconditions.
            unsafe { libc::pause() };
        }
    }
    if MAY_BE_LAST_THREAD.load(SeqCst) && !IS_STARTED.swap(true, SeqCst) {
        // SAFETY: the thread uses nothing, and inherits the caller's blocked signals.
        unsafe { libc::pthread_create(&mut 0, std::ptr::null(), stay, std::ptr::null_mut()) };
    }
}

fn this_thread() -> (u32, libc::pthread_t) {
    // SAFETY: has no preconditions.
    (std::process::id(), unsafe { libc::pthread_self() })
}

impl Module {
    fn run_newest(&self, status: c_int) {
        let newest = self.pending.lock().pop();
        if let Some((_, handler)) = newest {
            self.run(|| handler(status));
        }
    }

    /// Runs one of the module's handlers, unless they are discarded.
    fn run(&self, handler: impl FnOnce()) {
        struct Running<'a>(&'a Module, (u32, libc::pthread_t));
        impl Drop for Running<'_> {
            fn drop(&mut self) {
                let mut running = self.0.running.lock();
                if let Some(index) = running.iter().position(|&thread| thread == self.1) {
                    running.swap_remove(index);
                }
            }
        }
        let running = Running(self, this_thread());
        self.running.lock().push(running.1);
        if !self.discarded.load(SeqCst) {
            handler();
        }
    }
}

/// The module that a thunk points to.
#[repr(transparent)]
struct Caller(*const Module);

impl Caller {
    fn module(&self) -> Arc<Module> {
        // SAFETY: only thunks make a `Caller`, from an `Arc` that their `ExitHandlers` holds for as long as they exist.
        unsafe {
            Arc::increment_strong_count(self.0);
            Arc::from_raw(self.0)
        }
    }
}

fn at_exit(module: Arc<Module>, handler: impl FnOnce(c_int) + Send + 'static) -> c_int {
    static REGISTERED: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C-unwind" fn run(module: *mut c_void, status: c_int) {
        // SAFETY: libc passes each reference back once.
        let module = unsafe { Arc::from_raw(module.cast::<Module>()) };
        if status == 0 && !module.discarded.load(SeqCst) && !module.pending.lock().is_empty() {
            MAY_BE_LAST_THREAD.store(true, SeqCst);
        }
        module.run_newest(status);
    }
    let (mut pending, reference) = (module.pending.lock(), Arc::into_raw(module.clone()));
    // SAFETY: glibc calls `run` with the argument and the exit status, and holds no lock then. If it refuses, the
    // reference is still ours.
    unsafe {
        let status = __cxa_atexit(run, reference.cast_mut().cast(), module.dso_handle.start);
        match status {
            0 => pending.push((REGISTERED.fetch_add(1, SeqCst), Box::new(handler))),
            _ => drop(Arc::from_raw(reference)),
        }
        status
    }
}

extern "C" fn atexit(handler: extern "C-unwind" fn(), _: Opaque, _: Opaque, caller: Caller) -> c_int {
    at_exit(caller.module(), move |_| handler())
}

extern "C" fn on_exit(
    handler: extern "C-unwind" fn(c_int, Opaque),
    argument: Opaque,
    _: Opaque,
    caller: Caller,
) -> c_int {
    at_exit(caller.module(), move |status| handler(status, argument))
}

extern "C" fn cxa_atexit(handler: extern "C-unwind" fn(Opaque), object: Opaque, _dso: Opaque, caller: Caller) -> c_int {
    at_exit(caller.module(), move |_| handler(object))
}

extern "C" fn at_quick_exit(handler: Opaque, _: Opaque, _: Opaque, caller: Caller) -> c_int {
    // SAFETY: this is the call that libc_nonshared.a makes.
    unsafe { __cxa_at_quick_exit(handler, caller.module().dso_handle.start) }
}

extern "C" fn pthread_atfork(prepare: Opaque, parent: Opaque, child: Opaque, caller: Caller) -> c_int {
    // SAFETY: this is the call that libc_nonshared.a makes.
    unsafe { __register_atfork(prepare, parent, child, caller.module().dso_handle.start) }
}

extern "C" fn thread_atexit(destructor: Destructor, object: Opaque, _dso: Opaque, caller: Caller) -> c_int {
    let entry = ThreadDestructor { module: caller.module(), call: Some((destructor, object)) };
    let is_spent = |entry: &&mut ThreadDestructor| entry.call.is_none() || entry.module.discarded.load(SeqCst);
    THREAD_DESTRUCTORS.with_borrow_mut(|list| {
        // Nothing can be taken off libc's list. Reusing spent places keeps it short while modules come and go.
        if let Some(spent) = list.iter_mut().rev().take_while(is_spent).last() {
            *spent = entry;
            return 0;
        }
        list.push(entry);
        // SAFETY: the last argument is an address in this library, which libc then keeps loaded.
        unsafe { __cxa_thread_atexit_impl(run_thread_destructor, 0, run_thread_destructor as *const () as usize) }
    })
}

unsafe extern "C-unwind" fn run_thread_destructor(_: Opaque) {
    let newest = THREAD_DESTRUCTORS.with_borrow_mut(|list| {
        let newest = list.pop();
        if list.is_empty() {
            list.shrink_to_fit();
        }
        newest
    });
    if let Some(ThreadDestructor { module, call: Some((destructor, object)) }) = newest {
        // SAFETY: the module asked for this call, and its code stays until its handlers are discarded.
        module.run(|| unsafe { destructor(object) });
    }
}
