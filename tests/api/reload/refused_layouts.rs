//! Edits of types in modules without debug information.

use hotlink::ErrorKind;

use super::*;
use crate::harness::{refusal, run};

/// `use` works on a `%node` that `place` has put at `%at`.
fn with_node(fields: &str, place: &str) -> String {
    format!(
        "%node = type {{ {fields} }}
         declare ptr @calloc(i64, i64)
         define i32 @other() {{ ret i32 1 }}
         define i32 @use() {{
           {place}
           %field = getelementptr %node, ptr %at, i32 0, i32 1
           store i32 7, ptr %field
           %value = load i32, ptr %field
           ret i32 %value
         }}"
    )
}

const ON_HEAP: &str = "%at = call ptr @calloc(i64 1, i64 64)";
const OLD: &str = "i32, i32";
const NEW: &str = "i64, i32";

fn with_state(ty: &str) -> String {
    format!("%state = type {ty}\n@state = global %state zeroinitializer\n{}", counter("count", "state", 1))
}

#[test]
fn a_variable_in_use_keeps_its_type_even_at_the_same_size() {
    let program = Program::new(&[&with_state("{ i32, i32 }")]);
    assert_eq!(run(&program, "count"), 1);
    let edited = with_state("{ i32, float }").replace("%old, 1", "%old, 100");
    assert_eq!(
        refusal(program.try_reload(0, &edited), ErrorKind::Incompatible),
        "0.ll: the variable `state` has changed its field 1 from `i32` to `float`, and is in use; migrate it or reset it"
    );
    assert_eq!(run(&program, "count"), 2);
    unsafe { program.replacement().module(&program.modules[0], program.file(&edited)).reset("state").commit() }
        .unwrap();
    assert_eq!(run(&program, "count"), 100);
}

#[test]
fn a_variable_that_nothing_has_used_may_change() {
    let program = Program::new(&[&with_state("{ i32 }")]);
    program.reload(0, &with_state("{ i32, ptr }"));
    assert_eq!(run(&program, "count"), 1);
}

#[test]
fn a_variable_in_use_stays_shared_or_thread_local() {
    let shared = with_state("{ i32 }");
    let per_thread = shared.replace("= global", "= thread_local global");
    for (old, new) in
        [(&shared, &per_thread), (&per_thread, &shared), (&per_thread, &per_thread.replace("{ i32 }", "{ float }"))]
    {
        let program = Program::new(&[old]);
        run(&program, "count");
        assert!(refusal(program.try_reload(0, new), ErrorKind::Incompatible).contains("the variable `state`"));
        assert_eq!(run(&program, "count"), 2);
    }
}

#[test]
fn a_type_that_a_function_has_worked_on_cannot_change() {
    let escaping = "%at = alloca %node  %number = ptrtoint ptr %at to i64";
    for place in [ON_HEAP, escaping] {
        let program = Program::new(&[&with_node(OLD, place)]);
        run(&program, "use");
        assert_eq!(
            refusal(program.try_reload(0, &with_node(NEW, place)), ErrorKind::Incompatible),
            "0.ll: `node` has changed its field 0 from `i32` to `i64`, and `use` has run, \
             so the heap or a stack may hold the old layout"
        );
    }
}

#[test]
fn a_function_has_still_run_after_it_was_replaced_or_only_inlined() {
    let program = Program::new(&[&with_node(OLD, ON_HEAP)]);
    run(&program, "use");
    program.reload(0, &with_node(OLD, ON_HEAP).replace("i32 7", "i32 8"));
    refusal(program.try_reload(0, &with_node(NEW, ON_HEAP)), ErrorKind::Incompatible);

    for attribute in ["", "alwaysinline "] {
        let module = |fields| {
            let callee = with_node(fields, ON_HEAP).replace("@use() {", &format!("@use() {attribute}{{"));
            callee + "define i32 @outer() { %r = call i32 @use()  ret i32 %r }"
        };
        let program = Program::with(optimising(), &[&module(OLD)]);
        run(&program, "outer");
        refusal(program.try_reload(0, &module(NEW)), ErrorKind::Incompatible);
    }
}

#[test]
fn a_type_that_nothing_live_can_hold_may_change() {
    for (place, called) in [(ON_HEAP, "other"), ("%at = alloca %node", "use")] {
        let program = Program::new(&[&with_node(OLD, place)]);
        run(&program, called);
        program.reload(0, &with_node(NEW, place));
        assert_eq!(run(&program, "use"), 7);
    }
}

#[test]
fn a_struct_with_the_same_fields_is_another_type() {
    let module = |fields| format!("%twin = type {{ {fields} }}\n{}", with_node(OLD, ON_HEAP));
    let program = Program::new(&[&module(OLD)]);
    run(&program, "use");
    program.reload(0, &module(NEW));
}

#[test]
fn a_module_that_is_not_replaced_holds_the_type_too() {
    let other = |fields| with_node(fields, ON_HEAP).replace("@use", "@maker").replace("@other", "@unused");
    let program = Program::new(&[&with_node(OLD, ON_HEAP), &other(OLD)]);
    run(&program, "maker");
    let message = refusal(program.try_reload(0, &with_node(NEW, ON_HEAP)), ErrorKind::Incompatible);
    assert!(message.ends_with("and `maker` in 1.ll is in use with the old layout"), "{message}");

    let apart = program.new_library("apart").unwrap();
    let module = apart.add_text("apart.ll", &with_node(OLD, ON_HEAP)).unwrap();
    unsafe { apart.replacement().module(&module, program.file(&with_node(NEW, ON_HEAP))).commit() }.unwrap();
}

#[test]
fn renewing_a_variable_answers_for_what_it_leads_to() {
    let by_pointer = format!("{ON_HEAP}  store ptr %at, ptr @root");
    for (root, place) in [("%node", "%at = select i1 true, ptr @root, ptr null"), ("ptr", &*by_pointer)] {
        let module = |fields| format!("@root = global {root} zeroinitializer\n{}", with_node(fields, place));
        let program = Program::new(&[&module(OLD)]);
        run(&program, "use");
        refusal(program.try_reload(0, &module(NEW)), ErrorKind::Incompatible);
        let replacement = program.replacement().module(&program.modules[0], program.file(&module(NEW)));
        unsafe { replacement.migrate("root", |_, _| Ok(())).commit() }.unwrap();
        assert_eq!(run(&program, "use"), 7);
    }
}

#[test]
fn a_renewed_variable_cannot_change_its_type_under_another_module() {
    let user = |ty| format!("@state = external global {ty}\n{}", counter("peek", "state", 0));
    let program = Program::new(&[&with_state("{ i32 }"), &user("{ i32 }")]);
    let replacement =
        || program.replacement().module(&program.modules[0], program.file(&with_state("{ i32, i32 }"))).reset("state");
    let message = refusal(unsafe { replacement().commit() }, ErrorKind::Incompatible);
    assert!(message.ends_with("but `peek` in 1.ll uses the old one; replace that too"), "{message}");
    unsafe { replacement().module(&program.modules[1], program.file(&user("{ i32, i32 }"))).commit() }.unwrap();
    assert_eq!((run(&program, "count"), run(&program, "peek")), (1, 1));
}
