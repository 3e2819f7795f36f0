//! The types of values.

use std::fmt::{self, Display};

use crate::scalars::Scalar::{self, Float, Int};
use crate::scalars::X87;

/// A scalar, or a vector of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) scalar: Scalar,
    pub(crate) lanes: Option<usize>,
}

pub(crate) const I1: Shape = Shape::scalar(Int(1));
pub(crate) const I8: Shape = Shape::scalar(Int(8));
pub(crate) const I32: Shape = Shape::scalar(Int(32));
pub(crate) const I64: Shape = Shape::scalar(Int(64));

impl Shape {
    pub(crate) const fn scalar(scalar: Scalar) -> Self {
        Self { scalar, lanes: None }
    }

    /// As many lanes, of another type.
    pub(crate) fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub(crate) fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    pub(crate) fn mask(self) -> Self {
        self.of(Int(1))
    }

    pub(crate) fn count(self) -> usize {
        self.lanes.unwrap_or(1)
    }

    /// The bits of one lane.
    pub(crate) fn width(self) -> usize {
        self.scalar.width()
    }

    pub(crate) fn bits(self) -> usize {
        self.count() * self.width()
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.scalar, Float(_))
    }

    /// Whether any bytes are a value of it, and a store of it defines all of them.
    pub(crate) fn is_bytes(self) -> bool {
        self.bits().is_multiple_of(8) && self.scalar != Float(X87)
    }

    /// LLVM 22 itself gets the last lanes wrong when it makes such a mask of an integer.
    pub(crate) fn is_ragged_mask(self) -> bool {
        self.scalar == Int(1) && self.count() > 8 && !self.count().is_multiple_of(8)
    }

    /// Whether its lanes lie in memory as the elements of an array do.
    pub(crate) fn is_like_array(self) -> bool {
        self.width() >= 8 && self.width().is_power_of_two()
    }

    /// The constant that has `lane` in every lane.
    pub(crate) fn splat(self, lane: impl Display) -> String {
        if self.lanes.is_some() { format!("splat ({} {lane})", self.scalar) } else { lane.to_string() }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(f, "<{lanes} x {}>", self.scalar),
            None => self.scalar.fmt(f),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Type {
    Shape(Shape),
    Array(usize, Box<Type>),
    Struct { is_packed: bool, members: Vec<Type> },
}

impl Type {
    pub(crate) fn members(&self) -> Vec<&Self> {
        match self {
            Self::Shape(_) => Vec::new(),
            Self::Array(length, element) => vec![element; *length],
            Self::Struct { members, .. } => members.iter().collect(),
        }
    }

    /// Everything that it holds at any depth, each with the indices that lead there.
    pub(crate) fn parts(&self) -> Vec<(Vec<usize>, &Self)> {
        let mut parts = Vec::new();
        for (index, member) in self.members().into_iter().enumerate() {
            parts.push((vec![index], member));
            parts.extend(member.parts().into_iter().map(|(path, part)| ([vec![index], path].concat(), part)));
        }
        parts
    }

    /// The brackets round its members in a constant.
    pub(crate) fn brackets(&self) -> [&'static str; 2] {
        match self {
            Self::Shape(_) => ["<", ">"],
            Self::Array(..) => ["[", "]"],
            Self::Struct { is_packed: false, .. } => ["{ ", " }"],
            Self::Struct { is_packed: true, .. } => ["<{ ", " }>"],
        }
    }
}

impl From<Shape> for Type {
    fn from(shape: Shape) -> Self {
        Self::Shape(shape)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shape(shape) => shape.fmt(f),
            Self::Array(length, element) => write!(f, "[{length} x {element}]"),
            Self::Struct { members, .. } => {
                let [open, close] = self.brackets();
                write!(f, "{open}{}{close}", listed(members))
            }
        }
    }
}

/// The items, with commas between them.
pub(crate) fn listed(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
