//! What a failure changes, which is nothing, and who hears of it.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use hotlink::{Engine, ErrorKind, Library, Options, Recovery};

use crate::harness::{Notes, address, calling, engine, refusal, returning, run, try_run, with_routines};

const INVALID: &str = "
    define i32 @invalid() {
      %a = add i32 %b, 1
      %b = add i32 %a, 1
      ret i32 %b
    }";

fn raw_call(library: &Library, name: &str) -> i32 {
    unsafe { library.function::<fn() -> i32>(name).unwrap().raw()() }
}

#[test]
fn a_failed_add_changes_nothing() {
    let engine = engine(&["define weak i32 @weak() { ret i32 1 }", &returning("taken", 2), &calling("caller", "new")]);
    let notes = Notes::default();
    notes.attach(&engine);
    let before = (run(&engine, "weak"), address(&engine, "weak"), engine.statistics().modules_added);
    let text = ["new", "weak", "getpid", "taken"].map(|name| returning(name, -1)).concat();
    refusal(engine.add_text("bad.ll", &(text + &with_routines(&[(0, 1)], &[(0, 2)]))), ErrorKind::Duplicate);
    assert_eq!((run(&engine, "weak"), address(&engine, "weak"), engine.statistics().modules_added), before);
    assert_eq!([run(&engine, "taken"), run(&engine, "getpid")], [2, std::process::id() as i32]);
    refusal(try_run(&engine, "caller"), ErrorKind::Undefined);
    drop(engine);
    assert_eq!(notes.take(), []);
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let engine = engine(&[]);
    let error = engine.add_text("bad.ll", "define i32 @f() {\n  ret i32 %nothing\n}").unwrap_err();
    assert_eq!((error.kind(), error.file(), error.position()), (ErrorKind::Invalid, Some("bad.ll"), Some((2, 11))));
    refusal(engine.add_bytes("cut.bc", *b"BC\xc0\xde\x35\x14"), ErrorKind::Invalid);
    refusal(engine.add_text("far.ll", r#"target triple = "riscv64-unknown-linux-gnu""#), ErrorKind::Unsupported);
    assert!(refusal(engine.add_file("/nowhere/missing.bc"), ErrorKind::Io).starts_with("/nowhere/missing.bc: "));
}

#[test]
fn a_function_that_cannot_be_compiled_fails_each_call_and_poisons_nothing() {
    let engine = engine(&[&(returning("neighbour", 1) + INVALID), &calling("caller", "invalid")]);
    for _ in 0..2 {
        let message = refusal(try_run(&engine, "caller"), ErrorKind::Invalid);
        assert!(message.starts_with("0.ll: in `invalid`: "), "{message}");
        assert_eq!(run(&engine, "neighbour"), 1);
    }
    refusal(engine.prepare(["caller"]), ErrorKind::Invalid);
}

#[test]
fn a_missing_function_is_reported_with_its_caller_and_can_be_defined_later() {
    let engine = engine(&[&calling("_ZN4game6updateEv", "_ZN4game4drawEv")]);
    let message = refusal(try_run(&engine, "_ZN4game6updateEv"), ErrorKind::Undefined);
    assert_eq!(message, "0.ll: `game::update()` calls `game::draw()`, which no module or library defines");
    engine.add_text("draw.ll", &returning("_ZN4game4drawEv", 1)).unwrap();
    assert_eq!(run(&engine, "_ZN4game6updateEv"), 1);
}

#[test]
fn a_missing_variable_leaves_nothing_half_made_and_can_be_defined_later() {
    let engine = engine(&["
        @missing = external global i32
        @pointer = global ptr @missing
        define i32 @get() {
          %place = load ptr, ptr @pointer
          %r = load i32, ptr %place
          ret i32 %r
        }"]);
    let message = refusal(try_run(&engine, "get"), ErrorKind::Undefined);
    assert_eq!(message, "0.ll: `pointer` uses `missing`, which no module or library defines");
    assert_eq!(engine.statistics().variables_initialised, 0);
    engine.add_text("missing.ll", "@missing = global i32 4").unwrap();
    assert_eq!(run(&engine, "get"), 4);
}

#[test]
fn calling_a_variable_is_an_error() {
    refusal(try_run(&engine(&["@x = global i32 0", &calling("caller", "x")]), "caller"), ErrorKind::Mismatch);
}

#[test]
fn the_innermost_checked_call_gets_the_error() {
    let engine = engine(&[&calling("caller", "missing")]);
    let inner = unsafe { engine.checked(|| try_run(&engine, "caller")) };
    refusal(inner.unwrap(), ErrorKind::Undefined);
    let raw = unsafe { engine.function::<fn() -> i32>("caller") }.unwrap().raw();
    refusal(unsafe { engine.checked(|| raw()) }, ErrorKind::Undefined);
}

#[test]
fn the_handler_of_a_raw_call_can_define_what_is_missing() {
    let library = Arc::new(OnceLock::<Library>::new());
    let shared = Arc::clone(&library);
    let engine = Engine::with_options(Options::new().on_failure(move |error| {
        assert_eq!(error.kind(), ErrorKind::Undefined);
        shared.get().unwrap().add_text("missing.ll", &returning("missing", 3)).unwrap();
        Recovery::Retry
    }));
    library.get_or_init(|| engine.main().clone()).add_text("caller.ll", &calling("caller", "missing")).unwrap();
    assert_eq!(raw_call(&engine, "caller"), 3);
}

#[test]
fn the_handler_of_a_raw_call_can_send_it_elsewhere() {
    extern "C" fn instead() -> i32 {
        -1
    }
    let engine =
        Engine::with_options(Options::new().on_failure(|_| Recovery::CallInstead(instead as *const () as usize)));
    engine.add_text("caller.ll", &calling("caller", "missing")).unwrap();
    assert_eq!(raw_call(&engine, "caller"), -1);
    engine.add_text("missing.ll", &returning("missing", 3)).unwrap();
    assert_eq!(raw_call(&engine, "caller"), 3);
}

#[test]
fn by_default_a_raw_call_that_fails_aborts_with_the_message() {
    if std::env::var_os("ABORT_HERE").is_some() {
        raw_call(&engine(&[&calling("caller", "missing")]), "caller");
    }
    let runner = format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", std::env::consts::ARCH.to_uppercase());
    let script = format!("ulimit -c 0; ABORT_HERE=1 exec ${runner} \"$0\" by_default_a_raw_call");
    let output = Command::new("sh").args(["-c", &script]).arg(std::env::current_exe().unwrap()).output().unwrap();
    assert_eq!(output.status.signal(), Some(6));
    let message = "hotlink: 0.ll: `caller` calls `missing`, which no module or library defines\n";
    assert!(String::from_utf8_lossy(&output.stderr).starts_with(message));
}
