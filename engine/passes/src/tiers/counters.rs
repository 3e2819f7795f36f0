//! Which blocks get a counter, and how the counts of the others follow from those.
//!
//! The state is an array of 32-bit words: two that belong to the engine, the counters, and then the samples of each
//! indirect call. Counters are not atomic, and a call may never return, so the sums are estimates.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, Constant, Function, Op, Value, cfg};

/// The engine's pointer comes first, and then the count of calls.
pub(super) const CALLS: u32 = 2;
/// Where in the state that count is, in bytes. Counting calls is left to the engine.
pub const CALLS_OFFSET: usize = CALLS as usize * 4;
/// How many of its latest targets an indirect call keeps. A power of two.
pub(super) const SAMPLES: u32 = 4;
/// An indirect call has a counter, a word of padding and its samples.
pub(super) const WORDS_PER_CALL: u32 = 2 + 2 * SAMPLES;

/// The most instructions of a block that is not worth a counter.
const MAX_DETOUR: usize = 6;

/// Where some recent calls through a pointer went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectCall {
    /// The `call` or `invoke`.
    pub site: Value,
    /// The latest targets; 0 where there has been none.
    pub targets: [u64; SAMPLES as usize],
}

pub(super) struct Layout {
    /// The reachable blocks, in reverse postorder.
    pub(super) order: Vec<Block>,
    blocks: SecondaryMap<Block, Facts>,
    /// Each indirect call, with its first word.
    pub(super) indirect_calls: Vec<(Value, u32)>,
    pub(super) words: u32,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    position: u32,
    incoming: u32,
    is_loop_header: bool,
    counter: Option<u32>,
}

/// How a block's count is shared among its edges.
enum Split {
    /// All of it goes here.
    All(Block),
    /// The first has a counter and no other way in, and the second gets the rest.
    Measured(Block, Block),
    /// Both ways do little and meet again, so it is not worth knowing which is taken.
    Even(Block, Block),
    Unknown,
}

impl Layout {
    /// Empties the unreachable blocks, and lays out the rest.
    pub(super) fn of(body: &mut Body) -> Self {
        let order = cfg::keep_reachable(body);
        let blocks = SecondaryMap::with_capacity(body.blocks().len());
        let mut layout = Self { order: Vec::new(), blocks, indirect_calls: Vec::new(), words: CALLS };
        (0..).zip(&order).for_each(|(position, &block)| layout.blocks[block].position = position);
        for &block in &order {
            body.for_each_successor(block, |successor| {
                let goes_back = layout.blocks[successor].position <= layout.blocks[block].position;
                let facts = &mut layout.blocks[successor];
                (facts.incoming, facts.is_loop_header) = (facts.incoming + 1, facts.is_loop_header || goes_back);
            });
        }
        layout.count(Block::ENTRY);
        for &block in &order {
            if layout.is_loop_header(block) {
                layout.count(block);
            }
            match layout.split(body, block) {
                Split::All(_) | Split::Even(..) => {}
                Split::Measured(measured, _) => layout.count(measured),
                Split::Unknown => body.for_each_successor(block, |to| {
                    if !is_dead_end(body, to) {
                        layout.count(to);
                    }
                }),
            }
        }
        layout.words = layout.words.next_multiple_of(2);
        for &site in order.iter().flat_map(|&block| &body[block]).filter(|&&value| is_indirect_call(body, value)) {
            layout.indirect_calls.push((site, layout.words));
            layout.words += WORDS_PER_CALL;
        }
        Self { order, ..layout }
    }

    fn count(&mut self, block: Block) {
        if self.blocks[block].counter.is_none() {
            self.blocks[block].counter = Some(self.words);
            self.words += 1;
        }
    }

    /// Whether the code itself has nothing to count.
    pub(super) fn counts_only_calls(&self) -> bool {
        self.indirect_calls.is_empty() && self.order[1..].iter().all(|&block| self.counter(block).is_none())
    }

    /// The word that counts a block, if it has one.
    pub(super) fn counter(&self, block: Block) -> Option<u32> {
        self.blocks[block].counter
    }

    /// Every cycle has such a block, also an irreducible one.
    pub(super) fn is_loop_header(&self, block: Block) -> bool {
        self.blocks[block].is_loop_header
    }

    /// Exceptions, panics and aborts are taken not to happen, which spares most counters in C++ and Rust.
    fn split(&self, body: &Body, block: Block) -> Split {
        match body.terminator(block).map(|last| body.op(last)) {
            Some(Op::Br(only) | Op::Invoke { normal: only, .. }) => Split::All(only),
            Some(Op::CondBr { then, otherwise, .. }) => {
                let ways = [(then, otherwise), (otherwise, then)];
                if let Some((_, other)) = ways.into_iter().find(|&(way, _)| is_dead_end(body, way)) {
                    return Split::All(other);
                }
                if after_detour(body, then) == after_detour(body, otherwise) {
                    return Split::Even(then, otherwise);
                }
                let private = ways.into_iter().find(|&(way, _)| self.blocks[way].incoming == 1);
                private.map_or(Split::Unknown, |(way, other)| Split::Measured(way, other))
            }
            _ => Split::Unknown,
        }
    }
}

/// Where control is after `block` if that is a few instructions without a call, and otherwise `block` itself.
fn after_detour(body: &Body, block: Block) -> Block {
    match body.terminator(block).map(|last| body.op(last)) {
        Some(Op::Br(next))
            if body[block].len() <= MAX_DETOUR && body[block].iter().all(|&it| body[it].op.call().is_none()) =>
        {
            next
        }
        _ => block,
    }
}

fn is_dead_end(body: &Body, block: Block) -> bool {
    body.terminator(block).is_some_and(|last| matches!(body[last].op, Op::Unreachable))
}

fn is_indirect_call(body: &Body, value: Value) -> bool {
    body[value].op.call().is_some_and(|call| !matches!(body[call.callee].op, Op::Const(Constant::Address { .. })))
}

/// How many calls a copy of a function's state has counted.
pub fn calls_counted(state: &[u32]) -> u32 {
    state.get(CALLS as usize).copied().unwrap_or(0)
}

/// Sets the [heat](Body::heat) of each block of a [prepared](super::prepare) function from a copy of its state, and
/// gives the samples of its indirect calls. A state of another size changes nothing.
pub fn annotate(function: &mut Function, state: &[u32]) -> Vec<IndirectCall> {
    let body = &mut function.body;
    let layout = Layout::of(body);
    if state.len() != layout.words as usize {
        return Vec::new();
    }
    let counted = |block| layout.counter(block).map(|word| u64::from(state[word as usize]));
    let mut inflow = SecondaryMap::<Block, u64>::with_capacity(body.blocks().len());
    for &block in &layout.order {
        let heat = counted(block).unwrap_or(inflow[block]);
        body.set_heat(block, Some(heat));
        match layout.split(body, block) {
            Split::All(to) => inflow[to] = inflow[to].saturating_add(heat),
            Split::Measured(measured, rest) => {
                inflow[rest] = inflow[rest].saturating_add(heat.saturating_sub(counted(measured).unwrap_or(0)));
            }
            Split::Even(first, second) => {
                inflow[first] = inflow[first].saturating_add(heat.div_ceil(2));
                inflow[second] = inflow[second].saturating_add((heat / 2).max(heat.min(1)));
            }
            Split::Unknown => {}
        }
    }
    let sample = |word: usize| u64::from(state[word]) | u64::from(state[word + 1]) << 32;
    let targets = |first: u32| std::array::from_fn(|index| sample(first as usize + 2 + 2 * index));
    layout.indirect_calls.iter().map(|&(site, first)| IndirectCall { site, targets: targets(first) }).collect()
}
