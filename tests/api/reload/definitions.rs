//! Replacing single definitions.

use hotlink::ErrorKind;

use super::{Program, counter, names, optimising};
use crate::harness::{calling, read, refusal, returning, run, try_run};

#[test]
fn a_definition_replaces_one_function_of_a_module() {
    let module = |value| returning("f", value) + "define i32 @g() { %r = call i32 @f()  ret i32 %r }";
    let program = Program::with(optimising(), &[&module(1)]);
    for value in 2..5 {
        assert_eq!(run(&program, "g"), value - 1);
        let reloaded = program.redefine(&returning("f", value));
        assert_eq!([reloaded.changed(), reloaded.recompiled()].map(names), ["f", "g"]);
        program.sweep();
    }
    program.reload(0, &module(9));
    assert_eq!(run(&program, "g"), 9);
}

#[test]
fn a_function_that_is_replaced_alone_keeps_its_statics() {
    let version = |step| format!("@f.n = internal global i32 0\n{}", counter("f", "f.n", step));
    let program = Program::new(&[&version(1)]);
    assert_eq!(run(&program, "f"), 1);
    program.redefine(&version(10));
    assert_eq!(run(&program, "f"), 11);
    program.redefine(&version(100));
    program.sweep();
    assert_eq!(run(&program, "f"), 111);
    program.reload(0, &version(1000));
    program.sweep();
    assert_eq!(run(&program, "f"), 1111);

    let alone = Program::new(&[]);
    for (step, total) in [(1, 1), (10, 11), (100, 111), (100, 211)] {
        alone.redefine(&version(step));
        alone.sweep();
        assert_eq!(run(&alone, "f"), total);
    }
}

#[test]
fn a_static_outlives_the_definitions_that_brought_it() {
    let version = |step| format!("@n = internal global i32 0\n{}", counter("f", "n", step));
    let program = Program::new(&[]);
    program.redefine(&(version(1) + &returning("g", 0)));
    assert_eq!(run(&program, "f"), 1);
    program.redefine(&version(10));
    program.redefine(&returning("g", 1));
    program.sweep();
    assert_eq!(run(&program, "f"), 11);
}

#[test]
fn removing_an_overlay_brings_back_what_it_replaced() {
    let program = Program::with(optimising(), &[&(returning("f", 1) + "@v = global i32 5"), &calling("g", "f")]);
    let lay = |text: &str| {
        unsafe { program.replacement().overlay(program.file(text)).commit() }.unwrap().modules()[0].clone()
    };
    let undo = |module| unsafe { program.replacement().remove(&module).commit() }.unwrap();
    assert_eq!((run(&program, "g"), read(&program, "v")), (1, 5));
    let first = lay(&(returning("f", 2) + &returning("extra", 0)));
    let second = lay(&(returning("f", 3) + "@v = global i32 6"));
    assert_eq!((run(&program, "g"), read(&program, "v")), (3, 5));

    undo(second);
    program.sweep();
    assert_eq!((run(&program, "g"), read(&program, "v")), (2, 5));
    assert_eq!(names(undo(first).removed()), "extra");
    program.sweep();
    assert_eq!(run(&program, "g"), 1);
    refusal(try_run(&program, "extra"), ErrorKind::Undefined);
}

#[test]
fn a_function_that_nothing_calls_can_change_its_signature() {
    let program = Program::new(&[&returning("f", 1)]);
    assert_eq!(run(&program, "f"), 1);
    let overlay = program.replacement().overlay(program.file("define i64 @f(i64 %x) { ret i64 %x }"));
    let overlay = unsafe { overlay.commit() }.unwrap().modules()[0].clone();
    assert_eq!(unsafe { program.function::<fn(i64) -> i64>("f").unwrap().call(4) }.unwrap(), 4);
    unsafe { program.replacement().remove(&overlay).commit() }.unwrap();
    program.sweep();
    assert_eq!(run(&program, "f"), 1);
}

#[test]
fn two_files_cannot_replace_one_name() {
    let program = Program::new(&[&returning("f", 1)]);
    let twice = program.replacement().definitions(program.file(&returning("f", 2)));
    refusal(unsafe { twice.definitions(program.file(&returning("f", 3))).commit() }, ErrorKind::Duplicate);
    assert_eq!(run(&program, "f"), 1);
}
