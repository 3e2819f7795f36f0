//! The System V ABI of x86-64, from the point where the front end has classified its types.

use hotlink_ir::{Param, Passing, Result, Signature, Type};

use super::{Abi, Bank, Plan, Register, Seat, Transfer, VectorRegisters, preserve};

const RAX: u8 = 0;
const R10: u8 = 10;
/// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
pub(super) const INT_ARGUMENTS: &[u8] = &[7, 6, 2, 1, 8, 9];
/// `rax`, `rdx` and `rcx`.
const INT_RESULTS: &[u8] = &[RAX, 2, 1];
/// How many vector registers Cranelift returns values in.
const REACHABLE_VECTOR_RESULTS: u8 = 2;

/// The width of the widest vector registers that a list of target features enables.
pub(super) fn vector_bits(features: &str) -> u32 {
    if !features.contains("+avx") {
        return 128;
    }
    if features.contains("+avx512") || features.contains("+avx10") { 512 } else { 256 }
}

pub(super) fn vector_registers(lane: Type, lanes: u32, widest: u32) -> Option<VectorRegisters> {
    let pitch = if lane.bits() < 8 { (128 / lanes).max(8) } else { lane.bits() };
    let widened = lanes.next_power_of_two() * pitch;
    let fits = if lanes.is_power_of_two() { lanes > 1 } else { lane.bits() >= 8 && (128..=widest).contains(&widened) };
    fits.then_some(VectorRegisters { pitch, bits: widened.clamp(128, widest) })
}

/// Places a result's units; false if they do not fit, and the result goes to memory.
pub(super) fn assign_results(results: &mut Transfer) -> bool {
    let mut x87 = 0;
    for index in 0..results.units.len() {
        let (unit, int, vector) = (results.units[index], results.ints, results.vectors);
        let vector_registers = match (unit.bank, unit.size) {
            (Bank::Vector, _) => 4,
            (Bank::Float, 2) => 3,
            (Bank::Float, _) => 2,
            (Bank::Int | Bank::X87, _) => 0,
        };
        if let (Bank::Int, Some(&register)) = (unit.bank, INT_RESULTS.get(usize::from(int))) {
            results.seat(index, Register::Int(register), Seat::Int(int));
            results.ints += 1;
        } else if vector < vector_registers {
            let seat = if vector < REACHABLE_VECTOR_RESULTS { Seat::Vector(vector) } else { Seat::Unreachable };
            results.seat(index, Register::Vector(vector), seat);
            results.vectors += 1;
        } else if x87 < 2 && matches!((unit.bank, unit.size), (Bank::X87, _) | (Bank::Float, 4 | 8)) {
            results.seat(index, Register::X87, Seat::Unreachable);
            x87 += 1;
        } else {
            return false;
        }
    }
    true
}

/// Places the units of one parameter, which start at `first`.
pub(super) fn assign_param(plan: &mut Plan, first: usize, param: Param, is_variadic: bool) -> Result<()> {
    // An `i128` is never split, and leaves the last register to a later argument.
    let is_spilled_pair = param.ty == Type::I128 && usize::from(plan.params.ints) + 2 > INT_ARGUMENTS.len();
    for index in first..plan.params.units.len() {
        let params = &mut plan.params;
        let (unit, int, vector) = (params.units[index], params.ints, params.vectors);
        match unit.bank {
            Bank::Int if param.passing == Passing::Nest => params.seat(index, Register::Int(R10), Seat::Unreachable),
            Bank::Int if is_spilled_pair => plan.spill(index, if index == first { 16 } else { 8 })?,
            Bank::Int if usize::from(int) < INT_ARGUMENTS.len() => {
                params.seat(index, Register::Int(INT_ARGUMENTS[usize::from(int)]), Seat::Int(int));
                params.ints += 1;
            }
            // The psABI gives a register to a wide vector that is named, but LLVM does not if others are unnamed.
            Bank::Float | Bank::Vector if vector < Abi::VECTOR_ARGUMENTS && (unit.size <= 16 || !is_variadic) => {
                params.seat(index, Register::Vector(vector), Seat::Vector(vector));
                params.vectors += 1;
            }
            _ => plan.spill(index, unit.size)?,
        }
    }
    Ok(())
}

pub(super) fn finish(plan: &mut Plan, signature: &Signature, vector_bits: u32) {
    plan.vector_count = signature.fixed.map(|_| plan.params.vectors);
    let pointer = plan.params.units.iter().find(|unit| unit.passing == Passing::StructReturn);
    plan.returned_pointer = pointer.filter(|_| plan.results.units.is_empty()).map(|unit| unit.value);
    let scratch = [RAX, 1, 2, 6, 7, 8, 9, R10];
    let kept = &scratch[usize::from(plan.returned_pointer.is_some())..];
    preserve(plan, signature.convention, kept, 0..16, vector_bits.min(256) / 8);
}
