//! An embeddable JIT on Cranelift. It links LLVM bitcode, LLVM text and CLIF in memory, and compiles each function when
//! it is first called.
//!
//! ```
//! # fn main() -> hotlink::Result<()> {
//! let engine = hotlink::Engine::new();
//! engine.add_text("square.ll", "
//!     define i64 @square(i64 %x) {
//!       %y = mul i64 %x, %x
//!       ret i64 %y
//!     }")?;
//! // SAFETY: the module is ours, and only multiplies.
//! let result = unsafe { engine.function::<fn(i64) -> i64>("square")?.call(12)? };
//! assert_eq!(result, 144);
//! # Ok(())
//! # }
//! ```
//!
//! An [`Engine`] holds [`Library`]s, which hold modules and the host's own definitions. All of them are `Send` and
//! `Sync`. JIT code is trusted as native code is, so whatever may run some is `unsafe`; adding, checking and compiling
//! are safe.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct EmbeddingGuide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/reloading.md")]
struct ReloadingGuide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/building.md")]
struct BuildingGuide;

pub mod clif;
pub mod debug;
mod definition;
mod dynamic;
mod emit;
mod engine;
mod file;
mod function;
mod library;
mod lookup;
mod lto;
mod options;
mod replacement;
mod session;
mod signature;
mod work_folder;

pub use definition::Definition;
pub use dynamic::Value;
pub use emit::Form;
pub use engine::Engine;
pub use file::{ModuleFile, SymbolInfo, SymbolKind};
pub use function::{Function, FunctionType, Scalar};
pub use hotlink_codegen::{Cpu, StackMap};
pub use hotlink_ir::{Digest, Limit};
pub use hotlink_link::{
    CacheFolder, CacheStore, Cause, Error, ErrorKind, Explanation, Location, NativeRequest, PassTime, Pin, Preparation,
    Recovery, Result, SourceFrame, Statistics, Supplied, SuppliedCode, Tier, demangle, wrapped_name,
};
pub use hotlink_link::{Keep, ObjectFile, Objects, Output, Stage};
pub use hotlink_passes::tiers::Thresholds;
pub use hotlink_read::Bytes;
pub use hotlink_read::text::Progress;
pub use hotlink_runtime::{Backing, is_debugger_listening};
pub use library::{Library, ModuleHandle};
pub use lookup::Symbol;
pub use lto::{Lto, Resolution};
pub use options::Options;
pub use replacement::{Reloaded, Replacement};
pub use session::Session;
pub use signature::{Signature, ValueType};
pub use target_lexicon::Triple;
pub use work_folder::WorkFolder;
