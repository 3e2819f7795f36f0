//! Cranelift front ends: a [`cranelift_module::Module`] that stands in for cranelift-jit's.
//!
//! A program that is written for `cranelift_jit::{JITBuilder, JITModule}` imports these instead. Its functions are then
//! compiled when they are first called, can be redefined and freed one by one, and can be unwound through. With
//! [tiers](JITBuilder::tiers) they are optimised when they are hot, and inlined across modules.
//!
//! ```
//! use hotlink::clif::codegen::ir::{AbiParam, InstBuilder, types::I64};
//! use hotlink::clif::module::{Linkage, Module, default_libcall_names};
//! use hotlink::clif::{JITBuilder, JITModule};
//! # use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut module = JITModule::new(JITBuilder::new(default_libcall_names())?);
//! let mut context = module.make_context();
//! context.func.signature.returns.push(AbiParam::new(I64));
//! let answer = module.declare_function("answer", Linkage::Export, &context.func.signature)?;
//!
//! let mut scratch = FunctionBuilderContext::new();
//! let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
//! let entry = builder.create_block();
//! builder.switch_to_block(entry);
//! let value = builder.ins().iconst(I64, 42);
//! builder.ins().return_(&[value]);
//!
//! module.define_function(answer, &mut context)?;
//! module.finalize_definitions()?;
//! // SAFETY: the function only returns a number.
//! assert_eq!(unsafe { module.function::<fn() -> i64>(answer)?.call()? }, 42);
//! # Ok(())
//! # }
//! ```

mod addresses;
mod builder;
mod contents;
mod declarations;
mod description;
mod finalising;
mod jit_module;
mod lifting;
mod module_trait;
mod peer;
mod replacement;
mod signature;
mod snapshots;
mod source;
mod text;

pub use builder::JITBuilder;
/// The version of `cranelift-codegen` that the engine uses.
pub use cranelift_codegen as codegen;
/// The version of `cranelift-jit` that the engine [links with](crate::Library::link_cranelift_jit).
pub use cranelift_jit as jit;
pub use cranelift_jit::{
    ArenaMemoryProvider, BranchProtection, JITMemoryKind, JITMemoryProvider, SystemMemoryProvider, VERSION,
};
/// The version of `cranelift-module` whose trait [`JITModule`] implements.
pub use cranelift_module as module;
pub use jit_module::JITModule;
pub(crate) use text::TextSource;
