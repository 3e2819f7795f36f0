//! Answers the host's questions about names and items.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hotlink_ir::Signature;

use crate::symbols::resolve::undefined;
use crate::tables::{Origin, Past, Place, SymbolId};
use crate::{Cause, ItemKind, LibraryId, Linker, Result, Source, UnitId};

/// A symbol that the host has looked up. A function's address stays callable for as long as this exists: if its
/// definition is removed, calls fail as those of any undefined function do.
pub struct Held {
    linker: Arc<Linker>,
    pub(crate) symbol: SymbolId,
    address: usize,
    is_lent: AtomicBool,
}

impl Held {
    /// Its address; for a thread-local, in the thread that looked it up.
    pub fn address(&self) -> usize {
        self.address
    }

    /// The same for a host that may keep it for longer than this handle.
    pub fn lend_address(&self) -> usize {
        if self.linker.options.reloadable && !self.is_lent.load(Relaxed) {
            self.linker.lock().symbols.get_mut(self.symbol).into_iter().for_each(|it| it.past |= Past::POINTED_TO);
            self.is_lent.store(true, Relaxed);
        }
        self.address
    }

    /// The linker that it belongs to.
    pub fn linker(&self) -> &Arc<Linker> {
        &self.linker
    }

    /// The source and the item that define it now, unless it is imported or undefined.
    pub fn definition(&self) -> Option<(Arc<dyn Source>, u32)> {
        let symbol = self.linker.follow(self.symbol).ok()?.symbol;
        let (definition, source) = self.linker.lock().definer(symbol).ok()??;
        Some((source, definition.index))
    }

    /// The name that it links by.
    pub fn name(&self) -> Vec<u8> {
        let tables = self.linker.lock();
        tables.symbol(self.symbol).map(|_| tables.name_of(self.symbol).to_vec()).unwrap_or_default()
    }

    /// Has a lazy definition generated and compiled. It is an error if the symbol is no longer defined.
    ///
    /// # Safety
    ///
    /// This runs the constructors of the modules that are generated.
    pub unsafe fn generate(&self) -> Result<()> {
        let origin = self.linker.lock().symbol(self.symbol)?.origin;
        let is_lazy = self.definition().is_some_and(|(source, index)| source.item(index).kind == ItemKind::Lazy);
        if is_lazy || origin == Origin::Undefined {
            let _pin = self.linker.epochs.pin();
            // SAFETY: the caller's promise.
            let code =
                self.linker.on_engine_stack(|| unsafe { self.linker.fill_slot(self.symbol, Cause::FirstCall) })?;
            code.ok_or_else(|| undefined(&self.name()))?;
            self.linker.run_ahead_for_debugger();
            // SAFETY: the caller's promise.
            unsafe { self.linker.initialise()? };
        }
        Ok(())
    }

    /// Its signature, if its definition states one. It is an error if it is a variable.
    pub fn signature(&self) -> Result<Option<Signature>> {
        let Some((source, index)) = self.definition() else { return Ok(None) };
        if source.item(index).kind.is_data() {
            return Err(self.linker.lock().mismatch(self.symbol, "is a variable, not a function"));
        }
        source.signature(index, &self.linker.pipeline).map_err(|error| source.blame(index, error))
    }
}

impl Clone for Held {
    fn clone(&self) -> Self {
        if let Some(symbol) = self.linker.lock().symbols.get_mut(self.symbol) {
            symbol.users += 1;
        }
        Self { linker: Arc::clone(&self.linker), symbol: self.symbol, address: self.address, is_lent: false.into() }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut tables = self.linker.lock();
        match tables.symbols.get_mut(self.symbol) {
            Some(symbol) if symbol.users > 1 => symbol.users -= 1,
            // A call through it may still be running, so the last use ends as a forwarding slot's does.
            Some(_) => tables.retired.places.push((self.linker.epochs.current(), Place::Forwarded(self.symbol))),
            None => {}
        }
    }
}

impl Linker {
    /// Whether `name` means anything in `library`.
    pub fn contains(&self, library: LibraryId, name: &[u8]) -> Result<bool> {
        Ok(self.search(library, name)?.is_some())
    }

    /// Finds what `name` means in `library`, and gives it an address. A function is not compiled.
    pub fn lookup(self: &Arc<Self>, library: LibraryId, name: &[u8]) -> Result<Held> {
        self.hold(|| {
            let found = self.search(library, name)?.ok_or_else(|| undefined(name))?;
            let (target, tables) = (self.follow(found)?.symbol, self.lock());
            let target = tables.symbol(target)?;
            if target.origin == Origin::Undefined { Err(undefined(&target.name)) } else { Ok(found) }
        })
    }

    /// The same for an item.
    pub fn lookup_item(self: &Arc<Self>, unit: UnitId, index: u32) -> Result<Held> {
        self.hold(|| self.defined_symbol(unit, index))
    }

    /// Whether anything defines what an item refers to.
    pub fn resolves(&self, unit: UnitId, index: u32) -> Result<bool> {
        let symbol = self.bind(unit, index)?;
        Ok(self.lock().symbol(symbol)?.origin != Origin::Undefined)
    }

    fn defined_symbol(&self, unit: UnitId, index: u32) -> Result<SymbolId> {
        let symbol = self.bind(unit, index)?;
        let tables = self.lock();
        let source = &tables.unit(unit)?.source;
        let is_defined = tables.symbol(symbol)?.origin != Origin::Undefined;
        is_defined.then_some(symbol).ok_or_else(|| undefined(&source.name(index)).in_file(source.label()))
    }

    /// Compiles a function if need be, and gives the address of its code rather than of its stub.
    pub fn code_of_item(&self, unit: UnitId, index: u32) -> Result<usize> {
        self.require_host_architecture()?;
        let _pin = self.epochs.pin();
        let symbol = self.defined_symbol(unit, index)?;
        // SAFETY: no resolver runs.
        let code = self.on_engine_stack(|| unsafe { self.fill_slot(symbol, Cause::Prepared) })?;
        self.announce();
        code.map_or_else(|| self.address_of_item(unit, index), Ok)
    }

    fn hold(self: &Arc<Self>, find: impl Fn() -> Result<SymbolId>) -> Result<Held> {
        let _pin = self.epochs.pin();
        let (symbol, address) = self.locate_symbol(find)?;
        self.run_ahead_for_debugger();
        let mut tables = self.lock();
        tables.symbol(symbol)?;
        tables.symbols[symbol].users += 1;
        Ok(Held { linker: Arc::clone(self), symbol, address, is_lent: false.into() })
    }

    /// The address of an item. A function is not compiled, and need not be defined yet.
    pub fn address_of_item(&self, unit: UnitId, index: u32) -> Result<usize> {
        let _pin = self.epochs.pin();
        let is_function = self.lock().unit(unit)?.source.item(index).kind == ItemKind::Function;
        let bind = || if is_function { self.bind(unit, index) } else { self.defined_symbol(unit, index) };
        Ok(self.locate_symbol(bind)?.1)
    }

    pub(crate) fn locate_symbol(&self, find: impl Fn() -> Result<SymbolId>) -> Result<(SymbolId, usize)> {
        self.require_host_architecture()?;
        let (used, mut tables) = self.with_plan(|plan| plan.use_symbol(find()?))?;
        let address = match &tables.symbols[used.target.symbol].place {
            // SAFETY: the variable is live, since its symbol has it.
            Place::ThreadLocal(variable) => unsafe { self.runtime.thread_local_address(**variable)? }
                .wrapping_add_signed(used.target.offset as isize),
            _ => self.address_of(&mut tables, used)?,
        };
        Ok((used.target.symbol, address))
    }

    /// The source and the item that define `name` in `library` itself.
    pub fn definition_of(&self, library: LibraryId, name: &[u8]) -> Option<(Arc<dyn Source>, u32)> {
        let tables = self.lock();
        let definition = tables.symbols[tables.named(library, name)?].definition()?;
        Some((Arc::clone(tables.source(definition)), definition.index))
    }
}
