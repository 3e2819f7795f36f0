//! The tree of entries while it is built: its units, and the attributes that many kinds of entry share.

use gimli::constants::*;
use gimli::write::{
    self, AttributeValue, DebugInfoRef, Dwarf, Expression, FileId, LineProgram, LineString, RangeList, UnitEntryId,
    UnitId,
};
use gimli::{Format, LineEncoding};
use hotlink_ir::Result;
use rustc_hash::FxHashMap;

use super::macros::Macros;
use super::section::{Section, SectionWriter};
use super::types::Types;
use super::{Address, Batch, failed, names};
use crate::{Flags, Language, Position, TypeView, Unit, Value};

pub(super) const ENCODING: gimli::Encoding = gimli::Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

/// gimli's writer recurses into children, and so do debuggers. What is nested deeper is moved up or left out.
pub(super) const MAX_DEPTH: u32 = 128;

/// The flags that each become one attribute.
const ATTRIBUTES: [(Flags, DwAt, AttributeValue); 17] = {
    use AttributeValue::{Accessibility, CallingConvention, FlagPresent};
    [
        (Flags::ARTIFICIAL, DW_AT_artificial, FlagPresent),
        (Flags::PUBLIC, DW_AT_accessibility, Accessibility(DW_ACCESS_public)),
        (Flags::PROTECTED, DW_AT_accessibility, Accessibility(DW_ACCESS_protected)),
        (Flags::PRIVATE, DW_AT_accessibility, Accessibility(DW_ACCESS_private)),
        (Flags::PROTOTYPED, DW_AT_prototyped, FlagPresent),
        (Flags::EXTERNAL, DW_AT_external, FlagPresent),
        (Flags::PASS_BY_VALUE, DW_AT_calling_convention, CallingConvention(DW_CC_pass_by_value)),
        (Flags::PASS_BY_REFERENCE, DW_AT_calling_convention, CallingConvention(DW_CC_pass_by_reference)),
        (Flags::SCOPED, DW_AT_enum_class, FlagPresent),
        (Flags::EXPORTS_MEMBERS, DW_AT_export_symbols, FlagPresent),
        (Flags::EXPLICIT, DW_AT_explicit, FlagPresent),
        (Flags::LVALUE_THIS, DW_AT_reference, FlagPresent),
        (Flags::RVALUE_THIS, DW_AT_rvalue_reference, FlagPresent),
        (Flags::NO_RETURN, DW_AT_noreturn, FlagPresent),
        (Flags::DELETED, DW_AT_deleted, FlagPresent),
        (Flags::DEFAULT, DW_AT_default_value, FlagPresent),
        (Flags::MAIN, DW_AT_main_subprogram, FlagPresent),
    ]
};

/// A debugging information entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub(super) unit: UnitId,
    pub(super) id: UnitEntryId,
    pub(super) depth: u32,
}

/// A compilation unit.
pub(super) struct OpenUnit<'a> {
    pub(super) source: &'a Unit,
    pub(super) root: Entry,
    /// The address and length of each of its functions.
    pub(super) code: Vec<(Address, u32)>,
}

pub(super) struct Entries<'a> {
    pub(super) view: &'a TypeView<'a>,
    pub(super) batch: &'a Batch<'a>,
    pub(super) dwarf: Dwarf,
    pub(super) units: Vec<OpenUnit<'a>>,
    pub(super) types: Types<'a>,
    pub(super) macros: Macros,
    unit_numbers: FxHashMap<*const Unit, usize>,
    files: FxHashMap<(UnitId, &'a str, &'a str), FileId>,
}

/// DWARF's strings end at a NUL.
pub(super) fn terminable(text: &str) -> &str {
    text.split_once('\0').map_or(text, |(start, _)| start)
}

fn line_string(text: &str) -> LineString {
    LineString::String(terminable(text).into())
}

impl<'a> Entries<'a> {
    pub(super) fn new(view: &'a TypeView<'a>, batch: &'a Batch<'a>) -> Self {
        let (dwarf, units, types, macros, unit_numbers, files) = Default::default();
        Self { view, batch, dwarf, units, types, macros, unit_numbers, files }
    }

    /// The compilation unit for `source`, which is started on first use.
    pub(super) fn unit(&mut self, source: &'a Unit) -> &mut OpenUnit<'a> {
        let number = *self.unit_numbers.entry(source).or_insert(self.units.len());
        if number == self.units.len() {
            let (directory, name) = (line_string(&source.file.directory), line_string(&source.file.name));
            let lines = LineProgram::new(ENCODING, LineEncoding::default(), directory, None, name, None);
            let unit = self.dwarf.units.add(write::Unit::new(ENCODING, lines));
            let root = self.root(unit);
            let language = match source.language {
                Language::C => DW_LANG_C11,
                Language::Cpp => DW_LANG_C_plus_plus_14,
                Language::Rust => DW_LANG_Rust,
            };
            self.set_text(root, DW_AT_producer, &source.producer);
            self.set(root, DW_AT_language, AttributeValue::Language(language));
            self.set_text(root, DW_AT_name, &source.file.name);
            self.set_text(root, DW_AT_comp_dir, &source.file.directory);
            // This keeps the line table of a unit that has no code.
            let file = self.file(unit, source.file.at(0));
            self.set(root, DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
            self.units.push(OpenUnit { source, root, code: Vec::new() });
        }
        &mut self.units[number]
    }

    pub(super) fn root(&self, unit: UnitId) -> Entry {
        Entry { unit, id: self.dwarf.units.get(unit).root(), depth: 0 }
    }

    pub(super) fn add(&mut self, parent: Entry, tag: DwTag) -> Entry {
        Entry { id: self.dwarf.units.get_mut(parent.unit).add(parent.id, tag), depth: parent.depth + 1, ..parent }
    }

    pub(super) fn add_named(&mut self, parent: Entry, tag: DwTag, name: &str) -> Entry {
        let entry = self.add(parent, tag);
        self.set_text(entry, DW_AT_name, name);
        entry
    }

    pub(super) fn set(&mut self, entry: Entry, name: DwAt, value: AttributeValue) {
        self.dwarf.units.get_mut(entry.unit).get_mut(entry.id).set(name, value);
    }

    pub(super) fn mark(&mut self, entry: Entry, name: DwAt) {
        self.set(entry, name, AttributeValue::FlagPresent);
    }

    pub(super) fn set_number(&mut self, entry: Entry, name: DwAt, number: impl Into<u64>) {
        self.set(entry, name, AttributeValue::Udata(number.into()));
    }

    /// Sets a string, unless it is empty.
    pub(super) fn set_text(&mut self, entry: Entry, name: DwAt, text: &str) {
        let text = terminable(text);
        if !text.is_empty() {
            let string = self.dwarf.strings.add(text);
            self.set(entry, name, AttributeValue::StringRef(string));
        }
    }

    pub(super) fn set_reference(&mut self, entry: Entry, name: DwAt, target: Entry) {
        let far = AttributeValue::DebugInfoRef(DebugInfoRef::Entry(target.unit, target.id));
        self.set(entry, name, if target.unit == entry.unit { AttributeValue::UnitRef(target.id) } else { far });
    }

    pub(super) fn set_expression(&mut self, entry: Entry, name: DwAt, write: impl FnOnce(&mut Expression)) {
        let mut expression = Expression::new();
        write(&mut expression);
        self.set(entry, name, AttributeValue::Exprloc(expression));
    }

    /// Sets `value`, if it is a number.
    pub(super) fn set_constant(&mut self, entry: Entry, name: DwAt, value: Value<&str>) {
        let wide = |bytes: [u8; 16]| AttributeValue::Block(bytes.into());
        let value = match value {
            Value::Signed(number) => {
                number.try_into().map_or_else(|_| wide(number.to_le_bytes()), AttributeValue::Sdata)
            }
            Value::Unsigned(number) => {
                number.try_into().map_or_else(|_| wide(number.to_le_bytes()), AttributeValue::Udata)
            }
            _ => return,
        };
        self.set(entry, name, value);
    }

    pub(super) fn set_flags(&mut self, entry: Entry, flags: Flags) {
        for (_, name, value) in ATTRIBUTES.iter().filter(|(flag, ..)| flags.contains(*flag)) {
            self.set(entry, *name, value.clone());
        }
        if flags.intersects(Flags::VIRTUAL | Flags::PURE) {
            let virtuality =
                if flags.contains(Flags::PURE) { DW_VIRTUALITY_pure_virtual } else { DW_VIRTUALITY_virtual };
            self.set(entry, DW_AT_virtuality, AttributeValue::Virtuality(virtuality));
        }
    }

    pub(super) fn set_alignment(&mut self, entry: Entry, align: u32) {
        if align != 0 {
            self.set_number(entry, DW_AT_alignment, align);
        }
    }

    pub(super) fn set_position(&mut self, entry: Entry, position: Position<'a>) {
        if position.line != 0 && !position.file.is_empty() {
            let file = self.file(entry.unit, position);
            self.set(entry, DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
            self.set_number(entry, DW_AT_decl_line, position.line);
        }
    }

    /// Says which code `entry` covers, given the start and the length of each part.
    pub(super) fn set_code(&mut self, entry: Entry, parts: impl Iterator<Item = (write::Address, u32)>) {
        let parts = parts.map(|(begin, length)| write::Range::StartLength { begin, length: length.into() });
        let parts: Vec<_> = parts.collect();
        if let [write::Range::StartLength { begin, length }] = parts[..] {
            self.set(entry, DW_AT_low_pc, AttributeValue::Address(begin));
            self.set_number(entry, DW_AT_high_pc, length);
        } else if !parts.is_empty() {
            let list = self.dwarf.units.get_mut(entry.unit).ranges.add(RangeList(parts));
            self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }

    /// The number of a file in the line table of `unit`.
    pub(super) fn file(&mut self, unit: UnitId, Position { directory, file, .. }: Position<'a>) -> FileId {
        *self.files.entry((unit, directory, file)).or_insert_with(|| {
            let lines = &mut self.dwarf.units.get_mut(unit).line_program;
            let directory = if directory.is_empty() {
                lines.default_directory()
            } else {
                lines.add_directory(line_string(directory))
            };
            lines.add_file(line_string(file), directory, None)
        })
    }

    pub(super) fn write(mut self) -> Result<Vec<Section>> {
        let units = std::mem::take(&mut self.units);
        for OpenUnit { root, code, .. } in &units {
            // The base of the unit's lists, which lldb expects although no list here is relative to it.
            self.set(*root, DW_AT_low_pc, AttributeValue::Address(write::Address::Constant(0)));
            self.set_code(*root, code.iter().map(|&(address, length)| (address.plus(0), length)));
        }
        let anonymous = self.dwarf.strings.add(names::ANONYMOUS_NAMESPACE);
        let mut written = write::Sections::new(SectionWriter::default());
        self.dwarf.write(&mut written).map_err(failed)?;
        let mut sections = vec![self.macros.finish(&written.debug_info).map_err(failed)?];
        if self.batch.name_index && !units.is_empty() {
            sections.extend(names::write(&written, self.dwarf.strings.offset(anonymous), &units)?);
        }
        written.for_each_mut(|id, section| {
            sections.push(section.take(id.name()));
            Ok::<_, hotlink_ir::Error>(())
        })?;
        sections.retain(|section| !section.bytes.is_empty() && !units.is_empty());
        Ok(sections)
    }
}
