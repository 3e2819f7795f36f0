//! Edits of a body that several passes need and that [`hotlink_ir::rewrite`] does not cover.

use cranelift_entity::{EntityRef, SecondaryMap};
use hotlink_ir::{
    BinaryOp, Block, Body, Builder, CastOp, Constant, Flags, Function, Intrinsic, Node, Op, Type, Value, cfg,
};
use rustc_hash::FxHashMap;

/// Every instruction, block by block.
pub(crate) fn instructions(body: &Body) -> impl Iterator<Item = Value> {
    body.blocks().flat_map(|block| body[block].iter().copied())
}

/// The function's parameters.
pub(crate) fn params(body: &Body) -> impl Iterator<Item = Value> {
    body.values().take_while(|&value| matches!(body[value].op, Op::Param(_)))
}

/// How many times instructions use each value.
pub(crate) fn count_uses(body: &Body) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::with_capacity(body.values().len());
    for instruction in instructions(body) {
        body.for_each_operand(instruction, |operand| uses[operand] += 1);
    }
    uses
}

/// Takes the instructions that `keep` refuses out of `block`.
pub(crate) fn retain(body: &mut Body, block: Block, mut keep: impl FnMut(&mut Body, Value) -> bool) {
    let mut instructions = std::mem::take(&mut body[block]);
    instructions.retain(|&value| keep(body, value));
    body[block] = instructions;
}

/// Runs `build` at the end of a finished block, where what a phi takes from that block has to be computed.
pub(crate) fn before_terminator<T>(
    builder: &mut Builder<'_>,
    block: Block,
    build: impl FnOnce(&mut Builder<'_>) -> T,
) -> T {
    let terminator = builder.body[block].pop();
    let resume = builder.block.replace(block);
    let built = build(builder);
    builder.body[block].extend(terminator);
    builder.block = resume;
    built
}

/// Replaces what `phis` take from each predecessor by what `map` builds for it at that block's end.
pub(crate) fn map_incoming(
    builder: &mut Builder<'_>,
    phis: &[Value],
    mut map: impl FnMut(&mut Builder<'_>, Value, Block) -> Value,
) {
    // Two edges from one block must carry the same value.
    let mut built = FxHashMap::default();
    for &phi in phis {
        let Op::Phi { values, blocks } = builder.body.op(phi) else { continue };
        for entry in 0..values.len() {
            let (value, from) = (builder.body[values][entry], builder.body[blocks][entry]);
            let known = built.get(&(phi, from)).copied();
            let mapped = known.unwrap_or_else(|| before_terminator(builder, from, |builder| map(builder, value, from)));
            if mapped != value {
                built.insert((phi, from), mapped);
                builder.body[values][entry] = mapped;
            }
        }
    }
}

/// Gives each `invoke` that `wanted` accepts a new normal destination, which only branches to the old one. That
/// makes a place for code that must follow the call, and that phis can take the call's result from.
pub(crate) fn split_normal_edges(body: &mut Body, mut wanted: impl FnMut(&Body, Value) -> bool) {
    let mut detours = vec![None; body.blocks().len()];
    let mut destinations = Vec::new();
    for block in body.blocks() {
        let Some(invoke) = body.terminator(block) else { continue };
        if let Op::Invoke { call, normal, unwind } = body.op(invoke)
            && wanted(body, invoke)
        {
            let detour = body.add_block();
            body.inherit_heat(detour, block);
            body[detour] = vec![body.add_leaf(Op::Br(normal), Type::Void)];
            body[invoke].op = Op::Invoke { call, normal: detour, unwind };
            detours[block.index()] = Some(detour);
            destinations.push(normal);
        }
    }
    destinations.sort_unstable();
    destinations.dedup();
    for destination in destinations {
        cfg::edit_incoming(body, destination, |from| detours[from.index()].or(Some(from)));
    }
}

/// The `landingpad` that a block starts with.
pub(crate) fn landing_pad(body: &Body, block: Block) -> Option<Value> {
    body[block].get(body.phis(block).len()).copied().filter(|&first| matches!(body[first].op, Op::LandingPad { .. }))
}

/// The operation of a phi with these entries.
pub(crate) fn phi_op(body: &mut Body, incoming: &[(Value, Block)]) -> Op {
    let values = body.list(incoming.iter().map(|&(value, _)| value));
    let blocks = body.list(incoming.iter().map(|&(_, block)| block));
    Op::Phi { values, blocks }
}

/// The entries of a phi; none for any other value.
pub(crate) fn phi_entries(body: &Body, phi: Value) -> Vec<(Value, Block)> {
    let Op::Phi { values, blocks } = body.op(phi) else { return Vec::new() };
    body[values].iter().copied().zip(body[blocks].iter().copied()).collect()
}

/// Gives a phi an entry for a new edge.
pub(crate) fn add_incoming(body: &mut Body, phi: Value, value: Value, from: Block) {
    let mut entries = phi_entries(body, phi);
    entries.push((value, from));
    body[phi].op = phi_op(body, &entries);
}

/// Tells the phis that the edges which leave `block` will leave `new` instead, or are about to go if that is `None`.
pub(crate) fn move_edges(body: &mut Body, block: Block, new: Option<Block>) {
    let mut successors = Vec::new();
    body.for_each_successor(block, |successor| successors.push(successor));
    successors.sort_unstable();
    successors.dedup();
    for successor in successors {
        cfg::edit_incoming(body, successor, |from| if from == block { new } else { Some(from) });
    }
}

/// Appends a `memcpy` of a known size.
pub(crate) fn copy_memory(builder: &mut Builder<'_>, to: Value, from: Value, size: u64, volatile: bool) {
    let args = [to, from, builder.bits(Type::I64, size), builder.bits(Type::I1, volatile.into())];
    builder.intrinsic(Intrinsic::Memcpy, &args, Type::Void);
}

/// Rounds an address up to a multiple of `align`, a power of two.
pub(crate) fn align_up(builder: &mut Builder<'_>, address: Value, align: u64) -> Value {
    let number = builder.cast(CastOp::PtrToInt, address, Type::I64);
    let zero = builder.zero(Type::I64);
    let negated = builder.binary(BinaryOp::Sub, zero, number);
    let padding = builder.binary_with(BinaryOp::And, negated, align as i64 - 1);
    builder.index(address, padding, 1)
}

/// Whether an instruction is a lifetime marker, and then its pointer and whether it starts the lifetime.
pub(crate) fn lifetime_marker(body: &Body, value: Value) -> Option<(Value, bool)> {
    let Op::Intrinsic { id: id @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), args } = body.op(value) else {
        return None;
    };
    Some((*body[args].last()?, id == Intrinsic::LifetimeStart))
}

/// Makes `pointer`, which is pending, the function's only parameter. What still uses an old one gets poison. Gives
/// the new number of what was the first value.
pub(crate) fn replace_parameters(function: &mut Function, pointer: Value) -> Value {
    let body = &mut function.body;
    for value in body.values() {
        if matches!(body[value].op, Op::Param(_)) {
            body.set_op(value, Op::Const(Constant::Poison));
        }
    }
    body.resolve_aliases();
    // Parameters are a body's first values, so the one that is there moves.
    let (first, moved) = (Value::param(0), body.add(body[Value::param(0)]));
    let renamed = |value: Value| if value == first { moved } else { value };
    for block in body.blocks() {
        body[block].iter_mut().for_each(|value| *value = renamed(*value));
    }
    body.debug.iter_mut().for_each(|debug| debug.map_values(|value| Some(renamed(value))));
    function.personality = function.personality.map(renamed);
    body.replace(first, moved);
    body.resolve_aliases();
    body[first] = Node { op: Op::Param(0), ty: Type::Ptr, flags: Flags::empty(), line: 0 };
    body.replace(pointer, first);
    body.resolve_aliases();
    moved
}
