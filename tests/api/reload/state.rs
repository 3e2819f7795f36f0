//! What survives a replacement: variables, pointers, and what constructors have done.

use std::ffi::CStr;

use hotlink::{Error, ErrorKind};

use super::{NOTHING, Program, counter, counting, names, optimising};
use crate::harness::{Notes, address, read, refusal, returning, run, with_routines};

fn pointer(program: &Program, function: &str) -> *const u8 {
    unsafe { program.function::<fn() -> *const u8>(function).unwrap().call() }.unwrap()
}

fn call_at(pointer: *const u8) -> i32 {
    unsafe { std::mem::transmute::<*const u8, extern "C" fn() -> i32>(pointer)() }
}

fn giving(function: &str, global: &str) -> String {
    format!("define ptr @{function}() {{ ret ptr @{global} }}\n")
}

#[test]
fn variables_of_every_kind_keep_their_values() {
    for kind in ["global", "internal global", "private global", "thread_local global", "internal thread_local global"] {
        let version = |start, step| format!("@n = {kind} i32 {start}\n{}", counter("count", "n", step));
        let program = Program::new(&[&version(0, 1)]);
        assert_eq!(run(&program, "count"), 1);
        let reloaded = program.reload(0, &format!("@new = global i32 7\n{}", version(500, 10)));
        program.sweep();
        assert_eq!((run(&program, "count"), read(&program, "new")), (11, 7), "{kind}");
        assert_eq!(names(reloaded.kept()), "n");
    }
}

#[test]
fn statics_keep_their_values_when_they_are_renumbered() {
    let version = |statics: &[(&str, &str, i32)]| -> String {
        let one = |&(function, name, start): &(&str, &str, i32)| {
            format!("@{name} = internal global i32 {start}\n{}", counter(function, name, 1))
        };
        statics.iter().map(one).collect()
    };
    let program = Program::new(&[&version(&[("a", "f.n", 10), ("b", "f.n.1", 20), ("c", "f.n.2", 30)])]);
    let count = || ["a", "b", "c"].map(|name| run(&program, name));
    assert_eq!(count(), [11, 21, 31]);
    let reloaded = program.reload(0, &version(&[("a", "f.n", 10), ("b", "f.n.2", 20), ("c", "f.n.5", 30)]));
    assert_eq!((count(), names(reloaded.changed())), ([12, 22, 32], String::new()));
    program.reload(0, &version(&[("new", "f.n", 5), ("a", "f.n.1", 10), ("b", "f.n.2", 20), ("c", "f.n.3", 30)]));
    assert_eq!((count(), run(&program, "new")), ([13, 23, 33], 6));
}

#[test]
fn rust_items_are_matched_without_their_hashes() {
    let version = |hash: &str, suffix: &str, step| {
        let (count, variable) = (format!("_ZN4game5count17h{hash}E"), format!("_ZN4game5COUNT17h{hash}E{suffix}"));
        let generic = format!("_ZN4core3ptr4read17h{hash}E");
        format!("@{variable} = global i32 0\n")
            + &counter(&count, &variable, step)
            + &giving("get", &count)
            + &returning(&generic, step)
            + &giving("get_generic", &generic)
    };
    let program = Program::new(&[&version("0123456789abcdef", ".llvm.1", 1)]);
    let (count, generic) = (pointer(&program, "get"), pointer(&program, "get_generic"));
    assert_eq!(call_at(count), 1);
    program.reload(0, &version("fedcba9876543210", ".llvm.22", 10));
    program.sweep();
    assert_eq!((call_at(count), pointer(&program, "get")), (11, count));
    assert_eq!((call_at(generic), call_at(pointer(&program, "get_generic"))), (1, 10));
}

#[test]
fn old_strings_stay_valid_and_renumbered_ones_keep_their_addresses() {
    let version = |strings: &[(&str, &str)]| -> String {
        let one = |(number, (function, text)): (usize, &(&str, &str))| {
            let name = format!(".str.{number}");
            format!("@{name} = private unnamed_addr constant [4 x i8] c\"{text}\\00\"\n{}", giving(function, &name))
        };
        strings.iter().enumerate().map(one).collect()
    };
    let text = |pointer: *const u8| unsafe { CStr::from_ptr(pointer.cast()) }.to_str().unwrap();
    let program = Program::new(&[&version(&[("a", "one"), ("b", "two")])]);
    let (one, two) = (pointer(&program, "a"), pointer(&program, "b"));
    for word in ["six", "ten", "red"] {
        let reloaded = program.reload(0, &version(&[("c", "new"), ("a", word), ("b", "two")]));
        program.sweep();
        assert_eq!((names(reloaded.changed()), text(pointer(&program, "a"))), ("a".into(), word));
        assert_eq!((text(one), pointer(&program, "b")), ("one", two));
    }
}

#[test]
fn pointers_reach_the_new_code_or_else_keep_the_old() {
    let version =
        |value| returning("callback", value).replace("define", "define internal") + &giving("get", "callback");
    let program = Program::new(&[&version(1)]);
    let callback = pointer(&program, "get");
    program.reload(0, &version(2));
    program.sweep();
    assert_eq!(call_at(callback), 2);
    for _ in 0..2 {
        program.reload(0, NOTHING);
        program.sweep();
        assert_eq!(call_at(callback), 2);
    }
    program.reload(0, &version(3));
    program.sweep();
    assert_eq!((call_at(callback), pointer(&program, "get")), (3, callback));
}

#[test]
fn an_object_gets_an_override_that_is_added_to_its_vtable() {
    let version = |slots: &[&str]| {
        let table = slots.iter().map(|slot| format!("ptr @{slot}")).collect::<Vec<_>>().join(", ");
        let functions: String = slots.iter().map(|&name| returning(name, name.len() as i32)).collect();
        format!(
            "@_ZTV1A = linkonce_odr constant [{} x ptr] [{table}]
             @object = global ptr @_ZTV1A
             define i32 @send() {{ %table = load ptr, ptr @object  %f = load ptr, ptr %table  %r = call i32 %f()  ret i32 %r }}
             {functions}",
            slots.len()
        )
    };
    let program = Program::with(counting(), &[&version(&["base"])]);
    assert!((0..20).all(|_| run(&program, "send") == 4));
    assert_eq!(names(program.reload(0, &version(&["derived"])).changed()), "_ZTV1A");
    program.sweep();
    assert!((0..20).all(|_| run(&program, "send") == 7));
    refusal(program.try_reload(0, &version(&["derived", "more"])), ErrorKind::Incompatible);
}

#[test]
fn code_and_constants_follow_a_table_that_grows() {
    let user = "
        @table = external constant i32
        @indirect = constant ptr @table
        define i32 @first() { %r = load volatile i32, ptr @table  ret i32 %r }
        define i32 @through() { %p = load volatile ptr, ptr @indirect  %r = load i32, ptr %p  ret i32 %r }";
    let program = Program::with(optimising(), &["@table = constant [1 x i32] [i32 1]", user]);
    assert_eq!((run(&program, "first"), run(&program, "through")), (1, 1));
    let old = address(&program, "table") as *const i32;
    let reloaded = program.reload(0, "@table = constant [2 x i32] [i32 2, i32 3]");
    program.sweep();
    assert_eq!((run(&program, "first"), run(&program, "through"), unsafe { *old }), (2, 2, 1));
    assert_eq!(names(reloaded.recompiled()), "first");
}

#[test]
fn a_variable_can_be_reset_or_migrated() {
    let program = Program::new(&[&format!("@n = global i32 5\n{}", counter("count", "n", 1))]);
    assert_eq!(run(&program, "count"), 6);
    let start = |text: &str| {
        let text = format!("{text}\n@seven = global i32 7\n{}", counter("count", "n", 1));
        program.replacement().module(&program.modules[0], program.file(&text))
    };
    let place = address(&program, "n");
    unsafe { start("@n = global i32 50").reset("n").commit() }.unwrap();
    assert_eq!((run(&program, "count"), address(&program, "n")), (51, place));

    let wider = "@n = global { i32, i32, ptr } { i32 0, i32 9, ptr @seven }";
    refusal(unsafe { start(wider).commit() }, ErrorKind::Incompatible);
    refusal(unsafe { start(wider).reset("n").reset("typo").commit() }, ErrorKind::Undefined);
    refusal(unsafe { start(wider).migrate("n", |_, _| Err(Error::callback("no"))).commit() }, ErrorKind::Callback);
    let copy = |old: &[u8], new: &mut [u8]| {
        new[..4].copy_from_slice(old);
        Ok(())
    };
    unsafe { start(wider).migrate("n", copy).commit() }.unwrap();
    assert_eq!(run(&program, "count"), 52);
    let fields = address(&program, "n") as *const u8;
    assert_eq!(unsafe { (*fields.add(4).cast::<i32>(), **fields.add(8).cast::<*const i32>()) }, (9, 7));
}

#[test]
fn all_threads_start_a_thread_local_from_one_value_until_it_is_reset() {
    let version = |start| format!("@n = thread_local global i32 {start}\n{}", counter("count", "n", 1));
    let program = Program::new(&[&version(10)]);
    let in_new_thread = || std::thread::scope(|scope| scope.spawn(|| run(&program, "count")).join().unwrap());
    assert_eq!(run(&program, "count"), 11);
    assert_eq!(names(program.reload(0, &version(20)).not_reinitialised()), "n");
    assert_eq!((run(&program, "count"), in_new_thread()), (12, 11));
    unsafe { program.replacement().module(&program.modules[0], program.file(&version(20))).reset("n").commit() }
        .unwrap();
    assert_eq!((run(&program, "count"), in_new_thread()), (21, 21));
}

#[test]
fn a_thread_local_can_be_reset_but_not_migrated() {
    let text = format!("@n = thread_local global i32 5\n{}", counter("count", "n", 1));
    let program = Program::new(&[&text]);
    let start = || program.replacement().module(&program.modules[0], program.file(&text));
    assert_eq!(run(&program, "count"), 6);
    refusal(unsafe { start().migrate("n", |_, _| Ok(())).commit() }, ErrorKind::Unsupported);
    assert_eq!(run(&program, "count"), 7);
    unsafe { start().reset("n").commit() }.unwrap();
    assert_eq!(run(&program, "count"), 6);
}

#[test]
fn a_section_in_use_keeps_its_members() {
    let version = |value, extra: &str| {
        format!(
            "@a = internal constant i32 {value}, section \"list\"
             @__start_list = external global i32
             define i32 @first() {{ %v = load i32, ptr @__start_list  %r = add i32 %v, {value}  ret i32 %r }}
             {extra}"
        )
    };
    let program = Program::new(&[&version(1, "")]);
    assert_eq!(run(&program, "first"), 2);
    program.reload(0, &version(2, ""));
    program.sweep();
    assert_eq!(run(&program, "first"), 4);
    refusal(program.try_reload(0, &version(2, "@b = constant i32 0, section \"list\"")), ErrorKind::Incompatible);
}

#[test]
fn only_new_constructors_run_and_each_destructor_once() {
    let (program, notes) = (Program::new(&[NOTHING]), Notes::default());
    notes.attach(&program);
    program.reload(0, &with_routines(&[(1, 1)], &[(1, -1)]));
    assert_eq!(notes.take(), [1]);
    program.reload(0, &with_routines(&[(1, 2), (1, 1)], &[(1, -1), (1, -2)]));
    program.reload(0, &with_routines(&[(1, 2)], &[(1, -2)]).replace("i32 -2)", "i32 -20)"));
    program.sweep();
    assert_eq!(notes.take(), [2]);
    program.modules[0].remove().unwrap();
    assert_eq!(notes.take(), [-20, -1]);
}

/// What clang makes of C++ variables with constructors, each of which notes its number.
fn with_objects(numbers: &[i32]) -> String {
    let mut text = String::from(
        "declare void @note(i32)
         @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @_GLOBAL__sub_I_a.cpp, ptr null }]
         define void @construct(ptr %this, i32 %n) { store i32 %n, ptr %this  call void @note(i32 %n)  ret void }\n",
    );
    let mut calls = String::new();
    for (position, number) in numbers.iter().enumerate() {
        let name =
            format!("__cxx_global_var_init{}", if position == 0 { String::new() } else { format!(".{position}") });
        text += &format!("@object{number} = global i32 0\n");
        text += &format!(
            "define internal void @{name}() {{ call void @construct(ptr @object{number}, i32 {number})  ret void }}\n"
        );
        calls += &format!("call void @{name}()\n");
    }
    text + &format!("define internal void @_GLOBAL__sub_I_a.cpp() {{ {calls} ret void }}")
}

#[test]
fn only_new_objects_are_constructed() {
    let (program, notes) = (Program::new(&[&with_objects(&[1, 2])]), Notes::default());
    notes.attach(&program);
    assert_eq!((read(&program, "object2"), notes.take()), (2, vec![1, 2]));
    program.reload(0, &with_objects(&[3, 1, 2]));
    assert_eq!(notes.take(), [3]);
    program.reload(0, &with_objects(&[3, 4, 2]));
    assert_eq!(notes.take(), [4]);
    let again = program.replacement().module(&program.modules[0], program.file(&with_objects(&[3, 4, 2])));
    unsafe { again.reset("object2").commit() }.unwrap();
    assert_eq!((read(&program, "object2"), notes.take()), (2, vec![2]));
}

#[test]
fn an_exit_handler_runs_once_in_its_latest_version() {
    let version = |number| {
        format!(
            "declare void @note(i32)
             declare i32 @atexit(ptr)
             define internal void @bye() {{ call void @note(i32 {number})  ret void }}
             define i32 @arm() {{ %r = call i32 @atexit(ptr @bye)  ret i32 %r }}"
        )
    };
    let (program, notes) = (Program::new(&[&version(1)]), Notes::default());
    notes.attach(&program);
    run(&program, "arm");
    program.reload(0, &version(2));
    program.sweep();
    run(&program, "arm");
    assert_eq!(notes.take(), []);
    drop(program);
    assert_eq!(notes.take(), [2, 2]);
}
