//! Runs constructors, and arranges for destructors to run.
//!
//! Natively, `.fini_array` runs after every `atexit` handler, in the reverse order of priority. Registering a batch's
//! destructors as exit handlers before any of its constructors runs gives the same order.

use std::ffi::{c_char, c_int};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use hotlink_runtime::ExitHandlers;

use crate::tables::{Definition, Tables};
use crate::threads::claims::Task;
use crate::{Linker, Result, Routine, UnitId};

/// glibc gives constructors the arguments of `main`, and Rust's standard library relies on that.
type Constructor = unsafe extern "C-unwind" fn(c_int, *const *const c_char, *const *const c_char);

/// The `argc` and `argv` that constructors get.
#[derive(Clone, Copy, Debug)]
pub struct Arguments {
    /// How many there are.
    pub count: c_int,
    /// The address of the null-terminated array of them.
    pub vector: usize,
}

impl Default for Arguments {
    fn default() -> Self {
        static NONE: [usize; 1] = [0];
        Self { count: 0, vector: NONE.as_ptr().expose_provenance() }
    }
}

#[derive(Default)]
pub(crate) struct Initialisation {
    /// How many units with routines have been added, and how many of those are known to be done.
    announced: AtomicU64,
    completed: AtomicU64,
}

impl Initialisation {
    pub(crate) fn announce(&self) {
        self.announced.fetch_add(1, Release);
    }

    pub(crate) fn announcements(&self) -> u64 {
        self.announced.load(Acquire)
    }
}

impl Linker {
    /// Sets what later constructors get.
    ///
    /// # Safety
    ///
    /// The arguments must stay valid for as long as the program may use them.
    pub unsafe fn set_arguments(&self, arguments: Arguments) {
        self.lock().arguments = arguments;
    }

    /// Runs the constructors that have not run, in the order of priority, and gives the first error. One that fails
    /// is not run again, and does not stop the others.
    ///
    /// # Safety
    ///
    /// This runs JIT code.
    pub unsafe fn initialise(&self) -> Result<()> {
        let announced = self.initialisation.announcements();
        if self.initialisation.completed.load(Acquire) == announced {
            return Ok(());
        }
        self.require_host_architecture()?;
        let _pin = self.epochs.pin();
        let mut tables = self.lock();
        // A replacement runs its own constructors. Here they would wait at its gate, while it waited for them.
        while self.wait_for(&mut tables, Task::Initialise) && tables.gate.is_closed() {
            self.pass_gate(&mut tables);
        }
        // Without the claim, this is inside a constructor. The units that it has added are initialised at once.
        let claim = self.claim(&mut tables, Task::Initialise);
        let units = std::mem::take(&mut tables.uninitialised);
        drop(tables);
        let (mut outcome, mut routines) = (Ok(()), Vec::new());
        for unit in units {
            outcome = outcome.and(self.routines_of(unit).map(|listed| routines.extend(listed)));
        }
        routines.sort_by_key(|(_, routine)| (!routine.is_destructor, routine.priority));
        for (unit, routine) in routines {
            if self.lock().units.get(unit).is_some_and(|unit| !unit.removed) {
                outcome = outcome.and(match routine.is_destructor {
                    true => self.register_destructor(unit, routine.function),
                    // SAFETY: the caller's promise.
                    false => unsafe { self.construct(unit, routine.function) },
                });
            }
        }
        if claim.is_some() {
            self.initialisation.completed.fetch_max(announced, Release);
        }
        outcome
    }

    /// The constructors and destructors of a unit that a native link would keep.
    pub(crate) fn routines_of(&self, unit: UnitId) -> Result<Vec<(UnitId, Routine)>> {
        let (source, chosen) = self
            .lock()
            .unit(unit)
            .map(|it| (Arc::clone(&it.source), it.version().and_then(|it| it.routines.clone())))?;
        let listed = chosen.map_or_else(|| source.routines(&self.pipeline), Ok)?;
        let tables = self.lock();
        let is_due = |routine: &Routine| routine.key.is_none_or(|index| tables.is_kept(Definition { unit, index }));
        Ok(listed.into_iter().filter(is_due).map(|routine| (unit, routine)).collect())
    }

    fn register_destructor(&self, unit: UnitId, function: u32) -> Result<()> {
        let address = self.address_of_item(unit, function)?;
        // SAFETY: it is the address of a function, which is not freed before the unit's handlers are.
        let destructor = unsafe { std::mem::transmute::<usize, extern "C-unwind" fn()>(address) };
        let handlers = self.exit_handlers(&mut self.lock(), unit)?;
        Ok(handlers.at_exit(move || destructor())?)
    }

    /// # Safety
    ///
    /// This runs JIT code.
    unsafe fn construct(&self, unit: UnitId, function: u32) -> Result<()> {
        unsafe extern "C" {
            static environ: *const *const c_char;
        }
        let (address, arguments) = (self.address_of_item(unit, function)?, self.lock().arguments);
        let vector = std::ptr::with_exposed_provenance(arguments.vector);
        // SAFETY: a constructor may ignore its arguments. The caller vouches for what it does.
        unsafe {
            let constructor = std::mem::transmute::<usize, Constructor>(address);
            self.call_checked(|| constructor(arguments.count, vector, environ))
        }
    }

    /// A unit's exit handlers, made if it has none.
    pub(crate) fn exit_handlers(&self, tables: &mut Tables, unit: UnitId) -> Result<Arc<ExitHandlers>> {
        if let Some(handlers) = tables.unit(unit)?.ties.as_ref().and_then(|ties| ties.exit_handlers.clone()) {
            return Ok(handlers);
        }
        let handlers = Arc::new(self.runtime.new_exit_handlers()?);
        tables.units[unit].ties().exit_handlers = Some(Arc::clone(&handlers));
        tables.finalisable.push(unit);
        Ok(handlers)
    }
}

impl Tables {
    /// Whether a native link would keep this copy of an item. A local one goes with the name of its comdat.
    pub(crate) fn is_kept(&self, item: Definition) -> bool {
        let Some(unit) = self.units.get(item.unit) else { return false };
        let symbol = match unit.source.comdat(item.index) {
            _ if unit.source.item(item.index).is_exported() => unit.binding(item.index),
            comdat => comdat.and_then(|name| self.named(unit.library, name)),
        };
        symbol.and_then(|symbol| self.symbols[symbol].definition()).is_none_or(|kept| kept.unit == item.unit)
    }
}
