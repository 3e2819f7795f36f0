//! Tells when no call that began before a removal is still running.
//!
//! A call counts itself under the parity of the current epoch. The epoch advances only when the other parity's count
//! is zero, so what was retired in epoch N is out of every pinned call's reach from epoch N + 2 on.

use std::sync::atomic::Ordering::SeqCst;

use crate::threads::sync::{AtomicU64, AtomicUsize};

#[derive(Default)]
pub(crate) struct Epochs {
    current: AtomicU64,
    pins: [AtomicUsize; 2],
    /// How many of the pins are the host's, if it can reload.
    calls: AtomicUsize,
}

/// While it exists, nothing is freed that was in use when it was made, or has been since.
#[must_use]
#[derive(Debug)]
pub struct Pin<'a>(&'a AtomicUsize, Option<&'a AtomicUsize>);

impl Epochs {
    #[inline]
    pub(crate) fn pin(&self) -> Pin<'_> {
        let count = &self.pins[(self.current() % 2) as usize];
        count.fetch_add(1, SeqCst);
        Pin(count, None)
    }

    /// A pin for JIT code that the host runs. A reload needs to know of those, and only then are they `counted`.
    #[inline]
    pub(crate) fn pin_call(&self, counted: bool) -> Pin<'_> {
        let mut pin = self.pin();
        pin.1 = counted.then_some(&self.calls).inspect(|calls| _ = calls.fetch_add(1, SeqCst));
        pin
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.calls.load(SeqCst) != 0
    }

    #[inline]
    pub(crate) fn current(&self) -> u64 {
        self.current.load(SeqCst)
    }

    /// Advances as far as pins allow, and gives the first epoch whose retirees must still be kept. The caller holds
    /// the tables' lock, so no two threads advance at once.
    pub(crate) fn advance(&self) -> u64 {
        for _ in 0..2 {
            let next = self.current() + 1;
            if self.pins[(next % 2) as usize].load(SeqCst) == 0 {
                self.current.store(next, SeqCst);
            }
        }
        self.current().saturating_sub(1)
    }
}

impl Drop for Pin<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
        self.1.inspect(|calls| _ = calls.fetch_sub(1, SeqCst));
    }
}
