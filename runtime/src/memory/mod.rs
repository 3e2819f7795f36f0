//! Memory for code and data: three heaps in one reserved address range.

mod chunk;
mod heap;
mod mapping;
mod space;

use std::alloc::Layout;
use std::ops::Range;
use std::sync::Arc;

use heap::Heap;
use space::Space;

pub(crate) use heap::{Block, CodeBlock};
pub(crate) use mapping::{Mapping, Protection, page_size, prefault, renew};
pub(crate) use space::MAX_ADDRESS_SPACE;

use crate::unwind::FunctionMap;
use crate::{Error, Result, arch};

/// More than any process can map, and small enough that sums of sizes cannot overflow.
const MAX_SIZE: usize = 1 << 56;

/// What is behind code and constants. With neither is an address ever both writable and executable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backing {
    /// Shared pages with a second, writable view, so placing code takes no system call. Where the system denies
    /// them, private pages are used.
    #[default]
    Shared,
    /// Private pages, in which a debugger can set breakpoints. Each placement takes three system calls.
    Private,
}

/// The bytes in use, by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Functions with their tables, and stubs.
    pub code: usize,
    /// Constants.
    pub read_only: usize,
    /// Variables, slots and thread-local descriptors.
    pub writable: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Code,
    ReadOnly,
    Writable,
}

impl Kind {
    fn protection(self) -> Protection {
        match self {
            Kind::Code => Protection::Execute,
            Kind::ReadOnly => Protection::Read,
            Kind::Writable => Protection::Write,
        }
    }
}

/// Checks a size and an alignment that may come from a file.
pub(crate) fn layout(size: usize, align: usize) -> Result<Layout> {
    Layout::from_size_align(size, align)
        .ok()
        .filter(|_| size.max(align) <= MAX_SIZE)
        .ok_or(Error::Layout { size, align })
}

pub(crate) struct Memory {
    /// Indexed by [`Kind`].
    heaps: [Heap; 3],
    functions: Arc<FunctionMap>,
    /// Last, so that the unwinder has forgotten the tables before their pages go.
    space: Space,
}

impl Memory {
    pub(crate) fn reserve(
        address_space: usize,
        is_low: bool,
        backing: Backing,
        functions: Arc<FunctionMap>,
    ) -> Result<Memory> {
        let heaps = [Kind::Code, Kind::ReadOnly, Kind::Writable].map(|kind| Heap::new(kind, backing));
        Ok(Memory { heaps, functions, space: Space::reserve(address_space, is_low)? })
    }

    /// The addresses that all code can reach with a 32-bit offset.
    pub(crate) fn near(&self) -> Range<usize> {
        self.space.range()
    }

    /// Data comes zeroed.
    pub(crate) fn allocate(&mut self, kind: Kind, size: usize, align: usize) -> Result<Block> {
        self.heaps[kind as usize].allocate(layout(size, align)?, &[], &mut self.space, &self.functions)
    }

    /// Allocates code in which further functions start at `cuts`, which rise and are neither zero nor beyond its end.
    pub(crate) fn allocate_code(&mut self, size: usize, align: usize, cuts: &[usize]) -> Result<Block> {
        self.heaps[Kind::Code as usize].allocate(layout(size, align)?, cuts, &mut self.space, &self.functions)
    }

    /// Allocates code, has `fill` write it given its address, and makes it ready to run on every core.
    pub(crate) fn add_code<R>(
        &mut self,
        len: usize,
        align: usize,
        fill: impl FnOnce(usize, &mut [u8]) -> Result<R>,
    ) -> Result<(Block, R)> {
        let block = self.allocate(Kind::Code, len, align)?;
        let range = block.start..block.start + len;
        // SAFETY: the block is new.
        let filled = unsafe { self.write(Kind::Code, range.clone(), |bytes| fill(block.start, bytes)) };
        let ready = filled.and_then(|result| arch::synchronise_code(range).map(|()| (block, result)));
        ready.inspect_err(|_| self.free(block))
    }

    /// Lets `edit` change the bytes in `range`, whatever their protection.
    ///
    /// # Safety
    ///
    /// `range` must start and lie in a live block of that kind, and nothing else may be using those bytes.
    pub(crate) unsafe fn write<R>(
        &mut self,
        kind: Kind,
        range: Range<usize>,
        edit: impl FnOnce(&mut [u8]) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: passed on to the caller.
        unsafe { self.heaps[kind as usize].write(range, edit) }?
    }

    /// `block` must be live, and nothing may use it any more.
    pub(crate) fn free(&mut self, block: Block) {
        self.heaps[block.kind as usize].free(block, &mut self.space);
    }

    pub(crate) fn usage(&self) -> Usage {
        let [code, read_only, writable] = self.heaps.each_ref().map(|heap| heap.bytes_in_use);
        Usage { code, read_only, writable }
    }
}
