use cranelift_codegen::ir::{AbiParam, InstBuilder, types::I64};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{Linkage, Module, default_libcall_names};

extern "C" fn double(x: i64) -> i64 {
    x * 2
}

/// Compiles `double(x + 1)`, and calls it with 20.
pub(crate) fn run() -> Result<i64, Box<dyn std::error::Error>> {
    let mut settings = JITBuilder::new(default_libcall_names())?;
    settings.symbol("double", double as *const u8);
    let mut module = JITModule::new(settings);

    let mut context = module.make_context();
    context.func.signature.params.push(AbiParam::new(I64));
    context.func.signature.returns.push(AbiParam::new(I64));
    let double = module.declare_function("double", Linkage::Import, &context.func.signature)?;
    let ours = module.declare_function("double_next", Linkage::Export, &context.func.signature)?;

    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = builder.create_block();
    let x = builder.append_block_param(entry, I64);
    builder.switch_to_block(entry);
    let next = builder.ins().iadd_imm_s(x, 1);
    let double = module.declare_func_in_func(double, builder.func);
    let call = builder.ins().call(double, &[next]);
    let result = builder.inst_results(call)[0];
    builder.ins().return_(&[result]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());

    module.define_function(ours, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: the function has this type, and has returned before its memory goes.
    unsafe {
        let result = std::mem::transmute::<*const u8, extern "C" fn(i64) -> i64>(module.get_finalized_function(ours))(20);
        module.free_memory();
        Ok(result)
    }
}
