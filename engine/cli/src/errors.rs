//! The errors that several commands make.

use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hotlink::{Error, ErrorKind, Result};

/// Something that the user has got wrong.
pub(crate) fn mistake(cause: impl Display) -> Error {
    Error::new(ErrorKind::Invalid, cause)
}

pub(crate) fn io_error(error: std::io::Error, path: impl AsRef<Path>) -> Error {
    Error::new(ErrorKind::Io, error).in_file(&path.as_ref().to_string_lossy())
}

/// A definition that none of the `inputs` has.
pub(crate) fn undefined_in(inputs: &[PathBuf], cause: impl Display) -> Error {
    let names: Vec<_> = inputs.iter().map(|path| path.to_string_lossy()).collect();
    Error::new(ErrorKind::Undefined, cause).in_file(&names.join(", "))
}

/// Refuses an `output` that is a folder, or one of the `inputs` by any name.
pub(crate) fn require_replaceable(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let Ok(old) = output.metadata() else { return Ok(()) };
    let is_output = |input: &PathBuf| input.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (old.dev(), old.ino()));
    let cause = match old.is_dir() {
        true => "the output would replace a folder",
        false if old.is_file() && inputs.iter().any(is_output) => "the output would replace an input",
        false => return Ok(()),
    };
    Err(mistake(cause).in_file(&output.to_string_lossy()))
}

/// Some editors and shells of Windows save text so.
pub(crate) fn refuse_utf16(text: &[u8]) -> Result<()> {
    match text {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(mistake("the text is in UTF-16; save it as UTF-8")),
        _ => Ok(()),
    }
}
