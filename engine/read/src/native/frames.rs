//! Splits an object's `.eh_frame` by function, and writes each piece anew with the pointers that the runtime expects.

use std::ops::Range;

use hotlink_ir::{Architecture, Result};
use object::elf;
use rustc_hash::FxHashMap;

use super::{Home, Object, Relocation, SectionKind, damaged};

const PCREL_SDATA4: u8 = 0x1b;
const INDIRECT: u8 = 0x80;
const OMITTED: u8 = 0xff;

/// How to unwind one function.
#[derive(Debug)]
pub struct Frame {
    pub(super) section: u32,
    /// Where the function lies in its section.
    pub code: Range<usize>,
    /// The section that the ranges below are in.
    table: u32,
    cie: Cie,
    start: Relocation,
    lsda: Option<Relocation>,
    instructions: Range<usize>,
}

#[derive(Clone, Debug, Default)]
struct Cie {
    /// The two alignment factors and the return address column.
    factors: Range<usize>,
    personality: Option<(u8, Relocation)>,
    address_encoding: u8,
    lsda_encoding: Option<u8>,
    /// Whether its FDEs say how long their augmentation is.
    is_sized: bool,
    is_signal_frame: bool,
    uses_key_b: bool,
    instructions: Range<usize>,
}

pub(super) fn read(object: &Object) -> Result<Vec<Frame>> {
    let mut frames = Vec::new();
    for table in (0..object.sections.len() as u32).filter(|&it| object.section_name(it) == b".eh_frame") {
        let mut relocations = object.relocations(table).collect::<Result<Vec<_>>>()?;
        relocations.retain(|relocation| relocation.kind != 0);
        relocations.sort_by_key(|relocation| relocation.offset);
        let mut reader = Reader { object, table, bytes: object.contents(table), position: 0, relocations };
        reader.records(&mut frames).ok_or_else(|| damaged("its unwind table cannot be read"))?;
    }
    frames.retain(|frame| !frame.code.is_empty());
    frames.sort_by_key(|frame| (frame.section, frame.code.start));
    frames.dedup_by(|next, first| next.section == first.section && next.code.start < first.code.end);
    Ok(frames)
}

struct Reader<'a> {
    object: &'a Object,
    table: u32,
    bytes: &'a [u8],
    position: usize,
    relocations: Vec<Relocation>,
}

impl<'a> Reader<'a> {
    fn records(&mut self, frames: &mut Vec<Frame>) -> Option<()> {
        let mut cies = FxHashMap::default();
        while self.position < self.bytes.len() {
            let start = self.position;
            let end = (self.number(4)? as usize + self.position).min(self.bytes.len());
            if end > self.position {
                match self.number(4)? as usize {
                    0 => drop(cies.insert(start, self.cie(end)?)),
                    back => frames.extend(self.fde(cies.get(&(start + 4).checked_sub(back)?)?, end)?),
                }
            }
            self.position = end;
        }
        Some(())
    }

    fn cie(&mut self, end: usize) -> Option<Cie> {
        self.number(1).filter(|version| matches!(version, 1 | 3))?;
        let augmentation = self.take(memchr::memchr(0, &self.bytes[self.position..])?)?;
        self.take(1)?;
        let factors = self.position;
        (0..3).try_for_each(|_| self.leb128().map(drop))?;
        let mut cie = Cie { factors: factors..self.position, is_sized: !augmentation.is_empty(), ..Cie::default() };
        let instructions = self.augmentation_end(&cie)?;
        for letter in if cie.is_sized { augmentation.strip_prefix(b"z")? } else { &[] } {
            match letter {
                b'R' => cie.address_encoding = self.number(1)? as u8,
                b'L' => cie.lsda_encoding = Some(self.number(1)? as u8).filter(|&encoding| encoding != OMITTED),
                b'P' => {
                    let encoding = self.number(1)? as u8;
                    cie.personality = self.pointer(encoding)?.map(|routine| (encoding & INDIRECT, routine));
                }
                b'S' => cie.is_signal_frame = true,
                b'B' => cie.uses_key_b = true,
                b'G' => {}
                _ => return None,
            }
        }
        (instructions <= end).then_some(Cie { instructions: instructions..end, ..cie })
    }

    /// The inner `None` is for the FDE of code that is gone, as after `ld -r`.
    fn fde(&mut self, cie: &Cie, end: usize) -> Option<Option<Frame>> {
        let Some(start) = self.pointer(cie.address_encoding)? else { return Some(None) };
        let len = self.number(size_of_pointer(cie.address_encoding)?)?;
        let instructions = self.augmentation_end(cie).filter(|&start| start <= end)?..end;
        let lsda = cie.lsda_encoding.map_or(Some(None), |encoding| self.pointer(encoding))?;
        let symbol = &self.object.symbols[start.symbol as usize];
        let Home::Section(section) = symbol.home else { return Some(None) };
        let offset = symbol.value.checked_add_signed(start.addend)?;
        let code = offset as usize..offset.checked_add(len)? as usize;
        let is_code = self.object.sections[section as usize].kind == SectionKind::Code;
        let frame = Frame { section, code, table: self.table, cie: cie.clone(), start, lsda, instructions };
        (frame.code.end <= self.object.contents(section).len()).then(|| is_code.then_some(frame))
    }

    fn augmentation_end(&mut self, cie: &Cie) -> Option<usize> {
        if cie.is_sized { self.leb128()?.checked_add(self.position) } else { Some(self.position) }
    }

    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.position..)?.get(..len)?;
        self.position += len;
        Some(taken)
    }

    fn number(&mut self, size: usize) -> Option<u64> {
        Some(self.take(size)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn leb128(&mut self) -> Option<usize> {
        let len = self.bytes.get(self.position..)?.iter().take(8).position(|&byte| byte < 0x80)? + 1;
        Some(self.take(len)?.iter().rev().fold(0, |number, &byte| number << 7 | usize::from(byte & 0x7f)))
    }

    /// Whatever its encoding, a pointer is to the symbol and addend of its relocation, or null if it has none.
    fn pointer(&mut self, encoding: u8) -> Option<Option<Relocation>> {
        let found = self.relocations.binary_search_by_key(&self.position, |relocation| relocation.offset as usize);
        self.take(size_of_pointer(encoding)?)?;
        Some(found.ok().map(|index| self.relocations[index]))
    }
}

fn size_of_pointer(encoding: u8) -> Option<usize> {
    match encoding & 7 {
        0 | 4 => Some(8),
        3 => Some(4),
        _ => None,
    }
}

impl Object {
    /// Appends a frame's table to `bytes`, as one CIE, one FDE and a terminator, and gives its offset. The FDE's pointers
    /// are 32-bit and relative, and the CIE's is 64-bit and absolute.
    pub fn write_frame(&self, frame: &Frame, bytes: &mut Vec<u8>, relocations: &mut Vec<Relocation>) -> usize {
        let (absolute, relative) = match self.architecture {
            Architecture::X86_64 => (elf::R_X86_64_64, elf::R_X86_64_PC32),
            Architecture::Aarch64 => (elf::R_AARCH64_ABS64, elf::R_AARCH64_PREL32),
        };
        let mut pointer = |bytes: &mut Vec<u8>, to: Relocation, kind, size| {
            relocations.push(Relocation { offset: bytes.len() as u32, kind, ..to });
            bytes.resize(bytes.len() + size, 0);
        };
        let (table, Frame { cie, lsda, .. }) = (self.contents(frame.table), frame);
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let start = bytes.len();
        record(bytes, 0, |bytes| {
            let letters = [true, cie.personality.is_some(), lsda.is_some(), true, cie.is_signal_frame, cie.uses_key_b];
            bytes.push(1);
            bytes.extend(b"zPLRSB".iter().zip(letters).filter_map(|(&letter, has)| has.then_some(letter)).chain([0]));
            bytes.extend(&table[cie.factors.clone()]);
            bytes.push(9 * u8::from(cie.personality.is_some()) + u8::from(lsda.is_some()) + 1);
            if let Some((encoding, routine)) = cie.personality {
                bytes.push(encoding);
                pointer(bytes, routine, absolute, 8);
            }
            bytes.extend(lsda.map(|_| PCREL_SDATA4).into_iter().chain([PCREL_SDATA4]));
            bytes.extend(&table[cie.instructions.clone()]);
        });
        record(bytes, (bytes.len() + 4 - start) as u32, |bytes| {
            pointer(bytes, frame.start, relative, 4);
            bytes.extend((frame.code.len() as u32).to_le_bytes());
            bytes.push(4 * u8::from(lsda.is_some()));
            lsda.iter().for_each(|&lsda| pointer(bytes, lsda, relative, 4));
            bytes.extend(&table[frame.instructions.clone()]);
        });
        bytes.extend([0; 4]);
        start
    }
}

/// Appends a length, `id`, what `body` appends, and padding.
fn record(bytes: &mut Vec<u8>, id: u32, body: impl FnOnce(&mut Vec<u8>)) {
    let start = bytes.len();
    bytes.extend([0; 4].into_iter().chain(id.to_le_bytes()));
    body(bytes);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let len = (bytes.len() - start - 4) as u32;
    bytes[start..start + 4].copy_from_slice(&len.to_le_bytes());
}
