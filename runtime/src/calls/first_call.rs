//! What happens between the trampoline, which saves the registers, and the linker's handler.

use std::any::Any;
use std::sync::atomic::AtomicUsize;

use super::{checked, stubs};
use crate::thread_state::keeping_errno;

/// A call that reached a stub whose slot is not set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FirstCall {
    /// The token that the stub was made with.
    pub token: u64,
    /// Where the call returns to, which tells who made it.
    pub return_address: usize,
    /// Whether there is a [`checked_call`](crate::checked_call) to escape to.
    pub checked: bool,
}

/// How a first call goes on.
#[derive(Debug)]
pub enum Resume {
    /// At this address, with the caller's arguments. The slot stays as the handler left it.
    Jump(usize),
    /// By making the innermost checked call return this error. If there is none, the process aborts.
    Escape(Box<dyn Any + Send>),
}

pub(crate) type Handler = dyn Fn(FirstCall) -> Resume + Send + Sync;

/// Sees a call before the handler does, and gets the slot. If it gives an address, the call goes on there. It runs on the
/// caller's stack, perhaps in a signal handler, so it must neither lock nor allocate.
pub type Shortcut = Box<dyn Fn(&AtomicUsize) -> Option<usize> + Send + Sync>;

/// Returns the address that the trampoline jumps to.
///
/// # Safety
///
/// `slot` must be that of a live stub.
pub(crate) unsafe extern "C" fn first_call(slot: usize, return_address: usize) -> usize {
    let resume = keeping_errno(|| {
        // SAFETY: the stub is live, and so is the runtime that owns it.
        let (runtime, token) = unsafe { stubs::identify(slot) };
        // SAFETY: as above.
        let slot = unsafe { AtomicUsize::from_ptr(slot as *mut usize) };
        if let Some(address) = runtime.shortcut.get().and_then(|shortcut| shortcut(slot)) {
            return Resume::Jump(address);
        }
        let call = FirstCall { token, return_address, checked: checked::is_active() };
        let handle = || (runtime.handler)(call);
        // With no memory for a stack, the caller's own is the only chance to compile or to report the failure.
        runtime.stacks.run(handle).unwrap_or_else(|_| checked::hidden(handle))
    });
    match resume {
        Resume::Jump(address) => address,
        // SAFETY: this frame and the trampoline's own nothing.
        Resume::Escape(payload) => unsafe { checked::escape(payload) },
    }
}
