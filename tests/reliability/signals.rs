//! Signal handlers, which may have interrupted `malloc` or the engine.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use hotlink::{Engine, Tier};

use crate::harness::{engine, read, returning, run, without_hanging};
use crate::process::passes_in_own_process;
use crate::system::{Answer, intercept};

const HANDLERS: &str = include_str!("handlers.ll");

fn raise() {
    unsafe { libc::raise(libc::SIGUSR1) };
}

fn tier_of(engine: &Engine, name: &str) -> Option<Tier> {
    engine.explain().into_iter().find(|function| function.name == name.as_bytes()).map(|function| function.tier)
}

/// Handles signals often enough to make counting code hot, and requires that the compiler does not run.
#[track_caller]
fn handle_without_compiling(engine: &Engine) {
    let work = || (engine.statistics().functions_decoded, engine.statistics().functions_compiled());
    let before = work();
    (0..600).for_each(|_| raise());
    assert_eq!(work(), before);
}

#[test]
fn what_a_handler_calls_through_a_pointer_is_prepared() {
    passes_in_own_process(|| {
        let engine = engine(&[HANDLERS]);
        for name in ["choose_others", "choose_early", "install"] {
            run(&engine, name);
        }
        handle_without_compiling(&engine);
        run(&engine, "choose_late");
        handle_without_compiling(&engine);
        assert_eq!(read(&engine, "total"), 600 * 1001);
        assert_eq!(["allocating", "of_another_type"].map(|name| tier_of(&engine, name)), [None; 2]);
    });
}

#[test]
fn a_handler_that_is_defined_anew_is_prepared_anew() {
    passes_in_own_process(|| {
        let engine = engine(&[]);
        for _ in 0..2 {
            let module = engine.add_text("handlers.ll", HANDLERS).unwrap();
            for name in ["choose_early", "install"] {
                run(&engine, name);
            }
            handle_without_compiling(&engine);
            module.remove().unwrap();
        }
    });
}

/// The signal comes while its own thread holds the linker's lock and the runtime's.
#[test]
fn a_handler_that_interrupts_the_engine_may_get_hot_and_install_itself() {
    static FUNCTIONS: OnceLock<[unsafe extern "C-unwind" fn() -> i32; 2]> = OnceLock::new();
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    extern "C" fn handler(_: i32) {
        let [spin, install] = *FUNCTIONS.get().unwrap();
        (0..2000).for_each(|_| assert_eq!(unsafe { spin() }, 10));
        unsafe { install() };
        HAS_RUN.store(true, SeqCst);
    }
    passes_in_own_process(|| {
        without_hanging(|| {
            let engine = engine(&[HANDLERS, "@large = global [1000000 x i8] zeroinitializer", &returning("f", 0)]);
            let [spin, install] =
                ["spin", "install"].map(|name| unsafe { engine.function::<fn() -> i32>(name) }.unwrap());
            FUNCTIONS.get_or_init(|| [spin.raw(), install.raw()]);
            unsafe { (spin.call().unwrap(), install.call().unwrap()) };
            unsafe { libc::signal(libc::SIGUSR2, handler as *const () as usize) };
            let mut once = Some(libc::SIGUSR2);
            intercept(move |_| {
                if let Some(signal) = once.take() {
                    unsafe { libc::raise(signal) };
                }
                Answer::Grant
            });
            assert_eq!((read(&engine, "large"), HAS_RUN.load(SeqCst)), (0, true));
            while tier_of(&engine, "spin") != Some(Tier::Optimised) {
                unsafe { spin.call() }.unwrap();
                std::thread::yield_now();
            }
        });
    });
}
