//! Makes the artefact of one function. That gives nothing an address.
//!
//! | Module | What it does |
//! |---|---|
//! | [`job`] | Chooses the passes for a tier |
//! | [`first_tier`] | Picks the functions that skip the counting tier |
//! | [`pipeline`] | Runs the readers, the passes and the code generator |
//! | [`guesses`] | Compiles ahead on a spare core |
//! | [`check`] | Compiles a whole source only to find its errors |

mod check;
pub(crate) mod first_tier;
pub(crate) mod guesses;
pub(crate) mod job;
pub(crate) mod pipeline;
