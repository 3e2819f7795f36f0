//! Tells the host which units there are.

use std::sync::Arc;

use crate::{LibraryId, Linker, Source, UnitId};

impl Linker {
    /// The units of a library, with the archive members that have been loaded.
    pub fn units_of(&self, library: LibraryId) -> Vec<(UnitId, Arc<dyn Source>)> {
        let tables = self.lock();
        let live = tables.units.iter().filter(|(_, unit)| unit.library == library && !unit.removed);
        live.map(|(id, unit)| (id, Arc::clone(&unit.source))).collect()
    }

    /// The latest version of a unit and its library, unless it has been removed.
    pub fn latest_version(&self, handle: UnitId) -> Option<(UnitId, Arc<dyn Source>, LibraryId)> {
        let tables = self.lock();
        let id = tables.lineages.latest(handle);
        tables.units.get(id).filter(|unit| !unit.removed).map(|unit| (id, Arc::clone(&unit.source), unit.library))
    }
}
