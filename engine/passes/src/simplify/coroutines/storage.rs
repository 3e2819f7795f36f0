//! Decides for each local variable whether it is in the frame or on the stack.
//!
//! The frame is not simply the safe place. Once a coroutine has asked to be suspended, another thread may resume and
//! destroy it, and the ramp must still build its result.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Align, Block, Body, Flags, Function, Intrinsic, Op, Passing, Types, Value};
use rustc_hash::FxHashSet;

use super::liveness::Paths;
use super::outline::{Blocks, Outline};
use crate::edit::{lifetime_marker, params};

/// A static alloca, or a `byval` parameter.
pub(super) struct Variable {
    pub(super) address: Value,
    pub(super) size: u64,
    pub(super) align: Align,
    /// What is done with it, in the order of the blocks and of their instructions.
    accesses: Vec<(Block, Access)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Start,
    End,
    Read,
    Write,
    /// A write of all of it.
    Overwrite,
    /// Any use of its address that is not followed further.
    Escape,
}

/// The variable that a pointer points into, and the offset if that is constant.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) variable: usize,
    pub(super) offset: Option<i64>,
}

pub(super) struct Variables {
    pub(super) all: Vec<Variable>,
    pub(super) origins: SecondaryMap<Value, Option<Origin>>,
}

impl Variables {
    pub(super) fn of(function: &Function, types: &Types, outline: &Outline) -> Self {
        let (body, mut variables) = (&function.body, Self { all: Vec::new(), origins: SecondaryMap::new() });
        for (value, param) in params(body).zip(&types[function.signature].params) {
            if let Passing::ByValue { size, align } = param.passing {
                variables.add(value, size.into(), align, vec![(Block::ENTRY, Access::Overwrite)]);
            }
        }
        for &block in &outline.order {
            for &value in &body[block] {
                match body.op(value) {
                    Op::Alloca { size, count: None, align } if block == Block::ENTRY => {
                        variables.add(value, size, align, Vec::new());
                    }
                    Op::Offset { base, bytes } => variables.derive(value, base, Some(bytes)),
                    Op::Index { base, .. } if body.ty(value) == body.ty(base) => variables.derive(value, base, None),
                    _ => {}
                }
            }
        }
        for &block in &outline.order {
            body[block].iter().for_each(|&user| variables.note_accesses(body, types, block, user));
        }
        variables
    }

    fn add(&mut self, address: Value, size: u64, align: Align, accesses: Vec<(Block, Access)>) {
        self.origins[address] = Some(Origin { variable: self.all.len(), offset: Some(0) });
        self.all.push(Variable { address, size, align, accesses });
    }

    fn derive(&mut self, value: Value, base: Value, bytes: Option<i64>) {
        let moved = |origin: Origin| origin.offset.zip(bytes).map(|(offset, bytes)| offset.wrapping_add(bytes));
        self.origins[value] = self.origins[base].map(|origin| Origin { offset: moved(origin), ..origin });
    }

    fn note_accesses(&mut self, body: &Body, types: &Types, block: Block, user: Value) {
        body.for_each_operand(user, |operand| {
            let Some(origin) = self.origins[operand].filter(|_| self.origins[user].is_none()) else { return };
            let variable = &mut self.all[origin.variable];
            let write = |size: Option<u64>| match origin.offset == Some(0) && size >= Some(variable.size) {
                true => Access::Overwrite,
                false => Access::Write,
            };
            let access = match (body.op(user), lifetime_marker(body, user)) {
                (_, Some((_, true))) => Access::Start,
                (_, Some((_, false))) => Access::End,
                (Op::Load { .. }, _) => Access::Read,
                (Op::Store { value, .. }, _) if value != operand => write(Some(types.store_size(body.ty(value)))),
                (Op::Intrinsic { id: Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset, args }, _) => {
                    let reads_it = self.origins[body[args][1]].is_some_and(|it| it.variable == origin.variable);
                    if reads_it { Access::Read } else { write(body.bits(body[args][2])) }
                }
                _ => Access::Escape,
            };
            variable.accesses.push((block, access));
        });
    }
}

impl Variable {
    pub(super) fn is_used_in(&self, region: &Blocks) -> bool {
        self.accesses.iter().any(|&(block, access)| region[block] && !matches!(access, Access::Start | Access::End))
    }

    /// Whether it serves only to set the coroutine up, or to make the ramp's result. Clang says so from version 18 on.
    pub(super) fn belongs_to_ramp(&self, body: &Body, outline: &Outline) -> bool {
        let is_only_in_ramp = !self.is_used_in(&outline.resumed);
        // An address that is given away once the frame exists may be used after a suspension, by anyone.
        let is_lent = self.accesses.iter().any(|&(block, access)| access == Access::Escape && !outline.early[block]);
        let only_sets_up = self.is_used_in(&outline.early) && (!is_lent || outline.suspensions.is_empty());
        body[self.address].flags.contains(Flags::OUTSIDE_FRAME)
            || is_only_in_ramp && (only_sets_up || self.is_used_in(&outline.leaving))
    }

    fn escapes(&self) -> bool {
        self.accesses.iter().any(|&(_, access)| access == Access::Escape)
    }

    /// Whether what it holds at a suspension may matter later.
    pub(super) fn outlives_suspension(&self, body: &Body, outline: &Outline, paths: &mut Paths) -> bool {
        if !self.escapes() {
            let is_deciding = |access| access != Access::Write;
            let firsts = self.by_block().filter_map(|it| it.iter().find(|&&(_, access)| is_deciding(access)));
            let (reading, defining): (Vec<_>, Vec<_>) = firsts.partition(|&&(_, access)| access == Access::Read);
            let defining: FxHashSet<Block> = defining.into_iter().map(|&(block, _)| block).collect();
            let reading = reading.into_iter().map(|&(block, _)| block).filter(|&block| outline.resumed[block]);
            return !paths.wakes_before(reading.collect(), |block| defining.contains(&block)).is_empty();
        }
        let is_marker = |access| matches!(access, Access::Start | Access::End);
        let lasts = self.by_block().filter_map(|it| it.iter().rfind(|&&(_, access)| is_marker(access)));
        let (starting, ending): (Vec<_>, Vec<_>) = lasts.partition(|&&(_, access)| access == Access::Start);
        let ending: FxHashSet<Block> = ending.into_iter().map(|&(block, _)| block).collect();
        let starting = starting.into_iter().map(|&(block, _)| block).collect();
        !self.accesses.iter().any(|&(_, access)| access == Access::Start)
            || paths.suspends_after(body, starting, |block| ending.contains(&block))
    }

    fn by_block(&self) -> impl Iterator<Item = &[(Block, Access)]> {
        self.accesses.chunk_by(|a, b| a.0 == b.0)
    }
}
