//! `fork` while other threads are in the program's own code on the engine's behalf.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use hotlink::{Engine, ErrorKind};

use crate::harness::{engine, refusal, returning, run, with_routines, without_hanging};
use crate::process::{fork, passes_in_own_process};

static MEETING: Barrier = Barrier::new(2);

/// An engine with a function `f`, and a constructor that has yet to call `note`.
fn constructing(note: extern "C-unwind" fn(i32)) -> Engine {
    let engine = engine(&[&returning("f", 1), &with_routines(&[(0, 0)], &[])]);
    engine.define_function::<fn(i32)>("note", note).unwrap();
    engine
}

#[test]
fn a_constructor_may_fork_while_another_thread_waits_for_it() {
    extern "C-unwind" fn note(_: i32) {
        MEETING.wait();
        thread::sleep(Duration::from_millis(50));
        assert!(fork(|| ())().success());
    }
    passes_in_own_process(|| {
        without_hanging(|| {
            let engine = constructing(note);
            thread::scope(|scope| {
                scope.spawn(|| {
                    MEETING.wait();
                    run(&engine, "f")
                });
                run(&engine, "f");
            });
        });
    });
}

#[test]
fn a_child_does_not_wait_for_a_constructor_on_a_thread_that_it_lacks() {
    extern "C-unwind" fn note(_: i32) {
        MEETING.wait();
        MEETING.wait();
    }
    passes_in_own_process(|| {
        let engine = constructing(note);
        thread::scope(|scope| {
            scope.spawn(|| run(&engine, "f"));
            MEETING.wait();
            let child = fork(|| {
                unsafe { libc::alarm(100) };
                assert_eq!(run(&engine, "f"), 1);
            });
            MEETING.wait();
            assert!(child().success());
        });
    });
}

#[test]
fn a_child_does_not_wait_for_a_preparation_that_only_its_parent_has() {
    passes_in_own_process(|| {
        let names: Vec<_> = (0..400).map(|number| format!("f{number}")).collect();
        let engine = engine(&[&names.iter().map(|name| returning(name, 1)).collect::<String>()]);
        let preparation = engine.prepare_in_background(&names).unwrap();
        let child = fork(|| {
            unsafe { libc::alarm(100) };
            if let failed @ Err(_) = preparation.wait() {
                refusal(failed, ErrorKind::System);
            }
            assert_eq!(run(&engine, "f399"), 1);
        });
        assert!(child().success());
    });
}
