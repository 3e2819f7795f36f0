//! Decodes a function's block: its records in order, each handed to the file for its family of instructions.

mod arithmetic;
mod call;
mod control;
mod debug;
mod hints;
mod memory;

use cranelift_entity::EntityRef;
use hotlink_ir::{Block, Error, Function, GlobalId, GlobalKind, Op, Result, Type, Value};

use super::codes::{block, instruction as code};
use super::metadata::{Metadata, Numbering};
use super::record::{Fields, Record};
use super::stream::{Entry, Extent};
use super::symbols::Details;
use super::values::Values;
use super::{Scope, damaged, unknown};
use crate::calls::Calls;
use crate::debug::Describer;

/// Real code has about one value for this many of the shortest possible entries.
const ENTRIES_PER_VALUE: usize = 8;

/// What is wanted of a function besides its code.
#[derive(Default)]
pub(super) struct Extras<'a> {
    /// The flags that only the optimiser uses.
    pub(super) hints: bool,
    /// What makes its debug information.
    pub(super) describer: Option<&'a Describer>,
    /// Gets the number of the type of each `alloca` and `getelementptr`, with the address of its object.
    pub(super) mentions: Option<&'a mut Vec<(u64, Value)>>,
}

pub(super) fn read(scope: Scope<'_>, id: GlobalId, details: &Details, extras: Extras<'_>) -> Result<Function> {
    details.check_supported()?;
    if details.has_prefix_or_prologue {
        return Err(Error::unsupported("a function with prefix or prologue data"));
    }
    let extent = extent(scope, id)?;
    let (signature, attributes) = scope.declaration(id, details)?;
    let mut function = Function::new(scope.types, signature, attributes, extent.max_entries() / ENTRIES_PER_VALUE + 4);
    let mut decoder = Decoder::new(Values::new(scope, &mut function.body, extent.max_entries()), id);
    function.personality = details.constant().map(|id| decoder.values.constant(id)).transpose()?;
    decoder.starts = extras.hints.then(Vec::new);
    decoder.mentions = extras.mentions;
    extras.describer.into_iter().for_each(|describer| decoder.start_survey(describer));
    decoder.read_records(extent)?;
    decoder.add_hints(details)?;
    decoder.annotate();
    let Decoder { values, calls, .. } = decoder;
    values.finish()?;
    calls.finish(&mut function.body);
    Ok(function)
}

/// How many blocks a function has, from the first record of its body.
pub(super) fn block_count(scope: Scope<'_>, id: GlobalId) -> Result<u32> {
    let (unit, extent) = (scope.unit_of(id), extent(scope, id)?);
    let mut record = Record::default();
    match unit.info.enter(scope.data, extent).next_record(&mut record)? {
        Some(code::DECLARE_BLOCKS) => declared_blocks(record.fields(), extent),
        _ => Err(damaged("a function has no blocks")),
    }
}

pub(super) fn extent(scope: Scope<'_>, id: GlobalId) -> Result<Extent> {
    let global = &scope.module.globals[id];
    if global.kind != GlobalKind::Function || !global.defined {
        return Err(Error::invalid("the global is not a function with a body"));
    }
    scope.unit_of(id).block_at(scope.data, scope.file.details[id].body, block::FUNCTION)
}

/// Each block takes at least one entry, for its terminator.
fn declared_blocks(mut fields: Fields<'_>, extent: Extent) -> Result<u32> {
    let count = u32::try_from(fields.next()?).ok().filter(|&count| count < u32::MAX);
    let count = count.filter(|&count| (1..=extent.max_entries()).contains(&(count as usize)));
    count.ok_or_else(|| damaged("a function declares an impossible number of blocks"))
}

struct Decoder<'a> {
    values: Values<'a>,
    function: GlobalId,
    calls: Calls,
    block_count: usize,
    /// The block of the last instruction, and where what it built starts there.
    last_instruction: Option<(Block, usize)>,
    last_line: u32,
    /// The same for each instruction, if hints are wanted.
    starts: Option<Vec<(Block, usize)>>,
    mentions: Option<&'a mut Vec<(u64, Value)>>,
    attachments: Option<Extent>,
    /// The tag and the first operand of each operand bundle for the next call.
    bundles: Vec<[u64; 2]>,
    metadata_blocks: Vec<Extent>,
    metadata: Option<Metadata>,
    surveyor: Option<Box<debug::Surveyor<'a>>>,
    /// Buffers that one instruction after another uses.
    operands: Vec<Value>,
    targets: Vec<Block>,
}

impl<'a> Decoder<'a> {
    fn new(values: Values<'a>, function: GlobalId) -> Self {
        Self {
            values,
            function,
            calls: Calls::default(),
            block_count: 0,
            last_instruction: None,
            last_line: 0,
            starts: None,
            mentions: None,
            attachments: None,
            bundles: Vec::new(),
            metadata_blocks: Vec::new(),
            metadata: None,
            surveyor: None,
            operands: Vec::new(),
            targets: Vec::new(),
        }
    }

    fn read_records(&mut self, extent: Extent) -> Result<()> {
        let Scope { unit, data, .. } = self.values.scope;
        let (mut reader, mut record) = (unit.info.enter(data, extent), Record::default());
        loop {
            match reader.next(&mut record)? {
                Entry::Record(code) => self.record(code, record.fields(), extent)?,
                Entry::Block(inner) => match inner.id {
                    block::CONSTANTS => self.values.add_constants(unit.info.enter(data, inner))?,
                    block::METADATA => self.metadata_blocks.push(inner),
                    block::METADATA_ATTACHMENTS => self.attachments = Some(inner),
                    ..=block::LAST => {}
                    id => return Err(unknown("kind of block", id)),
                },
                Entry::End if self.block_count == 0 || self.values.builder.block.is_some() => {
                    return Err(damaged("a function ends before its last block does"));
                }
                Entry::End => return Ok(()),
            }
        }
    }

    #[inline(always)]
    fn record(&mut self, code: u64, fields: Fields<'_>, extent: Extent) -> Result<()> {
        let value = match code {
            code::LOAD => self.start()?.load(fields, false)?,
            code::GEP => self.start()?.gep(fields)?,
            code::ALLOCA => self.start()?.alloca(fields)?,
            code::BINARY => self.start()?.binary(fields)?,
            code::CAST => self.start()?.cast(fields)?,
            code::COMPARE => self.start()?.compare(fields)?,
            code::SELECT => self.start()?.select(fields)?,
            code::PHI => self.start()?.phi(fields)?,
            code::UNARY => self.start()?.unary(fields)?,
            code::FREEZE => self.start()?.freeze(fields)?,
            code::EXTRACT_VALUE => self.start()?.extract_value(fields)?,
            code::INSERT_VALUE => self.start()?.insert_value(fields)?,
            code::EXTRACT_ELEMENT => self.start()?.extract_element(fields)?,
            code::INSERT_ELEMENT => self.start()?.insert_element(fields)?,
            code::SHUFFLE => self.start()?.shuffle(fields)?,
            code::ATOMIC_LOAD => self.start()?.load(fields, true)?,
            code::CMPXCHG => self.start()?.cmpxchg(fields)?,
            code::ATOMIC_RMW => self.start()?.atomic_rmw(fields)?,
            code::VA_ARG => self.start()?.va_arg(fields)?,
            code::LANDING_PAD => self.start()?.landing_pad(fields)?,

            code::STORE => return self.start()?.store(fields, false),
            code::ATOMIC_STORE => return self.start()?.store(fields, true),
            code::FENCE => return self.start()?.fence(fields),
            code::CALL => return self.start()?.call(fields),
            code::INVOKE => return self.start()?.invoke(fields),
            code::BR => return self.start()?.br(fields),
            code::RET => return self.start()?.ret(fields),
            code::SWITCH => return self.start()?.switch(fields),
            code::INDIRECT_BR => return self.start()?.indirect_br(fields),
            code::RESUME => return self.start()?.resume(fields),
            code::UNREACHABLE => return self.start()?.terminate(Op::Unreachable),
            _ => return self.other_record(code, fields, extent),
        };
        self.values.define(value)
    }

    fn other_record(&mut self, code: u64, mut fields: Fields<'_>, extent: Extent) -> Result<()> {
        match code {
            code::DECLARE_BLOCKS => self.declare_blocks(declared_blocks(fields, extent)?)?,
            code::LOCATION | code::SAME_LOCATION if self.surveyor.is_some() => {
                let number = self.survey_location((code == code::LOCATION).then_some(fields));
                self.set_line(number);
            }
            code::DEBUG_VALUE..=code::LAST_DEBUG_RECORD if self.surveyor.is_some() => self.survey_record(code, fields),
            code::LOCATION => self.set_line(fields.next()? as u32),
            code::SAME_LOCATION => self.set_line(self.last_line),
            code::OPERAND_BUNDLE => self.bundles.push([fields.next()?, fields.optional()]),
            code::BLOCK_ADDRESS_USERS | code::DEBUG_VALUE..=code::LAST_DEBUG_RECORD => {}
            code::CALL_BR => self.start()?.call_br(fields)?,
            code::CLEANUP_RET..=code::CATCH_SWITCH => return Err(Error::unsupported("Windows exception handling")),
            _ => return Err(unknown("instruction", code)),
        }
        Ok(())
    }

    fn declare_blocks(&mut self, count: u32) -> Result<()> {
        if self.block_count != 0 {
            return Err(damaged("a function declares its blocks twice"));
        }
        let builder = &mut self.values.builder;
        for _ in 0..count {
            builder.body.add_block();
        }
        builder.body[Block::ENTRY].reserve(64);
        builder.switch_to(Block::ENTRY);
        self.block_count = count as usize;
        Ok(())
    }

    /// Comes before each instruction.
    #[inline(always)]
    fn start(&mut self) -> Result<&mut Self> {
        let builder = &self.values.builder;
        let block = builder.block.ok_or_else(|| damaged("an instruction is in no block"))?;
        self.last_instruction = Some((block, builder.body[block].len()));
        if let Some(starts) = &mut self.starts {
            starts.extend(self.last_instruction);
        }
        Ok(self)
    }

    /// The metadata that the function can name, which is read when it is first needed.
    fn metadata(&mut self) -> Result<Numbering<'a, '_>> {
        let scope = self.values.scope;
        let own = match &mut self.metadata {
            Some(own) => own,
            unread => unread.insert(Metadata::of_function(scope, &self.metadata_blocks)?),
        };
        Numbering::new(scope, &scope.file.bytes, own, self.function)
    }

    /// A location follows its instruction, which may have become none or several.
    fn set_line(&mut self, line: u32) {
        self.last_line = line;
        let Some((block, start)) = self.last_instruction.take() else { return };
        let body = &mut *self.values.builder.body;
        for position in start..body[block].len() {
            let instruction = body[block][position];
            body[instruction].line = line;
        }
    }

    #[inline]
    fn terminate(&mut self, op: Op) -> Result<()> {
        self.values.builder.push(op, Type::Void);
        self.next_block();
        Ok(())
    }

    /// One growing list is handed from block to block, and each keeps a copy of the exact size.
    fn next_block(&mut self) {
        let builder = &mut self.values.builder;
        let Some(finished) = builder.block.take() else { return };
        if finished.index() + 1 < self.block_count {
            let (next, exact) = (Block::new(finished.index() + 1), builder.body[finished].clone());
            builder.body[next] = std::mem::replace(&mut builder.body[finished], exact);
            builder.body[next].clear();
            builder.switch_to(next);
        }
    }

    #[inline]
    fn block(&self, number: u64) -> Result<Block> {
        let block = (number < self.block_count as u64).then(|| Block::new(number as usize));
        block.ok_or_else(|| damaged("an instruction names a block that does not exist"))
    }

    #[inline]
    fn ty(&self, id: u64) -> Result<Type> {
        self.values.scope.ty(id)
    }

    /// An operand that has the type of an earlier one.
    #[inline(always)]
    fn operand_like(&mut self, earlier: Value, fields: &mut Fields<'_>) -> Result<Value> {
        self.values.operand_of(self.values.builder.ty(earlier), fields.next()?)
    }

    /// Appends all the operands that are left to `self.operands`.
    #[inline]
    fn remaining_operands(&mut self, mut fields: Fields<'_>) -> Result<()> {
        while !fields.is_empty() {
            self.operands.push(self.values.operand(&mut fields)?);
        }
        Ok(())
    }
}
