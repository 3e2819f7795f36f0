//! Each mapping and each start of a thread fails in turn.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hotlink::{Backing, Engine, ErrorKind, Options, Result, Thresholds, Tier};

use crate::harness::{calling, engine, read, refusal, returning, run, try_run};
use crate::plugin::{plugin, reload};
use crate::process::{fork, mappings, passes_in_own_process};
use crate::system::{Answer, Request, UNWIND_TABLES, intercept, stop_intercepting};

/// Refuses the request with this number among those that are `concerned`, and if it `lasts` those that follow.
#[derive(Clone, Copy, Debug)]
struct Shortage {
    concerned: fn(Request) -> bool,
    first: usize,
    lasts: bool,
}

impl Shortage {
    /// Gives a count of the requests.
    fn start(self) -> Arc<AtomicUsize> {
        let count = Arc::new(AtomicUsize::new(0));
        let seen = Arc::clone(&count);
        intercept(move |request| match (self.concerned)(request).then(|| seen.fetch_add(1, SeqCst)) {
            Some(number) if number == self.first || number > self.first && self.lasts => Answer::Refuse(libc::ENOMEM),
            _ => Answer::Grant,
        });
        count
    }
}

/// Runs `scenario` with a shortage at each request in turn. Gives how many there are.
fn sweep(concerned: fn(Request) -> bool, lasts: bool, scenario: impl Fn()) -> usize {
    let has_struck = |&first: &usize| {
        eprintln!("refusing request {first}, lasting: {lasts}");
        let count = Shortage { concerned, first, lasts }.start();
        scenario();
        stop_intercepting();
        count.load(SeqCst) > first
    };
    (0..).take_while(has_struck).count()
}

/// A step may fail for lack of something. Then the shortage ends, and the same step must succeed.
#[track_caller]
fn step<T: Debug>(attempt: impl Fn() -> Result<T>, check_unchanged: impl FnOnce()) -> T {
    match attempt() {
        Ok(value) => value,
        failed => {
            stop_intercepting();
            let message = refusal(failed, ErrorKind::System);
            assert!(message.contains("(os error "), "{message}");
            check_unchanged();
            attempt().unwrap()
        }
    }
}

fn is_mapping(request: Request) -> bool {
    matches!(request, Request::Map(_) | Request::Protect(_))
}

fn live_and_reload(backing: Backing) {
    let engine = Engine::with_options(Options::new().backing(backing).reloadable(true).verify(false));
    let module = step(|| engine.add_text("plugin.ll", &plugin(1)), || assert!(!engine.contains("run").unwrap()));
    // JIT code has nobody to tell if there is no memory for its thread's copy.
    for name in ["own", "errno"] {
        step(|| unsafe { engine.lookup(name) }, || ());
    }
    assert_eq!(step(|| try_run(&engine, "run"), || assert_eq!(read(&engine, "calls"), 0)), 1);
    // After a fork, the next write to each chunk takes new pages.
    assert!(fork(|| ())().success());
    assert_eq!(step(|| try_run(&engine, "register"), || ()), 0);
    step(|| reload(&engine, &module, 2), || assert_eq!(run(&engine, "version"), 1));
    assert_eq!(step(|| try_run(&engine, "run"), || assert_eq!(read(&engine, "calls"), 1)), 2);
    step(|| engine.prepare(["register"]), || ());
    assert_eq!(read(&engine, "calls"), 2);
    module.remove().unwrap();
    unsafe { engine.reclaim() };
    engine.shut_down().unwrap();
    assert_eq!(UNWIND_TABLES.load(SeqCst), 0);
    assert!(mappings().iter().all(|(_, permissions)| !permissions.ends_with('s')));
}

#[test]
fn any_mapping_may_fail() {
    passes_in_own_process(|| {
        for lasts in [false, true] {
            assert!(sweep(is_mapping, lasts, || live_and_reload(Backing::Shared)) > 20);
        }
    });
}

#[test]
fn any_mapping_of_private_pages_may_fail() {
    passes_in_own_process(|| assert!(sweep(is_mapping, false, || live_and_reload(Backing::Private)) > 20));
}

#[test]
fn a_constant_that_cannot_be_written_stops_its_replacement() {
    passes_in_own_process(|| {
        for backing in [Backing::Shared, Backing::Private] {
            let version = |limit| format!("@limit = constant i32 {limit}");
            let engine = Engine::with_options(Options::new().backing(backing).reloadable(true));
            let module = engine.add_text("limit.ll", &version(1)).unwrap();
            let reload = |limit| unsafe {
                engine.replacement().module(&module, engine.read_bytes("limit.ll", version(limit))?).commit().map(drop)
            };
            assert_eq!(read(&engine, "limit"), 1);
            reload(2).unwrap();
            assert!(fork(|| ())().success());
            Shortage { concerned: is_mapping, first: 0, lasts: true }.start();
            step(|| reload(3), || assert_eq!(read(&engine, "limit"), 2));
            assert_eq!(read(&engine, "limit"), 3);
        }
    });
}

#[test]
fn any_thread_may_fail_to_start() {
    let scenario = || {
        let thresholds = Thresholds { calls: 4, ..Thresholds::default() };
        let engine = Engine::with_options(Options::new().worker_threads(2).thresholds(thresholds).verify(false));
        let names: Vec<_> = (0..16).map(|number| format!("f{number}")).collect();
        engine.add_text("many.ll", &names.iter().map(|name| returning(name, 1)).collect::<String>()).unwrap();
        engine.add_text("hot.ll", &calling("hot", "f0")).unwrap();
        let hot = unsafe { engine.function::<fn() -> i32>("hot") }.unwrap();
        while hot.symbol().explain().is_none_or(|it| it.tier != Tier::Optimised) {
            assert_eq!(unsafe { hot.call() }, Ok(1));
            std::thread::yield_now();
        }
        step(|| engine.prepare_in_background(&names), || ()).wait().unwrap();
        assert_eq!(engine.explain().len(), names.len() + 1);
    };
    passes_in_own_process(|| {
        for lasts in [false, true] {
            assert!(sweep(|request| request == Request::StartThread, lasts, scenario) >= 4);
        }
    });
}

#[test]
fn a_library_that_cannot_be_opened_for_now_is_tried_again() {
    passes_in_own_process(|| {
        let engine = engine(&[]);
        let limit = libc::rlimit { rlim_cur: 64, rlim_max: 64 };
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        assert!(!engine.contains("only_in_libm_if_anywhere").unwrap());
        let files: Vec<_> = std::iter::from_fn(|| std::fs::File::open("/dev/null").ok()).collect();
        let message = refusal(engine.contains("__atomic_is_lock_free"), ErrorKind::System);
        assert!(message.contains("libatomic"), "{message}");
        drop(files);
        assert!(engine.contains("__atomic_is_lock_free").unwrap());
    });
}
