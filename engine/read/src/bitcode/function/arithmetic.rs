//! Instructions that only compute: arithmetic, casts, comparisons, and access to vectors and aggregates.

use hotlink_ir::{Op, Result, Value};
use smallvec::SmallVec;

use super::Decoder;
use crate::bitcode::operators;
use crate::bitcode::record::Fields;

impl Decoder<'_> {
    pub(super) fn binary(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let a = self.values.operand(&mut fields)?;
        let b = self.operand_like(a, &mut fields)?;
        operators::binary(&mut self.values.builder, fields.next()?, a, b, fields.optional())
    }

    pub(super) fn unary(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let value = self.values.operand(&mut fields)?;
        operators::unary(&mut self.values.builder, fields.next()?, value, fields.optional())
    }

    pub(super) fn cast(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let value = self.values.operand(&mut fields)?;
        let to = self.ty(fields.next()?)?;
        operators::cast(&mut self.values.builder, fields.next()?, value, to, fields.optional())
    }

    pub(super) fn compare(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let a = self.values.operand(&mut fields)?;
        let b = self.operand_like(a, &mut fields)?;
        operators::compare(&mut self.values.builder, fields.next()?, a, b, fields.optional())
    }

    pub(super) fn select(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let then = self.values.operand(&mut fields)?;
        let otherwise = self.operand_like(then, &mut fields)?;
        let condition = self.values.operand(&mut fields)?;
        let (builder, flags) = (&mut self.values.builder, operators::fast_math(fields.optional()));
        Ok(builder.push_with(Op::Select { condition, then, otherwise }, builder.ty(then), flags))
    }

    pub(super) fn freeze(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let value = self.values.operand(&mut fields)?;
        Ok(self.values.builder.push(Op::Freeze(value), self.values.builder.ty(value)))
    }

    pub(super) fn extract_value(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let aggregate = self.values.operand(&mut fields)?;
        self.values.builder.extract_value(aggregate, &path(fields))
    }

    pub(super) fn insert_value(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let (aggregate, member) = (self.values.operand(&mut fields)?, self.values.operand(&mut fields)?);
        Ok(self.values.builder.insert_value(aggregate, member, &path(fields)))
    }

    pub(super) fn extract_element(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let (vector, index) = (self.values.operand(&mut fields)?, self.values.operand(&mut fields)?);
        Ok(self.values.builder.extract_element(vector, index))
    }

    pub(super) fn insert_element(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let vector = self.values.operand(&mut fields)?;
        let element = self.values.operand_of(self.values.builder.ty(vector).scalar(), fields.next()?)?;
        let index = self.values.operand(&mut fields)?;
        Ok(self.values.builder.insert_element(vector, element, index))
    }

    pub(super) fn shuffle(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let first = self.values.operand(&mut fields)?;
        let second = self.operand_like(first, &mut fields)?;
        let mask = self.values.operand(&mut fields)?;
        self.values.shuffle(first, second, mask)
    }
}

fn path(fields: Fields<'_>) -> SmallVec<[u32; 4]> {
    fields.0.iter().map(|&index| index as u32).collect()
}
