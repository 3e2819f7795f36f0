//! Keeps other threads out of new code until its data is written and its constructors have run.
//!
//! All new code is reached through a first call or published by a compile, so those two are all that stop here.

use std::time::{Duration, Instant};

use crate::Linker;
use crate::linker::Locked;
use crate::threads::claims::ThreadId;

/// A constructor may be waiting for a thread that is waiting here, so after this long that goes ahead.
const PATIENCE: Duration = Duration::from_secs(1);
/// Writing data waits for another thread only if a generator there has called the program.
const PATIENCE_WITH_DATA: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Gate {
    /// The thread that has closed it, and its process: a `fork` child does not have that thread.
    keeper: Option<(ThreadId, u32)>,
    deadline: Option<Instant>,
}

impl Gate {
    pub(super) fn close(&mut self) {
        *self = Self {
            keeper: Some((ThreadId::current(), std::process::id())),
            deadline: Some(Instant::now() + PATIENCE_WITH_DATA),
        };
    }

    /// Whether this thread must wait.
    pub(crate) fn is_closed(&self) -> bool {
        self.keeper.is_some_and(|(thread, process)| thread != ThreadId::current() && process == std::process::id())
            && self.deadline.is_some_and(|deadline| Instant::now() < deadline)
    }
}

impl Linker {
    pub(crate) fn pass_gate(&self, tables: &mut Locked<'_>) {
        while let Some(deadline) = tables.gate.deadline.filter(|_| tables.gate.is_closed()) {
            self.released.wait_until(&mut tables.guard, deadline);
        }
    }

    /// Called before the program's own code runs behind the gate.
    pub(super) fn limit_gate(&self) {
        self.lock().gate.deadline = Some(Instant::now() + PATIENCE);
        self.released.notify_all();
    }

    pub(super) fn open_gate(&self) {
        self.lock().gate = Gate::default();
        self.released.notify_all();
    }
}
