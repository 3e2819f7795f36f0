//! Lowers vectors of any shape to the 128-bit ones of the subset.
//!
//! Each vector value becomes a few [`Parts`]: a wide one is split, a short one fills the low lanes of one register,
//! and one whose lanes no register holds is a list of scalars. An operation runs part by part where the subset has
//! it. Otherwise it is rewritten in simpler operations on the same vectors, which are lowered in turn, and as a last
//! resort it runs lane by lane. Calls and aggregates keep whole vectors, which are converted where they are used.

mod arithmetic;
mod bitcasts;
mod expansions;
mod masked;
mod memory;
mod parts;
mod phis;
mod reductions;
mod registers;
mod shuffles;
mod sweep;

use hotlink_ir::subset::{self, Class};
use hotlink_ir::{Block, Builder, CastOp, Function, Limit, Node, Op, Result, Rewritten, Type, Value, rewrite};
use rustc_hash::FxHashMap;

use self::parts::Parts;
use crate::Context;

/// How many parts take the room of one value.
const PARTS_PER_VALUE: usize = 8;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let old_values = function.body.values().len();
    let mut state = State {
        fuses: super::intrinsics::fuses_multiply_add(context.architecture, &function.attributes),
        budget: old_values + function.body.values_allowed(),
        ..State::default()
    };
    let body = &mut function.body;
    crate::edit::split_normal_edges(body, |body, invoke| is_split(body.ty(invoke)));
    rewrite(body, context.types, |builder, value| Lowering { builder, state: &mut state }.instruction(value))?;
    if body.values().len() > old_values {
        Lowering { builder: &mut Builder::new(body, context.types), state: &mut state }.complete_phis()?;
        body.place_temporaries();
        sweep::remove_unused(body, old_values);
    }
    Ok(())
}

#[derive(Default)]
struct State {
    /// What stands for each instruction that was taken apart.
    split: FxHashMap<Value, Parts>,
    /// The parts of whole values, in the blocks that have needed them.
    unpacked: FxHashMap<(Value, Block), Parts>,
    /// The phis whose parts have no incoming values yet.
    phis: Vec<Value>,
    /// Whether `llvm.fmuladd` rounds once.
    fuses: bool,
    /// The most values that the function may have.
    budget: usize,
    /// How many parts have been copied, which counts towards the budget.
    copied: usize,
}

struct Lowering<'a, 'b> {
    builder: &'a mut Builder<'b>,
    state: &'a mut State,
}

/// Whether `ty` is a vector that is not its own single part.
fn is_split(ty: Type) -> bool {
    ty.lanes().is_some() && Class::of(ty) != Class::Vector
}

impl Lowering<'_, '_> {
    fn instruction(&mut self, value: Value) -> Result<Rewritten> {
        if self.stays(value) {
            return Ok(Rewritten::Keep);
        }
        self.check_budget()?;
        let Node { op, ty, flags, .. } = self.builder.body[value];
        let parts = match op {
            Op::Phi { .. } => self.phi(value)?,
            Op::Load { address, align, .. } => self.load(ty, address, align, flags),
            Op::Store { value: stored, .. } if self.is_boundary_value(stored) => return Ok(Rewritten::Keep),
            Op::Store { address, value: stored, align, .. } => {
                let parts = self.parts(stored);
                self.store(&parts, address, align, flags);
                return Ok(Rewritten::Remove);
            }
            Op::ExtractElement { vector, index } => return Ok(Rewritten::Replace(self.extract_element(vector, index))),
            Op::InsertElement { vector, element, index } => self.insert_element(vector, element, index),
            Op::Shuffle { first, second, mask } => self.shuffle(ty, first, second, mask),
            Op::Cast(CastOp::Bitcast, from) if ty.lanes().is_none() => {
                let parts = self.parts(from);
                return Ok(Rewritten::Replace(self.cast_to_scalar(&parts, ty)));
            }
            Op::Cast(CastOp::Bitcast, from) => self.cast_to_vector(from, ty),
            Op::Binary(..) | Op::FNeg(_) | Op::Cast(..) | Op::ICmp(..) | Op::FCmp(..) => return self.compute(value),
            Op::Select { .. } | Op::Freeze(_) | Op::Offset { .. } | Op::Index { .. } => return self.compute(value),
            // One with several results is left for `aggregates`.
            Op::Intrinsic { .. } if !matches!(ty, Type::Aggregate(_)) => return self.compute(value),
            _ => {
                self.join_operands(value);
                return Ok(Rewritten::Keep);
            }
        };
        Ok(self.define(value, parts))
    }

    fn check_budget(&self) -> Result<()> {
        if self.builder.body.values().len() + self.state.copied / PARTS_PER_VALUE > self.state.budget {
            return Err(self.builder.types.limits().exceeded(Limit::Expansion));
        }
        Ok(())
    }

    /// Whether an instruction has nothing to do with vectors, or is in the subset with all its operands.
    fn stays(&self, value: Value) -> bool {
        let body = &*self.builder.body;
        let (mut has_vector, mut has_split) = (false, false);
        let mut note = |ty: Type| {
            has_vector |= ty.lanes().is_some();
            has_split |= is_split(ty);
        };
        note(body.ty(value));
        body.for_each_operand(value, |operand| note(body.ty(operand)));
        !has_vector || !has_split && subset::is_native(body, value)
    }

    fn define(&mut self, value: Value, parts: Parts) -> Rewritten {
        if !is_split(parts.ty) {
            return Rewritten::Replace(parts.items[0]);
        }
        self.state.copied += parts.items.len();
        self.state.split.insert(value, parts);
        Rewritten::Remove
    }

    /// Replaces `value` by what `build` makes of it, lowered in turn. If `build` gives `None`, it has built nothing.
    fn expand(
        &mut self,
        value: Value,
        build: impl FnOnce(&mut Builder<'_>) -> Result<Option<Value>>,
    ) -> Result<Option<Rewritten>> {
        let Some(block) = self.builder.block else { return Ok(None) };
        let start = self.builder.body[block].len();
        let Some(result) = build(self.builder)? else { return Ok(None) };
        for step in self.builder.body[block].split_off(start) {
            self.builder.body.resolve_operands(step);
            match self.instruction(step)? {
                Rewritten::Keep => self.builder.place(step),
                Rewritten::Replace(replacement) => self.builder.body.replace(step, replacement),
                Rewritten::Remove => {}
            }
        }
        let result = self.builder.body.resolve(result);
        Ok(Some(match self.builder.ty(value) {
            Type::Void => Rewritten::Remove,
            ty if is_split(ty) => {
                let parts = self.parts(result);
                self.define(value, parts)
            }
            _ => Rewritten::Replace(result),
        }))
    }
}
