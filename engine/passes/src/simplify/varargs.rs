//! Lowers `va_arg`, `llvm.va_copy` and `llvm.va_end` to loads and stores on the platform's `va_list`.
//!
//! `llvm.va_start` stays, because only the code generator knows which registers the named parameters took.

mod aarch64;
mod x86_64;

use hotlink_ir::{
    Align, Architecture, Builder, Error, FloatKind, Function, Intrinsic, Op, Result, Rewritten, Type, Value, rewrite,
};

use crate::Context;
use crate::edit::{align_up, copy_memory};

const WORD: Align = Align::covering(8);
const HALF_WORD: Align = Align::covering(4);

/// How a variadic argument travels while there are registers left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    General,
    Vector,
    Memory,
}

/// The next argument in a `va_list`.
#[derive(Clone, Copy)]
struct Argument {
    class: Class,
    /// The size and the alignment of its place: 8 or 16 bytes.
    size: i64,
}

/// Where an argument is if it came in registers.
struct Saved {
    address: Value,
    /// Whether it did.
    fits: Value,
}

/// One ABI's `va_list`.
struct Layout {
    size: u64,
    /// The offset of the pointer to the next argument on the stack.
    stack: i64,
    /// Steps past an argument's registers.
    take_registers: fn(&mut Builder<'_>, Value, Argument) -> Saved,
}

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let layout = match context.architecture {
        Architecture::X86_64 => &x86_64::VA_LIST,
        Architecture::Aarch64 => &aarch64::VA_LIST,
    };
    rewrite(&mut function.body, context.types, |builder, value| {
        Ok(match builder.body.op(value) {
            Op::VaArg(list) => Rewritten::Replace(layout.next(builder, list, builder.ty(value))?),
            Op::Intrinsic { id: Intrinsic::VaEnd, .. } => Rewritten::Remove,
            Op::Intrinsic { id: Intrinsic::VaCopy, args } => {
                let [to, from] = builder.body[args][..] else { return Ok(Rewritten::Keep) };
                copy_memory(builder, to, from, layout.size, false);
                Rewritten::Remove
            }
            _ => Rewritten::Keep,
        })
    })
}

impl Layout {
    /// Reads an argument without a branch: both of its possible places are computed, and one is selected.
    fn next(&self, builder: &mut Builder<'_>, list: Value, ty: Type) -> Result<Value> {
        let argument = classify(ty)?;
        let cursor = builder.offset(list, self.stack);
        let before = builder.load(Type::Ptr, cursor, WORD);
        let mut address = if argument.size > 8 { align_up(builder, before, 16) } else { before };
        let mut after = builder.offset(address, argument.size);
        if argument.class != Class::Memory {
            let saved = (self.take_registers)(builder, list, argument);
            address = builder.select(saved.fits, saved.address, address);
            after = builder.select(saved.fits, before, after);
        }
        builder.store(after, cursor, WORD);
        Ok(builder.load(ty, address, WORD))
    }
}

/// Front ends take other types apart themselves, because their places depend on the source language's type.
fn classify(ty: Type) -> Result<Argument> {
    let class = match ty {
        Type::Ptr | Type::Int(..=128) => Class::General,
        Type::Float(FloatKind::X87) => Class::Memory,
        Type::Float(_) => Class::Vector,
        Type::Vector(_) if matches!(ty.bits(), 64 | 128) && ty.scalar().bits() >= 8 => Class::Vector,
        _ => return Err(Error::unsupported("`va_arg` of a type that does not travel in one or two registers")),
    };
    Ok(Argument { class, size: if ty.bits() > 64 { 16 } else { 8 } })
}
