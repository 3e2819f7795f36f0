//! How deep in loops each block is.

use cranelift_entity::SecondaryMap;
use hotlink_ir::Block;
use hotlink_ir::dominators::Predecessors;

/// For each block, how many loops it is in. `order` is the reverse postorder. Where a loop has several entrances the
/// numbers are only a guess.
pub(super) fn depths(predecessors: &Predecessors, order: &[Block]) -> SecondaryMap<Block, u32> {
    let mut numbers = SecondaryMap::<Block, u32>::with_capacity(order.len());
    (0..).zip(order).for_each(|(number, &block)| numbers[block] = number);
    // The header of the innermost loop round a block, and a shortcut towards that of the outermost one so far.
    let (mut parents, mut outer) = (SecondaryMap::<Block, Option<Block>>::new(), SecondaryMap::new());
    let (mut depths, mut stack) = (SecondaryMap::new(), Vec::new());
    for &header in order.iter().rev() {
        stack.extend(predecessors[header].iter().filter(|&&from| numbers[from] >= numbers[header]));
        depths[header] = u32::from(!stack.is_empty());
        while let Some(block) = stack.pop() {
            let block = outermost(&mut outer, block);
            if numbers[block] > numbers[header] {
                (parents[block], outer[block]) = (Some(header), Some(header));
                stack.extend(&predecessors[block]);
            }
        }
    }
    order.iter().for_each(|&block| depths[block] += parents[block].map_or(0, |header| depths[header]));
    depths
}

fn outermost(outer: &mut SecondaryMap<Block, Option<Block>>, mut block: Block) -> Block {
    while let Some(above) = outer[block] {
        outer[block] = outer[above].or(Some(above));
        block = above;
    }
    block
}
