//! The caller's side of the ABI: calls, invokes and tail calls.

use std::sync::Arc;

use cranelift_codegen::ir::{self as clif, AbiParam, BlockArg, ExceptionTableData, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use hotlink_ir::{Block, Call, Error, Flags, FunctionFlags, Op, Result, SignatureId, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::entry::{STACK_ARGUMENTS, Seats};
use super::passing::{Memory, by_value};
use super::values::{Address, Held};
use super::{Flow, Translator, Values};
use crate::abi::{Place, Plan};
use crate::names::Name;
use crate::routines::{Destination, Routine};

type Arguments = SmallVec<[clif::Value; 16]>;

/// What the function has imported so far. Cranelift works out the ABI of each signature that is imported.
#[derive(Default)]
pub(super) struct Imports {
    plans: FxHashMap<SignatureId, Arc<Plan>>,
    signatures: FxHashMap<Form, clif::SigRef>,
    /// By the index of the callee's symbol.
    callees: FxHashMap<(u32, clif::SigRef), clif::FuncRef>,
    machine_code: FxHashMap<Box<[u8]>, Name>,
}

impl Imports {
    pub(super) fn clear(&mut self) {
        self.plans.clear();
        self.signatures.clear();
        self.callees.clear();
        self.machine_code.clear();
    }
}

/// All that decides a CLIF signature.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    /// This many words in, and one out.
    Words(usize),
    Native {
        signature: SignatureId,
        carries_target: bool,
        is_tail: bool,
    },
}

#[derive(Clone, Copy)]
enum Callee {
    Direct(clif::FuncRef),
    Indirect(clif::Value),
}

/// A call's arguments, as Cranelift is given them.
#[derive(Default)]
struct Outgoing {
    seats: Seats<Option<clif::Value>>,
    /// A word for each 8 bytes of stack arguments, but for padding.
    stack: SmallVec<[Option<clif::Value>; 8]>,
}

impl Translator<'_> {
    fn plan_of(&mut self, signature: SignatureId) -> Result<Arc<Plan>> {
        if signature == self.function.signature {
            return Ok(Arc::clone(&self.plan));
        }
        if let Some(plan) = self.scratch.imports.plans.get(&signature) {
            return Ok(Arc::clone(plan));
        }
        let plan = Arc::new(self.abi.plan(self.types, &self.types[signature])?);
        self.scratch.imports.plans.insert(signature, Arc::clone(&plan));
        Ok(plan)
    }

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
        self.ordinary_call(value, call, &plan, None)?;
        Ok(Flow::Next)
    }

    /// Translates the call of an `invoke`, and goes on where it returns normally.
    pub(super) fn invoke(&mut self, value: Value, call: Call, unwind: Block) -> Result<()> {
        let plan = self.plan_of(call.signature)?;
        self.ordinary_call(value, call, &plan, Some(unwind))
    }

    fn ordinary_call(&mut self, value: Value, call: Call, plan: &Arc<Plan>, unwind: Option<Block>) -> Result<()> {
        let (ty, flags) = (self.body.ty(value), self.body[value].flags);
        self.extras.returns_twice |= flags.contains(Flags::RETURNS_TWICE);
        if flags.contains(Flags::COLD) {
            self.mark_cold();
        }
        let demoted = plan.is_demoted.then(|| self.frame.allocate(self.types.size_of(ty), self.types.align_of(ty)));
        let demoted = demoted.transpose()?;
        let mut pieces = if plan.is_plain_call() {
            let outgoing = self.arguments(call, plan, demoted, None)?;
            let (callee, signature, args) = self.target(call, plan, outgoing, false);
            let mut results = self.emit_call(callee, signature, &args, unwind)?.into_iter();
            self.receive(&plan.results.units, |this, unit| {
                results.next().map(|it| this.unpack(unit, it)).unwrap_or_default()
            })
        } else {
            self.call_through_image(call, plan, demoted, unwind)?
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
    fn arguments(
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
    fn target(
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

    fn signature(
        &mut self,
        form: Form,
        describe: impl FnOnce(&Self) -> (Vec<AbiParam>, Vec<AbiParam>),
    ) -> clif::SigRef {
        if let Some(&signature) = self.scratch.imports.signatures.get(&form) {
            return signature;
        }
        let (params, returns) = describe(self);
        let signature =
            self.cursor.func.import_signature(clif::Signature { params, returns, call_conv: CallConv::SystemV });
        self.scratch.imports.signatures.insert(form, signature);
        signature
    }

    fn word_signature(&mut self, count: usize) -> clif::SigRef {
        let word = AbiParam::new(types::I64);
        self.signature(Form::Words(count), |_| (vec![word; count], vec![word]))
    }

    /// Emits a call and gives its results. After one that can unwind to a landing pad, a new block is current.
    fn emit_call(
        &mut self,
        callee: Callee,
        signature: clif::SigRef,
        args: &[clif::Value],
        unwind: Option<Block>,
    ) -> Result<Values> {
        let Some(pad) = unwind else { return Ok(self.emit_plain_call(callee, signature, args)) };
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

    fn emit_plain_call(&mut self, callee: Callee, signature: clif::SigRef, args: &[clif::Value]) -> Values {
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
        unwind: Option<Block>,
    ) -> Result<Values> {
        let size = (plan.params.image_end() + plan.padded_stack_size()).max(plan.results.image_end());
        let image = self.frame.shared_temporary(size)?;
        let memory = Memory { image, stack: image.plus(plan.params.image_end()) };
        for (index, units) in by_value(&plan.params.units) {
            let pieces = self.argument(call, index, demoted)?;
            self.send(units, &pieces, |this, unit, contents| this.write_unit(unit, contents, memory.of(unit)));
        }
        self.write_copies(call, plan, memory.stack);
        let symbol = self.callee_symbol(call);
        if symbol.is_none() {
            let target = self.value(call.callee);
            self.write(target, image);
        }
        let routine = self.extras.names.routine(Routine::Call { symbol, plan: Arc::clone(plan) });
        let (signature, pointer) = (self.word_signature(1), self.pointer(image));
        let callee = Callee::Direct(routine.import(self.cursor.func, signature));
        self.emit_call(callee, signature, &[pointer], unwind)?;
        Ok(self.receive(&plan.results.units, |this, unit| this.read_unit(unit, memory.of(unit))))
    }

    fn write_copies(&mut self, call: Call, plan: &Plan, stack: Address) {
        for copy in &plan.copies {
            let source = self.address(self.body[call.args][copy.value as usize]);
            self.copy("memcpy", stack.plus(copy.offset), source, copy.size.into());
        }
    }

    /// Whether a call marked `tail` can be a jump, as LLVM would make it, if the function returns its result.
    /// Programs come to rely on that, so it does not depend on the effort. The mark says that the frame is not used.
    fn may_become_jump(&self, call: Call, plan: &Plan) -> bool {
        let (own, callee) = (&self.types[self.function.signature], &self.types[call.signature]);
        let is_guaranteed = own.convention == hotlink_ir::CallConv::TAIL && callee.convention == own.convention;
        let is_cheap = !self.function.attributes.flags.contains(FunctionFlags::OPT_NONE) && plan.stack_size == 0;
        let is_simple = |plan: &Plan| !plan.is_demoted && !plan.results.is_special && !plan.needs_entry_routine();
        (is_cheap || is_guaranteed && plan.stack_size <= self.plan.stack_size)
            && (own.result == callee.result || own.result.ty == Type::Void)
            && self.plan.returned_pointer.is_none()
            && is_simple(&self.plan)
            && is_simple(plan)
    }

    /// Whether all that follows an instruction is a return of its result, or of nothing.
    fn returns(&mut self, block: Block, value: Value, rest: &[Value]) -> bool {
        let body = self.body;
        let &[terminator] = rest else { return false };
        let (phis, terminator) = match body.op(terminator) {
            Op::Br(next) => (body.phis(next), body[next][body.phis(next).len()]),
            _ => (&[][..], terminator),
        };
        let Op::Ret(result) = body.op(terminator) else { return false };
        self.scratch.graph.choose_inputs(block);
        result.is_none_or(|result| value == if phis == [result] { self.scratch.graph.input(result) } else { result })
    }

    /// Replaces the function's frame by the callee's. Stack arguments take the place of the function's own.
    fn tail_call(&mut self, call: Call, plan: &Plan, is_demanded: bool) -> Result<()> {
        if plan.stack_size > self.plan.stack_size {
            return Err(Error::unsupported("a `musttail` call with more stack arguments than its caller has"));
        }
        if self.extras.entry.is_some() || plan.params.is_special {
            return Err(Error::unsupported(
                "`musttail` with `nest`, a vector over 128 bits or a preserving convention",
            ));
        }
        let demoted = self.result_pointer.filter(|_| plan.is_demoted);
        let demoted = demoted.map(|slot| Address::of(self.read(types::I64, slot)));
        // A `byval` argument may be one of the function's own, so they are all read before any is overwritten.
        let staging = (plan.stack_size > 0).then(|| self.frame.shared_temporary(plan.stack_size)).transpose()?;
        let mut outgoing = self.arguments(call, plan, demoted, staging)?;
        if let Some(staging) = staging {
            self.copy("memcpy", STACK_ARGUMENTS, staging, plan.stack_size.into());
        }
        if let Some(area) = self.register_save_area.filter(|_| is_demanded) {
            // A variadic function hands on its unnamed arguments.
            for (seat, ty, offset) in self.variadic_registers() {
                outgoing.seats.set(seat, Some(self.read(ty, area.plus(offset))));
            }
        }
        let (callee, signature, args) = self.target(call, plan, outgoing, true);
        self.emit_plain_call(callee, signature, &args);
        Ok(())
    }

    /// An integer or pointer operand, extended to a word.
    pub(super) fn word_argument(&mut self, value: Value) -> clif::Value {
        let value = self.value(value);
        self.resize(value, types::I64, false)
    }

    /// Calls a routine that takes words, and gives the word that it may return.
    pub(super) fn call_with_words(&mut self, name: Name, args: &[clif::Value]) -> Values {
        let signature = self.word_signature(args.len());
        let callee = name.import(self.cursor.func, signature);
        self.emit_plain_call(Callee::Direct(callee), signature, args)
    }

    /// Calls a library function that takes words.
    pub(super) fn call_library(&mut self, name: &'static str, args: &[clif::Value]) {
        let (symbol, signature) =
            (self.extras.names.symbol(crate::Symbol::Library(name)), self.word_signature(args.len()));
        let callee = self.scratch.imports.callees.entry((symbol, signature));
        let callee = *callee.or_insert_with(|| Name::Slot(symbol).import(self.cursor.func, signature));
        self.emit_plain_call(Callee::Direct(callee), signature, args);
    }

    /// Calls the machine code that inline assembly spells out.
    pub(super) fn machine_code(&mut self, text: &[u8], args: &[Value], result: Type) -> Result<Held> {
        let name = match self.scratch.imports.machine_code.get(text) {
            Some(&name) => name,
            None => {
                let bytes =
                    hotlink_ir::subset::machine_code(text).ok_or_else(|| Error::unsupported("this inline assembly"))?;
                let name = self.extras.names.routine(Routine::Code(bytes.into()));
                self.scratch.imports.machine_code.insert(text.into(), name);
                name
            }
        };
        let args: Arguments = args.iter().map(|&arg| self.word_argument(arg)).collect();
        let word = self.call_with_words(name, &args);
        Ok(if result == Type::Void { Held::Nothing } else { word[0].into() })
    }
}
