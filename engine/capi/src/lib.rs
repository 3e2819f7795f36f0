//! The C interface: a thin layer over the API. `include/hotlink.h` documents each function, and states what its caller
//! must ensure. That contract is the safety argument of every function here.
//!
//! A type is named as in the header, where `StackMap` is `hotlink_stack_map`. A test translates the declarations here
//! to C by that rule, and has the C compiler compare them with the header's.

mod boundary;
mod cache;
mod calls;
mod definitions;
mod descriptions;
mod engine;
mod error;
mod files;
mod frames;
mod inspection;
mod lto;
mod native_code;
mod options;
mod replacement;
mod types;
mod values;

use std::ffi::c_char;

use boundary::{Text, give_string, quietly};

#[unsafe(no_mangle)]
extern "C" fn hotlink_version() -> u32 {
    let parts = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    parts.iter().fold(0, |version, part| version * 1000 + part.parse().unwrap_or(0))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_version_string() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_string_free(string: *mut c_char) {
    if !string.is_null() {
        // SAFETY: it came from `give_string`.
        drop(unsafe { std::ffi::CString::from_raw(string) });
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_demangle(name: Text<'_>) -> *mut c_char {
    quietly(|| Some(give_string(api::demangle(name.bytes().ok()?)))).unwrap_or_default()
}
