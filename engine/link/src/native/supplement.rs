//! Makes an object that was compiled from an LLVM module serve that module.
//!
//! The object may hold a copy of everything in the module. Only the code that the engine asks for is entered, and each
//! reference to a function or a variable of the module is turned to the module's own, so there is one of each.

use std::sync::OnceLock;

use hotlink_ir::{Architecture, GlobalId, GlobalKind, Linkage, Module, Needs};
use hotlink_read::native::{Home, Object, Relocation, SectionKind, Symbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::NativeSource;
use crate::{Error, ErrorKind, Forward, Pipeline, Result, UnitId};

/// How an object's symbols correspond to the items of a module.
#[derive(Debug, Default)]
pub(super) struct Supplement {
    /// The module's unit and the object's, once both have been added.
    pub(super) units: OnceLock<(UnitId, UnitId)>,
    /// The module's item for each symbol that is a copy of one, or a reference to one.
    pub(super) originals: FxHashMap<u32, u32>,
    /// The section, offset and symbol of each such copy, in order.
    copies: Vec<(u32, u64, u32)>,
    /// The item for the object's own code of each of the module's functions.
    pub(super) functions: FxHashMap<u32, u32>,
    /// Each of the module's declarations that its assembly defines without exporting it, and that symbol.
    pub(super) locals: Vec<(u32, u32)>,
}

impl Supplement {
    pub(super) fn copies_in(&self, section: u32) -> &[(u32, u64, u32)] {
        super::in_section(&self.copies, section)
    }
}

impl NativeSource {
    /// Wraps an object that was compiled from `module`.
    pub(super) fn supplementing(label: &str, object: Object, module: &Module, pipeline: &Pipeline) -> Result<Self> {
        let mut source = Self::without_routines(label, object);
        let ids: FxHashMap<&[u8], GlobalId> = module.globals.keys().map(|id| (module.name(id), id)).collect();
        let mut supplement = Supplement::default();
        for (index, symbol) in (0..).zip(&source.object.symbols).filter(|(_, it)| it.kind != SymbolKind::Section) {
            let name = source.object.symbol_name(index);
            let private =
                || ids.get(name.strip_prefix(b".L")?).filter(|&&id| module.globals[id].linkage == Linkage::Private);
            let Some(&id) = ids.get(name).filter(|_| !name.is_empty()).or_else(private) else { continue };
            let global = &module.globals[id];
            match symbol.home {
                // The symbol that names the source file.
                Home::Absolute if symbol.linkage.is_local() => {}
                _ if !global.defined && symbol.linkage.is_local() => supplement.locals.push((id.as_u32(), index)),
                _ if !global.defined || holds_labels(module, id, pipeline) => {}
                Home::Section(section) if matches!(global.kind, GlobalKind::Function | GlobalKind::Variable) => {
                    supplement.originals.insert(index, id.as_u32());
                    supplement.copies.push((section, symbol.value, index));
                    if global.kind == GlobalKind::Function {
                        source.entries.push(Forward::Item(source.section_item(section), symbol.value as i64));
                        supplement.functions.insert(id.as_u32(), source.entry_item(source.entries.len() - 1));
                    }
                }
                _ => drop(supplement.originals.insert(index, id.as_u32())),
            }
        }
        supplement.copies.sort_unstable();
        source.supplement = Some(Box::new(supplement));
        source.list_all_routines()
    }

    /// The item of the module that a symbol stands for.
    pub(super) fn original(&self, symbol: u32) -> Option<u32> {
        self.supplement.as_ref()?.originals.get(&symbol).copied()
    }

    /// An x86-64 assembler leaves no relocation where a local function takes its own address. This gives those.
    pub(super) fn self_references(&self, section: u32) -> Vec<Relocation> {
        let is_due = self.architecture() == Architecture::X86_64 && self.section_kind(section) == SectionKind::Code;
        let Some(copies) = self.supplement.as_ref().filter(|_| is_due).map(|it| it.copies_in(section)) else {
            return Vec::new();
        };
        let reference = |(start, bytes): (u32, &[u8])| {
            // lea r64, [rip + distance]
            let &[0x48 | 0x4c, 0x8d, modrm, a, b, c, d] = bytes else { return None };
            let target = u64::from(start + 7).checked_add_signed(i32::from_le_bytes([a, b, c, d]).into())?;
            let copy = copies.binary_search_by_key(&target, |copy| copy.1).ok().filter(|_| modrm & 0xc7 == 5)?;
            Some(Relocation { offset: start + 3, kind: object::elf::R_X86_64_PC32, symbol: copies[copy].2, addend: -4 })
        };
        (0..).zip(self.object.contents(section).windows(7)).filter_map(reference).collect()
    }

    /// A symbol and an offset from it to use in place of a relocation's symbol, if it refers to something of the module's.
    /// `bias` is what its addend lacks of the place that is meant.
    pub(super) fn redirected(&self, relocation: Relocation, bias: i64) -> Result<Option<(u32, i64)>> {
        let Some(supplement) = &self.supplement else { return Ok(None) };
        if supplement.originals.contains_key(&relocation.symbol) {
            return Ok(Some((relocation.symbol, 0)));
        }
        let Symbol { home: Home::Section(section), value: base, .. } = self.object.symbols[relocation.symbol as usize]
        else {
            return Ok(None);
        };
        let (copies, place) =
            (supplement.copies_in(section), base.wrapping_add_signed(relocation.addend.wrapping_add(bias)));
        let size = self.object.sections[section as usize].size;
        let copy = match (self.section_kind(section), copies) {
            (_, []) => None,
            // A jump table leads into the middle of the object's own code.
            (SectionKind::Code, _) => copies.binary_search_by_key(&place, |copy| copy.1).ok().map(|it| &copies[it]),
            (_, [only]) if self.object.symbols[only.2 as usize].size == size => Some(only),
            (SectionKind::Constant, _) => None,
            // A relocation does not say which variable it is for, and the module's lie elsewhere.
            _ => {
                let name = self.object.section_name(section).escape_ascii();
                let cause = format_args!("its native code uses one of several local variables in section `{name}`");
                return Err(Error::new(ErrorKind::Unsupported, cause));
            }
        };
        Ok(copy.map(|&(_, start, symbol)| (symbol, base.wrapping_sub(start) as i64)))
    }
}

/// Whether a variable holds addresses of labels, which mean something only to the code that was compiled with it.
fn holds_labels(module: &Module, id: GlobalId, pipeline: &Pipeline) -> bool {
    module.globals[id].kind == GlobalKind::Variable
        && pipeline.read_initializer(module, id).is_ok_and(|it| it.body.needs.contains(Needs::INDIRECT_BRANCHES))
}
