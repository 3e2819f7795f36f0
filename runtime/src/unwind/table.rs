//! The table of FDEs for one chunk of code: one for each block, or for each function in a block of several, in address order.
//!
//! Searches run while entries change, and a search for a live function is right at every moment because of two rules.
//! An unused entry is parked at its own address, beyond all the chunk's code, so the order never changes. An entry in
//! use keeps its start, and its length never exceeds its block, so no mixture of old and new values covers a neighbour.

use std::ffi::c_void;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};
use std::{ptr, slice};

use super::fragment::PCREL_SDATA4;
use super::{Located, Unwind};
use crate::memory::{self, Protection, page_size};
use crate::{Result, arch};

#[link(name = "gcc_s")]
unsafe extern "C" {
    fn __register_frame(eh_frame: *const c_void);
    fn __deregister_frame(eh_frame: *const c_void);
    fn _Unwind_Find_FDE(pc: *const c_void, bases: *mut [usize; 3]) -> *const c_void;
}

/// The CIE of unused entries and of functions with no unwind table. It says that the stack ends here.
#[rustfmt::skip]
const END_OF_STACK: [u8; size_of::<Entry>()] = [
    28, 0, 0, 0, 0, 0, 0, 0,               // length, CIE id
    1, b'z', b'R', 0,                      // version, augmentation
    1, 0x78, arch::DWARF_RETURN_ADDRESS,   // code alignment 1, data alignment -8, return address column
    1, PCREL_SDATA4,                       // augmentation data
    0x0c, arch::DWARF_STACK_POINTER, 0,    // DW_CFA_def_cfa
    0x07, arch::DWARF_RETURN_ADDRESS,      // DW_CFA_undefined
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
];

/// An FDE with no instructions: the function's own have been folded into its CIE.
#[repr(C)]
struct Entry {
    length: u32,
    /// The distance back from this field to the CIE.
    cie: AtomicI32,
    /// In the low half the start, relative to this field. In the high half the length.
    extent: AtomicU64,
    /// The size of the remaining fields, as a padded ULEB128.
    augmentation_length: [u8; 4],
    /// Relative to this field, or zero.
    lsda: AtomicI32,
    token: AtomicU64,
}

/// The extent of an unused entry. It is not zero, which libgcc would read as a deleted FDE.
const PARKED: u64 = 4;

impl Entry {
    fn address_of(&self, field_offset: usize) -> usize {
        ptr::from_ref(self) as usize + field_offset
    }

    fn decode(&self, extent: u64) -> Range<usize> {
        let start = self.address_of(offset_of!(Entry, extent)).wrapping_add_signed(extent as i32 as isize);
        start..start + (extent >> 32) as usize
    }

    fn start(&self) -> usize {
        self.decode(self.extent.load(Relaxed)).start
    }

    fn set_extent(&self, start: usize, len: usize) {
        let offset = start.wrapping_sub(self.address_of(offset_of!(Entry, extent))) as u32;
        self.extent.store(u64::from(offset) | (len as u64) << 32, Release);
    }

    fn set_cie(&self, cie: usize) {
        self.cie.store(self.address_of(offset_of!(Entry, cie)).wrapping_sub(cie) as i32, Relaxed);
    }

    fn set_lsda(&self, lsda: Option<usize>) {
        let field = self.address_of(offset_of!(Entry, lsda));
        self.lsda.store(lsda.map_or(0, |lsda| lsda.wrapping_sub(field) as i32), Relaxed);
    }
}

/// A CIE, the entries, and a terminating zero, registered with libgcc until dropped.
pub(crate) struct FunctionTable {
    code: Range<usize>,
    start: usize,
    capacity: usize,
    used: AtomicUsize,
}

impl FunctionTable {
    /// The size, in whole pages, of a table for at least `blocks` blocks.
    pub(crate) fn size_for(blocks: usize) -> usize {
        ((blocks + 3) * size_of::<Entry>()).next_multiple_of(page_size())
    }

    /// # Safety
    ///
    /// `pages` must directly follow `code`, and be the table's alone until it is dropped.
    pub(super) unsafe fn register(code: Range<usize>, pages: Range<usize>) -> Result<FunctionTable> {
        // SAFETY: the pages are ours.
        unsafe { memory::renew(pages.clone(), Protection::Write) }?;
        memory::prefault(pages.clone());
        let capacity = pages.len() / size_of::<Entry>() - 2;
        let table = FunctionTable { code, start: pages.start, capacity, used: AtomicUsize::new(0) };
        // SAFETY: the CIE and the entries fill all but the last entry's worth of the pages, which stays zero.
        unsafe {
            (table.start as *mut [u8; size_of::<Entry>()]).write(END_OF_STACK);
            for index in 1..=capacity {
                (table.start as *mut Entry).add(index).write(Entry {
                    length: size_of::<Entry>() as u32 - 4,
                    cie: AtomicI32::new((index * size_of::<Entry>() + offset_of!(Entry, cie)) as i32),
                    extent: AtomicU64::new(PARKED),
                    augmentation_length: [0x80 | 12, 0x80, 0x80, 0],
                    lsda: AtomicI32::new(0),
                    token: AtomicU64::new(0),
                });
            }
        }
        table.clear();
        // SAFETY: the table is a well-formed `.eh_frame`, and is deregistered before its pages go.
        unsafe {
            __register_frame(table.start as *const c_void);
            // libgcc sorts a table when it first searches it. That must be now, while no entry is changing.
            _Unwind_Find_FDE(table.code.start as *const c_void, &mut [0; 3]);
        }
        Ok(table)
    }

    fn entries(&self) -> &[Entry] {
        // SAFETY: `register` wrote them, and only their atomic fields change.
        unsafe { slice::from_raw_parts((self.start as *const Entry).add(1), self.capacity) }
    }

    pub(super) fn covers(&self, address: usize) -> bool {
        self.code.contains(&address)
    }

    pub(crate) fn room(&self) -> usize {
        self.capacity - self.used.load(Relaxed)
    }

    /// Gives the next entry to a block that lies beyond all earlier ones. The table must not be full.
    pub(crate) fn append(&self, block: usize) {
        let used = self.used.load(Relaxed);
        self.entries()[used].set_extent(block, 0);
        self.used.store(used + 1, Release);
    }

    /// Forgets all blocks.
    pub(crate) fn clear(&self) {
        for entry in &self.entries()[..self.used.swap(0, Relaxed)] {
            entry.extent.store(PARKED, Relaxed);
        }
        // libgcc takes the table's lowest address for the start of what it covers, when registering and deregistering.
        // It takes one whose low 32 bits are zero for a deleted FDE's, and an odd address is never that.
        self.entries()[0].set_extent(self.code.start - 1, 0);
    }

    /// The entry of the last block that starts at or before `address`.
    fn entry_at(&self, address: usize) -> Option<&Entry> {
        self.entries_up_to(address).last()
    }

    fn entries_up_to(&self, address: usize) -> &[Entry] {
        let used = &self.entries()[..self.used.load(Acquire)];
        &used[..used.partition_point(|entry| entry.start() <= address)]
    }

    /// Describes the function that now fills the start of its block.
    pub(crate) fn publish(&self, function: Located, unwind: Option<Unwind>) {
        let Some(entry) = self.entry_at(function.start) else { return };
        entry.set_cie(unwind.map_or(self.start, |unwind| unwind.cie));
        entry.set_lsda(unwind.and_then(|unwind| unwind.lsda));
        entry.token.store(function.token, Release);
        entry.set_extent(function.start, function.len);
    }

    /// Forgets the functions in a block, which keeps its first entry. The others are left at its end, where they are in
    /// no search's way. Gives how many those are.
    pub(crate) fn withdraw(&self, block: Range<usize>) -> usize {
        let mut cuts = 0;
        for entry in self.entries_up_to(block.end - 1).iter().rev() {
            let is_first = entry.start() == block.start;
            entry.set_extent(if is_first { block.start } else { block.end }, 0);
            entry.set_cie(self.start);
            if is_first {
                break;
            }
            cuts += 1;
        }
        cuts
    }

    pub(crate) fn locate(&self, address: usize) -> Option<Located> {
        self.function_before(address).filter(|function| address - function.start < function.len)
    }

    /// The function of the block that holds `address`, which may lie in what is appended to it.
    pub(crate) fn function_before(&self, address: usize) -> Option<Located> {
        let entry = self.entry_at(address)?;
        let extent = entry.extent.load(Acquire);
        let token = entry.token.load(Acquire);
        let range = entry.decode(extent);
        let found = !range.is_empty() && range.start <= address && entry.extent.load(Relaxed) == extent;
        found.then_some(Located { start: range.start, len: range.len(), token })
    }
}

impl Drop for FunctionTable {
    fn drop(&mut self) {
        // libgcc 13 reads the table again to find what to remove, and must see what it saw at first.
        for entry in &self.entries()[..self.used.load(Relaxed)] {
            entry.set_cie(self.start);
        }
        self.clear();
        // SAFETY: `register` registered it.
        unsafe { __deregister_frame(self.start as *const c_void) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Mapping;

    #[test]
    fn libgcc_finds_code_that_starts_at_a_multiple_of_4_gib() {
        let room = Mapping::aligned(2 * page_size(), 1 << 32).unwrap();
        let Range { start, end } = room.range();
        // SAFETY: the pages are new, and outlast the table.
        let table = unsafe { FunctionTable::register(start..start + page_size(), start + page_size()..end) }.unwrap();
        table.append(start);
        table.publish(Located { start, len: 16, token: 0 }, None);
        // SAFETY: it takes any address.
        assert!(!unsafe { _Unwind_Find_FDE(start as *const c_void, &mut [0; 3]) }.is_null());
    }
}
