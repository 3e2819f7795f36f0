//! The System V `va_list`: `{ i32 gp_offset, i32 fp_offset, ptr overflow_arg_area, ptr reg_save_area }`.
//!
//! The save area holds six general registers and then eight vector registers, and both offsets count from its start.

use hotlink_ir::{BinaryOp, Builder, IntPredicate, Type, Value};

use super::{Argument, Class, HALF_WORD, Layout, Saved, WORD};

pub(super) const VA_LIST: Layout = Layout { size: 24, stack: 8, take_registers };

const GP_OFFSET: i64 = 0;
const FP_OFFSET: i64 = 4;
const REG_SAVE_AREA: i64 = 16;
const GENERAL_END: i64 = 6 * 8;
const VECTOR_END: i64 = GENERAL_END + 8 * 16;

fn take_registers(builder: &mut Builder<'_>, list: Value, argument: Argument) -> Saved {
    let (field, step, end) = match argument.class {
        Class::General => (GP_OFFSET, argument.size, GENERAL_END),
        _ => (FP_OFFSET, 16, VECTOR_END),
    };
    let field = builder.offset(list, field);
    let offset = builder.load(Type::I32, field, HALF_WORD);
    let fits = builder.icmp_with(IntPredicate::Ule, offset, end - step);
    // A pair that does not fit leaves the last register to a later argument.
    let advanced = builder.binary_with(BinaryOp::Add, offset, step);
    let next = builder.select(fits, advanced, offset);
    builder.store(next, field, HALF_WORD);
    let area = builder.offset(list, REG_SAVE_AREA);
    let area = builder.load(Type::Ptr, area, WORD);
    Saved { address: builder.index(area, offset, 1), fits }
}
