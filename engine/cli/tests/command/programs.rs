//! Runs each file in `tests/programs/`, lazily, with `--eager`, and with every loop changing tier.
//! It also runs what `hotlink build` makes of each. `ONLY=text` picks those with that in their name.
//!
//! A `.ll` or `.clif` program must exit with 0 and print what its `prints:` lines say. A C, C++ or Rust program is built
//! unoptimised and optimised, and must exit with 0 and print what its native build prints. Directives are comments:
//!
//! - `prints: TEXT`: a line of stdout (text only).
//! - `with: FILE…`: further modules, from `tests/programs/parts/`.
//! - `native: FILE…`: C or C++ sources there, which become a native shared library that the program links with.
//! - `flags: FLAG…`: for the compiler.
//! - `only: x86_64` or `only: aarch64`.
//! - `not built: REASON`: it needs the engine to run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use crate::tools::{ARCHITECTURE, build, clang, hotlink, program, succeed, text};

struct Program {
    path: PathBuf,
    source: String,
}

impl Program {
    fn directives(&self, key: &str) -> impl Iterator<Item = &str> {
        let comments = self.source.lines().filter_map(|line| line.strip_prefix("; ").or(line.strip_prefix("// ")));
        comments.filter_map(move |comment| comment.strip_prefix(key)?.strip_prefix(':')).map(str::trim)
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.directives(key).flat_map(str::split_whitespace)
    }

    fn parts(&self, key: &str) -> impl Iterator<Item = PathBuf> {
        self.words(key).map(|name| self.path.with_file_name("parts").join(name))
    }

    fn modules(&self) -> Vec<PathBuf> {
        std::iter::once(self.path.clone()).chain(self.parts("with")).collect()
    }

    /// Builds the native library, if there is one, and gives the arguments that link with it.
    fn library(&self, folder: &Path) -> Vec<String> {
        let sources: Vec<_> = self.parts("native").collect();
        let Some(first) = sources.first() else { return Vec::new() };
        succeed(clang(first).args(["-O1", "-shared", "-o"]).arg(folder.join("libnative.so")).args(&sources));
        vec![format!("-L{}", folder.display()), "-lnative".into()]
    }
}

/// The default comes first.
const MODES: [&[&str]; 3] = [&[], &["--eager"], &["--hot-calls=2", "--hot-loops=2", "--workers=0"]];

fn expect(modules: &[PathBuf], link: &[String], expected: &str) {
    expect_in(&MODES, modules, link, expected);
}

fn expect_in(modes: &[&[&str]], modules: &[PathBuf], link: &[String], expected: &str) {
    for &mode in modes {
        let output = succeed(hotlink().args(["run", "--no-native-code"]).args(mode).args(modules).args(link));
        assert_eq!(text(&output.stdout), expected, "{modules:?} {mode:?}");
        assert!(!text(&output.stderr).contains("hotlink:"), "{}", text(&output.stderr));
    }
}

/// The executable goes in `folder`, beside any native library.
fn expect_built(modules: &[PathBuf], link: &[String], folder: &Path, expected: &str) {
    let (mut command, built) = (build(), folder.join("built"));
    command.args(["--no-native-code", "--partitions=3", "--link-arg=-Wl,-rpath,$ORIGIN", "-o"]).arg(&built);
    assert_eq!(text(&succeed(command.args(modules).args(link)).stderr), "");
    assert_eq!(text(&succeed(&mut program(built)).stdout), expected, "{modules:?} built");
}

fn check_text(program: &Program) {
    let expected: String = program.directives("prints").map(|line| format!("{line}\n")).collect();
    expect(&program.modules(), &[], &expected);
    if program.directives("not built").next().is_none() {
        expect_built(&program.modules(), &[], tempfile::tempdir().unwrap().path(), &expected);
    }
}

/// A C or C++ program at one level of optimisation.
struct Build<'a> {
    source: &'a Program,
    level: &'static str,
    folder: &'a Path,
    link: &'a [String],
}

impl Build<'_> {
    fn each(source: &Program, check: impl Fn(&Build<'_>)) {
        let folder = tempfile::tempdir().unwrap();
        let link = &source.library(folder.path());
        for level in ["-O0", "-O2"] {
            check(&Build { source, level, folder: folder.path(), link });
        }
    }

    fn bitcode(&self) -> Vec<PathBuf> {
        let compile = |module: PathBuf| {
            let bitcode = self.folder.join(module.file_name().unwrap()).with_extension("bc");
            let mut compiler = clang(&module);
            compiler.arg(self.level).args(self.source.words("flags"));
            succeed(compiler.args(["-c", "-emit-llvm", "-o"]).args([&bitcode, &module]));
            bitcode
        };
        self.source.modules().into_iter().map(compile).collect()
    }

    /// What `modules` print once LLVM has compiled them.
    fn native_output(&self, modules: &[PathBuf]) -> String {
        let (mut linker, native) = (clang(&self.source.path), self.folder.join("native"));
        linker.args([self.level, "-Xclang", "-disable-llvm-passes", "-o"]).arg(&native).args(modules).args(self.link);
        succeed(linker.args(["-lm", "-latomic", "-Wl,-rpath,$ORIGIN"]));
        text(&succeed(&mut program(&native)).stdout)
    }
}

fn check_c(source: &Program) {
    Build::each(source, |build| {
        let modules = build.bitcode();
        // Emulation leaves time for one mode. The last runs the code of both tiers.
        let modes = if ARCHITECTURE == "x86_64" { &MODES[..] } else { &MODES[2..] };
        let expected = build.native_output(&modules);
        expect_in(modes, &modules, build.link, &expected);
        if source.directives("not built").next().is_none() {
            expect_built(&modules, build.link, build.folder, &expected);
        }
    });
}

/// The modules, stored in the simplified subset, mean what they meant: to LLVM, and to Hotlink when it reads them back.
fn check_stored(source: &Program) {
    Build::each(source, |build| {
        let store = |module: &PathBuf| {
            let stored = module.with_extension("ll");
            succeed(hotlink().args(["emit", "--as", "simplified", "-o"]).args([&stored, module]));
            stored
        };
        let modules = build.bitcode();
        let (stored, expected): (Vec<_>, _) = (modules.iter().map(store).collect(), build.native_output(&modules));
        assert_eq!(build.native_output(&stored), expected, "{stored:?}");
        expect(&stored, build.link, &expected);
    });
}

/// Fat LTO gives one module that holds the standard library too.
fn check_rust(source: &Program) {
    let folder = tempfile::tempdir().unwrap();
    for level in ["-Copt-level=0", "-Copt-level=2"] {
        let mut rustc = Command::new("rustc");
        rustc.args([
            level,
            "--edition=2024",
            "-Clto=fat",
            "-Ccodegen-units=1",
            "--emit=llvm-bc,link",
            "--crate-name=native",
        ]);
        if let Ok(flags) = std::env::var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS") {
            rustc
                .args(["--target=aarch64-unknown-linux-gnu", "-Clinker=aarch64-linux-gnu-gcc"])
                .args(flags.split_whitespace());
        }
        succeed(rustc.args(source.words("flags")).arg("--out-dir").args([folder.path(), &source.path]));
        let expected = succeed(&mut program(folder.path().join("native"))).stdout;
        // The other modes optimise most of the standard library, which takes minutes when emulated.
        let modes = if ARCHITECTURE == "x86_64" { &MODES[..] } else { &MODES[..1] };
        expect_in(modes, &[folder.path().join("native.bc")], &[], &text(&expected));
        if ARCHITECTURE == "x86_64" {
            expect_built(&[folder.path().join("native.bc")], &[], folder.path(), &text(&expected));
        }
    }
}

/// A crate's own bitcode lacks the allocator shim, and so do the standard library's rlibs.
#[test]
#[ignore = "slow: compiles part of the standard library"]
#[cfg(target_arch = "x86_64")]
fn a_rust_crate_runs_with_the_standard_rlibs() {
    let folder = tempfile::tempdir().unwrap();
    let (source, bitcode) = (folder.path().join("main.rs"), folder.path().join("main.bc"));
    std::fs::write(&source, r#"fn main() { let mut v = vec![0; 2]; v.extend(1..4); println!("{v:?}") }"#).unwrap();
    succeed(Command::new("rustc").args(["--emit=llvm-bc", "-o"]).args([&bitcode, &source]));
    let libraries = text(&succeed(Command::new("rustc").arg("--print=target-libdir")).stdout);
    let files = std::fs::read_dir(libraries.trim()).unwrap().map(|entry| entry.unwrap().path());
    let rlibs = files.filter(|path| path.extension().is_some_and(|extension| extension == "rlib"));
    let modules: Vec<_> = std::iter::once(bitcode).chain(rlibs).collect();
    expect_in(&[MODES[0], MODES[2]], &modules, &[], "[0, 0, 1, 2, 3]\n");
    expect_built(&modules, &[], folder.path(), "[0, 0, 1, 2, 3]\n");
}

fn check_all(extensions: &[&str], check: fn(&Program)) {
    let wanted = std::env::var("ONLY").ok();
    let programs: Vec<_> = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extensions.iter().any(|&it| it == extension)))
        .filter(|path| wanted.as_ref().is_none_or(|part| path.file_name().unwrap().to_string_lossy().contains(part)))
        .map(|path| Program { source: std::fs::read_to_string(&path).unwrap(), path })
        .filter(|program| program.words("only").all(|architecture| architecture == ARCHITECTURE))
        .collect();
    assert!(wanted.is_some() || !programs.is_empty());
    let (queue, failed) = (Mutex::new(programs.iter()), Mutex::new(Vec::new()));
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(program) = { queue.lock().unwrap().next() } {
                    if std::panic::catch_unwind(|| check(program)).is_err() {
                        failed.lock().unwrap().push(program.path.file_name().unwrap());
                    }
                }
            });
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [""; 0], "these programs failed");
}

#[test]
fn text_programs() {
    check_all(&["ll", "clif"], check_text);
}

#[test]
#[ignore = "needs clang-22"]
fn c_and_cpp_programs() {
    check_all(&["c", "cpp"], check_c);
}

#[test]
#[ignore = "needs clang-22"]
fn c_and_cpp_programs_stored_in_the_subset() {
    check_all(&["c", "cpp"], check_stored);
}

#[test]
#[ignore = "slow: builds the standard library into each program"]
fn rust_programs() {
    check_all(&["rs"], check_rust);
}
