//! Operations that move lanes of any type, or fold them into one.

use super::{Place, Writer};
use crate::case::{Feature, is_usable};
use crate::scalars::Scalar::{self, Float, Int, Ptr};
use crate::scalars::{DOUBLE, FLOAT};
use crate::types::{Shape, listed};

impl Writer<'_, '_> {
    pub(super) fn vector_movement(&mut self, ty: Shape) -> String {
        let lane = Shape::scalar(ty.scalar);
        match self.below(10) {
            0..=2 => emit!(
                self,
                "insertelement {ty} {}, {lane} {}, i64 {}",
                self.value(ty),
                self.value(lane),
                self.index(ty.count())
            ),
            3 => {
                let scalar = self.value(lane);
                self.splat(ty, scalar)
            }
            4 if self.has(Feature::Intrinsics) && ty.is_like_array() => self.masked_load(ty),
            5 if self.has(Feature::Intrinsics) => self.rearrangement(ty),
            _ => self.shuffle(ty),
        }
    }

    pub(super) fn splat(&mut self, ty: Shape, scalar: String) -> String {
        if ty.lanes.is_none() {
            return scalar;
        }
        let single = emit!(self, "insertelement {ty} poison, {} {scalar}, i64 0", ty.scalar);
        emit!(self, "shufflevector {ty} {single}, {ty} poison, {} zeroinitializer", ty.of(Int(32)))
    }

    fn shuffle(&mut self, ty: Shape) -> String {
        let source = self.case.vector_of(ty.scalar).unwrap_or(ty);
        let (a, b, lanes) = (self.value(source), self.value(source), source.count());
        let (first, step) = (self.below(2) * self.below(lanes), self.below(4));
        let mask = listed((0..ty.count()).map(|lane| {
            format!("i32 {}", if step == 0 { self.below(2 * lanes) } else { (first + lane * step) % (2 * lanes) })
        }));
        emit!(self, "shufflevector {source} {a}, {source} {b}, {} <{mask}>", ty.of(Int(32)))
    }

    fn rearrangement(&mut self, ty: Shape) -> String {
        let lanes = ty.count();
        let (half, double) = (ty.with_lanes(lanes / 2), ty.with_lanes(lanes * 2));
        match self.below(5) {
            0 if lanes.is_multiple_of(2) && is_usable(half) => {
                emit!(
                    self,
                    "call {ty} @llvm.vector.interleave2({half} {}, {half} {})",
                    self.value(half),
                    self.value(half)
                )
            }
            1 if is_usable(half) => {
                let (whole, piece) = (self.value(ty), self.value(half));
                emit!(self, "call {ty} @llvm.vector.insert({ty} {whole}, {half} {piece}, i64 {})", half.count())
            }
            2 if is_usable(double) => {
                emit!(self, "call {ty} @llvm.vector.extract({double} {}, i64 {lanes})", self.value(double))
            }
            3 if ty.scalar == Int(1) => {
                let (base, limit) = (self.index(lanes), emit!(self, "add i64 {}, 1", self.index(2 * lanes)));
                emit!(self, "call {ty} @llvm.get.active.lane.mask(i64 {base}, i64 {limit})")
            }
            3 if lanes > 1 && ty.bits() == 128 => {
                let (a, mask, b) = (self.value(ty), self.value(ty.mask()), self.value(ty));
                emit!(self, "call {ty} @llvm.experimental.vector.compress({ty} {a}, {} {mask}, {ty} {b})", ty.mask())
            }
            _ => emit!(self, "call {ty} @llvm.vector.reverse({ty} {})", self.value(ty)),
        }
    }

    /// One lane of a vector, or all of them reduced.
    pub(super) fn taken_from_vector(&mut self, scalar: Scalar) -> Option<String> {
        let ty = self.case.vector_of(scalar)?;
        let (vector, reduces) = (self.value(ty), self.has(Feature::Intrinsics) && self.one_in(2));
        Some(match scalar {
            Int(8..=64) if reduces && self.one_in(8) => {
                let mask = emit!(self, "icmp slt {ty} {vector}, zeroinitializer");
                emit!(self, "call {scalar} @llvm.experimental.cttz.elts({} {mask}, i1 false)", ty.mask())
            }
            Int(_) if reduces => {
                let name = self.pick(&["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"]);
                emit!(self, "call {scalar} @llvm.vector.reduce.{name}({ty} {vector})")
            }
            Float(FLOAT | DOUBLE) if reduces => {
                let name = self.pick(&["fadd", "fmul", "fmaximum", "fminimum"]);
                let start = if name.len() == 4 { format!("{scalar} 1.5, ") } else { String::new() };
                emit!(self, "call {scalar} @llvm.vector.reduce.{name}({start}{ty} {vector})")
            }
            _ => emit!(self, "extractelement {ty} {vector}, i64 {}", self.index(ty.count())),
        })
    }

    /// The operand that says where the lanes of a masked access lie: in a row, or each anywhere in the place.
    fn lane_addresses(&mut self, ty: Shape, place: &Place, is_scattered: bool) -> String {
        if !is_scattered {
            return format!("ptr align 1 {}", self.within(place, ty.bits() / 8).pointer);
        }
        let (numbers, slots) = (ty.of(Int(16)), place.size / (ty.width() / 8));
        let indices = emit!(self, "urem {numbers} {}, {}", self.value(numbers), numbers.splat(slots));
        let pointers = emit!(self, "getelementptr {}, ptr {}, {numbers} {indices}", ty.scalar, place.pointer);
        format!("{} align 1 {pointers}", ty.of(Ptr))
    }

    fn masked_load(&mut self, ty: Shape) -> String {
        let (mask, otherwise, place) = (self.value(ty.mask()), self.value(ty), self.readable(ty.bits() / 8));
        let name = self.pick(&["load", "expandload", "gather"]);
        let source = self.lane_addresses(ty, &place, name == "gather");
        emit!(self, "call {ty} @llvm.masked.{name}({source}, {} {mask}, {ty} {otherwise})", ty.mask())
    }

    pub(super) fn masked_store(&mut self, ty: Shape, value: &str, place: &Place) {
        let (mask, name) = (self.value(ty.mask()), self.pick(&["store", "compressstore", "scatter"]));
        let target = self.lane_addresses(ty, place, name == "scatter");
        effect!(self, "call void @llvm.masked.{name}({ty} {value}, {target}, {} {mask})", ty.mask());
    }
}
