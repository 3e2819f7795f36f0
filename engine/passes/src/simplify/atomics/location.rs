//! The primitive atomic accesses of a place in memory, each by the means that its size and alignment allow.

use hotlink_ir::{
    Align, Architecture, BinaryOp, Builder, CastOp, Error, Flags, IntPredicate, Op, Ordering, Result, RmwOp, Type,
    Value,
};

use super::{aarch64, x86_64};
use crate::simplify::machine_code::{aarch64_bytes, machine_code};

/// `__ATOMIC_SEQ_CST`. Beside the lock that libatomic takes, a weaker order would save nothing.
const SEQUENTIALLY_CONSISTENT: u64 = 5;
const SLOT_ALIGN: Align = Align::covering(16);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Means {
    /// Instructions of the subset.
    Native,
    /// The processor's compare-and-exchange of two words.
    Pair(Architecture),
    /// libatomic's functions for any size.
    Library,
}

/// What an atomic instruction works on. Its methods take and give integers as wide as `ty`.
pub(super) struct Location {
    /// The type that the instruction sees there.
    pub(super) ty: Type,
    address: Value,
    align: Align,
    ordering: Ordering,
    flags: Flags,
    means: Means,
}

impl Location {
    /// `None` if `instruction` is not an atomic access.
    pub(super) fn of(builder: &Builder<'_>, architecture: Architecture, instruction: Value) -> Result<Option<Self>> {
        let (typical, address, align, ordering) = match builder.body.op(instruction) {
            Op::Load { address, align, ordering: Some(ordering) } => (instruction, address, align, ordering),
            Op::Store { value, address, align, ordering: Some(ordering) }
            | Op::AtomicRmw { value, address, align, ordering, .. }
            | Op::CmpXchg { new: value, address, align, ordering, .. } => (value, address, align, ordering),
            _ => return Ok(None),
        };
        let ty = builder.ty(typical);
        let means = match ty.bits() {
            bits if bits == 0 || bits % 8 != 0 || bits > Type::MAX_INT_BITS => {
                return Err(Error::unsupported("an atomic access that is not of a scalar or a vector in whole bytes"));
            }
            bits if align.bytes() < u64::from(bits / 8) => Means::Library,
            8 | 16 | 32 | 64 => Means::Native,
            128 => Means::Pair(architecture),
            _ => Means::Library,
        };
        let flags = builder.body[instruction].flags & (Flags::VOLATILE | Flags::SINGLE_THREAD);
        Ok(Some(Self { ty, address, align, ordering, flags, means }))
    }

    pub(super) fn is_native(&self) -> bool {
        self.means == Means::Native
    }

    pub(super) fn can_store(&self) -> bool {
        !matches!(self.means, Means::Pair(_))
    }

    /// A first value to compare with. It may be stale or torn, which only costs another attempt.
    pub(super) fn guess(&self, builder: &mut Builder<'_>) -> Value {
        let ordering = self.is_native().then_some(Ordering::Monotonic);
        builder.push(Op::Load { address: self.address, align: self.align, ordering }, self.bits())
    }

    pub(super) fn load(&self, builder: &mut Builder<'_>) -> Result<Value> {
        let Self { address, align, ordering, flags, .. } = *self;
        Ok(match self.means {
            Means::Native => {
                builder.push_with(Op::Load { address, align, ordering: Some(ordering) }, self.bits(), flags)
            }
            Means::Pair(_) => {
                // Whether or not it finds zero, this leaves memory as it was.
                let zero = builder.zero(self.bits());
                self.compare_exchange(builder, zero, zero)?.0
            }
            Means::Library => {
                let slot = self.slot(builder, None);
                self.call_library(builder, "__atomic_load", &[slot], 1, Type::Void);
                builder.load(self.bits(), slot, SLOT_ALIGN)
            }
        })
    }

    /// Only if it [can](Self::can_store).
    pub(super) fn store(&self, builder: &mut Builder<'_>, value: Value) {
        let Self { address, align, ordering, flags, .. } = *self;
        if self.is_native() {
            builder.push_with(Op::Store { address, value, align, ordering: Some(ordering) }, Type::Void, flags);
        } else {
            let slot = self.slot(builder, Some(value));
            self.call_library(builder, "__atomic_store", &[slot], 1, Type::Void);
        }
    }

    /// Only if it [is native](Self::is_native).
    pub(super) fn exchange(&self, builder: &mut Builder<'_>, value: Value) -> Value {
        let Self { address, align, ordering, flags, .. } = *self;
        builder.push_with(Op::AtomicRmw { op: RmwOp::Xchg, address, value, align, ordering }, self.bits(), flags)
    }

    /// Gives what it found, and whether that was `expected`.
    pub(super) fn compare_exchange(
        &self,
        builder: &mut Builder<'_>,
        expected: Value,
        new: Value,
    ) -> Result<(Value, Value)> {
        let Self { address, align, ordering, flags, .. } = *self;
        if self.is_native() {
            let ty = builder.types.structure(&[self.bits(), Type::I1], false)?;
            let pair = builder.push_with(Op::CmpXchg { address, expected, new, align, ordering }, ty, flags);
            return Ok((builder.extract_value(pair, &[0])?, builder.extract_value(pair, &[1])?));
        }
        let slot = self.slot(builder, Some(expected));
        if let Means::Pair(architecture) = self.means {
            let code = match architecture {
                Architecture::X86_64 => x86_64::COMPARE_EXCHANGE_PAIR.to_vec(),
                Architecture::Aarch64 => aarch64_bytes(aarch64::COMPARE_EXCHANGE_PAIR),
            };
            let upper = builder.binary_with(BinaryOp::LShr, new, 64);
            let [low, high] = [new, upper].map(|half| builder.cast(CastOp::Trunc, half, Type::I64));
            machine_code(builder, architecture, &code, &[address, slot, low, high], Type::Void);
        } else {
            let new = self.slot(builder, Some(new));
            self.call_library(builder, "__atomic_compare_exchange", &[slot, new], 2, Type::I8);
        }
        let found = builder.load(self.bits(), slot, SLOT_ALIGN);
        Ok((found, builder.icmp(IntPredicate::Eq, found, expected)))
    }

    fn bits(&self) -> Type {
        Type::Int(self.ty.bits())
    }

    /// Room in the frame for one value.
    fn slot(&self, builder: &mut Builder<'_>, content: Option<Value>) -> Value {
        let slot = builder.temporary(builder.types.size_of(self.bits()), SLOT_ALIGN);
        if let Some(content) = content {
            builder.store(content, slot, SLOT_ALIGN);
        }
        slot
    }

    /// Calls `name(size, address, slots..., orders...)`.
    fn call_library(
        &self,
        builder: &mut Builder<'_>,
        name: &'static str,
        slots: &[Value],
        orders: usize,
        result: Type,
    ) {
        let mut args = vec![builder.bits(Type::I64, (self.ty.bits() / 8).into()), self.address];
        args.extend(slots);
        args.extend(std::iter::repeat_n(builder.bits(Type::I32, SEQUENTIALLY_CONSISTENT), orders));
        builder.call_library(name, &args, result);
    }
}
