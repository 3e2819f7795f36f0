//! The output of front ends that need more than clang's and rustc's does.
#![cfg(target_arch = "x86_64")]

use std::process::Command;

use crate::tools::{Folder, expect_failure, printed, succeed};

const FIRST: &str = r#"
    module first;
    import core.stdc.stdio;
    shared static this() { puts("first is constructed first"); }
"#;
const MAIN: &str = r#"
    import core.memory, core.stdc.stdio, core.thread, first;

    __gshared Object[100] global;
    Object[100] local;
    __gshared int collected;
    class Kept { ~this() { collected++; } }

    void fill(ref Object[100] all) { foreach (ref it; all) it = new Kept; }
    void collect() { GC.collect(); printf("%d collected\n", collected); }

    shared static this() { puts("program starts"); fill(global); fill(local); collect(); }
    shared static ~this() { puts("program ends"); }
    static this() { puts("thread starts"); }
    static ~this() { puts("thread ends"); }

    void main() {
        new Thread({ fill(local); collect(); }).start().join();
    }
"#;

#[test]
#[ignore = "needs ldc2"]
fn d_modules_are_constructed_and_their_variables_are_roots() {
    let folder = Folder::with(&[("app.d", MAIN), ("first.d", FIRST)]);
    let ldc = |flags: &[&str]| {
        succeed(Command::new("ldc2").current_dir(folder.path()).args(flags).args(["app.d", "first.d"]))
    };
    ldc(&["--link-defaultlib-shared"]);
    ldc(&["-c", "--relocation-model=pic", "--output-bc", "--output-o"]);
    let expected = printed(&mut Command::new(folder.path().join("app")));
    assert!(expected.contains("first\nprogram starts\n0 collected\nthread starts\nthread starts\n0 collected\n"));
    for files in ["app.bc first.bc", "--eager app.bc first.bc", "app.o first.bc"] {
        let command = format!("run {files} -lphobos2-ldc-shared -ldruntime-ldc-shared");
        assert_eq!(printed(&mut folder.hotlink(&command)), expected, "{files}");
    }
    let with_archive = "run app.bc first.bc -L/usr/lib/x86_64-linux-gnu -l:libdruntime-ldc.a";
    expect_failure(&mut folder.hotlink(with_archive), &["D's runtime works only as a shared library"]);
}
