//! Coroutines that LLVM has not split yet.
//!
//! One is three functions: the *ramp*, which its callers call, and two entries that its frame points to. The readers
//! add those to the module's index. All three decode to the same body, which starts with a *marker* that tells the
//! lowering which of them to make. So each is linked, compiled, tiered and cached as any function is.

use crate::{Block, Body, Builder, Flags, Function, GlobalId, Needs, Node, Op, Symbol, Type, Types, Value};

/// How the names of the intrinsics for coroutines start.
pub const INTRINSIC_PREFIX: &str = "llvm.coro.";

/// Resumes a coroutine.
pub const RESUME: &str = "llvm.coro.resume";
/// Destroys a coroutine.
pub const DESTROY: &str = "llvm.coro.destroy";
/// Calls an `await_suspend` that has no result.
pub const AWAIT_VOID: &str = "llvm.coro.await.suspend.void";
/// Calls one that says whether to suspend.
pub const AWAIT_BOOL: &str = "llvm.coro.await.suspend.bool";
/// Calls one that names the coroutine to go on with.
pub const AWAIT_HANDLE: &str = "llvm.coro.await.suspend.handle";
/// The intrinsics that may unwind. They stay calls, of a [`Symbol::Library`], so that they can be invoked.
pub const CALLED: [&str; 5] = [RESUME, DESTROY, AWAIT_VOID, AWAIT_BOOL, AWAIT_HANDLE];

const RAMP_MARKER: &[u8] = b"hotlink.coroutine.ramp";
const RESUME_MARKER: &[u8] = b"hotlink.coroutine.resume";
const DESTROY_MARKER: &[u8] = b"hotlink.coroutine.destroy";

/// One of the functions of a coroutine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<Entry> {
    /// The function that starts it, with the entries that resume and destroy it.
    Ramp([Entry; 2]),
    /// Goes on from where it is suspended.
    Resume,
    /// Runs the clean-up for where it is suspended.
    Destroy,
}

/// Says which part a coroutine's body is to become.
pub fn mark(function: &mut Function, types: &Types, part: Part<GlobalId>) {
    let mut builder = Builder::new(&mut function.body, types);
    let (name, args) = match part {
        Part::Ramp(entries) => (RAMP_MARKER, entries.map(|id| builder.address(Symbol::Global(id))).to_vec()),
        Part::Resume => (RESUME_MARKER, Vec::new()),
        Part::Destroy => (DESTROY_MARKER, Vec::new()),
    };
    let body = &mut function.body;
    let op = Op::NamedIntrinsic { name: body.list(name.iter().copied()), args: body.list(args) };
    let marker = body.add(Node { op, ty: Type::Void, flags: Flags::empty(), line: 0 });
    body.blocks().take(1).for_each(|entry| body[entry].insert(0, marker));
    body.needs |= Needs::COROUTINES;
}

/// The part that `value` stands for, with the addresses of the entries, if it is a marker.
pub fn marker(body: &Body, value: Value) -> Option<Part<Value>> {
    let Op::NamedIntrinsic { name, args } = body.op(value) else { return None };
    match &body[name] {
        RAMP_MARKER => Some(Part::Ramp(body[args].try_into().ok()?)),
        RESUME_MARKER => Some(Part::Resume),
        DESTROY_MARKER => Some(Part::Destroy),
        _ => None,
    }
}

/// The part that a body is to become; `None` if it is no coroutine, or has been lowered.
pub fn part(body: &Body) -> Option<Part<Value>> {
    marker(body, *body[Block::ENTRY].first()?)
}
