//! Jumps to the labels of an `asm goto`. The readers make each an operand in memory, which gets its own number if it is taken.

use hotlink_ir::{Align, BinaryOp, IntPredicate, Type, Value};

use super::{Machine, Operand};

/// The operand that `${2:l}` names, if that is what `text` is.
fn number_of(text: &str) -> Option<u32> {
    text.strip_prefix("${")?.strip_suffix(":l}")?.parse().ok()
}

impl Machine<'_, '_> {
    /// Takes `label` if `condition` holds or there is none, and if no earlier jump was taken.
    pub(crate) fn jump(&mut self, label: &str, condition: Option<Value>) -> Option<()> {
        let (number, align) = (number_of(label)?, Align::covering(4));
        let Operand::Memory(taken) = self.operand(&format!("${number}"), |_| None)? else { return None };
        let earlier = self.builder.load(Type::I32, taken, align);
        let is_reached = self.builder.icmp_with(IntPredicate::Slt, earlier, 0);
        let is_taken = condition.map_or(is_reached, |it| self.builder.binary(BinaryOp::And, is_reached, it));
        let number = self.builder.bits(Type::I32, number.into());
        let chosen = self.builder.select(is_taken, number, earlier);
        self.builder.store(chosen, taken, align);
        self.has_jumped = true;
        Some(())
    }

    /// Whether the flags of the last comparison say `predicate`.
    pub(crate) fn compared(&mut self, predicate: IntPredicate) -> Option<Value> {
        self.comparison.map(|(left, right)| self.builder.icmp(predicate, left, right))
    }

    /// Compares the difference of the last comparison with zero, as the sign flag does.
    pub(crate) fn difference_is(&mut self, predicate: IntPredicate) -> Option<Value> {
        let difference = self.comparison.map(|(left, right)| self.builder.binary(BinaryOp::Sub, left, right))?;
        Some(self.builder.icmp_with(predicate, difference, 0))
    }
}
