//! Collects a graph of types.

use hotlink_ir::Result;

use crate::{Blob, Type, TypeId, TypeRef};

/// Collects types, for a [`Blob`] or for [`TypeStore::add`](crate::TypeStore::add).
#[derive(Clone, Debug, Default)]
pub struct TypesBuilder(usize);

impl TypesBuilder {
    /// An empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a type.
    pub fn add(&mut self, _ty: &Type<'_>) -> TypeId {
        self.reserve()
    }

    /// Makes a handle for a type that is defined later, so that types can refer to each other in any order.
    pub fn reserve(&mut self) -> TypeId {
        self.0 += 1;
        TypeId::at(self.0 - 1)
    }

    /// Defines a reserved type.
    pub fn define(&mut self, _id: TypeId, _ty: &Type<'_>) {}

    /// A handle for a type that is in the store already. A blob cannot have one.
    pub fn stored(&mut self, _ty: TypeRef) -> TypeId {
        self.reserve()
    }

    /// Packs the types.
    pub fn finish(self) -> Result<Blob> {
        Blob::from_bytes(&[])
    }
}
