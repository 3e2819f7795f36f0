//! Gives each part of a vector its own phi. Incoming values are filled in last, when loops have been lowered too.

use hotlink_ir::{Block, Body, Op, Type, Value, cfg};
use rustc_hash::FxHashMap;

use super::parts::{Parts, Values};
use super::{Lowering, is_split};

/// Makes room for taking the result of an `invoke` apart before it reaches a phi.
pub(super) fn split_invoke_edges(body: &mut Body) {
    for block in body.blocks() {
        let Some(invoke) = body.terminator(block).filter(|&last| is_split(body.ty(last))) else { continue };
        let Op::Invoke { call, normal, unwind } = body.op(invoke) else { continue };
        if !body.phis(normal).is_empty() {
            let middle = body.add_block();
            body[middle] = vec![body.add_leaf(Op::Br(normal), Type::Void)];
            body.set_op(invoke, Op::Invoke { call, normal: middle, unwind });
            cfg::edit_incoming(body, normal, |from| Some(if from == block { middle } else { from }));
        }
    }
}

impl Lowering<'_, '_> {
    pub(super) fn phi(&mut self, phi: Value) -> Parts {
        let ty = self.builder.ty(phi);
        let incoming = self.incoming(phi);
        let part = self.common_part(ty, &incoming.iter().map(|&(value, _)| value).collect::<Values>());
        self.state.phis.push(phi);
        Parts::build(ty, part, |_| self.builder.phi(part, &incoming))
    }

    fn incoming(&self, phi: Value) -> Vec<(Value, Block)> {
        let body = &*self.builder.body;
        let Op::Phi { values, blocks } = body.op(phi) else { return Vec::new() };
        body[values].iter().copied().zip(body[blocks].iter().copied()).collect()
    }

    pub(super) fn complete_phis(&mut self) {
        // Two edges from one block must carry the same values.
        let mut by_block = FxHashMap::<Block, Parts>::default();
        for phi in std::mem::take(&mut self.state.phis) {
            let phis = self.parts(phi);
            by_block.clear();
            for (entry, (value, block)) in self.incoming(phi).into_iter().enumerate() {
                let parts = by_block.entry(block).or_insert_with(|| self.parts_at_end(block, value, phis.part));
                for (&part_phi, &item) in phis.items.iter().zip(&parts.items) {
                    if let Op::Phi { values, .. } = self.builder.body.op(part_phi) {
                        self.builder.body[values][entry] = item;
                    }
                }
            }
        }
    }

    fn parts_at_end(&mut self, block: Block, value: Value, part: Type) -> Parts {
        let terminator = self.builder.body[block].pop();
        self.builder.switch_to(block);
        self.builder.line = terminator.map_or(0, |terminator| self.builder.body[terminator].line);
        let parts = self.parts_as(value, part);
        self.builder.body[block].extend(terminator);
        parts
    }
}
