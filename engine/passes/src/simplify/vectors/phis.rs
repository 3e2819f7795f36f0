//! Gives each part of a vector its own phi. Incoming values are filled in last, when loops have been lowered too.

use hotlink_ir::{Block, Op, Result, Type, Value};
use rustc_hash::FxHashMap;

use super::parts::{Parts, Values};
use super::{Lowering, PARTS_PER_VALUE};
use crate::edit::{before_terminator, phi_entries};
use crate::simplify::lanes::lane_count;

impl Lowering<'_, '_> {
    pub(super) fn phi(&mut self, phi: Value) -> Result<Parts> {
        let ty = self.builder.ty(phi);
        let incoming = phi_entries(self.builder.body, phi);
        let part = self.common_part(ty, &incoming.iter().map(|&(value, _)| value).collect::<Values>());
        self.state.phis.push(phi);
        // Each input may become a move, which costs as a value does.
        self.state.copied += PARTS_PER_VALUE * incoming.len() * (lane_count(ty) / lane_count(part)) as usize;
        self.check_budget()?;
        Ok(Parts::build(ty, part, |_| self.builder.phi(part, &incoming)))
    }

    pub(super) fn complete_phis(&mut self) -> Result<()> {
        // Two edges from one block must carry the same values.
        let mut by_block = FxHashMap::<Block, Parts>::default();
        for phi in std::mem::take(&mut self.state.phis) {
            let phis = self.parts(phi);
            by_block.clear();
            for (entry, (value, block)) in phi_entries(self.builder.body, phi).into_iter().enumerate() {
                self.check_budget()?;
                let parts = by_block.entry(block).or_insert_with(|| self.parts_at_end(block, value, phis.part));
                for (&part_phi, &item) in phis.items.iter().zip(&parts.items) {
                    if let Op::Phi { values, .. } = self.builder.body.op(part_phi) {
                        self.builder.body[values][entry] = item;
                    }
                }
            }
        }
        Ok(())
    }

    fn parts_at_end(&mut self, block: Block, value: Value, part: Type) -> Parts {
        before_terminator(self.builder, block, |builder| Lowering { builder, state: self.state }.parts_as(value, part))
    }
}
