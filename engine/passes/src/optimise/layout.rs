//! Marks the blocks that seldom run, and the way that each branch mostly goes, for the code generator to lay out.
//!
//! Counts decide where there are any. Otherwise a block is cold if it is only reached by unlikely edges or by
//! unwinding, or if it is bound for a call of a `cold` function or for one that does not return.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, Flags, Function, Op, Result};

use super::graph::{self, exit};
use crate::Context;

/// A block that runs less than once in this many calls is cold.
const RARE: u64 = 200;

pub(super) fn run(function: &mut Function, _: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let order = graph::reachable(body);
    let (doomed, expected) = (bound_for_cold_code(body, &order), reached_by_likely_edges(body, &order));
    let calls = body.heat(Block::ENTRY).unwrap_or(0);
    for &block in &order[1..] {
        let is_cold = match body.heat(block) {
            Some(heat) => heat <= calls / RARE,
            None => !expected[block] || (doomed[block] && !doomed[Block::ENTRY]),
        };
        if is_cold {
            body.mark_cold(block);
        }
    }
    for &block in &order {
        if let (Op::CondBr { then, otherwise, .. }, Some(branch)) = (exit(body, block), body.terminator(block))
            && let Some(hint) = bias(body, block, then, otherwise)
        {
            body[branch].flags = hint;
        }
    }
    Ok(())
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

/// The hint for a branch, if it clearly prefers one way.
fn bias(body: &Body, block: Block, then: Block, otherwise: Block) -> Option<Flags> {
    let prefers_then = match (body.heat(block), body.heat(then), body.heat(otherwise)) {
        _ if body.is_cold(then) != body.is_cold(otherwise) => body.is_cold(otherwise),
        // A successor's count includes its other predecessors', so only a low one says anything.
        (Some(all), Some(taken), _) if taken < all / 3 => false,
        (Some(all), _, Some(other)) if other < all / 3 => true,
        _ => return None,
    };
    Some(if prefers_then { Flags::LIKELY } else { Flags::UNLIKELY })
}
