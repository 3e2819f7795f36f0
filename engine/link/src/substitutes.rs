//! What a program gets from the engine because the usual library function would not work for JIT code, or because only a
//! native link has it. [`Linker::search_for_unit`](crate::Linker::search_for_unit) consults each.
//!
//! | Module | What it does |
//! |---|---|
//! | [`allocators`] | Keeps a replaced `malloc` or `operator new` apart from the host's |
//! | [`signals`] | Compiles a signal handler as it is installed |
//! | [`d_runtime`] | Registers a program's modules with D's runtime |
//! | [`rust_allocator`] | Stands in for rustc's allocator shim |
//! | [`atomics`] | Defines aarch64's outlined atomic operations |

mod allocators;
mod atomics;
mod d_runtime;
pub(crate) mod rust_allocator;
pub(crate) mod signals;
