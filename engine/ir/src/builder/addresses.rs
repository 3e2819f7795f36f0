//! Resolves `getelementptr` and `alloca` to bytes, so that nothing later needs their types.

use crate::{Align, Block, Builder, Constant, Error, Flags, Lane, Needs, Node, Op, Result, Shape, Type, Value};

impl Builder<'_> {
    /// `base + bytes`. It makes no instruction if `bytes` is 0 or `base` is a symbol's address.
    #[inline]
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        match self.body[base].op {
            _ if bytes == 0 => base,
            Op::Const(Constant::Address { symbol, offset }) => {
                self.constant(Constant::Address { symbol, offset: offset.wrapping_add(bytes) }, Type::Ptr)
            }
            _ => self.push(Op::Offset { base, bytes }, self.ty(base)),
        }
    }

    /// `base + index * stride`
    #[inline]
    pub fn index(&mut self, base: Value, index: Value, stride: u64) -> Value {
        let shape = if self.ty(base).lanes().is_some() { base } else { index };
        self.push(Op::Index { base, index, stride }, self.ty(shape).with_lane(Lane::Ptr))
    }

    /// `getelementptr pointee, base, indices`
    pub fn gep(&mut self, pointee: Type, base: Value, indices: &[Value]) -> Result<Value> {
        if self.ty(base).scalar() != Type::Ptr {
            return Err(Error::invalid("`getelementptr` needs a pointer"));
        }
        let (mut address, mut bytes, mut outer) = (base, 0i64, None);
        for &index in indices {
            let element = match outer {
                None => pointee,
                Some(Type::Vector(vector)) => vector.lane.into(),
                Some(ty @ Type::Aggregate(id)) => match self.types[id].shape {
                    Shape::Array { element, .. } => element,
                    Shape::Struct { .. } => {
                        let (field, offset) = self.field(ty, index)?;
                        if self.ty(index).lanes().is_some() {
                            address = self.index(address, index, 0);
                        }
                        (bytes, outer) = (bytes.wrapping_add(offset as i64), Some(field));
                        continue;
                    }
                },
                Some(_) => return Err(Error::invalid("`getelementptr` has more indices than its type has levels")),
            };
            let stride = self.types.size_of(element);
            match self.body.signed(index) {
                Some(index) => bytes = bytes.wrapping_add(index.wrapping_mul(stride as i64)),
                None => address = self.index(address, index, stride),
            }
            outer = Some(element);
        }
        Ok(self.offset(address, bytes))
    }

    fn field(&mut self, structure: Type, index: Value) -> Result<(Type, u64)> {
        let index = self.constant_member(index, 0).unwrap_or(index);
        let field = self.body.bits(index).and_then(|index| self.types.member(structure, index));
        field.ok_or_else(|| Error::invalid("`getelementptr` names a field that does not exist"))
    }

    /// `alloca ty, count`. A constant count becomes part of the size.
    pub fn alloca(&mut self, ty: Type, count: Option<Value>, align: Option<Align>) -> Result<Value> {
        if !ty.is_sized() {
            return Err(Error::invalid("`alloca` needs a type that has a size"));
        }
        let (element, align) = (self.types.size_of(ty), align.unwrap_or_else(|| self.types.align_of(ty)));
        let total = count.and_then(|count| self.body.bits(count)?.checked_mul(element));
        let (size, count) = total.map_or((element, count), |total| (total, None));
        if self.block != Some(Block::ENTRY) {
            self.body.needs |= Needs::DYNAMIC_ALLOCAS;
        }
        Ok(self.push(Op::Alloca { size, count, align }, Type::Ptr))
    }

    /// A static `alloca` for a lowering's own use, wherever the builder is. It joins the entry block at the end of
    /// the [`rewrite`](crate::rewrite), or at [`Body::place_temporaries`](crate::Body::place_temporaries).
    pub fn temporary(&mut self, size: u64, align: Align) -> Value {
        let op = Op::Alloca { size, count: None, align };
        let slot = self.body.add(Node { op, ty: Type::Ptr, flags: Flags::empty(), line: 0 });
        self.body.temporaries.push(slot);
        slot
    }
}
