//! Lowers integers of the widths that no register has, and what the subset lacks on `i1` and `i128`.
//!
//! [`reduce`] first leaves only the basic operations on such integers. Then each value gets a stand-in: a wider
//! register if it has at most 128 bits ([`narrow`]), and a stack slot otherwise ([`wide`]). Values of the original
//! types remain only at the boundary: they are converted where they are used, and made again where a call, a `ret`
//! or an aggregate takes them.

mod narrow;
mod reduce;
mod slots;
mod wide;
mod words;

use hotlink_ir::{Body, Builder, CastOp, Function, Op, Result, Rewritten, Type, Value, rewrite, subset};

use self::narrow::{High, Narrow};
use self::reduce::Reductions;
use self::slots::Slots;
use super::odd_phis::{self, Route};
use super::rules::Rules;
use super::values::rebuild_operands;
use crate::{Context, edit};

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let (body, types) = (&mut function.body, context.types);
    if edit::instructions(body).any(|value| reduce::applies(body, value)) {
        rewrite(body, types, |builder, value| Reductions.exhaust(builder, value))?;
    }
    if !body.values().any(|value| is_odd(body.ty(value))) {
        return Ok(());
    }
    odd_phis::reroute(body, types, |ty| {
        is_odd(ty).then(|| if is_wide(ty) { Route::Memory } else { Route::Extend(register_for(ty)) })
    });
    let mut lowering = Lowering { narrow: Narrow::default(), slots: Slots::new(body) };
    rewrite(body, types, |builder, value| Ok(lowering.instruction(builder, value)))
}

fn is_odd(ty: Type) -> bool {
    matches!(ty, Type::Int(_)) && !subset::is_register(ty)
}

fn is_wide(ty: Type) -> bool {
    matches!(ty, Type::Int(129..))
}

/// The smallest type that is fit for arithmetic and holds an integer of at most 128 bits.
fn register_for(ty: Type) -> Type {
    Type::Int(ty.bits().next_power_of_two().max(8))
}

/// The type that an instruction computes in; for a cast between integers, the wider of its two odd types.
fn working_type(body: &Body, value: Value) -> Type {
    let ty = body.ty(value);
    match body.op(value) {
        Op::ICmp(_, a, _) | Op::Store { value: a, .. } => body.ty(a),
        Op::Cast(CastOp::Trunc, a) if is_odd(body.ty(a)) => body.ty(a),
        Op::Cast(CastOp::ZExt | CastOp::SExt, a) if !is_odd(ty) => body.ty(a),
        _ => ty,
    }
}

struct Lowering {
    narrow: Narrow,
    slots: Slots,
}

impl Lowering {
    fn instruction(&mut self, builder: &mut Builder<'_>, value: Value) -> Rewritten {
        self.slots.begin(builder.body, value);
        let lowered = match working_type(builder.body, value) {
            ty if is_wide(ty) => wide::lower(builder, &mut self.slots, &mut self.narrow, value, ty),
            ty if is_odd(ty) => self.narrow.lower(builder, value),
            _ => None,
        };
        let rewritten = lowered.unwrap_or_else(|| self.keep_at_boundary(builder, value));
        self.slots.finish();
        rewritten
    }

    /// Gives an instruction that only moves its operands values of their original types.
    fn keep_at_boundary(&mut self, builder: &mut Builder<'_>, value: Value) -> Rewritten {
        rebuild_operands(builder, value, |builder, operand| {
            let ty = builder.ty(operand);
            if let Some(slot) = self.slots.home(operand) {
                builder.load(ty, slot, words::ALIGN)
            } else if self.narrow.has_stand_in(operand) {
                let register = self.narrow.operand(builder, operand, High::Any);
                builder.cast(CastOp::Trunc, register, ty)
            } else {
                operand
            }
        });
        Rewritten::Keep
    }
}
