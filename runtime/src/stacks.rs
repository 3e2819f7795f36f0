//! The engine's own stacks, on which it compiles however little stack the caller has.

use std::ffi::c_void;

use crate::fork::Lock;
use crate::memory::{Mapping, Protection, page_size};
use crate::thread_state::Uninterrupted;
use crate::{Error, Result, arch, checked, exit};

/// Inaccessible bytes below each stack: one page of the largest size.
const GUARD: usize = 64 << 10;
/// A burst of threads or deep nesting does not keep its stacks for ever.
const MAX_IDLE: usize = 16;

/// A pool of stacks. Each use takes one for itself, so nested uses and coroutines need no special care.
pub(crate) struct Stacks {
    size: usize,
    idle: Lock<Vec<Mapping>>,
}

impl Stacks {
    pub(crate) fn new(size: usize) -> Self {
        Stacks { size, idle: Lock::default() }
    }

    /// Runs `work` on a stack of the pool, with signals held back.
    pub(crate) fn run<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        let _quiet = Uninterrupted::new();
        exit::outlast_other_threads();
        let idle = self.idle.lock().pop();
        let stack = idle.map_or_else(|| self.map(), Ok)?;
        let result = checked::hidden(|| run_on(&stack, work));
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE {
            idle.push(stack);
        }
        Ok(result)
    }

    fn map(&self) -> Result<Mapping> {
        let len = self.size.max(GUARD).checked_next_multiple_of(page_size()).and_then(|size| size.checked_add(GUARD));
        let stack = Mapping::private(len.ok_or(Error::Layout { size: self.size, align: 16 })?, Protection::Write)?;
        stack.avoid_huge_pages();
        stack.protect(GUARD, Protection::None)?;
        Ok(stack)
    }
}

fn run_on<R>(stack: &Mapping, work: impl FnOnce() -> R) -> R {
    let mut call = Call::new(work);
    // SAFETY: nothing else uses the stack, its end is page-aligned, and `call` outlives the call.
    unsafe { arch::call_on_stack(call.argument(), call.entry(), stack.range().end) };
    call.result().expect("the closure has returned")
}

/// A function that assembly code calls with one pointer.
pub(crate) type Entry = unsafe extern "C-unwind" fn(*mut c_void);

/// A closure and its result, in a form that assembly code can call.
pub(crate) struct Call<F, R> {
    work: Option<F>,
    result: Option<R>,
}

impl<F: FnOnce() -> R, R> Call<F, R> {
    pub(crate) fn new(work: F) -> Self {
        Call { work: Some(work), result: None }
    }

    pub(crate) fn argument(&mut self) -> *mut c_void {
        std::ptr::from_mut(self).cast()
    }

    /// The function to call with [`Self::argument`].
    pub(crate) fn entry(&self) -> Entry {
        Self::run
    }

    pub(crate) fn result(self) -> Option<R> {
        self.result
    }

    unsafe extern "C-unwind" fn run(call: *mut c_void) {
        // SAFETY: the caller passes `argument()` of a `Call` that is still in place.
        let call = unsafe { &mut *call.cast::<Self>() };
        call.result = call.work.take().map(|work| work());
    }
}
