//! Edits of signatures.

use hotlink::ErrorKind;

use super::*;
use crate::harness::{address, calling, refusal, returning, run};

const NEW_CALLEE: &str = "define i32 @f(i32 %x) { ret i32 %x }\n";
const NEW_CALLER: &str = "define i32 @g() { %r = call i32 @f(i32 2)  ret i32 %r }\n";
const OLD_CALLER: &str = "define i32 @g() { %r = call i32 @f()  ret i32 %r }\n";

#[track_caller]
fn reason(outcome: Result<Reloaded>) -> String {
    let message = refusal(outcome, ErrorKind::Incompatible);
    let (_, reason) =
        message.split_once(": `f` changes its signature from `i32 ()` to `i32 (i32)`, but ").expect(&message);
    reason.to_owned()
}

#[test]
fn a_caller_in_another_module_must_be_replaced_too_whether_or_not_it_has_run() {
    for has_run in [false, true] {
        let program = Program::new(&[&returning("f", 1), &calling("g", "f")]);
        assert!(!has_run || run(&program, "g") == 1);
        assert_eq!(reason(program.try_reload(0, NEW_CALLEE)), "`g` in 1.ll uses the old one; replace that too");
        let both = |caller: &str| {
            let callee = program.replacement().module(&program.modules[0], program.file(NEW_CALLEE));
            unsafe { callee.module(&program.modules[1], program.file(caller)).commit() }
        };
        assert_eq!(reason(both(&calling("g", "f"))), "`g` in new.ll uses the old one; replace that too");
        assert_eq!(run(&program, "g"), 1);
        both(&format!("declare i32 @f(i32)\n{NEW_CALLER}")).unwrap();
        assert_eq!(run(&program, "g"), 2);
    }
}

#[test]
fn a_function_that_is_replaced_alone_has_callers_in_its_own_module() {
    let program = Program::new(&[&(returning("f", 1) + OLD_CALLER)]);
    let alone = unsafe { program.replacement().definitions(program.file(NEW_CALLEE)).commit() };
    assert_eq!(reason(alone), "`g` in 0.ll uses the old one; replace that too");
    program.redefine(&format!("{NEW_CALLEE}{NEW_CALLER}"));
    assert_eq!(run(&program, "g"), 2);
}

#[test]
fn the_host_must_let_go_of_its_handle() {
    let program = Program::new(&[&returning("f", 1)]);
    let handle = unsafe { program.function::<fn() -> i32>("f") }.unwrap();
    assert_eq!(reason(program.try_reload(0, NEW_CALLEE)), "the host holds a handle of it");
    assert_eq!(unsafe { handle.call() }, Ok(1));
    drop(handle);
    program.reload(0, NEW_CALLEE);
    assert_eq!(unsafe { program.function::<fn(i32) -> i32>("f").unwrap().call(5) }, Ok(5));
}

#[test]
fn a_pointer_that_the_host_or_the_program_has_taken_may_be_anywhere() {
    let rest = "@table = global ptr @f\n\
                @slot = global ptr null\n\
                define i32 @take() { store ptr @f, ptr @slot  ret i32 0 }\n";
    let takers: [fn(&Program); 3] =
        [|it| _ = address(it, "f"), |it| _ = address(it, "table"), |it| _ = run(it, "take")];
    for take in takers {
        let program = Program::new(&[&(returning("f", 1) + rest)]);
        take(&program);
        assert_eq!(reason(program.try_reload(0, &format!("{NEW_CALLEE}{rest}"))), "a pointer to it has been given out");
    }
    Program::new(&[&(returning("f", 1) + rest)]).reload(0, &format!("{NEW_CALLEE}{rest}"));
}

#[test]
fn a_frame_that_may_go_on_calling_it_forbids_the_change() {
    let outer = "define i32 @outer() { %r = call i32 @g()  ret i32 %r }\n";
    let looping = "define i32 @g() {
                   entry: br label %again
                   again: %r = call i32 @f()  %zero = icmp eq i32 %r, 0  br i1 %zero, label %again, label %done
                   done: ret i32 %r }\n";
    for (caller, entry, is_refused) in [(OLD_CALLER, "g", true), (looping, "outer", true), (OLD_CALLER, "outer", false)]
    {
        let program = Program::new(&[&(returning("f", 1) + caller + outer)]);
        let edited = format!("{NEW_CALLEE}{NEW_CALLER}{outer}");
        assert_eq!(run(&program, entry), 1);
        let during_call = unsafe { program.checked(|| program.try_reload(0, &edited)) }.unwrap();
        if is_refused {
            assert_eq!(reason(during_call), "`g` may be running, and would go on calling the old one");
            program.reload(0, &edited);
        }
        assert_eq!(run(&program, entry), 2);
    }
}

#[test]
fn a_frame_in_a_module_that_stays_keeps_a_constant_from_moving() {
    let reader = "@text = external constant [0 x i8]
                  define i32 @read() {
                  entry: br label %again
                  again: %byte = load i8, ptr getelementptr (i8, ptr @text, i64 1)  %zero = icmp eq i8 %byte, 0
                         br i1 %zero, label %again, label %done
                  done: %r = zext i8 %byte to i32  ret i32 %r }";
    let (program, longer) =
        (Program::new(&[r#"@text = constant [2 x i8] c"aA""#, reader]), r#"@text = constant [3 x i8] c"bBb""#);
    assert_eq!(run(&program, "read"), 65);
    let during_call = unsafe { program.checked(|| program.try_reload(0, longer)) }.unwrap();
    assert!(refusal(during_call, ErrorKind::Incompatible).contains("`read` may be running"));
    program.reload(0, longer);
    assert_eq!(run(&program, "read"), 66);
}

#[test]
fn the_report_names_a_changed_function_that_cannot_leave_its_loop() {
    for (end, expected) in [("unreachable", "f"), ("ret i32 0", "")] {
        let version = |number| {
            format!(
                "@returns = global i1 true
                 define i32 @f() {{
                 entry: %returns = load i1, ptr @returns  br i1 %returns, label %early, label %again
                 early: ret i32 {number}
                 again: %go = phi i1 [ true, %entry ], [ %stop, %again ]  %stop = xor i1 %go, true
                        br i1 %go, label %again, label %done
                 done: {end} }}"
            )
        };
        let program = Program::new(&[&version(1)]);
        assert_eq!(run(&program, "f"), 1);
        let during_call = unsafe { program.checked(|| program.reload(0, &version(2))) }.unwrap();
        assert_eq!(names(during_call.still_running()), expected);
        assert_eq!(run(&program, "f"), 2);
        assert_eq!(names(program.reload(0, &version(3)).still_running()), "");
    }
}
