//! What tiers need done to a function: counting in the first, and using the counts in the second.
//!
//! The first tier [instruments](instrument) a function. It then counts its branches, and through [`HOOK`] its loop
//! turns, in a block of memory of its own: [`Symbol::State`](hotlink_ir::Symbol::State). The top tier decodes the
//! function again and [annotates](annotate) it with those counts.
//!
//! A loop that is already running cannot wait for the next call. So the hook may answer with a *continuation*: the same
//! function, optimised, but [starting at that loop](continue_at). First-tier code passes it the live values and the
//! address of its allocas, and returns what it returns.
//!
//! No table goes from one tier to the other. Each works out the same layout from the same [prepared](prepare) body.

mod continuation;
mod counters;
mod forecast;
mod handover;
mod instrument;
mod locals;

use hotlink_ir::{Function, Needs, Result};

pub use continuation::continue_at;
pub use continuation::exits::{EXIT_WORD, Exits, RENEW, WORDS_WITH_EXITS};
pub use counters::{CALLS_OFFSET, IndirectCall, annotate, calls_counted};
pub use forecast::likely_callees;
pub use instrument::{HOOK, Thresholds, instrument};

use crate::pass::lower_early;
use crate::{Context, Pass};

/// The one optimisation that saves the first tier more time than it takes.
pub const FORWARD_LOCALS: Pass = Pass { name: "forward-locals", needs: Needs::empty(), transform: locals::forward };

/// Gives a verified function the values and the control flow that both tiers count on, by running the passes that change
/// those or that tie a function to its own frame or block numbers.
pub fn prepare(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let early = Needs::COROUTINES
        | Needs::ALWAYS_INLINE
        | Needs::INDIRECT_BRANCHES
        | Needs::BUILTIN_SETJMP
        | Needs::DYNAMIC_ALLOCAS;
    FORWARD_LOCALS.run(function, context)?;
    if !function.body.needs.intersects(early) {
        return Ok(());
    }
    lower_early(early | Needs::CONSTANT_EXPRESSIONS, function, context)
}
