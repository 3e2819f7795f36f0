//! The top level of a bitcode file: the wrapper, the modules, their string tables, and who wrote them.

use std::ops::{Range, RangeInclusive};

use hotlink_ir::{Error, ErrorKind, Result};

use super::bits::Bits;
use super::codes::{attachment, block};
use super::damaged;
use super::record::Record;
use super::stream::{Extent, Reader, truncated};
use crate::Bytes;

const MAGIC: u64 = u32::from_le_bytes(*b"BC\xc0\xde") as u64;
const WRAPPER_MAGIC: u64 = 0x0b17_c0de;
const TOP_LEVEL_WIDTH: u32 = 2;
const VERSIONS: RangeInclusive<u32> = 14..=22;

/// One module of a file.
pub(super) struct Part {
    pub(super) producer: Producer,
    /// The bit that the module's offsets count from: one word before its identification block.
    pub(super) origin: usize,
    pub(super) module: Extent,
    /// The bytes that hold its names.
    pub(super) strings: Range<usize>,
}

/// The bitcode within a wrapper header, if there is one.
pub(super) fn unwrap(bytes: Bytes) -> Result<Bytes> {
    if u32::try_from(bytes.len()).is_err() {
        return Err(Error::limit("a bitcode file can be at most 4 GiB"));
    }
    let word = |index: usize| Bits { data: &bytes, position: index * 32 }.fixed(32);
    match word(0) {
        WRAPPER_MAGIC => bytes.slice(word(2), word(3)).ok_or_else(truncated),
        _ => Ok(bytes),
    }
}

/// Finds the modules of a file, or of several that a linker has put end to end in one section.
pub(super) fn parts(data: &[u8]) -> Result<Vec<Part>> {
    let mut bits = Bits { data, position: 0 };
    if bits.fixed(32) != MAGIC {
        return Err(if data.len() < 4 { truncated() } else { damaged("it does not start with the magic number") });
    }
    let (mut parts, mut complete, mut identified) = (Vec::<Part>::new(), 0, None);
    while bits.position + 32 <= data.len() * 8 {
        let start = bits;
        if let 0 | MAGIC = bits.fixed(32) {
            continue;
        }
        let extent = Extent::at(start, TOP_LEVEL_WIDTH)?;
        bits.position = extent.end;
        match extent.id {
            block::IDENTIFICATION => identified = Some((Producer::read(data, extent)?, start.position - 32)),
            block::MODULE => {
                let (producer, origin) = identified.take().ok_or_else(|| too_old("an LLVM before 3.8"))?;
                parts.push(Part { producer, origin, module: extent, strings: 0..0 });
            }
            block::STRINGS => {
                let mut record = Record::default();
                Reader::new(data, extent).next_record(&mut record)?;
                parts[complete..].iter_mut().for_each(|part| part.strings = record.blob.clone());
                complete = parts.len();
            }
            _ => {}
        }
    }
    // The string table comes last, so a file that is cut between two blocks lacks it.
    if parts.is_empty() || complete < parts.len() || identified.is_some() { Err(truncated()) } else { Ok(parts) }
}

/// The program that wrote a module, such as `LLVM22.1.8`.
#[derive(Clone)]
pub(super) struct Producer(String);

impl Producer {
    fn read(data: &[u8], extent: Extent) -> Result<Self> {
        const NAME: u64 = 1;
        const EPOCH: u64 = 2;
        let (mut reader, mut record, mut producer) =
            (Reader::new(data, extent), Record::default(), Self(String::new()));
        while let Some(code) = reader.next_record(&mut record)? {
            match code {
                NAME => producer.0 = record.fields().bytes().escape_ascii().to_string(),
                EPOCH if record.fields().next()? != 0 => return Err(producer.refuse("the bitcode is of a new epoch")),
                _ => {}
            }
        }
        match producer.version() {
            Some(version) if version < *VERSIONS.start() => Err(too_old(&producer.0)),
            _ => Ok(producer),
        }
    }

    fn version(&self) -> Option<u32> {
        self.0.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
    }

    /// Whether it means by this kind of attachment what LLVM 22 does.
    pub(super) fn fixes(&self, kind: u64) -> bool {
        let since = attachment::fixed_since(kind);
        since == 0 || self.version().is_none_or(|version| version >= since)
    }

    /// What looks like damage in a file from a newer or an unknown producer is more likely something new.
    pub(super) fn explain(&self, error: Error) -> Error {
        let is_known = self.version().is_some_and(|version| VERSIONS.contains(&version));
        if is_known || error.kind() != ErrorKind::Invalid { error } else { self.refuse(error.message()) }
    }

    fn refuse(&self, cause: &str) -> Error {
        let (producer, oldest, newest) = (&self.0, VERSIONS.start(), VERSIONS.end());
        let message =
            format_args!("{cause}: it was written by {producer}, and Hotlink reads LLVM {oldest} to {newest}");
        Error::new(ErrorKind::Unsupported, message)
    }
}

fn too_old(producer: &str) -> Error {
    Producer(producer.to_owned()).refuse("the bitcode is too old")
}
