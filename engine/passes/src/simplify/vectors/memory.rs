//! Loads and stores that touch only a vector's own bytes, and the whole vectors that calls and aggregates need.

use hotlink_ir::subset::{self, Class};
use hotlink_ir::{Align, Block, CastOp, Flags, Op, Type, Value};

use super::parts::{Parts, Values, is_dense, part_type};
use super::{Lowering, registers};

/// The sizes and offsets, in bytes, of the accesses that cover the first `size` bytes of a register.
fn pieces(size: u64) -> impl Iterator<Item = (u64, u64)> {
    [8, 4, 2, 1].into_iter().filter(move |piece| size & piece != 0).map(move |piece| (piece, size & !(2 * piece - 1)))
}

/// Whether the lanes of a vector share bytes in memory.
fn is_bit_packed(ty: Type) -> bool {
    !ty.scalar().bits().is_multiple_of(8)
}

/// The register type that a whole vector can be cast from and to.
fn scalar_twin(ty: Type) -> Option<Type> {
    let twin = if ty.bits() == 64 { Type::F64 } else { Type::Int(ty.bits()) };
    (ty.scalar() != Type::Ptr && subset::is_register(twin)).then_some(twin)
}

impl Lowering<'_, '_> {
    pub(super) fn load(&mut self, ty: Type, address: Value, align: Align, flags: Flags) -> Parts {
        if is_bit_packed(ty) {
            let integer = self.load_at(Type::Int(ty.bits()), address, 0, align, flags);
            return self.scalar_to_vector(integer, ty);
        }
        let part = part_type(ty);
        let (size, stride) = (u64::from(ty.bits() / 8), u64::from(part.bits() / 8));
        Parts::build(ty, part, |item| {
            let start = item as u64 * stride;
            if size - start >= stride {
                return self.load_at(part, address, start, align, flags);
            }
            let mut register = self.builder.zero(part);
            for (piece, offset) in pieces(size - start) {
                let words = registers::of_integers(piece as u32 * 8);
                let word = self.load_at(words.scalar(), address, start + offset, align, flags);
                register = registers::reinterpret(self.builder, register, words);
                register = registers::insert(self.builder, register, word, (offset / piece) as u32);
            }
            registers::reinterpret(self.builder, register, part)
        })
    }

    pub(super) fn store(&mut self, parts: &Parts, address: Value, align: Align, flags: Flags) {
        if is_bit_packed(parts.ty) {
            let integer = self.cast_to_scalar(parts, Type::Int(parts.ty.bits()));
            return self.store_at(integer, address, 0, align, flags);
        }
        let (size, stride) = (u64::from(parts.ty.bits() / 8), u64::from(parts.part.bits() / 8));
        for (start, &item) in (0..).map(|item| item * stride).zip(&parts.items) {
            if size - start >= stride {
                self.store_at(item, address, start, align, flags);
                continue;
            }
            for (piece, offset) in pieces(size - start) {
                let words = registers::reinterpret(self.builder, item, registers::of_integers(piece as u32 * 8));
                let word = registers::extract(self.builder, words, (offset / piece) as u32);
                self.store_at(word, address, start + offset, align, flags);
            }
        }
    }

    pub(super) fn load_at(&mut self, ty: Type, base: Value, offset: u64, align: Align, flags: Flags) -> Value {
        let address = self.builder.offset(base, offset as i64);
        self.builder.push_with(Op::Load { address, align: align.at_offset(offset), ordering: None }, ty, flags)
    }

    pub(super) fn store_at(&mut self, value: Value, base: Value, offset: u64, align: Align, flags: Flags) {
        let (address, align) = (self.builder.offset(base, offset as i64), align.at_offset(offset));
        self.builder.push_with(Op::Store { address, value, align, ordering: None }, Type::Void, flags);
    }

    /// Whether a vector is a parameter, a call's result or a member of an aggregate that can be stored as it is.
    pub(super) fn is_boundary_value(&self, value: Value) -> bool {
        Class::of(self.builder.ty(value)) == Class::Boundary
            && !matches!(self.builder.body.op(value), Op::Const(_))
            && !self.state.split.contains_key(&value)
    }

    /// Takes a whole vector apart, once for each block.
    pub(super) fn unpack(&mut self, whole: Value) -> Parts {
        let key = (whole, self.builder.block.unwrap_or(Block::ENTRY));
        if let Some(parts) = self.state.unpacked.get(&key) {
            return parts.clone();
        }
        let ty = self.builder.ty(whole);
        let parts = if Class::of(ty) == Class::Mask {
            Parts::build(ty, part_type(ty), |_| registers::from_mask(self.builder, whole))
        } else if is_dense(ty) && ty.bits() == registers::BITS && ty.scalar() != Type::Ptr {
            Parts::build(ty, part_type(ty), |_| self.builder.cast(CastOp::Bitcast, whole, part_type(ty)))
        } else if let Some(twin) = scalar_twin(ty) {
            let scalar = self.builder.cast(CastOp::Bitcast, whole, twin);
            self.scalar_to_vector(scalar, ty)
        } else {
            let (slot, align) = self.slot_for(ty);
            self.builder.store(whole, slot, align);
            self.load(ty, slot, align, Flags::empty())
        };
        self.state.unpacked.insert(key, parts.clone());
        parts
    }

    /// Gives an instruction whole vectors for the operands that were taken apart.
    pub(super) fn join_operands(&mut self, user: Value) {
        let mut operands = Values::new();
        self.builder.body.for_each_operand(user, |operand| operands.push(operand));
        for operand in &mut operands {
            if let Some(parts) = self.state.split.get(operand).cloned() {
                *operand = self.join(parts);
            }
        }
        let mut joined = operands.into_iter();
        self.builder.body.map_operands(user, |_, operand| joined.next().unwrap_or(operand));
    }

    fn join(&mut self, parts: Parts) -> Value {
        let ty = parts.ty;
        if Class::of(ty) == Class::Mask {
            let parts = self.resize_mask(parts, part_type(ty).scalar().bits());
            registers::to_mask(self.builder, parts.items[0])
        } else if is_dense(ty) && ty.bits() == registers::BITS && ty.scalar() != Type::Ptr {
            self.builder.cast(CastOp::Bitcast, parts.items[0], ty)
        } else if let Some(twin) = scalar_twin(ty) {
            let scalar = self.cast_to_scalar(&parts, twin);
            self.builder.cast(CastOp::Bitcast, scalar, ty)
        } else {
            let (slot, align) = self.slot_for(ty);
            self.store(&parts, slot, align, Flags::empty());
            self.builder.load(ty, slot, align)
        }
    }

    fn slot_for(&mut self, ty: Type) -> (Value, Align) {
        let align = self.builder.types.align_of(ty).min(Align::covering(registers::BITS / 8));
        (self.builder.temporary(self.builder.types.store_size(ty), align), align)
    }
}
