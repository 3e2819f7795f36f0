//! What any function can do with a coroutine's handle, which is the address of its frame.
//!
//! It relies only on the start of the frame, which is the same for clang's, GCC's and Hotlink's coroutines.

use hotlink_ir::{
    Align, Body, Builder, Call, Error, Flags, IntPredicate, Op, Result, Rewritten, Signature, SignatureId, Symbol,
    Type, Types, Value, coroutine, rewrite,
};

use super::frame::{DESTROY, POINTER, RESUME, promise_offset};
use super::operations::{Operation, misplaced};
use crate::edit::split_normal_edges;

/// The type of the entries that a frame points to.
pub(super) fn entry_signature(types: &Types) -> SignatureId {
    types.signature(Signature::plain([Type::Ptr], Type::Void))
}

/// Turns each `llvm.coro.await.suspend.*` into a call of its wrapper, and if that gives a handle a resumption of it.
pub(super) fn call_wrappers(builder: &mut Builder<'_>) {
    split_normal_edges(builder.body, |body, invoke| Operation::AwaitHandle.is(body, invoke));
    for block in builder.body.blocks() {
        for value in std::mem::take(&mut builder.body[block]) {
            builder.body[block].push(value);
            let Some(next) = call_wrapper(builder, value) else { continue };
            let place = if let Op::Invoke { normal, .. } = builder.body.op(value) { normal } else { block };
            let branch = if place == block { None } else { builder.body[place].pop() };
            (builder.block, builder.line) = (Some(place), builder.body[value].line);
            let resume = builder.address(Symbol::Library(coroutine::RESUME));
            builder.call(resume, entry_signature(builder.types), &[next], Flags::empty());
            builder.body[place].extend(branch);
        }
    }
}

/// Gives the handle that is to be resumed, if there is one.
fn call_wrapper(builder: &mut Builder<'_>, value: Value) -> Option<Value> {
    let (result, args) = match Operation::of(builder.body, value)? {
        (Operation::AwaitVoid | Operation::AwaitBool, args) => (builder.ty(value), args),
        (Operation::AwaitHandle, args) => (Type::Ptr, args),
        _ => return None,
    };
    let signature = builder.types.signature(Signature::plain([Type::Ptr; 2], result));
    redirect(builder.body, value, Call { callee: builder.body[args][2], signature, args: args.truncated(2) });
    builder.body[value].ty = result;
    (result == Type::Ptr).then_some(value)
}

/// Makes a `call` or an `invoke` make another call.
fn redirect(body: &mut Body, site: Value, new: Call) {
    if let Op::Call(call) | Op::Invoke { call, .. } = &mut body[site].op {
        *call = new;
    }
}

/// Lowers all the intrinsics that are left.
pub(super) fn lower(body: &mut Body, types: &Types) -> Result<()> {
    rewrite(body, types, |builder, value| {
        let Some((operation, list)) = Operation::of(builder.body, value) else { return Ok(Rewritten::Keep) };
        let args = builder.body[list].to_vec();
        let constant = |builder: &Builder<'_>, position: usize| builder.body.bits(args[position]).unwrap_or(0);
        Ok(Rewritten::Replace(match operation {
            Operation::Resume | Operation::Destroy => {
                let callee = entry(builder, args[0], if operation == Operation::Resume { RESUME } else { DESTROY });
                redirect(builder.body, value, Call { callee, signature: entry_signature(types), args: list });
                return Ok(Rewritten::Keep);
            }
            Operation::SubfnAddr => match constant(builder, 1) {
                0 => entry(builder, args[0], RESUME),
                1 => entry(builder, args[0], DESTROY),
                _ => return Err(Error::invalid("`llvm.coro.subfn.addr` names an entry that no frame has")),
            },
            Operation::Done => {
                let (resume, null) = (entry(builder, args[0], RESUME), builder.zero(Type::Ptr));
                builder.icmp(IntPredicate::Eq, resume, null)
            }
            Operation::Promise => {
                let offset = promise_offset(Align::from_bytes(constant(builder, 1).max(1))?) as i64;
                builder.offset(args[0], if constant(builder, 2) == 0 { offset } else { -offset })
            }
            Operation::Noop => builder.address(Symbol::Library("__hotlink_coroutine_noop")),
            _ => return Err(misplaced(builder.body, value, "in a function that is not marked `presplitcoroutine`")),
        }))
    })
}

fn entry(builder: &mut Builder<'_>, handle: Value, offset: i64) -> Value {
    let field = builder.offset(handle, offset);
    builder.load(Type::Ptr, field, POINTER)
}
