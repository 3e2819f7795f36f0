//! What a symbol's name says of its source: whether a person wrote it, and how they spelt it.

use hotlink::{Definition, demangle};

/// How the names begin that compilers make up, for string literals, initialisers and the like.
const MADE_UP: [&str; 10] = [
    ".",
    "__const.",
    "__func__.",
    "__PRETTY_FUNCTION__.",
    "_GLOBAL__sub_I",
    "__cxx_global_",
    "__clang_",
    "_ZGV",
    "anon.",
    "vtable.",
];
/// The last ones are for names that cannot be demangled.
const STANDARD: [&str; 7] = ["std::", "core::", "alloc::", "__gnu_cxx::", "_ZSt", "_ZNSt", "_ZNKSt"];

pub(crate) fn is_written_by_hand(name: &[u8]) -> bool {
    let is_rust_constant = name.strip_prefix(b"alloc_").is_some_and(|hash| hash.len() == 32);
    !name.is_empty() && !is_rust_constant && !MADE_UP.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// Takes a demangled name. Looks past a leading `<`, a simple result type, and a built-in type that implements a trait.
pub(crate) fn is_standard(name: &str) -> bool {
    let head = name.trim_start_matches('<').split(['(', '<']).next().unwrap_or_default();
    let (ty, of_trait) = head.split_once(" as ").unwrap_or((head, head));
    let path = if ty.contains("::") { ty } else { of_trait }.rsplit(' ').next().unwrap_or_default();
    STANDARD.iter().any(|start| path.starts_with(start))
}

pub(crate) fn without_parameters(name: &str) -> &str {
    let (whole, mut depth) = (name.strip_suffix(" const").unwrap_or(name), 0);
    let opening = whole.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    });
    opening.filter(|_| whole.ends_with(')')).map_or(name, |opening| &name[..opening])
}

/// A C++ or Rust name as a call in its source spells it.
pub(crate) fn short_name(name: &[u8]) -> String {
    without_parameters(&demangle(name)).replace("(anonymous namespace)::", "")
}

pub(crate) fn is_named_in_source(definition: &Definition) -> bool {
    !definition.symbol.local || is_written_by_hand(&definition.symbol.name)
}
