//! Addresses, loads, stores and atomics.

use cranelift_codegen::ir::{
    AtomicRmwOp, Endianness, GlobalValueData, InstructionData, MemFlagsData, Opcode, TrapCode,
};
use hotlink_ir::{Align, CastOp, Flags, Intrinsic, Op, Ordering, RmwOp, Type, Value};

use super::Lifter;

/// The accesses that are narrower than their value: how many bits, and whether a load extends the sign.
const NARROW: &[(Opcode, u32, bool)] = &[
    (Opcode::Uload8, 8, false),
    (Opcode::Sload8, 8, true),
    (Opcode::Istore8, 8, false),
    (Opcode::Uload16, 16, false),
    (Opcode::Sload16, 16, true),
    (Opcode::Istore16, 16, false),
    (Opcode::Uload32, 32, false),
    (Opcode::Sload32, 32, true),
    (Opcode::Istore32, 32, false),
];

fn update(op: AtomicRmwOp) -> RmwOp {
    match op {
        AtomicRmwOp::Add => RmwOp::Add,
        AtomicRmwOp::Sub => RmwOp::Sub,
        AtomicRmwOp::And => RmwOp::And,
        AtomicRmwOp::Nand => RmwOp::Nand,
        AtomicRmwOp::Or => RmwOp::Or,
        AtomicRmwOp::Xor => RmwOp::Xor,
        AtomicRmwOp::Xchg => RmwOp::Xchg,
        AtomicRmwOp::Umin => RmwOp::UMin,
        AtomicRmwOp::Umax => RmwOp::UMax,
        AtomicRmwOp::Smin => RmwOp::Min,
        AtomicRmwOp::Smax => RmwOp::Max,
    }
}

impl Lifter<'_> {
    /// The pointer that an instruction gives, if it is the address of a slot or a symbol.
    pub(super) fn address(&mut self, data: InstructionData) -> Option<Value> {
        let (base, offset) = match data {
            InstructionData::StackAddr { stack_slot, offset, .. } => (self.slots[stack_slot]?, offset.into()),
            InstructionData::FuncAddr { func_ref, .. } => (self.callee(func_ref)?, 0),
            InstructionData::UnaryGlobalValue { opcode, global_value } => {
                let GlobalValueData::Symbol { name, offset, .. } = &self.source.global_values[global_value] else {
                    return None;
                };
                let symbol = (self.names)(name)?;
                let address = self.builder.address(symbol);
                match (opcode, symbol.is_thread_local(), offset.bits()) {
                    (Opcode::SymbolValue, false, offset) => (address, offset),
                    (Opcode::TlsValue, true, 0) => {
                        (self.builder.intrinsic(Intrinsic::ThreadLocalAddress, &[address], Type::Ptr), 0)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(self.builder.offset(base, offset))
    }

    /// `address + offset`, as a pointer.
    pub(super) fn pointer(&mut self, address: Value, offset: i32) -> Option<Value> {
        let base = match (self.builder.ty(address), self.builder.body.op(address)) {
            (Type::I64, Op::Cast(CastOp::PtrToInt, pointer)) => pointer,
            (Type::I64, _) => self.builder.cast(CastOp::IntToPtr, address, Type::Ptr),
            _ => return None,
        };
        Some(self.builder.offset(base, offset.into()))
    }

    /// An instruction that has memory flags, which `bitcast` has too.
    pub(super) fn access(
        &mut self,
        data: InstructionData,
        how: MemFlagsData,
        args: &[Value],
        ty: Type,
    ) -> Option<Value> {
        if how.explicit_endianness() == Some(Endianness::Big) {
            return None;
        }
        let flags = match (data.opcode(), how.trap_code()) {
            (Opcode::Bitcast, _) => return Some(self.builder.cast(CastOp::Bitcast, *args.first()?, ty)),
            (_, None) => Flags::empty(),
            (_, Some(TrapCode::HEAP_OUT_OF_BOUNDS)) => Flags::TRAPS | Flags::VOLATILE,
            _ => return None,
        };
        let narrow =
            NARROW.iter().find(|row| row.0 == data.opcode()).map(|&(_, bits, signed)| (Type::Int(bits), signed));
        let align = |ty: Type| if how.aligned() { Align::covering(ty.bits() / 8) } else { Align::ONE };
        match (data, args) {
            (InstructionData::Load { opcode, offset, .. }, &[address]) => {
                let (stored, signed) = narrow.or((opcode == Opcode::Load).then_some((ty, false)))?;
                let address = self.pointer(address, offset.into())?;
                let load = Op::Load { address, align: align(stored), ordering: None };
                let value = self.builder.push_with(load, stored, flags);
                Some(self.builder.resize(value, ty, signed))
            }
            (InstructionData::Store { offset, .. }, &[value, address]) => {
                let stored = narrow.map_or(self.builder.ty(value), |(stored, _)| stored);
                let (value, address) =
                    (self.builder.resize(value, stored, false), self.pointer(address, offset.into())?);
                let store = Op::Store { address, value, align: align(stored), ordering: None };
                Some(self.builder.push_with(store, Type::Void, flags))
            }
            _ => self.atomic(data, flags, args, ty),
        }
    }

    fn atomic(&mut self, data: InstructionData, flags: Flags, args: &[Value], ty: Type) -> Option<Value> {
        let (address, word) = match (data.opcode(), args) {
            (Opcode::AtomicStore, &[value, address]) => (address, self.builder.ty(value)),
            _ => (*args.first()?, ty),
        };
        let Type::Int(bits @ ..=64) = word else { return None };
        let (address, align, ordering) = (self.pointer(address, 0)?, Align::covering(bits / 8), Ordering::SeqCst);
        let op = match (data, args) {
            (InstructionData::LoadNoOffset { .. }, _) => Op::Load { address, align, ordering: Some(ordering) },
            (InstructionData::StoreNoOffset { .. }, &[value, _]) => {
                Op::Store { address, value, align, ordering: Some(ordering) }
            }
            (InstructionData::AtomicRmw { op, .. }, &[_, value]) => {
                Op::AtomicRmw { op: update(op), address, value, align, ordering }
            }
            (InstructionData::AtomicCas { .. }, &[_, expected, new]) => {
                let pair = self.with_flag(ty)?;
                let pair = self.builder.push_with(Op::CmpXchg { address, expected, new, align, ordering }, pair, flags);
                return self.builder.extract_value(pair, &[0]).ok();
            }
            _ => return None,
        };
        Some(self.builder.push_with(op, ty, flags))
    }
}
