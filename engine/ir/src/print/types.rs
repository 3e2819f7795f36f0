//! Types as LLVM's text spells them.

use std::fmt::{self, Display, Formatter};

use crate::{FloatKind, Shape, Type, Types};

impl Types {
    /// `ty` as LLVM's text spells it, for a message. A very long one is cut short.
    pub fn display(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |f| self.abridge(ty, &mut 64, f))
    }

    /// Types share their members, so spelling one out can take exponential space. `budget` counts the members left.
    fn abridge(&self, ty: Type, budget: &mut u32, f: &mut Formatter<'_>) -> fmt::Result {
        spell(self, ty, f, &mut |member, f| {
            if *budget == 0 {
                return f.write_str("…");
            }
            *budget -= 1;
            self.abridge(member, budget, f)
        })
    }
}

/// Writes the outermost level of `ty`, and leaves the members of an aggregate to `member`.
pub(super) fn spell(
    types: &Types,
    ty: Type,
    f: &mut Formatter<'_>,
    member: &mut dyn FnMut(Type, &mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    let keyword = match ty {
        Type::Void => "void",
        Type::Ptr => "ptr",
        Type::Metadata => "metadata",
        Type::Token => "token",
        Type::Float(FloatKind::Half) => "half",
        Type::Float(FloatKind::BFloat) => "bfloat",
        Type::Float(FloatKind::Single) => "float",
        Type::Float(FloatKind::Double) => "double",
        Type::Float(FloatKind::X87) => "x86_fp80",
        Type::Float(FloatKind::Quad) => "fp128",
        Type::Int(bits) => return write!(f, "i{bits}"),
        Type::Vector(vector) => {
            write!(f, "<{} x ", vector.lanes)?;
            spell(types, vector.lane.into(), f, member)?;
            ">"
        }
        Type::Aggregate(id) => match &types[id].shape {
            Shape::Array { element, length } => {
                write!(f, "[{length} x ")?;
                member(*element, f)?;
                "]"
            }
            Shape::Struct { fields, packed } => {
                f.write_str(if *packed { "<{" } else { "{" })?;
                for (index, &field) in fields.iter().enumerate() {
                    f.write_str(if index == 0 { " " } else { ", " })?;
                    member(field, f)?;
                }
                f.write_str(if fields.is_empty() { "" } else { " " })?;
                if *packed { "}>" } else { "}" }
            }
        },
    };
    f.write_str(keyword)
}
