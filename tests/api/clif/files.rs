//! CLIF text as a file.

use hotlink::{Engine, ErrorKind, Form, SymbolKind};

use super::*;

const PROGRAM: &str = "\
; The header is that of one of Cranelift's own tests.
test run
set enable_llvm_abi_extensions opt_level=none no_such_flag=1
target x86_64 has_avx
target riscv64

function u0:5(i64) -> i64 {
    fn3 = %labs(i64) -> i64
block0(v0: i64):
    v1 = call fn3(v0)
    return v1
}

function %f(i64) -> i64 {
    gv2 = symbol %bias
    fn0 = colocated u0:5(i64) -> i64
block0(v0: i64):
    v1 = call fn0(v0)
    v2 = symbol_value.i64 gv2
    v3 = load.i64 v2
    v4 = iadd v1, v3
    return v4
}
; run: %f(-2) == 42
";

#[test]
fn names_link_to_llvm_and_libc() {
    for text in [PROGRAM.to_owned(), PROGRAM.replace('\n', "\r"), format!("\u{feff}{}", PROGRAM.replace('\n', "\r\n"))]
    {
        let engine = Engine::new();
        let handle = engine.add_text("program", &text).unwrap();
        engine.add_text("bias", "@bias = global i64 40").unwrap();
        assert_eq!(call_named(&engine, "f", -2), Ok(42));
        assert_eq!(engine.contains("u0:5"), Ok(false));
        handle.remove().unwrap();
        assert_eq!(engine.contains("f"), Ok(false));
    }
}

#[test]
fn a_file_is_listed_checked_and_printed() {
    let engine = Engine::new();
    let file = engine.read_bytes("program", PROGRAM).unwrap();
    let symbols = file.symbols().unwrap();
    let symbols = symbols.iter().map(|it| (str::from_utf8(&it.name).unwrap(), it.kind, it.defined, it.local));
    let expected = [
        ("u0:5", SymbolKind::Function, true, true),
        ("f", SymbolKind::Function, true, false),
        ("labs", SymbolKind::Function, false, false),
        ("bias", SymbolKind::Variable, false, false),
    ];
    assert_eq!(Vec::from_iter(symbols), expected);
    file.check().unwrap();
    assert!(file.emit_function("f", Form::Assembly).unwrap().unwrap().contains("is bias"));
    assert_eq!(file.emit_function("labs", Form::Assembly), Ok(None));
    assert_eq!(file.emit(Form::Simplified).unwrap_err().kind(), ErrorKind::Unsupported);

    engine.add_text("again", &file.emit(Form::Clif).unwrap()).unwrap();
    engine.add_text("bias", "@bias = global i64 40").unwrap();
    assert_eq!(call_named(&engine, "f", -2), Ok(42));
}

#[test]
fn errors_name_their_line() {
    let cases = [
        ("function %f() {\nblock0:\n    frobnicate\n}", "bad.clif:3:5: "),
        ("test run\n\nfunction %f() -> i32 {\nblock0:\n  return\n}", "bad.clif:5:3: in `f`: "),
        ("function %f() {\nblock0:\n  v4000000000 = iconst.i8 0\n}", "bad.clif:3:3: the number of `v4000000000`"),
        ("function %f() {\n}", "bad.clif:1:1: in `f`: the function has no blocks"),
        (
            "function %f() {\nblock0:\nreturn\n}\nfunction %f() {\nblock0:\nreturn\n}",
            "bad.clif:5:1: in `f`: the function is",
        ),
    ];
    for (text, start) in cases {
        let message = Engine::new().add_text("bad.clif", text).unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn damaged_text_is_an_error_at_worst() {
    let (engine, mut random) = (Engine::new(), fastrand::Rng::with_seed(1));
    for end in 0..PROGRAM.len() {
        let mut changed = PROGRAM.as_bytes().to_vec();
        changed[end] = PROGRAM.as_bytes()[random.usize(..PROGRAM.len())];
        for bytes in [&PROGRAM.as_bytes()[..end], &changed] {
            let outcome = engine.read_bytes("damaged", bytes).and_then(|file| file.check());
            assert!(!outcome.as_ref().is_err_and(|error| error.cause().contains("panicked")), "{outcome:?}");
        }
    }
}

#[test]
fn an_address_leads_to_its_line() {
    let engine = Engine::new();
    let text = "
        function %here() -> i64 {
        block0:
            v0 = get_return_address.i64
            return v0
        }
        function %f(i64) -> i64 {
            fn0 = %here() -> i64
        block0(v0: i64):
            v1 = call fn0()
            return v1
        }";
    engine.add_text("lines.clif", text).unwrap();
    let address = call_named(&engine, "f", 0).unwrap() as usize;
    // SAFETY: nothing is reclaimed.
    let location = unsafe { engine.locate(address - 1) }.unwrap();
    assert_eq!((location.name(), location.line()), (&b"f"[..], Some(10)));
}
