//! What an edit has compiled again, and what it must not leave as it was.

use hotlink::{Options, Supplied, Tier};

use super::{Memory, PROGRAM, RESULT, call, eager_tiers, run};
use crate::harness::engine_with;

/// Runs `modules`, and then again with `from` replaced by `to`. Gives the new result and what was compiled for it.
#[track_caller]
fn edit(tier: Tier, modules: &[&str], from: &str, to: &str) -> (i64, Vec<String>) {
    let store = Memory::default();
    run(store.options().tier(tier), modules);
    let edited: Vec<_> = modules.iter().map(|text| text.replace(from, to)).collect();
    assert_ne!(edited, modules);
    let [first, second] = [(); 2].map(|()| run(store.options().tier(tier), &edited));
    assert_eq!([first.result, second.result], [run(eager_tiers(), &edited).result; 2]);
    assert_eq!(second.statistics.functions_compiled(), 0);
    (first.result, first.compiled)
}

#[test]
fn only_the_edited_function_and_those_that_inlined_it_are_compiled() {
    let compiled = |from, to| edit(Tier::Counting, PROGRAM, from, to).1;
    assert_eq!(compiled("%partial, 5", "%partial, 6"), ["step"]);
    assert_eq!(compiled("ret i64 %length", "ret i64 7"), ["once"]);
    assert_eq!(edit(Tier::Optimised, PROGRAM, "mul i64 %x", "add i64 %x").1, ["run"]);
    assert_eq!(edit(Tier::Optimised, PROGRAM, "constant i64 3", "constant i64 4").1, ["run"]);
}

#[test]
fn renumbering_and_renaming_compile_nothing() {
    let first = r#"
        @.other = private constant [2 x i8] c"x\00"
        define { i8, [3 x i16] } @new(float %x) { ret { i8, [3 x i16] } zeroinitializer }
        @.str = private"#;
    assert_eq!(edit(Tier::Counting, PROGRAM, "@.str = private", first), (RESULT, vec![]));
    assert_eq!(edit(Tier::Counting, PROGRAM, "@.str", "@.str.1"), (RESULT, vec![]));
    assert_eq!(edit(Tier::Counting, PROGRAM, "hello", r"hell\00"), (RESULT - 1, vec![]));
}

#[test]
fn always_inline_callees_and_label_tables_count() {
    let module = "
        @labels = internal constant [2 x ptr] [ptr blockaddress(@run, %a), ptr blockaddress(@run, %b)]

        define internal i64 @inner() alwaysinline { ret i64 10 }

        define internal i64 @outer() alwaysinline {
          %x = call i64 @inner()
          ret i64 %x
        }

        define i64 @run(i64 %n) {
          %index = and i64 %n, 1
          %slot = getelementptr [2 x ptr], ptr @labels, i64 0, i64 %index
          %label = load ptr, ptr %slot
          indirectbr ptr %label, [label %a, label %b]
        a:
          %x = call i64 @outer()
          ret i64 %x
        b:
          ret i64 2
        }";
    let swapped = "%b), ptr blockaddress(@run, %a)";
    for tier in [Tier::Fast, Tier::Optimised] {
        assert_eq!(edit(tier, &[module], "ret i64 10", "ret i64 11").0, 11);
        assert_eq!(edit(tier, &[module], "%a), ptr blockaddress(@run, %b)", swapped).0, 2);
    }
}

#[test]
fn two_bodies_that_shared_a_variable_may_cease_to() {
    let module = "
        @a = internal global i64 1
        @b = internal global i64 2

        define internal i64 @get() {
          %x = load i64, ptr @a
          ret i64 %x
        }

        define i64 @run(i64 %n) {
          store i64 %n, ptr @a
          %x = call i64 @get()
          ret i64 %x
        }";
    assert_eq!(edit(Tier::Optimised, &[module], "load i64, ptr @a", "load i64, ptr @b").0, 2);
}

#[test]
fn a_library_function_may_cease_to_be_one() {
    let module = r#"
        @text = private constant [4 x i8] c"abc\00"
        declare i64 @strlen(ptr)

        define i64 @run(i64 %n) {
          %length = call i64 @strlen(ptr @text)
          ret i64 %length
        }"#;
    let other = "define i64 @unused(ptr %text) { ret i64 9 }";
    assert_eq!(edit(Tier::Optimised, &[module, other], "@unused", "@strlen").0, 9);
}

#[test]
fn what_an_inlined_body_refers_to_need_not_exist() {
    let caller = "
        declare i64 @get()

        define i64 @run(i64 %n) {
          %is_zero = icmp eq i64 %n, 0
          br i1 %is_zero, label %rare, label %usual
        rare:
          %x = call i64 @get()
          ret i64 %x
        usual:
          ret i64 %n
        }";
    let callee = "
        @variable = external global i64

        define i64 @get() {
          %x = load i64, ptr @variable
          ret i64 %x
        }";
    let store = Memory::default();
    let options = || -> Options { store.options().tier(Tier::Optimised) };
    run(options(), &[caller, callee, "@variable = global i64 1"]);
    assert_eq!(run(options(), &[caller, callee]).result, 100);
    let engine = engine_with(options(), &[caller, callee]);
    engine.add_generator(|_, _| -> hotlink::Result<Supplied> { panic!("nothing needs a name") });
    assert_eq!(call(&engine).unwrap(), 100);
}

#[test]
fn cached_code_has_the_lines_of_the_new_file() {
    let module = r#"
        declare ptr @llvm.returnaddress(i32)

        define i64 @caller() noinline optnone {
          %address = call ptr @llvm.returnaddress(i32 0)
          %number = ptrtoint ptr %address to i64
          ret i64 %number
        }

        define i64 @run(i64 %n) !dbg !1 {
          %address = call i64 @caller(), !dbg !2
          ret i64 %address, !dbg !3
        }

        !1 = distinct !DISubprogram(name: "run", line: 3)
        !2 = !DILocation(line: LINE, scope: !1)
        !3 = !DILocation(line: 90, scope: !1)"#;
    let store = Memory::default();
    for (line, compiled) in [(5, 2), (17, 0)] {
        let engine = engine_with(store.options(), &[module.replace("LINE", &line.to_string())]);
        let address = call(&engine).unwrap() as usize;
        // SAFETY: nothing is reclaimed.
        let location = unsafe { engine.locate(address - 1) }.unwrap();
        assert_eq!((location.line(), engine.statistics().functions_compiled()), (Some(line), compiled));
    }
}
