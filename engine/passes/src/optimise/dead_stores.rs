//! Removes each store whose bytes are written again in the same block, or cease to exist, before anything reads them.

use hotlink_ir::{Body, Function, Intrinsic, Op, Result, Types, Value, cfg};
use smallvec::SmallVec;

use super::alias::{Aliases, Location};
use super::effects::{Transfer, is_plain_access};
use crate::Context;
use crate::edit::retain;

/// How many later writes are kept in mind.
const MAX_PENDING: usize = 16;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let order = cfg::keep_reachable(body);
    let aliases = Aliases::new(body, &context.types[function.signature], context, &order);
    for &block in &order {
        let mut overwritten = SmallVec::<[Location; MAX_PENDING]>::new();
        body[block].reverse();
        retain(body, block, |body, value| {
            let target =
                overwrites(body, context.types, value).map(|(to, size)| aliases.location(body, to, Some(size)));
            let is_marker = matches!(body[value].op, Op::Intrinsic { id: Intrinsic::LifetimeEnd, .. });
            if !is_marker && target.is_some_and(|target| overwritten.iter().any(|later| later.covers(&target))) {
                return false;
            }
            if overwritten.len() == MAX_PENDING && target.is_some() {
                overwritten.remove(0);
            }
            overwritten.extend(target);
            overwritten.retain(|later| !aliases.may_observe(body, value, later));
            true
        });
        body[block].reverse();
    }
    Ok(())
}

/// The address and the size of what `value` leaves nothing of.
fn overwrites(body: &Body, types: &Types, value: Value) -> Option<(Value, u64)> {
    match body.op(value) {
        Op::Store { address, value: stored, .. } if is_plain_access(body, value) && body.ty(stored).bits() > 0 => {
            Some((address, types.store_size(body.ty(stored))))
        }
        Op::Intrinsic { id: Intrinsic::LifetimeEnd, args } => match body.op(body[args][0]) {
            Op::Alloca { size, count: None, .. } => Some((body[args][0], size)),
            _ => None,
        },
        _ => Transfer::of(body, value).and_then(|transfer| Some((transfer.to, body.bits(transfer.length)?))),
    }
}
