//! Named sections, which programs use as tables that many modules add to.
//!
//! If a section's name is a C identifier, a native linker puts its variables side by side, and defines `__start_NAME`
//! and `__stop_NAME` round them. Here room for all of them is reserved as soon as one is needed. Each is still
//! initialised only when it, or a bound, is reached.

use std::ops::Range;
use std::sync::Arc;

use hotlink_runtime::{Access, Data};
use rustc_hash::FxHashMap;

use crate::tables::{Definition, Name, Origin, SymbolId, Tables};
use crate::{Error, ErrorKind, ItemKind, LibraryId, Linker, Result, Routine, Source};

/// The priority of a constructor that states none.
pub(crate) const DEFAULT_PRIORITY: u32 = 65535;

/// A section that lists constructors or destructors.
#[derive(Clone, Copy)]
pub(crate) struct RoutineSection {
    priority: u32,
    is_destructor: bool,
    /// `.ctors` and `.dtors` count both their entries and their priorities the other way round.
    is_reversed: bool,
}

impl RoutineSection {
    pub(crate) fn named(section: &[u8]) -> Option<Self> {
        let mut parts = section.strip_prefix(b".")?.splitn(2, |&byte| byte == b'.');
        let (is_destructor, is_reversed, default) = match parts.next()? {
            b"preinit_array" => (false, false, 0),
            b"init_array" => (false, false, DEFAULT_PRIORITY),
            b"fini_array" => (true, false, DEFAULT_PRIORITY),
            b"ctors" => (false, true, DEFAULT_PRIORITY),
            b"dtors" => (true, true, DEFAULT_PRIORITY),
            _ => return None,
        };
        let stated = parts.next().and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        let priority = stated.map_or(default, |it| if is_reversed { DEFAULT_PRIORITY.saturating_sub(it) } else { it });
        Some(Self { priority, is_destructor, is_reversed })
    }

    /// The routines for the `functions` that the item `list` holds.
    pub(crate) fn routines(self, mut functions: Vec<u32>, list: u32) -> impl Iterator<Item = Routine> {
        let Self { priority, is_destructor, is_reversed } = self;
        if is_reversed {
            functions.reverse();
        }
        functions.into_iter().map(move |function| Routine { function, priority, is_destructor, key: Some(list) })
    }
}

type Member = (SymbolId, Definition);

#[derive(Default)]
pub(crate) struct Sections {
    /// The latest layout of each section.
    layouts: FxHashMap<(LibraryId, Name), Layout>,
    /// The room of each member that has not been placed in it yet.
    pub(crate) reserved: FxHashMap<Definition, Data>,
    /// The variables that can be reached from each `__start_` or `__stop_` symbol.
    pub(crate) bounds: FxHashMap<SymbolId, Arc<[Member]>>,
}

struct Layout {
    members: Arc<[Member]>,
    addresses: Range<usize>,
}

/// Whether a linker defines `__start_` and `__stop_` for a section.
pub(crate) fn has_bounds(section: &[u8]) -> bool {
    section.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether a linker puts a section among the code, so that a constant in it can be run.
pub(crate) fn is_text(section: &[u8]) -> bool {
    section == b".text" || section.starts_with(b".text.")
}

/// The section of a variable, if it is one that has bounds.
fn section_of(source: &dyn Source, index: u32) -> Option<&[u8]> {
    let item = source.item(index);
    (item.defined && item.kind == ItemKind::Variable).then(|| source.section(index))?.filter(|name| has_bounds(name))
}

impl Sections {
    /// Gives the room and the rank of `old` to the definition that continues it.
    pub(crate) fn hand_over(&mut self, old: Definition, new: Definition, symbol: SymbolId) {
        if let Some(room) = self.reserved.remove(&old) {
            self.reserved.insert(new, room);
        }
        for layout in self.layouts.values_mut() {
            if let Some(position) = layout.members.iter().position(|&member| member == (symbol, old)) {
                Arc::make_mut(&mut layout.members)[position].1 = new;
            }
        }
    }
}

impl Tables {
    /// Whether a variable belongs to a section that has been laid out.
    pub(crate) fn is_in_bounded_section(&self, at: Definition) -> bool {
        let Some(unit) = self.units.get(at.unit).filter(|_| !self.sections.bounds.is_empty()) else { return false };
        section_of(&*unit.source, at.index)
            .is_some_and(|it| self.sections.layouts.contains_key(&(unit.library, it.into())))
    }

    fn lacks_room(&self, (symbol, definition): Member) -> bool {
        !self.sections.reserved.contains_key(&definition)
            && self.symbols.get(symbol).is_some_and(|symbol| !symbol.place.is_data())
    }
}

impl Linker {
    /// A symbol for `name`, if that is a bound of a section which has variables in `library`.
    pub(crate) fn section_bound(&self, library: LibraryId, name: &[u8]) -> Result<Option<SymbolId>> {
        let start = name.strip_prefix(b"__start_");
        let Some(section) = start.or_else(|| name.strip_prefix(b"__stop_")) else { return Ok(None) };
        if self.lock().defined(library, name).is_some() {
            return Ok(None);
        }
        let members = self.lay_out_section(library, section)?;
        if members.is_empty() {
            return Ok(None);
        }
        let mut tables = self.lock();
        let layout = tables.sections.layouts.get(&(library, section.into())).filter(|it| *it.members == *members);
        let Some(Layout { members, addresses }) = layout else {
            let section = section.escape_ascii();
            let cause = format_args!("section `{section}` changed after its first use; add all its modules first");
            return Err(Error::new(ErrorKind::Unsupported, cause));
        };
        let (members, address) = (Arc::clone(members), if start.is_some() { addresses.start } else { addresses.end });
        let symbol = tables.anonymous(library, Origin::Imported(address));
        tables.sections.bounds.insert(symbol, members);
        Ok(Some(symbol))
    }

    /// Reserves room for a variable among the others of its section, if it has one.
    pub(crate) fn reserve_in_section(&self, source: &dyn Source, member: Member) -> Result<()> {
        let Some(section) = section_of(source, member.1.index) else { return Ok(()) };
        let tables = self.lock();
        let (library, lacks_room) = (tables.unit(member.1.unit)?.library, tables.lacks_room(member));
        drop(tables);
        if lacks_room { self.lay_out_section(library, section).map(drop) } else { Ok(()) }
    }

    /// Gives one block to the variables of a section that have no room yet. Returns all its variables.
    fn lay_out_section(&self, library: LibraryId, section: &[u8]) -> Result<Vec<Member>> {
        let (mut members, mut new) = (Vec::new(), Vec::new());
        let (mut size, mut align, mut access) = (0usize, 1, Access::ReadOnly);
        for (unit, source) in self.sources(library) {
            for index in (0..source.item_count()).filter(|&index| section_of(&*source, index) == Some(section)) {
                let member = (self.bind(unit, index)?, Definition { unit, index });
                let prevails = self.lock().symbol(member.0)?.definition() == Some(member.1);
                if !prevails || !self.lock().is_kept(member.1) {
                    continue;
                }
                members.push(member);
                if self.lock().lacks_room(member) {
                    let variable =
                        source.variable(index, &self.pipeline).map_err(|error| source.blame(index, error))?;
                    // A sum that overflows is left for the allocation to refuse.
                    let offset = size.checked_next_multiple_of(variable.align.bytes() as usize).unwrap_or(usize::MAX);
                    size = offset.saturating_add(variable.size as usize);
                    align = align.max(variable.align.bytes() as usize);
                    access = if variable.writable { Access::Writable } else { access };
                    new.push((member, offset..size));
                }
            }
        }
        let mut tables = self.lock();
        // Another thread may have laid them out meanwhile.
        new.retain(|&(member, _)| tables.lacks_room(member));
        if !new.is_empty() {
            let block = self.runtime.new_data(size, align, access)?;
            let parts = new.iter().filter_map(|(member, range)| Some((member.1, block.part(range.clone())?)));
            tables.sections.reserved.extend(parts);
            let addresses = block.address()..block.address() + size;
            let layout = Layout { members: new.into_iter().map(|(member, _)| member).collect(), addresses };
            tables.sections.layouts.insert((library, section.into()), layout);
        }
        Ok(members)
    }
}
