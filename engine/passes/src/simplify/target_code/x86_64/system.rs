//! Intrinsics on general registers and on the processor's state, and the instructions they share with assembly.

use hotlink_ir::{Architecture, BinaryOp, Builder, IntPredicate, Intrinsic, Result, Type, Value};

use super::features::VISIBLE_STATE;
use super::instruction::{RAX, RCX, RDX, execute};
use crate::simplify::target_code::site::{Site, Table};

pub(super) const PAUSE: &[u8] = &[0xf3, 0x90];
pub(super) const LFENCE: &[u8] = &[0x0f, 0xae, 0xe8];
pub(super) const MFENCE: &[u8] = &[0x0f, 0xae, 0xf0];
pub(super) const SFENCE: &[u8] = &[0x0f, 0xae, 0xf8];
pub(super) const RDTSC: &[u8] = &[0x0f, 0x31];
pub(super) const RDTSCP: &[u8] = &[0x0f, 0x01, 0xf9];
pub(super) const XGETBV: &[u8] = &[0x0f, 0x01, 0xd0];
// These work on the memory at `rdi`.
pub(super) const LDMXCSR: &[u8] = &[0x0f, 0xae, 0x17];
pub(super) const STMXCSR: &[u8] = &[0x0f, 0xae, 0x1f];
pub(super) const CLFLUSH: &[u8] = &[0x0f, 0xae, 0x3f];

pub(super) const TABLE: Table = &[
    (&["pause"], |site| run::<0>(site, PAUSE)),
    (&["lfence"], |site| run::<0>(site, LFENCE)),
    (&["mfence"], |site| run::<0>(site, MFENCE)),
    (&["sfence"], |site| run::<0>(site, SFENCE)),
    (&["ldmxcsr"], |site| run::<1>(site, LDMXCSR)),
    (&["stmxcsr"], |site| run::<1>(site, STMXCSR)),
    (&["clflush", "clflushopt", "clwb"], |site| run::<1>(site, CLFLUSH)),
    // Compiled code never uses the upper halves of vector registers, and never MMX.
    (&["vzeroupper", "vzeroall", "mmx.emms", "cldemote"], |site| site.nothing()),
    (&["rdtsc"], |site| run::<0>(site, &[RDTSC, EDX_EAX].concat())),
    (&["xgetbv"], |site| {
        let state = run::<1>(site, &[&[0x89, 0xf9], XGETBV].concat())?; // mov ecx, edi
        Ok(site.builder.binary_with(BinaryOp::And, state, VISIBLE_STATE.into()))
    }),
    (&["fxsave", "fxsave64"], |site| run::<1>(site, &on_state(site, &[0xae, 0x07]))),
    (&["fxrstor", "fxrstor64"], |site| run::<1>(site, &on_state(site, &[0xae, 0x0f]))),
    (&["xsave", "xsave64"], |site| on_chosen_state(site, &[0xae, 0x27])),
    (&["xrstor", "xrstor64"], |site| on_chosen_state(site, &[0xae, 0x2f])),
    (&["xsaveopt", "xsaveopt64"], |site| on_chosen_state(site, &[0xae, 0x37])),
    (&["xsavec", "xsavec64"], |site| on_chosen_state(site, &[0xc7, 0x27])),
    (&["rdtscp"], |site| {
        let outputs = execute(site.builder, &[RDTSCP, EDX_EAX].concat(), &[], &[(RAX, Type::I64), (RCX, Type::I32)])?;
        Ok(site.structure(&outputs))
    }),
    (&["rdrand.16", "rdrand.32", "rdrand.64"], |site| random(site, 0xf0)),
    (&["rdseed.16", "rdseed.32", "rdseed.64"], |site| random(site, 0xf8)),
    // mov eax, edi; crc32 eax, (sil | si | esi | rsi)
    (&["crc32.32.8"], |site| run::<2>(site, &[0x89, 0xf8, 0xf2, 0x40, 0x0f, 0x38, 0xf0, 0xc6])),
    (&["crc32.32.16"], |site| run::<2>(site, &[0x89, 0xf8, 0x66, 0xf2, 0x0f, 0x38, 0xf1, 0xc6])),
    (&["crc32.32.32"], |site| run::<2>(site, &[0x89, 0xf8, 0xf2, 0x0f, 0x38, 0xf1, 0xc6])),
    (&["crc32.64.64"], |site| run::<2>(site, &[0x89, 0xf8, 0xf2, 0x48, 0x0f, 0x38, 0xf1, 0xc6])),
    // The same instruction, on (eax, edi, esi) or (rax, rdi, rsi).
    (&["pdep.32"], |site| run::<2>(site, &[0xc4, 0xe2, 0x43, 0xf5, 0xc6])),
    (&["pdep.64"], |site| run::<2>(site, &[0xc4, 0xe2, 0xc3, 0xf5, 0xc6])),
    (&["pext.32"], |site| run::<2>(site, &[0xc4, 0xe2, 0x42, 0xf5, 0xc6])),
    (&["pext.64"], |site| run::<2>(site, &[0xc4, 0xe2, 0xc2, 0xf5, 0xc6])),
    (&["bzhi.32", "bzhi.64"], |site| site.args().map(|[value, count]| low_bits(site.builder, value, count))),
    (&["bextr.32", "bextr.64"], bit_field),
    (&["addcarry.32", "addcarry.64"], |site| with_carry(site, Intrinsic::UAddWithOverflow)),
    (&["subborrow.32", "subborrow.64"], |site| with_carry(site, Intrinsic::USubWithOverflow)),
];

/// Joins `edx:eax` in `rax`: `shl rdx, 32; or rax, rdx`.
const EDX_EAX: &[u8] = &[0x48, 0xc1, 0xe2, 0x20, 0x48, 0x09, 0xd0];

/// Runs code that takes the `N` arguments, and gives its result, as a C function would.
fn run<const N: usize>(site: &mut Site<'_, '_>, code: &[u8]) -> Result<Value> {
    site.run::<N>(Architecture::X86_64, code)
}

/// An instruction that saves or restores the processor's state at `rdi`, in the layout that the name asks for.
fn on_state(site: &Site<'_, '_>, opcode: &[u8]) -> Vec<u8> {
    [if site.name.ends_with("64") { &[0x48, 0x0f][..] } else { &[0x0f] }, opcode].concat()
}

/// The same for the parts that two more arguments choose.
fn on_chosen_state(site: &mut Site<'_, '_>, opcode: &[u8]) -> Result<Value> {
    run::<3>(site, &[&[0x89, 0xd0, 0x89, 0xf2], &on_state(site, opcode)[..]].concat()) // mov eax, edx; mov edx, esi
}

/// A narrower result is a part of the widest, which is just as random.
fn random(site: &mut Site<'_, '_>, modrm: u8) -> Result<Value> {
    let (ty, _) = site.builder.types.member(site.ty, 0).ok_or_else(|| site.mismatch())?;
    let code = [0x31, 0xd2, 0x48, 0x0f, 0xc7, modrm, 0x0f, 0x92, 0xc2]; // xor edx, edx; rdrand rax; setc dl
    let outputs = execute(site.builder, &code, &[], &[(RAX, ty), (RDX, Type::I32)])?;
    Ok(site.structure(&outputs))
}

/// `value op count` for the low byte of `count`, and zero if that is too far.
fn shift(builder: &mut Builder<'_>, op: BinaryOp, value: Value, count: Value) -> Value {
    let ty = builder.ty(value);
    let count = builder.binary_with(BinaryOp::And, count, 0xff);
    let fits = builder.icmp_with(IntPredicate::Ult, count, ty.bits().into());
    let (shifted, zero) = (builder.binary(op, value, count), builder.zero(ty));
    builder.select(fits, shifted, zero)
}

fn low_bits(builder: &mut Builder<'_>, value: Value, count: Value) -> Value {
    let one = builder.bits(builder.ty(value), 1);
    let limit = shift(builder, BinaryOp::Shl, one, count);
    let mask = builder.binary(BinaryOp::Sub, limit, one);
    builder.binary(BinaryOp::And, value, mask)
}

fn bit_field(site: &mut Site<'_, '_>) -> Result<Value> {
    let [value, control] = site.args()?;
    let shifted = shift(site.builder, BinaryOp::LShr, value, control);
    let length = site.builder.binary_with(BinaryOp::LShr, control, 8);
    Ok(low_bits(site.builder, shifted, length))
}

fn with_carry(site: &mut Site<'_, '_>, step: Intrinsic) -> Result<Value> {
    let [carry, a, b] = site.args()?;
    let builder = &mut *site.builder;
    let ty = builder.ty(a);
    let pair = builder.types.structure(&[ty, Type::I1], false)?;
    let carry = builder.icmp_with(IntPredicate::Ne, carry, 0);
    let carry = builder.resize(carry, ty, false);
    let first = builder.intrinsic(step, &[a, b], pair);
    let partial = builder.extract_value(first, &[0])?;
    let second = builder.intrinsic(step, &[partial, carry], pair);
    let carries = (builder.extract_value(first, &[1])?, builder.extract_value(second, &[1])?);
    let carry = builder.binary(BinaryOp::Or, carries.0, carries.1);
    let members = [builder.resize(carry, Type::I8, false), builder.extract_value(second, &[0])?];
    Ok(site.structure(&members))
}
