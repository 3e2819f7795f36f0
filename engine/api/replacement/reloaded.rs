//! The report of a replacement, whether of modules or of the functions of a Cranelift module.

use hotlink_link::Report;

use crate::{Library, ModuleHandle};

/// What a [`Replacement`](crate::Replacement) did. Each list is of linker names, sorted, and leaves out literals. A local name appears once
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

impl Reloaded {
    pub(super) fn of_modules(report: Report, library: &Library) -> Self {
        let modules = report.units().map(|unit| library.handle(unit)).collect();
        Self { outcome: Outcome::Modules(Box::new(report)), modules }
    }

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

impl std::fmt::Debug for Reloaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reloaded").finish_non_exhaustive()
    }
}
