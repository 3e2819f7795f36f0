//! Computes C's `sqrt` with the processor's instruction, and calls the library only where it has to set `errno`.
//!
//! LLVM does this in its back end, so optimised input has the call too.

use hotlink_ir::{
    Body, Builder, Flags, FloatPredicate, Function, FunctionFlags, Intrinsic, Op, Result, Rewritten, Type, Value,
    rewrite,
};

use crate::Context;
use crate::edit::instructions;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let forbidding = FunctionFlags::NO_BUILTINS | FunctionFlags::STRICT_FP | FunctionFlags::MIN_SIZE;
    let body = &mut function.body;
    if function.attributes.flags.intersects(forbidding)
        || !instructions(body).any(|value| radicand(body, context, value).is_some())
    {
        return Ok(());
    }
    rewrite(body, context.types, |builder, value| {
        let radicand = radicand(builder.body, context, value);
        Ok(radicand.map_or(Rewritten::Keep, |radicand| Rewritten::Replace(expand(builder, value, radicand))))
    })
}

/// The argument, if `value` calls `sqrt` or `sqrtf`.
fn radicand(body: &Body, context: &Context<'_>, value: Value) -> Option<Value> {
    let Op::Call(call) = body.op(value) else { return None };
    let &[argument] = &body[call.args] else { return None };
    let name = match (body.ty(argument), body.ty(value)) {
        (Type::F64, Type::F64) => "sqrt",
        (Type::F32, Type::F32) => "sqrtf",
        _ => return None,
    };
    let is_builtin = !body[value].flags.intersects(Flags::NO_BUILTIN | Flags::MUST_TAIL);
    (is_builtin && context.symbols.is_library_function(body.symbol_at(call.callee)?, name)).then_some(argument)
}

fn expand(builder: &mut Builder<'_>, call: Value, radicand: Value) -> Value {
    let (original, ty) = (builder.body[call], builder.ty(call));
    let [quick, slow, after] = [(); 3].map(|()| builder.body.add_block());
    let zero = builder.zero(ty);
    let is_negative = builder.fcmp(FloatPredicate::Olt, radicand, zero);
    let branch = builder.cond_br(is_negative, slow, quick);
    builder.body[branch].flags = Flags::UNLIKELY;
    builder.switch_to(quick);
    let root = builder.intrinsic(Intrinsic::Sqrt, &[radicand], ty);
    builder.br(after);
    builder.switch_to(slow);
    builder.body.set_heat(slow, Some(0));
    let called = builder.push_with(original.op, ty, original.flags | Flags::NO_BUILTIN);
    builder.br(after);
    builder.switch_to(after);
    builder.phi(ty, &[(root, quick), (called, slow)])
}
