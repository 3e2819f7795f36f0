//! Prepares the signal handlers that JIT code installs.
//!
//! A signal can interrupt `malloc`, and compiling is not async-signal-safe. So a module's references to `signal` and its
//! relatives are bound to stand-ins, which first have the handler and all that it calls directly compiled for good.
//! What it may call through [pointers] is guessed.

mod pointers;

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use hotlink_ir::{GlobalId, Summary};
use hotlink_passes::SupportCode;
use hotlink_runtime::{host_symbol, is_fault};
use rustc_hash::FxHashSet;

pub(crate) use pointers::Pointers;

use crate::error::contain;
use crate::tables::{Origin, SymbolId, Tables};
use crate::{ErrorKind, ItemKind, LibraryId, Linker, Result};
use pointers::Shape;

/// The names by which the stand-ins reach [`prepare_handler`] and its first argument.
pub(crate) const PREPARE_HANDLER: &[u8] = b"__hotlink_prepare_handler";
pub(crate) const LINKER: &[u8] = b"__hotlink_linker";

/// The stand-ins themselves.
pub(crate) const CODE: SupportCode =
    SupportCode { file: "signals.ll", prefix: "__hotlink_install_", text: include_str!("signals/signals.ll") };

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
    // A handler may install itself again, or `SIG_DFL`, and that must neither lock nor allocate.
    if is_fault(signal) || !linker.runtime.is_near(handler) || linker.prepared_handlers.contains(handler) {
        return;
    }
    let prepare = || {
        let symbol = linker.runtime.stub_token(handler).map(SymbolId::from_token);
        symbol.map_or(Ok(()), |symbol| linker.prepare_with_callees(symbol))
    };
    let _ = linker.runtime.unnoticed(|| contain(ErrorKind::Internal, prepare));
}

/// The addresses of the handlers that are prepared, and zeroes. It changes only with the tables locked.
pub(crate) struct PreparedHandlers([AtomicUsize; 64]);

impl Default for PreparedHandlers {
    fn default() -> Self {
        Self([const { AtomicUsize::new(0) }; _])
    }
}

impl PreparedHandlers {
    fn contains(&self, address: usize) -> bool {
        self.0.iter().any(|known| known.load(Acquire) == address)
    }

    fn replace(&self, old: usize, new: usize) {
        if new == 0 || !self.contains(new) {
            self.0.iter().find(|known| known.load(Acquire) == old).inspect(|known| known.store(new, Release));
        }
    }
}

/// The calls in one body.
struct Calls {
    direct: Vec<SymbolId>,
    indirect: Vec<Shape>,
}

impl Linker {
    /// What a unit of `library` should be bound to for `name`, which it has found to be `symbol`.
    pub(crate) fn stand_in_for_signal(&self, library: LibraryId, name: &[u8], symbol: SymbolId) -> Result<SymbolId> {
        let Some(&(_, stand_in)) = STAND_INS.iter().find(|&&(original, _)| original == name) else { return Ok(symbol) };
        let origin = self.lock().symbol(symbol)?.origin;
        if library == LibraryId::SUPPORT || host_symbol(name).map(Origin::Imported) != Some(origin) {
            return Ok(symbol);
        }
        Ok(self.search(LibraryId::SUPPORT, stand_in)?.unwrap_or(symbol))
    }

    pub(crate) fn prepare_with_callees(&self, handler: SymbolId) -> Result<()> {
        let _pin = self.epochs.pin();
        self.prepare_direct_callees(handler)?;
        self.follow_pointers_of(handler);
        let tables = &mut *self.lock();
        tables.signal_handlers.retain(|&symbol| symbol != handler && tables.symbols.contains_key(symbol));
        tables.signal_handlers.push(handler);
        tables.symbol(handler)?.stub.inspect(|stub| self.prepared_handlers.replace(0, stub.address()));
        Ok(())
    }

    /// Called before `symbol` gets another meaning. With frozen slots, it has prepared code throughout.
    pub(crate) fn forget_handler(&self, tables: &Tables, symbol: SymbolId) {
        let is_lost = tables.signal_handlers.contains(&symbol) && !self.runtime.has_frozen_slots();
        if let Some(stub) = tables.symbols[symbol].stub.filter(|_| is_lost) {
            self.prepared_handlers.replace(stub.address(), 0);
        }
    }

    fn prepare_direct_callees(&self, root: SymbolId) -> Result<()> {
        let (mut pending, mut seen) = (vec![root], FxHashSet::default());
        while let Some(symbol) = pending.pop() {
            if seen.insert(symbol)
                && let Ok(mut used) = self.prepare_one(symbol)
            {
                // Of all that a body uses, only support code may be called without its saying so.
                if let Some(calls) = self.calls_of(symbol)? {
                    let tables = self.lock();
                    used.retain(|&other| tables.symbols.get(other).is_some_and(|it| it.library == LibraryId::SUPPORT));
                    used.extend(calls.direct);
                }
                pending.extend(used);
            }
        }
        Ok(())
    }

    /// What `symbol` calls, if it is a function of an LLVM module.
    fn calls_of(&self, symbol: SymbolId) -> Result<Option<Calls>> {
        let Some((definition, source)) = self.lock().definer(symbol)? else { return Ok(None) };
        let Some(llvm) = source.llvm().filter(|_| source.item(definition.index).kind == ItemKind::Function) else {
            return Ok(None);
        };
        let function = self.pipeline.read(llvm.module(), GlobalId::from_u32(definition.index))?;
        let direct = Summary::of(&function).callees.into_iter().map(|it| self.bind(definition.unit, it.as_u32()));
        let indirect = pointers::indirect_calls(&function.body, &self.pipeline.types);
        Ok(Some(Calls { direct: direct.collect::<Result<_>>()?, indirect }))
    }
}
