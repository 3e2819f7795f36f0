//! Cranelift's [`Module`] for [`JITModule`]: declaring and defining.
//!
//! The provided methods that would ask for `ModuleDeclarations` are overridden, so that most programs never build it.

use std::sync::Arc;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self as clif, ExternalName, Signature, UserExternalName};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, Context, verify_function};
use cranelift_module::{
    DataDescription, DataId, FuncId, FuncOrDataId, Linkage, Module, ModuleDeclarations, ModuleReloc, ModuleRelocTarget,
    ModuleResult,
};
use hotlink_codegen::Effort;
use hotlink_link::{Source, contain};
use hotlink_runtime::defer_fork;

use super::JITModule;
use super::contents::{self, Contents, backend};
use super::declarations::{DATA, Declarations, FUNCTIONS, Marks};
use crate::ErrorKind;

impl JITModule {
    pub(super) fn recall_snapshots(&mut self) {
        if let Some(newest) = self.snapshots.recall() {
            let _fork = defer_fork();
            *self.source.spare_snapshot.lock() = Some(newest);
        }
    }

    fn declare<R>(&mut self, declare: impl FnOnce(&mut Declarations) -> R) -> R {
        self.recall_snapshots();
        self.source.with_table(declare)
    }

    /// Gives an item the contents that `make` makes for it. They take effect when they are finalised.
    pub(super) fn define(
        &mut self,
        target: ModuleRelocTarget,
        make: impl FnOnce(&Self, u32) -> ModuleResult<Contents>,
    ) -> ModuleResult<()> {
        let item = self.source.item_of(&target)?;
        self.source.with_table(|table| table.require_free(item))?;
        let contents = make(self, item)?;
        self.declare(|table| table.take(item))?;
        self.pending.push((item, Arc::new(contents)));
        Ok(())
    }

    /// Runs the verifier once, unless the flags turn it off. Cranelift would run it again after each of its passes.
    pub(super) fn verify(&self, function: &clif::Function) -> ModuleResult<()> {
        let isa = self.source.target.isa(Effort::of(self.isa().flags()), false).map_err(backend)?;
        if !self.isa().flags().enable_verifier() {
            return Ok(());
        }
        let verify = || contain(ErrorKind::Invalid, || Ok(verify_function(function, &**isa)));
        let verdict = self.library.linker.pipeline().step("verify", verify).map_err(backend)?;
        Ok(verdict.map_err(CodegenError::Verifier)?)
    }

    /// What a function needs to know to refer to something. An undeclared id is left for finalising to report.
    fn reference(&self, name: &UserExternalName) -> (Option<Signature>, bool, bool) {
        self.source.with_table(|table| {
            let Ok(item) = table.item_of(name.namespace, name.index) else { return Default::default() };
            let entry = table.entry(item);
            (table.signature(item).cloned(), entry.linkage.is_final(), entry.marks.contains(Marks::THREAD_LOCAL))
        })
    }
}

impl Module for JITModule {
    fn isa(&self) -> &dyn TargetIsa {
        &*self.source.isa
    }

    fn declarations(&self) -> &ModuleDeclarations {
        self.source.with_table(|table| self.snapshots.lend(table, &mut self.source.spare_snapshot.lock()))
    }

    fn get_name(&self, name: &str) -> Option<FuncOrDataId> {
        self.source.with_table(|table| table.entry(table.named(name)?).func_or_data_id())
    }

    fn declare_function(&mut self, name: &str, linkage: Linkage, signature: &Signature) -> ModuleResult<FuncId> {
        self.declare(|table| table.declare_function(Some(name), linkage, signature))
    }

    fn declare_anonymous_function(&mut self, signature: &Signature) -> ModuleResult<FuncId> {
        self.declare(|table| table.declare_function(None, Linkage::Local, signature))
    }

    fn declare_data(&mut self, name: &str, linkage: Linkage, writable: bool, tls: bool) -> ModuleResult<DataId> {
        self.declare(|table| table.declare_data(Some(name), linkage, Marks::of_data(writable, tls)))
    }

    fn declare_anonymous_data(&mut self, writable: bool, tls: bool) -> ModuleResult<DataId> {
        self.declare(|table| table.declare_data(None, Linkage::Local, Marks::of_data(writable, tls)))
    }

    fn declare_func_in_func(&mut self, id: FuncId, function: &mut clif::Function) -> clif::FuncRef {
        let name = UserExternalName::new(FUNCTIONS, id.as_u32());
        let (signature, colocated, _) = self.reference(&name);
        let signature = function.import_signature(signature.unwrap_or_else(|| self.make_signature()));
        let name = ExternalName::user(function.declare_imported_user_function(name));
        function.import_function(clif::ExtFuncData { name, signature, colocated, patchable: false })
    }

    fn declare_data_in_func(&self, id: DataId, function: &mut clif::Function) -> clif::GlobalValue {
        let name = UserExternalName::new(DATA, id.as_u32());
        let (_, colocated, tls) = self.reference(&name);
        let name = ExternalName::user(function.declare_imported_user_function(name));
        function.create_global_value(clif::GlobalValueData::Symbol { name, offset: 0.into(), colocated, tls })
    }

    fn define_function_with_control_plane(
        &mut self,
        id: FuncId,
        context: &mut Context,
        _: &mut ControlPlane,
    ) -> ModuleResult<()> {
        self.define(id.into(), |module, item| {
            module.require_declared_signature(item, &context.func)?;
            module.verify(&context.func)?;
            let (source, function, pipeline) =
                (&*module.source, context.func.clone(), module.library.linker.pipeline());
            let description = source.take_description(item, &function).map_err(backend)?;
            if !source.eager && !context.want_disasm {
                return Ok(Contents::of_function(function, description, pipeline));
            }
            let compiled = source.compile_function(&function, source.effort(item), pipeline, Some(context));
            context.func = function;
            let mut compiled = compiled.map_err(|error| backend((source as &dyn Source).blame(item, error)))?;
            description.inspect(|description| description.apply(&mut compiled, context, pipeline));
            Ok(Contents::Code(Box::new(compiled)))
        })
    }

    fn define_function_bytes(
        &mut self,
        id: FuncId,
        alignment: u64,
        bytes: &[u8],
        relocations: &[ModuleReloc],
    ) -> ModuleResult<()> {
        self.define(id.into(), |module, _| {
            let code = contents::machine_code((id, alignment), bytes, relocations, |it| module.source.symbol_of(it))?;
            Ok(Contents::Code(Box::new(code)))
        })
    }

    fn define_data(&mut self, id: DataId, description: &DataDescription) -> ModuleResult<()> {
        self.define(id.into(), |Self { source, .. }, item| {
            let writable = source.with_table(|table| table.entry(item).marks.contains(Marks::WRITABLE));
            contents::variable(description, writable, |target| source.item_of(target)).map(Contents::Data)
        })
    }
}
