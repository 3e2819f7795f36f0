//! Forwards to a load the value of a dominating load or store of the same place, if no path between them changes it.
//!
//! The paths are searched backwards from the load, for a bounded number of steps.

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::{DominatorTree, Predecessors};
use hotlink_ir::{Block, Body, Builder, Flags, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::optimise::alias::{Aliases, Base, Location, Write};
use crate::optimise::effects::is_plain_access;
use crate::optimise::reinterpret::reinterpret;

/// How many edges and writes are looked at for one load.
const MAX_STEPS: usize = 96;

/// A block, and a position that an instruction had in it before the pass.
type Point = (Block, u32);
/// Where one place was accessed, and what it held then. The latest come last.
type History = SmallVec<[(Point, Value); 1]>;

pub(super) struct Loads<'a> {
    aliases: &'a Aliases<'a>,
    predecessors: &'a Predecessors,
    tree: &'a DominatorTree,
    /// What each block may write, by position.
    writes: SecondaryMap<Block, Vec<(u32, Write)>>,
    contents: FxHashMap<(Base, i64), History>,
    /// For each block, the last load whose search has been there.
    searched: SecondaryMap<Block, Option<Value>>,
    stack: Vec<Block>,
}

impl<'a> Loads<'a> {
    pub(super) fn new(
        body: &Body,
        aliases: &'a Aliases<'a>,
        predecessors: &'a Predecessors,
        tree: &'a DominatorTree,
    ) -> Self {
        let mut writes = SecondaryMap::with_capacity(body.blocks().len());
        for &block in tree.subtree(Block::ENTRY) {
            writes[block] =
                (0..).zip(&body[block]).filter_map(|(at, &it)| Some((at, aliases.write(body, it)?))).collect();
        }
        let (contents, searched, stack) = Default::default();
        Self { aliases, predecessors, tree, writes, contents, searched, stack }
    }

    /// Notes a load or a store, and gives what can stand for a load. Blocks come in the dominator tree's preorder.
    pub(super) fn visit(&mut self, builder: &mut Builder<'_>, here: Point, access: Value) -> Option<Value> {
        let (address, held) = match builder.body.op(access) {
            _ if !is_plain_access(builder.body, access) => return None,
            Op::Load { address, .. } => (address, access),
            Op::Store { address, value, .. } => (address, value),
            _ => return None,
        };
        let ty = builder.ty(held);
        let location = self.aliases.location(builder.body, address, Some(builder.types.store_size(ty)));
        let key = (location.base, location.offset);
        let earlier = self.contents.entry(key).or_default();
        while earlier.last().is_some_and(|&((block, _), _)| !self.tree.dominates(block, here.0)) {
            earlier.pop();
        }
        let Some(&(there, value)) = earlier.last().filter(|last| held == access && fits(builder.ty(last.1), ty)) else {
            earlier.push((here, held));
            return None;
        };
        let is_invariant = builder.body[access].flags.contains(Flags::INVARIANT);
        let is_kept = is_invariant || self.is_unchanged(builder.body, &location, access, there, here).is_some();
        let forwarded = is_kept.then(|| reinterpret(builder, value, ty));
        // A narrower load must not hide the wider value; an equal one shortens the next search.
        if !is_kept || builder.ty(value) == ty {
            self.contents.entry(key).or_default().push((here, forwarded.unwrap_or(access)));
        }
        forwarded
    }

    /// `None` if something after `start` and before `end` may write to `location`.
    fn is_unchanged(&mut self, body: &Body, location: &Location, load: Value, start: Point, end: Point) -> Option<()> {
        let mut steps = MAX_STEPS;
        let check = |block: Block, from: u32, to: u32, steps: &mut usize| {
            let writes = &self.writes[block];
            let between = &writes[writes.partition_point(|it| it.0 < from)..writes.partition_point(|it| it.0 < to)];
            *steps = steps.checked_sub(between.len())?;
            between.iter().all(|&(_, write)| !self.aliases.may_change(body, write, location)).then_some(())
        };
        if start.0 == end.0 {
            return check(end.0, start.1 + 1, end.1, &mut steps);
        }
        check(start.0, start.1 + 1, u32::MAX, &mut steps)?;
        check(end.0, 0, end.1, &mut steps)?;
        self.stack.clear();
        self.stack.push(end.0);
        while let Some(block) = self.stack.pop() {
            steps = steps.checked_sub(self.predecessors[block].len())?;
            for &from in &self.predecessors[block] {
                if from != start.0 && self.searched[from].replace(load) != Some(load) {
                    check(from, 0, u32::MAX, &mut steps)?;
                    self.stack.push(from);
                }
            }
        }
        Some(())
    }
}

/// Whether a load of `wanted` can be had cheaply from a `held` at the same address.
fn fits(held: Type, wanted: Type) -> bool {
    let is_word = |ty| matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::Ptr | Type::F32 | Type::F64);
    held == wanted || (is_word(held) && is_word(wanted) && held.bits() >= wanted.bits())
}
