//! Steps that the vector instructions of both targets are made of, in ordinary operations.

use hotlink_ir::subset::TargetOp;
use hotlink_ir::{BinaryOp, Builder, CastOp, Error, IntPredicate, Intrinsic, Lane, Op, Result, Type, Value};

use super::site::Site;
use crate::simplify::lanes::{lane_count, merge_lanes};

/// How the lanes of integers are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub(super) fn right_shift(self) -> BinaryOp {
        if self == Self::Signed { BinaryOp::AShr } else { BinaryOp::LShr }
    }

    pub(super) fn resize(self, builder: &mut Builder<'_>, value: Value, to: Type) -> Value {
        builder.resize(value, to, self == Self::Signed)
    }
}

/// The width of a lane, if it is one that registers have.
pub(super) fn lane_bits(ty: Type) -> Result<u32> {
    match ty.scalar().bits() {
        bits @ (8 | 16 | 32 | 64) => Ok(bits),
        _ => Err(wrong_lanes()),
    }
}

/// As many integers as `ty` has lanes, each of `bits`.
pub(super) fn integers(ty: Type, bits: u32) -> Type {
    ty.with_lane(Lane::Int(bits as u16))
}

/// The bits of each lane, as an integer.
pub(super) fn as_integers(builder: &mut Builder<'_>, value: Value) -> Result<Value> {
    let ty = builder.ty(value);
    Ok(builder.cast(CastOp::Bitcast, value, integers(ty, lane_bits(ty)?)))
}

/// Whether the top bit of each lane is set.
pub(super) fn sign_bits(builder: &mut Builder<'_>, value: Value) -> Result<Value> {
    let value = as_integers(builder, value)?;
    Ok(builder.icmp_with(IntPredicate::Slt, value, 0))
}

/// An intrinsic whose result has the type of its first argument.
pub(super) fn apply<const N: usize>(builder: &mut Builder<'_>, id: Intrinsic, args: [Value; N]) -> Value {
    builder.intrinsic(id, &args, builder.ty(args[0]))
}

/// The even and the odd lanes of both arguments, one after the other.
pub(super) fn neighbours(site: &mut Site<'_, '_>) -> Result<[Value; 2]> {
    let [a, b] = site.args()?;
    let even = (0..lane_count(site.ty)).map(|lane| 2 * lane);
    Ok([merge_lanes(site.builder, a, b, even.clone())?, merge_lanes(site.builder, a, b, even.map(|lane| lane + 1))?])
}

/// `op` of each pair of neighbouring lanes.
pub(super) fn pairwise(site: &mut Site<'_, '_>, op: BinaryOp) -> Result<Value> {
    let [even, odd] = neighbours(site)?;
    Ok(site.builder.binary(op, even, odd))
}

/// The intrinsic `id` of each pair of neighbouring lanes.
pub(super) fn pairwise_intrinsic(site: &mut Site<'_, '_>, id: Intrinsic) -> Result<Value> {
    let pairs = neighbours(site)?;
    Ok(apply(site.builder, id, pairs))
}

/// The even and the odd lanes of a vector, each extended to twice the width. No lane has to move.
fn split_pairs(builder: &mut Builder<'_>, value: Value, sign: Sign) -> Result<[Value; 2]> {
    let ty = builder.ty(value);
    let bits = lane_bits(ty)?;
    let pairs = Type::vector(Type::Int(2 * bits), (lane_count(ty) / 2).into())?;
    let pairs = builder.cast(CastOp::Bitcast, value, pairs);
    let raised = builder.binary_with(BinaryOp::Shl, pairs, bits.into());
    Ok([raised, pairs].map(|high| builder.binary_with(sign.right_shift(), high, bits.into())))
}

/// The sum of each pair of neighbouring lanes, in twice the width.
pub(super) fn add_pairs(builder: &mut Builder<'_>, value: Value, sign: Sign) -> Result<Value> {
    let [even, odd] = split_pairs(builder, value, sign)?;
    Ok(builder.binary(BinaryOp::Add, even, odd))
}

/// The products of the lanes, in twice the width.
pub(super) fn multiply_wide(site: &mut Site<'_, '_>, sign: Sign) -> Result<Value> {
    let args @ [first, _] = site.args()?;
    let ty = site.builder.ty(first);
    let wide = integers(ty, 2 * lane_bits(ty)?);
    let [a, b] = args.map(|arg| sign.resize(site.builder, arg, wide));
    Ok(site.builder.binary(BinaryOp::Mul, a, b))
}

/// The distance between the two arguments.
pub(super) fn distance(site: &mut Site<'_, '_>, sign: Sign) -> Result<Value> {
    use Intrinsic::{SMax, SMin, UMax, UMin};
    let args = site.args::<2>()?;
    let [max, min] =
        if sign == Sign::Signed { [SMax, SMin] } else { [UMax, UMin] }.map(|id| apply(site.builder, id, args));
    Ok(site.builder.binary(BinaryOp::Sub, max, min))
}

/// The intrinsic of the subset that does `op` on operands of this type.
pub(super) fn native(builder: &mut Builder<'_>, op: TargetOp, a: Value, b: Value) -> Result<Value> {
    let bits = builder.ty(a).scalar().bits();
    let row = TargetOp::ALL.iter().find(|&&(_, listed, operand, _)| listed == op && u32::from(operand) == bits);
    let named = row.and_then(|&(name, ..)| Some((name, TargetOp::named(name.as_bytes())?)));
    let Some((name, (.., result))) =
        named.filter(|(_, (_, operand, _))| [a, b].map(|arg| builder.ty(arg)) == [*operand; 2])
    else {
        return Err(wrong_lanes());
    };
    let (name, args) = (builder.body.list(name.bytes()), builder.body.list([a, b]));
    Ok(builder.push(Op::NamedIntrinsic { name, args }, result))
}

fn wrong_lanes() -> Error {
    Error::invalid("a target's intrinsic is called with lanes that its instruction cannot have")
}
