//! Passes from IR to IR.
//!
//! [`simplify`] lowers what Cranelift lacks, so that the code generator sees only the small language that
//! `docs/subset.md` describes. No pass changes a signature or the native ABI, and what each one leaves is valid LLVM
//! IR with the same meaning. Logic too large to build in line is [support code](support_code), written in LLVM text.
//!
//! [`optimise`] runs before that on hot functions, and does what Cranelift does not.

#![forbid(unsafe_code)]

mod context;
mod debugging;
mod edit;
mod initializers;
mod inline;
mod optimise;
mod pass;
mod simplify;
mod spill;
mod stored;
mod support;
mod symbols;
pub mod tiers;
pub mod type_table;
mod unwinding;

pub use context::{Context, PassTimer};
pub use debugging::prepare_for_debugger;
pub use initializers::read_constant;
pub use optimise::{inlining, optimise};
pub use pass::Pass;
pub use simplify::{is_always_inlined, simplify, simplify_initializer};
pub use stored::{Parse, write_subset, write_with_support_code};
pub use support::{SupportCode, support_code};
pub use symbols::{Guards, Symbols};
