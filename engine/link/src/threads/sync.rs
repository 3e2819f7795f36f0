//! What the linker's protocols synchronise with. This crate's own tests get `models/sync.rs` in its place.

pub(crate) use std::sync::atomic::{AtomicU64, AtomicUsize};

pub(crate) use parking_lot::{Condvar, Mutex, MutexGuard};

/// Unlike the standard library's, it needs no allocation and also works while its thread ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ThreadId(usize);

impl ThreadId {
    pub(crate) fn current() -> Self {
        thread_local!(static MARK: u8 = const { 0 });
        MARK.with(|mark| Self(std::ptr::from_ref(mark).addr()))
    }
}
