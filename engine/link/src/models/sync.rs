//! The items of `threads/sync.rs`, on Shuttle's scheduler. So a test in this crate can use a linker only within a model.

use std::ops::{Deref, DerefMut};
use std::time::Instant;

pub(crate) use shuttle::sync::atomic::{AtomicU64, AtomicUsize};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ThreadId(shuttle::thread::ThreadId);

impl ThreadId {
    pub(crate) fn current() -> Self {
        Self(shuttle::thread::current().id())
    }
}

pub(crate) struct Mutex<T>(shuttle::sync::Mutex<T>);

pub(crate) struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    held: Option<shuttle::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, held: Some(self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)) }
    }

    pub(crate) fn is_locked(&self) -> bool {
        self.0.try_lock().is_err()
    }
}

impl<T> MutexGuard<'_, T> {
    pub(crate) fn unlocked(this: &mut Self, work: impl FnOnce()) {
        this.held = None;
        work();
        *this = this.mutex.lock();
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.held.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.held.as_mut().unwrap()
    }
}

/// No wait ever times out, so one that nothing ends shows as a deadlock.
pub(crate) struct Condvar(shuttle::sync::Condvar);

impl Condvar {
    pub(crate) fn new() -> Self {
        Self(shuttle::sync::Condvar::new())
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }

    pub(crate) fn wait_until<T>(&self, guard: &mut MutexGuard<'_, T>, _: Instant) {
        guard.held = Some(self.0.wait(guard.held.take().unwrap()).unwrap());
    }
}
