//! Operations on floats, or vectors of them, whose results are exactly specified.

use super::Writer;
use crate::case::Feature;
use crate::scalars::Scalar::{Float, Int};
use crate::scalars::{DOUBLE, FLOAT, HALF};
use crate::types::Shape;

const PREDICATES: &[&str] = &[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
];
const UNARY: &[&str] = &["sqrt", "fabs", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint"];

impl Writer<'_, '_> {
    pub(super) fn float(&mut self, ty: Shape) -> String {
        match self.below(12) {
            0 | 1 if let Some(source) = self.case.shape_like(ty, |it| matches!(it, Int(..=64))) => {
                emit!(self, "{} {source} {} to {ty}", self.pick(&["sitofp", "uitofp"]), self.value(source))
            }
            2 | 3 => match self.case.shape_like(ty, |it| matches!(it, Float(_)) && it != ty.scalar) {
                Some(source) if source.width() < ty.width() => {
                    emit!(self, "fpext {source} {} to {ty}", self.value(source))
                }
                Some(source) => emit!(self, "fptrunc {source} {} to {ty}", self.value(source)),
                None => self.value(ty),
            },
            4 => emit!(self, "fneg {ty} {}", self.value(ty)),
            5..=8 if self.has(Feature::Intrinsics) => self.float_intrinsic(ty),
            _ => {
                let op = self.pick(&["fadd", "fadd", "fsub", "fsub", "fmul", "fmul", "fdiv", "frem"]);
                self.own.cost += if op == "frem" { self.turns * 100 * ty.count() } else { 0 };
                emit!(self, "{op} {ty} {}, {}", self.value(ty), self.value(ty))
            }
        }
    }

    /// LLVM's back ends crash on some of these in other formats than `float` and `double`.
    fn float_intrinsic(&mut self, ty: Shape) -> String {
        let (a, is_usual) = (self.value(ty), matches!(ty.scalar, Float(FLOAT | DOUBLE)));
        match self.below(8) {
            0 => emit!(self, "call {ty} @llvm.copysign({ty} {a}, {ty} {})", self.value_with_bits(ty)),
            1 | 2 if is_usual => {
                let name = self.pick(&["minimum", "maximum", "minimumnum", "maximumnum"]);
                emit!(self, "call {ty} @llvm.{name}({ty} {a}, {ty} {})", self.value(ty))
            }
            // These two leave open what a signalling NaN does, and which zero is less.
            3 if is_usual => {
                let (name, a, b) =
                    (self.pick(&["minnum", "maxnum"]), self.without_nans(ty, a), self.value_with_bits(ty));
                emit!(self, "fadd {ty} {}, zeroinitializer", emit!(self, "call {ty} @llvm.{name}({ty} {a}, {ty} {b})"))
            }
            4 if ty.scalar != Float(HALF) => {
                emit!(self, "call {ty} @llvm.fma({ty} {a}, {ty} {}, {ty} {})", self.value(ty), self.value(ty))
            }
            _ => emit!(self, "call {ty} @llvm.{}({ty} {a})", self.pick(UNARY)),
        }
    }

    pub(super) fn float_comparison(&mut self, source: Shape) -> String {
        let a = self.value(source);
        if self.has(Feature::Intrinsics) && self.one_in(5) {
            // Both kinds of NaN, or neither.
            let classes = self.below(256) << 2 | self.pick(&[0, 3]);
            return emit!(self, "call {} @llvm.is.fpclass({source} {a}, i32 {classes})", source.mask());
        }
        emit!(self, "fcmp {} {source} {a}, {}", self.pick(PREDICATES), self.value(source))
    }

    pub(super) fn float_to_integer(&mut self, value: String, source: Shape, ty: Shape) -> String {
        let (narrow, op) = (ty.of(Int(ty.width().min(64))), self.pick(&["fptosi", "fptoui"]));
        let converted = if ty.width() < 8 || self.one_in(2) {
            emit!(self, "call {narrow} @llvm.{op}.sat({source} {value})")
        } else {
            let size = emit!(self, "call {source} @llvm.fabs({source} {value})");
            let limit = emit!(self, "uitofp {narrow} {} to {source}", narrow.splat(1u64 << (narrow.width() - 1)));
            let fits = emit!(self, "fcmp olt {source} {size}, {limit}");
            let converted = emit!(self, "{op} {source} {} to {narrow}", if op == "fptosi" { value } else { size });
            emit!(self, "select {} {fits}, {narrow} {converted}, {narrow} zeroinitializer", ty.mask())
        };
        self.resize(converted, narrow, ty, "sext")
    }

    pub(super) fn without_nans(&mut self, ty: Shape, value: String) -> String {
        if !ty.is_float() {
            return value;
        }
        let is_nan = emit!(self, "fcmp uno {ty} {value}, zeroinitializer");
        let stand_in = emit!(self, "uitofp {} {} to {ty}", ty.of(Int(16)), ty.of(Int(16)).splat(77));
        emit!(self, "select {} {is_nan}, {ty} {stand_in}, {ty} {value}", ty.mask())
    }
}
