//! Checked calls: a way back to the host when a first call cannot be compiled.
//!
//! The way back is a jump, not an exception. The frames between may be `nounwind`, or may catch everything and go on.

use std::any::Any;
use std::cell::Cell;
use std::ptr;

use super::stacks::run_closure;
use crate::arch;
use crate::error::fatal;

type Payload = Box<dyn Any + Send>;

struct Landing {
    stack_pointer: Cell<usize>,
    payload: Cell<Option<Payload>>,
}

thread_local! {
    static INNERMOST: Cell<*const Landing> = const { Cell::new(ptr::null()) };
}

/// Runs `call`, or returns the payload with which a first call beneath it [escapes](crate::Resume::Escape).
///
/// Panics and exceptions pass through. An escape never crosses an engine stack: a callback that runs on one needs a
/// checked call of its own.
///
/// # Safety
///
/// An escape abandons every frame between, the closure's included, as `longjmp` does, and they must tolerate that.
/// `call` must not be left by `longjmp`, nor suspended while other code on this thread makes first calls.
pub unsafe fn checked_call<R>(call: impl FnOnce() -> R) -> Result<R, Box<dyn Any + Send>> {
    let landing = Landing { stack_pointer: Cell::new(0), payload: Cell::new(None) };
    let (mut call, mut result) = (Some(call), None);
    let mut work: &mut dyn FnMut() = &mut || result = call.take().map(|call| call());
    with_innermost(&landing, || {
        // SAFETY: `work` is what `run_closure` expects, and `landing` outlives the call.
        unsafe { arch::call_with_landing((&raw mut work).cast(), run_closure, landing.stack_pointer.as_ptr()) }
    });
    result.ok_or_else(|| landing.payload.take().expect("a call that did not return has escaped"))
}

/// Whether [`escape`] has somewhere to go.
pub(super) fn is_active() -> bool {
    !INNERMOST.get().is_null()
}

/// Runs `work`, whose frames must not be abandoned, out of sight of the checked calls around it.
pub(super) fn hidden<R>(work: impl FnOnce() -> R) -> R {
    with_innermost(ptr::null(), work)
}

/// Makes the innermost checked call return `payload`.
///
/// # Safety
///
/// The runtime's own frames beneath that call must own nothing.
pub(super) unsafe fn escape(payload: Payload) -> ! {
    // SAFETY: a landing is the innermost only while its `checked_call` is on the stack.
    let Some(landing) = (unsafe { INNERMOST.get().as_ref() }) else {
        fatal("a first call failed outside any checked call")
    };
    landing.payload.set(Some(payload));
    // SAFETY: `call_with_landing` stored the stack pointer and has not returned.
    unsafe { arch::land(landing.stack_pointer.get()) }
}

fn with_innermost<R>(landing: *const Landing, work: impl FnOnce() -> R) -> R {
    struct Restore(*const Landing);
    impl Drop for Restore {
        fn drop(&mut self) {
            INNERMOST.set(self.0);
        }
    }
    let _restore = Restore(INNERMOST.replace(landing));
    work()
}
