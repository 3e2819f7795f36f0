//! Which blocks every path from the entry to a block goes through.
//!
//! The tree is built by Lengauer and Tarjan's algorithm with path compression, in O(edges × log blocks) and without
//! recursion. Each subtree is then given an interval of numbers, which makes a query one comparison.

use std::ops::Index;

use cranelift_entity::EntityRef;

use crate::{Block, Body};

const NONE: u32 = u32::MAX;

/// The edges into each block. Index it with a [`Block`]: a predecessor with two edges is listed twice.
#[derive(Clone, Debug)]
pub struct Predecessors {
    /// Where each block's list starts, and then where the last one ends.
    starts: Vec<u32>,
    sources: Vec<Block>,
}

impl Predecessors {
    /// Lists every edge, also those from blocks that the entry does not reach.
    pub fn new(body: &Body) -> Self {
        let mut starts = vec![0; body.blocks().len() + 1];
        body.blocks().for_each(|block| body.for_each_successor(block, |target| starts[target.index()] += 1));
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut sources = vec![Block::ENTRY; total as usize];
        for block in body.blocks().rev() {
            body.for_each_successor(block, |target| {
                starts[target.index()] -= 1;
                sources[starts[target.index()] as usize] = block;
            });
        }
        Self { starts, sources }
    }
}

impl Index<Block> for Predecessors {
    type Output = [Block];

    #[inline]
    fn index(&self, block: Block) -> &[Block] {
        &self.sources[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// The dominators of the blocks that the entry reaches. It describes the body as it was when it was made.
#[derive(Clone, Debug)]
pub struct DominatorTree {
    nodes: Vec<TreeNode>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct TreeNode {
    parent: Block,
    /// Its place in `preorder`.
    first: u32,
    /// How many blocks it dominates, itself included; 0 if it is not reachable.
    size: u32,
}

impl DominatorTree {
    /// Builds the tree of `body`, whose edges are `predecessors`.
    pub fn new(body: &Body, predecessors: &Predecessors) -> Self {
        let mut search = Search::new(body);
        search.find_dominators(predecessors);
        let mut nodes = vec![TreeNode { parent: Block::ENTRY, first: 0, size: 0 }; body.blocks().len()];
        // A block's dominator comes before it in the search, so one sweep back adds up sizes and one forward deals
        // out intervals. Until its turn, `first` counts from its parent's last place.
        for vertex in search.vertices.iter().rev() {
            let (block, parent) = (vertex.block.index(), search.vertices[vertex.dominator as usize].block);
            nodes[block].size += 1;
            if vertex.block != Block::ENTRY {
                nodes[parent.index()].size += nodes[block].size;
                nodes[block] = TreeNode { parent, first: nodes[parent.index()].size, ..nodes[block] };
            }
        }
        let mut preorder = vec![Block::ENTRY; search.vertices.len()];
        for vertex in search.vertices.iter().skip(1) {
            let parent = nodes[nodes[vertex.block.index()].parent.index()];
            let node = &mut nodes[vertex.block.index()];
            node.first = parent.first + parent.size - node.first;
            preorder[node.first as usize] = vertex.block;
        }
        Self { nodes, preorder }
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block.index()].size > 0
    }

    /// Whether every path to `b` goes through `a`. So a block dominates itself, and all that are not reachable.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.nodes[a.index()], self.nodes[b.index()]);
        b.size == 0 || b.first.wrapping_sub(a.first) < a.size
    }

    /// The nearest other block that dominates `block`; `None` for the entry and for what is not reachable.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        (block != Block::ENTRY && self.is_reachable(block)).then(|| self.nodes[block.index()].parent)
    }

    /// `block` and all the reachable blocks that it dominates, each directly followed by its own subtree.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let node = self.nodes[block.index()];
        &self.preorder[node.first as usize..][..node.size as usize]
    }

    /// The blocks whose immediate dominator is `block`.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let &child = rest.first()?;
            rest = &rest[self.subtree(child).len()..];
            Some(child)
        })
    }
}

/// A reachable block. The fields but `block` are numbers in the order of a depth-first search.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    parent: u32,
    /// The semidominator: the earliest vertex with a path here through later vertices only.
    semi: u32,
    dominator: u32,
    /// Its link in the forest of finished vertices, which is shortened as it is walked.
    ancestor: u32,
    /// The vertex with the earliest semidominator on the path that `ancestor` skips.
    best: u32,
    /// The list of the vertices whose semidominator this is, and this one's own link in such a list.
    bucket: u32,
    next_in_bucket: u32,
}

struct Search {
    vertices: Vec<Vertex>,
    numbers: Vec<u32>,
    path: Vec<u32>,
}

impl Search {
    fn new(body: &Body) -> Self {
        let count = body.blocks().len();
        let (mut vertices, mut numbers) = (Vec::with_capacity(count), vec![NONE; count]);
        let mut stack: Vec<_> = body.blocks().take(1).map(|entry| (entry, 0)).collect();
        while let Some((block, parent)) = stack.pop() {
            if numbers[block.index()] == NONE {
                let own = vertices.len() as u32;
                numbers[block.index()] = own;
                let (ancestor, bucket, next_in_bucket) = (NONE, NONE, NONE);
                vertices.push(Vertex {
                    block,
                    parent,
                    semi: own,
                    dominator: 0,
                    ancestor,
                    best: own,
                    bucket,
                    next_in_bucket,
                });
                body.for_each_successor(block, |successor| {
                    if numbers[successor.index()] == NONE {
                        stack.push((successor, own));
                    }
                });
            }
        }
        Self { vertices, numbers, path: Vec::new() }
    }

    fn at(&mut self, number: u32) -> &mut Vertex {
        &mut self.vertices[number as usize]
    }

    fn find_dominators(&mut self, predecessors: &Predecessors) {
        let count = self.vertices.len() as u32;
        for number in (1..count).rev() {
            let Vertex { block, parent, mut semi, .. } = *self.at(number);
            for from in &predecessors[block] {
                let from = self.numbers[from.index()];
                if from != NONE {
                    let best = self.best_above(from);
                    semi = semi.min(self.at(best).semi);
                }
            }
            let next_in_bucket = std::mem::replace(&mut self.at(semi).bucket, number);
            *self.at(number) = Vertex { semi, ancestor: parent, next_in_bucket, ..*self.at(number) };

            let mut waiting = std::mem::replace(&mut self.at(parent).bucket, NONE);
            while waiting != NONE {
                let best = self.best_above(waiting);
                self.at(waiting).dominator = if self.at(best).semi < parent { best } else { parent };
                waiting = self.at(waiting).next_in_bucket;
            }
        }
        for number in 1..count {
            let Vertex { semi, dominator, .. } = *self.at(number);
            if dominator != semi {
                self.at(number).dominator = self.at(dominator).dominator;
            }
        }
    }

    /// The vertex with the earliest semidominator on the way from `start` up to, but not including, its forest's root.
    fn best_above(&mut self, start: u32) -> u32 {
        let mut current = start;
        while let above = self.at(current).ancestor
            && above != NONE
            && self.at(above).ancestor != NONE
        {
            self.path.push(current);
            current = above;
        }
        while let Some(below) = self.path.pop() {
            let (Vertex { ancestor, best, .. }, own_best) = (*self.at(current), self.at(below).best);
            if self.at(best).semi < self.at(own_best).semi {
                self.at(below).best = best;
            }
            self.at(below).ancestor = ancestor;
            current = below;
        }
        self.at(start).best
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, Op, Type, Types};

    fn graph(successors: &[Vec<usize>]) -> Body {
        let (mut body, types) = (Body::default(), Types::default());
        let mut builder = Builder::new(&mut body, &types);
        let address = builder.zero(Type::Ptr);
        for targets in successors {
            builder.block = Some(builder.body.add_block());
            let targets = builder.body.list(targets.iter().copied().map(Block::new));
            builder.push(Op::IndirectBr { address, targets }, Type::Void);
        }
        body
    }

    fn reachable_without(successors: &[Vec<usize>], removed: usize) -> Vec<bool> {
        let (mut seen, mut stack) = (vec![false; successors.len()], vec![0]);
        while let Some(block) = stack.pop() {
            if block != removed && !std::mem::replace(&mut seen[block], true) {
                stack.extend(&successors[block]);
            }
        }
        seen
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let count = random.usize(1..24);
            let successors: Vec<Vec<usize>> =
                (0..count).map(|_| (0..random.usize(..4)).map(|_| random.usize(..count)).collect()).collect();
            let body = graph(&successors);
            let tree = DominatorTree::new(&body, &Predecessors::new(&body));
            for a in body.blocks() {
                let reachable = reachable_without(&successors, a.index());
                for b in body.blocks() {
                    assert_eq!(tree.dominates(a, b), !reachable[b.index()], "{a} and {b} in {successors:?}");
                    assert_eq!(tree.children(a).any(|child| child == b), tree.immediate_dominator(b) == Some(a));
                }
            }
        }
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let count = 100_000;
        let body = graph(&(0..count).map(|block| vec![(block + 1) % count, 1]).collect::<Vec<_>>());
        let tree = DominatorTree::new(&body, &Predecessors::new(&body));
        assert_eq!(tree.immediate_dominator(Block::new(count - 1)), Some(Block::new(count - 2)));
    }
}
