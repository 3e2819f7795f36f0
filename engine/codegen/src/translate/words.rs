//! Values of boundary types: their [pieces](crate::pieces), and their bits as 64-bit words.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_entity::EntityRef;
use hotlink_ir::subset::{self, Class};
use hotlink_ir::{Constant, Op, Result, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::values::Held;
use super::{Translator, Values};
use crate::pieces::{check_size, clif_type, first_piece, for_each_leaf, piece_count};

impl Translator<'_> {
    /// The pieces of an operand of any type.
    #[inline]
    pub(super) fn pieces(&mut self, value: Value) -> Result<Values> {
        if subset::is_register(self.body.ty(value)) { Ok(smallvec![self.value(value)]) } else { self.gather(value) }
    }

    fn gather(&mut self, value: Value) -> Result<Values> {
        let (body, ty) = (self.body, self.body.ty(value));
        let mut insertions = SmallVec::<[_; 4]>::new();
        let mut base = value;
        while let Op::InsertValue { aggregate, member, path } = body.op(base) {
            insertions.push((member, path));
            base = aggregate;
        }
        let mut pieces = match self.scratch.held[base.index()] {
            Held::Pieces(start) => {
                self.scratch.pieces[start as usize..][..piece_count(self.types, ty)? as usize].into()
            }
            _ => self.constant_pieces(base)?,
        };
        for (member, path) in insertions.into_iter().rev() {
            let (first, member) = (first_piece(self.types, ty, &body[path])?, self.pieces(member)?);
            pieces[first..][..member.len()].copy_from_slice(&member);
        }
        Ok(pieces)
    }

    fn constant_pieces(&mut self, value: Value) -> Result<Values> {
        let (body, ty) = (self.body, self.body.ty(value));
        check_size(self.types, ty)?;
        let mut pieces = Values::new();
        match (ty, body.op(value)) {
            (Type::Aggregate(_), Op::Const(Constant::Aggregate(members))) => {
                for &member in body[members].iter().filter(|&&member| self.types.store_size(body.ty(member)) > 0) {
                    pieces.extend(self.pieces(member)?);
                }
            }
            (Type::Aggregate(_), op) => {
                let data = if let Op::Const(Constant::Data(bytes)) = op { &body[bytes] } else { &[][..] };
                if data.is_empty() {
                    // This notes a fault unless it is zero or undefined.
                    self.constant_bits(value, 0);
                }
                for_each_leaf(self.types, ty, |leaf| {
                    let bytes = data.iter().skip(leaf.offset as usize).take(leaf.ty.bits() as usize / 8);
                    let bits = bytes.rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
                    pieces.extend(leaf.pieces().map(|_| self.number(clif_type(leaf.ty), bits)));
                })?;
            }
            _ => {
                let mut words = vec![0; ty.bits().div_ceil(64) as usize];
                self.constant_words(value, &mut words, 0);
                pieces.extend(words.into_iter().map(|word| self.word(word)));
            }
        }
        Ok(pieces)
    }

    /// Sets the bits of a scalar or vector constant in `words`, from bit `start` on.
    fn constant_words(&mut self, value: Value, words: &mut [u64], start: usize) {
        let body = self.body;
        let mut set = |at: usize, word: u64| {
            let shifted = u128::from(word) << (at % 64);
            for (word, bits) in words.iter_mut().skip(at / 64).zip([shifted as u64, (shifted >> 64) as u64]) {
                *word |= bits;
            }
        };
        match body.op(value) {
            Op::Const(Constant::WideBits(list)) => {
                body[list].iter().enumerate().for_each(|(index, &word)| set(start + 64 * index, word));
            }
            Op::Const(Constant::Aggregate(lanes)) => {
                for (index, &lane) in body[lanes].iter().enumerate() {
                    self.constant_words(lane, words, index * body.ty(lane).bits() as usize);
                }
            }
            _ => set(start, self.constant_bits(value, 0) as u64),
        }
    }

    /// What to hold for a value with these pieces.
    #[inline]
    pub(super) fn hold(&mut self, ty: Type, pieces: &[clif::Value]) -> Held {
        match pieces {
            &[value] if subset::is_register(ty) => value.into(),
            _ => {
                self.scratch.pieces.extend_from_slice(pieces);
                Held::Pieces((self.scratch.pieces.len() - pieces.len()) as u32)
            }
        }
    }

    pub(super) fn extract_value(&mut self, aggregate: Value, path: &[u32], ty: Type) -> Result<Held> {
        let first = first_piece(self.types, self.body.ty(aggregate), path)?;
        let start = match self.scratch.held[aggregate.index()] {
            Held::Pieces(start) => start as usize + first,
            _ => {
                let (pieces, count) = (self.gather(aggregate)?, piece_count(self.types, ty)? as usize);
                return Ok(self.hold(ty, &pieces[first..][..count]));
            }
        };
        Ok(if subset::is_register(ty) { self.scratch.pieces[start].into() } else { Held::Pieces(start as u32) })
    }

    /// The bits of a leaf, from its pieces. Those of a register type are extended with zeros.
    pub(super) fn words_of(&mut self, ty: Type, pieces: &[clif::Value]) -> Values {
        match (Class::of(ty), pieces) {
            (Class::Mask, &[mask]) => {
                let bits = self.ins().vhigh_bits(types::I32, mask);
                self.split(bits)
            }
            (Class::Scalar | Class::Vector, &[value]) => self.split(value),
            _ => pieces.into(),
        }
    }

    /// The pieces of a leaf, from its bits.
    pub(super) fn pieces_of(&mut self, ty: Type, words: &[clif::Value]) -> Values {
        match Class::of(ty) {
            Class::Mask => smallvec![self.mask_from_bits(clif_type(ty), words[0])],
            Class::Scalar if ty == Type::I1 => smallvec![self.low_bit(words[0])],
            Class::Scalar | Class::Vector => smallvec![self.join(clif_type(ty), words)],
            _ => words.into(),
        }
    }

    /// The bits of any CLIF value, extended with zeros to one word or two.
    pub(super) fn split(&mut self, value: clif::Value) -> Values {
        match self.type_of(value) {
            types::I128 => <[_; 2]>::from(self.ins().isplit(value)).into_iter().collect(),
            ty if ty.is_vector() => {
                let pair = self.reinterpret(value, types::I64X2);
                (0..2).map(|lane| self.ins().extractlane(pair, lane)).collect()
            }
            ty => {
                let bits = self.reinterpret(value, ty.as_int());
                smallvec![self.resize(bits, types::I64, false)]
            }
        }
    }

    /// A CLIF value from its bits. A missing high word is unspecified.
    pub(super) fn join(&mut self, ty: clif::Type, words: &[clif::Value]) -> clif::Value {
        let (low, high) = (words[0], words[words.len().min(2) - 1]);
        let bits = match ty {
            types::I128 => self.ins().iconcat(low, high),
            _ if ty.is_vector() => {
                let pair = self.ins().splat(types::I64X2, low);
                if high == low { pair } else { self.ins().insertlane(pair, high, 1) }
            }
            _ => self.resize(low, ty.as_int(), false),
        };
        self.reinterpret(bits, ty)
    }

    /// Extends the low `width` bits of a word over the rest of it.
    pub(super) fn extend_within(&mut self, word: clif::Value, width: u32, signed: bool) -> clif::Value {
        let spare = i64::from(64 - width);
        match spare {
            0 => word,
            _ if signed => {
                let raised = self.ins().ishl_imm_u(word, spare);
                self.ins().sshr_imm_u(raised, spare)
            }
            _ => self.ins().band_imm_u(word, (u64::MAX >> spare) as i64),
        }
    }

    /// A word that starts with the bits from `start` to the end of their own word.
    pub(super) fn bits_from(&mut self, words: &[clif::Value], start: u32) -> clif::Value {
        let word = words[start as usize / 64];
        if start.is_multiple_of(64) { word } else { self.ins().ushr_imm_u(word, i64::from(start % 64)) }
    }

    /// Adds `bits` to words that are filled up to `start`, as far as the last word has room.
    pub(super) fn append_bits(&mut self, words: &mut Values, start: u32, bits: clif::Value) {
        match words.last_mut() {
            Some(last) if !start.is_multiple_of(64) => {
                let low = self.extend_within(*last, start % 64, false);
                let high = self.ins().ishl_imm_u(bits, i64::from(start % 64));
                *last = self.ins().bor(low, high);
            }
            _ => words.push(bits),
        }
    }
}
