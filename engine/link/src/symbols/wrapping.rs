//! Sends references to other names, as a native linker's `--wrap` does.

use std::borrow::Cow;

use crate::tables::{Name, Tables};
use crate::{LibraryId, Linker, Source};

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
    /// The name that an item of one of `library`'s sources links by. Only references are wrapped.
    pub(crate) fn name_meant<'a>(&self, library: LibraryId, source: &'a dyn Source, index: u32) -> Cow<'a, [u8]> {
        let (name, wrapped) = (source.name(index), &self.library(library).wrapped);
        if wrapped.is_empty() || source.item(index).is_exported() {
            return name;
        }
        wrapped_name(&name, |name| wrapped.contains(name)).into_owned().into()
    }
}
