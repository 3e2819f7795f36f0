//! The type identifiers of control-flow integrity, which `!type` gives to addresses and `llvm.type.test` asks about.
//!
//! Here each is a string that means the same in every module, so a body that holds one can be inlined anywhere. The
//! readers make up names for those that are no strings in LLVM.

use std::borrow::Cow;
use std::fmt::Display;
use std::hash::Hasher;

use rustc_hash::FxHasher;

/// One `!type` or `!kcfi_type` of a global.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeMember<'a> {
    /// How many bytes into the global the address is that has the type.
    pub offset: u64,
    /// The type's identifier.
    pub id: Cow<'a, [u8]>,
}

/// A hash of a type's identifier, or of a file that has local ones. It is the same in every process.
pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

/// The name of the type that a `distinct !{}` stands for, given the [`hash`] of its file and its place there.
pub fn local(file: u64, node: impl Display) -> Vec<u8> {
    format!("local.{file:016x}.{node}").into_bytes()
}

/// The name of the type that `-fsanitize=kcfi` knows by a number.
pub fn kcfi(number: u32) -> Vec<u8> {
    format!("kcfi.{number:08x}").into_bytes()
}
