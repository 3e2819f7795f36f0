//! Compiles one function, from Hotlink's simplified IR or from CLIF, to an [`Artefact`] that holds no address.
//!
//! It knows nothing about symbols. Every direct call goes through the callee's slot, and every address comes from a
//! GOT-type relocation, which the linker may relax.

#![forbid(unsafe_code)]

mod artefact;
mod compiler;
mod target;

pub use artefact::{Artefact, Line, Reference, Relocation, Sites, StackMap, Symbol, Trap};
pub use compiler::{Compiled, Compiler, Listing, Options};
pub use target::{Cpu, Effort, Target};
