//! Small questions about values, and ways to make them, that several lowerings need.

use hotlink_ir::{Body, Builder, Constant, Op, Result, Type, Value};

/// Whether a value is `undef` or `poison`.
pub(super) fn is_undefined(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Const(Constant::Undef | Constant::Poison))
}

/// A scalar constant with these bits, or a vector with them in every lane.
pub(super) fn constant(builder: &mut Builder<'_>, ty: Type, bits: u128) -> Value {
    builder.words(ty, &[bits as u64, (bits >> 64) as u64])
}

/// The struct of type `ty` with these members.
pub(super) fn structure(builder: &mut Builder<'_>, ty: Type, members: &[Value]) -> Value {
    let empty = builder.poison(ty);
    (0..).zip(members).fold(empty, |partial, (index, &member)| builder.insert_value(partial, member, &[index]))
}

/// An integer, or a vector of them, of twice the width: what holds any product of two of `ty`.
pub(super) fn twice_as_wide(ty: Type) -> Result<Type> {
    let lane = Type::int(2 * u64::from(ty.scalar().bits()))?;
    ty.lanes().map_or(Ok(lane), |lanes| Type::vector(lane, lanes.into()))
}

/// Replaces each operand of `user` by what `build` makes of it, in the builder's place.
pub(super) fn rebuild_operands(
    builder: &mut Builder<'_>,
    user: Value,
    mut build: impl FnMut(&mut Builder<'_>, Value) -> Value,
) {
    let (types, block, line) = (builder.types, builder.block, builder.line);
    builder.body.map_operands(user, |body, operand| build(&mut Builder { body, types, block, line }, operand));
}
