//! Operations that give integers, or vectors of them.

use super::Writer;
use crate::case::Feature;
use crate::scalars::Scalar::{Float, Int, Ptr};
use crate::types::{Shape, listed};

const PREDICATES: &[&str] = &["eq", "ne", "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
const SATURATING: &[&str] = &["smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"];
/// Operations that can wrap, each with the flag that says it does not and the intrinsic that tells whether it does.
const WRAPPING: &[(&str, &str)] = &[
    ("add nsw", "sadd"),
    ("add nuw", "uadd"),
    ("sub nsw", "ssub"),
    ("sub nuw", "usub"),
    ("mul nsw", "smul"),
    ("mul nuw", "umul"),
];

impl Writer<'_, '_> {
    pub(super) fn comparison(&mut self, ty: Shape) -> String {
        let source = self.case.shape_like(ty, |_| true).unwrap_or(ty);
        if source.is_float() {
            return self.float_comparison(source);
        }
        if self.has(Feature::Intrinsics) && matches!(source.scalar, Int(..=128)) && self.one_in(6) {
            let (a, b, (_, name)) = (self.value(source), self.value(source), self.pick(WRAPPING));
            return self.with_overflow(name, source, &a, &b, 1);
        }
        let (a, b) = self.operands(source);
        emit!(self, "icmp {} {source} {a}, {b}", self.pick(PREDICATES))
    }

    /// Two values, of which the second is often a constant.
    fn operands(&mut self, ty: Shape) -> (String, String) {
        (self.value(ty), if self.one_in(3) { self.case.constant(&ty.into()) } else { self.value(ty) })
    }

    pub(super) fn integer(&mut self, ty: Shape) -> String {
        match self.below(20) {
            0..=4 => self.integer_conversion(ty),
            5..=7 => {
                emit!(self, "{} {ty} {}, {}", self.pick(&["shl", "lshr", "ashr"]), self.value(ty), self.counts(ty))
            }
            8 if (2..=128).contains(&ty.width()) => {
                let (op, (a, b)) = (self.pick(&["udiv", "sdiv", "urem", "srem"]), self.operands(ty));
                emit!(self, "{op} {ty} {a}, {}", self.divisor(op, ty, &a, b))
            }
            9..=11 if self.has(Feature::Intrinsics) => self.integer_intrinsic(ty),
            12..=14 if self.has(Feature::Poison) && (2..=128).contains(&ty.width()) => {
                let ((flagged, is_poison), otherwise) = (self.flagged(ty), self.value(ty));
                emit!(self, "select {} {is_poison}, {ty} {otherwise}, {ty} {flagged}", ty.mask())
            }
            _ => {
                let (a, b) = self.operands(ty);
                emit!(self, "{} {ty} {a}, {b}", self.pick(&["add", "add", "sub", "mul", "and", "and", "or", "xor"]))
            }
        }
    }

    /// Shift counts: constant or not, and alike or not.
    fn counts(&mut self, ty: Shape) -> String {
        let (width, lane) = (ty.width(), Shape::scalar(ty.scalar));
        match self.below(6) {
            0 if ty.lanes.is_some() => {
                format!("<{}>", listed((0..ty.count()).map(|_| format!("{lane} {}", self.below(width)))))
            }
            1 if (2..=64).contains(&width) => emit!(self, "urem {ty} {}, {}", self.value(ty), ty.splat(width)),
            2 => {
                let count = self.index(width);
                let count = self.resize(count, crate::types::I64, lane, "zext");
                self.splat(ty, count)
            }
            3 => ty.splat(self.pick(&[1, 8, 16, 32, 64]) % width),
            _ => ty.splat(self.below(width)),
        }
    }

    /// `b`, or 1 where dividing by it would be undefined.
    fn divisor(&mut self, op: &str, ty: Shape, a: &str, b: String) -> String {
        let (mask, one) = (ty.mask(), ty.splat(1));
        let mut is_undefined = emit!(self, "icmp eq {ty} {b}, zeroinitializer");
        if op.starts_with('s') {
            let least = emit!(self, "shl {ty} {one}, {}", ty.splat(ty.width() - 1));
            let (is_least, negates) =
                (emit!(self, "icmp eq {ty} {a}, {least}"), emit!(self, "icmp eq {ty} {b}, {}", ty.splat(-1)));
            is_undefined = emit!(self, "or {mask} {is_undefined}, {}", emit!(self, "and {mask} {is_least}, {negates}"));
        }
        emit!(self, "select {mask} {is_undefined}, {ty} {one}, {ty} {b}")
    }

    fn with_overflow(&mut self, name: &str, ty: Shape, a: &str, b: &str, member: usize) -> String {
        let pair = format!("{{ {ty}, {} }}", ty.mask());
        let both = emit!(self, "call {pair} @llvm.{name}.with.overflow({ty} {a}, {ty} {b})");
        emit!(self, "extractvalue {pair} {both}, {member}")
    }

    fn integer_intrinsic(&mut self, ty: Shape) -> String {
        let ((a, b), width) = (self.operands(ty), ty.width());
        match self.below(10) {
            0 => emit!(self, "call {ty} @llvm.{}({ty} {a}, i1 false)", self.pick(&["abs", "ctlz", "cttz"])),
            1 if width.is_multiple_of(16) => emit!(self, "call {ty} @llvm.bswap({ty} {a})"),
            1 | 2 => emit!(self, "call {ty} @llvm.{}({ty} {a})", self.pick(&["ctpop", "bitreverse"])),
            // LLVM has no wide division to reduce the count with.
            3 | 4 if width <= 128 => {
                let (name, low) = (self.pick(&["fshl", "fshr"]), self.pick(&[&a, &b]));
                emit!(self, "call {ty} @llvm.{name}({ty} {a}, {ty} {low}, {ty} {})", self.value(ty))
            }
            5 if width <= 128 => {
                let (_, name) = self.pick(WRAPPING);
                self.with_overflow(name, ty, &a, &b, 0)
            }
            6 if width > 1 => emit!(self, "call {ty} @llvm.{}({ty} {a}, {ty} {b})", self.pick(&["scmp", "ucmp"])),
            7 if ty.lanes.is_none() => emit!(self, "call {ty} @llvm.expect({ty} {a}, {ty} {})", self.below(2)),
            7 if width >= 8 => emit!(self, "add {ty} {a}, {}", emit!(self, "call {ty} @llvm.stepvector()")),
            _ => emit!(self, "call {ty} @llvm.{}({ty} {a}, {ty} {b})", self.pick(SATURATING)),
        }
    }

    fn integer_conversion(&mut self, ty: Shape) -> String {
        let source = self.case.shape_like(ty, |scalar| scalar != ty.scalar).unwrap_or(ty);
        let (value, extension) = (self.value(source), self.pick(&["zext", "sext"]));
        match source.scalar {
            Ptr => emit!(self, "ptrtoint {source} {value} to {ty}"),
            Float(_) => self.float_to_integer(value, source, ty),
            Int(_) => self.resize(value, source, ty, extension),
        }
    }

    /// An operation with a flag that may not hold, and the condition under which it gives poison.
    pub(super) fn flagged(&mut self, ty: Shape) -> (String, String) {
        let (a, b) = self.operands(ty);
        match self.below(8) {
            0 => {
                let common = emit!(self, "and {ty} {a}, {b}");
                (emit!(self, "or disjoint {ty} {a}, {b}"), emit!(self, "icmp ne {ty} {common}, zeroinitializer"))
            }
            1 => {
                let pairs = [("shl nuw", "lshr"), ("shl nsw", "ashr"), ("lshr exact", "shl"), ("ashr exact", "shl")];
                let ((op, back), counts) = (self.pick(&pairs), self.counts(ty));
                let plain = emit!(self, "{} {ty} {a}, {counts}", &op[..4].trim_end());
                let restored = emit!(self, "{back} {ty} {plain}, {counts}");
                (emit!(self, "{op} {ty} {a}, {counts}"), emit!(self, "icmp ne {ty} {restored}, {a}"))
            }
            2 if ty.width() >= 8 => {
                let (sign, divisor) = (self.pick(&['s', 'u']), ty.splat(self.pick(&[2, 3, 4, 6, 12])));
                let rest = emit!(self, "{sign}rem {ty} {a}, {divisor}");
                (
                    emit!(self, "{sign}div exact {ty} {a}, {divisor}"),
                    emit!(self, "icmp ne {ty} {rest}, zeroinitializer"),
                )
            }
            3 if let Some(source) = self.case.shape_like(ty, |it| matches!(it, Int(_)) && it != ty.scalar) => {
                self.flagged_cast(source, ty)
            }
            4 if ty.width() > 2 => {
                let op = self.pick(&["shl", "lshr", "ashr"]);
                (emit!(self, "{op} {ty} {a}, {b}"), emit!(self, "icmp uge {ty} {b}, {}", ty.splat(ty.width())))
            }
            _ => {
                let (op, name) = self.pick(WRAPPING);
                (emit!(self, "{op} {ty} {a}, {b}"), self.with_overflow(name, ty, &a, &b, 1))
            }
        }
    }

    fn flagged_cast(&mut self, source: Shape, ty: Shape) -> (String, String) {
        let a = self.value(source);
        if source.width() < ty.width() {
            return (
                emit!(self, "zext nneg {source} {a} to {ty}"),
                emit!(self, "icmp slt {source} {a}, zeroinitializer"),
            );
        }
        let (flag, back) = self.pick(&[("nuw", "zext"), ("nsw", "sext")]);
        let plain = emit!(self, "trunc {source} {a} to {ty}");
        let restored = emit!(self, "{back} {ty} {plain} to {source}");
        (emit!(self, "trunc {flag} {source} {a} to {ty}"), emit!(self, "icmp ne {source} {restored}, {a}"))
    }
}
