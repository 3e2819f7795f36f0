//! Decides where a continuation keeps each alloca.
//!
//! An alloca whose address anything may hold has to stay in the first tier's frame. But only one of the continuation's
//! own can become registers, and unoptimised input keeps every variable in one.

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::{DominatorTree, Predecessors};
use hotlink_ir::{Block, Body, Builder, Flags, Intrinsic, Needs, Op, Type, Types, Value, cfg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents;
use crate::edit::{copy_memory, instructions, lifetime_marker, retain};
use crate::tiers::handover::{Handover, WORD};

/// A larger alloca would not become registers anyway.
const MAX_COPIED_SIZE: u64 = 256;
/// Bounds the search for lifetimes that reach the loop's header.
const STEPS_PER_VALUE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    /// At this offset in the first tier's frame.
    Inherited(u64),
    /// In the continuation's frame, starting as a copy of what is at this offset in the first tier's.
    Copied(u64),
    /// In the continuation's frame: it holds nothing yet.
    Fresh,
}

/// How an alloca, and the pointers computed from it, are used.
#[derive(Default)]
struct Usage {
    escapes: bool,
    /// A pointer computed from it is handed over, or is merged with others.
    is_aliased: bool,
    /// The blocks that use it.
    blocks: Vec<Block>,
    /// The blocks that have a lifetime marker for it, with whether the last one there is a start.
    markers: FxHashMap<Block, bool>,
}

impl Usage {
    /// Whether it holds nothing at `header`, where nothing can have its address either.
    fn is_fresh_at(&self, body: &Body, dominators: &DominatorTree, header: Block, steps: &mut usize) -> bool {
        !self.is_aliased
            && self.blocks.iter().all(|&block| dominators.dominates(header, block))
            && is_dead_at(body, header, &self.markers, steps)
    }
}

pub(super) fn choose_homes(
    body: &Body,
    handover: &Handover,
    header: Block,
    live: &[(Value, i64)],
) -> Vec<(Value, Home)> {
    let (usages, dominators) =
        (survey(body, &handover.allocas, live), DominatorTree::new(body, &Predecessors::new(body)));
    let mut steps = STEPS_PER_VALUE * body.values().len();
    // After a `longjmp`, the first tier's code would go on with its own frame.
    let may_move = !body.needs.intersects(Needs::RETURNS_TWICE);
    let home = |(&(alloca, offset), usage): (&(Value, u64), &Usage)| {
        let is_small = matches!(body[alloca].op, Op::Alloca { size: ..=MAX_COPIED_SIZE, .. });
        let home = match usage {
            _ if !may_move || usage.is_aliased => Home::Inherited(offset),
            _ if usage.is_fresh_at(body, &dominators, header, &mut steps) => Home::Fresh,
            Usage { escapes: false, .. } if is_small => Home::Copied(offset),
            _ => Home::Inherited(offset),
        };
        (alloca, home)
    };
    handover.allocas.iter().zip(&usages).map(home).collect()
}

/// For each of `headers`, the allocas whose contents or address a continuation that starts there may need.
pub(super) fn alive_at(body: &Body, types: &Types, handover: &Handover, headers: &[Block]) -> Vec<Vec<(Value, u64)>> {
    let live: Vec<_> = headers.iter().filter_map(|&header| handover.buffer(body, types, header)).flatten().collect();
    let (usages, steps) = (survey(body, &handover.allocas, &live), STEPS_PER_VALUE * body.values().len());
    let dominators = DominatorTree::new(body, &Predecessors::new(body));
    let needed = contents::needed_at(body, types, &handover.allocas, steps);
    let alive = |&header: &Block| {
        let mut steps = steps;
        let is_alive = |&index: &usize| match &usages[index] {
            usage @ Usage { escapes: false, is_aliased: false, .. } => {
                needed[index].as_ref().is_none_or(|blocks| blocks.contains_key(&header))
                    && !is_dead_at(body, header, &usage.markers, &mut steps)
            }
            usage => !usage.is_fresh_at(body, &dominators, header, &mut steps),
        };
        (0..usages.len()).filter(is_alive).map(|index| handover.allocas[index]).collect()
    };
    headers.iter().map(alive).collect()
}

/// Those of `allocas` whose address anything may hold.
pub(super) fn escaping(body: &Body, allocas: Vec<(Value, u64)>) -> Vec<(Value, u64)> {
    let usages = survey(body, &allocas, &[]);
    allocas.into_iter().zip(usages).filter(|(_, usage)| usage.escapes).map(|(alloca, _)| alloca).collect()
}

/// The lifetime markers of `allocas`.
pub(super) fn markers_of(body: &Body, allocas: &[(Value, u64)]) -> FxHashSet<Value> {
    let owners = owners(body, allocas, &cfg::reverse_postorder(body));
    instructions(body).filter(|&it| lifetime_marker(body, it).is_some_and(|(of, _)| owners[of].is_some())).collect()
}

/// For each pointer that is computed from one of `allocas`, the position of that.
fn owners(body: &Body, allocas: &[(Value, u64)], order: &[Block]) -> SecondaryMap<Value, Option<usize>> {
    let mut owners = SecondaryMap::with_capacity(body.values().len());
    allocas.iter().enumerate().for_each(|(index, &(alloca, _))| owners[alloca] = Some(index));
    for &value in order.iter().flat_map(|&block| &body[block]) {
        if let Op::Offset { base, .. } | Op::Index { base, .. } = body.op(value) {
            owners[value] = owners[base];
        }
    }
    owners
}

fn survey(body: &Body, allocas: &[(Value, u64)], live: &[(Value, i64)]) -> Vec<Usage> {
    let mut usages: Vec<Usage> = allocas.iter().map(|_| Usage::default()).collect();
    let order = cfg::reverse_postorder(body);
    let owners = owners(body, allocas, &order);
    for &block in &order {
        for &user in &body[block] {
            body.for_each_operand(user, |operand| {
                let Some(usage) = owners[operand].map(|index| &mut usages[index]) else { return };
                usage.blocks.extend((usage.blocks.last() != Some(&block)).then_some(block));
                usage.escapes |= !only_accesses(body, user, operand);
                usage.is_aliased |= matches!(body[user].op, Op::Phi { .. } | Op::Select { .. } | Op::Freeze(_));
                usage.markers.extend(lifetime_marker(body, user).map(|(_, starts)| (block, starts)));
            });
        }
    }
    live.iter().filter_map(|&(value, _)| owners[value]).for_each(|index| usages[index].is_aliased = true);
    usages
}

/// Whether `user` leaves no trace of the address `pointer`.
fn only_accesses(body: &Body, user: Value, pointer: Value) -> bool {
    match body.op(user) {
        _ if body[user].flags.contains(Flags::VOLATILE) => false,
        Op::Load { .. } | Op::Offset { .. } | Op::Index { .. } => true,
        Op::Store { value, .. } => value != pointer,
        Op::Intrinsic { id: Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset, .. } => true,
        _ => lifetime_marker(body, user).is_some(),
    }
}

/// Whether an alloca has a lifetime, and no path leads from its start to `header` without its end.
fn is_dead_at(body: &Body, header: Block, markers: &FxHashMap<Block, bool>, steps: &mut usize) -> bool {
    let mut alive_at_end: Vec<Block> = markers.iter().filter(|&(_, &starts)| starts).map(|(&block, _)| block).collect();
    let mut entered = FxHashSet::default();
    while let Some(block) = alive_at_end.pop() {
        body.for_each_successor(block, |successor| {
            *steps = steps.saturating_sub(1);
            if entered.insert(successor) && !markers.contains_key(&successor) {
                alive_at_end.push(successor);
            }
        });
        if *steps == 0 || entered.contains(&header) {
            return false;
        }
    }
    !markers.is_empty()
}

/// Starts the new entry block with the allocas.
pub(super) fn rebuild(builder: &mut Builder<'_>, buffer: Value, homes: &[(Value, Home)]) {
    if homes.is_empty() {
        return;
    }
    homes.iter().filter(|(_, home)| !matches!(home, Home::Inherited(_))).for_each(|&(alloca, _)| builder.place(alloca));
    let frame = builder.load(Type::Ptr, buffer, WORD);
    for &(alloca, home) in homes {
        match (home, builder.body.op(alloca)) {
            (Home::Inherited(offset), _) => {
                let place = builder.offset(frame, offset as i64);
                builder.body.replace(alloca, place);
            }
            (Home::Copied(offset), Op::Alloca { size, .. }) => {
                let place = builder.offset(frame, offset as i64);
                copy_memory(builder, alloca, place, size, false);
            }
            _ => {}
        }
    }
}

/// Only a fresh alloca has the whole of its lifetime in the continuation.
pub(super) fn drop_stale_markers(body: &mut Body, homes: &[(Value, Home)]) {
    let fresh: FxHashSet<Value> =
        homes.iter().filter(|(_, home)| *home == Home::Fresh).map(|&(alloca, _)| alloca).collect();
    for block in body.blocks() {
        retain(body, block, |body, value| lifetime_marker(body, value).is_none_or(|(of, _)| fresh.contains(&of)));
    }
}
