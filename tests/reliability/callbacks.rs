//! Callbacks of the host's that panic or are stuck. Those of a Cranelift front end have their tests in `tests/api/clif`.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;

use hotlink::{Bytes, CacheStore, Digest, Engine, ErrorKind, Options, Supplied};

use crate::harness::{calling, engine, read, refusal, returning, run, try_run};
use crate::process::in_own_process;

fn panic<T>() -> T {
    std::panic::resume_unwind(Box::new("on purpose"))
}

fn panics_once() -> impl Fn() + Send + Sync {
    let has_panicked = AtomicBool::new(false);
    move || {
        if !has_panicked.swap(true, SeqCst) {
            panic()
        }
    }
}

#[track_caller]
fn assert_blames_callback<T: std::fmt::Debug>(result: hotlink::Result<T>) {
    let message = refusal(result, ErrorKind::Callback);
    assert!(message.ends_with("a callback panicked: on purpose"), "{message}");
}

#[test]
fn what_supplies_a_name_may_panic_and_is_asked_again() {
    let suppliers: [fn(&Engine); 3] = [
        |engine| {
            let trip = panics_once();
            let define = move |library: &hotlink::Library| {
                trip();
                library.alias("getpid", "seven").map(drop)
            };
            engine.define_lazy("getpid", define).unwrap();
        },
        |engine| {
            let trip = panics_once();
            engine.add_generator(move |library, name| {
                trip();
                library.alias(name, "seven").map(|_| Supplied::Defined)
            });
        },
        |engine| {
            let trip = panics_once();
            engine.link_process_where(move |_| {
                trip();
                true
            });
        },
    ];
    for (supplier, expected) in suppliers.into_iter().zip([7, 7, std::process::id() as i32]) {
        let engine = Engine::with_options(Options::new().process_symbols(false));
        engine.add_text("f.ll", &(calling("f", "getpid") + &returning("seven", 7))).unwrap();
        supplier(&engine);
        assert_blames_callback(try_run(&engine, "f"));
        assert_eq!(run(&engine, "f"), expected);
    }
}

#[test]
fn the_hook_for_native_code_may_panic() {
    let engine = Engine::with_options(Options::new().native_code(|_| panic()));
    let unsupported = r#"define i32 @f() { call void asm sideeffect "no such thing", ""()  ret i32 0 }"#;
    engine.add_text("f.ll", &(returning("g", 1) + unsupported)).unwrap();
    assert!(refusal(try_run(&engine, "f"), ErrorKind::Unsupported).ends_with("panicked: on purpose"));
    assert_eq!(run(&engine, "g"), 1);
}

#[test]
fn the_hooks_of_a_replacement_may_panic() {
    let (sender, notices) = mpsc::channel();
    let options = Options::new().reloadable(true).on_notice(move |notice| sender.send(notice.kind()).unwrap());
    let engine = Engine::with_options(options);
    let text = |version| format!("@state = global i32 {version}\n{}", returning("f", version));
    let module = engine.add_text("f.ll", &text(1)).unwrap();
    let state = || [run(&engine, "f"), read(&engine, "state")];
    let replacement = || engine.replacement().module(&module, engine.read_bytes("f.ll", text(2)).unwrap());
    assert_eq!(state(), [1, 1]);
    assert_blames_callback(unsafe { replacement().before(panic).commit() }.map(drop));
    assert_blames_callback(unsafe { replacement().migrate("state", |_, _| panic()).commit() }.map(drop));
    assert_eq!(state(), [1, 1]);
    unsafe { replacement().after(|_| panic()).commit() }.unwrap();
    assert_eq!((state(), notices.try_iter().collect()), ([2, 1], vec![ErrorKind::Callback]));
}

#[test]
fn a_cache_store_and_the_handler_of_notices_may_panic() {
    struct Store {
        opens: bool,
    }

    impl CacheStore for Store {
        fn open(&self) -> io::Result<()> {
            if self.opens { Ok(()) } else { panic() }
        }

        fn load(&self, _: Digest) -> io::Result<Option<Bytes>> {
            static IS_DAMAGED: AtomicBool = AtomicBool::new(true);
            if IS_DAMAGED.swap(false, SeqCst) { Ok(Some(b"damaged".to_vec().into())) } else { panic() }
        }

        fn append(&self, _: Digest, _: &[u8]) -> io::Result<()> {
            panic()
        }

        fn replace(&self, _: Digest, _: &[u8]) -> io::Result<()> {
            panic()
        }
    }

    for opens in [false, true] {
        let engine = Engine::with_options(Options::new().cache_store(Store { opens }).on_notice(|_| panic()));
        engine.add_text("f.ll", &returning("f", 1)).unwrap();
        assert_eq!(run(&engine, "f"), 1);
        assert_eq!(engine.shut_down().unwrap().cache_failures >= 3, opens);
    }
}

#[test]
fn the_final_report_may_panic() {
    let failing = || Engine::with_options(Options::new().on_shutdown(|_| panic()).on_notice(|_| ()));
    assert_blames_callback(failing().shut_down());
    drop(failing());
}

/// A raw call has no way to return an error.
#[test]
fn a_panic_in_the_handler_of_failures_aborts_with_the_first_error() {
    let (status, stderr) = in_own_process(|| {
        let engine = Engine::with_options(Options::new().on_failure(|_| panic()));
        engine.add_text("f.ll", &calling("f", "missing")).unwrap();
        unsafe { engine.function::<fn() -> i32>("f").unwrap().raw()() };
    });
    assert!(!status.success() && stderr.contains("`f` calls `missing`"), "{status}: {stderr}");
}

#[test]
fn a_call_never_waits_behind_a_preparation_that_is_stuck() {
    crate::harness::without_hanging(|| {
        let engine = engine(&[&calling("f", "g"), &returning("g", 1)]);
        let meeting = std::sync::Arc::new(std::sync::Barrier::new(2));
        let other = meeting.clone();
        let stuck = move |library: &hotlink::Library| {
            other.wait();
            other.wait();
            library.alias("stuck", "g").map(drop)
        };
        engine.define_lazy("stuck", stuck).unwrap();
        let preparation = engine.prepare_in_background(["stuck", "f"]).unwrap();
        meeting.wait();
        assert_eq!(run(&engine, "f"), 1);
        meeting.wait();
        preparation.wait().unwrap();
    });
}
