//! What is inlined and folded, and that it keeps its meaning.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hotlink::{Supplied, Tier};

use super::{counting, engine, inlined, symbol, warm_up};
use crate::harness::{calling, optimising, returning, run};

const NOTHING: [&str; 0] = [];

#[test]
fn layers_collapse_and_the_callees_are_never_compiled() {
    let engine = engine(optimising(), &[&calling("a", "b"), &calling("b", "c"), &returning("c", 7)]);
    assert_eq!(run(&engine, "a"), 7);
    assert_eq!(inlined(&engine, "a"), ["b", "c"]);
    assert_eq!(engine.statistics().functions_compiled(), 1);
}

#[test]
fn a_callee_is_decoded_once_for_all_its_callers() {
    let engine = engine(optimising(), &[&calling("a", "c"), &calling("b", "c"), &returning("c", 7)]);
    assert_eq!(["a", "b"].map(|name| run(&engine, name)), [7, 7]);
    assert_eq!(engine.statistics().functions_decoded, 3);
}

#[test]
fn an_imported_body_keeps_its_own_locals() {
    let caller = "
        @count = internal global i32 100
        @own = internal thread_local global i32 2000
        declare i32 @next()
        define i32 @a() {
          %theirs = call i32 @next()
          %count = load i32, ptr @count
          %own = load i32, ptr @own
          %ours = add i32 %count, %own
          %r = add i32 %theirs, %ours
          ret i32 %r
        }";
    let callee = "
        @count = internal global i32 0
        @own = internal thread_local global i32 1
        define i32 @next() {
          %count = load i32, ptr @count
          %step = load i32, ptr @own
          %r = add i32 %count, %step
          store i32 %r, ptr @count
          ret i32 %r
        }";
    let engine = engine(optimising(), &[caller, callee]);
    assert_eq!(["a", "next", "a"].map(|name| run(&engine, name)), [2101, 2, 2103]);
    assert_eq!(inlined(&engine, "a"), ["next"]);
}

#[test]
fn an_imported_body_looks_names_up_in_its_own_library() {
    let engine = engine(optimising(), &[&calling("a", "b"), &returning("c", 1)]);
    let other = engine.new_library("other").unwrap();
    other.add_text("b.ll", &calling("b", "c")).unwrap();
    other.add_text("c.ll", "define hidden i32 @c() noinline { ret i32 2 }").unwrap();
    engine.set_search_order(&[&other]).unwrap();
    assert_eq!(run(&engine, "a"), 2);
    assert_eq!(inlined(&engine, "a"), ["b"]);
}

#[test]
fn only_the_definition_that_prevails_is_inlined() {
    for linkage in ["weak", "linkonce", "linkonce_odr", "available_externally"] {
        let own =
            format!("define {linkage} i32 @b() {{ ret i32 1 }}\ndefine i32 @a() {{ %r = call i32 @b() ret i32 %r }}");
        let engine = engine(optimising(), &[&own, &returning("b", 2)]);
        assert_eq!(run(&engine, "a"), 2, "{linkage}");
        assert_eq!(inlined(&engine, "a"), ["b"]);
    }
}

#[test]
fn aliases_are_followed() {
    let callee = "@b = alias i32 (), ptr @c\ndefine internal i32 @c() { ret i32 7 }";
    let engine = engine(optimising(), &[&calling("a", "b"), callee]);
    assert_eq!(run(&engine, "a"), 7);
    assert_eq!(inlined(&engine, "a"), ["c"]);
}

#[test]
fn attributes_forbid_inlining() {
    let cases = [("", "noinline"), ("", "noinline optnone"), ("noinline optnone", ""), ("", "strictfp")];
    for (of_caller, of_callee) in cases {
        let caller = calling("a", "b").replace("@a()", &format!("@a() {of_caller}"));
        let engine = engine(optimising(), &[&caller, &format!("define i32 @b() {of_callee} {{ ret i32 7 }}")]);
        assert_eq!(run(&engine, "a"), 7);
        assert_eq!(inlined(&engine, "a"), NOTHING, "{of_caller}, {of_callee}");
    }
}

#[test]
fn a_function_that_is_pinned_to_the_fast_tier_is_called() {
    let engine = engine(optimising(), &[&calling("a", "b"), &returning("b", 7)]);
    assert_eq!(run(&engine, "a"), 7);
    let callee = symbol(&engine, "b");
    callee.pin_tier(Tier::Fast).unwrap();
    assert_eq!(run(&engine, "a"), 7);
    assert_eq!(inlined(&engine, "a"), NOTHING);
}

#[test]
fn looking_at_a_callee_runs_no_generator() {
    let caller = "
        @never = global i1 false
        declare i32 @b()
        declare i32 @c()
        declare i32 @d()
        define i32 @a() {
          %wanted = load i1, ptr @never
          br i1 %wanted, label %call, label %skip
        call:
          %b = call i32 @b()
          %c = call i32 @c()
          %d = call i32 @d()
          ret i32 %b
        skip:
          ret i32 7
        }";
    let through_data = "
        @table = global ptr @generated
        declare i32 @generated()
        define i32 @c() { %r = load i32, ptr @table ret i32 %r }";
    let engine = engine(optimising(), &[caller, &calling("b", "generated"), through_data, &calling("d", "a")]);
    // So `d` calls `__wrap_a`, which nothing defines.
    engine.wrap("a");
    let asked = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&asked);
    engine.add_generator(move |_, _| {
        flag.store(true, Relaxed);
        Ok(Supplied::Nothing)
    });
    assert_eq!(run(&engine, "a"), 7);
    assert!(!asked.load(Relaxed));
}

#[test]
fn a_callee_that_cannot_be_linked_harms_no_caller() {
    let caller = "
        @never = global i1 false
        declare i32 @b()
        define i32 @a() {
          %wanted = load i1, ptr @never
          br i1 %wanted, label %call, label %skip
        call:
          %r = call i32 @b()
          ret i32 %r
        skip:
          ret i32 7
        }";
    let undefined = "@missing = external global i32\ndefine i32 @b() { %r = load i32, ptr @missing ret i32 %r }";
    let unsupported = "define i32 @b() { %r = call i32 asm \"no such instruction\", \"=r\"() ret i32 %r }";
    for callee in [undefined, unsupported] {
        assert_eq!(run(engine(optimising(), &[caller, callee]).main(), "a"), 7);
    }
}

#[test]
fn a_block_that_never_ran_inlines_nothing() {
    let caller = "
        @never = global i1 false
        declare i32 @rare()
        declare i32 @usual()
        define i32 @a() {
          %is_rare = load i1, ptr @never
          br i1 %is_rare, label %rare, label %usual
        rare:
          %r = call i32 @rare()
          ret i32 %r
        usual:
          %u = call i32 @usual()
          ret i32 %u
        }";
    let engine = engine(counting(), &[caller, &returning("rare", 1), &returning("usual", 2)]);
    assert_eq!(warm_up(&engine, "a"), 2);
    assert_eq!(inlined(&engine, "a"), ["usual"]);
}

#[test]
fn a_call_through_another_modules_vtable_becomes_direct() {
    let caller = "
        @vtable = external constant [2 x ptr]
        define i32 @a() {
          %method = load ptr, ptr getelementptr (i8, ptr @vtable, i64 8)
          %r = call i32 %method()
          ret i32 %r
        }";
    let class = "
        @vtable = constant [2 x ptr] [ptr null, ptr @method]
        define internal i32 @method() { ret i32 7 }";
    let engine = engine(optimising(), &[caller, class]);
    assert_eq!(run(&engine, "a"), 7);
    assert_eq!(inlined(&engine, "a"), ["method"]);
}

#[test]
fn the_usual_target_of_an_indirect_call_is_inlined_behind_a_guard() {
    let caller = "
        @target = external global ptr
        define i32 @a() {
          %target = load ptr, ptr @target
          %r = call i32 %target()
          ret i32 %r
        }";
    let targets = "
        @target = global ptr @first
        define internal i32 @first() { ret i32 1 }
        define internal i32 @second() { ret i32 2 }
        define i32 @switch() { store ptr @second, ptr @target ret i32 0 }";
    for sealed in [false, true] {
        let engine = engine(counting().sealed(sealed), &[caller, targets]);
        assert_eq!(warm_up(&engine, "a"), 1);
        assert_eq!(inlined(&engine, "a"), ["first"]);
        run(&engine, "switch");
        assert_eq!(run(&engine, "a"), 2);
    }
}

#[test]
fn a_module_that_defines_sqrt_gets_its_own() {
    let caller = "
        @four = global double 4.0
        declare double @sqrt(double)
        define i32 @a() {
          %x = load double, ptr @four
          %root = call double @sqrt(double %x)
          %r = fptosi double %root to i32
          ret i32 %r
        }";
    let engine = engine(optimising(), &[caller]);
    assert_eq!(run(&engine, "a"), 2);
    engine.add_text("own.ll", "define double @sqrt(double %x) noinline { ret double 9.0 }").unwrap();
    assert_eq!(run(&engine, "a"), 9);
}

#[test]
fn growth_is_bounded() {
    let mut text =
        String::from("@sink = global i32 0\ndefine i32 @f0() { store volatile i32 1, ptr @sink ret i32 1 }\n");
    for level in 1..200 {
        let call = format!("call i32 @f{}()", level - 1);
        text += &format!("define i32 @f{level}() {{ {call} {call} ret i32 1 }}\n");
    }
    text += "define i32 @a() {
          %skips = load volatile i1, ptr @sink
          br i1 %skips, label %call, label %skip
        call:
          call i32 @f199()
          br label %skip
        skip:
          ret i32 7
        }";
    let engine = engine(optimising(), &[&text]);
    assert_eq!(run(&engine, "a"), 7);
    assert!(engine.statistics().code_bytes < 64 << 10);
}
