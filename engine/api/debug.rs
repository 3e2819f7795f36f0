//! Debug information from a front end: types up front, and descriptions of CLIF functions.
//!
//! A front end builds its types once with a [`TypesBuilder`], and may keep the [`Blob`] on disk. Attaching the blob to
//! a module merges it into the engine's [`TypeStore`], and gives the [`TypeRef`]s that variables carry.
//!
//! ```
//! use hotlink::debug::{Encoding, Extent, Member, Type, TypesBuilder};
//!
//! # fn main() -> hotlink::Result<()> {
//! let mut types = TypesBuilder::new();
//! let int = types.add(&Type::base("int", Encoding::Signed, 4));
//! let point = types.add(&Type::structure("Point", 8, vec![Member::field("x", int, 0), Member::field("y", int, 4)]));
//! let blob = types.finish()?;
//!
//! let engine = hotlink::Engine::with_options(hotlink::Options::new().debug_info(true));
//! let point = engine.type_store().merge(&blob)?.get(point)?;
//! let (copy, _) = engine.type_store().extract(&[point], Extent::Complete)?;
//! assert_eq!(copy.count(), 2);
//! # Ok(())
//! # }
//! ```
//!
//! A [`FunctionBuilder`] gives a CLIF function its files, lines, scopes and variables: see
//! [`JITModule::describe_function`](crate::clif::JITModule::describe_function). An LLVM module has its own metadata
//! for those, and refers into a blob as [`ModuleFile::attach_types`](crate::ModuleFile::attach_types) says.

use std::ffi::c_void;

pub use hotlink_codegen::{Description, SlotHome};
pub use hotlink_debuginfo::{
    Blob, CodeMap, Encoding, Extent, File, Flags, Found, FunctionBuilder, FunctionInfo, Global, Home, Kind, Language,
    Local, Location, LocationId, Member, MemberKind, Operation, Piece, Place, Position, Renumbering, Run, Scope,
    ScopeId, ScopeKind, Subprogram, TemplateArgument, Type, TypeId, TypeMap, TypeRef, TypeStore, TypeView,
    TypesBuilder, Unit, Value, Variable, VariableId,
};
/// Why types or a description were refused. `?` turns it into a [`crate::Error`], which tells its kind.
pub use hotlink_ir::Error;

use crate::{Library, ModuleHandle, Result};

impl Library {
    /// Defines `name` as the host's data at `address`, as [`Self::define_address`] does, and says which variable of the
    /// source that is. A debugger hears of it with the next lookup or first call.
    pub fn define_described_data(
        &self,
        name: impl AsRef<[u8]>,
        address: *const c_void,
        global: Global,
    ) -> Result<ModuleHandle> {
        self.linker.pipeline().with_type_store(|store| store.check(global.types()))?;
        let module = self.define_address(name, address)?;
        self.linker.describe_host_data(module.unit, address.addr(), global);
        Ok(module)
    }
}
