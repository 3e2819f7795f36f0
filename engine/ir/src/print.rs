//! Writes IR as LLVM text.

mod types;
