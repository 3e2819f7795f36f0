//! When constructors and destructors run, and in what order.

use std::ffi::c_char;

use hotlink::ErrorKind;

use crate::harness::{Notes, engine, refusal, returning, run, try_run, with_routines, without_hanging};

#[test]
fn routines_run_by_priority_and_then_by_module() {
    let notes = Notes::default();
    let engine = engine(&[
        &with_routines(&[(65535, 3), (200, 2), (65535, 4)], &[(200, 13), (65535, 12)]),
        &with_routines(&[(65535, 5), (101, 1)], &[(65535, 11), (101, 14)]),
    ]);
    notes.attach(&engine);
    engine.prepare_all().unwrap();
    assert_eq!(notes.take(), []);
    unsafe { engine.run_constructors() }.unwrap();
    unsafe { engine.run_constructors() }.unwrap();
    assert_eq!(notes.take(), [1, 2, 3, 4, 5]);
    drop(engine);
    assert_eq!(notes.take(), [11, 12, 13, 14]);
}

#[test]
fn a_lookup_runs_the_constructors_of_new_modules() {
    let (notes, engine) = (Notes::default(), engine(&[&returning("f", 0)]));
    notes.attach(&engine);
    for number in [1, 2] {
        engine.add_text("new.ll", &with_routines(&[(0, number)], &[])).unwrap();
        run(&engine, "f");
        assert_eq!(notes.take(), [number]);
    }
}

#[test]
fn a_module_that_was_never_initialised_is_not_finalised() {
    let (notes, engine) = (Notes::default(), engine(&[&with_routines(&[(0, 1)], &[(0, 2)])]));
    notes.attach(&engine);
    drop(engine);
    assert_eq!(notes.take(), []);
}

#[test]
fn exit_handlers_run_newest_first_and_before_destructors() {
    let registering = with_routines(&[], &[(65535, 3)])
        + "
        @__dso_handle = external hidden global i8
        declare i32 @atexit(ptr)
        declare i32 @__cxa_atexit(ptr, ptr, ptr)
        define internal void @plain() {
          call void @note(i32 2)
          ret void
        }
        define i32 @register() {
          call i32 @atexit(ptr @plain)
          %r = call i32 @__cxa_atexit(ptr @note, ptr inttoptr (i64 1 to ptr), ptr @__dso_handle)
          ret i32 %r
        }";
    let (notes, engine) = (Notes::default(), engine(&[]));
    notes.attach(&engine);
    let module = engine.add_text("registering.ll", &registering).unwrap();
    assert_eq!(run(&engine, "register"), 0);
    module.remove().unwrap();
    assert_eq!(notes.take(), [1, 2, 3]);
}

#[test]
fn only_the_kept_copy_of_an_inline_variable_is_constructed() {
    let module = |number| {
        format!(
            "$shared = comdat any
            @shared = linkonce_odr global i32 0, comdat
            declare void @note(i32)
            define internal void @construct() comdat($shared) {{
              call void @note(i32 {number})
              ret void
            }}
            @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [
              {{ i32, ptr, ptr }} {{ i32 65535, ptr @construct, ptr @shared }}
            ]"
        )
    };
    let (notes, engine) = (Notes::default(), engine(&[&module(1), &module(2)]));
    notes.attach(&engine);
    unsafe { engine.run_constructors() }.unwrap();
    assert_eq!(notes.take(), [1]);
}

#[test]
fn a_constructor_in_a_section_gets_the_arguments() {
    let engine = engine(&[r#"
        declare void @note(i32)
        define internal void @construct(i32 %argc, ptr %argv) {
          %first = load ptr, ptr %argv
          %letter = load i8, ptr %first
          %code = zext i8 %letter to i32
          call void @note(i32 %argc)
          call void @note(i32 %code)
          ret void
        }
        @entry = internal constant ptr @construct, section ".init_array.00099""#]);
    let (notes, argv) = (Notes::default(), [c"A".as_ptr(), std::ptr::null::<c_char>()]);
    notes.attach(&engine);
    unsafe {
        engine.set_arguments(1, argv.as_ptr());
        engine.run_constructors().unwrap();
    }
    assert_eq!(notes.take(), [1, 65]);
}

#[test]
fn a_constructor_that_fails_is_reported_once_and_stops_no_other() {
    let failing = with_routines(&[(1, 1)], &[]).replace("@note", "@missing");
    let (notes, engine) = (Notes::default(), engine(&[&failing, &with_routines(&[(2, 2)], &[]), &returning("f", 7)]));
    notes.attach(&engine);
    let message = refusal(try_run(&engine, "f"), ErrorKind::Undefined);
    assert_eq!(message, "0.ll: `r1` calls `missing`, which no module or library defines");
    assert_eq!((run(&engine, "f"), notes.take()), (7, vec![2]));
}

#[test]
fn a_list_of_constructors_that_cannot_be_read_poisons_nothing() {
    let unreadable = "@llvm.global_ctors = appending global [1 x { i32, ptr, ppc_fp128 }] zeroinitializer";
    let engine = engine(&[unreadable, &returning("f", 7)]);
    refusal(try_run(&engine, "f"), ErrorKind::Unsupported);
    assert_eq!(run(&engine, "f"), 7);
}

#[test]
fn a_destructor_that_fails_stops_neither_the_others_nor_the_removal() {
    without_hanging(|| {
        let module = with_routines(&[], &[(2, 1), (1, 2)]).replace("@note(i32 1)", "@missing()")
            + "declare void @missing()\n"
            + &returning("f", 7);
        let (notes, engine) = (Notes::default(), engine(&[]));
        notes.attach(&engine);
        let module = engine.add_text("failing.ll", &module).unwrap();
        run(&engine, "f");
        refusal(module.remove(), ErrorKind::Undefined);
        assert_eq!((notes.take(), engine.contains("f")), (vec![2], Ok(false)));
        std::thread::scope(|scope| drop(scope.spawn(|| unsafe { engine.reclaim() })));
    });
}
