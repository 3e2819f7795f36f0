//! CLIF functions move up a tier, inline and are inlined, and are invalidated.

use std::cell::RefCell;

use hotlink::{Cause, ErrorKind};

use super::*;

/// Sums what `callee` gives for each number from its argument down to 1.
fn sums(name: &str, callee: &str) -> String {
    format!(
        "function %{name}(i64) -> i64 {{
            fn0 = {callee}(i64) -> i64
        block0(v0: i64):
            v1 = iconst.i64 0
            jump block1(v0, v1)
        block1(v2: i64, v3: i64):
            v4 = call fn0(v2)
            v5 = iadd v3, v4
            v6 = iconst.i64 1
            v7 = isub v2, v6
            brif v7, block1(v7, v5), block2
        block2:
            return v5
        }}"
    )
}

fn redefine(module: &mut JITModule, id: FuncId, text: &str) {
    module.prepare_for_function_redefine(id).unwrap();
    module.define_function(id, &mut Context::for_function(parse(text))).unwrap();
    module.finalize_definitions().unwrap();
}

#[test]
fn a_function_counts_and_is_then_optimised() {
    let engine = engine_at(Tier::Counting);
    let mut module = tiered_module(&engine);
    add(&mut module, &adds("callee", 1));
    let caller = add(&mut module, &calls("caller", "u0:0"));
    assert_eq!((call(&module, caller, 1), explain(&engine, "caller").tier), (Ok(2), Tier::Counting));
    (0..4).for_each(|argument| assert_eq!(call(&module, caller, argument), Ok(argument + 1)));
    let Explanation { tier, cause, .. } = explain(&engine, "caller");
    assert_eq!((tier, cause), (Tier::Optimised, Cause::HotCalls));
    assert_eq!(inlined(&engine, "caller"), ["callee"]);
    for tier in [Tier::Fast, Tier::Optimised, Tier::Counting] {
        // SAFETY: there are no constructors.
        unsafe { module.lookup(caller) }.unwrap().pin_tier(tier).unwrap();
        assert_eq!((call(&module, caller, 1), explain(&engine, "caller").tier), (Ok(2), tier));
    }
}

#[test]
fn a_running_loop_of_a_file_moves_up() {
    let engine = engine_at(Tier::Counting);
    engine.add_text("loop.clif", &sums("sum", "%step")).unwrap();
    engine.add_text("step.clif", &adds("step", 1)).unwrap();
    assert_eq!(call_named(&engine, "sum", 100), Ok(5150));
    assert_eq!((explain(&engine, "sum").continuations, inlined(&engine, "sum")), (1, vec!["step".to_owned()]));
}

#[test]
fn clif_and_llvm_inline_each_other() {
    let llvm = "
        define ptr @next(ptr %word) {
          %next = getelementptr i64, ptr %word, i64 1
          ret ptr %next
        }

        declare ptr @bump(ptr)

        define i64 @outer(i64 %value) {
          %words = alloca [2 x i64]
          %second = getelementptr i64, ptr %words, i64 1
          store i64 %value, ptr %second
          %bumped = call ptr @bump(ptr %words)
          %result = load i64, ptr %bumped
          ret i64 %result
        }";
    let clif = "
        function %bump(i64) -> i64 {
            fn0 = u0:0(i64) -> i64
        block0(v0: i64):
            v1 = call fn0(v0)
            v2 = load.i64 v1
            v3 = iadd v2, v2
            store v3, v1
            return v1
        }";
    let engine = engine_at(Tier::Optimised);
    engine.add_text("words.ll", llvm).unwrap();
    let mut module = tiered_module(&engine);
    declare(&mut module, "next", Linkage::Import);
    let (bump, mut words) = (add(&mut module, clif), [0i64, 4]);
    call(&module, bump, words.as_mut_ptr().expose_provenance() as i64).unwrap();
    assert_eq!((words, inlined(&engine, "bump")), ([0, 8], vec!["next".to_owned()]));
    assert_eq!(call_named(&engine, "outer", 21), Ok(42));
    assert_eq!(inlined(&engine, "outer"), ["bump", "next"]);
    redefine(&mut module, bump, &adds("bump", 8));
    assert_eq!(call_named(&engine, "outer", 21), Ok(21));
}

#[test]
fn a_call_through_constant_data_is_inlined() {
    let text = "
        function %dispatch(i64) -> i64 {
            gv0 = symbol u1:0
            sig0 = (i64) -> i64
        block0(v0: i64):
            v1 = symbol_value.i64 gv0
            v2 = iconst.i64 8
            v3 = iadd v1, v2
            v4 = load.i64 v3
            v5 = load.i64 v1
            v6 = call_indirect sig0, v4(v5)
            return v6
        }";
    for writable in [false, true] {
        let engine = engine_at(Tier::Optimised);
        let mut module = tiered_module(&engine);
        let (method, mut description) = (add(&mut module, &adds("method", 2)), DataDescription::new());
        let table = module.declare_anonymous_data(writable, false).unwrap();
        description.define(40u128.to_le_bytes().into());
        let reference = module.declare_func_in_data(method, &mut description);
        description.write_function_addr(8, reference);
        module.define_data(table, &description).unwrap();
        let dispatch = add(&mut module, text);
        module.get_finalized_data(table);
        assert_eq!((call(&module, dispatch, 0), inlined(&engine, "dispatch").is_empty()), (Ok(42), writable));
    }
}

#[test]
fn an_inlined_thread_local_is_each_threads_own() {
    let engine = engine_at(Tier::Optimised);
    let mut module = tiered_module(&engine);
    let variable = module.declare_data("total", Linkage::Local, true, true).unwrap();
    define_word(&mut module, variable, 10);
    add(&mut module, &accumulates("accumulate", "tls u1:0"));
    engine.add_text("caller.clif", &calls("caller", "%accumulate")).unwrap();
    let twice = || [1, 2].map(|amount| call_named(&engine, "caller", amount).unwrap());
    assert_eq!([twice(), std::thread::scope(|scope| scope.spawn(twice).join().unwrap())], [[11, 13]; 2]);
    assert_eq!(inlined(&engine, "caller"), ["accumulate"]);
}

#[test]
fn a_change_invalidates_only_what_inlined_it() {
    let engine = engine_at(Tier::Optimised);
    let mut module = tiered_module(&engine);
    let [changing, _] = ["changing", "steady"].map(|name| add(&mut module, &adds(name, 1)));
    let [middle, other, outer] = [("middle", "u0:0"), ("other", "u0:1"), ("outer", "u0:2")]
        .map(|(name, callee)| add(&mut module, &calls(name, callee)));
    assert_eq!([middle, other, outer].map(|id| call(&module, id, 0).unwrap()), [1; 3]);
    let untouched = module.get_function_code(other).unwrap();
    for amount in 2..10 {
        redefine(&mut module, changing, &adds("changing", amount));
        assert_eq!([outer, middle, other].map(|id| call(&module, id, 0).unwrap()), [amount, amount, 1]);
    }
    assert_eq!(module.get_function_code(other), Ok(untouched));
    module.free_function(FuncId::from_u32(1)).unwrap();
    assert_eq!(call(&module, other, 0).unwrap_err().kind(), ErrorKind::Undefined);
}

thread_local!(static MODULE: RefCell<Option<JITModule>> = const { RefCell::new(None) });

extern "C-unwind" fn redefine_halfway(left: i64) -> i64 {
    if left == 50 {
        MODULE.with_borrow_mut(|module| redefine(module.as_mut().unwrap(), FuncId::from_u32(1), &adds("step", 1000)));
    }
    left
}

#[test]
fn a_running_loop_sees_a_redefinition() {
    let turn = "
        function %turn(i64) -> i64 {
            fn0 = u0:0(i64) -> i64
            fn1 = u0:1(i64) -> i64
        block0(v0: i64):
            v1 = call fn0(v0)
            v2 = call fn1(v1)
            return v2
        }";
    for tier in [Tier::Counting, Tier::Optimised] {
        let (engine, mut builder) = (engine_at(tier), builder(&[]));
        builder.tiers(true).symbol("host", redefine_halfway as *const u8);
        let mut module = JITModule::in_library(builder, &engine).unwrap();
        declare(&mut module, "host", Linkage::Import);
        let [.., sum] = [&adds("step", 0), turn, &sums("sum", "u0:2")].map(|text| add(&mut module, text));
        assert_eq!(call(&module, sum, 40), Ok(820));
        assert_eq!(inlined(&engine, "sum"), ["step", "turn"]);
        let address = module.get_finalized_function(sum);
        MODULE.set(Some(module));
        assert_eq!(call_raw(address, 100), 5050 + 50 * 1000);
        MODULE.take();
    }
}

#[test]
fn what_cannot_be_lifted_is_compiled_once_and_called() {
    let with = |line: &str| format!("function %callee(i64) -> i64 {{\nblock0(v0: i64):\n{line}\nreturn v0\n}}");
    let stack_map = "
        function %callee(i64) -> i64 {
            ss0 = explicit_slot 8
            fn0 = u0:0(i64) -> i64
        block0(v0: i64):
            v1 = call fn0(v0), stack_map=[i64 @ ss0+0]
            return v1
        }";
    for text in [stack_map, &with("v1 = get_frame_pointer.i64"), &with("v1 = select_spectre_guard v0, v0, v0")] {
        let engine = engine_at(Tier::Counting);
        let mut module = tiered_module(&engine);
        let [.., caller] = [&adds("same", 0), text, &calls("caller", "u0:1")].map(|text| add(&mut module, text));
        assert_eq!((call(&module, caller, 7), explain(&engine, "callee").tier), (Ok(7), Tier::Optimised));
        (0..4).for_each(|argument| assert_eq!(call(&module, caller, argument), Ok(argument)));
        assert_eq!((explain(&engine, "caller").tier, inlined(&engine, "caller")), (Tier::Optimised, Vec::new()));
    }
}

#[test]
fn an_optnone_function_is_not_inlined() {
    let engine = engine_at(Tier::Optimised);
    let mut module = tiered_module(&engine);
    let [callee, caller] = [adds("callee", 1), calls("caller", "u0:0")].map(|text| add(&mut module, &text));
    module.set_optnone(callee, true).unwrap();
    assert_eq!((call(&module, caller, 1), explain(&engine, "callee").tier), (Ok(2), Tier::Fast));
    assert!(inlined(&engine, "caller").is_empty());
}

#[test]
fn a_body_that_is_made_on_demand_is_inlined_only_once_it_exists() {
    let engine = engine_at(Tier::Optimised);
    let mut module = tiered_module(&engine);
    let lazy = declare(&mut module, "lazy", Linkage::Local);
    let generate = |_: &mut JITModule, context: &mut Context| {
        context.func = parse(&adds("lazy", 1));
        Ok(())
    };
    module.define_function_lazily(lazy, generate).unwrap();
    for (name, expected) in [("early", &[][..]), ("late", &["lazy"])] {
        let caller = add(&mut module, &calls(name, "u0:0"));
        assert_eq!(call(&module, caller, 1), Ok(2));
        assert_eq!(inlined(&engine, name), expected);
    }
}

#[test]
fn a_worker_never_publishes_a_body_that_was_redefined_meanwhile() {
    let engine = Engine::with_options(Options::new().thresholds(Thresholds { calls: 2, loop_turns: 2 }));
    let (mut module, mut random) = (tiered_module(&engine), fastrand::Rng::with_seed(0));
    let step = add(&mut module, &adds("step", 0));
    for round in 1..100 {
        let sum = add(&mut module, &sums(&format!("sum{round}"), "u0:0"));
        for amount in [round, -round, 2 * round] {
            redefine(&mut module, step, &adds("step", amount));
            for _ in 0..1 << random.u32(..9) {
                assert_eq!(call(&module, sum, 10), Ok(55 + 10 * amount));
            }
        }
    }
}

#[test]
fn an_undefined_name_in_dead_code_does_no_harm() {
    let text = "
        function %f(i64) -> i64 {
            gv0 = symbol u1:0
        block0(v0: i64):
            v1 = iconst.i8 0
            v2 = symbol_value.i64 gv0
            v3 = select v1, v2, v0
            return v3
        }";
    let engine = engine_at(Tier::Counting);
    let mut module = tiered_module(&engine);
    module.declare_data("nowhere", Linkage::Import, true, false).unwrap();
    let id = add(&mut module, text);
    assert_eq!(call(&module, id, 3), Ok(3));
}

#[test]
fn vectors_pass_between_lifted_code_and_cranelifts() {
    let callee = "
        function %callee(f64, i64x2, i8 sext, i64x2) -> i64x2 {
        block0(v0: f64, v1: i64x2, v2: i8, v3: i64x2):
            v4 = ishl v1, v2
            v5 = isub v4, v3
            return v5
        }";
    let caller = "
        function %caller(i64) -> i64 {
            fn0 = u0:0(f64, i64x2, i8 sext, i64x2) -> i64x2
        block0(v0: i64):
            v1 = f64const 0.0
            v2 = splat.i64x2 v0
            v3 = iconst.i8 2
            v4 = vconst.i64x2 [1 2]
            v5 = call fn0(v1, v2, v3, v4)
            v6 = extractlane v5, 1
            return v6
        }";
    for unlifted in [0, 1] {
        let engine = engine_at(Tier::Counting);
        let mut module = tiered_module(&engine);
        let ids = [callee, caller].map(|text| add(&mut module, text));
        module.set_optnone(ids[unlifted], true).unwrap();
        (0..5).for_each(|argument| assert_eq!(call(&module, ids[1], argument), Ok(4 * argument - 2)));
    }
}
