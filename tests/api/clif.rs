//! `hotlink::clif`, and CLIF files. Bodies are written as text, in which `u0:N` is the Nth function that was declared
//! and `u1:N` the Nth data.

mod addresses;
mod declarations;
mod differential;
mod files;
mod flags;
mod lazy;
mod libraries;
mod operations;
mod replacement;
mod tiers;
mod traps;

use hotlink::clif::codegen::{Context, ir, isa::CallConv};
use hotlink::clif::module::{DataDescription, DataId, FuncId, Linkage, Module, ModuleError, default_libcall_names};
use hotlink::clif::{JITBuilder, JITModule};
use hotlink::{Engine, Explanation, Options, Thresholds, Tier};

fn builder(flags: &[(&str, &str)]) -> JITBuilder {
    JITBuilder::with_flags(flags, default_libcall_names()).unwrap()
}

fn new_module() -> JITModule {
    JITModule::new(builder(&[]))
}

/// An engine that starts functions at `tier`, finds all hot at once, and compiles on the calling thread.
fn engine_at(tier: Tier) -> Engine {
    let options = Options::new().tier(tier).thresholds(Thresholds { calls: 2, loop_turns: 2 }).worker_threads(0);
    Engine::with_options(crate::harness::without_notices(options.verify(true)))
}

fn tiered_module(engine: &Engine) -> JITModule {
    JITModule::in_library(builder(&[("opt_level", "speed")]), engine).unwrap()
}

fn explain(engine: &Engine, name: &str) -> Explanation {
    engine.explain().into_iter().find(|it| it.name == name.as_bytes()).unwrap()
}

fn inlined(engine: &Engine, name: &str) -> Vec<String> {
    explain(engine, name).inlined.into_iter().map(|name| String::from_utf8(name).unwrap()).collect()
}

fn parse(text: &str) -> ir::Function {
    let options =
        cranelift_reader::ParseOptions { default_calling_convention: CallConv::SystemV, ..Default::default() };
    cranelift_reader::parse_test(text, options).unwrap().functions.remove(0).0
}

/// Declares a function from an `i64` to an `i64`, as most here are.
fn declare(module: &mut dyn Module, name: &str, linkage: Linkage) -> FuncId {
    module.declare_function(name, linkage, &parse(&adds("f", 0)).signature).unwrap()
}

/// Declares and defines a function, by the name in its text.
fn define_as(module: &mut dyn Module, linkage: Linkage, text: &str) -> FuncId {
    let function = parse(text);
    let id = module.declare_function(&function.name.to_string()[1..], linkage, &function.signature).unwrap();
    module.define_function(id, &mut Context::for_function(function)).unwrap();
    id
}

/// The same, exported and finalised.
fn add(module: &mut JITModule, text: &str) -> FuncId {
    let id = define_as(module, Linkage::Export, text);
    module.finalize_definitions().unwrap();
    id
}

fn define_word(module: &mut dyn Module, id: DataId, word: i64) {
    let mut description = DataDescription::new();
    description.define(word.to_le_bytes().into());
    module.define_data(id, &description).unwrap();
}

fn adds(name: &str, amount: i64) -> String {
    format!(
        "function %{name}(i64) -> i64 {{
        block0(v0: i64):
            v1 = iconst.i64 {amount}
            v2 = iadd v0, v1
            return v2
        }}"
    )
}

fn calls(name: &str, callee: impl std::fmt::Display) -> String {
    format!(
        "function %{name}(i64) -> i64 {{
            fn0 = colocated {callee}(i64) -> i64
        block0(v0: i64):
            v1 = call fn0(v0)
            return v1
        }}"
    )
}

/// Adds its argument to a variable, and gives the sum.
fn accumulates(name: &str, variable: &str) -> String {
    let address = if variable.starts_with("tls") { "tls_value" } else { "symbol_value" };
    format!(
        "function %{name}(i64) -> i64 {{
            gv0 = symbol colocated {variable}
        block0(v0: i64):
            v1 = {address}.i64 gv0
            v2 = load.i64 v1
            v3 = iadd v2, v0
            store v3, v1
            return v3
        }}"
    )
}

fn call(module: &JITModule, id: FuncId, argument: i64) -> hotlink::Result<i64> {
    // SAFETY: the tests' functions are harmless.
    unsafe { module.function::<fn(i64) -> i64>(id)?.call(argument) }
}

fn call_named(library: &hotlink::Library, name: &str, argument: i64) -> hotlink::Result<i64> {
    // SAFETY: as above.
    unsafe { library.function::<fn(i64) -> i64>(name)?.call(argument) }
}

fn call_raw(address: *const u8, argument: i64) -> i64 {
    // SAFETY: as above, and the tests pass only functions of this type.
    unsafe { std::mem::transmute::<*const u8, extern "C-unwind" fn(i64) -> i64>(address)(argument) }
}

fn compiled(module: &JITModule) -> u64 {
    module.engine().unwrap().statistics().functions_compiled()
}

fn engine_error(error: ModuleError) -> hotlink::Error {
    let ModuleError::Backend(error) = error else { panic!("{error} is not the engine's") };
    error.downcast().unwrap()
}

extern "C-unwind" fn negate(x: i64) -> i64 {
    -x
}

extern "C-unwind" fn double(x: i64) -> i64 {
    x * 2
}
