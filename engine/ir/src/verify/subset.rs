//! Checks that a valid function is in the simplified subset: [`is_native`] for each instruction, and what that cannot
//! tell from the instruction alone.

use cranelift_entity::EntityRef;

use super::{Check, require};
use crate::subset::{is_native, machine_code};
use crate::{Block, Body, Constant, Op, Value};

pub(super) fn check(body: &Body) -> Check {
    // Instructions are checked where they stand, and constants at their first use.
    let mut seen = vec![false; body.values().len()];
    body.blocks().flat_map(|block| &body[block]).for_each(|value| seen[value.index()] = true);
    let mut operands = Vec::new();
    for block in body.blocks() {
        for &value in &body[block] {
            require(is_native(body, value) && is_allowed(body, block, value), "this is not in the simplified subset")
                .map_err(|fault| fault.at(value))?;
            body.for_each_operand(value, |operand| operands.push(operand));
            while let Some(operand) = operands.pop() {
                if !std::mem::replace(&mut seen[operand.index()], true) {
                    require(is_plain(body, operand), "the simplified subset has no such constant")
                        .map_err(|fault| fault.at(value))?;
                    body.for_each_operand(operand, |member| operands.push(member));
                }
            }
        }
    }
    Ok(())
}

fn is_allowed(body: &Body, block: Block, value: Value) -> bool {
    match body.op(value) {
        Op::Alloca { .. } => block == Block::ENTRY,
        Op::Asm { text, .. } => machine_code(&body[text]).is_some(),
        _ => true,
    }
}

fn is_plain(body: &Body, value: Value) -> bool {
    match body.op(value) {
        Op::Const(constant) => !matches!(constant, Constant::BlockAddress { .. }),
        op => matches!(op, Op::Param(_)),
    }
}
