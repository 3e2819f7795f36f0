//! Types as LLVM's text spells them.

use std::cell::RefCell;
use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use super::names::separated;
use crate::{CallConv, FloatKind, Param, Passing, Shape, Signature, Type, Types};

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

/// Gives names to the structs that hold other aggregates. The rest are spelled out, as intrinsics' results must be.
pub(super) struct TypeNames<'a> {
    pub(super) types: &'a Types,
    /// `None` in a message, which has no place for definitions.
    named: Option<RefCell<Named>>,
}

#[derive(Default)]
struct Named {
    numbers: FxHashMap<Type, usize>,
    in_order: Vec<Type>,
}

impl<'a> TypeNames<'a> {
    pub(super) fn new(types: &'a Types) -> Self {
        Self { types, named: Some(RefCell::default()) }
    }

    pub(super) fn abridged(types: &'a Types) -> Self {
        Self { types, named: None }
    }

    pub(super) fn is_abridged(&self) -> bool {
        self.named.is_none()
    }

    pub(super) fn ty(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |f| match &self.named {
            None => self.types.display(ty).fmt(f),
            Some(named) if self.deserves_name(ty) => {
                let Named { numbers, in_order } = &mut *named.borrow_mut();
                let number = numbers.entry(ty).or_insert_with(|| {
                    in_order.push(ty);
                    in_order.len() - 1
                });
                write!(f, "%struct.{number}")
            }
            Some(_) => self.spell(ty, f),
        })
    }

    fn deserves_name(&self, ty: Type) -> bool {
        let Type::Aggregate(id) = ty else { return false };
        matches!(self.types[id].shape, Shape::Struct { .. }) && self.types[id].depth > 1
    }

    fn spell(&self, ty: Type, f: &mut Formatter<'_>) -> fmt::Result {
        spell(self.types, ty, f, &mut |member, f| self.ty(member).fmt(f))
    }

    /// A line for each type that has been named, and for those that these lines name in turn.
    pub(super) fn definitions(&self) -> String {
        let named = |number: usize| Some((number, *self.named.as_ref()?.borrow().in_order.get(number)?));
        let define = |(number, ty)| format!("%struct.{number} = type {}\n", fmt::from_fn(|f| self.spell(ty, f)));
        (0..).map_while(named).map(define).collect()
    }

    /// A parameter's type and attributes.
    pub(super) fn param(&self, param: Param) -> impl Display {
        fmt::from_fn(move |f| {
            self.ty(param.ty).fmt(f)?;
            match param.passing {
                Passing::Plain => Ok(()),
                Passing::ZeroExtended => f.write_str(" zeroext"),
                Passing::SignExtended => f.write_str(" signext"),
                Passing::ByValue { size, align } => write!(f, " byval([{size} x i8]) align {}", align.bytes()),
                Passing::StructReturn => f.write_str(" sret(i8)"),
                Passing::Nest => f.write_str(" nest"),
            }?;
            param.stack_align.map_or(Ok(()), |align| write!(f, " alignstack({})", align.bytes()))
        })
    }

    /// The calling convention, the result's attributes and the result's type.
    pub(super) fn result(&self, signature: &Signature) -> impl Display {
        fmt::from_fn(move |f| {
            match CallConv::KEYWORDS.iter().find(|&&(known, _)| known == signature.convention) {
                Some((CallConv::C, _)) => Ok(()),
                Some((_, keyword)) => write!(f, "{keyword} "),
                None => write!(f, "cc {} ", signature.convention.0),
            }?;
            let extension = match signature.result.passing {
                Passing::ZeroExtended => "zeroext ",
                Passing::SignExtended => "signext ",
                _ => "",
            };
            write!(f, "{extension}{}", self.ty(signature.result.ty))
        })
    }
}

/// The parameters that come before any `...`, each as `param` writes it, in brackets.
pub(super) fn parameters<D: Display>(signature: &Signature, param: impl Fn(usize, Param) -> D) -> impl Display {
    fmt::from_fn(move |f| {
        let count = signature.fixed.map_or(signature.params.len(), |fixed| fixed as usize);
        let params = separated(signature.params.iter().take(count).enumerate().map(|(index, &p)| param(index, p)));
        match signature.fixed {
            None => write!(f, "({params})"),
            Some(0) => f.write_str("(...)"),
            Some(_) => write!(f, "({params}, ...)"),
        }
    })
}

/// Writes the outermost level of `ty`, and leaves the members of an aggregate to `member`.
fn spell(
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
                    if !types.needs_wrapper(ty, field) {
                        member(field, f)?;
                    } else if types.old_size_of(field) == types.size_of(field) {
                        f.write_str("{ [0 x i64], <{ ")?;
                        member(field, f)?;
                        f.write_str(" }> }")?;
                    } else {
                        write!(f, "[{} x i64]", types.old_size_of(field) / 8)?;
                    }
                }
                f.write_str(if fields.is_empty() { "" } else { " " })?;
                if *packed { "}>" } else { "}" }
            }
        },
    };
    f.write_str(keyword)
}
