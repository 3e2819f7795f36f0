//! Adds the first tier's counters, and the ways out of its loops into their continuations.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{
    Align, BinaryOp, Block, Builder, Flags, Function, IntPredicate, Op, Param, Result, Rewritten, Symbol, Type, Value,
    rewrite,
};

use super::counters::{Layout, SAMPLES};
use super::handover::{Handover, WORD, go_on_in, hand_over};
use crate::Context;
use crate::edit::{lifetime_marker, params};

/// The function that instrumented code calls at each turn of a loop: `ptr (ptr state, i32 word, i32 loop)`, which does
/// not unwind. A call costs half as much to compile as counting and testing in line.
///
/// It counts the turn in that word of the state. `loop` is the number of the header block of a loop that can be
/// resumed, and otherwise 0. The result is that loop's [continuation](super::continue_at), or null. The first eight
/// bytes of the state are the engine's to fill.
pub const HOOK: &str = "__hotlink_tier_up";

const COUNTER: Align = Align::covering(4);

/// When a function is hot. Each number is rounded up to a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thresholds {
    /// After this many calls: by default 512.
    pub calls: u32,
    /// After this many turns of one of its loops: by default 4,096.
    pub loop_turns: u32,
}

impl Thresholds {
    /// The bits that are all clear in a count each time that it passes a multiple of `threshold`.
    #[doc(hidden)]
    pub fn mask(threshold: u32) -> u32 {
        threshold.checked_next_power_of_two().unwrap_or(0).wrapping_sub(1)
    }
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { calls: 512, loop_turns: 4096 }
    }
}

/// Instruments a [prepared](super::prepare) function, and gives the size of its state in 32-bit words.
pub fn instrument(function: &mut Function, context: &Context<'_>) -> Result<u32> {
    let layout = Layout::of(&mut function.body);
    if layout.counts_only_calls() {
        return Ok(layout.words);
    }
    let handover = Handover::of(function, &layout, context.types);
    let result = context.types[function.signature].result;
    let body = &mut function.body;
    // The first instruction of each counted block that a counter can go before.
    let mut probes = SecondaryMap::<Value, Option<Block>>::with_capacity(body.values().len());
    for &block in layout.order.iter().filter(|&&block| layout.counter(block).is_some()) {
        let is_header =
            |value: &&Value| matches!(body[**value].op, Op::Phi { .. } | Op::LandingPad { .. } | Op::Alloca { .. });
        if let Some(&first) = body[block].iter().find(|value| !is_header(value)) {
            probes[first] = Some(block);
        }
    }
    let mut builder = Builder::new(body, context.types);
    let (mut state, mut calls) = (builder.address(Symbol::State), layout.indirect_calls.iter().peekable());
    let mut ways_out = handover.map(|handover| WaysOut::new(&mut builder, handover));
    rewrite(body, context.types, |builder, value| {
        ways_out.iter_mut().for_each(|ways_out| ways_out.store_shared(builder, value));
        if let Some(block) = probes[value] {
            // One address in a register costs less to compile than a relocation for each counter.
            if block == Block::ENTRY {
                state = builder.push(Op::Freeze(state), Type::Ptr);
            } else {
                probe(builder, state, block, &layout, ways_out.as_mut());
            }
        }
        if let Some(&(_, word)) = calls.next_if(|&&(site, _)| site == value) {
            sample_target(builder, state, word, value);
        }
        Ok(ways_out.as_mut().map_or(Rewritten::Keep, |ways_out| ways_out.move_to_frame(builder, value)))
    })?;
    if let Some(ways_out) = ways_out {
        ways_out.finish(&mut Builder::new(body, context.types), result);
    }
    Ok(layout.words)
}

fn probe(builder: &mut Builder<'_>, state: Value, block: Block, layout: &Layout, ways_out: Option<&mut WaysOut>) {
    let Some(word) = layout.counter(block) else { return };
    if !layout.is_loop_header(block) {
        increment(builder, state, word);
        return;
    }
    let exit =
        ways_out.and_then(|ways_out| Some((ways_out.handover.buffer(builder.body, builder.types, block)?, ways_out)));
    let number = builder.bits(Type::I32, exit.as_ref().map_or(0, |_| block.as_u32().into()));
    let word = builder.bits(Type::I32, word.into());
    let continuation = builder.call_library(HOOK, &[state, word, number], Type::Ptr);
    if let Some((values, ways_out)) = exit {
        let rest = builder.body.add_block();
        ways_out.leave(builder, continuation, &values, rest);
        builder.switch_to(rest);
    }
}

fn cold_block(builder: &mut Builder<'_>) -> Block {
    let block = builder.body.add_block();
    builder.body.mark_cold(block);
    block
}

fn increment(builder: &mut Builder<'_>, state: Value, word: u32) -> Value {
    let counter = builder.offset(state, i64::from(word) * 4);
    let count = builder.load(Type::I32, counter, COUNTER);
    let count = builder.binary_with(BinaryOp::Add, count, 1);
    builder.store(count, counter, COUNTER);
    count
}

fn sample_target(builder: &mut Builder<'_>, state: Value, word: u32, site: Value) {
    let Some(call) = builder.body.op(site).call() else { return };
    let count = increment(builder, state, word);
    let position = builder.binary_with(BinaryOp::And, count, (SAMPLES - 1).into());
    let samples = builder.offset(state, i64::from(word + 2) * 4);
    let sample = builder.index(samples, position, 8);
    builder.store(call.callee, sample, WORD);
}

/// The ways out of the loops of counting code, which share one call. Optimised code has [`Exits`](super::Exits).
struct WaysOut {
    handover: Handover,
    /// All allocas as one, so that one address tells a continuation where each is.
    frame: Option<Value>,
    buffer: Value,
    allocas_moved: usize,
    call: Option<Block>,
    continuations: Vec<(Value, Block)>,
    /// The shared values that are defined and not yet stored.
    unstored: Vec<Value>,
}

impl WaysOut {
    fn new(builder: &mut Builder<'_>, handover: Handover) -> Self {
        let frame =
            (!handover.allocas.is_empty()).then(|| builder.temporary(handover.frame_size, handover.frame_align));
        let buffer = builder.temporary(handover.buffer_size, WORD);
        let unstored = params(builder.body).filter(|&param| handover.shared_offset(param).is_some()).collect();
        Self { handover, frame, buffer, allocas_moved: 0, call: None, continuations: Vec::new(), unstored }
    }

    /// Stores the shared values that are defined before the instruction `next`, if something can go there.
    fn store_shared(&mut self, builder: &mut Builder<'_>, next: Value) {
        if !self.unstored.is_empty() && !matches!(builder.body[next].op, Op::Phi { .. } | Op::LandingPad { .. }) {
            for value in self.unstored.drain(..) {
                hand_over(builder, self.buffer, value, self.handover.shared_offset(value).unwrap_or(0));
            }
        }
        self.unstored.extend(self.handover.shared_offset(next).map(|_| next));
    }

    fn move_to_frame(&mut self, builder: &mut Builder<'_>, value: Value) -> Rewritten {
        match (self.frame, self.handover.allocas.get(self.allocas_moved)) {
            (Some(frame), Some(&(alloca, offset))) if alloca == value => {
                self.allocas_moved += 1;
                builder.body.set_op(value, Op::Offset { base: frame, bytes: offset as i64 });
                Rewritten::Keep
            }
            _ if lifetime_marker(builder.body, value).is_some() => Rewritten::Remove,
            _ => Rewritten::Keep,
        }
    }

    fn leave(&mut self, builder: &mut Builder<'_>, continuation: Value, values: &[(Value, i64)], otherwise: Block) {
        let call = *self.call.get_or_insert_with(|| cold_block(builder));
        let (is_missing, save) = (builder.icmp_with(IntPredicate::Eq, continuation, 0), cold_block(builder));
        // Registers are allocated for the second target first, so what it stores need not outlive the later loops.
        builder.cond_br(is_missing, otherwise, save);
        builder.switch_to(save);
        for &(value, offset) in values.iter().filter(|&&(value, _)| self.handover.shared_offset(value).is_none()) {
            hand_over(builder, self.buffer, value, offset);
        }
        builder.br(call);
        self.continuations.push((continuation, save));
    }

    fn finish(self, builder: &mut Builder<'_>, result: Param) {
        let Some(call) = self.call else { return };
        builder.switch_to(call);
        let continuation = builder.phi(Type::Ptr, &self.continuations);
        if let Some(frame) = self.frame {
            builder.store(frame, self.buffer, WORD);
        }
        go_on_in(builder, continuation, self.buffer, result, Flags::empty());
    }
}
