//! Loads and stores, of registers and of values of any type.

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, Opcode, types};
use hotlink_ir::subset::Class;
use hotlink_ir::{Align, Flags, Node, Ordering, Result, Type, Value};

use super::values::{Address, Base, Held};
use super::{Translator, Values};
use crate::Effort;
use crate::pieces::{clif_type, for_each_leaf};

/// LLVM IR never relies on a fault, so no access needs an entry in the trap table.
pub(super) const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();
/// Lifted CLIF may.
const FAULTING_ACCESS: MemFlagsData = MemFlagsData::new();

/// The widest accesses that cover `size` bytes, each with its offset. The last may overlap the one before.
pub(super) fn covering_accesses(size: u32, widest: u32) -> impl Iterator<Item = (clif::Type, u32)> {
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
    /// The flags of an access that the instruction in hand makes.
    #[inline]
    pub(super) fn access(&mut self, is_aligned: bool) -> clif::MemFlags {
        if !self.frame.may_fault {
            return self.frame.access[usize::from(is_aligned)];
        }
        self.extras.lifted_traps.extend(FAULTING_ACCESS.trap_code());
        self.dfg().mem_flags.insert_unchecked(if is_aligned { FAULTING_ACCESS.with_aligned() } else { FAULTING_ACCESS })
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
}

#[inline]
fn is_stored_as_held(ty: Type) -> bool {
    matches!(Class::of(ty), Class::Scalar | Class::Vector) && ty != Type::I1
}
