//! Type tests, as modules come and go.

use std::fmt::Write;

use hotlink::{Engine, Form, Options, Thresholds, Tier};

use crate::harness::{address, engine, engine_with};

const TESTS: &str = include_str!("cfi/tests.ll");
const MEMBERS: &str = include_str!("cfi/members.ll");

/// Calls a `ptr ()`.
fn get(engine: &Engine, name: &str) -> usize {
    // SAFETY: it only returns an address.
    unsafe { engine.function::<fn() -> *const u8>(name).unwrap().call() }.unwrap() as usize
}

/// Calls an `i32 (ptr)`.
fn ask(engine: &Engine, name: &str, pointer: usize) -> i32 {
    // SAFETY: it uses the pointer only if that passes its test.
    unsafe { engine.function::<fn(*const u8) -> i32>(name).unwrap().call(pointer as *const u8) }.unwrap()
}

fn check_members(engine: &Engine) {
    let functions = ["increment", "another_name", "untyped"].map(|name| address(engine, name));
    let taken = ["get_double", "get_abs", "get_missing"].map(|name| get(engine, name));
    let table = address(engine, "table");
    assert_eq!(functions.map(|it| ask(engine, "is_unary", it)), [1, 1, 0]);
    assert_eq!(taken.map(|it| ask(engine, "is_unary", it)), [1, 1, 0]);
    assert_eq!([functions[0] + 1, table + 8].map(|it| ask(engine, "is_unary", it)), [0, 0]);
    assert_eq!([table, table + 8, table + 16].map(|it| ask(engine, "is_shape", it)), [0, 1, 0]);
    assert_eq!([table + 8, table, 0].map(|it| ask(engine, "call_second", it)), [11, -1, -1]);
    assert_eq!([address(engine, "relative"), 0].map(|it| ask(engine, "call_second_relative", it)), [20, -1]);
}

#[test]
fn addresses_may_be_taken_before_or_after_the_first_test() {
    for tier in [Tier::Fast, Tier::Counting, Tier::Optimised] {
        let options = || Options::new().tier(tier).thresholds(Thresholds { calls: 2, loop_turns: 2 });
        check_members(&engine_with(options(), &[TESTS, MEMBERS]));

        let engine = engine_with(options(), &[TESTS]);
        assert_eq!(ask(&engine, "is_unary", 0), 0);
        engine.add_text("members.ll", MEMBERS).unwrap();
        check_members(&engine);
    }
}

#[test]
fn a_removed_module_has_no_members() {
    let engine = engine(&[TESTS]);
    for _ in 0..3 {
        let module = engine.add_text("members.ll", MEMBERS).unwrap();
        check_members(&engine);
        let functions = [address(&engine, "increment"), get(&engine, "get_double"), get(&engine, "get_abs")];
        let table = address(&engine, "table");
        module.remove().unwrap();
        assert_eq!(functions.map(|it| ask(&engine, "is_unary", it)), [0, 0, 0]);
        assert_eq!(ask(&engine, "is_shape", table + 8), 0);
        // SAFETY: nothing is running, and the addresses are not used again.
        unsafe { engine.reclaim() };
    }
}

#[test]
fn a_function_has_the_types_of_the_definition_that_prevails() {
    let user = r#"
        declare !type !{i64 0, !"unary"} void @f()
        define ptr @get_f() { ret ptr @f }"#;
    let engine = engine(&[TESTS, user]);
    let f = get(&engine, "get_f");
    let types = || ["is_unary", "is_shape"].map(|test| ask(&engine, test, f));
    let add = |text| engine.add_text("f.ll", text).unwrap();
    assert_eq!(types(), [1, 0]);
    let weak = add(r#"define weak void @f() !type !{i64 0, !"shape"} { ret void }"#);
    assert_eq!(types(), [0, 1]);
    let untyped = add("define void @f() { ret void }");
    assert_eq!(types(), [1, 0]);
    untyped.remove().unwrap();
    assert_eq!(types(), [0, 1]);
    weak.remove().unwrap();
    assert_eq!(types(), [1, 0]);
}

#[test]
fn a_shared_table_outlasts_the_module_that_it_came_from() {
    let module = |name| {
        format!(
            r#"@table = linkonce_odr constant [2 x ptr] zeroinitializer, !type !{{i64 8, !"shape"}}
            define ptr @{name}() {{ ret ptr @table }}"#
        )
    };
    let engine = engine(&[TESTS]);
    let first = engine.add_text("first.ll", &module("first")).unwrap();
    engine.add_text("second.ll", &module("second")).unwrap();
    let table = get(&engine, "second");
    assert_eq!(ask(&engine, "is_shape", table + 8), 1);
    first.remove().unwrap();
    assert_eq!(ask(&engine, "is_shape", table + 8), 1);
}

fn with_local_type(name: &str) -> String {
    format!(
        "@{name} = constant i8 0, !type !0
        @{name}_other = constant i8 1, !type !2
        define i32 @is_{name}(ptr %p) {{
          %is = call i1 @llvm.type.test(ptr %p, metadata !1)
          %answer = zext i1 %is to i32
          ret i32 %answer
        }}
        !0 = !{{i64 0, !1}}
        !1 = distinct !{{}}
        !2 = !{{i64 0, !3}}
        !3 = distinct !{{}}"
    )
}

fn check_local_types(engine: &Engine) {
    let addresses = ["a", "a_other", "b"].map(|name| address(engine, name));
    assert_eq!(addresses.map(|it| ask(engine, "is_a", it)), [1, 0, 0]);
    assert_eq!(addresses.map(|it| ask(engine, "is_b", it)), [0, 0, 1]);
}

#[test]
fn a_distinct_node_is_a_type_of_its_module_alone() {
    check_local_types(&engine(&[&with_local_type("a"), &with_local_type("b")]));
}

#[test]
fn a_kcfi_call_reaches_a_function_of_its_type() {
    let engine = engine(&[r#"
        define i32 @seven() !kcfi_type !0 { ret i32 7 }
        define i32 @call(ptr %f) {
          %result = call i32 %f() [ "kcfi"(i32 -5) ]
          ret i32 %result
        }
        !0 = !{i32 -5}"#]);
    assert_eq!(ask(&engine, "call", address(&engine, "seven")), 7);
}

fn emit(text: &str, form: Form<'_>) -> hotlink::Result<String> {
    Engine::new().read_bytes("module.ll", text)?.emit(form)
}

#[test]
fn a_printed_module_keeps_its_types() {
    check_members(&engine(&[&emit(TESTS, Form::Read).unwrap(), &emit(MEMBERS, Form::Simplified).unwrap()]));
    let [a, b] = ["a", "b"].map(|name| emit(&with_local_type(name), Form::Read).unwrap());
    check_local_types(&engine(&[&a, &b]));
}

#[test]
fn a_test_is_stored_only_if_its_answer_does_not_matter() {
    let refusal = emit(TESTS, Form::Simplified).unwrap_err().to_string();
    assert!(refusal.contains("`is_unary`") && refusal.contains("storing a type test"), "{refusal}");
    let assumed = r#"
        define ptr @f(ptr %p) {
          %is = call i1 @llvm.type.test(ptr %p, metadata !"shape")
          call void @llvm.assume(i1 %is)
          %pair = call { ptr, i1 } @llvm.type.checked.load(ptr %p, i32 0, metadata !"shape")
          %unused = extractvalue { ptr, i1 } %pair, 1
          %entry = extractvalue { ptr, i1 } %pair, 0
          ret ptr %entry
        }"#;
    assert!(!emit(assumed, Form::Simplified).unwrap().contains("llvm.type"));
}

#[test]
fn a_member_stays_one_while_another_thread_grows_the_table() {
    const POINTS: usize = 500;
    let engine = engine(&[TESTS, MEMBERS]);
    let member = address(&engine, "table") + 8;
    // SAFETY: that is its type.
    let is_shape = unsafe { engine.function::<fn(*const u8) -> i32>("is_shape") }.unwrap();
    // SAFETY: it never uses the pointer.
    let is_shape = |pointer: usize| unsafe { is_shape.call(pointer as *const u8) }.unwrap() == 1;
    assert!(is_shape(member));
    let tables: Vec<usize> = std::thread::scope(|scope| {
        let adder = scope.spawn(|| {
            let tables = (0..20).map(|number| {
                let mut text = format!("@t{number} = constant [{POINTS} x i16] zeroinitializer");
                (0..POINTS).for_each(|point| write!(text, r#", !type !{{i64 {}, !"shape"}}"#, point * 2).unwrap());
                engine.add_text("table.ll", &text).unwrap();
                address(&engine, &format!("t{number}"))
            });
            tables.collect()
        });
        while !adder.is_finished() {
            assert!(is_shape(member) && !is_shape(member + 1));
        }
        adder.join().unwrap()
    });
    for table in tables {
        assert!((0..POINTS * 2).all(|offset| is_shape(table + offset) == (offset % 2 == 0)));
    }
}
