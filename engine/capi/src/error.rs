//! Errors as values.

use std::ffi::{CString, c_char};

use api::ErrorKind::{self, *};

use crate::boundary::{Out, Text, c_string, encode, free, give};

type ErrorCode = u32;

const KINDS: [ErrorKind; 13] = [
    Internal,
    Io,
    Invalid,
    Unsupported,
    Limit,
    Undefined,
    Duplicate,
    InUse,
    Mismatch,
    Callback,
    Removed,
    System,
    Incompatible,
];

pub(crate) struct Error {
    pub(crate) error: api::Error,
    message: CString,
}

impl From<api::Error> for Error {
    fn from(error: api::Error) -> Self {
        Self { message: c_string(error.to_string()), error }
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_error_new(message: Text<'_>) -> Box<Error> {
    Box::new(api::Error::callback(String::from_utf8_lossy(message.bytes().unwrap_or(b"a callback failed"))).into())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_error_kind(error: &Error) -> ErrorCode {
    encode(&KINDS, error.error.kind())
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_error_message(error: &Error) -> *const c_char {
    error.message.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_error_position(error: &Error, line: Out<'_, u32>, column: Out<'_, u32>) -> bool {
    let Some(position) = error.error.position() else { return false };
    give(line, position.0);
    give(column, position.1);
    true
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_error_free(error: Option<Box<Error>>) {
    free(error);
}
