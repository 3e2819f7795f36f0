//! Stubs and slots: a function's one address, and the cell through which it is called.
//!
//! Stubs are made in groups, and a group's code is written once. From then on only slots change, and they are data.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::memory::{Kind, Memory};
use crate::runtime::Shared;
use crate::{Result, Runtime, arch};

/// A group's data is a [`Header`] and then the records. It is aligned to its size, so a record leads to its header.
const GROUP_SIZE: usize = 1024;
const STUBS_IN_GROUP: usize = GROUP_SIZE / size_of::<Record>() - 1;
/// A group's code is the stubs, and then the thunk that they share.
const THUNK_OFFSET: usize = (STUBS_IN_GROUP * arch::STUB_SIZE).next_multiple_of(16);

#[repr(C, align(16))]
struct Header {
    owner: *const Shared,
}

#[repr(C)]
struct Record {
    slot: AtomicUsize,
    token: AtomicU64,
}

/// A function's address for life, and the slot that it jumps through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub struct Stub {
    address: NonZeroUsize,
    /// From the address to the record. The linker keeps a stub for each function, so it is small.
    to_record: i32,
}

impl Stub {
    /// The bytes of code in a stub.
    pub const SIZE: u32 = arch::STUB_SIZE as u32;

    fn new(address: usize, record: usize) -> Self {
        let to_record = record.wrapping_sub(address) as i32;
        Self { address: NonZeroUsize::new(address).expect("a stub is in mapped memory"), to_record }
    }

    /// The address that stands for the function. A call to it goes wherever the slot points.
    pub fn address(self) -> usize {
        self.address.get()
    }

    /// The address of the slot, for [`Target::Slot`](crate::Target::Slot).
    pub fn slot(self) -> usize {
        self.address().wrapping_add_signed(self.to_record as isize)
    }

    /// # Safety
    ///
    /// The stub's runtime must be alive.
    pub(super) unsafe fn point_at(self, code: usize) {
        // SAFETY: records stay mapped for as long as their runtime lives.
        unsafe { &*(self.slot() as *const Record) }.slot.store(code, Release);
    }

    /// Where the slot points until the function is compiled.
    pub(crate) fn lazy_entry(self) -> usize {
        self.address() + arch::LAZY_ENTRY_OFFSET
    }
}

impl Runtime {
    /// Makes a stub whose calls reach the handler, with `token`, until its slot is set.
    pub fn new_stub(&self, token: u64) -> Result<Stub> {
        self.new_aligned_stub(token, 1)
    }

    /// The same, at an address that is a multiple of the power of two `align`.
    pub fn new_aligned_stub(&self, token: u64, align: usize) -> Result<Stub> {
        let align = crate::memory::layout(0, align)?.align();
        self.with_state(|state| state.stubs.allocate(&self.shared, &mut state.memory, token, align))
    }

    /// The token of the stub at `address`, which may be any number. For a stub that has been freed, it is out of date.
    pub fn stub_token(&self, address: usize) -> Option<u64> {
        self.with_state(|state| Ok(state.stubs.token(address))).ok()?
    }

    /// Sends all later calls of `stub` to `code`. Other threads may be calling it.
    ///
    /// # Safety
    ///
    /// `stub` must be live.
    pub unsafe fn set_slot(&self, stub: Stub, code: usize) {
        // SAFETY: the stub's runtime is `self`.
        unsafe { self.shared.frozen.point(stub, code) }
    }

    /// Sends all later calls of `stub` to the handler again.
    ///
    /// # Safety
    ///
    /// `stub` must be live, and come from [`Self::new_stub`].
    pub unsafe fn reset_slot(&self, stub: Stub) {
        // SAFETY: the stub's runtime is `self`.
        unsafe { self.set_slot(stub, stub.lazy_entry()) }
    }

    /// Frees a stub and its slot, but not the code that the slot points to.
    ///
    /// # Safety
    ///
    /// `stub` must be live, and never be called again.
    pub unsafe fn free_stub(&self, stub: Stub) {
        // SAFETY: the stub's runtime is `self`.
        unsafe { stub.point_at(0) };
        self.with_existing_state(|state| state.stubs.free(stub));
    }
}

/// The runtime that owns the stub with this slot, and the stub's token.
///
/// # Safety
///
/// The stub must be live, and its runtime must outlive `'a`.
pub(super) unsafe fn identify<'a>(slot: usize) -> (&'a Shared, u64) {
    // SAFETY: a live stub's record lies in a group, which starts with a pointer to the runtime.
    unsafe {
        (&*(*((slot & !(GROUP_SIZE - 1)) as *const Header)).owner, (*(slot as *const Record)).token.load(Relaxed))
    }
}

/// The stubs that are not in use.
#[derive(Default)]
pub(crate) struct Stubs {
    free: Vec<Stub>,
    /// The address of the first record of each group, by that of its first stub.
    groups: BTreeMap<usize, usize>,
}

impl Stubs {
    /// A stub whose slot points to its lazy entry, and whose address is a multiple of `align`.
    fn allocate(&mut self, owner: &Shared, memory: &mut Memory, token: u64, align: usize) -> Result<Stub> {
        loop {
            let mut newest = self.free.iter().enumerate().rev().take(STUBS_IN_GROUP);
            let Some((position, _)) = newest.find(|(_, stub)| stub.address().trailing_zeros() >= align.ilog2()) else {
                self.add_group(owner, memory, align.max(16))?;
                continue;
            };
            let stub = self.free.remove(position);
            // SAFETY: the record belongs to a group of this runtime.
            let record = unsafe { &*(stub.slot() as *const Record) };
            record.token.store(token, Relaxed);
            record.slot.store(stub.lazy_entry(), Release);
            return Ok(stub);
        }
    }

    fn free(&mut self, stub: Stub) {
        self.free.push(stub);
    }

    /// The last token that the stub around `address` was given.
    fn token(&self, address: usize) -> Option<u64> {
        let (first, records) = self.groups.range(..=address).next_back()?;
        let index = Some((address - first) / arch::STUB_SIZE).filter(|&index| index < STUBS_IN_GROUP)?;
        // SAFETY: the record belongs to a group of this runtime.
        Some(unsafe { &*(*records as *const Record).add(index) }.token.load(Relaxed))
    }

    /// Its first stub is aligned to `align`.
    fn add_group(&mut self, owner: &Shared, memory: &mut Memory, align: usize) -> Result<()> {
        let data = memory.allocate(Kind::Writable, GROUP_SIZE, GROUP_SIZE)?;
        let stubs = |code: usize| {
            (0..STUBS_IN_GROUP).map(move |index| {
                let record = data.start + size_of::<Header>() + index * size_of::<Record>();
                Stub::new(code + index * arch::STUB_SIZE, record)
            })
        };
        let code = memory.add_code(THUNK_OFFSET + arch::THUNK_SIZE, align, |code, bytes| {
            let (rest, thunk) = bytes.split_at_mut(THUNK_OFFSET);
            thunk.copy_from_slice(&arch::thunk(data.start));
            for (stub, bytes) in stubs(code).zip(rest.chunks_exact_mut(arch::STUB_SIZE)) {
                let offset_in_group = (stub.slot() - data.start) as u16;
                bytes.copy_from_slice(&arch::stub(stub.address(), stub.slot(), offset_in_group, code + THUNK_OFFSET));
            }
            Ok(())
        });
        let (code, ()) = code.inspect_err(|_| memory.free(data))?;
        // SAFETY: the block is new, writable and aligned.
        unsafe { (data.start as *mut Header).write(Header { owner }) };
        self.groups.extend(stubs(code.start).next().map(|first| (first.address(), first.slot())));
        self.free.extend(stubs(code.start).rev());
        Ok(())
    }
}
