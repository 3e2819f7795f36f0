//! Makes a value of any shape, and puts one into the hash.

use super::Writer;
use crate::case::Feature;
use crate::scalars::Scalar::{Float, Int, Ptr};
use crate::scalars::X87;
use crate::types::{I1, I64, Shape, Type};

impl Writer<'_, '_> {
    /// Like all that make values, it starts no block.
    pub(super) fn value(&mut self, ty: Shape) -> String {
        if self.depth == 0 || self.one_in(4) {
            return self.leaf(ty);
        }
        self.depth -= 1;
        let value = match ty.scalar {
            _ if self.one_in(8) => self.selection(ty),
            _ if ty.lanes.is_some() && self.one_in(3) => self.vector_movement(ty),
            _ if let Some(value) = self.one_in(5).then(|| self.taken_from_another(ty)).flatten() => value,
            Int(1) if !self.one_in(3) => self.comparison(ty),
            Int(_) => self.integer(ty),
            Float(_) => self.float(ty),
            Ptr => self.pointer(ty),
        };
        self.depth += 1;
        self.remember(ty.into(), value)
    }

    pub(super) fn condition(&mut self) -> String {
        self.depth = self.depth.clamp(1, 2);
        match self.scope.counters.last().cloned() {
            // A path that a loop takes only after it has been optimised.
            Some((counter, limit)) if self.one_in(4) => emit!(self, "icmp eq i64 {counter}, {}", self.below(limit)),
            _ => self.value(I1),
        }
    }

    /// Lets later statements use a value, or compute it again.
    pub(super) fn remember(&mut self, ty: Type, value: String) -> String {
        let text = self.lines.last().and_then(|line| line.trim_start().strip_prefix(&value)?.strip_prefix(" = "));
        if let Some(text) =
            text.filter(|text| !["load", "phi", "call", "atomic", "va_arg"].iter().any(|it| text.contains(it)))
        {
            self.scope.expressions.push((ty.clone(), text.into()));
        }
        self.scope.values.push((ty, value.clone()));
        value
    }

    /// One of the latest `entries` that have the type.
    pub(super) fn recent(&mut self, ty: &Type, entries: fn(&Self) -> &[(Type, String)]) -> Option<String> {
        let fitting = entries(self).iter().rev().filter(|(own, _)| own == ty).take(6);
        let fitting: Vec<_> = fitting.map(|(_, text)| text.clone()).collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting))
    }

    fn leaf(&mut self, shape: Shape) -> String {
        let ty = Type::from(shape);
        match self.below(12) {
            0 | 1 => self.case.constant(&ty),
            2 if let Some(text) = self.recent(&ty, |it| &it.scope.expressions) => self.instruction(text),
            3 | 4 if let Some(address) = self.recent(&ty, |it| &it.scope.variables) => {
                emit!(self, "load {ty}, ptr {address}")
            }
            2..=9 if let Some(value) = self.recent(&ty, |it| &it.scope.values) => value,
            _ => {
                let loaded = self.load(shape);
                self.remember(ty, loaded)
            }
        }
    }

    fn selection(&mut self, ty: Shape) -> String {
        let mask = if self.one_in(3) { I1 } else { ty.mask() };
        let (condition, a, b) = (self.value(mask), self.value(ty), self.value(ty));
        let chosen = emit!(self, "select {mask} {condition}, {ty} {a}, {ty} {b}");
        if self.one_in(6) { emit!(self, "freeze {ty} {chosen}") } else { chosen }
    }

    /// A member of an aggregate, a lane of a vector, or the bits of another type.
    fn taken_from_another(&mut self, ty: Shape) -> Option<String> {
        match self.below(4) {
            0 => self.member(&ty.into()),
            1 => self.bitcast(ty),
            _ if ty.lanes.is_none() => self.taken_from_vector(ty.scalar),
            _ => None,
        }
    }

    fn bitcast(&mut self, ty: Shape) -> Option<String> {
        let scalar = self.case.shape().scalar;
        let lanes = Shape::scalar(scalar).with_lanes(ty.bits() / scalar.width());
        let fits = self.has(Feature::Vectors) && lanes.bits() == ty.bits() && crate::case::is_usable(lanes);
        let source = match Shape::scalar(scalar) {
            own if own.bits() == ty.bits() => own,
            _ if fits => lanes,
            _ => Shape::scalar(Int(ty.bits())),
        };
        let is_plain = |shape: Shape| ![Ptr, Float(X87)].contains(&shape.scalar);
        if !is_plain(ty) || !is_plain(source) || source.width() > 256 || ty.is_ragged_mask() {
            return None;
        }
        let value = self.value_with_bits(source);
        Some(emit!(self, "bitcast {source} {value} to {ty}"))
    }

    fn pointer(&mut self, ty: Shape) -> String {
        let indices = self.case.shape_like(ty, |scalar| matches!(scalar, Int(_))).unwrap_or(ty.of(Int(64)));
        let (index, element) = (self.value(indices), self.case.ty());
        match self.below(4) {
            0 => emit!(self, "inttoptr {indices} {index} to {ty}"),
            1 => emit!(self, "getelementptr {element}, ptr {}, {indices} {index}", self.value(Shape::scalar(Ptr))),
            2 => emit!(self, "getelementptr {element}, {ty} {}, i16 {}", self.value(ty), self.case.rng.i16(..)),
            _ => emit!(self, "getelementptr {{ i8, {element} }}, {ty} {}, {indices} {index}, i32 1", self.value(ty)),
        }
    }

    /// A value all of whose bits are defined.
    pub(super) fn value_with_bits(&mut self, ty: Shape) -> String {
        let value = self.value(ty);
        self.without_nans(ty, value)
    }

    /// An `i64` below `limit`.
    pub(super) fn index(&mut self, limit: usize) -> String {
        let any = match self.scope.counters.last().cloned() {
            _ if self.one_in(4) => return self.below(limit).to_string(),
            Some((counter, bound)) if bound <= limit => return counter,
            Some((counter, _)) if !self.one_in(3) => counter,
            _ => self.leaf(I64),
        };
        if limit.is_power_of_two() {
            emit!(self, "and i64 {any}, {}", limit - 1)
        } else {
            emit!(self, "urem i64 {any}, {limit}")
        }
    }

    pub(super) fn resize(&mut self, value: String, from: Shape, to: Shape, extension: &str) -> String {
        let cast = if to.width() < from.width() { "trunc" } else { extension };
        if from == to { value } else { emit!(self, "{cast} {from} {value} to {to}") }
    }

    /// Makes the hash depend on a value.
    pub(super) fn observe(&mut self, ty: &Type, value: &str) {
        let &Type::Shape(shape) = ty else { return self.observe_members(ty, value) };
        let value = self.without_nans(shape, value.into());
        if shape.bits() > 64 && shape.bits().is_multiple_of(8) {
            return self.observe_bytes(shape, &value);
        }
        let (integer, extension) = (Shape::scalar(Int(shape.bits())), self.pick(&["zext", "sext"]));
        let bits = match shape.scalar {
            Ptr => {
                let numbers = shape.of(Int(64));
                let converted = emit!(self, "ptrtoint {shape} {value} to {numbers}");
                return self.observe(&numbers.into(), &converted);
            }
            _ if shape == integer => value,
            _ => emit!(self, "bitcast {shape} {value} to {integer}"),
        };
        let words = Shape::scalar(Int(shape.bits().next_multiple_of(64)));
        let word = self.resize(bits, integer, words, extension);
        if words != I64 {
            self.observe_bytes(words, &word);
        } else if self.one_in(4) {
            effect!(self, "call void @mix(i64 {word})");
        } else {
            let old = emit!(self, "load i64, ptr %sum");
            let spread = emit!(self, "mul i64 {old}, 1000003");
            effect!(self, "store i64 {}, ptr %sum", emit!(self, "add i64 {spread}, {word}"));
        }
    }

    fn observe_bytes(&mut self, ty: Shape, value: &str) {
        effect!(self, "store {ty} {value}, ptr @scratch, align 16");
        self.absorb("@scratch", ty.bits() / 8);
    }

    pub(super) fn absorb(&mut self, address: &str, size: usize) {
        self.own.cost += self.turns * size * 4;
        effect!(self, "call void @absorb(ptr {address}, i64 {size})");
    }
}
