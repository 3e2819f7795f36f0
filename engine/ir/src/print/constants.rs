//! Operands: a number for a parameter or an instruction, and the whole of a constant.

use std::fmt::{self, Display, Formatter};

use super::body::BodyPrinter;
use super::names::{quoted, separated};
use crate::verify::MAX_CONSTANT_DEPTH;
use crate::{Constant, FloatKind, Op, Shape, Type, Value};

impl BodyPrinter<'_> {
    pub(super) fn operand(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| {
            if let Some(number) = self.value_numbers[value] {
                return write!(f, "%{number}");
            }
            if self.parts_left.get() == 0 || self.depth.get() > MAX_CONSTANT_DEPTH {
                return f.write_str("…");
            }
            self.parts_left.update(|left| left - 1);
            self.depth.update(|depth| depth + 1);
            let result = self.unnumbered(value, f);
            self.depth.update(|depth| depth - 1);
            result
        })
    }

    /// An operand after its type.
    pub(super) fn typed(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| write!(f, "{} {}", self.types.ty(self.body.ty(value)), self.operand(value)))
    }

    pub(super) fn typed_list(&self, values: &[Value]) -> impl Display {
        separated(values.iter().map(|&value| self.typed(value)))
    }

    fn unnumbered(&self, value: Value, f: &mut Formatter<'_>) -> fmt::Result {
        match self.body.op(value) {
            Op::Const(constant) => self.constant(constant, self.body.ty(value), f),
            Op::Alias(replacement) => self.operand(replacement).fmt(f),
            _ => self.expression(value, f),
        }
    }

    fn constant(&self, constant: Constant, ty: Type, f: &mut Formatter<'_>) -> fmt::Result {
        let body = self.body;
        match constant {
            Constant::Bits(bits) => scalar(ty, &[bits]).fmt(f),
            Constant::WideBits(words) => scalar(ty, &body[words]).fmt(f),
            Constant::Zero => f.write_str(if ty == Type::Token { "none" } else { "zeroinitializer" }),
            Constant::Undef => f.write_str("undef"),
            Constant::Poison => f.write_str("poison"),
            Constant::Address { symbol, offset: 0 } => self.names.symbol(body[symbol]).fmt(f),
            Constant::Address { symbol, offset } => {
                write!(f, "getelementptr (i8, ptr {}, i64 {offset})", self.names.symbol(body[symbol]))
            }
            Constant::BlockAddress { function, block } => {
                let (function, block) =
                    (self.names.symbol(body[function]), self.names.foreign_block(body[function], block));
                write!(f, "blockaddress({function}, %{block})")
            }
            Constant::Aggregate(members) => self.aggregate(ty, &body[members], f),
            Constant::Data(bytes) => self.data(ty, &body[bytes], f),
            Constant::Metadata(text) if text.is_empty() => f.write_str("!{}"),
            Constant::Metadata(text) => write!(f, "!{}", quoted(&body[text])),
        }
    }

    fn aggregate(&self, ty: Type, members: &[Value], f: &mut Formatter<'_>) -> fmt::Result {
        let list = separated(members.iter().map(|&member| self.member(ty, member)));
        let Type::Aggregate(id) = ty else {
            let is_same =
                |&a: &Value, &b: &Value| a == b || self.body.bits(a).is_some_and(|a| Some(a) == self.body.bits(b));
            return match members {
                [first, rest @ ..] if !rest.is_empty() && rest.iter().all(|lane| is_same(first, lane)) => {
                    write!(f, "splat ({})", self.typed(*first))
                }
                _ => write!(f, "<{list}>"),
            };
        };
        match self.types.types[id].shape {
            _ if members.is_empty() => f.write_str("zeroinitializer"),
            Shape::Array { .. } => write!(f, "[{list}]"),
            Shape::Struct { packed: false, .. } => write!(f, "{{ {list} }}"),
            Shape::Struct { packed: true, .. } => write!(f, "<{{ {list} }}>"),
        }
    }

    /// A member of a constant, in the wrapper that its type has in `aggregate`, if any.
    fn member(&self, aggregate: Type, member: Value) -> impl Display {
        fmt::from_fn(move |f| {
            let (ty, typed) = (self.body.ty(member), self.typed(member));
            if !self.types.types.needs_wrapper(aggregate, ty) {
                return typed.fmt(f);
            }
            let packed = format!("<{{ {} }}>", self.types.ty(ty));
            write!(f, "{{ [0 x i64], {packed} }} {{ [0 x i64] zeroinitializer, {packed} <{{ {typed} }}> }}")
        })
    }

    fn data(&self, ty: Type, bytes: &[u8], f: &mut Formatter<'_>) -> fmt::Result {
        let element = self.types.types.member(ty, 0).map_or(Type::I8, |(element, _)| element);
        let size @ 2.. = element.bits() as usize / 8 else { return write!(f, "c{}", quoted(bytes)) };
        let number = |bytes: &[u8]| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            fmt::from_fn(move |f| write!(f, "{} {}", self.types.ty(element), scalar(element, &[bits])))
        };
        write!(f, "[{}]", separated(bytes.chunks(size).map(number)))
    }
}

/// An integer, float or pointer, from its words, low one first.
fn scalar(ty: Type, words: &[u64]) -> impl Display {
    let word = |index: usize| words.get(index).copied().unwrap_or(0);
    let (low, high) = (word(0), word(1));
    fmt::from_fn(move |f| match ty {
        Type::I1 => write!(f, "{}", low != 0),
        Type::Int(width @ 2..=128) => {
            write!(f, "{}", ((i128::from(high) << 64 | i128::from(low)) << (128 - width)) >> (128 - width))
        }
        Type::Ptr if low == 0 => f.write_str("null"),
        Type::Ptr => write!(f, "inttoptr (i64 {} to ptr)", low as i64),
        Type::Float(FloatKind::Half) => write!(f, "0xH{low:04X}"),
        Type::Float(FloatKind::BFloat) => write!(f, "0xR{low:04X}"),
        Type::Float(FloatKind::Single) => double(widen(low as u32), f),
        Type::Float(FloatKind::Double) => double(f64::from_bits(low), f),
        Type::Float(FloatKind::X87) => write!(f, "0xK{high:04X}{low:016X}"),
        Type::Float(FloatKind::Quad) => write!(f, "0xL{low:016X}{high:016X}"),
        _ if words.len() <= 1 => write!(f, "{low}"),
        _ => {
            f.write_str("u0x")?;
            words.iter().rev().try_for_each(|word| write!(f, "{word:016X}"))
        }
    })
}

/// A `float` is written as the `double` of the same value. The processor would make a signalling NaN quiet.
fn widen(bits: u32) -> f64 {
    match f32::from_bits(bits) {
        nan if nan.is_nan() => {
            let bits = u64::from(bits);
            f64::from_bits((bits >> 31) << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
        }
        number => number.into(),
    }
}

/// The shortest decimal that reads back exactly. LLVM needs a point in it.
fn double(number: f64, f: &mut Formatter<'_>) -> fmt::Result {
    if !number.is_finite() {
        return write!(f, "0x{:016X}", number.to_bits());
    }
    let decimal = format!("{number:?}");
    if decimal.contains('.') { f.write_str(&decimal) } else { f.write_str(&decimal.replace('e', ".0e")) }
}
