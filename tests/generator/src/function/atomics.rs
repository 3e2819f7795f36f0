//! Atomic operations, on one thread.

use super::{Place, Writer};
use crate::case::Feature;
use crate::scalars::Scalar::{Float, Int, Ptr};
use crate::scalars::{DOUBLE, FLOAT};
use crate::types::{I1, Shape};

const INTEGER_UPDATES: &[&str] = &[
    "xchg",
    "add",
    "sub",
    "and",
    "nand",
    "or",
    "xor",
    "max",
    "min",
    "umax",
    "umin",
    "uinc_wrap",
    "udec_wrap",
    "usub_cond",
    "usub_sat",
];
const FLOAT_UPDATES: &[&str] = &["xchg", "fadd", "fsub", "fmaximum", "fminimum"];
const ORDERINGS: &[&str] = &["monotonic", "acquire", "release", "acq_rel", "seq_cst"];
const READ_ORDERINGS: &[&str] = &["monotonic", "acquire", "seq_cst"];

impl Writer<'_, '_> {
    pub(super) fn atomic(&mut self) {
        let ty = Shape::scalar(match self.below(8) {
            0 | 1 if self.has(Feature::Floats) => Float(self.pick(&[FLOAT, DOUBLE])),
            2 if self.has(Feature::Pointers) => Ptr,
            3 if self.has(Feature::WideIntegers) => Int(128),
            _ => Int(self.pick(&[8, 16, 32, 64])),
        });
        let (Place { pointer, align, .. }, value) = (self.atomic_place(ty), self.value(ty));
        let scope = self.pick(&["", "", "syncscope(\"singlethread\") "]);
        let result = match (self.below(8), ty.scalar) {
            (0, _) => return effect!(self, "fence {scope}{}", self.pick(&ORDERINGS[1..])),
            (1, _) => {
                let ordering = self.pick(&["unordered", "monotonic", "release", "seq_cst"]);
                return effect!(self, "store atomic {ty} {value}, ptr {pointer} {scope}{ordering}, align {align}");
            }
            (2, _) => {
                emit!(self, "load atomic {ty}, ptr {pointer} {scope}{}, align {align}", self.pick(READ_ORDERINGS))
            }
            (3 | 4, Int(_) | Ptr) => self.exchange(ty, &pointer, align, &value),
            (_, scalar) => {
                let op = self.pick(match scalar {
                    Int(_) => INTEGER_UPDATES,
                    Float(_) => FLOAT_UPDATES,
                    Ptr => &["xchg"],
                });
                emit!(self, "atomicrmw {op} ptr {pointer}, {ty} {value} {scope}{}, align {align}", self.pick(ORDERINGS))
            }
        };
        self.observe(&ty.into(), &result);
        self.remember(ty.into(), result);
    }

    /// A float may become a NaN, and so needs a variable.
    fn atomic_place(&mut self, ty: Shape) -> Place {
        let size = ty.bits() / 8;
        if !ty.is_float() {
            let place = self.writable(size);
            return self.within(&place, size);
        }
        let pointer = self.variable(&ty.into());
        self.scope.variables.push((ty.into(), pointer.clone()));
        Place::lasting(pointer, size, size)
    }

    fn exchange(&mut self, ty: Shape, pointer: &str, align: usize, new: &str) -> String {
        let expected =
            if self.one_in(2) { emit!(self, "load {ty}, ptr {pointer}, align {align}") } else { self.value(ty) };
        let orderings = format!("{} {}", self.pick(ORDERINGS), self.pick(READ_ORDERINGS));
        let both = emit!(self, "cmpxchg ptr {pointer}, {ty} {expected}, {ty} {new} {orderings}, align {align}");
        let has_succeeded = emit!(self, "extractvalue {{ {ty}, i1 }} {both}, 1");
        self.observe(&I1.into(), &has_succeeded);
        emit!(self, "extractvalue {{ {ty}, i1 }} {both}, 0")
    }
}
