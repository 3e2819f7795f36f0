//! Removes the instructions that nothing with an effect depends on.
//!
//! A write to an `alloca` counts as an effect only if the `alloca` is used in some other way as well.

use cranelift_entity::EntityRef;
use hotlink_ir::{Body, Function, Op, Result, Value, cfg};

use super::alias::Origins;
use super::effects::{Transfer, is_plain_access, is_removable, marked_object};
use super::groups::Groups;
use crate::Context;

pub(super) fn run(function: &mut Function, _: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let order = cfg::keep_reachable(body);
    let origins = Origins::new(body, &order);
    let (mut writes, mut wanted) = (Groups::new(body.values().len()), Vec::new());
    for &value in order.iter().flat_map(|&block| &body[block]) {
        match written_address(body, value).map(|address| origins.of(address)) {
            Some(object) if matches!(body[object].op, Op::Alloca { .. }) => writes.add(object, value),
            _ if is_removable(body, value) => {}
            _ => wanted.push(value),
        }
    }
    let mut live = vec![false; body.values().len()];
    wanted.iter().for_each(|value| live[value.index()] = true);
    while let Some(value) = wanted.pop() {
        let mut want = |needed: Value| {
            if !std::mem::replace(&mut live[needed.index()], true) {
                wanted.push(needed);
            }
        };
        body.for_each_operand(value, &mut want);
        writes.get(value).for_each(want);
    }
    order.iter().for_each(|&block| body[block].retain(|value| live[value.index()]));
    Ok(())
}

/// The address of the only thing that `value` changes.
fn written_address(body: &Body, value: Value) -> Option<Value> {
    match body.op(value) {
        Op::Store { address, .. } if is_plain_access(body, value) => Some(address),
        _ => marked_object(body, value).or_else(|| Some(Transfer::of(body, value)?.to)),
    }
}
