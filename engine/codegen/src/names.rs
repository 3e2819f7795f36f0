//! The symbols and routines that one function refers to, and the CLIF names that stand for them.

use cranelift_codegen::ir::{self as clif, ExternalName, KnownSymbol, LibCall, UserExternalName};
use rustc_hash::FxHashMap;

use crate::Symbol;
use crate::routines::Routine;

/// What a user external name stands for, as its namespace says. Its index is into the tables of [`Names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Name {
    Address(u32),
    Slot(u32),
    Routine(u32),
}

impl Name {
    pub(crate) fn declare(self, function: &mut clif::Function) -> ExternalName {
        let (namespace, index) = match self {
            Self::Address(index) => (0, index),
            Self::Slot(index) => (1, index),
            Self::Routine(index) => (2, index),
        };
        ExternalName::User(function.declare_imported_user_function(UserExternalName { namespace, index }))
    }

    /// Imports it as a function. Only routines are near enough for a relative call.
    pub(crate) fn import(self, function: &mut clif::Function, signature: clif::SigRef) -> clif::FuncRef {
        let (name, colocated) = (self.declare(function), matches!(self, Self::Routine(_)));
        function.import_function(clif::ExtFuncData { name, signature, colocated, patchable: false })
    }

    pub(crate) fn of(name: &UserExternalName) -> Self {
        match name.namespace {
            0 => Self::Address(name.index),
            1 => Self::Slot(name.index),
            _ => Self::Routine(name.index),
        }
    }
}

/// The tables that a [`Name`] indexes.
#[derive(Default)]
pub(crate) struct Names {
    pub(crate) symbols: Vec<Symbol>,
    indices: FxHashMap<Symbol, u32>,
    pub(crate) routines: Vec<Routine>,
}

impl Names {
    pub(crate) fn clear(&mut self) {
        self.symbols.clear();
        self.indices.clear();
        self.routines.clear();
    }

    /// The index of a symbol, which is added if it is new.
    pub(crate) fn symbol(&mut self, symbol: Symbol) -> u32 {
        *self.indices.entry(symbol).or_insert_with_key(|symbol| {
            self.symbols.push(symbol.clone());
            self.symbols.len() as u32 - 1
        })
    }

    pub(crate) fn routine(&mut self, routine: Routine) -> Name {
        self.routines.push(routine);
        Name::Routine(self.routines.len() as u32 - 1)
    }
}

impl From<hotlink_ir::Symbol> for Symbol {
    fn from(symbol: hotlink_ir::Symbol) -> Self {
        match symbol {
            hotlink_ir::Symbol::Global(id) | hotlink_ir::Symbol::ThreadLocal(id) => Self::Global(id),
            hotlink_ir::Symbol::Foreign(id) | hotlink_ir::Symbol::ForeignThreadLocal(id) => Self::Foreign(id),
            hotlink_ir::Symbol::Library(name) => Self::Library(name.into()),
            hotlink_ir::Symbol::State => Self::State,
        }
    }
}

/// The library function behind a call that Cranelift makes by itself.
pub(crate) fn library_call(call: LibCall) -> Symbol {
    let name = match call {
        LibCall::CeilF32 => "ceilf",
        LibCall::CeilF64 => "ceil",
        LibCall::FloorF32 => "floorf",
        LibCall::FloorF64 => "floor",
        LibCall::TruncF32 => "truncf",
        LibCall::TruncF64 => "trunc",
        LibCall::NearestF32 => "nearbyintf",
        LibCall::NearestF64 => "nearbyint",
        LibCall::FmaF32 => "fmaf",
        LibCall::FmaF64 => "fma",
        LibCall::Memcpy => "memcpy",
        LibCall::Memset => "memset",
        LibCall::Memmove => "memmove",
        LibCall::Memcmp => "memcmp",
        LibCall::ElfTlsGetAddr => "__tls_get_addr",
        LibCall::ElfTlsGetOffset => "__tls_get_offset",
        LibCall::Probestack => "__cranelift_probestack",
        LibCall::X86Pshufb => "__cranelift_x86_pshufb",
    };
    Symbol::Library(name.into())
}

pub(crate) fn known_symbol(symbol: KnownSymbol) -> Symbol {
    let name = match symbol {
        KnownSymbol::ElfGlobalOffsetTable => "_GLOBAL_OFFSET_TABLE_",
        KnownSymbol::CoffTlsIndex => "_tls_index",
    };
    Symbol::Library(name.into())
}
