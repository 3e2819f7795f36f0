//! Programs with control-flow integrity must trap exactly where their native builds do.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tools::{clang, hotlink, program, succeed, text};

const CFI: &str = "-fsanitize=cfi -fno-sanitize-ignorelist";
const INDIRECT_CALLS: &str = "icall icall-pointer icall-local";
const OTHER_CALLS: &str = "vcall vcall-local nvcall mfcall mfcall-virtual derived-cast unrelated-cast";
const TIERS: [&str; 3] = ["--tier fast", "--tier counting --hot-calls 4 --hot-loops 4 --workers 0", "--tier optimised"];

/// Compiles the two modules, each at its own level, and links them natively as well.
fn build(folder: &Path, flags: &str, levels: [&str; 2]) -> ([PathBuf; 2], PathBuf) {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command/cfi");
    let compiler = || {
        let mut command = clang(&sources.join("main.cpp"));
        command.arg("-fvisibility=hidden").args(flags.split(' '));
        command
    };
    let modules = [("main", levels[0]), ("library", levels[1])].map(|(name, level)| {
        let (source, module) = (sources.join(name).with_extension("cpp"), folder.join(name).with_extension("o"));
        succeed(compiler().args([level, "-c"]).arg(source).arg("-o").arg(&module));
        module
    });
    let native = folder.join("native");
    succeed(compiler().args(["-fuse-ld=lld", "-fno-sanitize-link-runtime"]).args(&modules).arg("-o").arg(&native));
    (modules, native)
}

/// What a program printed, and the signal that ended it.
fn outcome(command: &mut Command, folder: &Path) -> (String, Option<i32>) {
    let output = command.current_dir(folder).output().unwrap();
    assert!(matches!(output.status.code(), None | Some(0)), "{command:?}: {}", text(&output.stderr));
    (text(&output.stdout), output.status.signal())
}

/// The good calls are made at every tier, and the bad ones at each in turn.
fn check(flags: &str, caught: &str, missed: &str) {
    for (round, levels) in [["-O0", "-O2"], ["-O2", "-O0"]].into_iter().enumerate() {
        let folder = tempfile::tempdir().unwrap();
        let (modules, native) = build(folder.path(), flags, levels);
        let calls = ["none"; 3].into_iter().chain(missed.split_whitespace()).map(|call| (call, false));
        let calls = calls.chain(caught.split_whitespace().map(|call| (call, true)));
        for ((call, traps), tier) in calls.zip(TIERS.iter().cycle().skip(round)) {
            let expected = outcome(program(&native).arg(call), folder.path());
            assert_eq!(expected.1.is_some(), traps, "natively, {call} with {flags} {levels:?}");
            let mut command = hotlink();
            command.arg("run").args(tier.split(' ')).args(&modules).args(["--", call]);
            assert_eq!(outcome(&mut command, folder.path()), expected, "{call} with {flags} {levels:?} {tier}");
        }
    }
}

/// Declares a test for each set of flags, with the bad calls that it catches and some that it lets through.
macro_rules! builds {
    ($($name:ident: $flags:literal, $caught:literal, $missed:literal;)*) => {$(
        #[test]
        #[ignore = "needs clang-22 and lld-22"]
        fn $name() {
            check(&format!($flags), &format!($caught), $missed);
        }
    )*};
}

builds! {
    full_lto: "-flto {CFI}", "{INDIRECT_CALLS} {OTHER_CALLS}", "";
    split_thin_lto: "-flto=thin -g {CFI}", "{INDIRECT_CALLS} {OTHER_CALLS}", "";
    checked_loads: "-flto -g -fwhole-program-vtables {CFI}", "vcall", "";
    relative_checked_loads:
        "-flto -fwhole-program-vtables -fexperimental-relative-c++-abi-vtables -fno-rtti {CFI}", "vcall", "";
    generalised_pointers: "-flto=thin -fsanitize-cfi-icall-generalize-pointers {CFI}", "icall", "icall-pointer";
    kcfi: "-flto -fsanitize=kcfi", "icall icall-pointer", "unrelated-cast";
    assumed_tests: "-flto=thin -fwhole-program-vtables", "", "icall unrelated-cast";
    unchecked_loads: "-flto -fwhole-program-vtables -fvirtual-function-elimination", "", "icall";
}
