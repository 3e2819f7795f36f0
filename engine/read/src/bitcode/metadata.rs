//! Finds where each item of metadata is, and reads one when it is asked for: the text of an argument, such as a
//! rounding mode, what `!type` is attached to, the weights of a branch, or a node of debug information.
//!
//! Few functions need any of these, and only for them is a metadata block ever entered. Where LLVM has written an
//! index of a block, its nodes are passed over in one step.

use std::borrow::Cow;

use hotlink_ir::{Error, GlobalId, Result, type_ids};

use super::bits::Bits;
use super::codes::metadata as code;
use super::record::{Record, Want};
use super::stream::{Bookmarks, Extent, Reader};
use super::{Scope, damaged, unknown};
use crate::Bytes;

/// The items of a module's or a function's metadata, by number. A function's follow its module's.
#[derive(Default)]
pub(super) struct Metadata {
    sections: Vec<Section>,
    /// Sorted by global.
    attachments: Vec<(GlobalId, Attachment)>,
    /// `!llvm.dbg.cu`
    pub(super) units: Vec<u32>,
}

/// The items of one block: its strings, and then its records.
#[derive(Default)]
struct Section {
    first: u32,
    /// Where in the file each string starts, and the last one ends.
    strings: Vec<u32>,
    /// How many bits after `origin` each record is.
    records: Vec<u32>,
    origin: usize,
    bookmarks: Bookmarks,
    /// If the block was [shed](super::shed), which of those that were fetched its positions are in.
    fetched: Option<usize>,
}

pub(super) enum Entry<'a> {
    Text(&'a [u8]),
    /// A record with this code.
    Record(u64),
}

/// The shapes of item that mean something outside debug information.
pub(super) enum Item<'a> {
    Text(&'a [u8]),
    /// A node that holds just this item.
    Wrapper(u32),
    /// A node that holds these two.
    Pair(u32, u32),
    /// `distinct !{}`
    Unique,
    /// The constant with this number.
    Constant(u32),
    /// A node of three or four items, as branch weights are: its first and its last two.
    Weights([u32; 3]),
}

/// A kind of attachment, and its node.
#[derive(Clone, Copy)]
pub(super) struct Attachment {
    pub(super) kind: u64,
    pub(super) node: u32,
}

impl Attachment {
    /// Makes them from pairs of fields.
    pub(super) fn all(pairs: &[u64]) -> impl Iterator<Item = Self> {
        pairs.as_chunks().0.iter().map(|&[kind, node]| Self { kind, node: node as u32 })
    }
}

impl Metadata {
    pub(super) fn read<'a>(
        data: &[u8],
        globals: &[GlobalId],
        blocks: impl Iterator<Item = Reader<'a>>,
    ) -> Result<Self> {
        let mut metadata = Self::default();
        for reader in blocks {
            metadata.add_section(data, globals, reader)?;
        }
        metadata.attachments.sort_by_key(|&(global, _)| global);
        Ok(metadata)
    }

    /// The metadata of a function, whose blocks are at `extents`.
    pub(super) fn of_function(Scope { file, data, unit, .. }: Scope<'_>, extents: &[Extent]) -> Result<Self> {
        let (mut metadata, shed) = (Self::default(), file.bytes.shed());
        for &extent in extents {
            let fetched = shed.map_or(Ok(None), |shed| shed.fetch(extent))?;
            let contents = shed.zip(fetched).map(|(shed, number)| shed.fetched(number));
            let (data, extent) = contents.map_or((data, extent), |contents| (contents, extent.moved_to(contents)));
            metadata.add_section(data, &[], unit.info.enter(data, extent))?;
            metadata.sections.last_mut().into_iter().for_each(|section| section.fetched = fetched);
        }
        Ok(metadata)
    }

    fn add_section(&mut self, data: &[u8], globals: &[GlobalId], mut reader: Reader<'_>) -> Result<()> {
        let mut section = Section { first: self.len(), origin: reader.position(), ..Section::default() };
        let (mut record, mut names_units) = (Record::default(), false);
        let wanted = |code| {
            matches!(code, code::STRINGS | code::GLOBAL_ATTACHMENT | code::NAME | code::NAMED_NODE | code::INDEX_OFFSET)
        };
        while let Some(code) = reader.next_record_if(&mut record, wanted)? {
            let fields = record.fields();
            match code {
                code::STRINGS => section.add_strings(data, &record)?,
                code::INDEX_OFFSET => section.add_index(&mut reader, &mut record)?,
                code::GLOBAL_ATTACHMENT => self.attach(globals, fields.0),
                code::NAME => names_units = fields.bytes() == b"llvm.dbg.cu",
                code::NAMED_NODE if names_units => self.units = fields.0.iter().map(|&unit| unit as u32).collect(),
                code::KIND | code::NAMED_NODE | code::INDEX => {}
                ..=code::LAST => section.add_record(reader.record_position())?,
                _ => return Err(unknown("kind of metadata", code)),
            }
        }
        u32::try_from(section.first as usize + section.len()).map_err(|_| too_large())?;
        self.sections.push(Section { bookmarks: reader.into_bookmarks(), ..section });
        Ok(())
    }

    fn attach(&mut self, globals: &[GlobalId], fields: &[u64]) {
        if let [global, pairs @ ..] = fields
            && let Some(&id) = globals.get(*global as usize)
        {
            self.attachments.extend(Attachment::all(pairs).map(|attachment| (id, attachment)));
        }
    }

    pub(super) fn len(&self) -> u32 {
        self.sections.last().map_or(0, |last| last.first + last.len() as u32)
    }

    /// The attachments of a variable or a declared function.
    pub(super) fn attachments(&self, id: GlobalId) -> impl Iterator<Item = Attachment> {
        let from = &self.attachments[self.attachments.partition_point(|&(global, _)| global < id)..];
        from.iter().take_while(move |&&(global, _)| global == id).map(|&(_, attachment)| attachment)
    }
}

fn too_large() -> Error {
    Error::limit("a block of metadata can be at most 512 MiB")
}

impl Section {
    fn len(&self) -> usize {
        self.strings.len().saturating_sub(1) + self.records.len()
    }

    fn add_record(&mut self, position: usize) -> Result<()> {
        self.records.push(u32::try_from(position - self.origin).map_err(|_| too_large())?);
        Ok(())
    }

    /// `record` says how far on the index is. That has the distance from each record to the next.
    fn add_index(&mut self, reader: &mut Reader<'_>, record: &mut Record) -> Result<()> {
        let ([low, high], mut position) = (record.fields().array()?, reader.position());
        reader.skip(high << 32 | low);
        if reader.next_record(record)? != Some(code::INDEX) {
            return Err(damaged("the index of the metadata is not where its offset says"));
        }
        self.records.reserve_exact(record.fields().0.len());
        record.fields().0.iter().try_for_each(|&distance| {
            position = position.saturating_add(distance as usize);
            self.add_record(position)
        })
    }

    /// The record's blob holds all the lengths, and then all the characters.
    fn add_strings(&mut self, data: &[u8], record: &Record) -> Result<()> {
        let [count, offset] = record.fields().array()?;
        let malformed = || damaged("the strings of the metadata do not fit their record");
        let (blob_start, blob_end) = (record.blob.start as u64, record.blob.end as u64);
        if offset > blob_end - blob_start || count > offset * 8 / 6 || self.len() != 0 {
            return Err(malformed());
        }
        let (mut lengths, mut end) = (Bits { data, position: record.blob.start * 8 }, blob_start + offset);
        self.strings = Vec::with_capacity(count as usize + 1);
        self.strings.push(end as u32);
        for _ in 0..count {
            end = end.checked_add(lengths.vbr(6)).filter(|&end| end <= blob_end).ok_or_else(malformed)?;
            self.strings.push(end as u32);
        }
        Ok(())
    }
}

/// All the items that one global can name.
pub(super) struct Numbering<'data, 'a> {
    bytes: &'data Bytes,
    scope: Scope<'a>,
    shared: &'a Metadata,
    own: &'a Metadata,
    global: GlobalId,
}

impl<'data, 'a> Numbering<'data, 'a> {
    /// `bytes` are the scope's, which may outlive it.
    pub(super) fn new(scope: Scope<'a>, bytes: &'data Bytes, own: &'a Metadata, global: GlobalId) -> Result<Self> {
        Ok(Self { bytes, scope, shared: scope.unit.metadata(bytes)?, own, global })
    }

    /// Reads an item. The fields of a record go to `record`.
    pub(super) fn entry(&self, id: u32, record: &mut Record) -> Result<Entry<'data>> {
        self.read(id, record, |_| Want::Fields)
    }

    /// The code of an item that is a record, without its fields.
    pub(super) fn code(&self, id: u32, record: &mut Record) -> Option<u64> {
        if let Ok(Entry::Record(code)) = self.read(id, record, |_| Want::Nothing) { Some(code) } else { None }
    }

    fn read(&self, id: u32, record: &mut Record, want: impl Fn(u64) -> Want) -> Result<Entry<'data>> {
        let missing = || damaged("metadata refers to an item that does not exist");
        let (metadata, id) = id.checked_sub(self.shared.len()).map_or((self.shared, id), |own| (self.own, own));
        let sections = &metadata.sections;
        let section = sections[..sections.partition_point(|section| section.first <= id)].last().ok_or_else(missing)?;
        let index = (id - section.first) as usize;
        let data = self.bytes.shed().zip(section.fetched).map_or(&**self.bytes, |(shed, number)| shed.fetched(number));
        if let Some(&[start, end]) = section.strings.get(index..index + 2) {
            return data.get(start as usize..end as usize).map(Entry::Text).ok_or_else(missing);
        }
        let distance = section.records.get(index - section.strings.len().saturating_sub(1)).ok_or_else(missing)?;
        let (info, position) = (&self.scope.unit.info, section.origin + *distance as usize);
        info.revisit(data, &section.bookmarks, position, record, want).map(Entry::Record)
    }

    pub(super) fn get(&self, id: u32) -> Option<Item<'data>> {
        let mut record = Record::default();
        let code = match self.entry(id, &mut record).ok()? {
            Entry::Text(text) => return Some(Item::Text(text)),
            Entry::Record(code) => code,
        };
        Some(match (code, record.fields().0) {
            (code::VALUE, &[_, constant]) => Item::Constant(constant as u32),
            (code::DISTINCT_NODE, []) => Item::Unique,
            (code::NODE | code::DISTINCT_NODE, items) => match *items {
                [only] => Item::Wrapper(only.checked_sub(1)? as u32),
                [first, second] => Item::Pair(first.checked_sub(1)? as u32, second.checked_sub(1)? as u32),
                [name, a, b] | [name, _, a, b] => Item::Weights([name, a, b].map(|id| (id as u32).wrapping_sub(1))),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The numbers of the two constants, if the node holds the weights of a conditional branch.
    pub(super) fn weights(&self, id: u32) -> Option<[u32; 2]> {
        let Item::Weights([name, a, b]) = self.get(id)? else { return None };
        match (&*self.text(name), self.get(a)?, self.get(b)?) {
            (b"branch_weights", Item::Constant(a), Item::Constant(b)) => Some([a, b]),
            _ => None,
        }
    }

    /// The text of a string or of a node that holds one string, the name of a local type, and otherwise nothing.
    pub(super) fn text(&self, id: u32) -> Cow<'data, [u8]> {
        let unwrapped = match self.get(id) {
            Some(Item::Wrapper(inner)) => self.get(inner).filter(|item| matches!(item, Item::Text(_))),
            other => other,
        };
        match unwrapped {
            Some(Item::Text(text)) => text.into(),
            Some(Item::Unique) => self.local_type(id).into(),
            _ => Cow::default(),
        }
    }

    /// Each unit of a file, and each function, numbers its items anew.
    fn local_type(&self, id: u32) -> Vec<u8> {
        let file = *self.scope.file.hash.get_or_init(|| type_ids::hash(self.bytes));
        if id < self.shared.len() {
            type_ids::local(file, format_args!("{}.{id}", self.scope.file.details[self.global].unit))
        } else {
            type_ids::local(file, format_args!("{}.{id}", self.global))
        }
    }
}
