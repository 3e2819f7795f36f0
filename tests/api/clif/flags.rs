//! Cranelift's flags and calling conventions, and `optnone`.

use hotlink::ErrorKind;

use super::*;

#[test]
fn a_bad_flag_is_an_error() {
    assert!(matches!(JITBuilder::with_flags(&[("speed", "yes")], default_libcall_names()), Err(ModuleError::Flag(_))));
}

#[test]
fn flags_that_change_meaning_hold() {
    let mut module = JITModule::new(builder(&[("enable_nan_canonicalization", "true"), ("opt_level", "speed")]));
    let text = "
        function %f(i64) -> i64 {
        block0(v0: i64):
            v1 = bitcast.f64 v0
            v2 = fadd v1, v1
            v3 = bitcast.i64 v2
            return v3
        }";
    let id = add(&mut module, text);
    assert_eq!(call(&module, id, -1), Ok(0x7ff8 << 48));
}

#[test]
fn an_optnone_function_takes_the_fast_path() {
    let mut builder = builder(&[("opt_level", "speed")]);
    builder.tiers(false);
    let mut module = JITModule::new(builder);
    let ids = ["quick", "fast", "faster"].map(|name| add(&mut module, &adds(name, 1)));
    module.set_optnone(ids[0], true).unwrap();
    assert_eq!(ids.map(|id| call(&module, id, 1).unwrap()), [2; 3]);
    let statistics = module.engine().unwrap().statistics();
    assert_eq!((statistics.functions_compiled_fast, statistics.functions_compiled_optimised), (1, 2));
}

#[test]
fn without_tiers_one_can_be_pinned_only_before_the_first_call() {
    let mut module = new_module();
    let id = add(&mut module, &adds("f", 1));
    // SAFETY: there are no constructors.
    let symbol = unsafe { module.lookup(id) }.unwrap();
    symbol.pin_tier(hotlink::Tier::Fast).unwrap();
    assert_eq!((call(&module, id, 1), module.engine().unwrap().statistics().functions_compiled_fast), (Ok(2), 1));
    assert!(symbol.pin_tier(hotlink::Tier::Optimised).is_err());
    assert_eq!(call(&module, id, 1), Ok(2));
}

#[test]
fn a_back_end_for_another_machine_is_an_error() {
    let other = if cfg!(target_arch = "x86_64") { "aarch64-unknown-linux-gnu" } else { "x86_64-unknown-linux-gnu" };
    let flags = cranelift_codegen::settings::Flags::new(cranelift_codegen::settings::builder());
    let isa = cranelift_codegen::isa::lookup_by_name(other).unwrap().finish(flags).unwrap();
    let mut module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
    let id = declare(&mut module, "f", Linkage::Export);
    let error = module.define_function(id, &mut Context::for_function(parse(&adds("f", 1)))).unwrap_err();
    assert_eq!(engine_error(error).kind(), ErrorKind::Unsupported);
}

#[test]
fn tail_calls_do_not_grow_the_stack() {
    let mut module = new_module();
    for (name, other) in [("even", "u0:1"), ("odd", "u0:0")] {
        let text = format!(
            "function %{name}(i64) -> i64 tail {{
                fn0 = colocated {other}(i64) -> i64 tail
            block0(v0: i64):
                brif v0, block1, block2
            block1:
                v1 = iconst.i64 1
                v2 = isub v0, v1
                return_call fn0(v2)
            block2:
                v3 = iconst.i64 {}
                return v3
            }}",
            i64::from(name == "even")
        );
        define_as(&mut module, Linkage::Local, &text);
    }
    let entry = add(&mut module, &calls("is_even", "u0:0").replace("u0:0(i64) -> i64", "u0:0(i64) -> i64 tail"));
    assert_eq!(call(&module, entry, 5_000_000), Ok(1));
    assert_eq!(call(&module, FuncId::from_u32(0), 1).unwrap_err().kind(), ErrorKind::Mismatch);
}

/// The caller keeps a value in every register.
const PRESERVED: i64 = 12;

#[test]
fn the_first_call_of_a_preserve_all_function_changes_no_register() {
    let mut module = new_module();
    define_as(&mut module, Linkage::Local, "function %nothing() preserve_all {\nblock0:\nreturn\n}");
    let products: String = (1..=PRESERVED).map(|n| format!("v{n} = imul v{}, v0\n", n - 1)).collect();
    let sums: String = (1..=PRESERVED).map(|n| format!("v{} = iadd v{}, v{n}\n", 100 + n, 99 + n)).collect();
    let text = format!(
        "function %f(i64) -> i64 {{
            fn0 = u0:0() preserve_all
        block0(v0: i64):
            {products}
            call fn0()
            v100 = iconst.i64 0
            {sums}
            return v{}
        }}",
        100 + PRESERVED
    );
    let id = add(&mut module, &text);
    assert_eq!(call(&module, id, 2), Ok((4 << PRESERVED) - 4));
}
