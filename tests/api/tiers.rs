//! Moving functions and running loops to the top tier.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hotlink::{Cause, Engine, ErrorKind, Options, Thresholds, Tier};

const MODULE: &str = r#"
    define i64 @square(i64 %x) noinline {
      %y = mul i64 %x, %x
      ret i64 %y
    }

    define i64 @untouched(i64 %x) noinline optnone {
      ret i64 %x
    }

    define i64 @sum_below(i64 %n) {
    entry:
      br label %loop
    loop:
      %i = phi i64 [ 0, %entry ], [ %next, %loop ]
      %sum = phi i64 [ 0, %entry ], [ %more, %loop ]
      %more = add i64 %sum, %i
      %next = add i64 %i, 1
      %again = icmp slt i64 %next, %n
      br i1 %again, label %loop, label %done
    done:
      ret i64 %more
    }

    define i64 @count_down(i64 %n) {
      %is_done = icmp eq i64 %n, 0
      br i1 %is_done, label %done, label %again
    again:
      %less = sub i64 %n, 1
      %result = tail call i64 @count_down(i64 %less)
      ret i64 %result
    done:
      ret i64 7
    }
"#;

fn engine(options: Options) -> Engine {
    let engine = Engine::with_options(options);
    engine.add_text("tiers.ll", MODULE).unwrap();
    engine
}

/// Optimises on the calling thread, so that tests need not wait.
fn impatient() -> Options {
    Options::new().worker_threads(0).thresholds(Thresholds { calls: 4, loop_turns: 16 })
}

fn call(engine: &Engine, name: &str, argument: i64) -> i64 {
    unsafe { engine.function::<fn(i64) -> i64>(name).unwrap().call(argument).unwrap() }
}

fn state(engine: &Engine, name: &str) -> (Tier, Cause, usize) {
    let explanation = unsafe { engine.lookup(name) }.unwrap().explain().unwrap();
    (explanation.tier, explanation.cause, explanation.continuations)
}

#[test]
fn a_hot_function_moves_up_and_keeps_its_address() {
    let engine = engine(impatient());
    let address = || unsafe { engine.lookup("square") }.unwrap().address();
    let before = address();
    for x in 1..=3 {
        assert_eq!(call(&engine, "square", x), x * x);
    }
    assert_eq!(state(&engine, "square"), (Tier::Counting, Cause::FirstCall, 0));
    assert_eq!((call(&engine, "square", 4), call(&engine, "square", 5)), (16, 25));
    assert_eq!(state(&engine, "square"), (Tier::Optimised, Cause::HotCalls, 0));
    assert_eq!(address(), before);
    assert_eq!(engine.statistics().functions_compiled(), 2);
}

#[test]
fn an_optnone_function_never_moves() {
    for tier in [Tier::Counting, Tier::Optimised] {
        let engine = engine(impatient().tier(tier));
        (0..20).for_each(|x| assert_eq!(call(&engine, "untouched", x), x));
        assert_eq!(state(&engine, "untouched").0, Tier::Fast);
    }
}

#[test]
fn a_loop_moves_while_it_runs() {
    let engine = engine(impatient());
    assert_eq!(call(&engine, "sum_below", 1000), 499_500);
    assert_eq!(state(&engine, "sum_below"), (Tier::Counting, Cause::FirstCall, 1));
}

#[test]
fn an_endless_loop_reaches_code_that_a_worker_compiled() {
    static ENGINE: AtomicUsize = AtomicUsize::new(0);
    extern "C-unwind" fn function_start(return_address: usize) -> usize {
        let engine = unsafe { &*(ENGINE.load(Ordering::Relaxed) as *const Engine) };
        unsafe { engine.locate(return_address) }.unwrap().start()
    }
    let engine = Engine::new();
    ENGINE.store(std::ptr::from_ref(&engine) as usize, Ordering::Relaxed);
    engine.define_function::<fn(usize) -> usize>("function_start", function_start).unwrap();
    let module = r#"
        declare i64 @function_start(ptr)

        define i64 @callers_start() noinline optnone {
          %return = call ptr @llvm.returnaddress(i32 0)
          %start = call i64 @function_start(ptr %return)
          ret i64 %start
        }

        define i64 @until_moved(i64 %result) {
        entry:
          %first = call i64 @callers_start()
          br label %loop
        loop:
          %now = call i64 @callers_start()
          %same = icmp eq i64 %now, %first
          br i1 %same, label %loop, label %done
        done:
          ret i64 %result
        }
    "#;
    engine.add_text("endless.ll", module).unwrap();
    assert_eq!(call(&engine, "until_moved", 9), 9);
}

#[test]
fn calls_from_many_threads_stay_right_while_workers_optimise() {
    let engine = engine(Options::new().thresholds(Thresholds { calls: 2, loop_turns: 2 }));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while call(&engine, "sum_below", 100) == 4950 && state(&engine, "sum_below").0 != Tier::Optimised {
                    std::thread::sleep(Duration::from_micros(100));
                }
                assert_eq!(call(&engine, "sum_below", 100), 4950);
            });
        }
    });
    assert_eq!(state(&engine, "sum_below").0, Tier::Optimised);
}

#[test]
fn the_host_can_pin_all_functions_or_one() {
    let engine = engine(impatient().tier(Tier::Fast));
    (0..20).for_each(|x| assert_eq!(call(&engine, "square", x), x * x));
    assert_eq!(state(&engine, "square").0, Tier::Fast);
    unsafe { engine.lookup("square") }.unwrap().pin_tier(Tier::Optimised).unwrap();
    assert_eq!(call(&engine, "square", 3), 9);
    assert_eq!(state(&engine, "square").0, Tier::Optimised);
}

#[test]
fn prepared_code_does_not_count() {
    let engine = engine(impatient());
    assert_eq!(call(&engine, "square", 3), 9);
    engine.prepare(["square", "sum_below"]).unwrap();
    for name in ["square", "sum_below"] {
        assert_eq!(state(&engine, name), (Tier::Optimised, Cause::Prepared, 0));
    }
    let compiled = engine.statistics().functions_compiled();
    assert_eq!(call(&engine, "sum_below", 1000), 499_500);
    assert_eq!(engine.statistics().functions_compiled(), compiled);
}

#[test]
fn a_tail_call_takes_no_stack_in_any_tier() {
    for tier in [Tier::Fast, Tier::Counting, Tier::Optimised] {
        let never = Thresholds { calls: u32::MAX, loop_turns: u32::MAX };
        assert_eq!(call(&engine(Options::new().tier(tier).thresholds(never)), "count_down", 5_000_000), 7);
    }
}

#[test]
fn a_sealed_engine_refuses_to_change_what_has_run() {
    let engine = Engine::with_options(Options::new().sealed(true));
    let module = engine.add_text("weak.ll", "define weak i64 @f(i64 %x) { ret i64 1 }").unwrap();
    assert_eq!(call(&engine, "f", 0), 1);
    assert_eq!(module.remove().unwrap_err().kind(), ErrorKind::InUse);
    let strong = engine.add_text("strong.ll", "define i64 @f(i64 %x) { ret i64 2 }");
    assert_eq!(strong.unwrap_err().kind(), ErrorKind::InUse);
    assert_eq!(call(&engine, "f", 0), 1);
}

#[test]
fn a_switch_still_reaches_every_case_after_the_profile_has_favoured_some() {
    let cases = [-128, -3, 0, 1, 2, 127];
    let labels: String = cases.iter().enumerate().map(|(n, case)| format!("i8 {case}, label %case{n} ")).collect();
    let blocks: String =
        (0..cases.len()).map(|n| format!("case{n}: %r{n} = mul i64 %x, {n}  ret i64 %r{n}\n")).collect();
    let engine = Engine::with_options(impatient().thresholds(Thresholds { calls: 64, loop_turns: 16 }));
    let text = format!(
        "define i64 @pick(i64 %x) {{
           %byte = trunc i64 %x to i8
           switch i8 %byte, label %none [{labels}]
           {blocks}
         none:
           ret i64 -1
         }}"
    );
    engine.add_text("pick.ll", &text).unwrap();
    for x in [-3, -3, -3, 127].into_iter().cycle().take(80).chain(-300..300) {
        let case = cases.iter().position(|&case| case == x as i8);
        assert_eq!(call(&engine, "pick", x), case.map_or(-1, |n| n as i64 * x));
    }
    assert_eq!(state(&engine, "pick").0, Tier::Optimised);
}
