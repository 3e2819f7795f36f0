//! Turns the numbers that bitcode gives to values into the values of the body that is being built.
//!
//! Numbers run through the unit's globals and constants, then a function's parameters, constants and instructions.
//! A global or a constant joins the body when it is first used, so the cost does not depend on the unit's size.

use hotlink_ir::{Body, Builder, Error, Limit, List, Result, Type, Value};
use rustc_hash::FxHashMap;

use super::constants::ConstantTable;
use super::record::{Fields, Record};
use super::stream::Reader;
use super::{Scope, damaged};

/// A few bits can stand for a vector of 65,535 equal lanes, or for another copy of a long string. Such lanes and bytes
/// count towards [`Limit::Expansion`], except this many for each entry that the body has room for.
const REPEATS_PER_ENTRY: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Empty,
    /// A constant that waits for its operands.
    Waiting,
    Ready(Value),
}

pub(super) struct Values<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) builder: Builder<'a>,
    /// The unit's globals and constants that have been used.
    shared: FxHashMap<u32, Slot>,
    /// The function's own values. Those from `next` on are pending.
    locals: Vec<Slot>,
    first_local: u32,
    /// The number of the next instruction's value.
    next: u32,
    /// No number in the function can reach this.
    limit: u32,
    /// The values that were once pending, in the order of their definitions.
    forwarded: Vec<Value>,
    pending: usize,
    /// The incoming values of each phi, which hold bitcode's numbers until the end.
    phis: Vec<List<Value>>,
    pub(super) local_constants: ConstantTable,
    pub(super) constant_record: Record,
    repeats_left: usize,
}

impl<'a> Values<'a> {
    /// `body` holds the parameters, if any, and is to get at most `max_values` more values of its own.
    pub(super) fn new(scope: Scope<'a>, body: &'a mut Body, max_values: usize) -> Self {
        let first_local = scope.tables.constants.end();
        let mut locals = Vec::with_capacity(body.values().len() + max_values / 8);
        locals.extend(body.values().map(Slot::Ready));
        let next = first_local.saturating_add(locals.len() as u32);
        Self {
            scope,
            builder: Builder::new(body, scope.types),
            shared: FxHashMap::with_capacity_and_hasher((max_values / 64).min(512), Default::default()),
            locals,
            first_local,
            next,
            limit: next.saturating_add(u32::try_from(max_values).unwrap_or(u32::MAX)),
            forwarded: Vec::new(),
            pending: 0,
            phis: Vec::new(),
            local_constants: ConstantTable::default(),
            constant_record: Record::default(),
            repeats_left: scope.types.limits().get(Limit::Expansion) as usize + REPEATS_PER_ENTRY * max_values,
        }
    }

    /// Numbers the function's own constants, which come before its instructions.
    pub(super) fn add_constants(&mut self, reader: Reader<'_>) -> Result<()> {
        if self.local_constants.end() != 0 || self.pending != 0 {
            return Err(damaged("a function's constants are out of place"));
        }
        self.local_constants = ConstantTable::read(Some(reader), self.next)?;
        self.next = self.local_constants.end();
        self.locals.resize((self.next - self.first_local) as usize, Slot::Empty);
        Ok(())
    }

    /// Gives the next number to an instruction's result.
    #[inline]
    pub(super) fn define(&mut self, value: Value) -> Result<()> {
        match self.locals.get_mut((self.next - self.first_local) as usize) {
            None => self.locals.push(Slot::Ready(value)),
            Some(slot) => {
                if let Slot::Ready(pending) = std::mem::replace(slot, Slot::Ready(value)) {
                    self.builder.define(pending, value)?;
                    self.forwarded.push(pending);
                    self.pending -= 1;
                }
            }
        }
        self.next = self.next.checked_add(1).ok_or_else(|| Error::limit("a function has too many values"))?;
        Ok(())
    }

    /// Takes a list of [absolute](Self::absolute) numbers, and puts their values in it once all are defined.
    ///
    /// Phis make nearly all forward references, so this spares most functions a pass over their operands.
    pub(super) fn resolve_later(&mut self, numbers: List<Value>) {
        self.phis.push(numbers);
    }

    /// The body, and a way to find the function's own values that are in it by their numbers.
    pub(super) fn body_and_locals(&mut self) -> (&mut Body, impl Fn(u32) -> Option<Value>) {
        let (locals, first) = (&self.locals, self.first_local);
        let local = move |id: u32| match locals.get(id.wrapping_sub(first) as usize) {
            Some(&Slot::Ready(value)) => Some(value),
            _ => None,
        };
        (self.builder.body, local)
    }

    /// Settles all forward references.
    pub(super) fn finish(mut self) -> Result<()> {
        if self.pending != 0 {
            return Err(damaged("a value is used but never defined"));
        }
        for list in std::mem::take(&mut self.phis) {
            for position in 0..list.len() {
                self.builder.body[list][position] = self.get(self.builder.body[list][position].as_u32())?;
            }
        }
        // One may stand for a later one, so in this order no chain is followed twice.
        for &value in self.forwarded.iter().rev() {
            self.builder.body.replace(value, self.builder.body.resolve(value));
        }
        self.builder.body.resolve_aliases();
        Ok(())
    }

    /// Operands count back from the instruction, in 32 bits that wrap.
    #[inline]
    pub(super) fn absolute(&self, relative: u64) -> u32 {
        self.next.wrapping_sub(relative as u32)
    }

    /// An operand that is followed by its type if it is not yet defined.
    #[inline(always)]
    pub(super) fn operand(&mut self, fields: &mut Fields<'_>) -> Result<Value> {
        let id = self.absolute(fields.next()?);
        if id < self.next { self.get(id) } else { self.forward(id, self.scope.ty(fields.next()?)?) }
    }

    /// An operand whose type the instruction implies.
    #[inline(always)]
    pub(super) fn operand_of(&mut self, ty: Type, relative: u64) -> Result<Value> {
        let id = self.absolute(relative);
        if id < self.next { self.get(id) } else { self.forward(id, ty) }
    }

    /// A value that is defined already.
    #[inline(always)]
    pub(super) fn get(&mut self, id: u32) -> Result<Value> {
        match self.locals.get(id.wrapping_sub(self.first_local) as usize) {
            Some(&Slot::Ready(value)) => Ok(value),
            _ => self.get_shared(id),
        }
    }

    #[inline(never)]
    fn get_shared(&mut self, id: u32) -> Result<Value> {
        match self.shared.get(&id) {
            Some(&Slot::Ready(value)) => Ok(value),
            _ => self.constant(id),
        }
    }

    fn forward(&mut self, id: u32, ty: Type) -> Result<Value> {
        if id >= self.limit {
            return Err(damaged("an operand is out of range"));
        }
        let index = (id - self.first_local) as usize;
        if index >= self.locals.len() {
            self.locals.resize(index + 1, Slot::Empty);
        }
        if let Slot::Ready(pending) = self.locals[index] {
            return Ok(pending);
        }
        let pending = self.builder.pending(ty);
        self.locals[index] = Slot::Ready(pending);
        self.pending += 1;
        Ok(pending)
    }

    /// How far a global or a constant has come. A global is ready as soon as it is asked for.
    #[inline]
    pub(super) fn constant_slot(&mut self, id: u32) -> Result<&mut Slot> {
        if id >= self.first_local {
            let slot = self.locals.get_mut((id - self.first_local) as usize);
            let slot = slot.filter(|_| self.local_constants.contains(id));
            return slot.ok_or_else(|| damaged("an operand does not exist"));
        }
        let slot = self.shared.entry(id).or_insert(Slot::Empty);
        if let (Slot::Empty, Some(&global)) = (*slot, self.scope.unit.globals.get(id as usize)) {
            self.scope.file.details[global].check_supported()?;
            *slot = Slot::Ready(self.builder.address(self.scope.module.symbol(global)));
        }
        Ok(slot)
    }

    /// Accounts for lanes or bytes that the file does not spell out.
    #[inline]
    pub(super) fn repeat(&mut self, count: usize) -> Result<()> {
        let left = self.repeats_left.checked_sub(count);
        self.repeats_left = left.ok_or_else(|| self.scope.types.limits().exceeded(Limit::Expansion))?;
        Ok(())
    }

    #[inline]
    pub(super) fn repeat_lanes(&mut self, ty: Type) -> Result<()> {
        self.repeat(ty.lanes().unwrap_or(0) as usize)
    }

    /// `shufflevector`, as an instruction or as a constant.
    pub(super) fn shuffle(&mut self, first: Value, second: Value, mask: Value) -> Result<Value> {
        self.repeat_lanes(self.builder.ty(mask))?;
        self.builder.written_shuffle(first, second, mask)
    }
}
