//! Makes a coroutine's body into its ramp, or into one of its entries.

use hotlink_ir::coroutine::Part;
use hotlink_ir::{
    Block, Body, Builder, Error, Flags, Function, FunctionFlags, Op, Result, Rewritten, Type, Types, Value, cfg,
    rewrite,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::{DESTROY, Frame, INDEX, POINTER, RESUME};
use super::handles::entry_signature;
use super::operations::{Operation, flag, misplaced};
use super::outline::{Outline, Suspension, branch_on_part};
use crate::edit::{before_terminator, copy_memory, lifetime_marker, map_incoming, replace_parameters};
use crate::spill::{mirror, spill};

pub(super) fn make(
    function: &mut Function,
    types: &Types,
    part: Part<Value>,
    outline: &Outline,
    frame: &Frame,
) -> Result<()> {
    let body = &mut function.body;
    let pointer = body.add_leaf(Op::Pending, Type::Ptr);
    let mut maker = Maker { part, outline, frame, pointer, copies: Vec::new(), addresses: FxHashMap::default() };
    let builder = &mut Builder::new(body, types);
    maker.keep_values(builder);
    if !maker.is_ramp() {
        maker.restore_values(builder);
    }
    maker.use_frame(builder)?;
    let choice = |&block: &Block| Some((block, branch_on_part(body, block)?[usize::from(!maker.is_ramp())]));
    let choices: Vec<(Block, Block)> = outline.order.iter().filter_map(choice).collect();
    rewrite(body, types, |builder, value| Ok(maker.lower(builder, value)))?;
    maker.cut_edges(body, &choices);
    if !maker.is_ramp() {
        maker.dispatch(&mut Builder::new(body, types));
    }
    maker.retire_variables(body);
    if !maker.is_ramp() {
        function.signature = entry_signature(types);
        function.attributes.flags -= FunctionFlags::ONLY_OF_RAMP;
        replace_parameters(function, pointer);
    }
    Ok(())
}

struct Maker<'a> {
    part: Part<Value>,
    outline: &'a Outline,
    frame: &'a Frame,
    /// Stands for the frame's address: the parameter of an entry, or in the ramp what `llvm.coro.begin` is given.
    pointer: Value,
    /// The stack slots of the kept values that are defined before the frame exists, with their offsets and sizes.
    copies: Vec<(Value, i64, u64)>,
    /// The offsets that the stack slots of all kept values stand for.
    addresses: FxHashMap<Value, i64>,
}

impl Maker<'_> {
    fn is_ramp(&self) -> bool {
        matches!(self.part, Part::Ramp(_))
    }

    /// Stores each kept value where it is defined, in a slot that then moves to the frame as a variable does.
    fn keep_values(&mut self, builder: &mut Builder<'_>) {
        let slots = mirror(builder, &self.outline.order, self.frame.kept.iter().map(|kept| kept.value));
        let late = self.outline.order.iter().filter(|&&block| !self.outline.early[block]);
        let late: FxHashSet<Value> = late.flat_map(|&block| &builder.body[block]).copied().collect();
        for kept in &self.frame.kept {
            let (slot, size) = (slots[&kept.value].0, builder.types.size_of(builder.ty(kept.value)));
            self.addresses.insert(slot, kept.offset);
            self.copies.extend((!late.contains(&kept.value)).then_some((slot, kept.offset, size)));
        }
    }

    /// An entry reads the kept values as it wakes, so that it can use them after the frame is gone.
    fn restore_values(&self, builder: &mut Builder<'_>) {
        let kept: FxHashSet<Value> = self.frame.kept.iter().map(|kept| kept.value).collect();
        let slots = spill(builder, &self.outline.order, Flags::empty(), |value, _| kept.contains(&value));
        for kept in &self.frame.kept {
            let (slot, align) = slots[&kept.value];
            for &wake in &kept.wakes {
                before_terminator(builder, wake, |builder| {
                    let field = builder.offset(self.pointer, kept.offset);
                    let value = builder.load(builder.ty(kept.value), field, align);
                    builder.store(value, slot, align);
                });
            }
        }
    }

    fn offset_of(&self, address: Value) -> Option<i64> {
        self.frame.addresses[address].or_else(|| self.addresses.get(&address).copied())
    }

    /// Makes the code that runs once the frame exists find its variables there.
    fn use_frame(&self, builder: &mut Builder<'_>) -> Result<()> {
        let (outline, mut phis) = (self.outline, Vec::new());
        for &block in &outline.order {
            phis.extend(builder.body.phis(block));
            builder.switch_to(block);
            for user in std::mem::take(&mut builder.body[block]) {
                let marked = lifetime_marker(builder.body, user).map(|(address, _)| address);
                let is_address = self.offset_of(user).is_some() && !outline.early[block];
                if !is_address && marked.is_none_or(|address| self.offset_of(address).is_none()) {
                    self.redirect_operands(builder, block, user)?;
                    builder.place(user);
                }
            }
        }
        let mut outcome = Ok(());
        map_incoming(builder, &phis, |builder, value, from| {
            self.address_in(builder, from, value).unwrap_or_else(|error| {
                outcome = Err(error);
                value
            })
        });
        outcome
    }

    fn redirect_operands(&self, builder: &mut Builder<'_>, block: Block, user: Value) -> Result<()> {
        let needs_frame = match Operation::of(builder.body, user) {
            Some((Operation::End, args)) => flag(builder.body, args),
            other => matches!(other, Some((Operation::Save | Operation::Frame, _))),
        };
        if needs_frame && self.outline.early[block] {
            return Err(misplaced(builder.body, user, "where `llvm.coro.begin` may not have run"));
        }
        let (types, line, mut outcome) = (builder.types, builder.body[user].line, Ok(()));
        if !matches!(builder.body.op(user), Op::Phi { .. }) {
            builder.body.map_operands(user, |body, operand| {
                let builder = &mut Builder { body, types, block: Some(block), line };
                self.address_in(builder, block, operand).map_err(|error| outcome = Err(error)).unwrap_or(operand)
            });
        }
        outcome
    }

    /// What `value` is in `block`, where the builder is.
    fn address_in(&self, builder: &mut Builder<'_>, block: Block, value: Value) -> Result<Value> {
        match self.offset_of(value).filter(|_| self.outline.late[block]) {
            Some(_) if self.outline.early[block] => {
                Err(Error::unsupported("using a variable of a coroutine's frame where the frame may not exist"))
            }
            Some(offset) => Ok(builder.offset(self.pointer, offset)),
            None => Ok(value),
        }
    }

    /// Takes away the edges that this part never follows. `choices` are the branches that ask for the part, decided.
    fn cut_edges(&self, body: &mut Body, choices: &[(Block, Block)]) {
        let mut cuts: FxHashMap<Block, FxHashSet<Block>> = FxHashMap::default();
        let mut end_with = |body: &mut Body, block: Block, op: Op| {
            let is_cut = |next: Block| !matches!(op, Op::Br(target) if target == next);
            body.for_each_successor(block, |next| _ = is_cut(next) && cuts.entry(next).or_default().insert(block));
            let last = body.terminator(block);
            last.into_iter().for_each(|last| (body[last].op, body[last].flags) = (op, Flags::empty()));
        };
        let suspensions = self.outline.suspensions.iter().map(|it| (it.block, it.next));
        suspensions.chain(choices.iter().copied()).for_each(|(block, next)| end_with(body, block, Op::Br(next)));
        for &block in self.outline.order.iter().filter(|_| !self.is_ramp()) {
            let transfer = body[block].iter().position(|value| self.outline.transfers.contains(value));
            let returns = body.terminator(block).is_some_and(|last| matches!(body.op(last), Op::Ret(_)));
            if transfer.is_some() || returns || self.outline.ends[block] || block == Block::ENTRY {
                end_with(body, block, Op::Ret(None));
            }
            transfer.into_iter().for_each(|position| make_tail_call(body, block, position));
        }
        for (block, cut) in cuts {
            cfg::edit_incoming(body, block, |from| (!cut.contains(&from)).then_some(from));
        }
    }

    /// Makes an entry start by going to where the coroutine is suspended.
    fn dispatch(&self, builder: &mut Builder<'_>) {
        let mut first = std::mem::take(&mut builder.body[Block::ENTRY]);
        first.retain(|&value| matches!(builder.body.op(value), Op::Alloca { count: None, .. }));
        builder.body[Block::ENTRY] = first;
        (builder.block, builder.line) = (Some(Block::ENTRY), 0);
        let can_wake = |(_, it): &(u64, &Suspension)| self.part == Part::Destroy || !it.is_final;
        let mut wakes: Vec<_> = (0..).zip(&self.outline.suspensions).filter(can_wake).collect();
        let Some((_, last)) = wakes.pop() else {
            builder.push(Op::Unreachable, Type::Void);
            return;
        };
        let field = builder.offset(self.pointer, self.frame.index);
        let value = builder.load(Type::I32, field, INDEX);
        let cases: Vec<_> = wakes.iter().map(|&(index, _)| builder.bits(Type::I32, index)).collect();
        let (cases, targets) = (builder.body.list(cases), builder.body.list(wakes.iter().map(|(_, it)| it.wake)));
        builder.push(Op::Switch { value, default: last.wake, cases, targets }, Type::Void);
    }

    fn lower(&self, builder: &mut Builder<'_>, value: Value) -> Rewritten {
        let Some((operation, args)) = Operation::of(builder.body, value) else { return Rewritten::Keep };
        match operation {
            Operation::Begin => self.begin(builder, builder.body[args][1]),
            Operation::Save => self.outline.saves.get(&value).into_iter().for_each(|&at| self.save(builder, at)),
            Operation::End if flag(builder.body, args) => self.finish(builder),
            _ => {}
        }
        match self.stand_in(builder, value) {
            Some(stand_in) => Rewritten::Replace(stand_in),
            None if operation == Operation::End => Rewritten::Remove,
            None => Rewritten::Keep,
        }
    }

    /// The result of an intrinsic that is the same wherever this part asks for it.
    fn stand_in(&self, builder: &mut Builder<'_>, value: Value) -> Option<Value> {
        let ty = builder.ty(value);
        Some(match Operation::of(builder.body, value)?.0 {
            Operation::Begin | Operation::Frame => self.pointer,
            Operation::Save => builder.zero(ty),
            Operation::Size => builder.bits(ty, self.frame.size),
            Operation::Align => builder.bits(ty, self.frame.align.bytes()),
            Operation::IsInRamp => builder.bits(ty, self.is_ramp().into()),
            Operation::End if ty != Type::Void => builder.bits(ty, (!self.is_ramp()).into()),
            _ => return None,
        })
    }

    fn begin(&self, builder: &mut Builder<'_>, memory: Value) {
        let Part::Ramp([resume, destroy]) = self.part else { return };
        self.store(builder, resume, RESUME);
        self.store(builder, destroy, DESTROY);
        let early = self.frame.fields.iter().filter(|field| field.is_early);
        for (from, offset, size) in early.map(|it| (it.variable, it.offset, it.size)).chain(self.copies.clone()) {
            let to = builder.offset(self.pointer, offset);
            copy_memory(builder, to, from, size, false);
        }
        builder.body.replace(self.pointer, memory);
    }

    fn save(&self, builder: &mut Builder<'_>, suspension: usize) {
        let index = builder.bits(Type::I32, suspension as u64);
        self.store(builder, index, self.frame.index);
        if self.outline.suspensions[suspension].is_final {
            let null = builder.zero(Type::Ptr);
            self.store(builder, null, RESUME);
        }
    }

    /// A coroutine that an exception leaves counts as suspended for the last time.
    fn finish(&self, builder: &mut Builder<'_>) {
        match self.outline.suspensions.iter().position(|it| it.is_final) {
            Some(last) => self.save(builder, last),
            None => {
                let null = builder.zero(Type::Ptr);
                self.store(builder, null, RESUME);
            }
        }
    }

    fn store(&self, builder: &mut Builder<'_>, value: Value, offset: i64) {
        let field = builder.offset(self.pointer, offset);
        builder.store(value, field, if builder.ty(value) == Type::Ptr { POINTER } else { INDEX });
    }

    /// Frees the stack of what has moved to the frame, and leaves a debugger the way to find it there.
    fn retire_variables(&self, body: &mut Body) {
        let stays: FxHashSet<Value> = {
            let early = self.frame.fields.iter().filter(|field| field.is_early).map(|field| field.variable);
            early.chain(self.copies.iter().map(|copy| copy.0)).filter(|_| self.is_ramp()).collect()
        };
        let mut first = std::mem::take(&mut body[Block::ENTRY]);
        first.retain(|&value| match (body.op(value), self.offset_of(value)) {
            (Op::Alloca { .. }, Some(bytes)) if !stays.contains(&value) => {
                body[value].op = Op::Offset { base: self.pointer, bytes };
                false
            }
            _ => true,
        });
        body[Block::ENTRY] = first;
    }
}

/// Another coroutine takes the place of this one on the stack, so that any number can hand over to each other.
fn make_tail_call(body: &mut Body, block: Block, position: usize) {
    let (call, end) = (body[block][position], body[block].len() - 1);
    body[call].flags |= Flags::MUST_TAIL;
    body[block].drain(position + 1..end);
}
