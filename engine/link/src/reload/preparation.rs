//! Prepares again what a replacement has taken prepared code from, since that must never stop for the compiler.

use rustc_hash::FxHashSet;

use crate::tables::SymbolId;
use crate::{Cause, Linker, Result};

impl Linker {
    /// Goes no further than functions that are still prepared, as all that they reach is either that too or in `lost`.
    pub(super) fn prepare_again(&self, lost: &[SymbolId]) -> Result<()> {
        if lost.is_empty() {
            return Ok(());
        }
        let handlers = std::mem::take(&mut self.lock().signal_handlers);
        let handlers = handlers.into_iter().filter(|&handler| self.lock().symbols.contains_key(handler));
        handlers.into_iter().try_for_each(|handler| self.on_engine_stack(|| self.prepare_with_callees(handler)))?;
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
