//! A module among others: LLVM's, other front ends', cranelift-jit's, and native code that unwinds.

use hotlink::{Engine, ErrorKind};

use super::*;

fn module_in(library: &hotlink::Library) -> JITModule {
    JITModule::in_library(builder(&[]), library).unwrap()
}

#[test]
fn clif_and_llvm_call_each_other_and_share_data() {
    let engine = Engine::new();
    let llvm = "
        @theirs = global i64 100
        @ours = external global i64
        declare i64 @add_to_theirs(i64)
        define i64 @both(i64 %x) {
          %a = call i64 @add_to_theirs(i64 %x)
          %b = load i64, ptr @ours
          %sum = add i64 %a, %b
          ret i64 %sum
        }";
    engine.add_text("both.ll", llvm).unwrap();
    let mut module = module_in(&engine);
    declare(&mut module, "both", Linkage::Import);
    module.declare_data("theirs", Linkage::Import, true, false).unwrap();
    let ours = module.declare_data("ours", Linkage::Export, false, false).unwrap();
    define_word(&mut module, ours, 20);
    add(&mut module, &accumulates("add_to_theirs", "u1:0"));
    let id = add(&mut module, &calls("outer", "u0:0"));
    assert_eq!((call(&module, id, 3), call_named(&engine, "outer", 1)), (Ok(123), Ok(124)));
}

#[test]
fn linkage_decides_who_sees_a_function() {
    let engine = Engine::new();
    let outside = engine.new_library("outside").unwrap();
    outside.set_search_order(&[&engine]).unwrap();
    let mut module = module_in(&engine);
    let cases = [
        ("local", Linkage::Local, [false, false]),
        ("hidden", Linkage::Hidden, [true, false]),
        ("preemptible", Linkage::Preemptible, [true, true]),
        ("export", Linkage::Export, [true, true]),
    ];
    for (name, linkage, seen) in cases {
        define_as(&mut module, linkage, &adds(name, 1));
        module.finalize_definitions().unwrap();
        assert_eq!([&*engine, &outside].map(|library| library.contains(name).unwrap()), seen, "{name}");
    }
}

#[test]
fn a_preemptible_function_returns_when_its_rival_goes() {
    let engine = Engine::new();
    let mut module = module_in(&engine);
    let id = define_as(&mut module, Linkage::Preemptible, &adds("f", 1));
    module.finalize_definitions().unwrap();
    assert_eq!(call(&module, id, 5), Ok(6));
    let rival = engine.define_function::<fn(i64) -> i64>("f", negate).unwrap();
    assert_eq!(call(&module, id, 5), Ok(-5));
    rival.remove().unwrap();
    assert_eq!(call(&module, id, 5), Ok(6));
}

#[test]
fn a_name_of_another_module_is_a_duplicate_until_that_is_freed() {
    let engine = Engine::new();
    let (mut first, mut second) = (module_in(&engine), module_in(&engine));
    add(&mut first, &adds("f", 1));
    define_as(&mut second, Linkage::Export, &adds("f", 2));
    assert!(matches!(second.finalize_definitions(), Err(ModuleError::DuplicateDefinition(name)) if name == "f"));
    assert_eq!(call_named(&engine, "f", 0), Ok(1));
    // SAFETY: nothing of it is used again.
    unsafe { first.free_memory() };
    add(&mut second, &adds("f", 2));
    assert_eq!(call_named(&engine, "f", 0), Ok(2));
}

#[test]
fn a_module_that_outlives_its_engine_gives_errors() {
    let engine = Engine::new();
    let mut module = module_in(&engine);
    let id = add(&mut module, &adds("f", 1));
    drop(engine);
    assert_eq!(call(&module, id, 0).unwrap_err().kind(), ErrorKind::Removed);
    define_as(&mut module, Linkage::Export, &adds("g", 1));
    assert_eq!(engine_error(module.finalize_definitions().unwrap_err()).kind(), ErrorKind::Removed);
}

#[test]
fn a_module_of_cranelift_jit_links_in() {
    let mut theirs = cranelift_jit::JITModule::new(cranelift_jit::JITBuilder::new(default_libcall_names()).unwrap());
    define_as(&mut theirs, Linkage::Export, &adds("exported", 1));
    define_as(&mut theirs, Linkage::Local, &adds("local", 1));
    let variable = theirs.declare_data("total", Linkage::Export, true, false).unwrap();
    define_word(&mut theirs, variable, 40);

    let engine = Engine::new();
    let handle = engine.link_cranelift_jit(&mut theirs).unwrap();
    engine.add_text("user.clif", &(calls("f", "%exported") + &accumulates("g", "%total"))).unwrap();
    assert_eq!((call_named(&engine, "f", 1), call_named(&engine, "g", 2)), (Ok(2), Ok(42)));
    assert_eq!(engine.contains("local"), Ok(false));
    // SAFETY: nothing is called.
    assert_eq!(unsafe { engine.function::<fn()>("exported") }.unwrap_err().kind(), ErrorKind::Mismatch);
    handle.remove().unwrap();
    assert_eq!(call_named(&engine, "f", 1).unwrap_err().kind(), ErrorKind::Undefined);
}

#[test]
fn a_rust_panic_passes_through_clif_frames() {
    extern "C-unwind" fn fail(x: i64) -> i64 {
        std::panic::resume_unwind(Box::new(x))
    }
    let mut settings = builder(&[]);
    settings.symbol("fail", fail as *const u8);
    let mut module = JITModule::new(settings);
    declare(&mut module, "fail", Linkage::Import);
    add(&mut module, &calls("inner", "u0:0"));
    let outer = add(&mut module, &calls("outer", "u0:1"));
    let address = module.get_finalized_function(outer);
    for x in [1, 2] {
        assert_eq!(std::panic::catch_unwind(|| call_raw(address, x)).unwrap_err().downcast_ref(), Some(&x));
    }
}

#[test]
fn a_cxx_exception_passes_through_clif_frames() {
    let llvm = "
        @_ZTIl = external constant ptr
        declare ptr @__cxa_allocate_exception(i64)
        declare void @__cxa_throw(ptr, ptr, ptr)
        declare ptr @__cxa_begin_catch(ptr)
        declare void @__cxa_end_catch()
        declare i32 @__gxx_personality_v0(...)
        declare i64 @between(i64)

        define i64 @throws(i64 %x) {
          %exception = call ptr @__cxa_allocate_exception(i64 8)
          store i64 %x, ptr %exception
          call void @__cxa_throw(ptr %exception, ptr @_ZTIl, ptr null)
          unreachable
        }

        define i64 @catches(i64 %x) personality ptr @__gxx_personality_v0 {
          %unused = invoke i64 @between(i64 %x) to label %returned unwind label %caught
        returned:
          ret i64 0
        caught:
          %pad = landingpad { ptr, i32 } catch ptr @_ZTIl
          %header = extractvalue { ptr, i32 } %pad, 0
          %exception = call ptr @__cxa_begin_catch(ptr %header)
          %thrown = load i64, ptr %exception
          call void @__cxa_end_catch()
          ret i64 %thrown
        }";
    let engine = Engine::new();
    engine.add_text("exceptions.ll", llvm).unwrap();
    let mut module = module_in(&engine);
    declare(&mut module, "throws", Linkage::Import);
    add(&mut module, &calls("between", "u0:0"));
    assert_eq!(call_named(&engine, "catches", 7), Ok(7));
}
