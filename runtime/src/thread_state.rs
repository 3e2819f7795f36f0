//! Guards that hide the runtime's work from the thread that it borrows.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}
const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// The signals that report a fault of the thread itself. The kernel kills a thread that has blocked one.
const FAULTS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

/// Whether a signal reports a fault of the thread itself, and so does not come at just any moment.
pub fn is_fault(signal: c_int) -> bool {
    FAULTS.contains(&signal)
}

/// Holds back asynchronous signals and cancellation until dropped.
pub(crate) struct Uninterrupted {
    mask: libc::sigset_t,
    cancel_state: c_int,
}

impl Uninterrupted {
    pub(crate) fn new() -> Self {
        let mut blocked = MaybeUninit::uninit();
        let mut mask = MaybeUninit::zeroed();
        let mut cancel_state = 0;
        // SAFETY: every pointer is to a local. `sigfillset` initialises `blocked`, and zeroes are a valid `mask`.
        unsafe {
            libc::sigfillset(blocked.as_mut_ptr());
            for signal in FAULTS {
                libc::sigdelset(blocked.as_mut_ptr(), signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), mask.as_mut_ptr());
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state);
            Uninterrupted { mask: mask.assume_init(), cancel_state }
        }
    }
}

impl Drop for Uninterrupted {
    fn drop(&mut self) {
        // SAFETY: both values are ones that libc gave us.
        unsafe {
            pthread_setcancelstate(self.cancel_state, &mut 0);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut());
        }
    }
}

/// Runs `work`, and leaves `errno` as it was.
pub(crate) fn keeping_errno<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: libc's pointer is valid for as long as the thread lives.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}
