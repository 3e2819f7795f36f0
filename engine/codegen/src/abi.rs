//! Decides where each argument and result of a signature travels, exactly as LLVM's back ends do.
//!
//! Cranelift is only ever told "these integer registers, these vector registers, these stack words", so none of its
//! own rules matter. A [`Plan`] that needs more than that is not *plain*, and a [routine](crate::routines) moves the
//! registers to or from an *image* in memory.

mod aarch64;
mod plan;
mod win64;
mod x86_64;

use hotlink_ir::{Architecture, CallConv, Error, Limit, Param, Passing, Result, Signature, Type, Types};

use self::plan::{Bank, MAX_STACK_SIZE, StackCopy, Transfer};
pub(crate) use self::plan::{Bits, Place, Plan, Register, Seat, Unit};
use crate::pieces::for_each_leaf;

/// The units of a signature beyond these few count towards [`Limit::Expansion`], each as several values.
const FREE_UNITS: usize = 1024;
const VALUES_PER_UNIT: u64 = 4;
/// The least stack that a `tailcc` call takes. Its callee may then jump to a function with more arguments.
const TAIL_CALL_ROOM: u32 = 128;

/// The native calling conventions, as one function sees them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abi {
    pub(crate) architecture: Architecture,
    /// The width in bits of the widest vector registers that the function was built to use.
    vector_bits: u32,
}

impl Abi {
    /// The conventions of a function with these `"target-features"`.
    pub(crate) fn new(architecture: Architecture, features: &str) -> Self {
        let vector_bits = if architecture == Architecture::X86_64 { x86_64::vector_bits(features) } else { 128 };
        Self { architecture, vector_bits }
    }

    /// The integer registers that carry arguments, by seat.
    pub(crate) fn int_arguments(self) -> &'static [u8] {
        match self.architecture {
            Architecture::X86_64 => x86_64::INT_ARGUMENTS,
            Architecture::Aarch64 => aarch64::INT_ARGUMENTS,
        }
    }

    /// How many vector registers carry arguments.
    pub(crate) const VECTOR_ARGUMENTS: u8 = 8;

    /// Assigns registers and stack slots to a signature.
    pub(crate) fn plan(mut self, types: &Types, signature: &Signature) -> Result<Plan> {
        if (signature.convention, self.architecture) == (CallConv::WIN64, Architecture::X86_64) {
            return win64::plan(self, types, signature);
        }
        let is_private = check_convention(signature.convention)?;
        if is_private {
            self.vector_bits = 128;
        }
        let mut plan = Plan::default();
        self.split(types, &mut plan.results, 0, signature.result)?;
        let fits = match self.architecture {
            Architecture::X86_64 => x86_64::assign_results(&mut plan.results),
            Architecture::Aarch64 => aarch64::assign_results(&mut plan.results),
        };
        if !fits || is_private && plan.results.is_special {
            (plan.results, plan.is_demoted) = (Transfer::default(), true);
            let pointer = Param { passing: Passing::StructReturn, ..Type::Ptr.into() };
            self.assign(types, &mut plan, signature, signature.params.len() as u32, pointer)?;
        }
        for (index, &param) in (0..).zip(&signature.params) {
            self.assign(types, &mut plan, signature, index, param)?;
        }
        match self.architecture {
            Architecture::X86_64 => x86_64::finish(&mut plan, signature, self.vector_bits),
            Architecture::Aarch64 => aarch64::finish(&mut plan, signature),
        }
        if signature.convention == CallConv::TAIL {
            plan.spare_stack = TAIL_CALL_ROOM.saturating_sub(plan.stack_size);
            plan.stack_size += plan.spare_stack;
        }
        Ok(plan)
    }

    fn assign(self, types: &Types, plan: &mut Plan, signature: &Signature, value: u32, param: Param) -> Result<()> {
        if let Passing::ByValue { size, align } = param.passing {
            let align = param.stack_align.unwrap_or(align);
            let slot = size.clamp(8, MAX_STACK_SIZE as u32 + 1).next_multiple_of(8);
            let offset = plan.reserve(slot, align.bytes().max(8))?;
            plan.copies.push(StackCopy { value, offset, size });
            return Ok(());
        }
        let first = plan.params.units.len();
        self.split(types, &mut plan.params, value, param)?;
        let counted = plan.params.units.len().saturating_sub(FREE_UNITS) as u64;
        types.limits().check(Limit::Expansion, VALUES_PER_UNIT * counted)?;
        match self.architecture {
            Architecture::X86_64 => x86_64::assign_param(plan, first, param, signature.fixed.is_some()),
            Architecture::Aarch64 => aarch64::assign_param(types, plan, first, param),
        }
    }

    /// Appends the units of one parameter or result, not yet placed.
    fn split(self, types: &Types, transfer: &mut Transfer, value: u32, param: Param) -> Result<()> {
        for_each_leaf(types, param.ty, |leaf| {
            let mut add = |bits, bank, size| {
                let (passing, place) = (param.passing, Place::Stack(0));
                transfer.units.push(Unit { value, leaf, bits, bank, size, passing, place });
            };
            let registers = leaf.ty.lanes().and_then(|lanes| self.vector_registers(leaf.ty.scalar(), lanes));
            let (total, width) = (leaf.ty.bits(), leaf.ty.scalar().bits());
            match registers {
                Some(VectorRegisters { pitch, bits }) => {
                    let step = bits / pitch * width;
                    for start in (0..total).step_by(step as usize) {
                        let run = step.min(total - start);
                        let spread = Bits { start, width, lanes: run / width, pitch };
                        add(if pitch == width { Bits::run(start, run) } else { spread }, Bank::Vector, bits / 8);
                    }
                }
                None if leaf.ty.lanes().is_some() && !width.is_power_of_two() => split_words(0, total, &mut add),
                None => (0..total).step_by(width as usize).for_each(|start| split_scalar(leaf.ty, start, &mut add)),
            }
        })?;
        Ok(())
    }

    /// How a vector lies in vector registers; `None` if it is passed element by element.
    fn vector_registers(self, lane: Type, lanes: u32) -> Option<VectorRegisters> {
        if !lane.bits().is_power_of_two() || lane.bits() > 64 {
            return None;
        }
        match self.architecture {
            Architecture::X86_64 => x86_64::vector_registers(lane, lanes, self.vector_bits),
            Architecture::Aarch64 => aarch64::vector_registers(lane, lanes),
        }
    }
}

/// Registers of `bits` each, in which a vector's lanes are `pitch` bits apart.
struct VectorRegisters {
    pitch: u32,
    bits: u32,
}

fn split_scalar(ty: Type, start: u32, add: &mut impl FnMut(Bits, Bank, u32)) {
    match (ty.scalar(), ty.scalar().bits()) {
        (Type::Float(_), 80) => add(Bits::run(start, 80), Bank::X87, 16),
        (Type::Float(_), width) => add(Bits::run(start, width), Bank::Float, width / 8),
        (_, width) => split_words(start, width, add),
    }
}

fn split_words(start: u32, width: u32, add: &mut impl FnMut(Bits, Bank, u32)) {
    (0..width).step_by(64).for_each(|at| add(Bits::run(start + at, (width - at).min(64)), Bank::Int, 8));
}

/// Refuses the conventions that cannot be compiled, and says whether this one is private: native code never sees it,
/// so it only has to agree with itself.
fn check_convention(convention: CallConv) -> Result<bool> {
    match convention {
        CallConv::C | CallConv::SYSV64 | CallConv::PRESERVE_MOST | CallConv::PRESERVE_ALL => Ok(false),
        CallConv::FAST | CallConv::COLD | CallConv::TAIL | CallConv::CXX_FAST_TLS | CallConv::PRESERVE_NONE => Ok(true),
        _ => Err(match CallConv::KEYWORDS.iter().find(|(known, _)| *known == convention) {
            Some((_, keyword)) => Error::unsupported(format_args!("the calling convention `{keyword}`")),
            None => Error::unsupported(format_args!("the calling convention `cc {}`", convention.0)),
        }),
    }
}

/// Notes the registers that `preserve_mostcc` and `preserve_allcc` make the callee keep, less those of its result.
fn preserve(plan: &mut Plan, convention: CallConv, ints: &[u8], vectors: std::ops::Range<u8>, vector_size: u32) {
    let vectors = match convention {
        CallConv::PRESERVE_MOST => 0..0,
        CallConv::PRESERVE_ALL => vectors,
        _ => return,
    };
    let ints = ints.iter().map(|&number| (Register::Int(number), 8));
    let all = ints.chain(vectors.map(|number| (Register::Vector(number), vector_size)));
    plan.preserved = all.filter(|&(kept, _)| plan.results.registers().all(|(result, ..)| result != kept)).collect();
}
