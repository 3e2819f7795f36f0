//! Calls of the kernel from inline assembly, as in programs that do without libc's wrappers.

use hotlink_ir::{Align, Architecture, Type};

use super::{Machine, Register};
use crate::simplify::machine_code::machine_code;

/// How a target calls Linux.
pub(crate) struct SystemCall {
    pub(crate) architecture: Architecture,
    /// The register with the call's number, then those with its arguments.
    pub(crate) inputs: [Register; 7],
    pub(crate) output: Register,
    /// Loads the inputs from the words that its argument points to, and makes the call.
    pub(crate) code: &'static [u8],
    /// The calls that depend on the stack pointer or return twice, which a routine cannot make for its caller.
    pub(crate) tied_to_the_stack: &'static [u64],
}

impl SystemCall {
    pub(crate) fn follow(&self, machine: &mut Machine<'_, '_>) -> Option<()> {
        let align = Align::covering(8);
        let words = machine.builder.temporary(8 * self.inputs.len() as u64, align);
        if machine.constant(self.inputs[0]).is_some_and(|number| self.tied_to_the_stack.contains(&number)) {
            return None;
        }
        for (offset, register) in (0..).step_by(8).zip(self.inputs) {
            let (word, place) = (machine.get(register, Type::I64)?, machine.builder.offset(words, offset));
            machine.builder.store(word, place, align);
        }
        let result = machine_code(machine.builder, self.architecture, self.code, &[words], Type::I64);
        machine.set(self.output, result);
        Some(())
    }
}
