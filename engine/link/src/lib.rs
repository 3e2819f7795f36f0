//! The lazy linker: it decides what each name means, and compiles and places things when they are first needed.
//!
//! Whatever is added becomes a *unit* in a *library*. A unit's [`Source`] describes numbered *items*, which are
//! definitions or references. Items are *bound* to *symbols*: one for each name in a library, and an anonymous one for
//! each local item in use. A symbol owns what exists at run time, so a function keeps its stub, and with it its
//! address, while definitions come and go.
//!
//! All of that is in one set of tables behind one lock, which is never held while decoding, compiling or calling the
//! host. Work that must happen once is *claimed* instead.

mod allocators;
mod archives;
mod cache;
mod check;
mod claims;
mod constructors;
mod d_runtime;
mod debugger;
mod definitions;
mod dependencies;
mod epochs;
mod error;
mod explain;
mod fallbacks;
mod first_tier;
mod functions;
mod guesses;
mod import;
mod job;
mod linker;
mod listing;
mod lookup;
#[cfg(test)]
mod models;
mod names;
mod native;
mod objects;
mod options;
mod pipeline;
mod placed;
mod placement;
mod plan;
mod prepare;
mod profilers;
mod queue;
mod quiet;
mod record;
mod reload;
mod removal;
mod renewal;
mod resolve;
mod rust_allocator;
mod sections;
mod signals;
mod source;
mod source_frames;
mod statistics;
#[cfg_attr(test, path = "models/sync.rs")]
mod sync;
mod tables;
mod tiers;
mod type_members;
mod workers;
mod wrapping;

pub use archives::open_member;
pub use cache::{CacheFolder, CacheStore};
pub use constructors::Arguments;
pub use definitions::Editor;
pub use epochs::Pin;
pub use error::{Error, ErrorKind, Result, contain};
pub use explain::Explanation;
pub use fallbacks::{Fallback, Generator, NameFilter, ProcessSymbols, Supplied};
pub use job::Job;
pub use linker::Linker;
pub use lookup::Held;
pub use names::demangle;
pub use native::{NativeHook, NativeRequest, NativeSource, SuppliedCode};
pub use objects::{Keep, ObjectFile, ObjectLink, Objects, Output, Stage};
pub use options::{FailureHandler, NoticeHandler, Options, Recovery};
pub use pipeline::Pipeline;
pub use placed::{Cause, Location};
pub use prepare::{Preparation, Roots};
pub use reload::{Hook, Migration, Renewal, Report, Request, Step};
pub use resolve::{undefined, undefined_in};
pub use source::host::{HostDefinition, HostSource, LazyBody};
pub use source::llvm::LlvmSource;
pub use source::{Fixup, Forward, Item, ItemKind, Routine, Source, Variable};
pub use source_frames::SourceFrame;
pub use statistics::{PassTime, Statistics};
pub use tables::{LibraryId, UnitId};
pub use tiers::Tier;
pub use wrapping::wrapped_name;
