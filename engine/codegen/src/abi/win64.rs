//! Microsoft's x86-64 convention, as `ms_abi` functions have it on Linux, for scalar arguments.
//!
//! None of its argument registers is given to Cranelift, so routines carry every call.

use hotlink_ir::{Error, Param, Passing, Result, Signature, Type, Types};

use super::{Abi, Bank, Plan, Register, Seat, x86_64};

/// `rcx`, `rdx`, `r8` and `r9`.
const INT_ARGUMENTS: [u8; 4] = [1, 2, 8, 9];
/// `rsi` and `rdi`.
const PRESERVED_INTS: [u8; 2] = [6, 7];

pub(super) fn plan(abi: Abi, types: &Types, signature: &Signature) -> Result<Plan> {
    let is_simple = |param: &Param| {
        matches!(param.ty, Type::Int(..=64) | Type::Ptr | Type::F32 | Type::F64)
            && !matches!(param.passing, Passing::ByValue { .. } | Passing::Nest)
    };
    let has_simple_result = signature.result.ty == Type::Void || is_simple(&signature.result);
    if signature.fixed.is_some() || !has_simple_result || !signature.params.iter().all(is_simple) {
        return Err(Error::unsupported("`win64cc` with variadic arguments, or with values that are not scalars,"));
    }
    let mut plan = Plan::default();
    abi.split(types, &mut plan.results, 0, signature.result)?;
    x86_64::assign_results(&mut plan.results);
    // The callee may keep the register arguments here.
    plan.reserve(8 * INT_ARGUMENTS.len() as u32, 8)?;
    for (position, &param) in signature.params.iter().enumerate() {
        abi.split(types, &mut plan.params, position as u32, param)?;
        match (INT_ARGUMENTS.get(position), plan.params.units[position].bank) {
            (None, _) => plan.spill(position, 8)?,
            (Some(&number), Bank::Int) => plan.params.seat(position, Register::Int(number), Seat::Unreachable),
            (Some(_), _) => plan.params.seat(position, Register::Vector(position as u8), Seat::Unreachable),
        }
    }
    x86_64::finish(&mut plan, signature, 128);
    plan.preserved.extend(PRESERVED_INTS.map(|number| (Register::Int(number), 8)));
    plan.preserved.extend((6..16).map(|number| (Register::Vector(number), 16)));
    Ok(plan)
}
