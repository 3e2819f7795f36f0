//! How a debugger finds a thread's instance of a variable, by reading memory alone.

use std::mem::offset_of;

use super::threads::{Table, entry_offset};
use super::{Descriptor, Source, ThreadLocal};
use crate::host::TlsIndex;
use crate::{Runtime, arch};

const _: () = assert!(offset_of!(Table, capacity) == 0);

/// The way from a thread to its instance of one variable: a cell points to a table, which starts with the number of its
/// entries. Until the thread uses the variable, the cell or the entry is null, or the table is too short.
#[derive(Debug)]
pub struct ThreadLocalRoute {
    /// The cell's distance from the thread pointer.
    pub cell_from_thread: i64,
    /// Its distance from the thread-local block of the first module that has one.
    pub cell_from_first_block: i64,
    /// The number of the entry.
    pub index: u64,
    /// Where in the table the entry's address is.
    pub entry_offset: u64,
    /// What a new instance holds.
    pub initial: Box<[u8]>,
}

impl Runtime {
    /// Gives the calling thread its instance, so that a debugger can write to that, and says how to find any thread's.
    /// There is no way if the variable is the host's, or if Hotlink may have been loaded by `dlopen`.
    ///
    /// # Safety
    ///
    /// `variable` must be live, and have its image.
    pub unsafe fn thread_local_route(&self, variable: ThreadLocal) -> Option<ThreadLocalRoute> {
        // SAFETY: the descriptor is live.
        let descriptor = unsafe { &*(variable.descriptor() as *const Descriptor) };
        let Source::Image { layout, image } = &descriptor.source else { return None };
        let cell = arch::thread_table().addr();
        // SAFETY: `__errno_location` has no preconditions.
        let libc = TlsIndex::of(unsafe { libc::__errno_location() }.addr())?;
        // What is loaded no later than libc has its thread-locals at one distance from every thread's pointer.
        TlsIndex::of(cell).filter(|own| own.module <= libc.module)?;
        // SAFETY: the caller's promise.
        unsafe { self.thread_local_address(variable) }.ok()?;
        let mut initial = vec![0; layout.size()];
        initial[..image.len()].copy_from_slice(image);
        Some(ThreadLocalRoute {
            cell_from_thread: cell.wrapping_sub(arch::thread_pointer()) as i64,
            cell_from_first_block: cell.wrapping_sub(TlsIndex::FIRST.address()) as i64,
            index: descriptor.index as u64,
            entry_offset: entry_offset(descriptor.index) as u64,
            initial: initial.into(),
        })
    }
}
