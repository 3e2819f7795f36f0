//! Debug information that costs almost nothing until a tool asks for it.
//!
//! Types live outside the IR, each once, in an engine's [`TypeStore`]. Everything else holds only a [`TypeRef`], so
//! linking, inlining and compiling copy references and never walk a type.
//!
//! - A [`TypesBuilder`] takes a graph of [`Type`]s, and gives it to the store or packs it into a [`Blob`].
//! - A [`FunctionBuilder`] describes one function: its scopes, source locations and variables.
//! - A [`CodeMap`] says where those are in the compiled code.
//! - [`dwarf`] writes all of it for debuggers.
//! - [`layout`] tells which types an edit has changed.

#![forbid(unsafe_code)]

mod blob;
mod builder;
mod code_map;
pub mod dwarf;
mod function;
pub mod layout;
mod locals;
mod model;
mod source;
mod store;
mod table;

pub use blob::Blob;
pub use builder::TypesBuilder;
pub use code_map::{CodeMap, Home, Operation, Piece, Place, Run};
pub use function::{
    FunctionBuilder, FunctionInfo, Location, LocationId, Renumbering, Scope, ScopeId, ScopeKind, Variable, VariableId,
};
pub use locals::{Found, Local};
pub use model::{Encoding, Flags, Kind, Member, MemberKind, Position, Type, TypeId, TypeRef, Value};
pub use source::{File, Global, Language, Subprogram, TemplateArgument, Unit};
pub use store::{Extent, TypeMap, TypeStore, TypeView};
