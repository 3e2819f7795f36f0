//! C++ coroutines that LLVM has not split print what their native build prints.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tools::{ARCHITECTURE, Folder, program, succeed, text};

const UNSPLIT: [&str; 3] = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"];
const LINK: [&str; 2] = ["-L.", "-lnative"];
const MODES: [&str; 4] = ["", "--tier=fast", "--eager", "--hot-calls=2 --hot-loops=2 --workers=0"];

struct Build {
    compiler: &'static str,
    folder: Folder,
    expected: String,
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command/coroutines").join(name)
}

impl Build {
    fn new(compiler: &'static str) -> Self {
        let mut build = Self { compiler, folder: Folder::with(&[]), expected: String::new() };
        succeed(build.clang().args(["-O1", "-shared", "-o", "libnative.so"]).arg(source("native.cpp")));
        build.expected = build.native_output(&source("main.cpp"));
        assert!(build.expected.contains(" flat\n"), "{}", build.expected);
        build
    }

    fn clang(&self) -> Command {
        let mut command = Command::new(self.compiler);
        command.current_dir(self.folder.path()).arg(format!("--target={ARCHITECTURE}-linux-gnu"));
        command.args(["-std=c++20", "-fPIC", "-w"]);
        command
    }

    fn native_output(&self, input: &Path) -> String {
        succeed(self.clang().args(["-O0", "-o", "native", "-Wl,-rpath,$ORIGIN"]).arg(input).args(LINK));
        text(&succeed(&mut program(self.folder.path().join("native"))).stdout)
    }

    fn compile(&self, flags: &[&str], unsplit: &[&str]) {
        succeed(self.clang().args(flags).args(unsplit).args(["-c", "-o", "main.bc"]).arg(source("main.cpp")));
        let read = text(&succeed(&mut self.folder.hotlink("emit main.bc")).stdout);
        assert!(read.contains("@llvm.coro.suspend"), "{flags:?} has split the coroutines");
    }

    /// Gives what it prints to stderr.
    fn expect(&self, words: &str) -> String {
        let output = succeed(self.folder.hotlink(&format!("run {words}")).args(LINK));
        assert_eq!(text(&output.stdout), self.expected, "{words}");
        assert!(!text(&output.stderr).contains("hotlink:"), "{}", text(&output.stderr));
        text(&output.stderr)
    }

    fn expect_in_every_mode(&self, flags: &[&str], unsplit: &[&str]) {
        self.compile(flags, unsplit);
        MODES.iter().for_each(|mode| _ = self.expect(&format!("main.bc {mode}")));
    }
}

#[test]
#[ignore = "needs clang-14"]
fn as_clang_14_emits_them() {
    let build = Build::new("clang++-14");
    build.expect_in_every_mode(&["-O0"], &UNSPLIT);
    build.expect_in_every_mode(&["-O2"], &UNSPLIT);
}

#[test]
#[ignore = "needs clang-22"]
fn as_clang_22_emits_them() {
    let build = Build::new("clang++-22");
    build.expect_in_every_mode(&["-O0"], &UNSPLIT);
    build.expect_in_every_mode(&["-O2"], &UNSPLIT);
    // ThinLTO optimises them, and leaves the split to the linker.
    build.expect_in_every_mode(&["-O2", "-flto=thin"], &[]);
    build.compile(&["-O2", "-g", "-flto=thin"], &[]);
    build.expect("main.bc --debugger");
    build.compile(&["-O0", "-g"], &UNSPLIT);
    build.expect("main.bc --debugger");
}

#[test]
#[ignore = "needs clang-22"]
fn entries_are_tiered_inlined_and_cached() {
    let build = Build::new("clang++-22");
    build.compile(&["-O2"], &UNSPLIT);
    let report = build.expect("main.bc --workers=0 --cache=cache --stats");
    let is_optimised = |line: &&str| line.starts_with("optimised") && line.contains("counter(long) [clone .resume]");
    assert!(report.lines().filter(is_optimised).any(|line| line.contains("yield_value")), "{report}");
    let report = build.expect("main.bc --workers=0 --cache=cache --stats");
    let fast = report.lines().find_map(|line| line.trim().strip_prefix("on the fast path"));
    assert_eq!(fast.map(str::trim), Some("0"), "{report}");
}

#[test]
#[ignore = "needs clang-22"]
fn printed_coroutines_mean_the_same_to_llvm() {
    let build = Build::new("clang++-22");
    build.compile(&["-O2"], &UNSPLIT);
    succeed(&mut build.folder.hotlink("emit main.bc --as simplified -o stored.ll"));
    assert_eq!(build.native_output(Path::new("stored.ll")), build.expected);
    build.expect("stored.ll");
    succeed(&mut build.folder.hotlink("emit main.bc -o read.ll"));
    build.expect("read.ll");
}

#[test]
#[ignore = "needs clang-22 and gdb"]
#[cfg(target_arch = "x86_64")]
fn a_debugger_finds_parameters_and_locals_in_the_frame() {
    let build = Build::new("clang++-22");
    build.compile(&["-O0", "-g"], &UNSPLIT);
    let line = include_str!("coroutines/main.cpp").lines().position(|line| line.contains("Noisy inner")).unwrap() + 1;
    let stop = format!("break main.cpp:{line}");
    let mut gdb = Command::new("gdb");
    gdb.current_dir(build.folder.path()).args(["-nx", "-batch"]);
    for command in ["set breakpoint pending on", &stop, "run", "print argument.name", "print outer.name"] {
        gdb.args(["-ex", command]);
    }
    let shown = text(&succeed(gdb.args(["--args", env!("CARGO_BIN_EXE_hotlink"), "run", "main.bc"]).args(LINK)).stdout);
    assert!(shown.contains("\"argument\"\n$2 = ") && shown.ends_with("\"outer\"\n"), "{shown}");
}
