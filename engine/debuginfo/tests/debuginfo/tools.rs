//! What LLVM's verifier and the debuggers make of an object. No program runs here: the command's tests do that.

use std::path::{Path, PathBuf};
use std::process::Command;

use hotlink_ir::Architecture;
use tempfile::TempDir;

use crate::dwarf::Program;

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}\n{text}");
    text
}

fn ours(folder: &TempDir, architecture: Architecture, name_index: bool) -> PathBuf {
    let path = folder.path().join("ours");
    std::fs::write(&path, Program::new().object(architecture, name_index).bytes).unwrap();
    path
}

fn native(folder: &TempDir) -> PathBuf {
    let path = folder.path().join("native");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/debuginfo/shapes.cpp");
    run(Command::new("clang++-22").args(["-g", "-fdebug-macro", "-shared", "-fPIC", source, "-o"]).arg(&path));
    path
}

fn gdb(file: &Path, commands: &[&str]) -> String {
    run(Command::new("gdb")
        .args(["-nx", "-batch"])
        .args(commands.iter().flat_map(|command| ["-ex", command]))
        .arg(file))
}

#[test]
#[ignore = "needs llvm-dwarfdump-22"]
fn llvm_verifies_it() {
    let folder = TempDir::new().unwrap();
    for architecture in [Architecture::X86_64, Architecture::Aarch64] {
        let report = run(Command::new("llvm-dwarfdump-22").arg("--verify").arg(ours(&folder, architecture, true)));
        assert!(report.contains("Verifying .debug_names") && !report.contains("warning"), "{report}");
    }
}

#[test]
#[ignore = "needs gdb and clang-22"]
fn gdb_prints_the_native_types() {
    let folder = TempDir::new().unwrap();
    let commands = [
        "set language c++",
        "ptype/o square",
        "ptype/o geometry::Shape",
        "ptype geometry::Shape",
        "ptype geometry::Colour",
        "ptype tagged",
        "ptype lanes",
        "whatis geometry::Shape::area",
        "print geometry::Shape::limit",
        "print (geometry::Colour) -1",
    ];
    let expected = gdb(&native(&folder), &commands);
    for name_index in [false, true] {
        assert_eq!(gdb(&ours(&folder, Architecture::HOST, name_index), &commands), expected);
    }
}

#[test]
#[ignore = "needs gdb"]
fn gdb_finds_macros_and_variables() {
    let folder = TempDir::new().unwrap();
    let commands =
        ["info scope clamp.c:4", "list shapes.cpp:28,28", "macro expand TWICE(SIDES)", "ptype MAYBE", "echo"];
    let text = gdb(&ours(&folder, Architecture::HOST, false), &commands);
    for expected in ["expands to: ((4) * 2)", "Symbol gone is optimized out", "Symbol limit is multi-location"] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
#[ignore = "needs lldb-22 and clang-22"]
fn lldb_prints_the_native_types() {
    let folder = TempDir::new().unwrap();
    let lldb = |file: PathBuf| {
        let commands = ["geometry::Square", "geometry::Shape", "geometry::Colour", "Lanes"]
            .map(|name| format!("type lookup {name}"));
        let arguments = commands.iter().flat_map(|command| ["-o", command]);
        let text = run(Command::new("lldb-22").args(["-x", "-b"]).args(arguments).arg(file));
        text[text.find("(lldb) type lookup").unwrap()..].to_owned()
    };
    let expected = lldb(native(&folder));
    assert!(expected.contains("visible : 1"), "{expected}");
    for name_index in [false, true] {
        assert_eq!(lldb(ours(&folder, Architecture::HOST, name_index)), expected);
    }
}
