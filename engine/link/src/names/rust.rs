//! What Rust's names say, apart from their hashes and numbers.

use super::{demangle, split_number};

/// The `17h`, 16 digits and `E` that end a name in Rust's legacy mangling.
const RUST_HASH_LEN: usize = 20;

/// The crates of Rust's standard library that have generic or inline code.
const STANDARD_CRATES: [&str; 5] = ["core", "alloc", "std", "hashbrown", "std_detect"];

/// Whether a name is in either of Rust's manglings, with any suffix.
pub(crate) fn is_rust(name: &[u8]) -> bool {
    let is_hash = |it: &[u8]| it.starts_with(b"17h") && it[3..RUST_HASH_LEN - 1].iter().all(u8::is_ascii_hexdigit);
    name.starts_with(b"_R") || name.windows(RUST_HASH_LEN).any(is_hash)
}

/// Whether it is written in one of the [`STANDARD_CRATES`].
pub(super) fn is_standard(name: &[u8]) -> bool {
    if let Some(home) = str::from_utf8(name).ok().and_then(defining_crate) {
        return STANDARD_CRATES.contains(&home);
    }
    let is_in_crate = |path: &str| path.split_once("::").is_some_and(|(first, _)| STANDARD_CRATES.contains(&first));
    let path = demangle(name);
    let Some(path) = path.strip_prefix('<') else { return is_in_crate(&path) };
    let path = path.trim_start_matches('<');
    match path.split_once(" as ") {
        // A method that a trait provides is the trait's, whatever the type.
        Some((ty, of)) => is_in_crate(of) && (name.starts_with(b"_R") || is_in_crate(ty) || !ty.contains("::")),
        None => is_in_crate(path),
    }
}

/// The crate in which a function with a name of Rust's `v0` scheme is written. `None` for a method that a trait provides.
fn defining_crate(name: &str) -> Option<&str> {
    fn past_disambiguator(text: &str) -> Option<&str> {
        if text.starts_with('s') { Some(text.split_once('_')?.1) } else { Some(text) }
    }
    let mut rest = name.strip_prefix("_R")?;
    loop {
        rest = match rest.split_at_checked(1)? {
            ("I", path) => path,
            ("N", namespace) => namespace.get(1..)?,
            ("M" | "X", place) => past_disambiguator(place)?,
            ("C", root) => {
                let root = past_disambiguator(root)?;
                let (length, name) = root.split_at(root.find(|it: char| !it.is_ascii_digit())?);
                return name.get(..length.parse().ok()?);
            }
            _ => return None,
        };
    }
}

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
