//! Replaces definitions while the program runs, as one transaction.
//!
//! A new version of a module is a new unit. Symbols own all that exists at run time, so a replacement hands symbols
//! from the old definitions to the new ones, and retires the old unit. First a [`Change`] is worked out, which alters
//! nothing:
//!
//! | Question | Where |
//! |---|---|
//! | Which definition prevails for each name? | `contests` |
//! | Which old definition does each other new one continue? | `matching` |
//! | Are the two the same? | `comparison` |
//! | Would the change corrupt the program? | `refusal` |
//! | What becomes of a variable's storage? | `storage` |
//! | Which constructors are new? | `routines` |
//! | Can native code follow? | `native_code` |
//! | Would anything be left undefined? | `references` |
//!
//! Then `commit` applies it under the lock, unless the program has overtaken it. Other threads wait at the `gate` while
//! data is written and constructors run. `preparation` compiles again what was prepared, `versions` keeps what must outlive
//! an old unit, and `report` tells the host.

mod change;
mod commit;
mod comparison;
mod contests;
mod flow;
mod gate;
mod inspection;
mod lines;
mod matching;
mod native_code;
mod preparation;
mod references;
mod refusal;
mod report;
mod routines;
mod storage;
mod versions;

use std::sync::Arc;

pub(crate) use gate::Gate;
pub(crate) use lines::MovedLines;
pub use report::Report;
pub(crate) use versions::{Lineages, Version};

use crate::error::contain;
use crate::threads::claims::Task;
use crate::{Error, ErrorKind, LibraryId, Linker, Result, Source, UnitId};
use change::Change;
use commit::Aftermath;

/// One part of a replacement.
pub enum Step {
    /// A new version of a whole unit.
    Module(UnitId, Arc<dyn Source>),
    /// Definitions that take the place of those of their names.
    Definitions(Arc<dyn Source>),
    /// The same, but those prevail again when this is removed.
    Overlay(Arc<dyn Source>),
    /// A further unit.
    Add(Arc<dyn Source>),
    /// A unit that goes.
    Remove(UnitId),
}

/// Makes a variable's new value, which starts as its initial one, from its old value.
pub type Migration<'a> = Box<dyn FnMut(&[u8], &mut [u8]) -> Result<()> + 'a>;

/// What becomes of a variable that is not to keep its value.
pub enum Renewal<'a> {
    /// It starts again from its initial value.
    Reset,
    /// The host converts it.
    Migrate(Migration<'a>),
}

/// Runs when nothing speaks against a replacement, and nothing has changed yet.
pub type Hook<'a> = Box<dyn FnOnce() -> Result<()> + 'a>;

/// All that one transaction is to do.
pub struct Request<'a> {
    /// Where new units go. A new version stays in the library of the old.
    pub library: LibraryId,
    /// The steps. They take effect together.
    pub steps: Vec<Step>,
    /// Variables by name.
    pub renewals: Vec<(Box<[u8]>, Renewal<'a>)>,
    /// Whether each name that is newly referred to must be defined.
    pub requires_definitions: bool,
    /// An error of one stops the replacement.
    pub before: Vec<Hook<'a>>,
}

impl Request<'_> {
    /// One that does nothing.
    pub fn new(library: LibraryId) -> Self {
        Self { library, steps: Vec::new(), renewals: Vec::new(), requires_definitions: false, before: Vec::new() }
    }
}

impl Linker {
    /// Carries out `request`. After an error nothing has changed. What fails once the new definitions are in place,
    /// such as a constructor, is a notice.
    ///
    /// # Safety
    ///
    /// This runs new constructors, and the destructors of what is removed. Running code must tolerate the change.
    pub unsafe fn replace(self: &Arc<Self>, mut request: Request<'_>) -> Result<Report> {
        self.require_reloadable()?;
        let _pin = self.epochs.pin();
        let busy = || Error::new(ErrorKind::Callback, "a replacement cannot start while its own thread is in another");
        let _claim = self.claim(&mut self.lock(), Task::Reload).ok_or_else(busy)?;
        loop {
            let mut change = self.stage(&request)?;
            match self.attempt(&mut change, &mut request) {
                Ok(Some(aftermath)) => {
                    // SAFETY: the caller's promise.
                    unsafe { self.finish(&change, &aftermath) };
                    return Ok(Report::new(Arc::clone(self), change, aftermath.recompiled));
                }
                outcome => {
                    self.unstage(&change);
                    outcome?;
                }
            }
        }
    }

    /// Whether it was made with [`Options::reloadable`](crate::Options::reloadable).
    pub fn is_reloadable(&self) -> bool {
        self.options.reloadable
    }

    fn require_reloadable(&self) -> Result<()> {
        self.require_host_architecture()?;
        let cause = match (self.options.sealed, self.options.reloadable) {
            (true, _) => "nothing can be replaced in a sealed engine",
            (_, false) => "nothing can be replaced in an engine that was not made with the option `reloadable`",
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Unsupported, cause))
    }

    /// Gives `None` if the program has overtaken the change.
    fn attempt(&self, change: &mut Change, request: &mut Request<'_>) -> Result<Option<Aftermath>> {
        self.on_engine_stack(|| contain(ErrorKind::Internal, || self.work_out(change, request)))?;
        request.before.drain(..).try_for_each(|hook| contain(ErrorKind::Callback, hook))?;
        self.migrate(change, &mut request.renewals)?;
        if !change.holds(&self.lock()) {
            return Ok(None);
        }
        self.secure_constants(change)?;
        // Destructors need their module's names.
        self.finalise(&change.finalised()).unwrap_or_else(|error| self.notify(&error));
        let mut tables = self.lock();
        Ok(change.holds(&tables).then(|| self.commit(&mut tables, change)))
    }

    fn work_out(&self, change: &mut Change, request: &Request<'_>) -> Result<()> {
        change.arriving.iter().try_for_each(|it| self.check_new_d_module(&**change.comparison.source(it.unit)))?;
        change.hold_contests(&self.lock())?;
        self.match_definitions(change)?;
        change.observe(&self.lock());
        self.compare(change)?;
        change.assign_renewals(&request.renewals)?;
        self.review(change)?;
        self.choose_routines(change, &request.renewals)?;
        self.choose_storage(change)?;
        self.review_moves(change)?;
        change.check_native_code(&self.lock())?;
        self.check_references(change, request.requires_definitions)
    }

    /// # Safety
    ///
    /// This runs JIT code.
    unsafe fn finish(&self, change: &Change, aftermath: &Aftermath) {
        let notice = |outcome: Result<()>| outcome.unwrap_or_else(|error| self.notify(&error));
        change
            .arriving
            .iter()
            .for_each(|it| notice(self.supply_assembly(it.unit, &**change.comparison.source(it.unit))));
        change.arriving.iter().for_each(|it| notice(self.load_members_for(it.library, &[it.unit])));
        self.read_stale_types();
        notice(contain(ErrorKind::Internal, || self.fill_storage(change, &aftermath.moved)));
        notice(self.prepare_handlers_again());
        if change.arriving.iter().any(|it| !it.routines.is_empty()) {
            self.limit_gate();
            // SAFETY: the caller's promise.
            notice(unsafe { self.initialise() });
        }
        self.open_gate();
        notice(self.prepare_again(&aftermath.prepared));
        self.run_ahead_for_debugger();
        self.pipeline.counters.modules_added.add(change.arriving.len());
    }
}

fn incompatible(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Incompatible, cause)
}
