//! Static libraries. As in a native link, a member is loaded when some unit has an undefined name that it defines, so
//! the same members' constructors run. Loading one reads only its index.

use std::borrow::Cow;
use std::sync::Arc;

use hotlink_ir::Linkage;
use hotlink_read::{Archive, Input};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::tables::Name;
use crate::threads::claims::Task;
use crate::{Error, Item, ItemKind, LibraryId, Linker, LlvmSource, NativeSource, Pipeline, Result, Source, UnitId};

/// An archive as a unit, so that it can be removed. It has no items: its members are units of their own.
pub(crate) struct ArchiveSource {
    label: Box<str>,
    archive: Archive,
    definers: FxHashMap<Name, usize>,
    loaded: Mutex<FxHashMap<usize, UnitId>>,
}

impl ArchiveSource {
    pub(crate) fn defines(&self, name: &[u8]) -> bool {
        self.definers.contains_key(name)
    }

    pub(crate) fn loaded_members(&self) -> Vec<UnitId> {
        let mut members: Vec<_> = self.loaded.lock().iter().map(|(&member, &unit)| (member, unit)).collect();
        members.sort_unstable();
        members.into_iter().map(|(_, unit)| unit).collect()
    }
}

impl Source for ArchiveSource {
    fn label(&self) -> &str {
        &self.label
    }

    fn item_count(&self) -> u32 {
        0
    }

    fn item(&self, _: u32) -> Item {
        Item { kind: ItemKind::Function, linkage: Linkage::Private, defined: false, hidden: true }
    }

    fn name(&self, _: u32) -> Cow<'_, [u8]> {
        Cow::Borrowed(b"")
    }
}

impl Linker {
    /// Adds an archive, and loads the members that the units of `library` need. If that fails, nothing has changed.
    pub fn add_archive(&self, library: LibraryId, label: &str, archive: Archive) -> Result<UnitId> {
        let mut definers = FxHashMap::default();
        for (name, member) in archive.symbols() {
            definers.entry(Name::from_slice(name)).or_insert(member);
        }
        let source = Arc::new(ArchiveSource { label: label.into(), archive, definers, loaded: Mutex::default() });
        let unit = self.add_alone(library, Arc::<ArchiveSource>::clone(&source))?;
        self.lock().library_mut(library).archives.push((unit, source));
        let waiting: Vec<_> = self.sources(library).into_iter().map(|(unit, _)| unit).collect();
        self.load_members_for(library, &waiting).inspect_err(|_| self.undo_add(&mut self.lock(), unit))?;
        Ok(unit)
    }

    /// Loads the members of `library`'s archives that `units` need.
    pub(crate) fn load_members_for(&self, library: LibraryId, units: &[UnitId]) -> Result<()> {
        if self.lock().library(library).archives.is_empty() {
            return Ok(());
        }
        let mut wanted = Vec::new();
        for &unit in units {
            let source = self.source_of(unit)?;
            wanted.extend(self.undefined_names(library, &*source));
        }
        self.load_members(library, wanted)
    }

    /// Loads the members that define `wanted`, and those that they need in turn; or, on an error, none.
    pub(crate) fn load_members(&self, library: LibraryId, mut wanted: Vec<Name>) -> Result<()> {
        let _claim = self.claim(&mut self.lock(), Task::LoadMembers(library));
        let mut added = Vec::new();
        let mut next = 0;
        while let Some(name) = wanted.get(next) {
            next += 1;
            let Some((archive, member)) = self.member_for(library, name) else { continue };
            match self.load_member(library, &archive, member) {
                Ok((unit, source)) => {
                    added.push(unit);
                    wanted.extend(self.undefined_names(library, &*source));
                }
                Err(error) => {
                    added.into_iter().rev().for_each(|unit| self.undo_add(&mut self.lock(), unit));
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Weak references load nothing, as in a native link.
    fn undefined_names(&self, library: LibraryId, source: &dyn Source) -> Vec<Name> {
        let is_wanted = |item: Item| match item.linkage {
            Linkage::AvailableExternally => true,
            Linkage::External => !item.defined,
            _ => false,
        };
        let wanted: Vec<_> = source.indices(is_wanted).collect();
        let tables = self.lock();
        wanted.into_iter().map(|index| Name::from_slice(&tables.name_meant(library, source, index))).collect()
    }

    fn member_for(&self, library: LibraryId, name: &[u8]) -> Option<(Arc<ArchiveSource>, usize)> {
        let tables = self.lock();
        if tables.defined_in(library, name, true).is_some() {
            return None;
        }
        tables.library(library).archives.iter().find_map(|(_, archive)| {
            let &member = archive.definers.get(name)?;
            let loaded = archive.loaded.lock().get(&member).and_then(|&unit| tables.units.get(unit));
            loaded.is_none_or(|unit| unit.removed).then(|| (Arc::clone(archive), member))
        })
    }

    fn load_member(
        &self,
        library: LibraryId,
        from: &ArchiveSource,
        member: usize,
    ) -> Result<(UnitId, Arc<dyn Source>)> {
        let source = open_member(&from.label, &from.archive, member, &self.pipeline)?;
        source.require_target(&self.pipeline)?;
        let unit = self.add_alone(library, Arc::clone(&source))?;
        self.supply_assembly(unit, &*source).inspect_err(|_| self.undo_add(&mut self.lock(), unit))?;
        from.loaded.lock().insert(member, unit);
        Ok((unit, source))
    }
}

/// Reads the index of an archive's member.
pub fn open_member(label: &str, archive: &Archive, member: usize, pipeline: &Pipeline) -> Result<Arc<dyn Source>> {
    let label = format!("{label}({})", archive.member_name(member));
    let opened = pipeline.step("read index", || archive.open_with_bytes(member, &pipeline.types));
    match opened.map_err(|error| Error::from(error).in_file(&label))? {
        (Input::Module(module), bytes) => {
            pipeline.adopt(&module);
            Ok(Arc::new(LlvmSource::new(&label, module).read_from(&bytes, pipeline).keeping(&bytes, pipeline)))
        }
        (Input::Native(object), _) => Ok(Arc::new(NativeSource::new(&label, object)?)),
        (Input::Archive(_), _) => Err(crate::source::wrong_kind("module")),
    }
}
