//! Makes the ways in which an exception leaves a function explicit, so that a pass can act on them.

use hotlink_ir::{Body, Builder, Flags, List, Op, Result, Rewritten, Type, Types, Value, rewrite};

use crate::edit::{instructions, landing_pad};

/// The landing pads of a body.
pub(crate) fn landing_pads(body: &Body) -> impl Iterator<Item = Value> {
    body.blocks().filter_map(|block| landing_pad(body, block))
}

/// The type that a body's landing pads give and its `resume` takes, if it has either.
pub(crate) fn exception_type(body: &Body) -> Option<Type> {
    let resumed = body.blocks().filter_map(|block| match body.op(body.terminator(block)?) {
        Op::Resume(exception) => Some(exception),
        _ => None,
    });
    landing_pads(body).chain(resumed).next().map(|exception| body.ty(exception))
}

/// Turns each call that can unwind into an `invoke` of one new landing pad, of type `exception`, that resumes.
///
/// The pad has no clauses and is no cleanup. The caller must say which exceptions it and the other pads stop for.
pub(crate) fn resume_from_calls(body: &mut Body, types: &Types, exception: Type) -> Result<()> {
    if !instructions(body).any(|value| is_unwinding_call(body, value)) {
        return Ok(());
    }
    let mut pad = None;
    rewrite(body, types, |builder, value| {
        let Some(call) = builder.body.op(value).call().filter(|_| is_unwinding_call(builder.body, value)) else {
            return Ok(Rewritten::Keep);
        };
        let (normal, unwind) = (builder.body.add_block(), *pad.get_or_insert_with(|| builder.body.add_block()));
        builder.body[value].op = Op::Invoke { call, normal, unwind };
        builder.body[value].flags.remove(Flags::TAIL);
        builder.place(value);
        builder.switch_to(normal);
        Ok(Rewritten::Remove)
    })?;
    if let Some(pad) = pad {
        let mut builder = Builder::new(body, types);
        builder.switch_to(pad);
        let caught = builder.push(Op::LandingPad { clauses: List::EMPTY }, exception);
        builder.push(Op::Resume(caught), Type::Void);
    }
    Ok(())
}

/// A `musttail` call unwinds past no frame of this function's.
fn is_unwinding_call(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Call(_)) && !body[value].flags.intersects(Flags::NO_UNWIND | Flags::MUST_TAIL)
}
