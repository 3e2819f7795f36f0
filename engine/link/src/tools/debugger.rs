//! Keeps a debugger ahead of the program.
//!
//! A debugger steps over a call that leads to no line, so `step` works only if the callee exists before the call, and
//! by then its own callees must. So a first call or a lookup compiles, nearest first, all that it may lead to. That
//! also makes one large object of what would be thousands, each of which would stop the process.
//!
//! New code is *announced* before any slot points to it, so that no thread passes a pending breakpoint.

mod objects;

use std::collections::VecDeque;

use hotlink_codegen::Artefact;
use hotlink_debuginfo::{Global, TypeStore};
use hotlink_ir::Linkage;
use hotlink_runtime::{Runtime, Stub, defer_fork, host_symbol};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::placement::placed::PlacedFunction;
use crate::tables::{Definition, Place, SymbolId, Tables, UnitId};
use crate::{Cause, Error, ItemKind, LibraryId, Linker};
use objects::{Addresses, Entry, Key, Objects, Update};

/// How many functions one first call or lookup may compile ahead. That takes a few seconds.
const MAX_AHEAD: usize = 20_000;

/// What a linker keeps for debuggers. Its lock comes after that of the tables.
#[derive(Default)]
pub(crate) struct Debugger(Mutex<State>);

#[derive(Default)]
struct State {
    objects: Objects,
    /// What placed code and data refer to.
    reached: VecDeque<SymbolId>,
    /// The code that each symbol's slot gets once it is announced.
    slots: Vec<(SymbolId, usize)>,
}

impl Debugger {
    pub(crate) fn note_reached(&self, symbols: impl Iterator<Item = SymbolId>) {
        self.0.lock().reached.extend(symbols);
    }

    /// Notes new code. If calls should reach it, [`Linker::announce`] sets the slot.
    pub(crate) fn add_function(&self, symbol: SymbolId, stub: Stub, function: &PlacedFunction, artefact: &Artefact) {
        let Some(address) = function.code.map(|code| code.address()) else { return };
        let name = String::from_utf8_lossy(function.shown_name());
        let entry = Entry::Code {
            name: name.to_string(),
            len: artefact.code_len,
            description: function.description().cloned().map(Box::new),
            eh_frame: artefact.bytes.get(artefact.eh_frame as usize..).unwrap_or_default().into(),
        };
        let mut state = self.0.lock();
        // A call through a pointer passes the stub.
        state.objects.add(Key::At(stub.address()), Entry::Stub(name.into_owned()));
        state.objects.add(Key::At(address), entry);
        state.slots.push((symbol, address));
    }

    pub(crate) fn add_variable(&self, runtime: &Runtime, tables: &Tables, symbol: SymbolId, globals: Vec<Global>) {
        let (key, size, route) = match &tables.symbols[symbol].place {
            Place::Data(data) => (Key::At(data.address()), data.size() as u64, None),
            Place::ThreadLocal(variable) if !globals.is_empty() => {
                // SAFETY: the variable is live and initialised, since its symbol has it.
                (Key::ThreadLocal(**variable), 0, unsafe { runtime.thread_local_route(**variable) }.map(Box::new))
            }
            _ => return,
        };
        // A native linker gives string literals and the like no symbol.
        let is_private =
            tables.symbols[symbol].definition().is_some_and(|it| tables.item(it).linkage == Linkage::Private);
        let name =
            if is_private { String::new() } else { String::from_utf8_lossy(&tables.name_of(symbol)).into_owned() };
        self.0.lock().objects.add(key, Entry::Variable { name, size, globals, route });
    }

    /// Forgets what is about to be freed.
    pub(crate) fn remove(&self, place: &Place) {
        let objects = &mut self.0.lock().objects;
        match place {
            Place::Code(function) => {
                function.versions().filter_map(|it| it.code).for_each(|code| objects.remove(Key::At(code.address())));
            }
            Place::Data(data) => objects.remove(Key::At(data.address())),
            Place::ThreadLocal(variable) => objects.remove(Key::ThreadLocal(**variable)),
            Place::Nowhere | Place::Foreign(_) | Place::Forwarded(_) => {}
        }
    }

    pub(crate) fn remove_stub(&self, stub: Stub) {
        self.0.lock().objects.remove(Key::At(stub.address()));
    }

    pub(crate) fn remove_units(&self, units: &[UnitId]) {
        let objects = &mut self.0.lock().objects;
        units.iter().for_each(|&unit| objects.remove(Key::Host(unit)));
    }

    fn next_reached(&self) -> Option<SymbolId> {
        let _fork = defer_fork();
        self.0.lock().reached.pop_front()
    }
}

impl Linker {
    /// The source's variables that are stored in `definition`, if there is a debugger to tell.
    pub(crate) fn describe_variable(&self, definition: Definition) -> Vec<Global> {
        let source = self.debugger.as_ref().and_then(|_| self.source_of(definition.unit).ok());
        source.map(|source| source.describe_variable(definition.index, &self.pipeline)).unwrap_or_default()
    }

    /// Says which variable of the source is at `address`, for as long as `unit` exists.
    pub fn describe_host_data(&self, unit: UnitId, address: usize, global: Global) {
        let tables = self.lock();
        if let Some(debugger) = self.debugger.as_ref().filter(|_| tables.units.contains_key(unit)) {
            debugger.0.lock().objects.add(Key::Host(unit), Entry::HostVariable { address, global: Box::new(global) });
        }
    }

    /// Compiles what the code and data placed so far may lead to, and announces all of it.
    pub(crate) fn run_ahead_for_debugger(&self) {
        let Some(debugger) = &self.debugger else { return };
        let mut tried = FxHashSet::default();
        while let Some(symbol) = debugger.next_reached() {
            if tried.len() < MAX_AHEAD && self.lock().lacks_code(symbol) && tried.insert(symbol) {
                // SAFETY: only a first call runs JIT code. It also reports the error, if it ever comes.
                let _ = self.on_engine_stack(|| unsafe { self.fill_slot(symbol, Cause::Debugger) });
            }
        }
        self.announce();
    }

    /// Tells debuggers what has come and gone, and then lets calls reach the new code.
    pub(crate) fn announce(&self) {
        let (Some(debugger), Some(types)) = (&self.debugger, self.pipeline.debug_types()) else { return };
        let (slots, faults) = self.update_objects(debugger, types);
        let tables = self.lock();
        for (symbol, code) in slots.into_iter().filter_map(|(id, code)| Some((tables.symbols.get(id)?, code))) {
            if let (Place::Code(function), Some(stub)) = (&symbol.place, symbol.stub)
                && function.code.is_some_and(|current| current.address() == code)
            {
                // SAFETY: the stub is live, since its symbol is.
                unsafe { self.runtime.set_slot(stub, code) };
            }
        }
        drop(tables);
        faults.iter().for_each(|fault| self.notify(fault));
    }

    /// Gives the slots that can now be set, and what went wrong.
    fn update_objects(&self, debugger: &Debugger, types: &TypeStore) -> (Vec<(SymbolId, usize)>, Vec<Error>) {
        let mut addresses = Addresses::default();
        loop {
            let names = {
                let (_fork, mut state) = (defer_fork(), debugger.0.lock());
                match self.pipeline.timer.time("tell debugger", || state.objects.update(types, &addresses)) {
                    Update::Done(faults) => return (std::mem::take(&mut state.slots), faults),
                    Update::Lacks(names) => names,
                }
            };
            for name in names {
                let address = self.address_in_types(name.as_bytes());
                addresses.insert(name, address);
            }
        }
    }

    /// The address of a symbol that a type refers to. Types belong to no library, so the name must have one meaning.
    fn address_in_types(&self, name: &[u8]) -> Option<usize> {
        let _pin = self.epochs.pin();
        let tables = self.lock();
        let in_each = |find: &dyn Fn(LibraryId) -> Option<SymbolId>| -> Vec<SymbolId> {
            (0..tables.libraries.len() as u32).map(LibraryId).filter_map(find).collect()
        };
        let mut symbols = in_each(&|library| tables.defined_in(library, name, true));
        if symbols.is_empty() {
            symbols = in_each(&|library| tables.imported(library, name));
        }
        drop(tables);
        match symbols[..] {
            [] => host_symbol(name),
            [symbol] => self.locate_symbol(|| Ok(symbol)).ok().map(|(_, address)| address),
            _ => None,
        }
    }
}

impl Tables {
    fn lacks_code(&self, symbol: SymbolId) -> bool {
        let symbol = self.symbols.get(symbol).filter(|symbol| matches!(symbol.place, Place::Nowhere));
        symbol.and_then(|symbol| symbol.definition()).is_some_and(|it| self.item(it).kind == ItemKind::Function)
    }
}
