//! Brings a frame back to full speed after a replacement has tripped the guards of the optimised code that it is in.
//!
//! Retiring such code opens the [exits](hotlink_passes::tiers::Exits) of its loops, which then call [`hook`] on every turn.
//! A loop that stays hot gets a fresh continuation. That is compiled from the body that the frame is running, which need
//! no longer be the function's. So it belongs to a nameless symbol, a *stand-in*, which lasts as long as that body's unit.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, OnceLock, Weak};

use hotlink_ir::{Function, Symbol};
use hotlink_passes::tiers::{EXIT_WORD, Thresholds};
use rustc_hash::FxHashMap;

use crate::error::contain;
use crate::placement::placed::{Cause, PlacedFunction};
use crate::tables::{Definition, Origin, Past, SymbolId, Tables};
use crate::threads::claims::Task;
use crate::tiers::queue::Order;
use crate::{ErrorKind, Job, Linker, Result, Tier};

/// Where in the state of code with exits the pointer to its [`Renewal`] is.
pub(crate) const POINTER_OFFSET: usize = 8;

/// What the engine keeps about optimised code that has exits.
#[derive(Debug)]
pub(crate) struct Renewal {
    linker: Weak<Linker>,
    /// The profile that the code was compiled with.
    counts: Vec<u32>,
    /// What it is the code of, once its exits are open.
    definition: OnceLock<Definition>,
    turns: AtomicU32,
    /// The bits of `turns` that are all clear when it is time to ask.
    mask: u32,
}

#[derive(Default)]
pub(crate) struct StandIns(FxHashMap<SymbolId, StandIn>);

struct StandIn {
    definition: Definition,
    counts: Vec<u32>,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Idle,
    Ordered,
    Failed,
}

impl Renewal {
    pub(crate) fn new(linker: &Linker, counts: &[u32]) -> Self {
        let (mask, (definition, turns)) = (Thresholds::mask(linker.options.thresholds.loop_turns), Default::default());
        Self { linker: linker.this.clone(), counts: counts.to_vec(), definition, turns, mask }
    }
}

impl PlacedFunction {
    pub(crate) fn renewal(&self) -> Option<&Renewal> {
        self.tiering.as_ref()?.renewal.as_deref()
    }

    /// Called as the code is retired. Prepared code has promised never to take a lock.
    pub(crate) fn open_exits(&self) {
        if let Some(renewal) = self.renewal().filter(|_| self.cause != Cause::Prepared) {
            renewal.definition.get_or_init(|| self.definition);
            self.state_words()[EXIT_WORD].store(1, Release);
        }
    }
}

/// What [`hotlink_passes::tiers::RENEW`] names. It takes a lock only as often as a counting loop reports.
///
/// # Safety
///
/// `state` must be that of code with exits that has not been freed.
pub(crate) unsafe extern "C" fn hook(state: *const AtomicU32, header: u32) -> usize {
    // SAFETY: the state has these two, and the code's `Renewal` is freed together with it.
    let (word, renewal) =
        unsafe { (&*state.add(EXIT_WORD), &**state.byte_add(POINTER_OFFSET).cast::<*const Renewal>()) };
    if renewal.turns.fetch_add(1, Relaxed).wrapping_add(1) & renewal.mask != 0 {
        return 0;
    }
    let Some((linker, &definition)) = renewal.linker.upgrade().zip(renewal.definition.get()) else { return 0 };
    let ask = || contain(ErrorKind::Internal, || Ok(linker.continuation_for(definition, &renewal.counts, header)));
    // This may be a signal handler that has interrupted the linker, or there is no stack. A later turn tries again.
    let Some(Ok(answer)) = (!linker.is_locked()).then(|| linker.runtime.unnoticed(ask)) else { return 0 };
    answer.ok().flatten().unwrap_or_else(|| {
        word.store(0, Relaxed);
        0
    })
}

impl Linker {
    /// The address of a loop's continuation, or 0 while that is not ready. `None` if it never will be.
    fn continuation_for(&self, definition: Definition, counts: &[u32], header: u32) -> Option<usize> {
        let mut tables = self.lock();
        let symbol = tables.stand_in(definition, counts)?;
        let ready = |tables: &Tables| tables.code(symbol).and_then(|code| code.continuation(header));
        if let Some(address) = ready(&tables) {
            return Some(address);
        }
        let progress = &mut tables.stand_ins.0.get_mut(&symbol)?.progress;
        if *progress != Progress::Idle {
            return (*progress == Progress::Ordered).then_some(0);
        }
        *progress = Progress::Ordered;
        drop(tables);
        self.order(Order { symbol, entry: Some(header), cause: Cause::HotLoop });
        Some(ready(&self.lock()).unwrap_or(0))
    }

    /// Carries out an order if it is for a stand-in. If that fails, frames stay where they are.
    pub(crate) fn renew(&self, symbol: SymbolId, entry: Option<u32>) -> Option<Result<()>> {
        let mut tables = self.lock();
        let (definition, counts) = tables.stand_ins.0.get(&symbol).map(|it| (it.definition, it.counts.clone()))?;
        let claim = self.claim(&mut tables, Task::Promote(symbol));
        let source = tables.units.get(definition.unit).map(|unit| Arc::clone(&unit.source));
        drop(tables);
        let outcome = source.filter(|_| claim.is_some()).map_or(Ok(()), |source| {
            let job = Job { counts, entry, is_renewal: true, ..Job::new(self, Tier::Optimised) };
            self.compile_and_place(symbol, definition, &*source, job, Cause::HotLoop)
                .map_err(|error| source.blame(definition.index, error))
        });
        let progress = if outcome.is_ok() { Progress::Idle } else { Progress::Failed };
        self.lock().stand_ins.0.entry(symbol).and_modify(|it| it.progress = progress);
        self.announce();
        Some(outcome.or_else(|error| if error.kind() == ErrorKind::Unsupported { Ok(()) } else { Err(error) }))
    }

    /// Whether `function` names something that has moved. A running frame keeps the old copy, whose layout it knows.
    pub(crate) fn names_what_moved(&self, root: Definition, function: &Function) -> bool {
        let (tables, mut found) = (self.lock(), false);
        function.for_each_symbol(|symbol, _| {
            if let Symbol::Global(id) | Symbol::ThreadLocal(id) = symbol {
                let bound = tables.units.get(root.unit).and_then(|unit| unit.binding(id.as_u32()));
                found |= bound.is_some_and(|it| tables.symbols[it].past.contains(Past::MOVED));
            }
        });
        found
    }
}

impl Tables {
    /// The stand-in for `definition`, made if there is none. `None` if its unit is gone.
    fn stand_in(&mut self, definition: Definition, counts: &[u32]) -> Option<SymbolId> {
        let library = self.units.get(definition.unit)?.library;
        self.stand_ins.0.retain(|_, it| self.units.contains_key(it.definition.unit));
        let known = self.stand_ins.0.iter().find(|(_, it)| it.definition == definition).map(|(&symbol, _)| symbol);
        Some(known.unwrap_or_else(|| {
            let symbol = self.anonymous(library, Origin::Defined(definition));
            self.hold(definition.unit, symbol);
            self.stand_ins.0.insert(symbol, StandIn { definition, counts: counts.to_vec(), progress: Progress::Idle });
            symbol
        }))
    }
}
