//! Keeps the program from noticing that it shares the dynamic loader with the engine.

use std::ffi::{c_char, c_void};
use std::hint::black_box;
use std::sync::OnceLock;

use crate::arch::thread_pointer;

/// From the thread pointer to the word in which glibc 2.34 and later keep what `dlerror` has to say.
static MESSAGE_OFFSET: OnceLock<Option<usize>> = OnceLock::new();

/// Finds that word. This itself discards the calling thread's message, so it is done before any JIT code runs.
pub(crate) fn find_message() {
    MESSAGE_OFFSET.get_or_init(|| {
        let (name, version) = (c"__libc_dlerror_result", c"GLIBC_PRIVATE");
        // SAFETY: both are C strings.
        let address = aside(|| unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), version.as_ptr()) });
        (!address.is_null()).then(|| address.addr().wrapping_sub(thread_pointer()))
    });
}

/// Runs `work`, which calls the loader, and leaves `dlerror` as it was. Any such call would clear the message that the
/// program has yet to fetch, or free the one that it has fetched, and a first call often comes just then.
pub(crate) fn aside<R>(work: impl FnOnce() -> R) -> R {
    let word =
        MESSAGE_OFFSET.get().copied().flatten().map(|offset| thread_pointer().wrapping_add(offset) as *mut usize);
    // SAFETY: libc's thread-locals are at one offset in all threads, and null stands for no message.
    let message = word.map(|word| (word, unsafe { word.replace(0) }));
    let result = work();
    // SAFETY: `dlerror` has no preconditions, and frees a message at the call after the one that gives it.
    unsafe {
        while !libc::dlerror().is_null() {}
        message.into_iter().for_each(|(word, message)| word.write(message));
    }
    result
}

/// What JIT code gets for `name` in place of the loader's own function. For `RTLD_NEXT`, the loader looks at the return
/// address, and refuses one that is in no object that it loaded.
pub(crate) fn stand_in(name: &[u8]) -> Option<usize> {
    unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
        // SAFETY: the arguments are the program's. `black_box` keeps this from being a tail call.
        black_box(unsafe { libc::dlsym(handle, name) })
    }
    unsafe extern "C" fn dlvsym(handle: *mut c_void, name: *const c_char, version: *const c_char) -> *mut c_void {
        // SAFETY: as above.
        black_box(unsafe { libc::dlvsym(handle, name, version) })
    }
    match name {
        b"dlsym" => Some(dlsym as *const () as usize),
        b"dlvsym" => Some(dlvsym as *const () as usize),
        _ => None,
    }
}
