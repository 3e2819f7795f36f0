//! Moves hot functions, and their running loops, to the top tier.
//!
//! Counting code reports each time a count passes another multiple of its threshold: a loop from [`hook`], and
//! the counter of calls by way of the first-call handler. Mostly that only notes how hot the function is. When the
//! function needs attention, it orders a compile from the [queue], or answers with a continuation that is
//! ready.
//!
//! Optimised code goes in front of the counting code and never retires it, as frames may stay in that for ever. It has a
//! way on of its own, the [renewal], for when a replacement has slowed it down.

pub(crate) mod explain;
pub(crate) mod queue;
pub(crate) mod renewal;

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Weak};

use hotlink_passes::tiers::{CALLS_OFFSET, Thresholds, calls_counted};
use hotlink_runtime::{CallCounter, Stub};

use crate::error::contain;
use crate::placement::placed::{Cause, PlacedFunction};
use crate::tables::{Place, SymbolId, Tables};
use crate::threads::claims::Task;
use crate::tiers::queue::Order;
use crate::{ErrorKind, Held, Job, Linker, Result};

/// A hot loop in a function that has been called this seldom is probably all that matters of it.
const FEW_CALLS: u32 = 4;
/// How often loops must report before one gets a continuation although none dominates, or although the function has one
/// already. That usually covers the others, and they soon reach it.
const PATIENCE: u32 = 8;

/// How a function is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Tier {
    /// As cheaply as possible, and for good. An `optnone` function is always in this tier.
    Fast,
    /// As cheaply as possible, with counters. When it is hot, it is compiled again as [`Tier::Optimised`].
    Counting,
    /// With inlining across modules, Hotlink's optimisations and Cranelift's.
    Optimised,
}

/// What the engine keeps about one function's counting code. The first word of its state points here.
#[derive(Debug)]
pub(crate) struct Warmth {
    linker: Weak<Linker>,
    symbol: SymbolId,
    /// Where the counter of calls is, from the start of the code.
    pub(crate) counting_entry: u32,
    /// The bits that are clear in a loop's count when it is to report.
    turns_mask: u32,
    /// How often it has reported.
    pub(crate) reports: AtomicU32,
    /// Whether the next report has something to do.
    needs_attention: AtomicBool,
    /// Reports from loops that found no continuation of their own, and from those that did.
    unserved: AtomicU32,
    served: AtomicU32,
    /// The loop that last found none. One that does so twice in a row is where the time goes.
    last_loop: AtomicU32,
}

impl Warmth {
    /// Counts a report, and gives whether it is this one's turn to [attend](Linker::attend) to the function.
    fn report(&self) -> bool {
        self.reports.fetch_add(1, Relaxed);
        self.needs_attention.load(Relaxed) && self.needs_attention.swap(false, Relaxed)
    }

    pub(crate) fn new(linker: Weak<Linker>, symbol: SymbolId, thresholds: Thresholds) -> Self {
        let (counting_entry, reports, unserved, served, last_loop) = Default::default();
        Self {
            linker,
            symbol,
            counting_entry,
            turns_mask: Thresholds::mask(thresholds.loop_turns),
            reports,
            needs_attention: AtomicBool::new(true),
            unserved,
            served,
            last_loop,
        }
    }
}

/// What [`hotlink_passes::tiers::HOOK`] names. Unless the function needs attention, it takes no lock.
///
/// # Safety
///
/// `state` must be that of counting code that has not been freed, and `word` must lie in it.
pub(crate) unsafe extern "C" fn hook(state: *const *const Warmth, word: u32, entry: u32) -> usize {
    // SAFETY: the caller's promise; and the code's `Warmth` is freed together with it.
    let (warmth, counter) = unsafe { (&**state, &*state.cast::<AtomicU32>().add(word as usize)) };
    let turns = counter.load(Relaxed).wrapping_add(1);
    counter.store(turns, Relaxed);
    if turns & warmth.turns_mask == 0 { report_loop(warmth, entry) } else { 0 }
}

/// It has the hook's ABI, so that the hook needs no frame.
#[cold]
#[inline(never)]
extern "C" fn report_loop(warmth: &Warmth, entry: u32) -> usize {
    if !warmth.report() {
        return 0;
    }
    let Some(linker) = warmth.linker.upgrade() else { return 0 };
    let attend = || contain(ErrorKind::Internal, || Ok(linker.attend(warmth, (entry != 0).then_some(entry))));
    match (!linker.is_locked()).then(|| linker.runtime.unnoticed(attend)) {
        Some(Ok(continuation)) => continuation.ok().flatten().unwrap_or(0),
        // This may be a signal handler that has interrupted the linker, or there is no stack. The next report tries again.
        _ => {
            warmth.needs_attention.store(true, Relaxed);
            0
        }
    }
}

impl Linker {
    /// The tier that a function ends up in, unless it is `optnone` or the host has chosen one for it.
    pub fn final_tier(&self) -> Tier {
        if self.options.tier == Tier::Counting { Tier::Optimised } else { self.options.tier }
    }

    /// What counts the calls of counting code. Compiling that would cost as much as a small function does.
    pub(crate) fn call_counter(&self, function: &PlacedFunction, stub: Stub) -> Option<CallCounter> {
        let word = function.warmth().and(function.state())?.address() + CALLS_OFFSET;
        Some(CallCounter { word, mask: Thresholds::mask(self.options.thresholds.calls), stub })
    }

    /// Takes that counter's report with no lock, and gives the code to go on in, unless the function needs attention. As
    /// in [`hook`], that waits while the tables are locked.
    pub(crate) fn report_quietly(&self, slot: &AtomicUsize) -> Option<usize> {
        let _pin = self.epochs.pin();
        let target = slot.load(Acquire);
        let found = self.runtime.locate_entry(target)?;
        // SAFETY: the pin keeps what the slot has pointed to since.
        let function = unsafe { PlacedFunction::of(found) };
        if function.tier != Tier::Counting || !self.has_due_calls(function) {
            return Some(target);
        }
        let warmth = function.warmth().filter(|warmth| !warmth.needs_attention.load(Relaxed) || self.is_locked())?;
        warmth.reports.fetch_add(1, Relaxed);
        Some(found.start)
    }

    fn has_due_calls(&self, counting: &PlacedFunction) -> bool {
        let calls = counting.state_words().get(CALLS_OFFSET / 4).map_or(0, |calls| calls.load(Relaxed));
        calls > Thresholds::mask(self.options.thresholds.calls)
    }

    /// If it is that counter that has sent a call to the first-call handler, takes the report and gives the code to go on
    /// in. The caller holds a pin.
    pub(crate) fn report_calls(self: &Arc<Self>, symbol: SymbolId) -> Option<usize> {
        let tables = self.lock();
        let current = tables.code(symbol)?;
        let (warmth, code) = (std::ptr::from_ref(current.warmth()?), current.code?.address());
        let is_due = self.has_due_calls(current);
        drop(tables);
        // SAFETY: the pin keeps the function's records.
        let warmth = unsafe { &*warmth };
        if is_due && warmth.report() {
            let _ = contain(ErrorKind::Internal, || Ok(self.attend(warmth, None)));
        }
        is_due.then_some(code)
    }

    /// Decides what a function needs, now that it has reported from a loop or, with `None`, from its start.
    fn attend(self: &Arc<Self>, warmth: &Warmth, entry: Option<u32>) -> Option<usize> {
        let tables = self.lock();
        // Retired code stays as it is, and never needs attention again.
        let current = tables.code(warmth.symbol).filter(|code| code.is_counted_by(warmth))?;
        let is_optimised = current.tier == Tier::Optimised;
        let continuation = entry.and_then(|entry| current.continuation(entry));
        let has_continuations = current.versions().any(|version| version.entry().is_some());
        let is_seldom_called = current.counting().is_some_and(|code| calls_counted(&code.read_state(3)) <= FEW_CALLS);
        let wanted = match (entry, continuation) {
            (_, Some(_)) => (warmth.served.fetch_add(1, Relaxed) > 0 && !is_optimised).then_some(None),
            (None, _) => (!is_optimised).then_some(None),
            (Some(_), None) if !is_optimised && !is_seldom_called => Some(None),
            (Some(header), None) => {
                let dominates = warmth.last_loop.swap(header, Relaxed) == header && !has_continuations;
                (dominates || warmth.unserved.fetch_add(1, Relaxed) % PATIENCE == PATIENCE - 1).then_some(entry)
            }
        };
        drop(tables);
        let cause = if entry.is_some() { Cause::HotLoop } else { Cause::HotCalls };
        match wanted {
            Some(entry) => self.order(Order { symbol: warmth.symbol, entry, cause }),
            None => warmth.needs_attention.store(true, Relaxed),
        }
        // Without worker threads, the order has been carried out by now.
        continuation.or_else(|| self.lock().code(warmth.symbol)?.continuation(entry?))
    }

    /// Compiles a function, or a continuation of it, at the top tier. If that fails the counting code goes on for good.
    pub(crate) fn carry_out(&self, Order { symbol, entry, cause }: Order) {
        let _pin = self.epochs.pin();
        match self.renew(symbol, entry).unwrap_or_else(|| self.promote(symbol, entry, cause)) {
            Ok(()) => {
                let tables = self.lock();
                let warmth = tables.code(symbol).and_then(|code| code.counting()?.warmth());
                warmth.inspect(|warmth| warmth.needs_attention.store(true, Relaxed));
            }
            // An inlined body can refer to what the counting code had no need of yet.
            Err(error) if matches!(error.kind(), ErrorKind::Undefined | ErrorKind::Removed) => {
                tracing::debug!(%error, "a hot function stays in the first tier");
            }
            Err(error) => self.notify(&error),
        }
    }

    /// Puts optimised code in front of a symbol's counting code, unless it has that already or has no counting code.
    pub(crate) fn promote(&self, symbol: SymbolId, entry: Option<u32>, cause: Cause) -> Result<()> {
        let mut tables = self.lock();
        let Some(_claim) = self.claim(&mut tables, Task::Promote(symbol)) else { return Ok(()) };
        let is_missing = |code: &&PlacedFunction| match entry {
            Some(entry) => code.continuation(entry).is_none(),
            None => code.tier == Tier::Counting,
        };
        let counting = tables.code(symbol).filter(is_missing).and_then(PlacedFunction::counting);
        let work = counting
            .map(|code| (code.definition, Arc::clone(tables.source(code.definition)), code.read_state(u32::MAX)));
        drop(tables);
        let Some((definition, source, counts)) = work else { return Ok(()) };
        let job = Job { counts, entry, ..Job::new(self, Tier::Optimised) };
        // Preparation announces all its functions at once.
        let is_alone = cause != Cause::Prepared;
        self.compile_and_place(symbol, definition, &*source, job, cause)
            .map_err(|error| source.blame(definition.index, error))?;
        if is_alone {
            self.announce();
        }
        Ok(())
    }

    /// A copy of the state of a function's counting code; empty if it has none.
    pub(crate) fn counts_of(&self, symbol: SymbolId) -> Vec<u32> {
        self.lock()
            .code(symbol)
            .and_then(PlacedFunction::counting)
            .map(|code| code.read_state(u32::MAX))
            .unwrap_or_default()
    }
}

impl Held {
    /// Has the function compiled at `tier` from its next call on, whatever the engine's options say. With
    /// [`Tier::Counting`] it starts anew, and moves up when it is hot. Code in another tier is retired.
    pub fn pin_tier(&self, tier: Tier) -> Result<()> {
        let mut tables = self.linker().lock();
        let origin = tables.symbol(self.symbol)?.origin;
        let replaced = tables.code(self.symbol).filter(|code| code.tier != tier).map(|code| code.definition);
        if replaced.is_some_and(|definition| !tables.source(definition).can_recompile(definition.index)) {
            return Err(
                tables.mismatch(self.symbol, "is compiled and its body is gone; define it again for another tier")
            );
        }
        tables.symbols[self.symbol].pinned = Some(tier);
        if replaced.is_some() {
            self.linker().repoint(&mut tables, self.symbol, origin);
        } else if tier == Tier::Fast && tables.code(self.symbol).is_none() {
            self.linker().invalidate_dependents(&mut tables, self.symbol);
        }
        Ok(())
    }
}

impl Tables {
    /// The code that calls of a symbol reach.
    pub(crate) fn code(&self, symbol: SymbolId) -> Option<&PlacedFunction> {
        match &self.symbols.get(symbol)?.place {
            Place::Code(function) => Some(function),
            _ => None,
        }
    }
}
