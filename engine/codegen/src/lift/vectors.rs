//! The instructions that make, take apart or rearrange the lanes of a vector.

use cranelift_codegen::ir::{InstructionData, Opcode};
use hotlink_ir::{CastOp, IntPredicate, Type, Value};

use super::Lifter;

impl Lifter<'_> {
    pub(super) fn on_lanes(&mut self, data: InstructionData, args: &[Value], ty: Type) -> Option<Value> {
        let (dfg, builder) = (&self.source.dfg, &mut self.builder);
        match (data.opcode(), data, args) {
            (Opcode::Vconst, InstructionData::UnaryConst { constant_handle, .. }, _) => {
                builder.data(ty, dfg.constants.get(constant_handle).as_slice()).ok()
            }
            (Opcode::Extractlane, InstructionData::BinaryImm8 { imm, .. }, &[vector]) => {
                let lane = builder.bits(Type::I32, imm.into());
                Some(builder.extract_element(vector, lane))
            }
            (Opcode::Insertlane, InstructionData::TernaryImm8 { imm, .. }, &[vector, element]) => {
                let lane = builder.bits(Type::I32, imm.into());
                Some(builder.insert_element(vector, element, lane))
            }
            (_, InstructionData::Shuffle { imm, .. }, &[first, second]) => {
                let mask: Vec<u32> = dfg.immediates.get(imm)?.iter().map(|&lane| lane.into()).collect();
                builder.shuffle(first, second, &mask).ok()
            }
            (Opcode::Splat, _, &[element]) => self.splat(element, ty),
            (Opcode::SwidenLow, _, &[vector]) => self.widen(CastOp::SExt, vector, 0, ty),
            (Opcode::SwidenHigh, _, &[vector]) => self.widen(CastOp::SExt, vector, 1, ty),
            (Opcode::UwidenLow, _, &[vector]) => self.widen(CastOp::ZExt, vector, 0, ty),
            (Opcode::UwidenHigh, _, &[vector]) => self.widen(CastOp::ZExt, vector, 1, ty),
            (Opcode::VhighBits, _, &[vector]) => {
                self.lanes_that_are(IntPredicate::Slt, vector).map(|bits| self.builder.resize(bits, ty, false))
            }
            (Opcode::VanyTrue, _, &[vector]) => {
                self.lanes_that_are(IntPredicate::Ne, vector).map(|it| self.builder.icmp_with(IntPredicate::Ne, it, 0))
            }
            (Opcode::VallTrue, _, &[vector]) => {
                self.lanes_that_are(IntPredicate::Eq, vector).map(|it| self.builder.icmp_with(IntPredicate::Eq, it, 0))
            }
            _ => None,
        }
    }

    pub(super) fn splat(&mut self, element: Value, ty: Type) -> Option<Value> {
        let (empty, first) = (self.builder.poison(ty), self.builder.bits(Type::I32, 0));
        let vector = self.builder.insert_element(empty, element, first);
        self.builder.shuffle(vector, empty, &vec![0; ty.lanes()? as usize]).ok()
    }

    /// Extends the lanes of the lower half, 0, or of the upper, 1.
    fn widen(&mut self, extend: CastOp, vector: Value, half: u32, to: Type) -> Option<Value> {
        let count = to.lanes()?;
        let mask: Vec<u32> = (half * count..).take(count as usize).collect();
        let lanes = self.builder.shuffle(vector, vector, &mask).ok()?;
        Some(self.builder.cast(extend, lanes, to))
    }

    /// One bit for each lane of integers: how it compares with zero.
    fn lanes_that_are(&mut self, predicate: IntPredicate, vector: Value) -> Option<Value> {
        let count = self.builder.ty(vector).lanes()?;
        let mask = self.builder.icmp_with(predicate, vector, 0);
        Some(self.builder.cast(CastOp::Bitcast, mask, Type::Int(count)))
    }
}
