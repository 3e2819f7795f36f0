//! Stack slots for integers of more than 128 bits.
//!
//! One such integer can take kilobytes, so slots are used again: that of a value which never leaves its block after
//! its last use, and those for an instruction's own purposes right after it.

use hotlink_ir::{Block, Body, Builder, Flags, Op, Value};
use rustc_hash::FxHashMap;

use super::{is_wide, words};

/// A slot, and how many words it holds.
type Slot = (Value, u32);

#[derive(Default)]
pub(super) struct Slots {
    homes: FxHashMap<Value, Slot>,
    /// How many uses are still to come, for the values that are used only in their own block.
    remaining_uses: FxHashMap<Value, u32>,
    /// The slots that the current instruction is the last to need.
    expiring: Vec<Slot>,
    free: FxHashMap<u32, Vec<Value>>,
}

impl Slots {
    pub(super) fn new(body: &Body) -> Self {
        let instructions = || body.blocks().flat_map(|block| body[block].iter().map(move |&value| (value, block)));
        let mut local: FxHashMap<Value, (Block, u32)> = instructions()
            .filter(|&(value, _)| is_wide(body.ty(value)))
            .map(|(value, block)| (value, (block, 0)))
            .collect();
        // After a second return from `setjmp`, a last use happens again.
        let returns_twice = |(value, _): (Value, Block)| body[value].flags.contains(Flags::RETURNS_TWICE);
        if local.is_empty() || instructions().any(returns_twice) {
            return Self::default();
        }
        for (user, block) in instructions() {
            body.for_each_operand(user, |operand| match local.get_mut(&operand) {
                Some((home, uses)) if *home == block && !matches!(body.op(user), Op::Phi { .. }) => *uses += 1,
                Some(_) => _ = local.remove(&operand),
                None => {}
            });
        }
        Self { remaining_uses: local.into_iter().map(|(value, (_, uses))| (value, uses)).collect(), ..Self::default() }
    }

    /// Counts the uses that an instruction makes, before it is lowered.
    pub(super) fn begin(&mut self, body: &Body, instruction: Value) {
        if self.remaining_uses.is_empty() {
            return;
        }
        body.for_each_operand(instruction, |operand| {
            if let Some(uses) = self.remaining_uses.get_mut(&operand) {
                *uses -= 1;
                self.expiring.extend(self.homes.get(&operand).filter(|_| *uses == 0));
            }
        });
    }

    /// Frees what the instruction was the last to need.
    pub(super) fn finish(&mut self) {
        for (slot, words) in self.expiring.drain(..) {
            self.free.entry(words).or_default().push(slot);
        }
    }

    /// The slot of a value that was lowered.
    pub(super) fn home(&self, value: Value) -> Option<Value> {
        self.homes.get(&value).map(|&(slot, _)| slot)
    }

    /// A slot for the result of the current instruction. It is not that of any operand.
    pub(super) fn define(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let slot = self.take(builder, words::count(builder.ty(value)));
        self.homes.insert(value, slot);
        if self.remaining_uses.get(&value) == Some(&0) {
            self.expiring.push(slot);
        }
        slot.0
    }

    /// A slot that lasts for the current instruction.
    pub(super) fn scratch(&mut self, builder: &mut Builder<'_>, words: u32) -> Value {
        let slot = self.take(builder, words);
        self.expiring.push(slot);
        slot.0
    }

    fn take(&mut self, builder: &mut Builder<'_>, words: u32) -> Slot {
        let free = self.free.get_mut(&words).and_then(Vec::pop);
        (free.unwrap_or_else(|| builder.temporary(8 * u64::from(words), words::ALIGN)), words)
    }
}
