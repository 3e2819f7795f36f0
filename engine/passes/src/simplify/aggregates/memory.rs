//! Keeps large aggregates in stack slots.
//!
//! An instruction that makes a new aggregate has a slot of its own, which only changes when it runs again. By then
//! the old value is dead unless a phi took it, and phis copy. So `extractvalue` and `select` can just pass addresses on.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{
    Align, Block, Body, Builder, Constant, Error, Flags, Intrinsic, List, Node, Op, Result, Rewritten, Type, Value,
    image,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::leaves::Layouts;
use super::{Splitter, arrives_whole, is_aggregate, load_leaves};
use crate::edit::{before_terminator, copy_memory, count_uses, instructions, phi_entries};
use crate::simplify::values::{is_undefined, rebuild_operands};

/// A member of a packed struct may be anywhere, and nothing is gained by knowing more.
const ALIGN: Align = Align::ONE;
/// Constants share their parts, so a small file can describe a huge one.
const MAX_CONSTANT_MEMBERS: u32 = 1 << 20;

#[derive(Default)]
pub(super) struct Memory {
    /// Where each large aggregate is.
    addresses: FxHashMap<Value, Value>,
    /// Those that have a slot to themselves, and the block that fills it.
    owners: FxHashMap<Value, Option<Block>>,
    /// `None` if the function has no large aggregate.
    uses: Option<SecondaryMap<Value, u32>>,
    /// Each phi, and the slot that its predecessors write to: its own may still be needed on their other edges.
    phis: Vec<(Value, Value)>,
    /// How many of them have been copied to their own slots.
    phis_copied: usize,
}

impl Memory {
    /// Puts the large aggregates that are constant or arrive whole into slots, if their members are needed.
    pub(super) fn prepare(builder: &mut Builder<'_>, layouts: &mut Layouts<'_>) -> Result<Self> {
        let mut memory = Self::default();
        let body = &*builder.body;
        if !body.values().any(|value| layouts.is_large(body.ty(value))) {
            return Ok(memory);
        }
        memory.uses = Some(count_uses(body));
        let (mut opened, mut seen) = (Vec::new(), FxHashSet::default());
        for user in instructions(body) {
            body.for_each_operand(user, |operand| {
                if layouts.is_large(body.ty(operand)) && opens(body, user, operand) && seen.insert(operand) {
                    opened.push(operand);
                }
            });
        }
        let entry = std::mem::take(&mut builder.body[Block::ENTRY]);
        builder.switch_to(Block::ENTRY);
        let mut allowance = MAX_CONSTANT_MEMBERS;
        for value in opened {
            let op = builder.body.op(value);
            if matches!(op, Op::Const(_)) || arrives_whole(builder.body, value) {
                let slot = memory.new_slot(builder, value);
                match op {
                    Op::Const(_) => write_constant(builder, value, slot, &mut allowance)?,
                    Op::Param(_) => _ = builder.store(value, slot, ALIGN),
                    _ => {}
                }
            }
        }
        builder.body[Block::ENTRY].extend(entry);
        for block in builder.body.blocks() {
            if let Some(invoke) = builder.body.terminator(block)
                && let (Op::Invoke { normal, .. }, Some(&slot)) =
                    (builder.body.op(invoke), memory.addresses.get(&invoke))
            {
                before_terminator(builder, normal, |builder| builder.store(invoke, slot, ALIGN));
            }
        }
        Ok(memory)
    }

    /// Lowers an instruction that gives or takes a large aggregate. `None` leaves it to the `splitter`.
    pub(super) fn lower(
        &mut self,
        builder: &mut Builder<'_>,
        splitter: &mut Splitter<'_>,
        value: Value,
    ) -> Result<Option<Rewritten>> {
        if self.uses.is_none() {
            return Ok(None);
        }
        let Node { op, ty, flags, .. } = builder.body[value];
        if !matches!(op, Op::Phi { .. } | Op::LandingPad { .. }) {
            self.copy_phis(builder);
        }
        match op {
            _ if splitter.layouts.is_large(ty) && !arrives_whole(builder.body, value) => {
                let address = self.define(builder, splitter, value)?;
                self.addresses.insert(value, address);
            }
            Op::ExtractValue { aggregate, path } if self.addresses.contains_key(&aggregate) => {
                let address = member_address(builder, self.address(aggregate)?, aggregate, path);
                let leaves = splitter.layouts.leaves(ty).unwrap_or_default();
                let members = load_leaves(builder, &leaves, address, ALIGN, Flags::empty());
                if !is_aggregate(builder.body, value) {
                    return Ok(Some(Rewritten::Replace(members[0])));
                }
                splitter.split.insert(value, members);
            }
            Op::Store { address, value: stored, .. } if splitter.layouts.is_large(builder.ty(stored)) => {
                if arrives_whole(builder.body, stored) {
                    return Ok(Some(Rewritten::Keep));
                }
                self.copy(builder, address, stored, flags)?;
            }
            _ => return self.pass_whole(builder, splitter, value).map(Some),
        }
        Ok(Some(Rewritten::Remove))
    }

    /// Lowers an instruction whose large operands and result, if it has any, are whole.
    fn pass_whole(&self, builder: &mut Builder<'_>, splitter: &mut Splitter<'_>, value: Value) -> Result<Rewritten> {
        rebuild_operands(builder, value, |builder, operand| match self.addresses.get(&operand) {
            Some(&address)
                if !arrives_whole(builder.body, operand) && !matches!(builder.body.op(operand), Op::Const(_)) =>
            {
                builder.load(builder.ty(operand), address, ALIGN)
            }
            _ => operand,
        });
        let rewritten = splitter.lower(builder, value)?;
        match self.addresses.get(&value) {
            Some(&slot) if !builder.body.op(value).is_terminator() => {
                builder.place(value);
                builder.store(value, slot, ALIGN);
                Ok(Rewritten::Remove)
            }
            _ => Ok(rewritten),
        }
    }

    /// Builds the large aggregate that an instruction gives, and returns its address.
    fn define(&mut self, builder: &mut Builder<'_>, splitter: &mut Splitter<'_>, value: Value) -> Result<Value> {
        let Node { op, ty, flags, .. } = builder.body[value];
        Ok(match op {
            Op::Load { address, .. } => {
                let slot = self.new_slot(builder, value);
                copy_memory(builder, slot, address, builder.types.size_of(ty), flags.contains(Flags::VOLATILE));
                slot
            }
            Op::Phi { .. } => {
                self.phis.push((value, temporary(builder, ty)));
                self.new_slot(builder, value)
            }
            Op::Select { condition, then, otherwise } => {
                builder.select(condition, self.address(then)?, self.address(otherwise)?)
            }
            Op::Freeze(operand) => self.address(operand)?,
            Op::ExtractValue { aggregate, path } => member_address(builder, self.address(aggregate)?, aggregate, path),
            Op::InsertValue { aggregate, member, path } => {
                let slot = self.slot_to_change(builder, value, aggregate)?;
                let address = member_address(builder, slot, aggregate, path);
                match splitter.layouts.is_large(builder.ty(member)) {
                    true => self.copy(builder, address, member, Flags::empty())?,
                    false => splitter.store(builder, member, address, ALIGN, Flags::empty())?,
                }
                slot
            }
            _ => return Err(Error::unsupported("an intrinsic that gives a large aggregate")),
        })
    }

    /// A slot for `value` that holds `original`. A chain of `insertvalue` works in one slot.
    fn slot_to_change(&mut self, builder: &mut Builder<'_>, value: Value, original: Value) -> Result<Value> {
        let is_last_use = self.uses.as_ref().is_some_and(|uses| uses[original] == 1);
        if is_last_use && self.owners.get(&original) == Some(&builder.block) && !arrives_whole(builder.body, original) {
            self.owners.insert(value, builder.block);
            return self.address(original);
        }
        let slot = self.new_slot(builder, value);
        self.copy(builder, slot, original, Flags::empty())?;
        Ok(slot)
    }

    fn new_slot(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let slot = temporary(builder, builder.ty(value));
        self.addresses.insert(value, slot);
        self.owners.insert(value, builder.block);
        slot
    }

    fn address(&self, value: Value) -> Result<Value> {
        self.addresses.get(&value).copied().ok_or_else(|| Error::internal("a large aggregate has no place in memory"))
    }

    fn copy(&self, builder: &mut Builder<'_>, to: Value, value: Value, flags: Flags) -> Result<()> {
        let (size, volatile) = (builder.types.size_of(builder.ty(value)), flags.contains(Flags::VOLATILE));
        match builder.body.op(value) {
            _ if is_undefined(builder.body, value) => {}
            Op::Const(Constant::Zero) => clear(builder, to, size, volatile),
            _ => copy_memory(builder, to, self.address(value)?, size, volatile),
        }
        Ok(())
    }

    fn copy_phis(&mut self, builder: &mut Builder<'_>) {
        for &(phi, incoming) in &self.phis[self.phis_copied..] {
            copy_memory(builder, self.addresses[&phi], incoming, builder.types.size_of(builder.ty(phi)), false);
        }
        self.phis_copied = self.phis.len();
    }

    pub(super) fn complete_phis(&self, builder: &mut Builder<'_>) -> Result<()> {
        for &(phi, incoming) in &self.phis {
            for (value, from) in phi_entries(builder.body, phi) {
                before_terminator(builder, from, |builder| self.copy(builder, incoming, value, Flags::empty()))?;
            }
        }
        Ok(())
    }
}

/// Whether `user` needs the large aggregate `operand` in memory.
fn opens(body: &Body, user: Value, operand: Value) -> bool {
    match body.op(user) {
        Op::Store { .. } | Op::Phi { .. } | Op::InsertValue { .. } if image::is_zero(body, operand) => false,
        Op::Store { .. } => !arrives_whole(body, operand),
        Op::Phi { .. } | Op::Select { .. } | Op::Freeze(_) | Op::ExtractValue { .. } | Op::InsertValue { .. } => true,
        _ => false,
    }
}

fn temporary(builder: &mut Builder<'_>, ty: Type) -> Value {
    builder.temporary(builder.types.size_of(ty), builder.types.align_of(ty))
}

/// The address of the member that `path` leads to, in a value like `aggregate` at `base`.
fn member_address(builder: &mut Builder<'_>, base: Value, aggregate: Value, path: List<u32>) -> Value {
    let member = builder.types.nested_member(builder.ty(aggregate), &builder.body[path]);
    builder.offset(base, member.map_or(0, |(_, offset)| offset as i64))
}

fn clear(builder: &mut Builder<'_>, to: Value, size: u64, volatile: bool) {
    let args = [to, builder.zero(Type::I8), builder.bits(Type::I64, size), builder.bits(Type::I1, volatile.into())];
    builder.intrinsic(Intrinsic::Memset, &args, Type::Void);
}

fn write_constant(builder: &mut Builder<'_>, constant: Value, to: Value, allowance: &mut u32) -> Result<()> {
    let too_large = || Error::limit("the constant arrays and structs that a function uses as values are too large");
    *allowance = allowance.checked_sub(1).ok_or_else(too_large)?;
    let ty = builder.ty(constant);
    match builder.body.op(constant) {
        _ if is_undefined(builder.body, constant) => {}
        _ if !is_aggregate(builder.body, constant) => _ = builder.store(constant, to, ALIGN),
        Op::Const(Constant::Zero) => clear(builder, to, builder.types.size_of(ty), false),
        _ => {
            for index in 0..builder.types.member_count(ty) {
                if let (Some(member), Some((_, offset))) =
                    (builder.constant_member(constant, index), builder.types.member(ty, index))
                {
                    let address = builder.offset(to, offset as i64);
                    write_constant(builder, member, address, allowance)?;
                }
            }
        }
    }
    Ok(())
}
