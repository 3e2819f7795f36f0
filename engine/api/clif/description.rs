//! What a front end says of a CLIF function's source, from when it is given until the function is compiled.

use cranelift_codegen::Context;
use cranelift_codegen::ir::{self as clif, SourceLoc};
use cranelift_module::{DataId, FuncId, ModuleResult};
use hotlink_codegen::{Compiled, SlotHome, describe_clif};
use hotlink_debuginfo::{Blob, FunctionInfo, Global, LocationId, TypeMap};
use hotlink_link::Pipeline;

use super::JITModule;
use super::contents::backend;
use crate::{Error, ErrorKind, Result};

impl JITModule {
    /// Merges a blob into the engine's store, and gives the references that descriptions use.
    pub fn attach_types(&mut self, blob: &Blob) -> ModuleResult<TypeMap> {
        self.library.linker.pipeline().with_type_store(|store| store.merge(blob)).map_err(backend)
    }

    /// Describes the source of a function's next definition. A lazy one is described by its generator.
    ///
    /// An instruction's `SourceLoc` holds the [bits](LocationId::to_bits) of its location. Those that store the
    /// parameters should have none, so that a breakpoint on the function comes after them. Cranelift forgets a location
    /// that is one less than the first that it was given, so start with the lowest. A variable without a home is shown
    /// as optimised out.
    ///
    /// With [`Options::debug_info`](crate::Options::debug_info), the function is compiled once, as its flags say, and
    /// is not inlined. Without, only its lines are kept.
    pub fn describe_function(&mut self, id: FuncId, function: FunctionInfo, homes: &[SlotHome]) -> ModuleResult<()> {
        let item = self.source.item_of(&id.into())?;
        let description = Description::new(function, homes, self.library.linker.pipeline()).map_err(backend)?;
        self.source.with_table(|table| table.descriptions.insert(item, description));
        Ok(())
    }

    /// Says which variable of the source some data is. This comes before the data is first used.
    pub fn describe_data(&mut self, id: DataId, global: Global) -> ModuleResult<()> {
        let (item, pipeline) = (self.source.item_of(&id.into())?, self.library.linker.pipeline());
        pipeline.with_type_store(|store| store.check(global.types())).map_err(backend)?;
        if pipeline.debug_types().is_some() {
            self.source.with_table(|table| table.globals.insert(item, global));
        }
        Ok(())
    }
}

pub(super) struct Description {
    info: FunctionInfo,
    homes: Vec<SlotHome>,
}

impl Description {
    pub(super) fn new(info: FunctionInfo, homes: &[SlotHome], pipeline: &Pipeline) -> Result<Self> {
        pipeline.with_type_store(|store| store.check(info.types()))?;
        match homes.iter().find(|home| info.variable(home.variable).is_none()) {
            Some(home) => Err(missing(&info, format_args!("variable {}", home.variable.to_bits()))),
            None => Ok(Self { info, homes: homes.into() }),
        }
    }

    pub(super) fn check(&self, function: &clif::Function) -> Result<()> {
        let foreign = self.homes.iter().find(|home| !function.sized_stack_slots.is_valid(home.slot));
        foreign.map_or(Ok(()), |home| Err(missing(&self.info, home.slot)))
    }

    /// If no debug information is wanted, leaves only the lines, in `function`, which is then like any other.
    pub(super) fn keep_if_wanted(self, function: &mut clif::Function, pipeline: &Pipeline) -> Option<Self> {
        if pipeline.debug_types().is_some() {
            return Some(self);
        }
        let instructions: Vec<_> =
            function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).collect();
        for instruction in instructions {
            let location =
                LocationId::from_bits(function.srcloc(instruction).bits()).and_then(|id| self.info.location(id));
            function.set_srcloc(instruction, location.map_or_else(SourceLoc::default, |it| SourceLoc::new(it.line)));
        }
        None
    }

    /// Adds itself to the code that Cranelift has left in `context`.
    pub(super) fn apply(&self, compiled: &mut Compiled, context: &Context, pipeline: &Pipeline) {
        let Some(code) = context.compiled_code() else { return };
        let description = describe_clif(self.info.clone(), &self.homes, code, &mut compiled.artefact.sites);
        compiled.debug = pipeline.debug_types().map(|_| Box::new(description));
    }
}

fn missing(info: &FunctionInfo, what: impl std::fmt::Display) -> Error {
    let name = &info.subprogram().name;
    Error::new(
        ErrorKind::Invalid,
        format_args!("the description of `{name}` uses {what}, which the function does not have"),
    )
}
