//! Lowers `frem` and the scalar intrinsics that the subset lacks.
//!
//! Hints are dropped, mathematics goes to libm, and the rest is expanded into plainer operations of the same types,
//! which later passes lower if they must. Intrinsics on vectors, variadic arguments and the stack have their own
//! passes, and are left alone.

mod aarch64;
mod floats;
mod integers;
pub(super) mod libm;
mod processor;
mod x86_64;

use hotlink_ir::{
    Align, Architecture, Attributes, BinaryOp, Body, Builder, CastOp, Constant, Flags, Function, Intrinsic, Needs,
    Node, Op, Result, Type, Value, rewrite, subset,
};
use smallvec::SmallVec;

pub(super) use self::integers::{negate_where, sign_mask};
use super::rules::Rules;
use crate::Context;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    if !drop_hints(&mut function.body) {
        return Ok(());
    }
    let architecture = context.architecture;
    let mut lowering = Lowering { architecture, fused: fuses_multiply_add(architecture, &function.attributes) };
    rewrite(&mut function.body, context.types, |builder, value| lowering.exhaust(builder, value))
}

/// Builds an intrinsic out of plainer operations, which works on vectors as it does on scalars. `ty` is its result.
///
/// Those operations may be other intrinsics, and need not be in the subset. Without such an expansion, it builds
/// nothing and gives `None`.
pub(super) fn expand(builder: &mut Builder<'_>, id: Intrinsic, args: &[Value], ty: Type) -> Option<Value> {
    match builder.ty(*args.first()?).scalar() {
        Type::Int(width) => integers::expand(builder, id, args, width, ty),
        Type::Float(kind) => floats::expand(builder, id, args, kind, ty),
        _ => None,
    }
}

/// Whether a native build of the function would round `llvm.fmuladd` of `float` or `double` only once.
pub(crate) fn fuses_multiply_add(architecture: Architecture, attributes: &Attributes) -> bool {
    match architecture {
        Architecture::X86_64 => attributes.target_features.as_deref().is_some_and(x86_64::has_fma),
        Architecture::Aarch64 => true,
    }
}

/// Removes the hints that have no result, and tells whether anything is left to lower. Most functions have nothing,
/// and are spared a rewrite.
fn drop_hints(body: &mut Body) -> bool {
    let mut remaining = false;
    for block in body.blocks() {
        let mut instructions = std::mem::take(&mut body[block]);
        instructions.retain(|&value| {
            let is_hint = matches!(body[value].op, Op::Intrinsic { id, .. } if does_nothing(id));
            let dropped = is_hint && body.ty(value) == Type::Void;
            remaining |= !dropped && is_candidate(body, value);
            !dropped
        });
        body[block] = instructions;
    }
    remaining
}

fn does_nothing(id: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(id, LifetimeStart | LifetimeEnd | InvariantEnd | Assume | DoNothing | SideEffect)
        || matches!(id, FakeUse | PseudoProbe | VarAnnotation | Prefetch)
}

fn is_candidate(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Intrinsic { .. } | Op::Binary(BinaryOp::FRem, ..)) && !subset::is_native(body, value)
}

/// What the lowering of one function depends on.
struct Lowering {
    architecture: Architecture,
    /// See [`fuses_multiply_add`].
    fused: bool,
}

impl Rules for Lowering {
    fn apply(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Option<Value>> {
        if !is_candidate(builder.body, value) {
            return Ok(None);
        }
        let node = builder.body[value];
        match node.op {
            Op::Intrinsic { id, args } => {
                let args: SmallVec<[Value; 4]> = builder.body[args].into();
                self.intrinsic(builder, id, &args, node)
            }
            Op::Binary(_, a, b) => Ok(libm::remainder(builder, self.architecture, a, b)),
            _ => Ok(None),
        }
    }
}

impl Lowering {
    /// Builds what stands for an intrinsic. `None` leaves it to another pass.
    fn intrinsic(&self, builder: &mut Builder<'_>, id: Intrinsic, args: &[Value], node: Node) -> Result<Option<Value>> {
        let Node { ty, flags, .. } = node;
        if let Some(result) = hint(builder, id, args, ty) {
            return Ok(Some(result));
        }
        let needs = args.iter().fold(Needs::of_type(ty), |needs, &arg| needs | Needs::of_type(builder.ty(arg)));
        if needs.contains(Needs::VECTORS) {
            return Ok(None);
        }
        // An expansion may use an operand without making a new value of its type.
        builder.body.needs |= needs;
        let result = self
            .contextual(builder, id, args, node)
            .or_else(|| expand(builder, id, args, ty))
            .or_else(|| libm::call(builder, self.architecture, id, args, ty))
            .or_else(|| memory(builder, id, args, flags));
        match result {
            Some(_) => Ok(result),
            None => processor::lower(builder, self.architecture, id, args),
        }
    }

    /// The intrinsics whose best form depends on more than their operands.
    fn contextual(&self, builder: &mut Builder<'_>, id: Intrinsic, args: &[Value], node: Node) -> Option<Value> {
        use Intrinsic::*;
        let Node { ty, flags, .. } = node;
        Some(match (id, args) {
            (FMulAdd, _) if self.fused && subset::is_register(ty) => builder.intrinsic(Fma, args, ty),
            (FMulAdd, &[a, b, c]) => {
                let product = builder.binary(BinaryOp::FMul, a, b);
                builder.binary(BinaryOp::FAdd, product, c)
            }
            (MinNum | MinimumNum, _) if flags.contains(Flags::NO_NANS) => builder.intrinsic(Minimum, args, ty),
            (MaxNum | MaximumNum, _) if flags.contains(Flags::NO_NANS) => builder.intrinsic(Maximum, args, ty),
            _ => return None,
        })
    }
}

/// The value of an intrinsic that only informs or questions the optimiser.
fn hint(builder: &mut Builder<'_>, id: Intrinsic, args: &[Value], ty: Type) -> Option<Value> {
    use Intrinsic::*;
    Some(match (id, args) {
        (Expect | ExpectWithProbability | SsaCopy | ArithmeticFence | Annotation | PtrAnnotation, &[value, ..]) => {
            value
        }
        (LaunderInvariantGroup | StripInvariantGroup, &[pointer]) => pointer,
        (InvariantStart, _) => builder.zero(ty),
        (AllowRuntimeCheck | AllowUbsanCheck, _) => builder.bits(Type::I1, 1),
        (IsConstant, &[value]) => {
            let is_literal = matches!(builder.body.op(value), Op::Const(Constant::Bits(_) | Constant::WideBits(_)));
            builder.bits(Type::I1, is_literal.into())
        }
        (ObjectSize, &[pointer, minimum, ..]) if matches!(ty, Type::Int(_)) => {
            let unknown = if builder.body.bits(minimum) == Some(1) { 0 } else { -1 };
            let size = room_in_alloca(builder.body, pointer).unwrap_or(unknown);
            builder.signed(ty, size)
        }
        _ => return None,
    })
}

/// How many bytes follow `pointer`, if it is a fixed place in an `alloca` of fixed size.
fn room_in_alloca(body: &Body, pointer: Value) -> Option<i64> {
    let (base, offset) = match body.op(pointer) {
        Op::Offset { base, bytes } => (base, bytes),
        _ => (pointer, 0),
    };
    let Op::Alloca { size, count: None, .. } = body.op(base) else { return None };
    Some(i32::try_from(size.saturating_sub(offset as u64)).ok()?.into())
}

fn memory(builder: &mut Builder<'_>, id: Intrinsic, args: &[Value], flags: Flags) -> Option<Value> {
    Some(match (id, args) {
        (Intrinsic::MemcpyInline | Intrinsic::MemsetInline, &[to, source, size, is_volatile]) => {
            without_library(builder, id, [to, source, size, is_volatile], flags)
        }
        (Intrinsic::LoadRelative, &[table, offset]) => {
            let entry = builder.index(table, offset, 1);
            let distance = builder.load(Type::I32, entry, Align::covering(4));
            builder.index(table, distance, 1)
        }
        (Intrinsic::PtrMask, &[pointer, mask]) => {
            let address = builder.cast(CastOp::PtrToInt, pointer, Type::I64);
            let mask = builder.resize(mask, Type::I64, false);
            let masked = builder.binary(BinaryOp::And, address, mask);
            builder.cast(CastOp::IntToPtr, masked, Type::Ptr)
        }
        (Intrinsic::UbsanTrap, _) => builder.intrinsic(Intrinsic::Trap, &[], Type::Void),
        _ => return None,
    })
}

/// A copy or a fill that is sure not to call `memcpy` or `memset`, which may be the very function that it is in.
fn without_library(builder: &mut Builder<'_>, id: Intrinsic, args: [Value; 4], flags: Flags) -> Value {
    let ([to, source, size, _], is_copy) = (args, id == Intrinsic::MemcpyInline);
    let is_short = builder.body.bits(size).is_some_and(|size| size <= subset::MAX_INLINE_SIZE);
    if is_short && (is_copy || builder.body.bits(source).is_some()) {
        let (id, args) = (if is_copy { Intrinsic::Memcpy } else { Intrinsic::Memset }, builder.body.list(args));
        return builder.push_with(Op::Intrinsic { id, args }, Type::Void, flags);
    }
    let (name, source) = match is_copy {
        true => ("__hotlink_inline_copy", source),
        false => ("__hotlink_inline_fill", builder.resize(source, Type::I64, false)),
    };
    let size = builder.resize(size, Type::I64, false);
    builder.call_library(name, &[to, source, size], Type::Void)
}
