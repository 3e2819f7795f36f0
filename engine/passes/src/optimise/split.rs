//! Scalar replacement: splits each `alloca` that is only accessed at known offsets into one for each field.
//!
//! Afterwards a field is loaded and stored whole and as one type, so that it can be promoted. Copies and fills become
//! loads and stores, and accesses that do not match the fields, as those of a union, become casts and shifts.

mod slots;
mod survey;

use hotlink_ir::{
    Align, BinaryOp, Block, Builder, Function, Intrinsic, Node, Op, Result, Rewritten, Type, Value, cfg, rewrite,
};

use self::slots::{MAX_COPIED_SLOTS, Slot};
use self::survey::Survey;
use super::effects::{Source, Transfer, marked_object};
use super::reinterpret::{extract, from_bits, integer_of_size, reinterpret, to_bits};
use crate::Context;
use crate::edit::copy_memory;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    if !body[Block::ENTRY].iter().any(|&value| matches!(body[value].op, Op::Alloca { .. })) {
        return Ok(());
    }
    let order = cfg::keep_reachable(body);
    let survey = Survey::new(body, context.types, &order);
    let mut builder = Builder::new(body, context.types);
    let mut allocate = |(slots, align): (&[Slot], Align)| -> Vec<Field> {
        let field = |&slot: &Slot| Field { slot, address: builder.temporary(slot.size(), align.at_offset(slot.start)) };
        slots.iter().map(field).collect()
    };
    let layouts = survey.layouts();
    let objects: Vec<_> = survey.objects(&layouts).map(|object| object.map(&mut allocate)).collect();
    if objects.iter().all(Option::is_none) {
        return Ok(());
    }
    let side = |address| match survey.place(address).and_then(|(object, at)| Some((objects[object].as_ref()?, at))) {
        Some((fields, offset)) => Side::Split(fields, offset as u64),
        None => Side::Memory(address),
    };
    rewrite(body, context.types, |builder, value| Ok(replace(builder, value, side)))
}

/// A slot of one object, with the `alloca` that holds it.
#[derive(Clone, Copy)]
struct Field {
    slot: Slot,
    address: Value,
}

/// Where an access starts.
#[derive(Clone, Copy)]
enum Side<'a> {
    /// At this offset of an object that is being split.
    Split(&'a [Field], u64),
    Memory(Value),
}

/// A place inside one field, or in other memory.
#[derive(Clone, Copy)]
struct Part {
    address: Value,
    offset: u64,
    /// The type of the field, if it is to be promoted.
    ty: Option<Type>,
    /// How many bytes there are before the next field.
    room: u64,
}

fn replace<'a>(builder: &mut Builder<'_>, value: Value, side: impl Fn(Value) -> Side<'a>) -> Rewritten {
    let Node { op, ty, .. } = builder.body[value];
    let split = |address| Some(side(address)).filter(|side| matches!(side, Side::Split(..)));
    match op {
        Op::Alloca { .. } | Op::Offset { .. } if split(value).is_some() => {}
        Op::Load { address, .. } if let Some(from) = split(address) => {
            return Rewritten::Replace(load(builder, from, ty));
        }
        Op::Store { address, value, .. } if let Some(to) = split(address) => store(builder, to, value),
        Op::Intrinsic { id, .. }
            if let Some(Side::Split(fields, at)) = marked_object(builder.body, value).map(&side) =>
        {
            if id == Intrinsic::LifetimeStart && at == 0 && fields.len() <= MAX_COPIED_SLOTS {
                for field in fields.iter().filter(|field| field.slot.ty.is_some()) {
                    builder.intrinsic(id, &[field.address], Type::Void);
                }
            }
        }
        _ => {
            let Some(Transfer { to, source, length }) = Transfer::of(builder.body, value) else {
                return Rewritten::Keep;
            };
            match (source, builder.body.bits(length)) {
                (Source::Memory(from), Some(size)) if split(to).or(split(from)).is_some() => {
                    copy(builder, side(to), side(from), size);
                }
                (Source::Byte(byte), Some(size)) if split(to).is_some() => fill(builder, side(to), byte, size),
                _ => return Rewritten::Keep,
            }
        }
    }
    Rewritten::Remove
}

fn load(builder: &mut Builder<'_>, from: Side<'_>, ty: Type) -> Value {
    let (size, first) = (builder.types.store_size(ty), from.at(0));
    if first.room >= size {
        return first.read(builder, ty);
    }
    let (whole, mut done) = (integer_of_size(size), 0);
    let mut bits = builder.zero(whole);
    while done < size {
        let part = from.at(done);
        let length = part.room.min(size - done);
        let piece = part.read(builder, integer_of_size(length));
        let piece = shift_into(builder, piece, whole, done);
        bits = if done == 0 { piece } else { builder.binary(BinaryOp::Or, bits, piece) };
        done += length;
    }
    from_bits(builder, bits, ty)
}

fn store(builder: &mut Builder<'_>, to: Side<'_>, value: Value) {
    let (size, first) = (builder.types.store_size(builder.ty(value)), to.at(0));
    if first.room >= size {
        return first.write(builder, value);
    }
    let mut done = 0;
    while done < size {
        let part = to.at(done);
        let length = part.room.min(size - done);
        let piece = extract(builder, value, done, integer_of_size(length));
        part.write(builder, piece);
        done += length;
    }
}

/// The two sides are different objects, so the order of the pieces does not matter.
fn copy(builder: &mut Builder<'_>, to: Side<'_>, from: Side<'_>, size: u64) {
    let mut done = 0;
    while done < size {
        let (to, from) = (to.at(done), from.at(done));
        let length = to.room.min(from.room).min(size - done);
        if to.ty.or(from.ty).is_some() {
            let fits = |ty: &Type| builder.types.store_size(*ty) == length;
            let ty = to.ty.filter(fits).or(from.ty.filter(fits)).unwrap_or_else(|| integer_of_size(length));
            let piece = from.read(builder, ty);
            to.write(builder, piece);
        } else {
            let (to, from) = (to.pointer(builder), from.pointer(builder));
            copy_memory(builder, to, from, length, false);
        }
        done += length;
    }
}

fn fill(builder: &mut Builder<'_>, to: Side<'_>, byte: Value, size: u64) {
    let mut done = 0;
    while done < size {
        let part = to.at(done);
        let length = part.room.min(size - done);
        if let (Some(ty), Some(byte)) = (part.ty, builder.body.bits(byte)) {
            let words = vec![u64::from_le_bytes([byte as u8; 8]); length.div_ceil(8) as usize];
            let is_whole = builder.types.store_size(ty) == length && ty.scalar().bits() <= 64;
            let piece = builder.words(if is_whole { ty } else { integer_of_size(length) }, &words);
            part.write(builder, piece);
        } else {
            let args = [part.pointer(builder), byte, builder.bits(Type::I64, length), builder.zero(Type::I1)];
            builder.intrinsic(Intrinsic::Memset, &args, Type::Void);
        }
        done += length;
    }
}

/// The integer `piece` at byte `offset` of an otherwise zero `whole`.
fn shift_into(builder: &mut Builder<'_>, piece: Value, whole: Type, offset: u64) -> Value {
    // Poison of an odd width has stray bits above it, which would reach the other pieces.
    let ty = builder.ty(piece);
    let piece = if ty.bits().is_power_of_two() { piece } else { builder.push(Op::Freeze(piece), ty) };
    let wide = builder.resize(piece, whole, false);
    if offset == 0 { wide } else { builder.binary_with(BinaryOp::Shl, wide, offset as i64 * 8) }
}

impl Side<'_> {
    /// The place `distance` bytes on. The slots cover every byte that is accessed.
    fn at(self, distance: u64) -> Part {
        match self {
            Self::Memory(address) => Part { address, offset: distance, ty: None, room: u64::MAX },
            Self::Split(fields, start) => {
                let at = start + distance;
                let Field { slot, address } = fields[fields.partition_point(|field| field.slot.end <= at)];
                Part { address, offset: at - slot.start, ty: slot.ty, room: slot.end - at }
            }
        }
    }
}

impl Part {
    fn pointer(self, builder: &mut Builder<'_>) -> Value {
        builder.offset(self.address, self.offset as i64)
    }

    fn read(self, builder: &mut Builder<'_>, ty: Type) -> Value {
        let Some(own) = self.ty else {
            let pointer = self.pointer(builder);
            return builder.load(ty, pointer, Align::ONE);
        };
        let whole = builder.load(own, self.address, Align::ONE);
        extract(builder, whole, self.offset, ty)
    }

    fn write(self, builder: &mut Builder<'_>, value: Value) {
        let size = builder.types.store_size(builder.ty(value));
        let (value, address) = match self.ty {
            None => (value, self.pointer(builder)),
            Some(own) if builder.types.store_size(own) == size => (reinterpret(builder, value, own), self.address),
            Some(own) => (self.merge(builder, own, value, size), self.address),
        };
        builder.store(value, address, Align::ONE);
    }

    /// The field's value with `size` bytes replaced by `value`.
    fn merge(self, builder: &mut Builder<'_>, own: Type, value: Value, size: u64) -> Value {
        let old = builder.load(own, self.address, Align::ONE);
        let (old, new) = (to_bits(builder, old), to_bits(builder, value));
        let whole = builder.ty(old);
        let mut mask = vec![u64::MAX; whole.bits().div_ceil(64) as usize];
        (self.offset..self.offset + size).for_each(|byte| mask[byte as usize / 8] &= !(0xff << (byte % 8 * 8)));
        let mask = builder.words(whole, &mask);
        let (kept, new) = (builder.binary(BinaryOp::And, old, mask), shift_into(builder, new, whole, self.offset));
        let merged = builder.binary(BinaryOp::Or, kept, new);
        from_bits(builder, merged, own)
    }
}
