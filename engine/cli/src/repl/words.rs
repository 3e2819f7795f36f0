//! Splits a command into words and strings.

use hotlink::Result;

use crate::errors::mistake;

/// Bytes, since neither a file's name nor a C string need be UTF-8.
#[derive(Clone)]
pub(super) struct Word {
    pub(super) bytes: Vec<u8>,
    pub(super) is_quoted: bool,
}

impl Word {
    /// Its text, unless it is a string.
    pub(super) fn bare(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|_| !self.is_quoted)
    }

    /// The symbol that it names, with or without an `@`.
    pub(super) fn name(&self) -> &[u8] {
        self.bytes.strip_prefix(b"@").unwrap_or(&self.bytes)
    }
}

impl std::fmt::Display for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = String::from_utf8_lossy(&self.bytes);
        if self.is_quoted { write!(f, "{text:?}") } else { write!(f, "{}", text.escape_debug()) }
    }
}

/// A `;` where a word could start begins a comment.
pub(super) fn split(mut line: &[u8]) -> Result<Vec<Word>> {
    let mut words = Vec::new();
    loop {
        line = line.trim_ascii_start();
        let (mut bytes, start) = (Vec::new(), line);
        line = match line {
            [] | [b';', ..] => return Ok(words),
            [b'"', rest @ ..] => string(rest, &mut bytes, c_escape)?,
            [b'c', b'"', rest @ ..] => string(rest, &mut bytes, llvm_escape)?,
            [b'@', b'"', rest @ ..] => {
                bytes.push(b'@');
                string(rest, &mut bytes, llvm_escape)?
            }
            _ => bare_word(line, &mut bytes),
        };
        words.push(Word { bytes, is_quoted: matches!(start, [b'"', ..] | [b'c', b'"', ..]) });
    }
}

/// As in a shell, a backslash makes the next byte an ordinary one.
fn bare_word<'a>(mut rest: &'a [u8], bytes: &mut Vec<u8>) -> &'a [u8] {
    loop {
        rest = match rest {
            [b'\\', byte, rest @ ..] if !matches!(byte, b'\r' | b'\n') => {
                bytes.push(*byte);
                rest
            }
            [byte, rest @ ..] if !byte.is_ascii_whitespace() => {
                bytes.push(*byte);
                rest
            }
            _ => return rest,
        };
    }
}

/// Reads what follows a backslash, and gives the byte that it stands for and how many it took.
type Escape = fn(&[u8]) -> Result<(u8, usize)>;

fn string<'a>(mut rest: &'a [u8], bytes: &mut Vec<u8>, escape: Escape) -> Result<&'a [u8]> {
    loop {
        let (byte, length) = match rest {
            [] => return Err(mistake("a string lacks its closing `\"`")),
            [b'"', rest @ ..] => return Ok(rest),
            [b'\\', after @ ..] => escape(after).map(|(byte, length)| (byte, length + 1))?,
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

fn c_escape(after: &[u8]) -> Result<(u8, usize)> {
    const NAMES: &[u8] = b"abefnrtv\\\"'$`";
    const MEANINGS: &[u8] = b"\x07\x08\x1b\x0c\n\r\t\x0b\\\"'$`";
    let octal = after.iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
    let escape = match after {
        [b'x', digits @ ..] => number(digits.get(..2), 16).map(|byte| (byte, 3)),
        _ if octal > 0 => number(after.get(..octal), 8).map(|byte| (byte, octal)),
        _ => NAMES.iter().position(|name| after.first() == Some(name)).map(|position| (MEANINGS[position], 1)),
    };
    escape
        .ok_or_else(|| mistake("a string has an unknown escape; write `\\n`, `\\x41` or the like, or `\\\\` for `\\`"))
}

fn llvm_escape(after: &[u8]) -> Result<(u8, usize)> {
    let escape = if after.starts_with(b"\\") { Some((b'\\', 1)) } else { number(after.get(..2), 16).zip(Some(2)) };
    escape.ok_or_else(|| mistake("in LLVM's strings, two hexadecimal digits follow a `\\`"))
}

fn number(digits: Option<&[u8]>, radix: u32) -> Option<u8> {
    u8::from_str_radix(str::from_utf8(digits.filter(|digits| !digits.starts_with(b"+"))?).ok()?, radix).ok()
}
