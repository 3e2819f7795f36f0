//! How the translator holds IR values, and makes CLIF values of them where they are used.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, GlobalValueData, InstBuilder, types};
use cranelift_entity::EntityRef;
use hotlink_ir::{Align, Constant, Op, SymbolId, Type, Value};

use super::Translator;
use crate::names::Name;
use crate::pieces::clif_type;

/// What is known about an IR value.
#[derive(Clone, Copy)]
pub(super) enum Held {
    /// It is a constant, has no result, or has not been reached.
    Nothing,
    /// It has a register type. An `i1` is an `i8` that is 0 or 1.
    Value(clif::Value),
    /// An `i1` that branches and selects need no instruction for.
    Test(Test),
    /// A pointer that loads and stores need no instruction for, and the CLIF block that defines it.
    Address(Address, clif::Block),
    /// It has a boundary type, and its pieces start at this index.
    Pieces(u32),
}

impl From<clif::Value> for Held {
    #[inline]
    fn from(value: clif::Value) -> Self {
        Self::Value(value)
    }
}

/// Whether an integer is not zero, or if `negated` whether it is.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub(super) value: clif::Value,
    pub(super) negated: bool,
}

impl Test {
    /// The two outcomes, ordered for an instruction that takes the first if [`Test::value`] is not zero.
    pub(super) fn order<T>(self, then: T, otherwise: T) -> (T, T) {
        if self.negated { (otherwise, then) } else { (then, otherwise) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) base: Base,
    pub(super) offset: i32,
}

#[derive(Clone, Copy)]
pub(super) enum Base {
    Value(clif::Value),
    Symbol(SymbolId),
    /// The stack slot that holds all allocas.
    Frame,
    /// The first address with this alignment from an offset in that slot on.
    Aligned(i32, Align),
    /// The frame pointer of the outermost frame that is the function's.
    FramePointer,
}

impl Address {
    pub(super) fn of(value: clif::Value) -> Self {
        Self { base: Base::Value(value), offset: 0 }
    }

    /// An address within the object that this one points to. [`Translator::displace`] leaves room for that.
    pub(super) fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }
}

/// The largest offset that is folded into an address.
const MAX_FOLDED_OFFSET: i64 = 1 << 30;

impl Translator<'_> {
    /// An operand of a register type.
    #[inline]
    pub(super) fn value(&mut self, value: Value) -> clif::Value {
        match self.scratch.held[value.index()] {
            Held::Value(value) => value,
            held => self.compute(value, held),
        }
    }

    fn compute(&mut self, value: Value, held: Held) -> clif::Value {
        match held {
            Held::Value(value) => value,
            Held::Test(Test { value, negated }) => {
                self.ins().icmp_imm_u(if negated { IntCC::Equal } else { IntCC::NotEqual }, value, 0)
            }
            Held::Address(address, block) => {
                let pointer = self.pointer(address);
                // Here it dominates every later use. Other bases are cheaper to compute again than to keep.
                if block == self.block && matches!(address.base, Base::Value(_)) {
                    self.define(value, pointer.into());
                }
                pointer
            }
            Held::Nothing | Held::Pieces(_) => self.constant(value),
        }
    }

    pub(super) fn with(&mut self, operand: Value, op: impl FnOnce(&mut Self, clif::Value) -> clif::Value) -> Held {
        let operand = self.value(operand);
        op(self, operand).into()
    }

    /// What to hold for a value with the same bits as `operand`.
    pub(super) fn same_as(&mut self, operand: Value) -> Held {
        match self.scratch.held[operand.index()] {
            Held::Nothing => self.constant(operand).into(),
            held => held,
        }
    }

    /// Whether reading an operand takes instructions that do not depend on any other value.
    pub(super) fn is_made_afresh(&self, value: Value) -> bool {
        match self.scratch.held[value.index()] {
            Held::Nothing => true,
            Held::Address(address, _) => !matches!(address.base, Base::Value(_)),
            _ => false,
        }
    }

    /// An `i1` operand as a condition.
    pub(super) fn test(&mut self, value: Value) -> Test {
        match self.scratch.held[value.index()] {
            Held::Test(test) => test,
            _ => Test { value: self.value(value), negated: false },
        }
    }

    fn constant(&mut self, value: Value) -> clif::Value {
        let ty = clif_type(self.body.ty(value));
        if let Op::Const(Constant::Address { .. }) = self.body.op(value) {
            let address = self.address(value);
            return self.pointer(address);
        }
        let bits = self.constant_bits(value, ty.lane_bits());
        self.number(ty, bits)
    }

    /// The bits of a constant of a register type, whose lanes are held in `lane_bits` each.
    pub(super) fn constant_bits(&mut self, value: Value, lane_bits: u32) -> u128 {
        let body = self.body;
        match body.op(value) {
            Op::Const(Constant::Bits(bits)) => bits.into(),
            Op::Const(Constant::Zero | Constant::Undef | Constant::Poison) => 0,
            Op::Const(Constant::WideBits(words)) => {
                body[words].iter().rev().fold(0, |bits, &word| bits << 64 | u128::from(word))
            }
            Op::Const(Constant::Aggregate(lanes)) if body.ty(value).lanes().is_some() => {
                let scale = if body.ty(value).scalar() == Type::I1 { u128::MAX >> (128 - lane_bits) } else { 1 };
                let lanes = body[lanes].iter().rev();
                lanes.fold(0, |bits, &lane| (bits << lane_bits) | (self.constant_bits(lane, lane_bits) * scale))
            }
            _ => {
                self.fault = self.fault.take().or_else(|| Some(self.not_simplified(value)));
                0
            }
        }
    }

    /// A constant of any CLIF type, from its bits.
    #[inline]
    pub(super) fn number(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        match ty {
            types::I8 | types::I16 | types::I32 | types::I64 => self.ins().iconst(ty, bits as i64),
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits as u64)),
            types::I128 => {
                let (low, high) = (self.word(bits as u64), self.word((bits >> 64) as u64));
                self.ins().iconcat(low, high)
            }
            _ => {
                let constant = self.dfg().constants.insert(bits.to_le_bytes().as_slice().into());
                self.ins().vconst(ty, constant)
            }
        }
    }

    pub(super) fn word(&mut self, bits: u64) -> clif::Value {
        self.ins().iconst(types::I64, bits as i64)
    }

    /// A pointer operand as an address.
    #[inline]
    pub(super) fn address(&mut self, pointer: Value) -> Address {
        match (self.scratch.held[pointer.index()], &self.body[pointer].op) {
            (Held::Address(address, _), _) => address,
            (_, &Op::Const(Constant::Address { symbol, offset })) => {
                self.displace(Address { base: Base::Symbol(symbol), offset: 0 }, offset)
            }
            _ => Address::of(self.value(pointer)),
        }
    }

    /// `address + bytes`
    pub(super) fn displace(&mut self, address: Address, bytes: i64) -> Address {
        let offset = bytes.wrapping_add(address.offset.into());
        // Cranelift has no address before the start of a stack slot.
        let lowest = if matches!(address.base, Base::Frame) { 0 } else { -MAX_FOLDED_OFFSET };
        if (lowest..=MAX_FOLDED_OFFSET).contains(&offset) {
            return Address { offset: offset as i32, ..address };
        }
        let pointer = self.pointer(address);
        Address::of(self.ins().iadd_imm_s(pointer, bytes))
    }

    /// An address as a value.
    pub(super) fn pointer(&mut self, address: Address) -> clif::Value {
        let slot = self.frame.slot;
        match address {
            Address { base: Base::Frame, offset } => self.ins().stack_addr(types::I64, slot, offset),
            Address { base, offset: 0 } => self.base(base),
            Address { base, offset } => {
                let base = self.base(base);
                self.ins().iadd_imm_s(base, i64::from(offset))
            }
        }
    }

    /// The value that a load or a store adds its offset to.
    #[inline]
    pub(super) fn base(&mut self, base: Base) -> clif::Value {
        match base {
            Base::Value(value) => value,
            Base::Frame => self.frame_start(),
            Base::Symbol(symbol) => self.symbol_address(symbol),
            Base::Aligned(offset, align) => {
                let spare = align.bytes() as i32 - 1;
                let last = self.pointer(Address { base: Base::Frame, offset: offset + spare });
                self.ins().band_imm_s(last, i64::from(!spare))
            }
            Base::FramePointer => {
                let own = self.ins().get_frame_pointer(types::I64);
                if self.extras.entry.is_some() { self.read(types::I64, Address::of(own)) } else { own }
            }
        }
    }

    /// A symbol's address is cheaper to make again than to keep across a call or a branch. Each time gets a global
    /// value of its own, or Cranelift's optimiser would merge them.
    fn symbol_address(&mut self, id: SymbolId) -> clif::Value {
        if let Some((stretch, address)) = self.scratch.addresses[id.index()]
            && stretch == self.stretch
        {
            return address;
        }
        let tls = self.body[id].is_thread_local();
        let name = Name::Address(self.extras.names.symbol(self.body[id].into())).declare(self.cursor.func);
        let data = GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls };
        let global = self.cursor.func.create_global_value(data);
        let address =
            if tls { self.ins().tls_value(types::I64, global) } else { self.ins().symbol_value(types::I64, global) };
        self.scratch.addresses[id.index()] = Some((self.stretch, address));
        address
    }

    pub(super) fn offset(&mut self, base: Value, bytes: i64) -> Held {
        let base = self.address(base);
        Held::Address(self.displace(base, bytes), self.block)
    }

    pub(super) fn index(&mut self, base: Value, index: Value, stride: u64) -> Held {
        if let Some(index) = self.body.signed(index) {
            return self.offset(base, index.wrapping_mul(stride as i64));
        }
        let (base, index) = (self.address(base), self.value(index));
        let index = self.resize(index, types::I64, true);
        let bytes = self.multiply(index, stride);
        let (start, offset) = match base.base {
            Base::Frame => (self.pointer(base), 0),
            _ => (self.base(base.base), base.offset),
        };
        let sum = self.ins().iadd(start, bytes);
        Held::Address(Address { base: Base::Value(sum), offset }, self.block)
    }
}
