//! The tests and jumps of an `asm goto` on aarch64.

use hotlink_ir::{BinaryOp, IntPredicate, Type, Value};

use super::assembly::{find, general, immediate};
use crate::simplify::target_code::assembly::{Machine, Operand, Statement};

#[rustfmt::skip]
const CONDITIONS: &[(&str, IntPredicate)] = &[
    ("eq", IntPredicate::Eq), ("ne", IntPredicate::Ne), ("hi", IntPredicate::Ugt), ("ls", IntPredicate::Ule),
    ("hs", IntPredicate::Uge), ("cs", IntPredicate::Uge), ("lo", IntPredicate::Ult), ("cc", IntPredicate::Ult),
    ("gt", IntPredicate::Sgt), ("ge", IntPredicate::Sge), ("lt", IntPredicate::Slt), ("le", IntPredicate::Sle),
];

pub(super) fn follow(machine: &mut Machine<'_, '_>, statement: &Statement<'_>) -> Option<()> {
    let on_zero = if statement.mnemonic.ends_with("nz") { IntPredicate::Ne } else { IntPredicate::Eq };
    let condition = match (statement.mnemonic, &statement.operands[..]) {
        ("cmp", [left, right]) => {
            let left = read(machine, left)?;
            machine.comparison = Some((left, second(machine, right, machine.builder.ty(left))?));
            return Some(());
        }
        ("b", [_]) => None,
        ("b.mi" | "bmi", [_]) => Some(machine.difference_is(IntPredicate::Slt)?),
        ("b.pl" | "bpl", [_]) => Some(machine.difference_is(IntPredicate::Sge)?),
        (name, [_]) => Some(machine.compared(find(CONDITIONS, name.strip_prefix('b')?.trim_start_matches('.'))?)?),
        ("cbz" | "cbnz", [tested, _]) => {
            Some(read(machine, tested).map(|it| machine.builder.icmp_with(on_zero, it, 0))?)
        }
        ("tbz" | "tbnz", [tested, bit, _]) => {
            let value = read(machine, tested)?;
            let bit = second(machine, bit, Type::I64).and_then(|bit| machine.builder.body.bits(bit));
            let bit = bit.filter(|&bit| bit < machine.builder.ty(value).bits().into())?;
            let masked = machine.builder.binary_with(BinaryOp::And, value, 1 << bit);
            Some(machine.builder.icmp_with(on_zero, masked, 0))
        }
        _ => return None,
    };
    machine.jump(statement.operands.last()?, condition)
}

fn read(machine: &mut Machine<'_, '_>, text: &str) -> Option<Value> {
    general(machine, text).and_then(|(register, bits)| machine.get(register, Type::Int(bits)))
}

/// A register or a number.
fn second(machine: &mut Machine<'_, '_>, text: &str, ty: Type) -> Option<Value> {
    match (immediate(text), machine.operand(text.trim_start_matches('#'), |_| None)) {
        (Some(number), _) => Some(machine.builder.bits(ty, number)),
        (_, Some(Operand::Register(register, ..=64))) => machine.get(register, ty),
        _ => read(machine, text).filter(|&value| machine.builder.ty(value) == ty),
    }
}
