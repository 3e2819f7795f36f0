//! `hotlink build`: its outputs, and the files on the way. `programs.rs` runs many more programs through it.

mod toolchains;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::tools::{Folder, build, expect_failure, linker, printed, program, succeed, text};

const MAIN: &str = r#"
    @format = private constant [7 x i8] c"%d %g\0A\00"
    @angle = global double 0.0
    declare i32 @printf(ptr, ...)
    declare double @cos(double)
    declare i32 @answer()

    define i32 @main() {
      %answer = call i32 @answer()
      %angle = load volatile double, ptr @angle
      %cosine = call double @cos(double %angle)
      call i32 (ptr, ...) @printf(ptr @format, i32 %answer, double %cosine)
      ret i32 0
    }"#;

const ANSWER: &str = "define i32 @answer() noinline { ret i32 42 }\ndefine i32 @other() { ret i32 1 }";

fn project() -> Folder {
    let folder = Folder::with(&[("main.ll", MAIN), ("answer.ll", ANSWER)]);
    fs::create_dir(folder.path().join("tmp")).unwrap();
    folder
}

/// Temporary files go to `tmp` in the folder.
fn build_in(folder: &Folder, words: &str) -> Command {
    let mut command = build();
    command.current_dir(folder.path()).env("TMPDIR", folder.path().join("tmp")).args(words.split_whitespace());
    command
}

fn output_of(folder: &Folder, name: &str) -> String {
    printed(program(folder.path().join(name)).env("LD_LIBRARY_PATH", folder.path()))
}

fn listing(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn an_executable_is_the_same_each_time_and_nothing_else_is_left() {
    let folder = project();
    for words in ["-o one -j1", "-o two -j4 --work-dir new/work --cache ../cache"] {
        let cache = tempfile::tempdir().unwrap();
        let words = words.replace("../cache", cache.path().join("cache").to_str().unwrap());
        let output = succeed(&mut build_in(&folder, &format!("main.ll answer.ll --partitions 2 {words}")));
        assert_eq!(text(&output.stderr), "");
    }
    assert_eq!(output_of(&folder, "one"), "42 1\n");
    assert!(fs::read(folder.path().join("one")).unwrap() == fs::read(folder.path().join("two")).unwrap());
    assert_eq!(listing(folder.path()), ["answer.ll", "main.ll", "one", "tmp", "two"]);
    assert_eq!(listing(&folder.path().join("tmp")), [""; 0]);
}

#[test]
fn a_shared_library_exports_what_it_is_told_to() {
    let folder = project();
    succeed(&mut build_in(&folder, "--shared answer.ll -o libanswer.so"));
    succeed(&mut build_in(&folder, "main.ll -L. -lanswer -o program"));
    assert_eq!(output_of(&folder, "program"), "42 1\n");
    succeed(&mut build_in(&folder, "--shared answer.ll --export other -o libanswer.so"));
    assert!(
        expect_failure(&mut build_in(&folder, "main.ll -L. -lanswer -o program"), &["could not link"])
            .contains("answer")
    );
    expect_failure(&mut build_in(&folder, "--shared answer.ll --export absent -o libanswer.so"), &["`absent`"]);
}

#[test]
fn a_shared_library_can_call_the_program() {
    let folder = project();
    folder.write("relay.ll", "declare i32 @secret()\ndefine i32 @answer() { %r = call i32 @secret()  ret i32 %r }");
    folder.write("secret.ll", "define i32 @secret() { ret i32 7 }");
    succeed(&mut build_in(&folder, "--shared relay.ll -o librelay.so"));
    succeed(&mut build_in(&folder, "main.ll secret.ll -L. -lrelay -o program"));
    assert_eq!(output_of(&folder, "program"), "7 1\n");
}

#[test]
fn objects_link_by_hand_and_as_inputs() {
    let folder = project();
    let list = printed(&mut folder.hotlink("build --objects main.ll answer.ll --partitions 2 -o objects"));
    assert_eq!(list, "objects/partition-0.o\nobjects/partition-1.o\n");
    assert_eq!(listing(&folder.path().join("objects")).len(), 2);
    succeed(Command::new(linker()).current_dir(folder.path()).args(list.lines()).args(["-lm", "-o", "by-hand"]));
    succeed(&mut folder.hotlink("build -c answer.ll -o answer.o"));
    succeed(&mut build_in(&folder, "main.ll answer.o -o mixed"));
    assert_eq!([output_of(&folder, "by-hand"), output_of(&folder, "mixed")], ["42 1\n"; 2]);
    expect_failure(&mut folder.hotlink("build -c answer.ll --partitions 2 -o answer.o"), &["2 objects"]);
}

#[test]
fn wrapping_happens_once_in_modules_and_native_objects() {
    let folder = project();
    let wrapper = "
        declare i32 @__real_answer()
        declare double @__real_cos(double)
        define i32 @__wrap_answer() noinline { %r = call i32 @__real_answer()  %s = add i32 %r, 1  ret i32 %s }
        define double @__wrap_cos(double %x) { %r = call double @__real_cos(double %x)  %s = fneg double %r  ret double %s }";
    folder.write("wrapper.ll", wrapper);
    succeed(&mut folder.hotlink("build -c main.ll -o main.o"));
    for main in ["main.ll", "main.o"] {
        let words =
            format!("{main} wrapper.ll answer.ll --wrap answer --wrap cos --export-all --partitions 9 -o program");
        succeed(&mut build_in(&folder, &words));
        assert_eq!(output_of(&folder, "program"), "43 -1\n");
    }
}

#[test]
fn kept_files_show_each_stage_and_overwrite_nothing() {
    let folder = project();
    folder.write("work/partition-1.o", "precious");
    let output = succeed(&mut build_in(&folder, "main.ll answer.ll --partitions 2 --work-dir work --keep -o program"));
    assert!(text(&output.stderr).trim_end().ends_with("/work"), "{}", text(&output.stderr));
    let ends = ["1-read.ll", "2-optimised.ll", "3-simplified.ll", "4-cranelift.clif", "5-assembly.s", "o"];
    let of = |stem| ends.map(|end| format!("{stem}.{end}"));
    let expected = [&of("partition-0")[..], &["partition-1.o".to_owned()], &of("partition-1_2")].concat();
    assert_eq!(listing(&folder.path().join("work")), expected);
    succeed(&mut build_in(&folder, "main.ll answer.ll --partitions 2 --work-dir work -o program"));
    assert_eq!(listing(&folder.path().join("work")), expected);
    assert_eq!(fs::read(folder.path().join("work/partition-1.o")).unwrap(), b"precious");
}

#[test]
fn the_output_may_have_the_name_of_an_intermediate_file() {
    let folder = project();
    succeed(&mut build_in(&folder, "main.ll answer.ll --work-dir work -o work/partition-0.o"));
    assert_eq!(output_of(&folder, "work/partition-0.o"), "42 1\n");
}

#[test]
fn an_empty_tmpdir_is_none() {
    let folder = project();
    succeed(build_in(&folder, "main.ll answer.ll -o program").env("TMPDIR", ""));
    assert_eq!(listing(folder.path()), ["answer.ll", "main.ll", "program", "tmp"]);
}

#[test]
fn a_failed_build_says_why_and_changes_nothing() {
    let folder = project();
    folder.write("program", "earlier");
    folder.write("bad.ll", "define i32 @answer() { ret i64 0 }");
    let before = listing(folder.path());
    let cases: [(&str, &[&str]); 11] = [
        ("main.ll -o program --work-dir a/b", &["program: ", "could not link"]),
        ("main.ll bad.ll -o program", &["bad.ll"]),
        ("main.ll answer.ll answer.ll -o program", &["`answer` is already defined"]),
        ("answer.ll -o program", &["no module defines `main`"]),
        ("main.ll absent.ll -o program", &["absent.ll"]),
        ("main.ll answer.ll -o ./main.ll", &["would replace an input"]),
        ("main.ll answer.ll -o tmp", &["would replace a folder"]),
        ("main.ll answer.ll -o absent/program", &["absent/program"]),
        ("main.ll answer.ll -o program --work-dir main.ll", &["main.ll"]),
        ("main.ll answer.ll -o program --target aarch64-linux-gnu --cpu x86-64-v3", &["`--cpu`"]),
        ("absent.c -o program --target riscv64-linux-gnu", &["riscv64", "is not supported"]),
    ];
    for (words, parts) in cases {
        expect_failure(&mut build_in(&folder, words), parts);
        assert_eq!((listing(folder.path()), listing(&folder.path().join("tmp"))), (before.clone(), vec![]), "{words}");
    }
    let musl = "build main.ll answer.ll --target x86_64-linux-musl -o program";
    expect_failure(&mut folder.hotlink(musl), &["glibc", "`--cc`"]);
    // An emulated process learns only that its child has failed.
    let cause = if crate::tools::runner().is_empty() { "cannot start `./absent`" } else { "`./absent`" };
    expect_failure(&mut folder.hotlink("build main.ll answer.ll --cc ./absent -o program"), &[cause]);
    assert_eq!(fs::read(folder.path().join("program")).unwrap(), b"earlier");
}

#[test]
fn odd_names_stay_names() {
    let folder = project();
    folder.write("-$(touch x) @a,b.ll", ANSWER);
    let mut command = build_in(&folder, "main.ll");
    succeed(command.args(["--work-dir=-w, ;x", "--output=-o @`y`", "--", "-$(touch x) @a,b.ll"]));
    assert_eq!(output_of(&folder, "-o @`y`"), "42 1\n");
    assert_eq!(listing(folder.path()).len(), 5);
}

#[test]
fn a_pipe_or_a_link_is_written_through_and_not_replaced() {
    let folder = project();
    let output = succeed(&mut folder.hotlink("build -c answer.ll -o answer.o"));
    std::os::unix::fs::symlink("answer.o", folder.path().join("link.o")).unwrap();
    succeed(&mut folder.hotlink("build -c answer.ll -o link.o"));
    assert!(folder.path().join("link.o").is_symlink());
    std::os::unix::fs::symlink("/dev/stdout", folder.path().join("piped.o")).unwrap();
    let piped = succeed(&mut folder.hotlink("build -c answer.ll -o piped.o")).stdout;
    assert!(output.stdout.is_empty() && piped == fs::read(folder.path().join("answer.o")).unwrap());
}

#[test]
fn a_signal_ends_the_linker_too_and_leaves_nothing() {
    let folder = project();
    let script = "#!/bin/sh\ncase \"$*\" in *-print-search-dirs) exit;; esac\n\
                  touch \"$TMPDIR/junk\"\necho $$ >pid.new\nmv pid.new pid\nexec sleep 60\n";
    folder.write("slow-cc", script);
    fs::set_permissions(folder.path().join("slow-cc"), fs::Permissions::from_mode(0o755)).unwrap();
    folder.write("program", "earlier");
    for (signal, more) in [(libc::SIGINT, ""), (libc::SIGTERM, "--work-dir work")] {
        let mut command = folder.hotlink(&format!("build main.ll answer.ll --cc ./slow-cc -o program {more}"));
        // A shell has its background jobs ignore Ctrl-C, and the tests may be one.
        // SAFETY: `signal` is async-signal-safe.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, move || {
                Ok(_ = libc::signal(signal, libc::SIG_DFL))
            })
        };
        let mut child = command.env("TMPDIR", folder.path().join("tmp")).stderr(Stdio::null()).spawn().unwrap();
        let pid = wait_for(|| fs::read_to_string(folder.path().join("pid")).ok());
        fs::remove_file(folder.path().join("pid")).unwrap();
        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(child.id() as i32, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(listing(folder.path()), ["answer.ll", "main.ll", "program", "slow-cc", "tmp"]);
        assert_eq!(listing(&folder.path().join("tmp")), [""; 0]);
        assert_eq!(fs::read(folder.path().join("program")).unwrap(), b"earlier");
        wait_for(|| fs::read(format!("/proc/{}/cmdline", pid.trim())).unwrap_or_default().is_empty().then_some(()));
    }
}

#[track_caller]
fn wait_for<T>(look: impl Fn() -> Option<T>) -> T {
    let mut looks = (0..3000).map(|_| look().ok_or_else(|| std::thread::sleep(Duration::from_millis(10))));
    looks.find_map(Result::ok).expect("it did not happen")
}
