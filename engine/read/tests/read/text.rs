//! The text reader, the printer and the verifier, which are tested through one another.
//!
//! With `BLESS=1`, the expected output under `text/` is rewritten.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hotlink_ir::print::{self, Definition};
use hotlink_ir::{ErrorKind, Function, Intrinsic, Module, Result, Types, verify_in, verify_initializer};
use hotlink_read::text::{is_unfinished, parse};

use crate::samples::sample;

const WRITTEN: &str = include_str!("text/written.ll");
const INTRINSICS: &str = include_str!("text/intrinsics.ll");

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/read/text").join(name)
}

fn assert_file(name: &str, actual: &str) {
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path(name), actual).unwrap();
    }
    let expected = std::fs::read_to_string(path(name)).unwrap();
    expected.lines().zip(actual.lines()).for_each(|(expected, actual)| assert_eq!(expected, actual, "in {name}"));
    assert_eq!(expected.len(), actual.len(), "in {name}");
}

/// Reads, verifies and prints a module.
fn reprint(source: impl AsRef<[u8]>) -> Result<String> {
    let types = Types::default();
    print::module(&parse(source.as_ref(), &types)?, &types, |definition| match definition {
        Definition::Function(module, function) => verify_in(function, module, &types),
        Definition::Initializer(_, initializer) => verify_initializer(initializer, &types),
    })
}

fn function(module: &Module, types: &Types, name: &str) -> Result<Function> {
    module.function(types, module.find(name.as_bytes()).unwrap())
}

fn valid_samples() -> [Vec<u8>; 4] {
    [WRITTEN.into(), INTRINSICS.into(), sample("instructions.ll"), sample("llvm14.ll")]
}

/// The heading of `invalid.ll`, and its modules.
fn invalid_modules() -> (String, Vec<String>) {
    let text = std::fs::read_to_string(path("invalid.ll")).unwrap();
    let mut paragraphs = text.split("\n\n").map(|paragraph| paragraph.split("\n; error:").next().unwrap().to_owned());
    (paragraphs.next().unwrap(), paragraphs.collect())
}

#[test]
fn what_people_write() {
    assert_file("written.printed.ll", &reprint(WRITTEN).unwrap());
}

#[test]
fn what_editors_do_changes_nothing() {
    let expected = reprint(WRITTEN).unwrap();
    for text in [WRITTEN.replace('\n', "\r\n"), format!("\u{feff}{WRITTEN}"), WRITTEN.trim().replace("\n  ", "\n\t")] {
        assert_eq!(reprint(text).unwrap(), expected);
    }
}

#[test]
fn printed_text_prints_as_itself() {
    for source in valid_samples() {
        let printed = reprint(source).unwrap();
        assert_eq!(reprint(&printed).unwrap(), printed);
    }
}

#[test]
fn every_intrinsic_has_a_sample() {
    for intrinsic in Intrinsic::ALL {
        assert!(INTRINSICS.contains(&format!("@llvm.{}(", intrinsic.keyword())), "{intrinsic:?}");
    }
}

#[test]
fn errors_say_what_and_where() {
    let (mut text, modules) = invalid_modules();
    for module in modules {
        let error = reprint(&module).expect_err(&module);
        assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
        write!(text, "\n\n{module}\n; error: {error}").unwrap();
    }
    assert_file("invalid.ll", &(text + "\n"));
}

#[test]
fn what_is_unsupported_fails_only_its_function() {
    let source = r#"%Scalable = type { <vscale x 4 x i32> }
        define void @named() { alloca %Scalable  ret void }
        define void @far(ptr addrspace(1) %p) { ret void }
        define void @goto() { callbr void asm "", "i"(ptr null) to label %a [label %a]  a: ret void }
        define void @fine(%Scalable* %p) { call void @goto()  ret void }"#;
    let types = Types::default();
    let module = parse(source.as_bytes(), &types).unwrap();
    let refusal = |name| function(&module, &types, name).unwrap_err().to_string();
    assert_eq!(refusal("named"), "2:39: a scalable vector is not supported");
    assert_eq!(refusal("far"), "3:26: a pointer in address space 1 is not supported");
    assert!(refusal("goto").ends_with("`callbr` (`asm goto`) in the form of LLVM 14 is not supported"));
    function(&module, &types, "fine").unwrap();
}

#[test]
fn instructions_have_their_lines_at_every_request() {
    let source = "
        define i32 @f(i32 %x) !dbg !1 {
            #dbg_value(i32 %x, !1, !DIExpression(DW_OP_deref), !2)
          %y = add i32 %x, 1, !annotation !1, !dbg !2
          call void @llvm.dbg.value(metadata i32 %y, metadata !1, metadata !DIExpression()), !dbg !2
          %z = add i32 %y, 1
          ret i32 %z, !dbg !DILocation(line: 9, scope: !1)
        }
        !1 = distinct !DISubprogram(name: \"f(;\", line: 3)
        !2 = !DILocation(scope: !DISubprogram(line: 1), line: 7)
        ^0 = module: (path: \"f.o\", hash: (0, 0, 0, 0, 0))
        ^1 = flags: 8";
    let types = Types::default();
    let module = parse(source.as_bytes(), &types).unwrap();
    for _ in 0..2 {
        let body = function(&module, &types, "f").unwrap().body;
        let lines: Vec<u32> = body.blocks().flat_map(|block| &body[block]).map(|&value| body[value].line).collect();
        assert_eq!(lines, [7, 0, 9]);
    }
}

#[test]
fn a_prompt_knows_when_to_ask_for_more() {
    for text in ["define i32 @f()", "define { i8 } @f()", "define i32 @f() { ; }", "@g =", "@s = constant [1 x i8] c\""]
    {
        assert!(is_unfinished(text.as_bytes()), "{text}");
    }
    for text in ["", "define i32 @f() { ret i32 0 }", "declare void @f() ; {", "@g = global { i8 } { i8 0 }", "}"] {
        assert!(!is_unfinished(text.as_bytes()), "{text}");
    }
}

#[test]
fn what_is_too_deep_or_too_large_is_refused() {
    const DEEP: usize = 20_000;
    let nested = |open: &str, middle: &str, close: &str| open.repeat(DEEP) + middle + &close.repeat(DEEP);
    let chain = |member: &str| -> String {
        let links = (0..DEEP).map(|link| format!("%{link} = type {{ %{}{member} }}\n", link + 1));
        links.chain([format!("%{DEEP} = type i8\n@g = global %0 zeroinitializer")]).collect()
    };
    for source in [
        format!("@g = global {} zeroinitializer", nested("[1 x ", "i8", "]")),
        format!("@g = global {} null", nested("void (", "", ")*")),
        format!("@g = global i64 {}", nested("add (i64 ", "1", ", i64 1)")),
        format!("define void @f() {{ call void @llvm.x({} 0) ret void }}", nested("metadata ", "i8", "")),
        format!("@g = global [300 x i131072] [{}i131072 0]", "i131072 -1, ".repeat(299)),
        chain(""),
    ] {
        assert_eq!(reprint(source).unwrap_err().kind(), ErrorKind::Limit);
    }
    reprint(chain("*")).unwrap();
}

#[test]
fn damaged_text_never_panics() {
    let rounds = std::env::var("HOTLINK_DAMAGE_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    for source in valid_samples() {
        for _ in 0..rounds {
            if let Ok(printed) = reprint(damage(&source, &mut random)) {
                reprint(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
            }
        }
    }
}

/// Cuts the text, changes a byte, or drops a word or puts another in its place.
fn damage(source: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut words: Vec<&[u8]> = source.split_inclusive(|byte| b" ,()\n".contains(byte)).collect();
    let (at, byte) = (random.usize(..words.len()), [random.u8(..)]);
    let alike: Vec<&[u8]> = words.iter().copied().filter(|word| word[0] == words[at][0]).collect();
    match random.u8(..10) {
        0 => words.truncate(at),
        1 => words.insert(at, &byte),
        2 => _ = words.remove(at),
        3 => words[at] = words[random.usize(..words.len())],
        _ => words[at] = alike[random.usize(..alike.len())],
    }
    words.concat()
}

/// What `llvm-as` has against a text, if anything.
fn llvm_objection(text: &str) -> Option<String> {
    let mut command = Command::new("llvm-as-22");
    let mut child = command.arg("--disable-output").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into())
}

#[test]
#[ignore = "needs llvm-22"]
fn llvm_accepts_what_is_printed() {
    for source in valid_samples() {
        assert_eq!(llvm_objection(&reprint(source).unwrap()), None);
    }
}

#[test]
#[ignore = "needs llvm-22"]
fn llvm_refuses_what_is_invalid() {
    for module in invalid_modules().1 {
        assert!(llvm_objection(&module).is_some(), "{module}");
    }
}
