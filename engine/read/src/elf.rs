//! Finds the bitcode that a compiler embedded in an ELF object.

use hotlink_ir::{Error, Result};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol};

use crate::{Bytes, Format};

/// `-ffat-lto-objects` writes the first; `-fembed-bitcode` and rustc write the second.
const BITCODE_SECTIONS: [&str; 2] = [".llvm.lto", ".llvmbc"];

pub(crate) fn embedded_bitcode(bytes: &Bytes) -> Option<Bytes> {
    let file = parse(bytes).ok().filter(|file| file.kind() == ObjectKind::Relocatable)?;
    BITCODE_SECTIONS
        .iter()
        .filter_map(|name| file.section_by_name(name)?.file_range())
        .filter_map(|(start, len)| bytes.slice(start, len))
        .find(|section| Format::of(section) == Format::Bitcode)
}

/// Calls `visit` with each name that an object defines for others.
pub(crate) fn for_each_definition(bytes: &[u8], visit: impl FnMut(&[u8])) -> Result<()> {
    let file = parse(bytes)?;
    let definitions = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    definitions.filter_map(|symbol| symbol.name_bytes().ok()).for_each(visit);
    Ok(())
}

fn parse(bytes: &[u8]) -> Result<ElfFile64<'_, Endianness>> {
    ElfFile64::parse(bytes)
        .map_err(|error| Error::invalid(format_args!("the ELF file is truncated, damaged or not 64-bit: {error}")))
}
