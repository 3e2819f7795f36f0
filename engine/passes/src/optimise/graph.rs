//! What the passes that change control flow share.

use cranelift_entity::{EntityRef, SecondaryMap};
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{Block, Body, Op, Value, cfg};

/// Makes a body valid again after branches have lost edges: empties the blocks that nothing reaches any more, and
/// takes the lost edges out of the phis. Gives the remaining blocks in reverse postorder.
///
/// Doing this once per pass, and not once per edge, keeps a block with very many predecessors cheap.
pub(super) fn settle(body: &mut Body) -> Vec<Block> {
    let order = cfg::keep_reachable(body);
    let predecessors = Predecessors::new(body);
    let mut edges = vec![0u32; body.blocks().len()];
    for &block in &order {
        for position in 0..body.phis(block).len() {
            let phi = body[block][position];
            if matches!(body[phi].op, Op::Phi { values, .. } if values.len() != predecessors[block].len()) {
                predecessors[block].iter().for_each(|from| edges[from.index()] += 1);
                cfg::edit_phi(body, phi, |from| {
                    edges[from.index()] = edges[from.index()].checked_sub(1)?;
                    Some(from)
                });
            }
        }
    }
    order
}

/// What `phi` takes from the block `from`. It searches.
pub(super) fn incoming(body: &Body, phi: Value, from: Block) -> Option<Value> {
    let Op::Phi { values, blocks } = body.op(phi) else { return None };
    body[blocks].iter().position(|&block| block == from).map(|entry| body[values][entry])
}

/// The operation that ends `block`.
pub(super) fn exit(body: &Body, block: Block) -> Op {
    body.terminator(block).map_or(Op::Unreachable, |terminator| body.op(terminator))
}

/// Where a `br` or a `switch` goes when its operand has these bits.
pub(super) fn destination(body: &Body, branch: Op, bits: u64) -> Option<Block> {
    match branch {
        Op::CondBr { then, otherwise, .. } => Some(if bits == 0 { otherwise } else { then }),
        Op::Switch { default, cases, targets, .. } => {
            let case = body[cases].iter().position(|&case| body.bits(case) == Some(bits));
            Some(case.map_or(default, |case| body[targets][case]))
        }
        _ => None,
    }
}

/// The value that a `br` or a `switch` decides by.
pub(super) fn selector(branch: Op) -> Option<Value> {
    match branch {
        Op::CondBr { condition: value, .. } | Op::Switch { value, .. } => Some(value),
        _ => None,
    }
}

/// Which blocks an edge leads back to, given the reverse postorder.
pub(super) fn loop_headers(body: &Body, order: &[Block]) -> SecondaryMap<Block, bool> {
    let (mut seen, mut headers) = (vec![false; body.blocks().len()], SecondaryMap::new());
    for &block in order {
        seen[block.index()] = true;
        body.for_each_successor(block, |target| {
            if seen[target.index()] {
                headers[target] = true;
            }
        });
    }
    headers
}

/// An allowance of work, for the steps that contrived graphs can make quadratic. Running out only loses speed.
pub(super) struct Fuel(usize);

impl Fuel {
    /// What each new entry of a phi costs. Unlike a step of a search, it stays, and every later pass pays for it.
    pub(super) const PHI_ENTRY: usize = 16;

    /// Phis do not count, or each pass would earn the next a larger allowance.
    pub(super) fn for_body(body: &Body) -> Self {
        let size: usize = body.blocks().map(|block| body[block].len() - body.phis(block).len()).sum();
        Self(2_000_000 + 32 * size)
    }

    /// `None` if there is not that much left.
    pub(super) fn spend(&mut self, amount: usize) -> Option<()> {
        let left = self.0.checked_sub(amount);
        self.0 = left.unwrap_or(0);
        left.map(drop)
    }
}
