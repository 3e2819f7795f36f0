//! Prepares again what a replacement has taken prepared code from, since that must never stop for the compiler.

use rustc_hash::FxHashSet;

use crate::error::contain;
use crate::tables::SymbolId;
use crate::{Cause, ErrorKind, Linker, Result};

impl Linker {
    /// A signal cannot wait for that. So in a program with handlers, prepared functions keep their old code in frozen
    /// slots until all that a handler reaches is compiled. Other new code is behind the gate meanwhile.
    pub(super) fn prepare_handlers_again(&self) -> Result<()> {
        if !self.runtime.has_frozen_slots() {
            return Ok(());
        }
        let handlers = self.lock().signal_handlers.clone();
        let mut handlers = handlers.into_iter().filter(|&handler| self.lock().symbols.contains_key(handler));
        let prepare = |handler| contain(ErrorKind::Internal, || self.prepare_with_callees(handler));
        let outcome = handlers.try_for_each(|handler| self.on_engine_stack(|| prepare(handler)));
        let _tables = self.lock();
        self.runtime.thaw_slots();
        outcome
    }

    /// Goes no further than functions that are still prepared, as all that they reach is either that too or in `lost`.
    pub(super) fn prepare_again(&self, lost: &[SymbolId]) -> Result<()> {
        let (mut wave, mut seen) = (lost.to_vec(), FxHashSet::default());
        while !wave.is_empty() {
            let tables = self.lock();
            let is_due = |symbol| {
                tables.symbols.contains_key(symbol)
                    && tables.code(symbol).is_none_or(|code| code.cause != Cause::Prepared)
            };
            wave.retain(|&symbol| is_due(symbol) && seen.insert(symbol));
            drop(tables);
            wave = self.in_parallel(&wave, |&symbol| self.prepare_one(symbol))?.concat();
        }
        Ok(())
    }
}
