//! The function's own memory: its allocas, and the room that the translator needs for itself.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use hotlink_ir::{Align, Error, Result};
use rustc_hash::FxHashSet;

use super::Translator;
use super::memory::ACCESS;
use super::values::{Address, Base, Held};

/// Cranelift's frame offsets have 32 bits, and spills and arguments need some of the range.
const MAX_FRAME_SIZE: u64 = 7 << 28;
/// The alignment of the stack, beyond which Cranelift ignores that of a slot.
const STACK_ALIGN: Align = Align::covering(16);

/// One stack slot for all allocas, so that one `stack_addr`, which is never computed, serves all their accesses.
pub(super) struct Frame {
    pub(super) slot: clif::StackSlot,
    size: u64,
    start: Option<clif::Value>,
    /// The largest [shared temporary](Frame::shared_temporary) so far, and its size.
    shared: Option<(Address, u32)>,
    /// [`ACCESS`] without and with alignment, interned once.
    pub(super) access: [clif::MemFlags; 2],
    /// The offsets at which the stores so far start and end, if the code is to be fast.
    pub(super) seams: FxHashSet<i32>,
    /// Whether the instruction in hand [traps](Flags::TRAPS).
    pub(super) may_fault: bool,
}

impl Frame {
    pub(super) fn new(function: &mut clif::Function) -> Self {
        let data = clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 0, STACK_ALIGN.log2());
        let access = [ACCESS, ACCESS.with_aligned()].map(|flags| function.dfg.mem_flags.insert_unchecked(flags));
        Self {
            slot: function.create_sized_stack_slot(data),
            size: 0,
            start: None,
            shared: None,
            access,
            seams: FxHashSet::default(),
            may_fault: false,
        }
    }

    pub(super) fn allocate(&mut self, size: u64, align: Align) -> Result<Address> {
        let slack = if align > STACK_ALIGN { align.bytes() } else { 0 };
        let offset = self.size.next_multiple_of(align.min(STACK_ALIGN).bytes());
        self.size = offset.saturating_add(size.max(1)).saturating_add(slack);
        if self.size > MAX_FRAME_SIZE {
            return Err(Error::limit("the local variables of a function can take at most 1.75 GiB"));
        }
        Ok(match slack {
            0 => Address { base: Base::Frame, offset: offset as i32 },
            _ => Address { base: Base::Aligned(offset as i32, align), offset: 0 },
        })
    }

    /// Room for the translator's own use.
    pub(super) fn temporary(&mut self, size: u32) -> Result<Address> {
        self.allocate(size.into(), if size < 16 { Align::covering(8) } else { STACK_ALIGN })
    }

    /// Room that is free again once the current instruction is translated.
    pub(super) fn shared_temporary(&mut self, size: u32) -> Result<Address> {
        let shared = match self.shared {
            Some(shared) if shared.1 >= size => shared,
            _ => (self.temporary(size)?, size),
        };
        Ok(self.shared.insert(shared).0)
    }

    /// Gives each access a `stack_addr` of its own. A few of Cranelift's lowerings do compute the shared one, and after
    /// `longjmp` the spill slot that held it may hold something else.
    pub(super) fn unshare(&self, function: &mut clif::Function) {
        let mut cursor = FuncCursor::new(function);
        while cursor.next_block().is_some() {
            while let Some(access) = cursor.next_inst() {
                let args = cursor.func.dfg.inst_args(access);
                if let Some(position) = args.iter().position(|&arg| Some(arg) == self.start) {
                    let start = cursor.ins().stack_addr(types::I64, self.slot, 0);
                    cursor.func.dfg.inst_args_mut(access)[position] = start;
                }
            }
        }
    }

    pub(super) fn finish(&self, function: &mut clif::Function) {
        function.sized_stack_slots[self.slot].size = self.size as u32;
    }
}

impl Translator<'_> {
    pub(super) fn alloca(&mut self, size: u64, align: Align) -> Result<Held> {
        Ok(Held::Address(self.frame.allocate(size, align)?, self.block))
    }

    /// The address of the frame's slot, as defined at the very start of the function.
    pub(super) fn frame_start(&mut self) -> clif::Value {
        *self.frame.start.get_or_insert_with(|| {
            let entry = self.cursor.func.layout.entry_block().unwrap_or(self.block);
            let mut cursor = FuncCursor::new(self.cursor.func).at_first_insertion_point(entry);
            cursor.ins().stack_addr(types::I64, self.frame.slot, 0)
        })
    }
}
