//! Finds the value that a variable has at the start of a block, and makes the phis that this takes.
//!
//! Phis can be needed only in the iterated dominance frontier of the assignments, and are made there only when a read
//! reaches them. The assignment or phi that reaches a block is the nearest one above it in the dominator tree, which
//! a binary search finds. So a variable costs in proportion to its accesses, however far apart they are.

use cranelift_entity::{EntityRef, SecondaryMap};
use hotlink_ir::dominators::{DominatorTree, Predecessors};
use hotlink_ir::{Block, Body, Op, Value};
use smallvec::SmallVec;

use super::graph::Fuel;

/// The shape of one body's control flow, and the tables for the variable in hand.
pub(super) struct Renamer {
    predecessors: Predecessors,
    tree: DominatorTree,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// Each block's place in the tree's preorder.
    numbers: SecondaryMap<Block, u32>,
    fuel: Fuel,
    sites: SecondaryMap<Block, Site>,
    /// The blocks whose [`Site`] is not the default.
    touched: Vec<Block>,
    /// From which number on each of those is the nearest dominator among them.
    reaches: Vec<(u32, Option<Block>)>,
    /// The phis that were made, and are in no block yet.
    phis: Vec<(Block, Value)>,
}

/// What happens to the variable in one block.
#[derive(Clone, Copy, Default)]
struct Site {
    /// The last value that it is given.
    assigned: Option<Value>,
    /// Whether different values can arrive.
    merges: bool,
    phi: Option<Value>,
}

impl Renamer {
    /// All blocks with successors must be reachable. `None` if the frontiers are far larger than the body.
    pub(super) fn new(body: &Body) -> Option<Self> {
        let predecessors = Predecessors::new(body);
        let tree = DominatorTree::new(body, &predecessors);
        let mut fuel = Fuel::for_body(body);
        let mut frontiers = SecondaryMap::<_, SmallVec<[Block; 2]>>::with_capacity(body.blocks().len());
        let mut numbers = SecondaryMap::with_capacity(body.blocks().len());
        for (number, &block) in (0..).zip(tree.subtree(Block::ENTRY)) {
            numbers[block] = number;
            let dominator = tree.immediate_dominator(block);
            for &from in &predecessors[block] {
                let mut runner = Some(from);
                while let Some(above) = runner.filter(|_| runner != dominator)
                    && frontiers[above].last() != Some(&block)
                {
                    fuel.spend(1)?;
                    frontiers[above].push(block);
                    runner = tree.immediate_dominator(above);
                }
            }
        }
        let (sites, touched, reaches, phis) = Default::default();
        Some(Self { predecessors, tree, frontiers, numbers, fuel, sites, touched, reaches, phis })
    }

    /// Replaces each of `reads`, which come before any assignment in their blocks. `assignments` has the last value
    /// of each block that assigns, and `undefined` is the value before the first.
    ///
    /// `None`, with nothing changed, if the variables before this one were too much work.
    pub(super) fn rename(
        &mut self,
        body: &mut Body,
        assignments: &[(Block, Value)],
        reads: &[(Block, Value)],
        undefined: Value,
    ) -> Option<()> {
        self.touched.drain(..).for_each(|block| self.sites[block] = Site::default());
        self.find_merges(assignments)?;
        self.find_reaches();
        let mut unfilled = self.phis.len();
        for &(block, read) in reads {
            let value = match self.tree.immediate_dominator(block) {
                Some(_) if self.sites[block].merges => self.phi_in(body, block, undefined),
                Some(dominator) => self.at_end(body, dominator, undefined),
                None => undefined,
            };
            body.replace(read, value);
        }
        while let Some(&(block, phi)) = self.phis.get(unfilled) {
            let sources = SmallVec::<[Block; 8]>::from_slice(&self.predecessors[block]);
            let values: SmallVec<[Value; 8]> = sources.iter().map(|&from| self.at_end(body, from, undefined)).collect();
            _ = self.fuel.spend(sources.len() * Fuel::PHI_ENTRY);
            body[phi].op = Op::Phi { values: body.list(values), blocks: body.list(sources) };
            unfilled += 1;
        }
        Some(())
    }

    /// Puts the phis into their blocks.
    pub(super) fn finish(mut self, body: &mut Body) {
        self.phis.sort_unstable_by_key(|&(block, phi)| (block.index(), phi));
        for group in self.phis.chunk_by(|a, b| a.0 == b.0) {
            body[group[0].0].splice(..0, group.iter().map(|&(_, phi)| phi));
        }
    }

    fn find_merges(&mut self, assignments: &[(Block, Value)]) -> Option<()> {
        for &(block, value) in assignments {
            self.sites[block].assigned = Some(value);
            self.touched.push(block);
        }
        let mut next = 0;
        while let Some(&block) = self.touched.get(next) {
            self.fuel.spend(1 + self.frontiers[block].len())?;
            for &join in &self.frontiers[block] {
                let site = &mut self.sites[join];
                if !std::mem::replace(&mut site.merges, true) && site.assigned.is_none() {
                    self.touched.push(join);
                }
            }
            next += 1;
        }
        Some(())
    }

    /// Subtrees are nested intervals of numbers. This flattens those of the touched blocks.
    fn find_reaches(&mut self) {
        self.touched.sort_unstable_by_key(|&block| self.numbers[block]);
        self.reaches.clear();
        let mut open = SmallVec::<[(u32, Block); 16]>::new();
        for block in self.touched.iter().copied().map(Some).chain([None]) {
            let start = block.map_or(u32::MAX, |block| self.numbers[block]);
            while let Some(&(end, _)) = open.last().filter(|&&(end, _)| end <= start) {
                open.pop();
                self.reaches.push((end, open.last().map(|&(_, outer)| outer)));
            }
            self.reaches.push((start, block));
            open.extend(block.map(|block| (start + self.tree.subtree(block).len() as u32, block)));
        }
    }

    fn at_end(&mut self, body: &mut Body, block: Block, undefined: Value) -> Value {
        let passed = self.reaches.partition_point(|&(start, _)| start <= self.numbers[block]);
        let Some(&(_, Some(nearest))) = self.reaches[..passed].last() else { return undefined };
        self.sites[nearest].assigned.unwrap_or_else(|| self.phi_in(body, nearest, undefined))
    }

    fn phi_in(&mut self, body: &mut Body, block: Block, undefined: Value) -> Value {
        *self.sites[block].phi.get_or_insert_with(|| {
            let phi = body.add_leaf(Op::Pending, body.ty(undefined));
            self.phis.push((block, phi));
            phi
        })
    }
}
