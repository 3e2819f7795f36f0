//! What `getauxval`, `__builtin_cpu_supports` and `target_clones` tell of the processor: its features, without the
//! extensions whose intrinsics are not compiled. So a program picks a version of a function that runs.

use std::sync::atomic::{AtomicU64, Ordering};

/// The address of one of the symbols by which programs ask about the processor. Native programs link most of them
/// statically, and libgcc 12 lacks those.
pub(crate) fn feature_symbol(name: &[u8]) -> Option<usize> {
    let address: *const () = match name {
        b"getauxval" | b"__getauxval" => auxiliary_value as *const (),
        b"__aarch64_cpu_features" => (&raw const FEATURES).cast(),
        b"__init_cpu_features_resolver" => detect as *const (),
        b"__rust_enable_lse" => enable_lse as *const (),
        _ => return None,
    };
    Some(address as usize)
}

/// `getauxval`, as programs see it.
pub(crate) extern "C" fn auxiliary_value(kind: u64) -> u64 {
    const AT_HWCAP3: u64 = 29;
    const AT_HWCAP4: u64 = 30;
    let visible = match kind {
        // Neither SVE, nor pointer authentication and what came after it.
        libc::AT_HWCAP => (1 << 30) - 1 - (1 << 22),
        libc::AT_HWCAP2 => {
            let listed = BITS.iter().filter_map(|(_, capability)| capability.checked_sub(SECOND));
            listed.fold(0, |all, capability| all | 1 << capability)
        }
        AT_HWCAP3 | AT_HWCAP4 => 0,
        _ => u64::MAX,
    };
    // SAFETY: has no preconditions.
    unsafe { libc::getauxval(kind) & visible }
}

static FEATURES: AtomicU64 = AtomicU64::new(0);
const DETECTED: u64 = 1 << 63;
/// Where the bits of `AT_HWCAP2` start, after those of `AT_HWCAP`.
const SECOND: u32 = 64;

/// Each feature's bit in `FEATURES`, and in the kernel's capabilities. SVE, SME and MTE are left out.
const BITS: &[(u32, u32)] = &[
    (0, SECOND + 16),  // rng
    (1, 27),           // flagm
    (2, SECOND + 7),   // flagm2
    (3, 23),           // fp16fml
    (4, 20),           // dotprod
    (5, 19),           // sm4
    (6, 12),           // rdm
    (7, 8),            // lse
    (8, 0),            // fp
    (9, 1),            // simd
    (10, 7),           // crc
    (11, SECOND + 34), // cssc
    (12, 6),           // sha2
    (13, 17),          // sha3
    (15, 4),           // aes, with pmull
    (16, 9),           // fp16
    (17, 24),          // dit
    (18, 16),          // dpb
    (19, SECOND),      // dpb2
    (20, 13),          // jscvt
    (21, 14),          // fcma
    (22, 15),          // rcpc
    (23, 26),          // rcpc2
    (24, SECOND + 8),  // frintts
    (26, SECOND + 13), // i8mm
    (27, SECOND + 14), // bf16
    (46, 29),          // sb
    (49, 28),          // ssbs
    (50, SECOND + 17), // bti
    (54, SECOND + 31), // wfxt
    (58, SECOND + 46), // rcpc3
    (59, SECOND + 43), // mops
];

/// Also runs at start-up, because `__builtin_cpu_supports` relies on a constructor.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = detect;

extern "C" fn detect() {
    let [first, second] = [libc::AT_HWCAP, libc::AT_HWCAP2].map(|kind| u128::from(auxiliary_value(kind)));
    let capabilities = first | second << SECOND;
    let present = BITS.iter().filter(|(_, capability)| capabilities >> capability & 1 == 1);
    FEATURES.store(present.fold(DETECTED, |all, (feature, _)| all | 1 << feature), Ordering::Relaxed);
}

/// Rust's start-up code tunes the atomic helpers that LLVM's back end calls. Code from Cranelift calls none.
extern "C" fn enable_lse() {}
