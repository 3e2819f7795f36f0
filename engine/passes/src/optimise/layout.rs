//! Marks the blocks that seldom run, and the successor that should follow each branch, for the code generator to lay out.
//!
//! Counts decide where there are any. Otherwise a block is cold if it is only reached by unlikely edges or by
//! unwinding, or if it is bound for a call of a `cold` function or for one that does not return.
//! A loop is kept in one piece, which is also how the register allocator recognises it.

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{Block, Body, Flags, Function, Op, Result, cfg};

use super::graph::{self, exit};
use super::loops;
use crate::Context;

/// A block is cold if it runs less than once for this many runs of the function, or of the branch that leads to it.
const RARE: u64 = 100;
/// A `switch` with this many cases is taken for the dispatch of an interpreter.
const MANY_CASES: usize = 16;

pub(super) fn run(function: &mut Function, _: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let order = cfg::keep_reachable(body);
    let predecessors = Predecessors::new(body);
    let depths = loops::depths(&predecessors, &order);
    let (doomed, expected) = (bound_for_cold_code(body, &order), reached_by_likely_edges(body, &order));
    for &block in &order[1..] {
        let is_cold = match body.heat(block) {
            Some(heat) => is_rare(body, block, heat, &predecessors[block], &depths),
            None => !expected[block] || (doomed[block] && !doomed[Block::ENTRY]),
        };
        if is_cold {
            body.mark_cold(block);
        }
    }
    for &block in &order {
        if let (Op::CondBr { then, otherwise, .. }, Some(branch)) = (exit(body, block), body.terminator(block)) {
            let leaves = |target| depths[target] < depths[block];
            let prefers_then = match (body.is_cold(then), body.is_cold(otherwise), leaves(then), leaves(otherwise)) {
                (true, false, ..) => Some(false),
                (false, true, ..) | (.., false, true) => Some(true),
                (.., true, false) => Some(false),
                _ => prefers_by_heat(body, block, then, otherwise),
            };
            if let Some(prefers_then) = prefers_then {
                body[branch].flags = if prefers_then { Flags::LIKELY } else { Flags::UNLIKELY };
            }
        }
    }
    mark_calls_aside(body, &order, &predecessors, &depths);
    Ok(())
}

/// Marks the calls on the cold detours of hot loops.
fn mark_calls_aside(body: &mut Body, order: &[Block], predecessors: &Predecessors, depths: &SecondaryMap<Block, u32>) {
    // `None` until a block has been judged, as the source of a back edge has not.
    let mut is_aside = SecondaryMap::<Block, Option<bool>>::new();
    let calls_in_loop =
        |&&block: &&Block| depths[block] > 0 && body[block].iter().any(|&it| body[it].op.call().is_some());
    let busiest_call = order.iter().filter(calls_in_loop).filter_map(|&block| body.heat(block)).max().unwrap_or(0);
    for &block in order {
        // An interpreter's cases take turns at being hot, and if some make calls its registers are given up anyway.
        let has_phases = |from: Block| {
            matches!(exit(body, from), Op::Switch { cases, .. } if cases.len() >= MANY_CASES)
                && body.heat(from).is_some_and(|heat| busiest_call > heat / RARE)
        };
        let branches_off = |from: Block| !body.is_cold(from) && depths[from] > 0 && !has_phases(from);
        let leads_aside = |&from: &Block| is_aside[from].is_none_or(|aside| aside || branches_off(from));
        let aside = body.is_cold(block) && depths[block] > 0 && predecessors[block].iter().all(leads_aside);
        is_aside[block] = Some(aside);
        for position in (0..body[block].len()).filter(|_| aside) {
            let value = body[block][position];
            if let Op::Call(_) = body[value].op {
                body[value].flags |= Flags::ASIDE;
            }
        }
    }
}

/// Whether a block that has run `heat` times is cold. Those before it in reverse postorder have been judged.
fn is_rare(body: &Body, block: Block, heat: u64, sources: &[Block], depths: &SecondaryMap<Block, u32>) -> bool {
    let is_dwarfed_by = |other| heat <= body.heat(other).unwrap_or(0) / RARE;
    // Leaving a long loop is rare too, but what follows it need not be.
    let is_side_road = |&from: &Block| {
        body.is_cold(from) && heat / 2 <= body.heat(from).unwrap_or(0)
            || (matches!(exit(body, from), Op::CondBr { .. }) && depths[from] == depths[block] && is_dwarfed_by(from))
    };
    is_dwarfed_by(Block::ENTRY) || sources.iter().all(is_side_road)
}

fn bound_for_cold_code(body: &Body, order: &[Block]) -> SecondaryMap<Block, bool> {
    let mut doomed = SecondaryMap::new();
    for &block in order.iter().rev() {
        let mut always = !matches!(exit(body, block), Op::Ret(_));
        body.for_each_successor(block, |next| always &= doomed[next]);
        doomed[block] = always || body[block].iter().any(|&value| body[value].flags.contains(Flags::COLD));
    }
    doomed
}

/// A loop's header counts as reached, since a loop that seldom starts may still run for long.
fn reached_by_likely_edges(body: &Body, order: &[Block]) -> SecondaryMap<Block, bool> {
    let mut expected = graph::loop_headers(body, order);
    expected[Block::ENTRY] = true;
    for &block in order {
        let flags = body.terminator(block).map_or(Flags::empty(), |branch| body[branch].flags);
        match exit(body, block) {
            _ if !expected[block] => {}
            Op::CondBr { then, .. } if flags.contains(Flags::LIKELY) => expected[then] = true,
            Op::CondBr { otherwise, .. } if flags.contains(Flags::UNLIKELY) => expected[otherwise] = true,
            Op::Invoke { normal, .. } => expected[normal] = true,
            _ => body.for_each_successor(block, |next| expected[next] = true),
        }
    }
    expected
}

/// A successor's count includes what its other predecessors bring, so only a low one says anything.
fn prefers_by_heat(body: &Body, block: Block, then: Block, otherwise: Block) -> Option<bool> {
    let half = body.heat(block)? / 2;
    let is_low = |target| body.heat(target).is_some_and(|heat| heat < half);
    (is_low(then) != is_low(otherwise)).then(|| is_low(otherwise))
}
