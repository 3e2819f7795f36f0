//! Makes constants, each in the one form that [`Constant`] documents for it.

use smallvec::SmallVec;

use crate::{Builder, Constant, Error, Op, Result, Symbol, Type, Value};

impl Builder<'_> {
    /// Any constant.
    #[inline]
    pub fn constant(&mut self, constant: Constant, ty: Type) -> Value {
        self.body.add_leaf(Op::Const(constant), ty)
    }

    /// A scalar with these bits, zero-extended or cut to its width. A vector gets them in every lane.
    #[inline]
    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        let width = ty.scalar().bits();
        let bits = if width < 64 { bits & ((1 << width) - 1) } else { bits };
        let scalar = self.constant(Constant::Bits(bits), ty.scalar());
        self.splat_constant(scalar, ty)
    }

    /// An integer, sign-extended or cut to its width. A vector gets it in every lane.
    #[inline]
    pub fn signed(&mut self, ty: Type, number: i64) -> Value {
        let width = ty.scalar().bits();
        if width <= 64 || number >= 0 {
            return self.bits(ty, number as u64);
        }
        let mut words = vec![u64::MAX; width.div_ceil(64) as usize];
        words[0] = number as u64;
        self.words(ty, &words)
    }

    /// A scalar with these words, low one first, zero-extended or cut to its width. A vector gets it in every lane.
    pub fn words(&mut self, ty: Type, words: &[u64]) -> Value {
        let width = ty.scalar().bits();
        let count = width.div_ceil(64) as usize;
        let mut words: SmallVec<[u64; 4]> = words.iter().copied().take(count).collect();
        if let Some(top) = words.get_mut(count.wrapping_sub(1)) {
            *top &= u64::MAX >> (width.wrapping_neg() % 64);
        }
        while words.last() == Some(&0) {
            words.pop();
        }
        if words.len() <= 1 {
            return self.bits(ty, words.first().copied().unwrap_or(0));
        }
        let words = self.body.list(words);
        let scalar = self.constant(Constant::WideBits(words), ty.scalar());
        self.splat_constant(scalar, ty)
    }

    /// The constant `scalar` in every lane if `ty` is a vector, and otherwise `scalar` itself.
    #[inline]
    pub fn splat_constant(&mut self, scalar: Value, ty: Type) -> Value {
        let Some(lanes) = ty.lanes() else { return scalar };
        let lanes = self.body.list((0..lanes).map(|_| scalar));
        self.constant(Constant::Aggregate(lanes), ty)
    }

    /// `zeroinitializer`, `null` or 0.
    pub fn zero(&mut self, ty: Type) -> Value {
        match ty {
            Type::Int(_) | Type::Float(_) | Type::Ptr => self.constant(Constant::Bits(0), ty),
            _ => self.constant(Constant::Zero, ty),
        }
    }

    /// `poison`
    pub fn poison(&mut self, ty: Type) -> Value {
        self.constant(Constant::Poison, ty)
    }

    /// The address of a symbol.
    pub fn address(&mut self, symbol: Symbol) -> Value {
        let symbol = self.body.symbol(symbol);
        self.constant(Constant::Address { symbol, offset: 0 }, Type::Ptr)
    }

    /// An array, struct or vector of constants.
    pub fn aggregate(&mut self, ty: Type, members: &[Value]) -> Result<Value> {
        let count = ty.lanes().map_or_else(|| self.types.member_count(ty), u64::from);
        let expected = |index| self.types.member(ty, index).map_or(ty.scalar(), |(member, _)| member);
        if !matches!(ty, Type::Vector(_) | Type::Aggregate(_))
            || count != members.len() as u64
            || (0..).zip(members).any(|(index, &member)| self.ty(member) != expected(index))
        {
            return Err(Error::invalid("the members of a constant do not match its type"));
        }
        let members = self.body.list(members.iter().copied());
        Ok(self.constant(Constant::Aggregate(members), ty))
    }

    /// An array or vector of integers or floats of 8, 16, 32 or 64 bits, from its bytes in memory.
    pub fn data(&mut self, ty: Type, bytes: &[u8]) -> Result<Value> {
        let element = self.types.member(ty, 0).map_or(ty.scalar(), |(element, _)| element);
        let count = ty.lanes().map_or_else(|| self.types.member_count(ty), u64::from);
        let size = u64::from(element.bits() / 8);
        if bytes.is_empty() && count == 0 && matches!(ty, Type::Aggregate(_)) {
            return Ok(self.zero(ty));
        }
        let is_struct =
            matches!(ty, Type::Aggregate(id) if matches!(self.types[id].shape, crate::Shape::Struct { .. }));
        if is_struct || !matches!(element.bits(), 8 | 16 | 32 | 64) || count == 0 || count * size != bytes.len() as u64
        {
            return Err(Error::invalid("the data of a constant does not match its type"));
        }
        if let Type::Aggregate(_) = ty {
            let bytes = self.body.list(bytes.iter().copied());
            return Ok(self.constant(Constant::Data(bytes), ty));
        }
        let lanes: SmallVec<[Value; 16]> =
            bytes.chunks(size as usize).map(|lane| self.bits(element, little_endian(lane))).collect();
        self.aggregate(ty, &lanes)
    }

    /// A member of a constant array, struct or vector; `None` if it is not one, or has no such member.
    pub fn constant_member(&mut self, constant: Value, index: u64) -> Option<Value> {
        let whole = self.ty(constant);
        let (ty, offset) = match whole.lanes() {
            Some(lanes) => (index < lanes.into()).then_some((whole.scalar(), 0))?,
            None => self.types.member(whole, index)?,
        };
        let Op::Const(constant) = self.body.op(constant) else { return None };
        match constant {
            Constant::Zero => Some(self.zero(ty)),
            Constant::Undef | Constant::Poison => Some(self.constant(constant, ty)),
            Constant::Aggregate(members) => self.body[members].get(index as usize).copied(),
            Constant::Data(bytes) => {
                let bits = little_endian(self.body[bytes].get(offset as usize..)?.get(..ty.bits() as usize / 8)?);
                Some(self.bits(ty, bits))
            }
            _ => None,
        }
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
