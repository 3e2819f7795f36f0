//! Generated C signatures, called in both directions between Hotlink's code and a native shared library.
//!
//! `SEEDS=2..100` tries other signatures than the usual ones.

mod cases;
mod types;

use std::fs;
use std::path::Path;

use crate::seeds::seeds;
use crate::tools::{clang, hotlink, succeed, text};

const CASES_PER_SEED: usize = 40;

#[test]
#[ignore = "needs clang-22"]
fn calls_agree_with_native_code() {
    for seed in seeds(2) {
        let folder = tempfile::tempdir().unwrap();
        if let Err(faults) = check(seed, folder.path()) {
            panic!("seed {seed}: the files are kept in {}\n{faults}", folder.keep().display());
        }
    }
}

fn check(seed: u64, folder: &Path) -> Result<(), String> {
    let [source, library, bitcode] = ["calls.c", "libnative.so", "calls.bc"].map(|name| folder.join(name));
    let driver = include_str!("signatures/driver.c");
    fs::write(&source, format!("{driver}\n{}", cases::generate(seed, CASES_PER_SEED))).unwrap();
    let compile = |flags: &[&str], output: &Path| {
        let mut compiler = clang(&source);
        compiler.args(["-std=gnu23", "-Xclang", "-fexperimental-max-bitint-width=256"]).args(features(seed));
        succeed(compiler.args(flags).arg("-o").args([output, &source]));
    };
    compile(&["-O1", "-DNATIVE", "-shared"], &library);
    for level in ["-O0", "-O2"] {
        compile(&[level, "-c", "-emit-llvm"], &bitcode);
        let output = hotlink().arg("run").arg(&bitcode).arg("-L").arg(folder).arg("-lnative").output().unwrap();
        if !output.status.success() || !output.stderr.is_empty() {
            return Err(format!("{level}: {}\n{}{}", output.status, text(&output.stdout), text(&output.stderr)));
        }
    }
    Ok(())
}

/// AVX moves 32-byte vectors from memory into registers, so every other seed has it.
#[cfg(target_arch = "x86_64")]
fn features(seed: u64) -> Option<&'static str> {
    (seed.is_multiple_of(2) && is_x86_feature_detected!("avx")).then_some("-mavx")
}

#[cfg(not(target_arch = "x86_64"))]
fn features(_seed: u64) -> Option<&'static str> {
    None
}
