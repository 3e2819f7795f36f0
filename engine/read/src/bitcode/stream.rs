//! LLVM's bitstream container: nested blocks of records, and the abbreviations that compress the records.
//!
//! A block states its length, so a nested one is never entered here. The reader hands back its [`Extent`], which can
//! be kept and opened later, on any thread. A single record can be revisited too, through [`Bookmarks`].

use std::borrow::Cow;
use std::ops::Range;

use hotlink_ir::{Error, Result};

use super::bits::Bits;
use super::damaged;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

/// Literal fields take no room in a record, so this bounds the work that a few bits can ask for.
const MAX_ABBREVIATION_FIELDS: u64 = 128;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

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

    /// No block holds more entries than this.
    pub(super) fn max_entries(&self) -> usize {
        (self.end - self.start) / self.width as usize
    }
}

pub(super) fn truncated() -> Error {
    Error::invalid("the bitcode is truncated")
}

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Vbr(u32),
    Char6,
}

impl Encoding {
    #[inline(always)]
    fn read(self, bits: &mut Bits<'_>) -> u64 {
        match self {
            Self::Literal(value) => value,
            Self::Fixed(width) => bits.fixed(width),
            Self::Vbr(width) => bits.vbr(width),
            Self::Char6 => CHAR6[bits.fixed(6) as usize].into(),
        }
    }

    fn min_width(self) -> usize {
        match self {
            Self::Literal(_) => 0,
            Self::Fixed(width) | Self::Vbr(width) => width as usize,
            Self::Char6 => 6,
        }
    }
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Encoding),
    Blob,
}

#[derive(Clone)]
struct Abbreviation {
    code: Encoding,
    fields: Vec<Encoding>,
    tail: Tail,
}

/// A record without an abbreviation is a code and an array.
static NO_ABBREVIATION: Abbreviation =
    Abbreviation { code: Encoding::Vbr(6), fields: Vec::new(), tail: Tail::Array(Encoding::Vbr(6)) };

impl Abbreviation {
    fn read(bits: &mut Bits<'_>) -> Result<Self> {
        let malformed = || damaged("an abbreviation is malformed");
        let count = bits.vbr(5);
        if !(1..=MAX_ABBREVIATION_FIELDS).contains(&count) {
            return Err(malformed());
        }
        let (mut fields, mut tail, mut is_array) = (Vec::with_capacity(count as usize), Tail::None, false);
        for left in (0..count).rev() {
            if bits.fixed(1) == 1 {
                fields.push(Encoding::Literal(bits.vbr(8)));
                continue;
            }
            match (bits.fixed(3), left) {
                (kind @ (1 | 2), _) => fields.push(match (kind, bits.vbr(5)) {
                    (_, 0) => Encoding::Literal(0),
                    (1, width @ ..=32) => Encoding::Fixed(width as u32),
                    (2, width @ 2..=32) => Encoding::Vbr(width as u32),
                    _ => return Err(malformed()),
                }),
                (3, 1) => is_array = true,
                (4, _) => fields.push(Encoding::Char6),
                (5, 0) if !is_array => tail = Tail::Blob,
                _ => return Err(malformed()),
            }
        }
        if is_array {
            tail = Tail::Array(fields.pop().filter(|element| element.min_width() > 0).ok_or_else(malformed)?);
        }
        if fields.is_empty() {
            return Err(malformed());
        }
        Ok(Self { code: fields.remove(0), fields, tail })
    }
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
    pub(super) fn revisit(&self, data: &[u8], marks: &Bookmarks, position: usize, record: &mut Record) -> Result<u64> {
        let mut reader = self.enter(data, marks.extent);
        (reader.own, reader.bits.position) = (Cow::Borrowed(marks.abbreviations.as_slice()), position);
        reader.next_record(record)?.ok_or_else(|| damaged("a record is missing"))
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

    pub(super) fn into_bookmarks(self) -> Bookmarks {
        Bookmarks { extent: self.extent, abbreviations: self.own.into_owned() }
    }

    /// The next entry. A record's fields go to `record`.
    #[inline(always)]
    pub(super) fn next(&mut self, record: &mut Record) -> Result<Entry> {
        self.next_entry(record, |_| true)
    }

    /// The code of the next record, whatever blocks come before it; `None` at the end.
    pub(super) fn next_record(&mut self, record: &mut Record) -> Result<Option<u64>> {
        self.next_record_if(record, |_| true)
    }

    /// The same, but the fields of a record whose code is not `wanted` are passed over, which is much faster.
    #[inline]
    pub(super) fn next_record_if(&mut self, record: &mut Record, wanted: impl Fn(u64) -> bool) -> Result<Option<u64>> {
        loop {
            match self.next_entry(record, &wanted)? {
                Entry::End => return Ok(None),
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => {}
            }
        }
    }

    #[inline(always)]
    fn next_entry(&mut self, record: &mut Record, wanted: impl Fn(u64) -> bool) -> Result<Entry> {
        // A copy of the cursor stays in registers.
        let mut bits = self.bits;
        let entry = loop {
            self.entry_position = bits.position;
            let abbreviation = match bits.fixed(self.extent.width) {
                id @ FIRST_ABBREVIATION.. => self.abbreviation((id - FIRST_ABBREVIATION) as usize)?,
                UNABBREVIATED => &NO_ABBREVIATION,
                END_BLOCK => break Entry::End,
                id => {
                    self.bits = bits;
                    if id != DEFINE_ABBREVIATION {
                        return self.pass_block().map(Entry::Block);
                    }
                    self.own.to_mut().push(Abbreviation::read(&mut self.bits)?);
                    bits = self.bits;
                    continue;
                }
            };
            let code = abbreviation.code.read(&mut bits);
            if wanted(code) {
                record.read(&mut bits, abbreviation, self.extent.end)?;
            } else {
                skip_fields(&mut bits, abbreviation, self.extent.end)?;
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

fn overrun() -> Error {
    damaged("a record runs past the end of its block")
}

/// The length of an array, which has to fit before `end`.
#[inline(always)]
fn length(bits: &mut Bits<'_>, element_width: usize, end: usize) -> Result<usize> {
    let length = bits.vbr(6) as usize;
    if length.saturating_mul(element_width) > end.saturating_sub(bits.position) { Err(overrun()) } else { Ok(length) }
}

#[inline(always)]
fn blob(bits: &mut Bits<'_>, end: usize) -> Result<Range<usize>> {
    let length = length(bits, 8, end)?;
    bits.align();
    let start = bits.position / 8;
    bits.position += length * 8;
    bits.align();
    Ok(start..start + length)
}

#[inline(always)]
fn skip_fields(bits: &mut Bits<'_>, abbreviation: &Abbreviation, end: usize) -> Result<()> {
    for field in &abbreviation.fields {
        field.read(bits);
    }
    match abbreviation.tail {
        Tail::None => {}
        Tail::Blob => drop(blob(bits, end)?),
        Tail::Array(element) => {
            let length = length(bits, element.min_width(), end)?;
            match element {
                Encoding::Vbr(6) => bits.skip_vbr6_list(length),
                Encoding::Vbr(width) => (0..length).for_each(|_| _ = bits.vbr(width)),
                _ => bits.position += length * element.min_width(),
            }
        }
    }
    Ok(())
}

/// A buffer for the fields of a record, reused from one to the next.
#[derive(Default)]
pub(super) struct Record {
    /// It only grows, so that it need not be cleared.
    buffer: Vec<u64>,
    len: usize,
    /// The bytes of the file that the last blob lies in.
    pub(super) blob: Range<usize>,
}

impl Record {
    #[inline]
    pub(super) fn fields(&self) -> Fields<'_> {
        Fields(&self.buffer[..self.len])
    }

    #[inline(always)]
    fn read(&mut self, bits: &mut Bits<'_>, abbreviation: &Abbreviation, end: usize) -> Result<()> {
        self.len = 0;
        for (slot, field) in self.extend(abbreviation.fields.len()).iter_mut().zip(&abbreviation.fields) {
            *slot = field.read(bits);
        }
        match abbreviation.tail {
            Tail::None => {}
            Tail::Blob => self.blob = blob(bits, end)?,
            Tail::Array(element) => {
                let slots = self.extend(length(bits, element.min_width(), end)?);
                match element {
                    Encoding::Vbr(6) => bits.vbr6_list(slots),
                    _ => slots.iter_mut().for_each(|slot| *slot = element.read(bits)),
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn extend(&mut self, count: usize) -> &mut [u64] {
        let start = self.len;
        self.len += count;
        if self.len > self.buffer.len() {
            self.grow();
        }
        &mut self.buffer[start..self.len]
    }

    #[cold]
    fn grow(&mut self) {
        self.buffer.resize(self.len.max(32), 0);
    }
}

/// The fields of a record that are not yet taken.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub(super) &'a [u64]);

impl<'a> Fields<'a> {
    #[inline]
    pub(super) fn next(&mut self) -> Result<u64> {
        self.array().map(|[field]| field)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (&fields, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(fields)
    }

    pub(super) fn take(&mut self, count: u64) -> Result<Fields<'a>> {
        self.0.split_off(..count as usize).map(Fields).ok_or_else(too_short)
    }

    /// The next field, or 0 if the writer left it out.
    #[inline]
    pub(super) fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// The next `N` fields, with 0 for those that the writer left out.
    #[inline]
    pub(super) fn padded<const N: usize>(mut self) -> [u64; N] {
        self.0.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|_| self.optional()))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// All that are left, as the bytes of a string.
    pub(super) fn bytes(self) -> Vec<u8> {
        self.0.iter().map(|&byte| byte as u8).collect()
    }

    /// Passes over the two bounds of a range of integers of this width.
    pub(super) fn skip_range(&mut self, width: u64) -> Result<()> {
        let words = if width > 64 { self.next().map(|counts| (counts >> 32) + (counts & 0xffff_ffff))? } else { 2 };
        self.take(words).map(drop)
    }
}

#[cold]
fn too_short() -> Error {
    damaged("a record has too few fields")
}
