//! Adds a partition's debug sections, from the writer that serves debuggers of JIT code.

use hotlink_debuginfo::dwarf::{self, Address, Batch, PlacedFunction, PlacedVariable, Relocation, Storage};
use hotlink_ir::Architecture;
use object::write::SymbolId;
use object::{SectionKind, elf};
use rustc_hash::FxHashMap;

use super::elf::Writer;
use super::piece::{Class, Stored, Target, data_relocation, pointer};
use crate::Result;
use crate::tables::Definition;

pub(super) fn add(writer: &mut Writer<'_>, members: &[Definition]) -> Result<()> {
    let (layout, architecture) = (writer.layout, writer.architecture);
    let pipeline = &layout.program.linker.pipeline;
    let (mut symbols, mut functions, mut variables) = (Vec::new(), Vec::new(), Vec::new());
    for &at in members {
        let is_described = |stored: &&Stored| stored.description.is_some() || !stored.globals.is_empty();
        let Some(stored) = layout.pieces[&at].stored().filter(is_described) else { continue };
        let number = symbols.len() as u32;
        symbols.push(writer.symbol(&Target::Item(at), stored.class == Class::Code)?);
        functions.extend(stored.description.as_ref().map(|it| PlacedFunction {
            symbol: "",
            address: Address::Symbol(number),
            code_len: stored.size as u32,
            debug: Some((&it.function, &it.code)),
            eh_frame: &[],
        }));
        let storage = match (stored.class, architecture) {
            (Class::ThreadLocal, Architecture::X86_64) => Storage::ThreadLocal(number),
            // GNU ld has no relocation for it.
            (Class::ThreadLocal, Architecture::Aarch64) => Storage::OptimisedOut,
            _ => Storage::Static(Address::Symbol(number)),
        };
        let place =
            |global| PlacedVariable { symbol: "", storage: storage.clone(), size: stored.size, debug: Some(global) };
        variables.extend(stored.globals.iter().map(place));
    }
    if symbols.is_empty() {
        return Ok(());
    }
    // Debuggers would take the index of one partition for that of the whole program.
    let batch = Batch { name_index: false, ..Batch::new(architecture, &functions, &variables) };
    let sections = pipeline.with_type_store(|store| dwarf::write_sections(store, &batch))?;
    add_sections(writer, sections, &symbols)
}

fn add_sections(writer: &mut Writer<'_>, sections: Vec<dwarf::Section>, symbols: &[SymbolId]) -> Result<()> {
    let (architecture, mut ids) = (writer.architecture, FxHashMap::default());
    let mut id_of = |writer: &mut Writer<'_>, name: &'static str| {
        let kind = if name.ends_with("_str") { SectionKind::OtherString } else { SectionKind::Debug };
        *ids.entry(name).or_insert_with(|| writer.file.add_section(Vec::new(), name.into(), kind))
    };
    for dwarf::Section { name, bytes, relocations } in sections {
        let id = id_of(writer, name);
        writer.file.set_section_data(id, bytes, 1);
        for Relocation { offset, target, addend } in relocations {
            let (kind, symbol) = match target {
                dwarf::Target::Symbol(number) => (pointer(architecture), symbols[number as usize]),
                dwarf::Target::ThreadLocal(number) => (elf::R_X86_64_DTPOFF64, symbols[number as usize]),
                dwarf::Target::Section(other) => {
                    let other = id_of(writer, other);
                    (data_relocation(architecture, 4, false).unwrap_or_default(), writer.file.section_symbol(other))
                }
            };
            writer.add_relocation((id, offset as u64), kind, symbol, addend)?;
        }
    }
    Ok(())
}
