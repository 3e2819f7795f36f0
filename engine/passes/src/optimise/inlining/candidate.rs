//! A function that is ready to be inlined, and the rules for where it keeps its meaning.

use hotlink_ir::{
    Attributes, Body, Constant, Function, FunctionFlags, Intrinsic, Needs, Op, Passing, Result, Symbol, Type, Value,
};

use super::sites::TINY;
use super::{Program, inline_up_to};
use crate::Context;
use crate::edit::instructions;
use crate::inline::agree;
use crate::simplify::fuses_multiply_add;
use crate::tiers::IndirectCall;
use crate::unwinding::landing_pads;

/// The most instructions that a function may have as it is read, if it is to end with no more than `size`.
pub(super) fn size_as_read(size: usize) -> usize {
    64 + 4 * size
}

/// A tidied function, with its own tiny callees inlined.
#[derive(Debug)]
pub struct Candidate {
    function: Function,
    pub(super) shape: Shape,
}

impl Candidate {
    /// Whether these attributes allow inlining.
    pub fn allows(attributes: &Attributes) -> bool {
        use FunctionFlags as Flag;
        let forbidding = Flag::OPT_NONE | Flag::NO_INLINE | Flag::NAKED | Flag::COROUTINE | Flag::RETURNS_TWICE;
        !attributes.flags.intersects(forbidding | Flag::NO_RETURN)
    }

    /// Whether a function, before any lowering, can do without a frame and an address of its own.
    pub fn is_frameless(function: &Function) -> bool {
        use Intrinsic::*;
        let (body, tied) = (&function.body, Needs::INDIRECT_BRANCHES | Needs::RETURNS_TWICE | Needs::BUILTIN_SETJMP);
        let reads_frame = |value: Value| {
            matches!(
                body[value].op,
                Op::Intrinsic {
                    id: FrameAddress
                        | ReturnAddress
                        | AddressOfReturnAddress
                        | EhDwarfCfa
                        | EhUnwindInit
                        | VaStart
                        | ReadRegister,
                    ..
                }
            )
        };
        !body.needs.intersects(tied | Needs::DYNAMIC_ALLOCAS) && !instructions(body).any(reads_frame)
    }

    /// Makes one of a verified function that [`Self::allows`] and [`Self::is_frameless`] accept.
    pub fn new(
        mut function: Function,
        context: &Context<'_>,
        program: &dyn Program,
        samples: &[IndirectCall],
    ) -> Result<Self> {
        inline_up_to(TINY, &mut function, context, program, samples)?;
        function.compact();
        let mut shape = Shape::of(&function);
        for param in &context.types[function.signature].params {
            if let Passing::ByValue { size, .. } = param.passing {
                shape.frame = shape.frame.saturating_add(size.into());
            }
        }
        Ok(Self { function, shape })
    }

    /// The function.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Whether it has a loop, and a call that has a guard or may get one.
    pub(super) fn has_guarded_loop(&self) -> bool {
        let body = &self.function.body;
        self.shape.has_loop && instructions(body).any(|value| body[value].op.call().is_some())
    }

    /// Whether it is small enough for a site that takes `limit` instructions.
    pub(super) fn is_within(&self, limit: usize) -> bool {
        let wants_small = FunctionFlags::OPT_SIZE | FunctionFlags::MIN_SIZE | FunctionFlags::COLD;
        let limit = match self.function.attributes.flags.intersects(wants_small) {
            true => limit.min(TINY),
            // Beside a loop, a call costs little.
            false if self.shape.has_loop => limit.min(TINY).max(limit / 2),
            false => limit,
        };
        self.shape.size <= limit
    }

    /// Whether it means the same in the place of `call`, under the attributes of `caller`.
    pub(super) fn suits(&self, caller: &Function, call: Value, context: &Context<'_>) -> bool {
        let (own, theirs) = (&self.function.attributes, &caller.attributes);
        let fuses = |attributes| fuses_multiply_add(context.architecture, attributes);
        let features_matter = || self.shape.passes_vectors || self.shape.may_fuse && fuses(own) != fuses(theirs);
        let signatures = caller.body.op(call).call().map(|call| (call.signature, self.function.signature));
        signatures.is_some_and(|(given, taken)| agree(&context.types[given], &context.types[taken]))
            && !(own.flags ^ theirs.flags).contains(FunctionFlags::STRICT_FP)
            && (own.target_features == theirs.target_features || !features_matter())
    }
}

/// What inlining needs to know about a body.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    /// About how many machine instructions it comes to.
    pub(super) size: usize,
    /// The bytes of its allocas.
    pub(super) frame: u64,
    has_loop: bool,
    /// Whether it has an `fmuladd`, whose rounding depends on target features.
    may_fuse: bool,
    /// Whether one of its calls may pass a vector, in registers that depend on target features.
    passes_vectors: bool,
}

impl Shape {
    pub(super) fn of(function: &Function) -> Self {
        let (body, mut shape) = (&function.body, Self::default());
        let may_hold_vector = |value: &Value| match body.ty(*value) {
            Type::Vector(_) => true,
            Type::Aggregate(_) => body.needs.contains(Needs::VECTORS),
            _ => false,
        };
        for value in instructions(body) {
            shape.size += cost(body, value);
            match body.op(value) {
                Op::Alloca { size, align, .. } => {
                    shape.frame = shape.frame.saturating_add(size.max(align.bytes()));
                }
                Op::Intrinsic { id: Intrinsic::FMulAdd, .. } | Op::NamedIntrinsic { .. } => shape.may_fuse = true,
                Op::Call(call) | Op::Invoke { call, .. } => {
                    shape.passes_vectors |= body[call.args].iter().chain([&value]).any(may_hold_vector);
                }
                _ => {}
            }
        }
        shape.has_loop = super::sites::blocks_with_loop_marks(body).any(|(_, in_loop)| in_loop);
        shape
    }
}

fn cost(body: &Body, value: Value) -> usize {
    use Intrinsic::{Assume, LifetimeEnd, LifetimeStart};
    match body.op(value) {
        Op::Alloca { .. } | Op::Offset { .. } | Op::Freeze(_) | Op::Br(_) | Op::Ret(_) | Op::Unreachable => 0,
        Op::ExtractValue { .. }
        | Op::InsertValue { .. }
        | Op::Intrinsic { id: LifetimeStart | LifetimeEnd | Assume, .. } => 0,
        Op::Call(call) | Op::Invoke { call, .. } => 2 + call.args.len(),
        Op::Switch { cases, .. } => 2 + cases.len(),
        _ => 1,
    }
}

/// A function's personality, and the types that its landing pads catch or let through.
pub(super) fn exception_symbols(function: &Function) -> Vec<Symbol> {
    let Some(personality) = function.personality else { return Vec::new() };
    let (body, mut symbols) = (&function.body, Vec::new());
    let mut note = |value| symbols.extend(body.symbol_at(value).filter(|symbol| !symbols.contains(symbol)));
    note(personality);
    for pad in landing_pads(body) {
        body.for_each_operand(pad, |clause| match body.op(clause) {
            Op::Const(Constant::Aggregate(allowed)) => body[allowed].iter().copied().for_each(&mut note),
            _ => note(clause),
        });
    }
    symbols
}
