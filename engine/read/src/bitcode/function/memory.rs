//! Instructions that make addresses or touch memory.

use hotlink_ir::{Align, Error, Flags, Op, Ordering, Result, RmwOp, Type, Value};

use super::Decoder;
use crate::bitcode::record::Fields;
use crate::bitcode::{look_up, operators};

impl Decoder<'_> {
    pub(super) fn alloca(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let [ty, count_type, count, packed] = fields.array()?;
        if fields.optional() != 0 {
            return Err(Error::unsupported("an `alloca` in another address space"));
        }
        // Three flags sit between the alignment's low five bits and its high three.
        let align = operators::alignment(packed & 0x1f | packed >> 3 & 0xe0)?;
        // Alone among operands, the count has an absolute number, and a type even if it is defined.
        let relative = self.values.absolute(count).into();
        let (element, count) = (self.ty(ty)?, self.values.operand_of(self.ty(count_type)?, relative)?);
        let slot = self.values.builder.alloca(element, Some(count), align)?;
        self.mentions.iter_mut().for_each(|mentions| mentions.push((ty, slot)));
        Ok(slot)
    }

    pub(super) fn gep(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let [_flags, ty] = fields.array()?;
        let (pointee, base) = (self.values.scope.element(ty)?, self.values.operand(&mut fields)?);
        self.mentions.iter_mut().for_each(|mentions| mentions.push((ty, base)));
        self.operands.clear();
        self.remaining_operands(fields)?;
        self.values.builder.gep(pointee, base, &self.operands)
    }

    #[inline(always)]
    pub(super) fn load(&mut self, mut fields: Fields<'_>, is_atomic: bool) -> Result<Value> {
        let address = self.values.operand(&mut fields)?;
        let ty = self.ty(fields.next()?)?;
        let (align, ordering, flags) = self.access(ty, fields, is_atomic)?;
        Ok(self.values.builder.push_with(Op::Load { address, align, ordering }, ty, flags))
    }

    #[inline(always)]
    pub(super) fn store(&mut self, mut fields: Fields<'_>, is_atomic: bool) -> Result<()> {
        let (address, value) = (self.values.operand(&mut fields)?, self.values.operand(&mut fields)?);
        let (align, ordering, flags) = self.access(self.values.builder.ty(value), fields, is_atomic)?;
        self.values.builder.push_with(Op::Store { address, value, align, ordering }, Type::Void, flags);
        Ok(())
    }

    /// The fields that end a `load` and a `store`.
    #[inline(always)]
    fn access(&self, ty: Type, mut fields: Fields<'_>, is_atomic: bool) -> Result<(Align, Option<Ordering>, Flags)> {
        let [align, is_volatile] = fields.array()?;
        let align = self.alignment(align, ty)?;
        if !is_atomic {
            return Ok((align, None, volatile(is_volatile)));
        }
        let (ordering, scope) = synchronisation(&mut fields)?;
        Ok((align, Some(ordering), volatile(is_volatile) | scope))
    }

    pub(super) fn cmpxchg(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let (address, expected) = (self.values.operand(&mut fields)?, self.values.operand(&mut fields)?);
        let (new, ty) = (self.operand_like(expected, &mut fields)?, self.values.builder.ty(expected));
        let is_volatile = fields.next()?;
        let (on_success, scope) = synchronisation(&mut fields)?;
        let [on_failure, _is_weak] = fields.array()?;
        let ordering = on_success.join(operators::ordering(on_failure)?);
        let op = Op::CmpXchg { address, expected, new, align: self.alignment(fields.optional(), ty)?, ordering };
        let result = self.values.scope.types.structure(&[ty, Type::I1], false)?;
        Ok(self.values.builder.push_with(op, result, volatile(is_volatile) | scope))
    }

    pub(super) fn atomic_rmw(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let (address, value) = (self.values.operand(&mut fields)?, self.values.operand(&mut fields)?);
        let [operation, is_volatile] = fields.array()?;
        let (op, ty) = (look_up(RmwOp::ALL, operation, "atomic operation")?, self.values.builder.ty(value));
        let (ordering, scope) = synchronisation(&mut fields)?;
        let op = Op::AtomicRmw { op, address, value, align: self.alignment(fields.optional(), ty)?, ordering };
        Ok(self.values.builder.push_with(op, ty, volatile(is_volatile) | scope))
    }

    pub(super) fn fence(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let (ordering, scope) = synchronisation(&mut fields)?;
        self.values.builder.push_with(Op::Fence(ordering), Type::Void, scope);
        Ok(())
    }

    pub(super) fn va_arg(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let [list_type, list, ty] = fields.array()?;
        let (list, ty) = (self.values.operand_of(self.ty(list_type)?, list)?, self.ty(ty)?);
        Ok(self.values.builder.push(Op::VaArg(list), ty))
    }

    #[inline(always)]
    fn alignment(&self, encoded: u64, ty: Type) -> Result<Align> {
        Ok(operators::alignment(encoded)?.unwrap_or_else(|| self.values.scope.types.align_of(ty)))
    }
}

#[inline]
fn volatile(field: u64) -> Flags {
    if field != 0 { Flags::VOLATILE } else { Flags::empty() }
}

/// An ordering and a scope. Any scope wider than one thread is taken as the whole system.
fn synchronisation(fields: &mut Fields<'_>) -> Result<(Ordering, Flags)> {
    let [ordering, scope] = fields.array()?;
    Ok((operators::ordering(ordering)?, if scope == 0 { Flags::SINGLE_THREAD } else { Flags::empty() }))
}
