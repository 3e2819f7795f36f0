//! The optimisations that Cranelift lacks.

use hotlink_ir::{Function, FunctionFlags, Needs, Result, cfg};

use crate::{Context, Pass};

pub(crate) const PASSES: &[Pass] = &[Pass { name: "clean-flow", needs: Needs::empty(), transform: clean_flow }];

fn clean_flow(function: &mut Function, _: &Context<'_>) -> Result<()> {
    let order = cfg::reverse_postorder(&function.body);
    cfg::clear_unreachable(&mut function.body, &order);
    Ok(())
}

/// Optimises a verified function, unless it is `optnone`. It comes before [`simplify`](crate::simplify).
pub fn optimise(function: &mut Function, context: &Context<'_>) -> Result<()> {
    tidy(function, context)
}

/// The cheap part of [`optimise`]: enough to judge a function's size, and to see what it calls.
pub fn tidy(function: &mut Function, context: &Context<'_>) -> Result<()> {
    if function.attributes.flags.contains(FunctionFlags::OPT_NONE) {
        return Ok(());
    }
    PASSES.iter().try_for_each(|pass| pass.run(function, context))
}
