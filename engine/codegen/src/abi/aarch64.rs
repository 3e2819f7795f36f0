//! AAPCS64 as on Linux, from the point where the front end has classified its types.

use hotlink_ir::{Error, Param, Passing, Result, Shape, Signature, Type, Types};

use super::{Abi, Bank, Place, Plan, Register, Seat, Transfer, Unit, VectorRegisters, preserve};

pub(super) const INT_ARGUMENTS: &[u8] = &[0, 1, 2, 3, 4, 5, 6, 7];
/// How many registers of each bank carry arguments and results.
const REGISTERS: u8 = Abi::VECTOR_ARGUMENTS;
const RESULT_POINTER: Register = Register::Int(8);
const STATIC_CHAIN: Register = Register::Int(15);

pub(super) fn vector_registers(lane: Type, lanes: u32) -> Option<VectorRegisters> {
    let width = lane.bits();
    if !lanes.is_power_of_two() || lanes == 1 {
        let widened = (lanes.next_power_of_two() * width).max(if lanes == 1 { 64 } else { 0 });
        let is_scalar = width < 8 || lanes == 1 && matches!(lane, Type::Float(_)) && width == 16;
        return (!is_scalar && matches!(widened, 64 | 128)).then_some(VectorRegisters { pitch: width, bits: widened });
    }
    // The lanes of a short integer vector grow until it fills half a register.
    let pitch = if matches!(lane, Type::Int(_)) { width.max(64 / lanes).max(8) } else { width };
    Some(VectorRegisters { pitch, bits: (pitch * lanes).clamp(64, 128) })
}

/// Gives a unit the next register of its bank, if there is one.
fn take_register(transfer: &mut Transfer, index: usize) -> bool {
    let (next, register, seat) = match (transfer.units[index].bank, transfer.ints, transfer.vectors) {
        (Bank::Int, number, _) => (&mut transfer.ints, Register::Int(number), Seat::Int(number)),
        (_, _, number) => (&mut transfer.vectors, Register::Vector(number), Seat::Vector(number)),
    };
    let is_free = *next < REGISTERS;
    if is_free {
        *next += 1;
        transfer.seat(index, register, seat);
    }
    is_free
}

/// Places a result's units; false if they do not fit, and the result goes to memory.
pub(super) fn assign_results(results: &mut Transfer) -> bool {
    (0..results.units.len()).all(|index| take_register(results, index))
}

/// Places the units of one parameter, which start at `first`.
pub(super) fn assign_param(types: &Types, plan: &mut Plan, first: usize, param: Param) -> Result<()> {
    if is_homogeneous(types, param.ty, &plan.params.units[first..]) {
        return assign_homogeneous(types, plan, first, param);
    }
    for index in first..plan.params.units.len() {
        let params = &mut plan.params;
        let unit = params.units[index];
        let starts_pair = unit.bank == Bank::Int && unit.bits.start == 0 && unit.leaf.ty.scalar().bits() > 64;
        if starts_pair {
            params.ints = params.ints.next_multiple_of(2);
        }
        match (unit.bank, param.passing) {
            (Bank::X87, _) => return Err(Error::unsupported("`x86_fp80` on aarch64")),
            (Bank::Int, Passing::StructReturn) => params.seat(index, RESULT_POINTER, Seat::ResultPointer),
            (Bank::Int, Passing::Nest) => params.seat(index, STATIC_CHAIN, Seat::Unreachable),
            _ if take_register(params, index) => {}
            _ => plan.spill(index, if starts_pair { 16 } else { unit.size })?,
        }
    }
    Ok(())
}

/// Whether a parameter is how front ends write an aggregate that goes wholly in registers or wholly on the stack.
fn is_homogeneous(types: &Types, ty: Type, units: &[Unit]) -> bool {
    let (Type::Aggregate(id), [first, ..]) = (ty, units) else { return false };
    matches!(types[id].shape, Shape::Array { .. })
        && units.iter().all(|unit| unit.leaf.ty == first.leaf.ty)
        && (first.bank != Bank::Int || first.leaf.ty.scalar().bits() > 32)
}

fn assign_homogeneous(types: &Types, plan: &mut Plan, first: usize, param: Param) -> Result<()> {
    let params = &mut plan.params;
    let (members, member) = (first..params.units.len(), params.units[first]);
    let next = if member.bank == Bank::Int { &mut params.ints } else { &mut params.vectors };
    if usize::from(*next) + members.len() <= REGISTERS.into() {
        members.for_each(|index| _ = take_register(params, index));
        return Ok(());
    }
    *next = REGISTERS;
    let align = param.stack_align.unwrap_or_else(|| types.align_of(member.leaf.ty)).bytes().clamp(8, 16);
    let start = plan.reserve((members.len() as u32 * member.size).next_multiple_of(8), align)?;
    for (position, unit) in (0..).zip(&mut plan.params.units[members]) {
        unit.place = Place::Stack(start + position * member.size);
    }
    Ok(())
}

pub(super) fn finish(plan: &mut Plan, signature: &Signature) {
    // Cranelift takes a result pointer only once, and not together with results.
    let pointers = plan.params.registers().filter(|&(register, ..)| register == RESULT_POINTER).count();
    plan.params.is_special |= pointers > usize::from(plan.results.units.is_empty());
    preserve(plan, signature.convention, &[9, 10, 11, 12, 13, 14, 15], 8..32, 16);
}
