//! Compiling likely callees before they are called.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hotlink::{Engine, ErrorKind, ModuleHandle, Options, Supplied};

use crate::harness::{calling, refusal, returning, run, try_run, without_hanging};

const CALLER: &str = "
    @is_wanted = global i1 false
    declare i32 @likely()
    define i32 @caller() {
      %is_wanted = load volatile i1, ptr @is_wanted
      br i1 %is_wanted, label %yes, label %no
    yes:
      %r = call i32 @likely()
      ret i32 %r
    no:
      ret i32 7
    }";

/// Has an engine make enough first calls to start guessing, and then waits for its guess at `likely`, which `module`
/// defines and nothing has called.
fn guess_at(engine: &Engine, module: &str) -> ModuleHandle {
    for name in (0..10).map(|number| format!("f{number}")) {
        engine.add_text("start.ll", &calling(&name, "getpid")).unwrap();
        assert!(run(engine, &name) > 0);
    }
    let module = engine.add_text("likely.ll", module).unwrap();
    engine.add_text("caller.ll", CALLER).unwrap();
    assert_eq!(run(engine, "caller"), 7);
    while engine.statistics().functions_guessed == 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
    module
}

fn engine() -> Engine {
    Engine::with_options(Options::new().worker_threads(1))
}

#[test]
fn a_guess_counts_as_compiled_only_when_it_is_called() {
    without_hanging(|| {
        let engine = engine();
        guess_at(&engine, &returning("likely", 3));
        assert_eq!(engine.statistics().functions_compiled(), 11);
        assert_eq!(run(&engine, "likely"), 3);
        assert_eq!(engine.statistics().functions_compiled(), 12);
    });
}

#[test]
fn a_guess_resolves_no_name() {
    without_hanging(|| {
        let (engine, questions) = (engine(), Arc::new(AtomicUsize::new(0)));
        let counted = Arc::clone(&questions);
        engine.add_generator(move |_, _| {
            counted.fetch_add(1, Relaxed);
            Ok(Supplied::Nothing)
        });
        guess_at(&engine, &calling("likely", "missing"));
        assert_eq!(questions.load(Relaxed), 0);
        refusal(try_run(&engine, "likely"), ErrorKind::Undefined);
        assert_ne!(questions.load(Relaxed), 0);
    });
}

#[test]
fn a_guess_goes_with_its_definition() {
    without_hanging(|| {
        let engine = engine();
        guess_at(&engine, &returning("likely", 3)).remove().unwrap();
        engine.add_text("likely.ll", &returning("likely", 4)).unwrap();
        assert_eq!(run(&engine, "likely"), 4);
    });
}
