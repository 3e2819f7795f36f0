//! `.ifc` and `.ifnc`, with which a template asks which register an operand was given.

use super::{Machine, Operand, Register, Statement};

/// Whether each condition that is open holds.
#[derive(Default)]
pub(super) struct Conditions(Vec<bool>);

impl Conditions {
    /// Whether `statement` is one to follow. `None` for a condition that cannot be decided, or that is not open.
    pub(super) fn admit(&mut self, statement: &Statement<'_>, machine: &Machine<'_, '_>) -> Option<bool> {
        match (statement.mnemonic, &statement.operands[..]) {
            (".ifc", [first, second]) => self.0.push(are_same(machine, first, second)?),
            (".ifnc", [first, second]) => self.0.push(!are_same(machine, first, second)?),
            (".else", []) => *self.0.last_mut()? ^= true,
            (".endif", []) => drop(self.0.pop()?),
            // Even among skipped statements, another kind of condition would take an `.endif`.
            (mnemonic, _) if mnemonic.starts_with(".if") || mnemonic.starts_with(".else") => return None,
            _ => return Some(!self.0.contains(&false)),
        }
        Some(false)
    }

    pub(super) fn are_closed(&self) -> bool {
        self.0.is_empty()
    }
}

/// The assembler compares text, so widths count. A register that the compiler chooses may be any.
fn are_same(machine: &Machine<'_, '_>, first: &str, second: &str) -> Option<bool> {
    let fixed = |text| {
        let operand = machine.operand(text, |_| None);
        operand.filter(|operand| matches!(operand, Operand::Register(Register::Named(..), _)))
    };
    Some(fixed(first)? == fixed(second)?)
}
