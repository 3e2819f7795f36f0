//! The engine's own stacks, on which it compiles however little stack the caller has.

use std::ffi::c_void;

use super::checked;
use crate::fork::Lock;
use crate::memory::{Mapping, Protection, page_size};
use crate::thread_state::Uninterrupted;
use crate::{Error, Result, arch, exit};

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
        let (mut work, mut result) = (Some(work), None);
        self.switch(&mut || result = work.take().map(|work| work()))?;
        Ok(result.expect("the closure has returned"))
    }

    fn switch(&self, mut work: &mut dyn FnMut()) -> Result<()> {
        let _quiet = Uninterrupted::new();
        exit::outlast_other_threads();
        let idle = self.idle.lock().pop();
        let stack = idle.map_or_else(|| self.map(), Ok)?;
        // SAFETY: nothing else uses the stack, its end is page-aligned, and `work` is what `run_closure` expects.
        checked::hidden(|| unsafe { arch::call_on_stack((&raw mut work).cast(), run_closure, stack.range().end) });
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE {
            idle.push(stack);
        }
        Ok(())
    }

    fn map(&self) -> Result<Mapping> {
        let len = self.size.max(GUARD).checked_next_multiple_of(page_size()).and_then(|size| size.checked_add(GUARD));
        let stack = Mapping::private(len.ok_or(Error::Layout { size: self.size, align: 16 })?, Protection::Write)?;
        stack.avoid_huge_pages();
        stack.protect(GUARD, Protection::None)?;
        Ok(stack)
    }
}

/// A function that assembly code calls with one pointer.
pub(crate) type Entry = unsafe extern "C-unwind" fn(*mut c_void);

/// The [`Entry`] that runs a closure.
///
/// # Safety
///
/// `work` must point to a `&mut dyn FnMut()`.
pub(super) unsafe extern "C-unwind" fn run_closure(work: *mut c_void) {
    // SAFETY: the caller's promise.
    unsafe { (*work.cast::<&mut dyn FnMut()>())() }
}
