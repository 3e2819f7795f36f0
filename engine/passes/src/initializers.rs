//! Reads a scalar out of a constant variable's initialiser, so that a load of it can be folded.

use hotlink_ir::{Body, Builder, Constant, Initializer, Op, Shape, Symbol, Type, Types, Value};

/// The `ty` that starts `offset` bytes into a verified initialiser, as a constant of the builder's body. `symbols`
/// translates a symbol of the initialiser into one of that body.
///
/// `None` unless it is a number of at most 64 bits, or a pointer that is a symbol's address plus a constant.
pub fn read_constant(
    builder: &mut Builder<'_>,
    initializer: &Initializer,
    offset: u64,
    ty: Type,
    symbols: impl FnOnce(Symbol) -> Option<Symbol>,
) -> Option<Value> {
    let (Initializer { body, root }, types) = (initializer, builder.types);
    let size = types.store_size(ty);
    let is_word = ty.lanes().is_none() && matches!(ty.bits(), 8 | 16 | 32 | 64);
    if !is_word || offset.checked_add(size)? > types.store_size(body.ty(*root)) {
        return None;
    }
    if let (Some((leaf, 0)), Type::Ptr) = (leaf_at(body, types, *root, offset), ty)
        && let Op::Const(Constant::Address { symbol, offset }) = body.op(leaf)
    {
        let address = builder.address(symbols(body[symbol])?);
        return Some(builder.offset(address, offset));
    }
    let bits = (offset..offset + size).rev().try_fold(0, |bits, at| Some(bits << 8 | byte_at(body, types, *root, at)?));
    Some(builder.bits(ty, bits?))
}

fn byte_at(body: &Body, types: &Types, root: Value, offset: u64) -> Option<u64> {
    let Some((leaf, offset)) = leaf_at(body, types, root, offset) else { return Some(0) };
    match body.op(leaf) {
        Op::Const(Constant::Zero | Constant::Undef | Constant::Poison) => Some(0),
        Op::Const(Constant::Bits(bits)) => Some(bits.to_le_bytes().get(offset as usize).copied().unwrap_or(0).into()),
        Op::Const(Constant::Data(bytes)) => body[bytes].get(offset as usize).map(|&byte| byte.into()),
        _ => None,
    }
}

/// The innermost constant that has the byte at `offset`, and how far into it that is; `None` in padding.
fn leaf_at(body: &Body, types: &Types, mut constant: Value, mut offset: u64) -> Option<(Value, u64)> {
    while let (Op::Const(Constant::Aggregate(members)), ty @ Type::Aggregate(id)) =
        (body.op(constant), body.ty(constant))
    {
        let index = match types[id].shape {
            Shape::Array { element, .. } => offset.checked_div(types.size_of(element))?,
            Shape::Struct { .. } => types[id].offsets.partition_point(|&start| start <= offset).checked_sub(1)? as u64,
        };
        let (member, start) = types.member(ty, index)?;
        (constant, offset) = (*body[members].get(index as usize)?, offset - start);
        (offset < types.store_size(member)).then_some(())?;
    }
    Some((constant, offset))
}
