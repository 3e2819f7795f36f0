//! The intrinsics that speak to the optimiser, and that other passes must not lose or answer too early.

use hotlink_ir::{Body, Flags, FloatKind, Function, Intrinsic, Op, Result, Type, Value};

use super::evaluate::{Known, evaluate};
use super::graph;
use crate::Context;
use crate::edit::retain;

/// How far from a branch its `llvm.expect` may be.
const MAX_DEPTH: u32 = 5;

/// Moves what `llvm.expect` says to the branches that depend on it. `combine` then drops the intrinsic.
pub(super) fn apply_expectations(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    for block in body.blocks() {
        if let (Op::CondBr { condition, .. }, Some(branch)) = (graph::exit(body, block), body.terminator(block))
            && let Some(Known::Bits(outcome)) = expected(body, context, condition, MAX_DEPTH)
        {
            body[branch].flags = if outcome == 0 { Flags::UNLIKELY } else { Flags::LIKELY };
        }
    }
    Ok(())
}

fn expected(body: &Body, context: &Context<'_>, value: Value, depth: u32) -> Option<Known> {
    let is_sure = |probability: Value| {
        body.ty(probability) == Type::Float(FloatKind::Double)
            && body.bits(probability).is_some_and(|bits| f64::from_bits(bits) >= 0.95)
    };
    match body.op(value) {
        Op::Const(_) => Known::of(body, value),
        Op::Intrinsic { id, args } => match (id, &body[args]) {
            (Intrinsic::Expect, &[_, likely]) => Known::of(body, likely),
            (Intrinsic::ExpectWithProbability, &[_, likely, odds]) if is_sure(odds) => Known::of(body, likely),
            _ => None,
        },
        _ => {
            let depth = depth.checked_sub(1)?;
            evaluate(body, context, value, |operand| expected(body, context, operand, depth))
        }
    }
}

/// Answers no to each `llvm.is.constant` that is left. After this, no more inlining can change the answer.
pub(super) fn answer_questions(function: &mut Function, _: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    for block in body.blocks() {
        retain(body, block, |body, value| {
            let Op::Intrinsic { id: Intrinsic::IsConstant, args } = body.op(value) else { return true };
            let answer = Known::Bits(body.bits(body[args][0]).is_some().into()).to_value(body, Type::I1);
            body.replace(value, answer);
            false
        });
    }
    body.resolve_aliases();
    Ok(())
}
