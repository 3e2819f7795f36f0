//! Finds the text of a metadata argument, such as a rounding mode or a register's name, what `!type` is attached to,
//! and the weights of a branch.
//!
//! Few functions need any of these, and only for them is a metadata block ever entered.

use std::borrow::Cow;
use std::ops::Range;

use hotlink_ir::{GlobalId, Result, type_ids};
use rustc_hash::FxHashMap;

use super::bits::Bits;
use super::codes::metadata as code;
use super::record::Record;
use super::stream::Reader;
use super::{Bitcode, Scope, damaged, unknown};

/// The items of a module's or a function's metadata, by number. A function's follow its module's.
#[derive(Default)]
pub(super) struct Metadata {
    items: Vec<Item>,
    attachments: FxHashMap<GlobalId, Vec<Attachment>>,
}

#[derive(Clone)]
pub(super) enum Item {
    /// A string, by its place in the file.
    Text(Range<u32>),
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
    Other,
}

/// A `!type` or a `!kcfi_type`.
pub(super) struct Attachment {
    pub(super) kind: u64,
    pub(super) node: u32,
}

impl Attachment {
    /// Picks them from pairs of a kind and a node.
    pub(super) fn all(pairs: &[u64]) -> impl Iterator<Item = Self> {
        let all = pairs.as_chunks().0.iter().map(|&[kind, node]| Self { kind, node: node as u32 });
        all.filter(|attachment| matches!(attachment.kind, code::TYPE_KIND | code::KCFI_TYPE_KIND))
    }
}

impl Metadata {
    pub(super) fn read<'a>(
        data: &[u8],
        globals: &[GlobalId],
        blocks: impl Iterator<Item = Reader<'a>>,
    ) -> Result<Self> {
        let (mut metadata, mut record) = (Self::default(), Record::default());
        let wanted = |code| {
            matches!(code, code::STRINGS | code::NODE | code::DISTINCT_NODE | code::VALUE | code::GLOBAL_ATTACHMENT)
        };
        for mut reader in blocks {
            while let Some(code) = reader.next_record_if(&mut record, wanted)? {
                match code {
                    code::STRINGS => metadata.add_strings(data, &record)?,
                    code::NODE | code::DISTINCT_NODE => metadata.items.push(match *record.fields().0 {
                        [only] if only != 0 => Item::Wrapper((only - 1) as u32),
                        [first, second] if first != 0 && second != 0 => {
                            Item::Pair((first - 1) as u32, (second - 1) as u32)
                        }
                        [] if code == code::DISTINCT_NODE => Item::Unique,
                        [name, a, b] | [name, _, a, b] => {
                            Item::Weights([name, a, b].map(|id| (id as u32).wrapping_sub(1)))
                        }
                        _ => Item::Other,
                    }),
                    code::VALUE => metadata.items.push(Item::Constant(record.fields().padded::<2>()[1] as u32)),
                    code::GLOBAL_ATTACHMENT => metadata.attach(globals, record.fields().0),
                    code::NAME | code::KIND | code::NAMED_NODE => {}
                    code::INDEX_OFFSET | code::INDEX => {}
                    ..=code::LAST => metadata.items.push(Item::Other),
                    _ => return Err(unknown("kind of metadata", code)),
                }
            }
        }
        Ok(metadata)
    }

    fn attach(&mut self, globals: &[GlobalId], fields: &[u64]) {
        if let [global, pairs @ ..] = fields
            && let Some(&id) = globals.get(*global as usize)
        {
            Attachment::all(pairs).for_each(|attachment| self.attachments.entry(id).or_default().push(attachment));
        }
    }

    /// The record's blob holds all the lengths, and then all the characters.
    fn add_strings(&mut self, data: &[u8], record: &Record) -> Result<()> {
        let [count, offset] = record.fields().array()?;
        let malformed = || damaged("the strings of the metadata do not fit their record");
        let (blob_start, blob_end) = (record.blob.start as u64, record.blob.end as u64);
        if offset > blob_end - blob_start || count > offset * 8 / 6 {
            return Err(malformed());
        }
        let (mut lengths, mut start) = (Bits { data, position: record.blob.start * 8 }, blob_start + offset);
        for _ in 0..count {
            let end = start.checked_add(lengths.vbr(6)).filter(|&end| end <= blob_end).ok_or_else(malformed)?;
            self.items.push(Item::Text(start as u32..end as u32));
            start = end;
        }
        Ok(())
    }

    /// The types of a variable or a declared function.
    pub(super) fn attachments(&self, id: GlobalId) -> &[Attachment] {
        self.attachments.get(&id).map_or(&[], Vec::as_slice)
    }
}

/// All the items that one global can name.
pub(super) struct Numbering<'data, 'a> {
    data: &'data [u8],
    file: &'a Bitcode,
    shared: &'a [Item],
    own: &'a [Item],
    global: GlobalId,
}

impl<'data, 'a> Numbering<'data, 'a> {
    /// `data` is the scope's, which may outlive it.
    pub(super) fn new(scope: Scope<'a>, data: &'data [u8], own: &'a Metadata, global: GlobalId) -> Result<Self> {
        Ok(Self { data, file: scope.file, shared: &scope.unit.metadata(data)?.items, own: &own.items, global })
    }

    pub(super) fn get(&self, id: u32) -> Option<&Item> {
        self.shared.get(id as usize).or_else(|| self.own.get(id as usize - self.shared.len()))
    }

    /// The numbers of the two constants, if the node holds the weights of a conditional branch.
    pub(super) fn weights(&self, id: u32) -> Option<[u32; 2]> {
        let &Item::Weights([name, a, b]) = self.get(id)? else { return None };
        match (&*self.text(name), self.get(a)?, self.get(b)?) {
            (b"branch_weights", &Item::Constant(a), &Item::Constant(b)) => Some([a, b]),
            _ => None,
        }
    }

    /// The text of a string or of a node that holds one string, the name of a local type, and otherwise nothing.
    pub(super) fn text(&self, id: u32) -> Cow<'data, [u8]> {
        let unwrapped = match self.get(id) {
            Some(&Item::Wrapper(inner)) => self.get(inner).filter(|item| matches!(item, Item::Text(_))),
            other => other,
        };
        match unwrapped {
            Some(Item::Text(range)) => {
                self.data.get(range.start as usize..range.end as usize).unwrap_or_default().into()
            }
            Some(Item::Unique) => self.local_type(id).into(),
            _ => Cow::default(),
        }
    }

    /// Each unit of a file, and each function, numbers its items anew.
    fn local_type(&self, id: u32) -> Vec<u8> {
        let file = *self.file.hash.get_or_init(|| type_ids::hash(self.data));
        if (id as usize) < self.shared.len() {
            type_ids::local(file, format_args!("{}.{id}", self.file.details[self.global].unit))
        } else {
            type_ids::local(file, format_args!("{}.{id}", self.global))
        }
    }
}
