//! Replacing functions as a transaction.

use std::cell::Cell;

use hotlink::{Error, ErrorKind, Reloaded};

use super::*;

fn redefine(module: &mut JITModule, id: FuncId, text: &str) {
    module.prepare_for_function_redefine(id).unwrap();
    define_as(module, Linkage::Export, text);
}

fn replace(module: &mut JITModule, id: FuncId, text: &str) -> Result<Reloaded, ModuleError> {
    module.replace_function(id, &mut Context::for_function(parse(text)))
}

#[test]
fn several_functions_change_together_and_an_unchanged_one_keeps_its_code() {
    for tiers in [false, true] {
        let engine = Engine::with_options(Options::new().reloadable(!tiers));
        let flags = [("opt_level", if tiers { "speed" } else { "none" })];
        let mut module = JITModule::in_library(builder(&flags), &engine).unwrap();
        let [edited, same] = ["edited", "same"].map(|name| add(&mut module, &adds(name, 1)));
        let address = module.get_finalized_function(edited);
        assert_eq!((call_raw(address, 0), call(&module, same, 0)), (1, Ok(1)));
        let code = module.get_function_code(same).unwrap();

        define_as(&mut module, Linkage::Local, &adds("helper", 7));
        redefine(&mut module, edited, &calls("edited", "u0:2"));
        redefine(&mut module, same, &adds("same", 1));
        let reloaded = module.replace_definitions().unwrap();
        assert_eq!(
            [reloaded.changed(), reloaded.kept(), reloaded.added()],
            ["edited", "same", "helper"].map(|it| [it.as_bytes()])
        );
        assert_eq!((call_raw(address, 0), module.get_function_code(same).unwrap()), (7, code));
    }
}

#[test]
fn a_replacement_that_uses_something_undefined_changes_nothing() {
    let mut module = new_module();
    let [first, second] = ["first", "second"].map(|name| add(&mut module, &adds(name, 1)));
    declare(&mut module, "nowhere", Linkage::Import);
    assert_eq!((call(&module, first, 0), call(&module, second, 0)), (Ok(1), Ok(1)));
    redefine(&mut module, first, &adds("first", 2));
    redefine(&mut module, second, &calls("second", "u0:2"));
    define_as(&mut module, Linkage::Export, &adds("third", 3));
    assert_eq!(engine_error(module.finalize_definitions().unwrap_err()).kind(), ErrorKind::Undefined);
    assert_eq!((call(&module, first, 0), call(&module, second, 0)), (Ok(1), Ok(1)));
    assert_eq!(module.library().contains("third"), Ok(false));

    replace(&mut module, first, &adds("first", 4)).unwrap();
    assert_eq!((call(&module, first, 0), call(&module, second, 0)), (Ok(4), Ok(1)));
}

#[test]
fn a_replacement_that_takes_another_modules_name_changes_nothing() {
    let engine = Engine::new();
    engine.add_text("other.ll", "define i64 @taken(i64 %x) { ret i64 9 }").unwrap();
    let mut module = JITModule::in_library(builder(&[]), &engine).unwrap();
    let id = add(&mut module, &adds("f", 1));
    assert_eq!(call(&module, id, 0), Ok(1));
    redefine(&mut module, id, &adds("f", 2));
    for name in ["fresh", "taken"] {
        define_as(&mut module, Linkage::Export, &adds(name, 3));
    }
    assert!(matches!(module.replace_definitions(), Err(ModuleError::DuplicateDefinition(name)) if name == "taken"));
    assert_eq!((call(&module, id, 0), call_named(&engine, "taken", 0)), (Ok(1), Ok(9)));
    assert_eq!(engine.contains("fresh"), Ok(false));
    add(&mut module, &adds("fresh", 5));
    assert_eq!(call_named(&engine, "fresh", 0), Ok(5));
}

#[test]
fn a_sealed_engine_refuses_all_if_one_function_has_been_called() {
    let engine = Engine::with_options(Options::new().sealed(true));
    let mut module = JITModule::in_library(builder(&[]), &engine).unwrap();
    let [first, called, last] = ["first", "called", "last"].map(|name| add(&mut module, &adds(name, 1)));
    assert_eq!(call(&module, called, 0), Ok(1));
    for (id, name) in [(first, "first"), (called, "called"), (last, "last")] {
        redefine(&mut module, id, &adds(name, 2));
    }
    assert_eq!(engine_error(module.replace_definitions().unwrap_err()).kind(), ErrorKind::InUse);
    assert_eq!([first, called, last].map(|id| call(&module, id, 0).unwrap()), [1; 3]);
}

#[test]
fn a_body_with_another_signature_is_refused() {
    let mut module = new_module();
    let id = add(&mut module, &adds("f", 1));
    let refused = replace(&mut module, id, &adds("f", 2).replace("i64", "i32"));
    assert!(matches!(refused, Err(ModuleError::IncompatibleSignature(name, ..)) if name == "f"));
    assert_eq!(call(&module, id, 0), Ok(1));
}

#[test]
fn hooks_run_around_the_change_and_the_first_can_call_it_off() {
    let mut module = new_module();
    let id = add(&mut module, &adds("f", 1));
    let (address, seen) = (module.get_finalized_function(id), Cell::new((0, 0)));
    redefine(&mut module, id, &adds("f", 2));
    let refused = module.replace_definitions_with(|| Err(Error::callback("not now")), |_| unreachable!());
    assert_eq!(engine_error(refused.unwrap_err()).cause(), "not now");

    redefine(&mut module, id, &adds("f", 3));
    let before = || {
        seen.set((call_raw(address, 0), 0));
        Ok(())
    };
    module.replace_definitions_with(before, |_| seen.set((seen.get().0, call_raw(address, 0)))).unwrap();
    assert_eq!(seen.get(), (1, 3));
}
