//! Debuggers, profilers and crashes. A debugger must print for `hotlink run` what it prints for the native build.
//!
//! An emulated process cannot be traced, so on aarch64 no debugger is tried.

#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::tools::{clang, hotlink, program, succeed, text};

/// A program of `debugging/`, built both ways.
struct Built {
    folder: TempDir,
    bitcode: PathBuf,
    native: PathBuf,
}

impl Built {
    fn new(name: &str) -> Self {
        Self::at_level(name, "-O0")
    }

    fn at_level(name: &str, level: &str) -> Self {
        let (folder, sources) = (TempDir::new().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")));
        let (bitcode, native) = (folder.path().join("program.bc"), folder.path().join("native"));
        for (flags, output) in [(&["-c", "-emit-llvm"][..], &bitcode), (&[], &native)] {
            let mut clang = clang(name.as_ref());
            succeed(
                clang
                    .current_dir(sources.join("tests/command/debugging"))
                    .args(flags)
                    .args(["-g", level, name, "-o"])
                    .arg(output),
            );
        }
        Self { folder, bitcode, native }
    }

    fn compare_in_gdb(&self, script: &str, last: &str) {
        let gdb = || {
            let mut gdb = Command::new("gdb");
            gdb.args(["-nx", "-batch", "-ex", "set breakpoint pending on"]).args(commands("-ex", script)).arg("--args");
            gdb
        };
        let is_compared = |line: &str| {
            line.starts_with(|c: char| c.is_ascii_digit() || "#$ ".contains(c))
                || !line.starts_with("Thread ") && [" = ", ") at "].iter().any(|part| line.contains(part))
        };
        self.compare(gdb, is_compared, last);
    }

    fn compare_in_lldb(&self, script: &str, last: &str) {
        let settings = "settings set target.disable-aslr false; settings set stop-line-count-before 0; \
                        settings set frame-format '@ ${function.name} ${line.file.basename}:${line.number}\\n'";
        let lldb = || {
            let mut lldb = Command::new("lldb-22");
            lldb.args(["-x", "-b"]).args(commands("-o", settings)).args(commands("-o", script)).arg("--");
            lldb
        };
        let is_compared = |line: &str| line.contains("@ ") || line.starts_with('(') && !line.starts_with("(lldb)");
        self.compare(lldb, is_compared, last);
    }

    /// Checks that `debugger` prints the same lines for both builds, of those that `is_compared` picks.
    fn compare(&self, debugger: impl Fn() -> Command, is_compared: fn(&str) -> bool, last: &str) {
        let transcript = |command: &mut Command| {
            let output = text(&succeed(command.env("DEBUGINFOD_URLS", "")).stdout);
            output.lines().filter(|line| is_compared(line)).map(without_addresses).collect::<Vec<_>>().join("\n")
        };
        let native = transcript(debugger().arg(&self.native));
        let jit = transcript(debugger().args([env!("CARGO_BIN_EXE_hotlink"), "run"]).arg(&self.bitcode));
        assert!(native.contains(last), "{native}");
        assert!(jit == native, "natively:\n{native}\n\nwith Hotlink:\n{jit}");
    }
}

fn commands<'a>(flag: &'a str, script: &'a str) -> impl Iterator<Item = &'a str> {
    script.split(';').flat_map(move |command| [flag, command.trim()])
}

fn without_addresses(line: &str) -> String {
    // The address of a function is that of its stub.
    let line = line.replace("<stub:", "<");
    let mut parts = line.split("0x");
    let first = parts.next().unwrap_or_default();
    parts.fold(first.into(), |line, part| line + "ADDRESS" + part.trim_start_matches(|c: char| c.is_ascii_hexdigit()))
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang-22 and gdb"]
fn gdb_sees_what_it_sees_natively() {
    let script = "break shapes.c:34; break operate_on; run; step; print *p; step; next; info locals; \
                  backtrace 3; up; print p->label; down; finish; next; next; next; print moves; print origin; \
                  ptype struct point; continue; step; backtrace 2; finish; continue";
    Built::new("shapes.c").compare_in_gdb(script, "Value returned is $6 = 60");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang-22 and lldb-22"]
fn lldb_sees_what_it_sees_natively() {
    let script = "b shapes.c:34; b operate_on; run; step; p *p; step; next; frame variable; bt 3; finish; next; p moves; \
                  p origin; continue; step; bt 2; p n; kill";
    Built::new("shapes.c").compare_in_lldb(script, "(int) 30");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang-22 and lldb-22"]
fn lldb_gets_past_the_compiles_of_several_sources() {
    let (folder, names) = (crate::tools::Folder::with(&[]), ["a", "b", "c", "main"]);
    names.iter().for_each(|name| folder.write(&format!("{name}.c"), &format!("int {name}(void) {{ return 0; }}")));
    let mut lldb = Command::new("timeout");
    lldb.args(["--signal=KILL", "120", "lldb-22", "-x", "-b"]).env("DEBUGINFOD_URLS", "").current_dir(folder.path());
    lldb.args(commands("-o", "settings set target.disable-aslr false; b main.c:1; run; kill"));
    lldb.args(["--", env!("CARGO_BIN_EXE_hotlink"), "run", "-j4"]).args(names.map(|name| format!("{name}.c")));
    let transcript = text(&succeed(&mut lldb).stdout);
    assert!(transcript.contains("main at main.c:1"), "{transcript}");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang++-22 and gdb"]
fn gdb_finds_thread_locals_and_the_addresses_in_templates() {
    let script = "break stop; break threads.cpp:12; break twice; run; print depth; print untouched; continue; print depth; \
                  continue; up; print depth; print calls; set var depth = 5; print depth; continue; print *Start; \
                  print *Spare; print Step; continue; backtrace 2; kill";
    Built::new("threads.cpp").compare_in_gdb(script, "#0  twice (n=11)");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang++-22 and lldb-22"]
fn lldb_finds_thread_locals() {
    let script = "b threads.cpp:15; run; p depth; p untouched; continue; p depth; continue; up; p depth; p calls; kill";
    Built::new("threads.cpp").compare_in_lldb(script, "(short) 4");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang-22 and gdb"]
fn gdb_follows_the_variables_of_optimised_code() {
    let script = "set print entry-values no; set print address off; break stop; run; continue; up; print doubled; print weight; \
                  up; print item; print sum; continue; continue; up; print count; kill";
    Built::at_level("optimised.c", "-O2").compare_in_gdb(script, "$5 = 3");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang++-22, gdb and llvm-dwarfdump-22"]
fn llvm_verifies_what_a_debugger_is_given() {
    for built in [Built::new("threads.cpp"), Built::at_level("optimised.c", "-O2")] {
        let script = "set breakpoint pending on; break stop; run; set language c; \
                      set $entry = (char **) ((char **) &__jit_debug_descriptor)[2]; \
                      dump memory object $entry[2] $entry[2]+(long)$entry[3]";
        let mut gdb = Command::new("gdb");
        gdb.args(["-nx", "-batch"]).args(commands("-ex", script)).env("DEBUGINFOD_URLS", "").current_dir(&built.folder);
        succeed(gdb.args(["--args", env!("CARGO_BIN_EXE_hotlink"), "run"]).arg(&built.bitcode));
        let mut verify = Command::new("llvm-dwarfdump-22");
        let report = succeed(verify.args(["--verify", "object"]).current_dir(&built.folder));
        let report = text(&report.stdout) + &text(&report.stderr);
        assert!(report.contains("Verifying .debug_names") && !report.contains("warning"), "{report}");
    }
}

#[test]
#[ignore = "needs clang++-22"]
fn a_crash_is_reported_and_ends_as_natively() {
    let cases: [(&str, &[&str]); 7] = [
        ("store", &["SIGSEGV", "#0 game::draw(int volatile*) at crashes.cpp:9", "#1 main at crashes.cpp:25"]),
        ("overflow", &["SIGSEGV", "game::dig(int) at crashes.cpp:10", "more like it"]),
        ("call", &["#0 game::call(void (*)()) at crashes.cpp:11", "#1 main at crashes.cpp:27"]),
        ("abort", &["SIGABRT", "abort in ", "game::quit() at crashes.cpp:12"]),
        ("thread", &["#1 game::work(void*) at crashes.cpp:13"]),
        ("handled", &[]),
        ("ignored", &[]),
    ];
    let built = Built::new("crashes.cpp");
    for (way, expected) in cases {
        let run = |command: &mut Command| command.arg(way).current_dir(&built.folder).output().unwrap();
        let native = run(&mut program(&built.native)).status;
        let output = run(hotlink().arg("run").arg(&built.bitcode).arg("--"));
        // An emulator reports the crash too.
        let report: String =
            text(&output.stderr).split_inclusive('\n').filter(|line| !line.starts_with("qemu")).collect();
        assert_eq!((output.status.code(), output.status.signal()), (native.code(), native.signal()), "{way}: {report}");
        assert!(report.lines().all(|line| line.starts_with("hotlink: ")), "{way}: {report}");
        assert!(expected.iter().all(|part| report.contains(part)), "{way}: {report}");
        assert_eq!(report.is_empty(), expected.is_empty(), "{way}: {report}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn perf_is_told_names_and_lines() {
    let built = Built::new("shapes.c");
    let mut command = hotlink();
    command.args(["run", "--perf-map", "--jitdump"]).arg(&built.bitcode).current_dir(&built.folder);
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let take = |path: PathBuf| {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
        let bytes = std::fs::read(&path).unwrap();
        std::fs::remove_file(path).map(|()| bytes).unwrap()
    };
    let map = text(&take(format!("/tmp/perf-{}.map", child.id()).into()));
    let names: Vec<_> = map.lines().filter_map(|line| line.splitn(3, ' ').nth(2)).collect();
    assert_eq!(names, ["main", "distance", "square", "operate_on", "twice"]);

    let dump = take(built.folder.path().join(format!("jit-{}.dump", child.id())));
    let word = |offset: usize| u32::from_ne_bytes(dump[offset..][..4].try_into().unwrap()) as usize;
    let records =
        std::iter::successors(Some(word(8)), |&start| Some(start + word(start + 4)).filter(|&it| it != dump.len()));
    let (lines, code) = (2, 0);
    assert_eq!(records.map(word).collect::<Vec<_>>(), [lines, code].repeat(names.len()));
    assert!(text(&dump).contains("debugging/shapes.c"));
}
