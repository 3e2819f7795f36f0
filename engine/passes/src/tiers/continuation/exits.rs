//! Ways out of the loops of optimised code, for a frame that outlives what that code has inlined.
//!
//! Such a frame is right, since its guards make real calls, but slow. So the header of a loop tests a word of the state,
//! and while that is set it asks [`RENEW`] for a fresh continuation. It hands over just what counting code would: the
//! live values in a buffer, and the allocas in one frame.
//!
//! Whether the program holds an alloca's address only shows after inlining. One that it does not hold is copied to
//! the frame on the way out, and can be registers until then. The others are [moved](Exits::settle) there for good.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{
    Align, Block, Body, Builder, Flags, Function, IntPredicate, Op, Param, Result, Symbol, Type, Value, cfg,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::allocas::{self, Home};
use super::{Start, no_such_loop};
use crate::Context;
use crate::edit::{copy_memory, instructions, move_edges};
use crate::optimise::{clear_word, is_guard_word, tidy};
use crate::tiers::counters::Layout;

use crate::tiers::handover::{Handover, WORD, go_on_in, hand_over};

/// The function that a loop calls while its exit is open: `ptr (ptr state, i32 loop)`, which does not unwind. It gives the
/// loop's [continuation](super::continue_at), or null.
pub const RENEW: &str = "__hotlink_renew";
/// The 32-bit word of the state that opens the exits. The guards' word comes before it, and a pointer of the engine's
/// after it.
pub const EXIT_WORD: usize = 1;
/// How many words of state code with exits has.
pub const WORDS_WITH_EXITS: u32 = 4;

/// Each exit has its own stores, so only the hottest loops get one.
const MAX_EXITS: usize = 16;
/// A loop that passes a guard less often than once in this many turns is better off without the test.
const TURNS_PER_GUARD: u64 = 8;
/// A function that is no continuation must find room for the frame on its own stack.
const MAX_OWN_FRAME: u64 = 64 << 10;

/// The exits of a function that is being optimised. No value may be renumbered until they are settled.
#[derive(Default)]
pub struct Exits {
    /// Outer loops come first.
    list: Vec<Exit>,
    /// The alloca that is the frame, unless the function is a continuation.
    own_frame: Option<Value>,
}

struct Exit {
    /// The load of the [`EXIT_WORD`].
    word: Value,
    /// The allocas that it copies to the frame, with their offsets.
    allocas: Vec<(Value, u64)>,
}

/// What all exits of a function share.
struct Handing<'a> {
    handover: &'a Handover,
    buffer: Value,
    own_frame: Option<Value>,
    result: Param,
}

impl Exits {
    /// Gives the loops of a [prepared](crate::tiers::prepare) function exits. With an `entry`, it also does what
    /// [`continue_at`](super::continue_at) does.
    pub fn add(function: &mut Function, context: &Context<'_>, entry: Option<u32>) -> Result<Self> {
        let (types, layout) = (context.types, Layout::of(&mut function.body));
        let handover = Handover::of(function, &layout, types);
        let Some(handover) = handover.filter(|it| entry.is_some() || it.frame_size <= MAX_OWN_FRAME) else {
            return if entry.is_some() { Err(no_such_loop()) } else { Ok(Self::default()) };
        };
        let (result, body) = (types[function.signature].result, &mut function.body);
        let start = entry.map(|header| Start::new(body, types, &handover, Block::from_u32(header))).transpose()?;
        let headers = choose_loops(body, &layout, start.as_ref(), |it| handover.buffer(body, types, it).is_some());
        if headers.is_empty() && start.is_none() {
            return Ok(Self::default());
        }
        let alive = allocas::alive_at(body, types, &handover, &headers);
        let homes = start.iter().flat_map(|start| &start.homes);
        let inherited: FxHashSet<Value> =
            homes.filter(|it| matches!(it.1, Home::Inherited(_))).map(|it| it.0).collect();

        let mut builder = Builder::new(body, types);
        let own_frame = start.is_none().then(|| builder.temporary(handover.frame_size, handover.frame_align));
        let buffer = start.as_ref().map_or_else(|| builder.temporary(handover.buffer_size, WORD), |start| start.buffer);
        let handing = Handing { handover: &handover, buffer, own_frame, result };
        let add = |(header, mut allocas): (Block, Vec<(Value, u64)>)| {
            allocas.retain(|(alloca, _)| !inherited.contains(alloca));
            Exit { word: handing.add_exit(&mut builder, header, &allocas), allocas }
        };
        let mut list: Vec<Exit> = headers.into_iter().zip(alive).map(add).collect();
        body.place_temporaries();
        if let Some(start) = start {
            let moved = start.apply(function, types);
            let allocas = list.iter_mut().flat_map(|exit| &mut exit.allocas);
            allocas.filter(|it| it.0 == Value::param(0)).for_each(|it| it.0 = moved);
        }
        Ok(Self { list, own_frame })
    }

    /// Once calls are inlined, drops the exits of the loops that seldom meet a guard, and moves to the frame each alloca
    /// that the others cannot just copy.
    pub fn settle(self, function: &mut Function, context: &Context<'_>) -> Result<()> {
        if self.list.is_empty() {
            return Ok(());
        }
        let body = &mut function.body;
        let mut blocks = SecondaryMap::<Value, Option<Block>>::new();
        for block in cfg::reverse_postorder(body) {
            body[block].iter().for_each(|&value| blocks[value] = Some(block));
        }
        let (predecessors, mut outer, mut handed) = (Predecessors::new(body), Vec::new(), FxHashMap::default());
        for (exit, header) in self.list.iter().filter_map(|exit| Some((exit, blocks[exit.word]?))) {
            if meets_guards(body, &predecessors, header, &outer) {
                handed.extend(exit.allocas.iter().copied());
            } else {
                clear_word(&mut Builder::new(body, context.types), exit.word);
            }
            outer.push(header);
        }
        tidy(function, context)?;
        let body = &mut function.body;
        let in_memory = body[Block::ENTRY].iter().filter_map(|alloca| Some((*alloca, *handed.get(alloca)?)));
        let held = allocas::escaping(body, in_memory.collect());
        if !held.is_empty() {
            move_to_frame(&mut Builder::new(body, context.types), self.own_frame, &held);
        }
        Ok(())
    }
}

/// The headers of the loops that get an exit, in reverse postorder.
fn choose_loops(body: &Body, layout: &Layout, start: Option<&Start>, resumes: impl Fn(Block) -> bool) -> Vec<Block> {
    if !instructions(body).any(|value| body[value].op.call().is_some()) {
        return Vec::new();
    }
    let may_run = |&(_, header): &(usize, Block)| layout.is_loop_header(header) && body.heat(header) != Some(0);
    let mut loops: Vec<_> = layout.order.iter().copied().enumerate().filter(may_run).collect();
    loops.sort_by_key(|&(_, it)| (start.is_none_or(|start| start.header != it), Reverse(body.heat(it).unwrap_or(!0))));
    let mut loops: Vec<_> = loops.into_iter().take(MAX_EXITS).filter(|&(_, header)| resumes(header)).collect();
    loops.sort_unstable();
    loops.into_iter().map(|(_, header)| header).collect()
}

impl Handing<'_> {
    /// Puts the test at the start of `header`, and gives its load.
    fn add_exit(&self, builder: &mut Builder<'_>, header: Block, allocas: &[(Value, u64)]) -> Value {
        let live = self.handover.buffer(builder.body, builder.types, header).unwrap_or_default();
        let rest = split_after_phis(builder.body, header);
        let [ask, leave] = [(); 2].map(|()| builder.body.add_block());
        [ask, leave].into_iter().for_each(|block| builder.body.mark_cold(block));

        builder.switch_to(header);
        let state = builder.address(Symbol::State);
        let load = Op::Load { address: builder.offset(state, 4 * EXIT_WORD as i64), align: Align::ONE, ordering: None };
        let word = builder.push_with(load, Type::I32, Flags::VOLATILE);
        let is_open = builder.icmp_with(IntPredicate::Ne, word, 0);
        builder.push_with(Op::CondBr { condition: is_open, then: ask, otherwise: rest }, Type::Void, Flags::UNLIKELY);

        builder.switch_to(ask);
        let number = builder.bits(Type::I32, header.as_u32().into());
        let continuation = builder.call_library(RENEW, &[state, number], Type::Ptr);
        builder.body[continuation].flags |= Flags::READ_ONLY;
        let is_ready = builder.icmp_with(IntPredicate::Ne, continuation, 0);
        builder.cond_br(is_ready, leave, rest);

        builder.switch_to(leave);
        for (value, offset) in live {
            hand_over(builder, self.buffer, value, offset);
        }
        self.copy_to_frame(builder, allocas);
        go_on_in(builder, continuation, self.buffer, self.result, self.call_flags());
        word
    }

    fn copy_to_frame(&self, builder: &mut Builder<'_>, allocas: &[(Value, u64)]) {
        self.own_frame.into_iter().for_each(|frame| _ = builder.store(frame, self.buffer, WORD));
        let frame = self.own_frame.unwrap_or_else(|| builder.load(Type::Ptr, self.buffer, WORD));
        for &(alloca, offset) in allocas {
            if let Op::Alloca { size, .. } = builder.body.op(alloca) {
                let place = builder.offset(frame, offset as i64);
                copy_memory(builder, place, alloca, size, false);
            }
        }
    }

    /// One continuation gives way to the next, so that the stack does not grow with each replacement.
    fn call_flags(&self) -> Flags {
        let is_plain = matches!(self.result.ty, Type::Void | Type::Ptr | Type::Int(..=64) | Type::F32 | Type::F64);
        if self.own_frame.is_none() && is_plain { Flags::MUST_TAIL } else { Flags::NO_INLINE }
    }
}

/// Moves all but the phis of `block` to a new one.
fn split_after_phis(body: &mut Body, block: Block) -> Block {
    let (rest, phis) = (body.add_block(), body.phis(block).len());
    body.inherit_heat(rest, block);
    move_edges(body, block, Some(rest));
    body[rest] = body[block].split_off(phis);
    rest
}

/// Whether guards are often passed on the ways from `header` back to it that avoids the `outer` headers.
fn meets_guards(body: &Body, predecessors: &Predecessors, header: Block, outer: &[Block]) -> bool {
    let search = |step: &dyn Fn(Block, &mut Vec<Block>)| {
        let (mut seen, mut pending) = (SecondaryMap::<Block, bool>::new(), Vec::new());
        step(header, &mut pending);
        while let Some(block) = pending.pop() {
            if !outer.contains(&block) && !std::mem::replace(&mut seen[block], true) {
                step(block, &mut pending);
            }
        }
        seen
    };
    let after = search(&|block, pending| body.for_each_successor(block, |next| pending.push(next)));
    let before = search(&|block, pending| pending.extend(&predecessors[block]));
    let guards = |block: Block| body[block].iter().filter(|&&value| is_guard_word(body, value)).count() as u64;
    let turns = body.heat(header).unwrap_or(0).max(1);
    let passes = |block: Block| guards(block).saturating_mul(body.heat(block).unwrap_or(turns));
    let passed = body.blocks().filter(|&it| after[it] && before[it]).map(passes).fold(0, u64::saturating_add);
    passed.saturating_mul(TURNS_PER_GUARD) >= turns
}

/// What copies such an alloca to or from the frame then copies it onto itself.
fn move_to_frame(builder: &mut Builder<'_>, own_frame: Option<Value>, allocas: &[(Value, u64)]) {
    let moved: FxHashSet<Value> = allocas.iter().map(|&(alloca, _)| alloca).collect();
    let stale = allocas::markers_of(builder.body, allocas);
    for block in builder.body.blocks() {
        builder.body[block].retain(|it| !moved.contains(it) && !stale.contains(it) && Some(*it) != own_frame);
    }
    let rest = std::mem::take(&mut builder.body[Block::ENTRY]);
    builder.switch_to(Block::ENTRY);
    own_frame.into_iter().for_each(|frame| builder.place(frame));
    let frame = own_frame.unwrap_or_else(|| builder.load(Type::Ptr, Value::param(0), WORD));
    for &(alloca, offset) in allocas {
        let place = builder.offset(frame, offset as i64);
        builder.body.replace(alloca, place);
    }
    builder.body[Block::ENTRY].extend(rest);
    builder.body.resolve_aliases();
}
