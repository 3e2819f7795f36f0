//! New versions of whole modules, and the transaction round them.

use std::cell::RefCell;

use hotlink::{Engine, Error, ErrorKind, Options};

use super::{NOTHING, Program, counter, counting, names, optimising};
use crate::harness::{address, calling, debugger_turn, refusal, returning, run, try_run};

#[test]
fn only_what_changed_is_compiled_again() {
    let version = |b, extra: &str| returning("a", 1) + &returning("b", b) + &returning("unused", b) + extra;
    let program = Program::new(&[&version(2, &returning("gone", 0))]);
    assert_eq!((run(&program, "a"), run(&program, "b")), (1, 2));
    let (pointer, compiled) = (address(&program, "b"), program.statistics().functions_compiled());

    let reloaded = program.reload(0, &(returning("new", 4) + &version(3, "")));
    assert_eq!((run(&program, "a"), run(&program, "b")), (1, 3));
    assert_eq!(program.statistics().functions_compiled(), compiled + 1);
    assert_eq!(address(&program, "b"), pointer);
    let report = [reloaded.changed(), reloaded.kept(), reloaded.added(), reloaded.removed()].map(names);
    assert_eq!(report, ["b unused", "a", "new", "gone"]);
    refusal(try_run(&program, "gone"), ErrorKind::Undefined);
    program.sweep();
    assert_eq!((run(&program, "a"), run(&program, "new"), run(&program, "unused")), (1, 4, 3));
}

#[test]
fn what_inlined_a_changed_function_is_optimised_again_each_time() {
    let program = Program::with(optimising(), &[&returning("callee", 0), &calling("caller", "callee")]);
    for value in 1..10 {
        assert_eq!(run(&program, "caller"), value - 1);
        assert_eq!(unsafe { program.lookup("caller") }.unwrap().explain().unwrap().inlined, [b"callee"]);
        assert_eq!(names(program.reload(0, &returning("callee", value)).recompiled()), "caller");
        program.sweep();
    }
}

#[test]
fn the_handle_removes_the_latest_version() {
    let program = Program::new(&[&returning("f", 1)]);
    for value in 2..5 {
        program.reload(0, &format!("@n = global i32 0\n{}", counter("f", "n", value)));
        run(&program, "f");
    }
    program.modules[0].remove().unwrap();
    refusal(try_run(&program, "f"), ErrorKind::Undefined);
    refusal(program.try_reload(0, NOTHING), ErrorKind::Removed);
}

#[test]
fn definitions_move_between_modules_with_their_state() {
    let moving = format!("@n = global i32 0\n{}", counter("count", "n", 1));
    let program = Program::new(&[&moving, &calling("user", "count")]);
    assert_eq!(run(&program, "user"), 1);
    let pointers = [address(&program, "n"), address(&program, "count")];

    let replacement = program.replacement().remove(&program.modules[0]).add(program.file(&moving));
    let reloaded = unsafe { replacement.commit() }.unwrap();
    program.sweep();
    assert_eq!(names(reloaded.kept()), "count n");
    assert_eq!(run(&program, "user"), 2);
    assert_eq!([address(&program, "n"), address(&program, "count")], pointers);
    assert_eq!(reloaded.modules().len(), 1);
}

#[test]
fn a_replacement_that_fails_changes_nothing() {
    let program = Program::new(&[&returning("f", 1), &(calling("g", "f") + &returning("h", 5))]);
    assert_eq!(run(&program, "g"), 1);

    let message = refusal(program.try_reload(0, &(returning("f", 2) + &returning("h", 0))), ErrorKind::Duplicate);
    assert_eq!(message, "0.ll: `h` is already defined by 1.ll");
    let message = refusal(program.try_reload(0, NOTHING), ErrorKind::Incompatible);
    assert_eq!(message, "0.ll: `f` would no longer be defined, but 1.ll uses it; replace that too");
    refusal(program.try_reload(0, "define i32 @f() { %a = add i32 %a, 1  ret i32 %a }"), ErrorKind::Invalid);
    let message = refusal(program.try_reload(1, &calling("g", "h")), ErrorKind::Undefined);
    assert_eq!(message, "1.ll: it refers to `h`, which no module or library defines");

    let strict =
        |text: &str| program.replacement().module(&program.modules[0], program.file(text)).require_definitions();
    refusal(unsafe { strict(&calling("f", "typo")).commit() }, ErrorKind::Undefined);
    refusal(unsafe { strict(NOTHING).remove(&program.modules[0]).commit() }, ErrorKind::Duplicate);
    let other = Engine::new();
    let foreign = program.replacement().add(other.read_bytes("other.ll", NOTHING).unwrap());
    refusal(unsafe { foreign.commit() }, ErrorKind::Mismatch);
    assert_eq!((run(&program, "g"), run(&program, "h")), (1, 5));
    unsafe { strict(&calling("f", "getpid")).commit() }.unwrap();
}

#[test]
fn a_strict_replacement_keeps_what_other_modules_have_yet_to_call() {
    let program = Program::new(&[&returning("f", 1), &calling("g", "f")]);
    let replacement = program.replacement().module(&program.modules[0], program.file(NOTHING));
    let message = refusal(unsafe { replacement.require_definitions().commit() }, ErrorKind::Undefined);
    assert_eq!(message, "1.ll: it refers to `f`, which no module or library defines");
}

#[test]
fn what_was_prepared_is_prepared_again() {
    let program = Program::new(&[&returning("f", 0), &calling("g", "f")]);
    program.prepare(["g"]).unwrap();
    for value in 1..4 {
        let helper = format!("define internal i32 @h() noinline {{ ret i32 {value} }}");
        let text = format!("{helper} define i32 @f() {{ %a = call i32 @h()  %r = mul i32 %a, {value}  ret i32 %r }}");
        program.reload(0, &text);
        let compiled = program.statistics().functions_compiled();
        assert_eq!((run(&program, "g"), program.statistics().functions_compiled()), (value * value, compiled));
    }
}

#[test]
fn a_debugger_is_told_of_the_new_code_before_it_is_called() {
    let _turn = debugger_turn();
    let program = Program::with(Options::new().debugger(true), &[&returning("f", 0), &calling("g", "f")]);
    assert_eq!(run(&program, "g"), 0);
    let sizes = [1, 2, 3].map(|value| {
        let compiled = program.statistics().functions_compiled();
        program.reload(0, &returning("f", value));
        assert_eq!(program.statistics().functions_compiled(), compiled + 1);
        program.sweep();
        assert_eq!(run(&program, "g"), value);
        program.statistics().code_bytes
    });
    assert_eq!(sizes[0], sizes[2]);
}

#[test]
fn an_engine_must_be_reloadable() {
    for options in [Options::new(), Options::new().reloadable(true).sealed(true)] {
        refusal(unsafe { Engine::with_options(options).replacement().commit() }, ErrorKind::Unsupported);
    }
}

#[test]
fn hooks_run_on_either_side() {
    let program = Program::new(&[&returning("f", 1)]);
    let seen = RefCell::new(Vec::new());
    let attempt = |text: &str, permission: hotlink::Result<()>| {
        let replacement = program.replacement().module(&program.modules[0], program.file(text));
        let replacement = replacement.before(|| permission.map(|()| seen.borrow_mut().push(run(&program, "f"))));
        let replacement =
            replacement.after(|it| seen.borrow_mut().push(if it.is_ok() { run(&program, "f") } else { -1 }));
        unsafe { replacement.commit() }
    };
    refusal(attempt(&returning("f", 2), Err(Error::callback("not now"))), ErrorKind::Callback);
    refusal(attempt(&calling("g", "f"), Ok(())), ErrorKind::Undefined);
    attempt(&returning("f", 3), Ok(())).unwrap();
    assert_eq!(seen.into_inner(), [-1, 1, 3]);

    let nested = program.replacement().before(|| unsafe { program.replacement().commit() }.map(drop));
    refusal(unsafe { nested.commit() }, ErrorKind::Callback);
}

#[test]
fn the_first_copy_of_a_comdat_prevails_in_every_version() {
    let copy = |value| format!("$f = comdat any\ndefine linkonce_odr i32 @f() comdat {{ ret i32 {value} }}");
    let program = Program::new(&[&copy(1), &copy(2)]);
    assert_eq!(run(&program, "f"), 1);
    assert_eq!(names(program.reload(1, &copy(3)).changed()), "");
    program.reload(0, &copy(4));
    assert_eq!(run(&program, "f"), 4);
    assert_eq!(names(program.reload(0, NOTHING).changed()), "f");
    program.sweep();
    assert_eq!(run(&program, "f"), 3);
}

#[test]
fn a_name_can_pass_between_a_module_and_the_process() {
    let user = "declare i32 @abs(i32)\ndefine i32 @f() { %r = call i32 @abs(i32 -3)  ret i32 %r }";
    for options in [counting(), optimising()] {
        let program = Program::with(options, &[NOTHING, user]);
        assert_eq!(run(&program, "f"), 3);
        program.reload(0, "define i32 @abs(i32 %x) { ret i32 7 }");
        assert_eq!(run(&program, "f"), 7);
        program.reload(0, NOTHING);
        assert_eq!(run(&program, "f"), 3);
    }
}

#[test]
fn callers_follow_an_alias_to_its_new_target() {
    let version = |target| format!("{}{}@it = alias i32 (), ptr @{target}", returning("a", 1), returning("b", 2));
    let program = Program::new(&[&version("a"), &calling("user", "it")]);
    assert_eq!(run(&program, "user"), 1);
    assert_eq!(names(program.reload(0, &version("b")).changed()), "it");
    assert_eq!((run(&program, "user"), run(&program, "it"), run(&program, "a")), (2, 2, 1));
}
