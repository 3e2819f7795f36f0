//! The system calls that map memory.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr;

use crate::{Error, Result};

/// What a page allows besides reading. No page is both writable and executable.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub(crate) enum Protection {
    /// Not even reading.
    None = libc::PROT_NONE,
    Read = libc::PROT_READ,
    Write = libc::PROT_READ | libc::PROT_WRITE,
    Execute = libc::PROT_READ | libc::PROT_EXEC,
}

pub(crate) fn page_size() -> usize {
    // SAFETY: has no preconditions, and only reads what the loader stored.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Anonymous pages, unmapped on drop. Lengths are whole pages.
pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub(crate) fn private(len: usize, protection: Protection) -> Result<Mapping> {
        // SAFETY: the kernel chooses an unused address.
        unsafe { map(0, len, protection, libc::MAP_PRIVATE) }.map(|start| Mapping(start..start + len))
    }

    /// Inaccessible pages at `start`, if nothing is there yet.
    pub(super) fn reserve_at(start: usize, len: usize) -> Option<Mapping> {
        // SAFETY: without `MAP_FIXED` the address is only a hint, and nothing is replaced.
        let found = unsafe { map(start, len, Protection::None, libc::MAP_PRIVATE) }.ok()?;
        Some(Mapping(found..found + len)).filter(|_| found == start)
    }

    /// Private writable pages, aligned to a power of two that may exceed the page size.
    pub(crate) fn aligned(len: usize, align: usize) -> Result<Mapping> {
        let whole = Mapping::private(len + align.saturating_sub(page_size()), Protection::Write)?.leak();
        let start = whole.start.next_multiple_of(align);
        drop([Mapping(whole.start..start), Mapping(start + len..whole.end)]);
        Ok(Mapping(start..start + len))
    }

    /// Two views of the same pages: one with `protection`, and one writable.
    ///
    /// No view gains the right to execute after it is made, which is what write-xor-execute policies forbid.
    pub(super) fn with_writable_view(len: usize, protection: Protection) -> Result<(Mapping, Mapping)> {
        // SAFETY: the kernel chooses an unused address.
        let first = unsafe { map(0, len, protection, libc::MAP_SHARED) }.map(|start| Mapping(start..start + len))?;
        // SAFETY: with an old size of zero, `mremap` adds a view at an unused address and leaves the first in place.
        let start = address(unsafe { libc::mremap(first.pointer(), 0, len, libc::MREMAP_MAYMOVE) })?;
        let second = Mapping(start..start + len);
        second.protect(len, Protection::Write)?;
        Ok((first, second))
    }

    /// Takes back pages given up with [`Self::leak`].
    ///
    /// # Safety
    ///
    /// Nothing else may own them.
    pub(crate) unsafe fn from_leaked(pages: Range<usize>) -> Mapping {
        Mapping(pages)
    }

    pub(crate) fn leak(self) -> Range<usize> {
        std::mem::ManuallyDrop::new(self).range()
    }

    pub(crate) fn range(&self) -> Range<usize> {
        self.0.clone()
    }

    /// Changes the protection of the first `len` bytes.
    pub(crate) fn protect(&self, len: usize, protection: Protection) -> Result<()> {
        // SAFETY: the pages are ours, and no reference points into them.
        match unsafe { libc::mprotect(self.pointer(), len.min(self.0.len()), protection as c_int) } {
            0 => Ok(()),
            _ => Err(Error::last_os_error("protect memory")),
        }
    }

    /// Asks for small pages, where a huge one would be cleared and kept for the sake of a few kilobytes.
    pub(crate) fn avoid_huge_pages(&self) {
        // SAFETY: this advice changes no contents.
        unsafe { libc::madvise(self.pointer(), self.0.len(), libc::MADV_NOHUGEPAGE) };
    }

    /// Puts these pages in place of those at `start`, in one step as other threads see it.
    ///
    /// # Safety
    ///
    /// The caller must own the pages replaced, and owns these from now on.
    pub(super) unsafe fn move_to(self, start: usize) -> Result<()> {
        let (len, flags) = (self.0.len(), libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
        // SAFETY: the source is ours, and the caller vouches for the destination.
        address(unsafe { libc::mremap(self.pointer(), len, len, flags, start as *mut c_void) })?;
        self.leak();
        Ok(())
    }

    fn pointer(&self) -> *mut c_void {
        self.0.start as *mut c_void
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            // SAFETY: the pages are ours.
            unsafe { libc::munmap(self.pointer(), self.0.len()) };
        }
    }
}

/// Puts private zeroed pages in place of `pages`.
///
/// # Safety
///
/// The caller must own the pages, and their contents must be dead.
pub(crate) unsafe fn renew(pages: Range<usize>, protection: Protection) -> Result<()> {
    // SAFETY: passed on to the caller.
    unsafe { map(pages.start, pages.len(), protection, libc::MAP_PRIVATE | libc::MAP_FIXED) }.map(drop)
}

/// Faults writable pages in with one call. Kernels before 5.14 refuse, and the pages then come one by one.
pub(crate) fn prefault(pages: Range<usize>) {
    // SAFETY: this advice changes no contents.
    unsafe { libc::madvise(pages.start as *mut c_void, pages.len(), libc::MADV_POPULATE_WRITE) };
}

/// Takes shared pages out of one view until it touches them again. They keep their contents.
///
/// # Safety
///
/// The pages must be shared, since private ones would be zeroed.
pub(super) unsafe fn hide_shared(pages: Range<usize>) {
    // SAFETY: on shared pages this advice changes no contents.
    unsafe { libc::madvise(pages.start as *mut c_void, pages.len(), libc::MADV_DONTNEED) };
}

unsafe fn map(start: usize, len: usize, protection: Protection, flags: c_int) -> Result<usize> {
    let flags = flags | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the caller vouches for any fixed address.
    address(unsafe { libc::mmap(ptr::without_provenance_mut(start), len, protection as c_int, flags, -1, 0) })
}

fn address(mapped: *mut c_void) -> Result<usize> {
    if mapped == libc::MAP_FAILED { Err(Error::last_os_error("map memory")) } else { Ok(mapped as usize) }
}
