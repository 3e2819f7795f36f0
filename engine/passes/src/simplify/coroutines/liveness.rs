//! Finds what a coroutine needs after it wakes, and had before it was suspended.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, Op, Value};

use super::operations::Operation;
use super::outline::Outline;
use crate::edit::params;

/// Walks the paths of the entries, for one value or variable at a time. A walk costs what it visits.
pub(super) struct Paths {
    predecessors: SecondaryMap<Block, Vec<Block>>,
    is_wake: SecondaryMap<Block, bool>,
    /// The last walk that came to each block.
    visits: SecondaryMap<Block, u32>,
    walk: u32,
}

impl Paths {
    pub(super) fn new(body: &Body, outline: &Outline) -> Self {
        let (predecessors, is_wake, visits) = Default::default();
        let mut paths = Self { predecessors, is_wake, visits, walk: 0 };
        for &block in outline.order.iter().filter(|&&block| outline.resumed[block]) {
            outline.for_each_successor_in_entry(body, block, |next| paths.predecessors[next].push(block));
        }
        outline.suspensions.iter().for_each(|it| paths.is_wake[it.wake] = true);
        paths
    }

    /// The wakes that lead to the start of one of `users` without passing a block that `defines` what they use.
    pub(super) fn wakes_before(&mut self, mut users: Vec<Block>, defines: impl Fn(Block) -> bool) -> Vec<Block> {
        let mut wakes = Vec::new();
        self.walk += 1;
        while let Some(block) = users.pop() {
            match (self.visit(block), self.is_wake[block]) {
                (false, _) => {}
                (true, true) => wakes.push(block),
                (true, false) => users.extend(self.predecessors[block].iter().filter(|&&from| !defines(from))),
            }
        }
        wakes
    }

    /// Whether the end of one of `starts` leads to a suspension without passing a block that `ends` what they start.
    pub(super) fn suspends_after(&mut self, body: &Body, mut starts: Vec<Block>, ends: impl Fn(Block) -> bool) -> bool {
        let mut suspends = false;
        self.walk += 1;
        while let Some(block) = starts.pop().filter(|_| !suspends) {
            body.for_each_successor(block, |next| {
                suspends |= self.is_wake[next];
                starts.extend((self.visit(next) && !ends(next)).then_some(next));
            });
        }
        suspends
    }

    /// Whether this walk is there for the first time.
    fn visit(&mut self, block: Block) -> bool {
        std::mem::replace(&mut self.visits[block], self.walk) != self.walk
    }

    /// Each value that lives across a suspension, with the wakes that need it, in the order of their definitions.
    pub(super) fn crossing_values(&mut self, body: &Body, outline: &Outline) -> Vec<(Value, Vec<Block>)> {
        let in_blocks = outline.order.iter().flat_map(|&block| body[block].iter().map(move |&value| (value, block)));
        let definitions: Vec<_> = params(body).map(|param| (param, Block::ENTRY)).chain(in_blocks).collect();
        let mut users = SecondaryMap::<Value, Vec<Block>>::with_capacity(body.values().len());
        for &(user, block) in definitions.iter().filter(|&&(_, block)| outline.resumed[block]) {
            match body.op(user) {
                Op::Phi { values, blocks } => {
                    let entries = body[values].iter().zip(&body[blocks]).filter(|&(_, &from)| outline.resumed[from]);
                    entries.for_each(|(&value, &from)| users[value].push(from));
                }
                _ => body.for_each_operand(user, |operand| users[operand].push(block)),
            }
        }
        let mut crossing = Vec::new();
        for (value, home) in definitions.into_iter().filter(|&(value, home)| !is_known_anywhere(body, value, home)) {
            let mut users = std::mem::take(&mut users[value]);
            users.retain(|&block| block != home);
            let wakes = self.wakes_before(users, |block| block == home);
            crossing.extend((!wakes.is_empty()).then_some((value, wakes)));
        }
        crossing
    }
}

/// Whether each part makes a value for itself.
fn is_known_anywhere(body: &Body, value: Value, home: Block) -> bool {
    use Operation::{Align, Begin, End, Frame, IsInRamp, Save, Size};
    matches!(body.op(value), Op::Alloca { count: None, .. }) && home == Block::ENTRY
        || matches!(Operation::of(body, value), Some((Align | Begin | End | Frame | IsInRamp | Save | Size, _)))
}
