//! The simplified subset: the small language that lowering passes produce and the code generator reads.
//!
//! The tables here are the same for every target. They hold what both of Cranelift's back ends lower well, or what
//! takes only a few of its instructions. A pass keeps what they allow and lowers the rest.

use crate::{BinaryOp, Body, CastOp, Constant, FloatKind, Intrinsic, Lane, Op, Type, Value, VectorType};

/// The longest `memcpy`, or `memset` of a constant, that is written out and calls nothing, in bytes.
pub const MAX_INLINE_SIZE: u64 = 128;

/// The version of the subset as a stored format. It goes up when a construct joins or changes its meaning.
pub const VERSION: u32 = 1;
/// A stored module has named metadata whose name is this, followed by its version.
pub const VERSION_PREFIX: &str = "hotlink.subset.v";

/// How the code generator holds the values of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// `i1`, `i8`, `i16`, `i32`, `i64`, `i128`, `ptr`, `float` or `double`.
    Scalar,
    /// 128 bits of `i8`, `i16`, `i32`, `i64`, `float` or `double`.
    Vector,
    /// 2, 4, 8 or 16 of `i1`, held as a [`Class::Vector`] whose lanes are all ones or all zeros.
    Mask,
    /// Any other type with a size. Its values are only moved: between memory, calls, aggregates and casts.
    Boundary,
    /// A type without values.
    Unsized,
}

impl Class {
    /// The class of `ty`.
    #[inline]
    pub fn of(ty: Type) -> Self {
        use FloatKind::{Double, Single};
        match ty {
            Type::Int(1 | 8 | 16 | 32 | 64 | 128) | Type::Ptr | Type::Float(Single | Double) => Self::Scalar,
            Type::Vector(VectorType { lane, lanes }) => match (lane, lanes) {
                (Lane::Int(1), 2 | 4 | 8 | 16) => Self::Mask,
                (Lane::Int(8), 16) | (Lane::Int(16), 8) | (Lane::Int(32), 4) | (Lane::Int(64), 2) => Self::Vector,
                (Lane::Float(Single), 4) | (Lane::Float(Double), 2) => Self::Vector,
                _ => Self::Boundary,
            },
            Type::Int(_) | Type::Float(_) | Type::Aggregate(_) => Self::Boundary,
            Type::Void | Type::Metadata | Type::Token => Self::Unsized,
        }
    }
}

/// Whether values of `ty` can be computed with, and merged by `phi` and `select`.
#[inline]
pub fn is_register(ty: Type) -> bool {
    matches!(Class::of(ty), Class::Scalar | Class::Vector | Class::Mask)
}

fn is_word(ty: Type) -> bool {
    matches!(ty, Type::Int(8 | 16 | 32 | 64))
}

fn is_integer(ty: Type) -> bool {
    matches!(ty, Type::Int(1 | 8 | 16 | 32 | 64 | 128))
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64)
}

fn is_integer_vector(ty: Type) -> bool {
    Class::of(ty) == Class::Vector && is_word(ty.scalar())
}

/// Whether `op` is native on `ty`. A vector shift also needs an amount that [`is_uniform`].
pub fn has_binary(op: BinaryOp, ty: Type) -> bool {
    use BinaryOp::*;
    is_register(ty)
        && match op {
            And | Or | Xor => true,
            Add | Sub | Mul | Shl | LShr | AShr => ty.scalar() != Type::I1,
            UDiv | SDiv | URem | SRem => is_word(ty),
            FAdd | FSub | FMul | FDiv => true,
            FRem => false,
        }
}

/// Whether a cast between two register types is native.
///
/// The `bitcast` of a mask gives one bit a lane. With 2 or 4 lanes that is a boundary value, fit only for `zext`.
pub fn has_cast(op: CastOp, from: Type, to: Type) -> bool {
    use CastOp::*;
    match (Class::of(from), Class::of(to)) {
        (Class::Scalar, Class::Scalar) => match op {
            FpToUi | FpToSi | UiToFp | SiToFp => from != Type::I128 && to != Type::I128,
            _ => true,
        },
        (Class::Vector, Class::Vector) => match op {
            Bitcast | UiToFp | SiToFp => true,
            FpToUi | FpToSi => from.scalar() == Type::F32,
            _ => false,
        },
        (Class::Scalar, Class::Vector) | (Class::Vector, Class::Scalar) => op == Bitcast,
        (Class::Vector, Class::Mask) => op == Trunc,
        (Class::Mask, Class::Vector) => matches!(op, ZExt | SExt),
        (Class::Mask, _) => op == Bitcast && matches!(to, Type::Int(_)),
        _ => false,
    }
}

/// Whether a cast moves a value between a register type and a boundary type in one of the ways that are allowed.
pub fn has_boundary_cast(op: CastOp, from: Type, to: Type) -> bool {
    let is_plain = |ty| matches!(Class::of(ty), Class::Scalar | Class::Vector);
    match (Class::of(from), Class::of(to), op) {
        (_, Class::Boundary, CastOp::Trunc) => is_integer(from),
        (Class::Boundary, _, CastOp::ZExt) => is_integer(to),
        (_, Class::Boundary, CastOp::Bitcast) => is_plain(from),
        (Class::Boundary, _, CastOp::Bitcast) => is_plain(to),
        _ => false,
    }
}

/// Whether `icmp` or `fcmp` is native, with every predicate, on operands of type `ty`. `i1` has only `eq` and `ne`.
pub fn has_compare(ty: Type) -> bool {
    matches!(Class::of(ty), Class::Scalar | Class::Vector) && ty != Type::I1
}

/// Whether an intrinsic is native when its first argument has the type `operand`, or [`Type::Void`] if it has none.
///
/// `fshl` and `fshr` also need both values to be the same, and `frameaddress` and `returnaddress` the level 0.
pub fn has_intrinsic(id: Intrinsic, operand: Type, result: Type) -> bool {
    use Intrinsic::*;
    match id {
        Memcpy | Memmove | Memset | VaStart | ThreadLocalAddress | EhTypeidFor => true,
        FrameAddress | ReturnAddress | Trap | DebugTrap => true,
        Abs | SMax | SMin | UMax | UMin => is_word(operand) || is_integer_vector(operand),
        BitReverse | BSwap | Ctlz | Cttz => is_word(operand) || operand == Type::I128,
        CtPop => is_word(operand) || operand == Type::I128 || is_integer_vector(operand),
        FShl | FShr => is_word(operand),
        SAddWithOverflow | UAddWithOverflow | SSubWithOverflow | USubWithOverflow => is_word(operand),
        SMulWithOverflow | UMulWithOverflow => is_word(operand),
        SAddSat | UAddSat | SSubSat | USubSat => is_integer_vector(operand) && operand.scalar().bits() <= 16,
        Sqrt | FAbs | CopySign | Fma | Floor | Ceil | Trunc | RoundEven | Minimum | Maximum => {
            is_register(operand) && is_float(operand.scalar())
        }
        FpToSiSat | FpToUiSat => match Class::of(operand) {
            Class::Scalar => matches!(result, Type::I32 | Type::I64),
            Class::Vector => operand.scalar() == Type::F32 && result.scalar() == Type::I32,
            _ => false,
        },
        _ => false,
    }
}

/// The targets' own intrinsics that stay in the subset. Each takes two integer vectors of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetOp {
    /// x86's `pshufb`: an index with its high bit set gives zero, and any other counts modulo 16.
    ShuffleBytes,
    /// aarch64's `tbl`: an index above 15 gives zero.
    LookUpBytes,
    /// x86's `packss`: the lanes of both operands in half the width, or the nearest signed number that fits.
    PackSigned,
    /// x86's `packus`: the same, for signed operands and an unsigned result.
    PackUnsigned,
    /// x86's `pavg`: the unsigned mean, rounded up.
    Average,
    /// x86's `pmaddwd`: the sum of each two neighbouring signed products.
    MultiplyPairs,
    /// x86's `pmaddubsw`: the same for unsigned bytes times signed ones, or the nearest sum that fits.
    MultiplyBytePairs,
    /// x86's `pmulhrsw`: the high half of twice the signed product, rounded.
    MultiplyFractions,
    /// aarch64's `sqrdmulh`: the same, or the nearest number that fits.
    MultiplyFractionsSaturating,
    /// x86's `phadd` and aarch64's `addp`: the sum of each two neighbouring lanes, of one operand and then the other.
    AddPairs,
}

impl TargetOp {
    /// Each full name, with its operation and the width of the operands' lanes and of the result's. Where both targets
    /// have an operation, x86-64's name comes first.
    pub const ALL: &[(&str, Self, u16, u16)] = &[
        ("llvm.x86.ssse3.pshuf.b.128", Self::ShuffleBytes, 8, 8),
        ("llvm.aarch64.neon.tbl1.v16i8", Self::LookUpBytes, 8, 8),
        ("llvm.x86.sse2.packsswb.128", Self::PackSigned, 16, 8),
        ("llvm.x86.sse2.packssdw.128", Self::PackSigned, 32, 16),
        ("llvm.x86.sse2.packuswb.128", Self::PackUnsigned, 16, 8),
        ("llvm.x86.sse41.packusdw", Self::PackUnsigned, 32, 16),
        ("llvm.x86.sse2.pavg.b", Self::Average, 8, 8),
        ("llvm.x86.sse2.pavg.w", Self::Average, 16, 16),
        ("llvm.x86.sse2.pmadd.wd", Self::MultiplyPairs, 16, 32),
        ("llvm.x86.ssse3.pmadd.ub.sw.128", Self::MultiplyBytePairs, 8, 16),
        ("llvm.x86.ssse3.pmul.hr.sw.128", Self::MultiplyFractions, 16, 16),
        ("llvm.x86.ssse3.phadd.w.128", Self::AddPairs, 16, 16),
        ("llvm.x86.ssse3.phadd.d.128", Self::AddPairs, 32, 32),
        ("llvm.aarch64.neon.addp.v16i8", Self::AddPairs, 8, 8),
        ("llvm.aarch64.neon.addp.v8i16", Self::AddPairs, 16, 16),
        ("llvm.aarch64.neon.addp.v4i32", Self::AddPairs, 32, 32),
        ("llvm.aarch64.neon.urhadd.v16i8", Self::Average, 8, 8),
        ("llvm.aarch64.neon.urhadd.v8i16", Self::Average, 16, 16),
        ("llvm.aarch64.neon.sqrdmulh.v8i16", Self::MultiplyFractionsSaturating, 16, 16),
        ("llvm.aarch64.neon.sqrdmulh.v4i32", Self::MultiplyFractionsSaturating, 32, 32),
    ];

    /// The operation with this full name, the type of its operands, and that of its result.
    pub fn named(name: &[u8]) -> Option<(Self, Type, Type)> {
        let &(_, op, operand, result) = Self::ALL.iter().find(|row| row.0.as_bytes() == name)?;
        let register = |bits| Type::Vector(VectorType { lane: Lane::Int(bits), lanes: 128 / bits });
        Some((op, register(operand), register(result)))
    }
}

/// The machine code that assembly text spells out, if it has the form `.byte 0x0f, 0xa2`.
pub fn machine_code(text: &[u8]) -> Option<Vec<u8>> {
    let list = str::from_utf8(text).ok()?.strip_prefix(".byte")?;
    list.split_terminator(',').map(|byte| u8::from_str_radix(byte.trim().strip_prefix("0x")?, 16).ok()).collect()
}

/// Whether all lanes of a vector are plainly the same: it is a constant splat, or a shuffle that repeats one lane.
pub fn is_uniform(body: &Body, vector: Value) -> bool {
    match body.op(vector) {
        Op::Const(Constant::Zero | Constant::Undef | Constant::Poison) => true,
        Op::Const(Constant::Aggregate(lanes)) => {
            let first = body[lanes].first().and_then(|&lane| body.bits(lane));
            first.is_some() && body[lanes].iter().all(|&lane| body.bits(lane) == first)
        }
        Op::Shuffle { mask, .. } => body[mask].windows(2).all(|pair| pair[0] == pair[1]),
        _ => false,
    }
}

/// Whether an instruction is in the subset, judged by its operation and the types that it works on.
///
/// What the instruction alone cannot tell is left out: whether an `alloca` is in the entry block, whether operands
/// are constant expressions, and whether assembly text is machine code.
pub fn is_native(body: &Body, value: Value) -> bool {
    let ty = body.ty(value);
    let is_lane = |vector, index| {
        let (vector, lane) = (body.ty(vector), body.bits(index));
        Class::of(vector) == Class::Vector && lane.is_some_and(|lane| lane < vector.lanes().unwrap_or(0).into())
    };
    let is_atomic =
        |ty: Type, align: crate::Align| (is_word(ty) || ty == Type::Ptr) && align.bytes() * 8 >= ty.bits().into();
    match body.op(value) {
        Op::Binary(op @ (BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr), _, amount) if ty.lanes().is_some() => {
            has_binary(op, ty) && is_uniform(body, amount)
        }
        Op::Binary(op, ..) => has_binary(op, ty),
        Op::Cast(op, from) => has_cast(op, body.ty(from), ty) || has_boundary_cast(op, body.ty(from), ty),
        Op::ICmp(crate::IntPredicate::Eq | crate::IntPredicate::Ne, a, _) if body.ty(a) == Type::I1 => true,
        Op::ICmp(_, a, _) | Op::FCmp(_, a, _) => has_compare(body.ty(a)),
        Op::FNeg(_) | Op::Select { .. } | Op::Freeze(_) | Op::Phi { .. } => is_register(ty),
        Op::Offset { .. } => ty == Type::Ptr,
        Op::Index { index, .. } => ty == Type::Ptr && is_word(body.ty(index)),
        Op::Alloca { count, .. } => count.is_none(),
        Op::Load { ordering: None, .. } => Class::of(ty) != Class::Mask,
        Op::Store { value, ordering: None, .. } => Class::of(body.ty(value)) != Class::Mask,
        Op::Load { align, .. } => is_atomic(ty, align),
        Op::Store { value, align, .. } | Op::CmpXchg { new: value, align, .. } => is_atomic(body.ty(value), align),
        Op::AtomicRmw { op, align, .. } => op <= crate::RmwOp::UMin && is_atomic(ty, align),
        Op::ExtractElement { vector, index } | Op::InsertElement { vector, index, .. } => is_lane(vector, index),
        Op::Shuffle { first, .. } => Class::of(ty) == Class::Vector && body.ty(first) == ty,
        Op::Intrinsic { id: Intrinsic::UbsanTrap, .. } => body[value].flags.contains(crate::Flags::TRAPS),
        Op::Intrinsic { id, args } => is_native_intrinsic(body, id, &body[args], ty),
        Op::Switch { value, .. } => is_word(body.ty(value)),
        Op::Const(constant) => !matches!(constant, Constant::BlockAddress { .. }),
        Op::NamedIntrinsic { name, args } => TargetOp::named(&body[name]).is_some_and(|(_, operand, result)| {
            ty == result && matches!(body[args], [a, b] if body.ty(a) == operand && body.ty(b) == operand)
        }),
        Op::VaArg(_) | Op::IndirectBr { .. } | Op::Pending | Op::Alias(_) => false,
        Op::Param(_) | Op::Fence(_) | Op::ExtractValue { .. } | Op::InsertValue { .. } | Op::Asm { .. } => true,
        Op::Call(_) | Op::Invoke { .. } | Op::LandingPad { .. } | Op::Resume(_) => true,
        Op::Ret(_) | Op::Br(_) | Op::CondBr { .. } | Op::Unreachable => true,
    }
}

fn is_native_intrinsic(body: &Body, id: Intrinsic, args: &[Value], result: Type) -> bool {
    has_intrinsic(id, args.first().map_or(Type::Void, |&arg| body.ty(arg)), result)
        && match (id, args) {
            (Intrinsic::FShl | Intrinsic::FShr, [high, low, _]) => high == low,
            (Intrinsic::FrameAddress | Intrinsic::ReturnAddress, &[level]) => body.bits(level) == Some(0),
            _ => true,
        }
}
