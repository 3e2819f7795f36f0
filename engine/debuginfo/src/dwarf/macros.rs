//! Writes `.debug_macro`, for which gimli has no writer.

use gimli::constants::*;
use gimli::write::{AttributeValue, Result, Writer};
use gimli::{DebugMacroOffset, SectionId};
use rustc_hash::FxHashMap;

use super::entries::{ENCODING, Entries, terminable};
use super::section::{Section, SectionWriter, Target};
use crate::{Member, MemberKind, TypeRef, Value};

/// The flag of a header that says where the unit's line table is.
const HAS_LINE_TABLE: u8 = 2;

#[derive(Default)]
pub(super) struct Macros {
    section: SectionWriter,
    /// For each header, its unit's number and the place that is to say where that unit's line table is.
    line_tables: Vec<(usize, usize)>,
}

impl Macros {
    pub(super) fn finish(mut self, info: &SectionWriter) -> Result<Section> {
        // Every unit refers to its line table once, and nothing else in `.debug_info` does.
        let target = Target::Section(SectionId::DebugLine.name());
        let tables: Vec<i64> = info.relocations.iter().filter(|it| it.target == target).map(|it| it.addend).collect();
        for (unit, place) in self.line_tables {
            let table = *tables.get(unit).ok_or(gimli::write::Error::InvalidReference)?;
            self.section.write_offset_at(place, table as usize, SectionId::DebugLine, 4)?;
        }
        Ok(self.section.take(SectionId::DebugMacro.name()))
    }
}

impl<'a> Entries<'a> {
    /// Adds the macros among `members` to the unit with this `number`.
    pub(super) fn add_macros(&mut self, number: usize, members: &[Member<'a, TypeRef>]) -> Result<()> {
        if !members.iter().any(|member| member.kind == MemberKind::Define) {
            return Ok(());
        }
        let (source, root) = (self.units[number].source, self.units[number].root);
        let section = &mut self.macros.section;
        let start = DebugMacroOffset(section.len());
        section.write_u16(ENCODING.version)?;
        section.write_u8(HAS_LINE_TABLE)?;
        self.macros.line_tables.push((number, section.len()));
        section.write_u32(0)?;
        self.set(root, DW_AT_macros, AttributeValue::DebugMacroRef(start));
        // Debuggers take only macros that are in a file.
        let mut depth = 0;
        let main = Member { position: source.file.at(0), ..Member::new(MemberKind::Include, "", None) };
        let has_files = members.iter().any(|member| member.kind == MemberKind::Include);
        let members = (!has_files).then_some(&main).into_iter().chain(members);
        let mut file = |member: &Member<'a, _>| {
            (member.kind == MemberKind::Include).then(|| self.file(root.unit, member.position))
        };
        let members: Vec<_> = members.map(|member| (member, file(member))).collect();
        let files = self.dwarf.units.get(root.unit).line_program.files();
        let numbers: FxHashMap<_, u64> = files.map(|(file, ..)| file).zip(0..).collect();
        for (member, file) in members {
            write_macro(&mut self.macros.section, member, file.map(|file| numbers[&file]), &mut depth)?;
        }
        (0..depth).try_for_each(|_| self.macros.section.write_u8(DW_MACRO_end_file.0))?;
        self.macros.section.write_u8(0)
    }
}

/// `file` is the number of the file that `member` includes.
fn write_macro(
    section: &mut SectionWriter,
    member: &Member<'_, TypeRef>,
    file: Option<u64>,
    depth: &mut usize,
) -> Result<()> {
    let line = member.position.line.into();
    match (member.kind, file) {
        (MemberKind::Define | MemberKind::Undefine, _) => {
            let defines = member.kind == MemberKind::Define;
            section.write_u8(if defines { DW_MACRO_define.0 } else { DW_MACRO_undef.0 })?;
            section.write_uleb128(line)?;
            let replacement = if let Value::Text(text) = member.value { text } else { "" };
            let parts = [terminable(member.name), " ", terminable(replacement)];
            parts[..if defines { 3 } else { 1 }].iter().try_for_each(|part| section.write(part.as_bytes()))?;
            section.write_u8(0)
        }
        (_, Some(file)) => {
            *depth += 1;
            section.write_u8(DW_MACRO_start_file.0)?;
            section.write_uleb128(line)?;
            section.write_uleb128(file)
        }
        (MemberKind::EndInclude, _) if *depth > 0 => {
            *depth -= 1;
            section.write_u8(DW_MACRO_end_file.0)
        }
        _ => Ok(()),
    }
}
