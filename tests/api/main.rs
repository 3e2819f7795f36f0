//! The public API, as a host uses it.

mod cfi;
mod clif;
