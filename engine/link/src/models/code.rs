//! Stubs, publishing, replacing and reclaiming, while other threads call.

use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use hotlink_passes::tiers::Thresholds;

use super::{explore, race};
use crate::{
    ErrorKind, HostDefinition, HostSource, LibraryId, Linker, LlvmSource, Options, Recovery, Request, Source, Step,
    Tier, UnitId,
};

/// What a call gives if its callee is undefined.
const MISSING: i32 = -1;
const CALLER: &str = "
    declare i32 @callee()
    define i32 @caller() {
      %result = call i32 @callee()
      ret i32 %result
    }";

fn callee(linkage: &str, version: i32) -> String {
    format!("define {linkage} i32 @callee() {{ ret i32 {version} }}")
}

/// A linker whose functions are hot at their second call, and are optimised by the thread that makes it.
#[derive(Clone)]
struct Program(Arc<Linker>);

impl Program {
    fn new(tier: Tier, reloadable: bool) -> Self {
        extern "C" fn missing() -> i32 {
            MISSING
        }
        let program = Self(Linker::new(Options {
            tier,
            reloadable,
            verify: false,
            worker_threads: Some(0),
            thresholds: Thresholds { calls: 2, ..Thresholds::default() },
            on_failure: Box::new(|error| match error.kind() {
                ErrorKind::Undefined | ErrorKind::Removed => Recovery::CallInstead(missing as *const () as usize),
                _ => Recovery::Abort,
            }),
            ..Options::default()
        }));
        program.add(CALLER);
        program
    }

    fn read(&self, text: &str) -> Arc<dyn Source> {
        let module = hotlink_read::text::parse(text.as_bytes(), &self.0.pipeline.types).unwrap();
        Arc::new(LlvmSource::new("model.ll", module))
    }

    fn add(&self, text: &str) -> UnitId {
        self.0.add(LibraryId::MAIN, self.read(text)).unwrap()
    }

    fn define(&self, name: &str, address: *const ()) {
        let definition = HostDefinition::Address(address.expose_provenance());
        let source = HostSource { name: name.as_bytes().into(), definition, signature: None };
        self.0.add(LibraryId::MAIN, Arc::new(source)).unwrap();
    }

    /// Looks `caller` up, and gives a way to call it.
    fn caller(&self) -> impl Fn() -> i32 + Send + Sync + use<> {
        let held = self.0.lookup(LibraryId::MAIN, b"caller").unwrap();
        move || {
            let _pin = held.linker().pin();
            unsafe { std::mem::transmute::<usize, extern "C-unwind" fn() -> i32>(held.address())() }
        }
    }

    fn remove_and_reclaim(&self, unit: UnitId) {
        self.0.remove(unit).unwrap();
        unsafe { self.0.reclaim() };
    }
}

/// Two threads call while a third makes `change`, which takes the result from 1 to 2. No call that begins after that, and
/// none after one that gave 2, may give 1.
fn change_under_callers(program: &Program, change: impl Fn() + Send + Sync + 'static) {
    let (call, least) = (Arc::new(program.caller()), AtomicI32::new(1));
    let afterwards = Arc::clone(&call);
    race(3, move |thread| {
        if thread == 0 {
            change();
            return least.store(2, SeqCst);
        }
        let mut latest = 1;
        for _ in 0..3 {
            let (least, result) = (least.load(SeqCst).max(latest), call());
            assert!((least..=2).contains(&result), "{result} after {least}");
            latest = result;
        }
    });
    assert_eq!(afterwards(), 2);
}

#[test]
fn racing_first_calls_share_one_stub_and_one_compile() {
    explore(60, || {
        let program = Program::new(Tier::Fast, false);
        program.add(&callee("", 1));
        let (theirs, address) = (program.clone(), std::sync::OnceLock::new());
        race(3, move |_| {
            let found = theirs.0.lookup(LibraryId::MAIN, b"caller").unwrap().address();
            assert_eq!((*address.get_or_init(|| found), theirs.caller()()), (found, 1));
        });
        assert_eq!(program.0.statistics().functions_compiled(), 2);
    });
}

#[test]
fn code_for_a_definition_that_was_overridden_is_never_published() {
    for tier in [Tier::Counting, Tier::Optimised] {
        explore(60, move || {
            let program = Program::new(tier, false);
            program.add(&callee("weak", 1));
            let theirs = program.clone();
            change_under_callers(&program, move || _ = theirs.add(&callee("", 2)));
        });
    }
}

fn replace(program: &Program, unit: UnitId, text: &str) {
    let steps = vec![Step::Module(unit, program.read(text))];
    unsafe { program.0.replace(Request { steps, ..Request::new(LibraryId::MAIN) }) }.unwrap();
    unsafe { program.0.reclaim() };
}

#[test]
fn a_replacement_takes_effect_at_one_moment() {
    explore(60, || {
        let program = Program::new(Tier::Counting, true);
        let (unit, theirs) = (program.add(&callee("", 1)), program.clone());
        change_under_callers(&program, move || replace(&theirs, unit, &callee("", 2)));
    });
}

#[test]
fn new_code_runs_only_after_its_constructor() {
    const CONSTRUCTED: &str = r#"
        @version = internal global i32 0
        @entry = internal constant ptr @construct, section ".init_array"
        define internal void @construct() {
          store i32 2, ptr @version
          ret void
        }
        define i32 @callee() {
          %version = load i32, ptr @version
          ret i32 %version
        }"#;
    explore(60, || {
        let (program, start) = (Program::new(Tier::Counting, true), Instant::now());
        let (unit, call) = (program.add(&callee("", 1)), program.caller());
        race(3, move |thread| match thread {
            0 => replace(&program, unit, CONSTRUCTED),
            // On a machine that stalls, the gate loses patience.
            _ => (0..3).for_each(|_| assert!(call() > 0 || start.elapsed() >= Duration::from_secs(1))),
        });
    });
}

#[test]
fn code_that_a_call_is_in_is_not_reclaimed() {
    const PAUSING: &str = "
        @linker = external global i8
        declare i32 @pause(ptr, ptr)
        declare ptr @llvm.returnaddress(i32)
        define internal i32 @pause_in_caller() noinline optnone {
          %caller = call ptr @llvm.returnaddress(i32 0)
          %is_there = call i32 @pause(ptr @linker, ptr %caller)
          ret i32 %is_there
        }
        define i32 @callee() noinline optnone {
          %is_there = call i32 @pause_in_caller()
          ret i32 %is_there
        }";
    extern "C-unwind" fn pause(linker: &Linker, caller: usize) -> i32 {
        shuttle::thread::yield_now();
        assert!(unsafe { linker.locate(caller) }.is_some_and(|location| location.name() == b"callee"));
        1
    }
    explore(90, || {
        let program = Program::new(Tier::Fast, false);
        program.define("pause", pause as *const ());
        program.define("linker", Arc::as_ptr(&program.0).cast());
        let (unit, call, theirs) = (program.add(PAUSING), program.caller(), program.clone());
        assert_eq!(call(), 1);
        let before = program.0.statistics().code_bytes;
        race(3, move |thread| match thread {
            0 => theirs.remove_and_reclaim(unit),
            _ => (0..2).for_each(|_| assert!([1, MISSING].contains(&call()))),
        });
        unsafe { program.0.reclaim() };
        assert!(program.0.statistics().code_bytes < before);
    });
}

#[test]
fn a_removal_or_a_shutdown_may_overtake_any_compile() {
    explore(90, || {
        let program = Program::new(Tier::Counting, false);
        let (unit, call) = (program.add(&callee("", 1)), program.caller());
        race(4, move |thread| match thread {
            0 => {
                assert!(program.0.remove(unit).err().is_none_or(|error| error.kind() == ErrorKind::Removed));
                unsafe { program.0.reclaim() };
                assert_eq!(call(), MISSING);
            }
            1 => program.0.shut_down().unwrap(),
            _ => (0..3).for_each(|_| assert!([1, MISSING].contains(&call()))),
        });
    });
}
