//! Reads LLVM bitcode, text and archives into Hotlink's IR, and native objects beside them.
//!
//! [`open`] tells the kind of a file by its content. It gives a [`Module`] whose bodies are decoded on demand, or an
//! [`Archive`] whose members are opened on demand. Whatever a file holds, every value, block and type in a decoded
//! body is in range; whether they fit together is for the verifier to say.

#![forbid(unsafe_code)]

mod archive;
mod asm_goto;
mod bitcode;
mod bytes;
mod calls;
mod coroutines;
mod data_layout;
pub mod debug;
mod elf;
pub mod layouts;
pub mod native;
mod string_attributes;
pub mod text;

use std::path::Path;

use hotlink_ir::{Architecture, Error, Limit, Module, Result, Types};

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
    types.limits().check(Limit::FileBytes, bytes.len() as u64)?;
    match Format::of(&bytes) {
        Format::Archive => Archive::new(bytes, directory).map(Input::Archive),
        _ => open_single(bytes, types),
    }
}

fn open_single(bytes: Bytes, types: &Types) -> Result<Input> {
    let file_len = bytes.len();
    let input = read_index(bytes, types)?;
    let (symbols, name_bytes) = match &input {
        Input::Module(module) => (module.globals.len(), module.globals.values().map(|it| it.name.len as usize).sum()),
        Input::Native(object) => (object.symbols.len(), object.name_bytes()),
        Input::Archive(_) => (0, 0),
    };
    types.limits().check(Limit::Symbols, symbols as u64)?;
    check_names(name_bytes, file_len).map(|()| input)
}

/// Names are ranges of a table and may overlap, but the linker copies each of them.
fn check_names(name_bytes: usize, file_len: usize) -> Result<()> {
    const MOST_OVERLAP: usize = 16;
    if name_bytes > MOST_OVERLAP * file_len {
        return Err(Error::limit("the names of the symbols are many times longer than the file"));
    }
    Ok(())
}

fn read_index(bytes: Bytes, types: &Types) -> Result<Input> {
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
        Format::Utf16 => Err(Error::invalid("the text is in UTF-16; save it as UTF-8")),
        Format::Unknown => Err(Error::invalid("the file is not LLVM bitcode, LLVM text, an ELF object or an archive")),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Bitcode,
    Elf,
    Archive,
    Text,
    Utf16,
    Empty,
    Unknown,
}

impl Format {
    fn of(bytes: &[u8]) -> Self {
        let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        match bytes {
            [] => Self::Empty,
            [b'B', b'C', 0xc0, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Self::Utf16,
            [0x7f, b'E', b'L', b'F', ..] => Self::Elf,
            _ if bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n") => Self::Archive,
            _ if bytes.iter().take(256).any(is_binary) => Self::Unknown,
            _ => Self::Text,
        }
    }
}

/// Refuses input for a reader that this build leaves out. Nothing then calls that reader, so the linker drops it.
#[inline(always)]
fn require_reader(is_built: bool, form: &str) -> Result<()> {
    let cause = || format!("LLVM {form}, in a build without the Cargo feature `{form}`,");
    if is_built { Ok(()) } else { Err(Error::unsupported(cause())) }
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
