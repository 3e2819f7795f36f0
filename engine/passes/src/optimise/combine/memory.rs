//! The rules for addresses, loads, stores and copies.

use hotlink_ir::{Align, Block, CastOp, Constant, Flags, Op, Type, Value};

use super::{Combiner, Simpler};
use crate::optimise::effects::{Source, Transfer, is_plain_access};
use crate::optimise::evaluate::{is_undefined, same};
use crate::optimise::reinterpret::integer_of_size;

/// A larger `alloca` whose count turns out to be constant stays off the frame.
const MAX_FIXED_ALLOCA: u64 = 4096;

impl Combiner<'_, '_> {
    pub(super) fn offset(&mut self, base: Value, bytes: i64) -> Option<Simpler> {
        match self.op(base) {
            _ if bytes == 0 => Some(Simpler::Value(base)),
            Op::Offset { base, bytes: first } => {
                Some(Simpler::Op(Op::Offset { base, bytes: first.wrapping_add(bytes) }))
            }
            _ => None,
        }
    }

    pub(super) fn index(&mut self, base: Value, index: Value, stride: u64) -> Option<Simpler> {
        let index = if stride == 0 { 0 } else { self.body().signed(index)? };
        Some(Simpler::Op(Op::Offset { base, bytes: index.wrapping_mul(stride as i64) }))
    }

    pub(super) fn alloca(&mut self, op: Op) -> Option<Simpler> {
        let Op::Alloca { size, count, align } = op else { return None };
        let size = self.bits(count?)?.checked_mul(size)?;
        let is_fixed = self.builder.block == Some(Block::ENTRY) && size <= MAX_FIXED_ALLOCA;
        is_fixed.then_some(Simpler::Op(Op::Alloca { size, count: None, align }))
    }

    pub(super) fn access(&mut self, access: Value) -> Option<Simpler> {
        let ty = self.ty(access);
        match self.op(access) {
            op if self.body()[access].flags.contains(Flags::TRAPS) => self.without_fault(op, ty),
            _ if !is_plain_access(self.body(), access) => None,
            Op::Store { value, .. } => is_undefined(self.body(), value).then_some(Simpler::Nothing),
            Op::Load { address, .. } => self.constant_load(address, ty).or_else(|| self.load_of_either(address, ty)),
            _ => None,
        }
    }

    /// An access of lifted CLIF is a plain one where it is sure not to fault.
    fn without_fault(&mut self, op: Op, ty: Type) -> Option<Simpler> {
        let (address, accessed) = match op {
            Op::Load { address, ordering: None, .. } => (address, ty),
            Op::Store { address, value, ordering: None, .. } => (address, self.ty(value)),
            _ => return None,
        };
        if self.is_in_alloca(address, self.builder.types.store_size(accessed)) {
            return Some(Simpler::Op(op));
        }
        (ty != Type::Void).then(|| self.constant_load(address, ty))?
    }

    /// What a load from a constant gives. CLIF loads an address as an integer.
    fn constant_load(&mut self, address: Value, ty: Type) -> Option<Simpler> {
        self.constant_at(address, 0, ty).map(Simpler::Value).or_else(|| {
            let pointer = (ty == Type::I64).then(|| self.constant_at(address, 0, Type::Ptr))??;
            Some(Simpler::Op(Op::Cast(CastOp::PtrToInt, pointer)))
        })
    }

    /// The `ty` that lies `distance` bytes after `address`, if that is in a constant.
    pub(super) fn constant_at(&mut self, address: Value, distance: u64, ty: Type) -> Option<Value> {
        let Op::Const(Constant::Address { symbol, offset }) = self.op(address) else { return None };
        let (symbol, offset) = (self.body()[symbol], u64::try_from(offset).ok()?.checked_add(distance)?);
        self.context.symbols.constant_at(self.builder, symbol, offset, ty)
    }

    /// A load from one of two locals, as `std::max` makes, would keep both in memory.
    fn load_of_either(&mut self, address: Value, ty: Type) -> Option<Simpler> {
        let Op::Select { condition, then, otherwise } = self.op(address) else { return None };
        let size = self.builder.types.store_size(ty);
        if ty.bits() == 0 || !self.is_in_alloca(then, size) || !self.is_in_alloca(otherwise, size) {
            return None;
        }
        let [then, otherwise] = [then, otherwise].map(|address| self.builder.load(ty, address, Align::ONE));
        Some(Simpler::Op(Op::Select { condition, then, otherwise }))
    }

    fn is_in_alloca(&self, address: Value, length: u64) -> bool {
        let (base, start) = match self.op(address) {
            Op::Offset { base, bytes } => (base, bytes as u64),
            _ => (address, 0),
        };
        matches!(self.op(base), Op::Alloca { size, count: None, .. } if start.saturating_add(length) <= size)
    }

    /// A copy or a fill of one word is a store, which later loads can be forwarded from.
    pub(super) fn transfer(&mut self, value: Value) -> Option<Simpler> {
        let Transfer { to, source, length } = Transfer::of(self.body(), value)?;
        let value = match (source, self.bits(length)) {
            (_, Some(0)) => return Some(Simpler::Nothing),
            (Source::Memory(from), _) if same(self.body(), from, to) => return Some(Simpler::Nothing),
            (Source::Memory(address), Some(size @ (1 | 2 | 4 | 8))) => {
                self.build(Op::Load { address, align: Align::ONE, ordering: None }, integer_of_size(size))
            }
            (Source::Byte(byte), Some(size @ (1 | 2 | 4 | 8))) => {
                self.builder.bits(integer_of_size(size), u64::from_le_bytes([self.bits(byte)? as u8; 8]))
            }
            _ => return None,
        };
        Some(Simpler::Op(Op::Store { address: to, value, align: Align::ONE, ordering: None }))
    }
}
