//! Runs hosts that are written in C and in Python.

use std::path::Path;
use std::process::Command;

use crate::tools::{LIBRARIES, c_compiler, in_repository, program, succeed};

fn run_c(source: &str, statically: bool) -> String {
    run_c_with(source, statically, program)
}

fn run_c_with(source: &str, statically: bool, start: fn(&Path) -> Command) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (host, mut compiler) = (folder.path().join("host"), c_compiler());
    compiler.arg(in_repository(source)).arg("-o").arg(&host).arg("-L").arg(&*LIBRARIES);
    match statically {
        true => compiler.args(["-l:libhotlink.a", "-lm", "-ldl", "-lpthread", "-Wl,--gc-sections,--strip-debug"]),
        false => compiler.arg("-lhotlink").arg(format!("-Wl,-rpath,{}", LIBRARIES.display())),
    };
    succeed(&mut compiler);
    succeed(start(&host).current_dir(folder.path()))
}

#[test]
fn the_c_example_runs_with_either_library() {
    let expected = "\
        generating square\n\
        the module reports 9\n\
        sum_of_squares(3, 4) = 25\n\
        example.ll: `unfinished` calls `missing`, which no module or library defines\n";
    for statically in [false, true] {
        assert_eq!(run_c("examples/c_host.c", statically), expected);
    }
}

#[test]
fn every_function_works() {
    let source = "engine/capi/tests/capi/everything.c";
    let text = std::fs::read_to_string(in_repository(source)).unwrap();
    for name in crate::stability::functions_in_header() {
        assert!(text.contains(&name), "{source} does not use {name}");
    }
    run_c(source, false);
}

#[test]
fn the_library_may_be_opened_late_and_closed_early() {
    let folder = tempfile::tempdir().unwrap();
    let [source, object, host] = ["scale.c", "scale.o", "host"].map(|name| folder.path().join(name));
    let scale = "_Thread_local int own = 1; double scale(double a, double b) { return a * b + own++ + a; }";
    std::fs::write(&source, scale).unwrap();
    succeed(c_compiler().args(["-O2", "-c", "-o"]).args([&object, &source]));
    let loaded = in_repository("engine/capi/tests/capi/loaded.c");
    succeed(c_compiler().arg(loaded).args(["-ldl", "-lpthread", "-o"]).arg(&host));
    assert_eq!(succeed(program(&host).arg(LIBRARIES.join("libhotlink.so")).arg(object)), "9\n9\nended\n");
}

#[test]
#[ignore = "needs valgrind"]
#[cfg(target_arch = "x86_64")]
fn the_c_hosts_are_clean_under_valgrind() {
    for source in ["examples/c_host.c", "engine/capi/tests/capi/everything.c"] {
        run_c_with(source, false, |host| {
            let mut valgrind = Command::new("valgrind");
            valgrind.args([
                "-q",
                "--error-exitcode=1",
                "--leak-check=full",
                "--errors-for-leak-kinds=definite,indirect",
            ]);
            valgrind.arg("--show-possibly-lost=no").arg(host);
            valgrind
        });
    }
}

#[test]
#[ignore = "needs python3"]
fn the_python_example_runs() {
    let output = succeed(
        Command::new("python3").arg(in_repository("examples/python_host.py")).arg(LIBRARIES.join("libhotlink.so")),
    );
    assert_eq!(output, "compiling hypotenuse\nhypotenuse(3, 4) = 5.0\nno module or library defines `missing`\n");
}
