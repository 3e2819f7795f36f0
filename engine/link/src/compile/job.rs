//! One compile of one function: at which tier, with what knowledge, and what it needs at run time besides its code.

use hotlink_codegen::{self as codegen, Compiled, Effort};
use hotlink_ir::{self as ir, Function, FunctionFlags, GlobalId, Module};
use hotlink_passes::inlining::inline_within_module;
use hotlink_passes::tiers::Exits;
use hotlink_passes::{Context, tiers};

use crate::compile::first_tier::is_tiny;
use crate::import::record::Record;
use crate::import::{Inlining, Optimisation};
use crate::tables::Definition;
use crate::{Error, ErrorKind, Linker, Pipeline, Result, Source, Stage, Tier};

/// A module with fewer names than this has too few functions to repay a search for twins.
const MANY_NAMES: usize = 128;

/// What the linker asks of a [`Source`](crate::Source), and what that tells it in return.
pub struct Job<'a> {
    pub(crate) linker: &'a Linker,
    /// The tier that is wanted. The source changes it to the one that it compiled at, if that is another.
    pub tier: Tier,
    /// A copy of the state of the function's counting code; empty if it has none.
    pub counts: Vec<u32>,
    /// For a continuation, the loop that it starts at.
    pub entry: Option<u32>,
    /// Whether the result should have a listing.
    pub listing: bool,
    /// If it is there, it gets the function as text at each stage before CLIF.
    pub(crate) stages: Option<Vec<(Stage, String)>>,
    /// How many 32-bit words of [state](codegen::Symbol::State) the code needs. The source sets it.
    pub state_words: u32,
    /// Whether it is a continuation for a frame that is leaving [retired code](crate::tiers::renewal).
    pub(crate) is_renewal: bool,
    /// What is being compiled, if it is to be linked.
    pub(crate) root: Option<Definition>,
    /// What the code relies on.
    pub(crate) record: Record,
    /// The body, if the cache has had to decode it.
    pub(crate) decoded: Option<Function>,
    /// Whether the code came from the cache.
    pub(crate) is_cached: bool,
    /// Whether it is a [guess](crate::compile::guesses).
    pub(crate) is_guess: bool,
}

impl<'a> Job<'a> {
    /// A job that knows nothing of how the function has run.
    pub fn new(linker: &'a Linker, tier: Tier) -> Self {
        Self {
            linker,
            tier,
            counts: Vec::new(),
            entry: None,
            listing: false,
            stages: None,
            state_words: 0,
            is_renewal: false,
            root: None,
            record: Record::default(),
            decoded: None,
            is_cached: false,
            is_guess: false,
        }
    }

    /// Whether the code will be the first that its function has, and not be made for one that has run.
    pub(crate) fn is_first(&self) -> bool {
        self.counts.is_empty() && self.entry.is_none()
    }

    /// What compiles.
    pub fn pipeline(&self) -> &'a Pipeline {
        &self.linker.pipeline
    }

    /// Takes a function of `module` all the way. One that is `optnone` takes the fast path, whatever the tier.
    pub fn compile(&mut self, module: &Module, id: GlobalId) -> ir::Result<Compiled> {
        match self.attempt(module, id, Inlining::Allowed) {
            // What cannot be compiled may have come with a callee, which need never be called.
            Err(error) if self.tier == Tier::Optimised && error.kind() != ir::ErrorKind::Internal => {
                self.attempt(module, id, Inlining::Forbidden)
            }
            outcome => outcome,
        }
    }

    fn attempt(&mut self, module: &Module, id: GlobalId, inlining: Inlining) -> ir::Result<Compiled> {
        let pipeline = self.pipeline();
        let read = if self.tier == Tier::Optimised { Pipeline::read_with_hints } else { Pipeline::read };
        let function = self.decoded.take().map_or_else(|| read(pipeline, module, id), Ok)?;
        self.finish(module, function, inlining)
    }

    /// Takes a function that `source` can [lift](Source::lift) all the way. `None` leaves it to the source.
    pub fn compile_lifted(&mut self, source: &dyn Source, index: u32) -> Result<Option<Compiled>> {
        let (pipeline, has_counted) = (self.pipeline(), !self.counts.is_empty());
        let lifted = (self.tier != Tier::Fast).then(|| source.lift(index, usize::MAX, pipeline)).flatten();
        let Some(mut function) = lifted else {
            // Only lifted code can take over from counting code.
            return if has_counted { Err(Error::new(ErrorKind::Removed, "its body has changed")) } else { Ok(None) };
        };
        // It was marked too late if it has counted.
        function.attributes.flags.remove(FunctionFlags::OPT_NONE);
        match self.finish(&pipeline.no_module, function, Inlining::Allowed) {
            Err(error) if !has_counted => {
                tracing::debug!(%error, "a lifted function is compiled as it was given");
                (self.state_words, self.record) = Default::default();
                Ok(None)
            }
            outcome => Ok(Some(outcome?)),
        }
    }

    fn finish(&mut self, module: &Module, mut function: Function, inlining: Inlining) -> ir::Result<Compiled> {
        let pipeline = self.pipeline();
        if function.attributes.flags.contains(FunctionFlags::OPT_NONE) {
            self.tier = Tier::Fast;
        }
        if self.tier == Tier::Counting && self.linker.options.thresholds == Default::default() && is_tiny(&function) {
            self.tier = Tier::Optimised;
            pipeline.simplify(module, &mut function)?;
            return self.generate(module, &function, Effort::Plain);
        }
        if let Some(root) = self.root.filter(|_| self.tier != Tier::Optimised) {
            self.linker.expect_callees(root, &function, self.is_guess);
        }
        self.note_stage(Stage::Read, module, &function);
        pipeline.with_context(module, |context| match self.tier {
            Tier::Fast => tiers::FORWARD_LOCALS.run(&mut function, context),
            Tier::Counting => self.instrument(&mut function, context),
            Tier::Optimised => self.optimise(&mut function, context, inlining),
        })?;
        self.note_stage(Stage::Optimised, module, &function);
        pipeline.simplify(module, &mut function)?;
        self.note_stage(Stage::Simplified, module, &function);
        let effort = if self.tier == Tier::Optimised { Effort::best_for(&function) } else { Effort::Fast };
        self.generate(module, &function, effort)
    }

    fn generate(&self, module: &Module, function: &Function, effort: Effort) -> ir::Result<Compiled> {
        let pipeline = self.pipeline();
        // The cheapest code has frames too large for a program with stacks of the usual size.
        let effort = if self.linker.options.ahead_of_time { effort.max(Effort::Plain) } else { effort };
        let options = codegen::Options { listing: self.listing, ..pipeline.options(effort) };
        let may_have_twins = module.globals.len() >= MANY_NAMES && effort <= Effort::Plain && !self.listing;
        // Which twin comes first depends on the threads, and an object file must not.
        let may_have_twins = may_have_twins && !self.linker.options.ahead_of_time;
        let generate = if may_have_twins { Pipeline::generate_or_reuse } else { Pipeline::generate };
        let compiled = generate(pipeline, function, options)?;
        if !self.is_guess {
            pipeline.count(&compiled, self.tier != Tier::Optimised);
        }
        Ok(compiled)
    }

    fn instrument(&mut self, function: &mut Function, context: &Context<'_>) -> ir::Result<()> {
        tiers::prepare(function, context)?;
        self.state_words = self.pipeline().step("instrument", || tiers::instrument(function, context))?;
        Ok(())
    }

    fn optimise(&mut self, function: &mut Function, context: &Context<'_>, inlining: Inlining) -> ir::Result<()> {
        if self.is_guess {
            return Err(ir::Error::internal("a guess may not look at other symbols"));
        }
        tiers::prepare(function, context)?;
        let pipeline = self.pipeline();
        let samples = pipeline.step("annotate", || tiers::annotate(function, &self.counts));
        let exits = pipeline.step("continuation", || self.connect_loops(function, context))?;
        let Some(root) = self.root else {
            if inlining == Inlining::Allowed {
                inline_within_module(function, context)?;
            }
            return hotlink_passes::optimise(function, context);
        };
        let may_run_long = self.entry.is_some() || self.counts.is_empty();
        let plan = Optimisation { samples: &samples, inlining, may_run_long, exits };
        self.record = self.linker.optimise(root, function, context, plan)?;
        function.for_each_symbol(|symbol, _| match symbol {
            ir::Symbol::State => self.state_words = self.state_words.max(1),
            ir::Symbol::Library(tiers::RENEW) => self.state_words = tiers::WORDS_WITH_EXITS,
            _ => {}
        });
        Ok(())
    }

    /// Makes a continuation start at its loop, and gives exits to the loops of a frame that may outlive a replacement.
    fn connect_loops(&self, function: &mut Function, context: &Context<'_>) -> ir::Result<Option<Exits>> {
        let linker = self.linker;
        let may_last = self.entry.is_some() || tiers::calls_counted(&self.counts) < linker.options.thresholds.calls / 8;
        // The body of a function that can be redefined in place will not be there when a frame needs it.
        let is_kept = |root: &Definition| {
            linker.lock().units.get(root.unit).is_some_and(|unit| unit.source.revision(root.index).is_none())
        };
        let Some(root) = self.root.filter(|root| linker.options.reloadable && may_last && is_kept(root)) else {
            return self.entry.map_or(Ok(()), |entry| tiers::continue_at(function, context, entry)).map(|()| None);
        };
        if self.is_renewal && linker.names_what_moved(root, function) {
            return Err(ir::Error::unsupported("renewing a frame that uses something that has moved"));
        }
        Exits::add(function, context, self.entry).map(Some)
    }
}
