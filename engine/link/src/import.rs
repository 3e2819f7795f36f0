//! Answers the optimiser's questions about other symbols, and records each answer that the code comes to rely on.
//!
//! A [`View`] is the program as one function sees it. A callee is made ready for inlining under a view of its own, and
//! is kept with the record of that, so importing it is copying its body and merging its record.
//!
//! | Module | What it does |
//! |---|---|
//! | [`callees`], [`variables`] | Make a body ready for inlining, and a constant for folding |
//! | [`store`] | Keeps both for the next compile |
//! | [`quiet`] | Looks at symbols without the program's noticing |
//! | [`record`], [`recorder`] | Say what the code relies on |
//! | [`dependencies`] | Takes the code out of use when that changes |
//! | [`reloading`], [`repeatable`] | Add the rules of a reloadable engine, and of object files |

mod callees;
pub(crate) mod dependencies;
mod quiet;
pub(crate) mod record;
mod recorder;
mod reloading;
mod repeatable;
mod store;
mod variables;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use hotlink_ir::{self as ir, Builder, Function, GlobalId, Initializer, Linkage, Symbol, Type, Value};
use hotlink_passes::inlining::{Target, inline_calls};
use hotlink_passes::tiers::{Exits, IndirectCall};
use hotlink_passes::{Context, Guards, Symbols, read_constant};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) use repeatable::size_class;
pub(crate) use store::Store;

use crate::import::record::{Assumed, Found, Record};
use crate::tables::{Definition, Origin};
use crate::{Forward, Item, ItemKind, Linker, LlvmSource, Source};
use callees::Callee;
use recorder::Recorder;

/// How many instructions of other functions one compile may decode, beyond twice as many as it has itself.
const BASE_ALLOWANCE: usize = 20_000;
/// A larger constant is not decoded again for the sake of a load or two.
const MAX_CONSTANT_BYTES: u64 = 16 << 10;
const MAX_ALIASES: usize = 4;

/// Whether a compile may inline more than `alwaysinline` functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inlining {
    Allowed,
    Forbidden,
}

/// How a function is to be optimised.
pub(crate) struct Optimisation<'a> {
    pub(crate) samples: &'a [IndirectCall],
    pub(crate) inlining: Inlining,
    /// Whether it is a continuation, or has no profile to show that its calls return.
    pub(crate) may_run_long: bool,
    pub(crate) exits: Option<Exits>,
}

impl Linker {
    /// Inlines into and optimises the function that `root` defines. Gives all that the result relies on.
    pub(crate) fn optimise(
        &self,
        root: Definition,
        function: &mut Function,
        context: &Context<'_>,
        Optimisation { samples, inlining, may_run_long, exits }: Optimisation<'_>,
    ) -> ir::Result<Record> {
        let allowance = Cell::new(BASE_ALLOWANCE + 2 * function.body.values().len());
        let mut is_recursive = false;
        let own = Symbol::Global(GlobalId::from_u32(root.index));
        function.for_each_symbol(|symbol, is_called| is_recursive |= is_called && symbol == own);
        let is_isolated = self.lock().is_invalidated_often(root);
        let view = View {
            is_recursive,
            is_isolated,
            may_run_long,
            has_exits: exits.is_some(),
            ..View::new(self, root, None, &allowance)
        };
        let context = Context { symbols: &view, ..*context };
        if inlining == Inlining::Allowed {
            inline_calls(function, &context, &view, samples)?;
        }
        exits.map_or(Ok(()), |exits| exits.settle(function, &context))?;
        hotlink_passes::optimise(function, &context)?;
        Ok(view.recorder.into_inner().finish())
    }
}

/// The program as one function sees it.
struct View<'a> {
    linker: &'a Linker,
    root: Definition,
    /// The view of the function for whose sake this one is being made ready.
    caller: Option<&'a View<'a>>,
    allowance: &'a Cell<usize>,
    is_recursive: bool,
    /// Whether it relies on nothing outside its own unit.
    is_isolated: bool,
    /// Whether it is a continuation, or has no profile to show that its calls return.
    may_run_long: bool,
    /// Whether its frames can leave their loops for fresh code.
    has_exits: bool,
    recorder: RefCell<Recorder>,
    /// How many layers of callees a [repeatable] compile has looked into from here.
    height: Cell<u8>,
    traces: RefCell<FxHashMap<Target, Option<Rc<Trace>>>>,
    callees: RefCell<FxHashMap<Target, Option<Arc<Callee>>>>,
    constants: RefCell<FxHashMap<Symbol, Option<Arc<Initializer>>>>,
}

/// The way from a [`Target`] to what it means.
struct Trace {
    /// The item by which the function refers to it; `None` if a profile saw it.
    reference: Option<Item>,
    /// Each item on the way, with what that is bound to. All but the last lead to aliases.
    steps: SmallVec<[(Definition, Found); 1]>,
    /// Where it ends, unless that is in the host.
    end: Option<(Definition, Arc<dyn Source>)>,
}

impl Trace {
    fn found(&self) -> Found {
        self.steps[self.steps.len() - 1].1
    }

    /// Where it ends, if that is in an LLVM module.
    fn llvm(&self) -> Option<(Definition, &LlvmSource)> {
        let (definition, source) = self.end.as_ref()?;
        Some((*definition, source.llvm()?))
    }
}

impl<'a> View<'a> {
    fn new(linker: &'a Linker, root: Definition, caller: Option<&'a Self>, allowance: &'a Cell<usize>) -> Self {
        let (recorder, (traces, callees, constants)) = (RefCell::new(Recorder::new(root)), Default::default());
        Self {
            linker,
            root,
            caller,
            allowance,
            is_recursive: false,
            is_isolated: false,
            may_run_long: false,
            has_exits: false,
            recorder,
            height: Cell::new(0),
            traces,
            callees,
            constants,
        }
    }

    /// Finds out what `target` means, which records nothing.
    fn trace(&self, target: Target) -> Option<Rc<Trace>> {
        let trace = || self.follow(target).filter(|trace| trace.steps.iter().all(|step| self.may_rely_on(step.1)));
        self.traces.borrow_mut().entry(target).or_insert_with(|| trace().map(Rc::new)).clone()
    }

    fn may_rely_on(&self, found: Found) -> bool {
        let is_own = matches!(found.origin, Origin::Defined(definition) if definition.unit == self.root.unit);
        !self.is_isolated || is_own && found.revision.is_none()
    }

    fn follow(&self, target: Target) -> Option<Trace> {
        let linker = self.linker;
        let source_of = |at: Definition| linker.source_of(at.unit).ok();
        let (first, found, reference) = match target {
            Target::Named(symbol) => {
                let item = self.recorder.borrow().item(symbol)?;
                (item, linker.find_quietly(item)?, Some(source_of(item)?.item(item.index)))
            }
            Target::Observed(address) => linker.find_stub(address as usize).map(|(item, found)| (item, found, None))?,
        };
        let mut trace = Trace { reference, steps: smallvec![(first, found)], end: None };
        while let Some(definition) = trace.found().definition {
            let source = source_of(definition)?;
            if source.item(definition.index).kind != ItemKind::Alias {
                return Some(Trace { end: Some((definition, source)), ..trace });
            }
            // An alias of a weak definition means that one, whichever prevails for its name.
            let Ok(Forward::Item(index, 0)) = source.forward(definition.index, &linker.pipeline) else { return None };
            if is_interposable(source.item(index).linkage) || trace.steps.len() > MAX_ALIASES {
                return None;
            }
            let item = Definition { index, ..definition };
            trace.steps.push((item, linker.find_quietly(item)?));
        }
        Some(trace)
    }

    fn rely_on(&self, trace: &Trace, assumed: Assumed) -> Option<()> {
        let observed = if trace.reference.is_none() { Some(self.linker.route_to(trace.steps[0].1)?) } else { None };
        self.recorder.borrow_mut().consult(trace, observed, assumed)
    }

    fn initializer(&self, trace: &Trace) -> Option<Arc<Initializer>> {
        let (definition, source) = trace.end.clone().filter(|_| matches!(trace.found().origin, Origin::Defined(_)))?;
        if source.item(definition.index).kind != ItemKind::Variable {
            return None;
        }
        if let Some(known) = self.linker.lock().imports.constant(definition) {
            return Some(known);
        }
        let (id, pipeline) = (GlobalId::from_u32(definition.index), &self.linker.pipeline);
        let initializer = Arc::new(match trace.llvm().map(|(_, source)| source.module()) {
            Some(module) => {
                let ty = module.globals[id].constant.then(|| module.variable_type(&pipeline.types, id).ok()?)??;
                (pipeline.types.size_of(ty) <= MAX_CONSTANT_BYTES)
                    .then(|| pipeline.read_initializer(module, id).ok())??
            }
            None => source.constant(definition.index, MAX_CONSTANT_BYTES)?.into_initializer(&pipeline.types)?,
        });
        self.linker.lock().imports.keep_constant(definition, Arc::clone(&initializer));
        Some(initializer)
    }
}

/// Whether another unit can override such a definition with a different one.
pub(crate) fn is_interposable(linkage: Linkage) -> bool {
    matches!(linkage, Linkage::Weak | Linkage::LinkOnce)
}

impl Symbols for View<'_> {
    fn constant_at(&self, builder: &mut Builder<'_>, symbol: Symbol, offset: u64, ty: Type) -> Option<Value> {
        let trace = self.trace(Target::Named(symbol))?;
        // A fold has no guard. An address may be a callee, which a running frame must not keep.
        if self.is_rewritable(&trace) && (self.may_run_long || ty == Type::Ptr) {
            return None;
        }
        self.note_constant(&trace);
        let initializer =
            self.constants.borrow_mut().entry(symbol).or_insert_with(|| self.initializer(&trace)).clone()?;
        let &(owner, _) = trace.end.as_ref()?;
        let import = |pointee| {
            self.rely_on(&trace, Assumed::CONTENTS)?;
            self.recorder.borrow_mut().translate(owner, &Record::default(), pointee)
        };
        let value = read_constant(builder, &initializer, offset, ty, import)?;
        self.rely_on(&trace, Assumed::CONTENTS).map(|()| value)
    }

    fn is_library_function(&self, symbol: Symbol, name: &str) -> bool {
        if let Symbol::Library(own) = symbol {
            return own == name;
        }
        let is_named_so = |item: Definition| {
            let tables = self.linker.lock();
            tables.units.get(item.unit).is_some_and(|unit| *unit.source.name(item.index) == *name.as_bytes())
        };
        let item = self.recorder.borrow().item(symbol);
        let trace = item.filter(|&item| is_named_so(item)).and_then(|_| self.trace(Target::Named(symbol)));
        let is_libc = |trace: &Rc<Trace>| self.linker.is_c_library(name.as_bytes(), trace.found().origin);
        trace.filter(is_libc).and_then(|trace| self.rely_on(&trace, Assumed::LIBRARY_FUNCTION)).is_some()
    }

    fn guards(&self) -> Guards {
        match (self.linker.options.reloadable, self.may_run_long) {
            (false, _) => Guards::Everywhere,
            (true, true) => Guards::InLoops,
            (true, false) => Guards::OutsideCountedLoops,
        }
    }

    fn only_computes(&self, symbol: Symbol) -> bool {
        self.is_computing_function(symbol)
    }

    fn identity(&self, symbol: Symbol) -> Option<u64> {
        let trace = self.trace(Target::Named(symbol)).filter(|trace| trace.steps.len() == 1)?;
        let (reference, found) = (trace.reference?, trace.found());
        let (definition, source) = trace.end.as_ref().filter(|_| matches!(found.origin, Origin::Defined(_)))?;
        let kind = source.item(definition.index).kind;
        if reference.linkage == Linkage::ExternWeak || !(kind.is_data() || kind == ItemKind::Function) {
            return None;
        }
        if !reference.linkage.is_local() {
            self.rely_on(&trace, Assumed::IDENTITY)?;
        }
        Some(found.symbol.token())
    }
}
