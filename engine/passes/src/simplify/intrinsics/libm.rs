//! Mathematical intrinsics as calls of libm, which has one function for each format of 32 bits or more. The 16-bit
//! formats compute in `float`.

use hotlink_ir::{Align, Architecture, Builder, CastOp, FloatKind, Intrinsic, Type, Value};
use smallvec::SmallVec;

use super::integers;
use crate::simplify::values::structure;

/// A function's names for `float`, `double`, `long double` and `_Float128`.
type Names = [&'static str; 4];

macro_rules! names {
    ($name:literal) => {
        [concat!($name, "f"), $name, concat!($name, "l"), concat!($name, "f128")]
    };
}

macro_rules! functions {
    ($($id:pat => $name:literal),* $(,)?) => {
        fn names(id: Intrinsic) -> Option<Names> {
            use Intrinsic::*;
            match id {
                $($id => Some(names!($name)),)*
                _ => None,
            }
        }
    };
}

functions! {
    Sqrt => "sqrt", Fma => "fma", Pow => "pow", Ldexp => "ldexp", Frexp => "frexp", Modf => "modf",
    Floor => "floor", Ceil => "ceil", Trunc => "trunc", Round => "round", RoundEven => "roundeven",
    Rint => "rint", NearbyInt => "nearbyint", LRound | LLRound => "llround", LRint | LLRint => "llrint",
    Sin => "sin", Cos => "cos", Tan => "tan", SinCos => "sincos", SinH => "sinh", CosH => "cosh", TanH => "tanh",
    ASin => "asin", ACos => "acos", ATan => "atan", ATan2 => "atan2",
    Exp => "exp", Exp2 => "exp2", Exp10 => "exp10", Log => "log", Log2 => "log2", Log10 => "log10",
}

/// Calls the function for an intrinsic, if there is one.
pub(in crate::simplify) fn call(
    builder: &mut Builder<'_>,
    architecture: Architecture,
    id: Intrinsic,
    args: &[Value],
    ty: Type,
) -> Option<Value> {
    use Intrinsic::*;
    let &first = args.first()?;
    let half = Type::Float(FloatKind::Half);
    match (id, builder.ty(first)) {
        (ConvertFromFp16, Type::I16) => {
            let float = builder.cast(CastOp::Bitcast, first, half);
            Some(builder.cast(CastOp::FpExt, float, ty))
        }
        (ConvertToFp16, Type::Float(_)) => {
            let float = builder.cast(CastOp::FpTrunc, first, half);
            Some(builder.cast(CastOp::Bitcast, float, Type::I16))
        }
        (PowI, Type::Float(kind)) => {
            let name = match kind {
                FloatKind::Half | FloatKind::BFloat | FloatKind::Single => "__powisf2",
                FloatKind::Double => "__powidf2",
                FloatKind::X87 => "__powixf2",
                FloatKind::Quad => "__powitf2",
            };
            Some(with_float_result(builder, name, args))
        }
        (_, Type::Float(kind)) => {
            let name = pick(names(id)?, kind, architecture);
            match id {
                Frexp | Modf | SinCos => with_two_results(builder, name, id, first, ty),
                LRound | LLRound | LRint | LLRint => {
                    let float = argument(builder, first);
                    let rounded = builder.call_library(name, &[float], Type::I64);
                    Some(builder.resize(rounded, ty, true))
                }
                _ => Some(with_float_result(builder, name, args)),
            }
        }
        _ => None,
    }
}

/// `frem`, unless it is of vectors.
pub(super) fn remainder(builder: &mut Builder<'_>, architecture: Architecture, a: Value, b: Value) -> Option<Value> {
    let Type::Float(kind) = builder.ty(a) else { return None };
    Some(with_float_result(builder, pick(names!("fmod"), kind, architecture), &[a, b]))
}

fn pick([float, double, long_double, float128]: Names, kind: FloatKind, architecture: Architecture) -> &'static str {
    match (kind, architecture) {
        (FloatKind::Half | FloatKind::BFloat | FloatKind::Single, _) => float,
        (FloatKind::Double, _) => double,
        (FloatKind::X87, _) | (FloatKind::Quad, Architecture::Aarch64) => long_double,
        (FloatKind::Quad, Architecture::X86_64) => float128,
    }
}

/// An operand as C takes it: a float of at least 32 bits, or an exponent as the nearest `int`.
fn argument(builder: &mut Builder<'_>, operand: Value) -> Value {
    match builder.ty(operand) {
        Type::Float(FloatKind::Half | FloatKind::BFloat) => builder.cast(CastOp::FpExt, operand, Type::F32),
        Type::Int(width) => {
            let operand = if width > 32 { integers::clamp(builder, operand, 32, true) } else { operand };
            builder.resize(operand, Type::I32, true)
        }
        _ => operand,
    }
}

/// A result of C, in the type that the intrinsic has for it.
fn result(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    match ty {
        Type::Float(FloatKind::Half | FloatKind::BFloat) => builder.cast(CastOp::FpTrunc, value, ty),
        Type::Int(_) => builder.resize(value, ty, true),
        _ => value,
    }
}

/// Calls a function whose result has the type of its first argument.
fn with_float_result(builder: &mut Builder<'_>, name: &'static str, args: &[Value]) -> Value {
    let converted: SmallVec<[Value; 3]> = args.iter().map(|&operand| argument(builder, operand)).collect();
    let returned = builder.call_library(name, &converted, builder.ty(converted[0]));
    result(builder, returned, builder.ty(args[0]))
}

/// Calls a function that stores its second result, or for `sincos` both, through a pointer.
fn with_two_results(builder: &mut Builder<'_>, name: &'static str, id: Intrinsic, a: Value, ty: Type) -> Option<Value> {
    let members = [builder.types.member(ty, 0)?.0, builder.types.member(ty, 1)?.0];
    let (a, align) = (argument(builder, a), Align::covering(16));
    let (float, second) = (builder.ty(a), builder.temporary(16, align));
    let first = if id == Intrinsic::SinCos {
        let first = builder.temporary(16, align);
        builder.call_library(name, &[a, first, second], Type::Void);
        builder.load(float, first, align)
    } else {
        builder.call_library(name, &[a, second], float)
    };
    let second = builder.load(if id == Intrinsic::Frexp { Type::I32 } else { float }, second, align);
    let pair = [result(builder, first, members[0]), result(builder, second, members[1])];
    Some(structure(builder, ty, &pair))
}
