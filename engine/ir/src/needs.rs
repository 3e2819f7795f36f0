//! Which lowerings a function needs. Each node is classified as it is added, so most functions skip most passes.

use cranelift_entity::PrimaryMap;

use crate::{BinaryOp, Constant, Flags, FloatKind, IntPredicate, Intrinsic, Node, Op, Type, Value};

bitflags::bitflags! {
    /// Features that a body may use and the code generator may not know. A flag can be set needlessly, but is never
    /// missing.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Needs: u32 {
        /// A call of an `alwaysinline` function.
        const ALWAYS_INLINE = 1 << 0;
        /// An instruction that is used but is in no block.
        const CONSTANT_EXPRESSIONS = 1 << 1;
        /// `va_start`, `va_arg` and their relatives.
        const VARARGS = 1 << 2;
        /// `indirectbr` or `blockaddress`.
        const INDIRECT_BRANCHES = 1 << 3;
        /// An `alloca` that has a count or is outside the entry block, or `llvm.stacksave`.
        const DYNAMIC_ALLOCAS = 1 << 4;
        /// A value of array or struct type.
        const AGGREGATES = 1 << 5;
        /// A value of vector type.
        const VECTORS = 1 << 6;
        /// An [`Op::Intrinsic`], or `frem`.
        const INTRINSICS = 1 << 7;
        /// An [`Op::NamedIntrinsic`] or an [`Op::Asm`].
        const TARGET_CODE = 1 << 8;
        /// A float that is neither `float` nor `double`.
        const ODD_FLOATS = 1 << 9;
        /// An atomic operation.
        const ATOMICS = 1 << 10;
        /// An integer that is not of 1, 8, 16, 32 or 64 bits, or an `i1` that is used as a number.
        const ODD_INTEGERS = 1 << 11;
        /// A call that returns twice.
        const RETURNS_TWICE = 1 << 12;
        /// `llvm.eh.sjlj.setjmp` or `llvm.eh.sjlj.longjmp`.
        const BUILTIN_SETJMP = 1 << 13;
        /// `llvm.type.test`, `llvm.type.checked.load` or one of their relatives.
        const TYPE_TESTS = 1 << 14;
        /// An intrinsic for coroutines. The readers set it, and it is lowered before a body is inlined.
        const COROUTINES = 1 << 15;
    }
}

/// Bit `n - 1` is set for each width `n` of integer that needs nothing.
const PLAIN_WIDTHS: u64 = 1 << 0 | 1 << 7 | 1 << 15 | 1 << 31 | 1 << 63;

impl Needs {
    /// What one node needs. Its operands are nodes too, and speak for themselves.
    #[inline(always)]
    pub fn of(node: &Node) -> Self {
        Self::of_type(node.ty) | Self::of_op(&node.op, node.flags)
    }

    /// What any value of this type needs.
    #[inline(always)]
    pub fn of_type(ty: Type) -> Self {
        // One predictable branch for the usual types, where a jump table would often miss.
        let width = if let Type::Int(width) = ty { width } else { 0 };
        let is_plain = matches!(ty, Type::Void | Type::Ptr)
            | (width.wrapping_sub(1) < 64) & (1u64.wrapping_shl(width.wrapping_sub(1)) & PLAIN_WIDTHS != 0);
        if is_plain { Self::empty() } else { Self::of_other_type(ty) }
    }

    fn of_other_type(ty: Type) -> Self {
        match ty {
            Type::Void | Type::Ptr | Type::Int(1 | 8 | 16 | 32 | 64) | Type::Metadata | Type::Token => Self::empty(),
            Type::Float(FloatKind::Single | FloatKind::Double) => Self::empty(),
            Type::Int(_) => Self::ODD_INTEGERS,
            Type::Float(_) => Self::ODD_FLOATS,
            Type::Vector(_) => Self::VECTORS,
            Type::Aggregate(_) => Self::AGGREGATES,
        }
    }

    /// What an operation needs if it uses an `i1` as a number, which neither it nor the operand shows alone.
    #[inline(always)]
    pub(crate) fn of_operand(op: &Op, nodes: &PrimaryMap<Value, Node>) -> Self {
        match *op {
            Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, ..)
            | Op::ICmp(IntPredicate::Eq | IntPredicate::Ne, ..) => Self::empty(),
            Op::Binary(_, a, _) | Op::ICmp(_, a, _) | Op::Index { index: a, .. } | Op::Switch { value: a, .. }
                if nodes.get(a).is_some_and(|operand| operand.ty == Type::I1) =>
            {
                Self::ODD_INTEGERS
            }
            _ => Self::empty(),
        }
    }

    #[inline(always)]
    fn of_op(op: &Op, flags: Flags) -> Self {
        match op {
            Op::Call(_) | Op::Invoke { .. } => {
                let mut needs = Self::empty();
                needs.set(Self::ALWAYS_INLINE, flags.contains(Flags::ALWAYS_INLINE));
                needs.set(Self::RETURNS_TWICE, flags.contains(Flags::RETURNS_TWICE));
                needs
            }
            Op::VaArg(_) | Op::Intrinsic { id: Intrinsic::VaStart | Intrinsic::VaEnd | Intrinsic::VaCopy, .. } => {
                Self::VARARGS
            }
            Op::IndirectBr { .. } | Op::Const(Constant::BlockAddress { .. }) => Self::INDIRECT_BRANCHES,
            Op::Alloca { count: Some(_), .. }
            | Op::Intrinsic { id: Intrinsic::StackSave | Intrinsic::StackRestore, .. } => Self::DYNAMIC_ALLOCAS,
            Op::Intrinsic { id: Intrinsic::SjLjSetjmp | Intrinsic::SjLjLongjmp, .. } => Self::BUILTIN_SETJMP,
            Op::Intrinsic { id: Intrinsic::TypeTest | Intrinsic::PublicTypeTest, .. }
            | Op::Intrinsic { id: Intrinsic::TypeCheckedLoad | Intrinsic::TypeCheckedLoadRelative, .. } => {
                Self::TYPE_TESTS
            }
            Op::Intrinsic { .. } | Op::Binary(BinaryOp::FRem, ..) => Self::INTRINSICS,
            Op::NamedIntrinsic { .. } | Op::Asm { .. } => Self::TARGET_CODE,
            Op::AtomicRmw { .. }
            | Op::CmpXchg { .. }
            | Op::Load { ordering: Some(_), .. }
            | Op::Store { ordering: Some(_), .. } => Self::ATOMICS,
            _ => Self::empty(),
        }
    }
}
