//! Builds code over arrays of 64-bit words. It is unrolled for short arrays and a loop for long ones, so the size of
//! the code does not depend on the width of an integer.

use hotlink_ir::{Align, BinaryOp, Builder, CastOp, IntPredicate, Intrinsic, Op, Type, Value};

use crate::edit;

pub(super) const ALIGN: Align = Align::covering(8);

const MAX_UNROLLED: u32 = 4;

/// How many words an integer takes.
pub(super) fn count(ty: Type) -> u32 {
    ty.bits().div_ceil(64)
}

/// The address of a word.
pub(super) fn at(builder: &mut Builder<'_>, array: Value, index: u32) -> Value {
    builder.offset(array, 8 * i64::from(index))
}

/// The index of a word.
#[derive(Clone, Copy)]
pub(super) enum Index {
    Fixed(u32),
    Running(Value),
}

impl Index {
    pub(super) fn load(self, builder: &mut Builder<'_>, array: Value) -> Value {
        let address = self.address(builder, array);
        builder.load(Type::I64, address, ALIGN)
    }

    pub(super) fn store(self, builder: &mut Builder<'_>, array: Value, word: Value) {
        let address = self.address(builder, array);
        builder.store(word, address, ALIGN);
    }

    /// The index as far from the end of `count` words as this one is from their start.
    pub(super) fn mirrored(self, builder: &mut Builder<'_>, count: u32) -> Self {
        match self {
            Self::Fixed(index) => Self::Fixed(count - 1 - index),
            Self::Running(index) => {
                let last = builder.bits(Type::I64, (count - 1).into());
                Self::Running(builder.binary(BinaryOp::Sub, last, index))
            }
        }
    }

    pub(super) fn address(self, builder: &mut Builder<'_>, array: Value) -> Value {
        match self {
            Self::Fixed(index) => at(builder, array, index),
            Self::Running(index) => builder.index(array, index, 8),
        }
    }
}

/// Runs the straight-line code that `step` builds for each of `count` indices, lowest first, and threads `N` values
/// through it.
pub(super) fn fold<const N: usize>(
    builder: &mut Builder<'_>,
    count: u32,
    initial: [Value; N],
    mut step: impl FnMut(&mut Builder<'_>, Index, [Value; N]) -> [Value; N],
) -> [Value; N] {
    let Some(before) = builder.block.filter(|_| count > MAX_UNROLLED) else {
        return (0..count).fold(initial, |state, index| step(builder, Index::Fixed(index), state));
    };
    let (repeat, after) = (builder.body.add_block(), builder.body.add_block());
    builder.br(repeat);
    builder.switch_to(repeat);
    let zero = builder.zero(Type::I64);
    let mut phi = |first| builder.phi(builder.ty(first), &[(first, before), (first, repeat)]);
    let (index, state) = (phi(zero), initial.map(phi));
    let result = step(builder, Index::Running(index), state);
    let next = builder.binary_with(BinaryOp::Add, index, 1);
    for (phi, again) in state.into_iter().zip(result).chain([(index, next)]) {
        if let Op::Phi { values, .. } = builder.body.op(phi) {
            builder.body[values][1] = again;
        }
    }
    let more = builder.icmp_with(IntPredicate::Ult, next, count.into());
    builder.cond_br(more, repeat, after);
    builder.switch_to(after);
    result
}

/// Sets each of `count` words of `target` to what `word` builds for its index.
pub(super) fn generate(
    builder: &mut Builder<'_>,
    target: Value,
    count: u32,
    mut word: impl FnMut(&mut Builder<'_>, Index) -> Value,
) {
    fold(builder, count, [], |builder, index, []| {
        let word = word(builder, index);
        index.store(builder, target, word);
        []
    });
}

/// Sets `count` words to `word`, which is all zeros or all ones.
pub(super) fn fill(builder: &mut Builder<'_>, target: Value, count: u32, word: Value) {
    if count <= MAX_UNROLLED {
        return generate(builder, target, count, |_, _| word);
    }
    let byte = builder.cast(CastOp::Trunc, word, Type::I8);
    let args = [target, byte, builder.bits(Type::I64, 8 * u64::from(count)), builder.zero(Type::I1)];
    builder.intrinsic(Intrinsic::Memset, &args, Type::Void);
}

pub(super) fn copy(builder: &mut Builder<'_>, target: Value, source: Value, count: u32) {
    edit::copy_memory(builder, target, source, 8 * u64::from(count), false);
}
