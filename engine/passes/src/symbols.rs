//! The one way in which optimisations learn about anything outside the function in their hands.
//!
//! Whoever answers can record the questions, and so knows exactly what the compiled code depends on.

use hotlink_ir::{Builder, Symbol, Type, Value};

/// Facts about the symbols of a body. Each method's default is the answer that is always safe.
pub trait Symbols {
    /// What a load of `ty` from `offset` bytes into `symbol` gives, if that is a constant that may be folded. The
    /// answer is an [`Op::Const`](hotlink_ir::Op::Const) of the builder's body; no instruction may be built.
    fn constant_at(&self, _builder: &mut Builder<'_>, _symbol: Symbol, _offset: u64, _ty: Type) -> Option<Value> {
        None
    }

    /// Whether `symbol` is the C library's function of this name.
    fn is_library_function(&self, _symbol: Symbol, _name: &str) -> bool {
        false
    }

    /// A number for the variable or function that `symbol` is the start of. Symbols with different numbers share no
    /// memory that is ever written, and none that has a number is null. `None` for an alias or a weak reference.
    fn identity(&self, _symbol: Symbol) -> Option<u64> {
        None
    }

    /// Which guards of inlined calls must stay.
    fn guards(&self) -> Guards {
        Guards::Everywhere
    }

    /// Whether a call of `symbol` soon returns, and neither calls back nor talks to another thread.
    fn only_computes(&self, _symbol: Symbol) -> bool {
        false
    }
}

/// Where an inlined call that can be replaced keeps its guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guards {
    /// Wherever it is.
    Everywhere,
    /// In any loop, and where its thread may have learnt of a replacement.
    InLoops,
    /// The same, but a loop that counts to a bound is no reason.
    OutsideCountedLoops,
}

/// Knows nothing.
pub(crate) struct Unknown;

impl Symbols for Unknown {}
