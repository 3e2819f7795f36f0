//! The [`Linker`] itself, its lock, and its libraries.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use hotlink_ir::Architecture;
use hotlink_read::{Bytes, Input};
use hotlink_runtime::{ForkGuard, Runtime, defer_fork};

use crate::error::contain;
use crate::substitutes::signals::PreparedHandlers;
use crate::symbols::constructors::Initialisation;
use crate::tables::{Library, Tables};
use crate::threads::epochs::{Epochs, Pin};
use crate::threads::sync::{Condvar, Mutex, MutexGuard};
use crate::threads::workers::Workers;
use crate::tools::debugger::Debugger;
use crate::{Error, ErrorKind, Fallback, LibraryId, Options, Pipeline, Result, Source, Statistics, UnitId};

/// One engine's symbols and all that it has compiled.
pub struct Linker {
    /// Before `runtime`, whose memory its exit handlers are in.
    tables: Mutex<Tables>,
    /// Signalled when a claim is given up.
    pub(crate) released: Condvar,
    /// Before `runtime`, so that debuggers forget the code before it goes.
    pub(crate) debugger: Option<Box<Debugger>>,
    pub(crate) has_profiling_failed: AtomicBool,
    pub(crate) runtime: Runtime,
    pub(crate) pipeline: Pipeline,
    pub(crate) options: Options,
    pub(crate) epochs: Epochs,
    pub(crate) initialisation: Initialisation,
    pub(crate) workers: Workers,
    pub(crate) prepared_handlers: PreparedHandlers,
    pub(crate) this: Weak<Self>,
}

/// The tables, locked. No `fork` happens meanwhile.
pub(crate) struct Locked<'a> {
    pub(crate) guard: MutexGuard<'a, Tables>,
    fork: ForkGuard,
}

impl Locked<'_> {
    /// Unlocks the tables for a moment, in which a `fork` that is waiting can happen.
    pub(crate) fn give_way_to_fork(&mut self) {
        MutexGuard::unlocked(&mut self.guard, || self.fork.give_way());
    }
}

impl Deref for Locked<'_> {
    type Target = Tables;

    fn deref(&self) -> &Tables {
        &self.guard
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Tables {
        &mut self.guard
    }
}

impl Linker {
    /// Makes a linker with an empty [main library](LibraryId::MAIN) that has no fallbacks.
    pub fn new(options: Options) -> Arc<Self> {
        let options = options.with_implied();
        let main = Library { name: "main".into(), ..Library::default() };
        let support = Library { fallbacks: [Arc::new(Fallback::process(None))].into(), ..Library::default() };
        Arc::new_cyclic(|linker: &Weak<Self>| {
            let [this, linker, counted] = [(); 3].map(|()| linker.clone());
            Self {
                this,
                tables: Mutex::new(Tables { libraries: vec![main, support], ..Tables::default() }),
                released: Condvar::new(),
                debugger: options.debugger.then(Box::default),
                has_profiling_failed: AtomicBool::new(false),
                runtime: Runtime::new(options.runtime, move |call| Self::first_call(linker.upgrade(), &call))
                    .with_shortcut(Box::new(move |slot| counted.upgrade()?.report_quietly(slot))),
                prepared_handlers: PreparedHandlers::default(),
                pipeline: Pipeline::new(&options),
                options,
                epochs: Epochs::default(),
                initialisation: Initialisation::default(),
                workers: Workers::default(),
            }
        })
    }

    pub(crate) fn lock(&self) -> Locked<'_> {
        let fork = defer_fork();
        Locked { guard: self.tables.lock(), fork }
    }

    /// A unit's source, to ask with no lock held.
    pub(crate) fn source_of(&self, unit: UnitId) -> Result<Arc<dyn Source>> {
        Ok(Arc::clone(&self.lock().unit(unit)?.source))
    }

    /// Whether some thread holds the lock. That may be this one, if a signal has interrupted it.
    pub(crate) fn is_locked(&self) -> bool {
        self.tables.is_locked()
    }

    /// What compiles for it.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// What it has done so far.
    pub fn statistics(&self) -> Statistics {
        self.pipeline.counters.read(self.runtime.usage(), self.pipeline.timer.read())
    }

    /// Tells the host of a fault that no call can return.
    pub fn notify(&self, notice: &Error) {
        tracing::warn!(%notice);
        let _ = contain(ErrorKind::Callback, || {
            (self.options.on_notice)(notice);
            Ok(())
        });
    }

    /// Keeps [`Self::reclaim`] from freeing anything that is in use now.
    #[inline]
    pub fn pin(&self) -> Pin<'_> {
        self.epochs.pin_call(self.options.reloadable)
    }

    /// Runs `work` where deep recursion is safe and no signal handler can interrupt the linker with a first call.
    pub fn on_engine_stack<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.runtime.on_engine_stack(work)?
    }

    pub(crate) fn require_host_architecture(&self) -> Result<()> {
        match self.options.architecture {
            Architecture::HOST => Ok(()),
            other => {
                Err(Error::new(ErrorKind::Unsupported, format_args!("code for {} cannot run here", other.triple())))
            }
        }
    }

    /// Makes an empty library that searches no other.
    pub fn new_library(&self, name: &str) -> Result<LibraryId> {
        let libraries = &mut self.lock().libraries;
        if libraries.iter().any(|library| *library.name == *name) {
            return Err(Error::new(ErrorKind::Duplicate, format_args!("a library cannot be named {name:?} twice")));
        }
        libraries.push(Library { name: name.into(), ..Library::default() });
        Ok(LibraryId(libraries.len() as u32 - 1))
    }

    /// The library with this name.
    pub fn library_named(&self, name: &str) -> Option<LibraryId> {
        let found = self.lock().libraries.iter().position(|library| *library.name == *name && !name.is_empty());
        found.map(|index| LibraryId(index as u32))
    }

    /// A library's name.
    pub fn library_name(&self, library: LibraryId) -> String {
        self.lock().library(library).name.to_string()
    }

    /// Sets the libraries in which names are sought after `library` itself. Their own search orders do not count.
    pub fn set_search_order(&self, library: LibraryId, order: Vec<LibraryId>) {
        self.lock().library_mut(library).search_order = order;
    }

    /// Adds a place to look for the names that no module defines. It comes before those of a later [`Fallback`] kind,
    /// and after those of its own.
    pub fn add_fallback(&self, library: LibraryId, fallback: Fallback) {
        let mut tables = self.lock();
        let fallbacks = &mut tables.library_mut(library).fallbacks;
        let mut all = fallbacks.to_vec();
        all.insert(all.partition_point(|other| other.rank() <= fallback.rank()), Arc::new(fallback));
        *fallbacks = all.into();
    }

    /// Reads the index of a module or an archive. `path` is where the bytes came from, if from a file.
    pub fn open(&self, label: &str, bytes: Bytes, path: Option<&Path>) -> Result<Input> {
        let input = self.pipeline.step("read index", || match path {
            Some(path) => hotlink_read::open_at(bytes, path, &self.pipeline.types),
            None => hotlink_read::open(bytes, &self.pipeline.types),
        });
        if let Ok(Input::Module(module)) = &input {
            self.pipeline.adopt(module);
        }
        input.map_err(|error| Error::from(error).in_file(label))
    }

    /// The latest version of a unit and its library, unless it has been removed.
    pub fn latest_version(&self, handle: UnitId) -> Option<(UnitId, Arc<dyn Source>, LibraryId)> {
        let tables = self.lock();
        let id = tables.lineages.latest(handle);
        tables.units.get(id).filter(|unit| !unit.removed).map(|unit| (id, Arc::clone(&unit.source), unit.library))
    }

    /// Each unit of `library` that has not been removed, with the archive members that have been loaded.
    pub fn sources(&self, library: LibraryId) -> Vec<(UnitId, Arc<dyn Source>)> {
        let tables = self.lock();
        let units = tables.units.iter().filter(|(_, unit)| unit.library == library && !unit.removed);
        units.map(|(id, unit)| (id, Arc::clone(&unit.source))).collect()
    }
}
