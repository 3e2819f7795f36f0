//! Cleans up control flow: decides branches, skips blocks that only branch on, and merges straight lines.

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{Block, Body, Builder, Flags, Function, IntPredicate, List, Op, Result, Type, Value, cfg};
use rustc_hash::FxHashMap;

use super::graph::{self, Fuel, exit};
use crate::Context;
use crate::edit::{before_terminator, count_uses, phi_entries, phi_op};

/// A block with more phis is not merged into the next, since they are searched.
const MAX_MERGED_PHIS: usize = 32;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let order = cfg::keep_reachable(body);
    skip_empty_blocks(body, &order);
    let mut builder = Builder::new(body, context.types);
    order.iter().rev().for_each(|&block| decide_branch(&mut builder, block));
    let order = graph::settle(body);
    merge_lines(body, &order);
    let order = cfg::keep_reachable(body);
    if merge_phi_blocks(body, &order) {
        cfg::keep_reachable(body);
    }
    Ok(())
}

/// Redirects the edges to blocks that hold only a branch, where no phi has to learn of it.
fn skip_empty_blocks(body: &mut Body, order: &[Block]) {
    let mut onward = SecondaryMap::<Block, Option<Block>>::new();
    for &block in order.iter().rev() {
        if let (&[_], Op::Br(next)) = (&body[block][..], exit(body, block))
            && body.phis(next).is_empty()
        {
            onward[block] = onward[next].or(Some(next));
        }
    }
    redirect(body, order, &onward);
}

/// Sends the edges of each `br` and `switch` where `onward` says. The targets of an `indirectbr` are known by number.
fn redirect(body: &mut Body, order: &[Block], onward: &SecondaryMap<Block, Option<Block>>) {
    for &block in order {
        if let Some(terminator) = body.terminator(block).filter(|_| is_redirectable(exit(body, block))) {
            body.map_successors(terminator, |target| onward[target].unwrap_or(target));
        }
    }
}

fn is_redirectable(branch: Op) -> bool {
    matches!(branch, Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. })
}

fn is_dead_end(body: &Body, block: Block) -> bool {
    body[block].len() == 1 && matches!(exit(body, block), Op::Unreachable)
}

/// Gives `block` a simpler terminator if there is one. It loses edges, and gains none.
fn decide_branch(builder: &mut Builder<'_>, block: Block) {
    let body = &mut *builder.body;
    let Some(terminator) = body.terminator(block) else { return };
    let branch = body.op(terminator);
    let decided = graph::selector(branch).and_then(|value| graph::destination(body, branch, body.bits(value)?));
    let simpler = match branch {
        _ if let Some(target) = decided => Op::Br(target),
        Op::CondBr { then, otherwise, .. } if then == otherwise || is_dead_end(body, otherwise) => Op::Br(then),
        Op::CondBr { then, otherwise, .. } if is_dead_end(body, then) => Op::Br(otherwise),
        Op::Br(target) if is_dead_end(body, target) => Op::Unreachable,
        Op::Switch { value, default, cases, targets } => {
            builder.line = body[terminator].line;
            let Some(simpler) = shrink_switch(builder, block, value, default, (cases, targets)) else { return };
            simpler
        }
        Op::Invoke { call, normal, .. } if body[terminator].flags.contains(Flags::NO_UNWIND) => {
            body[terminator].op = Op::Call(call);
            let onward = body.add_leaf(Op::Br(normal), Type::Void);
            return body[block].push(onward);
        }
        _ => return,
    };
    (builder.body[terminator].op, builder.body[terminator].flags) = (simpler, Flags::empty());
}

/// A `br` for a `switch` that has at most two ways to go.
fn shrink_switch(
    builder: &mut Builder<'_>,
    block: Block,
    value: Value,
    default: Block,
    (cases, targets): (List<Value>, List<Block>),
) -> Option<Op> {
    let body = &*builder.body;
    let otherwise = if is_dead_end(body, default) { body[targets].last().copied().unwrap_or(default) } else { default };
    let cases = body[cases].iter().copied().zip(body[targets].iter().copied());
    let mut others = cases.filter(|&(_, target)| target != otherwise && !is_dead_end(body, target));
    let Some((case, then)) = others.next() else { return Some(Op::Br(otherwise)) };
    others.next().is_none().then(|| {
        let condition = before_terminator(builder, block, |builder| builder.icmp(IntPredicate::Eq, value, case));
        Op::CondBr { condition, then, otherwise }
    })
}

/// Appends to each block those that follow it and nothing else.
fn merge_lines(body: &mut Body, order: &[Block]) {
    let mut edges = SecondaryMap::<Block, u32>::with_capacity(body.blocks().len());
    order.iter().for_each(|&block| body.for_each_successor(block, |target| edges[target] += 1));
    let mut heads = SecondaryMap::<Block, Option<Block>>::new();
    for &head in order {
        while let Op::Br(next) = exit(body, head)
            && edges[next] == 1
        {
            body[head].pop();
            for value in std::mem::take(&mut body[next]) {
                match body.op(value) {
                    Op::Phi { values, .. } => body.replace(value, body[values][0]),
                    _ => body[head].push(value),
                }
            }
            if body.heat(head).is_none() {
                body.set_heat(head, body.heat(next));
            }
            heads[next] = Some(head);
        }
    }
    if !heads.is_empty() {
        order.iter().for_each(|&block| cfg::edit_incoming(body, block, |from| heads[from].or(Some(from))));
        body.resolve_aliases();
    }
}

/// Merges each block that only passes values to the phis of the next into that block, as nested `&&` and inlined
/// returns leave them. The phis then show where each value comes from. Tells whether there was any.
fn merge_phi_blocks(body: &mut Body, order: &[Block]) -> bool {
    let passes_on = |body: &Body, block| match exit(body, block) {
        Op::Br(next) if block != Block::ENTRY && body.phis(block).len() + 1 == body[block].len() => Some(next),
        _ => None,
    };
    if !order.iter().any(|&block| passes_on(body, block).is_some()) {
        return false;
    }
    let (predecessors, uses) = (Predecessors::new(body), count_uses(body));
    let (headers, mut fuel) = (graph::loop_headers(body, order), Fuel::for_body(body));
    let mut onward = SecondaryMap::<Block, Option<Block>>::new();
    // A block takes part in one merge, which keeps `predecessors` true where it is asked.
    let mut is_taken = SecondaryMap::<Block, bool>::new();
    let mut leads_to = SecondaryMap::<Block, Option<Block>>::new();
    for &join in order.iter().rev() {
        if headers[join] || onward[join].is_some() || body.phis(join).is_empty() {
            continue;
        }
        predecessors[join].iter().for_each(|&from| leads_to[from] = Some(join));
        let passed = passed_phis(body, join);
        let (mut found, edge_cost) = (false, body.phis(join).len() * Fuel::PHI_ENTRY);
        for &block in &predecessors[join] {
            let is_free = |&from: &Block| leads_to[from] != Some(join) && is_redirectable(exit(body, from));
            let only_passed = |&phi: &Value| passed.get(&(block, phi)) == Some(&uses[phi]);
            if passes_on(body, block).is_some()
                && body[block].len() <= MAX_MERGED_PHIS
                && !headers[block]
                && !is_taken[block]
                && (predecessors[block].len() == 1 || !body.phis(block).is_empty())
                && predecessors[block].iter().all(is_free)
                && body.phis(block).iter().all(only_passed)
                && fuel.spend((predecessors[block].len() - 1) * edge_cost).is_some()
            {
                predecessors[block].iter().for_each(|&from| (leads_to[from], is_taken[from]) = (Some(join), true));
                (onward[block], found) = (Some(join), true);
            }
        }
        if found {
            expand_phis(body, join, &predecessors, &onward);
        }
    }
    redirect(body, order, &onward);
    !onward.is_empty()
}

/// How many of the phis of `join` take each other phi from each block.
fn passed_phis(body: &Body, join: Block) -> FxHashMap<(Block, Value), u32> {
    let mut passed = FxHashMap::default();
    for &phi in body.phis(join) {
        let Op::Phi { values, blocks } = body.op(phi) else { continue };
        for (&value, &from) in body[values].iter().zip(&body[blocks]) {
            if matches!(body[value].op, Op::Phi { .. }) {
                *passed.entry((from, value)).or_default() += 1;
            }
        }
    }
    passed
}

/// Replaces each entry that the phis of `join` have for a skipped block by entries for that block's predecessors.
fn expand_phis(body: &mut Body, join: Block, predecessors: &Predecessors, onward: &SecondaryMap<Block, Option<Block>>) {
    for phi in body.phis(join).to_vec() {
        let mut entries = Vec::new();
        for (value, from) in phi_entries(body, phi) {
            match onward[from] {
                None => entries.push((value, from)),
                Some(_) if body.phis(from).contains(&value) => entries.extend(phi_entries(body, value)),
                Some(_) => entries.extend(predecessors[from].iter().map(|&earlier| (value, earlier))),
            }
        }
        body[phi].op = phi_op(body, &entries);
    }
}
