//! `llvm.vector.reduce.*`: by halving where the order does not matter, and lane after lane where it does.

use hotlink_ir::{BinaryOp, Builder, CastOp, Flags, IntPredicate, Intrinsic, Result, Type, Value};

use crate::simplify::lanes::{lane, lane_count, select_lanes};

/// The operation that merges two values.
#[derive(Clone, Copy)]
enum Step {
    Binary(BinaryOp),
    Intrinsic(Intrinsic),
}

impl Step {
    fn of(reduction: Intrinsic) -> Option<Self> {
        use Intrinsic::*;
        Some(match reduction {
            ReduceAdd => Self::Binary(BinaryOp::Add),
            ReduceMul => Self::Binary(BinaryOp::Mul),
            ReduceAnd => Self::Binary(BinaryOp::And),
            ReduceOr => Self::Binary(BinaryOp::Or),
            ReduceXor => Self::Binary(BinaryOp::Xor),
            ReduceFAdd => Self::Binary(BinaryOp::FAdd),
            ReduceFMul => Self::Binary(BinaryOp::FMul),
            ReduceSMax => Self::Intrinsic(SMax),
            ReduceSMin => Self::Intrinsic(SMin),
            ReduceUMax => Self::Intrinsic(UMax),
            ReduceUMin => Self::Intrinsic(UMin),
            ReduceFMax => Self::Intrinsic(MaxNum),
            ReduceFMin => Self::Intrinsic(MinNum),
            ReduceFMaximum => Self::Intrinsic(Maximum),
            ReduceFMinimum => Self::Intrinsic(Minimum),
            _ => return None,
        })
    }

    fn apply(self, builder: &mut Builder<'_>, a: Value, b: Value) -> Value {
        match self {
            Self::Binary(op) => builder.binary(op, a, b),
            Self::Intrinsic(id) => builder.intrinsic(id, &[a, b], builder.ty(a)),
        }
    }
}

/// The expansion of `id`, if it is a reduction.
pub(super) fn expand(builder: &mut Builder<'_>, id: Intrinsic, args: &[Value], flags: Flags) -> Result<Option<Value>> {
    let Some(step) = Step::of(id) else { return Ok(None) };
    Ok(Some(match *args {
        [vector] if builder.ty(vector).scalar() == Type::I1 => truth(builder, id, vector),
        [vector] => halve(builder, step, vector)?,
        [start, vector] if flags.contains(Flags::REASSOCIATE) => {
            let total = halve(builder, step, vector)?;
            step.apply(builder, start, total)
        }
        [start, vector] => (0..lane_count(builder.ty(vector))).fold(start, |total, position| {
            let next = lane(builder, vector, position);
            step.apply(builder, total, next)
        }),
        _ => return Ok(None),
    }))
}

fn halve(builder: &mut Builder<'_>, step: Step, vector: Value) -> Result<Value> {
    let count = lane_count(builder.ty(vector));
    let half = count / 2;
    let paired = match half {
        0 => return Ok(lane(builder, vector, 0)),
        1 => {
            let (low, high) = (lane(builder, vector, 0), lane(builder, vector, 1));
            step.apply(builder, low, high)
        }
        _ => {
            let (low, high) = (select_lanes(builder, vector, 0..half)?, select_lanes(builder, vector, half..2 * half)?);
            let merged = step.apply(builder, low, high);
            halve(builder, step, merged)?
        }
    };
    if count.is_multiple_of(2) {
        return Ok(paired);
    }
    let last = lane(builder, vector, count - 1);
    Ok(step.apply(builder, paired, last))
}

/// On `i1`, every reduction asks whether all lanes are set, or any, or an odd number.
fn truth(builder: &mut Builder<'_>, id: Intrinsic, mask: Value) -> Value {
    use Intrinsic::*;
    let bits = builder.cast(CastOp::Bitcast, mask, Type::Int(builder.ty(mask).bits()));
    match id {
        ReduceAnd | ReduceMul | ReduceUMin | ReduceSMax => builder.icmp_with(IntPredicate::Eq, bits, -1),
        ReduceOr | ReduceUMax | ReduceSMin => builder.icmp_with(IntPredicate::Ne, bits, 0),
        _ => {
            let count = builder.intrinsic(CtPop, &[bits], builder.ty(bits));
            builder.resize(count, Type::I1, false)
        }
    }
}
