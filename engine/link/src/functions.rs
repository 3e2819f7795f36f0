//! First calls: compiles a function, links what it refers to, and points its slot at the code.

use std::sync::Arc;

use cranelift_codegen::ir::TrapCode;
use hotlink_codegen::{self as codegen, Artefact, Reference, Sites, StackMap};
use hotlink_runtime::{self as runtime, Code, FirstCall, Resume, Target, checked_call};
use slotmap::KeyData;

use crate::claims::Task;
use crate::error::contain;
use crate::plan::{Plan, Use};
use crate::resolve::{Resolved, undefined, undefined_in};
use crate::tables::{Definition, Name, Origin, Place, SymbolId, Tables};
use crate::{Error, ErrorKind, Forward, ItemKind, LibraryId, Linker, Recovery, Result, Source, demangle, options};

/// A function in memory. It does not move, so that an address leads to it without a lock.
#[derive(Debug)]
pub struct PlacedFunction {
    name: Name,
    pub(crate) code: Option<Code>,
    sites: Option<Box<Sites>>,
    pub(crate) definition: Definition,
    /// The symbols that it refers to.
    pub(crate) uses: Box<[SymbolId]>,
}

/// What is known about an address in compiled code.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    function: &'a PlacedFunction,
    start: usize,
    offset: u32,
}

impl<'a> Location<'a> {
    /// The linker name of the function; empty for an anonymous one.
    pub fn name(&self) -> &'a [u8] {
        &self.function.name
    }

    /// Where the function's code starts.
    pub fn start(&self) -> usize {
        self.start
    }

    /// How far into the function the address is.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// The source line, or for CLIF the bits of the source location. For a return address, ask one byte earlier.
    pub fn line(&self) -> Option<u32> {
        self.function.sites.as_ref()?.line(self.offset)
    }

    /// Why the instruction there would trap.
    pub fn trap_code(&self) -> Option<TrapCode> {
        self.function.sites.as_ref()?.trap(self.offset)
    }

    /// The references that are live across the call that returns there.
    pub fn stack_map(&self) -> Option<&'a StackMap> {
        self.function.sites.as_ref()?.stack_map(self.offset)
    }
}

impl Linker {
    /// The function that holds `address`. Takes no lock and allocates nothing.
    ///
    /// # Safety
    ///
    /// That function must not be reclaimed while the result is in use.
    pub unsafe fn locate(&self, address: usize) -> Option<Location<'_>> {
        let found = self.runtime.locate(address)?;
        // SAFETY: the token of placed code is its `PlacedFunction`, which is freed after the code.
        let function = unsafe { &*std::ptr::with_exposed_provenance::<PlacedFunction>(found.token as usize) };
        Some(Location { function, start: found.start, offset: (address - found.start) as u32 })
    }

    /// What the runtime calls when a slot that is not set is called.
    pub(crate) fn first_call(linker: Option<Arc<Self>>, call: &FirstCall) -> Resume {
        let Some(linker) = linker else { abort(&Error::shut_down()) };
        let symbol = SymbolId::from(KeyData::from_ffi(call.token));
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
    unsafe fn ready_to_call(&self, symbol: SymbolId, return_address: usize) -> Result<usize> {
        let _pin = self.epochs.pin();
        let announced = self.initialisation.announcements();
        // SAFETY: the caller's promise.
        let Some(code) = (unsafe { self.fill_slot(symbol, true) })? else {
            return Err(self.undefined_callee(symbol, return_address));
        };
        if self.initialisation.announcements() != announced {
            // SAFETY: the caller's promise.
            unsafe { self.initialise()? };
        }
        Ok(code)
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
    /// an ifunc and `run_resolvers` is false.
    ///
    /// # Safety
    ///
    /// With `run_resolvers`, this may run JIT code.
    pub(crate) unsafe fn fill_slot(&self, symbol: SymbolId, run_resolvers: bool) -> Result<Option<usize>> {
        loop {
            let mut tables = self.lock();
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
            let state =
                tables.symbols.get(symbol).filter(|now| now.origin == before && matches!(now.place, Place::Nowhere));
            let origin = state.map(|symbol| symbol.origin);
            let source = state.and_then(|symbol| symbol.definition()).map(|it| (it, Arc::clone(tables.source(it))));
            drop(tables);
            let progressed = match source {
                Some((definition, source)) => match source.item(definition.index).kind {
                    ItemKind::IFunc if !run_resolvers => Ok(false),
                    // SAFETY: the caller's promise.
                    kind => unsafe { self.materialise(symbol, definition, &*source, kind) }
                        .map(|()| true)
                        .map_err(|error| source.blame(definition.index, error)),
                },
                None if origin == Some(Origin::Undefined) => self.seek_again(symbol),
                None => Ok(true),
            };
            drop(claim);
            if !progressed? {
                return Ok(None);
            }
        }
    }

    /// # Safety
    ///
    /// For an ifunc, this runs its resolver.
    unsafe fn materialise(&self, symbol: SymbolId, at: Definition, source: &dyn Source, kind: ItemKind) -> Result<()> {
        match kind {
            ItemKind::Function => self.compile_and_place(symbol, at, source),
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
        if tables.symbols.contains_key(target.symbol) && target.symbol != symbol && !tables.claims.is_outdated(symbol) {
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
        if !tables.claims.is_outdated(symbol) {
            self.set_place(&mut tables, symbol, chosen, Place::Foreign(chosen))?;
        }
        Ok(())
    }

    fn compile_and_place(&self, symbol: SymbolId, definition: Definition, source: &dyn Source) -> Result<()> {
        let compiled = contain(ErrorKind::Internal, || source.compile(definition.index, &self.pipeline))?;
        if let Some(cause) = compiled.retry {
            self.report_retry(source, definition.index, &cause);
        }
        let mut artefact = compiled.artefact;
        let name = source.name(definition.index);
        tracing::debug!(function = %demangle(&name), bytes = artefact.bytes.len(), "compiled");
        loop {
            let mut plan = Plan::new(self);
            let uses = artefact.symbols.iter().map(|used| self.plan_use(&mut plan, definition, source, used));
            let uses = self.pipeline.timer.time("resolve", || uses.collect::<Result<Vec<_>>>())?;
            plan.complete()?;
            let mut tables = self.lock();
            if tables.claims.is_outdated(symbol) {
                return Ok(());
            }
            if self.pipeline.timer.time("place data", || plan.commit(&mut tables))? {
                let sites = Some(std::mem::take(&mut artefact.sites)).filter(|sites| !sites.is_empty()).map(Box::new);
                let (name, symbols) = (Name::from_slice(&name), uses.iter().map(|used| used.target.symbol).collect());
                let function = Box::new(PlacedFunction { name, code: None, sites, definition, uses: symbols });
                return self
                    .pipeline
                    .timer
                    .time("place code", || self.place(&mut tables, symbol, function, &artefact, &uses));
            }
        }
    }

    /// Tells the host that Cranelift compiled a function only at a second attempt.
    pub fn report_retry(&self, source: &dyn Source, index: u32, cause: &hotlink_ir::Error) {
        let cause = format_args!("compiled again at the plainest setting, because {cause}");
        self.notify(&source.blame(index, Error::new(ErrorKind::Internal, cause)));
    }

    fn plan_use(&self, plan: &mut Plan, user: Definition, source: &dyn Source, used: &codegen::Symbol) -> Result<Use> {
        match (used, source.index_of(used)) {
            (_, Some(index)) => plan.use_item(user, index),
            (codegen::Symbol::Library(name), None) => {
                let symbol = self.search(LibraryId::SUPPORT, name.as_bytes())?;
                plan.use_symbol(symbol.ok_or_else(|| undefined(name.as_bytes()))?)
            }
            _ => Err(Error::new(ErrorKind::Invalid, format_args!("it refers to {used:?}, which is not declared"))),
        }
    }

    fn place(
        &self,
        tables: &mut Tables,
        symbol: SymbolId,
        mut function: Box<PlacedFunction>,
        artefact: &Artefact,
        uses: &[Use],
    ) -> Result<()> {
        let mut relocations = Vec::with_capacity(artefact.relocations.len());
        for &codegen::Relocation { offset, kind, target, addend } in &artefact.relocations {
            let target = match target {
                Reference::Slot(used) => Target::Slot(self.stub_of(tables, uses[used as usize].target)?.slot()),
                Reference::Address(used) => Target::Address(self.address_of(tables, uses[used as usize])?),
                Reference::ThreadLocal(used) => {
                    Target::ThreadLocal(self.thread_local_of(tables, uses[used as usize].target)?)
                }
                Reference::Own => Target::Own,
                Reference::TlsGetAddr => Target::Address(runtime::tls_get_addr()),
            };
            relocations.push(runtime::Relocation { offset, kind, target, addend });
        }
        self.stub_of(tables, Resolved { symbol, offset: 0 })?;
        let code = self.runtime.place(&runtime::Function {
            bytes: &artefact.bytes,
            align: artefact.align.bytes() as usize,
            relocations: &relocations,
            eh_frame: Some(artefact.eh_frame as usize).filter(|&start| start < artefact.bytes.len()),
            token: std::ptr::from_ref(&*function).expose_provenance() as u64,
        })?;
        function.code = Some(code);
        tables.source(function.definition).placed(function.definition.index);
        self.set_place(tables, symbol, code.address(), Place::Code(function))
    }

    fn set_place(&self, tables: &mut Tables, symbol: SymbolId, code: usize, place: Place) -> Result<()> {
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
        let _pin = self.epochs.pin();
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

fn abort(error: &Error) -> ! {
    options::print(error);
    std::process::abort()
}
