//! Compiling and generating on the first call; redefining and freeing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hotlink::ErrorKind;

use super::*;

#[test]
fn only_what_is_called_is_compiled() {
    let mut module = new_module();
    let ids = [adds("a", 1), adds("b", 2), calls("c", "u0:0")].map(|text| add(&mut module, &text));
    let address = module.get_finalized_function(ids[2]);
    assert_eq!(compiled(&module), 0);
    assert_eq!((call_raw(address, 1), call_raw(address, 2), compiled(&module)), (2, 3, 2));
}

#[test]
fn a_callback_builds_a_body_once_and_may_define_more() {
    let (mut module, runs) = (new_module(), Arc::new(AtomicU32::new(0)));
    let (id, counter) = (declare(&mut module, "f", Linkage::Export), Arc::clone(&runs));
    let generate = move |module: &mut JITModule, context: &mut Context| {
        counter.fetch_add(1, Relaxed);
        assert_eq!(context.func.signature, module.declarations().get_function_decl(id).signature);
        define_as(module, Linkage::Local, &adds("helper", 10));
        context.func = parse(&calls("f", "u0:1"));
        Ok(())
    };
    module.define_function_lazily(id, generate).unwrap();
    module.finalize_definitions().unwrap();
    let (address, earlier) = (module.get_finalized_function(id).expose_provenance(), module.declarations());
    assert_eq!(runs.load(Relaxed), 0);
    std::thread::scope(|scope| {
        for n in 0..4 {
            scope.spawn(move || assert_eq!(call_raw(std::ptr::with_exposed_provenance(address), n), n + 10));
        }
    });
    assert_eq!((runs.load(Relaxed), Arc::strong_count(&runs)), (1, 1));
    assert!(earlier.get_name("helper").is_none() && module.declarations().get_name("helper").is_some());
}

#[test]
fn a_callback_that_fails_is_asked_again() {
    let (mut module, attempts) = (new_module(), AtomicU32::new(0));
    let id = declare(&mut module, "f", Linkage::Export);
    let generate = move |_: &mut JITModule, context: &mut Context| {
        context.func = match attempts.fetch_add(1, Relaxed) {
            0 => return Err(ModuleError::Undeclared("x".into())),
            1 => std::panic::resume_unwind(Box::new("no")),
            2 => parse("function %f(i64) -> i64 {\nblock0(v0: i64):\nreturn\n}"),
            _ => parse(&adds("f", 1)),
        };
        Ok(())
    };
    module.define_function_lazily(id, generate).unwrap();
    module.finalize_definitions().unwrap();
    for kind in [ErrorKind::Callback, ErrorKind::Callback, ErrorKind::Invalid] {
        assert_eq!(call(&module, id, 1).unwrap_err().kind(), kind);
    }
    assert_eq!(call(&module, id, 1), Ok(2));
}

#[test]
fn a_redefined_function_keeps_its_address() {
    for linkage in [Linkage::Local, Linkage::Hidden, Linkage::Preemptible, Linkage::Export] {
        let mut module = new_module();
        let callee = define_as(&mut module, linkage, &adds("callee", 1));
        let caller = add(&mut module, &calls("caller", "u0:0"));
        let address = module.get_finalized_function(callee);
        assert_eq!(call(&module, caller, 0), Ok(1));
        module.prepare_for_function_redefine(callee).unwrap();
        define_as(&mut module, linkage, &adds("callee", 2));
        assert_eq!(call(&module, caller, 0), Ok(1));
        module.finalize_definitions().unwrap();
        assert_eq!((call(&module, caller, 0), call_raw(address, 0)), (Ok(2), 2));
        assert_eq!(module.get_finalized_function(callee), address);
    }
}

#[test]
fn redefining_races_with_calls() {
    let mut module = new_module();
    let id = add(&mut module, &adds("f", 0));
    // SAFETY: the function only adds.
    let function = unsafe { module.function::<fn(i64) -> i64>(id) }.unwrap();
    let caller = std::thread::spawn(move || {
        let mut last = 0;
        while last < 200 {
            // SAFETY: as above.
            let now = unsafe { function.call(0) }.unwrap();
            assert!(now >= last);
            last = now;
        }
    });
    for version in 1..=200 {
        module.prepare_for_function_redefine(id).unwrap();
        add(&mut module, &adds("f", version));
        // SAFETY: all calls are checked ones.
        unsafe { module.engine().unwrap().reclaim() };
    }
    caller.join().unwrap();
}

#[test]
fn a_freed_function_gives_its_memory_back_and_can_return() {
    for linkage in [Linkage::Local, Linkage::Export] {
        let mut module = new_module();
        let callee = declare(&mut module, "callee", linkage);
        define_as(&mut module, linkage, &adds("callee", 0));
        let caller = add(&mut module, &calls("caller", "u0:0"));
        let cycle = |round| {
            assert_eq!(call(&module, caller, 0), Ok(round));
            module.free_function(callee).unwrap();
            assert_eq!(call(&module, caller, 0).unwrap_err().kind(), ErrorKind::Undefined);
            define_as(&mut module, linkage, &adds("callee", round + 1));
            module.finalize_definitions().unwrap();
            let engine = module.engine().unwrap();
            // SAFETY: nothing is running.
            unsafe { engine.reclaim() };
            engine.statistics().code_bytes
        };
        let sizes: Vec<_> = (0..20).map(cycle).collect();
        assert_eq!(sizes, [sizes[0]; 20]);
    }
}
