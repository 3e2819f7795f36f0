//! Makes a compile for an object file depend on nothing but the program.
//!
//! How a callee is made ready depends on who asks first, so such a compile shares no callee with another. It also
//! records what it looked at and passed over. So code from the cache is not only right, but the very code that a compile
//! would give now.

use hotlink_ir::{Function, GlobalId, Summary};
use hotlink_passes::inlining::{Candidate, Target};

use super::{Store, Trace, View};
use crate::record::{Assumed, Record};
use crate::tables::{Definition, Tables};
use crate::{ItemKind, LlvmSource, Pipeline};

impl View<'_> {
    /// Uses the store in which this compile keeps its callees.
    pub(super) fn with_store<R>(&self, tables: &mut Tables, access: impl FnOnce(&mut Store) -> R) -> R {
        match self.linker.options.ahead_of_time.then(|| self.callers().last()).flatten() {
            Some(outermost) => access(&mut outermost.own_store.borrow_mut()),
            None => access(&mut tables.imports),
        }
    }

    /// Notes that `target` was considered for a call that takes `instructions`. `ready` is what making it ready relied on.
    pub(super) fn note_callee(&self, target: Target, instructions: usize, ready: Option<&Record>) -> Option<()> {
        let trace = self.is_recorded_whole().then(|| self.trace(target))??;
        let is_excluded = |(at, source): (Definition, _)| {
            size_class(source, GlobalId::from_u32(at.index), &self.linker.pipeline, None) as usize > instructions
        };
        let assumed = match is_of_kind(&trace, ItemKind::Function) {
            true if ready.is_none() && trace.llvm().is_some_and(is_excluded) => Assumed::SIZE_CLASS,
            true => Assumed::BODY,
            false => Assumed::empty(),
        };
        self.rely_on(&trace, assumed)?;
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

/// A function's size rounded down to a power of two, or the largest number if it is never inlined. An edit of a large
/// function seldom changes that, and then its callers need not be compiled again.
pub(crate) fn size_class(source: &LlvmSource, id: GlobalId, pipeline: &Pipeline, decoded: Option<&Function>) -> u32 {
    let module = source.module();
    if !module.declaration(&pipeline.types, id).is_ok_and(|(_, attributes)| Candidate::allows(&attributes)) {
        return u32::MAX;
    }
    source
        .summary(id, || decoded.map(Summary::of))
        .and_then(|it| it.instructions.checked_ilog2())
        .map_or(0, |log| 1 << log)
}

fn is_of_kind(trace: &Trace, kind: ItemKind) -> bool {
    trace.end.as_ref().is_some_and(|(at, source)| source.item(at.index).kind == kind)
}
