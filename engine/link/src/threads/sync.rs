//! What the linker's protocols synchronise with. This crate's own tests get `models/sync.rs` in its place.

use std::cell::Cell;
pub(crate) use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Instant;

pub(crate) use parking_lot::MutexGuard;

/// Some tens of microseconds. The lock is seldom held for longer, and to sleep and be woken costs both threads as much.
const SPINS: u32 = 2000;

pub(crate) struct Mutex<T>(parking_lot::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.try_lock().unwrap_or_else(|| self.contend())
    }

    #[cold]
    fn contend(&self) -> MutexGuard<'_, T> {
        (0..SPINS).take_while(|_| self.is_locked()).for_each(|_| std::hint::spin_loop());
        self.0.lock()
    }

    pub(crate) fn is_locked(&self) -> bool {
        self.0.is_locked()
    }
}

pub(crate) struct Condvar(parking_lot::Condvar);

impl Condvar {
    pub(crate) fn new() -> Self {
        Self(parking_lot::Condvar::new())
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }

    /// It may return early.
    pub(crate) fn wait_until<T>(&self, guard: &mut MutexGuard<'_, T>, deadline: Instant) {
        thread_local!(static HAS_WAITED: Cell<bool> = const { Cell::new(false) });
        if HAS_WAITED.replace(true) {
            self.0.wait_until(guard, deadline);
        } else {
            // A thread's first wait registers a destructor, which takes the dynamic loader's lock. Whoever holds that may
            // need this mutex, so that wait is an empty one on another.
            MutexGuard::unlocked(guard, || _ = Self::new().0.wait_until(&mut Mutex::new(()).lock(), Instant::now()));
        }
    }
}

/// Unlike the standard library's, it needs no allocation and also works while its thread ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ThreadId(usize);

impl ThreadId {
    pub(crate) fn current() -> Self {
        thread_local!(static MARK: u8 = const { 0 });
        MARK.with(|mark| Self(std::ptr::from_ref(mark).addr()))
    }
}
