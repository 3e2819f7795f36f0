//! Runs one instruction of the processor on values of the program.

use hotlink_ir::subset::TargetOp;
use hotlink_ir::{Architecture, Builder, Error, Result, Type, Value};
use smallvec::SmallVec;

use crate::simplify::lanes::{concatenate, lane_count, merge_lanes, select_lanes};
use crate::simplify::target_code::simd::native;
use crate::simplify::target_code::site::{SLOT, Site, Values, run_on_slots, run_on_vectors};

/// Where an instruction has an operand.
#[derive(Clone, Copy)]
pub(super) enum Register {
    /// One of the first eight, by its number in an encoding. `rdi` is taken.
    General(u8),
    /// One of the first eight.
    Xmm(u8),
    /// The top of the x87 stack: inputs are pushed in their order, and outputs are popped in theirs.
    X87,
}

pub(super) const RAX: Register = Register::General(0);
pub(super) const RCX: Register = Register::General(1);
pub(super) const RDX: Register = Register::General(2);
pub(super) const RSI: Register = Register::General(6);

impl Register {
    /// Appends the move between this register and a slot at `rdi`.
    fn transfer(self, code: &mut Code, slot: u8, is_store: bool) {
        let (opcode, field): (&[u8], _) = match (self, is_store) {
            (Self::General(number), false) => (&[0x48, 0x8b], number), // mov
            (Self::General(number), true) => (&[0x48, 0x89], number),
            (Self::Xmm(number), false) => (&[0x0f, 0x10], number), // movups
            (Self::Xmm(number), true) => (&[0x0f, 0x11], number),
            (Self::X87, false) => (&[0xdb], 5), // fld
            (Self::X87, true) => (&[0xdb], 7),  // fstp
        };
        code.extend_from_slice(opcode);
        code.extend_from_slice(&[0x47 | field << 3, slot * SLOT]);
    }
}

pub(super) type Code = SmallVec<[u8; 48]>;

/// Runs `bytes` with the inputs in their registers, and gives the outputs.
pub(super) fn execute(
    builder: &mut Builder<'_>,
    bytes: &[u8],
    inputs: &[(Register, Value)],
    outputs: &[(Register, Type)],
) -> Result<Values> {
    if inputs.len() > 4 {
        return Err(Error::invalid("an x86-64 intrinsic has more arguments than its instruction"));
    }
    let mut code = Code::new();
    (0..).zip(inputs).for_each(|(slot, (register, _))| register.transfer(&mut code, slot, false));
    code.extend_from_slice(bytes);
    (0..).zip(outputs).for_each(|(slot, (register, _))| register.transfer(&mut code, slot, true));
    let inputs: Values = inputs.iter().map(|&(_, value)| value).collect();
    let outputs: SmallVec<[Type; 4]> = outputs.iter().map(|&(_, ty)| ty).collect();
    run_on_slots(builder, Architecture::X86_64, &code, &inputs, &outputs)
}

/// Runs an SSE instruction, given up to its ModRM byte, on each half. A scalar argument is the immediate.
pub(super) fn sse(site: &mut Site<'_, '_>, opcode: &[u8]) -> Result<Value> {
    per_half(site, |site| {
        let mut inputs: Values =
            site.args.iter().copied().filter(|&arg| site.builder.ty(arg).lanes().is_some()).collect();
        let mut code = Code::from_slice(opcode);
        match inputs.len() {
            count @ 1..=2 => code.push(0xc0 | (count as u8 - 1)), // xmm0, and xmm0 or xmm1
            // The last argument is implicitly in `xmm0`.
            3 => {
                inputs.rotate_right(1);
                code.extend_from_slice(&[0xca, 0x0f, 0x28, 0xc1]); // xmm1, xmm2; movaps xmm0, xmm1
            }
            _ => return Err(site.mismatch()),
        }
        if let Some(&immediate) = site.args.get(inputs.len()) {
            code.push(site.immediate(immediate)? as u8);
        }
        if site.ty.lanes().is_none() {
            code.extend_from_slice(&[0x66, 0x48, 0x0f, 0x6e, 0xc0]); // movq xmm0, rax
        }
        run_on_vectors(site.builder, Architecture::X86_64, &code, &inputs, site.ty)
    })
}

/// An instruction that the code generator knows, on each half.
pub(super) fn native_per_half(site: &mut Site<'_, '_>, op: TargetOp) -> Result<Value> {
    per_half(site, |site| site.args().and_then(|[a, b]| native(site.builder, op, a, b)))
}

/// Expands a 256-bit intrinsic as its 128-bit form on each half of the arguments, which is how most are defined.
pub(super) fn per_half(
    site: &mut Site<'_, '_>,
    mut expand: impl FnMut(&mut Site<'_, '_>) -> Result<Value>,
) -> Result<Value> {
    if site.args.first().is_none_or(|&first| site.builder.ty(first).bits() != 256) {
        return expand(site);
    }
    let count = lane_count(site.ty);
    // A conversion to narrower lanes fills the low half of its result.
    let narrows = site.ty.bits() == 128;
    let ty = if narrows { site.ty } else { Type::vector(site.ty.scalar(), (count / 2).into())? };
    let mut half = |half: u32| {
        let mut args = site.args.clone();
        for arg in &mut args {
            if site.builder.ty(*arg).bits() == 256 {
                let lanes = lane_count(site.builder.ty(*arg)) / 2;
                *arg = select_lanes(site.builder, *arg, half * lanes..(half + 1) * lanes)?;
            }
        }
        expand(&mut Site { builder: site.builder, name: site.name, args, ty })
    };
    let (low, high) = (half(0)?, half(1)?);
    if narrows {
        return merge_lanes(site.builder, low, high, (0..count / 2).chain(count..count + count / 2));
    }
    concatenate(site.builder, low, high)
}
