//! Places compiled functions, and finds the one that holds an address.

use crate::memory::CodeBlock;
use crate::relocate::Plan;
use crate::runtime::State;
use crate::unwind::fold_fragment;
use crate::{Located, Relocation, Result, Runtime, Stub, arch};

/// A compiled function, ready for [`Runtime::place`].
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// The code, which is entered at its first byte, and then its tables.
    pub bytes: &'a [u8],
    /// A power of two. At least 16 is given.
    pub align: usize,
    /// The references in `bytes` to other things.
    pub relocations: &'a [Relocation],
    /// The offset of its `.eh_frame` fragment: one CIE, one FDE for the code, and a zero length. The FDE's pointers
    /// to the code and the LSDA must be encoded as `DW_EH_PE_pcrel | DW_EH_PE_sdata4`. Without a fragment, unwinding
    /// stops at the function.
    pub eh_frame: Option<usize>,
    /// What [`Runtime::locate`] reports for it.
    pub token: u64,
}

/// What counts the calls of a function, in a few instructions that have no frame.
#[derive(Clone, Copy, Debug)]
pub struct CallCounter {
    /// The address of the 32-bit count, which must be [near](Runtime::is_near).
    pub word: usize,
    /// A call that leaves none of these bits set in the count reaches the handler, as a first call of `stub` does.
    pub mask: u32,
    /// The function's stub.
    pub stub: Stub,
}

/// A placed function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code(CodeBlock);

impl Code {
    /// The address of its first byte.
    pub fn address(self) -> usize {
        self.0.start
    }
}

impl Runtime {
    /// Copies a function into executable memory, relocates it, and makes it known to the unwinder and to
    /// [`Self::locate`]. On return any thread can run it, and will see the data that was written before.
    pub fn place(&self, function: &Function) -> Result<Code> {
        self.place_with_counter(function, None).map(|(code, _)| code)
    }

    /// The same, and gives the offset at which calls should enter: that of the code that counts them, or else 0.
    pub fn place_with_counter(&self, function: &Function, counter: Option<CallCounter>) -> Result<(Code, u32)> {
        self.with_state(|State { memory, shared_rules, .. }| {
            let shared = shared_rules.find(function, memory)?;
            let bytes = &function.bytes[..shared.and(function.eh_frame).unwrap_or(function.bytes.len())];
            let plan = Plan::for_code(bytes, function.relocations, memory.near());
            let entry = counter.map_or(0, |_| plan.len().next_multiple_of(arch::COUNTING_ENTRY_ALIGN));
            let len = counter.map_or(plan.len(), |_| entry + arch::COUNTING_ENTRY_SIZE);
            let (block, unwind) = memory.add_code(len, function.align, |address, bytes| {
                if let Some(CallCounter { word, mask, stub }) = counter {
                    let counting = arch::counting_entry(address + entry, word, mask, address, stub.lazy_entry());
                    bytes[entry..].copy_from_slice(&counting);
                }
                let bytes = &mut bytes[..plan.len()];
                plan.write(address, bytes)?;
                let own = || function.eh_frame.map(|offset| fold_fragment(bytes, address, address, offset));
                shared.map(Ok).or_else(own).transpose()
            })?;
            if let Some(table) = self.shared.functions.table_of(block.start) {
                table.publish(Located { start: block.start, len: bytes.len(), token: function.token }, unwind);
            }
            Ok((Code(block.into()), entry as u32))
        })
    }

    /// Frees a function and its unwind entry.
    ///
    /// # Safety
    ///
    /// `code` must be live, on no thread's stack, and never be entered again.
    pub unsafe fn free_code(&self, code: Code) {
        self.with_existing_state(|state| state.memory.free(code.0.into()));
    }

    /// The placed function that holds `address`. Takes no lock, and is async-signal-safe.
    pub fn locate(&self, address: usize) -> Option<Located> {
        self.shared.functions.table_of(address)?.locate(address)
    }

    /// The same for what a slot points to, which may be the code that counts a function's calls.
    pub fn locate_entry(&self, address: usize) -> Option<Located> {
        self.shared.functions.table_of(address)?.function_before(address)
    }
}
