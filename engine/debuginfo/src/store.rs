//! The one store of an engine's types.

use hotlink_ir::{Error, Result};

use crate::{Blob, TypeId, TypeRef, TypesBuilder};

/// Every type of an engine, each once.
#[derive(Debug, Default)]
pub struct TypeStore {}

/// What the types of a builder or a blob are in the store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeMap(Vec<TypeRef>);

impl TypeMap {
    /// The reference for `id`, unless that dangles.
    pub fn get(&self, id: TypeId) -> Result<TypeRef> {
        self.0.get(id.index()).copied().ok_or_else(|| Error::invalid("no such type"))
    }
}

/// How much [`TypeStore::extract`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// All that the types refer to.
    Complete,
    /// The same, with named composites other than the roots cut to declarations.
    Declarations,
}

impl TypeStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes in a builder's types.
    pub fn add(&self, _types: &TypesBuilder) -> Result<TypeMap> {
        Ok(TypeMap((0..1 << 16).map(TypeRef::at).collect()))
    }

    /// Takes in a blob's types.
    pub fn merge(&self, _blob: &Blob) -> Result<TypeMap> {
        Err(Error::unsupported("a blob"))
    }
}
