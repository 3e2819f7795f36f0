//! Generated programs that try each scalar operation at many widths and formats, on operands at the edges.
//!
//! LLVM's build of a program says what it must print. It is then run by Hotlink, with and without `optnone`, and by
//! LLVM once it is simplified, which tells a fault of the passes from one of the code generator. `SEED=number` picks
//! other programs.

mod floats;
mod integers;
mod program;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use hotlink_generator::scalars::{BFLOAT, DOUBLE, FLOAT, HALF, QUAD, X87};

use self::program::{Program, Role};
use crate::tools::{self, ARCHITECTURE, hotlink, succeed, text};

/// How many failed cases are shown.
const SHOWN: usize = 5;

#[test]
fn every_operation_reaches_the_subset() {
    let folder = tempfile::tempdir().unwrap();
    for architecture in ["x86_64", "aarch64"] {
        for program in programs(architecture, Role::Tested) {
            simplify(&write(folder.path(), "tested.ll", &program, "noinline"), architecture);
        }
    }
}

#[test]
#[ignore = "needs clang-22 and opt-22"]
fn results_match_llvm() {
    for_each_program(ARCHITECTURE, |folder, program, reference| {
        let expected = || tools::program(reference);
        let simplified = simplify(&write(folder, "tested.ll", program, "noinline"), ARCHITECTURE);
        let executable = build(&simplified, ARCHITECTURE);
        compare(program, &expected, &|| tools::program(&executable))?;
        ["noinline", "noinline optnone"].into_iter().try_for_each(|attributes| {
            let source = write(folder, "tested.ll", program, attributes);
            compare(program, &expected, &|| with(hotlink(), ["run".into(), source.clone().into(), "--".into()]))
        })
    });
}

/// What can be checked of aarch64 without a build of Hotlink for it.
#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang-22, opt-22, aarch64's C library and qemu-aarch64"]
fn simplified_results_match_llvm_on_aarch64() {
    let emulated = |executable: &Path| {
        with(Command::new("qemu-aarch64"), ["-L".into(), "/usr/aarch64-linux-gnu".into(), executable.into()])
    };
    for_each_program("aarch64", |folder, program, reference| {
        let source = write(folder, "tested.ll", program, "noinline");
        let checked = succeed(hotlink().args(["check", "--target=aarch64-linux-gnu"]).arg(&source));
        assert_eq!(text(&checked.stderr), "");
        let executable = build(&simplify(&source, "aarch64"), "aarch64");
        compare(program, &|| emulated(reference), &|| emulated(&executable))
    });
}

/// One program for the integers, and one for each format of floats.
fn programs(architecture: &str, role: Role) -> Vec<Program> {
    let seed = env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    let mut formats = vec![HALF, BFLOAT, FLOAT, DOUBLE, QUAD];
    formats.extend((architecture == "x86_64").then_some(X87));
    let mut programs: Vec<_> = (0..=formats.len()).map(|_| Program::new(seed, role)).collect();
    integers::generate(&mut programs[0]);
    for (program, &format) in programs[1..].iter_mut().zip(&formats) {
        floats::generate(program, format, &formats);
    }
    programs
}

/// Calls `check` with a folder to work in, each program, and LLVM's executable for it.
fn for_each_program(architecture: &str, check: impl Fn(&Path, &Program, &Path) -> Result<(), String>) {
    let folder = tempfile::tempdir().unwrap();
    let [tested, references] = [Role::Tested, Role::Reference].map(|role| programs(architecture, role));
    for (program, reference) in tested.iter().zip(references) {
        let source = write(folder.path(), "reference.ll", &reference, "noinline");
        succeed(Command::new("opt-22").args(["-S", "-passes=instsimplify", "-o"]).args([&source; 2]));
        if let Err(faults) = check(folder.path(), program, &build(&source, architecture)) {
            panic!("the files are kept in {}\n{faults}", folder.keep().display());
        }
    }
}

fn write(folder: &Path, name: &str, program: &Program, attributes: &str) -> PathBuf {
    let path = folder.join(name);
    fs::write(&path, program.text(attributes)).unwrap();
    path
}

fn simplify(source: &Path, architecture: &str) -> PathBuf {
    let (output, target) = (source.with_file_name("simplified.ll"), format!("--target={architecture}-linux-gnu"));
    succeed(hotlink().args(["emit", "--as=simplified", &target, "-o"]).args([&output, source]));
    output
}

fn build(source: &Path, architecture: &str) -> PathBuf {
    let (executable, target) = (source.with_extension(""), format!("--target={architecture}-linux-gnu"));
    succeed(Command::new("clang-22").args([&target, "-fPIC", "-w", "-o"]).args([&executable, source]).arg("-lm"));
    executable
}

fn with(mut command: Command, args: [OsString; 3]) -> Command {
    command.args(args);
    command
}

/// Runs two builds of a program, and shows the first operands on which each of their cases differs.
fn compare(program: &Program, expected: &dyn Fn() -> Command, actual: &dyn Fn() -> Command) -> Result<(), String> {
    let outputs = |case: Option<usize>| {
        [expected, actual].map(|command| {
            let output = succeed(command().args(case.map(|case| case.to_string())));
            assert_eq!(text(&output.stderr), "");
            text(&output.stdout)
        })
    };
    let hashes = outputs(None);
    assert_eq!(hashes.each_ref().map(|printed| printed.lines().count()), [program.cases.len(); 2]);
    let failed = hashes[0].lines().zip(hashes[1].lines()).enumerate().filter(|(_, (a, b))| a != b);
    let describe = |(case, _)| {
        let [expected, actual] = outputs(Some(case));
        let (expected, actual) = expected.lines().zip(actual.lines()).find(|(a, b)| a != b).unwrap_or_default();
        format!("\n{}expected {expected}\n   found {actual}\n", program.cases[case])
    };
    let faults: String = failed.take(SHOWN).map(describe).collect();
    if faults.is_empty() { Ok(()) } else { Err(format!("{:?} is wrong\n{faults}", actual())) }
}
