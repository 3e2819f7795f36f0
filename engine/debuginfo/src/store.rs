//! The one store of an engine's types.
//!
//! It only grows, and what a reference means never changes, except that a declaration gains its definition. So
//! holders of references need no lock and are never told of anything.

mod extract;
mod graph;
mod identity;
mod merge;
mod refine;

use hotlink_ir::{Error, Result};
use parking_lot::{RwLock, RwLockReadGuard};
use rustc_hash::FxHashMap;

use self::identity::Digest;
use crate::blob::Blob;
use crate::builder::TypesBuilder;
use crate::model::{Type, TypeId, TypeRef};
use crate::table::Table;

/// Every type of an engine, each once.
///
/// A type with a [`unique_name`](Type::unique_name) is identified by it: its declarations and its definitions are one
/// type, whichever comes first, and whichever methods each lists. Any other is identified by its content and by all
/// that it refers to.
///
/// A definition with an old name and another layout is a new type, and so is each that refers to it. The old ones
/// stay as they were. A declaration means the definition that was seen last.
#[derive(Debug, Default)]
pub struct TypeStore(RwLock<Contents>);

#[derive(Debug, Default)]
struct Contents {
    table: Table,
    /// Each definition, by its own content and the references that it holds.
    by_content: FxHashMap<Digest, TypeRef>,
    /// The first type of each cycle, by the shape of the whole. The others follow it, in canonical order.
    cycles: FxHashMap<Digest, TypeRef>,
    /// What a declaration of each unique name means.
    by_name: FxHashMap<Digest, TypeRef>,
    /// The last definition with a unique name, by its own content: what the next such one is likely to be.
    likely: FxHashMap<Digest, TypeRef>,
    /// For the name of each composite, the own content of its definitions; `None` if they differ.
    layouts: FxHashMap<u32, Option<Digest>>,
}

/// What the types of a builder or a blob are in the store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeMap(Vec<TypeRef>);

impl TypeMap {
    /// The reference for `id`, unless that dangles.
    pub fn get(&self, id: TypeId) -> Result<TypeRef> {
        self.0.get(id.index()).copied().ok_or_else(|| {
            Error::invalid(format_args!("type {} is not among the {} that were given", id.to_bits(), self.0.len()))
        })
    }

    /// The references, in the order of the handles.
    pub fn as_slice(&self) -> &[TypeRef] {
        &self.0
    }
}

/// How much [`TypeStore::extract`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

    /// Takes in a builder's types, in time that follows their number and not the store's. A failure changes nothing.
    pub fn add(&self, types: &TypesBuilder) -> Result<TypeMap> {
        let (table, stored) = types.checked()?;
        merge::merge(&self.0, table, stored).map(TypeMap)
    }

    /// Takes in a blob's types.
    pub fn merge(&self, blob: &Blob) -> Result<TypeMap> {
        merge::merge(&self.0, blob.table(), &FxHashMap::default()).map(TypeMap)
    }

    /// Copies out `roots` with what they refer to, and gives their handles in the blob.
    pub fn extract(&self, roots: &[TypeRef], extent: Extent) -> Result<(Blob, Vec<TypeId>)> {
        self.check(roots.iter().copied())?;
        let (table, ids) = extract::extract(&self.view().0.table, roots, extent);
        Ok((Blob::new(table), ids))
    }

    /// Checks that none of `types` dangles.
    pub fn check(&self, types: impl IntoIterator<Item = TypeRef>) -> Result<()> {
        let view = self.view();
        types.into_iter().try_for_each(|ty| view.0.check(ty))
    }

    /// Opens the store for looking at types. Adding waits until the view is dropped.
    pub fn view(&self) -> TypeView<'_> {
        TypeView(self.0.read_recursive())
    }

    /// How many types it has.
    pub fn count(&self) -> usize {
        self.view().0.table.len()
    }

    /// The bytes that its types, strings and indices fill, without the room that they have to grow.
    pub fn size_in_bytes(&self) -> usize {
        let Contents { table, by_content, cycles, by_name, likely, layouts } = &*self.view().0;
        let entries = by_content.len() + cycles.len() + by_name.len() + likely.len() + layouts.len();
        table.size_in_bytes() + entries * (size_of::<(Digest, TypeRef)>() + 1)
    }
}

/// A [`TypeStore`] that is open for looking at types.
#[derive(Debug)]
pub struct TypeView<'a>(RwLockReadGuard<'a, Contents>);

impl TypeView<'_> {
    /// Whether a debugger that looks for a composite by this name can find only one layout.
    pub(crate) fn is_unambiguous(&self, name: &str) -> bool {
        let number = self.0.table.strings.find(name).filter(|&number| number != 0);
        number.and_then(|number| self.0.layouts.get(&number)).is_some_and(Option::is_some)
    }

    /// A type, unless the reference dangles.
    pub fn get(&self, ty: TypeRef) -> Result<Type<'_, TypeRef>> {
        self.0.table.get(ty.index(), TypeRef::from_bits).ok_or_else(|| dangling(ty))
    }

    /// The same without its members, which is quicker.
    pub fn outline(&self, ty: TypeRef) -> Result<Type<'_, TypeRef>> {
        let table = &self.0.table;
        let outline = table.head(ty.index()).and_then(|row| row.to_type(&table.strings, TypeRef::from_bits));
        outline.ok_or_else(|| dangling(ty))
    }
}

impl Contents {
    fn check(&self, ty: TypeRef) -> Result<()> {
        if ty.index() < self.table.len() { Ok(()) } else { Err(dangling(ty)) }
    }
}

fn dangling(ty: TypeRef) -> Error {
    Error::invalid(format_args!("the type reference {} is not one of this store's", ty.to_bits()))
}
