//! The type of each [`Intrinsic`], as a pattern around one overloaded type `T`.

use super::operations::{is_floats, is_integers};
use super::{Check, Verifier, fault, require};
use crate::{Intrinsic, Lane, Type, Value};

/// What `T` can be.
#[derive(Clone, Copy)]
enum Class {
    Any,
    Integers,
    Floats,
    Pointers,
    Vector,
    IntegerVector,
    FloatVector,
}

/// What a result or an argument can be.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    T,
    Is(Type),
    /// A number written at the call.
    Immediate(Type),
    /// A scalar integer of any width.
    Integer,
    /// The type of `T`'s lanes.
    Element,
    /// An `i1`, integer or pointer for each lane of `T`.
    Mask,
    Integers,
    Pointers,
    /// A vector of any length with `T`'s lanes.
    Part,
    /// A vector half as long as `T`.
    Half,
    Pair(&'static Slot, &'static Slot),
}

const VOID: Slot = Slot::Is(Type::Void);
const PTR: Slot = Slot::Is(Type::Ptr);
const METADATA: Slot = Slot::Is(Type::Metadata);
const I1: Slot = Slot::Is(Type::I1);
const I8: Slot = Slot::Is(Type::I8);
const I16: Slot = Slot::Is(Type::I16);
const I32: Slot = Slot::Is(Type::I32);
const I64: Slot = Slot::Is(Type::I64);
const FLAG: Slot = Slot::Immediate(Type::I1);
const IMM8: Slot = Slot::Immediate(Type::I8);
const IMM32: Slot = Slot::Immediate(Type::I32);
const IMM64: Slot = Slot::Immediate(Type::I64);

/// The class of `T`, the result and the arguments; `None` if it takes anything.
#[rustfmt::skip]
fn pattern(id: Intrinsic) -> Option<(Class, Slot, &'static [Slot])> {
    use Class::{Any, FloatVector, Floats, IntegerVector, Vector};
    use Intrinsic::*;
    use Slot::{Element, Half, Integer, Integers, Mask, Pair, Part, Pointers, T};
    const INTS: Class = Class::Integers;
    Some(match id {
        Memcpy | MemcpyInline | Memmove => (Any, VOID, &[PTR, PTR, Integer, FLAG]),
        Memset | MemsetInline => (Any, VOID, &[PTR, I8, Integer, FLAG]),
        LoadRelative => (Any, PTR, &[PTR, Integer]),
        PtrMask => (Class::Pointers, T, &[T, Integers]),
        Prefetch => (Any, VOID, &[PTR, IMM32, IMM32, IMM32]),
        ClearCache | VaCopy => (Any, VOID, &[PTR, PTR]),
        ThreadLocalAddress | LaunderInvariantGroup | StripInvariantGroup => (Any, PTR, &[PTR]),

        VaStart | VaEnd | StackRestore | SjLjLongjmp | LifetimeStart | LifetimeEnd => (Any, VOID, &[PTR]),
        StackSave | AddressOfReturnAddress | ThreadPointer => (Any, PTR, &[]),
        FrameAddress | ReturnAddress => (Any, PTR, &[IMM32]),
        ReadRegister => (Any, Integer, &[METADATA]),
        ReadCycleCounter => (Any, I64, &[]),
        EhTypeidFor | SjLjSetjmp => (Any, I32, &[PTR]),
        EhDwarfCfa => (Any, PTR, &[I32]),
        EhUnwindInit | Trap | DebugTrap | DoNothing | SideEffect => (Any, VOID, &[]),
        UbsanTrap => (Any, VOID, &[IMM8]),

        InvariantStart => (Any, PTR, &[IMM64, PTR]),
        InvariantEnd => (Any, VOID, &[PTR, IMM64, PTR]),
        Assume => (Any, VOID, &[I1]),
        ExpectWithProbability => (INTS, T, &[T, T, Slot::Immediate(Type::F64)]),
        IsConstant => (Any, I1, &[T]),
        ObjectSize => (Any, Integer, &[PTR, FLAG, FLAG, FLAG]),
        FakeUse => return None,
        SsaCopy => (Any, T, &[T]),
        PseudoProbe => (Any, VOID, &[I64, I64, I32, I64]),
        Annotation => (INTS, T, &[T, PTR, PTR, I32]),
        PtrAnnotation => (Any, PTR, &[PTR, PTR, PTR, I32, PTR]),
        VarAnnotation => (Any, VOID, &[PTR, PTR, PTR, I32, PTR]),
        AllowRuntimeCheck => (Any, I1, &[METADATA]),
        AllowUbsanCheck => (Any, I1, &[IMM8]),
        TypeTest | PublicTypeTest => (Any, I1, &[PTR, METADATA]),
        TypeCheckedLoad | TypeCheckedLoadRelative => (Any, Pair(&PTR, &I1), &[PTR, I32, METADATA]),

        BitReverse | BSwap | CtPop => (INTS, T, &[T]),
        Abs | Ctlz | Cttz => (INTS, T, &[T, FLAG]),
        Expect | SMax | SMin | UMax | UMin | SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat => {
            (INTS, T, &[T, T])
        }
        SCmp | UCmp => (INTS, Integers, &[T, T]),
        FShl | FShr => (INTS, T, &[T, T, T]),
        SAddWithOverflow | UAddWithOverflow | SSubWithOverflow | USubWithOverflow | SMulWithOverflow
        | UMulWithOverflow => (INTS, Pair(&T, &Mask), &[T, T]),
        SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat => {
            (INTS, T, &[T, T, IMM32])
        }

        Sqrt | FAbs | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Sin | Cos | Tan | ASin | ACos
        | ATan | SinH | CosH | TanH | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Canonicalize | ArithmeticFence => {
            (Floats, T, &[T])
        }
        CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | ATan2 | Pow => (Floats, T, &[T, T]),
        Fma | FMulAdd => (Floats, T, &[T, T, T]),
        LRound | LLRound | LRint | LLRint | FpToSiSat | FpToUiSat => (Floats, Integers, &[T]),
        SinCos | Modf => (Floats, Pair(&T, &T), &[T]),
        Frexp => (Floats, Pair(&T, &Integers), &[T]),
        PowI => (Floats, T, &[T, Integer]),
        Ldexp => (Floats, T, &[T, Integers]),
        IsFpClass => (Floats, Mask, &[T, IMM32]),
        ConvertToFp16 => (Floats, I16, &[T]),
        ConvertFromFp16 => (Floats, T, &[I16]),
        GetRounding => (Any, I32, &[]),
        SetRounding => (Any, VOID, &[I32]),

        ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin | ReduceUMax
        | ReduceUMin => (IntegerVector, Element, &[T]),
        ReduceFAdd | ReduceFMul => (FloatVector, Element, &[Element, T]),
        ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => (FloatVector, Element, &[T]),
        VectorInsert => (Vector, T, &[T, Part, IMM64]),
        VectorExtract => (Vector, Part, &[T, IMM64]),
        VectorReverse => (Vector, T, &[T]),
        VectorInterleave2 => (Vector, T, &[Half, Half]),
        VectorDeinterleave2 => (Vector, Pair(&Half, &Half), &[T]),
        StepVector => (IntegerVector, T, &[]),
        ActiveLaneMask => (IntegerVector, T, &[Integer, Integer]),
        CttzElements => (IntegerVector, Integer, &[T, FLAG]),
        VectorCompress => (Vector, T, &[T, Mask, T]),
        MaskedLoad | MaskedExpandLoad => (Vector, T, &[PTR, Mask, T]),
        MaskedStore | MaskedCompressStore => (Vector, VOID, &[T, PTR, Mask]),
        MaskedGather => (Vector, T, &[Pointers, Mask, T]),
        MaskedScatter => (Vector, VOID, &[T, Pointers, Mask]),
    })
}

impl Class {
    fn has(self, ty: Type) -> bool {
        let is_vector = ty.lanes().is_some();
        match self {
            Self::Any => ty.is_sized(),
            Self::Integers => is_integers(ty),
            Self::Floats => is_floats(ty),
            Self::Pointers => ty.scalar() == Type::Ptr,
            Self::Vector => is_vector,
            Self::IntegerVector => is_vector && is_integers(ty),
            Self::FloatVector => is_vector && is_floats(ty),
        }
    }
}

impl Verifier<'_> {
    pub(super) fn intrinsic(&self, id: Intrinsic, args: &[Value], result: Type) -> Check {
        let Some((class, result_slot, slots)) = pattern(id) else {
            require(args.iter().all(|&arg| self.ty(arg).is_sized()), "an argument has no value")?;
            return require(result == Type::Void, "this intrinsic has no result");
        };
        let name = id.keyword();
        if args.len() != slots.len() {
            return Err(fault(format!("`llvm.{name}` takes {} arguments, not {}", slots.len(), args.len())));
        }
        let overloaded = slots.iter().position(|&slot| slot == Slot::T).map_or(result, |index| self.ty(args[index]));
        let fits = |slot, ty| self.fits_slot(slot, ty, overloaded) && (slot != Slot::T || class.has(ty));
        for (number, (&slot, &arg)) in (1..).zip(slots.iter().zip(args)) {
            if !fits(slot, self.ty(arg)) {
                return Err(fault(format!("argument {number} of `llvm.{name}` has the wrong type")));
            }
            if matches!(slot, Slot::Immediate(_)) && !self.is_literal(arg) {
                return Err(fault(format!("argument {number} of `llvm.{name}` must be a number")));
            }
        }
        if !fits(result_slot, result) {
            return Err(fault(format!("the result of `llvm.{name}` has the wrong type")));
        }
        self.intrinsic_ranges(id, args, overloaded, result)
    }

    fn fits_slot(&self, slot: Slot, ty: Type, overloaded: Type) -> bool {
        let is_part = ty.lanes().is_some() && ty.scalar() == overloaded.scalar();
        match slot {
            Slot::T => ty == overloaded,
            Slot::Is(expected) | Slot::Immediate(expected) => ty == expected,
            Slot::Integer => matches!(ty, Type::Int(_)),
            Slot::Element => ty == overloaded.scalar(),
            Slot::Mask => ty == overloaded.with_lane(Lane::Int(1)),
            Slot::Integers => is_integers(ty) && ty.lanes() == overloaded.lanes(),
            Slot::Pointers => ty == overloaded.with_lane(Lane::Ptr),
            Slot::Part => is_part,
            Slot::Half => is_part && ty.lanes().map(|lanes| 2 * lanes) == overloaded.lanes(),
            Slot::Pair(&first, &second) => self
                .pair(ty)
                .is_some_and(|(a, b)| self.fits_slot(first, a, overloaded) && self.fits_slot(second, b, overloaded)),
        }
    }

    /// What a pattern cannot say. The arguments are known to match theirs.
    fn intrinsic_ranges(&self, id: Intrinsic, args: &[Value], overloaded: Type, result: Type) -> Check {
        use Intrinsic::*;
        let number = |index: usize| self.body.bits(args[index]).unwrap_or(u64::MAX);
        let width = u64::from(overloaded.scalar().bits());
        match id {
            BSwap => require(width % 16 == 0, "`llvm.bswap` needs an even number of bytes"),
            SCmp | UCmp => require(result.scalar().bits() >= 2, "a three-way comparison needs a result of two bits"),
            SMulFix | SMulFixSat | SDivFix | SDivFixSat => {
                require(number(2) < width, "the scale must be less than the width")
            }
            UMulFix | UMulFixSat | UDivFix | UDivFixSat => {
                require(number(2) <= width, "the scale must be at most the width")
            }
            IsFpClass => require(number(1) < 1 << 10, "the test has bits that name no class"),
            Prefetch => require(number(1) < 2 && number(2) < 4 && number(3) < 2, "a hint is out of range"),
            ConvertToFp16 | ConvertFromFp16 => require(overloaded.lanes().is_none(), "the float must be a scalar"),
            ActiveLaneMask => {
                require(width == 1 && self.ty(args[0]) == self.ty(args[1]), "the types do not make a lane mask")
            }
            VectorInsert | VectorExtract => {
                let (part, start) =
                    if id == VectorInsert { (self.ty(args[1]), number(2)) } else { (result, number(1)) };
                let (part, whole) = (u64::from(part.lanes().unwrap_or(1)), u64::from(overloaded.lanes().unwrap_or(0)));
                let is_inside = start % part == 0 && start.saturating_add(part) <= whole;
                require(is_inside, "the part must lie within the vector, at a multiple of its own length")
            }
            _ => Ok(()),
        }
    }
}
