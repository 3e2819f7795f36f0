//! Prepares the landing pad of an `invoke` for the many ways in which an inlined body reaches it.

use cranelift_entity::EntityRef;
use hotlink_ir::{Block, Body, Node, Op, Type, Value, cfg};

use crate::edit::phi_op;

/// Sees to it that each `invoke` that `inlined` accepts unwinds to a block that starts with its `landingpad` and has
/// no other predecessor.
pub(crate) fn make_private(body: &mut Body, inlined: impl Fn(Value) -> bool) {
    let mut invokes: Vec<(Block, Block, Value)> = Vec::new();
    for block in body.blocks() {
        if let Some(invoke) = body.terminator(block)
            && let Op::Invoke { unwind, .. } = body.op(invoke)
        {
            invokes.push((unwind, block, invoke));
        }
    }
    invokes.sort_unstable();
    let mut detours = vec![None; body.blocks().len()];
    for sharing in invokes.chunk_by(|a, b| a.0 == b.0) {
        let shared = sharing[0].0;
        let phis = body.phis(shared).len();
        if (sharing.len() == 1 && phis == 0) || !sharing.iter().any(|&(.., invoke)| inlined(invoke)) {
            continue;
        }
        let pad = body[shared][phis];
        let mut caught = Vec::with_capacity(sharing.len());
        for &(_, block, invoke) in sharing {
            let (copy, private) = copy_pad(body, pad, shared);
            body.map_successors(invoke, |target| if target == shared { private } else { target });
            detours[block.index()] = Some(private);
            caught.push((copy, private));
        }
        cfg::edit_incoming(body, shared, |from| detours[from.index()]);
        turn_into_phi(body, pad, &caught);
    }
}

/// Makes the `landingpad` of a block into a phi of exceptions that were caught elsewhere.
pub(super) fn turn_into_phi(body: &mut Body, pad: Value, caught: &[(Value, Block)]) {
    body[pad] = Node { op: phi_op(body, caught), flags: hotlink_ir::Flags::empty(), ..body[pad] };
}

/// A new block that catches what `pad` does and branches to `target`.
fn copy_pad(body: &mut Body, pad: Value, target: Block) -> (Value, Block) {
    let (copy, block) = (body.add(body[pad]), body.add_block());
    body[block] = vec![copy, body.add_leaf(Op::Br(target), Type::Void)];
    (copy, block)
}
