//! Reads the bits of a vector as another type. Where the registers do not line up, they pass through an integer.

use hotlink_ir::{BinaryOp, Builder, CastOp, IntPredicate, Lane, Op, Type, Value};

use super::parts::{Parts, Values, is_dense, is_mask, part_type};
use super::{Lowering, registers};
use crate::simplify::lanes::lane_count;

impl Lowering<'_, '_> {
    /// `bitcast` of a vector or a scalar to a vector.
    pub(super) fn cast_to_vector(&mut self, value: Value, to: Type) -> Parts {
        if self.builder.ty(value).lanes().is_none() {
            return self.scalar_to_vector(value, to);
        }
        let parts = self.parts(value);
        if is_dense(parts.ty) && is_dense(to) {
            return reinterpret(self.builder, &parts, to, part_type(to));
        }
        let integer = self.cast_to_scalar(&parts, Type::Int(to.bits()));
        self.scalar_to_vector(integer, to)
    }

    /// `bitcast` of a vector to a scalar.
    pub(super) fn cast_to_scalar(&mut self, parts: &Parts, to: Type) -> Value {
        let builder = &mut *self.builder;
        let mut pieces = Values::new();
        if is_mask(parts.ty) {
            return mask_to_scalar(builder, parts, to);
        } else if is_dense(parts.ty) {
            let part = word_register(to);
            let words = reinterpret(builder, parts, parts.ty, part);
            for word in 0..to.bits().div_ceil(words.width()) {
                pieces.extend(words.locate(word).map(|(item, lane)| registers::extract(builder, item, lane)));
            }
        } else {
            pieces.clone_from(&parts.items);
        }
        if let [only] = pieces[..]
            && builder.ty(only).bits() == to.bits()
        {
            return retype(builder, only, to);
        }
        let joined = join(builder, &pieces);
        let integer = builder.resize(joined, Type::Int(to.bits()), false);
        retype(builder, integer, to)
    }

    /// `bitcast` of a scalar to a vector.
    pub(super) fn scalar_to_vector(&mut self, scalar: Value, to: Type) -> Parts {
        let builder = &mut *self.builder;
        let (from, part) = (builder.ty(scalar), part_type(to));
        if is_mask(to) {
            let chunks = cut(builder, scalar, Type::I16);
            return Parts::build(to, part, |item| spread_bits(builder, chunks[item], part));
        }
        if !is_dense(to) {
            return Parts { ty: to, part, items: cut(builder, scalar, part) };
        }
        let register = word_register(from);
        let words = cut(builder, scalar, register.scalar());
        let words = Parts::from_lanes(builder, to, register, &words);
        reinterpret(builder, &words, to, part)
    }
}

/// The register whose lanes move the scalar `ty` in the fewest pieces.
fn word_register(ty: Type) -> Type {
    match ty {
        Type::Float(kind) if matches!(kind.bits(), 32 | 64) => registers::of(Lane::Float(kind)),
        _ => registers::of_integers(ty.bits().next_power_of_two().min(64)),
    }
}

fn reinterpret(builder: &mut Builder<'_>, parts: &Parts, ty: Type, part: Type) -> Parts {
    Parts { ty, part, items: parts.items.iter().map(|&item| registers::reinterpret(builder, item, part)).collect() }
}

/// The bits of a scalar as another scalar of the same width.
fn retype(builder: &mut Builder<'_>, scalar: Value, to: Type) -> Value {
    let op = match (builder.ty(scalar), to) {
        (from, _) if from == to => return scalar,
        (Type::Ptr, _) => CastOp::PtrToInt,
        (_, Type::Ptr) => CastOp::IntToPtr,
        _ => CastOp::Bitcast,
    };
    builder.cast(op, scalar, to)
}

/// The integer made of `pieces`, low ones first. Halving keeps the cost of a wide one near its size.
fn join(builder: &mut Builder<'_>, pieces: &[Value]) -> Value {
    if let [only] = *pieces {
        return retype(builder, only, Type::Int(builder.ty(only).bits()));
    }
    let (low, high) = pieces.split_at(pieces.len().next_power_of_two() / 2);
    let (low, high) = (join(builder, low), join(builder, high));
    let shift = builder.ty(low).bits();
    let ty = Type::Int(shift + builder.ty(high).bits());
    let (low, high) = (builder.resize(low, ty, false), builder.resize(high, ty, false));
    let high = builder.binary_with(BinaryOp::Shl, high, shift.into());
    builder.binary(BinaryOp::Or, low, high)
}

/// Cuts a scalar into values of the type `piece`, low ones first. The last is filled up with zeros.
fn cut(builder: &mut Builder<'_>, scalar: Value, piece: Type) -> Values {
    let bits = builder.ty(scalar).bits();
    if bits == piece.bits() {
        return Values::from_slice(&[retype(builder, scalar, piece)]);
    }
    let integer = retype(builder, scalar, Type::Int(bits));
    if bits < piece.bits() {
        return Values::from_slice(&[builder.resize(integer, piece, false)]);
    }
    let middle = bits.div_ceil(piece.bits()).next_power_of_two() / 2 * piece.bits();
    let low = builder.resize(integer, Type::Int(middle), false);
    let high = builder.binary_with(BinaryOp::LShr, integer, middle.into());
    let high = builder.resize(high, Type::Int(bits - middle), false);
    let mut pieces = cut(builder, low, piece);
    pieces.extend(cut(builder, high, piece));
    pieces
}

/// Gathers one bit from each lane, which x86-64 does for a whole register at once.
fn mask_to_scalar(builder: &mut Builder<'_>, parts: &Parts, to: Type) -> Value {
    let per_part = lane_count(parts.part);
    let is_padded = !to.bits().is_multiple_of(per_part);
    let mut pieces = Values::new();
    for &item in &parts.items {
        let mut mask = registers::to_mask(builder, item);
        if is_padded {
            mask = builder.push(Op::Freeze(mask), builder.ty(mask));
        }
        pieces.push(builder.cast(CastOp::Bitcast, mask, Type::Int(per_part)));
    }
    let joined = join(builder, &pieces);
    let integer = builder.resize(joined, Type::Int(to.bits()), false);
    retype(builder, integer, to)
}

/// The mask whose lanes are the low bits of the `i16` `bits`.
fn spread_bits(builder: &mut Builder<'_>, bits: Value, part: Type) -> Value {
    let width = part.scalar().bits();
    let zero = builder.zero(registers::of_integers(16));
    let source = registers::insert(builder, zero, bits, 0);
    let source = registers::reinterpret(builder, source, registers::of_integers(8));
    // Every byte of a lane gets the byte that has the lane's bit.
    let spread = registers::permute(builder, source, source, |byte| byte / width);
    let spread = registers::reinterpret(builder, spread, part);
    let own_bits = (0..lane_count(part)).fold(0, |all, lane| all | 1 << (lane * width + lane % 8));
    let own_bits = registers::constant(builder, part, own_bits);
    let isolated = builder.binary(BinaryOp::And, spread, own_bits);
    let mask = builder.icmp(IntPredicate::Eq, isolated, own_bits);
    registers::from_mask(builder, mask)
}
