//! Tells from a body's branches how long a frame may stay in it.

mod waiting;

use hotlink_ir::{Block, Body, Constant, Op};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use waiting::has_waiting_loop;

/// The successors that a block can reach. rustc writes the panic of a finished future as a loop that is never taken.
fn for_each_way_on(body: &Body, block: Block, mut visit: impl FnMut(Block)) {
    if let Some(Op::CondBr { condition, then, otherwise }) = body.terminator(block).map(|end| body.op(end))
        && let Op::Const(Constant::Bits(bits)) = body.op(condition)
    {
        visit(if bits == 0 { otherwise } else { then });
    } else {
        body.for_each_successor(block, visit);
    }
}

/// The blocks that the entry can reach, and the ways between them.
pub(super) struct Flow {
    /// In reverse postorder.
    order: Vec<Block>,
    predecessors: FxHashMap<Block, Vec<Block>>,
}

impl Flow {
    pub(super) fn of(body: &Body) -> Self {
        let (mut flow, mut seen) =
            (Self { order: Vec::new(), predecessors: FxHashMap::default() }, FxHashSet::default());
        let mut stack = Vec::from_iter(body.blocks().next().map(|entry| (entry, false)));
        while let Some((block, is_done)) = stack.pop() {
            if is_done {
                flow.order.push(block);
            } else if seen.insert(block) {
                stack.push((block, true));
                for_each_way_on(body, block, |next| {
                    flow.predecessors.entry(next).or_default().push(block);
                    stack.push((next, false));
                });
            }
        }
        flow.order.reverse();
        flow
    }

    fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get(&block).map_or(&[], Vec::as_slice)
    }

    /// `ends` and the blocks that lead to them, without passing one that has been `seen`.
    fn leading_to(&self, mut ends: Vec<Block>, seen: &mut FxHashSet<Block>) -> FxHashSet<Block> {
        let mut found = FxHashSet::default();
        while let Some(block) = ends.pop() {
            if seen.insert(block) {
                found.insert(block);
                ends.extend(self.predecessors(block));
            }
        }
        found
    }

    /// The blocks of each outermost loop, by Kosaraju's algorithm.
    pub(super) fn loops(&self) -> impl Iterator<Item = FxHashSet<Block>> {
        let mut seen = FxHashSet::default();
        self.order.iter().filter_map(move |&first| {
            let blocks = self.leading_to(vec![first], &mut seen);
            self.predecessors(first).iter().any(|it| blocks.contains(it)).then_some(blocks)
        })
    }
}

/// The blocks that lead into a loop and to no `ret`. Exceptions are left aside.
pub(super) fn endless_blocks(body: &Body) -> FxHashSet<Block> {
    let mut exits = FxHashMap::<Block, usize>::default();
    let mut predecessors = FxHashMap::<Block, Vec<Block>>::default();
    let end = |block| body.terminator(block).map(|it| body.op(it));
    let mut pending = Vec::from_iter(body.blocks().next());
    while let Some(block) = pending.pop() {
        if exits.contains_key(&block) {
            continue;
        }
        let first = pending.len();
        match end(block) {
            Some(Op::Invoke { normal, .. }) => pending.push(normal),
            _ => for_each_way_on(body, block, |next| pending.push(next)),
        }
        exits.insert(block, pending.len() - first);
        pending[first..].iter().for_each(|&next| predecessors.entry(next).or_default().push(block));
    }
    // A block ends if one of its successors can return, or if all of them end.
    let last = exits.iter().filter(|&(_, &count)| count == 0).map(|(&block, _)| block);
    let mut ending: Vec<_> = last.map(|block| (block, matches!(end(block), Some(Op::Ret(_))))).collect();
    ending.sort_unstable_by_key(|&(_, returns)| returns);
    while let Some((block, returns)) = ending.pop() {
        for &earlier in exits.remove(&block).and_then(|_| predecessors.get(&block)).into_iter().flatten() {
            let Some(count) = exits.get_mut(&earlier) else { continue };
            *count -= 1;
            ending.extend((returns || *count == 0).then_some((earlier, returns)));
        }
    }
    exits.into_keys().collect()
}
