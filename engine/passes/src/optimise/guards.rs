//! Removes the guards of inlined calls where the frame cannot have missed a replacement.
//!
//! A frame is *current* at its start, and after a guard has passed. It stops being so where its thread could learn of a
//! replacement, which takes a real call or an access that is volatile or atomic, and where it could stay for ever. A
//! replacement that comes while it is current may as well have come later, so there it needs no guard. That keeps the
//! locals of most functions out of memory, where the guard's real call would need them.

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::{DominatorTree, Predecessors};
use hotlink_ir::{
    BinaryOp, Block, Body, Builder, Constant, Flags, Function, IntPredicate, Op, Result, Symbol, Type, Value, cfg,
};
use rustc_hash::FxHashSet;

use super::graph::{self, exit, incoming};
use crate::{Context, Guards};

/// A loop that counts to a constant beyond this is not meant to end.
const MAX_BOUND: u64 = 1 << 32;
/// How many of a loop's tests are looked at, and how many operations are followed from each.
const SEARCH_LIMIT: usize = 8;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let (policy, body) = (context.symbols.guards(), &mut function.body);
    if policy == Guards::Everywhere || !body.symbols().values().any(|&symbol| symbol == Symbol::State) {
        return Ok(());
    }
    let order = cfg::reverse_postorder(body);
    let behind = Analysis::new(body, context, &order, policy).behind();
    let mut has_lost_edges = false;
    for &block in order.iter().filter(|&&block| !behind[block]) {
        let while_current = body[block].iter().copied().take_while(|&value| !may_learn(body, value, context));
        for word in while_current.filter(|&value| is_guard_word(body, value)).collect::<Vec<_>>() {
            if let (Op::CondBr { condition, then, .. }, Some(branch)) = (exit(body, block), body.terminator(block))
                && is_guard_test(body, condition)
                && matches!(body.op(condition), Op::ICmp(_, tested, _) if tested == word)
            {
                (body[branch].op, body[branch].flags, has_lost_edges) = (Op::Br(then), Flags::empty(), true);
            }
            clear_word(&mut Builder::new(body, context.types), word);
        }
    }
    if has_lost_edges {
        graph::settle(body);
    }
    Ok(())
}

/// Makes a load of a word of the state give zero.
pub(crate) fn clear_word(builder: &mut Builder<'_>, word: Value) {
    let zero = builder.bits(Type::I32, 0);
    builder.body.set_op(word, Op::Freeze(zero));
    builder.body[word].flags = Flags::empty();
}

/// Whether it reads the code's own state, which tells the program nothing.
fn reads_state(body: &Body, value: Value) -> bool {
    let Op::Load { address, .. } = body.op(value) else { return false };
    matches!(body.op(address), Op::Const(Constant::Address { symbol, .. }) if body[symbol] == Symbol::State)
}

pub(crate) fn is_guard_word(body: &Body, value: Value) -> bool {
    matches!(body.op(value), Op::Load { address, .. } if body.symbol_at(address) == Some(Symbol::State))
}

fn is_guard_test(body: &Body, value: Value) -> bool {
    matches!(body.op(value), Op::ICmp(IntPredicate::Eq, word, zero) if is_guard_word(body, word) && body.bits(zero) == Some(0))
}

/// Whether the thread can make a replacement in this instruction, or hear of one.
fn may_learn(body: &Body, value: Value, context: &Context<'_>) -> bool {
    match body.op(value) {
        Op::Call(call) | Op::Invoke { call, .. } => {
            !body[value].flags.contains(Flags::READ_ONLY)
                && !body.symbol_at(call.callee).is_some_and(|callee| context.symbols.only_computes(callee))
        }
        Op::Load { ordering, .. } | Op::Store { ordering, .. } => {
            ordering.is_some() || body[value].flags.contains(Flags::VOLATILE) && !reads_state(body, value)
        }
        Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence(_) | Op::Asm { .. } => true,
        _ => false,
    }
}

struct Analysis<'a> {
    body: &'a Body,
    order: &'a [Block],
    /// Whether each block has an instruction that [`may_learn`].
    learns: SecondaryMap<Block, bool>,
    /// The edges that lead back to the start of a loop that need not end.
    endless: FxHashSet<(Block, Block)>,
}

impl<'a> Analysis<'a> {
    fn new(body: &'a Body, context: &Context<'_>, order: &'a [Block], policy: Guards) -> Self {
        let (mut learns, mut positions) = (SecondaryMap::new(), SecondaryMap::new());
        let mut homes = SecondaryMap::new();
        for (position, &block) in order.iter().enumerate() {
            learns[block] = body[block].iter().any(|&value| may_learn(body, value, context));
            positions[block] = position;
            body[block].iter().for_each(|&value| homes[value] = Some(block));
        }
        let (dominators, mut endless) = (DominatorTree::new(body, &Predecessors::new(body)), FxHashSet::default());
        for &latch in order {
            body.for_each_successor(latch, |header| {
                let round = Loop { body, dominators: &dominators, homes: &homes, header, latch };
                if positions[header] <= positions[latch]
                    && !(policy == Guards::OutsideCountedLoops && round.is_counted())
                {
                    endless.insert((latch, header));
                }
            });
        }
        Self { body, order, learns, endless }
    }

    /// For each block, whether the frame may not be current at its start.
    fn behind(&self) -> SecondaryMap<Block, bool> {
        let mut states = SecondaryMap::<Block, Option<bool>>::new();
        let mut pending = Vec::from_iter(self.order.first().map(|&entry| (entry, false)));
        while let Some((block, is_behind)) = pending.pop() {
            if states[block] >= Some(is_behind) {
                continue;
            }
            states[block] = Some(is_behind);
            let is_behind = is_behind || self.learns[block];
            let mut pass = |to, is_behind: bool| pending.push((to, is_behind || self.endless.contains(&(block, to))));
            match self.guard_of(block) {
                Some((then, otherwise, is_alone)) => {
                    pass(then, false);
                    if is_behind || !is_alone {
                        pass(otherwise, is_behind);
                    }
                }
                None => self.body.for_each_successor(block, |to| pass(to, is_behind)),
            }
        }
        let mut behind = SecondaryMap::new();
        self.order.iter().for_each(|&block| behind[block] = states[block] != Some(false));
        behind
    }

    /// If a guard ends `block`: where it goes when that passes, where else, and whether it tests nothing besides.
    fn guard_of(&self, block: Block) -> Option<(Block, Block, bool)> {
        let (body, Op::CondBr { condition, then, otherwise }) = (self.body, exit(self.body, block)) else {
            return None;
        };
        let tests = match body.op(condition) {
            Op::Binary(BinaryOp::And, a, b) => [a, b],
            _ => [condition; 2],
        };
        let test = tests.into_iter().find(|&test| is_guard_test(body, test))?;
        let is_tested = |&value: &Value| matches!(body.op(test), Op::ICmp(_, word, _) if word == value);
        // Only the test and the branch may come after the load.
        body[block].iter().rev().take(4).any(is_tested).then_some((then, otherwise, test == condition))
    }
}

/// One way round a loop.
struct Loop<'a> {
    body: &'a Body,
    dominators: &'a DominatorTree,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    header: Block,
    latch: Block,
}

impl Loop<'_> {
    /// Whether each turn passes a way out that compares a counter with a fixed bound.
    fn is_counted(&self) -> bool {
        let above = |&block: &Block| (block != self.header).then(|| self.dominators.immediate_dominator(block))?;
        let has_way_out = |block: Block| {
            let Op::CondBr { condition, then, otherwise } = exit(self.body, block) else { return false };
            let Op::ICmp(_, a, b) = self.body.op(condition) else { return false };
            [(a, b), (b, a)]
                .into_iter()
                .any(|(counter, bound)| self.is_counter(counter) && self.is_bound(bound, SEARCH_LIMIT))
                && [then, otherwise].into_iter().any(|to| self.leaves(to))
        };
        self.dominators.dominates(self.header, self.latch)
            && (has_way_out(self.header)
                || std::iter::successors(Some(self.latch), above).take(4 * SEARCH_LIMIT).any(has_way_out))
    }

    /// Whether `start` has no way to the latch but through the header. A long search gives up.
    fn leaves(&self, start: Block) -> bool {
        let (mut pending, mut seen) = (vec![start], FxHashSet::from_iter([start]));
        while let Some(block) = pending.pop() {
            if block == self.latch || start == self.header || seen.len() > 32 * SEARCH_LIMIT {
                return false;
            } else if block != self.header && self.dominators.dominates(self.header, block) {
                self.body.for_each_successor(block, |to| pending.extend(seen.insert(to).then_some(to)));
            }
        }
        true
    }

    /// What `value` is a constant, other than zero, away from.
    fn stepped(&self, value: Value) -> Option<Value> {
        match self.body.op(value) {
            Op::Binary(BinaryOp::Add | BinaryOp::Sub, from, step) => (self.body.bits(step)? != 0).then_some(from),
            Op::Offset { base, bytes } => (bytes != 0).then_some(base),
            _ => None,
        }
    }

    fn is_counter(&self, value: Value) -> bool {
        let value = if let Op::Cast(_, narrow) = self.body.op(value) { narrow } else { value };
        let phi = self.stepped(value).unwrap_or(value);
        self.homes[phi] == Some(self.header)
            && incoming(self.body, phi, self.latch).and_then(|next| self.stepped(next)) == Some(phi)
    }

    /// A bound may be read from memory each time, as a container's size is. A loop that has it flee has no end, but
    /// then it is likely to make a real call too.
    fn is_bound(&self, value: Value, depth: usize) -> bool {
        let Some(home) = self.homes[value] else {
            return self.body.signed(value).is_none_or(|bound| bound.unsigned_abs() <= MAX_BOUND);
        };
        let is_bound = |operand| depth > 0 && self.is_bound(operand, depth - 1);
        !self.dominators.dominates(self.header, home)
            || match self.body.op(value) {
                Op::Load { address: a, .. } | Op::Cast(_, a) | Op::Offset { base: a, .. } => is_bound(a),
                Op::Binary(_, a, b) => is_bound(a) && is_bound(b),
                _ => false,
            }
    }
}
