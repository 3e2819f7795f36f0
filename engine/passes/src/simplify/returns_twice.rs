//! Keeps the values that live across `setjmp`, `vfork` and their like in volatile stack slots.
//!
//! The register allocator does not know of the second return. On the way to a `longjmp` such a value looks dead, so
//! its spill slot is given to another. A slot of its own, written where the value is defined and read at each use
//! that can follow the call, is never reused.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, Builder, Flags, Function, Op, Result, Type, Value, cfg};

use crate::Context;
use crate::edit::{params, split_normal_edges};
use crate::spill::{Use, spill};

/// Where an instruction is: its block, and how many calls that return twice come before it in reverse postorder.
type Place = (Block, u32);

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    split_normal_edges(body, |body, invoke| body.ty(invoke) != Type::Void || returns_twice(body, invoke));
    let order = cfg::reverse_postorder(body);
    cfg::clear_unreachable(body, &order);
    let keeper = Keeper::new(body, &order);
    spill(&mut Builder::new(body, context.types), &order, Flags::VOLATILE, |value, at| keeper.must_reload(value, at));
    Ok(())
}

fn returns_twice(body: &Body, value: Value) -> bool {
    body[value].flags.contains(Flags::RETURNS_TWICE)
}

#[derive(Default)]
struct Keeper {
    /// Of each value that could be in a register at a call: not of constants and static allocas.
    definitions: SecondaryMap<Value, Option<Place>>,
    /// How many calls return twice.
    calls: u32,
    /// For each block, how many of them come before its end.
    calls_at_end: SecondaryMap<Block, u32>,
    /// The blocks that contain such a call, and those whose start one can reach.
    has_call: SecondaryMap<Block, bool>,
    follows_call: SecondaryMap<Block, bool>,
    /// Of each instruction: its place, and whether such a call can come before it.
    uses: SecondaryMap<Value, Option<(Place, bool)>>,
}

impl Keeper {
    fn new(body: &Body, order: &[Block]) -> Self {
        let mut keeper = Self::default();
        keeper.note_definitions(body, order);
        keeper.find_followers(body, order);
        keeper.note_uses(body, order);
        keeper
    }

    fn note_definitions(&mut self, body: &Body, order: &[Block]) {
        for param in params(body) {
            self.definitions[param] = Some((Block::ENTRY, 0));
        }
        for &block in order {
            for &value in &body[block] {
                if returns_twice(body, value) {
                    self.calls += 1;
                    self.has_call[block] = true;
                }
                if !(block == Block::ENTRY && matches!(body[value].op, Op::Alloca { count: None, .. })) {
                    self.definitions[value] = Some((block, self.calls));
                }
            }
            self.calls_at_end[block] = self.calls;
        }
    }

    fn find_followers(&mut self, body: &Body, order: &[Block]) {
        let mut reached = Vec::new();
        for &block in order.iter().filter(|&&block| self.has_call[block]) {
            body.for_each_successor(block, |successor| reached.push(successor));
        }
        while let Some(block) = reached.pop() {
            if !std::mem::replace(&mut self.follows_call[block], true) {
                body.for_each_successor(block, |successor| reached.push(successor));
            }
        }
    }

    fn note_uses(&mut self, body: &Body, order: &[Block]) {
        let mut calls = 0;
        for &block in order {
            let mut after_call = self.follows_call[block];
            for &value in &body[block] {
                self.uses[value] = Some(((block, calls), after_call));
                if returns_twice(body, value) {
                    (calls, after_call) = (calls + 1, true);
                }
            }
        }
    }

    /// Whether a call that returns twice can lie between the definition of `value` and a use at `place`.
    /// `after_call` says whether one can come before that use at all.
    fn can_cross(&self, value: Value, (block, calls): Place, after_call: bool) -> bool {
        match self.definitions[value] {
            Some((home, before)) if home == block => before < calls,
            // A definition dominates the calls that its value lives across, so it comes before them in the order.
            Some((_, before)) => after_call && before < self.calls,
            None => false,
        }
    }

    /// Whether `value` must be read from its slot at this use.
    fn must_reload(&self, value: Value, at: Use) -> bool {
        match at {
            Use::Operand(user) => {
                self.uses[user].is_some_and(|(place, after_call)| self.can_cross(value, place, after_call))
            }
            Use::Edge(from) => {
                self.can_cross(value, (from, self.calls_at_end[from]), self.follows_call[from] || self.has_call[from])
            }
        }
    }
}
