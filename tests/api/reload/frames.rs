//! Frames that are running, and threads that are calling, while their code is replaced.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use hotlink::{Options, Thresholds, Tier};

use super::{Program, counting, optimising};
use crate::harness::{address, calling, returning, run, without_hanging};

thread_local!(static AT_PAUSE: RefCell<Option<Box<dyn FnOnce()>>> = const { RefCell::new(None) });

/// A program of one module, which becomes `edited` when it calls `void @pause(i32 0)`.
fn edited_at_pause(options: Options, text: &str, edited: &str) -> Rc<Program> {
    extern "C-unwind" fn pause(countdown: i32) {
        (countdown == 0).then(|| AT_PAUSE.take()).flatten().into_iter().for_each(|edit| edit());
    }
    let [text, edited] = [text, edited].map(|text| format!("declare void @pause(i32)\n{text}"));
    let program = Rc::new(Program::with(options, &[&text]));
    program.define_function::<fn(i32)>("pause", pause).unwrap();
    let shared = Rc::clone(&program);
    AT_PAUSE.set(Some(Box::new(move || {
        shared.reload(0, &edited);
        shared.sweep();
    })));
    program
}

/// `main` pauses in the last of 100 turns, and gives what `step` then computes as `%r`.
fn main_with(step: &str, bonus: i32) -> String {
    format!(
        "define i32 @main() {{
           br label %loop
         loop:
           %left = phi i32 [100, %0], [%next, %loop]
           %next = sub i32 %left, 1
           call void @pause(i32 %next)
           {step}
           %more = icmp ne i32 %next, 0
           br i1 %more, label %loop, label %done
         done:
           %sum = add i32 %r, {bonus}
           ret i32 %sum
         }}\n"
    )
}

#[track_caller]
fn check_next_step(step: &str, [before, after]: [&str; 2], expected: i32) {
    for options in [Options::new().tier(Tier::Fast), counting(), optimising()] {
        let program = edited_at_pause(options, &(main_with(step, 0) + before), &(main_with(step, 1000) + after));
        assert_eq!(run(&program, "main"), expected);
        program.sweep();
        assert_eq!(run(&program, "main"), expected + 1000);
    }
}

#[test]
fn a_frame_ends_in_its_own_body_but_calls_the_new_callee() {
    let asking = ["i32 @f() alwaysinline", "internal i32 @f() alwaysinline"];
    for kind in ["internal i32 @f()", "i32 @f()", "linkonce_odr i32 @f()"].into_iter().chain(asking) {
        let [one, two] = [1, 2].map(|value| format!("define {kind} {{ ret i32 {value} }}"));
        check_next_step("%r = call i32 @f()", [&one, &two], 2);
    }
}

#[test]
fn a_frame_reaches_a_callee_that_goes_and_comes_back() {
    for kind in ["internal", ""] {
        for options in [Options::new().tier(Tier::Fast), counting(), optimising()] {
            let [one, two] = [1, 2].map(|value| {
                main_with("%r = call i32 @f()", 0) + &format!("define {kind} i32 @f() {{ ret i32 {value} }}")
            });
            let program = edited_at_pause(options, &one, &main_with("%r = add i32 0, 0", 0));
            let (remove, shared) = (AT_PAUSE.take().unwrap(), Rc::clone(&program));
            AT_PAUSE.set(Some(Box::new(move || {
                remove();
                shared.reload(0, &format!("declare void @pause(i32)\n{two}"));
            })));
            assert_eq!(run(&program, "main"), 2);
        }
    }
}

#[test]
fn that_holds_through_layers_that_were_inlined() {
    let [one, two] = [1, 2].map(|value| {
        format!(
            "define internal i32 @inner() {{ ret i32 {value} }}
             define linkonce_odr i32 @_ZSt6invokev() {{ %r = call i32 @inner()  ret i32 %r }}"
        )
    });
    check_next_step("%r = call i32 @_ZSt6invokev()", [&one, &two], 2);
}

#[test]
fn a_frame_sees_the_new_contents_of_constants_and_tables() {
    check_next_step("%r = load i32, ptr @k", ["@k = constant i32 1", "@k = constant i32 2"], 2);
    let [one, two] =
        ["a", "b"].map(|it| format!("{}{}@table = constant ptr @{it}", returning("a", 1), returning("b", 2)));
    check_next_step("%f = load ptr, ptr @table  %r = call i32 %f()", [&one, &two], 2);
}

#[test]
fn a_frame_can_call_what_the_new_version_lacks() {
    let version = |name: &str, step: i32| {
        let helper = super::counter(name, "n", step).replace("define", "define internal");
        format!(
            "@n = internal global i32 0\n{helper}define i32 @main() {{ call void @pause(i32 0)  %r = call i32 @{name}()  ret i32 %r }}"
        )
    };
    let program = edited_at_pause(Options::new(), &version("old", 1), &version("new", 10));
    assert_eq!([run(&program, "main"), run(&program, "main")], [1, 11]);
}

#[test]
fn a_frame_keeps_its_own_table_of_labels() {
    let version = |blocks: &str| {
        format!(
            "@labels = internal constant [1 x ptr] [ptr blockaddress(@main, %wanted)]
             define i32 @main() {{
               call void @pause(i32 0)
               %to = load volatile ptr, ptr @labels
               indirectbr ptr %to, [label %wanted, label %other]
             {blocks}
             }}"
        )
    };
    let [before, after] = ["wanted: ret i32 1  other: ret i32 -1", "other: ret i32 -2  wanted: ret i32 2"].map(version);
    let program = edited_at_pause(Options::new(), &before, &after);
    assert_eq!([run(&program, "main"), run(&program, "main")], [1, 2]);
}

#[test]
fn an_endless_loop_leaves_the_callee_that_it_inlined() {
    let version = |value| {
        format!(
            "@turns = global i32 0
             define internal i32 @step() {{ ret i32 {value} }}
             define i32 @main() {{
               br label %loop
             loop:
               %turn = phi i32 [0, %0], [%next, %loop]
               %next = add i32 %turn, 1
               store i32 %next, ptr @turns
               %r = call i32 @step()
               %more = icmp eq i32 %r, 0
               br i1 %more, label %loop, label %done
             done:
               ret i32 %r
             }}"
        )
    };
    without_hanging(move || {
        for options in [counting(), optimising()] {
            let program = Program::with(options, &[&version(0)]);
            let turns = unsafe { AtomicI32::from_ptr(address(&program, "turns") as *mut i32) };
            std::thread::scope(|scope| {
                let looping = scope.spawn(|| run(&program, "main"));
                while (0..1000).contains(&turns.load(SeqCst)) {
                    std::thread::yield_now();
                }
                assert_eq!(unsafe { program.lookup("main") }.unwrap().explain().unwrap().inlined, [b"step"]);
                program.reload(0, &version(7));
                program.sweep();
                assert_eq!(looping.join().unwrap(), 7);
            });
        }
    });
}

#[test]
fn no_thread_enters_new_code_before_its_constructor_has_run() {
    extern "C-unwind" fn dawdle() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let edited = "
        declare void @dawdle()
        @n = global i32 0
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @init, ptr null }]
        define internal void @init() { call void @dawdle()  store i32 2, ptr @n  ret void }
        define i32 @f() { %r = load i32, ptr @n  ret i32 %r }";
    let program = Program::new(&[&returning("f", 1)]);
    program.define_function::<fn()>("dawdle", dawdle).unwrap();
    let f = unsafe { program.function::<fn() -> i32>("f") }.unwrap();
    std::thread::scope(|scope| {
        let caller = scope.spawn(|| std::iter::repeat_with(|| unsafe { f.call() }.unwrap()).find(|&it| it != 1));
        program.reload(0, edited);
        assert_eq!(caller.join().unwrap(), Some(2));
    });
}

#[test]
fn a_function_that_soon_returns_needs_no_guards() {
    let module = "
        define internal void @bump(ptr %p) { %v = load i32, ptr %p  %w = add i32 %v, 3  store i32 %w, ptr %p  ret void }
        define i32 @sum(i32 %n) {
          %total = alloca i32
          store i32 0, ptr %total
          br label %loop
        loop:
          %i = phi i32 [0, %0], [%next, %loop]
          call void @bump(ptr %total)
          %next = add i32 %i, 1
          %more = icmp slt i32 %next, %n
          br i1 %more, label %loop, label %done
        done:
          %r = load i32, ptr %total
          ret i32 %r
        }";
    let sizes = [true, false].map(|reloadable| {
        let options = counting().thresholds(Thresholds { calls: 8, loop_turns: 1 << 20 }).reloadable(reloadable);
        let engine = hotlink::Engine::with_options(options);
        engine.add_text("sum.ll", module).unwrap();
        let sum = unsafe { engine.function::<fn(i32) -> i32>("sum") }.unwrap();
        assert!((0..20).all(|_| unsafe { sum.call(5) } == Ok(15)));
        assert_eq!(sum.symbol().explain().unwrap().inlined, [b"bump"]);
        (engine.statistics().code_bytes, engine.statistics().data_bytes)
    });
    assert_eq!(sizes[0], sizes[1]);
}

#[test]
fn threads_never_see_an_older_version_and_memory_stays_flat() {
    without_hanging(|| {
        let options = Options::new().thresholds(Thresholds { calls: 8, loop_turns: 8 });
        let program = Program::with(options, &[&returning("version", 0), &calling("ask", "version")]);
        let (published, is_done) = (AtomicI32::new(0), AtomicBool::new(false));
        let ask = unsafe { program.function::<fn() -> i32>("ask") }.unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    while !is_done.load(SeqCst) {
                        let (earliest, seen) = (published.load(SeqCst), unsafe { ask.call() }.unwrap());
                        assert!((earliest..=published.load(SeqCst) + 1).contains(&seen), "{seen} after {earliest}");
                        std::thread::yield_now();
                    }
                });
            }
            for version in 1..=100 {
                let text = returning("version", version);
                drop(if version % 3 == 0 { program.reload(0, &text) } else { program.redefine(&text) });
                published.store(version, SeqCst);
                program.sweep();
            }
            is_done.store(true, SeqCst);
        });
    });

    let program = Program::with(counting(), &[&returning("version", 0), &calling("ask", "version")]);
    let sizes: Vec<_> = (1..=30)
        .map(|version| {
            let text = format!("@name = private constant [2 x i8] c\"v\\00\"\ndeclare i64 @strlen(ptr)\ndefine i32 @version() {{ call i64 @strlen(ptr @name)  ret i32 {version} }}");
            drop(if version % 3 == 0 { program.reload(0, &text) } else { program.redefine(&text) });
            assert!((0..10).all(|_| run(&program, "ask") == version));
            program.sweep();
            (program.statistics().code_bytes, program.statistics().data_bytes)
        })
        .collect();
    assert_eq!(sizes[8], sizes[29]);
}
