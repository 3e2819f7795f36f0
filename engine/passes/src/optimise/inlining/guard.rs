//! Splits a call in two: one to inline, and the original, for when the reason to inline does not hold.

use hotlink_ir::{
    BinaryOp, Body, Builder, Call, Flags, IntPredicate, Node, Op, Result, Rewritten, Symbol, Type, Types, Value,
    rewrite,
};
use rustc_hash::FxHashMap;

use crate::inline::landing_pads::make_private;

/// What must be true for an inlined copy to stand in for a call.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    /// The function that an indirect call must be going to.
    pub(super) pointer: Option<Symbol>,
    /// Whether the first word of [`Symbol::State`] must still be zero.
    pub(super) is_replaceable: bool,
}

/// Puts each call behind its guard, if that checks anything. Gives the new call to inline for each such old one.
pub(super) fn split(
    body: &mut Body,
    types: &Types,
    guards: impl Iterator<Item = (Value, Guard)>,
) -> Result<FxHashMap<Value, Value>> {
    let guards: FxHashMap<Value, Guard> = guards.filter(|(_, it)| it.pointer.is_some() || it.is_replaceable).collect();
    let mut guarded = FxHashMap::default();
    if guards.is_empty() {
        return Ok(guarded);
    }
    make_private(body, |invoke| guards.contains_key(&invoke));
    rewrite(body, types, |builder, site| {
        let Some((&guard, call)) = guards.get(&site).zip(builder.body.op(site).call()) else {
            return Ok(Rewritten::Keep);
        };
        let (direct, outcome) = split_call(builder, site, call, guard);
        guarded.insert(site, direct);
        Ok(outcome)
    })?;
    Ok(guarded)
}

fn split_call(builder: &mut Builder<'_>, site: Value, call: Call, guard: Guard) -> (Value, Rewritten) {
    let Node { op, ty, flags, .. } = builder.body[site];
    let expected = guard.pointer.map(|symbol| builder.address(symbol));
    let is_expected = expected.map(|expected| builder.icmp(IntPredicate::Eq, call.callee, expected));
    let is_current = guard.is_replaceable.then(|| is_current(builder));
    let checks = is_expected.into_iter().chain(is_current);
    let condition =
        checks.reduce(|a, b| builder.binary(BinaryOp::And, a, b)).unwrap_or_else(|| builder.bits(Type::I1, 1));
    let [then, otherwise, after] = [(); 3].map(|()| builder.body.add_block());
    builder.push_with(Op::CondBr { condition, then, otherwise }, Type::Void, Flags::LIKELY);
    builder.body.mark_cold(otherwise);

    // Only a frame that has missed a replacement makes this call, so it should cost the other way no register.
    let is_aside = guard.pointer.is_none() && matches!(op, Op::Call(_));
    let real = flags | Flags::NO_INLINE | if is_aside { Flags::ASIDE } else { Flags::empty() };
    let ways = [(then, expected.unwrap_or(call.callee), flags), (otherwise, call.callee, real)];
    let results = ways.map(|(block, callee, flags)| {
        builder.switch_to(block);
        let args = builder.body[call.args].to_vec();
        let call = Call { callee, args: builder.body.list(args), ..call };
        if let Op::Invoke { unwind, .. } = op {
            return (builder.push_with(Op::Invoke { call, normal: after, unwind }, ty, flags), block);
        }
        let result = builder.push_with(Op::Call(call), ty, flags);
        builder.br(after);
        (result, block)
    });
    builder.switch_to(after);
    let outcome = if ty == Type::Void { Rewritten::Remove } else { Rewritten::Replace(builder.phi(ty, &results)) };
    if let Op::Invoke { normal, .. } = op {
        builder.br(normal);
    }
    (results[0].0, outcome)
}

/// The load is volatile so that it stays in its loop.
fn is_current(builder: &mut Builder<'_>) -> Value {
    let address = builder.address(Symbol::State);
    let load = Op::Load { address, align: builder.types.align_of(Type::I32), ordering: None };
    let word = builder.push_with(load, Type::I32, Flags::VOLATILE);
    builder.icmp_with(IntPredicate::Eq, word, 0)
}
