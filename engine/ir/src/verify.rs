//! Checks a function or an initialiser against LLVM's rules, so that no later stage has to.
//!
//! It runs on every function before it is compiled, so it hashes nothing and dispatches once on each instruction.
//! Instructions are given positions in the preorder of the dominator tree, which makes the places where a value can be
//! used one interval. Asking for an operand's type also tests that interval, and only a miss is looked into.

mod calls;
mod constants;
mod flow;
mod intrinsics;
mod operations;
mod subset;

use std::borrow::Cow;
use std::cell::Cell;

use cranelift_entity::EntityRef;

use crate::{
    Block, Body, Constant, Error, Function, Initializer, Limit, Module, Node, Op, Result, Type, Types, Value, print,
};

/// How deeply constants and constant expressions can nest in what the verifier accepts.
pub(crate) const MAX_CONSTANT_DEPTH: u32 = 256 + UNFOLDED_DEPTH;
/// A constant may be this much deeper than [`Limit::Nesting`], since one `getelementptr` is read as several operations.
const UNFOLDED_DEPTH: u32 = 64;

/// Checks the structure and the types of a function.
///
/// # Errors
///
/// At the first rule that is broken. The message names the block and shows the instruction, with globals by number.
pub fn verify(function: &Function, types: &Types) -> Result<()> {
    flow::check(function, types).map_err(|fault| fault.explain(&function.body, None, types))
}

/// [`verify`] for a function of `module`, whose messages show globals by name.
///
/// # Errors
///
/// As for [`verify`].
pub fn verify_in(function: &Function, module: &Module, types: &Types) -> Result<()> {
    flow::check(function, types).map_err(|fault| fault.explain(&function.body, Some(module), types))
}

/// Checks that a function which [`verify`] accepts is in the [simplified subset](crate::subset).
///
/// # Errors
///
/// At the first instruction that is not.
pub fn verify_subset(function: &Function, types: &Types) -> Result<()> {
    subset::check(&function.body).map_err(|fault| fault.explain(&function.body, None, types))
}

/// Checks that an initialiser is a constant whose parts have the right types.
///
/// # Errors
///
/// At the first rule that is broken.
pub fn verify_initializer(initializer: &Initializer, types: &Types) -> Result<()> {
    let Initializer { body, root } = initializer;
    let is_sized = require(body.ty(*root).is_sized(), "an initialiser must have a size");
    let checked = is_sized.and_then(|()| Verifier::new(body, types).constant(*root, 0));
    checked.map(drop).map_err(|fault| fault.explain(body, None, types))
}

type Check<T = ()> = std::result::Result<T, Box<Fault>>;

/// A rule that is broken, and where.
struct Fault {
    /// The limit that it is past, if that is all that is wrong.
    limit: Option<Limit>,
    rule: Cow<'static, str>,
    value: Option<Value>,
    block: Option<Block>,
}

#[cold]
fn fault(rule: impl Into<Cow<'static, str>>) -> Box<Fault> {
    Box::new(Fault { limit: None, rule: rule.into(), value: None, block: None })
}

#[inline]
fn require(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(fault(rule)) }
}

impl Fault {
    /// Blames `value`, unless a part of it has been blamed.
    #[cold]
    fn at(mut self: Box<Self>, value: Value) -> Box<Self> {
        self.value.get_or_insert(value);
        self
    }

    #[cold]
    fn in_block(mut self: Box<Self>, block: Block) -> Box<Self> {
        self.block = Some(block);
        self
    }

    #[cold]
    fn explain(&self, body: &Body, module: Option<&Module>, types: &Types) -> Error {
        if let Some(limit) = self.limit {
            return types.limits().exceeded(limit);
        }
        let mut message = self.rule.to_string();
        if let Some(value) = self.value {
            message += &format!(": `{}`", print::value(body, value, module, types));
        }
        if let Some(block) = self.block {
            message += &format!(" in `%{}`", print::block(body, block));
        }
        if let Some(line @ 1..) = self.value.filter(|_| body.debug.is_none()).map(|value| body[value].line) {
            message += &format!(", from line {line} of the source");
        }
        Error::invalid(message)
    }
}

/// What is known of where a value comes from.
#[derive(Clone, Copy)]
enum Origin {
    /// It is in no block, and has not been met as an operand.
    Unknown,
    /// A constant whose parts are being checked.
    Visiting,
    /// A valid constant, nested this deep.
    Constant(u32),
    /// A parameter, or an instruction in a block.
    Computed,
}

/// Consecutive positions.
#[derive(Clone, Copy)]
struct Interval {
    start: u32,
    len: u32,
}

impl Interval {
    const NOWHERE: Self = Self { start: 0, len: 0 };
    const EVERYWHERE: Self = Self { start: 0, len: u32::MAX };

    #[inline]
    fn contains(self, position: u32) -> bool {
        position.wrapping_sub(self.start) < self.len
    }
}

#[derive(Clone, Copy)]
struct Facts {
    origin: Origin,
    /// Where it is known to be fit for use.
    usable: Interval,
}

impl Facts {
    const UNKNOWN: Self = Self { origin: Origin::Unknown, usable: Interval::NOWHERE };

    fn constant(depth: u32) -> Self {
        Self { origin: Origin::Constant(depth), usable: Interval::EVERYWHERE }
    }
}

struct Verifier<'a> {
    body: &'a Body,
    types: &'a Types,
    facts: Vec<Facts>,
    /// Where the instruction being checked is.
    position: u32,
    /// Whether one of its operands is not known to be usable there.
    in_doubt: Cell<bool>,
}

impl<'a> Verifier<'a> {
    fn new(body: &'a Body, types: &'a Types) -> Self {
        // Most constants are numbers and addresses, and are settled here.
        let facts = body.values().map(|value| match body[value] {
            Node { op: Op::Const(Constant::Bits(bits)), ty, .. } if constants::has_bits(ty, bits) => Facts::constant(1),
            Node { op: Op::Const(Constant::Address { .. }), ty: Type::Ptr, .. } => Facts::constant(1),
            _ => Facts::UNKNOWN,
        });
        Self { body, types, facts: facts.collect(), position: 0, in_doubt: Cell::new(false) }
    }

    /// The type of an operand. A rule that accepts an instruction must have asked this of each of its operands.
    #[inline]
    fn ty(&self, operand: Value) -> Type {
        self.in_doubt.set(self.in_doubt.get() | !self.facts[operand.index()].usable.contains(self.position));
        self.body.ty(operand)
    }

    #[inline]
    fn origin(&self, value: Value) -> Origin {
        self.facts[value.index()].origin
    }

    /// Whether a value that has been met as an operand is a constant.
    fn is_constant(&self, value: Value) -> bool {
        matches!(self.origin(value), Origin::Constant(_))
    }

    /// Whether it is a number, as opposed to any other constant.
    fn is_literal(&self, value: Value) -> bool {
        matches!(self.body[value].op, Op::Const(Constant::Bits(_) | Constant::WideBits(_)))
    }
}
