//! Compiles ahead of the first call: some symbols and all that they reach, on as many threads as the options allow.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use hotlink_runtime::defer_fork;
use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashSet;

use crate::error::contain;
use crate::symbols::resolve::undefined;
use crate::tables::{Place, SymbolId};
use crate::{Cause, Error, ErrorKind, Forward, Item, ItemKind, LibraryId, Linker, NativeSource, Result, UnitId};

/// What to prepare, together with all that it reaches.
#[derive(Clone, Debug)]
pub enum Roots {
    /// What these names mean in a library.
    Names(LibraryId, Vec<Box<[u8]>>),
    /// These items of a unit.
    Items(UnitId, Vec<u32>),
    /// Every function of a library. One that uses an undefined variable is left for its first call to report.
    Library(LibraryId),
}

/// Preparation that is going on in the background. Dropping this lets it go on.
#[derive(Debug)]
pub struct Preparation(Arc<Outcome>);

#[derive(Debug, Default)]
struct Outcome {
    /// The process that has the thread.
    process: u32,
    is_finished: AtomicBool,
    result: Mutex<Option<Result<()>>>,
    finished: Condvar,
}

impl Preparation {
    /// Whether [`Self::wait`] would return at once.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished.load(Acquire) || self.0.process != std::process::id()
    }

    /// Waits until it has finished, and gives its first error. In a `fork` child it goes no further, which is an error.
    pub fn wait(self) -> Result<()> {
        if !self.0.is_finished.load(Acquire) && self.0.process != std::process::id() {
            return Err(Error::new(ErrorKind::System, "the process forked before the preparation had finished"));
        }
        let mut result = self.0.result.lock();
        self.0.finished.wait_while(&mut result, |result| result.is_none());
        result.take().unwrap_or(Ok(()))
    }
}

impl Linker {
    /// Compiles `roots` and all that they reach, and gives the first error. A function that nothing defines is none.
    pub fn prepare(&self, roots: &Roots) -> Result<()> {
        self.require_host_architecture()?;
        let outcome = self.prepare_waves(roots);
        self.announce();
        outcome
    }

    fn prepare_waves(&self, roots: &Roots) -> Result<()> {
        let _pin = self.epochs.pin();
        let lenient = matches!(roots, Roots::Library(_));
        let mut wave = self.root_symbols(roots)?;
        let mut seen = FxHashSet::default();
        while !wave.is_empty() {
            wave.retain(|&symbol| seen.insert(symbol));
            let reached = self.in_parallel(&wave, |&symbol| match self.prepare_one(symbol) {
                Err(error) if lenient && error.kind() == ErrorKind::Undefined => Ok(Vec::new()),
                reached => reached,
            })?;
            wave = reached.concat();
        }
        Ok(())
    }

    /// Starts [`Self::prepare`] on a thread of its own. A first call never waits for it, except for a function that
    /// it is compiling at that moment.
    pub fn prepare_in_background(self: &Arc<Self>, roots: Roots) -> Result<Preparation> {
        let outcome = Arc::new(Outcome { process: std::process::id(), ..Outcome::default() });
        let (linker, shared) = (Arc::clone(self), Arc::clone(&outcome));
        let work = move || {
            let result = contain(ErrorKind::Internal, || linker.prepare(&roots));
            drop(linker);
            let _fork = defer_fork();
            *shared.result.lock() = Some(result);
            shared.is_finished.store(true, Release);
            shared.finished.notify_all();
        };
        self.spawn(work).map(|()| Preparation(outcome))
    }

    fn root_symbols(&self, roots: &Roots) -> Result<Vec<SymbolId>> {
        match roots {
            Roots::Names(library, names) => {
                names.iter().map(|name| self.search(*library, name)?.ok_or_else(|| undefined(name))).collect()
            }
            Roots::Items(unit, items) => items.iter().map(|&index| self.bind(*unit, index)).collect(),
            Roots::Library(library) => {
                let is_root = |item: Item| match item.kind {
                    ItemKind::Function => item.is_emitted(),
                    kind => kind == ItemKind::Native && item.is_exported(),
                };
                let mut symbols = Vec::new();
                for (unit, source) in self.sources(*library) {
                    for index in source.indices(is_root) {
                        symbols.push(self.bind(unit, index)?);
                    }
                }
                Ok(symbols)
            }
        }
    }

    /// Compiles or places one symbol, and gives those that it refers to.
    pub(crate) fn prepare_one(&self, symbol: SymbolId) -> Result<Vec<SymbolId>> {
        let definer = self.lock().definer(symbol)?;
        if let Some((definition, source)) = definer {
            let (index, pipeline) = (definition.index, &self.pipeline);
            let bind = |index| self.bind(definition.unit, index);
            match source.item(index).kind {
                ItemKind::Variable | ItemKind::ThreadLocal => {
                    drop(self.with_plan(|plan| plan.use_symbol(symbol))?);
                    let fixups = source.variable(index, pipeline)?.fixups;
                    let native = NativeSource::of(&*source).map_or(Ok(Vec::new()), |it| it.reached_from(index))?;
                    return fixups.into_iter().filter_map(|fixup| fixup.plus).chain(native).map(bind).collect();
                }
                ItemKind::Native => {
                    // SAFETY: no resolver runs.
                    unsafe { self.fill_slot(symbol, Cause::Prepared)? };
                    if let Forward::Item(section, _) = source.forward(index, pipeline)? {
                        return Ok(vec![bind(section)?]);
                    }
                }
                ItemKind::Alias => return Ok(vec![self.follow(symbol)?.symbol]),
                ItemKind::IFunc => {
                    if let Forward::Item(resolver, _) = source.forward(index, pipeline)? {
                        return Ok(vec![bind(resolver)?]);
                    }
                }
                ItemKind::Function | ItemKind::Lazy | ItemKind::Host(_) => {}
            }
        } else if self.lock().foreign_address(symbol).is_some() {
            return Ok(Vec::new());
        }
        // SAFETY: no resolver runs.
        unsafe { self.fill_slot(symbol, Cause::Prepared)? };
        self.promote(symbol, None, Cause::Prepared)?;
        Ok(match &self.lock().symbol(symbol)?.place {
            Place::Code(function) => function.uses.to_vec(),
            Place::Forwarded(target) => vec![*target],
            _ => Vec::new(),
        })
    }
}
