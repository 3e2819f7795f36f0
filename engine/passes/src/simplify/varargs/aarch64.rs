//! The AAPCS64 `va_list`: `{ ptr stack, ptr gr_top, ptr vr_top, i32 gr_offs, i32 vr_offs }`.
//!
//! Each class of registers has its own save area. The offsets are negative, and count up to the top of theirs.

use hotlink_ir::{BinaryOp, Builder, IntPredicate, Type, Value};

use super::{Argument, Class, HALF_WORD, Layout, Saved, WORD};

pub(super) const VA_LIST: Layout = Layout { size: 32, stack: 0, take_registers };

const GR_TOP: i64 = 8;
const VR_TOP: i64 = 16;
const GR_OFFS: i64 = 24;
const VR_OFFS: i64 = 28;

fn take_registers(builder: &mut Builder<'_>, list: Value, argument: Argument) -> Saved {
    let (top, field, step) = match argument.class {
        Class::General => (GR_TOP, GR_OFFS, argument.size),
        _ => (VR_TOP, VR_OFFS, 16),
    };
    let field = builder.offset(list, field);
    let mut offset = builder.load(Type::I32, field, HALF_WORD);
    if argument.class == Class::General && step > 8 {
        // A pair starts at an even register.
        let rounded = builder.binary_with(BinaryOp::Add, offset, 15);
        offset = builder.binary_with(BinaryOp::And, rounded, -16);
    }
    let fits = builder.icmp_with(IntPredicate::Slt, offset, 0);
    let advanced = builder.binary_with(BinaryOp::Add, offset, step);
    let next = builder.select(fits, advanced, offset);
    builder.store(next, field, HALF_WORD);
    let top = builder.offset(list, top);
    let top = builder.load(Type::Ptr, top, WORD);
    Saved { address: builder.index(top, offset, 1), fits }
}
