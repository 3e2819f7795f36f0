//! Atomic updates and fences. Cranelift's are all sequentially consistent, so weaker ones are plain where they can be.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData, types};
use hotlink_ir::{Architecture, Flags, Ordering, Result, RmwOp, Type, Value};

use super::Translator;
use super::values::Held;
use crate::pieces::clif_type;

impl Translator<'_> {
    /// Whether an ordinary access has this ordering anyway.
    pub(super) fn is_implied(&self, ordering: Ordering) -> bool {
        ordering <= Ordering::Monotonic || self.abi.architecture == Architecture::X86_64 && ordering < Ordering::SeqCst
    }

    pub(super) fn atomic_access(&mut self) -> MemFlagsData {
        let flags = self.access(false);
        self.dfg().mem_flags[flags]
    }

    pub(super) fn atomic_rmw(&mut self, op: RmwOp, address: Value, value: Value) -> Result<Held> {
        let value = if op >= RmwOp::UMax { self.compared_operand(value)? } else { self.value(value) };
        let op = match op {
            RmwOp::Add => AtomicRmwOp::Add,
            RmwOp::Sub => AtomicRmwOp::Sub,
            RmwOp::And => AtomicRmwOp::And,
            RmwOp::Nand => AtomicRmwOp::Nand,
            RmwOp::Or => AtomicRmwOp::Or,
            RmwOp::Xor => AtomicRmwOp::Xor,
            RmwOp::Max => AtomicRmwOp::Smax,
            RmwOp::Min => AtomicRmwOp::Smin,
            RmwOp::UMax => AtomicRmwOp::Umax,
            RmwOp::UMin => AtomicRmwOp::Umin,
            _ => AtomicRmwOp::Xchg,
        };
        let (ty, address) = (self.type_of(value), self.value(address));
        let flags = self.atomic_access();
        Ok(self.ins().atomic_rmw(ty, flags, op, address, value).into())
    }

    /// An operand that an atomic operation compares with memory. Cranelift's loops for aarch64 can compare more bits of
    /// its register than its type has, and only a load is sure to clear those.
    fn compared_operand(&mut self, operand: Value) -> Result<clif::Value> {
        let (ty, value) = (clif_type(self.body.ty(operand)), self.value(operand));
        if self.abi.architecture != Architecture::Aarch64 || ty == types::I64 {
            return Ok(value);
        }
        let slot = self.frame.shared_temporary(ty.bytes())?;
        let may_fault = std::mem::take(&mut self.frame.may_fault);
        self.write(value, slot);
        let loaded = self.exactly(true, |this| this.read(ty, slot));
        self.frame.may_fault = may_fault;
        Ok(loaded)
    }

    pub(super) fn compare_exchange(&mut self, address: Value, expected: Value, new: Value, pair: Type) -> Result<Held> {
        let (address, expected, new) = (self.value(address), self.compared_operand(expected)?, self.value(new));
        let flags = self.atomic_access();
        let old = self.ins().atomic_cas(flags, address, expected, new);
        let exchanged = self.ins().icmp(IntCC::Equal, old, expected);
        Ok(self.hold(pair, &[old, exchanged]))
    }

    pub(super) fn fence(&mut self, ordering: Ordering, flags: Flags) -> Held {
        if flags.contains(Flags::SINGLE_THREAD) || self.is_implied(ordering) {
            self.ins().sequence_point();
        } else {
            self.ins().fence();
        }
        Held::Nothing
    }
}
