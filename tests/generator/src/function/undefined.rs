//! Poison and uninitialised memory, which must not spread to what is defined.

use super::Writer;
use crate::scalars::Scalar::Int;
use crate::types::{I1, Shape, Type};

impl Writer<'_, '_> {
    pub(super) fn undefined_statement(&mut self) {
        let like = self.case.shape();
        let Some(ty) = self.case.shape_like(like, |scalar| matches!(scalar, Int(2..=64))) else { return };
        match self.below(4) {
            0 => self.frozen_poison(ty),
            1 => self.poisoned_bytes(Shape::scalar(ty.scalar)),
            2 => self.first_bit_field(Shape::scalar(Int(ty.width().next_multiple_of(8)))),
            _ => self.conditional_variable(),
        }
    }

    /// Frozen poison may be any value, but it must be one value of its type.
    fn frozen_poison(&mut self, ty: Shape) {
        let (flagged, wide) = (self.flagged(ty).0, ty.of(Int((ty.width() + 1).next_power_of_two().max(8))));
        let frozen = emit!(self, "freeze {ty} {flagged}");
        let (extension, shift) = self.pick(&[("zext", "lshr"), ("sext", "ashr")]);
        let (extended, spare) = (self.resize(frozen, ty, wide, extension), wide.splat(wide.width() - ty.width()));
        let raised = emit!(self, "shl {wide} {extended}, {spare}");
        let lowered = emit!(self, "{shift} {wide} {raised}, {spare}");
        let is_in_range = emit!(self, "icmp eq {wide} {lowered}, {extended}");
        self.observe(&ty.mask().into(), &is_in_range);
    }

    /// Stores what may be poison in a local, copies all of that, and reads the other bytes of the copy.
    fn poisoned_bytes(&mut self, ty: Shape) {
        let (local, size, held) =
            (self.local(8, 8).pointer, ty.bits().div_ceil(8), self.pick(&["double", "ptr", "i64"]));
        effect!(self, "store {held} {}, ptr {local}", emit!(self, "load {held}, ptr @input"));
        effect!(self, "store {ty} {}, ptr {local}", self.flagged(ty).0);
        effect!(self, "call void @llvm.memcpy(ptr @scratch, ptr {local}, i64 8, i1 false)");
        if size < 8 {
            self.absorb(&format!("getelementptr (i8, ptr @scratch, i64 {size})"), 8 - size);
        }
    }

    /// Sets some bits of a variable that has no value yet, as C does for a bit-field, and reads them.
    fn first_bit_field(&mut self, ty: Shape) {
        let (variable, mask) = (self.slot(ty.to_string()), self.case.constant(&ty.into()));
        let others = emit!(
            self,
            "and {ty} {}, {}",
            emit!(self, "load {ty}, ptr {variable}"),
            emit!(self, "xor {ty} {mask}, -1")
        );
        let field = emit!(self, "and {ty} {}, {mask}", self.value(ty));
        effect!(self, "store {ty} {}, ptr {variable}", emit!(self, "or {ty} {others}, {field}"));
        self.some_statements(1);
        let read = emit!(self, "and {ty} {}, {mask}", emit!(self, "load {ty}, ptr {variable}"));
        self.observe(&ty.into(), &read);
    }

    /// A variable that is set under a condition, and counts only under the same one.
    fn conditional_variable(&mut self) {
        let (ty, condition): (Type, _) = (self.case.ty(), self.value(I1));
        let variable = self.slot(ty.to_string());
        self.only_if(&condition, |writer| effect!(writer, "store {ty} {}, ptr {variable}", writer.any_value(&ty)));
        self.some_statements(2);
        let (loaded, otherwise) = (emit!(self, "load {ty}, ptr {variable}"), self.any_value(&ty));
        let chosen = emit!(self, "select i1 {condition}, {ty} {loaded}, {ty} {otherwise}");
        self.observe(&ty, &chosen);
    }
}
