//! Guesses, from the shape of a function alone, which functions it will call.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, GlobalId, Symbol, cfg};
use smallvec::SmallVec;

use super::counters::is_dead_end;

/// What passing a function to another says about its being called.
const CALLBACK: f32 = 0.3;

/// Each symbol that is called or passed, once, with the chance that the program will call it if it is a function.
pub fn likely_callees(body: &Body) -> Vec<(GlobalId, f32)> {
    let order = cfg::reverse_postorder(body);
    let shares = shares_of_calls(body, &order);
    let mut callees = Vec::new();
    for &block in order.iter().filter(|&&block| shares[block] > 0.0) {
        for call in body[block].iter().filter_map(|&value| body.op(value).call()) {
            let arguments = body[call.args].iter().map(|&argument| (argument, CALLBACK));
            for (address, weight) in arguments.chain([(call.callee, 1.0)]) {
                if let Some(Symbol::Global(id)) = body.symbol_at(address) {
                    callees.push((id, shares[block] * weight));
                }
            }
        }
    }
    callees.sort_by_key(|&(id, _)| id);
    // A function is mostly called many times, so a rare way is taken at least once more often than its share suggests.
    let chance = |calls: &[(GlobalId, f32)]| calls.iter().map(|&(_, share)| share).sum::<f32>().min(1.0).cbrt();
    callees.chunk_by(|a, b| a.0 == b.0).map(|calls| (calls[0].0, chance(calls))).collect()
}

/// The share of the function's calls that reach each block, if branches are fair, loops turn and end, and nothing fails.
fn shares_of_calls(body: &Body, order: &[Block]) -> SecondaryMap<Block, f32> {
    let mut positions = SecondaryMap::<Block, usize>::with_capacity(body.blocks().len());
    order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    let mut is_loop_header = SecondaryMap::<Block, bool>::with_capacity(body.blocks().len());
    for &block in order {
        body.for_each_successor(block, |to| is_loop_header[to] |= positions[to] <= positions[block]);
    }
    let mut shares = SecondaryMap::<Block, f32>::with_capacity(body.blocks().len());
    shares[Block::ENTRY] = 1.0;
    for &block in order {
        let mut onward = SmallVec::<[Block; 4]>::new();
        body.for_each_successor(block, |to| onward.extend((positions[to] > positions[block]).then_some(to)));
        if onward.len() > 1 {
            onward.retain(|&mut to| !is_dead_end(body, to));
        }
        let ways = if is_loop_header[block] && onward.len() == 2 { 1 } else { onward.len() };
        for to in onward {
            shares[to] = (shares[to] + shares[block] / ways as f32).min(1.0);
        }
    }
    shares
}
