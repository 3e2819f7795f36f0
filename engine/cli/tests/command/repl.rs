//! Pipes each file in `tests/sessions/` to `hotlink repl`. Its comments say what must come out, in order:
//! `; prints: LINE` on stdout, and `; fails: LINE` on stderr.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use crate::tools::{feed, hotlink, text};

fn check(session: &str) {
    let expected = |key: &str, prefix: &str| -> String {
        session.lines().filter_map(|line| line.strip_prefix(key)).map(|line| format!("{prefix}{line}\n")).collect()
    };
    let output = feed(hotlink().arg("repl"), session.as_bytes());
    assert_eq!(text(&output.stderr), expected("; fails: ", "hotlink: "));
    assert_eq!(text(&output.stdout), expected("; prints: ", ""));
    assert!(output.status.success());
}

#[test]
fn sessions_with_either_line_end() {
    for file in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sessions")).unwrap() {
        let session = std::fs::read_to_string(file.unwrap().path()).unwrap();
        check(&session);
        check(&format!("\u{feff}{}", session.replace('\n', "\r\n")));
    }
}

#[test]
fn the_last_line_needs_no_end() {
    check("; prints: 11\ndefine i32 @f() { ret i32 11 }\n:call f");
    check("");
}

#[test]
fn each_result_comes_before_more_input_is_read() {
    let mut repl = hotlink().arg("repl").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (repl.stdin.take().unwrap(), BufReader::new(repl.stdout.take().unwrap()).lines());
    for number in 0..3 {
        writeln!(input, "define i32 @f{number}() {{ ret i32 {number} }}\n:call f{number}").unwrap();
        assert_eq!(output.next().unwrap().unwrap(), number.to_string());
    }
    writeln!(input, ":quit").unwrap();
    assert!(repl.wait().unwrap().success());
}
