//! Wraps debug sections and symbols in an ELF file, for a debugger to read from memory.
//!
//! The code and data stay where they are: sections without contents give their addresses. Debuggers cannot cope with
//! sections that overlap, and another object's function may lie between two of ours, so there is one for each run.

use std::ops::Range;

use hotlink_ir::{Architecture, Error, Result};
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

use super::{Address, Batch, STUB_PREFIX, Section, Storage, Target, failed};
use crate::Flags;

/// A gap between functions that is shorter than this is padding.
const CODE_ALIGNMENT: u64 = 16;

struct Symbol<'a> {
    name: &'a str,
    bytes: Range<u64>,
    is_code: bool,
    is_external: bool,
    /// Which of the runs it is in.
    run: usize,
}

/// Code or data with nothing else between.
struct Run {
    bytes: Range<u64>,
    is_code: bool,
    /// Whether it holds the stubs of functions. gdb steps through those, if their section has the usual name.
    is_stubs: bool,
}

/// `None` if an address is not known.
fn symbols<'a>(batch: &Batch<'a>) -> Option<Vec<Symbol<'a>>> {
    let functions = batch.functions.iter().map(|function| {
        let flags = function.debug.map(|(info, _)| info.subprogram().flags);
        (function.symbol, function.address, u64::from(function.code_len), true, flags)
    });
    let variables = batch.variables.iter().filter_map(|variable| match variable.storage {
        Storage::Static(address) => {
            Some((variable.symbol, address, variable.size, false, variable.debug.map(|it| it.flags)))
        }
        _ => None,
    });
    let symbols = functions.chain(variables).map(|(name, address, size, is_code, flags)| {
        let Address::Absolute(start) = address else { return None };
        let (name, bytes) = (super::entries::terminable(name), start..start.saturating_add(size));
        let is_external = flags.is_none_or(|flags| flags.contains(Flags::EXTERNAL));
        Some(Symbol { name, bytes, is_code, is_external, run: 0 })
    });
    symbols.collect()
}

/// Sorts the symbols by address, and gives each its run.
fn runs(symbols: &mut [Symbol<'_>]) -> Vec<Run> {
    symbols.sort_by_key(|symbol| symbol.bytes.start);
    let mut runs: Vec<Run> = Vec::new();
    for Symbol { name, bytes, is_code, run, .. } in symbols {
        let is_stubs = *is_code && name.starts_with(STUB_PREFIX);
        let padding = if *is_code { CODE_ALIGNMENT - 1 } else { 0 };
        match runs.last_mut() {
            Some(last)
                if (last.is_code, last.is_stubs) == (*is_code, is_stubs)
                    && bytes.start.saturating_sub(last.bytes.end) <= padding =>
            {
                last.bytes.end = last.bytes.end.max(bytes.end);
            }
            _ => runs.push(Run { bytes: bytes.clone(), is_code: *is_code, is_stubs }),
        }
        *run = runs.len() - 1;
    }
    runs
}

pub(super) fn write(batch: &Batch<'_>, sections: &[Section]) -> Result<Vec<u8>> {
    let mut relocations = sections.iter().flat_map(|section| &section.relocations);
    let is_resolved = relocations.all(|relocation| matches!(relocation.target, Target::Section(_)));
    let symbols = symbols(batch).filter(|_| is_resolved);
    let mut symbols =
        symbols.ok_or_else(|| Error::invalid("an object for a debugger needs every address to be known"))?;
    let runs = runs(&mut symbols);
    // ELF has the local symbols first.
    let named = symbols.into_iter().filter(|symbol| !symbol.name.is_empty());
    let (external, mut symbols): (Vec<_>, Vec<_>) = named.partition(|symbol| symbol.is_external);
    let first_external = 1 + symbols.len() as u32;
    symbols.extend(external);

    let mut bytes = Vec::new();
    let mut file = Writer::new(Endianness::Little, true, &mut bytes);
    let layout = reserve(&mut file, &runs, sections, &symbols);
    file.write_file_header(&file_header(batch.architecture)).map_err(failed)?;
    for section in sections {
        file.write_align(SECTION_ALIGNMENT);
        file.write(&section.bytes);
    }
    file.write_null_symbol();
    layout.symbols.iter().for_each(|symbol| file.write_symbol(symbol));
    file.write_symtab_shndx();
    file.write_strtab();
    file.write_shstrtab();
    file.write_null_section_header();
    layout.headers.iter().for_each(|header| file.write_section_header(header));
    file.write_symtab_section_header(first_external);
    file.write_symtab_shndx_section_header();
    file.write_strtab_section_header();
    file.write_shstrtab_section_header();
    Ok(bytes)
}

const SECTION_ALIGNMENT: usize = 8;

const CONTENTLESS: SectionHeader = SectionHeader {
    name: None,
    sh_type: elf::SHT_NOBITS,
    sh_flags: 0,
    sh_addr: 0,
    sh_offset: 0,
    sh_size: 0,
    sh_link: 0,
    sh_info: 0,
    sh_addralign: 1,
    sh_entsize: 0,
};

#[derive(Default)]
struct Layout {
    headers: Vec<SectionHeader>,
    symbols: Vec<Sym>,
}

/// Lays out the file, in the order that it is then written.
fn reserve<'a>(file: &mut Writer<'a>, runs: &[Run], sections: &[Section], symbols: &[Symbol<'a>]) -> Layout {
    let (mut layout, mut indices) = (Layout::default(), Vec::new());
    file.reserve_file_header();
    for Run { bytes, is_code, is_stubs } in runs {
        indices.push(file.reserve_section_index());
        let (name, access) = if *is_code { (".text", elf::SHF_EXECINSTR) } else { (".data", elf::SHF_WRITE) };
        let name = if *is_stubs { ".plt" } else { name };
        let (name, sh_flags) = (Some(file.add_section_name(name.as_bytes())), (elf::SHF_ALLOC | access).into());
        let (sh_addr, sh_size) = (bytes.start, bytes.end - bytes.start);
        layout.headers.push(SectionHeader { name, sh_flags, sh_addr, sh_size, ..CONTENTLESS });
    }
    for Section { name, bytes, .. } in sections {
        file.reserve_section_index();
        let (name, sh_size) = (Some(file.add_section_name(name.as_bytes())), bytes.len() as u64);
        let sh_offset = file.reserve(bytes.len(), SECTION_ALIGNMENT) as u64;
        layout.headers.push(SectionHeader { name, sh_type: elf::SHT_PROGBITS, sh_offset, sh_size, ..CONTENTLESS });
    }
    file.reserve_null_symbol_index();
    for symbol in symbols {
        let section = Some(indices[symbol.run]);
        file.reserve_symbol_index(section);
        let binding = if symbol.is_external { elf::STB_GLOBAL } else { elf::STB_LOCAL };
        layout.symbols.push(Sym {
            name: Some(file.add_string(symbol.name.as_bytes())),
            section,
            st_info: binding << 4 | if symbol.is_code { elf::STT_FUNC } else { elf::STT_OBJECT },
            st_other: elf::STV_DEFAULT,
            st_shndx: 0,
            st_value: symbol.bytes.start,
            st_size: symbol.bytes.end - symbol.bytes.start,
        });
    }
    file.reserve_symtab_section_index();
    if file.symtab_shndx_needed() {
        file.reserve_symtab_shndx_section_index();
    }
    file.reserve_strtab_section_index();
    file.reserve_shstrtab_section_index();
    file.reserve_symtab();
    file.reserve_symtab_shndx();
    file.reserve_strtab();
    file.reserve_shstrtab();
    file.reserve_section_headers();
    layout
}

fn file_header(architecture: Architecture) -> FileHeader {
    let e_machine = match architecture {
        Architecture::X86_64 => elf::EM_X86_64,
        Architecture::Aarch64 => elf::EM_AARCH64,
    };
    FileHeader { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_type: elf::ET_EXEC, e_machine, e_entry: 0, e_flags: 0 }
}
