//! Moves values into and out of the [units](Unit) that the ABI has assigned to registers and stack slots.
//!
//! A unit's *contents* are one value if it [is whole](Unit::is_whole), and otherwise words of bits.

use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentPurpose, types};
use hotlink_ir::{Passing, Type};
use smallvec::{SmallVec, smallvec};

use super::values::Address;
use super::{Translator, Values};
use crate::abi::{Bits, Place, Seat, Unit};

/// Where the units of a transfer are in memory.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub(super) image: Address,
    pub(super) stack: Address,
}

impl Memory {
    pub(super) fn of(self, unit: &Unit) -> Address {
        match unit.place {
            Place::Register { image, .. } => self.image.plus(image),
            Place::Stack(offset) => self.stack.plus(offset),
        }
    }
}

/// One item for each argument register that Cranelift knows of, by [`Seat`].
#[derive(Default)]
pub(super) struct Seats<T> {
    pub(super) ints: SmallVec<[T; 8]>,
    pub(super) vectors: SmallVec<[T; 8]>,
    pub(super) result_pointer: Option<T>,
}

impl<T: Copy> Seats<T> {
    pub(super) fn set(&mut self, seat: Seat, item: T) {
        let (list, index) = match seat {
            Seat::Int(index) => (&mut self.ints, index),
            Seat::Vector(index) => (&mut self.vectors, index),
            Seat::ResultPointer => return self.result_pointer = Some(item),
            Seat::Unreachable => return,
        };
        // Only integer seats are skipped, and any integer can stand in one.
        list.resize(list.len().max(usize::from(index) + 1), item);
        list[usize::from(index)] = item;
    }

    /// The position of a seat in [`Seats::all`].
    pub(super) fn position(&self, seat: Seat) -> usize {
        match seat {
            Seat::Int(index) => index.into(),
            Seat::Vector(index) => self.ints.len() + usize::from(index),
            _ => self.ints.len() + self.vectors.len(),
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = T> {
        self.ints.iter().chain(&self.vectors).chain(&self.result_pointer).copied()
    }

    /// The parameters of a CLIF signature with these seats.
    pub(super) fn params(&self, type_of: impl Fn(T) -> clif::Type) -> Vec<AbiParam> {
        let mut params: Vec<_> = self.all().map(|item| AbiParam::new(type_of(item))).collect();
        if let (Some(_), Some(last)) = (self.result_pointer, params.last_mut()) {
            last.purpose = ArgumentPurpose::StructReturn;
        }
        params
    }
}

/// The units of each parameter in turn.
pub(super) fn by_value(units: &[Unit]) -> impl Iterator<Item = (usize, &[Unit])> {
    units.chunk_by(|a, b| a.value == b.value).map(|units| (units[0].value as usize, units))
}

fn by_leaf(units: &[Unit]) -> impl Iterator<Item = &[Unit]> {
    units.chunk_by(|a, b| a.leaf.piece == b.leaf.piece)
}

impl Translator<'_> {
    /// Hands `send` the contents of each unit of a value.
    #[inline]
    pub(super) fn send(
        &mut self,
        units: &[Unit],
        pieces: &[clif::Value],
        mut send: impl FnMut(&mut Self, &Unit, &[clif::Value]),
    ) {
        for units in by_leaf(units) {
            let (first, leaf) = (&units[0], units[0].leaf);
            if first.is_whole() {
                let value = match (pieces[leaf.piece as usize], first.extension()) {
                    (value, None) => value,
                    (value, Some(false)) => self.resize(value, types::I32, false),
                    (value, Some(true)) => self.extend_sign(value, leaf.ty, types::I32),
                };
                send(self, first, &[value]);
                continue;
            }
            let words = self.words_of(leaf.ty, &pieces[leaf.pieces()]);
            for unit in units {
                let contents = self.select_bits(unit, &words);
                send(self, unit, &contents);
            }
        }
    }

    fn select_bits(&mut self, unit: &Unit, words: &[clif::Value]) -> Values {
        let Bits { start, width, lanes, pitch } = unit.bits;
        let mut contents = Values::new();
        for lane in 0..lanes {
            for at in (0..width).step_by(64) {
                let bits = self.bits_from(words, start + lane * width + at);
                self.append_bits(&mut contents, lane * pitch + at, bits);
            }
        }
        match unit.extension() {
            Some(signed) => smallvec![self.extend_within(contents[0], width, signed)],
            None => contents,
        }
    }

    /// The pieces of a value, from the contents that `fetch` gives for each of its units.
    #[inline]
    pub(super) fn receive(&mut self, units: &[Unit], mut fetch: impl FnMut(&mut Self, &Unit) -> Values) -> Values {
        let mut pieces = Values::new();
        for units in by_leaf(units) {
            let (first, ty) = (&units[0], units[0].leaf.ty);
            if first.is_whole() {
                let value = fetch(self, first)[0];
                let has_spare_bits = ty == Type::I1 && first.passing != Passing::ZeroExtended;
                pieces.push(if has_spare_bits { self.low_bit(value) } else { value });
                continue;
            }
            let mut words = Values::new();
            for unit in units {
                let (contents, Bits { start, width, lanes, pitch }) = (fetch(self, unit), unit.bits);
                for lane in 0..lanes {
                    for at in (0..width).step_by(64) {
                        let bits = self.bits_from(&contents, lane * pitch + at);
                        self.append_bits(&mut words, start + lane * width + at, bits);
                    }
                }
            }
            pieces.extend(self.pieces_of(ty, &words));
        }
        pieces
    }

    /// A unit's contents as its register holds them.
    #[inline]
    pub(super) fn pack(&mut self, unit: &Unit, contents: &[clif::Value]) -> clif::Value {
        if unit.is_whole() { contents[0] } else { self.join(unit.sent_type(), contents) }
    }

    #[inline]
    pub(super) fn unpack(&mut self, unit: &Unit, register: clif::Value) -> Values {
        if unit.is_whole() { smallvec![register] } else { self.split(register) }
    }

    pub(super) fn write_unit(&mut self, unit: &Unit, contents: &[clif::Value], address: Address) {
        if unit.is_whole() {
            self.write(contents[0], address)
        } else {
            self.write_words(contents, address, 8 * unit.size)
        }
    }

    pub(super) fn read_unit(&mut self, unit: &Unit, address: Address) -> Values {
        if unit.is_whole() {
            return smallvec![self.read(unit.received_type(), address)];
        }
        self.read_words(address, (unit.bits.lanes * unit.bits.pitch).div_ceil(8))
    }
}
