//! The keywords and attributes of an instruction, as one word.

#![expect(missing_docs, reason = "flags carry LLVM's names; what differs from LLVM is documented")]

bitflags::bitflags! {
    /// Keywords and attributes of an instruction. A direct call also carries those of its callee's declaration.
    ///
    /// Every bit is taken, and a wider word would make each [`Node`](crate::Node) a sixth larger. So a new flag shares
    /// the bit of one that belongs to another operation, as [`Flags::OUTSIDE_FRAME`] does. Both must then be tested only
    /// where the operation is known, as `CLEANUP`, `INTEL_DIALECT` and `NO_ALIAS` already are.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        const NO_UNSIGNED_WRAP = 1 << 0;
        const NO_SIGNED_WRAP = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NON_NEGATIVE = 1 << 4;

        const REASSOCIATE = 1 << 5;
        const NO_NANS = 1 << 6;
        const NO_INFINITIES = 1 << 7;
        const NO_SIGNED_ZEROS = 1 << 8;
        const RECIPROCAL = 1 << 9;
        const CONTRACT = 1 << 10;
        const APPROXIMATE = 1 << 11;
        const FAST_MATH = 0x7f << 5;

        const VOLATILE = 1 << 12;
        /// `syncscope("singlethread")`
        const SINGLE_THREAD = 1 << 13;
        /// A landing pad that runs for every exception.
        const CLEANUP = 1 << 14;
        /// Inline assembly in Intel's syntax.
        const INTEL_DIALECT = 1 << 15;

        const TAIL = 1 << 16;
        const MUST_TAIL = 1 << 17;
        const NO_UNWIND = 1 << 18;
        const NO_RETURN = 1 << 19;
        const RETURNS_TWICE = 1 << 20;
        const ALWAYS_INLINE = 1 << 21;
        const NO_INLINE = 1 << 22;
        const NO_BUILTIN = 1 << 23;
        const COLD = 1 << 24;

        /// A conditional branch whose condition is nearly always true, by its `!prof` weights or by `llvm.expect`.
        /// Once blocks are laid out, these two only say which successor should come next.
        const LIKELY = 1 << 25;
        /// The same, for one that is nearly always false.
        const UNLIKELY = 1 << 26;
        /// A load with `!invariant.load`.
        const INVARIANT = 1 << 27;
        /// A call that writes no memory that its caller can read.
        const READ_ONLY = 1 << 28;
        /// A `noalias` parameter.
        const NO_ALIAS = 1 << 29;
        /// A call on a path that a hot loop very seldom takes. It may be slow, if that makes the loop faster.
        const ASIDE = 1 << 30;
        /// It comes from CLIF, whose front end may look up its trap code and its line. It is a volatile access that may
        /// fault, or an `llvm.ubsantrap` of the trap code. LLVM has no word for it.
        const TRAPS = 1 << 31;
    }
}

impl Flags {
    /// An `alloca` with `!coro.outside.frame`. It shares its bit with a flag of inline assembly.
    pub const OUTSIDE_FRAME: Self = Self::INTEL_DIALECT;

    /// The flags that LLVM's text writes between an opcode and its operands. `fast` stands for all that follow it.
    pub const KEYWORDS: &[(Self, &str)] = &[
        (Self::NO_UNSIGNED_WRAP, "nuw"),
        (Self::NO_SIGNED_WRAP, "nsw"),
        (Self::EXACT, "exact"),
        (Self::DISJOINT, "disjoint"),
        (Self::NON_NEGATIVE, "nneg"),
        (Self::FAST_MATH, "fast"),
        (Self::REASSOCIATE, "reassoc"),
        (Self::NO_NANS, "nnan"),
        (Self::NO_INFINITIES, "ninf"),
        (Self::NO_SIGNED_ZEROS, "nsz"),
        (Self::RECIPROCAL, "arcp"),
        (Self::CONTRACT, "contract"),
        (Self::APPROXIMATE, "afn"),
    ];

    /// The hint for a conditional branch whose two ways have these `!prof` weights.
    pub fn of_branch_weights(then: u64, otherwise: u64) -> Self {
        const LOPSIDED: u64 = 100;
        match (then / LOPSIDED > otherwise, otherwise / LOPSIDED > then) {
            (true, _) => Self::LIKELY,
            (_, true) => Self::UNLIKELY,
            _ => Self::empty(),
        }
    }

    /// The flag that one of [`Flags::KEYWORDS`] stands for.
    #[inline]
    pub fn from_keyword(word: &[u8]) -> Option<Self> {
        Self::KEYWORDS.iter().find(|(_, keyword)| keyword.as_bytes() == word).map(|&(flag, _)| flag)
    }
}
