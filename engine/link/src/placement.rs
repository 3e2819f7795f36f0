//! Puts code and data in memory when they are first needed.
//!
//! | Module | What it does |
//! |---|---|
//! | [`first_calls`] | Finds or makes the code for a slot |
//! | [`prepare`] | Does that ahead of the call |
//! | [`code`] | Has a function compiled, and links and publishes it |
//! | [`plan`] | Finds all that it refers to, with no lock held |
//! | [`variables`] | Gives those variables their memory and their values |
//! | [`addresses`] | Gives the address, the stub or the descriptor of a symbol |
//! | [`placed`] | Describes the code that is in memory |

mod addresses;
mod code;
pub(crate) mod first_calls;
pub(crate) mod placed;
pub(crate) mod plan;
pub(crate) mod prepare;
mod variables;
