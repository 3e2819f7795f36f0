//! Data, thread-locals, the host's symbols, machine code, and what is known about an address in compiled code.

use hotlink::clif::codegen::control::ControlPlane;
use hotlink::clif::module::{ModuleReloc, ModuleRelocTarget};

use super::*;

#[test]
fn data_holds_addresses_and_is_aligned() {
    let mut module = new_module();
    let function = define_as(&mut module, Linkage::Local, &adds("f", 1));
    let optional = declare(&mut module, "nobody_defines_this", Linkage::Preemptible);
    let [table, empty] = [(); 2].map(|()| module.declare_anonymous_data(false, false).unwrap());
    let mut description = DataDescription::new();
    description.define_zeroinit(32);
    description.set_align(4096);
    for (offset, id) in [(0, function), (8, optional)] {
        let reference = module.declare_func_in_data(id, &mut description);
        description.write_function_addr(offset, reference);
    }
    let own = module.declare_data_in_data(table, &mut description);
    description.write_data_addr(16, own, 5);
    module.define_data(table, &description).unwrap();
    description.clear();
    description.define(Box::new([]));
    module.define_data(empty, &description).unwrap();
    module.finalize_definitions().unwrap();

    let (address, size) = module.get_finalized_data(table);
    assert_eq!((address.addr() % 4096, size), (0, 32));
    // SAFETY: the data has 32 bytes.
    let words = unsafe { *address.cast::<[usize; 4]>() };
    assert_eq!(words, [module.get_finalized_function(function).addr(), 0, address.addr() + 5, 0]);
    assert_eq!(module.get_finalized_data(table), (address, size));
    assert_eq!(module.get_finalized_data(empty).1, 0);
    assert!(module.get_address(&optional.into()).is_null());
}

#[test]
fn each_thread_has_its_own_thread_local() {
    let mut module = new_module();
    let variable = module.declare_data("count", Linkage::Local, true, true).unwrap();
    define_word(&mut module, variable, 100);
    let id = add(&mut module, &accumulates("count_up", "tls u1:0"));
    assert_eq!(call(&module, id, 1), Ok(101));
    // SAFETY: the function only counts.
    let function = unsafe { module.function::<fn(i64) -> i64>(id) }.unwrap();
    // SAFETY: as above.
    assert_eq!(std::thread::spawn(move || unsafe { function.call(5) }).join().unwrap(), Ok(105));
    // SAFETY: the variable is a word.
    assert_eq!(unsafe { *module.get_finalized_data(variable).0.cast::<i64>() }, 101);
}

#[test]
fn symbols_come_before_lookups_and_those_before_the_process() {
    let mut settings = builder(&[]);
    settings.symbol("first", double as *const u8).symbols([("first", negate as *const u8)]);
    settings.symbol_lookup_fn(Box::new(|name| (name != "labs").then_some(negate as *const u8)));
    settings.symbol_lookup_fn(Box::new(|name| ["first", "llabs"].contains(&name).then_some(double as *const u8)));
    let mut module = JITModule::new(settings);
    for (name, expected) in [("first", 3), ("llabs", -6), ("other", 3), ("labs", 3)] {
        let callee = declare(&mut module, name, Linkage::Import);
        let id = add(&mut module, &calls(&format!("calls_{name}"), ModuleRelocTarget::from(callee)));
        assert_eq!(call(&module, id, -3), Ok(expected), "{name}");
    }
    assert_eq!(module.get_address(&FuncId::from_u32(0).into()), negate as *const u8);
}

#[test]
fn colocated_symbols_may_be_far_away() {
    let mut on_the_stack = 40i64;
    let mut settings = builder(&[]);
    settings.symbol("far", (&raw mut on_the_stack).cast());
    let mut module = JITModule::new(settings);
    module.declare_data("far", Linkage::Import, true, false).unwrap();
    let id = add(&mut module, &accumulates("f", "u1:0"));
    assert_eq!(call(&module, id, 2), Ok(42));
}

#[test]
fn libcalls_go_by_the_front_ends_names() {
    extern "C" fn compare(_: usize, _: usize, len: i64) -> i64 {
        len + 1
    }
    let text = "
        function %f(i64) -> i64 {
            fn0 = %Memcmp(i64, i64, i64) -> i64
        block0(v0: i64):
            v1 = call fn0(v0, v0, v0)
            return v1
        }";
    for name in ["memcmp", "my_memcmp"] {
        let mut settings = JITBuilder::new(Box::new(move |_| name.to_owned())).unwrap();
        settings.symbol(name, compare as *const u8);
        let mut module = JITModule::new(settings);
        let id = add(&mut module, text);
        assert_eq!(call(&module, id, 0), Ok(1));
        assert_eq!(module.get_address(&ModuleRelocTarget::LibCall(ir::LibCall::Memcmp)), compare as *const u8);
    }
}

#[test]
fn machine_code_from_the_front_end_is_relocated() {
    for (is_pic, colocated) in [(false, "colocated "), (false, ""), (true, "")] {
        let mut flags = cranelift_codegen::settings::builder();
        cranelift_codegen::settings::Configurable::set(&mut flags, "is_pic", &is_pic.to_string()).unwrap();
        let isa = cranelift_native::builder().unwrap().finish(cranelift_codegen::settings::Flags::new(flags)).unwrap();
        let mut module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        declare(&mut module, "labs", Linkage::Import);
        let variable = module.declare_anonymous_data(true, false).unwrap();
        define_word(&mut module, variable, 10);
        for (name, text, expected) in [("f", calls("f", "u0:0"), 3), ("g", accumulates("g", "u1:0"), 7)] {
            let id = declare(&mut module, name, Linkage::Export);
            let mut context = Context::for_function(parse(&text.replace("colocated ", colocated)));
            let code = context.compile(module.isa(), &mut ControlPlane::default()).unwrap().clone();
            let relocations = code.buffer.relocs().iter().map(|it| ModuleReloc::from_mach_reloc(it, &context.func, id));
            module.define_function_bytes(id, 64, code.code_buffer(), &Vec::from_iter(relocations)).unwrap();
            module.finalize_definitions().unwrap();
            assert_eq!(call(&module, id, -3), Ok(expected));
            assert_eq!(module.get_function_code(id).unwrap().addr() % 64, 0);
        }
    }
}

#[test]
fn machine_code_can_hold_its_own_address() {
    let mut module = new_module();
    let id = declare(&mut module, "f", Linkage::Local);
    let name = ModuleRelocTarget::FunctionOffset(id, 3);
    let relocation =
        ModuleReloc { offset: 0, kind: cranelift_codegen::binemit::Reloc::Abs8, name: name.clone(), addend: 0 };
    module.define_function_bytes(id, 8, &[0; 8], &[relocation]).unwrap();
    module.finalize_definitions().unwrap();
    // SAFETY: the code has 8 bytes.
    assert_eq!(unsafe { *module.get_function_code(id).unwrap().cast::<*const u8>() }, module.get_address(&name));
}

#[test]
fn an_eager_context_describes_the_code_that_runs() {
    let text = "
        function %f(i64) -> i64 {
            ss0 = explicit_slot 8
            fn0 = u0:0(i64) -> i64
        block0(v0: i64):
        @0011 trapz v0, user7
        @0022 v1 = call fn0(v0), stack_map=[i64 @ ss0+0]
        @0033 return v1
        }";
    let mut settings = builder(&[]);
    settings.eager(true);
    let mut module = JITModule::new(settings);
    declare(&mut module, "labs", Linkage::Import);
    let (id, mut context) = (declare(&mut module, "f", Linkage::Export), Context::for_function(parse(text)));
    module.define_function(id, &mut context).unwrap();
    module.finalize_definitions().unwrap();
    assert_eq!((call(&module, id, -2), compiled(&module)), (Ok(2), 1));
    assert!(context.func == parse(text));

    let (start, buffer) = (module.get_function_code(id).unwrap().addr(), &context.compiled_code().unwrap().buffer);
    // SAFETY: nothing is reclaimed.
    let locate = |offset: u32| unsafe { module.engine().unwrap().locate(start + offset as usize) }.unwrap();
    let trap = locate(buffer.traps()[0].offset);
    assert_eq!((trap.name(), trap.start(), trap.trap_code()), (&b"f"[..], start, ir::TrapCode::user(7)));
    let (return_address, ..) = buffer.user_stack_maps()[0];
    assert_eq!(locate(return_address).stack_map().unwrap().entries.len(), 1);
    assert_eq!(locate(return_address - 1).line(), Some(0x22));
}

#[test]
fn a_context_that_wants_a_disassembly_gets_one() {
    let mut module = new_module();
    let (id, mut context) = (declare(&mut module, "f", Linkage::Export), Context::for_function(parse(&adds("f", 1))));
    context.set_disasm(true);
    module.define_function(id, &mut context).unwrap();
    assert!(context.compiled_code().unwrap().vcode.as_ref().unwrap().contains("ret"));
}

#[test]
fn dropping_a_module_leaves_its_code() {
    let mut module = new_module();
    let id = add(&mut module, &adds("f", 1));
    let address = module.get_finalized_function(id);
    drop(module);
    assert_eq!(call_raw(address, 1), 2);
}
