//! Makes a compile for an object file depend on nothing but the program.
//!
//! How a callee is made ready depends on who asks first, so such a compile shares no callee with another. It also
//! records what it looked at and passed over. So code from the cache is not only right, but the very code that a compile
//! would give now.

use hotlink_passes::inlining::Target;

use super::{Store, Trace, View};
use crate::ItemKind;
use crate::record::{Assumed, Record};
use crate::tables::Tables;

impl View<'_> {
    /// Uses the store in which this compile keeps its callees.
    pub(super) fn with_store<R>(&self, tables: &mut Tables, access: impl FnOnce(&mut Store) -> R) -> R {
        match self.linker.options.ahead_of_time.then(|| self.callers().last()).flatten() {
            Some(outermost) => access(&mut outermost.own_store.borrow_mut()),
            None => access(&mut tables.imports),
        }
    }

    /// Notes that `target` was considered for inlining. `ready` is what making it ready relied on.
    pub(super) fn note_callee(&self, target: Target, ready: Option<&Record>) -> Option<()> {
        let trace = self.is_recorded_whole().then(|| self.trace(target))??;
        self.rely_on(&trace, if is_of_kind(&trace, ItemKind::Function) { Assumed::BODY } else { Assumed::empty() })?;
        self.recorder.borrow_mut().merge(trace.end.as_ref()?.0, ready?)
    }

    /// Notes that a load was considered for folding.
    pub(super) fn note_constant(&self, trace: &Trace) {
        if self.is_recorded_whole() {
            self.rely_on(
                trace,
                if is_of_kind(trace, ItemKind::Variable) { Assumed::CONTENTS } else { Assumed::empty() },
            );
        }
    }

    fn is_recorded_whole(&self) -> bool {
        self.linker.options.ahead_of_time && self.linker.pipeline.cache.is_some()
    }
}

fn is_of_kind(trace: &Trace, kind: ItemKind) -> bool {
    trace.end.as_ref().is_some_and(|(at, source)| source.item(at.index).kind == kind)
}
