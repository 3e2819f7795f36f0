//! Calls that seldom run, made so that the code around them need not know.
//!
//! Cranelift's register allocator does not weigh blocks by how often they run. One call on a slow path makes it keep a
//! whole hot loop's values on the stack, and save registers on entry that the fast path never needs. So such a call
//! goes through a routine that keeps every register, and the allocator is told that it clobbers none.

use std::sync::Arc;

use cranelift_codegen::ir::{self as clif, AbiParam, types};
use cranelift_codegen::isa::CallConv;
use hotlink_ir::{Block, Call, Flags, Op, Value};

use super::Translator;
use crate::Effort;
use crate::abi::Plan;
use crate::routines::Routine;

impl Translator<'_> {
    /// Whether a call in `block` should keep all registers. Nothing is live after one that leads nowhere.
    pub(super) fn is_cold_call(&self, block: Block, value: Value, plan: &Plan) -> bool {
        let body = self.body;
        let goes_on = body.terminator(block).is_some_and(|last| !matches!(body[last].op, Op::Unreachable | Op::Ret(_)));
        self.effort > Effort::Fast
            && body[value].flags.contains(Flags::ASIDE)
            && goes_on
            && !body[value].flags.intersects(Flags::RETURNS_TWICE | Flags::NO_RETURN)
            && plan.stack_size == 0
            && plan.is_plain_call()
    }

    /// The routine for all cold calls of one signature. It takes an image whose header holds the callee's address.
    pub(super) fn preserving_routine(&mut self, call: Call, plan: &Arc<Plan>) -> clif::FuncRef {
        if let Some(&routine) = self.scratch.imports.preserving.get(&call.signature) {
            return routine;
        }
        let name = self.extras.names.routine(Routine::PreservingCall(Arc::clone(plan)));
        let params = vec![AbiParam::new(types::I64)];
        let signature = clif::Signature { params, returns: Vec::new(), call_conv: CallConv::PreserveAll };
        let signature = self.cursor.func.import_signature(signature);
        let routine = name.import(self.cursor.func, signature);
        self.scratch.imports.preserving.insert(call.signature, routine);
        routine
    }

    /// Whether those routines must keep the vector registers too. Only the finished function can tell.
    pub(super) fn needs_vectors_preserved(&self) -> bool {
        let dfg = &self.cursor.func.dfg;
        !self.scratch.imports.preserving.is_empty() && dfg.values().any(|value| !dfg.value_type(value).is_int())
    }
}
