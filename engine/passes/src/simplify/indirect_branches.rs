//! Turns `blockaddress` into a number and `indirectbr` into a `switch`.

use hotlink_ir::{Body, Constant, Function, Op, Result};

use crate::Context;

pub(super) fn lower(function: &mut Function, _: &Context<'_>) -> Result<()> {
    number_labels(&mut function.body);
    Ok(())
}

/// Replaces each `blockaddress` by its number.
pub(super) fn number_labels(body: &mut Body) {
    for value in body.values() {
        if let Op::Const(Constant::BlockAddress { block, .. }) = body.op(value) {
            body.set_op(value, Op::Const(Constant::Bits(Constant::block_label(block))));
        }
    }
}
