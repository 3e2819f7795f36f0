//! The layout of x86-64 before LLVM 18, which aligned integers of more than 64 bits to 8 bytes and not to 16.
//!
//! Clang then put a long run of bit-fields in one such integer, at any multiple of 8. A struct that this lays out
//! differently is a type of its own.

use crate::{Aggregate, Align, Result, Shape, Type, Types};

impl Types {
    /// [`Types::size_of`], for a type of a module that has the old layout.
    pub fn old_size_of(&self, ty: Type) -> u64 {
        self.store_size(ty).next_multiple_of(self.old_align_of(ty).bytes())
    }

    pub(crate) fn old_align_of(&self, ty: Type) -> Align {
        match ty {
            Type::Aggregate(id) => self[id].old_align,
            Type::Int(_) => self.align_of(ty).min(Align::covering(8)),
            _ => self.align_of(ty),
        }
    }

    /// [`Types::structure`], for a module that has the old layout.
    pub fn old_structure(&self, fields: &[Type], packed: bool) -> Result<Type> {
        let is_affected = fields.iter().any(|&field| self.old_align_of(field) != self.align_of(field));
        // No front end stores an `i1`. Such a pair is what `cmpxchg` or an intrinsic gives, which must stay one type.
        if !is_affected || matches!(fields, [_, Type::I1]) {
            return self.structure(fields, packed);
        }
        let usual = self.lay_out(Shape::Struct { fields: fields.into(), packed })?;
        let old =
            self.lay_out_with(usual.shape.clone(), |field| (self.old_size_of(field), self.old_align_of(field)))?;
        let differs = (&old.offsets, old.size) != (&usual.offsets, usual.size);
        Ok(self.intern(if differs { Aggregate { is_old: true, ..old } } else { usual }))
    }

    /// Whether today's text has to wrap a member of `aggregate`, so that it lies where it does.
    pub(crate) fn needs_wrapper(&self, aggregate: Type, member: Type) -> bool {
        matches!(aggregate, Type::Aggregate(id) if self[id].is_old)
            && self.old_align_of(member) != self.align_of(member)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_is_a_type_of_its_own() -> Result<()> {
        let types = Types::default();
        let same = [Type::I128, Type::I64, Type::I64];
        let inner = types.old_structure(&same, false)?;
        assert_eq!(inner, types.structure(&same, false)?);
        for (field, size) in [(Type::Int(96), 32), (Type::Int(136), 40), (inner, 48), (types.array(inner, 2)?, 80)] {
            let outer = types.old_structure(&[Type::I8, field, Type::I8], false)?;
            assert_eq!((types.member(outer, 1), types.size_of(outer)), (Some((field, 8)), size));
        }
        Ok(())
    }
}
