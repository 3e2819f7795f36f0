//! Finds the calls that may be worth inlining, and says how large a callee each of them deserves.

use cranelift_entity::EntityRef;
use hotlink_ir::{Block, Body, Call, Flags, Function, FunctionFlags, Op, Value, cfg};
use rustc_hash::FxHashMap;

use super::Target;
use crate::tiers::IndirectCall;

/// A callee of this size is inlined wherever the call runs at all.
pub(super) const TINY: usize = 20;
/// The limit at a site that runs a fraction as often as the caller's hottest block, by that fraction's denominator.
const LIMITS_BY_HEAT: [(u64, usize); 2] = [(8, 120), (128, 60)];
/// The limit in a loop when there is no profile.
const LIMIT_IN_LOOP: usize = 60;
/// The limit for an `alwaysinline` callee that is still a call, because it can be replaced.
const LIMIT_IF_ASKED: usize = 500;
/// What an argument adds to a limit if it is a constant or the address of a local, as the callee then shrinks.
const ARGUMENT_BONUS: usize = 10;

/// A call, and what it is worth.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) call: Value,
    pub(super) target: Target,
    /// The size of the largest callee to inline there.
    pub(super) limit: usize,
    /// How often it runs, compared with the other sites.
    pub(super) weight: u64,
    pub(super) is_in_loop: bool,
}

/// The sites of `caller`. `observed` has the usual targets of its indirect calls.
pub(super) fn find(caller: &Function, observed: &FxHashMap<Value, u64>) -> Vec<Site> {
    let body = &caller.body;
    let hottest = body.blocks().filter_map(|block| body.heat(block)).max().unwrap_or(0);
    let mut sites = Vec::new();
    for (block, is_in_loop) in blocks_with_loop_marks(body) {
        let is_cold = body.is_cold(block) || body.heat(block).is_none() && is_exceptional(body, block);
        let (limit, weight) = match body.heat(block) {
            Some(heat) => {
                let row = LIMITS_BY_HEAT.iter().find(|(fraction, _)| heat.saturating_mul(*fraction) >= hottest);
                (row.map_or(TINY, |&(_, limit)| limit), heat)
            }
            None if is_in_loop => (LIMIT_IN_LOOP, (hottest / 8).max(8)),
            None => (TINY, 1),
        };
        for &value in &body[block] {
            let Some(call) = body[value].op.call() else { continue };
            let flags = body[value].flags;
            let target = body.symbol_at(call.callee).map(Target::Named);
            let Some(target) = target.or_else(|| observed.get(&value).copied().map(Target::Observed)) else { continue };
            if flags.intersects(Flags::NO_INLINE | Flags::MUST_TAIL | Flags::RETURNS_TWICE | Flags::NO_RETURN) {
                continue;
            }
            if !is_cold && !flags.contains(Flags::COLD) {
                let limit = if flags.contains(Flags::ALWAYS_INLINE) { LIMIT_IF_ASKED } else { limit };
                sites.push(Site { call: value, target, limit: adjusted(limit, caller, call), weight, is_in_loop });
            } else if body[call.args].iter().any(|&arg| is_local(body, arg)) {
                // A destructor in a landing pad would keep its object in memory on the paths that do run.
                sites.push(Site { call: value, target, limit: capped(TINY, caller, call), weight: 0, is_in_loop });
            }
        }
    }
    sites
}

fn adjusted(limit: usize, caller: &Function, call: Call) -> usize {
    let body = &caller.body;
    let helps = |&&arg: &&Value| matches!(body[arg].op, Op::Const(_)) || is_local(body, arg);
    capped(limit + ARGUMENT_BONUS * body[call.args].iter().filter(helps).take(3).count(), caller, call)
}

/// Applies the caller's wish to stay small.
fn capped(limit: usize, caller: &Function, call: Call) -> usize {
    match caller.attributes.flags {
        flags if flags.contains(FunctionFlags::MIN_SIZE) => limit.min(2 + call.args.len()),
        flags if flags.contains(FunctionFlags::OPT_SIZE) => limit.min(TINY),
        _ => limit,
    }
}

fn is_local(body: &Body, pointer: Value) -> bool {
    let base = if let Op::Offset { base, .. } = body[pointer].op { base } else { pointer };
    matches!(body[base].op, Op::Alloca { .. })
}

/// Whether the block handles an exception or ends the program.
fn is_exceptional(body: &Body, block: Block) -> bool {
    body[block].iter().any(|&value| matches!(body[value].op, Op::LandingPad { .. } | Op::Resume(_) | Op::Unreachable))
}

/// The reachable blocks, each with whether it lies between the two ends of an edge that leads back.
pub(super) fn blocks_with_loop_marks(body: &Body) -> impl Iterator<Item = (Block, bool)> {
    let order = cfg::reverse_postorder(body);
    let mut positions = vec![0; body.blocks().len()];
    order.iter().enumerate().for_each(|(position, block)| positions[block.index()] = position);
    let mut earliest_header = usize::MAX;
    order.into_iter().enumerate().rev().map(move |(position, block)| {
        body.for_each_successor(block, |to| earliest_header = earliest_header.min(positions[to.index()]));
        (block, earliest_header <= position)
    })
}

/// For each call at which at least three quarters of the samples agree, their address.
pub(super) fn dominant_targets(samples: &[IndirectCall]) -> FxHashMap<Value, u64> {
    let dominant = |&IndirectCall { site, targets }: &IndirectCall| {
        let share = |target: &u64| targets.iter().filter(|&other| other == target).count();
        let target = targets.iter().find(|&target| *target != 0 && 4 * share(target) >= 3 * targets.len())?;
        Some((site, *target))
    };
    samples.iter().filter_map(dominant).collect()
}
