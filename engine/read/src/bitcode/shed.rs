//! Takes the functions' own metadata out of a large file that has just been read, and fetches a block back on demand.
//!
//! Those blocks are much of a file with debug information, and running it needs none of them. What is left is bitcode
//! in which they are empty, and which has no table of offsets. They come back from the file for a crash report or for
//! branch weights, if it still has them.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use hotlink_ir::{Error, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::bits::Bits;
use super::codes::{block, module};
use super::container::{self, Part};
use super::record::Record;
use super::stream::{BlockInfo, Entry, Extent, Reader};
use crate::Bytes;

/// A smaller file is not looked at.
const MIN_FILE: usize = 1 << 20;
/// Nor are the functions of one whose module has less metadata, as without debug information.
const MIN_SHARED: usize = 32 << 10;
const WORD: usize = 4;

/// How the intrinsics start whose metadata is an argument. Their code must not depend on the file staying as it is.
const TAKE_METADATA: [&[u8]; 7] =
    [b"experimental.constrained.", b"fptrunc.round", b"public.type.", b"read_", b"type.", b"vp.", b"write_"];

/// The blocks that have been taken out of a file.
pub(crate) struct Shed {
    path: PathBuf,
    /// In order.
    blocks: Vec<Block>,
    fetched: boxcar::Vec<Box<[u8]>>,
    /// Where in `fetched` the block at each position is.
    indices: Mutex<FxHashMap<u32, usize>>,
}

/// Its places are in bytes.
#[derive(Clone, Copy, PartialEq)]
struct Block {
    /// Where its contents would be in what is left.
    position: u32,
    /// Where they are in the file.
    offset: u32,
    len: u32,
    hash: u32,
}

/// Keeps what was read from `path`, less the metadata of its functions if it is bitcode that has much.
pub fn without_local_metadata(mut bytes: Vec<u8>, path: &Path) -> Bytes {
    let is_large = cfg!(feature = "bitcode") && (MIN_FILE..=u32::MAX as usize).contains(&bytes.len());
    let plan = is_large.then(|| Plan::of(&bytes).ok().flatten()).flatten().filter(|_| path.is_file());
    let Some((plan, path)) = plan.and_then(|plan| Some((plan, std::path::absolute(path).ok()?))) else {
        return bytes.into();
    };
    let blocks = plan.apply(&mut bytes);
    bytes.shrink_to_fit();
    Bytes::with_shed(bytes, Shed { path, blocks, fetched: boxcar::Vec::new(), indices: Mutex::default() })
}

struct Plan {
    module: Extent,
    /// The bit at which the module gives the offset of its table of offsets.
    table_offset: Option<usize>,
    /// Each function that has metadata, and that block.
    functions: Vec<(Extent, Extent)>,
}

impl Plan {
    fn of(data: &[u8]) -> Result<Option<Self>> {
        let [part] = &container::parts(data)?[..] else { return Ok(None) };
        let mut plan = Self { module: part.module, table_offset: None, functions: Vec::new() };
        let (mut reader, mut record) = (Reader::new(data, part.module), Record::default());
        let (mut info, mut shared) = (BlockInfo::default(), 0);
        loop {
            match reader.next_if(&mut record, |code| code == module::VALUE_SYMBOLS_OFFSET)? {
                Entry::End => break,
                Entry::Record(module::VALUE_SYMBOLS_OFFSET) => {
                    let position = reader.position().saturating_sub(32);
                    if record.fields().0 != [(Bits { data, position }).fixed(32)] {
                        return Ok(None);
                    }
                    plan.table_offset = Some(position);
                }
                Entry::Record(_) => {}
                Entry::Block(extent) => match extent.id {
                    block::INFO => info = BlockInfo::read(data, extent)?,
                    block::METADATA => shared += extent.bytes().len(),
                    block::FUNCTION if shared < MIN_SHARED => return Ok(None),
                    block::FUNCTION => {
                        plan.functions
                            .extend(metadata_of(info.enter(data, extent), &mut record)?.map(|it| (extent, it)));
                    }
                    _ => {}
                },
            }
        }
        Ok(Some(plan).filter(|plan| !plan.functions.is_empty() && !takes_metadata(data, part)))
    }

    /// Leaves one word of each block, which ends it, and closes the gaps.
    fn apply(self, bytes: &mut Vec<u8>) -> Vec<Block> {
        for bit in self.table_offset.into_iter().flat_map(|position| position..position + 32) {
            bytes[bit / 8] &= !(1 << (bit % 8));
        }
        let (mut blocks, mut removed, mut next) = (Vec::with_capacity(self.functions.len()), 0, 0);
        for (function, metadata) in self.functions {
            let contents = metadata.bytes();
            let (position, offset, len) =
                ((contents.start - removed) as u32, contents.start as u32, contents.len() as u32);
            blocks.push(Block { position, offset, len, hash: xxh3_64(&bytes[contents.clone()]) as u32 });
            let spare = contents.len() - WORD;
            set_length(bytes, function.bytes().start, function.bytes().len() - spare);
            set_length(bytes, contents.start, WORD);
            bytes[contents.start..][..WORD].fill(0);
            if removed != 0 {
                bytes.copy_within(next..contents.start + WORD, next - removed);
            }
            (removed, next) = (removed + spare, contents.end);
        }
        bytes.drain(next - removed..next);
        set_length(bytes, self.module.bytes().start, self.module.bytes().len() - removed);
        blocks
    }
}

/// A function's metadata, which comes after the count of its blocks and its constants.
fn metadata_of(mut function: Reader<'_>, record: &mut Record) -> Result<Option<Extent>> {
    for _ in 0..3 {
        match function.next_if(record, |_| false)? {
            Entry::Block(extent) if extent.id == block::METADATA => {
                return Ok(Some(extent).filter(|it| it.bytes().len() > WORD));
            }
            Entry::End => break,
            Entry::Block(_) | Entry::Record(_) => {}
        }
    }
    Ok(None)
}

fn takes_metadata(data: &[u8], part: &Part) -> bool {
    const PREFIX: &[u8] = b"llvm.";
    let names = &data[part.strings.clone()];
    let mut intrinsics = memchr::memmem::find_iter(names, PREFIX).map(|start| &names[start + PREFIX.len()..]);
    intrinsics.any(|name| TAKE_METADATA.iter().any(|start| name.starts_with(start)))
}

/// The word before a block's contents counts their words.
fn set_length(bytes: &mut [u8], start: usize, len: usize) {
    bytes[start - WORD..start].copy_from_slice(&((len / WORD) as u32).to_le_bytes());
}

fn changed() -> Error {
    Error::invalid("its metadata is needed, but the file has changed since it was added")
}

impl Shed {
    /// Reads the whole file again, of which `left` was kept.
    pub(crate) fn whole(&self, left: &[u8]) -> Result<Bytes> {
        let whole = self.path.is_file().then(|| std::fs::read(&self.path).ok()).flatten().ok_or_else(changed)?;
        let again = without_local_metadata(whole.clone(), &self.path);
        let is_same = *again == *left && again.shed().is_some_and(|shed| shed.blocks == self.blocks);
        is_same.then(|| whole.into()).ok_or_else(changed)
    }

    /// Reads a block again, if it was taken out. Gives the number for [`Self::fetched`].
    pub(super) fn fetch(&self, extent: Extent) -> Result<Option<usize>> {
        let found = self.blocks.binary_search_by_key(&(extent.bytes().start as u32), |block| block.position);
        let Ok(Block { position, offset, len, hash }) = found.map(|index| self.blocks[index]) else { return Ok(None) };
        if let Some(&known) = self.indices.lock().get(&position) {
            return Ok(Some(known));
        }
        let mut contents = vec![0; len as usize];
        // Opening a pipe would wait.
        let is_read = self.path.is_file()
            && File::open(&self.path).and_then(|file| file.read_exact_at(&mut contents, offset.into())).is_ok();
        if !is_read || xxh3_64(&contents) as u32 != hash {
            return Err(changed());
        }
        Ok(Some(*self.indices.lock().entry(position).or_insert_with(|| self.fetched.push(contents.into()))))
    }

    pub(super) fn fetched(&self, number: usize) -> &[u8] {
        &self.fetched[number]
    }
}
