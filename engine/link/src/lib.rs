//! The lazy linker: it decides what each name means, and compiles and places things when they are first needed.
//!
//! Whatever is added becomes a *unit* in a *library*. A unit's [`Source`] describes numbered *items*, which are
//! definitions or references. Items are *bound* to *symbols*: one for each name in a library, and an anonymous one for
//! each local item in use. A symbol owns what exists at run time, so a function keeps its stub, and with it its
//! address, while definitions come and go.
//!
//! All of that is in one set of tables behind one lock, which is never held while decoding, compiling or calling the
//! host. Work that must happen once is *claimed* instead.
//!
//! There is one [`Linker`], and each module adds the methods for its own part. In the order in which a function meets them:
//!
//! | Module | What it does |
//! |---|---|
//! | `source`, `native` | Describe what is added: LLVM modules, the host's definitions, native objects |
//! | `symbols` | Adds and removes units, and finds what a name means |
//! | `substitutes` | Gives the program the engine's own version of a few library functions |
//! | `placement` | Takes a first call, and gives code and variables their addresses |
//! | `compile`, `cache` | Make a function's artefact, or find it |
//! | `tiers` | Notices what is hot, and has it optimised |
//! | `import` | Shows the optimiser other symbols, and invalidates the code when they change |
//! | `reload` | Replaces definitions while the program runs |
//! | `objects` | Writes object files instead of placing anything |
//! | `tools` | Tells debuggers, profilers and backtraces about the code |
//! | `type_members` | Keeps the table for control-flow integrity |
//!
//! All of them stand on `tables`, which is the state, and on `threads`, whose protocols `models` checks.

mod cache;
mod compile;
mod error;
mod import;
mod linker;
#[cfg(test)]
mod models;
mod names;
mod native;
mod objects;
mod options;
mod placement;
mod reload;
mod source;
mod statistics;
mod substitutes;
mod symbols;
mod tables;
mod threads;
mod tiers;
mod tools;
mod type_members;

pub use cache::{CacheFolder, CacheStore};
pub use compile::job::Job;
pub use compile::pipeline::Pipeline;
pub use error::{Error, ErrorKind, Result, contain};
pub use linker::Linker;
pub use names::demangle;
pub use native::{NativeHook, NativeRequest, NativeSource, SuppliedCode};
pub use objects::{Keep, ObjectFile, ObjectLink, Objects, Output, Stage};
pub use options::{FailureHandler, NoticeHandler, Options, Recovery};
pub use placement::placed::{Cause, Location};
pub use placement::prepare::{Preparation, Roots};
pub use reload::{Hook, Migration, Renewal, Report, Request, Step};
pub use source::host::{HostDefinition, HostSource, LazyBody};
pub use source::llvm::LlvmSource;
pub use source::{Fixup, Forward, Item, ItemKind, Routine, Source, Variable};
pub use statistics::{PassTime, Statistics};
pub use symbols::archives::open_member;
pub use symbols::constructors::Arguments;
pub use symbols::definitions::Editor;
pub use symbols::fallbacks::{Fallback, Generator, NameFilter, ProcessSymbols, Supplied};
pub use symbols::lookup::Held;
pub use symbols::resolve::{undefined, undefined_in};
pub use symbols::wrapping::wrapped_name;
pub use tables::{LibraryId, UnitId};
pub use threads::epochs::Pin;
pub use tiers::Tier;
pub use tiers::explain::Explanation;
pub use tools::source_frames::SourceFrame;
