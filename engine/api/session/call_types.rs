//! Refuses an entry in which a call and its callee have different types. LLVM allows that, and leaves what happens open.

use std::sync::Arc;

use hotlink_ir::{self as ir, Body, Symbol, Type, print};
use hotlink_link::{ItemKind, LlvmSource, Source};

use super::Session;
use crate::{Error, ErrorKind, Result, demangle};

/// Arguments after a `...` and attributes do not count.
fn agree(first: &ir::Signature, second: &ir::Signature) -> bool {
    let shape = |it: &ir::Signature| {
        let named = it.params.iter().take(it.fixed.map_or(usize::MAX, |count| count as usize));
        (it.result.ty, it.fixed, Vec::from_iter(named.map(|param| param.ty)))
    };
    shape(first) == shape(second)
}

impl Session {
    pub(super) fn check_calls(&self, source: &LlvmSource, body: &Body) -> Result<()> {
        let types = &self.library.linker.pipeline().types;
        for call in body.blocks().flat_map(|block| &body[block]).filter_map(|&value| body.op(value).call()) {
            let Some(Symbol::Global(callee)) = body.symbol_at(call.callee) else { continue };
            let used = &types[call.signature];
            if let Some(own) = self.type_of_callee(source, callee.as_u32()).filter(|own| !agree(own, used)) {
                let name = demangle(&source.name(callee.as_u32()));
                let [own, used] = [&own, used].map(|signature| print::signature(signature, types));
                let cause = format_args!("`{name}` has the type `{own}`, but is called as `{used}`");
                return Err(Error::new(ErrorKind::Invalid, cause));
            }
        }
        Ok(())
    }

    fn type_of_callee(&self, source: &LlvmSource, index: u32) -> Option<ir::Signature> {
        let name = source.name(index);
        match self.library.linker.definition_of(self.library.id, &name).filter(|_| !source.item(index).defined) {
            Some((other, index)) => self.stated_type(&*other, index),
            None => self.stated_type(source, index).or_else(|| Some((self.prototypes)(&name)?.to_ir())),
        }
    }

    /// A session declares a function as `void ()` if it does not know better.
    fn stated_type(&self, source: &dyn Source, index: u32) -> Option<ir::Signature> {
        let item = Some(source.item(index)).filter(|item| item.kind == ItemKind::Function)?;
        let signature = source.signature(index, self.library.linker.pipeline()).ok()??;
        (item.defined || signature != ir::Signature::plain([], Type::Void)).then_some(signature)
    }

    /// Looks at the entries that have called a function before this, its first definition.
    pub(super) fn check_earlier_callers(&self, source: &LlvmSource, index: u32) -> Result<()> {
        let (linker, library, name) = (&self.library.linker, self.library.id, source.name(index));
        let own = self.prelude.declaration(&name).and_then(|_| self.stated_type(source, index));
        let Some(own) = own else { return Ok(()) };
        for (_, other) in linker.sources(library) {
            let named = |&index: &u32| !other.item(index).defined && other.name(index) == name;
            let declared = (0..other.item_count()).find(named).and_then(|index| self.stated_type(&*other, index));
            let Some(declared) = declared.filter(|declared| !agree(declared, &own)) else { continue };
            let stays = |name: &[u8]| {
                source.module().find(name).is_none_or(|id| !source.item(id.as_u32()).defined)
                    && linker.definition_of(library, name).is_some_and(|it| Arc::ptr_eq(&it.0, &other))
            };
            if let Some(caller) = (0..other.item_count()).map(|index| other.name(index)).find(|name| stays(name)) {
                let (caller, declared) = (demangle(&caller), print::signature(&declared, &linker.pipeline().types));
                return Err(Error::new(ErrorKind::Invalid, format_args!("`{caller}` calls it as `{declared}`")));
            }
        }
        Ok(())
    }
}
