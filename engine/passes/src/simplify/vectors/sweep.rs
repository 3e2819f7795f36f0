//! Deletes what the lowering built and nothing came to use: parts, lanes and conversions that were looked through.

use cranelift_entity::EntityRef;
use hotlink_ir::{Body, Op, Value};

/// Values numbered from `old_values` on are the lowering's own.
pub(super) fn remove_unused(body: &mut Body, old_values: usize) {
    let mut used = vec![false; body.values().len()];
    let mut work = Vec::new();
    for block in body.blocks() {
        work.extend(body[block].iter().filter(|&&value| !is_removable(body, value, old_values)));
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut used[Value::index(value)], true) {
                body.for_each_operand(value, |operand| {
                    if is_removable(body, operand, old_values) {
                        work.push(operand);
                    }
                });
            }
        }
    }
    for block in body.blocks() {
        body[block].retain(|value| used[value.index()]);
    }
}

fn is_removable(body: &Body, value: Value, old_values: usize) -> bool {
    match body.op(value) {
        Op::InsertElement { .. } | Op::Shuffle { .. } => true,
        Op::ExtractElement { .. } | Op::Cast(..) | Op::Binary(..) | Op::ICmp(..) | Op::Select { .. } => {
            value.index() >= old_values
        }
        Op::Phi { .. } | Op::Freeze(_) => value.index() >= old_values,
        _ => false,
    }
}
