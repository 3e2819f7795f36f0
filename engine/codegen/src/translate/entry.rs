//! The callee's side of the ABI: parameters and returning.
//!
//! The CLIF signature lists only registers. Stack arguments are read through the frame pointer.

use std::sync::Arc;

use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use hotlink_ir::{Result, Value};
use smallvec::SmallVec;

use super::passing::{Memory, Seats, by_value};
use super::values::{Address, Base, Held};
use super::{Flow, Translator, Values};
use crate::abi::{Abi, Place, Plan};
use crate::routines::{Routine, entry_image_depth};
use crate::unwind::FRAME_RECORD_SIZE;

/// The start of the function's own stack arguments.
pub(super) const STACK_ARGUMENTS: Address = Address { base: Base::FramePointer, offset: FRAME_RECORD_SIZE as i32 };

impl Translator<'_> {
    /// Declares the function's signature, and defines its parameters.
    pub(super) fn enter(&mut self) -> Result<()> {
        let (plan, is_variadic) = (Arc::clone(&self.plan), self.types[self.function.signature].fixed.is_some());
        let has_routine = plan.needs_entry_routine();
        self.extras.entry = has_routine.then(|| Arc::clone(&plan));
        let seats = self.declare_signature(&plan, is_variadic);
        let registers: SmallVec<[_; 16]> =
            seats.all().map(|ty| self.cursor.func.dfg.append_block_param(self.block, ty)).collect();
        let image = Address { base: Base::FramePointer, offset: -(entry_image_depth(&plan) as i32) };
        let memory = Memory { image, stack: STACK_ARGUMENTS };

        let params = &self.types[self.function.signature].params;
        for index in (0..params.len()).filter(|&index| self.types.store_size(params[index].ty) == 0) {
            self.define(Value::param(index), Held::Pieces(0));
        }
        for (index, units) in by_value(&plan.params.units) {
            let pieces = self.receive(units, |this, unit| match unit.place {
                Place::Register { seat, .. } if !has_routine => this.unpack(unit, registers[seats.position(seat)]),
                _ => this.read_unit(unit, memory.of(unit)),
            });
            if index == params.len() || plan.returned_pointer == Some(index as u32) {
                // In the frame, it takes no register meanwhile, and it survives `longjmp`.
                let slot = self.frame.temporary(8)?;
                self.write(pieces[0], slot);
                self.result_pointer = Some(slot);
            }
            if let Some(param) = params.get(index) {
                let held = self.hold(param.ty, &pieces);
                self.define(Value::param(index), held);
            }
        }
        self.receive_copies(&plan);
        if is_variadic { self.save_registers(&seats, &registers) } else { Ok(()) }
    }

    fn declare_signature(&mut self, plan: &Plan, is_variadic: bool) -> Seats<clif::Type> {
        let mut seats = Seats::default();
        if is_variadic {
            seats.ints.resize(self.abi.int_arguments().len(), types::I64);
            seats.vectors.resize(Abi::VECTOR_ARGUMENTS.into(), types::I8X16);
        }
        for unit in plan.params.units.iter().filter(|_| !plan.needs_entry_routine()) {
            if let Place::Register { seat, .. } = unit.place {
                seats.set(seat, unit.received_type());
            }
        }
        let results = plan.results.units.iter().filter(|_| !plan.results.is_special).map(|unit| unit.sent_type());
        let returns = results.chain(plan.returned_pointer.map(|_| types::I64)).map(AbiParam::new).collect();
        self.cursor.func.signature =
            clif::Signature { params: seats.params(|ty| ty), returns, call_conv: CallConv::SystemV };
        seats
    }

    /// Defines the `byval` parameters, which are used where the caller put them.
    fn receive_copies(&mut self, plan: &Plan) {
        for copy in &plan.copies {
            let address = STACK_ARGUMENTS.plus(copy.offset);
            self.define(Value::param(copy.value as usize), Held::Address(address, self.block));
        }
    }

    pub(super) fn ret(&mut self, result: Option<Value>) -> Result<Flow> {
        let plan = Arc::clone(&self.plan);
        let pieces = result.map(|result| self.pieces(result)).transpose()?.unwrap_or_default();
        if plan.results.is_special {
            let image = self.frame.shared_temporary(plan.results.image_end())?;
            let memory = Memory { image, stack: image };
            self.send(&plan.results.units, &pieces, |this, unit, contents| {
                this.write_unit(unit, contents, memory.of(unit))
            });
            let (routine, image) = (self.extras.names.routine(Routine::Return(plan)), self.pointer(image));
            self.call_with_words(routine, &[image]);
            return Ok(self.left());
        }
        let mut registers = Values::new();
        self.send(&plan.results.units, &pieces, |this, unit, contents| registers.push(this.pack(unit, contents)));
        if let Some(slot) = self.result_pointer {
            let pointer = self.read(types::I64, slot);
            if let (Some(result), true) = (result, plan.is_demoted) {
                self.write_pieces(self.body.ty(result), &pieces, Address::of(pointer))?;
            }
            registers.extend(plan.returned_pointer.map(|_| pointer));
        }
        self.ins().return_(&registers);
        Ok(Flow::End)
    }

    /// Ends a block after the call of a routine that leaves. A trap would make Cranelift take the block for cold, so
    /// it ends with a return that is never reached.
    pub(super) fn left(&mut self) -> Flow {
        let returns: SmallVec<[_; 4]> = self.cursor.func.signature.returns.iter().map(|it| it.value_type).collect();
        let zeros: Values = returns.into_iter().map(|ty| self.number(ty, 0)).collect();
        self.ins().return_(&zeros);
        Flow::End
    }
}
