//! What a module that is the whole program says of its own symbols.

use hotlink_ir::{Builder, GlobalId, GlobalKind, Linkage, Module, Symbol, Type, Value};
use hotlink_passes::{Symbols, read_constant};

pub(crate) struct WholeProgram<'a>(pub(crate) &'a Module);

fn global(symbol: Symbol) -> Option<GlobalId> {
    if let Symbol::Global(id) = symbol { Some(id) } else { None }
}

impl Symbols for WholeProgram<'_> {
    fn constant_at(&self, builder: &mut Builder<'_>, symbol: Symbol, offset: u64, ty: Type) -> Option<Value> {
        let id = global(symbol).filter(|&id| self.0.globals[id].constant)?;
        read_constant(builder, &self.0.initializer(builder.types, id).ok()?, offset, ty, Some)
    }

    fn is_library_function(&self, symbol: Symbol, name: &str) -> bool {
        global(symbol).is_some_and(|id| !self.0.globals[id].defined && self.0.name(id) == name.as_bytes())
    }

    fn identity(&self, symbol: Symbol) -> Option<u64> {
        let is_object = |&id: &GlobalId| {
            self.0.globals[id].kind != GlobalKind::Alias && self.0.globals[id].linkage != Linkage::ExternWeak
        };
        global(symbol).filter(is_object).map(|id| id.as_u32().into())
    }
}
