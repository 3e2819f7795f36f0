//! What becomes of optimised code when a symbol that it relied on gets another meaning.

use std::cell::RefCell;

use hotlink::{Cause, Engine, ErrorKind, ModuleHandle, Tier};

use super::{counting, engine, inlined, symbol, warm_up};
use crate::harness::{calling, optimising, returning, run};

fn add(engine: &Engine, text: &str) -> ModuleHandle {
    engine.add_text("added.ll", text).unwrap()
}

#[test]
fn exactly_those_that_inlined_a_function_are_compiled_again() {
    let engine =
        engine(optimising(), &[&calling("a", "b"), &calling("b", "c"), &calling("x", "y"), &returning("y", 5)]);
    let first = add(&engine, &returning("c", 1));
    assert_eq!(["a", "x"].map(|name| run(&engine, name)), [1, 5]);
    first.remove().unwrap();
    add(&engine, &returning("c", 2));
    assert_eq!(["a", "x"].map(|name| run(&engine, name)), [2, 5]);
    assert_eq!(engine.statistics().functions_compiled(), 3);
    let cause = symbol(&engine, "a").explain().unwrap().cause;
    assert!(matches!(cause, Cause::Changed(_)));
    assert_eq!(cause.to_string(), "`c` changed");
}

#[test]
fn a_hot_function_counts_again_and_is_optimised_again() {
    let engine = engine(counting(), &[&calling("a", "b"), "define weak i32 @b() { ret i32 1 }"]);
    let tier = || symbol(&engine, "a").explain().unwrap().tier;
    assert_eq!((warm_up(&engine, "a"), tier()), (1, Tier::Optimised));
    add(&engine, &returning("b", 2));
    assert_eq!((run(&engine, "a"), tier()), (2, Tier::Counting));
    assert_eq!((warm_up(&engine, "a"), tier()), (2, Tier::Optimised));
    assert_eq!(inlined(&engine, "a"), ["b"]);
}

#[test]
fn a_call_of_what_was_inlined_and_removed_fails() {
    let engine = engine(optimising(), &[&calling("a", "b")]);
    let callee = add(&engine, &returning("b", 1));
    assert_eq!(run(&engine, "a"), 1);
    callee.remove().unwrap();
    // SAFETY: it has that signature.
    let outcome = unsafe { engine.function::<fn() -> i32>("a").unwrap().call() };
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Undefined);
}

#[test]
fn a_folded_constant_is_in_use() {
    let user = "@limit = external constant i32\ndefine i32 @a() { %r = load i32, ptr @limit ret i32 %r }";
    let engine = engine(optimising(), &[user]);
    let constant = add(&engine, "@limit = constant i32 7");
    assert_eq!(run(&engine, "a"), 7);
    assert_eq!(constant.remove().unwrap_err().kind(), ErrorKind::InUse);
}

thread_local!(static AT_TURN_100: RefCell<Option<Box<dyn FnOnce()>>> = RefCell::default());

extern "C-unwind" fn turn(number: i32) {
    if number == 100 {
        AT_TURN_100.take().unwrap()();
    }
}

#[test]
fn a_running_loop_stops_using_what_it_inlined() {
    let summing = "
        declare i32 @b()
        declare void @turn(i32)
        define i32 @a() {
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]
          %sum = phi i32 [0, %entry], [%more, %loop]
          call void @turn(i32 %i)
          %b = call i32 @b()
          %more = add i32 %sum, %b
          %next = add i32 %i, 1
          %goes_on = icmp slt i32 %next, 200
          br i1 %goes_on, label %loop, label %done
        done:
          ret i32 %more
        }";
    for options in [optimising(), counting()] {
        let engine = std::rc::Rc::new(engine(options, &[summing]));
        engine.define_function::<fn(i32)>("turn", turn).unwrap();
        let first =
            add(&engine, "@one = internal global i32 1\ndefine i32 @b() { %r = load i32, ptr @one ret i32 %r }");
        let same = std::rc::Rc::clone(&engine);
        AT_TURN_100.set(Some(Box::new(move || {
            assert_eq!(inlined(same.main(), "a"), ["b"]);
            first.remove().unwrap();
            // SAFETY: no call of `b` is running.
            unsafe { same.reclaim() };
            add(&same, &returning("b", 1000));
        })));
        let function = symbol(&engine, "a").into_function::<fn() -> i32>().unwrap();
        // SAFETY: it has that signature. A raw call pins nothing, so the old `b` is really freed.
        assert_eq!(unsafe { function.raw()() }, 100_100);
    }
}

#[test]
fn memory_is_flat_while_a_callee_comes_and_goes() {
    let engine = engine(optimising(), &[&calling("a", "b")]);
    let cycle = |value| {
        let callee = add(&engine, &returning("b", value));
        assert_eq!(run(&engine, "a"), value);
        callee.remove().unwrap();
        // SAFETY: nothing is running.
        unsafe { engine.reclaim() };
        let statistics = engine.statistics();
        (statistics.code_bytes, statistics.data_bytes)
    };
    let usage: Vec<_> = (1..40).map(cycle).collect();
    assert_eq!(usage[10], usage[38]);
}

#[test]
fn a_compile_in_flight_never_publishes_an_old_body() {
    for _ in 0..40 {
        let engine = engine(optimising(), &[&calling("a", "b"), "define weak i32 @b() { ret i32 1 }"]);
        std::thread::scope(|scope| {
            let caller = scope.spawn(|| run(&engine, "a"));
            while !caller.is_finished() && engine.statistics().functions_decoded < 2 {
                std::thread::yield_now();
            }
            add(&engine, &returning("b", 2));
        });
        assert_eq!(run(&engine, "a"), 2);
    }
}

#[test]
fn what_a_long_chain_of_inlined_calls_relies_on_is_bounded() {
    const LENGTH: usize = 1300;
    let link = |i: usize| format!("define i32 @f{}() {{ %r = call i32 @f{i}()  ret i32 %r }}\n", i + 1);
    let engine = engine(optimising(), &[&(returning("f0", 7) + &(0..LENGTH).map(link).collect::<String>())]);
    // From the bottom up, each takes in all that is below it.
    let inlined_by = |i: usize| {
        assert_eq!(run(&engine, &format!("f{i}")), 7);
        inlined(&engine, &format!("f{i}")).len()
    };
    let most = (0..=LENGTH).step_by(20).map(inlined_by).max().unwrap();
    assert!((500..1100).contains(&most), "{most}");
}
