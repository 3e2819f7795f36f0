//! Native objects and archives, alone and beside bitcode. Each program must print what its native build prints.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tools::{ARCHITECTURE, Folder, program, succeed, text};

const OTHER_ARCHITECTURE: &str = if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86_64" };

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command/native").join(name)
}

impl Folder {
    /// Runs a command line that starts with `gcc`, `g++`, `clang`, `clang++` or `ar`. A word with an `@` before it is one
    /// of the sources here.
    fn build(&self, line: &str) {
        let mut words = line.split_whitespace();
        let mut command = match words.next().unwrap() {
            "ar" => Command::new("llvm-ar-22"),
            gcc @ ("gcc" | "g++") => Command::new(format!("{ARCHITECTURE}-linux-gnu-{gcc}")),
            clang => {
                let mut command = Command::new(format!("{clang}-22"));
                command.arg(format!("--target={ARCHITECTURE}-linux-gnu"));
                command
            }
        };
        let words = words.map(|word| word.strip_prefix('@').map_or(word.into(), source));
        succeed(command.current_dir(self.path()).args(words));
    }

    fn native_output(&self, line: &str) -> String {
        self.build(&format!("{line} -o native"));
        text(&succeed(&mut program(self.path().join("native"))).stdout)
    }

    fn output(&self, words: &str) -> String {
        text(&succeed(&mut self.hotlink(words)).stdout)
    }

    fn refusal(&self, words: &str) -> String {
        let output = self.hotlink(words).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{}", text(&output.stderr));
        text(&output.stderr)
    }
}

/// Builds the C++ program in each way, and runs it with either half native and with both.
fn check_cpp(ways: &[&str]) {
    let folder = Folder::with(&[]);
    folder.build("clang++ -O1 -c -emit-llvm @main.cpp @library.cpp");
    let expected = folder.native_output("clang++ main.bc library.bc");
    for way in ways {
        folder.build(&format!("{way} -c @main.cpp @library.cpp"));
        for files in ["main.bc library.o", "main.o library.bc", "main.o library.o", "--eager main.o library.o"] {
            assert_eq!(folder.output(&format!("run {files}")), expected, "{way}: {files}");
        }
    }
}

#[test]
#[ignore = "needs clang-22 and g++"]
fn objects_of_gcc_link_with_bitcode() {
    check_cpp(&["g++", "g++ -O2", "g++ -O2 -g -fpic -fno-plt -ffunction-sections -fdata-sections"]);
}

#[test]
#[ignore = "needs clang-22"]
fn objects_of_clang_link_with_bitcode() {
    check_cpp(&["clang++ -O2", "clang++ -O2 -fPIC -fno-semantic-interposition -ffunction-sections"]);
}

#[test]
#[ignore = "needs clang-22 and g++"]
fn other_models_of_code_and_thread_locals_link_too() {
    check_cpp(match ARCHITECTURE {
        "x86_64" => {
            &["g++ -O2 -fPIC -mtls-dialect=gnu2", "g++ -O1 -mcmodel=large", "g++ -O2 -ftls-model=initial-exec -fPIC"]
        }
        _ => &["g++ -O2 -fPIC -mtls-dialect=trad", "g++ -O2 -fno-pic", "g++ -O2 -ftls-model=initial-exec -fPIC"],
    });
}

#[test]
#[ignore = "needs clang-22 and gcc"]
fn code_that_is_not_position_independent_runs_with_common_symbols() {
    let folder = Folder::with(&[]);
    for compiler in ["gcc -O2", "clang -O0"] {
        folder.build(&format!("{compiler} -fno-pic -fcommon -c @plain.c @common.c"));
        let expected = folder.native_output("gcc -no-pie plain.o common.o");
        assert_eq!(folder.output("run plain.o common.o"), expected);
    }
}

#[test]
#[ignore = "needs clang-22"]
fn assembly_reaches_far_data_and_thread_locals() {
    let folder = Folder::with(&[]);
    folder.build(&format!("clang -c @{ARCHITECTURE}.s -o main.o"));
    assert_eq!(folder.output("run main.o"), folder.native_output("clang -no-pie main.o"));
}

#[test]
#[ignore = "needs clang-22, gcc and llvm-ar-22"]
fn an_archive_may_mix_native_and_bitcode_members() {
    let unused = "#include <stdio.h>\n__attribute__((constructor)) void unused(void) { puts(\"loaded\"); }";
    let folder = Folder::with(&[
        ("main.c", "int first(int); int printf(const char *, ...); int main() { printf(\"%d\", first(1)); }"),
        ("first.c", "int second(int); int first(int x) { return second(x + 10); }"),
        ("second.c", "int third(int); int second(int x) { return third(x + 100); }"),
        ("third.c", "int third(int x) { return x + 1000; }"),
        ("unused.c", unused),
    ]);
    folder.build("gcc -c first.c third.c unused.c");
    folder.build("clang -c -emit-llvm main.c second.c");
    folder.build("ar rc libmixed.a third.o unused.o second.bc first.o");
    assert_eq!(folder.output("run main.bc libmixed.a"), "1111");
    assert_eq!(folder.output("run main.bc -L. -lmixed"), "1111");
    assert_eq!(folder.output("check libmixed.a"), "");
}

#[test]
#[ignore = "needs rustc with the standard rlibs"]
#[cfg(target_arch = "x86_64")]
fn a_native_rlib_unwinds_into_bitcode() {
    let folder = Folder::with(&[
        (
            "part.rs",
            "thread_local!(static N: u8 = 7); #[inline(never)] pub fn fail() { panic!(\"{}\", N.with(|n| *n)) }",
        ),
        (
            "main.rs",
            "fn main() { print!(\"{:?}\", std::panic::catch_unwind(part::fail).unwrap_err().downcast::<String>()) }",
        ),
    ]);
    let rustc = |words: &str| succeed(Command::new("rustc").current_dir(folder.path()).args(words.split_whitespace()));
    rustc("--edition=2024 --crate-type=rlib -Cembed-bitcode=no part.rs");
    rustc("--edition=2024 --emit=llvm-bc --extern part=libpart.rlib main.rs");
    let libraries = text(&rustc("--print=target-libdir").stdout);
    let files = std::fs::read_dir(libraries.trim()).unwrap().map(|entry| entry.unwrap().path());
    let rlibs = files.filter(|path| path.extension().is_some_and(|extension| extension == "rlib"));
    let rlibs = rlibs.filter(|path| !path.to_string_lossy().contains("panic_abort"));
    assert_eq!(
        text(&succeed(folder.hotlink("run main.bc libpart.rlib").args(rlibs).env("RUST_BACKTRACE", "0")).stdout),
        "Ok(\"7\")"
    );
}

#[test]
#[ignore = "needs clang-22"]
fn clang_compiles_the_assembly_that_the_engine_cannot() {
    let folder = Folder::with(&[]);
    for level in ["-O0", "-O2"] {
        folder.build(&format!("clang++ {level} -c -emit-llvm @assembly.cpp"));
        let expected = folder.native_output("clang++ assembly.bc");
        for mode in ["", "--eager", "--hot-calls=2 --hot-loops=2 --workers=0"] {
            assert_eq!(folder.output(&format!("run {mode} assembly.bc")), expected, "{level} {mode}");
        }
    }
    for words in ["check assembly.bc", "run --stats assembly.bc"] {
        let report = text(&succeed(&mut folder.hotlink(words)).stderr);
        assert!(report.contains("assembly.bc: its `module asm` is assembled by clang"), "{report}");
        assert!(report.contains("`is_zero(long)` is compiled by clang, as the inline assembly"), "{report}");
        assert!(!report.contains("`main` is compiled"), "{report}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn clang_compiles_an_intrinsic_that_the_engine_cannot() {
    let source = "
        define i32 @main() {
          %sum = call <2 x i32> @llvm.vp.add.v2i32(
            <2 x i32> <i32 1, i32 2>, <2 x i32> <i32 3, i32 4>, <2 x i1> <i1 true, i1 true>, i32 2)
          %lane = extractelement <2 x i32> %sum, i32 1
          %status = sub i32 %lane, 6
          ret i32 %status
        }";
    let folder = Folder::with(&[("sum.ll", source)]);
    assert!(folder.refusal("run --no-native-code sum.ll").contains("llvm.vp.add"));
    let report = text(&succeed(&mut folder.hotlink("run --stats sum.ll")).stderr);
    assert!(report.contains("`main` is compiled by clang, as the intrinsic `llvm.vp.add"), "{report}");
}

#[test]
#[ignore = "needs clang-22"]
fn what_clang_compiled_is_cached_and_its_failures_are_reported() {
    let with_assembly = |text| format!("define i32 @main() {{\n call void asm {text:?}, \"\"()\n ret i32 0\n}}");
    let folder = Folder::with(&[("label.ll", &with_assembly("1: nop")), ("bad.ll", &with_assembly("mystery"))]);
    let compiles = |words| {
        let output = succeed(folder.hotlink(words).env("CCC_OVERRIDE_OPTIONS", "#+-ftime-trace=trace.json"));
        assert_eq!(text(&output.stderr), "");
        std::fs::remove_file(folder.path().join("trace.json")).is_ok()
    };
    assert!(compiles("run --cache cache label.ll"));
    assert!(!compiles("run --cache cache label.ll"));

    assert!(folder.refusal("run --no-native-code label.ll").ends_with("is not supported\n"));
    let message = folder.refusal("run bad.ll");
    assert!(
        message.contains("in `main`: the inline assembly") && message.contains("cannot compile the module: "),
        "{message}"
    );
    let alone = folder.hotlink("run label.ll").env("PATH", folder.path()).output().unwrap();
    assert!(text(&alone.stderr).contains("there is no `clang` or `clang-N` on PATH; install"));
}

#[test]
#[ignore = "needs clang-22"]
fn an_unsplit_coroutine_is_not_left_to_clang() {
    let source = r#"#include <coroutine>
        struct Task {
            struct promise_type {
                Task get_return_object() { return {}; }
                std::suspend_never initial_suspend() { return {}; }
                std::suspend_never final_suspend() noexcept { return {}; }
                void return_void() {}
                void unhandled_exception() {}
            };
        };
        Task task() { asm("1: nop"); co_return; }
        int main() { task(); }"#;
    let folder = Folder::with(&[("main.cpp", source)]);
    folder.build("clang++ -std=c++20 -Xclang -disable-llvm-passes -c -emit-llvm main.cpp");
    let message = folder.refusal("run main.bc");
    assert!(message.contains("nor is there native code for it: it is a coroutine"), "{message}");
}

#[test]
#[ignore = "needs clang-22 and gcc"]
fn what_cannot_be_linked_says_why_and_what_to_do() {
    let relocation = if ARCHITECTURE == "x86_64" { "R_X86_64_PC8" } else { "R_AARCH64_PREL16" };
    let folder = Folder::with(&[
        ("main.c", "extern int nowhere; int main() { return nowhere; }"),
        ("call.c", "int nowhere(void); int main() { return nowhere() + 1; }"),
        ("odd.s", &format!(".globl main\nmain: .long 0\n.reloc main, {relocation}, puts")),
        ("low.s", ".data\n.globl low\nlow: .long optind"),
        ("low.c", "extern int low; int main() { return low; }"),
    ]);
    folder.build("clang -c main.c call.c odd.s low.s");
    folder.build("clang -c -emit-llvm low.c");
    folder.build("gcc -flto -c main.c -o lto.o");
    folder.build(&format!("clang --target={OTHER_ARCHITECTURE}-linux-gnu -c main.c -o other.o"));
    folder.build("clang --target=i386-linux-gnu -c main.c -o narrow.o");
    for (words, expected) in [
        ("run main.o", "main.o: `main` uses `nowhere`, which no module or library defines"),
        ("run call.o", "call.o: `main` calls `nowhere`, which no module or library defines"),
        ("run odd.o", "odd.o: in `main`: the relocation of type"),
        ("check odd.o", "is unknown; compile it with `-fPIC`"),
        ("run low.bc low.o", "for `optind` cannot reach its target; compile it with `-fPIC`"),
        ("run lto.o", "lto.o: the object holds only GCC's LTO code; compile it without `-flto`"),
        ("run other.o", &format!("other.o: the object was built for {OTHER_ARCHITECTURE}")),
        ("run narrow.o", "narrow.o: the object was built for 32-bit x86; build it for"),
    ] {
        let message = folder.refusal(words);
        assert!(message.contains(expected), "{words}: {message}");
    }
    assert_eq!(folder.output("check other.o"), "");
}
