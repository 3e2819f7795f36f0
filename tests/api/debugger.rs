//! What a debugger finds in the process.

use hotlink::debug::{Encoding, File, Global, Language, Type, TypesBuilder, Unit};
use hotlink::{Engine, ErrorKind, Options};

use crate::harness::{calling, debugger_turn, refusal, returning, run, try_run};

#[repr(C)]
struct Entry {
    next: *const Entry,
    previous: *const Entry,
    object: *const u8,
    size: usize,
}

#[repr(C)]
struct Descriptor {
    version_and_action: [u32; 2],
    relevant: *const Entry,
    first: *const Entry,
}

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
}

fn objects() -> Vec<Vec<u8>> {
    unsafe {
        let entries = std::iter::successors(__jit_debug_descriptor.first.as_ref(), |entry| entry.next.as_ref());
        entries.map(|entry| std::slice::from_raw_parts(entry.object, entry.size).to_vec()).collect()
    }
}

fn is_known(name: &str) -> bool {
    objects().iter().any(|object| object.windows(name.len()).any(|bytes| bytes == name.as_bytes()))
}

#[test]
fn code_is_known_from_before_its_call_until_it_is_reclaimed() {
    let _turn = debugger_turn();
    let engine = Engine::with_options(Options::new().debugger(true));
    engine.add_text("caller.ll", &calling("caller", "callee")).unwrap();
    engine.add_text("callee.ll", &returning("callee", 7)).unwrap();
    unsafe { engine.lookup("caller") }.unwrap();
    assert!(is_known("caller") && is_known("callee"));
    assert_eq!((run(&engine, "caller"), objects().len()), (7, 1));

    engine.add_text("broken.ll", &calling("broken", "missing")).unwrap();
    unsafe { engine.lookup("broken") }.unwrap();
    refusal(try_run(&engine, "broken"), ErrorKind::Undefined);

    let name = |number| format!("function_{number:03}");
    let add = |number| {
        let module = engine.add_text("many.ll", &returning(&name(number), number)).unwrap();
        assert_eq!(run(&engine, &name(number)), number);
        module
    };
    let modules: Vec<_> = (0..100).map(add).collect();
    assert!(objects().len() < 40);
    modules.into_iter().step_by(2).for_each(|module| module.remove().unwrap());
    unsafe { engine.reclaim() };
    (0..100).for_each(|number| assert_eq!(is_known(&name(number)), number % 2 == 1, "{number}"));

    let mut types = TypesBuilder::new();
    let int = types.add(&Type::base("int", Encoding::Signed, 4));
    let int = engine.type_store().merge(&types.finish().unwrap()).unwrap().get(int).unwrap();
    let global = Global::new(Unit::new(File::new("/", "toy"), Language::C, "toy").into(), "host_counter", int, 1);
    let data = engine.main().define_described_data("counter", std::ptr::from_ref(&0).cast(), global).unwrap();
    assert!(run(&engine, "caller") == 7 && is_known("host_counter"));
    data.remove().unwrap();
    unsafe { engine.reclaim() };
    assert!(!is_known("host_counter"));

    drop(engine);
    assert_eq!(objects().len(), 0);
}
