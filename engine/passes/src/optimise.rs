//! The optimisations that Cranelift lacks, for functions that are hot.
//!
//! They run before [`simplify`](crate::simplify), so they meet every type and operation, and leave alone what they
//! do not know. Their time counts against what they gain, so each is linear in the size of the function or nearly:
//! searches are bounded, and a pipeline repeats a fixed number of times at most.

mod alias;
mod combine;
mod constants;
mod dead_code;
mod dead_stores;
mod effects;
mod evaluate;
mod facts;
mod flow;
mod graph;
mod groups;
mod guards;
mod hints;
pub mod inlining;
mod layout;
mod loops;
mod promote;
mod redundancies;
mod reinterpret;
mod selects;
mod split;
mod square_roots;
mod ssa;
mod threading;

use hotlink_ir::{Function, FunctionFlags, Needs, Result};

pub(crate) use guards::{clear_word, is_guard_word};

use crate::pass::lower_early;
use crate::{Context, Guards, Pass};

/// How often `split-allocas` may uncover more to split: a pointer to one object is often kept in another.
const MAX_SPLITS: usize = 4;
/// How often threading may uncover more to thread.
const MAX_THREADINGS: usize = 3;

/// The lowerings that go first, because what they leave is easier to optimise.
const PREPARATIONS: Needs =
    Needs::COROUTINES.union(Needs::ALWAYS_INLINE).union(Needs::CONSTANT_EXPRESSIONS).union(Needs::AGGREGATES);

macro_rules! passes {
    ($($constant:ident = $name:literal, $transform:path;)*) => {
        $(const $constant: Pass = Pass { name: $name, needs: Needs::empty(), transform: $transform };)*

        pub(crate) const PASSES: &[Pass] = &[$($constant),*];
    };
}

passes! {
    PROMOTE = "promote-allocas", promote::run;
    SPLIT = "split-allocas", split::run;
    EXPECTATIONS = "expectations", hints::apply_expectations;
    COMBINE = "combine", combine::run;
    FLOW = "clean-flow", flow::run;
    DEAD_CODE = "dead-code", dead_code::run;
    QUESTIONS = "is-constant", hints::answer_questions;
    CONSTANTS = "constants", constants::run;
    REDUNDANCIES = "redundancies", redundancies::run;
    THREADING = "thread-jumps", threading::run;
    GUARDS = "guards", guards::run;
    SELECTS = "selects", selects::run;
    DEAD_STORES = "dead-stores", dead_stores::run;
    SQUARE_ROOTS = "square-roots", square_roots::run;
    LAYOUT = "layout", layout::run;
}

/// The pipelines, for running them by name.
pub(crate) const PIPELINES: &[Pass] = &[
    Pass { name: "tidy", needs: Needs::empty(), transform: tidy },
    Pass { name: "inline", needs: Needs::empty(), transform: inlining::inline_within_module },
    Pass { name: "optimise", needs: Needs::empty(), transform: optimise },
];

/// The cheap part of [`optimise`]: enough to judge a function's size and to see what it calls. It promotes allocas,
/// folds constants and branches, and removes dead code. It may be run any number of times, and renumbers nothing.
pub(crate) fn tidy(function: &mut Function, context: &Context<'_>) -> Result<()> {
    if is_left_alone(function) {
        return Ok(());
    }
    function.body.debug.iter_mut().for_each(|debug| debug.is_optimised = true);
    lower_early(PREPARATIONS, function, context)?;
    drop_guards(&[FLOW], function, context)?;
    run(&[PROMOTE, EXPECTATIONS, COMBINE, FLOW, DEAD_CODE], function, context)?;
    split_allocas(function, context)
}

/// Optimises a verified function, unless it is `optnone`. It comes after inlining and before
/// [`simplify`](crate::simplify).
pub fn optimise(function: &mut Function, context: &Context<'_>) -> Result<()> {
    tidy(function, context)?;
    if is_left_alone(function) {
        return Ok(());
    }
    // Most values and blocks of raw input are dead by now, and each pass would sweep over them.
    function.compact();
    run(&[QUESTIONS, CONSTANTS, FLOW, REDUNDANCIES, COMBINE, FLOW], function, context)?;
    for _ in 0..MAX_THREADINGS {
        if !builds(&THREADING, function, context)? {
            break;
        }
        run(&[COMBINE, DEAD_CODE, FLOW], function, context)?;
    }
    drop_guards(&[FLOW, DEAD_CODE, PROMOTE, COMBINE, FLOW], function, context)?;
    run(&[DEAD_CODE, SELECTS, FLOW, REDUNDANCIES, COMBINE, DEAD_STORES, DEAD_CODE, FLOW], function, context)?;
    split_allocas(function, context)?;
    run(&[SQUARE_ROOTS, LAYOUT], function, context)
}

/// GCC's own `setjmp` promises that locals keep their values.
fn is_left_alone(function: &Function) -> bool {
    function.attributes.flags.intersects(FunctionFlags::OPT_NONE | FunctionFlags::NAKED | FunctionFlags::COROUTINE)
        || function.body.needs.contains(Needs::BUILTIN_SETJMP)
}

fn split_allocas(function: &mut Function, context: &Context<'_>) -> Result<()> {
    for _ in 0..MAX_SPLITS {
        if !builds(&SPLIT, function, context)? {
            break;
        }
        run(&[PROMOTE, COMBINE, FLOW, DEAD_CODE], function, context)?;
    }
    Ok(())
}

/// If any guard goes, `after` runs: the real calls may have been all that kept some locals in memory.
fn drop_guards(after: &[Pass], function: &mut Function, context: &Context<'_>) -> Result<()> {
    if context.symbols.guards() == Guards::Everywhere || !builds(&GUARDS, function, context)? {
        return Ok(());
    }
    run(after, function, context)
}

fn run(passes: &[Pass], function: &mut Function, context: &Context<'_>) -> Result<()> {
    passes.iter().try_for_each(|pass| pass.run(function, context))
}

/// Runs a pass, and tells whether it made any value.
fn builds(pass: &Pass, function: &mut Function, context: &Context<'_>) -> Result<bool> {
    let before = function.body.values().len();
    pass.run(function, context)?;
    Ok(function.body.values().len() > before)
}
