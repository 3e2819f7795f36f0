//! Guesses, from the shape of a function alone, which functions it will call.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, GlobalId, Op, Symbol, cfg};
use smallvec::SmallVec;

use crate::edit::landing_pad;

/// The share of a way that fails.
const FAILURE: f32 = 1e-4;
/// What passing a function to another says about its being called.
const CALLBACK: f32 = 0.3;

/// Each symbol that is called or passed, once, with the chance that the program will call it if it is a function.
pub fn likely_callees(body: &Body) -> Vec<(GlobalId, f32)> {
    let order = cfg::reverse_postorder(body);
    let shares = shares_of_calls(body, &order);
    let mut callees = Vec::new();
    for &block in order.iter().filter(|&&block| shares[block] > FAILURE) {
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

/// The share of the function's calls that reach each block, if branches are fair, loops turn and end, and little fails.
fn shares_of_calls(body: &Body, order: &[Block]) -> SecondaryMap<Block, f32> {
    let mut facts = SecondaryMap::<Block, Facts>::with_capacity(body.blocks().len());
    order.iter().enumerate().for_each(|(position, &block)| facts[block].position = position as u32);
    for &block in order.iter().rev() {
        let mut can_succeed = body.terminator(block).is_some_and(|last| matches!(body[last].op, Op::Ret(_)));
        body.for_each_successor(block, |to| {
            facts[to].is_loop_header |= facts[to].position <= facts[block].position;
            can_succeed |= !facts[to].is_failure;
        });
        facts[block].is_failure = !can_succeed || body.is_cold(block) || landing_pad(body, block).is_some();
    }
    let mut shares = SecondaryMap::<Block, f32>::with_capacity(body.blocks().len());
    shares[Block::ENTRY] = 1.0;
    for &block in order {
        let (mut onward, mut has_choice) = (SmallVec::<[Block; 4]>::new(), false);
        body.for_each_successor(block, |to| {
            has_choice |= !facts[to].is_failure;
            onward.extend((facts[to].position > facts[block].position).then_some(to));
        });
        let is_avoided = |to: Block| facts[to].is_failure && (has_choice || landing_pad(body, to).is_some());
        let ways = match onward.iter().filter(|&&to| !is_avoided(to)).count() {
            2 if facts[block].is_loop_header => 1,
            ways => ways.max(1),
        };
        for to in onward {
            let share = shares[block] * if is_avoided(to) { FAILURE } else { 1.0 / ways as f32 };
            shares[to] = (shares[to] + share).min(1.0);
        }
    }
    shares
}

#[derive(Clone, Copy, Default)]
struct Facts {
    position: u32,
    is_loop_header: bool,
    /// Whether it is cold, handles an exception, or only leads to such blocks and to dead ends.
    is_failure: bool,
}
