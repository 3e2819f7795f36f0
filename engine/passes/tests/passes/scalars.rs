//! Generated programs that try each scalar operation at many widths and formats, on operands at the edges.
//!
//! LLVM compiles each program as it was written and as it was simplified, and the two must print the same.
//! `SEED=number` picks other programs.

mod floats;
mod integers;
mod operands;
mod program;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hotlink_ir::{Architecture, Types};
use hotlink_passes::{Context, write_subset};
use hotlink_read::text::parse;

use self::operands::{BFLOAT, DOUBLE, FLOAT, HALF, QUAD, X87};
use self::program::{Program, Role};
use crate::tools::run;

/// How many failed cases are shown.
const SHOWN: usize = 5;

#[test]
fn every_operation_reaches_the_subset() {
    for architecture in [Architecture::X86_64, Architecture::Aarch64] {
        for program in programs(architecture, Role::Tested) {
            simplified(&program, architecture);
        }
    }
}

#[test]
#[ignore = "needs opt-22 and llc-22"]
fn results_match_llvm() {
    compare(&Toolchain { architecture: Architecture::HOST, linker: "cc", runner: String::new() });
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs opt-22, llc-22, aarch64-linux-gnu-gcc and qemu-aarch64"]
fn results_match_llvm_on_aarch64() {
    let runner = env::var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER");
    let runner = runner.unwrap_or_else(|_| "qemu-aarch64 -L /usr/aarch64-linux-gnu".to_owned());
    compare(&Toolchain { architecture: Architecture::Aarch64, linker: "aarch64-linux-gnu-gcc", runner });
}

/// One program for the integers, and one for each format of floats.
fn programs(architecture: Architecture, role: Role) -> Vec<Program> {
    let seed = env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    let mut formats = vec![HALF, BFLOAT, FLOAT, DOUBLE, QUAD];
    formats.extend((architecture == Architecture::X86_64).then_some(X87));
    let mut programs: Vec<_> = (0..=formats.len()).map(|_| Program::new(seed, role)).collect();
    integers::generate(&mut programs[0]);
    for (program, &format) in programs[1..].iter_mut().zip(&formats) {
        floats::generate(program, format, &formats);
    }
    programs
}

fn simplified(program: &Program, architecture: Architecture) -> String {
    let types = Types::default();
    let module = parse(program.text().as_bytes(), &types).unwrap();
    write_subset(&Context::new(&types, architecture, &module), parse).unwrap()
}

fn compare(tools: &Toolchain) {
    let folder = tempfile::tempdir().unwrap();
    let [tested, references] = [Role::Tested, Role::Reference].map(|role| programs(tools.architecture, role));
    for (program, reference) in tested.iter().zip(references) {
        let sources = ["reference.ll", "simplified.ll"].map(|name| folder.path().join(name));
        fs::write(&sources[0], reference.text()).unwrap();
        fs::write(&sources[1], simplified(program, tools.architecture)).unwrap();
        succeed(Command::new("opt-22").args(["-S", "-passes=instsimplify", "-o"]).args([&sources[0]; 2]));
        let executables = sources.map(|source| tools.build(&source));

        let [expected, actual] = executables.each_ref().map(|executable| tools.run(executable, None));
        assert_eq!([expected.lines().count(), actual.lines().count()], [program.cases.len(); 2]);
        let failed = expected.lines().zip(actual.lines()).enumerate().filter(|(_, (a, b))| a != b);
        let describe = |(case, _)| {
            let [expected, actual] = executables.each_ref().map(|executable| tools.run(executable, Some(case)));
            let (expected, actual) = expected.lines().zip(actual.lines()).find(|(a, b)| a != b).unwrap_or_default();
            format!("{}expected {expected}\n   found {actual}\n", program.cases[case])
        };
        let faults: Vec<_> = failed.take(SHOWN).map(describe).collect();
        assert!(faults.is_empty(), "the programs are in {}\n\n{}", folder.keep().display(), faults.join("\n"));
    }
}

struct Toolchain {
    architecture: Architecture,
    linker: &'static str,
    /// The words that go before a program to run it.
    runner: String,
}

impl Toolchain {
    fn build(&self, source: &Path) -> PathBuf {
        let (object, executable) = (source.with_extension("o"), source.with_extension(""));
        let options = ["-O0", "-filetype=obj", "-relocation-model=pic", "-mtriple", self.architecture.triple(), "-o"];
        succeed(Command::new("llc-22").args(options).arg(&object).arg(source));
        succeed(Command::new(self.linker).arg(object).args(["-lm", "-o"]).arg(&executable));
        executable
    }

    fn run(&self, executable: &Path, case: Option<usize>) -> String {
        let case = case.map(|case| case.to_string());
        succeed(Command::new("env").args(self.runner.split_whitespace()).arg(executable).args(case))
    }
}

fn succeed(command: &mut Command) -> String {
    let outcome = run(command).unwrap();
    assert_eq!(outcome.status, 0, "{command:?}");
    outcome.printed
}
