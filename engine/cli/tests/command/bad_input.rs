//! Each kind of bad input gets one line that names the file, the function and the cause, and the exit status 1.

use crate::tools::{ARCHITECTURE, Folder, text};

const FILES: &[(&str, &str)] = &[
    ("main.ll", "declare i32 @f()\ndefine i32 @main() noinline optnone {\n  %r = call i32 @f()\n  ret i32 %r\n}"),
    ("f.ll", "define i32 @f() { ret i32 0 }"),
    ("again.ll", "define i32 @f() { ret i32 1 }"),
    ("syntax.ll", "define i32 @f() {\n  ret i32 %nothing\n}"),
    ("cycle.ll", "define i32 @f() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}"),
    ("scalable.ll", "define i32 @f() {\n  %v = alloca <vscale x 4 x i32>\n  ret i32 0\n}"),
    ("variable.ll", "@main = global i32 0"),
    ("riscv.ll", r#"target triple = "riscv64-unknown-linux-gnu""#),
    ("empty.ll", ""),
    ("traced.ll", r#"define void @f() "instrument-function-entry"="__cyg_profile_func_enter" { ret void }"#),
    ("old.ll", "target datalayout = \"e-i64:64\"\ndefine i32 @f() {\n  %a = alloca [2 x i192]\n  ret i32 0\n}"),
];

/// A command, and the parts of its message.
const CASES: &[(&str, &[&str])] = &[
    ("run missing.bc", &["missing.bc: ", "No such file"]),
    ("run .", &[".: ", "directory"]),
    ("run empty.ll", &["empty.ll: ", "empty"]),
    ("run cut.bc", &["cut.bc: ", "truncated"]),
    ("run wide.ll", &["wide.ll: ", "UTF-16"]),
    ("run f.ll --limit symbols=0", &["f.ll: ", "the limit `symbols` is 0"]),
    ("check f.ll --limit integer-bits=31", &["f.ll:1:8: ", "the limit `integer-bits` is 31"]),
    ("run riscv.ll", &["riscv.ll:", "riscv64"]),
    ("run other.ll", &["other.ll: ", "x86_64", "aarch64"]),
    ("check f.ll other.ll --target HOST", &["other.ll: ", "x86_64", "aarch64"]),
    ("run main.ll f.ll again.ll", &["again.ll: `f` is already defined by f.ll"]),
    ("check f.ll again.ll", &["again.ll: `f` is already defined by f.ll"]),
    ("run f.ll", &["f.ll: ", "`main`"]),
    ("run variable.ll", &["`main`", "not a function"]),
    ("run main.ll", &["main.ll: `main` calls `f`, which no module or library defines"]),
    ("run main.ll syntax.ll", &["syntax.ll:2:11: ", "%nothing"]),
    ("run main.ll cycle.ll", &["cycle.ll: in `f`: "]),
    ("check cycle.ll", &["cycle.ll: in `f`: "]),
    ("run --no-native-code main.ll scalable.ll", &["scalable.ll:2:", "`f`", "scalable vector"]),
    ("check --no-native-code scalable.ll", &["scalable.ll:2:", "`f`", "scalable vector"]),
    ("check --no-native-code traced.ll", &["traced.ll:", "`-finstrument-functions`"]),
    ("check --no-native-code old.ll", &["old.ll:", "`f`", "array of `i192` from before LLVM 18"]),
    ("run main.ll -lnowhere", &["-lnowhere", "-L"]),
    ("emit f.ll -f g", &["f.ll: ", "`g`"]),
    ("emit f.ll -o nowhere/out.ll", &["nowhere/out.ll: "]),
];

#[test]
fn each_gets_one_message() {
    let other = if ARCHITECTURE == "x86_64" { "aarch64" } else { "x86_64" };
    let folder = Folder::with(&[FILES, &[("other.ll", &format!("target triple = \"{other}-linux-gnu\""))]].concat());
    let bitcode = include_bytes!("../../../read/tests/read/samples/lines.bc");
    std::fs::write(folder.path().join("cut.bc"), &bitcode[..bitcode.len() / 2]).unwrap();
    std::fs::write(folder.path().join("wide.ll"), b"\xff\xfe;\0\n\0").unwrap();
    for (command, parts) in CASES {
        let output = folder.hotlink(&command.replace("HOST", &format!("{ARCHITECTURE}-linux-gnu"))).output().unwrap();
        let message = text(&output.stderr);
        assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{command}: {message}");
        assert!(
            message.starts_with("hotlink: ") && parts.iter().all(|part| message.contains(part)),
            "{command}: {message}"
        );
        assert_eq!(output.stdout, b"");
    }
}

#[test]
fn a_wrong_command_line_has_the_status_2() {
    for command in ["run", "frobnicate", "run f.ll --nothing", "emit f.ll --pass nothing", "check f.ll --target x"] {
        let output = Folder::with(FILES).hotlink(command).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{command}");
        assert!(text(&output.stderr).lines().all(|line| line.starts_with("hotlink: ")));
    }
}
