//! Passes from IR to IR.
//!
//! [`simplify`] lowers what Cranelift lacks, so that the code generator sees only the small language that
//! `docs/subset.md` describes. No pass changes a signature or the native ABI, and what each one leaves is valid LLVM
//! IR with the same meaning. Logic too large to build in line is [support code](support_code), written in LLVM text.

#![forbid(unsafe_code)]

mod context;
mod edit;
mod inline;
mod lanes;
mod machine_code;
mod simplify;
mod stored;
mod support;
mod unwinding;

pub use context::{Context, PassTimer};
pub use simplify::{Pass, simplify, simplify_initializer};
pub use stored::{Parse, write_subset, write_with_support_code};
pub use support::{SupportCode, support_code};
