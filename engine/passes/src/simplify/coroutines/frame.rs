//! Lays out a coroutine's frame.
//!
//! It starts as natively compiled code expects: the entry that resumes it, which is null once it is done, the entry
//! that destroys it, and the promise. The rest is the coroutine's own business.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Align, Block, Body, Error, Function, Intrinsic, Op, Result, Types, Value};

use super::liveness::Paths;
use super::outline::Outline;
use super::storage::{Origin, Variables};

pub(super) const RESUME: i64 = 0;
pub(super) const DESTROY: i64 = 8;
const HEADER_SIZE: u64 = 16;
pub(super) const POINTER: Align = Align::covering(8);
pub(super) const INDEX: Align = Align::covering(4);
const MAX_SIZE: u64 = i32::MAX as u64;

pub(super) fn promise_offset(align: Align) -> u64 {
    HEADER_SIZE.next_multiple_of(align.bytes())
}

/// A variable in the frame.
pub(super) struct Field {
    pub(super) variable: Value,
    pub(super) offset: i64,
    pub(super) size: u64,
    /// Whether it starts on the stack, since it is used before the frame exists.
    pub(super) is_early: bool,
}

/// A value that the frame keeps a copy of.
pub(super) struct Kept {
    pub(super) value: Value,
    pub(super) offset: i64,
    /// Where it is needed again.
    pub(super) wakes: Vec<Block>,
}

pub(super) struct Frame {
    pub(super) size: u64,
    pub(super) align: Align,
    /// The offset of the `i32` that says where the coroutine is suspended.
    pub(super) index: i64,
    pub(super) fields: Vec<Field>,
    pub(super) kept: Vec<Kept>,
    /// The offset of each pointer to a fixed place in a field.
    pub(super) addresses: SecondaryMap<Value, Option<i64>>,
}

/// What takes room after the promise.
enum Member {
    Index,
    Variable(usize),
    Value(Value, Vec<Block>),
}

impl Frame {
    pub(super) fn new(function: &Function, types: &Types, outline: &Outline) -> Result<Self> {
        let (body, variables) = (&function.body, Variables::of(function, types, outline));
        let mut paths = Paths::new(body, outline);
        let mut crossing = paths.crossing_values(body, outline);
        let promise = outline.promise.map(|promise| promise_variable(&variables, promise)).transpose()?;
        let mut is_pointed_to = vec![false; variables.all.len()];
        let pointers = crossing.iter().filter_map(|&(value, _)| variables.origins[value]);
        pointers.for_each(|origin| is_pointed_to[origin.variable] = true);
        let mut is_in_frame = |number: usize| {
            let variable = &variables.all[number];
            Some(number) == promise
                || !variable.belongs_to_ramp(body, outline)
                    && (is_pointed_to[number] || variable.outlives_suspension(body, outline, &mut paths))
        };
        let in_frame: Vec<bool> = (0..variables.all.len()).map(&mut is_in_frame).collect();
        refuse_early_indexing(body, outline, &variables, &in_frame)?;
        crossing.retain(|&(value, _)| !variables.origins[value].is_some_and(|it| it.is_fixed_in(&in_frame)));
        crossing.iter().try_for_each(|&(value, _)| require_storable(body, value))?;

        let others = (0..in_frame.len()).filter(|&number| in_frame[number] && Some(number) != promise);
        let values = crossing.into_iter().map(|(value, wakes)| Member::Value(value, wakes));
        let mut members: Vec<_> = others.map(Member::Variable).chain(values).chain([Member::Index]).collect();
        let shape = |member: &Member| match *member {
            Member::Index => (INDEX.bytes(), INDEX),
            Member::Variable(number) => (variables.all[number].size, variables.all[number].align),
            Member::Value(value, _) => (types.size_of(body.ty(value)), types.align_of(body.ty(value))),
        };
        members.sort_by_key(|member| Reverse(shape(member).1));
        let members = promise.map(Member::Variable).into_iter().chain(members);
        Self::lay_out(members.map(|member| (shape(&member), member)), &variables, outline)
    }

    fn lay_out(
        members: impl Iterator<Item = ((u64, Align), Member)>,
        variables: &Variables,
        outline: &Outline,
    ) -> Result<Self> {
        let (fields, kept, addresses) = Default::default();
        let mut frame = Self { size: HEADER_SIZE, align: POINTER, index: 0, fields, kept, addresses };
        let mut offsets = vec![None; variables.all.len()];
        for ((size, align), member) in members {
            let offset = frame.append(size, align)?;
            match member {
                Member::Index => frame.index = offset,
                Member::Value(value, wakes) => frame.kept.push(Kept { value, offset, wakes }),
                Member::Variable(number) => {
                    let variable = &variables.all[number];
                    let is_early = variable.is_used_in(&outline.early);
                    frame.fields.push(Field { variable: variable.address, offset, size, is_early });
                    offsets[number] = Some(offset);
                }
            }
        }
        frame.size = frame.size.next_multiple_of(frame.align.bytes());
        for (value, origin) in variables.origins.iter() {
            frame.addresses[value] = origin.and_then(|it| Some(offsets[it.variable]?.wrapping_add(it.offset?)));
        }
        Ok(frame)
    }

    /// Distinct variables keep distinct addresses, so even an empty one takes a byte.
    fn append(&mut self, size: u64, align: Align) -> Result<i64> {
        let offset = self.size.next_multiple_of(align.bytes());
        let end = offset.checked_add(size.max(1)).filter(|&end| end <= MAX_SIZE);
        self.size = end.ok_or_else(|| Error::limit("a coroutine's frame can take at most 2 GiB"))?;
        self.align = self.align.max(align);
        Ok(offset as i64)
    }
}

impl Origin {
    fn is_fixed_in(self, in_frame: &[bool]) -> bool {
        in_frame[self.variable] && self.offset.is_some()
    }
}

fn promise_variable(variables: &Variables, promise: Value) -> Result<usize> {
    match variables.origins[promise] {
        Some(Origin { variable, offset: Some(0) }) => Ok(variable),
        _ => Err(Error::invalid("a coroutine's promise must be an `alloca` in its first block")),
    }
}

/// Such a pointer would go on pointing to the stack.
fn refuse_early_indexing(body: &Body, outline: &Outline, variables: &Variables, in_frame: &[bool]) -> Result<()> {
    let early = outline.order.iter().filter(|&&block| outline.early[block]).flat_map(|&block| &body[block]);
    match early.filter_map(|&value| variables.origins[value]).any(|it| in_frame[it.variable] && it.offset.is_none()) {
        true => Err(Error::unsupported("indexing a variable of a coroutine's frame before `llvm.coro.begin`")),
        false => Ok(()),
    }
}

fn require_storable(body: &Body, value: Value) -> Result<()> {
    match body.op(value) {
        Op::Alloca { .. } | Op::Intrinsic { id: Intrinsic::StackSave, .. } => {
            Err(Error::unsupported("a variable-length array or a dynamic `alloca` that lives across a suspension"))
        }
        _ if !body.ty(value).is_sized() => Err(Error::invalid("a token lives across a suspension")),
        _ => Ok(()),
    }
}
