//! The tests and jumps of an `asm goto` on x86-64.

use hotlink_ir::{Align, BinaryOp, IntPredicate, Op, Ordering, RmwOp, Type, Value};

use super::operands::{immediate, operand, predicate};
use crate::simplify::target_code::assembly::{Machine, Operand, Statement};

/// What sets the flags as a comparison of two values would, for all that a jump may then ask.
const TESTS: [&str; 5] = ["cmp", "test", "bt", "lock_sub", "lock_dec"];

pub(super) fn follow(machine: &mut Machine<'_, '_>, statement: &Statement<'_>) -> Option<()> {
    let mut operands = statement.operands.clone();
    if statement.is_intel {
        operands.reverse();
    }
    let condition = match (statement.mnemonic.strip_prefix('j'), &operands[..]) {
        (Some("mp"), [_]) => None,
        (Some("s"), [_]) => Some(machine.difference_is(IntPredicate::Slt)?),
        (Some("ns"), [_]) => Some(machine.difference_is(IntPredicate::Sge)?),
        (Some(name), [_]) => Some(machine.compared(predicate(name)?)?),
        _ => return test(machine, statement.mnemonic, &operands),
    };
    machine.jump(operands[0], condition)
}

fn test(machine: &mut Machine<'_, '_>, mnemonic: &str, operands: &[&str]) -> Option<()> {
    let (stem, suffix) = TESTS.iter().find_map(|&stem| Some((stem, mnemonic.strip_prefix(stem)?)))?;
    // These two leave some flags as they were.
    if matches!(stem, "bt" | "lock_dec") && machine.comparison.is_some() {
        return None;
    }
    let (source, destination) = match (stem, operands) {
        ("lock_dec", &[only]) => ("1", operand(machine, only)?),
        (_, &[source, destination]) => (source, operand(machine, destination)?),
        _ => return None,
    };
    let ty = Type::Int(match (suffix, destination) {
        ("", Operand::Register(_, bits @ (8 | 16 | 32 | 64))) => bits,
        _ => 8 << ["b", "w", "l", "q"].iter().position(|&it| it == suffix)?,
    });
    let right = match immediate(source).filter(|_| source.starts_with("$$") || stem == "lock_dec") {
        Some(number) => machine.builder.bits(ty, number),
        None => operand(machine, source).and_then(|source| read(machine, source, ty))?,
    };
    let zero = machine.builder.zero(ty);
    machine.comparison = Some(match (stem, destination) {
        ("cmp", _) => (read(machine, destination, ty)?, right),
        ("test", _) => {
            read(machine, destination, ty).map(|left| (machine.builder.binary(BinaryOp::And, left, right), zero))?
        }
        ("bt", Operand::Register(..)) => {
            let (value, count) = (
                read(machine, destination, ty)?,
                machine.builder.binary_with(BinaryOp::And, right, i64::from(ty.bits()) - 1),
            );
            let shifted = machine.builder.binary(BinaryOp::LShr, value, count);
            (zero, machine.builder.binary_with(BinaryOp::And, shifted, 1))
        }
        ("lock_sub" | "lock_dec", Operand::Memory(address)) if !machine.has_jumped => {
            let (align, ordering) = (Align::covering(ty.bits() / 8), Ordering::SeqCst);
            (machine.builder.push(Op::AtomicRmw { op: RmwOp::Sub, address, value: right, align, ordering }, ty), right)
        }
        _ => return None,
    });
    Some(())
}

/// After a jump, the memory may not be there.
fn read(machine: &mut Machine<'_, '_>, operand: Operand, ty: Type) -> Option<Value> {
    match operand {
        Operand::Memory(address) => (!machine.has_jumped).then(|| machine.builder.load(ty, address, Align::ONE)),
        Operand::Register(register, bits) => machine.get(register, ty).filter(|_| bits <= 64),
    }
}
