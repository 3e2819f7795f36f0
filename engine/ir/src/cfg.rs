//! Orders and edits of the control-flow graph.

use cranelift_entity::EntityRef;

use crate::{Block, Body, Op, Value};

/// The blocks that the entry reaches, each before all that it dominates. The first successor of a block tends to
/// follow it, which keeps the front end's layout.
pub fn reverse_postorder(body: &Body) -> Vec<Block> {
    let mut order = Vec::with_capacity(body.blocks().len());
    let mut seen = vec![false; body.blocks().len()];
    let mut stack: Vec<_> = body.blocks().take(1).map(|entry| (entry, false)).collect();
    while let Some((block, leaving)) = stack.pop() {
        if leaving {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.index()], true) {
            stack.push((block, true));
            body.for_each_successor(block, |successor| {
                if !seen[successor.index()] {
                    stack.push((successor, false));
                }
            });
        }
    }
    order.reverse();
    order
}

/// Empties the blocks that the entry does not reach, and gives the others in reverse postorder.
pub fn keep_reachable(body: &mut Body) -> Vec<Block> {
    let order = reverse_postorder(body);
    clear_unreachable(body, &order);
    order
}

/// Reduces each block that is not in `reachable` to `unreachable`, and takes it out of all phis. Blocks keep their
/// numbers, which `blockaddress` depends on.
pub fn clear_unreachable(body: &mut Body, reachable: &[Block]) {
    if reachable.len() == body.blocks().len() {
        return;
    }
    let mut live = vec![false; body.blocks().len()];
    reachable.iter().for_each(|block| live[block.index()] = true);
    for block in body.blocks() {
        if live[block.index()] {
            edit_incoming(body, block, |from| live[from.index()].then_some(from));
        } else if !matches!(body[block][..], [only] if matches!(body[only].op, Op::Unreachable)) {
            body[block] = vec![body.add_leaf(Op::Unreachable, crate::Type::Void)];
        }
    }
}

/// Renames the predecessors that the phis of `block` list, dropping the entries for which `edit` gives `None`.
pub fn edit_incoming(body: &mut Body, block: Block, edit: impl Fn(Block) -> Option<Block>) {
    for position in 0..body.phis(block).len() {
        edit_phi(body, body[block][position], &edit);
    }
}

/// The same for one phi.
#[inline]
pub fn edit_phi(body: &mut Body, phi: Value, mut edit: impl FnMut(Block) -> Option<Block>) {
    let Op::Phi { values, blocks } = body.op(phi) else { return };
    let mut kept = 0;
    for entry in 0..blocks.len() {
        if let Some(from) = edit(body[blocks][entry]) {
            (body[values][kept], body[blocks][kept]) = (body[values][entry], from);
            kept += 1;
        }
    }
    body[phi].op = Op::Phi { values: values.truncated(kept), blocks: blocks.truncated(kept) };
}
