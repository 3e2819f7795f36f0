//! Compiles one function, from Hotlink's simplified IR or from CLIF, to an [`Artefact`] that holds no address.
//!
//! It knows nothing about symbols. Every direct call goes through the callee's slot, and every address comes from a
//! GOT-type relocation, which the linker may relax.
//!
//! | step | modules |
//! |---|---|
//! | IR to CLIF | `translate`, with `abi` to assign registers and `pieces` to take values apart |
//! | a user's CLIF to ours | `adopt` |
//! | a user's CLIF to IR | `lift` |
//! | CLIF to machine code | Cranelift, driven by `compiler` and set up by `target` |
//! | machine code to an artefact | `assemble`, which adds `routines`, `exceptions` and `unwind` |
//! | locations and variables to places in the code | `describe` |
//! | one function's artefact to that of another like it | `twins` |

#![forbid(unsafe_code)]

mod abi;
mod adopt;
mod artefact;
mod assemble;
mod blob;
mod compiler;
mod describe;
mod exceptions;
mod lift;
mod names;
mod pieces;
mod routines;
mod target;
mod timing;
mod translate;
mod twins;
mod unwind;

pub use artefact::{Artefact, Line, Reference, Relocation, Sites, StackMap, Symbol, Trap};
pub use compiler::{Compiled, Compiler, Listing, Options};
pub use describe::{Description, SlotHome, describe_clif};
pub use lift::lift;
pub use target::{Cpu, Effort, Target};
pub use twins::{Shape, Twin};
pub use unwind::FramePointers;
