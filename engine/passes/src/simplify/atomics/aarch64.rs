//! 128-bit atomics on aarch64, by exclusive pairs, which every processor has and which agree with `casp`.

/// `(address, expected, new_low, new_high)`, which leaves what it found at `expected`.
///
/// A pair is only known to have been read as one if the store succeeds, so a mismatch stores back what it found.
pub(super) const COMPARE_EXCHANGE_PAIR: &[u32] = &[
    0xa940_1424, //    ldp   x4, x5, [x1]
    0xc87f_9c06, // 1: ldaxp x6, x7, [x0]
    0xeb04_00df, //    cmp   x6, x4
    0xfa45_00e0, //    ccmp  x7, x5, #0, eq
    0x9a86_0048, //    csel  x8, x2, x6, eq
    0x9a87_0069, //    csel  x9, x3, x7, eq
    0xc82a_a408, //    stlxp w10, x8, x9, [x0]
    0x35ff_ff4a, //    cbnz  w10, 1b
    0xa900_1c26, //    stp   x6, x7, [x1]
];
