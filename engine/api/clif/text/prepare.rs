//! Readies CLIF text for cranelift-reader, which is made for Cranelift's own tests and trusts them.

use std::fmt::Display;

use cranelift_codegen::settings::{self, Configurable, Flags};
use hotlink_ir::{self as ir, Position};

use crate::{Error, ErrorKind, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What a line of the header starts with.
const COMMANDS: [&str; 4] = ["test", "set", "target", "feature"];

/// The entities for which the reader fills a table up to the highest number that it meets.
const NUMBERED: [&str; 8] = ["v", "block", "ss", "dss", "dt", "gv", "sig", "fn"];
/// How many table entries a file may ask for: this many, and a few for each of its bytes.
const FREE_ENTRIES: u64 = 1 << 20;
const ENTRIES_PER_BYTE: u64 = 4;

pub(super) fn is_clif(bytes: &[u8]) -> bool {
    let lines = without_mark(bytes).split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let Some(first) = lines.into_iter().find(|line| !line.is_empty() && !line.starts_with(b";")) else { return false };
    let mut words = first.split(|byte| byte.is_ascii_whitespace() || b"%=".contains(byte)).filter(|it| !it.is_empty());
    match words.next().map(str::from_utf8) {
        Some(Ok("target")) => words.next().is_some_and(|word| word != b"triple" && word != b"datalayout"),
        Some(Ok(word)) => word == "function" || COMMANDS.contains(&word),
        _ => false,
    }
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

/// The text of a file's functions on their own lines, and the flags that its header sets.
pub(super) struct Prepared {
    pub(super) text: String,
    pub(super) flags: Flags,
}

impl Prepared {
    /// The header is left out, because the reader would refuse the targets that this build of Cranelift lacks.
    pub(super) fn new(bytes: &[u8]) -> Result<Self> {
        let original = String::from_utf8_lossy(without_mark(bytes)).replace("\r\n", "\n").replace('\r', "\n");
        let mut flags = settings::builder();
        set(&mut flags, "opt_level=speed");
        let (mut text, mut in_header) = (String::with_capacity(original.len()), true);
        for line in original.lines() {
            let code = line.split_once(';').map_or(line, |(code, _comment)| code);
            let mut words = code.split_whitespace();
            match words.next() {
                Some("set") if in_header => words.for_each(|setting| set(&mut flags, setting)),
                Some(word) if !in_header || !COMMANDS.contains(&word) => {
                    in_header = false;
                    text.push_str(code);
                }
                _ => {}
            }
            text.push('\n');
        }
        limit_numbers(&text)?;
        Ok(Self { text, flags: Flags::new(flags) })
    }
}

/// A flag that this Cranelift does not know is passed over.
fn set(flags: &mut settings::Builder, setting: &str) {
    let _ = match setting.split_once('=') {
        Some((name, value)) => flags.set(name, value),
        None => flags.enable(setting),
    };
}

/// Keeps a small file from causing a large allocation, as `v4000000000` would.
fn limit_numbers(text: &str) -> Result<()> {
    let mut budget = FREE_ENTRIES + ENTRIES_PER_BYTE * text.len() as u64;
    let mut highest = 0;
    for (line_number, line) in (1..).zip(text.lines()) {
        for word in line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '%') {
            let prefix = word.trim_end_matches(|c: char| c.is_ascii_digit());
            match word[prefix.len()..].parse::<u64>() {
                _ if word == "function" => budget -= std::mem::take(&mut highest),
                Ok(number) if NUMBERED.contains(&prefix) && number > budget => {
                    let cause = format_args!("the number of `{word}` is too large for a file of this size");
                    return Err(at(text, line_number, ir::Error::limit(cause)));
                }
                Ok(number) if NUMBERED.contains(&prefix) => highest = highest.max(number),
                _ => {}
            }
        }
    }
    Ok(())
}

/// An error about invalid text on a line.
pub(super) fn error_at(text: &str, line: usize, cause: impl Display) -> Error {
    match line {
        0 => Error::new(ErrorKind::Invalid, cause),
        _ => at(text, line, ir::Error::invalid(cause)),
    }
}

/// The reader knows no columns, so this points at the line's first word.
fn at(text: &str, line: usize, error: ir::Error) -> Error {
    let indent = text.lines().nth(line - 1).map_or(0, |line| line.chars().take_while(|c| c.is_whitespace()).count());
    error.at(Position { line: line as u32, column: indent as u32 + 1 }).into()
}
