//! The frame, loads and stores, atomics, and short copies.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, Opcode, types};
use hotlink_ir::subset::{Class, MAX_INLINE_SIZE};
use hotlink_ir::{Align, Architecture, Error, Flags, Node, Ordering, Result, RmwOp, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::values::{Address, Base, Held};
use super::{Translator, Values};
use crate::Effort;
use crate::pieces::{clif_type, for_each_leaf};

/// Cranelift's frame offsets have 32 bits, and spills and arguments need some of the range.
const MAX_FRAME_SIZE: u64 = 7 << 28;
/// The alignment of the stack, beyond which Cranelift ignores that of a slot.
const STACK_ALIGN: Align = Align::covering(16);
/// The most loads and stores that such a copy takes to go field by field.
const MAX_COPIED_FIELDS: usize = 14;
/// LLVM IR never relies on a fault, so no access needs an entry in the trap table.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();
/// Lifted CLIF may.
const FAULTING_ACCESS: MemFlagsData = MemFlagsData::new();

/// One stack slot for all allocas, so that one `stack_addr`, which is never computed, serves all their accesses.
pub(super) struct Frame {
    pub(super) slot: clif::StackSlot,
    size: u64,
    start: Option<clif::Value>,
    /// The largest [shared temporary](Frame::shared_temporary) so far, and its size.
    shared: Option<(Address, u32)>,
    /// [`ACCESS`] without and with alignment, interned once.
    access: [clif::MemFlags; 2],
    /// The offsets at which the stores so far start and end, if the code is to be fast.
    seams: FxHashSet<i32>,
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

/// The widest accesses that cover `size` bytes, each with its offset. The last may overlap the one before.
fn covering_accesses(size: u32, widest: u32) -> impl Iterator<Item = (clif::Type, u32)> {
    let step = 1 << size.clamp(1, widest).ilog2();
    (0..size).step_by(step as usize).map(move |offset| {
        let width = step.min((size - offset).next_power_of_two());
        (
            clif::Type::int_with_byte_size(width as u16).filter(|_| width < 16).unwrap_or(types::I8X16),
            offset.min(size - width),
        )
    })
}

impl Translator<'_> {
    pub(super) fn alloca(&mut self, size: u64, align: Align) -> Result<Held> {
        Ok(Held::Address(self.frame.allocate(size, align)?, self.block))
    }

    /// The address of the frame's slot, as defined at the very start of the function.
    pub(super) fn frame_start(&mut self) -> clif::Value {
        *self.frame.start.get_or_insert_with(|| {
            let entry = self.cursor.func.layout.entry_block().unwrap_or(self.block);
            FuncCursor::new(self.cursor.func).at_first_insertion_point(entry).ins().stack_addr(
                types::I64,
                self.frame.slot,
                0,
            )
        })
    }

    /// The flags of an access that the instruction in hand makes.
    #[inline]
    fn access(&mut self, is_aligned: bool) -> clif::MemFlags {
        if !self.frame.may_fault {
            return self.frame.access[usize::from(is_aligned)];
        }
        self.extras.lifted_traps.extend(FAULTING_ACCESS.trap_code());
        self.dfg().mem_flags.insert_unchecked(if is_aligned { FAULTING_ACCESS.with_aligned() } else { FAULTING_ACCESS })
    }

    fn atomic_access(&mut self) -> MemFlagsData {
        let flags = self.access(false);
        self.dfg().mem_flags[flags]
    }

    #[inline]
    fn read_aligned(&mut self, ty: clif::Type, address: Address, align: Align) -> clif::Value {
        let (base, flags) = (self.base(address.base), self.access(align.bytes() >= ty.bytes().into()));
        // The processor extends a narrow load anyway. Cranelift would do it again wherever the use does not follow at once.
        let (opcode, loaded) = match ty {
            types::I8 if self.effort > Effort::Fast => (Opcode::Uload8, types::I64),
            types::I16 if self.effort > Effort::Fast => (Opcode::Uload16, types::I64),
            _ => (Opcode::Load, ty),
        };
        let (load, dfg) = self.ins().Load(opcode, loaded, flags, address.offset.into(), base);
        let value = dfg.first_result(load);
        if loaded == ty { value } else { self.ins().ireduce(ty, value) }
    }

    /// The zero-extended word that `value` was loaded as, if it was.
    pub(super) fn loaded_word(&self, value: clif::Value) -> Option<clif::Value> {
        let dfg = &self.cursor.func.dfg;
        let made_by = |value| dfg.value_def(value).inst().map(|inst| dfg.insts[inst]);
        let clif::InstructionData::Unary { opcode: Opcode::Ireduce, arg: word } = made_by(value)? else { return None };
        let is_whole = matches!(
            (made_by(word)?.opcode(), dfg.value_type(value)),
            (Opcode::Uload8, types::I8) | (Opcode::Uload16, types::I16)
        );
        is_whole.then_some(word)
    }

    pub(super) fn read(&mut self, ty: clif::Type, address: Address) -> clif::Value {
        self.read_aligned(ty, address, Align::ONE)
    }

    #[inline]
    pub(super) fn write(&mut self, value: clif::Value, address: Address) {
        let (base, ty, flags) = (self.base(address.base), self.type_of(value), self.access(false));
        self.ins().Store(Opcode::Store, ty, flags, address.offset.into(), value, base);
        if self.effort > Effort::Fast && matches!(address.base, Base::Frame) {
            self.frame.seams.extend([address.offset, address.offset + ty.bytes() as i32]);
        }
    }

    /// Reads exactly `size` bytes as words.
    pub(super) fn read_words(&mut self, address: Address, size: u32) -> Values {
        let mut words: Values = (0..size / 8).map(|index| self.read(types::I64, address.plus(8 * index))).collect();
        let tail = address.plus(size / 8 * 8);
        let last = covering_accesses(size % 8, 8).fold(None, |word, (ty, offset)| {
            let part = self.read(ty, tail.plus(offset));
            let part = self.resize(part, types::I64, false);
            let Some(word) = word else { return Some(part) };
            let part = self.ins().ishl_imm_u(part, i64::from(8 * offset));
            Some(self.ins().bor(word, part))
        });
        words.extend(last);
        words
    }

    /// Writes `bits` bits of words, and zeros up to the next byte.
    pub(super) fn write_words(&mut self, words: &[clif::Value], address: Address, bits: u32) {
        for (start, &word) in (0..bits).step_by(64).zip(words) {
            let width = (bits - start).min(64);
            let word = if width.is_multiple_of(8) { word } else { self.extend_within(word, width, false) };
            for (ty, offset) in covering_accesses(width.div_ceil(8), 8) {
                let part = self.bits_from(&[word], 8 * offset);
                let part = self.resize(part, ty, false);
                self.write(part, address.plus(start / 8 + offset));
            }
        }
    }

    /// Reads the pieces of a value of any type.
    pub(super) fn read_pieces(&mut self, ty: Type, address: Address) -> Result<Values> {
        let mut pieces = Values::new();
        for_each_leaf(self.types, ty, |leaf| {
            if is_stored_as_held(leaf.ty) {
                pieces.push(self.read(clif_type(leaf.ty), address.plus(leaf.offset)));
            } else {
                let words = self.read_words(address.plus(leaf.offset), leaf.ty.bits().div_ceil(8));
                pieces.extend(self.pieces_of(leaf.ty, &words));
            }
        })?;
        Ok(pieces)
    }

    /// Writes the pieces of a value of any type.
    pub(super) fn write_pieces(&mut self, ty: Type, pieces: &[clif::Value], address: Address) -> Result<()> {
        for_each_leaf(self.types, ty, |leaf| {
            let (pieces, address) = (&pieces[leaf.pieces()], address.plus(leaf.offset));
            if is_stored_as_held(leaf.ty) || leaf.ty == Type::I1 {
                self.write(pieces[0], address);
            } else {
                let words = self.words_of(leaf.ty, pieces);
                self.write_words(&words, address, leaf.ty.bits());
            }
        })?;
        Ok(())
    }

    /// Keeps Cranelift's optimiser from merging, dropping or forwarding the accesses that `access` makes.
    #[inline]
    pub(super) fn exactly<R>(&mut self, is_volatile: bool, access: impl FnOnce(&mut Self) -> R) -> R {
        let fence = |this: &mut Self| {
            // Cranelift itself knows what it may do with an access that faults.
            if is_volatile && this.effort > Effort::Plain && !this.frame.may_fault {
                this.ins().sequence_point();
            }
        };
        fence(self);
        let result = access(self);
        fence(self);
        result
    }

    /// Whether an ordinary access has this ordering anyway. Cranelift's atomic ones are all sequentially consistent.
    fn is_implied(&self, ordering: Ordering) -> bool {
        ordering <= Ordering::Monotonic || self.abi.architecture == Architecture::X86_64 && ordering < Ordering::SeqCst
    }

    pub(super) fn load(&mut self, node: &Node, from: Value, align: Align, ordering: Option<Ordering>) -> Result<Held> {
        if ordering.is_some_and(|ordering| !self.is_implied(ordering)) {
            let flags = self.atomic_access();
            return Ok(self.with(from, |this, from| this.ins().atomic_load(clif_type(node.ty), flags, from)));
        }
        let address = self.address(from);
        self.exactly(node.flags.contains(Flags::VOLATILE) || ordering.is_some(), |this| {
            if is_stored_as_held(node.ty) {
                return Ok(this.read_aligned(clif_type(node.ty), address, align).into());
            }
            let pieces = this.read_pieces(node.ty, address)?;
            Ok(this.hold(node.ty, &pieces))
        })
    }

    pub(super) fn store(&mut self, node: &Node, to: Value, value: Value, ordering: Option<Ordering>) -> Result<Held> {
        if ordering.is_some_and(|ordering| !self.is_implied(ordering)) {
            let (value, to) = (self.value(value), self.value(to));
            let flags = self.atomic_access();
            self.ins().atomic_store(flags, value, to);
            return Ok(Held::Nothing);
        }
        let (ty, address) = (self.body.ty(value), self.address(to));
        self.exactly(node.flags.contains(Flags::VOLATILE) || ordering.is_some(), |this| {
            if is_stored_as_held(ty) {
                let value = this.value(value);
                this.write(value, address);
            } else {
                let pieces = this.pieces(value)?;
                this.write_pieces(ty, &pieces, address)?;
            }
            Ok(Held::Nothing)
        })
    }

    pub(super) fn atomic_rmw(&mut self, op: RmwOp, address: Value, value: Value) -> Result<Held> {
        let value = if op >= RmwOp::UMax { self.compared_operand(value)? } else { self.value(value) };
        let op = match op {
            RmwOp::Add => AtomicRmwOp::Add,
            RmwOp::Sub => AtomicRmwOp::Sub,
            RmwOp::And => AtomicRmwOp::And,
            RmwOp::Nand => AtomicRmwOp::Nand,
            RmwOp::Or => AtomicRmwOp::Or,
            RmwOp::Xor => AtomicRmwOp::Xor,
            RmwOp::Max => AtomicRmwOp::Smax,
            RmwOp::Min => AtomicRmwOp::Smin,
            RmwOp::UMax => AtomicRmwOp::Umax,
            RmwOp::UMin => AtomicRmwOp::Umin,
            _ => AtomicRmwOp::Xchg,
        };
        let (ty, address) = (self.type_of(value), self.value(address));
        let flags = self.atomic_access();
        Ok(self.ins().atomic_rmw(ty, flags, op, address, value).into())
    }

    /// An operand that an atomic operation compares with memory. Cranelift's loops for aarch64 can compare more bits of
    /// its register than its type has, and only a load is sure to clear those.
    fn compared_operand(&mut self, operand: Value) -> Result<clif::Value> {
        let (ty, value) = (clif_type(self.body.ty(operand)), self.value(operand));
        if self.abi.architecture != Architecture::Aarch64 || ty == types::I64 {
            return Ok(value);
        }
        let slot = self.frame.shared_temporary(ty.bytes())?;
        let may_fault = std::mem::take(&mut self.frame.may_fault);
        self.write(value, slot);
        let loaded = self.exactly(true, |this| this.read(ty, slot));
        self.frame.may_fault = may_fault;
        Ok(loaded)
    }

    pub(super) fn compare_exchange(&mut self, address: Value, expected: Value, new: Value, pair: Type) -> Result<Held> {
        let (address, expected, new) = (self.value(address), self.compared_operand(expected)?, self.value(new));
        let flags = self.atomic_access();
        let old = self.ins().atomic_cas(flags, address, expected, new);
        let exchanged = self.ins().icmp(IntCC::Equal, old, expected);
        Ok(self.hold(pair, &[old, exchanged]))
    }

    pub(super) fn fence(&mut self, ordering: Ordering, flags: Flags) -> Held {
        if flags.contains(Flags::SINGLE_THREAD) || self.is_implied(ordering) {
            self.ins().sequence_point();
        } else {
            self.ins().fence();
        }
        Held::Nothing
    }

    /// Copies `size` bytes. The ranges may overlap only if `function` is `memmove`.
    pub(super) fn copy(&mut self, function: &'static str, to: Address, from: Address, size: u64) {
        if size > MAX_INLINE_SIZE {
            let args = [self.pointer(to), self.pointer(from), self.word(size)];
            self.call_library(function, &args);
            return;
        }
        if let Some(fields) = self.fields_of(from, size as u32).filter(|_| function == "memcpy") {
            for (ty, offset) in fields {
                let value = self.read(ty, from.plus(offset));
                self.write(value, to.plus(offset));
            }
            return;
        }
        let loaded: SmallVec<[_; 8]> =
            covering_accesses(size as u32, 16).map(|(ty, offset)| (self.read(ty, from.plus(offset)), offset)).collect();
        loaded.into_iter().for_each(|(value, offset)| self.write(value, to.plus(offset)));
    }

    /// How to read a local so that no load spans two stores. It has often just been written, and the processor hands on
    /// what a store has yet to finish only to a load that lies within it.
    fn fields_of(&self, local: Address, size: u32) -> Option<SmallVec<[(clif::Type, u32); MAX_COPIED_FIELDS]>> {
        if self.effort == Effort::Fast || !matches!(local.base, Base::Frame) {
            return None;
        }
        let (mut fields, mut done) = (SmallVec::new(), 0);
        while done < size && fields.len() < MAX_COPIED_FIELDS {
            let is_seam =
                |end: u32| end == size || end.is_multiple_of(8) || self.frame.seams.contains(&local.plus(end).offset);
            let width = 1 << (1..8).find(|&width| is_seam(done + width)).unwrap_or(8).ilog2();
            fields.push((clif::Type::int_with_byte_size(width as u16)?, done));
            done += width;
        }
        (done == size).then_some(fields)
    }

    /// Sets `size` bytes to one value, if they are few; otherwise gives false.
    pub(super) fn fill_inline(&mut self, to: Address, byte: Value, size: u64) -> bool {
        let Some(byte) = self.body.bits(byte).filter(|_| size <= MAX_INLINE_SIZE) else { return false };
        let mut last = None;
        for (ty, offset) in covering_accesses(size as u32, 16) {
            let reusable = last.filter(|&value| self.type_of(value) == ty);
            let value = reusable.unwrap_or_else(|| self.number(ty, u128::from_le_bytes([byte as u8; 16])));
            self.write(value, to.plus(offset));
            last = Some(value);
        }
        true
    }
}

#[inline]
fn is_stored_as_held(ty: Type) -> bool {
    matches!(Class::of(ty), Class::Scalar | Class::Vector) && ty != Type::I1
}
