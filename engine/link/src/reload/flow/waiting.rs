//! Finds the loops that go on until something else ends them, such as `while (running)`.
//!
//! The engine cannot see the stacks, so it goes by the code: such a loop counts nothing and walks nothing on its way out.

use hotlink_ir::{Block, Body, Op, Symbol, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Flow;
use crate::{Source, demangle};

/// In the names of the methods that step an iterator: Rust's `next` and `pop`, and C++'s `++` and `--`.
const STEPS: [&[u8]; 6] = [b"4next", b"9next_back", b"3pop", b"ppEv", b"ppEi", b"mmEv"];

/// A condition that is computed in more steps than these is no flag.
const MAX_DEPTH: usize = 32;

pub(in crate::reload) fn has_waiting_loop(body: &Body, source: &dyn Source, index: u32) -> bool {
    let may_be_future = demangle(&source.name(index)).contains("{closure");
    let flow = Flow::of(body);
    let returns = |&&block: &&Block| body.terminator(block).is_some_and(|end| matches!(body.op(end), Op::Ret(_)));
    let returning = flow.leading_to(flow.order.iter().filter(returns).copied().collect(), &mut FxHashSet::default());
    flow.loops().any(|blocks| {
        // Rust has no `goto`, so a second entrance is where a future resumes. Each poll is a call of its own.
        let is_entrance = |&&block: &&Block| flow.predecessors(block).iter().any(|it| !blocks.contains(it));
        let suspends = may_be_future && blocks.iter().filter(is_entrance).count() > 1;
        !suspends && Loop::new(body, source, &blocks).waits(&blocks, &returning)
    })
}

struct Loop<'a> {
    body: &'a Body,
    instructions: FxHashSet<Value>,
    /// What it stores in each local.
    stored: FxHashMap<Value, Vec<Value>>,
    /// Whether a value owes nothing to the turns before. It is false while that is being worked out, which finds cycles.
    is_steady: FxHashMap<Value, bool>,
}

impl<'a> Loop<'a> {
    fn new(body: &'a Body, source: &dyn Source, blocks: &FxHashSet<Block>) -> Self {
        let instructions: FxHashSet<_> = blocks.iter().flat_map(|&block| &body[block]).copied().collect();
        let (mut stored, mut is_steady) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
        for &instruction in &instructions {
            let op = body.op(instruction);
            if let Op::Store { address, value, .. } = op
                && matches!(body.op(address), Op::Alloca { .. })
            {
                stored.entry(address).or_default().push(value);
            } else if let Some(call) = op.call()
                && let Some(Symbol::Global(callee)) = body.symbol_at(call.callee)
                && STEPS.iter().any(|step| source.name(callee.as_u32()).windows(step.len()).any(|it| it == *step))
            {
                is_steady.extend(body[call.args].iter().chain([&instruction]).map(|&value| (value, false)));
            }
        }
        Self { body, instructions, stored, is_steady }
    }

    /// Exceptions, and ways out that do not return, are left aside.
    fn waits(&mut self, blocks: &FxHashSet<Block>, returning: &FxHashSet<Block>) -> bool {
        blocks.iter().all(|&block| {
            let mut leaves = false;
            self.body.for_each_successor(block, |next| leaves |= !blocks.contains(&next) && returning.contains(&next));
            let exit = self.body.terminator(block).filter(|&end| leaves && self.body.op(end).call().is_none());
            exit.is_none_or(|exit| self.is_steady(exit, MAX_DEPTH))
        })
    }

    fn is_steady(&mut self, value: Value, depth: usize) -> bool {
        if let Some(&known) = self.is_steady.get(&value) {
            return known;
        }
        self.is_steady.insert(value, false);
        let mut inputs = self.stored.get(&value).cloned().unwrap_or_default();
        if self.instructions.contains(&value) {
            self.body.for_each_operand(value, |operand| inputs.extend((operand != value).then_some(operand)));
        }
        let is_steady = inputs.into_iter().all(|input| depth > 0 && self.is_steady(input, depth - 1));
        self.is_steady.insert(value, is_steady);
        is_steady
    }
}
