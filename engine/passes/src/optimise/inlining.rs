//! Decides which calls to inline. `inline.rs` has the mechanics.
//!
//! Unoptimised C++ and Rust are layers of tiny functions, so those are inlined from the bottom up: a [`Candidate`] is a
//! function that has been tidied and has had its own tiny callees inlined, and its [`Program`] may keep it for the next
//! caller. Larger ones are inlined from the top down, in rounds and hottest first, until a budget is spent. The caller
//! is tidied after each round, which turns the calls whose targets have become known into direct ones for the next.

mod candidate;
mod guard;
mod own_module;
mod sites;

use std::rc::Rc;
use std::sync::Arc;

use hotlink_ir::{Function, FunctionFlags, Needs, Result, Symbol};
use rustc_hash::FxHashMap;

pub use candidate::Candidate;
pub use own_module::inline_within_module;

use crate::Context;
use crate::inline::{Callee, Plan};
use crate::optimise::tidy;
use crate::tiers::IndirectCall;
use candidate::{Shape, exception_symbols};
use guard::Guard;
use sites::{Site, TINY};

/// Each round tidies the whole caller, so a large one gets fewer.
const ROUNDS: usize = 6;
const ROUNDS_IF_LARGE: usize = 3;
const LARGE: usize = 2000;
/// How many instructions the callees that are not tiny may add, beyond as many as the caller has.
const BASE_GROWTH: usize = 300;
/// The same for tiny ones, which mostly replace as much as they add.
const BASE_TINY_GROWTH: usize = 2000;
/// How many bytes a frame may grow by. A recursion that fitted the stack must still fit.
const FRAME_GROWTH: u64 = 768;
const FRAME_GROWTH_IF_RECURSIVE: u64 = 128;

/// What a call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A symbol of the caller's.
    Named(Symbol),
    /// Whatever is at an address that a profile saw.
    Observed(u64),
}

/// A callee's body, made to fit one caller.
pub struct Import {
    /// A copy of its [`Candidate::function`], whose symbols are now the caller's.
    pub function: Function,
    /// What the caller calls it.
    pub symbol: Symbol,
    /// Whether it can be replaced or removed while the caller runs. The copy is then used only while the first word of
    /// [`Symbol::State`] is zero.
    pub is_replaceable: bool,
}

/// The other functions, as one caller sees them.
pub trait Program {
    /// The definition that a call of `target` is sure to reach, if it is not the caller itself and can be inlined. One
    /// of more than `instructions`, as it was read, need not be looked at. Asking commits the caller to nothing.
    fn candidate(&self, target: Target, instructions: usize) -> Option<Arc<Candidate>>;

    /// The body of what [`Self::candidate`] gave for `target`. The caller's code now depends on it.
    fn import(&self, target: Target) -> Option<Import>;

    /// Whether two different symbols of the caller's stand for one thing.
    fn are_same(&self, _a: Symbol, _b: Symbol) -> bool {
        false
    }

    /// Whether the caller is known to call itself.
    fn is_recursive(&self) -> bool {
        false
    }

    /// Whether the caller's loops have [exits](crate::tiers::Exits). One that came with a callee would have none.
    fn has_exits(&self) -> bool {
        false
    }
}

/// Tidies a verified function and inlines what pays, unless it is `optnone`. Blocks are judged by their
/// [heat](hotlink_ir::Body::heat) if they have any, and else by whether they are in a loop.
pub fn inline_calls(
    function: &mut Function,
    context: &Context<'_>,
    program: &dyn Program,
    samples: &[IndirectCall],
) -> Result<()> {
    inline_up_to(usize::MAX, function, context, program, samples)
}

/// Only callees of at most `largest` instructions are inlined.
fn inline_up_to(
    largest: usize,
    function: &mut Function,
    context: &Context<'_>,
    program: &dyn Program,
    samples: &[IndirectCall],
) -> Result<()> {
    // Around a call that returns twice, every value lives in memory. A callee is better off in a frame of its own.
    if function.attributes.flags.intersects(FunctionFlags::OPT_NONE | FunctionFlags::NAKED)
        || function.body.needs.contains(Needs::RETURNS_TWICE)
    {
        return Ok(());
    }
    tidy(function, context)?;
    let Shape { size, frame, .. } = Shape::of(function);
    let mut inliner = Inliner {
        context,
        program,
        largest,
        observed: sites::dominant_targets(samples),
        imported: FxHashMap::default(),
        growth: BASE_GROWTH + size,
        tiny_growth: BASE_TINY_GROWTH + 4 * size,
        largest_frame: frame.saturating_add(if program.is_recursive() {
            FRAME_GROWTH_IF_RECURSIVE
        } else {
            FRAME_GROWTH
        }),
    };
    for _ in 0..if size > LARGE { ROUNDS_IF_LARGE } else { ROUNDS } {
        let chosen = inliner.choose(function);
        if chosen.is_empty() {
            break;
        }
        context.time("inline", || inliner.apply(function, chosen))?;
        tidy(function, context)?;
    }
    Ok(())
}

struct Inliner<'a> {
    context: &'a Context<'a>,
    program: &'a dyn Program,
    largest: usize,
    /// The address that each indirect call nearly always went to.
    observed: FxHashMap<hotlink_ir::Value, u64>,
    imported: FxHashMap<Target, Option<Imported>>,
    /// What is left of the budgets.
    growth: usize,
    tiny_growth: usize,
    largest_frame: u64,
}

#[derive(Clone)]
struct Imported {
    callee: Rc<Callee>,
    guard: Guard,
}

impl Inliner<'_> {
    /// The sites of one round.
    fn choose(&mut self, caller: &Function) -> Vec<(Site, Imported)> {
        let mut wanted: Vec<(Site, Arc<Candidate>)> = Vec::new();
        for site in sites::find(caller, &self.observed) {
            let limit = site.limit.min(self.largest).min(self.growth.max(TINY));
            let candidate = self.program.candidate(site.target, candidate::size_as_read(limit));
            let fits = |it: &Arc<Candidate>| it.is_within(limit) && it.suits(caller, site.call, self.context);
            let may_trap_frame =
                |it: &Arc<Candidate>| self.program.has_exits() && !site.is_in_loop && it.has_guarded_loop();
            wanted.extend(candidate.filter(|it| fits(it) && !may_trap_frame(it)).map(|candidate| (site, candidate)));
        }
        if wanted.is_empty() {
            return Vec::new();
        }
        wanted
            .sort_by_key(|(site, it)| std::cmp::Reverse(site.weight.saturating_mul(256) / (it.shape.size as u64 + 1)));
        let mut room = self.largest_frame.saturating_sub(Shape::of(caller).frame);
        let (mut known, mut plan) = (exception_symbols(caller), Plan::new(caller));
        let mut chosen = Vec::new();
        for (site, candidate) in wanted {
            let Shape { size, frame, .. } = candidate.shape;
            if frame <= room
                && size <= *self.budget_for(size)
                && let Some(imported) = self.import(site.target, &mut known)
                && plan.add(&caller.body, self.context.types, site.call, &imported.callee)
            {
                *self.budget_for(size) -= size;
                room -= frame;
                chosen.push((site, imported));
            }
        }
        chosen
    }

    fn budget_for(&mut self, size: usize) -> &mut usize {
        if size <= TINY { &mut self.tiny_growth } else { &mut self.growth }
    }

    /// `known` are the personality and the exception types so far. Each must have one name, as they are compared by it.
    fn import(&mut self, target: Target, known: &mut Vec<Symbol>) -> Option<Imported> {
        let (program, types) = (self.program, self.context.types);
        let import = || {
            let Import { mut function, symbol, is_replaceable } = program.import(target)?;
            for own in exception_symbols(&function) {
                match known.iter().find(|&&other| other == own || program.are_same(other, own)) {
                    Some(&same) if same == own => {}
                    Some(&same) => function.body.map_symbols(|it| if it == own { same } else { it }),
                    None => known.push(own),
                }
            }
            let pointer = matches!(target, Target::Observed(_)).then_some(symbol);
            Some(Imported { callee: Rc::new(Callee::new(function, types)?), guard: Guard { pointer, is_replaceable } })
        };
        self.imported.entry(target).or_insert_with(import).clone()
    }

    fn apply(&mut self, caller: &mut Function, chosen: Vec<(Site, Imported)>) -> Result<()> {
        let types = self.context.types;
        let guards = chosen.iter().map(|(site, imported)| (site.call, imported.guard));
        let guarded = guard::split(&mut caller.body, types, guards)?;
        let mut plan = Plan::new(caller);
        for (site, imported) in &chosen {
            plan.add(&caller.body, types, guarded.get(&site.call).copied().unwrap_or(site.call), &imported.callee);
        }
        plan.apply(caller, types)
    }
}
