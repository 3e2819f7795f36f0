//! Tells from a body's branches how long a frame may stay in it.

mod waiting;

use hotlink_ir::{Block, Body, Constant, Op};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use waiting::has_waiting_loop;

/// The successors that a block can reach. rustc writes the panic of a finished future as a loop that is never taken.
pub(super) fn for_each_way_on(body: &Body, block: Block, mut visit: impl FnMut(Block)) {
    if let Some(Op::CondBr { condition, then, otherwise }) = body.terminator(block).map(|end| body.op(end))
        && let Op::Const(Constant::Bits(bits)) = body.op(condition)
    {
        visit(if bits == 0 { otherwise } else { then });
    } else {
        body.for_each_successor(block, visit);
    }
}

pub(super) fn is_in_loop(body: &Body, start: Block) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![start]);
    while let Some(block) = pending.pop() {
        for_each_way_on(body, block, |next| pending.extend(seen.insert(next).then_some(next)));
    }
    seen.contains(&start)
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
