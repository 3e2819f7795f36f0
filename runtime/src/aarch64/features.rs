//! What `__builtin_cpu_supports` and `target_clones` read. Native programs link it statically, and libgcc 12 lacks it.

use std::sync::atomic::{AtomicU64, Ordering};

/// The names that code from clang and rustc refers to.
pub(crate) const FEATURE_SYMBOLS: &[(&str, *const ())] = &[
    ("__aarch64_cpu_features", (&raw const FEATURES).cast()),
    ("__init_cpu_features_resolver", detect as *const ()),
    ("__rust_enable_lse", enable_lse as *const ()),
];

static FEATURES: AtomicU64 = AtomicU64::new(0);
const DETECTED: u64 = 1 << 63;
/// Where the bits of `AT_HWCAP2` start, after those of `AT_HWCAP`.
const SECOND: u32 = 64;

/// Each feature's bit in `FEATURES`, and in the kernel's capabilities. SVE and SME are left out, so that a program
/// picks a version of a function that can be compiled.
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
    (44, SECOND + 18), // memtag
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
    // SAFETY: `getauxval` has no preconditions.
    let [first, second] = [libc::AT_HWCAP, libc::AT_HWCAP2].map(|kind| u128::from(unsafe { libc::getauxval(kind) }));
    let capabilities = first | second << SECOND;
    let present = BITS.iter().filter(|(_, capability)| capabilities >> capability & 1 == 1);
    FEATURES.store(present.fold(DETECTED, |all, (feature, _)| all | 1 << feature), Ordering::Relaxed);
}

/// Rust's start-up code tunes the atomic helpers that LLVM's back end calls. Code from Cranelift calls none.
extern "C" fn enable_lse() {}
