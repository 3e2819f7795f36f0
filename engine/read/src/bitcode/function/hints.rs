//! Reads what only the optimiser wants of a function: `noalias`, `!prof` and `!invariant.load`.
//! A coroutine is always read with these, for its `!coro.outside.frame`.

use hotlink_ir::{Body, Flags, Op, Result, Value};

use super::Decoder;
use crate::bitcode::codes::attachment;
use crate::bitcode::record::Record;
use crate::bitcode::symbols::Details;
use crate::bitcode::values::Values;

impl Decoder<'_> {
    /// Comes after the last record, and does nothing unless hints are wanted. It adds no value to the body.
    pub(super) fn add_hints(&mut self, details: &Details) -> Result<()> {
        let Some(starts) = self.starts.take() else { return Ok(()) };
        let scope = self.values.scope;
        let unaliased = scope.tables.attributes.list(details.attributes.into())?.unaliased;
        let body = &mut *self.values.builder.body;
        for param in body.values().take(u32::BITS as usize).filter(|param| unaliased >> param.as_u32() & 1 != 0) {
            body.add_hints(param, Flags::NO_ALIAS);
        }
        let Some(extent) = self.attachments else { return Ok(()) };
        let (mut reader, mut record) = (scope.unit.info.enter(scope.data, extent), Record::default());
        while reader.next_record(&mut record)?.is_some() {
            // Pairs of a kind and a node follow the instruction's number. The function's own have no number.
            let Some((&number, pairs)) = record.fields().0.split_first().filter(|(_, rest)| rest.len() % 2 == 0) else {
                continue;
            };
            let body = &*self.values.builder.body;
            let Some(&value) = starts.get(number as usize).and_then(|&(block, start)| body[block].get(start)) else {
                continue;
            };
            for pair in pairs.chunks_exact(2) {
                let hints = self.hints(value, pair[0], pair[1] as u32)?;
                self.values.builder.body.add_hints(value, hints);
            }
        }
        Ok(())
    }

    fn hints(&mut self, instruction: Value, kind: u64, node: u32) -> Result<Flags> {
        Ok(match (kind, self.values.builder.body.op(instruction)) {
            (attachment::INVARIANT_LOAD, _) => Flags::INVARIANT,
            (attachment::OUTSIDE_FRAME, _) if self.values.scope.unit.producer.fixes(kind) => Flags::OUTSIDE_FRAME,
            (attachment::PROFILE, Op::CondBr { .. }) => self.branch_weights(node)?.unwrap_or_default(),
            _ => Flags::empty(),
        })
    }

    fn branch_weights(&mut self, node: u32) -> Result<Option<Flags>> {
        let scope = self.values.scope;
        // Weights share their block with debug metadata, whose faults must not fail the function.
        let Some([then, otherwise]) = self.metadata().ok().and_then(|items| items.weights(node)) else {
            return Ok(None);
        };
        let mut scratch = Body::default();
        let mut constants = Values::new(scope, &mut scratch, 0);
        let (then, otherwise) = (constants.get(then)?, constants.get(otherwise)?);
        Ok(scratch.bits(then).zip(scratch.bits(otherwise)).map(|(a, b)| Flags::of_branch_weights(a, b)))
    }
}
