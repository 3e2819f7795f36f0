//! Reads LLVM bitcode, text and archives into Hotlink's IR, and native objects beside them.
//!
//! [`open`] tells the kind of a file by its content. It gives a [`Module`] whose bodies are decoded on demand, or an
//! [`Archive`] whose members are opened on demand. Whatever a file holds, every value, block and type in a decoded
//! body is in range; whether they fit together is for the verifier to say.

#![forbid(unsafe_code)]

mod archive;
mod bitcode;
mod bytes;
mod calls;
mod coroutines;
pub mod debug;
mod elf;
mod features;
pub mod layouts;
pub mod native;
pub mod text;

use std::path::Path;

use hotlink_ir::{Architecture, Error, Module, Result, Types};

pub use archive::Archive;
pub use bitcode::shed::without_local_metadata;
pub use bytes::Bytes;

/// What a file holds.
#[derive(Debug)]
pub enum Input {
    /// Bitcode, text, or an object file with embedded bitcode.
    Module(Module),
    /// An object file with no bitcode.
    Native(native::Object),
    /// A static library.
    Archive(Archive),
}

/// Reads the index of a file's contents. A thin archive needs [`open_at`].
pub fn open(bytes: Bytes, types: &Types) -> Result<Input> {
    open_input(bytes, None, types)
}

/// Like [`open`], for bytes that came from `path`. The members of a thin archive are read from beside it.
pub fn open_at(bytes: Bytes, path: &Path, types: &Types) -> Result<Input> {
    open_input(bytes, path.parent(), types)
}

/// The bitcode or the text that a file's [`Module`] is read from, with any metadata that has been freed.
pub fn ir_in(file: &Bytes) -> Result<Bytes> {
    match file.shed() {
        Some(shed) => shed.whole(file),
        None => Ok(elf::embedded_bitcode(file).unwrap_or_else(|| file.clone())),
    }
}

fn open_input(bytes: Bytes, directory: Option<&Path>, types: &Types) -> Result<Input> {
    match Format::of(&bytes) {
        Format::Archive => Archive::new(bytes, directory).map(Input::Archive),
        _ => open_single(bytes, types),
    }
}

fn open_single(bytes: Bytes, types: &Types) -> Result<Input> {
    let open_bitcode = |bytes| coroutines::complete_bitcode(bitcode::open(bytes)?, types).map(Input::Module);
    match Format::of(&bytes) {
        Format::Bitcode => open_bitcode(bytes),
        Format::Elf => match elf::embedded_bitcode(&bytes) {
            Some(bitcode) => open_bitcode(bitcode),
            None => native::Object::read(bytes).map(Input::Native),
        },
        Format::Text => text::parse(&bytes, types).map(Input::Module),
        Format::Archive => Err(Error::unsupported("an archive inside an archive")),
        Format::Empty => Err(Error::invalid("the file is empty")),
        Format::Unknown => Err(Error::invalid("the file is not LLVM bitcode, LLVM text, an ELF object or an archive")),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Bitcode,
    Elf,
    Archive,
    Text,
    Empty,
    Unknown,
}

impl Format {
    fn of(bytes: &[u8]) -> Self {
        let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        match bytes {
            [] => Self::Empty,
            [b'B', b'C', 0xc0, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            [0x7f, b'E', b'L', b'F', ..] => Self::Elf,
            _ if bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n") => Self::Archive,
            _ if bytes.iter().take(256).any(is_binary) => Self::Unknown,
            _ => Self::Text,
        }
    }
}

/// The architecture that a module's triple names; `None` if the triple is empty.
fn architecture(triple: &[u8]) -> Result<Option<Architecture>> {
    if triple.is_empty() {
        return Ok(None);
    }
    let parsed = str::from_utf8(triple).ok().and_then(|triple| without_versions(triple).parse().ok());
    let parsed = parsed.ok_or_else(|| Error::unsupported(format_args!("the target {}", triple.escape_ascii())))?;
    Architecture::of(&parsed).map(Some)
}

/// LLVM lets a version follow the name of the system or of its C library, and Zig writes both.
fn without_versions(triple: &str) -> String {
    let is_version = |letter: char| letter == '.' || letter.is_ascii_digit();
    let names = triple.split('-').map(|part| if part.contains('.') { part.trim_end_matches(is_version) } else { part });
    names.collect::<Vec<_>>().join("-")
}
