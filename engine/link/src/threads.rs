//! How threads share a linker.
//!
//! | Module | What it does |
//! |---|---|
//! | [`claims`] | Has one thread do a task while the others wait |
//! | [`stalls`] | Notices that such a thread is blocked |
//! | [`epochs`] | Tells when no call can be in retired code |
//! | [`workers`] | Starts and stops the engine's own threads |
//! | [`sync`] | Names the primitives, so that the models can put theirs in |

pub(crate) mod claims;
pub(crate) mod epochs;
mod stalls;
#[cfg_attr(test, path = "models/sync.rs")]
pub(crate) mod sync;
pub(crate) mod workers;
