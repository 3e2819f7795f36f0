//! Random programs give one result, however they are built and run. `SEEDS=1000..1100` picks other ones than the usual.

use std::ops::Range;
use std::path::Path;

use hotlink_generator::Architecture;
use hotlink_generator::check::{Tools, Way};

use crate::seeds::seeds;
use crate::tools::runner;

fn tools() -> Tools {
    let hotlink = [runner(), vec![env!("CARGO_BIN_EXE_hotlink").into()]].concat();
    Tools { hotlink, runner: runner(), architecture: Architecture::HOST, seconds: 600 }
}

/// LLVM is sure of the usual seeds, so any finding is a failure.
fn check(tools: Tools, seeds: Range<u64>, reference: Way, ways: impl Iterator<Item = Way>) {
    let ways: Vec<_> = ways.filter(|way| *way != reference).collect();
    let findings = tools.check(seeds, &reference, &ways).unwrap();
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("differences");
    let kept = findings.iter().map(|it| format!("{it}\n  kept in {}\n", tools.keep(it, &root).unwrap().display()));
    assert!(findings.is_empty(), "{}", kept.collect::<String>());
}

#[test]
fn the_tiers_agree() {
    check(tools(), seeds(2), Way::fast(), Way::tiers().filter(|way| !way.needs_tools()));
}

#[test]
#[ignore = "needs clang-22, lld-22 and opt-22"]
fn every_tier_gives_the_native_result() {
    check(tools(), seeds(24), Way::Llvm, Way::tiers());
}

#[test]
#[ignore = "needs clang-22, lld-22 and opt-22"]
fn each_pass_alone_keeps_the_native_result() {
    check(tools(), seeds(4), Way::Llvm, tools().passes().unwrap().into_iter().map(|name| Way::Passes(vec![name])));
}

/// What can be checked of aarch64 without a build of Hotlink for it.
#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang-22, lld-22, aarch64's C++ library and qemu-aarch64"]
fn builds_for_aarch64_give_the_native_result() {
    let runner = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"].map(String::from).into();
    let tools = Tools { runner, architecture: Architecture::Aarch64, ..tools() };
    check(tools, seeds(24), Way::Llvm, [Way::Built, Way::BuiltFast].into_iter());
}

/// Otherwise the other tests would pass whatever Hotlink did.
#[test]
#[cfg(target_arch = "x86_64")]
fn wrong_results_and_failures_are_found() {
    for (edit, expected) in [("| sed 's/^1 .*/1 0/'", "found 1 0"), ("| awk '/^1 / { exit 3 } 1'", "exit status: 3")] {
        let script = format!("case \"$*\" in *optimised*) \"$@\" {edit} ;; *) \"$@\" ;; esac");
        let hotlink = ["sh", "-c", &script, "sh", env!("CARGO_BIN_EXE_hotlink")].map(String::from).into();
        let tools = Tools { hotlink, ..tools() };
        let findings = tools.check(0..2, &Way::fast(), &["optimised".parse().unwrap()]).unwrap();
        let [finding] = &findings[..] else { panic!("there are {} findings", findings.len()) };
        assert!(finding.seed == 1 && !finding.blames_llvm && finding.to_string().contains(expected), "{finding}");
    }
}
