//! A native object as a [`Source`].
//!
//! Its items are its symbols, then its sections, then the entry points that have no symbol of their own. A section is a
//! private variable, so a [`Plan`](crate::placement::plan::Plan) places it when it is reached, together with all whose addresses it
//! holds. A call from one object to another goes through a stub, and places nothing until it is made.

mod hook;
mod pieces;
mod placing;
mod references;
mod supplement;

use std::any::Any;
use std::borrow::Cow;
use std::sync::OnceLock;

use hotlink_ir::{Architecture, Linkage};
use hotlink_read::native::{Home, Object, Relocation, SectionKind, Symbol, SymbolKind};

pub use hook::{NativeHook, NativeRequest, SuppliedCode};
pub(crate) use hook::{Original, has_assembly};
pub(crate) use placing::{NativeFunctions, PlannedSection};

use crate::symbols::sections::RoutineSection;
use crate::{Error, ErrorKind, Forward, Item, ItemKind, Pipeline, Result, Routine, Source, UnitId, Variable};
use supplement::Supplement;

/// An ELF object that holds no bitcode.
#[derive(Debug)]
pub struct NativeSource {
    label: Box<str>,
    object: Object,
    /// What the items after the sections stand for.
    entries: Vec<Forward>,
    /// The symbol of each ifunc, in order. The entry with the same position is its resolver.
    ifuncs: Vec<u32>,
    routines: Vec<Routine>,
    /// The symbols in code, by section and offset.
    labels: OnceLock<Vec<(u32, u64, u32)>>,
    /// Present if it was compiled from a module that has been added.
    supplement: Option<Box<Supplement>>,
}

/// What an item is in the object.
enum Meaning<'a> {
    Symbol(&'a Symbol),
    Section(u32),
    Entry(&'a Forward),
}

impl NativeSource {
    /// Wraps an object.
    pub fn new(label: &str, object: Object) -> Result<Self> {
        Self::without_routines(label, object).list_all_routines()
    }

    fn without_routines(label: &str, object: Object) -> Self {
        let (entries, ifuncs, routines, labels, supplement) = Default::default();
        let mut source = Self { label: label.into(), object, entries, ifuncs, routines, labels, supplement };
        for (index, symbol) in (0..).zip(&source.object.symbols) {
            if let (SymbolKind::IFunc, Home::Section(section)) = (symbol.kind, symbol.home) {
                source.entries.push(Forward::Item(source.section_item(section), symbol.value as i64));
                source.ifuncs.push(index);
            }
        }
        source
    }

    fn list_all_routines(mut self) -> Result<Self> {
        for section in 0..self.object.sections.len() as u32 {
            self.list_routines(section).map_err(|error| error.in_file(&self.label))?;
        }
        Ok(self)
    }

    /// The unit of the module that it was compiled from.
    pub(crate) fn module(&self) -> Option<UnitId> {
        self.supplement.as_ref()?.units.get().map(|&(module, _)| module)
    }

    pub(crate) fn of(source: &dyn Source) -> Option<&Self> {
        (source as &dyn Any).downcast_ref()
    }

    /// The processor that it was built for.
    pub fn architecture(&self) -> Architecture {
        self.object.architecture
    }

    /// The items that are named functions, variables or references, as they would be in an LLVM module.
    pub fn named_items(&self) -> impl Iterator<Item = (u32, Item)> {
        (0..).zip(&self.object.symbols).filter_map(|(index, symbol)| {
            let item = self.item(index);
            let kind = match symbol.kind {
                SymbolKind::Section => return None,
                SymbolKind::Unknown if item.linkage.is_local() => return None,
                SymbolKind::ThreadLocal => ItemKind::ThreadLocal,
                _ if item.kind == ItemKind::Alias => ItemKind::Variable,
                _ => item.kind,
            };
            Some((index, Item { kind, ..item }))
        })
    }

    fn meaning(&self, index: u32) -> Meaning<'_> {
        let Object { symbols, sections, .. } = &self.object;
        match (index as usize).checked_sub(symbols.len()) {
            None => Meaning::Symbol(&symbols[index as usize]),
            Some(section) if section < sections.len() => Meaning::Section(section as u32),
            Some(beyond) => Meaning::Entry(&self.entries[beyond - sections.len()]),
        }
    }

    fn section_item(&self, section: u32) -> u32 {
        self.object.symbols.len() as u32 + section
    }

    fn entry_item(&self, entry: usize) -> u32 {
        self.section_item((self.object.sections.len() + entry) as u32)
    }

    fn section_kind(&self, section: u32) -> SectionKind {
        self.object.sections[section as usize].kind
    }

    /// The section that an item is, or is in.
    fn section_of(&self, index: u32) -> Option<u32> {
        match self.meaning(index) {
            Meaning::Symbol(&Symbol { home: Home::Section(section), .. }) | Meaning::Section(section) => Some(section),
            _ => None,
        }
    }

    fn symbol_item(&self, symbol: &Symbol) -> Item {
        let (mut linkage, mut defined) = (symbol.linkage, symbol.home != Home::Elsewhere);
        let kind = match (symbol.home, symbol.kind) {
            (Home::Absolute, _) => ItemKind::Host(symbol.value as usize),
            (Home::Elsewhere | Home::Common(_), SymbolKind::ThreadLocal) => ItemKind::ThreadLocal,
            (Home::Elsewhere, _) => ItemKind::Function,
            (Home::Common(_), _) => ItemKind::Variable,
            (Home::Section(section), kind) => match (self.section_kind(section), kind) {
                (SectionKind::Unloaded, _) => {
                    (linkage, defined) = (Linkage::Private, false);
                    ItemKind::Variable
                }
                (_, SymbolKind::IFunc) => ItemKind::IFunc,
                (SectionKind::Code, SymbolKind::Function | SymbolKind::Unknown) => ItemKind::Native,
                _ => ItemKind::Alias,
            },
        };
        Item { kind, linkage, defined, hidden: symbol.hidden }
    }

    /// Those of a section by offset, with the ones that the assembler has left out.
    fn relocations(&self, section: u32) -> Result<Vec<Relocation>> {
        let mut relocations = self.object.relocations(section).collect::<Result<Vec<_>, _>>()?;
        relocations.extend(self.self_references(section));
        relocations.sort_by_key(|relocation| relocation.offset);
        Ok(relocations)
    }

    fn list_routines(&mut self, section: u32) -> Result<()> {
        let Some(list) = RoutineSection::named(self.object.section_name(section)) else { return Ok(()) };
        let mut functions = Vec::new();
        for relocation in self.relocations(section)? {
            let symbol = &self.object.symbols[relocation.symbol as usize];
            functions.push(match symbol.home {
                // A module runs its own.
                _ if self.redirected(relocation, 0)?.is_some() => continue,
                Home::Section(code) if symbol.linkage.is_local() => {
                    let offset = relocation.addend.wrapping_add_unsigned(symbol.value);
                    self.entries.push(Forward::Item(self.section_item(code), offset));
                    self.entry_item(self.entries.len() - 1)
                }
                _ => relocation.symbol,
            });
        }
        self.routines.extend(list.routines(functions, self.section_item(section)));
        Ok(())
    }

    /// The section, offset and symbol of each label in a section of code, in order.
    fn labels(&self, section: u32) -> &[(u32, u64, u32)] {
        let all = self.labels.get_or_init(|| {
            let in_code = (0..).zip(&self.object.symbols).filter_map(|(index, symbol)| match symbol.home {
                // aarch64 marks where code and data start with `$x` and `$d`, and a compiler's own labels start with `.L`.
                _ if matches!(self.object.symbol_name(index), [b'$' | b'.', ..]) => None,
                _ if symbol.kind == SymbolKind::Section => None,
                Home::Section(it) if self.section_kind(it) == SectionKind::Code => Some((it, symbol.value, index)),
                _ => None,
            });
            let mut labels: Vec<_> = in_code.collect();
            labels.sort_unstable();
            labels
        });
        in_section(all, section)
    }

    /// The name of the function that holds an offset in a section, or else that of the section.
    fn name_at(&self, section: u32, offset: usize) -> &[u8] {
        let labels = self.labels(section);
        let before = &labels[..labels.partition_point(|label| label.1 <= offset as u64)];
        before.last().map_or(self.object.section_name(section), |label| self.object.symbol_name(label.2))
    }
}

/// Those of some sorted places that are in `section`.
fn in_section(places: &[(u32, u64, u32)], section: u32) -> &[(u32, u64, u32)] {
    &places[places.partition_point(|it| it.0 < section)..places.partition_point(|it| it.0 <= section)]
}

impl Source for NativeSource {
    fn label(&self) -> &str {
        &self.label
    }

    fn item_count(&self) -> u32 {
        self.entry_item(self.entries.len())
    }

    fn item(&self, index: u32) -> Item {
        let (kind, defined) = match self.meaning(index) {
            Meaning::Symbol(_) if self.original(index).is_some() => (ItemKind::Alias, true),
            Meaning::Symbol(symbol) => return self.symbol_item(symbol),
            Meaning::Section(section) => match self.section_kind(section) {
                SectionKind::ThreadLocal => (ItemKind::ThreadLocal, true),
                kind => (ItemKind::Variable, kind != SectionKind::Unloaded),
            },
            Meaning::Entry(_) => (ItemKind::Native, true),
        };
        Item { kind, linkage: Linkage::Private, defined, hidden: true }
    }

    fn name(&self, index: u32) -> Cow<'_, [u8]> {
        Cow::Borrowed(match self.meaning(index) {
            Meaning::Symbol(_) => self.object.symbol_name(index),
            Meaning::Section(section) => self.object.section_name(section),
            Meaning::Entry(_) => b"",
        })
    }

    fn comdat(&self, index: u32) -> Option<&[u8]> {
        Some(self.object.symbol_name(self.object.sections[self.section_of(index)? as usize].comdat?))
    }

    fn section(&self, index: u32) -> Option<&[u8]> {
        let section = self.section_of(index).filter(|&section| self.section_kind(section) != SectionKind::Code)?;
        let is_own = self.supplement.as_ref().is_none_or(|it| it.copies_in(section).is_empty());
        is_own.then(|| self.object.section_name(section))
    }

    fn require_target(&self, pipeline: &Pipeline) -> Result<()> {
        let (own, target) = (self.architecture(), pipeline.target.architecture());
        if own == target {
            return Ok(());
        }
        let (own, target) = (own.triple(), target.triple());
        let cause = format_args!("the object was built for {own}, not for {target}; build it again for that");
        Err(Error::new(ErrorKind::Unsupported, cause).in_file(&self.label))
    }

    /// A section's contents are not in the result, but come with its `PlannedSection`.
    fn variable(&self, index: u32, _: &Pipeline) -> Result<Variable> {
        let (size, align, writable) = match self.meaning(index) {
            Meaning::Symbol(&Symbol { home: Home::Common(align), size, .. }) => (size, align, true),
            Meaning::Section(section) => {
                let section = &self.object.sections[section as usize];
                (section.size, section.align, section.kind == SectionKind::Variable)
            }
            _ => return Err(crate::source::wrong_kind("variable")),
        };
        Ok(Variable { size, align, writable, bytes: Vec::new(), fixups: Vec::new() })
    }

    fn forward(&self, index: u32, _: &Pipeline) -> Result<Forward> {
        if let Some((module, original)) = self.module().zip(self.original(index)) {
            return Ok(Forward::Foreign(module, original));
        }
        match (self.meaning(index), self.ifuncs.binary_search(&index)) {
            (_, Ok(resolver)) => Ok(Forward::Item(self.entry_item(resolver), 0)),
            (Meaning::Symbol(&Symbol { home: Home::Section(section), value, .. }), _) => {
                Ok(Forward::Item(self.section_item(section), value as i64))
            }
            (Meaning::Entry(entry), _) => Ok(entry.clone()),
            _ => Err(crate::source::wrong_kind("alias")),
        }
    }

    fn has_routines(&self) -> bool {
        !self.routines.is_empty()
    }

    fn routines(&self, _: &Pipeline) -> Result<Vec<Routine>> {
        Ok(self.routines.clone())
    }
}
