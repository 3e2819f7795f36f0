//! Keeps the values that live across `setjmp`, `vfork` and their like in volatile stack slots.
//!
//! The register allocator does not know of the second return. On the way to a `longjmp` such a value looks dead, so
//! its spill slot is given to another. A slot of its own, written where the value is defined and read at each use
//! that can follow the call, is never reused.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Align, Block, Body, Builder, Flags, Function, Op, Result, Type, Value, cfg};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::edit::{map_incoming, split_normal_edges};

/// Where an instruction is: its block, and how many calls that return twice come before it in reverse postorder.
type Place = (Block, u32);

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    split_normal_edges(body, |body, invoke| body.ty(invoke) != Type::Void || returns_twice(body, invoke));
    let order = cfg::reverse_postorder(body);
    cfg::clear_unreachable(body, &order);
    let mut keeper = Keeper::new(body, &order);
    let mut builder = Builder::new(body, context.types);
    let phis = keeper.load_at_uses(&mut builder, &order);
    keeper.load_on_edges(&mut builder, &phis);
    keeper.store_at_definitions(&mut builder, &order);
    body.place_temporaries();
    Ok(())
}

fn returns_twice(body: &Body, value: Value) -> bool {
    body[value].flags.contains(Flags::RETURNS_TWICE)
}

fn params(body: &Body) -> impl Iterator<Item = Value> {
    body.values().take_while(|&value| matches!(body[value].op, Op::Param(_)))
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
    slots: FxHashMap<Value, (Value, Align)>,
}

impl Keeper {
    fn new(body: &Body, order: &[Block]) -> Self {
        let mut keeper = Self::default();
        for param in params(body) {
            keeper.definitions[param] = Some((Block::ENTRY, 0));
        }
        let mut reached = Vec::new();
        for &block in order {
            for &value in &body[block] {
                if returns_twice(body, value) {
                    keeper.calls += 1;
                    keeper.has_call[block] = true;
                }
                if !(block == Block::ENTRY && matches!(body[value].op, Op::Alloca { count: None, .. })) {
                    keeper.definitions[value] = Some((block, keeper.calls));
                }
            }
            keeper.calls_at_end[block] = keeper.calls;
            if keeper.has_call[block] {
                body.for_each_successor(block, |successor| reached.push(successor));
            }
        }
        while let Some(block) = reached.pop() {
            if !std::mem::replace(&mut keeper.follows_call[block], true) {
                body.for_each_successor(block, |successor| reached.push(successor));
            }
        }
        keeper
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

    fn load(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let ty = builder.ty(value);
        let (address, align) = *self.slots.entry(value).or_insert_with(|| {
            let align = builder.types.align_of(ty);
            (builder.temporary(builder.types.size_of(ty), align), align)
        });
        builder.push_with(Op::Load { address, align, ordering: None }, ty, Flags::VOLATILE)
    }

    fn store(&self, builder: &mut Builder<'_>, value: Value) {
        if let Some(&(address, align)) = self.slots.get(&value) {
            builder.push_with(Op::Store { address, value, align, ordering: None }, Type::Void, Flags::VOLATILE);
        }
    }

    /// Returns the phis, whose uses are elsewhere.
    fn load_at_uses(&mut self, builder: &mut Builder<'_>, order: &[Block]) -> Vec<Value> {
        let (mut phis, mut calls, types) = (Vec::new(), 0, builder.types);
        for &block in order {
            let mut after_call = self.follows_call[block];
            for user in std::mem::take(&mut builder.body[block]) {
                let line = builder.body[user].line;
                // A rotate is in the subset only while both of its values are one.
                let mut last = None;
                match builder.body.op(user) {
                    Op::Phi { .. } => phis.push(user),
                    _ => builder.body.map_operands(user, |body, operand| match last {
                        Some((previous, load)) if previous == operand => load,
                        _ if self.can_cross(operand, (block, calls), after_call) => {
                            let load = self.load(&mut Builder { body, types, block: Some(block), line }, operand);
                            last = Some((operand, load));
                            load
                        }
                        _ => operand,
                    }),
                }
                builder.body[block].push(user);
                if returns_twice(builder.body, user) {
                    (calls, after_call) = (calls + 1, true);
                }
            }
        }
        phis
    }

    fn load_on_edges(&mut self, builder: &mut Builder<'_>, phis: &[Value]) {
        map_incoming(builder, phis, |builder, value, from| {
            let after_call = self.follows_call[from] || self.has_call[from];
            if self.can_cross(value, (from, self.calls_at_end[from]), after_call) {
                self.load(builder, value)
            } else {
                value
            }
        });
    }

    fn store_at_definitions(&self, builder: &mut Builder<'_>, order: &[Block]) {
        // What is defined before the first place in a block where a store can be.
        let mut waiting = SecondaryMap::<Block, Vec<Value>>::new();
        waiting[Block::ENTRY] = params(builder.body).collect();
        for &block in order {
            builder.switch_to(block);
            for value in std::mem::take(&mut builder.body[block]) {
                let op = builder.body.op(value);
                if !matches!(op, Op::Phi { .. } | Op::LandingPad { .. }) {
                    waiting[block].drain(..).for_each(|defined| self.store(builder, defined));
                }
                builder.place(value);
                waiting[if let Op::Invoke { normal, .. } = op { normal } else { block }].push(value);
            }
        }
    }
}
