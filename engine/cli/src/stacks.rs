//! Larger stacks for the program. Code that is compiled cheaply has frames of two to four times the native size, and a
//! recursion that fits natively must fit here too. Only the pages that are touched take memory.

use std::mem::MaybeUninit;

const GROWTH: u64 = 8;
/// The kernel keeps at least 128 MiB free below the main stack, whatever the limit was when the process began.
const MOST: u64 = 120 << 20;

unsafe extern "C" {
    fn pthread_setattr_default_np(attributes: *const libc::pthread_attr_t) -> libc::c_int;
}

/// Raises the limit of the main stack, and the size of threads that ask for none. If the system refuses, they stay.
pub(crate) fn enlarge() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    let mut attributes = MaybeUninit::uninit();
    // SAFETY: each call gets a pointer to a local of the right type, and `attributes` is initialised before its use.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_STACK, &mut limit) != 0 || limit.rlim_cur >= MOST {
            return;
        }
        let size = (limit.rlim_cur * GROWTH).min(MOST);
        libc::setrlimit(libc::RLIMIT_STACK, &libc::rlimit { rlim_cur: size.min(limit.rlim_max), ..limit });
        if libc::pthread_attr_init(attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), size as usize);
            pthread_setattr_default_np(attributes.as_ptr());
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
}
