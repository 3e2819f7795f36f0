//! Integers of fewer than 128 bits, each in the next larger register.
//!
//! The spare high bits are left as they fall, and what is known of them is recorded. They are cleared or filled with
//! the sign only for an operation that reads them and does not find them so already.
//!
//! `nuw` and `nsw` count for nothing here. The optimiser takes whatever is at hand for `undef`, and that may be poison,
//! so poison too must be some value of its type. Otherwise its spare bits would reach its neighbours.

use cranelift_entity::SecondaryMap;
use hotlink_ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem};
use hotlink_ir::{Align, BinaryOp, Body, Builder, CastOp, Constant, Flags, Node, Op, Rewritten, Type, Value};

use super::{is_odd, register_for};
use crate::simplify::values::constant;

/// What the spare bits of a register hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum High {
    Any,
    Zeros,
    Sign,
}

impl High {
    pub(super) fn extension(signed: bool) -> Self {
        if signed { Self::Sign } else { Self::Zeros }
    }

    /// Makes this true of the bits of `register` above the low `width`.
    pub(super) fn establish(self, builder: &mut Builder<'_>, register: Value, width: u32) -> Value {
        let ty = builder.ty(register);
        let spare = i64::from(ty.bits() - width);
        match self {
            _ if spare == 0 => register,
            Self::Any => register,
            Self::Zeros => {
                let mask = constant(builder, ty, (1 << width) - 1);
                builder.binary(And, register, mask)
            }
            Self::Sign => {
                let raised = builder.binary_with(Shl, register, spare);
                builder.binary_with(AShr, raised, spare)
            }
        }
    }
}

/// The registers that stand in for the values of one function.
#[derive(Default)]
pub(super) struct Narrow {
    stand_ins: SecondaryMap<Value, Option<(Value, High)>>,
}

impl Narrow {
    pub(super) fn has_stand_in(&self, value: Value) -> bool {
        self.stand_ins[value].is_some()
    }

    /// `value` in a register, with these spare bits.
    pub(super) fn operand(&self, builder: &mut Builder<'_>, value: Value, wanted: High) -> Value {
        let ty = builder.ty(value);
        if !is_odd(ty) {
            return value;
        }
        if let Some(bits) = literal(builder.body, value) {
            let spare = 128 - ty.bits();
            let bits = if wanted == High::Sign { ((bits << spare) as i128 >> spare) as u128 } else { bits };
            return constant(builder, register_for(ty), bits);
        }
        let from_boundary = || (builder.cast(CastOp::ZExt, value, register_for(ty)), High::Zeros);
        let (register, high) = self.stand_ins[value].unwrap_or_else(from_boundary);
        if high == wanted { register } else { wanted.establish(builder, register, ty.bits()) }
    }

    /// Makes `register` the result of the instruction `value`.
    pub(super) fn define(&mut self, builder: &Builder<'_>, value: Value, register: Value, high: High) -> Rewritten {
        if !is_odd(builder.ty(value)) {
            return Rewritten::Replace(register);
        }
        self.stand_ins[value] = Some((register, high));
        Rewritten::Remove
    }

    /// Lowers an instruction, unless it belongs to the boundary.
    pub(super) fn lower(&mut self, builder: &mut Builder<'_>, value: Value) -> Option<Rewritten> {
        let Node { op, ty, flags, .. } = builder.body[value];
        let (register, high) = match op {
            Op::Binary(op, a, b) => self.binary(builder, op, a, b),
            Op::ICmp(predicate, a, b) => {
                // Sign extension keeps the unsigned order too.
                let signed = predicate.is_signed() || self.shared(builder.body, a, b) == High::Sign;
                let [a, b] = [a, b].map(|operand| self.operand(builder, operand, High::extension(signed)));
                (builder.icmp(predicate, a, b), High::Any)
            }
            Op::Select { condition, then, otherwise } => {
                let high = self.shared(builder.body, then, otherwise);
                let [then, otherwise] = [then, otherwise].map(|operand| self.operand(builder, operand, high));
                (builder.select(condition, then, otherwise), high)
            }
            // What is known of the spare bits of poison is not true.
            Op::Freeze(a) => {
                let register = self.operand(builder, a, High::Any);
                (builder.push(Op::Freeze(register), register_for(ty)), High::Any)
            }
            Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt), a) => self.resize(builder, op, a, ty),
            Op::Load { address, align, ordering: None } => {
                let register = load(builder, Access { address, align, flags }, ty.bits().div_ceil(8));
                (register, if ty.bits().is_multiple_of(8) { High::Zeros } else { High::Any })
            }
            Op::Store { address, value, align, ordering: None } => {
                let width = builder.ty(value).bits();
                let register =
                    self.operand(builder, value, if width.is_multiple_of(8) { High::Any } else { High::Zeros });
                store(builder, Access { address, align, flags }, register, width.div_ceil(8));
                return Some(Rewritten::Remove);
            }
            _ => return None,
        };
        Some(self.define(builder, value, register, high))
    }

    /// Whether `value` can be had with these spare bits at no cost.
    fn has(&self, body: &Body, value: Value, high: High) -> bool {
        let known = self.stand_ins[value].map_or(High::Zeros, |(_, known)| known);
        known == high || !is_odd(body.ty(value)) || matches!(body.op(value), Op::Const(_))
    }

    /// The spare bits that both values have.
    fn shared(&self, body: &Body, a: Value, b: Value) -> High {
        let both = |&high: &High| self.has(body, a, high) && self.has(body, b, high);
        [High::Zeros, High::Sign].into_iter().find(both).unwrap_or(High::Any)
    }

    fn binary(&self, builder: &mut Builder<'_>, op: BinaryOp, a: Value, b: Value) -> (Value, High) {
        let body = &*builder.body;
        let same = |high| (high, high, high);
        let by_amount = |high| (high, High::Zeros, high);
        let (a_high, b_high, high) = match op {
            Add | Sub | Mul => same(High::Any),
            UDiv | URem => same(High::Zeros),
            SDiv | SRem => same(High::Sign),
            Shl => by_amount(High::Any),
            LShr => by_amount(High::Zeros),
            AShr => by_amount(High::Sign),
            And if self.has(body, a, High::Zeros) => (High::Zeros, High::Any, High::Zeros),
            And if self.has(body, b, High::Zeros) => (High::Any, High::Zeros, High::Zeros),
            _ => same(self.shared(body, a, b)),
        };
        let (a, b) = (self.operand(builder, a, a_high), self.operand(builder, b, b_high));
        (builder.binary(op, a, b), high)
    }

    fn resize(&self, builder: &mut Builder<'_>, op: CastOp, a: Value, to: Type) -> (Value, High) {
        let high = match op {
            CastOp::Trunc => High::Any,
            _ => High::extension(op == CastOp::SExt),
        };
        let register = self.operand(builder, a, high);
        (builder.resize(register, if is_odd(to) { register_for(to) } else { to }, high == High::Sign), high)
    }
}

/// The bits of a constant. Undefined ones are zero.
fn literal(body: &Body, value: Value) -> Option<u128> {
    match body.op(value) {
        Op::Const(Constant::Bits(bits)) => Some(bits.into()),
        Op::Const(Constant::WideBits(words)) => {
            Some(body[words].iter().rev().fold(0, |bits, &word| bits << 64 | u128::from(word)))
        }
        Op::Const(_) => Some(0),
        _ => None,
    }
}

/// A place in memory, and how to touch it.
#[derive(Clone, Copy)]
struct Access {
    address: Value,
    align: Align,
    flags: Flags,
}

impl Access {
    fn after(self, builder: &mut Builder<'_>, bytes: u32) -> Self {
        let address = builder.offset(self.address, bytes.into());
        Self { address, align: self.align.at_offset(bytes.into()), ..self }
    }
}

/// Reads exactly `size` bytes, zero-extended, in pieces whose sizes are powers of two.
fn load(builder: &mut Builder<'_>, access: Access, size: u32) -> Value {
    let (Access { address, align, flags }, first) = (access, 1 << size.ilog2());
    let low = builder.push_with(Op::Load { address, align, ordering: None }, Type::Int(8 * first), flags);
    if first == size {
        return low;
    }
    let rest = access.after(builder, first);
    let high = load(builder, rest, size - first);
    let [low, high] = [low, high].map(|piece| builder.resize(piece, Type::Int(16 * first), false));
    let high = builder.binary_with(Shl, high, (8 * first).into());
    builder.binary(Or, low, high)
}

/// Writes exactly the low `size` bytes of `register`.
fn store(builder: &mut Builder<'_>, access: Access, register: Value, size: u32) {
    let (Access { address, align, flags }, first) = (access, 1 << size.ilog2());
    let value = builder.resize(register, Type::Int(8 * first), false);
    builder.push_with(Op::Store { address, value, align, ordering: None }, Type::Void, flags);
    if first < size {
        let high = builder.binary_with(LShr, register, (8 * first).into());
        let high = builder.resize(high, Type::Int(8 * (size - first).next_power_of_two()), false);
        let rest = access.after(builder, first);
        store(builder, rest, high, size - first);
    }
}
