//! What `__builtin_cpu_supports`, `__builtin_cpu_is` and `target_clones` read: libgcc's findings, without the
//! extensions whose intrinsics are not compiled. So a program picks a version of a function that runs.

use std::ptr;
use std::sync::LazyLock;

/// The layout of `__cpu_model`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Model {
    vendor: u32,
    kind: [u32; 2],
    features: u32,
}

// Only the static part of libgcc has all three.
unsafe extern "C" {
    static __cpu_model: Model;
    static __cpu_features2: [u32; 3];
    safe fn __cpu_indicator_init();
}

/// The features that stay, by libgcc's numbers.
const VISIBLE: u128 = set(&[
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, // CMOV to AVX2
    14, 16, 17, 18, 19, 33, 78, // FMA, BMI, BMI2, AES, PCLMUL, VPCLMULQDQ, VAES
    40, 41, 42, 43, 44, 46, 47, 49, // ADX, ABM, CLDEMOTE, CLFLUSHOPT, CLWB, CMPXCHG16B, CMPXCHG8B, F16C
    51, 54, 55, 57, 58, 62, 66, // FXSAVE, LAHF, LM, LZCNT, MOVBE, OSXSAVE, PRFCHW
    69, 70, 74, 81, 82, 83, // RDRND, RDSEED, SHA, XSAVE, XSAVEC, XSAVEOPT
    95, 96, 97, // x86-64 to x86-64-v3
]);

/// Programs take these for granted once they know the processor's name: FMA4, XOP, AVX-512 and GFNI.
const IMPLIED_BY_NAME: u128 = set(&[12, 13, 15, 32]);

const fn set(numbers: &[u32]) -> u128 {
    if let [first, rest @ ..] = numbers { 1 << *first | set(rest) } else { 0 }
}

static SEEN: LazyLock<(Model, [u32; 3])> = LazyLock::new(|| {
    __cpu_indicator_init();
    // SAFETY: libgcc writes these only until it has detected the processor, which the line above saw to.
    unsafe { hide(__cpu_model, __cpu_features2) }
});

fn hide(model: Model, more: [u32; 3]) -> (Model, [u32; 3]) {
    let real = more.into_iter().rev().chain([model.features]).fold(0, |all, word| all << 32 | u128::from(word));
    let [features, more @ ..] = [0, 32, 64, 96].map(|start| ((real & VISIBLE) >> start) as u32);
    let kind = if real & IMPLIED_BY_NAME == 0 { model.kind } else { [0; 2] };
    (Model { kind, features, ..model }, more)
}

/// The address of one of the symbols by which programs ask about the processor.
pub(crate) fn feature_symbol(name: &[u8]) -> Option<usize> {
    Some(match name {
        b"__cpu_model" => ptr::from_ref(&SEEN.0) as usize,
        b"__cpu_features2" => ptr::from_ref(&SEEN.1) as usize,
        b"__cpu_indicator_init" => __cpu_indicator_init as *const () as usize,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_processor_with_avx_512_has_no_name_and_stops_at_avx2() {
        let (model, more) = hide(Model { vendor: 1, kind: [3, 17], features: u32::MAX }, [u32::MAX; 3]);
        assert_eq!((model.vendor, model.kind), (1, [0, 0]));
        assert_eq!([10, 15].map(|feature| model.features >> feature & 1), [1, 0]);
        assert_eq!(more[2], 0b11, "x86-64-v2 and x86-64-v3");
    }

    #[test]
    fn an_older_processor_keeps_its_name() {
        assert_eq!(hide(Model { vendor: 1, kind: [3, 13], features: 0x7ff }, [0; 3]).0.kind, [3, 13]);
    }
}
