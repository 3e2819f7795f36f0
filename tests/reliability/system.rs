//! Definitions of libc's functions that count calls and make some of them fail.
//!
//! The linker binds this program's own calls to these, and the engine is a part of it. So the product has no hook.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{LazyLock, Mutex};

/// What the engine asks of the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    /// `mmap` or `mremap`, with the protection if that is new.
    Map(c_int),
    Protect(c_int),
    StartThread,
    /// Making, opening or renaming, in order to write.
    Prepare,
    Write,
}

pub(crate) enum Answer {
    Grant,
    Refuse(c_int),
    /// Of a write, half the bytes go through, and then this is called.
    Half(fn()),
}

type Judge = Box<dyn FnMut(Request) -> Answer + Send>;

static JUDGE: Mutex<Option<Judge>> = Mutex::new(None);
/// How many unwind tables are registered.
pub(crate) static UNWIND_TABLES: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    /// The standard library maps and protects a signal stack for each thread, and aborts if it cannot.
    static IS_FOR_STD: Cell<bool> = const { Cell::new(false) };
}

/// Has `judge` answer the requests of all threads from now on.
pub(crate) fn intercept(judge: impl FnMut(Request) -> Answer + Send + 'static) {
    *JUDGE.lock().unwrap() = Some(Box::new(judge));
}

pub(crate) fn stop_intercepting() {
    *JUDGE.lock().unwrap() = None;
}

fn ask(request: Request) -> Answer {
    let answer = JUDGE.lock().unwrap().as_mut().map_or(Answer::Grant, |judge| judge(request));
    if let Answer::Refuse(errno) = answer {
        unsafe { *libc::__errno_location() = errno };
    }
    answer
}

fn refuses(request: Request) -> bool {
    matches!(ask(request), Answer::Refuse(_))
}

/// Defines a function whose body can call the real one as `$real`.
macro_rules! interpose {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty = |$real:ident| $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $ty),*) -> $result {
            type Real = extern "C" fn($($ty),*) -> $result;
            static REAL: LazyLock<Real> = LazyLock::new(|| unsafe {
                let name = concat!(stringify!($name), "\0");
                std::mem::transmute::<*mut c_void, Real>(libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()))
            });
            let $real = *REAL;
            $body
        }
    )*};
}

interpose! {
    fn mmap(at: usize, len: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> isize = |real| {
        IS_FOR_STD.set(flags & libc::MAP_STACK != 0);
        let fails = !IS_FOR_STD.get() && refuses(Request::Map(protection));
        if fails { -1 } else { real(at, len, protection, flags, file, offset) }
    };
    fn mremap(at: usize, len: usize, new_len: usize, flags: c_int, to: usize) -> isize = |real| {
        if refuses(Request::Map(0)) { -1 } else { real(at, len, new_len, flags, to) }
    };
    fn mprotect(at: usize, len: usize, protection: c_int) -> c_int = |real| {
        if !IS_FOR_STD.take() && refuses(Request::Protect(protection)) { -1 } else { real(at, len, protection) }
    };
    fn pthread_create(thread: usize, attributes: usize, start: usize, argument: usize) -> c_int = |real| {
        if refuses(Request::StartThread) { libc::EAGAIN } else { real(thread, attributes, start, argument) }
    };
    fn mkdir(path: *const c_char, mode: u32) -> c_int = |real| {
        if refuses(Request::Prepare) { -1 } else { real(path, mode) }
    };
    fn open64(path: *const c_char, flags: c_int, mode: u32) -> c_int = |real| {
        if flags & libc::O_ACCMODE != libc::O_RDONLY && refuses(Request::Prepare) { -1 } else { real(path, flags, mode) }
    };
    fn rename(from: *const c_char, to: *const c_char) -> c_int = |real| {
        if refuses(Request::Prepare) { -1 } else { real(from, to) }
    };
    fn write(file: c_int, bytes: usize, len: usize) -> isize = |real| {
        if file <= 2 { real(file, bytes, len) } else { write_some(len, |len| real(file, bytes, len)) }
    };
    fn pwrite64(file: c_int, bytes: usize, len: usize, offset: i64) -> isize = |real| {
        write_some(len, |len| real(file, bytes, len, offset))
    };
    fn __register_frame(table: usize) -> () = |real| {
        UNWIND_TABLES.fetch_add(1, SeqCst);
        real(table)
    };
    fn __deregister_frame(table: usize) -> () = |real| {
        UNWIND_TABLES.fetch_sub(1, SeqCst);
        real(table)
    };
}

fn write_some(len: usize, write: impl FnOnce(usize) -> isize) -> isize {
    match ask(Request::Write) {
        Answer::Grant => write(len),
        Answer::Refuse(_) => -1,
        Answer::Half(then) => {
            let written = write(len.div_ceil(2));
            then();
            written
        }
    }
}
