//! A pass as something that has a name, is timed and can be run alone.

use hotlink_ir::{Function, Needs, Result};

use crate::{Context, optimise, simplify, tiers};

/// One lowering or optimisation.
#[derive(Debug)]
pub struct Pass {
    /// What the command line, `--time-passes` and the tests call it.
    pub name: &'static str,
    /// The flags that make a lowering run, and are cleared when it has. A pass without any always runs.
    pub(crate) needs: Needs,
    pub(crate) transform: fn(&mut Function, &Context<'_>) -> Result<()>,
}

impl Pass {
    /// Every pass: the optimisations, and then the lowerings in the order in which they run.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        optimise::PIPELINES.iter().chain(optimise::PASSES).chain([&tiers::FORWARD_LOCALS]).chain(simplify::PASSES)
    }

    /// The pass with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|pass| pass.name == name)
    }

    /// Runs this pass alone on a verified function, if the function needs it.
    pub fn run(&self, function: &mut Function, context: &Context<'_>) -> Result<()> {
        if !self.needs.is_empty() && !function.body.needs.intersects(self.needs) {
            return Ok(());
        }
        context.time(self.name, || (self.transform)(function, context))?;
        function.body.needs.remove(self.needs);
        Ok(())
    }
}

/// Runs the lowerings of these `needs` ahead of the others, in their usual order.
pub(crate) fn lower_early(needs: Needs, function: &mut Function, context: &Context<'_>) -> Result<()> {
    simplify::PASSES.iter().filter(|pass| pass.needs.intersects(needs)).try_for_each(|pass| pass.run(function, context))
}
