//! C and C++ sources as inputs.

use std::os::unix::fs::PermissionsExt;

use crate::tools::{Folder, expect_failure, printed};

const MAIN: &str = r#"
#include <stdio.h>
#include "twice.h"
#ifndef WORD
#define WORD "plain"
#endif
static int small(void) { return 21; }
int main(int argc, char **argv) { printf("%s %d %s\n", WORD, twice(small()), argv[argc - 1]); }
"#;
const FILES: &[(&str, &str)] = &[
    ("main.c", MAIN),
    ("twice.h", "\u{feff}int twice(int);\r\n"),
    ("twice.cpp", r#"extern "C" int twice(int x) { try { throw x; } catch (int y) { return x + y; } }"#),
    ("broken.c", "int main(void) { return nothing; }"),
];

#[test]
#[ignore = "needs clang"]
fn sources_run_with_their_flags_and_leave_no_file() {
    let folder = Folder::with(FILES);
    assert_eq!(printed(&mut folder.hotlink("run main.c twice.cpp -- last")), "plain 42 last\n");
    let mut command = folder.hotlink("run main.c twice.cpp --cflags=-std=c++17 --cflags");
    assert_eq!(printed(command.arg(r#"-std=c11 '-DWORD="$(a b)"'"#)), "$(a b) 42 main.c\n");
    assert_eq!(folder.path().read_dir().unwrap().count(), FILES.len());
}

#[test]
#[ignore = "needs clang"]
fn only_a_level_in_cflags_lets_clang_optimise() {
    let folder = Folder::with(FILES);
    for command in ["emit main.c", "emit main.c --cflags=-DOTHER"] {
        let module = printed(&mut folder.hotlink(command));
        assert!(module.contains("@small(") && !module.contains("optnone") && !module.contains("noinline"), "{module}");
    }
    assert!(!printed(&mut folder.hotlink("emit main.c --cflags -O2")).contains("@small("));
    assert!(printed(&mut folder.hotlink("emit main.c --cflags -O0")).contains("optnone"));
    assert!(printed(&mut folder.hotlink("emit twice.cpp --target aarch64-linux-gnu")).contains("aarch64"));
}

#[test]
#[ignore = "needs clang"]
fn a_name_is_never_an_option_or_a_command() {
    let names = ["-o x.c", "@list.c", "$(touch made); 'é'.c"];
    let folder = Folder::with(&names.map(|name| (name, "int main(void) { return 0; }")));
    folder.write("list.c", "--no-such-flag");
    for name in names {
        printed(folder.hotlink("check --").arg(name));
    }
    assert!(!folder.path().join("made").exists());
}

#[test]
#[ignore = "needs clang"]
fn the_compiler_s_errors_are_shown() {
    let folder = Folder::with(FILES);
    let messages = expect_failure(&mut folder.hotlink("run broken.c"), &["broken.c: ", "could not compile"]);
    assert!(messages.starts_with("broken.c:1:25: error: "), "{messages}");
    expect_failure(&mut folder.hotlink("run missing.c"), &["missing.c: ", "No such file"]);
    expect_failure(&mut folder.hotlink("check main.c --cflags=-fno-such-flag"), &["main.c: "]);
}

#[test]
fn the_compiler_is_clang_or_else_the_newest() {
    let folder = Folder::with(FILES);
    let emit = || {
        let mut command = folder.hotlink("emit main.c");
        command.env("PATH", folder.path().join("bin"));
        command
    };
    expect_failure(&mut emit(), &["main.c: ", "no `clang`", "install"]);
    for (name, chosen) in
        [("clang-9", "clang-9"), ("clang-15", "clang-15"), ("clang-tidy-30", "clang-15"), ("clang", "clang")]
    {
        folder.write(&format!("bin/{name}"), &format!("#!/bin/sh\necho '@by_{name} = global i8 0'\n"));
        let path = folder.path().join("bin").join(name);
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        assert!(printed(&mut emit()).contains(&format!("@by_{chosen} =")));
    }
}

#[test]
fn an_option_for_another_kind_of_input_is_refused() {
    let folder = Folder::with(FILES);
    expect_failure(&mut folder.hotlink("run main.c --release"), &["`--release`", "Cargo.toml"]);
    expect_failure(&mut folder.hotlink("run main.c --bin x"), &["`--bin`", "compile_commands.json"]);
    expect_failure(&mut folder.hotlink("run Cargo.toml --with x"), &["`--with`", "compile_commands.json"]);
}
