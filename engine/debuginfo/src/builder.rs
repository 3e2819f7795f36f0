//! Collects a graph of types. Each is encoded as it comes, so the caller's strings need not live on.

use hotlink_ir::{Error, Result};
use rustc_hash::FxHashMap;

use crate::blob::Blob;
use crate::model::{Type, TypeId, TypeRef};
use crate::table::Table;
use crate::table::row::Row;

/// Collects types, for a [`Blob`] or for [`TypeStore::add`](crate::TypeStore::add), which report any mistake.
///
/// ```
/// use hotlink_debuginfo::{Encoding, Kind, Member, Type, TypeStore, TypesBuilder};
///
/// let mut types = TypesBuilder::new();
/// let int = types.add(&Type::base("int", Encoding::Signed, 4));
/// let list = types.reserve();
/// let next = types.add(&Type::derived(Kind::Pointer, Some(list)));
/// let fields = vec![Member::field("next", next, 0), Member::field("value", int, 8)];
/// types.define(list, &Type::structure("List", 16, fields));
/// let blob = types.finish()?;
///
/// let store = TypeStore::new();
/// assert_eq!(store.merge(&blob)?.get(list)?, store.merge(&blob)?.get(list)?);
/// assert_eq!(store.count(), 3);
/// # Ok::<(), hotlink_ir::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TypesBuilder {
    table: Table,
    stored: FxHashMap<usize, TypeRef>,
    misused: Option<TypeId>,
}

impl TypesBuilder {
    /// An empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a type. Equal ones are not looked for: the store does that.
    pub fn add(&mut self, ty: &Type<'_>) -> TypeId {
        let id = self.reserve();
        self.define(id, ty);
        id
    }

    /// Makes a handle for a type that is defined later, so that types can refer to each other in any order.
    pub fn reserve(&mut self) -> TypeId {
        TypeId::at(self.table.reserve())
    }

    /// Defines a reserved type.
    pub fn define(&mut self, id: TypeId, ty: &Type<'_>) {
        let index = id.index();
        if index >= self.table.len() || !self.table.bytes(index).is_empty() || self.stored.contains_key(&index) {
            self.misused.get_or_insert(id);
            return;
        }
        self.table.define(index, |bytes, strings| {
            Row::of_type(ty, strings).write(bytes);
            ty.members.iter().for_each(|member| Row::of_member(member, strings).write(bytes));
        });
    }

    /// A handle for a type that is in the store already, so that a large graph can be handed over a part at a time.
    /// A blob cannot have one.
    pub fn stored(&mut self, ty: TypeRef) -> TypeId {
        let id = self.reserve();
        self.stored.insert(id.index(), ty);
        id
    }

    /// Packs the types. Their handles stay the same.
    pub fn finish(self) -> Result<Blob> {
        if !self.stored.is_empty() {
            return Err(Error::invalid("a blob cannot refer to a type in a store"));
        }
        self.checked()?;
        Ok(Blob::new(self.table))
    }

    pub(crate) fn checked(&self) -> Result<(&Table, &FxHashMap<usize, TypeRef>)> {
        if let Some(id) = self.misused {
            return Err(Error::invalid(format_args!("type {} is defined twice, or was not reserved", id.to_bits())));
        }
        self.table.check(|index| self.stored.contains_key(&index))?;
        Ok((&self.table, &self.stored))
    }
}
