//! Ties floating-point arithmetic to its place in the function.
//!
//! To Cranelift, arithmetic is pure: it would drop it, fold it, merge it or move it past a call that changes the rounding
//! mode or reads the exception flags. So an operand comes from a volatile load, and a result goes to a volatile store.

use hotlink_ir::{Align, Builder, Flags, Op, Type, Value};

/// The size of the widest float.
const SIZE: u32 = 16;
const ALIGN: Align = Align::covering(SIZE);

/// The stack slot that a function's volatile accesses go to.
#[derive(Default)]
pub(super) struct Anchor(Option<Value>);

impl Anchor {
    /// Makes sure that `value` has been computed by now, and gives where it is.
    pub(super) fn store(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let address = match builder.ty(value).bits().div_ceil(8) {
            ..=SIZE => *self.0.get_or_insert_with(|| builder.temporary(SIZE.into(), ALIGN)),
            size => builder.temporary(size.into(), ALIGN),
        };
        builder.push_with(Op::Store { address, value, align: ALIGN, ordering: None }, Type::Void, Flags::VOLATILE);
        address
    }

    /// A copy of `value` that is not known before now.
    pub(super) fn hide(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let address = self.store(builder, value);
        builder.push_with(Op::Load { address, align: ALIGN, ordering: None }, builder.ty(value), Flags::VOLATILE)
    }
}
