//! Finds the body that a call would reach, makes it ready for inlining, and imports it.

use std::ops::ControlFlow;
use std::sync::Arc;

use hotlink_ir::{Function, GlobalId, Linkage, Summary, Symbol};
use hotlink_passes::Context;
use hotlink_passes::inlining::{Candidate, Import, Program, Target};
use hotlink_passes::tiers::{self, calls_counted};

use super::{Trace, View, is_interposable};
use crate::import::record::{Assumed, Record};
use crate::tables::Definition;
use crate::{ItemKind, LlvmSource, Source, Tier};

/// Making a callee ready recurses.
const MAX_DEPTH: usize = 24;
/// Each caller takes over what its callees rely on. Without a bound, a long chain of calls that folds to a few
/// instructions would cost time and memory by the square of its length.
const MAX_CONSULTED: usize = 1024;
/// Fewer calls than this say nothing about which of a function's blocks run.
const MIN_CALLS: u32 = 16;
/// A callee is made ready again when its profile rests on this many times as many calls.
const PROFILE_GROWTH: u32 = 8;

/// A function that is ready for inlining, and what making it so relied on.
pub(super) struct Callee {
    /// `None` if it cannot be inlined anywhere.
    candidate: Option<Arc<Candidate>>,
    record: Record,
    /// How many calls its profile had counted.
    calls: u32,
    /// The [revision](Source::revision) that it was made of, or an earlier one.
    revision: Option<u64>,
}

impl Callee {
    pub(super) fn values(&self) -> usize {
        self.candidate.as_ref().map_or(0, |candidate| candidate.function().body.values().len())
    }
}

/// What came of looking at a function.
enum Look {
    Ready(Arc<Callee>),
    /// A hotter call may take it.
    TooLarge,
}

impl View<'_> {
    pub(super) fn callers(&self) -> impl Iterator<Item = &View<'_>> {
        std::iter::successors(Some(self), |view| view.caller)
    }

    fn look_at(&self, trace: &Trace, instructions: usize) -> Option<Look> {
        let &(definition, ref source) = trace.end.as_ref()?;
        if self.barred().any(|view| view.root == definition) || source.item(definition.index).kind != ItemKind::Function
        {
            return None;
        }
        let (symbol, mut tables) = (trace.found().symbol, self.linker.lock());
        if tables.symbols.get(symbol)?.pinned == Some(Tier::Fast) {
            return None;
        }
        let calls = tables.code(symbol).and_then(|code| Some(calls_counted(&code.counting()?.read_state(3))));
        let is_fresh =
            |callee: &Arc<Callee>| calls.unwrap_or(0) < callee.calls.saturating_mul(PROFILE_GROWTH).max(MIN_CALLS);
        let kept = tables.imports.callee(definition).filter(|callee| is_fresh(callee) && callee.record.holds(&tables));
        let kept = kept.filter(|callee| callee.revision == trace.found().revision);
        drop(tables);
        kept.map(Look::Ready).or_else(|| self.make_ready(trace, &**source, definition, instructions))
    }

    fn make_ready(&self, trace: &Trace, source: &dyn Source, at: Definition, instructions: usize) -> Option<Look> {
        let (linker, id) = (self.linker, GlobalId::from_u32(at.index));
        let (pipeline, llvm) = (&linker.pipeline, trace.llvm().map(|(_, llvm)| llvm));
        if self.callers().count() > MAX_DEPTH || self.allowance.get() == 0 {
            return None;
        }
        let module = llvm.map_or(&pipeline.no_module, LlvmSource::module);
        // A faulty body is reported, under its own name, if it is called.
        let (mut decoded, read) = (None, || pipeline.read_with_hints(module, id).ok());
        let summary = match llvm {
            Some(llvm) => {
                Candidate::allows(&module.declaration(&pipeline.types, id).ok()?.1).then_some(())?;
                llvm.summary(id, || Some(Summary::of(decoded.insert(read()?))))?
            }
            None => {
                let Some(lifted) = source.lift(at.index, instructions, pipeline) else { return Some(Look::TooLarge) };
                Candidate::allows(&lifted.attributes).then(|| Arc::new(Summary::of(decoded.insert(lifted))))?
            }
        };
        if summary.instructions as usize > instructions {
            return Some(Look::TooLarge);
        }
        let is_layered = linker.options.ahead_of_time;
        if is_layered && let ControlFlow::Break(known) = self.layered_callee(at) {
            return known.map(Look::Ready);
        }
        let mut mentioned = summary.callees.iter().chain(&summary.references);
        let is_quiet = |other: &GlobalId| linker.binds_quietly(Definition { index: other.as_u32(), ..at });
        if summary.callees.contains(&id) || !mentioned.all(is_quiet) {
            return None;
        }
        let cost = if is_layered { 0 } else { summary.instructions as usize };
        self.allowance.set(self.allowance.get().saturating_sub(cost));
        let function = decoded.or_else(read)?;
        let counts = Some(linker.counts_of(trace.found().symbol)).filter(|counts| calls_counted(counts) >= MIN_CALLS);
        let counts = counts.unwrap_or_default();
        let view = View::new(linker, at, Some(self), self.allowance);
        let candidate = pipeline.with_context(module, |context| view.candidate_of(function, context, &counts));
        let record = view.recorder.into_inner().finish();
        let candidate = candidate.filter(|_| record.consulted.len() <= MAX_CONSULTED);
        if candidate.as_ref().is_some_and(|candidate| self.link_quietly(at, &record, candidate.function()).is_none()) {
            return None;
        }
        let (calls, revision) = (calls_counted(&counts), trace.found().revision);
        let callee = Arc::new(Callee { candidate: candidate.map(Arc::new), record, calls, revision });
        match is_layered {
            true => self.keep_layered(at, Arc::clone(&callee), view.height.get()),
            false => linker.lock().imports.keep_callee(at, Arc::clone(&callee)),
        }
        Some(Look::Ready(callee))
    }

    fn candidate_of(&self, mut function: Function, context: &Context<'_>, counts: &[u32]) -> Option<Candidate> {
        // Always-inline may bring in what needs a frame, and the other early lowerings hide it.
        Candidate::is_frameless(&function).then(|| tiers::prepare(&mut function, context).ok())??;
        let samples = if counts.is_empty() { Vec::new() } else { tiers::annotate(&mut function, counts) };
        let context = Context { symbols: self, ..*context };
        Candidate::is_frameless(&function).then(|| Candidate::new(function, &context, self, &samples).ok())?
    }

    /// Makes sure that placing a copy of `function` will neither fail nor be noticed, though it may never have run.
    fn link_quietly(&self, at: Definition, record: &Record, function: &Function) -> Option<()> {
        let mut items = Vec::new();
        function.for_each_symbol(|symbol, _| items.extend(record.item(at, symbol)));
        self.linker.link_quietly(&items)
    }

    /// Whether the end of `trace` can change while the root is running.
    fn is_replaceable(&self, trace: &Trace, body: &Function) -> bool {
        if trace.found().revision.is_some() {
            return true;
        }
        let Some((reference, (definition, source))) = trace.reference.zip(trace.end.as_ref()) else {
            return !self.linker.options.sealed;
        };
        let stays_in_unit = trace.steps.iter().all(|(item, _)| item.unit == self.root.unit);
        let is_own = stays_in_unit && definition.unit == self.root.unit;
        // Any replacement means the same, and the copy needs nothing of the unit that it came from.
        let is_equivalent = matches!(reference.linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr)
            && reference.defined
            && body.body.symbols().is_empty();
        let is_overridable =
            is_interposable(reference.linkage) || is_interposable(source.item(definition.index).linkage);
        !self.linker.options.sealed && !is_equivalent && (!is_own || is_overridable)
    }
}

impl Program for View<'_> {
    fn candidate(&self, target: Target, instructions: usize) -> Option<Arc<Candidate>> {
        if let Some(known) = self.callees.borrow().get(&target) {
            return known.as_ref()?.candidate.clone();
        }
        let look = self.trace(target).and_then(|trace| self.look_at(&trace, instructions));
        let ready = if let Some(Look::Ready(callee)) = &look { Some(&callee.record) } else { None };
        self.note_callee(target, instructions, ready);
        let callee = match look {
            Some(Look::Ready(callee)) => Some(callee),
            Some(Look::TooLarge) => return None,
            None => None,
        };
        let callee = callee.filter(|callee| callee.record.consulted.iter().all(|it| self.may_rely_on(it.found)));
        self.callees.borrow_mut().insert(target, callee.clone());
        callee?.candidate.clone()
    }

    fn import(&self, target: Target) -> Option<Import> {
        let (trace, callee) = (self.trace(target)?, self.callees.borrow().get(&target)?.clone()?);
        let (definition, mut function) = (trace.end.as_ref()?.0, callee.candidate.as_ref()?.function().clone());
        self.rely_on(&trace, Assumed::BODY)?;
        let mut recorder = self.recorder.borrow_mut();
        recorder.merge(definition, &callee.record)?;
        let mut is_whole = true;
        function.body.map_symbols(|symbol| {
            let translated = recorder.translate(definition, &callee.record, symbol);
            is_whole &= translated.is_some();
            translated.unwrap_or(symbol)
        });
        let symbol = match target {
            Target::Named(symbol) => symbol,
            Target::Observed(_) => {
                let (item, _) = trace.steps[0];
                recorder.translate(item, &Record::default(), Symbol::Global(GlobalId::from_u32(item.index)))?
            }
        };
        let is_replaceable = match self.linker.options.reloadable {
            true => self.is_edited(&trace, &callee.record),
            false => self.is_replaceable(&trace, &function),
        };
        is_whole.then_some(Import { is_replaceable, function, symbol })
    }

    fn are_same(&self, a: Symbol, b: Symbol) -> bool {
        let Some((a, b)) = self.trace(Target::Named(a)).zip(self.trace(Target::Named(b))) else { return false };
        a.found().symbol == b.found().symbol && [a, b].iter().all(|it| self.rely_on(it, Assumed::IDENTITY).is_some())
    }

    fn is_recursive(&self) -> bool {
        self.is_recursive
    }

    fn has_exits(&self) -> bool {
        self.has_exits
    }
}
