//! A run of pages that fills from the front, and the ways to write to it when the program cannot.

use std::ops::Range;
use std::{ptr, slice};

use super::Backing;
use super::mapping::{self, Mapping, Protection, page_size};
use crate::{Result, fork};

/// Pages are faulted in ahead of use by half of what is in use, within these bounds.
const PREFAULT: Range<usize> = 8 << 10..128 << 10;

/// How the runtime writes to a chunk.
enum Writer {
    /// As the program does.
    InPlace,
    /// Through a second view of shared pages, which another process has too unless `epoch` is still current.
    View { view: Mapping, epoch: Option<u64> },
    /// By swapping in a changed copy of the pages, so that threads running in them never notice.
    Swap,
}

pub(super) struct Chunk {
    pages: Range<usize>,
    protection: Protection,
    writer: Writer,
    /// The end of the last block handed out. All beyond is zero.
    top: usize,
    prefaulted: usize,
}

impl Chunk {
    /// Maps zeroed pages. If the system denies shared ones, they are private.
    ///
    /// # Safety
    ///
    /// The pages must be the caller's, and stay reserved for the chunk's life.
    pub(super) unsafe fn map(pages: Range<usize>, protection: Protection, backing: Backing) -> Result<Chunk> {
        let writer = if protection == Protection::Write { Writer::InPlace } else { Writer::Swap };
        let mut chunk = Chunk { top: pages.start, prefaulted: pages.start, pages, protection, writer };
        let wants_view = protection != Protection::Write && backing == Backing::Shared;
        if wants_view && protection == Protection::Execute {
            // `perf` does not see `mremap`, and would not know that there is code here.
            // SAFETY: passed on to the caller.
            let _ = unsafe { mapping::renew(chunk.pages(), protection) };
        }
        if !wants_view || chunk.move_to_new_shared_pages().is_err() {
            // SAFETY: passed on to the caller.
            unsafe { mapping::renew(chunk.pages(), protection) }?;
        }
        Ok(chunk)
    }

    pub(super) fn pages(&self) -> Range<usize> {
        self.pages.clone()
    }

    pub(super) fn used(&self) -> usize {
        self.top - self.pages.start
    }

    /// The address of a new zeroed block, if there is room.
    pub(super) fn bump(&mut self, len: usize, align: usize) -> Option<usize> {
        let start = self.top.next_multiple_of(align);
        self.top = Some(start + len).filter(|&end| end <= self.pages.end)?;
        // A large variable may never be touched.
        if self.top > self.prefaulted && len <= PREFAULT.start {
            self.prefault(start);
        }
        Some(start)
    }

    fn prefault(&mut self, from: usize) {
        let ahead = (self.used() / 2).clamp(PREFAULT.start, PREFAULT.end);
        let start = self.prefaulted.max(from & !(page_size() - 1));
        self.prefaulted = (from + ahead).next_multiple_of(page_size()).min(self.pages.end);
        let writable = match &self.writer {
            Writer::InPlace => start,
            Writer::View { view, .. } => {
                // Pages that are in both views count twice in the process's resident size.
                let (base, written) = (view.range().start, (from - self.pages.start) & !(page_size() - 1));
                // SAFETY: the pages are the view's, which are shared.
                unsafe { mapping::hide_shared(base + written.saturating_sub(2 * PREFAULT.end)..base + written) };
                base + (start - self.pages.start)
            }
            Writer::Swap => return,
        };
        mapping::prefault(writable..writable + (self.prefaulted - start));
    }

    /// Lets `edit` change the bytes in `range`.
    ///
    /// # Safety
    ///
    /// `range` must lie in a block of this chunk that nothing else is using.
    pub(super) unsafe fn write<R>(&mut self, range: Range<usize>, edit: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        if matches!(self.writer, Writer::View { epoch, .. } if epoch.is_none() || epoch != fork::epoch()) {
            self.move_to_new_shared_pages()?;
        }
        let start = match &self.writer {
            Writer::InPlace => range.start,
            Writer::View { view, .. } => view.range().start + (range.start - self.pages.start),
            Writer::Swap => return self.swap(range, edit),
        };
        // SAFETY: the bytes are writable at `start`, and the caller has them to itself.
        Ok(edit(unsafe { slice::from_raw_parts_mut(start as *mut u8, range.len()) }))
    }

    /// Gives the chunk shared pages of its own, with the same contents. After a fork each side does so before it
    /// writes, so the pages that they have in common never change, and a child that only calls `exec` pays nothing.
    fn move_to_new_shared_pages(&mut self) -> Result<()> {
        let (pages, view) = Mapping::with_writable_view(self.pages.len(), self.protection)?;
        // SAFETY: the view is new and as long as the chunk, whose pages are ours to replace with equal ones.
        unsafe {
            ptr::copy_nonoverlapping(self.pages.start as *const u8, view.range().start as *mut u8, self.used());
            pages.move_to(self.pages.start)?;
        }
        self.writer = Writer::View { view, epoch: fork::epoch() };
        Ok(())
    }

    fn swap<R>(&mut self, range: Range<usize>, edit: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        let first = range.start & !(page_size() - 1);
        let len = range.end.max(range.start + 1).next_multiple_of(page_size()) - first;
        let copy = Mapping::private(len, Protection::Write)?;
        // SAFETY: the copy is new, and the original pages are readable.
        let bytes = unsafe {
            ptr::copy_nonoverlapping(first as *const u8, copy.range().start as *mut u8, len);
            slice::from_raw_parts_mut((copy.range().start + (range.start - first)) as *mut u8, range.len())
        };
        let result = edit(bytes);
        copy.protect(len, self.protection)?;
        // SAFETY: the pages are the chunk's, and differ from the copy only in the caller's block.
        unsafe { copy.move_to(first) }?;
        Ok(result)
    }
}
