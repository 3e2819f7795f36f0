//! Takes first-class arrays and structs apart, until they are left only where the ABI needs them whole.
//!
//! What a parameter, a call, a landing pad or a `cmpxchg` gives stays whole, and its members are extracted where they
//! are used. Any other small aggregate becomes the list of its [leaves], and is put together again for a call,
//! a `ret` or a `resume`. A large one lives in [memory], so that the work for an instruction does not grow with it.

mod intrinsics;
mod leaves;
mod memory;

use std::collections::hash_map::Entry;

use hotlink_ir::{
    Align, Block, Body, Builder, Constant, Flags, Function, List, Node, Op, Result, Rewritten, Type, Value, cfg,
    rewrite,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::leaves::{Layouts, Leaf};
use self::memory::Memory;
use super::values::{is_undefined, rebuild_operands};
use crate::Context;
use crate::edit::{before_terminator, instructions, phi_entries, phi_op, split_normal_edges};

/// A value for each leaf of an aggregate.
type Members = SmallVec<[Value; 4]>;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    if is_lowered(body) {
        return Ok(());
    }
    let mut layouts = Layouts::new(context.types);
    split_normal_edges(body, |body, invoke| {
        let meets_phis = matches!(body.op(invoke), Op::Invoke { normal, .. } if !body.phis(normal).is_empty());
        is_aggregate(body, invoke) && (meets_phis || layouts.is_large(body.ty(invoke)))
    });
    let order = cfg::reverse_postorder(body);
    cfg::clear_unreachable(body, &order);
    let mut memory = Memory::prepare(&mut Builder::new(body, context.types), &mut layouts)?;
    let mut splitter = Splitter { layouts, split: FxHashMap::default(), phis: Vec::new() };
    rewrite(body, context.types, |builder, value| {
        if let Some(rewritten) = memory.lower(builder, &mut splitter, value)? {
            return Ok(rewritten);
        }
        splitter.lower(builder, value)
    })?;
    let mut builder = Builder::new(body, context.types);
    memory.complete_phis(&mut builder)?;
    splitter.complete_phis(&mut builder)
}

fn is_aggregate(body: &Body, value: Value) -> bool {
    matches!(body.ty(value), Type::Aggregate(_))
}

/// Whether a value of aggregate type comes whole from outside, and not from something that this pass takes apart.
fn arrives_whole(body: &Body, value: Value) -> bool {
    match body.op(value) {
        Op::Intrinsic { id, args } => intrinsics::stays(body, id, args),
        Op::Load { .. } | Op::Const(_) | Op::Phi { .. } | Op::Select { .. } | Op::Freeze(_) => false,
        Op::ExtractValue { .. } | Op::InsertValue { .. } => false,
        _ => true,
    }
}

/// Whether all aggregates arrive whole, and are only passed on or have a leaf extracted, as in most C++ and Rust.
fn is_lowered(body: &Body) -> bool {
    instructions(body).all(|value| {
        let mut lowered = !is_aggregate(body, value) || arrives_whole(body, value);
        let is_store = matches!(body[value].op, Op::Store { .. });
        body.for_each_operand(value, |operand| {
            lowered &= !is_aggregate(body, operand) || (!is_store && arrives_whole(body, operand));
        });
        lowered
    })
}

/// Lowers the instructions on small aggregates.
struct Splitter<'a> {
    layouts: Layouts<'a>,
    /// The aggregates that are gone.
    split: FxHashMap<Value, Members>,
    /// Those of them that were phis. The phis of their leaves have no entries until the walk has seen every value.
    phis: Vec<Value>,
}

impl Splitter<'_> {
    fn lower(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Rewritten> {
        let Node { op, ty, flags, .. } = builder.body[value];
        if let Type::Aggregate(_) = ty
            && !arrives_whole(builder.body, value)
        {
            let members = self.split(builder, value)?;
            self.split.insert(value, members);
            return Ok(Rewritten::Remove);
        }
        match op {
            Op::ExtractValue { aggregate, path } if !arrives_whole(builder.body, aggregate) => {
                Ok(Rewritten::Replace(self.members_at(builder, aggregate, path)?[0]))
            }
            Op::Store { address, value: stored, align, .. } if is_aggregate(builder.body, stored) => {
                self.store(builder, stored, address, align, flags)?;
                Ok(Rewritten::Remove)
            }
            Op::LandingPad { .. } => Ok(Rewritten::Keep),
            _ => {
                rebuild_operands(builder, value, |builder, operand| match is_aggregate(builder.body, operand) {
                    true => self.whole(builder, operand),
                    false => operand,
                });
                Ok(Rewritten::Keep)
            }
        }
    }

    /// Builds the leaves of what an instruction gives.
    fn split(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Members> {
        let Node { op, ty, flags, .. } = builder.body[value];
        let leaves = self.layouts.leaves(ty).unwrap_or_default();
        Ok(match op {
            Op::Load { address, align, .. } => load_leaves(builder, &leaves, address, align, flags),
            Op::Phi { .. } => {
                self.phis.push(value);
                leaves.iter().map(|leaf| builder.phi(leaf.ty, &[])).collect()
            }
            Op::Select { condition, then, otherwise } => {
                let (then, otherwise) = (self.members(builder, then)?, self.members(builder, otherwise)?);
                then.into_iter().zip(otherwise).map(|(a, b)| builder.select(condition, a, b)).collect()
            }
            Op::Freeze(operand) => {
                let members = self.members(builder, operand)?;
                members.into_iter().map(|member| builder.push(Op::Freeze(member), builder.ty(member))).collect()
            }
            Op::ExtractValue { aggregate, path } => self.members_at(builder, aggregate, path)?,
            Op::InsertValue { aggregate, member, path } => {
                let (mut members, inserted) = (self.members(builder, aggregate)?, self.members(builder, member)?);
                let replaced = leaves.iter().zip(&mut members).filter(|(leaf, _)| leaf.is_in(&builder.body[path]));
                replaced.zip(inserted).for_each(|((_, place), member)| *place = member);
                members
            }
            _ => intrinsics::expand(builder, value)?,
        })
    }

    /// The leaves of a small aggregate. Any other value is its own leaf.
    fn members(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Members> {
        match is_aggregate(builder.body, value) {
            true => self.members_at(builder, value, List::EMPTY),
            false => Ok(Members::from_slice(&[value])),
        }
    }

    /// The leaves of the member of a small aggregate that `path` leads to.
    fn members_at(&mut self, builder: &mut Builder<'_>, aggregate: Value, path: List<u32>) -> Result<Members> {
        let leaves = self.layouts.leaves(builder.ty(aggregate)).unwrap_or_default();
        let known = self.split.get(&aggregate);
        let mut members = Members::new();
        for (position, leaf) in leaves.iter().enumerate() {
            if leaf.is_in(&builder.body[path]) {
                members.push(known.map_or_else(|| leaf.extract(builder, aggregate), |known| Ok(known[position]))?);
            }
        }
        Ok(members)
    }

    fn store(&mut self, builder: &mut Builder<'_>, value: Value, to: Value, align: Align, flags: Flags) -> Result<()> {
        let leaves = self.layouts.leaves(builder.ty(value)).unwrap_or_default();
        for (leaf, value) in leaves.iter().zip(self.members(builder, value)?) {
            if !is_undefined(builder.body, value) {
                let (address, align) = (builder.offset(to, leaf.offset as i64), align.at_offset(leaf.offset));
                builder.push_with(Op::Store { address, value, align, ordering: None }, Type::Void, flags);
            }
        }
        Ok(())
    }

    /// An aggregate in one piece.
    fn whole(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let Some(members) = self.split.get(&value) else { return value };
        let leaves = self.layouts.leaves(builder.ty(value)).unwrap_or_default();
        let mut whole = builder.poison(builder.ty(value));
        for (leaf, &member) in leaves.iter().zip(members) {
            if !matches!(builder.body[member].op, Op::Const(Constant::Poison)) {
                whole = builder.insert_value(whole, member, &leaf.path);
            }
        }
        whole
    }

    fn complete_phis(&mut self, builder: &mut Builder<'_>) -> Result<()> {
        for phi in std::mem::take(&mut self.phis) {
            let entries = phi_entries(builder.body, phi);
            // Two edges from one block must carry the same values.
            let mut on_edge = FxHashMap::<Block, Members>::default();
            for &(value, from) in &entries {
                if let Entry::Vacant(edge) = on_edge.entry(from) {
                    edge.insert(before_terminator(builder, from, |builder| self.members(builder, value))?);
                }
            }
            for (position, &leaf) in self.split[&phi].iter().enumerate() {
                let incoming: Vec<_> = entries.iter().map(|(_, from)| (on_edge[from][position], *from)).collect();
                builder.body[leaf].op = phi_op(builder.body, &incoming);
            }
        }
        Ok(())
    }
}

fn load_leaves(builder: &mut Builder<'_>, leaves: &[Leaf], from: Value, align: Align, flags: Flags) -> Members {
    let load = |leaf: &Leaf| {
        let (address, align) = (builder.offset(from, leaf.offset as i64), align.at_offset(leaf.offset));
        builder.push_with(Op::Load { address, align, ordering: None }, leaf.ty, flags)
    };
    leaves.iter().map(load).collect()
}
