//! Writes the indices, `.debug_names` and `.debug_aranges`, for which gimli has no writers.
//!
//! They are made by reading the finished `.debug_info`, since only then do entries have offsets.

use gimli::constants::*;
use gimli::read::{self, AttributeValue, DebugAbbrev, DebugInfo, DebugStr, DebuggingInformationEntry, Operation};
use gimli::write::{self, Writer};
use gimli::{DebugStrOffset, LittleEndian, SectionId};
use hotlink_ir::Result;

use super::entries::{ENCODING, OpenUnit};
use super::failed;
use super::section::{Section, SectionWriter};
use super::threads::THREAD_POINTER;
use crate::table::row::Bytes;

pub(super) const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";

/// An empty section, which must come after the index. gdb takes it for the index, and so builds its own.
///
/// No gdb can use a standard one. Version 13 aborts on a reference into a unit that it has not read yet, and expects
/// qualified names; from 15 on, it warns of an index that it did not write itself.
pub(super) const HIDDEN_FROM_GDB: Section =
    Section { name: ".zdebug_names", bytes: Vec::new(), relocations: Vec::new() };

/// The tags that are indexed. An entry's abbreviation is its tag's place here, from 1.
const TAGS: [DwTag; 14] = [
    DW_TAG_subprogram,
    DW_TAG_inlined_subroutine,
    DW_TAG_variable,
    DW_TAG_namespace,
    DW_TAG_base_type,
    DW_TAG_unspecified_type,
    DW_TAG_typedef,
    DW_TAG_structure_type,
    DW_TAG_class_type,
    DW_TAG_union_type,
    DW_TAG_enumeration_type,
    DW_TAG_pointer_type,
    DW_TAG_reference_type,
    DW_TAG_array_type,
];

/// One name of one entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    hash: u32,
    string: usize,
    unit: u32,
    entry: u32,
    abbreviation: u8,
}

pub(super) fn write(
    sections: &write::Sections<SectionWriter>,
    anonymous: DebugStrOffset,
    units: &[OpenUnit<'_>],
) -> Result<[Section; 2]> {
    let (offsets, names) = collect(sections, anonymous).map_err(failed)?;
    let (mut index, mut ranges) = (SectionWriter::default(), SectionWriter::default());
    index.with_length(|index| write_index(index, &offsets, names)).map_err(failed)?;
    for (unit, &offset) in units.iter().zip(&offsets) {
        ranges.with_length(|ranges| write_ranges(ranges, unit, offset)).map_err(failed)?;
    }
    Ok([index.take(".debug_names"), ranges.take(SectionId::DebugAranges.name())])
}

/// The offsets of the units, and the names in them.
fn collect(
    sections: &write::Sections<SectionWriter>,
    anonymous: DebugStrOffset,
) -> read::Result<(Vec<usize>, Vec<Name>)> {
    let abbreviations = DebugAbbrev::new(sections.debug_abbrev.bytes(), LittleEndian);
    let strings = DebugStr::new(sections.debug_str.bytes(), LittleEndian);
    let mut headers = DebugInfo::new(sections.debug_info.bytes(), LittleEndian).units();
    let (mut offsets, mut names) = (Vec::new(), Vec::new());
    while let Some(header) = headers.next()? {
        let abbreviations = header.abbreviations(&abbreviations)?;
        let mut entries = header.entries(&abbreviations);
        while let Some(entry) = entries.next_dfs()? {
            let Some(tag) = TAGS.iter().position(|&tag| tag == entry.tag()).filter(|_| is_indexed(entry)) else {
                continue;
            };
            let string = |name| match entry.attr_value(name) {
                Some(AttributeValue::DebugStrRef(offset)) => Some(offset),
                _ => None,
            };
            let name = string(DW_AT_name).or((entry.tag() == DW_TAG_namespace).then_some(anonymous));
            for string in name.into_iter().chain(string(DW_AT_linkage_name).filter(|&symbol| Some(symbol) != name)) {
                let hash = gimli::case_folding_djb_hash(strings.get_str(string)?.to_string()?);
                let (unit, entry) = (offsets.len() as u32, entry.offset().0 as u32);
                names.push(Name { hash, string: string.0, unit, entry, abbreviation: tag as u8 + 1 });
            }
        }
        offsets.push(header.offset().0);
    }
    Ok((offsets, names))
}

/// Declarations are left out, and so are functions with no code and variables with no fixed place.
fn is_indexed(entry: &DebuggingInformationEntry<Bytes<'_>>) -> bool {
    let is_static = || {
        let expression = entry.attr_value(DW_AT_location).and_then(|location| location.exprloc_value());
        let Some(mut operations) = expression.map(|expression| expression.operations(ENCODING)) else { return false };
        match operations.next() {
            Ok(Some(Operation::Address { .. } | Operation::RegisterOffset { register: THREAD_POINTER, .. })) => true,
            Ok(Some(Operation::UnsignedConstant { .. })) => {
                matches!(operations.next(), Ok(None | Some(Operation::TLS)))
            }
            _ => false,
        }
    };
    match entry.tag() {
        _ if entry.has_attr(DW_AT_declaration) => false,
        gimli::DW_TAG_subprogram => entry.has_attr(DW_AT_low_pc),
        gimli::DW_TAG_variable => entry.has_attr(DW_AT_const_value) || is_static(),
        _ => true,
    }
}

fn write_index(index: &mut SectionWriter, units: &[usize], mut names: Vec<Name>) -> write::Result<()> {
    let bucket_count = names.len() as u32 / 2 + 1;
    names.sort_unstable_by_key(|name| (name.hash % bucket_count, *name));
    let groups: Vec<&[Name]> = names.chunk_by(|a, b| a.string == b.string).collect();
    let mut abbreviations = SectionWriter::default();
    for (code, tag) in (1..).zip(TAGS) {
        let attributes = [DW_IDX_compile_unit.0, DW_FORM_udata.0, DW_IDX_die_offset.0, DW_FORM_ref4.0, 0, 0];
        [code, tag.0]
            .into_iter()
            .chain(attributes)
            .try_for_each(|number| abbreviations.write_uleb128(number.into()))?;
    }
    abbreviations.write_u8(0)?;

    index.write_u16(ENCODING.version)?;
    index.write_u16(0)?;
    let counts = [units.len() as u32, 0, 0, bucket_count, groups.len() as u32, abbreviations.len() as u32, 0];
    counts.into_iter().try_for_each(|count| index.write_u32(count))?;
    units.iter().try_for_each(|&unit| index.write_offset(unit, SectionId::DebugInfo, 4))?;
    let mut buckets = vec![0; bucket_count as usize];
    for (number, group) in groups.iter().enumerate().rev() {
        buckets[(group[0].hash % bucket_count) as usize] = number as u32 + 1;
    }
    buckets.into_iter().chain(groups.iter().map(|group| group[0].hash)).try_for_each(|word| index.write_u32(word))?;
    groups.iter().try_for_each(|group| index.write_offset(group[0].string, SectionId::DebugStr, 4))?;
    let mut pool = SectionWriter::default();
    for group in groups {
        index.write_udata(pool.len() as u64, 4)?;
        for name in group {
            pool.write_u8(name.abbreviation)?;
            pool.write_uleb128(name.unit.into())?;
            pool.write_u32(name.entry)?;
        }
        pool.write_u8(0)?;
    }
    index.write(abbreviations.bytes())?;
    index.write(pool.bytes())
}

fn write_ranges(ranges: &mut SectionWriter, unit: &OpenUnit<'_>, offset: usize) -> write::Result<()> {
    const VERSION: u16 = 2;
    ranges.write_u16(VERSION)?;
    ranges.write_offset(offset, SectionId::DebugInfo, 4)?;
    // No segments, then padding up to the size of a pair.
    ranges.write(&[ENCODING.address_size, 0, 0, 0, 0, 0])?;
    for &(address, length) in &unit.code {
        ranges.write_address(address.plus(0), ENCODING.address_size)?;
        ranges.write_u64(length.into())?;
    }
    ranges.write(&[0; 16])
}
