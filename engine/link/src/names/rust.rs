//! What Rust's names say, apart from their hashes and numbers.

use super::split_number;

/// The `17h`, 16 digits and `E` that end a name in Rust's legacy mangling.
const RUST_HASH_LEN: usize = 20;

/// Without the `.llvm.N` that ThinLTO adds when it exports a local.
pub(crate) fn unpromoted(name: &[u8]) -> &[u8] {
    split_number(name).0.strip_suffix(b".llvm").unwrap_or(name)
}

pub(crate) fn legacy_rust_path(name: &[u8]) -> Option<&[u8]> {
    let name = unpromoted(name);
    let (path, hash) = name.split_at_checked(name.len().checked_sub(RUST_HASH_LEN)?)?;
    let digits = hash.strip_prefix(b"17h")?.strip_suffix(b"E")?;
    (path.starts_with(b"_ZN") && digits.iter().all(u8::is_ascii_hexdigit)).then_some(path)
}

/// A Rust name without its hashes.
pub(crate) fn rust_path(name: &[u8]) -> Option<Vec<u8>> {
    let v0 = || {
        let name = str::from_utf8(unpromoted(name)).ok().filter(|name| name.starts_with("_R"))?;
        Some(format!("{:#}", rustc_demangle::try_demangle(name).ok()?).into_bytes())
    };
    legacy_rust_path(name).map(<[u8]>::to_vec).or_else(v0)
}

/// What the definitions share whose names differ only in hashes and numbers.
pub(crate) fn family(name: &[u8]) -> Option<Vec<u8>> {
    rust_path(name).map(|path| unnumbered(&path))
}

/// Without the numbers of `{closure#1}`, `{impl#2}` and the like.
pub(crate) fn unnumbered(text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(text.len());
    for &byte in text {
        if !byte.is_ascii_digit() || kept.last() != Some(&b'#') {
            kept.push(byte);
        }
    }
    kept
}

fn is_library(path: &[u8]) -> bool {
    let prefixes = [&b"_ZN4core"[..], b"_ZN5alloc", b"_ZN3std", b"core::", b"alloc::", b"std::"];
    prefixes.iter().any(|prefix| path.starts_with(prefix))
}

/// Whether it is the family of closures or `async` blocks, other than the standard library's.
pub(crate) fn is_closure(family: &[u8]) -> bool {
    !is_library(family) && (family.ends_with(b"$u7b$closure$u7d$$u7d$") || family.ends_with(b"{closure#}"))
}

/// In the legacy mangling only the hash tells the instances of a generic function apart.
pub(crate) fn looks_generic(path: &[u8]) -> bool {
    let has = |part: &[u8]| path.windows(part.len()).any(|window| window == part);
    is_library(path) || [&b"$LT$T$"[..], b"$LT$K$C$", b"$LT$I$", b"$LT$F$"].into_iter().any(has)
}
