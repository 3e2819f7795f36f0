//! What is live although no code refers to it: constructors, destructors, `llvm.used`, and the members of sections.

use hotlink_ir::Linkage;

use super::piece::Target;
use super::program::{Program, module_of};
use crate::symbols::sections::has_bounds;
use crate::tables::Definition;
use crate::{LibraryId, Result, Routine, Source, UnitId};

/// What runs before the constructors of shared libraries too. It stays a section, unlike the other lists of routines.
pub(super) const PREINIT_ARRAY: &[u8] = b".preinit_array";

/// The roots of one unit, as its items.
#[derive(Default)]
pub(super) struct Roots {
    routines: Vec<Routine>,
    /// What is in a section that is read as a whole.
    in_sections: Vec<u32>,
    /// Each with whether the final link must keep it too.
    used: Vec<(u32, bool)>,
}

impl Program<'_> {
    pub(super) fn roots_of(&self, unit: UnitId, source: &dyn Source) -> Result<Roots> {
        let routines = self.linker.routines_of(unit)?.into_iter().map(|(_, routine)| routine);
        let is_due = |index| !self.has_yielded(unit, source, index) && source.section(index) != Some(PREINIT_ARRAY);
        let mut roots =
            Roots { routines: routines.filter(|it| it.key.is_none_or(is_due)).collect(), ..Roots::default() };
        let is_read_whole = |section: &[u8]| {
            has_bounds(section)
                || module_of(source).is_some() && (section == PREINIT_ARRAY || section.starts_with(b".note"))
        };
        for (index, item) in source.items().filter(|(_, item)| item.defined) {
            if item.linkage == Linkage::Appending {
                let name = source.name(index);
                if matches!(&*name, b"llvm.used" | b"llvm.compiler.used") {
                    let list = source.variable(index, &self.linker.pipeline).map_err(|it| source.blame(index, it))?;
                    roots.used.extend(list.fixups.iter().filter_map(|it| Some((it.plus?, *name == *b"llvm.used"))));
                }
            } else if item.linkage != Linkage::AvailableExternally
                && source.section(index).is_some_and(is_read_whole)
                && self.linker.lock().is_kept(Definition { unit, index })
                && !self.has_yielded(unit, source, index)
            {
                roots.in_sections.push(index);
            }
        }
        Ok(roots)
    }

    /// Whether the caller has had an item lose, or the name of its comdat.
    fn has_yielded(&self, unit: UnitId, source: &dyn Source, index: u32) -> bool {
        let yielded = &self.link.yielded;
        let is_lost = |name| self.prevailing(LibraryId::MAIN, name).is_none() && self.link.yielded_names.contains(name);
        yielded.contains(&Definition { unit, index }) || source.comdat(index).is_some_and(is_lost)
    }

    /// The unit's items have been bound.
    pub(super) fn add_roots(&mut self, unit: UnitId, roots: Roots) {
        self.pending.extend(roots.in_sections.into_iter().map(|index| Definition { unit, index }));
        for routine in roots.routines {
            let target = self.target(Definition { unit, index: routine.function }).clone();
            if let Target::Item(function) = target {
                self.pending.push(function);
            }
            self.routines.push((routine, target));
        }
        for (index, is_for_linker) in roots.used {
            let own = Definition { unit, index };
            let is_kept = self.linker.lock().is_kept(own) && !self.has_yielded(unit, self.source(own), index);
            let (true, &Target::Item(used)) = (is_kept, self.target(own)) else { continue };
            self.pending.push(used);
            self.used.extend(is_for_linker.then_some(used));
            // Assembly or a debugger may know it by name.
            self.public.extend(self.source(own).item(index).is_exported().then_some(used));
        }
    }
}
