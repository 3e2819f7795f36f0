//! Writes one partition as a relocatable ELF object, which suits an executable and a shared library alike.

mod sections;
mod symbols;

use hotlink_ir::Architecture;
use object::write::{Object, Relocation, SectionId, SymbolId};
use object::{BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind, elf};
use rustc_hash::FxHashMap;

use super::dwarf;
use super::partitions::Layout;
use super::piece::{Link, Part, Stored, Target, To, pointer};
use crate::symbols::sections::DEFAULT_PRIORITY;
use crate::tables::{Definition, Name};
use crate::{Error, ErrorKind, Result};

/// A section, and an offset in it.
type Position = (SectionId, u64);

pub(super) struct Writer<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) architecture: Architecture,
    pub(super) file: Object<'static>,
    sections: FxHashMap<Name, SectionId>,
    /// Where each [`Part`] of each stored piece is, unless it is empty.
    positions: FxHashMap<Definition, [Option<Position>; 3]>,
    /// Each target's symbol, and whether that is its public one.
    symbols: FxHashMap<(Target, bool), SymbolId>,
    cells: FxHashMap<SymbolId, SymbolId>,
    thunks: FxHashMap<SymbolId, SymbolId>,
}

pub(super) fn write(layout: &Layout<'_>, partition: usize) -> Result<Vec<u8>> {
    let (architecture, members) = (layout.program.linker.options.architecture, &layout.partitions[partition]);
    let machine = match architecture {
        Architecture::X86_64 => object::Architecture::X86_64,
        Architecture::Aarch64 => object::Architecture::Aarch64,
    };
    let (sections, positions, symbols, cells, thunks) = Default::default();
    let file = Object::new(BinaryFormat::Elf, machine, Endianness::Little);
    let mut writer = Writer { layout, architecture, file, sections, positions, symbols, cells, thunks };
    writer.file.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags: 0 };
    // Without it a linker would put the name of the temporary file in its output.
    writer.file.add_file_symbol(format!("partition-{partition}").into());
    // This one asks for a stack that is not executable.
    writer.file.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    writer.add_named_sections(members)?;
    for step in [Writer::store, Writer::define, Writer::relocate] {
        for &at in members {
            step(&mut writer, at).map_err(|error| layout.program.source(at).blame(at.index, error))?;
        }
    }
    if partition == 0 {
        writer.add_routines()?;
    }
    dwarf::add(&mut writer, members)?;
    writer.file.write().map_err(failed)
}

impl Writer<'_> {
    fn relocate(&mut self, at: Definition) -> Result<()> {
        let piece = &self.layout.pieces[&at];
        let Some(Stored { links, .. }) = piece.stored() else { return Ok(()) };
        let positions = self.positions.get(&at).copied().unwrap_or_default();
        let position = |part: Part| positions[part as usize].ok_or_else(|| failed("a relocation is in no section"));
        for &Link { part, offset, kind, to, addend } in links {
            let (symbol, further) = match to {
                To::Symbol(number) => (self.symbol(&piece.targets[number as usize], false)?, 0),
                To::Near(number) => (self.near(&piece.targets[number as usize])?, 0),
                To::Cell(number) => (self.cell(&piece.targets[number as usize])?, 0),
                To::Own(part) => position(part).map(|(section, start)| (self.file.section_symbol(section), start))?,
            };
            let (section, start) = position(part)?;
            self.add_relocation((section, start + offset), kind, symbol, addend.wrapping_add_unsigned(further))?;
        }
        Ok(())
    }

    pub(super) fn add_relocation(&mut self, at: Position, r_type: u32, symbol: SymbolId, addend: i64) -> Result<()> {
        let relocation = Relocation { offset: at.1, symbol, addend, flags: RelocationFlags::Elf { r_type } };
        self.file.add_relocation(at.0, relocation).map_err(failed)
    }

    fn add_pointer(&mut self, section: SectionId, symbol: SymbolId) -> Result<Position> {
        let position = (section, self.file.append_section_data(section, &[0; 8], 8));
        self.add_relocation(position, pointer(self.architecture), symbol, 0).map(|()| position)
    }

    /// A word with the address of `target`.
    fn cell(&mut self, target: &Target) -> Result<SymbolId> {
        let symbol = self.symbol(target, false)?;
        if !self.cells.contains_key(&symbol) {
            let section = self.section(sections::RELOCATED);
            let position = self.add_pointer(section, symbol)?;
            let cell = self.add_unnamed(position, elf::STT_OBJECT);
            self.cells.insert(symbol, cell);
        }
        Ok(self.cells[&symbol])
    }

    /// A symbol at a fixed distance. For a function that the dynamic loader finds, it is a jump to that.
    fn near(&mut self, target: &Target) -> Result<SymbolId> {
        let symbol = self.symbol(target, true)?;
        let is_far = match *target {
            Target::Item(at) => self.layout.places[&at].is_ifunc,
            Target::Outside(number) => self.layout.program.outside[number as usize].is_function,
            Target::Library(_) => false,
        };
        if is_far && !self.thunks.contains_key(&symbol) {
            let (code, field, kind, addend): (&[u8], _, _, _) = match self.architecture {
                Architecture::X86_64 => (&[0xe9, 0, 0, 0, 0], 1, elf::R_X86_64_PLT32, -4),
                Architecture::Aarch64 => (&[0, 0, 0, 0x14], 0, elf::R_AARCH64_JUMP26, 0),
            };
            let section = self.section(sections::CODE);
            let start = self.file.append_section_data(section, code, 4);
            self.add_relocation((section, start + field), kind, symbol, addend)?;
            let thunk = self.add_unnamed((section, start), elf::STT_FUNC);
            self.thunks.insert(symbol, thunk);
        }
        Ok(self.thunks.get(&symbol).copied().unwrap_or(symbol))
    }

    /// The linker sorts the sections by the priorities in their names.
    fn add_routines(&mut self) -> Result<()> {
        for (routine, target) in &self.layout.program.routines {
            let (list, kind) = match routine.is_destructor {
                true => (".fini_array", elf::SHT_FINI_ARRAY),
                false => (".init_array", elf::SHT_INIT_ARRAY),
            };
            let name = match routine.priority {
                DEFAULT_PRIORITY.. => list.to_owned(),
                priority => format!("{list}.{priority:05}"),
            };
            let section = self.section((name.as_bytes(), SectionKind::Elf(kind), elf::SHF_WRITE));
            let function = self.symbol(target, false)?;
            self.add_pointer(section, function)?;
        }
        Ok(())
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Internal, format_args!("writing an object failed: {cause}"))
}

/// ELF ends a name at a zero byte.
fn require_writable_name(name: &[u8]) -> Result<()> {
    let refusal = || format!("an object file cannot hold the name \"{}\"", name.escape_ascii());
    if name.contains(&0) { Err(Error::new(ErrorKind::Unsupported, refusal())) } else { Ok(()) }
}
