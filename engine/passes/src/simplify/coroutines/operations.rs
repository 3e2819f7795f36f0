//! The intrinsics for coroutines, and their types.

use hotlink_ir::{Body, Error, Intrinsic, List, Op, Result, Symbol, Type, Value, coroutine};

use crate::edit::instructions;

/// An intrinsic, by LLVM's name for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Id,
    Alloc,
    Size,
    Align,
    Begin,
    Frame,
    Save,
    Suspend,
    IsInRamp,
    Free,
    End,
    Resume,
    Destroy,
    Done,
    Promise,
    SubfnAddr,
    Noop,
    AwaitVoid,
    AwaitBool,
    AwaitHandle,
}

/// Each form with its name, arguments and result. Those of one name are from different versions of LLVM.
const FORMS: &[(&str, Operation, &[Type], Type)] = {
    use Operation::*;
    use Type::{Int, Ptr, Token, Void};
    &[
        ("id", Id, &[Int(32), Ptr, Ptr, Ptr], Token),
        ("alloc", Alloc, &[Token], Int(1)),
        ("size", Size, &[], Int(32)),
        ("size", Size, &[], Int(64)),
        ("align", Align, &[], Int(32)),
        ("align", Align, &[], Int(64)),
        ("begin", Begin, &[Token, Ptr], Ptr),
        ("frame", Frame, &[], Ptr),
        ("save", Save, &[Ptr], Token),
        ("suspend", Suspend, &[Token, Int(1)], Int(8)),
        ("is_in_ramp", IsInRamp, &[], Int(1)),
        ("free", Free, &[Token, Ptr], Ptr),
        ("end", End, &[Ptr, Int(1)], Int(1)),
        ("end", End, &[Ptr, Int(1), Token], Int(1)),
        ("end", End, &[Ptr, Int(1), Token], Void),
        ("resume", Resume, &[Ptr], Void),
        ("destroy", Destroy, &[Ptr], Void),
        ("done", Done, &[Ptr], Int(1)),
        ("promise", Promise, &[Ptr, Int(32), Int(1)], Ptr),
        ("subfn.addr", SubfnAddr, &[Ptr, Int(8)], Ptr),
        ("noop", Noop, &[], Ptr),
        ("await.suspend.void", AwaitVoid, &[Ptr, Ptr, Ptr], Void),
        ("await.suspend.bool", AwaitBool, &[Ptr, Ptr, Ptr], Int(1)),
        ("await.suspend.handle", AwaitHandle, &[Ptr, Ptr, Ptr], Void),
    ]
};

/// The name of an intrinsic for coroutines, without its prefix and suffixes, and its arguments.
fn named(body: &Body, value: Value) -> Option<(&str, List<Value>)> {
    let (name, args) = match body.op(value) {
        Op::NamedIntrinsic { name, args } => (&body[name], args),
        op => match body.symbol_at(op.call()?.callee)? {
            Symbol::Library(name) => (name.as_bytes(), op.call()?.args),
            _ => return None,
        },
    };
    let prefix = coroutine::INTRINSIC_PREFIX.strip_prefix("llvm.")?;
    Some((Intrinsic::stem(name)?.strip_prefix(prefix)?, args))
}

impl Operation {
    /// What `value` is, and its arguments, which have the right types.
    pub(super) fn of(body: &Body, value: Value) -> Option<(Self, List<Value>)> {
        let (name, args) = named(body, value)?;
        let has_types = |types: &[Type]| body[args].iter().map(|&arg| body.ty(arg)).eq(types.iter().copied());
        let form = FORMS.iter().find(|form| form.0 == name && has_types(form.2) && form.3 == body.ty(value))?;
        let is_called = matches!(form.1, Self::Resume | Self::Destroy) || name.starts_with("await.");
        (is_called == body.op(value).call().is_some()).then_some((form.1, args))
    }

    /// Whether `value` is this operation.
    pub(super) fn is(self, body: &Body, value: Value) -> bool {
        Self::of(body, value).is_some_and(|(operation, _)| operation == self)
    }

    /// The positions of the arguments that must be constants.
    fn constants(self) -> &'static [usize] {
        match self {
            Self::Suspend | Self::End | Self::SubfnAddr => &[1],
            Self::Promise => &[1, 2],
            _ => &[],
        }
    }
}

/// Refuses what the verifier lets pass, since it does not know these intrinsics.
pub(super) fn check(body: &Body) -> Result<()> {
    for (value, (name, args)) in instructions(body).filter_map(|value| Some((value, named(body, value)?))) {
        if !FORMS.iter().any(|form| form.0 == name) {
            return Err(Error::unsupported(format_args!("the intrinsic `llvm.coro.{name}`")));
        }
        let Some((operation, _)) = Operation::of(body, value) else {
            return Err(Error::invalid(format_args!("`llvm.coro.{name}` is called with the wrong type")));
        };
        if let Some(position) = operation.constants().iter().find(|&&at| body.bits(body[args][at]).is_none()) {
            let position = position + 1;
            return Err(Error::invalid(format_args!("argument {position} of `llvm.coro.{name}` must be a constant")));
        }
    }
    Ok(())
}

/// The error for an intrinsic that has no frame to refer to.
pub(super) fn misplaced(body: &Body, value: Value, place: &str) -> Error {
    let name = named(body, value).map_or("", |(name, _)| name);
    Error::invalid(format_args!("`llvm.coro.{name}` is used {place}"))
}

/// The flag that is the second argument of `suspend` and `end`: whether that is final, or unwinds.
pub(super) fn flag(body: &Body, args: List<Value>) -> bool {
    body.bits(body[args][1]) == Some(1)
}
