//! The files in Make's syntax in which clang and rustc list what they have read.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The prerequisites of the first rule.
pub(super) fn prerequisites(rules: &[u8]) -> Vec<PathBuf> {
    let colon = rules.windows(2).position(|pair| pair[0] == b':' && pair[1].is_ascii_whitespace());
    let mut rest = &rules[colon.map_or(rules.len(), |colon| colon + 1)..];
    let mut words = vec![Vec::new()];
    loop {
        let (byte, length) = match *rest {
            [] | [b'\n', ..] => break,
            [b'\\', b'\n', ..] => (None, 2),
            [b'\\', byte @ (b' ' | b'#'), ..] | [b'$', byte @ b'$', ..] => (Some(byte), 2),
            [b' ', ..] => (None, 1),
            [byte, ..] => (Some(byte), 1),
        };
        match (byte, words.last_mut()) {
            (Some(byte), Some(word)) => word.push(byte),
            _ => words.push(Vec::new()),
        }
        rest = &rest[length..];
    }
    words.into_iter().filter(|word| !word.is_empty()).map(|word| OsString::from_vec(word).into()).collect()
}
