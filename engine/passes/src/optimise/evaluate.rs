//! Works out an operation on constants: integers of up to 64 bits, and addresses.
//!
//! What LLVM leaves undefined, such as a division by zero or too long a shift, is not evaluated. It then does what
//! the processor does, as it did before the function became hot.

use std::cmp::Ordering;

use hotlink_ir::{
    BinaryOp, Body, CastOp, Constant, FloatPredicate, IntPredicate, Intrinsic, Node, Op, SymbolId, Type, Value,
};

use crate::Context;

/// A constant that can be computed with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Known {
    Bits(u64),
    Address(SymbolId, i64),
}

impl Known {
    #[inline]
    pub(super) fn of(body: &Body, value: Value) -> Option<Self> {
        match body[value].op {
            Op::Const(Constant::Bits(bits)) => Some(Self::Bits(bits)),
            Op::Const(Constant::Address { symbol, offset }) => Some(Self::Address(symbol, offset)),
            _ => None,
        }
    }

    pub(super) fn bits(self) -> Option<u64> {
        match self {
            Self::Bits(bits) => Some(bits),
            Self::Address(..) => None,
        }
    }

    pub(super) fn to_value(self, body: &mut Body, ty: Type) -> Value {
        let constant = match self {
            Self::Bits(bits) => Constant::Bits(bits),
            Self::Address(symbol, offset) => Constant::Address { symbol, offset },
        };
        body.add_leaf(Op::Const(constant), ty)
    }

    fn plus(self, bytes: i64) -> Self {
        match self {
            Self::Bits(bits) => Self::Bits(bits.wrapping_add_signed(bytes)),
            Self::Address(symbol, offset) => Self::Address(symbol, offset.wrapping_add(bytes)),
        }
    }
}

/// Whether two values are one, or are equal constants.
pub(super) fn same(body: &Body, a: Value, b: Value) -> bool {
    a == b || (body.ty(a) == body.ty(b) && Known::of(body, a).is_some_and(|a| Some(a) == Known::of(body, b)))
}

pub(super) fn is_undefined(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Const(Constant::Undef | Constant::Poison))
}

/// The width of an integer or a pointer that fits a word.
#[inline]
pub(super) fn word_width(ty: Type) -> Option<u32> {
    match ty {
        Type::Int(width @ 1..=64) => Some(width),
        Type::Ptr => Some(64),
        _ => None,
    }
}

/// The lowest `width` bits, for a width from 1 to 64.
pub(super) fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

pub(super) fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// The value of an instruction, if what `known` says of its operands decides it.
#[inline]
pub(super) fn evaluate(
    body: &Body,
    context: &Context<'_>,
    value: Value,
    mut known: impl FnMut(Value) -> Option<Known>,
) -> Option<Known> {
    let Node { op, ty, .. } = body[value];
    let bits = match op {
        Op::Binary(op, a, b) => {
            let (width, a, b) = (word_width(ty)?, known(a), known(b));
            let absorbing = match op {
                BinaryOp::And | BinaryOp::Mul => Some(Known::Bits(0)),
                BinaryOp::Or => Some(Known::Bits(mask(width))),
                _ => None,
            };
            if absorbing.is_some() && (a == absorbing || b == absorbing) {
                return absorbing;
            }
            binary(op, a?.bits()?, b?.bits()?, width)?
        }
        Op::Cast(op, from) => cast(op, known(from)?.bits()?, body.ty(from), ty)?,
        Op::ICmp(predicate, a, b) => match (known(b)?, known(a)?) {
            (Known::Bits(right), Known::Bits(left)) => compare(predicate, left, right, word_width(body.ty(a))?).into(),
            (right, left) => compare_addresses(body, context, predicate, left, right)?.into(),
        },
        Op::FCmp(predicate, a, b) => {
            compare_floats(predicate, known(a)?.bits()?, known(b)?.bits()?, body.ty(a))?.into()
        }
        Op::Select { condition, then, otherwise } => {
            return if known(condition)?.bits()? == 0 { known(otherwise) } else { known(then) };
        }
        Op::Freeze(operand) => return known(operand),
        Op::Offset { base, bytes } => return Some(known(base)?.plus(bytes)),
        Op::Index { base, index, stride } => {
            let index = signed(known(index)?.bits()?, word_width(body.ty(index))?);
            return Some(known(base)?.plus(index.wrapping_mul(stride as i64)));
        }
        Op::Intrinsic { id, args } => {
            let (&first, width) = (body[args].first()?, word_width(ty)?);
            let mut argument = |index: usize| known(*body[args].get(index)?)?.bits();
            intrinsic(id, &mut argument, word_width(body.ty(first))?)? & mask(width)
        }
        Op::ExtractValue { aggregate, path } => {
            let Op::Intrinsic { id, args } = body.op(aggregate) else { return None };
            let &[a, b] = &body[args] else { return None };
            let (sum, overflows) = with_overflow(id, known(a)?.bits()?, known(b)?.bits()?, word_width(body.ty(a))?)?;
            if body[path] == [0] { sum } else { overflows.into() }
        }
        _ => return None,
    };
    Some(Known::Bits(bits))
}

pub(super) fn binary(op: BinaryOp, a: u64, b: u64, width: u32) -> Option<u64> {
    let (left, right) = (signed(a, width), signed(b, width));
    let shift = (b < width.into()).then_some(b);
    let divisor = (right != 0 && (right != -1 || a != 1 << (width - 1))).then_some(right);
    let bits = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::UDiv => a.checked_div(b)?,
        BinaryOp::URem => a.checked_rem(b)?,
        BinaryOp::SDiv => (left / divisor?) as u64,
        BinaryOp::SRem => (left % divisor?) as u64,
        BinaryOp::Shl => a << shift?,
        BinaryOp::LShr => a >> shift?,
        BinaryOp::AShr => (left >> shift?) as u64,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        _ => return None,
    };
    Some(bits & mask(width))
}

fn cast(op: CastOp, bits: u64, from: Type, to: Type) -> Option<u64> {
    let is_scalar = |ty: Type| ty.lanes().is_none();
    Some(match (op, to) {
        (CastOp::Bitcast, _) if is_scalar(to) => bits,
        (CastOp::ZExt, Type::Int(_)) => bits,
        (CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr, _) => bits & mask(word_width(to)?),
        (CastOp::SExt, _) => signed(bits, word_width(from)?) as u64 & mask(word_width(to)?),
        // These are exact, so the rounding mode does not matter.
        (CastOp::SiToFp, Type::F64) => f64::from(i32::try_from(signed(bits, word_width(from)?)).ok()?).to_bits(),
        (CastOp::UiToFp, Type::F64) => f64::from(u32::try_from(bits).ok()?).to_bits(),
        _ => return None,
    })
}

pub(super) fn compare(predicate: IntPredicate, a: u64, b: u64, width: u32) -> bool {
    holds(predicate, if predicate.is_signed() { signed(a, width).cmp(&signed(b, width)) } else { a.cmp(&b) })
}

/// Whether a comparison is true of operands in this order.
pub(super) fn holds(predicate: IntPredicate, order: Ordering) -> bool {
    use IntPredicate::*;
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
    }
}

fn compare_addresses(body: &Body, context: &Context<'_>, predicate: IntPredicate, a: Known, b: Known) -> Option<bool> {
    if !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne) {
        return None;
    }
    let equal = match (a, b) {
        (Known::Address(a, here), Known::Address(b, there)) if a == b => here == there,
        (Known::Address(symbol, 0..=0xffff_ffff), Known::Bits(0)) | (Known::Bits(0), Known::Address(symbol, 0)) => {
            context.symbols.identity(body[symbol]).map(|_| false)?
        }
        _ => return None,
    };
    Some(equal == (predicate == IntPredicate::Eq))
}

fn compare_floats(predicate: FloatPredicate, a: u64, b: u64, ty: Type) -> Option<bool> {
    let order = match ty {
        Type::F32 => f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32)),
        Type::F64 => f64::from_bits(a).partial_cmp(&f64::from_bits(b)),
        _ => return None,
    };
    let outcome = match order {
        Some(Ordering::Equal) => FloatPredicate::Oeq,
        Some(Ordering::Greater) => FloatPredicate::Ogt,
        Some(Ordering::Less) => FloatPredicate::Olt,
        None => FloatPredicate::Uno,
    };
    Some(predicate as u8 & outcome as u8 != 0)
}

/// An intrinsic whose first argument is an integer of `width` bits. The result may have stray high bits.
fn intrinsic(id: Intrinsic, argument: &mut dyn FnMut(usize) -> Option<u64>, width: u32) -> Option<u64> {
    use Intrinsic::*;
    let (a, unused) = (argument(0)?, 64 - width);
    Some(match id {
        Expect | ExpectWithProbability => a,
        IsConstant => 1,
        Abs => signed(a, width).unsigned_abs(),
        CtPop => a.count_ones().into(),
        Ctlz => (a.leading_zeros() - unused).into(),
        Cttz => a.trailing_zeros().min(width).into(),
        BSwap => a.swap_bytes() >> unused,
        BitReverse => a.reverse_bits() >> unused,
        UMin => a.min(argument(1)?),
        UMax => a.max(argument(1)?),
        SMin => signed(a, width).min(signed(argument(1)?, width)) as u64,
        SMax => signed(a, width).max(signed(argument(1)?, width)) as u64,
        UCmp => a.cmp(&argument(1)?) as u64,
        SCmp => signed(a, width).cmp(&signed(argument(1)?, width)) as u64,
        USubSat => a.saturating_sub(argument(1)?),
        UAddSat => a.saturating_add(argument(1)?).min(mask(width)),
        _ => return None,
    })
}

fn with_overflow(id: Intrinsic, a: u64, b: u64, width: u32) -> Option<(u64, bool)> {
    use Intrinsic::*;
    let is_signed = matches!(id, SAddWithOverflow | SSubWithOverflow | SMulWithOverflow);
    let widen = |bits| if is_signed { i128::from(signed(bits, width)) } else { i128::from(bits) };
    let exact = match id {
        SAddWithOverflow | UAddWithOverflow => widen(a) + widen(b),
        SSubWithOverflow | USubWithOverflow => widen(a) - widen(b),
        SMulWithOverflow | UMulWithOverflow => widen(a).checked_mul(widen(b))?,
        _ => return None,
    };
    let bits = exact as u64 & mask(width);
    Some((bits, widen(bits) != exact))
}
