//! Places the code of native objects.
//!
//! A static linker gives such code things that the engine cannot: copies of the host's variables nearby, and
//! thread-locals at fixed offsets. So each instruction that counts on those is replaced by a jump to a *detour*, which
//! is appended to the code, has the same effect, and changes nothing else.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::Kind;
use crate::relocate::Plan;
use crate::unwind::fold_fragment;
use crate::{Data, Error, Located, Relocation, RelocationFault, Result, Runtime, Target, arch};

/// What a relocation of a native object does with its symbol, and so which [`Target`] it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It calls it or jumps to it, so a stub's address will do.
    Call,
    /// It calls what a GOT cell holds, so a slot will do.
    CallThroughCell,
    /// It needs its address.
    Address,
    /// It needs its address in 32 bits, as in code that is not position-independent.
    LowAddress,
    /// It needs a thread-local.
    ThreadLocal,
    /// It needs [`Runtime::thread_pointer`], from which offsets in the local-dynamic model count.
    ThreadPointer,
    /// It needs nothing, and can be dropped.
    Nothing,
}

impl Purpose {
    /// That of a relocation of type `kind` that follows the bytes `before` in its section; `None` for an unknown type.
    pub fn of(kind: u32, before: &[u8]) -> Option<Self> {
        arch::purpose(kind, before)
    }
}

/// A section of code, and whatever has been appended to it.
#[derive(Clone, Debug, Default)]
pub struct NativeCode {
    /// The instructions and their tables.
    pub bytes: Vec<u8>,
    /// The references in `bytes` to other things.
    pub relocations: Vec<Relocation>,
}

/// One function among [`NativeCode`].
#[derive(Clone, Debug)]
pub struct Part {
    /// Where its instructions are.
    pub range: Range<usize>,
    /// As in [`Function`](crate::Function).
    pub eh_frame: Option<usize>,
    /// What [`Runtime::locate`] reports for it.
    pub token: u64,
}

/// What a target's module needs to make detours.
pub(crate) struct Adapter<'a> {
    pub(crate) code: NativeCode,
    /// The section as it was given.
    pub(crate) original: &'a [u8],
    pub(crate) near: Range<usize>,
    #[cfg(target_arch = "x86_64")]
    pub(crate) walk: arch::Walk<'a>,
}

impl Adapter<'_> {
    pub(crate) fn emit(&mut self, bytes: &[u8]) {
        self.code.bytes.extend_from_slice(bytes);
    }

    /// Adds a relocation for what is emitted next.
    pub(crate) fn refer(&mut self, kind: u32, target: Target, addend: i64) {
        self.code.relocations.push(Relocation { offset: self.code.bytes.len() as u32, kind, target, addend });
    }

    pub(crate) fn keep(&mut self, relocation: Relocation) -> Result<(), RelocationFault> {
        self.code.relocations.push(relocation);
        Ok(())
    }
}

impl Runtime {
    /// Has the range for code and data reserved in the first 2 GiB if that is still possible, for [`Purpose::LowAddress`].
    /// `is_needed` is called only if so.
    pub fn prefer_low_addresses(&self, is_needed: impl FnOnce() -> bool) {
        if self.shared.near.get().is_none() && !self.shared.wants_low_addresses.load(Relaxed) && is_needed() {
            self.shared.wants_low_addresses.store(true, Relaxed);
        }
    }

    /// Turns a section into code with only such relocations as [`Self::write_code`] applies. `starts` are the sorted
    /// offsets at which an instruction is known to start.
    pub fn adapt(&self, section: &[u8], relocations: &[Relocation], starts: &[u32]) -> Result<NativeCode> {
        let near = self.with_state(|state| Ok(state.memory.near()))?;
        let code = NativeCode { bytes: section.to_vec(), relocations: Vec::with_capacity(relocations.len()) };
        let mut adapter = arch::adapter(code, section, near, starts);
        for &relocation in relocations {
            let Relocation { kind, offset, mut target, mut addend } = relocation;
            if addend != 0 && arch::has_addend_in_cell(kind) {
                target = match target {
                    Target::Address(address) => Target::Address(address.wrapping_add_signed(addend as isize)),
                    Target::ThreadLocal(whole) => Target::ThreadLocal(self.thread_local_part(whole, addend)?),
                    other => other,
                };
                addend = 0;
            }
            let adapted = arch::adapt(&mut adapter, Relocation { target, addend, ..relocation });
            adapted.map_err(|fault| Error::Relocation { kind, offset, fault })?;
        }
        Ok(adapter.code)
    }

    /// Allocates room for `code`, in which the targets of `unknown` relocations are still to be changed. `parts` must
    /// be in order, and lie apart within the bytes.
    pub fn new_code(&self, code: &NativeCode, unknown: usize, align: usize, parts: &[Part]) -> Result<Data> {
        let cuts: Vec<usize> = parts.iter().map(|part| part.range.start).filter(|&start| start != 0).collect();
        self.with_state(|state| {
            let size = Plan::for_code(&code.bytes, &code.relocations, state.memory.near()).len_with(unknown);
            Ok(Data::whole(state.memory.allocate_code(size, align, &cuts)?, size))
        })
    }

    /// Does for each of `parts` what [`Self::place`] does for a function.
    ///
    /// # Safety
    ///
    /// `room` must be live, not in use yet, and come from [`Self::new_code`] with parts at the same offsets.
    pub unsafe fn write_code(&self, room: Data, code: &NativeCode, parts: &[Part]) -> Result<()> {
        self.with_state(|state| {
            let (start, plan) = (room.address(), Plan::for_code(&code.bytes, &code.relocations, state.memory.near()));
            if plan.len() > room.size() {
                return Err(Error::OutOfBounds { size: room.size() });
            }
            let fill = |bytes: &mut [u8]| -> Result<Vec<_>> {
                plan.write(start, bytes)?;
                let mut fold = |part: &Part, at| fold_fragment(bytes, start, start + part.range.start, at);
                parts.iter().map(|part| part.eh_frame.map(|at| fold(part, at)).transpose()).collect()
            };
            // SAFETY: the range lies in the block, and the caller vouches for the rest.
            let rules = unsafe { state.memory.write(Kind::Code, start..start + plan.len(), fill) }?;
            arch::synchronise_code(start..start + plan.len())?;
            if let Some(table) = self.shared.functions.table_of(start) {
                for (Part { range, token, .. }, rules) in parts.iter().zip(rules) {
                    table.publish(Located { start: start + range.start, len: range.len(), token: *token }, rules);
                }
            }
            Ok(())
        })
    }
}
