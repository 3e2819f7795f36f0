//! Hides from `cpuid` and `xgetbv` the extensions whose intrinsics are not compiled, so that a program which asks
//! picks a path that runs. The runtime hides the same from `__builtin_cpu_supports`.

use hotlink_ir::{BinaryOp, Builder, IntPredicate, Value};

const ALL: u32 = u32::MAX;
/// The state of the x87, SSE and AVX, as `xgetbv` reports it.
pub(super) const VISIBLE_STATE: u32 = 0b111;

const fn bits(mut numbers: &[u32]) -> u32 {
    let mut all = 0;
    while let [number, rest @ ..] = numbers {
        (all, numbers) = (all | 1 << *number, rest);
    }
    all
}

/// The test that picks the subleaves of a row, unless it is about all.
type Subleaves = Option<(IntPredicate, i64)>;

/// A leaf of `cpuid`, and the bits of `eax`, `ebx`, `ecx` and `edx` that a program sees. Leaf 7 is where new extensions
/// appear, so it lists what is known to work.
const VISIBLE: &[(u32, Subleaves, [u32; 4])] = &[
    // No `monitor`.
    (1, None, [ALL, ALL, !bits(&[3]), ALL]),
    (
        7,
        None,
        [
            0,
            // BMI1, AVX2, BMI2, ERMS, RDSEED, ADX, CLFLUSHOPT, CLWB and SHA.
            bits(&[3, 5, 8, 9, 18, 19, 23, 24, 29]),
            // VAES, VPCLMULQDQ and CLDEMOTE.
            bits(&[9, 10, 25]),
            // Fast short `rep movsb`, and cores of two kinds.
            bits(&[4, 15]),
        ],
    ),
    (7, Some((IntPredicate::Ne, 0)), [0; 4]),
    (0xd, Some((IntPredicate::Eq, 0)), [VISIBLE_STATE, ALL, ALL, 0]),
    // XSAVEOPT, XSAVEC and `xgetbv` of 1.
    (0xd, Some((IntPredicate::Eq, 1)), [bits(&[0, 1, 2]), ALL, ALL, ALL]),
    // No SSE4a, XOP, LWP, FMA4, TBM, MONITORX or 3DNow!.
    (0x8000_0001, None, [ALL, ALL, !bits(&[6, 11, 15, 16, 21, 29]), !bits(&[30, 31])]),
    // No CLZERO, RDPRU or WBNOINVD.
    (0x8000_0008, None, [ALL, !bits(&[0, 4, 9]), ALL, ALL]),
];

/// Clears bits in what `cpuid` left in `eax`, `ebx`, `ecx` and `edx`.
pub(super) fn hide_features(builder: &mut Builder<'_>, [leaf, subleaf]: [Value; 2], results: &mut [Value]) {
    for &(number, subleaves, masks) in VISIBLE {
        if builder.body.bits(leaf).is_some_and(|known| known != number.into()) {
            continue;
        }
        let mut applies = builder.icmp_with(IntPredicate::Eq, leaf, number.into());
        if let Some((predicate, number)) = subleaves {
            let is_subleaf = builder.icmp_with(predicate, subleaf, number);
            applies = builder.binary(BinaryOp::And, applies, is_subleaf);
        }
        for (result, mask) in results.iter_mut().zip(masks).filter(|&(_, mask)| mask != ALL) {
            let masked = builder.binary_with(BinaryOp::And, *result, mask.into());
            *result = builder.select(applies, masked, *result);
        }
    }
}

/// Clears bits in what `xgetbv` left in `eax` and `edx`.
pub(super) fn hide_state(builder: &mut Builder<'_>, results: &mut [Value]) {
    for (result, mask) in results.iter_mut().zip([VISIBLE_STATE, 0]) {
        *result = builder.binary_with(BinaryOp::And, *result, mask.into());
    }
}
