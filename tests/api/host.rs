//! The host's own functions and data, the process's symbols, and shared libraries.

use std::sync::atomic::{AtomicI32, Ordering};

use hotlink::{Engine, ErrorKind, Options};

use crate::harness::{address, calling, engine, refusal, returning, run, try_run};

extern "C-unwind" fn answer() -> i32 {
    42
}

fn without_process() -> Engine {
    Engine::with_options(Options::new().process_symbols(false))
}

#[test]
fn a_host_function_is_called_and_keeps_its_address_and_type() {
    let engine = engine(&[&calling("caller", "answer")]);
    let function: unsafe extern "C-unwind" fn() -> i32 = answer;
    engine.define_function::<fn() -> i32>("answer", function).unwrap();
    assert_eq!((run(&engine, "caller"), address(&engine, "answer")), (42, function as usize));
    refusal(unsafe { engine.function::<fn() -> f32>("answer") }, ErrorKind::Mismatch);
}

#[test]
fn host_data_is_shared() {
    let count = AtomicI32::new(5);
    let engine = engine(&["
        @count = external dso_local global i32
        define i32 @next() {
          %old = atomicrmw add ptr @count, i32 1 seq_cst
          ret i32 %old
        }"]);
    engine.define_address("count", count.as_ptr().cast()).unwrap();
    assert_eq!((run(&engine, "next"), count.load(Ordering::SeqCst)), (5, 6));
}

#[test]
fn a_host_definition_needs_a_name_of_its_own() {
    let engine = engine(&[&returning("taken", 1)]);
    refusal(engine.define_function::<fn() -> i32>("taken", answer), ErrorKind::Duplicate);
    refusal(engine.define_function::<fn() -> i32>("", answer), ErrorKind::Invalid);
}

#[test]
fn a_definition_hides_the_process_even_after_a_call() {
    let engine = engine(&[&calling("caller", "getpid")]);
    let process = std::process::id() as i32;
    assert_eq!(run(&engine, "caller"), process);
    let own = engine.define_function::<fn() -> i32>("getpid", answer).unwrap();
    assert_eq!(run(&engine, "caller"), 42);
    own.remove().unwrap();
    assert_eq!(run(&engine, "caller"), process);
}

#[test]
fn the_runtime_libraries_open_when_a_name_needs_them() {
    let engine = engine(&[]);
    assert_eq!(unsafe { engine.function::<fn(f64, i32) -> f64>("ldexp").unwrap().call(3.0, 2) }, Ok(12.0));
    assert!(["cacosh", "_Unwind_Resume"].iter().all(|name| engine.contains(name).unwrap()));
}

#[test]
fn a_filter_decides_what_the_process_may_supply() {
    let engine = without_process();
    engine.add_text("caller.ll", &calling("caller", "getpid")).unwrap();
    refusal(try_run(&engine, "caller"), ErrorKind::Undefined);
    engine.link_process_where(|name| [&b"getpid"[..], b"cacosh"].contains(&name));
    assert_eq!(run(&engine, "caller"), std::process::id() as i32);
    assert_eq!([engine.contains("cacosh"), engine.contains("system")], [Ok(true), Ok(false)]);
}

#[test]
fn generated_code_finds_its_helpers_without_the_process() {
    let engine = without_process();
    let module = "
        define double @fmod(double, double) { ret double -1.0 }
        define double @remainder(double %a, double %b) {
          %r = frem double %a, %b
          ret double %r
        }";
    engine.add_text("remainder.ll", module).unwrap();
    assert_eq!(unsafe { engine.function::<fn(f64, f64) -> f64>("remainder").unwrap().call(7.5, 2.0) }, Ok(1.5));
}

#[test]
fn a_shared_library_serves_only_the_library_that_linked_it() {
    let engine = without_process();
    let maths = engine.new_library("maths").unwrap();
    unsafe { maths.link_shared("libm.so.6") }.unwrap();
    assert_eq!([maths.contains("cacosh"), engine.contains("cacosh")], [Ok(true), Ok(false)]);
    let message = refusal(unsafe { maths.link_shared("/nowhere/libmissing.so") }, ErrorKind::Io);
    assert!(message.contains("libmissing.so"), "{message}");
}

#[test]
fn a_panic_in_a_host_function_unwinds_through_jit_code() {
    extern "C-unwind" fn throw() -> i32 {
        std::panic::resume_unwind(Box::new(7))
    }
    let engine = engine(&[&calling("caller", "throw")]);
    engine.define_function::<fn() -> i32>("throw", throw).unwrap();
    let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| try_run(&engine, "caller")));
    assert_eq!(caught.unwrap_err().downcast_ref(), Some(&7));
}
