//! Lowers arithmetic on `half`, `bfloat`, `x86_fp80` and `fp128`.
//!
//! Values of these types stay as they are where they are only moved: in loads, stores, calls and aggregates. What
//! only looks at their bits is done on integers. The rest goes, by format, to [`short`], [`x86_64`] or [`quad`].

mod quad;
mod short;
mod x86_64;

use hotlink_ir::{
    Architecture, BinaryOp, Builder, CastOp, Constant, Error, FloatKind, FloatPredicate, Function, Op, Result, Type,
    Value, rewrite, subset,
};

use self::x86_64::X87;
use super::float_format::Format;
use super::odd_phis::{self, Route};
use super::rules::Rules;
use super::values::constant;
use super::wide_conversions;
use crate::Context;

/// How many bits of a wide integer are converted: two more than any format's precision would do.
const KEPT_BITS: u32 = 126;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let has_x87 = || body.values().any(|value| body.ty(value) == Type::Float(FloatKind::X87));
    if context.architecture != Architecture::X86_64 && has_x87() {
        return Err(Error::unsupported("`x86_fp80` on a target other than x86-64"));
    }
    odd_phis::reroute(body, context.types, |ty| odd_kind(ty).map(|kind| Route::Bitcast(Type::Int(kind.bits()))));
    let mut lowering = Lowering::default();
    rewrite(body, context.types, |builder, value| lowering.exhaust(builder, value))
}

fn odd_kind(ty: Type) -> Option<FloatKind> {
    match ty {
        Type::Float(kind) if !subset::is_register(ty) => Some(kind),
        _ => None,
    }
}

#[derive(Default)]
struct Lowering {
    x87: X87,
}

impl Rules for Lowering {
    fn apply(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Option<Value>> {
        let ty = builder.ty(value);
        Ok(match (builder.body.op(value), odd_kind(ty)) {
            (Op::Cast(op, from), kind) if kind.or(odd_kind(builder.ty(from))).is_some() => {
                self.cast(builder, op, from, ty)
            }
            (Op::FCmp(predicate, a, b), _) => {
                odd_kind(builder.ty(a)).map(|kind| self.compare(builder, kind, predicate, a, b))
            }
            (Op::Binary(op, a, b), Some(FloatKind::X87)) => self.x87.arithmetic(builder, op, a, b),
            (Op::Binary(op, a, b), Some(FloatKind::Quad)) => quad::arithmetic(builder, op, a, b),
            (Op::Binary(op, a, b), Some(_)) => Some(short::arithmetic(builder, op, a, b)),
            (op, Some(kind)) => on_bits(builder, op, Format::new(kind), ty),
            _ => None,
        })
    }
}

/// The operations that treat a float as a string of bits.
fn on_bits(builder: &mut Builder<'_>, op: Op, format: Format, ty: Type) -> Option<Value> {
    let bits = match op {
        Op::FNeg(a) => {
            let bits = format.encode(builder, a);
            let sign = constant(builder, builder.ty(bits), format.sign_bit());
            builder.binary(BinaryOp::Xor, bits, sign)
        }
        Op::Select { condition, then, otherwise } => {
            let [then, otherwise] = [then, otherwise].map(|float| format.encode(builder, float));
            builder.select(condition, then, otherwise)
        }
        Op::Freeze(a) => {
            let bits = format.encode(builder, a);
            builder.push(Op::Freeze(bits), builder.ty(bits))
        }
        _ => return None,
    };
    Some(builder.cast(CastOp::Bitcast, bits, ty))
}

impl Lowering {
    fn cast(&mut self, builder: &mut Builder<'_>, op: CastOp, value: Value, to: Type) -> Option<Value> {
        let signed = matches!(op, CastOp::SiToFp | CastOp::FpToSi);
        Some(match (builder.ty(value), to) {
            _ if op == CastOp::Bitcast => return self.bitcast(builder, value, to),
            (Type::Float(from), Type::Float(to)) => self.change_format(builder, value, from, to)?,
            (Type::Int(_), Type::Float(kind)) => self.integer_to_float(builder, value, signed, kind),
            (Type::Float(kind), Type::Int(_)) => self.float_to_integer(builder, value, kind, signed, to),
            _ => return None,
        })
    }

    fn bitcast(&mut self, builder: &mut Builder<'_>, value: Value, to: Type) -> Option<Value> {
        let (from, integer) = (builder.ty(value), Type::Int(to.bits()));
        Some(match builder.body.op(value) {
            Op::Const(bits @ (Constant::Bits(_) | Constant::WideBits(_))) if to.lanes().is_none() => {
                builder.constant(bits, to)
            }
            Op::Cast(CastOp::Bitcast, original) if builder.ty(original) == to => original,
            _ if subset::has_boundary_cast(CastOp::Bitcast, from, to) => return None,
            _ if subset::is_register(integer) && from.lanes().or(to.lanes()).is_none() => {
                let bits = builder.cast(CastOp::Bitcast, value, integer);
                builder.cast(CastOp::Bitcast, bits, to)
            }
            _ if to.bits() == FloatKind::X87.bits() => self.x87.reinterpret(builder, value, to),
            _ => return None,
        })
    }

    fn change_format(&mut self, builder: &mut Builder<'_>, a: Value, from: FloatKind, to: FloatKind) -> Option<Value> {
        use FloatKind::{BFloat, Half, Quad};
        match (from, to) {
            (Half | BFloat, _) => Some(short::extend(builder, a, from, to)),
            (_, Half | BFloat) => Some(short::round(builder, a, from, to)),
            (Quad, _) | (_, Quad) => quad::change_format(builder, a, from, to),
            _ => self.x87.convert(builder, a, Type::Float(to)),
        }
    }

    fn integer_to_float(&mut self, builder: &mut Builder<'_>, integer: Value, signed: bool, kind: FloatKind) -> Value {
        let from = builder.ty(integer);
        if kind.bits() == 16 {
            return short::from_integer(builder, integer, signed, kind);
        }
        let Some(form) = IntegerForm::holding(from, signed) else {
            return wide_conversions::to_float(builder, integer, signed, KEPT_BITS, kind);
        };
        let integer = builder.resize(integer, form.ty(), signed);
        let name = match kind {
            FloatKind::Quad => Some(quad::from_integer_function(form)),
            _ => x86_64::from_integer_function(form),
        };
        match name {
            Some(name) => builder.call_library(name, &[integer], Type::Float(kind)),
            None => self.x87.load_integer(builder, integer),
        }
    }

    fn float_to_integer(
        &mut self,
        builder: &mut Builder<'_>,
        float: Value,
        kind: FloatKind,
        signed: bool,
        to: Type,
    ) -> Value {
        if kind.bits() == 16 {
            let float = builder.cast(CastOp::FpExt, float, Type::F32);
            return builder.cast(if signed { CastOp::FpToSi } else { CastOp::FpToUi }, float, to);
        }
        let Some(form) = IntegerForm::holding(to, signed) else {
            return wide_conversions::to_integer(builder, float, kind, signed, to);
        };
        let name = match kind {
            FloatKind::Quad => Some(quad::to_integer_function(form)),
            _ => x86_64::to_integer_function(form),
        };
        let integer = match name {
            Some(name) => builder.call_library(name, &[float], form.ty()),
            None => self.x87.truncate(builder, float),
        };
        builder.resize(integer, to, signed)
    }

    fn compare(
        &mut self,
        builder: &mut Builder<'_>,
        kind: FloatKind,
        predicate: FloatPredicate,
        a: Value,
        b: Value,
    ) -> Value {
        if kind.bits() == 16 {
            let [a, b] = [a, b].map(|float| builder.cast(CastOp::FpExt, float, Type::F32));
            return builder.fcmp(predicate, a, b);
        }
        let relation = match predicate {
            FloatPredicate::False => return builder.zero(Type::I1),
            FloatPredicate::Olt => return builder.fcmp(FloatPredicate::Ogt, b, a),
            FloatPredicate::Ole => return builder.fcmp(FloatPredicate::Oge, b, a),
            FloatPredicate::Oeq => Relation::Equal,
            FloatPredicate::One => Relation::Unequal,
            FloatPredicate::Ogt => Relation::Greater,
            FloatPredicate::Oge => Relation::GreaterOrEqual,
            FloatPredicate::Ord => Relation::Ordered,
            // Each bit of a predicate's number is an outcome, so the complement is its opposite.
            unordered => {
                let opposite = builder.fcmp(FloatPredicate::ALL[unordered as usize ^ 0b1111], a, b);
                return builder.binary_with(BinaryOp::Xor, opposite, 1);
            }
        };
        match kind {
            FloatKind::Quad => quad::compare(builder, relation, a, b),
            _ => self.x87.compare(builder, relation, a, b),
        }
    }
}

/// The comparisons that all others reduce to. None holds if an operand is a NaN.
#[derive(Clone, Copy)]
enum Relation {
    Equal,
    Unequal,
    Greater,
    GreaterOrEqual,
    Ordered,
}

/// The integers that `x86_fp80` and `fp128` convert to and from directly.
#[derive(Clone, Copy)]
enum IntegerForm {
    Signed64,
    Signed128,
    Unsigned128,
}

impl IntegerForm {
    /// The cheapest one that holds every value of an integer type.
    fn holding(ty: Type, signed: bool) -> Option<Self> {
        match ty.bits() + u32::from(!signed) {
            ..=64 => Some(Self::Signed64),
            65..=128 => Some(Self::Signed128),
            _ => (ty == Type::I128).then_some(Self::Unsigned128),
        }
    }

    fn ty(self) -> Type {
        match self {
            Self::Signed64 => Type::I64,
            Self::Signed128 | Self::Unsigned128 => Type::I128,
        }
    }
}
