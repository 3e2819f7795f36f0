//! Intrinsics on vectors of integers: arithmetic, shifts, text comparison and cryptography.

use hotlink_ir::BinaryOp::{self, AShr, LShr, Shl, Sub};
use hotlink_ir::subset::TargetOp;
use hotlink_ir::{Builder, CastOp, IntPredicate, Intrinsic, Result, Type, Value};

use super::instruction::{Code, RAX, RCX, RDX, Register, execute, native_per_half, per_half, sse};
use crate::simplify::lanes::{broadcast, lane};
use crate::simplify::target_code::simd::Sign::{self, Signed, Unsigned};
use crate::simplify::target_code::simd::{self, apply, lane_bits, pairwise, pairwise_intrinsic};
use crate::simplify::target_code::site::{Site, Table};

pub(super) const TABLE: Table = &[
    (&["pslli.w", "pslli.d", "pslli.q", "psll.w", "psll.d", "psll.q"], |site| shift_all(site, Shl)),
    (&["psrli.w", "psrli.d", "psrli.q", "psrl.w", "psrl.d", "psrl.q"], |site| shift_all(site, LShr)),
    (&["psrai.w", "psrai.d", "psra.w", "psra.d"], |site| shift_all(site, AShr)),
    (&["psllv.d", "psllv.q"], |site| site.args().and_then(|[value, count]| shift(site.builder, Shl, value, count))),
    (&["psrlv.d", "psrlv.q"], |site| site.args().and_then(|[value, count]| shift(site.builder, LShr, value, count))),
    (&["psrav.d"], |site| site.args().and_then(|[value, count]| shift(site.builder, AShr, value, count))),
    (&["packsswb", "packssdw"], |site| native_per_half(site, TargetOp::PackSigned)),
    (&["packuswb", "packusdw"], |site| native_per_half(site, TargetOp::PackUnsigned)),
    (&["pavg.b", "pavg.w"], |site| native_per_half(site, TargetOp::Average)),
    (&["pmulh.w"], |site| multiply_high(site, Signed)),
    (&["pmulhu.w"], |site| multiply_high(site, Unsigned)),
    (&["pmul.hr.sw"], |site| native_per_half(site, TargetOp::MultiplyFractions)),
    (&["pmadd.wd"], |site| native_per_half(site, TargetOp::MultiplyPairs)),
    (&["pmadd.ub.sw"], |site| native_per_half(site, TargetOp::MultiplyBytePairs)),
    (&["psad.bw"], sum_of_distances),
    (&["psign.b", "psign.w", "psign.d"], apply_sign),
    (&["phadd.w", "phadd.d"], |site| native_per_half(site, TargetOp::AddPairs)),
    (&["phsub.w", "phsub.d"], |site| per_half(site, |site| pairwise(site, Sub))),
    (&["phadd.sw"], |site| per_half(site, |site| pairwise_intrinsic(site, Intrinsic::SAddSat))),
    (&["phsub.sw"], |site| per_half(site, |site| pairwise_intrinsic(site, Intrinsic::SSubSat))),
    (&["phminposuw"], |site| sse(site, &[0x66, 0x0f, 0x38, 0x41])),
    (&["mpsadbw"], sliding_distances),
    (&["pcmpistrm128", "pcmpestrm128"], |site| compare_text(site, Answer::Mask)),
    (&["pcmpistri128", "pcmpestri128"], |site| compare_text(site, Answer::Index)),
    (&["pcmpistrio128", "pcmpestrio128"], |site| compare_text(site, Answer::Flag(0x0))),
    (&["pcmpistric128", "pcmpestric128"], |site| compare_text(site, Answer::Flag(0x2))),
    (&["pcmpistriz128", "pcmpestriz128"], |site| compare_text(site, Answer::Flag(0x4))),
    (&["pcmpistria128", "pcmpestria128"], |site| compare_text(site, Answer::Flag(0x7))),
    (&["pcmpistris128", "pcmpestris128"], |site| compare_text(site, Answer::Flag(0x8))),
    (&["pclmulqdq"], |site| sse(site, &[0x66, 0x0f, 0x3a, 0x44])),
    (&["aesimc"], |site| sse(site, &[0x66, 0x0f, 0x38, 0xdb])),
    (&["aesenc"], |site| sse(site, &[0x66, 0x0f, 0x38, 0xdc])),
    (&["aesenclast"], |site| sse(site, &[0x66, 0x0f, 0x38, 0xdd])),
    (&["aesdec"], |site| sse(site, &[0x66, 0x0f, 0x38, 0xde])),
    (&["aesdeclast"], |site| sse(site, &[0x66, 0x0f, 0x38, 0xdf])),
    (&["aeskeygenassist"], |site| sse(site, &[0x66, 0x0f, 0x3a, 0xdf])),
    (&["sha1nexte"], |site| sse(site, &[0x0f, 0x38, 0xc8])),
    (&["sha1msg1"], |site| sse(site, &[0x0f, 0x38, 0xc9])),
    (&["sha1msg2"], |site| sse(site, &[0x0f, 0x38, 0xca])),
    (&["sha1rnds4"], |site| sse(site, &[0x0f, 0x3a, 0xcc])),
    (&["sha256rnds2"], |site| sse(site, &[0x0f, 0x38, 0xcb])),
    (&["sha256msg1"], |site| sse(site, &[0x0f, 0x38, 0xcc])),
    (&["sha256msg2"], |site| sse(site, &[0x0f, 0x38, 0xcd])),
];

/// A shift by one count: a scalar, or the low 64 bits of a vector.
fn shift_all(site: &mut Site<'_, '_>, op: BinaryOp) -> Result<Value> {
    let [value, mut count] = site.args()?;
    if site.builder.ty(count).lanes().is_some() {
        let words = site.builder.cast(CastOp::Bitcast, count, Type::vector(Type::I64, 2)?);
        count = lane(site.builder, words, 0);
    }
    shift(site.builder, op, value, count)
}

/// A shift that is defined for any count: a large one shifts everything out.
fn shift(builder: &mut Builder<'_>, op: BinaryOp, value: Value, count: Value) -> Result<Value> {
    let ty = builder.ty(value);
    let last = u64::from(lane_bits(ty)? - 1);
    match builder.body.bits(count) {
        Some(count) if count > last && op != AShr => return Ok(builder.zero(ty)),
        Some(count) => return Ok(builder.binary_with(op, value, count.min(last) as i64)),
        None => {}
    }
    let last = builder.bits(builder.ty(count), last);
    let mut amount = apply(builder, Intrinsic::UMin, [count, last]);
    if builder.ty(count).lanes().is_none() {
        amount = builder.resize(amount, ty.scalar(), false);
    }
    let amount = broadcast(builder, amount, ty)?;
    let shifted = builder.binary(op, value, amount);
    if op == AShr {
        return Ok(shifted);
    }
    let (too_far, zero) = (builder.icmp(IntPredicate::Ugt, count, last), builder.zero(ty));
    Ok(builder.select(too_far, zero, shifted))
}

fn multiply_high(site: &mut Site<'_, '_>, sign: Sign) -> Result<Value> {
    let product = simd::multiply_wide(site, sign)?;
    let high = site.builder.binary_with(LShr, product, 16);
    Ok(site.builder.cast(CastOp::Trunc, high, site.ty))
}

fn sum_of_distances(site: &mut Site<'_, '_>) -> Result<Value> {
    let distances = simd::distance(site, Unsigned)?;
    (0..3).try_fold(distances, |sums, _| simd::add_pairs(site.builder, sums, Unsigned))
}

fn apply_sign(site: &mut Site<'_, '_>) -> Result<Value> {
    let [value, sign] = site.args()?;
    let builder = &mut *site.builder;
    let zero = builder.zero(site.ty);
    let negated = builder.binary(Sub, zero, value);
    let (is_negative, is_zero) =
        (builder.icmp(IntPredicate::Slt, sign, zero), builder.icmp(IntPredicate::Eq, sign, zero));
    let signed = builder.select(is_negative, negated, value);
    Ok(builder.select(is_zero, zero, signed))
}

/// Each half has three bits of the immediate.
fn sliding_distances(site: &mut Site<'_, '_>) -> Result<Value> {
    let [_, _, control] = site.args()?;
    let mut control = site.immediate(control)?;
    per_half(site, |site| {
        site.args[2] = site.builder.bits(Type::I8, control);
        control >>= 3;
        sse(site, &[0x66, 0x0f, 0x3a, 0x42])
    })
}

/// What is wanted of a comparison of text.
#[derive(Clone, Copy)]
enum Answer {
    Mask,
    Index,
    /// The condition with this number.
    Flag(u8),
}

/// `pcmpistr*` and `pcmpestr*`, which differ in whether the lengths are arguments.
fn compare_text(site: &mut Site<'_, '_>, answer: Answer) -> Result<Value> {
    let [first, second] = [1, 2].map(Register::Xmm);
    let (opcode, inputs, control): (u8, &[_], _) = match site.args[..] {
        [a, b, control] => (0x62, &[(first, a), (second, b)], control),
        [a, a_length, b, b_length, control] => {
            (0x60, &[(first, a), (RAX, a_length), (second, b), (RDX, b_length)], control)
        }
        _ => return Err(site.mismatch()),
    };
    let gives_index = u8::from(!matches!(answer, Answer::Mask));
    let mut code = Code::from_slice(&[0x66, 0x0f, 0x3a, opcode | gives_index, 0xca, site.immediate(control)? as u8]);
    if let Answer::Flag(condition) = answer {
        code.extend_from_slice(&[0x0f, 0x90 | condition, 0xc1, 0x0f, 0xb6, 0xc9]); // setcc cl; movzx ecx, cl
    }
    let output = if let Answer::Mask = answer { Register::Xmm(0) } else { RCX };
    Ok(execute(site.builder, &code, inputs, &[(output, site.ty)])?[0])
}
