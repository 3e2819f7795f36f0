//! Replaces one call by a copy of its callee's body.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use hotlink_ir::{
    Block, Body, Builder, Call, CastOp, Flags, FunctionFlags, Intrinsic, Node, Op, Passing, Result, Rewritten, Type,
    Value,
};

use super::{Callee, landing_pads};
use crate::edit::{copy_memory, instructions};
use crate::unwinding::resume_from_calls;

/// Builds the body of `callee` in the place of `site`. If that is an `invoke`, its landing pad must be private.
/// `heat` is how often it ran.
pub(super) fn inline(builder: &mut Builder<'_>, site: Value, callee: &Callee, heat: Option<u64>) -> Result<Rewritten> {
    let Node { op, ty, flags, .. } = builder.body[site];
    let Some(call) = op.call() else { return Ok(Rewritten::Keep) };
    let (normal, handler) = match op {
        Op::Invoke { normal, unwind, .. } => (Some(normal), Some(unwind)),
        _ => (None, None),
    };
    let outer_pad = handler.map(|handler| builder.body[handler][0]);
    let source = prepared_body(builder, callee, flags, outer_pad)?;
    let args = arguments(builder, call, callee);
    let stack = callee.has_dynamic_allocas.then(|| builder.intrinsic(Intrinsic::StackSave, &[], Type::Ptr));
    if handler.is_some() {
        // The handler's phi names the blocks that resume, and `rewrite` would take the call's for where it ends.
        let start = builder.body.add_block();
        builder.br(start);
        builder.switch_to(start);
    }
    let no_builtins = callee.function.attributes.flags.contains(FunctionFlags::NO_BUILTINS);
    let call_flags = if no_builtins { Flags::NO_BUILTIN } else { Flags::empty() };
    // `tail` promised not to touch the callee's allocas. Only the site can promise that of the caller's.
    let keeps_tail = flags.contains(Flags::TAIL) && handler.is_none() && builder.body[call.args].starts_with(&args);
    let blocks = copy_body(builder, &source, &args, CallFlags { added: call_flags, keeps_tail }, outer_pad);
    share_heat(builder.body, &source, &blocks, heat);

    if flags.contains(Flags::MUST_TAIL) {
        // The callee's returns are the caller's, so that its own tail calls stay tail calls.
        let unreachable = builder.body.add_block();
        builder.switch_to(unreachable);
        return Ok(outcome((ty != Type::Void).then(|| builder.poison(ty))));
    }
    if let (Some(handler), Some(pad)) = (handler, outer_pad) {
        let resumes = open_exits(builder, &blocks, stack, |op| matches!(op, Op::Resume(_)));
        let caught = branch_to(builder, &resumes, handler);
        landing_pads::turn_into_phi(builder.body, pad, &caught);
    }
    let returns = open_exits(builder, &blocks, stack, |op| matches!(op, Op::Ret(_)));
    let returned = builder.types[callee.function.signature].result.ty;
    let result = join(builder, &returns, returned).map(|result| passed_as(builder, result, ty));
    if let Some(normal) = normal {
        builder.br(normal);
    }
    Ok(outcome(result))
}

/// A value as the other side of a call takes it, which may be an integer for a pointer or the reverse.
fn passed_as(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    match (builder.ty(value), ty) {
        (Type::Ptr, Type::I64) => builder.cast(CastOp::PtrToInt, value, ty),
        (Type::I64, Type::Ptr) => builder.cast(CastOp::IntToPtr, value, ty),
        _ => value,
    }
}

fn outcome(result: Option<Value>) -> Rewritten {
    result.map_or(Rewritten::Remove, Rewritten::Replace)
}

/// The callee's body, with the changes that this call asks for.
fn prepared_body<'a>(
    builder: &Builder<'_>,
    callee: &'a Callee,
    site: Flags,
    outer_pad: Option<Value>,
) -> Result<Cow<'a, Body>> {
    let original = &callee.function.body;
    let mut body = Cow::Borrowed(original);
    if !site.contains(Flags::MUST_TAIL) {
        for value in instructions(original).filter(|&value| original[value].flags.contains(Flags::MUST_TAIL)) {
            body.to_mut()[value].flags.remove(Flags::MUST_TAIL);
        }
    }
    if let Some(pad) = outer_pad
        && !callee.function.attributes.flags.contains(FunctionFlags::NO_UNWIND)
    {
        resume_from_calls(body.to_mut(), builder.types, builder.ty(pad))?;
    }
    Ok(body)
}

/// What the callee's parameters stand for: the arguments, or copies of what `byval` ones point to.
fn arguments(builder: &mut Builder<'_>, call: Call, callee: &Callee) -> Vec<Value> {
    let params = &builder.types[callee.function.signature].params;
    let mut args = builder.body[call.args][..params.len()].to_vec();
    for (arg, param) in args.iter_mut().zip(params) {
        *arg = passed_as(builder, *arg, param.ty);
        if let Passing::ByValue { size, align } = param.passing {
            let copy = builder.temporary(size.into(), align);
            copy_memory(builder, copy, *arg, size.into(), false);
            *arg = copy;
        }
    }
    args
}

/// What becomes of the flags of the calls in a copy.
#[derive(Clone, Copy)]
struct CallFlags {
    added: Flags,
    keeps_tail: bool,
}

/// Shares the heat of a site among the copies of `source`'s blocks, as its own profile says.
fn share_heat(body: &mut Body, source: &Body, copies: &[Block], site: Option<u64>) {
    let calls = source.heat(Block::ENTRY).filter(|&calls| calls != 0);
    for (block, &copy) in source.blocks().zip(copies).skip(1) {
        if let (Some(site), Some(calls), Some(heat)) = (site, calls, source.heat(block)) {
            body.set_heat(copy, Some(site.saturating_mul(heat).div_ceil(calls)));
        }
        if source.is_cold(block) {
            body.mark_cold(copy);
        }
    }
}

/// Copies `source` so that its entry block continues the builder's. Returns the blocks that hold the copy.
fn copy_body(
    builder: &mut Builder<'_>,
    source: &Body,
    args: &[Value],
    calls: CallFlags,
    outer_pad: Option<Value>,
) -> Vec<Block> {
    let others = source.blocks().skip(1).map(|_| builder.body.add_block());
    let blocks: Vec<Block> = builder.block.into_iter().chain(others).collect();
    let first = builder.body.values().len();
    let copy_of = |value: Value| match value.index().checked_sub(args.len()) {
        Some(position) => Value::new(first + position),
        None => args[value.index()],
    };
    let annotations = builder.body.debug.as_mut().zip(source.debug.as_ref());
    let first_location = annotations.and_then(|(caller, callee)| caller.inline(callee, builder.line, copy_of));
    for value in source.values().skip(args.len()) {
        let op = builder.body.copy_op(source, value, copy_of, |block| blocks[block.index()]);
        let mut flags = source[value].flags;
        flags.set(Flags::TAIL, flags.contains(Flags::TAIL) && (calls.keeps_tail || flags.contains(Flags::MUST_TAIL)));
        flags |= if op.call().is_some() { calls.added } else { Flags::empty() };
        let line = first_location.filter(|_| source[value].line != 0).map(|first| first + source[value].line);
        let keeps_line = flags.contains(Flags::TRAPS) && builder.body.debug.is_none() && source.debug.is_none();
        let line = line.or(keeps_line.then_some(source[value].line));
        builder.body.add(Node { op, flags, ty: source.ty(value), line: line.unwrap_or(builder.line) });
    }
    builder.body.needs |= source.needs;
    for (block, &copy) in source.blocks().zip(&blocks) {
        for value in source[block].iter().map(|&value| copy_of(value)) {
            match (builder.body.op(value), outer_pad) {
                (Op::Alloca { size, count: None, align }, _) if block == Block::ENTRY => {
                    let hoisted = builder.temporary(size, align);
                    builder.body.replace(value, hoisted);
                    continue;
                }
                (Op::LandingPad { .. }, Some(outer)) => add_clauses(builder.body, value, outer),
                _ => {}
            }
            builder.body[copy].push(value);
        }
    }
    blocks
}

/// Makes the unwinder stop at `inner` for whatever it stopped at `outer` for.
fn add_clauses(body: &mut Body, inner: Value, outer: Value) {
    if let (Op::LandingPad { clauses: own }, Op::LandingPad { clauses: more }) = (body.op(inner), body.op(outer)) {
        let clauses = [&body[own], &body[more]].concat();
        body[inner].op = Op::LandingPad { clauses: body.list(clauses) };
        let cleanup = body[outer].flags & Flags::CLEANUP;
        body[inner].flags |= cleanup;
    }
}

/// A block that has lost its `ret` or `resume`, and the operand of that.
struct Exit {
    block: Block,
    value: Option<Value>,
}

/// Removes the terminators that `leaves` accepts. In their place, dynamic allocas are released down to `stack`.
fn open_exits(builder: &mut Builder<'_>, blocks: &[Block], stack: Option<Value>, leaves: fn(Op) -> bool) -> Vec<Exit> {
    let mut exits = Vec::new();
    for &block in blocks {
        let Some(terminator) = builder.body.terminator(block).filter(|&last| leaves(builder.body.op(last))) else {
            continue;
        };
        let mut value = None;
        builder.body.for_each_operand(terminator, |operand| value = Some(builder.body.resolve(operand)));
        builder.body[block].pop();
        if let Some(stack) = stack {
            builder.switch_to(block);
            builder.intrinsic(Intrinsic::StackRestore, &[stack], Type::Void);
        }
        exits.push(Exit { block, value });
    }
    exits
}

/// Ends each exit with a branch to `target`, and returns the entries for a phi there.
fn branch_to(builder: &mut Builder<'_>, exits: &[Exit], target: Block) -> Vec<(Value, Block)> {
    for exit in exits {
        builder.switch_to(exit.block);
        builder.br(target);
    }
    exits.iter().filter_map(|exit| Some((exit.value?, exit.block))).collect()
}

/// Leaves the builder where the caller goes on, and gives the result of the call.
fn join(builder: &mut Builder<'_>, returns: &[Exit], ty: Type) -> Option<Value> {
    if let [only] = returns {
        builder.switch_to(only.block);
        return only.value;
    }
    let after = builder.body.add_block();
    let results = branch_to(builder, returns, after);
    builder.switch_to(after);
    (ty != Type::Void).then(|| if results.is_empty() { builder.poison(ty) } else { builder.phi(ty, &results) })
}
