//! Constants: where each one's record is, and how it is decoded when a body first uses it.
//!
//! A constant may refer to later ones, and to any depth, so decoding keeps a stack of its own.

use hotlink_ir::{Block, Constant, Error, FloatKind, Result, Symbol, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::codes::constant as code;
use super::record::{Fields, Record, Want};
use super::stream::{Bookmarks, Reader};
use super::values::{Slot, Values};
use super::{Scope, damaged, function, operators, unknown};

/// The index of a unit's or a function's constants block.
#[derive(Default)]
pub(super) struct ConstantTable {
    bookmarks: Bookmarks,
    /// The number of its first value.
    first: u32,
    entries: Vec<ConstantEntry>,
}

#[derive(Clone, Copy)]
struct ConstantEntry {
    ty: u32,
    form: Form,
    /// The bits of an integer, and otherwise the position of the record.
    content: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The commonest constant by far, and no larger than its position.
    Integer,
    Asm,
    Other,
}

impl Scope<'_> {
    /// The bits and the width of one of the unit's constants, if it is an integer of at most 64 bits and not zero.
    pub(super) fn small_integer(&self, id: u32) -> Option<(u64, u32)> {
        let table = &self.tables.constants;
        let entry = table.entries.get(id.checked_sub(table.first)? as usize).filter(|it| it.form == Form::Integer)?;
        let Ok(Type::Int(width @ 1..=64)) = self.ty(entry.ty.into()) else { return None };
        Some((entry.content & u64::MAX >> (64 - width), width))
    }
}

/// Until a record sets the type, it is `i32`, which need not be in the type table.
const INITIAL_TYPE: u32 = u32::MAX;

impl ConstantTable {
    pub(super) fn read(reader: Option<Reader<'_>>, first: u32) -> Result<Self> {
        let Some(mut reader) = reader else { return Ok(Self { first, ..Self::default() }) };
        let (mut entries, mut record, mut ty) = (Vec::with_capacity(16), Record::default(), INITIAL_TYPE);
        while let Some(code) =
            reader.next_record_if(&mut record, |code| matches!(code, code::SET_TYPE | code::INTEGER))?
        {
            let (form, content) = match code {
                code::SET_TYPE => {
                    ty = record.fields().next()?.min(u64::from(INITIAL_TYPE - 1)) as u32;
                    continue;
                }
                code::INTEGER => (Form::Integer, operators::signed(record.fields().next()?) as u64),
                code::INLINE_ASM => (Form::Asm, reader.record_position() as u64),
                _ => (Form::Other, reader.record_position() as u64),
            };
            entries.push(ConstantEntry { ty, form, content });
        }
        if entries.len() > (u32::MAX - first) as usize {
            return Err(Error::limit("a module has too many constants"));
        }
        Ok(Self { bookmarks: reader.into_bookmarks(), first, entries })
    }

    /// The number after its last value.
    pub(super) fn end(&self) -> u32 {
        self.first + self.entries.len() as u32
    }

    pub(super) fn contains(&self, id: u32) -> bool {
        (self.first..self.end()).contains(&id)
    }
}

/// Inline assembly, which bitcode holds as a constant.
pub(super) struct Asm {
    pub(super) text: Vec<u8>,
    pub(super) constraints: Vec<u8>,
    pub(super) intel_dialect: bool,
}

impl Values<'_> {
    /// The global or constant with this number.
    pub(super) fn constant(&mut self, id: u32) -> Result<Value> {
        match self.simple_constant(id)? {
            Slot::Ready(value) => Ok(value),
            Slot::Empty | Slot::Waiting => {
                let (block, mut record) = (self.builder.block.take(), std::mem::take(&mut self.constant_record));
                let value = self.decode_with_operands(id, &mut record);
                (self.builder.block, self.constant_record) = (block, record);
                value
            }
        }
    }

    /// How far a constant has come, after making it if that needs no record.
    #[inline]
    fn simple_constant(&mut self, id: u32) -> Result<Slot> {
        let slot = *self.constant_slot(id)?;
        let (Slot::Empty, Some((_, ConstantEntry { form: Form::Integer, ty, content }))) = (slot, self.locate(id))
        else {
            return Ok(slot);
        };
        let ty = self.constant_type(ty)?;
        if !matches!(ty.scalar(), Type::Int(..=64)) {
            return Err(damaged("a number does not fit its type"));
        }
        self.repeat_lanes(ty)?;
        let slot = Slot::Ready(self.builder.bits(ty, content));
        *self.constant_slot(id)? = slot;
        Ok(slot)
    }

    fn constant_type(&self, id: u32) -> Result<Type> {
        if id == INITIAL_TYPE { Ok(Type::I32) } else { self.scope.ty(id.into()) }
    }

    /// The assembly with this number, if that is what it is.
    #[inline]
    pub(super) fn asm(&self, id: u32) -> Result<Option<Asm>> {
        const INTEL_DIALECT: u64 = 1 << 2;
        if !self.locate(id).is_some_and(|(_, entry)| entry.form == Form::Asm) {
            return Ok(None);
        }
        let mut record = Record::default();
        self.revisit(id, &mut record)?;
        let mut fields = record.fields();
        let [_function_type, flags] = fields.array()?;
        let mut string = || fields.next().and_then(|length| fields.take(length)).map(Fields::bytes);
        Ok(Some(Asm { text: string()?, constraints: string()?, intel_dialect: flags & INTEL_DIALECT != 0 }))
    }

    #[inline]
    fn locate(&self, id: u32) -> Option<(&ConstantTable, ConstantEntry)> {
        let table =
            if self.local_constants.contains(id) { &self.local_constants } else { &self.scope.tables.constants };
        Some((table, *table.entries.get(id.wrapping_sub(table.first) as usize)?))
    }

    /// Reads a constant's record, and gives its code and the number of its type.
    fn revisit(&self, id: u32, record: &mut Record) -> Result<(u64, u32)> {
        let (table, entry) = self.locate(id).ok_or_else(|| damaged("a constant does not exist"))?;
        let want = |code| if matches!(code, code::STRING | code::C_STRING) { Want::Text } else { Want::Fields };
        let Scope { unit, data, .. } = self.scope;
        Ok((unit.info.revisit(data, &table.bookmarks, entry.content as usize, record, want)?, entry.ty))
    }

    /// A constant whose operands are not ready goes back on the stack, beneath them.
    fn decode_with_operands(&mut self, root: u32, record: &mut Record) -> Result<Value> {
        let (mut id, mut stack) = (root, Vec::new());
        let mut operands = SmallVec::<[Value; 8]>::new();
        loop {
            let (code, ty) = self.revisit(id, record)?;
            let ty = self.constant_type(ty)?;
            let depth = stack.len();
            operands.clear();
            for operand in operand_ids(code, record.fields())? {
                match self.simple_constant(operand)? {
                    Slot::Ready(value) => operands.push(value),
                    Slot::Empty => stack.push(operand),
                    Slot::Waiting => return Err(damaged("a constant is made of itself")),
                }
            }
            if stack.len() > depth {
                stack.insert(depth, id);
                *self.constant_slot(id)? = Slot::Waiting;
            } else {
                let value = self.decode(code, ty, record, &operands)?;
                if self.builder.ty(value) != ty {
                    return Err(damaged("a constant does not have the type that it claims"));
                }
                *self.constant_slot(id)? = Slot::Ready(value);
                if id == root {
                    return Ok(value);
                }
            }
            // An operand may be on the stack twice. The root is at the bottom, and is not ready.
            id = loop {
                let next = stack.pop().unwrap_or(root);
                if !matches!(self.constant_slot(next)?, Slot::Ready(_)) {
                    break next;
                }
            };
        }
    }

    fn decode(&mut self, code: u64, ty: Type, record: &mut Record, operands: &[Value]) -> Result<Value> {
        if matches!(code, code::WIDE_INTEGER | code::FLOAT) {
            self.repeat_lanes(ty)?;
        }
        let (builder, mut fields) = (&mut self.builder, record.fields());
        match (code, ty.scalar()) {
            (_, Type::Void | Type::Metadata) => Err(damaged("a constant has a type that has no values")),
            (code::NULL, _) => Ok(builder.zero(ty)),
            (code::UNDEF, _) => Ok(builder.constant(Constant::Undef, ty)),
            (code::POISON, _) => Ok(builder.poison(ty)),
            (code::WIDE_INTEGER, Type::Int(_)) => {
                let words: Vec<u64> = fields.0.iter().map(|&word| operators::signed(word) as u64).collect();
                Ok(builder.words(ty, &words))
            }
            (code::FLOAT, Type::Float(FloatKind::X87)) => {
                // The first field has the sign, the exponent and the top 48 bits of the significand.
                let [high, low] = fields.array()?;
                Ok(builder.words(ty, &[high << 16 | low & 0xffff, high >> 48]))
            }
            (code::FLOAT, Type::Float(_)) => Ok(builder.words(ty, fields.0)),
            (code::WIDE_INTEGER | code::FLOAT, _) => Err(damaged("a number does not fit its type")),
            (code::AGGREGATE, _) => builder.aggregate(ty, operands),
            (code::STRING | code::C_STRING, _) => {
                record.text.extend((code == code::C_STRING).then_some(0));
                builder.data(ty, &record.text)
            }
            (code::DATA, _) => self.data(ty, fields),
            _ => self.expression(code, ty, fields, operands),
        }
    }

    fn data(&mut self, ty: Type, fields: Fields<'_>) -> Result<Value> {
        let element = self.scope.types.member(ty, 0).map_or(ty.scalar(), |(element, _)| element);
        let size = element.bits().min(64) as usize / 8;
        let mut bytes = Vec::with_capacity(fields.0.len() * size);
        fields.0.iter().for_each(|field| bytes.extend_from_slice(&field.to_le_bytes()[..size]));
        self.builder.data(ty, &bytes)
    }

    fn expression(&mut self, code: u64, ty: Type, fields: Fields<'_>, operands: &[Value]) -> Result<Value> {
        let (builder, [first, _, third, fourth]) = (&mut self.builder, fields.padded());
        match (code, operands) {
            (code::CAST, &[value]) => operators::cast(builder, first, value, ty, 0),
            (code::UNARY, &[value]) => operators::unary(builder, first, value, 0),
            (code::BINARY, &[a, b]) => operators::binary(builder, first, a, b, fourth),
            (code::COMPARE, &[a, b]) => operators::compare(builder, fourth, a, b, 0),
            (code::SELECT, &[condition, then, otherwise]) => Ok(builder.select(condition, then, otherwise)),
            (code::EXTRACT_ELEMENT, &[vector, index]) => Ok(builder.extract_element(vector, index)),
            (code::INSERT_ELEMENT, &[vector, element, index]) => Ok(builder.insert_element(vector, element, index)),
            (code::SHUFFLE | code::RESIZING_SHUFFLE, &[a, b, mask]) => self.shuffle(a, b, mask),
            (code::DSO_LOCAL_EQUIVALENT | code::NO_CFI, &[global]) => Ok(global),
            (code::BLOCK_ADDRESS, &[function]) => self.block_address(function, third),
            (_, &[base, ref indices @ ..]) if is_gep(code) => builder.gep(self.scope.element(first)?, base, indices),
            (code::PTRAUTH | code::PTRAUTH2, _) => Err(Error::unsupported("a `ptrauth` constant")),
            (code::INLINE_ASM, _) => Err(damaged("inline assembly is used as a value")),
            _ => Err(unknown("kind of constant", code)),
        }
    }

    fn block_address(&mut self, function: Value, block: u64) -> Result<Value> {
        match self.builder.body.symbol_at(function) {
            Some(symbol @ Symbol::Global(id)) if block < function::block_count(self.scope, id)?.into() => {
                let (function, block) = (self.builder.body.symbol(symbol), Block::from_u32(block as u32));
                Ok(self.builder.constant(Constant::BlockAddress { function, block }, Type::Ptr))
            }
            _ => Err(damaged("`blockaddress` names a block that does not exist")),
        }
    }
}

fn is_gep(code: u64) -> bool {
    matches!(code, code::GEP | code::INRANGE_GEP | code::PLAIN_GEP | code::INBOUNDS_GEP | code::INRANGE_INDEX_GEP)
}

/// The numbers of the constants that a record is made of.
#[inline]
fn operand_ids(code: u64, mut fields: Fields<'_>) -> Result<SmallVec<[u32; 4]>> {
    let id = |&field: &u64| u32::try_from(field).unwrap_or(u32::MAX);
    let positions: &[usize] = match code {
        code::AGGREGATE => return Ok(fields.0.iter().map(id).collect()),
        _ if is_gep(code) => {
            // Pairs of a type and an operand follow the pointee's type and, in some forms, flags and a range.
            fields.take(if matches!(code, code::PLAIN_GEP | code::INBOUNDS_GEP) { 1 } else { 2 })?;
            if code == code::INRANGE_GEP {
                fields.next().and_then(|width| fields.skip_range(width))?;
            }
            return Ok(fields.0.iter().skip(1).step_by(2).map(id).collect());
        }
        code::UNARY | code::DSO_LOCAL_EQUIVALENT | code::NO_CFI | code::BLOCK_ADDRESS => &[1],
        code::CAST => &[2],
        code::BINARY | code::COMPARE => &[1, 2],
        code::EXTRACT_ELEMENT => &[1, 3],
        code::SELECT | code::SHUFFLE => &[0, 1, 2],
        code::INSERT_ELEMENT => &[0, 1, 3],
        code::RESIZING_SHUFFLE => &[1, 2, 3],
        _ => return Ok(smallvec![]),
    };
    Ok(positions.iter().map(|&position| fields.0.get(position).map_or(u32::MAX, id)).collect())
}
