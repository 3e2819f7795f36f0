//! From a name to something that can be called or read.

use std::ffi::c_void;

use hotlink_link::Held;

use crate::{Error, ErrorKind, Explanation, Function, FunctionType, Library, Result, Signature, Tier, Value, demangle};

/// A function or a variable that was looked up. A function's address never changes, and stays callable for as long as
/// this exists.
#[derive(Clone)]
pub struct Symbol {
    pub(crate) held: Held,
}

impl Symbol {
    /// The last step of every lookup.
    ///
    /// # Safety
    ///
    /// As for [`Library::lookup`].
    pub(crate) unsafe fn initialised(held: Held) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { held.linker().initialise()? };
        Ok(Self { held })
    }

    /// Its address; for a thread-local, in the thread that looked it up. A call of it is a raw call.
    pub fn address(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.held.lend_address())
    }

    /// The signature that its definition states. A symbol of the process, or a lazy one, has none. It is an error if
    /// the symbol is a variable.
    pub fn signature(&self) -> Result<Option<Signature>> {
        Ok(self.held.signature()?.as_ref().map(Signature::of_ir))
    }

    /// How the function is compiled now, and why; `None` if it has no code.
    pub fn explain(&self) -> Option<Explanation> {
        self.held.explain()
    }

    /// Has the function compiled at `tier` from its next call on, whatever the engine's options say. Code in another
    /// tier is retired, as after a removal.
    pub fn pin_tier(&self, tier: Tier) -> Result<()> {
        self.held.pin_tier(tier)
    }

    pub(crate) fn mismatch(&self, problem: impl std::fmt::Display) -> Error {
        let error = Error::new(ErrorKind::Mismatch, format_args!("`{}` {problem}", demangle(&self.held.name())));
        match self.held.definition() {
            Some((source, _)) => error.in_file(source.label()),
            None => error,
        }
    }
}

impl Library {
    /// Whether `name` means anything here. Nothing is compiled or run, but archives and generators are asked.
    pub fn contains(&self, name: impl AsRef<[u8]>) -> Result<bool> {
        self.linker.contains(self.id, name.as_ref())
    }

    /// Finds a symbol. A function is not compiled until it is called.
    ///
    /// # Safety
    ///
    /// This first runs the constructors of any modules that are new.
    pub unsafe fn lookup(&self, name: impl AsRef<[u8]>) -> Result<Symbol> {
        let held = self.linker.lookup(self.id, name.as_ref())?;
        // SAFETY: the caller's promise.
        unsafe { Symbol::initialised(held) }
    }

    /// Finds a function, and checks that its definition has the type `F`, which is written as `fn(i32, f64) -> bool`.
    ///
    /// # Safety
    ///
    /// As for [`Self::lookup`].
    pub unsafe fn function<F: FunctionType>(&self, name: impl AsRef<[u8]>) -> Result<Function<F>> {
        // SAFETY: the caller's promise.
        unsafe { self.lookup(name) }?.into_function()
    }

    /// Calls a function whose type is known only at run time. See [`Symbol::call`].
    ///
    /// # Safety
    ///
    /// As for [`Function::call`].
    pub unsafe fn call(&self, name: impl AsRef<[u8]>, arguments: &[Value]) -> Result<Value> {
        // SAFETY: the caller's promise.
        unsafe { self.lookup(name)?.call(arguments) }
    }

    /// Runs `call`, which makes raw calls, as one checked call: see [`Function::call`].
    ///
    /// # Safety
    ///
    /// As for [`Function::call`]; the closure's own frame is among those that may be abandoned.
    pub unsafe fn checked<R>(&self, call: impl FnOnce() -> R) -> Result<R> {
        // SAFETY: the caller's promise.
        unsafe { self.linker.call_checked(call) }
    }
}

impl std::fmt::Debug for Symbol {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Symbol").field(&format_args!("{:#x}", self.held.address())).finish()
    }
}
