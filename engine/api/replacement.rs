//! Hot reload: new definitions for a program that is running.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use hotlink_link::{Renewal, Report, Request, Source, Step, UnitId, contain};

use crate::{Error, ErrorKind, Library, ModuleFile, ModuleHandle, Result};

type AfterHook<'a> = Box<dyn FnOnce(&Result<Reloaded>) + 'a>;

/// Changes that take effect together or not at all. The engine must be [reloadable](crate::Options::reloadable).
///
/// ```
/// # fn main() -> hotlink::Result<()> {
/// let engine = hotlink::Engine::with_options(hotlink::Options::new().reloadable(true));
/// let module = engine.add_text("speed.ll", "define i32 @speed() { ret i32 1 }")?;
/// // SAFETY: both versions only return a number.
/// unsafe {
///     let speed = engine.function::<fn() -> i32>("speed")?;
///     let edited = engine.read_bytes("speed.ll", "define i32 @speed() { ret i32 2 }")?;
///     let reloaded = engine.replacement().module(&module, edited).commit()?;
///     assert_eq!(reloaded.changed(), [b"speed"]);
///     assert_eq!(speed.call()?, 2);
/// }
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct Replacement<'a> {
    library: Library,
    request: Request<'a>,
    after: Vec<AfterHook<'a>>,
    /// The first step that was wrong in itself.
    fault: Option<Error>,
}

/// What a [`Replacement`] did. Each list is of linker names, sorted, and leaves out literals. A local name appears once
/// for each module that has it.
///
/// It keeps the old modules' files in memory, because functions that were never compiled are compared only when
/// [`Self::changed`] or [`Self::kept`] asks.
pub struct Reloaded {
    outcome: Outcome,
    modules: Vec<ModuleHandle>,
}

enum Outcome {
    Modules(Box<Report>),
    /// Functions of one Cranelift module.
    Functions {
        changed: Names,
        kept: Names,
        added: Names,
        recompiled: Names,
    },
}

type Names = Vec<Vec<u8>>;

impl Library {
    /// Starts a replacement. Nothing happens until its [`commit`](Replacement::commit).
    pub fn replacement<'a>(&self) -> Replacement<'a> {
        Replacement { library: self.clone(), request: Request::new(self.id), after: Vec::new(), fault: None }
    }
}

impl<'a> Replacement<'a> {
    /// Makes `file` the new version of a module. The handle stays valid.
    pub fn module(self, module: &ModuleHandle, file: ModuleFile) -> Self {
        let step = self.unit_of(module).and_then(|unit| Ok(Step::Module(unit, self.source_of(file)?)));
        self.try_step(step)
    }

    /// Has each exported definition of `file` take the place of the one of its name, wherever that is, or be added.
    /// When later ones have replaced them all, `file` is retired by itself.
    pub fn definitions(self, file: ModuleFile) -> Self {
        let step = self.source_of(file).map(Step::Definitions);
        self.try_step(step)
    }

    /// The same as [`Self::definitions`], but those that it replaces come back when it is [removed](Self::remove).
    pub fn overlay(self, file: ModuleFile) -> Self {
        let step = self.source_of(file).map(Step::Overlay);
        self.try_step(step)
    }

    /// Adds a module. It may define what another module of the replacement no longer does.
    #[allow(clippy::should_implement_trait, reason = "it is named after `Library::add`")]
    pub fn add(self, file: ModuleFile) -> Self {
        let step = self.source_of(file).map(Step::Add);
        self.try_step(step)
    }

    /// Removes a module, as [`ModuleHandle::remove`] does. Other modules of the replacement may take over its
    /// definitions, with their addresses and values.
    pub fn remove(self, module: &ModuleHandle) -> Self {
        let step = self.unit_of(module).map(Step::Remove);
        self.try_step(step)
    }

    /// Gives a variable that the replacement defines its initial value, in place of the one that it has. `name` may be
    /// demangled.
    pub fn reset(mut self, name: impl AsRef<[u8]>) -> Self {
        self.request.renewals.push((name.as_ref().into(), Renewal::Reset));
        self
    }

    /// Has `migration` make the new value of such a variable, if it is in use. It gets the old bytes, and the new
    /// initial ones to change. There, a field that is to hold an address is unspecified, and gets that address if it
    /// is left alone. An error stops the replacement. It is called again if the program overtakes the replacement.
    pub fn migrate(
        mut self,
        name: impl AsRef<[u8]>,
        migration: impl FnMut(&[u8], &mut [u8]) -> Result<()> + 'a,
    ) -> Self {
        self.request.renewals.push((name.as_ref().into(), Renewal::Migrate(Box::new(migration))));
        self
    }

    /// Refuses the replacement if it newly refers to a name that nothing defines, as a native link would. By default
    /// that fails only when it is needed.
    pub fn require_definitions(mut self) -> Self {
        self.request.requires_definitions = true;
        self
    }

    /// Runs `hook` once the replacement has passed its checks, and before any migration or change. An error stops it.
    pub fn before(mut self, hook: impl FnOnce() -> Result<()> + 'a) -> Self {
        self.request.before.push(Box::new(hook));
        self
    }

    /// Runs `hook` last, with the outcome, if the replacement got as far as its [`Self::before`] hooks.
    pub fn after(mut self, hook: impl FnOnce(&Result<Reloaded>) + 'a) -> Self {
        self.after.push(Box::new(hook));
        self
    }

    /// Makes the changes. From its return on, every call on any thread reaches the new definitions. After an error the
    /// program is as it was. A constructor or a destructor that fails is only a [notice](crate::Options::on_notice).
    ///
    /// # Safety
    ///
    /// This runs new constructors, and the destructors of removed modules. The new code must tolerate the state that the
    /// old has left, and running frames the new callees and constants.
    pub unsafe fn commit(self) -> Result<Reloaded> {
        let Self { library, mut request, after, fault } = self;
        fault.map_or(Ok(()), Err)?;
        let has_begun = Rc::new(Cell::new(false));
        let flag = Rc::clone(&has_begun);
        request.before.insert(
            0,
            Box::new(move || {
                flag.set(true);
                Ok(())
            }),
        );
        // SAFETY: the caller's promise.
        let outcome = unsafe { library.linker.replace(request) }.map(|report| Reloaded {
            modules: report.units().map(|unit| library.handle(unit)).collect(),
            outcome: Outcome::Modules(Box::new(report)),
        });
        for hook in after.into_iter().filter(|_| has_begun.get()) {
            contain(ErrorKind::Callback, || {
                hook(&outcome);
                Ok(())
            })
            .unwrap_or_else(|error| library.linker.notify(&error));
        }
        outcome
    }

    pub(crate) fn step(mut self, step: Step) -> Self {
        self.request.steps.push(step);
        self
    }

    fn try_step(mut self, step: Result<Step>) -> Self {
        match step {
            Ok(step) => return self.step(step),
            Err(error) => self.fault.get_or_insert(error),
        };
        self
    }

    fn unit_of(&self, module: &ModuleHandle) -> Result<UnitId> {
        self.library.require_own(&module.linker.upgrade().ok_or_else(Error::shut_down)?).map(|()| module.unit)
    }

    fn source_of(&self, file: ModuleFile) -> Result<Arc<dyn Source>> {
        self.library.require_own(&file.linker).and_then(|()| file.into_source())
    }
}

impl Reloaded {
    pub(crate) fn of_functions(mut lists: [Names; 4]) -> Self {
        lists.iter_mut().for_each(|names| names.sort_unstable());
        let [changed, kept, added, recompiled] = lists;
        Self { outcome: Outcome::Functions { changed, kept, added, recompiled }, modules: Vec::new() }
    }

    /// The functions and constants that differ, and the variables that got another value.
    pub fn changed(&self) -> Vec<Vec<u8>> {
        match &self.outcome {
            Outcome::Modules(report) => report.changed(),
            Outcome::Functions { changed, .. } => changed.clone(),
        }
    }

    /// The functions and constants that are as they were, and the variables that kept their values.
    pub fn kept(&self) -> Vec<Vec<u8>> {
        match &self.outcome {
            Outcome::Modules(report) => report.kept(),
            Outcome::Functions { kept, .. } => kept.clone(),
        }
    }

    /// The definitions that are new.
    pub fn added(&self) -> Vec<Vec<u8>> {
        match &self.outcome {
            Outcome::Modules(report) => report.added(),
            Outcome::Functions { added, .. } => added.clone(),
        }
    }

    /// The definitions that an earlier replacement removed, and that are back at their addresses and with their values.
    pub fn restored(&self) -> Vec<Vec<u8>> {
        if let Outcome::Modules(report) = &self.outcome { report.restored() } else { Vec::new() }
    }

    /// The definitions that are gone.
    pub fn removed(&self) -> Vec<Vec<u8>> {
        if let Outcome::Modules(report) = &self.outcome { report.removed() } else { Vec::new() }
    }

    /// The functions of any module that did not change, but had inlined or folded something that did, or had the address
    /// of something that moved.
    pub fn recompiled(&self) -> Vec<Vec<u8>> {
        match &self.outcome {
            Outcome::Modules(report) => report.recompiled(),
            Outcome::Functions { recompiled, .. } => recompiled.clone(),
        }
    }

    /// The changed functions of which an open call may never leave its old body: `main`, and those with a loop that is
    /// endless or waits, as `while (running)` does. That is judged by their code, not by the stacks.
    pub fn still_running(&self) -> Vec<Vec<u8>> {
        if let Outcome::Modules(report) = &self.outcome { report.still_running() } else { Vec::new() }
    }

    /// The variables that kept their values although their initial ones changed.
    pub fn not_reinitialised(&self) -> Vec<Vec<u8>> {
        if let Outcome::Modules(report) = &self.outcome { report.not_reinitialised() } else { Vec::new() }
    }

    /// A handle for each file that was given to `definitions`, `overlay` or `add`, in order.
    pub fn modules(&self) -> &[ModuleHandle] {
        &self.modules
    }
}

impl std::fmt::Debug for Replacement<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Replacement").field("steps", &self.request.steps.len()).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Reloaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reloaded").finish_non_exhaustive()
    }
}
