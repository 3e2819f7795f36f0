//! Prepares the signal handlers that JIT code installs.
//!
//! A signal can interrupt `malloc`, and compiling is not async-signal-safe. So a module's references to `signal` and its
//! relatives are bound to stand-ins, which first have the handler and all that it calls directly compiled for good.
//! Pointers are not followed: from most handlers that would reach the whole program.

use std::any::Any;
use std::ffi::c_int;
use std::sync::Arc;

use hotlink_ir::{GlobalId, Summary};
use hotlink_passes::SupportCode;
use hotlink_runtime::{host_symbol, is_fault};
use rustc_hash::FxHashSet;
use slotmap::KeyData;

use crate::error::contain;
use crate::tables::{Origin, SymbolId};
use crate::{ErrorKind, ItemKind, LibraryId, Linker, LlvmSource, Result};

/// The names by which the stand-ins reach [`prepare_handler`] and its first argument.
pub(crate) const PREPARE_HANDLER: &[u8] = b"__hotlink_prepare_handler";
pub(crate) const LINKER: &[u8] = b"__hotlink_linker";

/// The stand-ins themselves.
pub(crate) const CODE: SupportCode =
    SupportCode { file: "signals.ll", prefix: "__hotlink_install_", text: include_str!("signals.ll") };

const STAND_INS: [(&[u8], &[u8]); 7] = [
    (b"signal", b"__hotlink_install_signal"),
    (b"bsd_signal", b"__hotlink_install_signal"),
    (b"sysv_signal", b"__hotlink_install_sysv_signal"),
    (b"__sysv_signal", b"__hotlink_install_sysv_signal"),
    (b"sigset", b"__hotlink_install_sigset"),
    (b"sigaction", b"__hotlink_install_sigaction"),
    (b"__sigaction", b"__hotlink_install_sigaction"),
];

/// A fault stops the program in its own code, where it may as well compile. A handler that cannot be compiled reports
/// that if it is ever called.
pub(crate) extern "C" fn prepare_handler(linker: &Linker, signal: c_int, handler: usize) {
    let Some(token) = linker.runtime.stub_token(handler).filter(|_| !is_fault(signal)) else { return };
    let symbol = SymbolId::from(KeyData::from_ffi(token));
    // A handler may install itself again, and that must not allocate.
    if !linker.lock().signal_handlers.contains(&symbol) {
        let _ = linker.runtime.unnoticed(|| contain(ErrorKind::Internal, || linker.prepare_with_callees(symbol)));
    }
}

impl Linker {
    /// What a unit of `library` should be bound to for `name`, which it has found to be `symbol`.
    pub(crate) fn stand_in_for(&self, library: LibraryId, name: &[u8], symbol: SymbolId) -> Result<SymbolId> {
        let Some(&(_, stand_in)) = STAND_INS.iter().find(|&&(original, _)| original == name) else { return Ok(symbol) };
        let origin = self.lock().symbol(symbol)?.origin;
        if library == LibraryId::SUPPORT || host_symbol(name).map(Origin::Imported) != Some(origin) {
            return Ok(symbol);
        }
        Ok(self.search(LibraryId::SUPPORT, stand_in)?.unwrap_or(symbol))
    }

    pub(crate) fn prepare_with_callees(&self, handler: SymbolId) -> Result<()> {
        let _pin = self.epochs.pin();
        let (mut pending, mut seen) = (vec![handler], FxHashSet::default());
        while let Some(symbol) = pending.pop() {
            if seen.insert(symbol)
                && let Ok(used) = self.prepare_one(symbol)
            {
                pending.extend(self.callees_among(symbol, used)?);
            }
        }
        let tables = &mut *self.lock();
        tables.signal_handlers.retain(|&symbol| tables.symbols.contains_key(symbol));
        tables.signal_handlers.push(handler);
        Ok(())
    }

    /// What a prepared function may call directly: what its body calls, and the support code among what it uses.
    fn callees_among(&self, symbol: SymbolId, mut used: Vec<SymbolId>) -> Result<Vec<SymbolId>> {
        let tables = self.lock();
        let Some(definition) = tables.symbol(symbol)?.definition() else { return Ok(used) };
        let source = Arc::clone(tables.source(definition));
        let llvm = (&*source as &dyn Any).downcast_ref::<LlvmSource>();
        let Some(llvm) = llvm.filter(|_| source.item(definition.index).kind == ItemKind::Function) else {
            return Ok(used);
        };
        used.retain(|&other| tables.symbols.get(other).is_some_and(|other| other.library == LibraryId::SUPPORT));
        drop(tables);
        let body = self.pipeline.read(llvm.module(), GlobalId::from_u32(definition.index))?;
        for callee in Summary::of(&body).callees {
            used.push(self.bind(definition.unit, callee.as_u32())?);
        }
        Ok(used)
    }
}
