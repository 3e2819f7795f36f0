//! Blocks, the edges between them, and the values that phis take along an edge.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, InstructionData, TrapCode, types};
use cranelift_entity::EntityRef;
use hotlink_ir::dominators::{DominatorTree, Predecessors};
use hotlink_ir::{BinaryOp, Block, Body, Flags, Op, Result, Value};
use smallvec::SmallVec;

use super::values::Test;
use super::{Flow, Translator};
use crate::Effort;
use crate::pieces::clif_type;

/// The trap of `unreachable` and of `llvm.trap`.
const UNREACHABLE: TrapCode = TrapCode::unwrap_user(1);
/// How many empty blocks in a row an edge skips. The bound is for loops of them.
const MAX_SKIPPED_BLOCKS: usize = 4;
/// How deep in a condition `and` and `or` are turned into branches.
const MAX_CONDITION_DEPTH: u32 = 3;
/// From this many blocks on, a good order saves the single-pass allocator more than finding it costs.
const MANY_BLOCKS: usize = 64;

/// A CLIF block, and the arguments that a branch passes to it.
pub(super) type Edge = (clif::Block, SmallVec<[BlockArg; 4]>);

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    /// Its CLIF block, once an edge leads there.
    start: Option<clif::Block>,
    /// How many edges lead there.
    predecessors: u32,
    /// The last of the [`PhiInput`]s that its own edges supply.
    inputs: Option<u32>,
    /// For a landing pad, the number of its action.
    pub(super) action: Option<u32>,
    /// The latest IR block to need a way here that takes no arguments, and that way.
    bare_edge: Option<(Block, clif::Block)>,
}

/// A phi's value for one predecessor, in a list of all those for that predecessor.
struct PhiInput {
    phi: Value,
    value: Value,
    previous: Option<u32>,
}

/// What the translator knows about the control flow.
#[derive(Default)]
pub(super) struct Graph {
    pub(super) blocks: Vec<BlockState>,
    inputs: Vec<PhiInput>,
    /// By phi: its value on the edge from the block that is being left.
    chosen: Vec<Value>,
    /// The blocks that an edge leads to, and that are not translated yet.
    pub(super) queue: Vec<(Block, clif::Block)>,
    /// Only for the single-pass allocator, in a function of [`MANY_BLOCKS`].
    dominators: Option<DominatorTree>,
}

impl Graph {
    /// Counts edges, and sorts the inputs of phis by predecessor, so that no edge has to search a phi.
    pub(super) fn survey(&mut self, body: &Body, effort: Effort) {
        self.dominators = (effort == Effort::Fast && body.blocks().len() >= MANY_BLOCKS)
            .then(|| DominatorTree::new(body, &Predecessors::new(body)));
        self.blocks.clear();
        self.blocks.resize(body.blocks().len(), BlockState::default());
        self.inputs.clear();
        self.queue.clear();
        self.chosen.resize(self.chosen.len().max(body.values().len()), Value::new(0));
        for block in body.blocks() {
            body.for_each_successor(block, |target| self.blocks[skip_empty(body, target).index()].predecessors += 1);
            for &phi in &body[block] {
                let Op::Phi { values, blocks } = body.op(phi) else { break };
                for (&value, from) in body[values].iter().zip(&body[blocks]) {
                    let previous = self.blocks[from.index()].inputs.replace(self.inputs.len() as u32);
                    self.inputs.push(PhiInput { phi, value, previous });
                }
            }
        }
    }

    /// Sets each phi that follows `block` to its value on the edge from there.
    pub(super) fn choose_inputs(&mut self, block: Block) {
        let mut next = self.blocks[block.index()].inputs;
        while let Some(input) = next.map(|index| &self.inputs[index as usize]) {
            self.chosen[input.phi.index()] = input.value;
            next = input.previous;
        }
    }

    pub(super) fn has_one_way_to(&self, block: Block) -> bool {
        self.blocks[block.index()].predecessors == 1
    }

    pub(super) fn input(&self, phi: Value) -> Value {
        self.chosen[phi.index()]
    }
}

/// The block that an edge to `block` may lead to instead.
fn skip_empty(body: &Body, mut block: Block) -> Block {
    for _ in 0..MAX_SKIPPED_BLOCKS {
        let &[only] = &body[block][..] else { break };
        match body.op(only) {
            Op::Br(next) if body.phis(next).is_empty() => block = next,
            _ => break,
        }
    }
    block
}

impl Translator<'_> {
    /// Translates a terminator that has successors.
    pub(super) fn leave(&mut self, block: Block, terminator: Value) -> Result<Flow> {
        self.scratch.graph.choose_inputs(block);
        Ok(match self.body.op(terminator) {
            Op::CondBr { condition, then, otherwise } => match self.body.bits(condition) {
                Some(bit) => self.jump(if bit == 0 { otherwise } else { then }),
                None => {
                    let then_follows = self.then_follows(terminator, then, otherwise);
                    let (then, otherwise) =
                        (self.conditional_edge(block, then), self.conditional_edge(block, otherwise));
                    self.branch(condition, &then, &otherwise, then_follows, 0);
                    Flow::End
                }
            },
            Op::Switch { value, default, cases, targets } => {
                self.switch(block, value, default, (&self.body[cases], &self.body[targets]))
            }
            Op::Invoke { call, normal, unwind } => {
                self.invoke(terminator, call, unwind)?;
                self.jump(normal)
            }
            Op::Br(target) => self.jump(target),
            _ => self.trap(),
        })
    }

    /// Whether the first target of `branch` should come next in the code, if that matters.
    fn then_follows(&self, branch: Value, then: Block, otherwise: Block) -> Option<bool> {
        if self.effort > Effort::Fast {
            return Some(!self.body[branch].flags.contains(Flags::UNLIKELY));
        }
        // The single-pass allocator pays in each block for all that is defined before it and used after it. With the
        // longer side first, a row of early exits would take time by the square of their number.
        let dominators = self.scratch.graph.dominators.as_ref()?;
        Some(dominators.subtree(then).len() <= dominators.subtree(otherwise).len())
    }

    pub(super) fn jump(&mut self, target: Block) -> Flow {
        let target = skip_empty(self.body, target);
        if self.scratch.graph.blocks[target.index()].predecessors == 1 && self.body.phis(target).is_empty() {
            return Flow::Into(target);
        }
        let (start, args) = self.edge(target);
        self.ins().jump(start, &args);
        Flow::End
    }

    pub(super) fn trap(&mut self) -> Flow {
        self.trap_with(UNREACHABLE)
    }

    /// A trap that was [lifted](crate::lift), whose argument is its code.
    pub(super) fn lifted_trap(&mut self, args: &[Value]) -> Result<Flow> {
        let code = args.first().and_then(|&code| std::num::NonZero::new(self.body.bits(code)? as u8));
        let code = TrapCode::from_raw(code.ok_or_else(|| hotlink_ir::Error::internal("a trap has lost its code"))?);
        self.extras.lifted_traps.insert(code);
        // Cranelift would merge a lone trap into the branch that leads to it, and give it the line of that.
        self.ins().sequence_point();
        Ok(self.trap_with(code))
    }

    fn trap_with(&mut self, code: TrapCode) -> Flow {
        self.mark_cold();
        self.ins().trap(code);
        Flow::End
    }

    /// Moves the current block out of the way of those that run often.
    pub(super) fn mark_cold(&mut self) {
        let layout = &mut self.cursor.func.layout;
        if layout.entry_block() != Some(self.block) {
            layout.set_cold(self.block);
        }
    }

    /// A new CLIF block that only the current one leads to.
    pub(super) fn successor(&mut self) -> clif::Block {
        let block = self.dfg().make_block();
        if self.cursor.func.layout.is_cold(self.block) {
            self.cursor.func.layout.set_cold(block);
        }
        block
    }

    /// The CLIF block of an IR block, which is queued for translation if it is new.
    fn start_of(&mut self, block: Block) -> clif::Block {
        let (body, state) = (self.body, self.scratch.graph.blocks[block.index()]);
        if let Some(start) = state.start {
            return start;
        }
        let start = if state.predecessors == 1 { self.successor() } else { self.dfg().make_block() };
        if body.is_cold(block) {
            self.cursor.func.layout.set_cold(start);
        }
        for &value in &body[block] {
            match body.op(value) {
                Op::Phi { .. } => {
                    let param = self.dfg().append_block_param(start, clif_type(body.ty(value)));
                    self.define(value, param.into());
                    continue;
                }
                // The exception and its selector.
                Op::LandingPad { .. } => (0..2).for_each(|_| _ = self.dfg().append_block_param(start, types::I64)),
                _ => {}
            }
            break;
        }
        self.scratch.graph.blocks[block.index()].start = Some(start);
        self.scratch.graph.queue.push((block, start));
        start
    }

    /// The edge to `target`, with its arguments computed in the current block.
    pub(super) fn edge(&mut self, target: Block) -> Edge {
        let (body, target) = (self.body, skip_empty(self.body, target));
        let start = self.start_of(target);
        (start, body.phis(target).iter().map(|&phi| self.value(self.scratch.graph.input(phi)).into()).collect())
    }

    /// An edge that may not be taken. Constants for it are made only if it is.
    fn conditional_edge(&mut self, from: Block, target: Block) -> Edge {
        if self.body.phis(target).iter().any(|&phi| self.is_made_afresh(self.scratch.graph.input(phi))) {
            return (self.bare_edge(from, target), SmallVec::new());
        }
        self.edge(target)
    }

    /// A block without parameters that leads to `target`.
    pub(super) fn bare_edge(&mut self, from: Block, target: Block) -> clif::Block {
        if self.body.phis(target).is_empty() {
            return self.edge(target).0;
        }
        if let Some((source, way)) = self.scratch.graph.blocks[target.index()].bare_edge
            && source == from
        {
            return way;
        }
        let (current, way) = (self.block, self.successor());
        self.switch_to(way);
        let (start, args) = self.edge(target);
        self.ins().jump(start, &args);
        self.switch_to(current);
        self.scratch.graph.blocks[target.index()].bare_edge = Some((from, way));
        way
    }

    /// Branches on a condition. Two comparisons and two branches are shorter than combining their flags.
    fn branch(&mut self, condition: Value, then: &Edge, otherwise: &Edge, then_follows: Option<bool>, depth: u32) {
        if depth < MAX_CONDITION_DEPTH
            && self.effort > Effort::Fast
            && let Some((op, first, second)) = self.as_logic(self.body.op(condition))
            && self.is_comparison(first)
            && self.is_comparison(second)
        {
            let undecided = (self.successor(), SmallVec::new());
            match op {
                BinaryOp::And => self.branch(first, &undecided, otherwise, Some(true), depth + 1),
                _ => self.branch(first, then, &undecided, Some(false), depth + 1),
            }
            self.switch_to(undecided.0);
            return self.branch(second, then, otherwise, then_follows, depth + 1);
        }
        let mut test = self.test(condition);
        // Cranelift orders blocks by itself, and puts a branch's second target next.
        if then_follows.is_some_and(|follows| test.negated != follows) {
            test = self.opposite(test);
        }
        let (taken, not_taken) = test.order(then, otherwise);
        self.ins().brif(test.value, taken.0, &taken.1, not_taken.0, &not_taken.1);
    }

    /// The same condition, tested by a value that is zero when the original is not. In good code, floats stay as
    /// they are.
    fn opposite(&mut self, test: Test) -> Test {
        let dfg = &self.cursor.func.dfg;
        let value = match dfg.value_def(test.value).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::FloatCompare { .. }) if self.effort > Effort::Fast => return test,
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => self.ins().icmp(cond.complement(), a, b),
            _ => self.ins().icmp_imm_u(IntCC::Equal, test.value, 0),
        };
        Test { value, negated: !test.negated }
    }

    fn is_comparison(&self, value: Value) -> bool {
        let op = self.body.op(value);
        matches!(op, Op::ICmp(..) | Op::FCmp(..)) || self.as_logic(op).is_some()
    }
}
