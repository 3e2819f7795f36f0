//! Types that a front end gives up front, and descriptions of CLIF functions.

use std::sync::Arc;

use hotlink::clif::codegen::{Context, ir, isa::CallConv};
use hotlink::clif::module::{FuncId, Linkage, Module, default_libcall_names};
use hotlink::clif::{JITBuilder, JITModule};
use hotlink::debug::*;
use hotlink::{Engine, ErrorKind, Options};

use crate::harness::{compile, refusal, with_notices, without_notices};

/// Stores its parameter, and stops at location 2.
const CLIF: &str = "
    function %work(i64, i64, i32) {
        ss0 = explicit_slot 16
        sig0 = (i64, i64)
    block0(v0: i64, v1: i64, v2: i32):
        v3 = stack_addr.i64 ss0+4
        store v2, v3
        @0001 v4 = get_frame_pointer.i64
        @0002 call_indirect sig0, v0(v1, v4)
        @0001 return
    }";

const LLVM: &str = r#"
    define void @work(ptr %stop, ptr %context, i32 %n) noinline optnone !dbg !4 {
      %slot = alloca i32
      store i32 %n, ptr %slot
        #dbg_declare(ptr %slot, !5, !DIExpression(), !7)
      %frame = call ptr @llvm.frameaddress.p0(i32 0), !dbg !7
      call void %stop(ptr %context, ptr %frame), !dbg !7
      ret void, !dbg !7
    }
    declare ptr @llvm.frameaddress.p0(i32)

    !llvm.dbg.cu = !{!0}
    !llvm.module.flags = !{!2}
    !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
    !1 = !DIFile(filename: "work.toy", directory: "/src")
    !2 = !{i32 2, !"Debug Info Version", i32 3}
    !3 = !DISubroutineType(types: !{null})
    !4 = distinct !DISubprogram(name: "work", file: !1, line: 10, type: !3, spFlags: DISPFlagDefinition, unit: !0)
    !5 = !DILocalVariable(name: "n", scope: !4, file: !1, line: 10, type: !6)
    !6 = !DICompositeType(tag: DW_TAG_structure_type, flags: DIFlagFwdDecl, identifier: "hotlink.type.2")
    !7 = !DILocation(line: 12, scope: !4)
"#;

/// `int`, and `Count`, which is another name for it.
fn blob() -> (Blob, TypeId) {
    let mut types = TypesBuilder::new();
    let int = types.add(&Type::base("int", Encoding::Signed, 4));
    let count = types.add(&Type { base: Some(int), ..Type::new(Kind::Typedef, "Count") });
    (Blob::from_bytes(&types.finish().unwrap().to_bytes()).unwrap(), count)
}

fn description(ty: TypeRef, slot: u32) -> (FunctionInfo, [SlotHome; 1]) {
    let unit = Arc::new(Unit::new(File::new("/src", "work.toy"), Language::C, "toy"));
    let mut function = FunctionBuilder::new(Subprogram::new(unit, "work", 10));
    let variable = function.variable(Variable::parameter("n", ty, 1, 10));
    function.location(ScopeId::ROOT, 11, 1);
    function.location(ScopeId::ROOT, 12, 1);
    (function.finish().unwrap(), [SlotHome { variable, slot: ir::StackSlot::from_u32(slot), offset: 4 }])
}

struct Stop<'a>(&'a Engine, String);

/// Notes the caller's line, and its first variable if it is described.
extern "C" fn stop(Stop(engine, seen): &mut Stop<'_>, frame: *const u8) {
    let location = return_address(engine);
    *seen = format!("line {}", location.line().unwrap());
    let Some(description) = location.description() else { return };
    let home = &description.code.homes[0];
    let (variable, Place::Frame(offset)) = (description.function.variable(home.variable).unwrap(), &home.place) else {
        panic!("{home:?}")
    };
    let (types, value) = (engine.type_store().view(), unsafe { *frame.offset(*offset as isize).cast::<i32>() });
    let ty = variable.ty.map_or("?", |ty| types.get(ty).unwrap().name);
    *seen += &format!(", {ty} {} = {value}", variable.name);
}

/// The innermost frame that is the engine's.
fn return_address(engine: &Engine) -> hotlink::Location<'_> {
    unsafe extern "C" {
        fn backtrace(addresses: *mut usize, capacity: i32) -> i32;
    }
    let mut addresses = [1; 8];
    unsafe { backtrace(addresses.as_mut_ptr(), 8) };
    addresses.into_iter().find_map(|address| unsafe { engine.locate(address - 1) }).unwrap()
}

fn seen(engine: &Engine) -> String {
    let mut state = Stop(engine, String::new());
    let arguments = [(stop as *const ()).expose_provenance(), (&raw mut state).expose_provenance()].map(|it| it as u64);
    unsafe { engine.function::<fn(u64, u64, i32) -> ()>("work").unwrap().call(arguments[0], arguments[1], 42) }
        .unwrap();
    state.1
}

/// Checks what is seen with and without debug information.
fn check(add: impl Fn(&Engine)) {
    for (debug_info, expected) in [(true, "line 12, Count n = 42"), (false, "line 12")] {
        let engine = Engine::with_options(without_notices(Options::new().debug_info(debug_info)));
        add(&engine);
        assert_eq!(seen(&engine), expected);
    }
}

fn function() -> ir::Function {
    let options =
        cranelift_reader::ParseOptions { default_calling_convention: CallConv::SystemV, ..Default::default() };
    cranelift_reader::parse_test(CLIF, options).unwrap().functions.remove(0).0
}

fn module(engine: &Engine, opt_level: &str) -> (JITModule, FuncId, TypeRef) {
    let flags = [("opt_level", opt_level), ("preserve_frame_pointers", "true")];
    let mut module =
        JITModule::in_library(JITBuilder::with_flags(&flags, default_libcall_names()).unwrap(), engine).unwrap();
    let id = module.declare_function("work", Linkage::Export, &function().signature).unwrap();
    let (blob, count) = blob();
    let ty = module.attach_types(&blob).unwrap().get(count).unwrap();
    (module, id, ty)
}

#[test]
fn a_clif_function_is_described() {
    for (opt_level, compiles_at_once) in [("none", false), ("speed", false), ("none", true)] {
        check(|engine| {
            let (mut module, id, ty) = module(engine, opt_level);
            let (info, homes) = description(ty, 0);
            module.describe_function(id, info, &homes).unwrap();
            let mut context = Context::for_function(function());
            context.set_disasm(compiles_at_once);
            module.define_function(id, &mut context).unwrap();
            module.finalize_definitions().unwrap();
        });
    }
}

#[test]
fn a_lazy_function_is_described_by_its_generator() {
    check(|engine| {
        let (mut module, id, ty) = module(engine, "none");
        let generate = move |module: &mut JITModule, context: &mut Context| {
            context.func = function();
            let (info, homes) = description(ty, 0);
            module.describe_function(id, info, &homes)
        };
        module.define_function_lazily(id, generate).unwrap();
        module.finalize_definitions().unwrap();
    });
}

#[test]
fn a_clif_file_is_described() {
    check(|engine| {
        let text = format!("set preserve_frame_pointers\n{CLIF}");
        let ((blob, count), mut file) = (blob(), engine.read_bytes("work.clif", text).unwrap());
        let (info, homes) = description(file.attach_types(&blob).unwrap().get(count).unwrap(), 0);
        refusal(file.describe_function("play", info.clone(), &homes), ErrorKind::Undefined);
        file.describe_function("work", info.clone(), &homes).unwrap();
        refusal(file.describe_function("work", info, &homes), ErrorKind::Duplicate);
        engine.add(file).unwrap();
    });
}

#[test]
fn an_llvm_module_refers_into_its_blob() {
    check(|engine| {
        let mut file = engine.read_bytes("work.ll", LLVM).unwrap();
        file.attach_types(&blob().0).unwrap();
        engine.add(file).unwrap();
    });
}

#[test]
fn a_dangling_reference_in_metadata_is_reported_and_the_program_runs() {
    let (options, notices) = with_notices(Options::new().debug_info(true));
    let engine = Engine::with_options(options);
    engine.add_text("work.ll", LLVM).unwrap();
    assert!(seen(&engine).starts_with("line 12"));
    let expected = "work.ll: some debug information is left out: `hotlink.type.2` is no type of an attached blob";
    assert_eq!(notices(), [expected]);
}

#[test]
fn a_description_that_dangles_is_refused() {
    let engine = Engine::new();
    let (mut module, id, ty) = module(&engine, "none");
    let (info, homes) = description(TypeRef::from_bits(99).unwrap(), 0);
    let error = module.describe_function(id, info, &homes).unwrap_err();
    assert!(error.to_string().contains("the type reference 99 is not one of this store's"), "{error}");

    let (info, homes) = description(ty, 5);
    module.describe_function(id, info, &homes).unwrap();
    let error = module.define_function(id, &mut Context::for_function(function())).unwrap_err();
    assert!(
        error.to_string().contains("the description of `work` uses ss5, which the function does not have"),
        "{error}"
    );
}

/// The size of the store and its count of types, once `copies` of each module are read and each part is compiled.
fn store_for(modules: &[u32], copies: usize) -> (usize, usize) {
    let engine = Engine::with_options(without_notices(Options::new().debug_info(true)));
    for parts in modules {
        let command = format!("clang++-22 -g -c -emit-llvm -xc++ -DPARTS={parts}");
        let bitcode = compile(&command, include_str!("debug_types/headers.cpp"));
        for _ in 0..copies {
            let file = engine.read_bytes("headers.bc", bitcode.clone()).unwrap();
            for part in (0..4).filter(|part| parts >> part & 1 != 0) {
                file.emit_function(&format!("part{part}"), hotlink::Form::Simplified).unwrap().unwrap();
            }
        }
    }
    (engine.type_store().size_in_bytes(), engine.type_store().count())
}

#[test]
#[ignore = "needs clang-22"]
fn modules_that_share_headers_cost_what_one_module_with_all_their_code_does() {
    let (one, many) = (store_for(&[15], 1), store_for(&[1, 2, 4, 8], 50));
    assert!(one.1 > 500 && many.0 * 10 <= one.0 * 11, "{one:?} against {many:?}");
}
