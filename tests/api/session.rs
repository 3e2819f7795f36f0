//! Entries at a prompt, and what a library then defines. The command's REPL has many more cases.

use hotlink::{EntryProgress, ErrorKind, Form, Options, Signature, ValueType};

use crate::harness::{engine, engine_with, refusal, returning, run};

#[test]
fn a_definition_goes_on_describing_what_an_entry_has_replaced() {
    let engine = engine_with(Options::new().reloadable(true), &[returning("f", 1)]);
    let (old, mut session) = (engine.definition("f").unwrap(), engine.session("prompt"));
    unsafe { session.enter(returning("f", 2)) }.unwrap();
    assert_eq!((run(&engine, "f"), engine.definition("f").unwrap().module()), (2, "prompt"));
    assert!(old.emit(Form::Read).unwrap().contains("ret i32 1"));
    assert_eq!(unsafe { [session.undo(), session.undo()] }, [Ok(Some(vec!["f".to_owned()])), Ok(None)]);
    assert_eq!(run(&engine, "f"), 1);
}

#[test]
fn calls_of_the_process_are_checked_against_the_hosts_prototypes() {
    let (engine, unary) = (engine(&[]), Signature::new([ValueType::I32], ValueType::I32));
    let mut session = engine.session("prompt").with_prototypes(move |name| (name == b"abs").then(|| unary.clone()));
    let entry = |ty| format!("define i32 @f() {{ %r = call i32 @abs({ty} -4)  ret i32 %r }}");
    let message = refusal(unsafe { session.enter(entry("i64")) }, ErrorKind::Invalid);
    assert!(message.ends_with("`abs` has the type `i32 (i32)`, but is called as `i32 (i64)`"), "{message}");
    unsafe { session.enter(entry("i32")) }.unwrap();
    assert_eq!(run(&engine, "f"), 4);
}

#[test]
fn an_entry_is_unfinished_until_its_last_brace() {
    let (mut progress, mut text) = (EntryProgress::default(), String::new());
    let answers = ["define i32 @f() {\n", "  ret i32 1 ; }\n", "}\n"].map(|line| {
        text += line;
        progress.is_unfinished(text.as_bytes())
    });
    assert_eq!(answers, [true, true, false]);
}
