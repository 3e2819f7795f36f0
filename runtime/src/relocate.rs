//! Applies ELF relocations. This file decides how a reference gets to its target; the target's module encodes it.
//!
//! What a function needs to reach far targets (GOT cells and veneers) is appended to its own bytes. So there is no
//! table to look in or to clean up: it all goes when the function does.

use std::ops::Range;

use crate::{Error, RelocationFault, Result, ThreadLocal, arch};

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Whatever the cell at this address holds when the code runs. For GOT relocations, whose cell it becomes, and for
    /// branches. The cell must be [near](crate::Runtime::is_near).
    Slot(usize),
    /// This address, which may be far away or null.
    Address(usize),
    /// A thread-local variable, for the general-dynamic relocations: TLSGD on x86-64, TLSDESC on aarch64.
    ThreadLocal(ThreadLocal),
    /// The start of the bytes being relocated.
    Own,
}

/// A place in some bytes that depends on an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// The place, from the start of the bytes.
    pub offset: u32,
    /// The ELF `r_type`, for the architecture of this process.
    pub kind: u32,
    /// The symbol.
    pub target: Target,
    /// The ELF `r_addend`.
    pub addend: i64,
}

/// How a type of relocation refers to its symbol.
#[derive(Clone, Copy)]
pub(crate) enum Reference {
    Direct,
    /// Through a cell that holds the address.
    Got,
    /// As a call or jump, which may go by way of a veneer.
    Branch,
    /// Through a thread-local descriptor.
    Descriptor,
}

/// Something appended to a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Extra {
    Cell(usize),
    Veneer(usize),
    SlotVeneer(usize),
}

/// The size of each extra. Giving cells a veneer's size keeps the layout an array.
pub(crate) const EXTRA_SIZE: usize = 16;

/// Where a relocation's field ends up pointing.
enum Route {
    To(usize),
    /// To an address, after rewriting the load from the GOT to compute it.
    Relaxed(usize),
    Via(Extra),
}

/// The relocations of some bytes, and the extras that they need.
pub(crate) struct Plan<'a> {
    bytes: &'a [u8],
    relocations: &'a [Relocation],
    near: Range<usize>,
    /// Sorted and distinct.
    extras: Vec<Extra>,
}

impl<'a> Plan<'a> {
    /// For a function that will lie somewhere in `near`.
    pub(crate) fn for_code(bytes: &'a [u8], relocations: &'a [Relocation], near: Range<usize>) -> Plan<'a> {
        let mut plan = Plan { bytes, relocations, near, extras: Vec::new() };
        for relocation in relocations {
            if let Some(Route::Via(extra)) = plan.route(relocation, plan.near.start) {
                plan.extras.push(extra);
            }
        }
        plan.extras.sort_unstable();
        plan.extras.dedup();
        plan
    }

    /// For data, which has no room for extras and no instructions to relax.
    pub(crate) fn for_data(bytes: &'a [u8], relocations: &'a [Relocation]) -> Plan<'a> {
        Plan { bytes, relocations, near: 0..0, extras: Vec::new() }
    }

    /// The length of the bytes and the extras.
    pub(crate) fn len(&self) -> usize {
        if self.extras.is_empty() { self.bytes.len() } else { self.extra_offset(self.extras.len()) }
    }

    /// The most that [`Self::len`] can be once the targets of `unknown` relocations have changed.
    pub(crate) fn len_with(&self, unknown: usize) -> usize {
        self.extra_offset(self.extras.len() + unknown)
    }

    fn extra_offset(&self, index: usize) -> usize {
        self.bytes.len().next_multiple_of(8) + index * EXTRA_SIZE
    }

    /// Writes the result, which will lie at `base`, into `out`, which is [`Self::len`] long.
    pub(crate) fn write(&self, base: usize, out: &mut [u8]) -> Result<()> {
        out[..self.bytes.len()].copy_from_slice(self.bytes);
        for (index, &extra) in self.extras.iter().enumerate() {
            let offset = self.extra_offset(index);
            out[offset..offset + EXTRA_SIZE].copy_from_slice(&match extra {
                Extra::Cell(value) => (value as u128).to_le_bytes(),
                Extra::Veneer(target) => arch::veneer(target),
                Extra::SlotVeneer(slot) => arch::slot_veneer(base + offset, slot),
            });
        }
        let out = &mut out[..self.bytes.len()];
        self.relocations.iter().try_for_each(|relocation @ &Relocation { kind, offset, .. }| {
            self.apply(relocation, base, out).map_err(|fault| Error::Relocation { kind, offset, fault })
        })
    }

    fn route(&self, relocation: &Relocation, base: usize) -> Option<Route> {
        let is_near = |address| self.near.contains(&address);
        let can_relax = || arch::can_relax(relocation, self.bytes);
        Some(match (arch::reference(relocation)?, relocation.target) {
            (Reference::Direct, Target::Address(address)) => Route::To(address),
            (Reference::Direct | Reference::Branch, Target::Own) => Route::To(base),
            (Reference::Got, Target::Slot(slot)) => Route::To(slot),
            (Reference::Got, Target::Own) if is_near(base) && can_relax() => Route::Relaxed(base),
            (Reference::Got, Target::Address(address)) if is_near(address) && can_relax() => Route::Relaxed(address),
            (Reference::Got, Target::Address(address)) => Route::Via(Extra::Cell(address)),
            (Reference::Branch, Target::Slot(slot)) if is_near(slot) => Route::Via(Extra::SlotVeneer(slot)),
            (Reference::Branch, Target::Address(address)) => {
                let always_reaches = is_near(address) && self.near.len() <= arch::BRANCH_REACH;
                let destination =
                    address.wrapping_add_signed(relocation.addend.wrapping_sub(arch::BRANCH_ADDEND) as isize);
                if always_reaches || self.near.is_empty() {
                    Route::To(address)
                } else {
                    Route::Via(Extra::Veneer(destination))
                }
            }
            (Reference::Descriptor, Target::ThreadLocal(variable)) => Route::To(variable.descriptor()),
            _ => return None,
        })
    }

    fn apply(&self, relocation: &Relocation, base: usize, out: &mut [u8]) -> Result<(), RelocationFault> {
        let Relocation { mut kind, offset, mut addend, .. } = *relocation;
        let offset = offset as usize;
        let patch = |out: &mut [u8], kind, symbol: usize, addend: i64| {
            let field = out.get_mut(offset..).ok_or(RelocationFault::OutOfBounds)?;
            arch::patch(kind, field, base + offset, symbol.wrapping_add_signed(addend as isize))
        };
        let symbol = match self.route(relocation, base).ok_or(RelocationFault::Unsupported)? {
            Route::To(address) => address,
            Route::Relaxed(address) => {
                kind = arch::relax(kind, out, offset);
                address
            }
            Route::Via(extra) => {
                if matches!(extra, Extra::Veneer(target) if patch(out, kind, target, arch::BRANCH_ADDEND).is_ok()) {
                    return Ok(());
                }
                if !matches!(extra, Extra::Cell(_)) {
                    addend = arch::BRANCH_ADDEND;
                }
                base + self.extra_offset(self.extras.binary_search(&extra).map_err(|_| RelocationFault::Unsupported)?)
            }
        };
        patch(out, kind, symbol, addend)
    }
}

/// Stores `bytes` at the start of `field`.
pub(crate) fn store<const N: usize>(field: &mut [u8], bytes: [u8; N]) -> Result<(), RelocationFault> {
    *field.first_chunk_mut().ok_or(RelocationFault::OutOfBounds)? = bytes;
    Ok(())
}

/// Stores a signed 32-bit `value` at the start of `field`.
pub(crate) fn store_i32(field: &mut [u8], value: usize) -> Result<(), RelocationFault> {
    store(field, i32::try_from(value as isize).map_err(|_| RelocationFault::OutOfRange)?.to_le_bytes())
}

/// Stores an unsigned 32-bit `value` at the start of `field`.
pub(crate) fn store_u32(field: &mut [u8], value: usize) -> Result<(), RelocationFault> {
    store(field, u32::try_from(value).map_err(|_| RelocationFault::OutOfRange)?.to_le_bytes())
}

/// Joins pieces of machine code that are `N` bytes long together.
pub(crate) fn assemble<const N: usize>(pieces: &[&[u8]]) -> [u8; N] {
    let mut code = [0; N];
    let mut end = 0;
    for piece in pieces {
        code[end..end + piece.len()].copy_from_slice(piece);
        end += piece.len();
    }
    debug_assert_eq!(end, N);
    code
}
