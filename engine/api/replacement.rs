//! Hot reload: new definitions for a program that is running.

mod reloaded;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use hotlink_link::{Renewal, Request, Source, Step, UnitId, contain};

pub use self::reloaded::Reloaded;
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
        let outcome = unsafe { library.linker.replace(request) }.map(|report| Reloaded::of_modules(report, &library));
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

impl std::fmt::Debug for Replacement<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Replacement").field("steps", &self.request.steps.len()).finish_non_exhaustive()
    }
}
