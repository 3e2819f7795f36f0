//! Chooses the section of each piece, and puts its bytes there.

use std::collections::BTreeMap;

use hotlink_ir::Architecture;
use object::write::SectionId;
use object::{SectionFlags, SectionKind, elf};

use super::{Position, Writer, require_writable_name};
use crate::objects::piece::{Class, Part, Stored, pointer};
use crate::objects::roots::PREINIT_ARRAY;
use crate::symbols::sections::is_text;
use crate::tables::{Definition, Name};
use crate::{Error, ErrorKind, Result};

/// A section's name, its type, and its flags besides `SHF_ALLOC`.
pub(super) type Section<'a> = (&'a [u8], SectionKind, u32);

pub(super) const CODE: Section<'_> = (b".text", SectionKind::Text, elf::SHF_EXECINSTR);
/// Constants that hold addresses, which the dynamic loader writes before it protects them.
pub(super) const RELOCATED: Section<'_> = (b".data.rel.ro", SectionKind::Data, elf::SHF_WRITE);
const CONSTANTS: Section<'_> = (b".rodata", SectionKind::ReadOnlyData, 0);
const EXCEPTION_TABLES: Section<'_> = (b".gcc_except_table", SectionKind::ReadOnlyData, 0);
const VARIABLES: Section<'_> = (b".data", SectionKind::Data, elf::SHF_WRITE);
const ZEROES: Section<'_> = (b".bss", SectionKind::UninitializedData, elf::SHF_WRITE);
const THREAD_VARIABLES: Section<'_> = (b".tdata", SectionKind::Tls, elf::SHF_WRITE | elf::SHF_TLS);
const THREAD_ZEROES: Section<'_> = (b".tbss", SectionKind::UninitializedTls, elf::SHF_WRITE | elf::SHF_TLS);

/// A larger constant that is all zero takes no room in the file, and so is not protected.
const MAX_ZERO_CONSTANT: u64 = 1 << 20;
/// The reach of the small code model.
const MAX_STORED_SIZE: u64 = 1 << 31;
const MAX_ZEROED_SIZE: u64 = 1 << 47;
const MAX_ALIGNMENT: u64 = 1 << 28;

impl Writer<'_> {
    /// The section of this name, made if there is none.
    pub(super) fn section(&mut self, (name, kind, flags): Section<'_>) -> SectionId {
        self.sections.get(name).copied().unwrap_or_else(|| {
            let id = self.file.add_section(Vec::new(), name.to_vec(), kind);
            self.file.section_mut(id).flags = SectionFlags::Elf { sh_flags: (flags | elf::SHF_ALLOC).into() };
            self.sections.insert(Name::from_slice(name), id);
            id
        })
    }

    /// Makes the sections that pieces ask for by name. Each allows all that its members need.
    pub(super) fn add_named_sections(&mut self, members: &[Definition]) -> Result<()> {
        let (layout, mut named) = (self.layout, BTreeMap::<&[u8], (bool, u32)>::new());
        for &at in members {
            let Some((stored, name)) = layout.pieces[&at].stored().and_then(|it| Some((it, own_section(it)?))) else {
                continue;
            };
            let ((_, kind, flags), source) = (self.usual_section(stored), layout.program.source(at));
            let (is_zero, all_flags) = named.entry(name).or_insert((true, flags));
            require_writable_name(name).map_err(|error| source.blame(at.index, error))?;
            if (*all_flags ^ flags) & elf::SHF_TLS != 0 {
                let cause = "it shares its section with others, and only some of them are thread-local";
                return Err(source.blame(at.index, Error::new(ErrorKind::Invalid, cause)));
            }
            *is_zero &= kind.is_bss();
            *all_flags |= flags | if layout.program.used.contains(&at) { elf::SHF_GNU_RETAIN } else { 0 };
        }
        for (name, (is_zero, flags)) in named {
            let kind = match name {
                PREINIT_ARRAY => SectionKind::Elf(elf::SHT_PREINIT_ARRAY),
                _ if name.starts_with(b".note") => SectionKind::Note,
                _ if is_zero && [ZEROES.0, THREAD_ZEROES.0].iter().any(|it| name.starts_with(it)) => ZEROES.1,
                _ => SectionKind::Data,
            };
            self.section((name, kind, flags));
        }
        Ok(())
    }

    fn usual_section(&self, stored: &Stored) -> Section<'static> {
        let is_zero = || stored.links.is_empty() && stored.bytes.iter().all(|&byte| byte == 0);
        match stored.class {
            Class::Code => CODE,
            Class::Constant if self.holds_addresses(stored, Part::Body) => RELOCATED,
            Class::Constant if stored.section.as_deref().is_some_and(is_text) => CODE,
            Class::Constant if stored.size > MAX_ZERO_CONSTANT && is_zero() => ZEROES,
            Class::Constant => CONSTANTS,
            Class::Variable if is_zero() => ZEROES,
            Class::Variable => VARIABLES,
            Class::ThreadLocal if is_zero() => THREAD_ZEROES,
            Class::ThreadLocal => THREAD_VARIABLES,
        }
    }

    fn holds_addresses(&self, stored: &Stored, part: Part) -> bool {
        stored.links.iter().any(|link| link.part == part && link.kind == pointer(self.architecture))
    }

    pub(super) fn store(&mut self, at: Definition) -> Result<()> {
        let Some(stored) = self.layout.pieces[&at].stored().filter(|_| !self.layout.is_common(at)) else {
            return Ok(());
        };
        let body = self.store_body(stored)?;
        let tables = if self.holds_addresses(stored, Part::Tables) { RELOCATED } else { EXCEPTION_TABLES };
        let frames = match self.architecture {
            Architecture::X86_64 => SectionKind::Elf(elf::SHT_X86_64_UNWIND),
            Architecture::Aarch64 => SectionKind::ReadOnlyData,
        };
        let [tables, frames] =
            [(tables, &stored.tables), ((b".eh_frame", frames, 0), &stored.frames)].map(|(section, bytes)| {
                let section = (!bytes.is_empty()).then(|| self.section(section))?;
                Some((section, self.file.append_section_data(section, bytes, 4)))
            });
        self.positions.insert(at, [Some(body), tables, frames]);
        Ok(())
    }

    fn store_body(&mut self, stored: &Stored) -> Result<Position> {
        let (name, kind, flags) = self.usual_section(stored);
        let id = self.section((own_section(stored).unwrap_or(name), kind, flags));
        // Each variable has an address of its own, but nothing comes between the members of a table.
        let (size, align) = (stored.size.max(stored.section.is_none().into()), stored.align.bytes());
        let section = self.file.section_mut(id);
        let too_large = || Error::new(ErrorKind::Limit, "it is too large, or too strictly aligned, for an object file");
        if align > MAX_ALIGNMENT {
            return Err(too_large());
        } else if section.is_bss() {
            let start = section.append_bss(size.min(MAX_ZEROED_SIZE), align);
            return if start.saturating_add(size) < MAX_ZEROED_SIZE { Ok((id, start)) } else { Err(too_large()) };
        } else if size.saturating_add(section.data().len() as u64) > MAX_STORED_SIZE {
            return Err(too_large());
        }
        let start = section.append_data(&stored.bytes, align);
        section.append_data(&vec![0; (size as usize).saturating_sub(stored.bytes.len())], 1);
        Ok((id, start))
    }
}

/// The section that a piece asks for. One of the usual names would mix it with pieces of another class.
fn own_section(stored: &Stored) -> Option<&[u8]> {
    let usual = [CODE, RELOCATED, CONSTANTS, EXCEPTION_TABLES, VARIABLES, ZEROES, THREAD_VARIABLES, THREAD_ZEROES];
    stored.section.as_deref().filter(|name| !name.is_empty() && usual.iter().all(|section| section.0 != *name))
}
