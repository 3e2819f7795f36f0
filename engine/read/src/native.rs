//! Native ELF objects: their sections and symbols at once, and relocations and unwind tables on demand.

mod frames;

use std::ops::Range;
use std::sync::OnceLock;

use hotlink_ir::{Align, Architecture, Error, ErrorKind, Linkage, Result};
use object::read::elf::{FileHeader as _, SectionHeader as _, Sym as _};
use object::{LittleEndian as LE, SymbolIndex, elf};

pub use frames::Frame;

use crate::Bytes;

type Header = elf::FileHeader64<LE>;
type SectionTable<'a> = object::read::elf::SectionTable<'a, Header>;
type SymbolTable<'a> = object::read::elf::SymbolTable<'a, Header>;

/// A relocatable object. Every index in what it gives is in range.
#[derive(Debug)]
pub struct Object {
    bytes: Bytes,
    /// The processor that it was built for.
    pub architecture: Architecture,
    /// Its sections, numbered as in the file.
    pub sections: Vec<Section>,
    /// Its symbols, numbered as in the file.
    pub symbols: Vec<Symbol>,
    frames: OnceLock<Result<Vec<Frame>>>,
}

/// What a [`Section`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    /// Instructions.
    Code,
    /// Data that is never written.
    Constant,
    /// Other data.
    Variable,
    /// Data of which each thread has its own.
    ThreadLocal,
    /// Nothing that a running program has in memory.
    Unloaded,
}

/// A run of code or data that moves as a whole.
#[derive(Debug)]
pub struct Section {
    name: Range<usize>,
    contents: Range<usize>,
    relocations: Range<usize>,
    /// What it holds.
    pub kind: SectionKind,
    /// Its size, which includes the zeroes that the file leaves out.
    pub size: u64,
    /// Its alignment.
    pub align: Align,
    /// The symbol that names its comdat.
    pub comdat: Option<u32>,
}

/// What a [`Symbol`] says it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// It does not say, as with a plain label or most references.
    Unknown,
    /// Code.
    Function,
    /// The resolver of an ifunc.
    IFunc,
    /// Data.
    Data,
    /// Data of which each thread has its own.
    ThreadLocal,
    /// The start of a section.
    Section,
}

/// Where a [`Symbol`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// In some other file.
    Elsewhere,
    /// At the address that is its value.
    Absolute,
    /// In zeroed memory of this alignment, which the linker provides.
    Common(Align),
    /// In this section, at the offset that is its value.
    Section(u32),
}

/// A definition or a reference.
#[derive(Debug)]
pub struct Symbol {
    name: Range<usize>,
    /// What it names.
    pub kind: SymbolKind,
    /// How it combines with others of its name.
    pub linkage: Linkage,
    /// Whether other libraries are kept from seeing it.
    pub hidden: bool,
    /// Where it is.
    pub home: Home,
    /// See [`Home`].
    pub value: u64,
    /// Its size, or 0.
    pub size: u64,
}

/// A place in a section that depends on where a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The offset of the place, which is not beyond the section's contents.
    pub offset: u32,
    /// The ELF `r_type`.
    pub kind: u32,
    /// The symbol.
    pub symbol: u32,
    /// The ELF `r_addend`.
    pub addend: i64,
}

impl Object {
    /// Reads an object's native half, whether or not it holds bitcode too.
    pub fn read(bytes: Bytes) -> Result<Self> {
        let architecture = architecture(&bytes)?;
        let table = Header::parse(&*bytes).and_then(|header| header.sections(LE, &*bytes)).map_err(damaged)?;
        let symbol_table = table.symbols(LE, &*bytes, elf::SHT_SYMTAB).map_err(damaged)?;
        let mut sections: Vec<_> = table.iter().map(|it| Section::read(it, &table, &bytes)).collect::<Result<_>>()?;
        table.iter().try_for_each(|header| attach(header, &mut sections, symbol_table.len(), &bytes))?;
        let symbols = (0..symbol_table.len()).map(|index| Symbol::read(&symbol_table, index, &sections, &bytes));
        let symbols = symbols.collect::<Result<Vec<_>>>()?;
        if symbols.iter().any(|it| it.linkage == Linkage::Common && bytes[it.name.clone()] == *b"__gnu_lto_slim") {
            return Err(refusal("the object holds only GCC's LTO code; compile it without `-flto`, or with clang"));
        }
        Ok(Self { bytes, architecture, sections, symbols, frames: OnceLock::new() })
    }

    pub(crate) fn name_bytes(&self) -> usize {
        self.symbols.iter().map(|symbol| symbol.name.len()).sum()
    }

    /// The whole file.
    pub fn file(&self) -> &Bytes {
        &self.bytes
    }

    /// The name that a symbol links by, without a version. That of a section's symbol is the section's.
    pub fn symbol_name(&self, symbol: u32) -> &[u8] {
        &self.bytes[self.symbols[symbol as usize].name.clone()]
    }

    /// A section's name.
    pub fn section_name(&self, section: u32) -> &[u8] {
        &self.bytes[self.sections[section as usize].name.clone()]
    }

    /// The first bytes of a section. The rest are zero.
    pub fn contents(&self, section: u32) -> &[u8] {
        &self.bytes[self.sections[section as usize].contents.clone()]
    }

    /// A section's relocations, in the order of the file.
    pub fn relocations(&self, section: u32) -> impl Iterator<Item = Result<Relocation>> {
        let Section { relocations, contents, .. } = &self.sections[section as usize];
        let records = object::slice_from_all_bytes::<elf::Rela64<LE>>(&self.bytes[relocations.clone()]);
        records.unwrap_or_default().iter().map(|record| {
            let (offset, symbol) = (record.r_offset.get(LE), record.r_sym(LE, false));
            if offset > contents.len() as u64 || symbol as usize >= self.symbols.len() {
                return Err(damaged("a relocation lies outside its section, or names no symbol"));
            }
            let (kind, addend) = (record.r_type(LE, false), record.r_addend.get(LE));
            Ok(Relocation { offset: offset as u32, kind, symbol, addend })
        })
    }

    /// The unwind tables of a section's functions, which are in order and do not overlap.
    pub fn frames(&self, section: u32) -> Result<&[Frame]> {
        let all = self.frames.get_or_init(|| frames::read(self)).as_ref().map_err(Clone::clone)?;
        Ok(&all[all.partition_point(|it| it.section < section)..all.partition_point(|it| it.section <= section)])
    }
}

fn architecture(bytes: &[u8]) -> Result<Architecture> {
    const IS_64_BIT_LITTLE_ENDIAN: [u8; 2] = [elf::ELFCLASS64, elf::ELFDATA2LSB];
    let &[_, _, _, _, class, order, .., type_0, type_1, machine_0, machine_1] =
        bytes.first_chunk::<20>().ok_or_else(|| damaged("its header is cut short"))?;
    let architecture = match ([class, order], u16::from_le_bytes([machine_0, machine_1])) {
        (IS_64_BIT_LITTLE_ENDIAN, elf::EM_X86_64) => Architecture::X86_64,
        (IS_64_BIT_LITTLE_ENDIAN, elf::EM_AARCH64) => Architecture::Aarch64,
        (_, machine) => {
            let name = match machine {
                _ if order != elf::ELFDATA2LSB => "a big-endian machine".into(),
                elf::EM_386 | elf::EM_X86_64 => "32-bit x86".into(),
                elf::EM_ARM | elf::EM_AARCH64 => "32-bit Arm".into(),
                elf::EM_RISCV => "RISC-V".into(),
                other => format!("ELF machine {other}"),
            };
            return Err(refusal(format_args!("the object was built for {name}; build it for x86-64 or aarch64")));
        }
    };
    if u16::from_le_bytes([type_0, type_1]) != elf::ET_REL {
        return Err(refusal(
            "the file is a native executable or shared library; give the objects that it was linked from, or link a \
             shared library by `-l`",
        ));
    }
    Ok(architecture)
}

impl Section {
    fn read(header: &elf::SectionHeader64<LE>, table: &SectionTable<'_>, bytes: &[u8]) -> Result<Self> {
        let has = |flag: u32| header.sh_flags(LE) & u64::from(flag) != 0;
        let kind = match () {
            () if !has(elf::SHF_ALLOC) => SectionKind::Unloaded,
            () if has(elf::SHF_TLS) => SectionKind::ThreadLocal,
            () if has(elf::SHF_EXECINSTR) && has(elf::SHF_WRITE) && header.sh_size(LE) != 0 => {
                return Err(refusal("a section is both writable and executable; keep its code and its data apart"));
            }
            () if has(elf::SHF_EXECINSTR) => SectionKind::Code,
            () if has(elf::SHF_WRITE) => SectionKind::Variable,
            () => SectionKind::Constant,
        };
        let contents = if kind == SectionKind::Unloaded { &[] } else { header.data(LE, bytes).map_err(damaged)? };
        if contents.len() > i32::MAX as usize {
            return Err(Error::new(ErrorKind::Limit, "a section can spell out at most 2 GiB"));
        }
        Ok(Self {
            name: range_in(bytes, table.section_name(LE, header).map_err(damaged)?),
            contents: range_in(bytes, contents),
            relocations: 0..0,
            kind,
            size: header.sh_size(LE),
            align: alignment(header.sh_addralign(LE))?,
            comdat: None,
        })
    }
}

/// Tells the sections that a table of relocations or a group is about.
fn attach(header: &elf::SectionHeader64<LE>, sections: &mut [Section], symbols: usize, bytes: &[u8]) -> Result<()> {
    const SHT_CREL: u32 = 0x4000_0014;
    let (info, missing) = (header.sh_info(LE), || damaged("a section or a symbol that it names is missing"));
    match header.sh_type(LE) {
        elf::SHT_RELA => {
            let records = header.data_as_array::<elf::Rela64<LE>, _>(LE, bytes).map_err(damaged)?;
            let section = sections.get_mut(info as usize).ok_or_else(missing)?;
            section.relocations = range_in(bytes, object::bytes_of_slice(records));
        }
        elf::SHT_REL | SHT_CREL if sections.get(info as usize).is_some_and(|it| it.kind != SectionKind::Unloaded) => {
            return Err(refusal("the object's relocations are not in RELA form; assemble it without `--crel`"));
        }
        elf::SHT_GROUP => {
            let group = header.group(LE, bytes).map_err(damaged)?;
            for member in group.filter(|(flags, _)| flags & elf::GRP_COMDAT != 0).map_or(&[][..], |(_, all)| all) {
                let section = sections.get_mut(member.get(LE) as usize).filter(|_| (info as usize) < symbols);
                section.ok_or_else(missing)?.comdat = Some(info);
            }
        }
        _ => {}
    }
    Ok(())
}

impl Symbol {
    fn read(table: &SymbolTable<'_>, index: usize, sections: &[Section], bytes: &[u8]) -> Result<Self> {
        /// Where the medium code model puts large common symbols.
        const SHN_X86_64_LCOMMON: u16 = 0xff02;
        let symbol = &table.symbols()[index];
        let (value, size) = (symbol.st_value(LE), symbol.st_size(LE));
        let section = table.symbol_section(LE, symbol, SymbolIndex(index)).map_err(damaged)?;
        let home = match (section, symbol.st_shndx(LE)) {
            (Some(section), _) if section.0 < sections.len() => Home::Section(section.0 as u32),
            (None, elf::SHN_UNDEF) if index != 0 => Home::Elsewhere,
            (None, elf::SHN_UNDEF | elf::SHN_ABS) => Home::Absolute,
            (None, elf::SHN_COMMON | SHN_X86_64_LCOMMON) => Home::Common(alignment(value)?),
            _ => return Err(damaged("a symbol is in no section")),
        };
        let kind = match symbol.st_type() {
            elf::STT_FUNC => SymbolKind::Function,
            elf::STT_GNU_IFUNC => SymbolKind::IFunc,
            elf::STT_OBJECT | elf::STT_COMMON => SymbolKind::Data,
            elf::STT_TLS => SymbolKind::ThreadLocal,
            elf::STT_SECTION => SymbolKind::Section,
            _ => SymbolKind::Unknown,
        };
        let full_name = table.symbol_name(LE, symbol).map_err(damaged)?;
        let name = if symbol.is_local() { full_name } else { unversioned(full_name, home != Home::Elsewhere) };
        let linkage = match (symbol.st_bind(), home) {
            (elf::STB_LOCAL, _) => Linkage::Internal,
            (_, Home::Common(_)) => Linkage::Common,
            (elf::STB_WEAK, Home::Elsewhere) => Linkage::ExternWeak,
            (_, Home::Elsewhere) => Linkage::External,
            (elf::STB_GNU_UNIQUE, _) => Linkage::WeakOdr,
            // The plain name may be defined beside its default version.
            (bind, _) if bind == elf::STB_WEAK || name.len() < full_name.len() => Linkage::Weak,
            _ => Linkage::External,
        };
        let name = match (kind, section) {
            (SymbolKind::Section, Some(section)) => sections[section.0].name.clone(),
            _ => range_in(bytes, name),
        };
        let hidden = matches!(symbol.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL);
        Ok(Self { name, kind, linkage, hidden, home, value, size })
    }
}

/// The name that a symbol links by. Only the definition of a default version, `name@@version`, has the plain one.
pub(crate) fn unversioned(name: &[u8], is_defined: bool) -> &[u8] {
    match memchr::memchr(b'@', name) {
        Some(at) if !is_defined || name.get(at + 1) == Some(&b'@') => &name[..at],
        _ => name,
    }
}

fn alignment(bytes: u64) -> Result<Align> {
    Align::from_bytes(bytes.max(1)).map_err(|_| damaged(format_args!("{bytes} is no alignment")))
}

/// Where `part`, which is borrowed from `bytes` or empty, lies in them.
fn range_in(bytes: &[u8], part: &[u8]) -> Range<usize> {
    let start = if part.is_empty() { 0 } else { part.as_ptr().addr() - bytes.as_ptr().addr() };
    start..start + part.len()
}

fn refusal(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("the ELF file is truncated or damaged: {cause}"))
}
