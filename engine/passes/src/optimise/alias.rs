//! Whether two accesses can touch the same bytes, and whether an instruction can change what a load would give.

use cranelift_entity::{EntityRef, SecondaryMap};
use hotlink_ir::{Block, Body, Constant, Flags, Intrinsic, Op, Passing, Signature, SymbolId, Value};

use super::effects::{Source, Transfer, is_pure, marked_object};
use crate::Context;

/// How many offsets in a row are added up. `combine` leaves one.
const MAX_OFFSETS: usize = 4;

/// For each pointer, the one that it is derived from by offsets and indices.
pub(super) struct Origins(Vec<Value>);

impl Origins {
    pub(super) fn new(body: &Body, order: &[Block]) -> Self {
        let mut origins: Vec<Value> = body.values().collect();
        for &value in order.iter().flat_map(|&block| &body[block]) {
            if let Op::Offset { base, .. } | Op::Index { base, .. } = body[value].op {
                origins[value.index()] = origins[base.index()];
            }
        }
        Self(origins)
    }

    pub(super) fn of(&self, pointer: Value) -> Value {
        self.0.get(pointer.index()).copied().unwrap_or(pointer)
    }
}

/// What the offset of a [`Location`] counts from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Pointer(Value),
    Symbol(SymbolId),
}

/// What a pointer is known to point into.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Object {
    /// An `alloca`, or a parameter that has its memory to itself. If `private`, only pointers that are visibly
    /// derived from it reach it.
    Local {
        origin: Value,
        private: bool,
    },
    /// A global with this [identity](crate::Symbols::identity).
    Global(u64),
    /// Whatever a plain parameter points to.
    Argument,
    Unknown,
}

/// The bytes that an access touches.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub(super) base: Base,
    pub(super) offset: i64,
    /// `None` if it is not known.
    pub(super) size: Option<u64>,
    object: Object,
}

impl Location {
    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        if self.base == other.base {
            let ends_before = |a: &Self, b: &Self| {
                a.size.is_some_and(|size| {
                    b.offset.checked_sub(a.offset).is_some_and(|gap| gap >= 0 && gap as u64 >= size)
                })
            };
            return !ends_before(self, other) && !ends_before(other, self);
        }
        match (self.object, other.object) {
            (Object::Local { origin: a, .. }, Object::Local { origin: b, .. }) => a == b,
            (Object::Local { private, .. }, Object::Unknown) | (Object::Unknown, Object::Local { private, .. }) => {
                !private
            }
            (Object::Local { .. }, _) | (_, Object::Local { .. }) => false,
            (Object::Global(a), Object::Global(b)) => a == b,
            _ => true,
        }
    }

    /// Whether it has every byte of `other`.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let end = |location: &Self| location.offset.checked_add_unsigned(location.size?);
        self.base == other.base && self.offset <= other.offset && end(other).is_some_and(|last| Some(last) <= end(self))
    }

    /// Whether no other function and no other thread can reach it.
    pub(super) fn is_private(&self) -> bool {
        matches!(self.object, Object::Local { private: true, .. })
    }
}

/// What an instruction may write.
#[derive(Clone, Copy)]
pub(super) enum Write {
    /// This many bytes at this address.
    At(Value, Option<u64>),
    /// Anything that is not private. An atomic operation counts, since it lets other threads' writes be seen.
    Shared,
    /// What a second return from `setjmp` may find changed.
    Anything,
}

/// What is known of the pointers of one function.
pub(super) struct Aliases<'a> {
    context: &'a Context<'a>,
    signature: &'a Signature,
    origins: Origins,
    /// By origin: whether a pointer derived from it is put to another use than to access memory.
    escapes: SecondaryMap<Value, bool>,
}

impl<'a> Aliases<'a> {
    pub(super) fn new(body: &Body, signature: &'a Signature, context: &'a Context<'a>, order: &[Block]) -> Self {
        let (origins, mut escapes) = (Origins::new(body, order), SecondaryMap::with_capacity(body.values().len()));
        for &user in order.iter().flat_map(|&block| &body[block]) {
            match body.op(user) {
                Op::Load { ordering: None, .. } | Op::Offset { .. } | Op::Index { .. } | Op::ICmp(..) => {}
                Op::Store { value, ordering: None, .. } => escapes[origins.of(value)] = true,
                _ if marked_object(body, user).is_some() || Transfer::of(body, user).is_some() => {}
                _ => body.for_each_operand(user, |operand| escapes[origins.of(operand)] = true),
            }
        }
        Self { context, signature, origins, escapes }
    }

    /// The `size` bytes at `address`, whose operands need not be resolved.
    pub(super) fn location(&self, body: &Body, address: Value, size: Option<u64>) -> Location {
        let (mut pointer, mut offset) = (body.resolve(address), 0i64);
        for _ in 0..MAX_OFFSETS {
            let Op::Offset { base, bytes } = body[pointer].op else { break };
            (pointer, offset) = (body.resolve(base), offset.wrapping_add(bytes));
        }
        let object = self.object(body, self.origins.of(body.resolve(self.origins.of(pointer))));
        match body[pointer].op {
            Op::Const(Constant::Address { symbol, offset: start }) => {
                Location { base: Base::Symbol(symbol), offset: offset.wrapping_add(start), size, object }
            }
            _ => Location { base: Base::Pointer(pointer), offset, size, object },
        }
    }

    fn object(&self, body: &Body, origin: Value) -> Object {
        let local = Object::Local { origin, private: !self.escapes[origin] };
        match body[origin].op {
            Op::Alloca { .. } => local,
            Op::Param(index) => match self.signature.params[index as usize].passing {
                Passing::ByValue { .. } => local,
                _ if body[origin].flags.contains(Flags::NO_ALIAS) => local,
                _ => Object::Argument,
            },
            Op::Const(Constant::Address { symbol, .. }) => {
                self.context.symbols.identity(body[symbol]).map_or(Object::Unknown, Object::Global)
            }
            _ => Object::Unknown,
        }
    }

    /// What `value` may write, if anything.
    pub(super) fn write(&self, body: &Body, value: Value) -> Option<Write> {
        let flags = body[value].flags;
        match body.op(value) {
            Op::Store { address, value, ordering: None, .. } => {
                Some(Write::At(address, Some(self.context.types.store_size(body.ty(value)))))
            }
            Op::Call(_) | Op::Invoke { .. } if flags.contains(Flags::RETURNS_TWICE) => Some(Write::Anything),
            Op::Call(_) | Op::Invoke { .. } => (!flags.contains(Flags::READ_ONLY)).then_some(Write::Shared),
            Op::Load { ordering: None, .. } | Op::Phi { .. } | Op::Alloca { .. } => None,
            Op::Intrinsic { id: Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::Prefetch, .. } => None,
            op if is_pure(op) || op.is_terminator() => None,
            _ => Some(Transfer::of(body, value).map_or(Write::Shared, |it| Write::At(it.to, body.bits(it.length)))),
        }
    }

    pub(super) fn may_change(&self, body: &Body, write: Write, location: &Location) -> bool {
        match write {
            Write::At(address, size) => self.location(body, address, size).may_overlap(location),
            Write::Shared => !location.is_private(),
            Write::Anything => true,
        }
    }

    /// Whether `value` may read `location`, or leave the function so that the caller can.
    pub(super) fn may_observe(&self, body: &Body, value: Value, location: &Location) -> bool {
        let reads = |address, size| self.location(body, address, size).may_overlap(location);
        match (body.op(value), Transfer::of(body, value)) {
            _ if body[value].flags.contains(Flags::VOLATILE) => true,
            (Op::Load { address, ordering: None, .. }, _) => {
                reads(address, Some(self.context.types.store_size(body.ty(value))))
            }
            (Op::Store { ordering: None, .. } | Op::Phi { .. }, _) => false,
            (_, Some(Transfer { source: Source::Memory(from), length, .. })) => reads(from, body.bits(length)),
            (op, fill) => fill.is_none() && !is_pure(op) && marked_object(body, value).is_none(),
        }
    }
}
