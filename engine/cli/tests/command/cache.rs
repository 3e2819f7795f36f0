//! `hotlink run --cache`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::tools::{clang, hotlink, succeed, text};

const ENDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/cache/ending.ll");

/// `run --stats` with a cache in `folder`, which is also the current one.
fn cached(folder: &Path) -> Command {
    let mut command = hotlink();
    command.current_dir(folder).args(["run", "--stats", "--cache", "cache"]);
    command
}

/// The number in a row of `--stats`.
#[track_caller]
fn row(output: &Output, name: &str) -> u64 {
    let table = text(&output.stderr);
    let count = table.lines().find_map(|line| line.trim_start().strip_prefix(name)?.trim().parse().ok());
    count.unwrap_or_else(|| panic!("no `{name}` in:\n{table}"))
}

#[test]
fn what_is_hot_at_exit_starts_optimised() {
    let folder = tempfile::tempdir().unwrap();
    let [cold, warm] = [(); 2].map(|()| cached(folder.path()).arg(ENDING).output().unwrap());
    assert_eq!([cold.status.code(), warm.status.code()], [Some(42); 2]);
    assert_eq!(row(&cold, "functions from the cache"), 0);
    let rows = ["functions decoded", "functions compiled", "functions from the cache", "already optimised"];
    assert_eq!(rows.map(|name| row(&warm, name)), [0, 0, 2, 1]);
}

#[test]
fn code_is_kept_however_the_program_ends() {
    for arguments in [&["_exit"][..], &["a", "signal"], &["in", "a", "child"]] {
        let folder = tempfile::tempdir().unwrap();
        let run = || {
            let mut command = cached(folder.path());
            command.args(["--workers", "0", ENDING, "--"]);
            command
        };
        let cold = run().args(arguments).output().unwrap();
        assert_eq!(cold.status.code(), (arguments.len() != 2).then_some(42));
        let warm = run().args(if arguments.len() == 3 { arguments } else { &[] }).output().unwrap();
        assert_eq!((warm.status.code(), row(&warm, "functions compiled")), (Some(42), 0), "{arguments:?}");
    }
}

#[test]
fn processes_share_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let start = || cached(folder.path()).arg(ENDING).stderr(Stdio::piped()).spawn().unwrap();
    for child in [(); 8].map(|()| start()) {
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), row(&output, "cache failures")), (Some(42), 0));
    }
    assert_eq!(row(&start().wait_with_output().unwrap(), "functions compiled"), 0);
}

#[test]
fn no_room_costs_only_time() {
    let folder = tempfile::tempdir().unwrap();
    let mut bounded = cached(folder.path());
    bounded.args(["--cache-limit", "1K", ENDING]);
    // A write beyond `ulimit -f` would end the process by a signal.
    let (mut limited, plain) = (Command::new("sh"), cached(folder.path()));
    limited.current_dir(folder.path()).args(["-c", r#"ulimit -f 0 && exec "$@""#, "sh"]);
    limited.arg(plain.get_program()).args(plain.get_args()).arg(ENDING);
    for mut command in [bounded, limited] {
        let output = command.output().unwrap();
        assert_eq!((output.status.code(), row(&output, "cache bytes written")), (Some(42), 0));
        assert_ne!(row(&output, "cache failures"), 0);
    }
}

#[test]
#[ignore = "needs clang-22"]
fn an_edit_that_moves_strings_and_lines_compiles_one_function() {
    let original = include_str!("cache/lines.c");
    let edited = original.replace("// MORE", "\n\n\n").replace(r#"puts("one");"#, "puts(\"new\");\nputs(\"one\");");
    for flags in [&["-O0"][..], &["-O0", "-g"], &["-O2"], &["-O2", "-g"]] {
        let folder = tempfile::tempdir().unwrap();
        let [_, output] = [original, &edited].map(|source| {
            let path = folder.path().join("lines.c");
            fs::write(&path, source).unwrap();
            succeed(clang(&path).current_dir(folder.path()).args(flags).args(["-c", "-emit-llvm", "lines.c"]));
            succeed(cached(folder.path()).arg("lines.bc"))
        });
        assert_eq!(text(&output.stdout), "new\none\n1 two\n");
        assert_eq!([row(&output, "functions compiled"), row(&output, "functions from the cache")], [1, 2], "{flags:?}");
    }
}
