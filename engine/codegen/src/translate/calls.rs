//! The caller's side of the ABI: arguments and results of calls and invokes.

use std::sync::Arc;

use cranelift_codegen::ir::{self as clif, AbiParam, BlockArg, ExceptionTableData, InstBuilder, types};
use hotlink_ir::{Block, Call, Flags, Result, Value};
use smallvec::SmallVec;

use super::imports::Form;
use super::passing::{Memory, Seats, by_value};
use super::values::Address;
use super::{Flow, Translator, Values};
use crate::abi::{Place, Plan};
use crate::names::Name;
use crate::routines::{Destination, Routine};

pub(super) type Arguments = SmallVec<[clif::Value; 16]>;

#[derive(Clone, Copy)]
pub(super) enum Callee {
    Direct(clif::FuncRef),
    Indirect(clif::Value),
}

/// How a call that returns here is made.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Plain,
    /// With this landing pad.
    Unwinding(Block),
    /// As a [cold call](super::cold_calls).
    Preserving,
}

/// A call's arguments, as Cranelift is given them.
#[derive(Default)]
pub(super) struct Outgoing {
    pub(super) seats: Seats<Option<clif::Value>>,
    /// A word for each 8 bytes of stack arguments, but for padding.
    stack: SmallVec<[Option<clif::Value>; 8]>,
}

impl Translator<'_> {
    /// Translates a `call`, which `rest` follows in `block`.
    pub(super) fn call(&mut self, block: Block, value: Value, call: Call, rest: &[Value]) -> Result<Flow> {
        let (plan, flags) = (self.plan_of(call.signature)?, self.body[value].flags);
        let is_demanded = flags.contains(Flags::MUST_TAIL);
        if is_demanded
            || flags.contains(Flags::TAIL) && self.may_become_jump(call, &plan) && self.returns(block, value, rest)
        {
            self.tail_call(call, &plan, is_demanded)?;
            return Ok(self.left());
        }
        let way = if self.is_cold_call(block, value, &plan) { Way::Preserving } else { Way::Plain };
        self.ordinary_call(value, call, &plan, way)?;
        Ok(Flow::Next)
    }

    /// Translates the call of an `invoke`, and goes on where it returns normally.
    pub(super) fn invoke(&mut self, value: Value, call: Call, unwind: Block) -> Result<()> {
        let plan = self.plan_of(call.signature)?;
        self.ordinary_call(value, call, &plan, Way::Unwinding(unwind))
    }

    fn ordinary_call(&mut self, value: Value, call: Call, plan: &Arc<Plan>, way: Way) -> Result<()> {
        let (ty, flags) = (self.body.ty(value), self.body[value].flags);
        self.extras.returns_twice |= flags.contains(Flags::RETURNS_TWICE);
        if flags.contains(Flags::COLD) {
            self.mark_cold();
        }
        let demoted = plan.is_demoted.then(|| self.frame.allocate(self.types.size_of(ty), self.types.align_of(ty)));
        let demoted = demoted.transpose()?;
        let mut pieces = if plan.is_plain_call() && way != Way::Preserving {
            let outgoing = self.arguments(call, plan, demoted, None)?;
            let (callee, signature, args) = self.target(call, plan, outgoing, false);
            let mut results = self.emit_call(callee, signature, &args, way)?.into_iter();
            self.receive(&plan.results.units, |this, unit| {
                results.next().map(|it| this.unpack(unit, it)).unwrap_or_default()
            })
        } else {
            self.call_through_image(call, plan, demoted, way)?
        };
        if let Some(address) = demoted {
            pieces = self.read_pieces(ty, address)?;
        }
        let held = self.hold(ty, &pieces);
        self.define(value, held);
        Ok(())
    }

    /// The pieces of an argument. One past the last is the address of a demoted result.
    fn argument(&mut self, call: Call, index: usize, demoted: Option<Address>) -> Result<Values> {
        match self.body[call.args].get(index) {
            Some(&argument) => self.pieces(argument),
            None => Ok(demoted.map(|address| self.pointer(address)).into_iter().collect()),
        }
    }

    /// Gathers the arguments for Cranelift. Those on the stack are written to `stack` instead, if there is one.
    pub(super) fn arguments(
        &mut self,
        call: Call,
        plan: &Plan,
        demoted: Option<Address>,
        stack: Option<Address>,
    ) -> Result<Outgoing> {
        let mut outgoing = Outgoing::default();
        outgoing.stack.resize(if stack.is_some() { 0 } else { plan.stack_size as usize / 8 }, None);
        let set_words = |stack: &mut [Option<clif::Value>], offset: u32, words: &[clif::Value]| {
            stack[offset as usize / 8..].iter_mut().zip(words).for_each(|(slot, &word)| *slot = Some(word));
        };
        if let Some(stack) = stack {
            self.write_copies(call, plan, stack);
        }
        for copy in plan.copies.iter().filter(|_| stack.is_none()) {
            let source = self.address(self.body[call.args][copy.value as usize]);
            set_words(&mut outgoing.stack, copy.offset, &self.read_words(source, copy.size));
        }
        for (index, units) in by_value(&plan.params.units) {
            let pieces = self.argument(call, index, demoted)?;
            self.send(units, &pieces, |this, unit, contents| match (unit.place, stack, contents) {
                (Place::Register { seat, .. }, ..) => outgoing.seats.set(seat, Some(this.pack(unit, contents))),
                (Place::Stack(offset), Some(stack), _) => this.write_unit(unit, contents, stack.plus(offset)),
                (Place::Stack(offset), None, &[value]) if !this.type_of(value).is_int() => {
                    set_words(&mut outgoing.stack, offset, &this.split(value));
                }
                (Place::Stack(offset), None, _) => set_words(&mut outgoing.stack, offset, contents),
            });
        }
        Ok(outgoing)
    }

    /// The index of the symbol that a call names, if it is direct.
    fn callee_symbol(&mut self, call: Call) -> Option<u32> {
        let symbol = self.body.symbol_at(call.callee).filter(|symbol| !symbol.is_thread_local())?;
        Some(self.extras.names.symbol(symbol.into()))
    }

    /// Decides what Cranelift calls: the callee itself, or a routine that jumps to it.
    pub(super) fn target(
        &mut self,
        call: Call,
        plan: &Plan,
        mut outgoing: Outgoing,
        is_tail: bool,
    ) -> (Callee, clif::SigRef, Arguments) {
        let (symbol, needs_routine) = (self.callee_symbol(call), is_tail || plan.vector_count.is_some());
        let carries_target = needs_routine && symbol.is_none();
        let to = match symbol {
            Some(symbol) => Some(Destination::Slot(symbol)),
            None => carries_target.then(|| self.carry_target(call, &mut outgoing)),
        };
        let vector_count = plan.vector_count.map(|_| outgoing.seats.vectors.len() as u8);
        let form = Form::Native { signature: call.signature, carries_target, is_tail };
        let (signature, args) = self.lay_out(form, outgoing, if is_tail { None } else { Some(plan) });
        let Some(to) = to else { return (Callee::Indirect(self.value(call.callee)), signature, args) };

        let key = symbol.map(|symbol| (symbol, signature));
        let known = key.and_then(|key| self.scratch.imports.callees.get(&key).copied());
        let callee = known.unwrap_or_else(|| {
            let name = match symbol {
                Some(symbol) if !needs_routine => Name::Slot(symbol),
                _ => self.extras.names.routine(Routine::Jump { to, vector_count, leaves: is_tail }),
            };
            let callee = name.import(self.cursor.func, signature);
            self.scratch.imports.callees.extend(key.map(|key| (key, callee)));
            callee
        });
        (Callee::Direct(callee), signature, args)
    }

    /// Passes the address of the callee as one more integer argument.
    fn carry_target(&mut self, call: Call, outgoing: &mut Outgoing) -> Destination {
        let target = Some(self.value(call.callee));
        if let Some(&register) = self.abi.int_arguments().get(outgoing.seats.ints.len()) {
            outgoing.seats.ints.push(target);
            return Destination::Register(register);
        }
        outgoing.stack.push(target);
        Destination::Stack(8 * (outgoing.stack.len() as u32 - 1))
    }

    /// Puts the arguments in CLIF's order. Words reach the stack because all integer seats before them are taken.
    fn lay_out(&mut self, form: Form, mut outgoing: Outgoing, results: Option<&Plan>) -> (clif::SigRef, Arguments) {
        if !outgoing.stack.is_empty() {
            outgoing.seats.ints.resize(self.abi.int_arguments().len(), None);
            outgoing.seats.ints.extend(outgoing.stack);
        }
        let mut padding = None;
        let args: Arguments = outgoing
            .seats
            .all()
            .map(|arg| arg.unwrap_or_else(|| *padding.get_or_insert_with(|| self.word(0))))
            .collect();
        let signature = self.signature(form, |this| {
            let params = outgoing.seats.params(|arg| arg.map_or(types::I64, |arg| this.type_of(arg)));
            let results = results.iter().flat_map(|plan| &plan.results.units);
            (params, results.map(|unit| AbiParam::new(unit.received_type())).collect())
        });
        (signature, args)
    }

    /// Emits a call and gives its results. After one that can unwind to a landing pad, a new block is current.
    fn emit_call(&mut self, callee: Callee, signature: clif::SigRef, args: &[clif::Value], way: Way) -> Result<Values> {
        let Way::Unwinding(pad) = way else { return Ok(self.emit_plain_call(callee, signature, args)) };
        let (handler, next) = (self.handler(pad)?, self.successor());
        let dfg = self.dfg();
        let count = dfg.signatures[signature].returns.len();
        let results = (0..count)
            .map(|index| dfg.append_block_param(next, dfg.signatures[signature].returns[index].value_type))
            .collect();
        let normal = dfg.block_call(next, &(0..count as u32).map(BlockArg::TryCallRet).collect::<SmallVec<[_; 4]>>());
        let table = dfg.exception_tables.push(ExceptionTableData::new(signature, normal, [handler]));
        match callee {
            Callee::Direct(callee) => self.ins().try_call(callee, args, table),
            Callee::Indirect(callee) => self.ins().try_call_indirect(callee, args, table),
        };
        self.switch_to(next);
        Ok(results)
    }

    pub(super) fn emit_plain_call(&mut self, callee: Callee, signature: clif::SigRef, args: &[clif::Value]) -> Values {
        let call = match callee {
            Callee::Direct(callee) => self.ins().call(callee, args),
            Callee::Indirect(callee) => self.ins().call_indirect(signature, callee, args),
        };
        self.stretch += 1;
        self.dfg().inst_results(call).into()
    }

    /// Makes a call that Cranelift cannot, by way of a routine and an image of its arguments.
    fn call_through_image(
        &mut self,
        call: Call,
        plan: &Arc<Plan>,
        demoted: Option<Address>,
        way: Way,
    ) -> Result<Values> {
        let size = (plan.params.image_end() + plan.padded_stack_size()).max(plan.results.image_end());
        let image = self.frame.shared_temporary(size)?;
        let memory = Memory { image, stack: image.plus(plan.params.image_end()) };
        for (index, units) in by_value(&plan.params.units) {
            let pieces = self.argument(call, index, demoted)?;
            self.send(units, &pieces, |this, unit, contents| this.write_unit(unit, contents, memory.of(unit)));
        }
        self.write_copies(call, plan, memory.stack);
        let symbol = if way == Way::Preserving { None } else { self.callee_symbol(call) };
        if symbol.is_none() {
            let target = self.value(call.callee);
            self.write(target, image);
        }
        let routine = if way == Way::Preserving {
            self.preserving_routine(call, plan)
        } else {
            let signature = self.word_signature(1);
            self.extras
                .names
                .routine(Routine::Call { symbol, plan: Arc::clone(plan) })
                .import(self.cursor.func, signature)
        };
        let (signature, pointer) = (self.dfg().ext_funcs[routine].signature, self.pointer(image));
        self.emit_call(Callee::Direct(routine), signature, &[pointer], way)?;
        Ok(self.receive(&plan.results.units, |this, unit| this.read_unit(unit, memory.of(unit))))
    }

    fn write_copies(&mut self, call: Call, plan: &Plan, stack: Address) {
        for copy in &plan.copies {
            let source = self.address(self.body[call.args][copy.value as usize]);
            self.copy("memcpy", stack.plus(copy.offset), source, copy.size.into());
        }
    }
}
