//! Makes a compile for an object file depend on nothing but the program.
//!
//! In the JIT, how a callee is made ready depends on who asks first: a cycle of calls is broken there, and that compile's
//! allowance is spent. Here it depends only on how many layers of callees may still go into it.
//!
//! Such a compile also records what it looked at and passed over. So code from the cache is not only right, but the very
//! code that a compile would give now.

use std::ops::ControlFlow;
use std::sync::Arc;

use hotlink_ir::{Function, GlobalId, Summary};
use hotlink_passes::inlining::{Candidate, Target};
use rustc_hash::FxHashMap;

use super::callees::Callee;
use super::{Trace, View};
use crate::import::record::{Assumed, Record};
use crate::tables::Definition;
use crate::{ItemKind, LlvmSource, Pipeline};

/// How many layers of tiny callees one round of inlining brings in. A function on a cycle is made ready this many times.
const LAYERS: usize = 6;
/// The height of a callee that would have taken more layers than it had.
const CUT: u8 = u8::MAX;

/// Callees that are ready, each with its *height*: how many layers it has looked into. One that was cut serves only for
/// the number of layers in its key.
#[derive(Default)]
pub(super) struct Layered(FxHashMap<(Definition, Option<usize>), (Arc<Callee>, u8)>);

impl View<'_> {
    /// The views whose functions cannot be inlined into this one.
    pub(super) fn barred(&self) -> impl Iterator<Item = &View<'_>> {
        self.callers().take(if self.linker.options.ahead_of_time { 1 } else { usize::MAX })
    }

    /// What is left for a callee of this view; `None` if there can be no callee.
    fn layers_left(&self) -> Option<usize> {
        LAYERS.checked_sub(self.callers().count())
    }

    /// Gives a callee that is ready, or nothing if no layer is left for it. Otherwise it has to be made ready.
    pub(super) fn layered_callee(&self, at: Definition) -> ControlFlow<Option<Arc<Callee>>> {
        let Some(layers) = self.layers_left() else {
            self.height.set(CUT);
            return ControlFlow::Break(None);
        };
        let tables = self.linker.lock();
        let known = &tables.imports.layered.0;
        let whole = known.get(&(at, None)).filter(|&&(_, height)| usize::from(height) <= layers);
        let Some((callee, height)) = whole.or_else(|| known.get(&(at, Some(layers)))) else {
            return ControlFlow::Continue(());
        };
        self.stand_on(*height);
        ControlFlow::Break(Some(Arc::clone(callee)))
    }

    pub(super) fn keep_layered(&self, at: Definition, callee: Arc<Callee>, height: u8) {
        self.stand_on(height);
        let key = (at, self.layers_left().filter(|_| height == CUT));
        self.linker.lock().imports.layered.0.insert(key, (callee, height));
    }

    fn stand_on(&self, callee_height: u8) {
        self.height.set(self.height.get().max(callee_height.saturating_add(1)));
    }

    /// Notes that `target` was considered for a call that takes `instructions`. `ready` is what making it ready relied on.
    pub(super) fn note_callee(&self, target: Target, instructions: usize, ready: Option<&Record>) -> Option<()> {
        let trace = self.linker.options.ahead_of_time.then(|| self.trace(target))??;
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
        if self.linker.options.ahead_of_time {
            self.rely_on(
                trace,
                if is_of_kind(trace, ItemKind::Variable) { Assumed::CONTENTS } else { Assumed::empty() },
            );
        }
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
