//! First calls: finds or makes the code that a symbol's slot should point to.

use std::sync::Arc;

use hotlink_runtime::{self as runtime, Code, FirstCall, Resume, checked_call};

use crate::error::contain;
use crate::symbols::resolve::{Resolved, undefined, undefined_in};
use crate::tables::{Definition, Name, Origin, Place, SymbolId, Tables};
use crate::threads::claims::Task;
use crate::{
    Cause, Error, ErrorKind, Forward, ItemKind, Job, Linker, Recovery, Result, Source, Tier, demangle, options,
};

impl Linker {
    /// What the runtime calls when a slot that is not set is called.
    pub(crate) fn first_call(linker: Option<Arc<Self>>, call: &FirstCall) -> Resume {
        let Some(linker) = linker else { abort(&Error::shut_down()) };
        let symbol = SymbolId::from_token(call.token);
        loop {
            // SAFETY: JIT code is running, and may as well run constructors and resolvers.
            let error = match unsafe { linker.ready_to_call(symbol, call.return_address) } {
                Ok(code) => return Resume::Jump(code),
                Err(error) if call.checked => return Resume::Escape(Box::new(error)),
                Err(error) => error,
            };
            tracing::error!(%error, "a first call failed");
            match contain(ErrorKind::Callback, || Ok((linker.options.on_failure)(&error))) {
                Ok(Recovery::Retry) => {}
                Ok(Recovery::CallInstead(address)) => return Resume::Jump(address),
                Ok(Recovery::Abort) | Err(_) => abort(&error),
            }
        }
    }

    /// # Safety
    ///
    /// This may run an ifunc's resolver, and the constructors of modules that were added to satisfy the call.
    unsafe fn ready_to_call(self: &Arc<Self>, symbol: SymbolId, return_address: usize) -> Result<usize> {
        let _pin = self.epochs.pin();
        if let Some(code) = self.report_calls(symbol) {
            return Ok(code);
        }
        let announced = self.initialisation.announcements();
        // SAFETY: the caller's promise.
        let Some(code) = (unsafe { self.fill_slot(symbol, Cause::FirstCall) })? else {
            return Err(self.undefined_callee(symbol, return_address));
        };
        self.run_ahead_for_debugger();
        self.prepare_what_handlers_may_point_to();
        if self.initialisation.announcements() != announced {
            // SAFETY: the caller's promise.
            unsafe { self.initialise()? };
        }
        Ok(self.lock().code(symbol).and_then(|current| current.way_in()).unwrap_or(code))
    }

    fn undefined_callee(&self, symbol: SymbolId, return_address: usize) -> Error {
        let tables = self.lock();
        // SAFETY: the caller is on the stack.
        let caller = unsafe { self.locate(return_address.wrapping_sub(1)) };
        let caller = caller.and_then(|caller| Some((caller, tables.units.get(caller.function.definition.unit)?)));
        let name = tables.symbols.get(symbol).map(|symbol| symbol.name.clone()).unwrap_or_default();
        let Some((caller, unit)) = caller else { return undefined(&name) };
        let local = unit.bindings.iter().position(|&bound| bound == Some(symbol)).filter(|_| name.is_empty());
        let name = local.map_or(name, |index| Name::from_slice(&unit.source.name(index as u32)));
        undefined_in(caller.name(), "calls", &name).in_file(unit.source.label())
    }

    /// Makes calls of `symbol` reach code, and gives that code. Gives `None` if nothing defines the symbol, or if it is
    /// an ifunc that is only being prepared.
    ///
    /// # Safety
    ///
    /// For a first call, this may run JIT code.
    pub(crate) unsafe fn fill_slot(&self, symbol: SymbolId, cause: Cause) -> Result<Option<usize>> {
        loop {
            let mut tables = self.lock();
            self.pass_gate(&mut tables);
            // A callback may use what it has just defined, but other threads wait until it has added all that it will.
            self.wait_for(&mut tables, Task::Define(symbol));
            if let Some(code) = tables.code_of(symbol)? {
                self.stub_of(&mut tables, Resolved { symbol, offset: 0 })?;
                return Ok(Some(code));
            }
            let before = tables.symbols[symbol].origin;
            let is_lazy = matches!(before, Origin::Defined(it) if tables.item(it).kind == ItemKind::Lazy);
            let task = if is_lazy { Task::Define(symbol) } else { Task::Compile(symbol) };
            let Some(claim) = self.claim(&mut tables, task) else {
                let name = demangle(&tables.name_of(symbol));
                return Err(Error::new(ErrorKind::Callback, format_args!("`{name}` is needed to define itself")));
            };
            // The symbol may have changed while this thread waited for the claim.
            let now = tables.symbols.get(symbol).filter(|it| it.origin == before && matches!(it.place, Place::Nowhere));
            let Some(tier) = now.map(|symbol| symbol.pinned.unwrap_or(self.options.tier)) else {
                drop(tables);
                continue;
            };
            let definer = tables.definer(symbol);
            drop(tables);
            let progressed = match definer? {
                Some((at, source)) if cause != Cause::FirstCall && source.item(at.index).kind == ItemKind::IFunc => {
                    Ok(false)
                }
                // SAFETY: the caller's promise.
                Some((at, source)) => unsafe { self.materialise(symbol, at, &*source, tier, cause.clone()) }
                    .map(|()| true)
                    .map_err(|error| source.blame(at.index, error)),
                None if before == Origin::Undefined => self.seek_again(symbol),
                None => Ok(true),
            };
            drop(claim);
            match progressed {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                // A thread that shared the claim was first, and the source has let the body go.
                Err(_) if self.lock().code(symbol).is_some() => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Does what a definition of any kind needs before it can be called.
    ///
    /// # Safety
    ///
    /// For an ifunc, this runs its resolver.
    unsafe fn materialise(
        &self,
        symbol: SymbolId,
        at: Definition,
        source: &dyn Source,
        tier: Tier,
        cause: Cause,
    ) -> Result<()> {
        match source.item(at.index).kind {
            ItemKind::Function => {
                // Prepared code must never stop for the compiler, which counting code does when it is hot.
                let tier = if tier == Tier::Counting && cause == Cause::Prepared { Tier::Optimised } else { tier };
                self.compile_and_place(symbol, at, source, Job::new(self, tier), cause)
                    .or_else(|error| self.supply_function(symbol, at, source, error))
            }
            ItemKind::Native => self.place_native(symbol, at, source),
            ItemKind::Alias => self.forward_slot(symbol, symbol),
            // SAFETY: the caller's promise.
            ItemKind::IFunc => unsafe { self.run_resolver(symbol, at, source) },
            ItemKind::Lazy => {
                source.generate(at.index)?;
                let defined = self.lock().symbol(symbol)?.definition() != Some(at);
                defined.then_some(()).ok_or_else(|| Error::callback("its callback returned without defining it"))
            }
            ItemKind::Host(_) => Ok(()),
            ItemKind::Variable | ItemKind::ThreadLocal => {
                Err(Error::new(ErrorKind::Mismatch, "it is called, but is no function"))
            }
        }
    }

    /// Seeks a name that was undefined when its caller was linked. Gives whether it is found now.
    fn seek_again(&self, symbol: SymbolId) -> Result<bool> {
        let (library, name) = self.lock().symbol(symbol).map(|symbol| (symbol.library, symbol.name.clone()))?;
        let found = if name.is_empty() { None } else { self.search(library, &name)? };
        match found {
            Some(other) if other != symbol => self.forward_slot(symbol, other).map(|()| true),
            found => Ok(found.is_some()),
        }
    }

    /// Points the slot of `symbol`, which callers already have, at the stub of what `meaning` comes to.
    fn forward_slot(&self, symbol: SymbolId, meaning: SymbolId) -> Result<()> {
        let target = self.follow(meaning)?;
        let mut tables = self.lock();
        if tables.symbols.contains_key(target.symbol)
            && target.symbol != symbol
            && !tables.is_outdated(Task::Compile(symbol))
        {
            let address = self.stub_of(&mut tables, target)?.address();
            self.set_place(&mut tables, symbol, address, Place::Forwarded(target.symbol))?;
            tables.symbols[target.symbol].users += 1;
        }
        Ok(())
    }

    /// # Safety
    ///
    /// This runs JIT code.
    unsafe fn run_resolver(&self, symbol: SymbolId, ifunc: Definition, source: &dyn Source) -> Result<()> {
        let Forward::Item(resolver, 0) = source.forward(ifunc.index, &self.pipeline)? else {
            return Err(Error::new(ErrorKind::Invalid, "the resolver of an ifunc must be a function"));
        };
        let resolver = self.address_of_item(ifunc.unit, resolver)?;
        // SAFETY: the caller vouches for the resolver, and only JIT frames can be abandoned.
        let chosen = unsafe { self.call_checked(|| runtime::call_ifunc_resolver(resolver))? };
        let mut tables = self.lock();
        if !tables.is_outdated(Task::Compile(symbol)) {
            self.set_place(&mut tables, symbol, chosen, Place::Foreign(chosen))?;
        }
        Ok(())
    }

    pub(crate) fn set_place(&self, tables: &mut Tables, symbol: SymbolId, code: usize, place: Place) -> Result<()> {
        let stub = self.stub_of(tables, Resolved { symbol, offset: 0 })?;
        tables.symbols[symbol].place = place;
        // SAFETY: the stub is live, since its symbol is.
        unsafe { self.runtime.set_slot(stub, code) };
        Ok(())
    }

    /// Runs `call`, and returns the error of any first call beneath it that fails. Nothing that it may reach is
    /// reclaimed meanwhile.
    ///
    /// # Safety
    ///
    /// After such a failure the frames between are abandoned, as by `longjmp`.
    #[inline]
    pub unsafe fn call_checked<R>(&self, call: impl FnOnce() -> R) -> Result<R> {
        let _pin = self.pin();
        // SAFETY: the caller's promise.
        unsafe { checked_call(call) }.map_err(|payload| match payload.downcast::<Error>() {
            Ok(error) => *error,
            Err(_) => Error::new(ErrorKind::Internal, "a first call failed"),
        })
    }
}

impl Tables {
    /// Where the slot of `symbol` points, or will once it has one.
    fn code_of(&self, symbol: SymbolId) -> Result<Option<usize>> {
        Ok(match &self.symbol(symbol)?.place {
            Place::Code(function) => function.code.map(Code::address),
            Place::Foreign(address) => Some(*address),
            Place::Forwarded(other) => self.symbols[*other].stub.map(|stub| stub.address()),
            Place::Nowhere => self.foreign_address(symbol),
            Place::Data(_) | Place::ThreadLocal(_) => {
                return Err(self.mismatch(symbol, "is called, but is no function"));
            }
        })
    }
}

pub(crate) fn abort(error: &Error) -> ! {
    options::print(error);
    std::process::abort()
}
