//! Lanes, shuffles, masks, and the vector operations that take Cranelift more than one instruction.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use hotlink_ir::subset::TargetOp;
use hotlink_ir::{Architecture, Constant, Error, IntPredicate, Op, Result, Type, Value};

use super::Translator;
use crate::pieces::clif_type;

impl Translator<'_> {
    fn lane_number(&self, index: Value) -> u8 {
        self.body.bits(index).unwrap_or(0) as u8
    }

    pub(super) fn extract_element(&mut self, vector: Value, index: Value) -> clif::Value {
        self.lane(vector, self.lane_number(index))
    }

    /// One lane of a vector, without going through the vector if it was just inserted.
    fn lane(&mut self, vector: Value, lane: u8) -> clif::Value {
        match self.body.op(vector) {
            Op::InsertElement { element, index, .. } if self.lane_number(index) == lane => self.value(element),
            Op::Const(Constant::Aggregate(lanes)) => self.value(self.body[lanes][usize::from(lane)]),
            _ => {
                let vector = self.value(vector);
                self.ins().extractlane(vector, lane)
            }
        }
    }

    pub(super) fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> clif::Value {
        let (vector, element, lane) = (self.value(vector), self.value(element), self.lane_number(index));
        self.ins().insertlane(vector, element, lane)
    }

    /// The lane that a shuffle's mask means by `index`; any lane for one that does not matter.
    fn shuffled_lane(&mut self, first: Value, second: Value, index: u32) -> clif::Value {
        let lanes = self.body.ty(first).lanes().unwrap_or(1);
        self.lane(if index < lanes { first } else { second }, (index % lanes) as u8)
    }

    /// The value in every lane of a vector that [is uniform](hotlink_ir::subset::is_uniform).
    pub(super) fn uniform_lane(&mut self, vector: Value) -> clif::Value {
        match self.body.op(vector) {
            Op::Shuffle { first, second, mask } => self.shuffled_lane(first, second, self.body[mask][0]),
            _ => self.lane(vector, 0),
        }
    }

    pub(super) fn shuffle(&mut self, first: Value, second: Value, mask: &[u32]) -> clif::Value {
        let ty = clif_type(self.body.ty(first));
        if mask.iter().all(|&index| index == mask[0]) && matches!(self.body.op(first), Op::InsertElement { .. }) {
            let lane = self.shuffled_lane(first, second, mask[0]);
            return self.ins().splat(ty, lane);
        }
        let (width, lanes) = (ty.lane_type().bytes(), ty.lane_count());
        let [first, second] = [(first, 0..lanes), (second, lanes..2 * lanes)].map(|(operand, range)| {
            mask.iter().any(|index| range.contains(index)).then(|| {
                let operand = self.value(operand);
                self.reinterpret(operand, types::I8X16)
            })
        });
        let Some(either) = first.or(second) else { return self.number(ty, 0) };
        let bytes: [u8; 16] = std::array::from_fn(|byte| {
            let position = byte as u32 / width;
            let source = Some(mask[position as usize]).filter(|&index| index < 2 * lanes).unwrap_or(position);
            (source * width + byte as u32 % width) as u8
        });
        let bytes = self.dfg().immediates.push(bytes.as_slice().into());
        let shuffled = self.ins().shuffle(either, second.unwrap_or(either), bytes);
        self.reinterpret(shuffled, ty)
    }

    /// A vector with one number in every lane.
    pub(super) fn splat_number(&mut self, ty: clif::Type, number: u64) -> clif::Value {
        self.number(ty, (0..ty.lane_count()).fold(0, |bits, _| bits << ty.lane_bits() | u128::from(number)))
    }

    /// For a mask that says which lanes are negative, the vector itself, whose high bits say the same.
    pub(super) fn sign_source(&self, mask: Value) -> Value {
        match self.body.op(mask) {
            Op::ICmp(IntPredicate::Slt, vector, zero) if self.is_zero_vector(zero) => vector,
            _ => mask,
        }
    }

    fn is_zero_vector(&self, value: Value) -> bool {
        match self.body.op(value) {
            Op::Const(Constant::Zero) => true,
            Op::Const(Constant::Aggregate(lanes)) => {
                self.body[lanes].iter().all(|&lane| self.body.bits(lane) == Some(0))
            }
            _ => false,
        }
    }

    /// A mask from a word with one bit for each lane.
    pub(super) fn mask_from_bits(&mut self, ty: clif::Type, bits: clif::Value) -> clif::Value {
        let mut lanes = self.number(ty, 0);
        for lane in 0..ty.lane_count() {
            let bit = self.bits_from(&[bits], lane);
            let bit = self.resize(bit, ty.lane_type(), false);
            lanes = self.ins().insertlane(lanes, bit, lane as u8);
        }
        self.mask_from_lanes(lanes)
    }

    /// A mask from the lowest bit of each lane.
    pub(super) fn mask_from_lanes(&mut self, vector: clif::Value) -> clif::Value {
        let one = self.splat_number(self.type_of(vector), 1);
        let low = self.ins().band(vector, one);
        self.ins().icmp(IntCC::Equal, low, one)
    }

    /// x86-64 has no multiplication of bytes, so the even and the odd ones are multiplied as 16-bit lanes.
    pub(super) fn multiply_bytes(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        let [a, b] = [a, b].map(|bytes| self.reinterpret(bytes, types::I16X8));
        let low_bytes = self.splat_number(types::I16X8, 0xff);
        let even = self.ins().imul(a, b);
        let (a_odd, b_odd) = (self.ins().ushr_imm_u(a, 8), self.ins().band_not(b, low_bytes));
        let odd = self.ins().imul(a_odd, b_odd);
        let even = self.ins().band(even, low_bytes);
        let product = self.ins().bor(even, odd);
        self.reinterpret(product, types::I8X16)
    }

    /// Counts the ones of each byte, and then adds neighbours until the lanes are wide enough.
    pub(super) fn count_lane_ones(&mut self, vector: clif::Value) -> clif::Value {
        let (ty, bytes) = (self.type_of(vector), self.reinterpret(vector, types::I8X16));
        let mut counts = self.ins().popcnt(bytes);
        for wider in [types::I16X8, types::I32X4, types::I64X2] {
            if wider.lane_bits() <= ty.lane_bits() {
                let (pairs, half) = (self.reinterpret(counts, wider), i64::from(wider.lane_bits() / 2));
                let raised = self.ins().ishl_imm_u(pairs, half);
                let sums = self.ins().iadd(pairs, raised);
                counts = self.ins().ushr_imm_u(sums, half);
            }
        }
        counts
    }

    pub(super) fn copy_lane_signs(&mut self, magnitudes: clif::Value, signs: clif::Value) -> clif::Value {
        let ty = self.type_of(signs);
        let sign_bits = self.splat_number(ty, 1 << (ty.lane_bits() - 1));
        self.ins().bitselect(sign_bits, signs, magnitudes)
    }

    pub(super) fn target_intrinsic(&mut self, name: &[u8], args: &[Value], result: Type) -> Result<clif::Value> {
        let unsupported = || Error::unsupported(format_args!("`{}` on this target", String::from_utf8_lossy(name)));
        let (Some((op, ..)), &[a, b]) = (TargetOp::named(name), args) else { return Err(unsupported()) };
        let (a, b) = (self.value(a), self.value(b));
        let is_x86 = self.abi.architecture == Architecture::X86_64;
        let value = match op {
            TargetOp::ShuffleBytes | TargetOp::MultiplyBytePairs | TargetOp::MultiplyFractions if !is_x86 => {
                return Err(unsupported());
            }
            TargetOp::MultiplyFractionsSaturating if is_x86 => return Err(unsupported()),
            // Cranelift takes the signed operand first.
            TargetOp::MultiplyBytePairs => self.ins().x86_pmaddubsw(b, a),
            TargetOp::MultiplyFractions => self.ins().x86_pmulhrsw(a, b),
            TargetOp::MultiplyFractionsSaturating => self.ins().sqmul_round_sat(a, b),
            TargetOp::AddPairs => self.ins().iadd_pairwise(a, b),
            TargetOp::ShuffleBytes => self.ins().x86_pshufb(a, b),
            TargetOp::LookUpBytes => self.ins().swizzle(a, b),
            TargetOp::PackSigned => self.ins().snarrow(a, b),
            TargetOp::PackUnsigned => self.ins().unarrow(a, b),
            TargetOp::Average => self.ins().avg_round(a, b),
            // Cranelift knows this sequence as one instruction.
            TargetOp::MultiplyPairs => {
                let [a_low, b_low] = [a, b].map(|operand| self.ins().swiden_low(operand));
                let [a_high, b_high] = [a, b].map(|operand| self.ins().swiden_high(operand));
                let (low, high) = (self.ins().imul(a_low, b_low), self.ins().imul(a_high, b_high));
                self.ins().iadd_pairwise(low, high)
            }
        };
        Ok(self.reinterpret(value, clif_type(result)))
    }
}
