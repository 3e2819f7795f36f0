//! What a section of a native object refers to, in terms of the object's items.

use std::ops::Range;

use hotlink_ir::{Architecture, Linkage};
use hotlink_read::native::{Home, Relocation, SectionKind, SymbolKind};
use hotlink_runtime::{self as runtime, Purpose, RelocationFault};

use super::{Meaning, NativeSource};
use crate::{Error, ErrorKind, Result, Source, demangle};

/// What a relocation refers to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Referent {
    /// An offset from an item.
    Item(u32, i64),
    /// `_GLOBAL_OFFSET_TABLE_`, of which there is none.
    OffsetTable,
    /// `__tls_get_addr`, for which the runtime has its own.
    TlsGetAddr,
    ThreadPointer,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub(super) relocation: Relocation,
    pub(super) purpose: Purpose,
    pub(super) referent: Referent,
}

/// A section as it will be placed, with no address in it yet.
pub(super) struct Image {
    pub(super) section: u32,
    /// For code, its contents followed by its unwind tables.
    pub(super) code: Option<Vec<u8>>,
    pub(super) references: Vec<Reference>,
    /// Where each function is, and the offset of its unwind table.
    pub(super) functions: Vec<(Range<usize>, Option<usize>)>,
}

impl NativeSource {
    /// The image of the section that an item is, if it is one.
    pub(super) fn image(&self, index: u32) -> Result<Option<Image>> {
        let Meaning::Section(section) = self.meaning(index) else { return Ok(None) };
        let mut relocations = self.relocations(section)?;
        let (contents, mut functions) = (self.object.contents(section), Vec::new());
        let mut code = (self.section_kind(section) == SectionKind::Code).then(|| contents.to_vec());
        if let Some(code) = &mut code {
            for frame in self.object.frames(section)? {
                functions.push((frame.code.clone(), Some(self.object.write_frame(frame, code, &mut relocations))));
            }
            if functions.is_empty() {
                functions.push((0..contents.len(), None));
            }
        }
        let mut references = Vec::with_capacity(relocations.len());
        for relocation in relocations {
            let before = &code.as_deref().unwrap_or(contents)[..relocation.offset as usize];
            let purpose = Purpose::of(relocation.kind, before).ok_or_else(|| self.unknown(section, relocation))?;
            if purpose != Purpose::Nothing {
                references.push(Reference {
                    relocation,
                    purpose,
                    referent: self.referent(section, relocation, purpose)?,
                });
            }
        }
        Ok(Some(Image { section, code, references, functions }))
    }

    fn referent(&self, section: u32, relocation: Relocation, purpose: Purpose) -> Result<Referent> {
        // An unwind table is for the copy that it comes with.
        let is_in_table = relocation.offset as usize >= self.object.contents(section).len();
        let stays = purpose == Purpose::ThreadPointer || is_in_table && self.is_in(relocation.symbol, section);
        Ok(match if stays { None } else { self.redirected(relocation, self.bias(section))? } {
            Some((symbol, offset)) => Referent::Item(symbol, offset),
            None => self.own_referent(relocation, purpose),
        })
    }

    /// What the addend of a relocation in `section` lacks: an x86-64 instruction counts from its own end.
    pub(super) fn bias(&self, section: u32) -> i64 {
        if self.architecture() == Architecture::X86_64 && self.section_kind(section) == SectionKind::Code {
            4
        } else {
            0
        }
    }

    fn is_in(&self, symbol: u32, section: u32) -> bool {
        self.object.symbols[symbol as usize].home == Home::Section(section)
    }

    fn own_referent(&self, relocation: Relocation, purpose: Purpose) -> Referent {
        let (index, symbol) = (relocation.symbol, &self.object.symbols[relocation.symbol as usize]);
        match (symbol.home, self.object.symbol_name(index)) {
            _ if purpose == Purpose::ThreadPointer => Referent::ThreadPointer,
            (Home::Elsewhere, b"_TLS_MODULE_BASE_") => Referent::ThreadPointer,
            (Home::Elsewhere, b"_GLOBAL_OFFSET_TABLE_") => Referent::OffsetTable,
            (Home::Elsewhere, b"__tls_get_addr") => Referent::TlsGetAddr,
            (Home::Section(section), _) if symbol.kind != SymbolKind::IFunc => {
                let is_shared = self.object.sections[section as usize].comdat.is_some();
                // Any copy will do for a call, and a compiler's own thunks may need the register that a stub changes.
                let is_own = match symbol.linkage {
                    Linkage::Internal => true,
                    _ if is_shared => symbol.hidden && purpose == Purpose::Call,
                    linkage => linkage == Linkage::External,
                };
                let own = Referent::Item(self.section_item(section), symbol.value as i64);
                if is_own { own } else { Referent::Item(index, 0) }
            }
            _ => Referent::Item(index, 0),
        }
    }

    /// The items that an item's section refers to, if it is a section.
    pub(crate) fn reached_from(&self, index: u32) -> Result<Vec<u32>> {
        let references = self.image(index)?.map(|image| image.references).unwrap_or_default();
        let item =
            |reference: Reference| if let Referent::Item(item, _) = reference.referent { Some(item) } else { None };
        Ok(references.into_iter().filter_map(item).collect())
    }

    /// Reads all that placing an item would. Only this processor's types of relocation are known.
    pub(crate) fn check(&self, index: u32) -> Result<()> {
        match self.meaning(index) {
            // Those of its pointers that are used are checked with each function.
            Meaning::Section(section) if self.object.section_name(section) == b".eh_frame" => Ok(()),
            Meaning::Section(_) if self.architecture() == Architecture::HOST => self.image(index).map(drop),
            Meaning::Section(section) => {
                self.object.frames(section)?;
                Ok(self.object.relocations(section).try_for_each(|relocation| relocation.map(drop))?)
            }
            _ => Ok(()),
        }
    }

    /// Whether any code or data holds an address in 32 bits.
    pub(crate) fn needs_low_addresses(&self) -> bool {
        let mut loaded =
            (0..self.object.sections.len() as u32).filter(|&it| self.section_kind(it) != SectionKind::Unloaded);
        let is_low = |relocation: Relocation| Purpose::of(relocation.kind, &[]) == Some(Purpose::LowAddress);
        loaded.any(|section| self.object.relocations(section).flatten().any(is_low))
    }

    fn unknown(&self, section: u32, relocation: Relocation) -> Error {
        let Relocation { kind, offset, .. } = relocation;
        let cause = format_args!(
            "the relocation of type {kind} at offset {offset} is unknown; compile it with `-fPIC` and the default code \
             model, or link it into a shared library"
        );
        Error::new(ErrorKind::Unsupported, cause).in_symbol(self.name_at(section, offset as usize))
    }

    /// Says in the object's terms why the runtime could not place an image.
    pub(super) fn explain(&self, image: &Image, error: runtime::Error) -> Error {
        let runtime::Error::Relocation { offset, fault, .. } = error else { return error.into() };
        let reference = image.references.iter().find(|reference| reference.relocation.offset == offset);
        let Some(&Reference { relocation: Relocation { kind, symbol, .. }, .. }) = reference else {
            return error.into();
        };
        let (kind_of_error, advice) = match fault {
            RelocationFault::OutOfBounds => (ErrorKind::Invalid, "the object is damaged"),
            _ => (ErrorKind::Unsupported, "compile it with `-fPIC`"),
        };
        let name = demangle(&self.name(symbol));
        let cause = format_args!("the relocation of type {kind} for `{name}` {fault}; {advice}");
        Error::new(kind_of_error, cause).in_symbol(self.name_at(image.section, offset as usize))
    }
}
