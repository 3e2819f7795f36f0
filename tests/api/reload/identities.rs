//! Definitions that go and come back, or that an edit gives another name.

use hotlink::ErrorKind;

use super::{NOTHING, Program, counter};
use crate::harness::{address, refusal, returning, run};

fn counting_in(variable: &str, kind: &str) -> String {
    format!("@\"{variable}\" = {kind} i32 0\n{}", counter("count", &format!("\"{variable}\""), 1))
}

#[test]
fn a_variable_that_comes_back_has_its_value_and_memory_stays_flat() {
    for kind in ["global", "internal global", "linkonce_odr global", "internal thread_local global"] {
        let (text, mut sizes) = (counting_in("n", kind), Vec::new());
        let program = Program::new(&[&text]);
        for round in 1..=8 {
            assert_eq!(run(&program, "count"), round, "{kind}");
            for text in [NOTHING, NOTHING, &text] {
                program.reload(0, text);
                program.sweep();
            }
            sizes.push((program.statistics().code_bytes, program.statistics().data_bytes));
        }
        assert_eq!(sizes[2], sizes[7], "{kind}");
    }
}

#[test]
fn an_exported_variable_may_come_back_in_another_module() {
    let text = counting_in("n", "linkonce_odr global");
    let program = Program::new(&[&text, NOTHING]);
    let before = (run(&program, "count"), address(&program, "n"));
    program.reload(0, NOTHING);
    program.sweep();
    let reloaded = program.reload(1, &format!("@new = global i32 0\n{text}"));
    assert_eq!([reloaded.added(), reloaded.restored()].map(super::names), ["new", "count n"]);
    drop(reloaded);
    program.sweep();
    assert_eq!((run(&program, "count"), address(&program, "n")), (2, before.1));
}

#[test]
fn what_comes_back_must_have_its_old_layout() {
    let program = Program::new(&[&counting_in("n", "global")]);
    run(&program, "count");
    program.reload(0, NOTHING);
    program.sweep();
    refusal(program.try_reload(0, "@n = global i64 0"), ErrorKind::Incompatible);
    refusal(program.try_reload(0, "@n = thread_local global i32 0"), ErrorKind::Incompatible);

    let reader = |fields: &str| {
        format!(
            "%struct.P = type {{ {fields} }}
             declare ptr @calloc(i64, i64)
             define i32 @get() {{
               %p = call ptr @calloc(i64 1, i64 64)
               %at = getelementptr %struct.P, ptr %p, i32 0, i32 1
               %r = load i32, ptr %at
               ret i32 %r
             }}"
        )
    };
    let program = Program::new(&[&reader("i32, i32")]);
    run(&program, "get");
    program.reload(0, NOTHING);
    refusal(program.try_reload(0, &reader("i64, i32")), ErrorKind::Incompatible);
}

/// `get` stores a pointer to each lambda, whose result is its entry in `results`.
fn with_lambdas(results: &[i32], linkage: &str) -> String {
    let name = |number: usize| match (linkage, number) {
        ("internal", _) => format!("@\"_ZZ5setupvENK3$_{number}clEv\""),
        (_, 0) => "@_ZZ5setupvENKUlvE_clEv".to_owned(),
        _ => format!("@_ZZ5setupvENKUlvE{}_clEv", number - 1),
    };
    let one = |(number, result)| format!("define {linkage} i32 {}() {{ ret i32 {result} }}\n", name(number));
    results.iter().enumerate().map(one).collect::<String>()
        + &format!(
            "@stored = global [2 x ptr] zeroinitializer
             define i32 @setup() {{ store [2 x ptr] [ptr {}, ptr {}], ptr @stored  ret i32 0 }}
             define i32 @fire() {{
               %both = load [2 x ptr], ptr @stored
               %f = extractvalue [2 x ptr] %both, 0
               %g = extractvalue [2 x ptr] %both, 1
               %a = call i32 %f()  %b = call i32 %g()  %tens = mul i32 %a, 10  %r = add i32 %tens, %b
               ret i32 %r
             }}",
            name(0),
            name(1)
        )
}

#[test]
fn a_stored_lambda_never_becomes_another() {
    let check = |linkage, edits: &[(&[i32], i32)]| {
        let program = Program::new(&[&with_lambdas(&[1, 2], linkage)]);
        run(&program, "setup");
        for &(results, expected) in edits {
            program.reload(0, &with_lambdas(results, linkage));
            program.sweep();
            assert_eq!(run(&program, "fire"), expected, "{linkage} {results:?}");
        }
    };
    check("internal", &[(&[9, 1, 2], 12), (&[9, 1, 3], 13), (&[3, 9, 1], 13), (&[3, 4], 13)]);
    check("internal", &[(&[9, 1, 3], 13), (&[9, 1, 8, 4], 13)]);
    check("linkonce_odr", &[(&[1, 3], 13), (&[1, 3, 9], 13), (&[8, 1, 3, 9], 13)]);
}

#[test]
fn an_exported_lambda_passes_to_the_copy_in_another_module() {
    let lambda = |value| returning("_ZZ5setupvENKUlvE_clEv", value).replace("define", "define linkonce_odr");
    let program = Program::new(&[&lambda(1), &lambda(1)]);
    let before = address(&program, "_ZZ5setupvENKUlvE_clEv");
    program.reload(0, NOTHING);
    program.reload(1, &lambda(2));
    assert_eq!((run(&program, "_ZZ5setupvENKUlvE_clEv"), address(&program, "_ZZ5setupvENKUlvE_clEv")), (2, before));
}

#[test]
fn statics_of_one_name_are_not_guessed_at() {
    for names in [["t.n", "t.n.1", "t.n.2"], ["_ZZ1tvE1n", "_ZZ1tvE1n_0", "_ZZ1tvE1n_1"]] {
        let version = |count: usize| -> String {
            let one = |(number, name)| {
                format!("@{name} = internal global i32 0\n{}", counter(&format!("f{number}"), name, 1))
            };
            names.into_iter().take(count).enumerate().map(one).collect()
        };
        let program = Program::new(&[&version(1)]);
        program.reload(0, &version(2));
        assert_eq!(run(&program, "f0"), 1);
        for (count, is_gone) in [(1, false), (3, false), (1, true), (3, true)] {
            is_gone.then(|| program.reload(0, NOTHING));
            assert!(
                refusal(program.try_reload(0, &version(count)), ErrorKind::Incompatible).contains("name of its own")
            );
        }
        program.reload(0, &version(2));
        assert_eq!(run(&program, "f0"), 2);
    }
}

#[test]
fn a_variable_keeps_its_value_when_static_or_a_parameter_is_added() {
    for [before, after] in [
        ["score", "_ZL5score"],
        ["_ZN4game5scoreE", "_ZN4gameL5scoreE"],
        ["_ZZ4tickvE1n", "_ZZL4tickvE1n"],
        ["_ZZ4nextiE1n", "_ZZ4nextiiE1n"],
        ["_ZGVZN1A4nextEiE1n", "_ZGVZN1A4nextEiiE1n"],
    ] {
        let program = Program::new(&[NOTHING]);
        for (calls, (name, kind)) in (1..).zip([(before, "global"), (after, "internal global"), (before, "global")]) {
            program.reload(0, &counting_in(name, kind));
            program.sweep();
            assert_eq!(run(&program, "count"), calls, "{name}");
        }
    }
}

#[test]
fn a_function_keeps_its_address_when_static_is_added() {
    let program = Program::new(&[&returning("_Z4tickv", 1)]);
    let tick = unsafe { std::mem::transmute::<usize, extern "C" fn() -> i32>(address(&program, "_Z4tickv")) };
    program.reload(0, &returning("_ZL4tickv", 2).replace("define", "define internal"));
    assert_eq!(tick(), 2);
}
