//! Turns a function into one that starts in the middle of one of its loops.

mod allocas;
mod contents;
pub(super) mod exits;

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{Block, Body, Builder, Error, Flags, Function, Op, Result, Type, Types, Value, cfg};
use rustc_hash::{FxHashMap, FxHashSet};

use self::allocas::Home;
use super::counters::Layout;

use super::handover::{Handover, WORD, continuation_signature};
use crate::Context;
use crate::edit::{add_incoming, before_terminator, move_edges, replace_parameters, split_normal_edges};
use crate::spill::spill;

/// A value that an outer loop defines again has two definitions here, and needs phis all the way round that loop. More
/// of those than there are registers would be copied from one stack slot to another on every turn, so the rest stay in
/// memory.
const MAX_PROMOTED: usize = 12;

/// Makes a [prepared](super::prepare) function into the continuation of the loop that its instrumented form told the
/// [`HOOK`](super::HOOK) about. Its one parameter points to what that form hands over. Values and blocks that stay keep
/// their numbers.
pub fn continue_at(function: &mut Function, context: &Context<'_>, header: u32) -> Result<()> {
    let layout = Layout::of(&mut function.body);
    let handover = Handover::of(function, &layout, context.types).ok_or_else(no_such_loop)?;
    Start::new(&mut function.body, context.types, &handover, Block::from_u32(header))?.apply(function, context.types);
    Ok(())
}

fn no_such_loop() -> Error {
    Error::internal("no continuation can start at that block")
}

/// How a continuation starts.
struct Start {
    header: Block,
    /// The values that are handed over, with their offsets in the buffer.
    live: Vec<(Value, i64)>,
    homes: Vec<(Value, Home)>,
    /// The parameter must be the first value, so this takes that place at the very end.
    buffer: Value,
}

impl Start {
    fn new(body: &mut Body, types: &Types, handover: &Handover, header: Block) -> Result<Self> {
        let live = handover.buffer(body, types, header).ok_or_else(no_such_loop)?;
        forget_heat_beyond(body, header);
        body.debug.iter_mut().for_each(|debug| debug.map_values(|_| None));
        let homes = allocas::choose_homes(body, handover, header, &live);
        Ok(Self { header, live, homes, buffer: body.add_leaf(Op::Pending, Type::Ptr) })
    }

    /// Gives the new number of what was the first value.
    fn apply(self, function: &mut Function, types: &Types) -> Value {
        let (Self { header, live, homes, buffer }, body) = (self, &mut function.body);
        function.signature = continuation_signature(types, types[function.signature].result);
        move_edges(body, Block::ENTRY, None);
        body[Block::ENTRY].clear();
        body.set_heat(Block::ENTRY, body.heat(Block::ENTRY).map(|_| 1));
        let mut builder = Builder::new(body, types);
        builder.switch_to(Block::ENTRY);
        allocas::rebuild(&mut builder, buffer, &homes);
        let mut load = |&(value, offset): &(Value, i64)| {
            let place = builder.offset(buffer, offset);
            (value, builder.load(builder.ty(value), place, WORD))
        };
        let handed: Vec<(Value, Value)> = live.iter().map(&mut load).collect();
        repeat_offsets(builder.body, &handed);
        builder.br(header);
        reconnect(&mut builder, header, &handed);
        allocas::drop_stale_markers(body, &homes);
        replace_parameters(function, buffer)
    }
}

/// What follows a loop has not had its turn yet, so a count of zero says nothing about it. Nor does it about a
/// loop that was first reached in optimised code.
fn forget_heat_beyond(body: &mut Body, header: Block) {
    let predecessors = Predecessors::new(body);
    let mut leads_back = SecondaryMap::<Block, bool>::new();
    let mut pending = Vec::from_iter((body.heat(header) != Some(0)).then_some(header));
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut leads_back[block], true) {
            pending.extend(&predecessors[block]);
        }
    }
    for block in body.blocks().filter(|&block| !leads_back[block]) {
        body.set_heat(block, body.heat(block).filter(|&heat| heat != 0));
    }
}

/// Has each load and store add its own constant to a live pointer, rather than use a sum that is live too. LLVM hoists
/// such sums out of loops, and as values that are handed over they would each take a register.
fn repeat_offsets(body: &mut Body, handed: &[(Value, Value)]) {
    let live: FxHashSet<Value> = handed.iter().map(|&(value, _)| value).collect();
    for block in body.blocks() {
        for user in std::mem::take(&mut body[block]) {
            if let Op::Load { address, .. } | Op::Store { address, .. } = body.op(user)
                && matches!(body.op(address), Op::Offset { base, .. } if live.contains(&address) && live.contains(&base))
            {
                let again = body.add(body[address]);
                body[block].push(again);
                body.map_operands(user, |_, operand| if operand == address { again } else { operand });
            }
            body[block].push(user);
        }
    }
}

/// Gives the uses of each live value what was handed over, until the value is defined again in an outer loop.
fn reconnect(builder: &mut Builder<'_>, header: Block, handed: &[(Value, Value)]) {
    let body = &mut *builder.body;
    let (phis, others) = handed.split_at(body.phis(header).len());
    phis.iter().for_each(|&(phi, initial)| add_incoming(body, phi, initial, Block::ENTRY));
    let others: FxHashMap<Value, Value> = others.iter().copied().collect();
    split_normal_edges(body, |_, invoke| others.contains_key(&invoke));
    let order = cfg::keep_reachable(body);
    let instructions = order.iter().flat_map(|&block| &body[block]).copied();
    let redefined: FxHashSet<Value> = instructions.filter(|value| others.contains_key(value)).collect();
    let promoted = most_used(body, &order, &redefined);
    let mut slots = spill(builder, &order, Flags::empty(), |value, _| promoted.contains(&value));
    let stays = |value, _| redefined.contains(&value) && !promoted.contains(&value);
    slots.extend(spill(builder, &order, Flags::VOLATILE, stays));
    for &(value, initial) in &handed[phis.len()..] {
        match slots.get(&value) {
            Some(&(slot, align)) => {
                before_terminator(builder, Block::ENTRY, |builder| builder.store(initial, slot, align));
            }
            None if !redefined.contains(&value) => builder.body.replace(value, initial),
            None => {}
        }
    }
}

/// The [`MAX_PROMOTED`] of `values` whose uses run most often.
fn most_used(body: &Body, order: &[Block], values: &FxHashSet<Value>) -> FxHashSet<Value> {
    let mut uses: FxHashMap<Value, u64> = values.iter().map(|&value| (value, 0)).collect();
    for &block in order {
        let weight = body.heat(block).unwrap_or(0) + 1;
        let mut count = |operand| _ = uses.get_mut(&operand).map(|sum| *sum = sum.saturating_add(weight));
        body[block].iter().for_each(|&user| body.for_each_operand(user, &mut count));
    }
    let mut ranked: Vec<_> = uses.into_iter().map(|(value, sum)| (Reverse(sum), value)).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(MAX_PROMOTED).map(|(_, value)| value).collect()
}
