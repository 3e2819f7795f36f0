//! Tells which addresses of a function no other code can come to see.
//!
//! A frame finishes in its own body, so an object that stays in its frame is never read by new code.

use hotlink_ir::{Body, CastOp, Intrinsic, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The `alloca`s that are only loaded from and stored to, with the addresses inside them.
pub(super) fn confined_addresses(body: &Body) -> FxHashSet<Value> {
    let slots = derived(body, |value| matches!(body.op(value), Op::Alloca { .. }));
    let mut escaped = FxHashSet::default();
    for value in body.blocks().flat_map(|block| &body[block]).copied().filter(|value| !slots.contains_key(value)) {
        let mut harmless = accessed_by(body, value);
        body.for_each_operand(value, |operand| {
            if harmless.take_if(|address| *address == operand).is_none() {
                escaped.extend(slots.get(&operand).copied());
            }
        });
    }
    slots.into_iter().filter(|(_, slot)| !escaped.contains(slot)).map(|(address, _)| address).collect()
}

/// The addresses that `is_object` picks and those inside them, each with its object. One that is computed from a later
/// value is left out.
pub(super) fn derived(body: &Body, is_object: impl Fn(Value) -> bool) -> FxHashMap<Value, Value> {
    let mut objects = FxHashMap::default();
    for value in body.values() {
        let object = match body.op(value) {
            Op::Offset { base, .. } | Op::Index { base, .. } | Op::Cast(CastOp::Bitcast, base) => {
                objects.get(&base).copied()
            }
            _ => is_object(value).then_some(value),
        };
        objects.extend(object.map(|object| (value, object)));
    }
    objects
}

/// The address that an instruction uses without passing it, or a copy of its object, on.
fn accessed_by(body: &Body, instruction: Value) -> Option<Value> {
    use Intrinsic::*;
    match body.op(instruction) {
        Op::Load { address, .. } | Op::Store { address, .. } => Some(address),
        Op::Intrinsic { id: Memcpy | Memmove | Memset | LifetimeStart | LifetimeEnd, args } => {
            body[args].first().copied()
        }
        _ => None,
    }
}
