//! Terminators, and the instructions that start a block.

use hotlink_ir::{Block, Flags, List, Op, Result, Type, Value};

use super::Decoder;
use crate::bitcode::operators;
use crate::bitcode::record::Fields;

impl Decoder<'_> {
    pub(super) fn ret(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let value = if fields.is_empty() { None } else { Some(self.values.operand(&mut fields)?) };
        self.terminate(Op::Ret(value))
    }

    pub(super) fn br(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let then = self.block(fields.next()?)?;
        if fields.is_empty() {
            return self.terminate(Op::Br(then));
        }
        let [otherwise, condition] = fields.array()?;
        let (otherwise, condition) = (self.block(otherwise)?, self.values.operand_of(Type::I1, condition)?);
        self.terminate(Op::CondBr { condition, then, otherwise })
    }

    pub(super) fn switch(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [ty, value, default] = fields.array()?;
        let (value, default) = (self.values.operand_of(self.ty(ty)?, value)?, self.block(default)?);
        let (cases, targets) = self.pairs(&mut fields, |decoder, case| decoder.values.constant(case as u32))?;
        self.terminate(Op::Switch { value, default, cases, targets })
    }

    pub(super) fn indirect_br(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [ty, address] = fields.array()?;
        let address = self.values.operand_of(self.ty(ty)?, address)?;
        let targets: Vec<Block> = fields.0.iter().map(|&target| self.block(target)).collect::<Result<_>>()?;
        let targets = self.values.builder.body.list(targets);
        self.terminate(Op::IndirectBr { address, targets })
    }

    pub(super) fn resume(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let exception = self.values.operand(&mut fields)?;
        self.terminate(Op::Resume(exception))
    }

    pub(super) fn phi(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let ty = self.ty(fields.next()?)?;
        let (values, blocks) = self.pairs(&mut fields, |decoder, relative| {
            let number = decoder.values.absolute(operators::signed(relative) as u64);
            Ok(Value::from_u32(number.min(u32::MAX - 1)))
        })?;
        self.values.resolve_later(values);
        Ok(self.values.builder.push_with(Op::Phi { values, blocks }, ty, operators::fast_math(fields.optional())))
    }

    pub(super) fn landing_pad(&mut self, mut fields: Fields<'_>) -> Result<Value> {
        let [ty, is_cleanup, count] = fields.array()?;
        self.operands.clear();
        for _ in 0..count {
            // Whether a clause catches or filters shows in its type too.
            fields.next()?;
            self.operands.push(self.values.operand(&mut fields)?);
        }
        let (ty, clauses) = (self.ty(ty)?, self.values.builder.body.list(self.operands.iter().copied()));
        let flags = if is_cleanup != 0 { Flags::CLEANUP } else { Flags::empty() };
        Ok(self.values.builder.push_with(Op::LandingPad { clauses }, ty, flags))
    }

    /// Takes pairs of a value and a block for as long as there are any.
    #[inline]
    fn pairs(
        &mut self,
        fields: &mut Fields<'_>,
        decode: impl Fn(&mut Self, u64) -> Result<Value>,
    ) -> Result<(List<Value>, List<Block>)> {
        let (pairs, rest) = fields.0.as_chunks();
        fields.0 = rest;
        self.operands.clear();
        self.targets.clear();
        for &[value, block] in pairs {
            let value = decode(self, value)?;
            self.operands.push(value);
            self.targets.push(self.block(block)?);
        }
        let body = &mut *self.values.builder.body;
        Ok((body.list(self.operands.iter().copied()), body.list(self.targets.iter().copied())))
    }
}
