//! Threads that race for first calls, and `prepare`.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use hotlink::{Engine, ErrorKind, Function, Library, ModuleFile, ModuleHandle, Supplied, Symbol};

use crate::harness::{Notes, calling, engine, refusal, returning, run, try_run, with_routines, without_hanging};

const THREADS: usize = 6;
const CHAIN: i32 = 100;

/// `f0` returns `CHAIN`, by way of `CHAIN` further functions that each use a variable. All stay in one tier.
fn chain() -> String {
    let link = |n| {
        format!(
            "@one{n} = global i32 1
            define i32 @f{n}() noinline optnone {{
              %rest = call i32 @f{}()
              %one = load i32, ptr @one{n}
              %r = add i32 %rest, %one
              ret i32 %r
            }}\n",
            n + 1
        )
    };
    (0..CHAIN).map(link).collect::<String>() + &format!("define i32 @f{CHAIN}() noinline optnone {{ ret i32 0 }}")
}

fn race(work: impl Fn(usize) + Sync) {
    let (start, work) = (&Barrier::new(THREADS), &work);
    thread::scope(|scope| {
        for number in 0..THREADS {
            scope.spawn(move || {
                start.wait();
                work(number);
            });
        }
    });
}

#[test]
fn handles_cross_threads() {
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(Engine, Library, ModuleFile, ModuleHandle, Symbol, Function<fn(*mut u8)>, hotlink::Error)>();
    is_send_and_sync::<(hotlink::Session, hotlink::Definition, hotlink::Options, hotlink::lto::WorkFolder)>();
}

#[test]
fn racing_calls_and_preparations_compile_each_function_once() {
    without_hanging(|| {
        let engine = engine(&[&chain()]);
        let background = engine.prepare_in_background(["f0"]).unwrap();
        race(|number| match number {
            0 => engine.prepare_all().unwrap(),
            _ => assert_eq!(run(&engine, "f0"), CHAIN),
        });
        background.wait().unwrap();
        let statistics = engine.statistics();
        assert_eq!(
            [statistics.functions_compiled(), statistics.variables_initialised],
            [CHAIN as u64 + 1, CHAIN as u64]
        );
    });
}

#[test]
fn prepare_compiles_what_is_reached_and_no_more() {
    let through_data = "
        @table = constant [2 x ptr] [ptr @f0, ptr @missing]
        declare i32 @f0()
        declare i32 @missing()
        define i32 @start() noinline optnone {
          %f = load ptr, ptr @table
          %r = call i32 %f()
          ret i32 %r
        }";
    let engine = engine(&[through_data, &chain(), &returning("unreached", 0)]);
    engine.prepare(["start"]).unwrap();
    let prepared = engine.statistics().functions_compiled();
    assert_eq!((prepared, run(&engine, "start")), (CHAIN as u64 + 2, CHAIN));
    assert_eq!(engine.statistics().functions_compiled(), prepared);
    refusal(engine.prepare(["nowhere"]), ErrorKind::Undefined);
    refusal(engine.prepare_in_background(["nowhere"]).unwrap().wait(), ErrorKind::Undefined);
}

#[test]
fn racing_threads_run_each_callback_once_and_see_all_that_it_adds() {
    without_hanging(|| {
        static CALLBACKS: AtomicI32 = AtomicI32::new(0);
        let engine = engine(&[]);
        let slowly = || {
            CALLBACKS.fetch_add(1, SeqCst);
            thread::sleep(Duration::from_millis(20));
        };
        let generate = move |library: &Library| {
            library.add_text("f.ll", &calling("f", "g"))?;
            slowly();
            library.add_text("g.ll", &returning("g", 1)).map(drop)
        };
        engine.define_lazy("f", generate).unwrap();
        engine.add_generator(move |_, name| {
            assert_eq!(name, b"data");
            slowly();
            Ok(Supplied::Address(8))
        });
        race(|_| assert_eq!((run(&engine, "f"), engine.contains("data")), (1, Ok(true))));
        assert_eq!(CALLBACKS.load(SeqCst), 2);
    });
}

#[test]
fn callbacks_that_wait_for_each_other_fail_instead_of_hanging() {
    without_hanging(|| {
        let (engine, arrived) = (engine(&[]), Arc::new((AtomicI32::new(0), Barrier::new(2))));
        for (own, other) in [("a", "b"), ("b", "a")] {
            let arrived = Arc::clone(&arrived);
            let generate = move |library: &Library| {
                if arrived.0.fetch_add(1, SeqCst) < 2 {
                    arrived.1.wait();
                }
                try_run(library, other).map(drop)
            };
            engine.define_lazy(own, generate).unwrap();
        }
        thread::scope(|scope| {
            scope.spawn(|| refusal(try_run(&engine, "a"), ErrorKind::Callback));
            refusal(try_run(&engine, "b"), ErrorKind::Callback);
        });
    });
}

#[test]
fn a_constructor_may_call_what_a_callback_that_looks_things_up_is_defining() {
    static MEETING: Barrier = Barrier::new(2);
    extern "C-unwind" fn meet() {
        MEETING.wait();
        thread::sleep(Duration::from_millis(20));
    }
    let constructing = r#"
        declare void @meet()
        declare i32 @f()
        define internal void @construct() {
          call void @meet()
          call i32 @f()
          ret void
        }
        @entry = internal constant ptr @construct, section ".init_array""#;
    without_hanging(move || {
        let engine = engine(&[&returning("other", 4)]);
        engine.define_function::<fn()>("meet", meet).unwrap();
        let generate = |library: &Library| {
            MEETING.wait();
            library.add_text("f.ll", &returning("f", try_run(library, "other")?)).map(drop)
        };
        engine.define_lazy("f", generate).unwrap();
        let f = unsafe { engine.function::<fn() -> i32>("f") }.unwrap();
        engine.add_text("constructing.ll", constructing).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(unsafe { f.call() }, Ok(4)));
            unsafe { engine.run_constructors() }.unwrap();
        });
    });
}

#[test]
fn no_lookup_overtakes_a_constructor() {
    let (notes, engine) = (Notes::default(), engine(&[&with_routines(&[(0, 1), (1, 2)], &[])]));
    notes.attach(&engine);
    race(|_| unsafe { engine.function::<fn(i32)>("note").unwrap().call(3) }.unwrap());
    assert_eq!(notes.take(), [&[1, 2][..], &[3; THREADS]].concat());
}

#[test]
fn threads_add_call_remove_and_reclaim_at_once() {
    without_hanging(|| {
        let engine = engine(&[&calling("shared", "changing"), "define weak i32 @changing() { ret i32 -1 }"]);
        race(|thread| {
            let name = if thread == 0 { "changing".to_owned() } else { format!("own{thread}") };
            for round in 0..100 {
                let module = engine.add_text("own.ll", &returning(&name, round)).unwrap();
                assert_eq!(run(&engine, &name), round);
                assert!((-1..100).contains(&run(&engine, "shared")));
                module.remove().unwrap();
                unsafe { engine.reclaim() };
            }
        });
    });
}

#[test]
fn a_first_call_needs_little_of_its_threads_stack() {
    let engine = engine(&[&chain()]);
    let raw = unsafe { engine.function::<fn() -> i32>("f90") }.unwrap().raw();
    let small = thread::Builder::new().stack_size(16 << 10).spawn(move || unsafe { raw() });
    assert_eq!(small.unwrap().join().unwrap(), CHAIN - 90);
}
