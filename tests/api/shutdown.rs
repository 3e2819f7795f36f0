//! The end of an engine, and many engines in one process.

use std::sync::{Arc, mpsc};

use hotlink::{Engine, ErrorKind, Options, Supplied};

use crate::harness::{Notes, engine, read, refusal, returning, run, try_run, with_routines, without_hanging};

#[test]
fn the_report_comes_once_and_after_the_destructors() {
    for explicitly in [false, true] {
        let (notes, (sender, reports)) = (Notes::default(), mpsc::channel());
        let seen = notes.clone();
        let report = move |statistics: &hotlink::Statistics| sender.send((seen.take(), statistics.clone())).unwrap();
        let engine = Engine::with_options(Options::new().on_shutdown(report));
        notes.attach(&engine);
        engine.add_text("f.ll", &(returning("f", 0) + &with_routines(&[], &[(0, 1)]))).unwrap();
        run(&engine, "f");
        let returned = explicitly.then(|| engine.shut_down().unwrap());
        let [(noted, reported)] = reports.try_iter().collect::<Vec<_>>().try_into().unwrap();
        assert_eq!(noted, [1]);
        assert!(returned.is_none_or(|returned| returned == reported));
    }
}

#[test]
fn a_failed_destructor_is_returned_by_shut_down_and_noticed_on_drop() {
    let (sender, notices) = mpsc::channel();
    let failing = || {
        let sender = sender.clone();
        let engine = Engine::with_options(Options::new().on_notice(move |error| sender.send(error.kind()).unwrap()));
        engine.add_text("failing.ll", &with_routines(&[], &[(0, 1)])).unwrap();
        unsafe { engine.run_constructors() }.unwrap();
        engine
    };
    refusal(failing().shut_down(), ErrorKind::Undefined);
    drop(failing());
    assert_eq!(notices.try_iter().collect::<Vec<_>>(), [ErrorKind::Undefined]);
}

#[test]
fn handles_that_outlive_the_engine_give_errors() {
    let engine = engine(&[]);
    let (library, module) = (engine.main().clone(), engine.add_text("f.ll", &returning("f", 1)).unwrap());
    let function = unsafe { engine.function::<fn() -> i32>("f") }.unwrap();
    run(&engine, "f");
    drop(engine);
    refusal(unsafe { function.call() }, ErrorKind::Removed);
    refusal(try_run(&library, "getpid"), ErrorKind::Removed);
    refusal(library.add_text("g.ll", &returning("g", 1)), ErrorKind::Removed);
    drop((library, function));
    refusal(module.remove(), ErrorKind::Removed);
}

#[test]
fn callbacks_are_dropped_even_if_they_hold_the_engine() {
    let (engine, witness) = (engine(&[]), Arc::new(()));
    let holding = || (engine.main().clone(), Arc::clone(&witness));
    let (a, b, c) = (holding(), holding(), holding());
    engine.define_lazy("f", move |_| (a.clone(), Ok(())).1).unwrap();
    engine.add_generator(move |_, _| Ok((b.clone(), Supplied::Nothing).1));
    engine.link_process_where(move |_| (c.clone(), false).1);
    drop(engine);
    assert_eq!(Arc::strong_count(&witness), 1);
}

#[test]
fn shutting_down_stops_a_preparation() {
    without_hanging(|| {
        let names: Vec<_> = (0..2000).map(|number| format!("f{number}")).collect();
        let engine = engine(&[&names.iter().map(|name| returning(name, 0)).collect::<String>()]);
        let preparation = engine.prepare_in_background(&names).unwrap();
        engine.shut_down().unwrap();
        assert!(preparation.is_finished());
        assert!(preparation.wait().err().is_none_or(|error| error.kind() == ErrorKind::Removed));
    });
}

#[test]
fn many_engines_do_not_touch_each_other() {
    let make = |number| engine(&[&returning("f", number), &format!("@x = global i32 {number}")]);
    let mut engines: Vec<_> = (0..64).map(|number| (number, make(number))).collect();
    while !engines.is_empty() {
        assert!(engines.iter().all(|(number, engine)| [run(engine, "f"), read(engine, "x")] == [*number; 2]));
        engines.drain(..engines.len().div_ceil(2));
    }
}
