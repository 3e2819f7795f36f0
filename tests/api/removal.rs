//! Removing modules, and reclaiming their memory.

use hotlink::{Engine, ErrorKind, ModuleHandle};

use crate::harness::{Notes, address, calling, engine, read, refusal, returning, run, try_run, with_routines};

const USES_X: &str = "
    @x = external global i32
    define i32 @get() {
      %r = load i32, ptr @x
      ret i32 %r
    }";

fn bytes_after_reclaim(engine: &Engine) -> u64 {
    unsafe { engine.reclaim() };
    engine.statistics().code_bytes + engine.statistics().data_bytes
}

#[test]
fn removal_runs_the_destructors_and_takes_the_names_away() {
    let (notes, engine) = (Notes::default(), engine(&[&with_routines(&[], &[(0, 2)])]));
    notes.attach(&engine);
    let module = engine.add_text("f.ll", &(returning("f", 1) + &with_routines(&[], &[(0, 1)]))).unwrap();
    run(&engine, "f");
    module.remove().unwrap();
    assert_eq!((notes.take(), engine.contains("f")), (vec![1], Ok(false)));
    refusal(module.remove(), ErrorKind::Removed);
    unsafe { engine.reclaim() };
    refusal(module.remove(), ErrorKind::Removed);
    drop(engine);
    assert_eq!(notes.take(), [2]);
}

#[test]
fn callers_and_handles_reach_the_next_definition() {
    let engine = engine(&[&calling("caller", "f")]);
    let mut module = engine.add_text("f.ll", &returning("f", 0)).unwrap();
    let (handle, before) = (unsafe { engine.function::<fn() -> i32>("f") }.unwrap(), address(&engine, "f"));
    for round in 0..3 {
        assert_eq!((run(&engine, "caller"), unsafe { handle.call() }), (round, Ok(round)));
        module.remove().unwrap();
        unsafe { engine.reclaim() };
        refusal(try_run(&engine, "caller"), ErrorKind::Undefined);
        refusal(unsafe { handle.call() }, ErrorKind::Undefined);
        module = engine.add_text("f.ll", &returning("f", round + 1)).unwrap();
    }
    assert_eq!(address(&engine, "f"), before);
}

#[test]
fn a_variable_that_other_code_uses_keeps_its_module() {
    let engine = engine(&[]);
    let owner = engine.add_text("owner.ll", "@x = global i32 1").unwrap();
    let user = engine.add_text("user.ll", USES_X).unwrap();
    run(&engine, "get");
    let message = refusal(owner.remove(), ErrorKind::InUse);
    assert_eq!(message, "owner.ll: it cannot be removed while user.ll uses its variable `x`; remove that first");
    assert_eq!(run(&engine, "get"), 1);
    user.remove().and_then(|()| owner.remove()).unwrap();
    engine.add_text("owner.ll", "@x = global i32 2").unwrap();
    assert_eq!(read(&engine, "x"), 2);
}

#[test]
fn an_inline_variable_outlives_the_module_whose_copy_was_kept() {
    let engine = engine(&[]);
    let first = engine.add_text("first.ll", "@x = linkonce_odr global i32 1").unwrap();
    engine.add_text("second.ll", &USES_X.replace("external global i32", "linkonce_odr global i32 1")).unwrap();
    unsafe { *engine.lookup("x").unwrap().address().cast() = 5 };
    assert_eq!(run(&engine, "get"), 5);
    first.remove().unwrap();
    unsafe { engine.reclaim() };
    assert_eq!([run(&engine, "get"), read(&engine, "x")], [5, 5]);
}

#[test]
fn a_pin_keeps_removed_code_until_it_is_dropped() {
    let engine = engine(&[]);
    let module = engine.add_text("f.ll", &returning("f", 1)).unwrap();
    run(&engine, "f");
    let (pin, before) = (engine.pin(), bytes_after_reclaim(&engine));
    module.remove().unwrap();
    assert_eq!([bytes_after_reclaim(&engine), bytes_after_reclaim(&engine)], [before; 2]);
    drop(pin);
    assert!(bytes_after_reclaim(&engine) < before);
}

#[test]
fn a_function_can_remove_its_own_module_and_finish() {
    extern "C-unwind" fn unload(engine: *const Engine, module: *const ModuleHandle) {
        let (engine, module) = unsafe { (&*engine, &*module) };
        module.remove().unwrap();
        unsafe { engine.reclaim() };
        engine.add_text("filler.ll", &returning("filler", 0)).unwrap();
        run(engine, "filler");
    }
    let text = "
        @value = internal global i32 7
        declare void @unload(ptr, ptr)
        define internal i32 @afterwards() noinline {
          %r = load i32, ptr @value
          ret i32 %r
        }
        define i32 @f(ptr %engine, ptr %module) {
          call void @unload(ptr %engine, ptr %module)
          %r = call i32 @afterwards()
          ret i32 %r
        }";
    let engine = engine(&[]);
    engine.define_function::<fn(*const Engine, *const ModuleHandle)>("unload", unload).unwrap();
    let module = engine.add_text("f.ll", text).unwrap();
    let f = unsafe { engine.function::<fn(*const Engine, *const ModuleHandle) -> i32>("f") }.unwrap();
    assert_eq!(unsafe { f.call(&engine, &module) }, Ok(7));
}

#[test]
fn memory_stays_flat_while_modules_come_and_go() {
    let (notes, engine) = (Notes::default(), engine(&[]));
    notes.attach(&engine);
    let cycle = |round: i32| {
        let text = format!(
            "@x{round} = global ptr @r1\n@y{round} = thread_local global i32 0\n{}{}",
            calling(&format!("f{round}"), "getpid"),
            with_routines(&[(0, 1)], &[(0, 2)]),
        );
        let module = engine.add_text("cycle.ll", &text).unwrap();
        run(&engine, &format!("f{round}"));
        address(&engine, &format!("x{round}"));
        address(&engine, &format!("y{round}"));
        module.remove().unwrap();
        bytes_after_reclaim(&engine)
    };
    let settled = cycle(0);
    assert!((1..200).map(cycle).all(|bytes| bytes == settled));
}
