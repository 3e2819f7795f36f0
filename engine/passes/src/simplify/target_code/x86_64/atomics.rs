//! The atomic operations that LLVM's back end makes for itself. They are in what a front end such as Numba prints
//! after it has generated code.

use hotlink_ir::{Align, BinaryOp, IntPredicate, Op, Ordering, Result, RmwOp, Value};

use crate::simplify::target_code::simd::lane_bits;
use crate::simplify::target_code::site::{Site, Table};

pub(super) const TABLE: Table = &[
    (&["atomic.add.cc"], |site| update_and_test(site, RmwOp::Add, BinaryOp::Add)),
    (&["atomic.sub.cc"], |site| update_and_test(site, RmwOp::Sub, BinaryOp::Sub)),
    (&["atomic.and.cc"], |site| update_and_test(site, RmwOp::And, BinaryOp::And)),
    (&["atomic.or.cc"], |site| update_and_test(site, RmwOp::Or, BinaryOp::Or)),
    (&["atomic.xor.cc"], |site| update_and_test(site, RmwOp::Xor, BinaryOp::Xor)),
    (&["atomic.bts"], |site| fixed_bit(site, RmwOp::Or)),
    (&["atomic.btr"], |site| fixed_bit(site, RmwOp::And)),
    (&["atomic.btc"], |site| fixed_bit(site, RmwOp::Xor)),
    (&["atomic.bts.rm"], |site| any_bit(site, RmwOp::Or)),
    (&["atomic.btr.rm"], |site| any_bit(site, RmwOp::And)),
    (&["atomic.btc.rm"], |site| any_bit(site, RmwOp::Xor)),
];

/// The conditions, by their numbers, that compare a result with zero.
const CONDITIONS: &[(u64, IntPredicate)] =
    &[(4, IntPredicate::Eq), (5, IntPredicate::Ne), (8, IntPredicate::Slt), (9, IntPredicate::Sge)];

/// Gives the old value.
fn update(site: &mut Site<'_, '_>, op: RmwOp, address: Value, value: Value) -> Result<Value> {
    let ty = site.builder.ty(value);
    let align = Align::covering(lane_bits(ty)? / 8);
    Ok(site.builder.push(Op::AtomicRmw { op, address, value, align, ordering: Ordering::SeqCst }, ty))
}

fn update_and_test(site: &mut Site<'_, '_>, atomic: RmwOp, plain: BinaryOp) -> Result<Value> {
    let [address, operand, condition] = site.args()?;
    let condition = site.immediate(condition)?;
    let &(_, predicate) = CONDITIONS.iter().find(|row| row.0 == condition).ok_or_else(|| site.mismatch())?;
    let old = update(site, atomic, address, operand)?;
    let new = site.builder.binary(plain, old, operand);
    let holds = site.builder.icmp_with(predicate, new, 0);
    Ok(site.builder.resize(holds, site.ty, false))
}

/// Sets, clears or flips one bit, and gives that bit of the old value, in its place.
fn change_bit(site: &mut Site<'_, '_>, op: RmwOp, address: Value, number: Value) -> Result<Value> {
    let one = site.builder.bits(site.builder.ty(number), 1);
    let bit = site.builder.binary(BinaryOp::Shl, one, number);
    let operand = if op == RmwOp::And { site.builder.binary_with(BinaryOp::Xor, bit, -1) } else { bit };
    let old = update(site, op, address, operand)?;
    Ok(site.builder.binary(BinaryOp::And, old, bit))
}

fn fixed_bit(site: &mut Site<'_, '_>, op: RmwOp) -> Result<Value> {
    let [address, number] = site.args()?;
    let number = site.builder.resize(number, site.ty, false);
    change_bit(site, op, address, number)
}

/// LLVM has masked the number already, so the bit lies in the word at the address.
fn any_bit(site: &mut Site<'_, '_>, op: RmwOp) -> Result<Value> {
    let [address, number] = site.args()?;
    let bit = change_bit(site, op, address, number)?;
    let was_set = site.builder.icmp_with(IntPredicate::Ne, bit, 0);
    Ok(site.builder.resize(was_set, site.ty, false))
}
