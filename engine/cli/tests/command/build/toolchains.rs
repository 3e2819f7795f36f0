//! Builds that take other tools: clang for what the engine cannot compile, other linkers, and debuggers.

use std::process::Command;

use super::{build_in, listing, output_of, project};
use crate::tools::{ARCHITECTURE, Folder, clang, expect_failure, printed, succeed, text};

fn with_sources(files: &[(&str, &str)]) -> Folder {
    let folder = project();
    files.iter().for_each(|(name, text)| folder.write(name, text));
    folder
}

/// `naked` is beyond the engine, and so is a function whose assembly defines a label for all to see.
const ASSEMBLY: &str = r#"
    #include <cstdio>
    #include <stdexcept>
    static int counter = 10;
    static thread_local int mine = 100;
    int shared = 1000;
    extern "C" int from_assembly;
    asm(".pushsection .data\n.balign 4\n.globl from_assembly\nfrom_assembly: .long 7\n.popsection");

    __attribute__((noinline)) static void fail(int n) { if (n) throw std::runtime_error("thrown"); }

    __attribute__((noinline)) int beyond(int n) {
      asm volatile(".pushsection .rodata\n.globl inner\ninner: .byte 1\n.popsection");
      try { fail(n); } catch (const std::exception &error) { std::puts(error.what()); }
      switch (n) { case 1: mine += 3; break; case 2: std::puts("two"); break; case 3: shared++; break; case 4: return 4; }
      return ++counter + ++mine + ++shared;
    }

    extern "C" int answer() {
      counter++, mine++, shared++;
      int sum = beyond(1);
      return sum + counter + mine + shared + from_assembly;
    }"#;

#[test]
#[ignore = "needs clang-22"]
fn code_from_clang_shares_the_module_s_functions_and_variables() {
    let folder = with_sources(&[("beyond.cpp", ASSEMBLY)]);
    let output = succeed(&mut build_in(&folder, "main.ll beyond.cpp --partitions 4 --stats -o program"));
    assert!(text(&output.stderr).contains("`beyond(int)` is compiled by clang"), "{}", text(&output.stderr));
    succeed(&mut build_in(&folder, "--shared beyond.cpp --cflags -fPIC -o libbeyond.so"));
    succeed(&mut build_in(&folder, "main.ll -L. -lbeyond -o dynamic"));
    assert_eq!([output_of(&folder, "program"), output_of(&folder, "dynamic")], ["thrown\n2245 1\n"; 2]);
    expect_failure(&mut build_in(&folder, "main.ll beyond.cpp --no-native-code -o program"), &["`module asm`"]);
    assert_eq!(listing(&folder.path().join("tmp")), [""; 0]);
}

#[test]
#[ignore = "needs clang-22 and llvm-ar-22"]
fn an_archive_gives_only_the_members_that_are_needed() {
    let folder = with_sources(&[
        ("first.c", "int second(void); int common[2]; int answer(void) { common[1] = 1; return second(); }"),
        ("second.c", "int third(void); int common[64]; int second(void) { return common[1] + common[63] + third(); }"),
        ("third.c", "int after = 40; int third(void) { return after; }"),
        ("unneeded.c", "void absent(void); __attribute__((constructor)) static void start(void) { absent(); }"),
    ]);
    for (name, form) in [("first", "-flto"), ("second", "-O1"), ("third", "-flto=thin"), ("unneeded", "-O1")] {
        let source = folder.path().join(name).with_extension("c");
        succeed(clang(&source).current_dir(folder.path()).args(["-c", "-fcommon", form]).arg(&source));
    }
    succeed(
        Command::new("llvm-ar-22")
            .current_dir(folder.path())
            .args("rc libparts.a third.o unneeded.o second.o first.o".split(' ')),
    );
    for words in ["main.ll libparts.a", "-L. -lparts main.ll"] {
        succeed(build_in(&folder, words).args(["-o", "program"]));
        assert_eq!(output_of(&folder, "program"), "41 1\n");
    }
}

const CHECKED: &str = r#"
    #include <stdio.h>
    static int twice(int x) { return 2 * x; }
    static long other(long x, long y) { return x + y; }
    int (*volatile good)(int) = twice, (*volatile host)(const char *) = puts, (*volatile bad)(int) = (int (*)(int))other;
    int main(int count, char **words) { host("called"); return (count == 1 ? good : bad)(0); }"#;

#[test]
#[ignore = "needs clang-22"]
fn type_tests_pass_and_trap_without_the_engine() {
    let folder = with_sources(&[("checked.c", CHECKED)]);
    for flags in ["-flto -fsanitize=cfi -fvisibility=hidden -fno-sanitize-ignorelist", "-fsanitize=kcfi"] {
        succeed(build_in(&folder, "checked.c --partitions 2 -o program --cflags").arg(flags));
        assert_eq!(output_of(&folder, "program"), "called\n");
        let status = crate::tools::program(folder.path().join("program")).arg("bad").output().unwrap().status;
        assert_eq!(status.code(), None, "{flags}");
    }
}

const DEBUGGED: [(&str, &str); 2] = [
    (
        "shape.c",
        "struct point { int x, y; } corner = {3, 4};\n_Thread_local int turns = 9;\nint area(struct point *at) {\n  return at->x * at->y + turns;\n}\n",
    ),
    (
        "user.c",
        "extern struct point corner;\nint area(struct point *);\nint main(void) {\n  return area(&corner) - 21;\n}\n",
    ),
];

#[test]
#[ignore = "needs clang-22, llvm-dwarfdump-22 and gdb"]
fn a_debugger_finds_lines_and_variables_in_every_partition() {
    let folder = with_sources(&DEBUGGED);
    succeed(&mut build_in(&folder, "user.c shape.c --cflags -O0 --partitions 2 -o program"));
    let in_folder = |tool: &str| {
        let mut command = Command::new(tool);
        command.current_dir(folder.path());
        command
    };
    succeed(in_folder("llvm-dwarfdump-22").args(["--verify", "program"]));
    if ARCHITECTURE == "x86_64" {
        let steps = ["break area", "run", "backtrace", "print *at", "print corner.y + turns"].map(|step| ["-ex", step]);
        let session = printed(in_folder("gdb").args(["-batch", "-nx"]).args(steps.as_flattened()).arg("program"));
        for part in ["shape.c:4", "main () at user.c:4", "{x = 3, y = 4}", "$2 = 13"] {
            assert!(session.contains(part), "{session}");
        }
    }
    succeed(&mut build_in(&folder, "user.c shape.c --no-debug-info -o program"));
    assert!(!printed(in_folder("llvm-dwarfdump-22").arg("program")).contains("shape.c"));
}

#[test]
#[ignore = "needs clang-22, lld-22, aarch64-linux-gnu-gcc and qemu-aarch64"]
#[cfg(target_arch = "x86_64")]
fn other_linkers_and_the_other_architecture_take_the_objects() {
    let folder = with_sources(&[("beyond.cpp", ASSEMBLY)]);
    for more in ["--cc clang-22 --link-arg=-fuse-ld=lld --link-arg=-Wl,--gc-sections", "--link-arg=-static"] {
        succeed(&mut build_in(&folder, &format!("main.ll beyond.cpp --partitions 2 -o program {more}")));
        assert_eq!(output_of(&folder, "program"), "thrown\n2245 1\n", "{more}");
    }
    succeed(&mut build_in(&folder, "main.ll beyond.cpp --partitions 2 --target aarch64-linux-gnu -o program"));
    let mut emulator = Command::new("qemu-aarch64");
    assert_eq!(
        printed(emulator.args(["-L", "/usr/aarch64-linux-gnu"]).arg(folder.path().join("program"))),
        "thrown\n2245 1\n"
    );
}
