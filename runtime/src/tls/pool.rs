//! Memory for thread-local variables. It does not come from `malloc`, because a thread's first use of a variable can be
//! in a signal handler that interrupted `malloc`.

use std::alloc::Layout;
use std::ptr;

use crate::Result;
use crate::memory::{Mapping, Protection, page_size};

const SMALLEST: usize = 16;
/// Larger blocks are mapped one by one. Smaller ones are powers of two, cut from pages that the pool keeps.
const LARGEST: usize = 2048;

pub(super) struct Pool {
    /// By the logarithm of the size, the first free block or zero. Each starts with the address of the next.
    free: [usize; LARGEST.ilog2() as usize + 1],
}

impl Pool {
    pub(super) const EMPTY: Pool = Pool { free: [0; _] };

    /// The address and the size of a zeroed block.
    pub(super) fn allocate(&mut self, layout: Layout) -> Result<(usize, usize)> {
        let size = layout.size().max(layout.align()).max(SMALLEST);
        if size > LARGEST {
            let pages = Mapping::aligned(size.next_multiple_of(page_size()), layout.align())?.leak();
            return Ok((pages.start, pages.len()));
        }
        let size = size.next_power_of_two();
        let class = size.ilog2() as usize;
        if self.free[class] == 0 {
            for block in Mapping::private(page_size(), Protection::Write)?.leak().step_by(size) {
                // SAFETY: the page is new.
                unsafe { self.free(block, size) };
            }
        }
        let block = self.free[class];
        // SAFETY: a free block is ours, and starts with a link.
        unsafe {
            self.free[class] = *(block as *const usize);
            ptr::write_bytes(block as *mut u8, 0, size);
        }
        Ok((block, size))
    }

    /// # Safety
    ///
    /// The pair must come from [`Self::allocate`], and the block must be dead.
    pub(super) unsafe fn free(&mut self, block: usize, size: usize) {
        if size > LARGEST {
            // SAFETY: `allocate` leaked exactly these pages.
            drop(unsafe { Mapping::from_leaked(block..block + size) });
        } else {
            // SAFETY: the block is dead, and large and aligned enough for a link.
            unsafe { *(block as *mut usize) = std::mem::replace(&mut self.free[size.ilog2() as usize], block) };
        }
    }
}
