//! Pipes each file in `tests/sessions/` to `hotlink repl`. Its comments say what must come out, in order:
//! `; prints: LINE` on stdout, and `; fails: LINE` on stderr.

mod files;
mod terminal;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use crate::tools::{ARCHITECTURE, feed, hotlink, text};

fn check(session: &str) {
    let expected = |key: &str, prefix: &str| -> String {
        session
            .split(['\r', '\n'])
            .filter_map(|line| line.strip_prefix(key))
            .map(|line| format!("{prefix}{line}\n"))
            .collect()
    };
    let output = feed(hotlink().arg("repl"), session.as_bytes());
    assert_eq!(text(&output.stderr), expected("; fails: ", "hotlink: "));
    assert_eq!(text(&output.stdout), expected("; prints: ", ""));
    assert!(output.status.success());
}

#[test]
fn sessions_with_any_line_end() {
    for file in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sessions")).unwrap() {
        let session = std::fs::read_to_string(file.unwrap().path()).unwrap();
        check(&session);
        check(&format!("\u{feff}{}", session.replace('\n', "\r\n")));
        check(&session.replace('\n', "\r"));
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

#[test]
fn code_is_printed_and_times_go_to_stderr() {
    let script = "define i32 @f(i32 %x) { %r = mul i32 %x, %x  ret i32 %r }\n:time f 3\n:time :call f 4\n\
                  :time\n:call f 5\n:time\n:call f 6\n:clif f\n:asm f\n:help";
    let output = feed(hotlink().arg("repl"), script.as_bytes());
    let (printed, times) = (text(&output.stdout), text(&output.stderr));
    assert!(printed.starts_with("9\n16\n25\n36\n"), "{printed}");
    let instruction = if ARCHITECTURE == "x86_64" { "imull" } else { "madd" };
    assert!(["imul ", instruction, ":reload"].iter().all(|part| printed.contains(part)), "{printed}");
    let compiled: Vec<_> =
        times.lines().map(|line| line.strip_prefix("hotlink: took ").unwrap().contains("compiled 1")).collect();
    assert_eq!(compiled, [true, false, false]);
}

#[test]
fn strings_need_not_be_utf_8_but_a_script_cannot_be_utf_16() {
    assert_eq!(feed(hotlink().arg("repl"), b":call string strdup \"caf\xe9\"").stdout, b"caf\xe9\n");
    let output = feed(hotlink().arg("repl"), b"\xff\xfe:\0q\0\n\0");
    assert_eq!(text(&output.stderr), "hotlink: stdin: the text is in UTF-16; save it as UTF-8\n");
}
