//! How pointers, strings, callbacks and failures cross between C and Rust.
//!
//! Only C makes a [`Text`] or a [`Context`], so they carry the header's contract, and can be used without `unsafe`.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use api::{ErrorKind, Result};

use crate::error::Error;

/// What a function that can fail returns.
pub(crate) type Outcome = Option<Box<Error>>;

/// A place for a result, unless the caller does not want it.
pub(crate) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

pub(crate) type Release = extern "C" fn(*mut c_void);

/// Runs the body of a function that can fail.
pub(crate) fn attempt(work: impl FnOnce() -> Result<()>) -> Outcome {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(api::Error::new(ErrorKind::Internal, format_args!("Hotlink panicked: {}", message.unwrap_or("no message"))))
    });
    result.err().map(|error| Box::new(Error::from(error)))
}

/// Runs the body of a function that has no way to report a panic.
pub(crate) fn quietly<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()?
}

/// Frees a handle.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    quietly(|| handle.map(drop));
}

pub(crate) fn required<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| api::Error::new(ErrorKind::Invalid, "an argument that is required is null"))
}

pub(crate) fn give<T>(out: Out<'_, T>, value: T) {
    out.map(|out| out.write(value));
}

/// Gives a new handle, or the error.
pub(crate) fn give_handle<T>(out: Out<'_, Box<T>>, make: impl FnOnce() -> Result<T>) -> Outcome {
    attempt(|| make().map(|handle| give(out, Box::new(handle))))
}

/// Cuts `text` short at any zero byte.
pub(crate) fn c_string(text: impl AsRef<[u8]>) -> CString {
    CString::new(text.as_ref().split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
}

pub(crate) fn give_string(text: impl AsRef<[u8]>) -> *mut c_char {
    c_string(text).into_raw()
}

/// The meaning of an enumeration's value. `table` is in the header's order.
pub(crate) fn decode<T: Copy>(table: &[T], number: u32, what: &str) -> Result<T> {
    let unknown = || api::Error::new(ErrorKind::Invalid, format_args!("{number} is not a {what}"));
    table.get(number as usize).copied().ok_or_else(unknown)
}

/// The reverse, which gives 0 for what the header has no value for.
pub(crate) fn encode<T: PartialEq>(table: &[T], meaning: T) -> u32 {
    table.iter().position(|row| *row == meaning).unwrap_or(0) as u32
}

/// # Safety
///
/// Unless `count` is 0 or `start` is null, `start` must point to that many elements.
pub(crate) unsafe fn array<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller's promise.
    required((!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, count) }))
}

/// A C string, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    /// # Safety
    ///
    /// `pointer` must be a string or null.
    pub(crate) unsafe fn from_raw(pointer: *const c_char) -> Self {
        Self(pointer, PhantomData)
    }

    pub(crate) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn bytes(self) -> Result<&'a [u8]> {
        // SAFETY: the header asks for a string.
        required((!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes()))
    }

    pub(crate) fn str(self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|error| api::Error::new(ErrorKind::Invalid, error))
    }

    pub(crate) fn path(self) -> Result<&'a Path> {
        Ok(Path::new(OsStr::from_bytes(self.bytes()?)))
    }
}

/// What a callback is given.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Context(*mut c_void);

// SAFETY: the header says that callbacks may be called on any thread.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// A context that is released when this is dropped.
pub(crate) struct Owned(pub(crate) Context, pub(crate) Option<Release>);

impl Owned {
    /// A closure that calls this captures the whole, and not just a copy of the field.
    pub(crate) fn context(&self) -> Context {
        self.0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.1.inspect(|release| release(self.0.0));
    }
}
