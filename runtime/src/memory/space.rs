//! The reserved address range, in which everything is within reach of a 32-bit offset from everything else.

use std::collections::BTreeMap;
use std::ops::Range;

use super::mapping::{self, Mapping, Protection, page_size};
use crate::{Error, Result};

/// The most that can be reserved. The margin below 2 GiB is for addends.
pub(crate) const MAX_ADDRESS_SPACE: usize = (2 << 30) - (16 << 20);
const MIN_ADDRESS_SPACE: usize = 1 << 20;
/// Where a low range starts. Null pointers with smaller offsets still fault.
const LOW_START: usize = 16 << 20;

/// Hands out runs of inaccessible pages, lowest first.
pub(super) struct Space {
    reservation: Mapping,
    /// The start and end of each free run. No two touch.
    free: BTreeMap<usize, usize>,
    free_bytes: usize,
}

impl Space {
    /// Reserves `wanted` bytes, or as large a part as the process's limits allow; if `is_low`, below 2 GiB if that is free.
    pub(super) fn reserve(wanted: usize, is_low: bool) -> Result<Space> {
        let reserve = |len: usize| Mapping::private(len.next_multiple_of(page_size()), Protection::None);
        let mut len = wanted.clamp(MIN_ADDRESS_SPACE, MAX_ADDRESS_SPACE);
        let low =
            || Mapping::reserve_at(LOW_START, len.min(MAX_ADDRESS_SPACE - LOW_START).next_multiple_of(page_size()));
        let mut reservation = is_low.then(low).flatten().map_or_else(|| reserve(len), Ok);
        while reservation.is_err() && len > MIN_ADDRESS_SPACE {
            // Shrink fast, so as to leave the host some of what little there is.
            len = (len / 4).max(MIN_ADDRESS_SPACE);
            reservation = reserve(len);
        }
        let reservation = reservation?;
        let range = reservation.range();
        Ok(Space { reservation, free: BTreeMap::from([(range.start, range.end)]), free_bytes: range.len() })
    }

    pub(super) fn range(&self) -> Range<usize> {
        self.reservation.range()
    }

    pub(super) fn free_bytes(&self) -> usize {
        self.free_bytes
    }

    pub(super) fn take(&mut self, len: usize) -> Result<Range<usize>> {
        let run = self.free.iter().find(|&(start, end)| end - start >= len);
        let (&start, &end) = run.ok_or(Error::AddressSpaceFull { size: len })?;
        self.free.remove(&start);
        if start + len < end {
            self.free.insert(start + len, end);
        }
        self.free_bytes -= len;
        Ok(start..start + len)
    }

    /// Discards the contents of pages that [`Self::take`] gave, and frees them.
    ///
    /// # Safety
    ///
    /// Nothing may use the pages any more.
    pub(super) unsafe fn give_back(&mut self, pages: Range<usize>) {
        // A failure only leaves the pages resident, as whoever takes them next maps them anew.
        // SAFETY: they lie in our reservation, and are dead.
        let _ = unsafe { mapping::renew(pages.clone(), Protection::None) };
        self.free_bytes += pages.len();
        let end = self.free.remove(&pages.end).unwrap_or(pages.end);
        let before = self.free.range(..pages.start).next_back().filter(|&(_, &end)| end == pages.start);
        self.free.insert(before.map_or(pages.start, |(&start, _)| start), end);
    }
}
