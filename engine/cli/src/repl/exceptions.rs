//! Catches the C++ exceptions that leave a `:call`.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use hotlink::{Engine, Options, Result, demangle};

use crate::errors::mistake;

type Attempt = unsafe extern "C-unwind" fn(
    extern "C-unwind" fn(&mut Frame<'_>),
    unsafe extern "C" fn(&mut Frame<'_>, *const c_char, *const c_char),
    &mut Frame<'_>,
);

struct Frame<'a> {
    work: &'a mut dyn FnMut(),
    thrown: String,
}

/// Rust cannot catch them, so this is LLVM text. It has an engine to itself, which keeps it out of the user's symbols and
/// statistics. Without a C++ runtime there is none.
fn catcher() -> Option<Attempt> {
    static CATCHER: OnceLock<Option<Attempt>> = OnceLock::new();
    *CATCHER.get_or_init(|| {
        let engine = Box::leak(Box::new(Engine::with_options(Options::new().worker_threads(0))));
        engine
            .add_text("exceptions.ll", include_str!("exceptions.ll"))
            .and_then(|_| engine.prepare(["attempt"]))
            .ok()?;
        // SAFETY: the module has no constructors, and the function has this type.
        unsafe { Some(std::mem::transmute::<*mut c_void, Attempt>(engine.lookup("attempt").ok()?.address())) }
    })
}

/// `name` is what `work` calls.
pub(super) fn catching<T>(name: impl std::fmt::Display, mut work: impl FnMut() -> T) -> Result<T> {
    let Some(attempt) = catcher() else { return Ok(work()) };
    let mut result = None;
    let mut frame = Frame { work: &mut || result = Some(work()), thrown: String::new() };
    // SAFETY: it only passes `frame` to the two functions.
    unsafe { attempt(run, note, &mut frame) };
    let thrown = frame.thrown;
    result.ok_or_else(|| mistake(format_args!("`{name}` threw {thrown}")))
}

extern "C-unwind" fn run(frame: &mut Frame<'_>) {
    (frame.work)();
}

/// # Safety
///
/// `ty` must be a C string, and `what` one or null.
unsafe extern "C" fn note(frame: &mut Frame<'_>, ty: *const c_char, what: *const c_char) {
    // SAFETY: the caller's promise.
    let (ty, what) = unsafe { (CStr::from_ptr(ty).to_bytes(), (!what.is_null()).then(|| CStr::from_ptr(what))) };
    let ty = demangle(&[b"_ZTS", ty.strip_prefix(b"*").unwrap_or(ty)].concat());
    let what = what.map(|what| format!(": {}", what.to_string_lossy())).unwrap_or_default();
    frame.thrown = format!("`{}`{what}", ty.trim_start_matches("typeinfo name for "));
}
