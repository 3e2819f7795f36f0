//! Turns a variable's fixups into relocations.

use super::piece::{Class, Link, Part, Piece, Stored, To, data_relocation};
use super::program::Program;
use super::roots::PREINIT_ARRAY;
use crate::symbols::sections::RoutineSection;
use crate::tables::{Definition, Name};
use crate::{Error, ErrorKind, Fixup, Forward, ItemKind, LibraryId, Result, Variable};

/// A compiler puts one alias between a relative table and its name.
const MAX_ALIASES: usize = 8;

impl Program<'_> {
    pub(super) fn variable(&self, at: Definition) -> Result<Piece> {
        let (linker, source) = (self.linker, self.source(at));
        let named = linker.lock().named(LibraryId::MAIN, &source.name(at.index));
        let Variable { size, align, writable, bytes, fixups } = linker.read_variable(named.unwrap_or_default(), at)?;
        let class = match source.item(at.index).kind {
            ItemKind::ThreadLocal => Class::ThreadLocal,
            _ if writable => Class::Variable,
            _ => Class::Constant,
        };
        let (mut links, mut targets) = (Vec::with_capacity(fixups.len()), Vec::with_capacity(fixups.len()));
        for fixup in &fixups {
            let (link, item) = self.link_for(at, fixup, targets.len() as u32).ok_or_else(|| {
                let cause = "an object file can hold only an address, or its distance from the variable that holds it";
                Error::new(ErrorKind::Unsupported, cause)
            })?;
            links.push(link);
            targets.push(self.target(item).clone());
        }
        // The routines that such a section lists are written with all the others.
        let is_plain = |section: &&[u8]| *section == PREINIT_ARRAY || RoutineSection::named(section).is_none();
        let section = source.section(at.index).filter(is_plain).map(Name::from_slice);
        let globals = source.describe_variable(at.index, &linker.pipeline);
        Ok(Piece::new(Stored { class, section, bytes, size, align, links, globals, ..Stored::default() }, targets))
    }

    fn link_for(&self, at: Definition, fixup: &Fixup, number: u32) -> Option<(Link, Definition)> {
        let &Fixup { offset, size, plus, minus, addend } = fixup;
        let (to, addend) = match minus {
            None => (To::Symbol(number), addend),
            Some(base) => {
                (To::Near(number), addend.wrapping_add_unsigned(offset).wrapping_sub(self.offset_in(at, base)?))
            }
        };
        let kind = data_relocation(self.linker.options.architecture, size, minus.is_some())?;
        Some((Link { part: Part::Body, offset, kind, to, addend }, Definition { index: plus?, ..at }))
    }

    /// How far into `variable` an item of its unit is, if it is that variable or an alias of it.
    fn offset_in(&self, variable: Definition, mut index: u32) -> Option<i64> {
        let (source, mut offset) = (self.source(variable), 0i64);
        for _ in 0..MAX_ALIASES {
            if index == variable.index {
                return Some(offset);
            }
            let forward =
                (source.item(index).kind == ItemKind::Alias).then(|| source.forward(index, &self.linker.pipeline));
            let Ok(Forward::Item(next, further)) = forward? else { return None };
            (index, offset) = (next, offset.wrapping_add(further));
        }
        None
    }
}
