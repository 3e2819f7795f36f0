//! Sends references to other names, as a native linker's `--wrap` does.

use std::borrow::Cow;

use crate::tables::{Name, Tables};
use crate::{LibraryId, Linker};

/// The name that an undefined reference to `name` means, where `is_wrapped` tells which names are wrapped.
pub fn wrapped_name<'a>(name: &'a [u8], is_wrapped: impl Fn(&[u8]) -> bool) -> Cow<'a, [u8]> {
    match name.strip_prefix(b"__real_") {
        Some(real) if is_wrapped(real) => real.into(),
        _ if is_wrapped(name) => [b"__wrap_", name].concat().into(),
        _ => name.into(),
    }
}

impl Linker {
    /// From now on, undefined references of `library`'s units to `name` mean `__wrap_NAME`, and those to `__real_NAME`
    /// mean `name`.
    pub fn wrap(&self, library: LibraryId, name: &[u8]) {
        self.lock().library_mut(library).wrapped.insert(Name::from_slice(name));
    }
}

impl Tables {
    /// The name that an undefined reference of one of `library`'s units means.
    pub(crate) fn referent<'a>(&self, library: LibraryId, name: &'a [u8]) -> Cow<'a, [u8]> {
        let wrapped = &self.library(library).wrapped;
        if wrapped.is_empty() { name.into() } else { wrapped_name(name, |name| wrapped.contains(name)) }
    }
}
