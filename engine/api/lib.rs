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
//!
//! | To | Start at |
//! |---|---|
//! | set an engine up | [`Options`] |
//! | add modules, and the host's own functions | [`Library`] |
//! | call a function | [`Function`], or [`Symbol::call`] if its type is known only at run time |
//! | list, check or print a file | [`ModuleFile`] |
//! | change a program while it runs | [`Replacement`] |
//! | build a REPL | [`Session`] |
//! | define functions through Cranelift's `Module` | [`clif`] |
//! | describe types and variables to debuggers | [`debug`] |
//! | write object files that run without Hotlink | [`lto`] |
//!
//! Symbols have their linker names, which are bytes; [`demangle`] makes one readable.
//!
//! The Cargo features `bitcode` and `text`, both on by default, are the readers of LLVM's two forms. A host that only
//! defines CLIF needs neither.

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

#[cfg(doctest)]
#[doc = include_str!("../../docs/cache.md")]
struct CacheGuide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/from-cranelift-jit.md")]
struct CraneliftGuide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/simd-and-assembly.md")]
struct AssemblyGuide;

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
pub mod lto;
mod options;
mod replacement;
mod session;
mod signature;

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
    Recovery, Result, SourceFrame, Statistics, Supplied, SuppliedCode, Tier, demangle,
};
pub use hotlink_passes::tiers::Thresholds;
pub use hotlink_read::Bytes;
pub use hotlink_read::text::Progress as EntryProgress;
pub use hotlink_runtime::{Backing, is_debugger_listening};
pub use library::{Library, ModuleHandle};
pub use lookup::Symbol;
pub use options::Options;
pub use replacement::{Reloaded, Replacement};
pub use session::Session;
pub use signature::{Signature, ValueType};
pub use target_lexicon::Triple;
