//! Moves values to stack slots: each is stored where it is defined, and loaded at the uses that a pass picks.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Align, Block, Builder, Flags, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::edit::{map_incoming, params};

/// Where a value is used.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    /// By this instruction, which is no phi.
    Operand(Value),
    /// By a phi, on the way out of this block.
    Edge(Block),
}

/// The slot of each value that got one, and its alignment.
pub(crate) type Slots = FxHashMap<Value, (Value, Align)>;

/// Makes the uses in `blocks` for which `reloads` is true read from a slot. Accesses get `flags`. An `invoke` whose
/// result is spilled must have its normal destination to itself.
pub(crate) fn spill(
    builder: &mut Builder<'_>,
    blocks: &[Block],
    flags: Flags,
    reloads: impl Fn(Value, Use) -> bool,
) -> Slots {
    let mut spiller = Spiller { slots: Slots::default(), flags };
    let phis = spiller.load_at_uses(builder, blocks, &reloads);
    map_incoming(
        builder,
        &phis,
        |builder, value, from| {
            if reloads(value, Use::Edge(from)) { spiller.load(builder, value) } else { value }
        },
    );
    spiller.store_at_definitions(builder, blocks);
    builder.body.place_temporaries();
    spiller.slots
}

/// Gives each of `values` a slot that holds a copy of it, and leaves its uses as they are.
pub(crate) fn mirror(builder: &mut Builder<'_>, blocks: &[Block], values: impl Iterator<Item = Value>) -> Slots {
    let mut spiller = Spiller { slots: Slots::default(), flags: Flags::empty() };
    values.for_each(|value| _ = spiller.slot(builder, value));
    spiller.store_at_definitions(builder, blocks);
    builder.body.place_temporaries();
    spiller.slots
}

struct Spiller {
    slots: Slots,
    flags: Flags,
}

impl Spiller {
    fn slot(&mut self, builder: &mut Builder<'_>, value: Value) -> (Value, Align) {
        let ty = builder.ty(value);
        *self.slots.entry(value).or_insert_with(|| {
            let align = builder.types.align_of(ty);
            (builder.temporary(builder.types.size_of(ty), align), align)
        })
    }

    fn load(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let (address, align) = self.slot(builder, value);
        builder.push_with(Op::Load { address, align, ordering: None }, builder.ty(value), self.flags)
    }

    fn store(&self, builder: &mut Builder<'_>, value: Value) {
        if let Some(&(address, align)) = self.slots.get(&value) {
            builder.push_with(Op::Store { address, value, align, ordering: None }, Type::Void, self.flags);
        }
    }

    /// Returns the phis, whose uses are elsewhere.
    fn load_at_uses(
        &mut self,
        builder: &mut Builder<'_>,
        blocks: &[Block],
        reloads: impl Fn(Value, Use) -> bool,
    ) -> Vec<Value> {
        let (mut phis, types) = (Vec::new(), builder.types);
        for &block in blocks {
            for user in std::mem::take(&mut builder.body[block]) {
                let line = builder.body[user].line;
                // A rotate is in the subset only while both of its values are one.
                let mut last = None;
                match builder.body.op(user) {
                    Op::Phi { .. } => phis.push(user),
                    _ => builder.body.map_operands(user, |body, operand| match last {
                        Some((previous, load)) if previous == operand => load,
                        _ if reloads(operand, Use::Operand(user)) => {
                            let load = self.load(&mut Builder { body, types, block: Some(block), line }, operand);
                            last = Some((operand, load));
                            load
                        }
                        _ => operand,
                    }),
                }
                builder.body[block].push(user);
            }
        }
        phis
    }

    /// `blocks` are in reverse postorder, so an `invoke` comes before its destination.
    fn store_at_definitions(&self, builder: &mut Builder<'_>, blocks: &[Block]) {
        // What is defined before the first place in a block where a store can be.
        let mut waiting = SecondaryMap::<Block, Vec<Value>>::new();
        waiting[Block::ENTRY] = params(builder.body).collect();
        for &block in blocks {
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
