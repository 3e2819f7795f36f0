//! `hotlink run`: what passes through to the program, and the options around it.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::tools::{Folder, clang, feed, succeed, text};

/// A program whose `main` has this body, and returns `%status`.
fn main_with(body: &str) -> String {
    let libc =
        "i32 @puts(ptr), i32 @getchar(), i64 @write(i32,ptr,i64), void @exit(i32), i32 @raise(i32), i32 @other()";
    let declarations: String = libc.split(", ").map(|function| format!("declare {function}\n")).collect();
    format!("{declarations}define i32 @main(i32 %argc, ptr %argv) {{\n{body}\nret i32 %status\n}}\n")
}

const CALLS_OTHER: &str = "%status = call i32 @other()";

#[test]
fn arguments_streams_and_status_pass_through() {
    let echo = main_with(
        "br label %loop
      loop:
        %index = phi i32 [0, %0], [%next, %loop]
        %place = getelementptr ptr, ptr %argv, i32 %index
        %word = load ptr, ptr %place
        call i32 @puts(ptr %word)
        %next = add i32 %index, 1
        %more = icmp ult i32 %next, %argc
        br i1 %more, label %loop, label %done
      done:
        call i64 @write(i32 2, ptr %word, i64 1)
        %status = call i32 @getchar()",
    );
    let folder = Folder::with(&[("echo.ll", &echo)]);
    let output = feed(folder.hotlink("run echo.ll -- --stats").args(["", "two words", "--", "x"]), b"A");
    assert_eq!(text(&output.stdout), "echo.ll\n--stats\n\ntwo words\n--\nx\n");
    assert_eq!((&*text(&output.stderr), output.status.code()), ("x", Some(65)));
}

#[test]
fn empty_allocas_agree_on_the_top_of_the_stack() {
    let program = main_with(
        "%first = alloca i8, i64 0, align 16
        br label %later
      later:
        %second = alloca i8, i64 0, align 16
        %differ = icmp ne ptr %first, %second
        %status = zext i1 %differ to i32",
    );
    succeed(&mut Folder::with(&[("top.ll", &program)]).hotlink("run top.ll"));
}

#[test]
fn signals_end_the_program_as_they_do_natively() {
    for signal in [libc::SIGTERM, libc::SIGPIPE, libc::SIGSEGV, libc::SIGABRT] {
        let folder = Folder::with(&[("raise.ll", &main_with(&format!("%status = call i32 @raise(i32 {signal})")))]);
        assert_eq!(folder.hotlink("run raise.ll").output().unwrap().status.signal(), Some(signal));
    }
}

#[test]
fn tables_are_printed_after_return_and_after_exit() {
    for ending in ["", "call void @exit(i32 3)"] {
        let folder = Folder::with(&[("three.ll", &main_with(&format!("%status = add i32 1, 2\n{ending}")))]);
        let output = folder.hotlink("run --stats three.ll --time-passes").output().unwrap();
        let tables = text(&output.stderr).to_lowercase();
        assert_eq!((output.status.code(), &*output.stdout), (Some(3), &b""[..]));
        for row in ["decode ", "allocate registers", "functions compiled", "code bytes"] {
            assert!(tables.contains(row), "{row}: {tables}");
        }
    }
}

#[test]
fn only_eager_compiles_what_is_never_called() {
    let spare = "define i32 @spare() { %r = call i32 @other() ret i32 %r }";
    let folder = Folder::with(&[("p.ll", &(main_with("%status = add i32 0, 0") + spare))]);
    for (command, compiled) in [("run --stats p.ll", "1"), ("run --stats --eager p.ll", "2")] {
        let table = text(&succeed(&mut folder.hotlink(command)).stderr);
        assert_eq!(table.lines().find_map(|row| row.strip_prefix("functions compiled")).unwrap().trim(), compiled);
    }
}

#[test]
fn shared_libraries_are_found_in_the_folders_given() {
    let folder = Folder::with(&[("p.ll", &main_with(CALLS_OTHER)), ("libm.so", "GROUP ( libm.so.6 )")]);
    // Rust needs this C compiler as its linker anyway.
    let linker = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER", std::env::consts::ARCH.to_uppercase());
    let mut compiler = Command::new(std::env::var(linker).unwrap_or("cc".into()));
    compiler.current_dir(folder.path()).args(["-shared", "-fPIC", "-xc", "-", "-o", "libother.so"]);
    assert!(feed(&mut compiler, b"int other(void) { return 7; }").status.success());
    for command in ["run p.ll -L. -lother -lm -lpthread", "run -L nowhere -L . -l :libother.so p.ll"] {
        assert_eq!(folder.hotlink(command).status().unwrap().code(), Some(7));
    }
}

#[test]
fn text_may_have_crlf_and_a_byte_order_mark_under_any_name() {
    let program = format!("\u{feff}; comment\n{}", main_with("%status = add i32 4, 5")).replace('\n', "\r\n");
    assert_eq!(Folder::with(&[("p.bc", &program)]).hotlink("run p.bc").status().unwrap().code(), Some(9));
}

#[test]
#[ignore = "needs clang-22 and llvm-ar-22"]
fn every_form_that_a_build_leaves_is_linked() {
    let folder = Folder::with(&[
        ("p.ll", &main_with(CALLS_OTHER)),
        ("other.c", "int other(void) { return 7; }"),
        ("spare.c", "void _exit(int); __attribute__((constructor)) void spare(void) { _exit(1); }"),
    ]);
    let forms =
        ["-emit-llvm -g", "-emit-llvm -S -g", "-flto", "-flto=thin", "-flto -ffat-lto-objects", "-fembed-bitcode"];
    for flags in forms {
        for name in ["other", "spare"] {
            let source = folder.path().join(name).with_extension("c");
            succeed(
                clang(&source).args(flags.split(' ')).args(["-c", "-o"]).arg(source.with_extension("o")).arg(&source),
            );
        }
        let mut commands = vec!["run p.ll other.o"];
        if !flags.contains("-S") {
            for arguments in ["rc libboth.a spare.o other.o", "rc --thin thin.a spare.o other.o"] {
                succeed(Command::new("llvm-ar-22").current_dir(folder.path()).args(arguments.split(' ')));
            }
            commands.extend(["run p.ll libboth.a", "run thin.a p.ll", "run p.ll -L. -lboth"]);
        }
        for command in commands {
            assert_eq!(folder.hotlink(command).status().unwrap().code(), Some(7), "{flags}: {command}");
        }
    }
}
