//! What an LLVM module says of its definitions, beyond what linking needs. Other sources say nothing.

use std::sync::Arc;

use hotlink_debuginfo::FunctionInfo;
use hotlink_ir::{Body, GlobalId, Type};
use hotlink_read::layouts::Layouts;

use crate::tools::source_frames::function_info;
use crate::{Linker, Source};

impl Linker {
    pub(super) fn layouts<'a>(&'a self, source: &'a dyn Source) -> Option<Layouts<'a>> {
        Some(Layouts::new(source.llvm()?.module(), &self.pipeline.types, self.pipeline.type_store()))
    }

    /// The debug information of a function, whether or not the engine keeps any.
    pub(super) fn function_info(&self, source: &dyn Source, index: u32) -> Option<Arc<FunctionInfo>> {
        function_info(&self.layouts(source)?.annotated(GlobalId::from_u32(index))?)
    }

    pub(super) fn body(&self, source: &dyn Source, index: u32) -> Option<Body> {
        Some(source.llvm()?.module().function(&self.pipeline.types, GlobalId::from_u32(index)).ok()?.body)
    }

    /// The IR type that a module gives a variable, defined or declared.
    pub(super) fn variable_type(&self, source: &dyn Source, index: u32) -> Option<Type> {
        source.llvm()?.module().variable_type(&self.pipeline.types, GlobalId::from_u32(index)).ok()?
    }
}
