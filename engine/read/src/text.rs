//! Reads LLVM's text form, as versions 14 to 22 print it and as people write it.
//!
//! [`parse`] reads the whole file, so that a mistake anywhere is reported at once, with its line and column. Decoded
//! bodies are many times larger than their text, so it does not keep them: it keeps the text of each global without
//! blanks and comments, and reads that again on request. So it does with debug metadata.
//! Types, attribute groups and other metadata shrink to tables.

mod attributes;
mod calls;
mod constants;
mod debug;
mod functions;
mod globals;
mod index;
mod instructions;
mod layouts;
mod lexer;
mod memory;
mod metadata;
mod numbers;
mod outline;
mod parser;
mod prompt;
mod tokens;
mod type_members;
mod types;
mod validate;

use hotlink_ir::{Error, Module, Result, Types};

pub(crate) use index::Index;
pub use prompt::{Completed, Displaced, Prelude, Progress};

/// Reads a module.
///
/// # Errors
///
/// If the text breaks LLVM's grammar, uses a name that it does not define, or is for another target. What is valid
/// but cannot be run, such as a scalable vector, fails only the global that holds it, when that is asked for.
pub fn parse(source: &[u8], types: &Types) -> Result<Module> {
    crate::require_reader(cfg!(feature = "text"), "text")?;
    if source.len() > i32::MAX as usize {
        return Err(Error::limit("a text file can be at most 2 GiB"));
    }
    let text = tokens::Text::new(source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source));
    crate::coroutines::complete_text(validate::module(outline::read(&text)?, &text, types)?, source, types)
}

/// Whether `source` stops in the middle of a definition, so that a prompt should ask for another line.
pub fn is_unfinished(source: &[u8]) -> bool {
    Progress::default().is_unfinished(source)
}
