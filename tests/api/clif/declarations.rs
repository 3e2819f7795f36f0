//! Declaring and defining: the same ids and errors as cranelift-jit gives, and errors where it panics.

use hotlink::ErrorKind;
use hotlink::clif::codegen::CodegenError;
use hotlink::clif::module::{FuncOrDataId, ModuleReloc, ModuleRelocTarget};

use super::*;

const LINKAGES: [Linkage; 5] =
    [Linkage::Import, Linkage::Local, Linkage::Hidden, Linkage::Preemptible, Linkage::Export];

/// Makes random requests, and gives what each was answered.
fn transcript(module: &mut dyn Module, seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let bodies = [parse(&adds("f", 1)), parse("function %g() {\nblock0:\nreturn\n}")];
    let mut zeros = DataDescription::new();
    zeros.define_zeroinit(8);
    let mut request = || {
        let (name, linkage) = (format!("n{}", random.u8(..12)), LINKAGES[random.usize(..5)]);
        let body = &bodies[usize::from(random.u8(..5) == 0)];
        match (random.u8(..9), module.get_name(&name)) {
            // Cranelift keeps the linkage of a declaration that it refuses. Here what fails changes nothing.
            (0, Some(_)) => format!("{:?}", module.declare_function(&name, Linkage::Import, &body.signature)),
            (1 | 2, Some(FuncOrDataId::Func(id))) => {
                let signature = module.declarations().get_function_decl(id).signature.clone();
                format!("{:?}", module.declare_function(&name, linkage, &signature))
            }
            (0..=2, _) => format!("{:?}", module.declare_function(&name, linkage, &body.signature)),
            (3, _) => format!("{:?}", module.declare_data(&name, linkage, random.bool(), false)),
            (4, _) => format!("{:?}", module.declare_anonymous_function(&body.signature)),
            (5, _) => format!("{:?}", module.declare_anonymous_data(random.bool(), false)),
            (6 | 7, Some(FuncOrDataId::Func(id))) => {
                let mut context = Context::for_function(body.clone());
                module.declare_func_in_func(id, &mut context.func);
                context.func.to_string() + &format!("{:?}", module.define_function(id, &mut context))
            }
            (6 | 7, Some(FuncOrDataId::Data(id))) => {
                let mut user = body.clone();
                module.declare_data_in_func(id, &mut user);
                format!("{user} {:?}", module.define_data(id, &zeros))
            }
            _ => {
                let all = module.declarations();
                format!("{:?}", (Vec::from_iter(all.get_functions()), Vec::from_iter(all.get_data_objects())))
            }
        }
    };
    (0..80).map(|_| request()).collect()
}

#[test]
fn requests_get_the_answers_of_cranelift_jit() {
    for seed in 0..40 {
        let mut oracle =
            cranelift_jit::JITModule::new(cranelift_jit::JITBuilder::new(default_libcall_names()).unwrap());
        for (ours, theirs) in transcript(&mut new_module(), seed).iter().zip(transcript(&mut oracle, seed)) {
            assert_eq!(*ours, theirs, "seed {seed}");
        }
    }
}

#[test]
fn bad_clif_is_refused_at_once_and_can_be_put_right() {
    let mut module = new_module();
    let id = declare(&mut module, "f", Linkage::Export);
    let bad = parse("function %f(i64) -> i64 {\nblock0(v0: i64):\nreturn\n}");
    let error = module.define_function(id, &mut Context::for_function(bad)).unwrap_err();
    assert!(matches!(error, ModuleError::Compilation(CodegenError::Verifier(_))), "{error}");
    add(&mut module, &adds("f", 1));
    assert_eq!(call(&module, id, 1), Ok(2));
}

#[test]
fn ids_that_were_never_declared_are_errors() {
    let mut module = new_module();
    let outcome = module.define_function(FuncId::from_u32(7), &mut Context::for_function(parse(&adds("f", 1))));
    assert!(matches!(outcome, Err(ModuleError::Undeclared(_))));
    define_as(&mut module, Linkage::Export, &calls("f", "u0:9"));
    assert!(matches!(module.finalize_definitions(), Err(ModuleError::Undeclared(_))));
}

#[test]
fn malformed_data_and_machine_code_are_errors() {
    let mut module = new_module();
    let data = module.declare_data("d", Linkage::Local, true, false).unwrap();
    assert!(matches!(
        module.declare_data("d", Linkage::Local, true, true),
        Err(ModuleError::IncompatibleDeclaration(_))
    ));
    let mut description = DataDescription::new();
    assert_eq!(engine_error(module.define_data(data, &description).unwrap_err()).kind(), ErrorKind::Invalid);
    description.define_zeroinit(8);
    let own = module.declare_data_in_data(data, &mut description);
    description.write_data_addr(1, own, 0);
    assert_eq!(engine_error(module.define_data(data, &description).unwrap_err()).kind(), ErrorKind::Invalid);

    let id = declare(&mut module, "f", Linkage::Export);
    let kind = cranelift_codegen::binemit::Reloc::Abs8;
    let beyond = ModuleReloc { offset: 1, kind, name: ModuleRelocTarget::from(data), addend: 0 };
    assert!(module.define_function_bytes(id, 16, &[0; 8], &[beyond]).is_err());
    assert!(module.define_function_bytes(id, 3, &[0; 8], &[]).is_err());
}

#[test]
fn a_missing_symbol_is_an_error_until_it_is_defined() {
    let mut module = new_module();
    let missing = declare(&mut module, "missing", Linkage::Import);
    let user = define_as(&mut module, Linkage::Export, &calls("user", "u0:0"));
    let error = engine_error(module.finalize_definitions().unwrap_err());
    assert_eq!(error.to_string(), "`user` uses `missing`, which no module or library defines");
    assert_eq!(module.try_get_address(&missing.into()).unwrap_err().kind(), ErrorKind::Undefined);
    assert_eq!(call(&module, user, 1).unwrap_err().kind(), ErrorKind::Undefined);
    add(&mut module, &adds("missing", 1));
    assert_eq!(call(&module, user, 1), Ok(2));
}

#[test]
fn a_missing_symbol_in_dead_code_is_no_error() {
    let mut module = new_module();
    declare(&mut module, "missing", Linkage::Import);
    let text = "
        function %f(i64) -> i64 {
            fn0 = u0:0(i64) -> i64
        block0(v0: i64):
            return v0
        block1:
            v1 = iconst.i64 0
            v2 = call fn0(v1)
            return v2
        }";
    let id = add(&mut module, text);
    assert_eq!(call(&module, id, 3), Ok(3));
}

#[test]
fn typed_calls_are_checked_against_the_declaration() {
    let mut module = new_module();
    let id = add(&mut module, &adds("f", 1));
    // SAFETY: the function only adds.
    unsafe {
        let error = module.function::<fn(f64) -> i64>(id).unwrap_err();
        assert_eq!(error.cause(), "`f` has the type `i64 (i64)`, not `i64 (double)`");
        assert_eq!(module.lookup(id).unwrap().call(&[hotlink::Value::I64(4)]), Ok(hotlink::Value::I64(5)));
    }
}
