//! Static libraries: which member defines which symbol, and each member on demand.
//!
//! The archive's own symbol table answers the first question where it can. GNU `ar` without LLVM's plugin leaves
//! bitcode members out of it, so the index of any member that the table does not mention is read as well.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hotlink_ir::{Error, Linkage, Result, Types};
use object::read::archive::{ArchiveFile, ArchiveMember};
use rustc_hash::FxHashMap;

use crate::{Bytes, Format, Input, bitcode, elf, native};

/// A static library. Members are numbered from 0, in the order of the file.
#[derive(Debug)]
pub struct Archive {
    members: Vec<Member>,
    symbols: Vec<(Bytes, usize)>,
}

#[derive(Debug)]
struct Member {
    name: String,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Within(Bytes),
    /// A thin archive holds only the paths of its members.
    File(PathBuf),
}

impl Archive {
    pub(crate) fn new(bytes: Bytes, directory: Option<&Path>) -> Result<Self> {
        let file = ArchiveFile::parse(&*bytes).map_err(damaged)?;
        let (mut members, mut by_position) = (Vec::new(), FxHashMap::default());
        for member in file.members() {
            let member = member.map_err(damaged)?;
            by_position.insert(position(&member), members.len());
            members.push(Member::new(&member, &bytes, directory)?);
        }

        let (mut symbols, mut listed) = (Vec::new(), vec![false; members.len()]);
        for symbol in file.symbols().map_err(damaged)?.into_iter().flatten() {
            let symbol = symbol.map_err(damaged)?;
            let member = by_position.get(&position(&file.member(symbol.offset()).map_err(damaged)?));
            let &member = member.ok_or_else(|| damaged("a symbol belongs to no member"))?;
            symbols.extend(bytes.share(symbol.name()).map(|name| (name, member)));
            listed[member] = true;
        }
        for (index, member) in members.iter().enumerate().filter(|&(index, _)| !listed[index]) {
            let named = |error: Error| Error::new(error.kind(), format_args!("member {}: {error}", member.name));
            let bytes = member.bytes()?;
            let add = |name: &[u8]| symbols.extend(bytes.share(name).map(|name| (name, index)));
            for_each_definition(&bytes, add).map_err(named)?;
        }
        symbols.sort_by_key(|&(_, member)| member);
        Ok(Self { members, symbols })
    }

    /// How many members it has.
    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    /// The file name of a member. Panics if there is no such member.
    pub fn member_name(&self, member: usize) -> &str {
        &self.members[member].name
    }

    /// Each name that a member defines for others, with that member. Earlier members come first.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = (&[u8], usize)> {
        self.symbols.iter().map(|(name, member)| (native::unversioned(name, true), *member))
    }

    /// Reads the index of a member, which is never an archive. Panics if there is no such member.
    pub fn open(&self, member: usize, types: &Types) -> Result<Input> {
        self.open_with_bytes(member, types).map(|(input, _)| input)
    }

    /// The same, with the bytes that it was read from.
    pub fn open_with_bytes(&self, member: usize, types: &Types) -> Result<(Input, Bytes)> {
        let bytes = self.members[member].bytes()?;
        Ok((crate::open_single(bytes.clone(), types)?, bytes))
    }
}

impl Member {
    fn new(member: &ArchiveMember<'_>, archive: &Bytes, directory: Option<&Path>) -> Result<Self> {
        let (start, len) = member.file_range();
        let source = match (member.is_thin(), directory) {
            (false, _) => Source::Within(archive.slice(start, len).ok_or_else(|| damaged("a member is cut short"))?),
            (true, Some(directory)) => Source::File(directory.join(OsStr::from_bytes(member.name()))),
            (true, None) => return Err(Error::unsupported("a thin archive that is not read from a file")),
        };
        Ok(Self { name: String::from_utf8_lossy(member.name()).into_owned(), source })
    }

    fn bytes(&self) -> Result<Bytes> {
        match &self.source {
            Source::Within(bytes) => Ok(bytes.clone()),
            // A device or a pipe might never end.
            Source::File(path) if path.metadata().is_ok_and(|metadata| !metadata.is_file()) => {
                Err(Error::invalid(format_args!("{}, which a thin archive lists, is not a file", path.display())))
            }
            Source::File(path) => std::fs::read(path).map(Bytes::from).map_err(|error| {
                Error::invalid(format_args!("cannot read {}, which a thin archive lists: {error}", path.display()))
            }),
        }
    }
}

/// Anything but an object, such as the metadata in a Rust library, defines nothing.
fn for_each_definition(bytes: &Bytes, mut visit: impl FnMut(&[u8])) -> Result<()> {
    match Format::of(bytes) {
        Format::Elf => elf::for_each_definition(bytes, visit)?,
        Format::Bitcode => {
            let module = bitcode::open(bytes.clone())?;
            for (id, global) in module.globals.iter() {
                let exported = !matches!(global.linkage, Linkage::AvailableExternally | Linkage::Appending);
                if global.defined && exported && !global.linkage.is_local() {
                    visit(module.name(id));
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// Identifies a member by where its header lies in memory: those of a thin archive have no range of their own.
fn position(member: &ArchiveMember<'_>) -> (Option<usize>, u64) {
    (member.header().map(|header| std::ptr::from_ref(header).addr()), member.file_range().0)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("the archive is truncated or damaged: {cause}"))
}
