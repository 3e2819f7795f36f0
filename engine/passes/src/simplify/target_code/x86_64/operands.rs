//! What the operands of x86-64 assembly mean: registers, memory, numbers and conditions.

use hotlink_ir::{FloatKind, IntPredicate, Type};

use crate::simplify::target_code::assembly::{Machine, Operand, Register, number};

/// The first eight general registers, in the order of their numbers.
const GENERAL: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
pub(super) const A: Register = general(0);
pub(super) const C: Register = general(1);
pub(super) const D: Register = general(2);
pub(super) const B: Register = general(3);

/// What an x87 register holds.
pub(super) const X87: Type = Type::Float(FloatKind::X87);

/// The conditions of `cmov` and of jumps after a `cmp`.
const CONDITIONS: &[(&[&str], IntPredicate)] = &[
    (&["e", "z"], IntPredicate::Eq),
    (&["ne", "nz"], IntPredicate::Ne),
    (&["a", "nbe"], IntPredicate::Ugt),
    (&["ae", "nb", "nc"], IntPredicate::Uge),
    (&["b", "nae", "c"], IntPredicate::Ult),
    (&["be", "na"], IntPredicate::Ule),
    (&["g", "nle"], IntPredicate::Sgt),
    (&["ge", "nl"], IntPredicate::Sge),
    (&["l", "nge"], IntPredicate::Slt),
    (&["le", "ng"], IntPredicate::Sle),
];

pub(super) const fn general(number: u8) -> Register {
    Register::Named("r", number)
}

pub(super) const fn st(depth: u8) -> Register {
    Register::Named("st", depth)
}

/// The register with this name, and how many of its bits the name means.
pub(super) fn register(name: &str) -> Option<(Register, u32)> {
    let name = name.strip_prefix('%').unwrap_or(name);
    if let Some(depth) = name.strip_prefix("st") {
        let depth = if depth.is_empty() { 0 } else { depth.strip_prefix('(')?.strip_suffix(')')?.parse().ok()? };
        return Some((st(depth), X87.bits()));
    }
    let (digits, bits) = name.strip_suffix('d').map_or((name, 64), |digits| (digits, 32));
    if let Some(number @ 8..=15) = digits.strip_prefix('r').and_then(|digits| digits.parse().ok()) {
        return Some((general(number), bits));
    }
    let (stem, bits) = match name.split_at_checked(1)? {
        ("r", stem) => (stem, 64),
        ("e", stem) => (stem, 32),
        _ => (name, 16),
    };
    Some((general(GENERAL.iter().position(|&name| name == stem)? as u8), bits))
}

fn modifier_bits(modifier: &str) -> Option<u32> {
    match modifier {
        "q" => Some(64),
        "k" => Some(32),
        "w" => Some(16),
        _ => None,
    }
}

pub(super) fn immediate(text: &str) -> Option<u64> {
    number(text.strip_prefix("$$").unwrap_or(text))
}

/// A register, an operand of the assembly, or the memory that either points to.
pub(super) fn operand(machine: &mut Machine<'_, '_>, text: &str) -> Option<Operand> {
    let text = text.split_once(" ptr ").map_or(text, |(_, place)| place.trim());
    let within = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let Some(base) = within('(', ')').or_else(|| within('[', ']')) else { return machine.operand(text, modifier_bits) };
    let Operand::Register(base, 64) = machine.operand(base.trim(), modifier_bits)? else { return None };
    machine.get(base, Type::Ptr).map(Operand::Memory)
}

pub(super) fn predicate(name: &str) -> Option<IntPredicate> {
    CONDITIONS.iter().find(|(names, _)| names.contains(&name)).map(|&(_, predicate)| predicate)
}
