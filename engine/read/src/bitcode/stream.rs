//! LLVM's bitstream container: nested blocks of records.
//!
//! A block states its length, so a nested one is never entered here. The reader hands back its [`Extent`], which can
//! be kept and opened later, on any thread. A single record can be revisited too, through [`Bookmarks`].

use std::borrow::Cow;
use std::ops::Range;

use hotlink_ir::{Error, Result};

use super::abbreviations::{Abbreviation, NO_ABBREVIATION};
use super::bits::Bits;
use super::damaged;
use super::record::{Record, Want, overrun, skip_fields};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// Where a block's contents are, in bits.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub(super) id: u64,
    /// The width of the number that starts each entry.
    width: u32,
    start: usize,
    pub(super) end: usize,
}

impl Extent {
    /// Reads the header of the block whose entry starts at `bits`, where entries start with `width` bits.
    pub(super) fn at(mut bits: Bits<'_>, width: u32) -> Result<Self> {
        if bits.fixed(width) != ENTER_BLOCK {
            return Err(damaged("no block starts where one should"));
        }
        Self::read(&mut bits)
    }

    fn read(bits: &mut Bits<'_>) -> Result<Self> {
        let (id, width) = (bits.vbr(8), bits.vbr(4));
        bits.align();
        let length = bits.fixed(32) as usize * 32;
        if bits.position + length > bits.data.len() * 8 {
            return Err(truncated());
        }
        if !(2..=32).contains(&width) {
            return Err(damaged("a block's entries have an impossible width"));
        }
        Ok(Self { id, width: width as u32, start: bits.position, end: bits.position + length })
    }

    pub(super) fn width(&self) -> u32 {
        self.width
    }

    /// Where its contents are in bytes. They are whole words.
    pub(super) fn bytes(&self) -> Range<usize> {
        self.start / 8..self.end / 8
    }

    /// The same block, with these as its contents and nothing around them.
    pub(super) fn moved_to(self, contents: &[u8]) -> Self {
        Self { start: 0, end: contents.len() * 8, ..self }
    }

    /// No block holds more entries than this.
    pub(super) fn max_entries(&self) -> usize {
        (self.end - self.start) / self.width as usize
    }
}

pub(super) fn truncated() -> Error {
    Error::invalid("the bitcode is truncated")
}

/// The abbreviations that every block of a kind starts with, by the kind's number.
#[derive(Default)]
pub(super) struct BlockInfo(Vec<Vec<Abbreviation>>);

impl BlockInfo {
    pub(super) fn read(data: &[u8], extent: Extent) -> Result<Self> {
        const SET_KIND: u64 = 1;
        const KINDS: usize = 32;
        let mut kinds = vec![Vec::new(); KINDS];
        let (mut block, mut record, mut kind) = (Reader::new(data, extent), Record::default(), KINDS);
        loop {
            let entry = block.next(&mut record)?;
            let defined = std::mem::take(&mut block.own).into_owned();
            if let Some(abbreviations) = kinds.get_mut(kind) {
                abbreviations.extend(defined);
            }
            match entry {
                Entry::End => return Ok(Self(kinds)),
                Entry::Record(SET_KIND) => kind = record.fields().next()? as usize,
                Entry::Record(_) | Entry::Block(_) => {}
            }
        }
    }

    /// Starts to read a block.
    pub(super) fn enter<'a>(&'a self, data: &'a [u8], extent: Extent) -> Reader<'a> {
        Reader { inherited: self.0.get(extent.id as usize).map_or(&[], Vec::as_slice), ..Reader::new(data, extent) }
    }

    /// Reads the record that a reader once found at `position`, and gives its code.
    pub(super) fn revisit(
        &self,
        data: &[u8],
        marks: &Bookmarks,
        position: usize,
        record: &mut Record,
        want: impl Fn(u64) -> Want,
    ) -> Result<u64> {
        let mut reader = self.enter(data, marks.extent);
        (reader.own, reader.bits.position) = (Cow::Borrowed(marks.abbreviations.as_slice()), position);
        match reader.next_entry(record, want)? {
            Entry::Record(code) => Ok(code),
            Entry::End | Entry::Block(_) => Err(damaged("a record is missing")),
        }
    }
}

/// What it takes to read a record of a block again, given its [position](Reader::record_position).
#[derive(Default)]
pub(super) struct Bookmarks {
    extent: Extent,
    abbreviations: Vec<Abbreviation>,
}

pub(super) enum Entry {
    End,
    Block(Extent),
    /// A record with this code.
    Record(u64),
}

/// Reads the entries of one block.
pub(super) struct Reader<'a> {
    bits: Bits<'a>,
    extent: Extent,
    inherited: &'a [Abbreviation],
    own: Cow<'a, [Abbreviation]>,
    entry_position: usize,
}

impl<'a> Reader<'a> {
    /// Starts to read a block that inherits no abbreviations.
    pub(super) fn new(data: &'a [u8], extent: Extent) -> Self {
        let bits = Bits { data, position: extent.start };
        Self { bits, extent, inherited: &[], own: Cow::Borrowed(&[]), entry_position: extent.start }
    }

    /// Where the last entry started.
    pub(super) fn record_position(&self) -> usize {
        self.entry_position
    }

    /// Where the next entry starts.
    pub(super) fn position(&self) -> usize {
        self.bits.position
    }

    /// Goes on `distance` bits further, or at the end of the block.
    pub(super) fn skip(&mut self, distance: u64) {
        self.bits.position = self.bits.position.saturating_add(distance as usize).min(self.extent.end);
    }

    pub(super) fn into_bookmarks(self) -> Bookmarks {
        Bookmarks { extent: self.extent, abbreviations: self.own.into_owned() }
    }

    /// The next entry. A record's fields go to `record`.
    #[inline(always)]
    pub(super) fn next(&mut self, record: &mut Record) -> Result<Entry> {
        self.next_entry(record, |_| Want::Fields)
    }

    /// The same, but the fields of a record whose code is not `wanted` are passed over, which is much faster.
    #[inline(always)]
    pub(super) fn next_if(&mut self, record: &mut Record, wanted: impl Fn(u64) -> bool) -> Result<Entry> {
        self.next_entry(record, |code| if wanted(code) { Want::Fields } else { Want::Nothing })
    }

    /// The next nested block, whatever records come before it; `None` at the end.
    pub(super) fn next_block(&mut self, record: &mut Record) -> Result<Option<Extent>> {
        loop {
            match self.next_entry(record, |_| Want::Nothing)? {
                Entry::End => return Ok(None),
                Entry::Block(extent) => return Ok(Some(extent)),
                Entry::Record(_) => {}
            }
        }
    }

    /// The code of the next record, whatever blocks come before it; `None` at the end.
    pub(super) fn next_record(&mut self, record: &mut Record) -> Result<Option<u64>> {
        self.next_record_if(record, |_| true)
    }

    /// The same, with the fields only of a record that is `wanted`.
    #[inline]
    pub(super) fn next_record_if(&mut self, record: &mut Record, wanted: impl Fn(u64) -> bool) -> Result<Option<u64>> {
        loop {
            match self.next_if(record, &wanted)? {
                Entry::End => return Ok(None),
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => {}
            }
        }
    }

    #[inline(always)]
    fn next_entry(&mut self, record: &mut Record, want: impl Fn(u64) -> Want) -> Result<Entry> {
        // A copy of the cursor stays in registers.
        let mut bits = Bits { data: self.bits.data, position: self.bits.position };
        let entry = loop {
            self.entry_position = bits.position;
            let abbreviation = match bits.fixed(self.extent.width) {
                id @ FIRST_ABBREVIATION.. => self.abbreviation((id - FIRST_ABBREVIATION) as usize)?,
                UNABBREVIATED => &NO_ABBREVIATION,
                END_BLOCK => break Entry::End,
                id => {
                    self.bits.position = bits.position;
                    if id != DEFINE_ABBREVIATION {
                        return self.pass_block().map(Entry::Block);
                    }
                    self.own.to_mut().push(Abbreviation::read(&mut self.bits)?);
                    bits.position = self.bits.position;
                    continue;
                }
            };
            let code = abbreviation.code.read(&mut bits);
            match want(code) {
                Want::Nothing => skip_fields(&mut bits, abbreviation, self.extent.end)?,
                Want::Fields => record.read(&mut bits, abbreviation, self.extent.end)?,
                Want::Text => record.read_text(&mut bits, abbreviation, self.extent.end)?,
            }
            break Entry::Record(code);
        };
        self.bits.position = bits.position;
        if bits.position > self.extent.end { Err(overrun()) } else { Ok(entry) }
    }

    #[inline(always)]
    fn abbreviation(&self, index: usize) -> Result<&Abbreviation> {
        let found = self.inherited.get(index).or_else(|| self.own.get(index - self.inherited.len()));
        found.ok_or_else(|| damaged("a record uses an abbreviation that is not defined"))
    }

    fn pass_block(&mut self) -> Result<Extent> {
        // The outermost block fits the file, so one that does not is damage rather than truncation.
        let inner = Extent::read(&mut self.bits).ok().filter(|inner| inner.end <= self.extent.end);
        let inner = inner.ok_or_else(|| damaged("a block does not fit the one that holds it"))?;
        self.bits.position = inner.end;
        Ok(inner)
    }
}
