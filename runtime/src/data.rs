//! Allocates and initialises variables and constants.

use crate::memory::{Block, Kind};
use crate::relocate::Plan;
use crate::runtime::State;
use crate::{Error, Relocation, Result, Runtime, arch};

/// What the program may do with data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Read and write it.
    Writable,
    /// Read it. A write faults.
    ReadOnly,
    /// Read it and run it. A write faults.
    Executable,
}

/// A variable, a constant, or the room of [`NativeCode`](crate::NativeCode).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Data {
    block: Block,
    size: usize,
    /// Where it starts in the block, if it is only a part of other data.
    part: Option<usize>,
}

impl Data {
    pub(crate) fn whole(block: Block, size: usize) -> Self {
        Self { block, size, part: None }
    }

    /// A handle to a writable variable of the host's. Freeing it does nothing.
    pub fn foreign(address: usize, size: usize) -> Self {
        Self { block: Block::foreign(address), size, part: Some(0) }
    }

    /// A handle to some of its bytes, if it has them. Freeing that does nothing.
    pub fn part(self, bytes: std::ops::Range<usize>) -> Option<Self> {
        let size = bytes.end.checked_sub(bytes.start).filter(|_| bytes.end <= self.size)?;
        Some(Self { size, part: Some(self.part.unwrap_or(0) + bytes.start), ..self })
    }

    /// The address of its first byte. Parts aside, no other live data has the same, even if its size is zero.
    pub fn address(self) -> usize {
        self.block.start + self.part.unwrap_or(0)
    }

    /// The size that it was allocated with.
    pub fn size(self) -> usize {
        self.size
    }
}

impl Runtime {
    /// Allocates zeroed data. It is [near](Self::is_near) unless it would take the reserved range past half full and
    /// is at least 128 KiB large.
    pub fn new_data(&self, size: usize, align: usize, access: Access) -> Result<Data> {
        let block = self.with_state(|State { memory, .. }| match access {
            Access::Writable => memory.allocate(Kind::Writable, size, align),
            Access::ReadOnly => memory.allocate(Kind::ReadOnly, size, align),
            Access::Executable => {
                let zero = |_, bytes: &mut [u8]| {
                    bytes.fill(0);
                    Ok(())
                };
                memory.add_code(size, align, zero).map(|(block, ())| block)
            }
        });
        Ok(Data::whole(block?, size))
    }

    /// Writes `bytes` at `offset` in `data`, even if it is read-only, and applies `relocations` to them.
    /// After a failure the part written to is unspecified.
    ///
    /// # Safety
    ///
    /// `data` must be live, and nothing else may be using that part of it.
    pub unsafe fn write_data(&self, data: Data, offset: usize, bytes: &[u8], relocations: &[Relocation]) -> Result<()> {
        if offset > data.size || bytes.len() > data.size - offset {
            return Err(Error::OutOfBounds { size: data.size });
        }
        let (start, plan) = (data.address() + offset, Plan::for_data(bytes, relocations));
        if bytes.is_empty() {
            return plan.write(start, &mut []);
        }
        if data.block.kind == Kind::Writable {
            // SAFETY: the range lies in the data, and the caller vouches for the rest.
            return plan.write(start, unsafe { std::slice::from_raw_parts_mut(start as *mut u8, bytes.len()) });
        }
        let (kind, range) = (data.block.kind, start..start + bytes.len());
        // SAFETY: the range lies in the block, and the caller vouches for the rest.
        self.with_state(|state| unsafe { state.memory.write(kind, range.clone(), |out| plan.write(start, out)) })?;
        if kind == Kind::Code { arch::synchronise_code(range) } else { Ok(()) }
    }

    /// Frees data.
    ///
    /// # Safety
    ///
    /// `data` must be live, and never be used again.
    pub unsafe fn free_data(&self, data: Data) {
        if data.part.is_none() {
            self.with_existing_state(|state| state.memory.free(data.block));
        }
    }
}
