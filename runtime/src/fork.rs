//! Keeps locks consistent over `fork`.
//!
//! A thread holds a [`ForkGuard`] while it holds or waits for a lock, and `fork` waits for a moment when no other
//! thread has one. So the child inherits every lock free and with no waiters, without a list of locks or an order to
//! take them in. The gate is a bare atomic, as a lock with a wait queue would itself not survive the fork.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

/// The number of threads that hold a guard, or [`CLOSED`] during a fork.
static GATE: AtomicUsize = AtomicUsize::new(0);
const CLOSED: usize = usize::MAX;
static WAITING_FORKS: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicU64 = AtomicU64::new(0);
/// The process that the fork handlers last saw.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// How many pauses a thread gives way to a waiting fork. It cannot wait for ever: a thread that the fork is waiting
/// for may in turn be waiting for this one.
const PATIENCE: u32 = 200;

thread_local! {
    static GUARDS_HELD: Cell<usize> = const { Cell::new(0) };
}

/// While one exists, `fork` on any other thread waits. See [`defer_fork`].
#[must_use]
#[derive(Debug)]
pub struct ForkGuard(PhantomData<*const ()>);

/// Makes `fork` on other threads wait until the guard is dropped.
///
/// Take it before any lock that the child will need, and hold it over work that others wait for, such as a compile.
/// Guards nest, and the thread that holds one may itself fork.
pub fn defer_fork() -> ForkGuard {
    if GUARDS_HELD.get() == 0 {
        enter();
    }
    GUARDS_HELD.set(GUARDS_HELD.get() + 1);
    ForkGuard(PhantomData)
}

impl ForkGuard {
    /// Lets a `fork` that is waiting go first, unless this thread has another guard. It must hold no lock.
    pub fn give_way(&mut self) {
        if GUARDS_HELD.get() == 1 && WAITING_FORKS.load(Relaxed) != 0 {
            GUARDS_HELD.set(0);
            GATE.fetch_sub(1, Release);
            enter();
            GUARDS_HELD.set(1);
        }
    }
}

impl Drop for ForkGuard {
    fn drop(&mut self) {
        GUARDS_HELD.set(GUARDS_HELD.get() - 1);
        if GUARDS_HELD.get() == 0 {
            GATE.fetch_sub(1, Release);
        }
    }
}

/// The process's number without a system call. A [`vfork` child](is_vfork_child) gets its parent's.
pub fn process_id() -> u32 {
    PROCESS.load(Relaxed)
}

/// Whether this is a child that ran no fork handlers, as after `vfork`. It may be using its parent's memory, in which
/// a thread of its own would leave locks held when `exec` ends it.
pub fn is_vfork_child() -> bool {
    process_id() != std::process::id()
}

/// A number that changes with each `fork`, in parent and child. It is `None` in a fork handler, which cannot tell on
/// which side of the fork it runs.
pub(crate) fn epoch() -> Option<u64> {
    (GATE.load(Acquire) != CLOSED).then(|| FORKS.load(Acquire))
}

/// Installs the fork handlers, once for the process.
pub(crate) fn watch() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        PROCESS.store(std::process::id(), Relaxed);
        // SAFETY: the handlers are functions of this library, and libc forgets them if it is unloaded.
        unsafe { libc::pthread_atfork(Some(close), Some(reopen), Some(reopen_in_child)) };
    });
}

/// Waits briefly for another thread, using nothing that a fork could leave locked.
pub(crate) fn pause() {
    std::thread::sleep(Duration::from_micros(50));
}

fn enter() {
    for _ in (0..PATIENCE).take_while(|_| WAITING_FORKS.load(Relaxed) != 0) {
        pause();
    }
    while GATE.fetch_update(Acquire, Relaxed, |threads| (threads != CLOSED).then(|| threads + 1)).is_err() {
        pause();
    }
}

extern "C" fn close() {
    // The forking thread counts as holding a guard, so that later fork handlers can use the engine.
    if GUARDS_HELD.replace(GUARDS_HELD.get() + 1) != 0 {
        GATE.fetch_sub(1, Release);
    }
    WAITING_FORKS.fetch_add(1, Relaxed);
    while GATE.compare_exchange(0, CLOSED, Acquire, Relaxed).is_err() {
        pause();
    }
    WAITING_FORKS.fetch_sub(1, Relaxed);
}

extern "C" fn reopen() {
    FORKS.fetch_add(1, Release);
    GATE.store(usize::from(GUARDS_HELD.get() > 1), Release);
    GUARDS_HELD.set(GUARDS_HELD.get() - 1);
}

extern "C" fn reopen_in_child() {
    WAITING_FORKS.store(0, Relaxed);
    PROCESS.store(std::process::id(), Relaxed);
    reopen();
}

/// A mutex that no other thread holds during a `fork`.
#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

pub(crate) struct Locked<'a, T> {
    value: MutexGuard<'a, T>,
    _fork: ForkGuard,
}

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Lock(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> Locked<'_, T> {
        let fork = defer_fork();
        Locked { value: self.0.lock().unwrap_or_else(PoisonError::into_inner), _fork: fork }
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
