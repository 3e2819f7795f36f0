//! The public API, as a host uses it.

mod cache;
mod cfi;
mod clif;
mod lto;
mod tiers;
