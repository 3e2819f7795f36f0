//! Turns a branch round a few cheap instructions into `select`s, unless the processor would predict it well.

use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{Block, Body, Builder, Flags, Function, Op, Result, Type, Value, cfg};
use smallvec::SmallVec;

use super::effects::is_cheap_to_speculate;
use super::evaluate::same;
use super::graph::{self, exit};
use crate::Context;
use crate::edit::before_terminator;

/// How many instructions, `select`s included, may take a branch's place.
const MAX_COST: usize = 4;
/// Phis are searched, so a join may have only so many predecessors and phis.
const MAX_SEARCHED: usize = 16;
/// A way that is taken less than once in this many times is predictable.
const RARE: u64 = 16;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let order = cfg::keep_reachable(body);
    let predecessors = Predecessors::new(body);
    let mut builder = Builder::new(body, context.types);
    for &head in order.iter().rev() {
        if let Some(diamond) = Diamond::at(builder.body, &predecessors, head) {
            diamond.flatten(&mut builder);
        }
    }
    graph::settle(body);
    Ok(())
}

/// A branch whose two ways meet again at once.
struct Diamond {
    head: Block,
    condition: Value,
    /// The last block of each way: one of its own, or the head.
    arms: [Block; 2],
    join: Block,
    /// Each phi of the join, with its value for each way.
    choices: SmallVec<[(Value, Value, Value); 4]>,
}

impl Diamond {
    fn at(body: &Body, predecessors: &Predecessors, head: Block) -> Option<Self> {
        let Op::CondBr { condition, then, otherwise } = exit(body, head) else { return None };
        let follow = |start: Block| match exit(body, start) {
            Op::Br(next) if predecessors[start].len() == 1 && body[start].len() <= MAX_COST => (start, next),
            _ => (head, start),
        };
        let ((first, join), (second, other_join)) = (follow(then), follow(otherwise));
        let is_wide = predecessors[join].len() > MAX_SEARCHED
            || body[join].get(MAX_SEARCHED).is_some_and(|&it| matches!(body[it].op, Op::Phi { .. }));
        if join != other_join || first == second || is_wide {
            return None;
        }
        let choice =
            |&phi: &Value| Some((phi, graph::incoming(body, phi, first)?, graph::incoming(body, phi, second)?));
        let choices = body.phis(join).iter().map(choice).collect::<Option<_>>()?;
        Some(Self { head, condition, arms: [first, second], join, choices }).filter(|diamond| diamond.pays(body))
    }

    fn speculated(&self, body: &Body) -> SmallVec<[Value; 8]> {
        let own = self.arms.iter().filter(|&&arm| arm != self.head);
        own.flat_map(|&arm| &body[arm][..body[arm].len() - 1]).copied().collect()
    }

    fn pays(&self, body: &Body) -> bool {
        let speculated = self.speculated(body);
        let selects = || self.choices.iter().filter(|&&(_, a, b)| !same(body, a, b));
        // Cranelift selects floats with a branch on x86-64.
        let is_word = |&(phi, ..): &(Value, Value, Value)| matches!(body.ty(phi), Type::Int(..=64) | Type::Ptr);
        let cost = speculated.len() + selects().count();
        cost <= MAX_COST
            && speculated.iter().all(|&value| is_cheap_to_speculate(body, value))
            && selects().all(is_word)
            && (speculated.is_empty() && cost <= 1 || !self.is_predictable(body))
    }

    fn is_predictable(&self, body: &Body) -> bool {
        let arm = if self.arms[0] == self.head { self.arms[1] } else { self.arms[0] };
        match (body.heat(self.head), body.heat(arm)) {
            (Some(all @ 1..), Some(taken)) => taken.min(all.saturating_sub(taken)) < all.div_ceil(RARE),
            _ => {
                body.terminator(self.head).is_some_and(|it| body[it].flags.intersects(Flags::LIKELY | Flags::UNLIKELY))
            }
        }
    }

    /// The arms are left for [`graph::settle`].
    fn flatten(self, builder: &mut Builder<'_>) {
        let Some(terminator) = builder.body.terminator(self.head) else { return };
        builder.line = builder.body[terminator].line;
        before_terminator(builder, self.head, |builder| {
            self.speculated(builder.body).into_iter().for_each(|value| builder.place(value));
            for &(phi, a, b) in &self.choices {
                let chosen = if same(builder.body, a, b) { a } else { builder.select(self.condition, a, b) };
                let Op::Phi { values, blocks } = builder.body.op(phi) else { continue };
                for entry in 0..values.len() {
                    if self.arms.contains(&builder.body[blocks][entry]) {
                        (builder.body[values][entry], builder.body[blocks][entry]) = (chosen, self.head);
                    }
                }
            }
        });
        (builder.body[terminator].op, builder.body[terminator].flags) = (Op::Br(self.join), Flags::empty());
    }
}
