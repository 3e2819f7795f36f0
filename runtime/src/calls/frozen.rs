//! Slots that keep their code for a while, whatever they are set to meanwhile.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::fork::Lock;
use crate::{Runtime, Stub};

#[derive(Default)]
pub(crate) struct Frozen {
    has_any: AtomicBool,
    /// With what each is to point to afterwards, if it has been set.
    slots: Lock<HashMap<Stub, Option<usize>>>,
}

impl Frozen {
    /// Sets a slot, now or when it thaws.
    ///
    /// # Safety
    ///
    /// The stub's runtime must be alive.
    pub(super) unsafe fn point(&self, stub: Stub, code: usize) {
        if self.has_any.load(Acquire)
            && let Some(later) = self.slots.lock().get_mut(&stub)
        {
            *later = Some(code);
            return;
        }
        // SAFETY: the caller's promise.
        unsafe { stub.point_at(code) }
    }
}

impl Runtime {
    /// Puts off each change of a slot until [`Self::thaw_slots`].
    ///
    /// # Safety
    ///
    /// The stub and the code that it leads to must stay live until then. No slot may be set during either call.
    pub unsafe fn freeze_slot(&self, stub: Stub) {
        self.shared.frozen.slots.lock().entry(stub).or_default();
        self.shared.frozen.has_any.store(true, Release);
    }

    /// Whether any slot is frozen.
    pub fn has_frozen_slots(&self) -> bool {
        self.shared.frozen.has_any.load(Acquire)
    }

    /// Makes the changes that were put off.
    pub fn thaw_slots(&self) {
        if self.shared.frozen.has_any.swap(false, Release) {
            let slots = std::mem::take(&mut *self.shared.frozen.slots.lock());
            let changes = slots.into_iter().filter_map(|(stub, code)| Some((stub, code?)));
            // Old code may call what is left for the compiler, so it goes out of use first.
            let (lazy, compiled): (Vec<_>, Vec<_>) = changes.partition(|&(stub, code)| code == stub.lazy_entry());
            // SAFETY: the stubs' runtime is `self`.
            compiled.into_iter().chain(lazy).for_each(|(stub, code)| unsafe { stub.point_at(code) });
        }
    }
}
