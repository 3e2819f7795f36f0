//! Finds the text of a metadata argument, such as a rounding mode or a register's name.
//!
//! Few programs have one, and only for them is a metadata block ever entered.

use std::ops::Range;

use hotlink_ir::Result;

use super::bits::Bits;
use super::codes::metadata as code;
use super::record::Record;
use super::stream::Reader;
use super::{damaged, unknown};

/// The items of a module's or a function's metadata, by number. A function's follow its module's.
#[derive(Default)]
pub(super) struct Metadata(Vec<Item>);

#[derive(Clone)]
enum Item {
    /// A string, by its place in the file.
    Text(Range<u32>),
    /// A node that holds just this item.
    Wrapper(u32),
    Other,
}

impl Metadata {
    pub(super) fn read<'a>(data: &[u8], blocks: impl Iterator<Item = Reader<'a>>) -> Result<Self> {
        let (mut metadata, mut record) = (Self::default(), Record::default());
        let wanted = |code| matches!(code, code::STRINGS | code::NODE | code::DISTINCT_NODE);
        for mut reader in blocks {
            while let Some(code) = reader.next_record_if(&mut record, wanted)? {
                match code {
                    code::STRINGS => metadata.add_strings(data, &record)?,
                    code::NODE | code::DISTINCT_NODE => metadata.0.push(match *record.fields().0 {
                        [only] if only != 0 => Item::Wrapper((only - 1) as u32),
                        _ => Item::Other,
                    }),
                    code::NAME | code::KIND | code::NAMED_NODE => {}
                    code::GLOBAL_ATTACHMENT | code::INDEX_OFFSET | code::INDEX => {}
                    ..=code::LAST => metadata.0.push(Item::Other),
                    _ => return Err(unknown("kind of metadata", code)),
                }
            }
        }
        Ok(metadata)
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
            self.0.push(Item::Text(start as u32..end as u32));
            start = end;
        }
        Ok(())
    }

    /// The text of a string or of a node that holds one string, and otherwise nothing.
    pub(super) fn text<'a>(&self, of_function: &Self, data: &'a [u8], id: u32) -> &'a [u8] {
        let item = |id: u32| self.0.get(id as usize).or_else(|| of_function.0.get(id as usize - self.0.len()));
        let unwrapped = match item(id) {
            Some(&Item::Wrapper(inner)) => item(inner),
            other => other,
        };
        match unwrapped {
            Some(Item::Text(range)) => data.get(range.start as usize..range.end as usize).unwrap_or_default(),
            _ => &[],
        }
    }
}
