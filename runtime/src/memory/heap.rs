//! Blocks of one kind of memory, in size classes.
//!
//! A freed block is reused whole, for a request of its class, and a chunk whose blocks are all free gives its pages
//! back. Blocks are never split or merged: the unwinder's table of functions relies on their staying where they are.

use std::alloc::Layout;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::chunk::Chunk;
use super::mapping::{Mapping, Protection, page_size};
use super::space::Space;
use super::{Backing, Kind};
use crate::unwind::{FunctionMap, FunctionTable};
use crate::{Error, Result};

/// A new chunk is a quarter of all that is in use, within these bounds. libgcc 12 walks a list of the code chunks, but
/// the table of a large one takes its memory at once.
const CHUNK_SIZE: Range<usize> = 256 << 10..32 << 20;
/// Data of this size gets a chunk to itself.
const LARGE: usize = 128 << 10;
/// Tables are sized for functions no larger than this on average, as a chunk is of no use once its table is full.
const USUAL_FUNCTION_SIZE: usize = 1024;

/// An allocation. The order of the fields is the order in which free blocks are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Block {
    capacity: usize,
    align_log2: u8,
    pub(crate) kind: Kind,
    pub(crate) start: usize,
}

impl Block {
    /// Writable memory of the host's. It must not be freed.
    pub(crate) fn foreign(start: usize) -> Self {
        Self { capacity: 0, align_log2: 0, kind: Kind::Writable, start }
    }
}

/// The block of a function, in less room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CodeBlock {
    pub(crate) start: usize,
    /// All code is in a range of under 2 GiB.
    capacity: u32,
    align_log2: u8,
    kind: Kind,
}

impl From<Block> for CodeBlock {
    fn from(Block { capacity, align_log2, kind, start }: Block) -> Self {
        Self { start, capacity: capacity as u32, align_log2, kind }
    }
}

impl From<CodeBlock> for Block {
    fn from(CodeBlock { start, capacity, align_log2, kind }: CodeBlock) -> Self {
        Self { capacity: capacity as usize, align_log2, kind, start }
    }
}

/// A chunk and what the heap knows about it.
struct Region {
    chunk: Chunk,
    live_blocks: usize,
    /// Present for code.
    functions: Option<Arc<FunctionTable>>,
    /// Present if the chunk lies outside the reserved range.
    own_mapping: Option<Mapping>,
}

impl Region {
    fn can_describe(&self, cuts: &[usize]) -> bool {
        self.functions.as_ref().is_none_or(|table| table.room() > cuts.len())
    }

    fn bump(&mut self, len: usize, align: usize, cuts: &[usize]) -> Option<usize> {
        if !self.can_describe(cuts) {
            return None;
        }
        let start = self.chunk.bump(len, align)?;
        if let Some(table) = &self.functions {
            [0].iter().chain(cuts).for_each(|cut| table.append(start + cut));
        }
        self.live_blocks += 1;
        Some(start)
    }
}

pub(super) struct Heap {
    kind: Kind,
    backing: Backing,
    regions: BTreeMap<usize, Region>,
    /// The start of the region that new blocks come from.
    current: usize,
    free: BTreeSet<Block>,
    pub(super) bytes_in_use: usize,
    /// How many functions share a live block with an earlier one.
    cuts: usize,
}

/// Rounds up to one of eight sizes in each doubling.
fn size_class(size: usize, granule: usize) -> usize {
    size.max(1).next_multiple_of((size.next_power_of_two() / 16).max(granule))
}

/// The whole pages in which a block fits, wherever they start.
fn room_for(len: usize, align: usize) -> usize {
    (len + align.saturating_sub(page_size())).next_multiple_of(page_size())
}

impl Heap {
    pub(super) fn new(kind: Kind, backing: Backing) -> Heap {
        let (regions, free) = Default::default();
        Heap { kind, backing, regions, current: 0, free, bytes_in_use: 0, cuts: 0 }
    }

    /// Data comes zeroed.
    pub(super) fn allocate(
        &mut self,
        layout: Layout,
        cuts: &[usize],
        space: &mut Space,
        functions: &FunctionMap,
    ) -> Result<Block> {
        let granule = if self.kind == Kind::Code { 16 } else { 8 };
        let (capacity, align) = (size_class(layout.size(), granule), layout.align().max(granule));
        let wanted = Block { capacity, align_log2: align.ilog2() as u8, kind: self.kind, start: 0 };
        let freed = self.free.range(wanted..Block { start: usize::MAX, ..wanted }).next().filter(|_| cuts.is_empty());
        let start = if self.kind != Kind::Code && align >= page_size() {
            // The program may `mprotect` such data, so its pages must be neither reused nor shared over a fork.
            self.allocate_alone(capacity, align, Backing::Private, space)?
        } else if let Some(&block) = freed {
            self.reuse(block)?
        } else if let Some(start) = self.regions.get_mut(&self.current).and_then(|it| it.bump(capacity, align, cuts)) {
            start
        } else {
            self.grow(capacity, align, cuts, space, functions)?
        };
        self.bytes_in_use += capacity;
        self.cuts += cuts.len();
        Ok(Block { start, ..wanted })
    }

    fn reuse(&mut self, block: Block) -> Result<usize> {
        if self.kind != Kind::Code {
            // SAFETY: the block is free.
            unsafe { self.write(block.start..block.start + block.capacity, |bytes| bytes.fill(0)) }?;
        }
        self.free.remove(&block);
        self.region(block.start).live_blocks += 1;
        Ok(block.start)
    }

    /// Allocates a block in an empty region.
    fn grow(
        &mut self,
        len: usize,
        align: usize,
        cuts: &[usize],
        space: &mut Space,
        functions: &FunctionMap,
    ) -> Result<usize> {
        let needed = room_for(len, align);
        if self.kind != Kind::Code && needed >= LARGE {
            return self.allocate_alone(len, align, self.backing, space);
        }
        let is_spare = |it: &Region| it.chunk.used() == 0 && it.chunk.pages().len() >= needed && it.can_describe(cuts);
        let spare = self.regions.iter().find(|(_, region)| is_spare(region));
        let start = match spare {
            Some((&start, _)) => start,
            None => self.add_region(needed, cuts.len(), space, functions)?,
        };
        let previous = std::mem::replace(&mut self.current, start);
        self.release_if_empty(previous, space);
        self.region(start).bump(len, align, cuts).ok_or(Error::AddressSpaceFull { size: len })
    }

    /// Gives data a region to itself. Large data stays near only while that leaves half of the reserved range free.
    fn allocate_alone(&mut self, len: usize, align: usize, backing: Backing, space: &mut Space) -> Result<usize> {
        let needed = room_for(len, align);
        let near = needed < LARGE || space.free_bytes().saturating_sub(needed) >= space.range().len() / 2;
        let (pages, own_mapping) = match near.then(|| space.take(needed).ok()).flatten() {
            Some(pages) => (pages, None),
            None => Mapping::private(needed, Protection::None).map(|own| (own.range(), Some(own)))?,
        };
        // SAFETY: the pages were just taken, and the region keeps them.
        let chunk = unsafe { Chunk::map(pages.clone(), self.kind.protection(), backing) };
        if chunk.is_err() && own_mapping.is_none() {
            // SAFETY: nothing has used them.
            unsafe { space.give_back(pages.clone()) };
        }
        self.regions.insert(pages.start, Region { chunk: chunk?, live_blocks: 0, functions: None, own_mapping });
        self.region(pages.start).bump(len, align, &[]).ok_or(Error::AddressSpaceFull { size: len })
    }

    fn add_region(&mut self, needed: usize, cuts: usize, space: &mut Space, functions: &FunctionMap) -> Result<usize> {
        let usual = (self.bytes_in_use / 4).clamp(CHUNK_SIZE.start, CHUNK_SIZE.end).min(space.free_bytes() / 4);
        let len = usual.next_multiple_of(page_size()).max(needed);
        let table_len =
            if self.kind == Kind::Code { FunctionTable::size_for(self.expected_blocks(len) + cuts) } else { 0 };
        let pages = space.take(len + table_len)?;
        let (blocks, table) = (pages.start..pages.start + len, pages.start + len..pages.end);
        // SAFETY: the pages were just taken, and stay so while the region or the table exists.
        let mapped = unsafe {
            Chunk::map(blocks.clone(), self.kind.protection(), self.backing).and_then(|chunk| {
                let functions = (table_len > 0).then(|| functions.add_table(blocks, table)).transpose()?;
                Ok(Region { chunk, live_blocks: 0, functions, own_mapping: None })
            })
        };
        // SAFETY: after a failure, nothing uses the pages.
        let region = mapped.inspect_err(|_| unsafe { space.give_back(pages.clone()) })?;
        self.regions.insert(pages.start, region);
        Ok(pages.start)
    }

    /// How many functions to make room for in `len` bytes: an eighth more than the average so far suggests.
    fn expected_blocks(&self, len: usize) -> usize {
        let blocks = self.regions.values().map(|region| region.live_blocks).sum::<usize>() + self.cuts;
        let average = self.bytes_in_use.checked_div(blocks).unwrap_or(usize::MAX);
        len / average.clamp(16, USUAL_FUNCTION_SIZE) * 9 / 8
    }

    /// `block` must be live, and nothing may use it any more.
    pub(super) fn free(&mut self, block: Block, space: &mut Space) {
        self.bytes_in_use -= block.capacity;
        self.free.insert(block);
        let region = self.region(block.start);
        region.live_blocks -= 1;
        let start = region.chunk.pages().start;
        let cuts =
            region.functions.as_ref().map_or(0, |table| table.withdraw(block.start..block.start + block.capacity));
        self.cuts -= cuts;
        if start != self.current {
            self.release_if_empty(start, space);
        }
    }

    fn release_if_empty(&mut self, start: usize, space: &mut Space) {
        let Some(region) = self.regions.get_mut(&start).filter(|region| region.live_blocks == 0) else { return };
        let pages = region.chunk.pages();
        if let Some(table) = &region.functions {
            // Tables are read without a lock, so a code region stays, as a spare with no pages behind it.
            // SAFETY: the pages are the region's, and hold no live block.
            let Ok(chunk) = (unsafe { Chunk::map(pages.clone(), self.kind.protection(), self.backing) }) else {
                return;
            };
            table.clear();
            region.chunk = chunk;
        } else if self.regions.remove(&start).is_some_and(|region| region.own_mapping.is_none()) {
            // SAFETY: the pages held no live block.
            unsafe { space.give_back(pages.clone()) };
        }
        self.free.retain(|block| !pages.contains(&block.start));
    }

    /// # Safety
    ///
    /// `range` must lie in a block of this heap that nothing else is using.
    pub(super) unsafe fn write<R>(&mut self, range: Range<usize>, edit: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        // SAFETY: passed on to the caller.
        unsafe { self.region(range.start).chunk.write(range, edit) }
    }

    fn region(&mut self, address: usize) -> &mut Region {
        self.regions.range_mut(..=address).next_back().expect("a block lies in a region of its heap").1
    }
}
