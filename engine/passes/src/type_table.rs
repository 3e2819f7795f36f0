//! The table in which type tests look, as the code that reads it and the linker that fills it agree on it.
//!
//! An engine has one, which holds a *fingerprint*, `address ^ key(type)`, for each type of each address. That is one
//! word, so it appears and goes atomically. [`ROOT`] points to these 64-bit words:
//!
//! | Word | Holds |
//! |---|---|
//! | 0 | an odd multiplier |
//! | 1 | a shift |
//! | from [`HEADER_WORDS`] | slots, each a fingerprint or zero |
//!
//! A fingerprint is in one of the [`WINDOW`] slots from slot `fingerprint * multiplier >> shift` on, nearly always in
//! the first. A search passes over empty slots, so a removal leaves no mark and nothing ever moves.

use hotlink_ir::type_ids;

/// The variable that points to the engine's current table. Earlier tables stay readable.
pub const ROOT: &str = "__hotlink_members";

/// How many words come before the slots.
pub const HEADER_WORDS: usize = 2;

/// How many slots a search looks at before it fails.
pub const WINDOW: usize = 16;

/// What stands for a type in fingerprints. Its top bit, which no address has, keeps them from being zero.
pub fn key(type_id: &[u8]) -> u64 {
    type_ids::hash(type_id) | 1 << 63
}
