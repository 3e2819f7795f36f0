//! Calls that replace the caller's frame: `musttail`, and the `tail` calls that LLVM would turn into jumps.

use cranelift_codegen::ir::types;
use hotlink_ir::{Block, Call, CallConv, Error, FunctionFlags, Op, Result, Type, Value};

use super::Translator;
use super::entry::STACK_ARGUMENTS;
use super::values::Address;
use crate::abi::Plan;

impl Translator<'_> {
    /// Whether a call marked `tail` can be a jump, as LLVM would make it, if the function returns its result.
    /// Programs come to rely on that, so it does not depend on the effort. The mark says that the frame is not used.
    pub(super) fn may_become_jump(&self, call: Call, plan: &Plan) -> bool {
        let (own, callee) = (&self.types[self.function.signature], &self.types[call.signature]);
        let is_guaranteed = own.convention == CallConv::TAIL && callee.convention == own.convention;
        let is_cheap = !self.function.attributes.flags.contains(FunctionFlags::OPT_NONE) && plan.stack_size == 0;
        let is_simple = |plan: &Plan| !plan.is_demoted && !plan.results.is_special && !plan.needs_entry_routine();
        (is_cheap || is_guaranteed && plan.stack_size <= self.plan.stack_size)
            && (own.result == callee.result || own.result.ty == Type::Void)
            && self.plan.returned_pointer.is_none()
            && is_simple(&self.plan)
            && is_simple(plan)
    }

    /// Whether all that follows an instruction is a return of its result, or of nothing.
    pub(super) fn returns(&mut self, block: Block, value: Value, rest: &[Value]) -> bool {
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
    pub(super) fn tail_call(&mut self, call: Call, plan: &Plan, is_demanded: bool) -> Result<()> {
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
        let size = plan.stack_size - plan.spare_stack;
        let staging = if size > 0 { self.frame.shared_temporary(size)? } else { STACK_ARGUMENTS };
        let mut outgoing = self.arguments(call, plan, demoted, Some(staging))?;
        self.copy("memcpy", STACK_ARGUMENTS, staging, size.into());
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
}
