//! Branches. A block's parameters become phis, which are filled when every edge is known.

use cranelift_codegen::ir::{self as clif, BlockCall, InstructionData};
use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, CastOp, IntPredicate, Op, Type, Value};

use super::{Lifter, lift_type};

/// The blocks that edges have led to so far.
#[derive(Default)]
pub(super) struct Edges {
    /// Those that are still to be lifted.
    pub(super) queue: Vec<(clif::Block, Block)>,
    starts: SecondaryMap<clif::Block, Option<Block>>,
    /// By phi.
    incoming: SecondaryMap<Value, Vec<(Value, Block)>>,
}

impl Edges {
    pub(super) fn fill_phis(&self, body: &mut Body) {
        for (phi, incoming) in self.incoming.iter().filter(|(_, incoming)| !incoming.is_empty()) {
            let values = body.list(incoming.iter().map(|&(value, _)| value));
            let blocks = body.list(incoming.iter().map(|&(_, block)| block));
            body.set_op(phi, Op::Phi { values, blocks });
        }
    }
}

impl Lifter<'_> {
    pub(super) fn branch(&mut self, data: InstructionData, args: &[Value]) -> Option<Value> {
        Some(match (data, args) {
            (InstructionData::Jump { destination, .. }, _) => {
                let target = self.edge(destination)?;
                self.builder.br(target)
            }
            (InstructionData::Brif { blocks: [then, otherwise], .. }, &[condition]) => {
                let (then, otherwise) = (self.one_of_several(then)?, self.one_of_several(otherwise)?);
                let condition = self.is_set(condition);
                self.builder.cond_br(condition, then, otherwise)
            }
            (InstructionData::BranchTable { table, .. }, &[value]) => {
                let table = &self.source.dfg.jump_tables[table];
                let default = self.one_of_several(table.default_block())?;
                let targets = table.as_slice().iter().map(|&call| self.one_of_several(call));
                let targets = targets.collect::<Option<Vec<_>>>()?;
                let cases: Vec<_> = (0..targets.len()).map(|case| self.builder.bits(Type::I32, case as u64)).collect();
                let (cases, targets) = (self.builder.body.list(cases), self.builder.body.list(targets));
                self.builder.push(Op::Switch { value, default, cases, targets }, Type::Void)
            }
            _ => return None,
        })
    }

    /// Whether an integer is not zero.
    pub(super) fn is_set(&mut self, value: Value) -> Value {
        match self.builder.body.op(value) {
            Op::Cast(CastOp::ZExt, flag) if self.builder.ty(flag) == Type::I1 => flag,
            _ => self.builder.icmp_with(IntPredicate::Ne, value, 0),
        }
    }

    /// Two edges to one block may pass different arguments, which a phi tells apart only by where they come from.
    fn one_of_several(&mut self, call: BlockCall) -> Option<Block> {
        if call.args(&self.source.dfg.value_lists).len() == 0 {
            return self.edge(call);
        }
        let between = self.builder.body.add_block();
        let from = self.builder.block.replace(between);
        let target = self.edge(call)?;
        self.builder.br(target);
        self.builder.block = from;
        Some(between)
    }

    /// Notes the arguments of an edge from the present block, and gives its target.
    fn edge(&mut self, call: BlockCall) -> Option<Block> {
        let (dfg, from) = (&self.source.dfg, self.builder.block?);
        let block = call.block(&dfg.value_lists);
        let start = self.edges.starts[block].or_else(|| self.discover(block))?;
        for (&param, arg) in dfg.block_params(block).iter().zip(call.args(&dfg.value_lists)) {
            let (phi, value) = (self.value(param)?, self.value(arg.as_value()?)?);
            self.edges.incoming[phi].push((value, from));
        }
        Some(start)
    }

    fn discover(&mut self, block: clif::Block) -> Option<Block> {
        let (dfg, start) = (&self.source.dfg, self.builder.body.add_block());
        let from = self.builder.block.replace(start);
        for &param in dfg.block_params(block) {
            self.values[param] = Some(self.builder.phi(lift_type(dfg.value_type(param))?, &[]));
        }
        self.builder.block = from;
        if self.source.layout.is_cold(block) {
            self.builder.body.mark_cold(start);
        }
        self.edges.starts[block] = Some(start);
        self.edges.queue.push((block, start));
        Some(start)
    }
}
