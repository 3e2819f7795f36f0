//! The symbols of a partition.
//!
//! A definition that stays visible has its public name. Any other is local, and if another partition needs it, it also
//! has a hidden name with a suffix. So the number of partitions changes no name that the caller can link with.

use hotlink_ir::{Linkage, Visibility};
use object::write::{Symbol, SymbolId, SymbolSection};
use object::{SymbolFlags, SymbolKind, SymbolScope, elf};

use super::{Position, Writer, failed, require_writable_name};
use crate::objects::partitions::Place;
use crate::objects::piece::{Class, Form, Part, Target};
use crate::tables::Definition;
use crate::{Error, ErrorKind, LibraryId, Result};

/// What a symbol stands for.
#[derive(Clone, Copy)]
struct Meaning {
    section: SymbolSection,
    value: u64,
    size: u64,
    kind: u8,
}

impl Meaning {
    fn undefined(is_thread_local: bool) -> Self {
        let kind = if is_thread_local { elf::STT_TLS } else { elf::STT_NOTYPE };
        Self { section: SymbolSection::Undefined, value: 0, size: 0, kind }
    }
}

impl Writer<'_> {
    /// Gives a piece of this partition its symbols.
    pub(super) fn define(&mut self, at: Definition) -> Result<()> {
        let (layout, meaning) = (self.layout, self.meaning(at)?);
        let source = layout.program.source(at);
        let (name, item) = (source.name(at.index), source.item(at.index));
        let is_public = layout.program.public.contains(&at);
        if is_public {
            let is_weak =
                !matches!(item.linkage, Linkage::External | Linkage::Common) || source.comdat(at.index).is_some();
            let binding = if is_weak { elf::STB_WEAK } else { elf::STB_GLOBAL };
            require_writable_name(&name)?;
            let symbol = self.add_symbol(name.to_vec(), meaning, binding, layout.program.visibility(at));
            self.symbols.insert((Target::Item(at), true), symbol);
        } else {
            // A linker leaves the names that start so out of its output.
            let prefix: &[u8] = if item.linkage == Linkage::Private { b".L" } else { b"" };
            let symbol =
                self.add_symbol([prefix, &plain(&name)].concat(), meaning, elf::STB_LOCAL, Visibility::Default);
            self.symbols.insert((Target::Item(at), false), symbol);
        }
        if let Some(name) = self.shared_name(at) {
            let symbol = self.add_symbol(name, meaning, elf::STB_GLOBAL, Visibility::Hidden);
            self.symbols.entry((Target::Item(at), false)).or_insert(symbol);
        }
        Ok(())
    }

    /// Demanglers take the suffix for that of a clone.
    fn shared_name(&self, at: Definition) -> Option<Vec<u8>> {
        let suffix = format!(".hotlink.{}", self.layout.shared.get(&at)?);
        Some([plain(&self.layout.program.source(at).name(at.index)), suffix.into()].concat())
    }

    fn meaning(&self, at: Definition) -> Result<Meaning> {
        let Place { base, offset, is_ifunc, .. } = self.layout.places[&at];
        let stored = match &self.layout.pieces[&base].form {
            Form::Stored(stored) => stored,
            &Form::Absolute(value) => {
                let value = value.wrapping_add_signed(offset);
                return Ok(Meaning { section: SymbolSection::Absolute, value, ..Meaning::undefined(false) });
            }
            _ => return Err(failed("a label leads nowhere")),
        };
        let kind = match stored.class {
            _ if is_ifunc => elf::STT_GNU_IFUNC,
            Class::Code => elf::STT_FUNC,
            Class::Constant | Class::Variable => elf::STT_OBJECT,
            Class::ThreadLocal => elf::STT_TLS,
        };
        let (section, value) = match self.positions.get(&base).and_then(|parts| parts[Part::Body as usize]) {
            Some((section, start)) => (SymbolSection::Section(section), start.wrapping_add_signed(offset)),
            None if at == base => (SymbolSection::Common, stored.align.bytes()),
            None => return Err(Error::new(ErrorKind::Unsupported, "an alias cannot name a common variable")),
        };
        Ok(Meaning { section, value, size: stored.size.saturating_sub(offset as u64), kind })
    }

    /// The symbol for a reference, which must not be overridden if it `is_near`.
    pub(in crate::objects) fn symbol(&mut self, target: &Target, is_near: bool) -> Result<SymbolId> {
        let is_public = if let &Target::Item(at) = target { self.layout.goes_by_name(at, is_near) } else { true };
        let key = (target.clone(), is_public);
        if let Some(&symbol) = self.symbols.get(&key) {
            return Ok(symbol);
        }
        let symbol = match *target {
            Target::Item(at) => self.refer_to_item(at, is_public)?,
            Target::Outside(number) => self.refer_outside(number)?,
            Target::Library(_) => return Err(failed("a function of a library was not resolved")),
        };
        self.symbols.insert(key, symbol);
        Ok(symbol)
    }

    fn refer_to_item(&mut self, at: Definition, is_public: bool) -> Result<SymbolId> {
        let (layout, base) = (self.layout, self.layout.places[&at].base);
        if !is_public && self.positions.contains_key(&base) {
            return Ok(self.add_symbol(b".Lown".into(), self.meaning(at)?, elf::STB_LOCAL, Visibility::Default));
        }
        let (name, visibility) = match self.shared_name(at).filter(|_| !is_public) {
            Some(name) => (name, Visibility::Hidden),
            None => (self.unwrapped(&layout.program.source(at).name(at.index)), Visibility::Default),
        };
        require_writable_name(&name)?;
        let is_thread_local = layout.pieces[&base].stored().is_some_and(|it| it.class == Class::ThreadLocal);
        Ok(self.add_symbol(name, Meaning::undefined(is_thread_local), elf::STB_GLOBAL, visibility))
    }

    fn refer_outside(&mut self, number: u32) -> Result<SymbolId> {
        let program = self.layout.program;
        let outside = &program.outside[number as usize];
        let binding = if outside.is_weak { elf::STB_WEAK } else { elf::STB_GLOBAL };
        let visibility = if program.is_hidden(&outside.name) { Visibility::Hidden } else { Visibility::Default };
        require_writable_name(&outside.name)?;
        Ok(self.add_symbol(
            self.unwrapped(&outside.name),
            Meaning::undefined(outside.is_thread_local),
            binding,
            visibility,
        ))
    }

    /// The reference that means `name` itself. Wrapping has been applied, and the final link must not apply it again.
    fn unwrapped(&self, name: &[u8]) -> Vec<u8> {
        let is_wrapped = self.layout.program.linker.lock().library(LibraryId::MAIN).wrapped.contains(name);
        [if is_wrapped { b"__real_" } else { &b""[..] }, name].concat()
    }

    pub(super) fn add_unnamed(&mut self, (section, value): Position, kind: u8) -> SymbolId {
        let meaning = Meaning { section: SymbolSection::Section(section), value, size: 0, kind };
        self.add_symbol(b".Lown".into(), meaning, elf::STB_LOCAL, Visibility::Default)
    }

    fn add_symbol(&mut self, name: Vec<u8>, meaning: Meaning, binding: u8, visibility: Visibility) -> SymbolId {
        let st_other = match visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let Meaning { section, value, size, kind } = meaning;
        let scope = if binding == elf::STB_LOCAL { SymbolScope::Compilation } else { SymbolScope::Dynamic };
        let flags = SymbolFlags::Elf { st_info: binding << 4 | kind, st_other };
        // The flags say it all. With another kind, the writer would also keep a table of the names.
        self.file.add_symbol(Symbol { name, value, size, kind: SymbolKind::Label, scope, weak: false, section, flags })
    }
}

/// A name that only people read. A linker would take what follows an `@` for a version.
fn plain(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if matches!(byte, 0 | b'@') { b'_' } else { byte }).collect()
}
