//! The callee's side of the ABI: parameters, variadic arguments and returning.
//!
//! The CLIF signature lists only registers. Stack arguments are read through the frame pointer.

use std::sync::Arc;

use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentPurpose, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use hotlink_ir::{Architecture, Error, Result, Value};
use smallvec::SmallVec;

use super::passing::{Memory, by_value};
use super::values::{Address, Base, Held};
use super::{Flow, Translator, Values};
use crate::abi::{Abi, Place, Plan, Seat};
use crate::routines::{Routine, entry_image_depth};
use crate::unwind::FRAME_RECORD_SIZE;

/// The start of the function's own stack arguments.
pub(super) const STACK_ARGUMENTS: Address = Address { base: Base::FramePointer, offset: FRAME_RECORD_SIZE as i32 };

/// One item for each argument register that Cranelift knows of, by [`Seat`].
#[derive(Default)]
pub(super) struct Seats<T> {
    pub(super) ints: SmallVec<[T; 8]>,
    pub(super) vectors: SmallVec<[T; 8]>,
    pub(super) result_pointer: Option<T>,
}

impl<T: Copy> Seats<T> {
    pub(super) fn set(&mut self, seat: Seat, item: T) {
        let (list, index) = match seat {
            Seat::Int(index) => (&mut self.ints, index),
            Seat::Vector(index) => (&mut self.vectors, index),
            Seat::ResultPointer => return self.result_pointer = Some(item),
            Seat::Unreachable => return,
        };
        // Only integer seats are skipped, and any integer can stand in one.
        list.resize(list.len().max(usize::from(index) + 1), item);
        list[usize::from(index)] = item;
    }

    /// The position of a seat in [`Seats::all`].
    fn position(&self, seat: Seat) -> usize {
        match seat {
            Seat::Int(index) => index.into(),
            Seat::Vector(index) => self.ints.len() + usize::from(index),
            _ => self.ints.len() + self.vectors.len(),
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = T> {
        self.ints.iter().chain(&self.vectors).chain(&self.result_pointer).copied()
    }

    /// The parameters of a CLIF signature with these seats.
    pub(super) fn params(&self, type_of: impl Fn(T) -> clif::Type) -> Vec<AbiParam> {
        let mut params: Vec<_> = self.all().map(|item| AbiParam::new(type_of(item))).collect();
        if let (Some(_), Some(last)) = (self.result_pointer, params.last_mut()) {
            last.purpose = ArgumentPurpose::StructReturn;
        }
        params
    }
}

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

    /// Each argument register that the named parameters leave free: its seat, type and offset in the save area.
    pub(super) fn variadic_registers(&self) -> impl Iterator<Item = (Seat, clif::Type, u32)> + use<> {
        let ints = self.abi.int_arguments().len() as u8;
        let free_ints = (self.plan.params.ints..ints).map(|index| (Seat::Int(index), types::I64, 8 * u32::from(index)));
        let free_vectors = (self.plan.params.vectors..Abi::VECTOR_ARGUMENTS)
            .map(move |index| (Seat::Vector(index), types::I8X16, 8 * u32::from(ints) + 16 * u32::from(index)));
        free_ints.chain(free_vectors)
    }

    fn save_registers(&mut self, seats: &Seats<clif::Type>, registers: &[clif::Value]) -> Result<()> {
        let area = self.frame.temporary(8 * seats.ints.len() as u32 + 16 * seats.vectors.len() as u32)?;
        for (seat, _, offset) in self.variadic_registers() {
            self.write(registers[seats.position(seat)], area.plus(offset));
        }
        self.register_save_area = Some(area);
        Ok(())
    }

    /// Fills a `va_list`.
    pub(super) fn va_start(&mut self, list: Value) -> Result<Held> {
        let area =
            self.register_save_area.ok_or_else(|| Error::invalid("`llvm.va_start` needs a variadic function"))?;
        let overflow = STACK_ARGUMENTS.plus(self.plan.stack_size);
        let (ints, vectors) = (8 * i32::from(self.plan.params.ints), 16 * i32::from(self.plan.params.vectors));
        let (pointers, offsets): (&[_], _) = match self.abi.architecture {
            // gp_offset, fp_offset, overflow_arg_area, reg_save_area
            Architecture::X86_64 => (&[(8, overflow), (16, area)], [(0, ints), (4, 48 + vectors)]),
            // __stack, __gr_top, __vr_top, __gr_offs, __vr_offs
            Architecture::Aarch64 => {
                (&[(0, overflow), (8, area.plus(64)), (16, area.plus(192))], [(24, ints - 64), (28, vectors - 128)])
            }
        };
        let list = self.address(list);
        for &(field, address) in pointers {
            let pointer = self.pointer(address);
            self.write(pointer, list.plus(field));
        }
        for (field, offset) in offsets {
            let offset = self.ins().iconst(types::I32, i64::from(offset));
            self.write(offset, list.plus(field));
        }
        Ok(Held::Nothing)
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
