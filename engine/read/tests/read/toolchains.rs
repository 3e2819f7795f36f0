//! What real tools write today, at several settings and for both targets.

use std::process::{Command, Stdio};

use hotlink_ir::Types;

use crate::files::check_archive;
use crate::samples::{assert_same, decode_all, open, path};

const TARGETS: [&str; 2] = ["--target=x86_64-linux-gnu", "--target=aarch64-linux-gnu"];

/// Runs a command in `samples/`, and gives what it prints.
pub(crate) fn run(command: &str) -> Vec<u8> {
    let mut words = command.split_whitespace();
    let mut tool = Command::new(words.next().unwrap());
    tool.args(words).current_dir(path("")).stderr(Stdio::inherit());
    let output = tool.output().unwrap_or_else(|error| panic!("{command}: {error}"));
    assert!(output.status.success(), "{command}");
    output.stdout
}

fn check_bitcode_against_text(clang: &str) {
    for target in TARGETS {
        for options in ["-O0 -g features.c", "-O2 features.c", "-O0 features.cpp", "-O2 -g features.cpp"] {
            let command = format!("{clang} {target} {options} -emit-llvm -o -");
            assert_same(&command, run(&format!("{command} -c")), run(&format!("{command} -S")));
        }
    }
}

fn check_objects(clang: &str, forms: &[&str]) {
    for form in forms {
        let types = Types::default();
        let module = open(run(&format!("{clang} -c -O1 {form} features.cpp -o -")), &types).unwrap();
        assert!(module.find(b"main").is_some(), "{form}");
        decode_all(&module, &types).unwrap_or_else(|error| panic!("{form}: {error}"));
    }
}

#[test]
#[ignore = "needs clang-14"]
fn clang_14() {
    check_bitcode_against_text("clang-14");
    check_objects("clang-14", &["-flto", "-flto=thin", "-flto=thin -fsplit-lto-unit", "-fembed-bitcode"]);
}

/// LLVM 14 numbers these kinds from 31 on, so one has the number that later became that of `!kcfi_type`.
#[test]
#[ignore = "needs clang-14"]
fn a_front_ends_own_attachments_mean_nothing() {
    let attachments: String = (0..10).map(|number| format!(" !own{number} !0")).collect();
    let (source, types) = (tempfile::NamedTempFile::with_suffix(".ll").unwrap(), Types::default());
    std::fs::write(&source, format!("define void @f(){attachments} {{ ret void }}  !0 = !{{i32 7}}")).unwrap();
    let module = open(run(&format!("clang-14 -w -c -emit-llvm {} -o -", source.path().display())), &types).unwrap();
    assert_eq!(module.contents.type_members(&module, &types, module.find(b"f").unwrap()).unwrap(), []);
}

#[test]
#[ignore = "needs clang-22"]
fn clang_22() {
    check_bitcode_against_text("clang-22");
    check_objects("clang-22", &["-flto", "-flto=thin -fsplit-lto-unit", "-fembed-bitcode", "-flto -ffat-lto-objects"]);
}

#[test]
#[ignore = "needs llvm-22"]
fn archives_with_whole_and_partial_tables() {
    // Given a target, GNU ar does not try LLVM's plugin, and so lists only the native member's symbols.
    for ar in ["llvm-ar-22", "llvm-ar-22 --format=bsd", "ar --target=elf64-little"] {
        let (directory, types) = (tempfile::tempdir().unwrap(), Types::default());
        let archive = directory.path().join("library.a");
        run(&format!("{ar} rc {} native.o lines.bc", archive.display()));
        check_archive(hotlink_read::open(std::fs::read(archive).unwrap().into(), &types).unwrap(), &types);
    }
}
