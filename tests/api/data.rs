//! Variables: when they are laid out, and what their initial values can refer to.

use std::ffi::c_void;

use hotlink::Engine;

use crate::harness::{address, engine, read, run};

fn pointer_in(engine: &Engine, name: &str) -> usize {
    unsafe { *engine.lookup(name).unwrap().address().cast() }
}

#[test]
fn a_variable_is_initialised_when_it_is_first_referenced() {
    let engine = engine(&["
        @unused = global ptr @missing
        @missing = external global i32
        @used = global i32 3
        define i32 @get() {
          %r = load i32, ptr @used
          ret i32 %r
        }"]);
    address(&engine, "get");
    assert_eq!(engine.statistics().variables_initialised, 0);
    assert_eq!((run(&engine, "get"), engine.statistics().variables_initialised), (3, 1));
}

#[test]
fn variables_refer_to_each_other_in_cycles() {
    let engine = engine(&[
        "@a = global ptr @b\n@b = external global ptr\n@own = constant ptr @own",
        "@b = constant ptr @a\n@a = external global ptr",
    ]);
    assert_eq!(pointer_in(&engine, "a"), address(&engine, "b"));
    assert_eq!(pointer_in(&engine, "b"), address(&engine, "a"));
    assert_eq!(pointer_in(&engine, "own"), address(&engine, "own"));
}

#[test]
fn a_long_list_needs_no_deep_stack() {
    let links: String = (0..20_000).map(|n| format!("@n{n} = global ptr @n{}\n", (n + 1) % 20_000)).collect();
    let engine = engine(&[&links]);
    assert_eq!(pointer_in(&engine, "n19999"), address(&engine, "n0"));
}

#[test]
fn a_function_in_a_table_is_not_compiled_and_has_one_address() {
    let engine = engine(&["
        @table = constant ptr @f
        define ptr @f() { ret ptr @f }"]);
    let stored = pointer_in(&engine, "table");
    assert_eq!(engine.statistics().functions_decoded, 0);
    let own = unsafe { engine.function::<fn() -> *const c_void>("f").unwrap().call() }.unwrap();
    assert_eq!([own.addr(), address(&engine, "f")], [stored; 2]);
}

#[test]
fn relative_constants_reach_data_and_far_functions() {
    let engine = engine(&["
        @value = constant i32 -6
        declare i32 @abs(i32)
        @table = constant [2 x i32] [
          i32 trunc (i64 sub (i64 ptrtoint (ptr @value to i64), i64 ptrtoint (ptr @table to i64)) to i32),
          i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @abs to i64),
                              i64 ptrtoint (ptr @table to i64)) to i32)
        ]
        declare ptr @llvm.load.relative.i32(ptr, i32)
        define i32 @both() {
          %place = call ptr @llvm.load.relative.i32(ptr @table, i32 0)
          %function = call ptr @llvm.load.relative.i32(ptr @table, i32 4)
          %value = load i32, ptr %place
          %r = call i32 %function(i32 %value)
          ret i32 %r
        }"]);
    assert_eq!(run(&engine, "both"), 6);
}

#[test]
fn variables_are_aligned_and_distinct() {
    let engine = engine(&["
        @empty = global {} zeroinitializer
        @also_empty = global {} zeroinitializer
        @page = global i32 8, align 65536"]);
    assert_ne!(address(&engine, "empty"), address(&engine, "also_empty"));
    assert_eq!((address(&engine, "page") % 65536, read(&engine, "page")), (0, 8));
}

#[test]
fn each_thread_has_its_own_thread_local() {
    let engine = engine(&[
        "@count = thread_local global i32 5",
        "@count = external thread_local global i32
        define i32 @next() {
          %old = atomicrmw add ptr @count, i32 1 monotonic
          ret i32 %old
        }",
    ]);
    let count_once = || assert_eq!([run(&engine, "next"), read(&engine, "count")], [5, 6]);
    count_once();
    std::thread::scope(|scope| drop(scope.spawn(count_once)));
}

#[test]
fn a_thread_local_of_the_host_serves_other_threads_than_the_one_that_found_it() {
    let engine = engine(&["
        @errno = external thread_local global i32
        declare ptr @__errno_location()
        define i32 @agrees() {
          %native = call ptr @__errno_location()
          %same = icmp eq ptr %native, @errno
          %r = zext i1 %same to i32
          ret i32 %r
        }"]);
    assert!(engine.contains("errno").unwrap());
    std::thread::scope(|scope| drop(scope.spawn(|| assert_eq!(run(&engine, "agrees"), 1))));
    assert_eq!(run(&engine, "agrees"), 1);
}
