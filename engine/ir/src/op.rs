//! The operations and constants that values are made by. They mean what LLVM's language reference says.

#![expect(missing_docs, reason = "variants and fields carry LLVM's names; what differs from LLVM is documented")]

use crate::{Align, Block, Intrinsic, List, SignatureId, SymbolId, Value};

/// How a value comes about. Its type is in its [`Node`](crate::Node).
#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// The function's parameter with this index.
    Param(u32),
    Const(Constant),
    /// A value that is used before its definition has been read. None is left in a valid function.
    Pending,
    /// A value that was replaced by another. [`Body::resolve_aliases`](crate::Body::resolve_aliases) ends its uses.
    Alias(Value),

    Binary(BinaryOp, Value, Value),
    FNeg(Value),
    Cast(CastOp, Value),
    ICmp(IntPredicate, Value, Value),
    FCmp(FloatPredicate, Value, Value),
    Select {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    Freeze(Value),
    /// One entry for each incoming edge, so a predecessor with two edges is listed twice.
    Phi {
        values: List<Value>,
        blocks: List<Block>,
    },

    /// `base + bytes`, for a pointer or a vector of pointers.
    Offset {
        base: Value,
        bytes: i64,
    },
    /// `base + index * stride`, the index sign-extended or truncated to 64 bits. If either operand is a vector, so
    /// is the result.
    Index {
        base: Value,
        index: Value,
        stride: u64,
    },
    /// `size` bytes, times the unsigned `count` if there is one. Without a count and in the entry block, it is static.
    Alloca {
        size: u64,
        count: Option<Value>,
        align: Align,
    },
    Load {
        address: Value,
        align: Align,
        ordering: Option<Ordering>,
    },
    Store {
        address: Value,
        value: Value,
        align: Align,
        ordering: Option<Ordering>,
    },
    AtomicRmw {
        op: RmwOp,
        address: Value,
        value: Value,
        align: Align,
        ordering: Ordering,
    },
    /// Gives `{ old value, i1 }`. A weak exchange is read as a strong one, and `ordering` covers both outcomes.
    CmpXchg {
        address: Value,
        expected: Value,
        new: Value,
        align: Align,
        ordering: Ordering,
    },
    Fence(Ordering),

    ExtractValue {
        aggregate: Value,
        path: List<u32>,
    },
    InsertValue {
        aggregate: Value,
        member: Value,
        path: List<u32>,
    },
    ExtractElement {
        vector: Value,
        index: Value,
    },
    InsertElement {
        vector: Value,
        element: Value,
        index: Value,
    },
    /// An entry of [`Op::POISON_LANE`] in the mask leaves that lane unspecified.
    Shuffle {
        first: Value,
        second: Value,
        mask: List<u32>,
    },

    Call(Call),
    Intrinsic {
        id: Intrinsic,
        args: List<Value>,
    },
    /// An intrinsic that [`Intrinsic`] does not list, such as a target's, by its full name.
    NamedIntrinsic {
        name: List<u8>,
        args: List<Value>,
    },
    /// A call of inline assembly. It is assumed to have side effects.
    Asm {
        text: List<u8>,
        constraints: List<u8>,
        args: List<Value>,
    },
    VaArg(Value),
    /// A clause of pointer type catches, and one of array type filters.
    /// See also [`Flags::CLEANUP`](crate::Flags::CLEANUP).
    LandingPad {
        clauses: List<Value>,
    },

    Ret(Option<Value>),
    Br(Block),
    CondBr {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    /// `cases` are integer constants, and `targets` has a block for each.
    Switch {
        value: Value,
        default: Block,
        cases: List<Value>,
        targets: List<Block>,
    },
    IndirectBr {
        address: Value,
        targets: List<Block>,
    },
    Invoke {
        call: Call,
        normal: Block,
        unwind: Block,
    },
    Resume(Value),
    Unreachable,
}

impl Op {
    /// In a shuffle's mask, a lane whose value does not matter.
    pub const POISON_LANE: u32 = u32::MAX;

    /// Whether it ends a block.
    pub fn is_terminator(&self) -> bool {
        matches!(
            self,
            Self::Ret(_)
                | Self::Br(_)
                | Self::CondBr { .. }
                | Self::Switch { .. }
                | Self::IndirectBr { .. }
                | Self::Invoke { .. }
                | Self::Resume(_)
                | Self::Unreachable
        )
    }

    /// The call that a `call` or an `invoke` makes.
    pub fn call(&self) -> Option<Call> {
        match *self {
            Self::Call(call) | Self::Invoke { call, .. } => Some(call),
            _ => None,
        }
    }
}

/// A call, direct if `callee` is a [`Constant::Address`].
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub callee: Value,
    /// The signature at this call, which lists every argument and need not be the callee's own.
    pub signature: SignatureId,
    pub args: List<Value>,
}

/// A constant that needs no computing.
#[derive(Clone, Copy, Debug)]
pub enum Constant {
    /// The bits of an integer, float or pointer of any width, if they fit 64; bits beyond the type's width are zero.
    Bits(u64),
    /// The bits of a scalar that do not fit 64, low word first. Missing high words are zero.
    WideBits(List<u64>),
    /// An all-zero vector or aggregate, or the token `none`.
    Zero,
    Undef,
    Poison,
    /// The address of a symbol, plus a byte offset.
    Address {
        symbol: SymbolId,
        offset: i64,
    },
    /// `blockaddress`. The block is numbered as in its function when that was read.
    BlockAddress {
        function: SymbolId,
        block: Block,
    },
    /// An array, struct or vector, member by member. Members may be constant expressions.
    Aggregate(List<Value>),
    /// An array of integers or floats of 8, 16, 32 or 64 bits, as it lies in memory. Never a vector.
    Data(List<u8>),
    /// A metadata argument: its text if it is a string or a node that holds one string, and otherwise empty.
    Metadata(List<u8>),
}

impl Constant {
    /// The number that stands for a block's address at run time. It is not zero, so that it is not null.
    pub fn block_label(block: Block) -> u64 {
        u64::from(block.as_u32()) + 1
    }
}

/// Declares an enum together with LLVM's keyword for each variant.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $keyword:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $keyword, "`")] $variant),*
        }

        impl $name {
            /// Every variant, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How LLVM's text spells it.
            pub const fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $keyword),*
                }
            }

            /// The variant that LLVM's text spells so.
            pub fn from_keyword(keyword: &str) -> Option<Self> {
                match keyword {
                    $($keyword => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use keywords;

keywords! {
    /// An arithmetic or bitwise operation on two values of one type.
    BinaryOp {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
}

impl BinaryOp {
    /// Whether it works on floats.
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

keywords! {
    /// A conversion to the node's type.
    CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp", FpTrunc = "fptrunc", FpExt = "fpext",
        PtrToInt = "ptrtoint", IntToPtr = "inttoptr", Bitcast = "bitcast",
    }
}

keywords! {
    /// A comparison of integers or pointers, in the order that bitcode numbers them.
    IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// Whether it reads its operands as signed.
    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }
}

keywords! {
    /// A comparison of floats, in the order that bitcode numbers them: one bit each for equal, greater, less and
    /// unordered.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

keywords! {
    /// The memory ordering of an atomic operation.
    Ordering {
        Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

impl Ordering {
    /// The weakest ordering that is as strong as both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Acquire, Self::Release) => Self::AcqRel,
            (_, stronger) => stronger,
        }
    }
}

keywords! {
    /// What `atomicrmw` does, in the order that bitcode numbers them.
    RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin",
        FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
        FMaximum = "fmaximum", FMinimum = "fminimum",
    }
}
