//! The target-independent intrinsics, by name. Types come from the arguments and the result, not from the name.

use crate::op::keywords;

keywords! {
    /// An intrinsic, with the arguments that LLVM 22 gives it; the readers upgrade older forms. Its keyword is its
    /// name without `llvm.` and without type suffixes.
    Intrinsic {
        // Memory.
        Memcpy = "memcpy", MemcpyInline = "memcpy.inline", Memmove = "memmove",
        Memset = "memset", MemsetInline = "memset.inline", LoadRelative = "load.relative", PtrMask = "ptrmask",
        Prefetch = "prefetch", ClearCache = "clear_cache", ThreadLocalAddress = "threadlocal.address",

        // The frame.
        VaStart = "va_start", VaEnd = "va_end", VaCopy = "va_copy",
        StackSave = "stacksave", StackRestore = "stackrestore",
        FrameAddress = "frameaddress", ReturnAddress = "returnaddress",
        AddressOfReturnAddress = "addressofreturnaddress", ThreadPointer = "thread.pointer",
        ReadRegister = "read_register", ReadCycleCounter = "readcyclecounter",
        EhTypeidFor = "eh.typeid.for", EhDwarfCfa = "eh.dwarf.cfa", EhUnwindInit = "eh.unwind.init",
        SjLjSetjmp = "eh.sjlj.setjmp", SjLjLongjmp = "eh.sjlj.longjmp",
        Trap = "trap", DebugTrap = "debugtrap", UbsanTrap = "ubsantrap",

        // Hints.
        LifetimeStart = "lifetime.start", LifetimeEnd = "lifetime.end",
        InvariantStart = "invariant.start", InvariantEnd = "invariant.end",
        LaunderInvariantGroup = "launder.invariant.group", StripInvariantGroup = "strip.invariant.group",
        Assume = "assume", Expect = "expect", ExpectWithProbability = "expect.with.probability",
        IsConstant = "is.constant", ObjectSize = "objectsize", DoNothing = "donothing", SideEffect = "sideeffect",
        FakeUse = "fake.use", SsaCopy = "ssa.copy", ArithmeticFence = "arithmetic.fence", PseudoProbe = "pseudoprobe",
        Annotation = "annotation", PtrAnnotation = "ptr.annotation", VarAnnotation = "var.annotation",
        AllowRuntimeCheck = "allow.runtime.check", AllowUbsanCheck = "allow.ubsan.check",

        // Control-flow integrity.
        TypeTest = "type.test", PublicTypeTest = "public.type.test",
        TypeCheckedLoad = "type.checked.load", TypeCheckedLoadRelative = "type.checked.load.relative",

        // Integers. `is_pure` takes these and the floats as one range, so nothing with an effect may go among them.
        Abs = "abs", SMax = "smax", SMin = "smin", UMax = "umax", UMin = "umin", SCmp = "scmp", UCmp = "ucmp",
        BitReverse = "bitreverse", BSwap = "bswap", CtPop = "ctpop", Ctlz = "ctlz", Cttz = "cttz",
        FShl = "fshl", FShr = "fshr",
        SAddWithOverflow = "sadd.with.overflow", UAddWithOverflow = "uadd.with.overflow",
        SSubWithOverflow = "ssub.with.overflow", USubWithOverflow = "usub.with.overflow",
        SMulWithOverflow = "smul.with.overflow", UMulWithOverflow = "umul.with.overflow",
        SAddSat = "sadd.sat", UAddSat = "uadd.sat", SSubSat = "ssub.sat", USubSat = "usub.sat",
        SShlSat = "sshl.sat", UShlSat = "ushl.sat",
        SMulFix = "smul.fix", UMulFix = "umul.fix", SMulFixSat = "smul.fix.sat", UMulFixSat = "umul.fix.sat",
        SDivFix = "sdiv.fix", UDivFix = "udiv.fix", SDivFixSat = "sdiv.fix.sat", UDivFixSat = "udiv.fix.sat",

        // Floats.
        Sqrt = "sqrt", FAbs = "fabs", CopySign = "copysign", Fma = "fma", FMulAdd = "fmuladd",
        Floor = "floor", Ceil = "ceil", Trunc = "trunc", Rint = "rint", NearbyInt = "nearbyint",
        Round = "round", RoundEven = "roundeven", LRound = "lround", LLRound = "llround",
        LRint = "lrint", LLRint = "llrint", MinNum = "minnum", MaxNum = "maxnum",
        Minimum = "minimum", Maximum = "maximum", MinimumNum = "minimumnum", MaximumNum = "maximumnum",
        Sin = "sin", Cos = "cos", Tan = "tan", ASin = "asin", ACos = "acos", ATan = "atan", ATan2 = "atan2",
        SinH = "sinh", CosH = "cosh", TanH = "tanh", SinCos = "sincos", Modf = "modf",
        Pow = "pow", PowI = "powi", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10", Ldexp = "ldexp", Frexp = "frexp",
        Log = "log", Log2 = "log2", Log10 = "log10", Canonicalize = "canonicalize", IsFpClass = "is.fpclass",
        FpToSiSat = "fptosi.sat", FpToUiSat = "fptoui.sat",
        ConvertToFp16 = "convert.to.fp16", ConvertFromFp16 = "convert.from.fp16",

        // The rounding mode.
        GetRounding = "get.rounding", SetRounding = "set.rounding",

        // Vectors. These are such a range too.
        ReduceAdd = "vector.reduce.add", ReduceMul = "vector.reduce.mul",
        ReduceAnd = "vector.reduce.and", ReduceOr = "vector.reduce.or", ReduceXor = "vector.reduce.xor",
        ReduceSMax = "vector.reduce.smax", ReduceSMin = "vector.reduce.smin",
        ReduceUMax = "vector.reduce.umax", ReduceUMin = "vector.reduce.umin",
        ReduceFAdd = "vector.reduce.fadd", ReduceFMul = "vector.reduce.fmul",
        ReduceFMax = "vector.reduce.fmax", ReduceFMin = "vector.reduce.fmin",
        ReduceFMaximum = "vector.reduce.fmaximum", ReduceFMinimum = "vector.reduce.fminimum",
        VectorInsert = "vector.insert", VectorExtract = "vector.extract", VectorReverse = "vector.reverse",
        VectorInterleave2 = "vector.interleave2", VectorDeinterleave2 = "vector.deinterleave2",
        StepVector = "stepvector", ActiveLaneMask = "get.active.lane.mask",
        CttzElements = "experimental.cttz.elts", VectorCompress = "experimental.vector.compress",

        // Vectors in memory.
        MaskedLoad = "masked.load", MaskedStore = "masked.store",
        MaskedGather = "masked.gather", MaskedScatter = "masked.scatter",
        MaskedExpandLoad = "masked.expandload", MaskedCompressStore = "masked.compressstore",
    }
}

impl Intrinsic {
    /// Whether its value depends on its arguments alone, and it does nothing else.
    pub fn is_pure(self) -> bool {
        use Intrinsic::*;
        (Abs..=ConvertFromFp16).contains(&self)
            || (ReduceAdd..=VectorCompress).contains(&self)
            || matches!(self, PtrMask | Expect | ExpectWithProbability | IsConstant | ObjectSize | ThreadLocalAddress)
    }

    /// A name without `llvm.` and without type suffixes; `None` if it is not an intrinsic's.
    pub fn stem(name: &[u8]) -> Option<&str> {
        let name = name.strip_prefix(b"llvm.")?;
        let suffixes = (0..name.len()).find(|&at| name[at] == b'.' && starts_with_type(&name[at + 1..]));
        str::from_utf8(&name[..suffixes.unwrap_or(name.len())]).ok()
    }
}

fn starts_with_type(suffix: &[u8]) -> bool {
    matches!(
        suffix,
        [b'i' | b'f' | b'p' | b'v' | b'a', b'0'..=b'9', ..] | [b'b', b'f', b'1', b'6', ..] | [b's', b'l', b'_', ..]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_are_not_part_of_the_name() {
        let named = |name: &[u8]| Intrinsic::from_keyword(Intrinsic::stem(name)?);
        assert_eq!(named(b"llvm.memcpy.p0i8.p0i8.i64"), Some(Intrinsic::Memcpy));
        assert_eq!(named(b"llvm.memcpy.inline.p0.p0.i64"), Some(Intrinsic::MemcpyInline));
        assert_eq!(named(b"llvm.convert.to.fp16.f32"), Some(Intrinsic::ConvertToFp16));
        assert_eq!(named(b"llvm.memcpy.element.unordered.atomic.p0.p0.i32"), None);
        assert_eq!(named(b"memcpy"), None);
    }
}
