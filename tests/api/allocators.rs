//! A module that replaces `malloc` or `operator new` never shares blocks with the host's allocator.

use hotlink::ErrorKind;

use crate::harness::{calling, engine, refusal, run, try_run};

const MALLOC: &str = "@arena = global [64 x i8] zeroinitializer\ndefine ptr @malloc(i64 %size) { ret ptr @arena }";
const NEW: &str = "define ptr @_Znwm(i64 %size) { ret ptr null }";

/// Says whether `strdup` gives the arena, if there is one.
const DUPLICATE: &str = r#"
    @text = constant [3 x i8] c"ab\00"
    @arena = extern_weak global i8
    declare ptr @strdup(ptr)
    define i32 @duplicate() {
      %copy = call ptr @strdup(ptr @text)
      %same = icmp eq ptr %copy, @arena
      %result = zext i1 %same to i32
      ret i32 %result
    }"#;

#[test]
fn libc_hands_over_blocks_of_the_replacement() {
    assert_eq!(run(&engine(&[DUPLICATE, MALLOC]), "duplicate"), 1);
}

#[test]
fn an_allocator_cannot_be_replaced_once_it_is_in_use() {
    let engine = engine(&[DUPLICATE]);
    assert_eq!(run(&engine, "duplicate"), 0);
    let message = refusal(engine.add_text("late.ll", MALLOC), ErrorKind::InUse);
    assert_eq!(message, "late.ll: `malloc` cannot be replaced now that the host's `strdup` is in use; add this first");
}

#[test]
fn what_would_hand_over_the_hosts_blocks_is_refused() {
    let reserve = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7reserveEm";
    for (allocator, callee, expected) in [
        (
            MALLOC,
            "open_memstream",
            "in `f`: the program replaces `malloc`, but `open_memstream` is in a shared library",
        ),
        (NEW, reserve, "add the static archive that defines it, such as libstdc++.a"),
    ] {
        let engine = engine(&[allocator, &calling("f", callee)]);
        assert_eq!(engine.needs_static_cxx_runtime(), allocator == NEW);
        let message = refusal(try_run(&engine, "f"), ErrorKind::Unsupported);
        assert!(message.contains(expected), "{message}");
    }
}
