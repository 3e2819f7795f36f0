//! Makes instructions and constants. Both readers and every pass build through it.
//!
//! It works out result types but does not judge operands, which is the verifier's job. It accepts ill-typed ones
//! without panicking.

mod addresses;
mod constants;

use crate::{
    Align, BinaryOp, Block, Body, Call, CastOp, Constant, Error, Flags, FloatPredicate, IntPredicate, Intrinsic, Lane,
    Needs, Node, Op, Result, Signature, SignatureId, Symbol, Type, Types, Value,
};

/// Appends instructions to a block of a [`Body`].
pub struct Builder<'a> {
    /// What is being built.
    pub body: &'a mut Body,
    /// The engine's types.
    pub types: &'a Types,
    /// Where instructions go. With `None` they go nowhere, which makes them constant expressions.
    pub block: Option<Block>,
    /// The source line that new instructions get.
    pub line: u32,
}

impl<'a> Builder<'a> {
    /// A builder that is in no block yet.
    pub fn new(body: &'a mut Body, types: &'a Types) -> Self {
        Self { body, types, block: None, line: 0 }
    }

    /// Goes on at the end of `block`.
    pub fn switch_to(&mut self, block: Block) {
        self.block = Some(block);
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.body.ty(value)
    }

    /// Appends an instruction.
    #[inline]
    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        self.push_with(op, ty, Flags::empty())
    }

    /// Appends an instruction that has flags.
    #[inline(always)]
    pub fn push_with(&mut self, op: Op, ty: Type, flags: Flags) -> Value {
        let value = self.body.add(Node { op, ty, flags, line: self.line });
        self.place(value);
        value
    }

    /// Appends an instruction that exists but is in no block.
    #[inline]
    pub fn place(&mut self, value: Value) {
        match self.block {
            Some(block) => self.body[block].push(value),
            None => self.body.needs |= Needs::CONSTANT_EXPRESSIONS,
        }
    }

    /// A value to use until its definition is read and [`Builder::define`] is called.
    pub fn pending(&mut self, ty: Type) -> Value {
        self.body.add_leaf(Op::Pending, ty)
    }

    /// Says what a [pending](Builder::pending) value is. Call [`Body::resolve_aliases`] when the body is complete.
    pub fn define(&mut self, pending: Value, definition: Value) -> Result<()> {
        if self.ty(pending) != self.ty(definition) {
            return Err(Error::invalid("a value is used with one type and defined with another"));
        }
        if self.body.resolve_and_shorten(definition) == pending {
            return Err(Error::invalid("a value is defined as itself"));
        }
        self.body.replace(pending, definition);
        Ok(())
    }

    /// `a op b`
    #[inline]
    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, a, b), self.ty(a))
    }

    /// `a op constant`, for an integer or a vector of integers.
    pub fn binary_with(&mut self, op: BinaryOp, a: Value, constant: i64) -> Value {
        let b = self.signed(self.ty(a), constant);
        self.binary(op, a, b)
    }

    /// A conversion. A `bitcast` to the same type, as typed pointers leave behind, is the value itself.
    #[inline]
    pub fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Value {
        if op == CastOp::Bitcast && self.ty(value) == to {
            return value;
        }
        self.push(Op::Cast(op, value), to)
    }

    /// A conversion that a file spells out. Text has no other way to write a number as a pointer, so that is a constant.
    #[inline]
    pub fn written_cast(&mut self, op: CastOp, value: Value, to: Type, flags: Flags) -> Value {
        match (op, self.block) {
            (CastOp::Bitcast, _) => self.cast(op, value, to),
            (CastOp::IntToPtr, None)
                if let (Type::I64, Type::Ptr, Some(bits)) = (self.ty(value), to, self.body.bits(value)) =>
            {
                self.bits(to, bits)
            }
            _ => self.push_with(Op::Cast(op, value), to, flags),
        }
    }

    /// Truncates or extends an integer, or a vector of them, to `to`.
    pub fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        match self.ty(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.cast(CastOp::Trunc, value, to),
            std::cmp::Ordering::Less => self.cast(if signed { CastOp::SExt } else { CastOp::ZExt }, value, to),
        }
    }

    /// `icmp`
    #[inline]
    pub fn icmp(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.push(Op::ICmp(predicate, a, b), self.ty(a).with_lane(Lane::Int(1)))
    }

    /// `icmp` with a constant.
    pub fn icmp_with(&mut self, predicate: IntPredicate, a: Value, constant: i64) -> Value {
        let b = self.signed(self.ty(a), constant);
        self.icmp(predicate, a, b)
    }

    /// `fcmp`
    pub fn fcmp(&mut self, predicate: FloatPredicate, a: Value, b: Value) -> Value {
        self.push(Op::FCmp(predicate, a, b), self.ty(a).with_lane(Lane::Int(1)))
    }

    /// `select`
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.push(Op::Select { condition, then, otherwise }, self.ty(then))
    }

    /// `phi`
    pub fn phi(&mut self, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let values = self.body.list(incoming.iter().map(|&(value, _)| value));
        let blocks = self.body.list(incoming.iter().map(|&(_, block)| block));
        self.push(Op::Phi { values, blocks }, ty)
    }

    /// A plain `load`.
    pub fn load(&mut self, ty: Type, address: Value, align: Align) -> Value {
        self.push(Op::Load { address, align, ordering: None }, ty)
    }

    /// A plain `store`.
    pub fn store(&mut self, value: Value, address: Value, align: Align) -> Value {
        self.push(Op::Store { address, value, align, ordering: None }, Type::Void)
    }

    /// `extractvalue`
    pub fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Result<Value> {
        let member = self.types.nested_member(self.ty(aggregate), path);
        let (ty, _) = member.ok_or_else(|| Error::invalid("`extractvalue` names a member that does not exist"))?;
        let path = self.body.list(path.iter().copied());
        Ok(self.push(Op::ExtractValue { aggregate, path }, ty))
    }

    /// `insertvalue`
    pub fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Value {
        let path = self.body.list(path.iter().copied());
        self.push(Op::InsertValue { aggregate, member, path }, self.ty(aggregate))
    }

    /// `extractelement`
    pub fn extract_element(&mut self, vector: Value, index: Value) -> Value {
        self.push(Op::ExtractElement { vector, index }, self.ty(vector).scalar())
    }

    /// `insertelement`
    pub fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> Value {
        self.push(Op::InsertElement { vector, element, index }, self.ty(vector))
    }

    /// `shufflevector`
    pub fn shuffle(&mut self, first: Value, second: Value, mask: &[u32]) -> Result<Value> {
        let ty = Type::vector(self.ty(first).scalar(), mask.len() as u64)?;
        let mask = self.body.list(mask.iter().copied());
        Ok(self.push(Op::Shuffle { first, second, mask }, ty))
    }

    /// `shufflevector` as a file spells it, with a constant for its mask.
    pub fn written_shuffle(&mut self, first: Value, second: Value, mask: Value) -> Result<Value> {
        let (body, ty) = (&*self.body, self.ty(mask));
        let lane = |value: Value| match body.op(value) {
            Op::Const(Constant::Bits(index)) => Some(index as u32),
            Op::Const(Constant::Zero) => Some(0),
            Op::Const(Constant::Undef | Constant::Poison) => Some(Op::POISON_LANE),
            _ => None,
        };
        let lanes = ty.lanes().filter(|_| ty.scalar() == Type::I32).and_then(|count| match body.op(mask) {
            Op::Const(Constant::Aggregate(members)) => body[members].iter().copied().map(lane).collect(),
            _ => Some(vec![lane(mask)?; count as usize]),
        });
        let lanes = lanes.ok_or_else(|| Error::invalid("a shuffle's mask must be a constant vector of `i32`"))?;
        self.shuffle(first, second, &lanes)
    }

    /// A call of an intrinsic.
    pub fn intrinsic(&mut self, id: Intrinsic, args: &[Value], result: Type) -> Value {
        let args = self.body.list(args.iter().copied());
        self.push(Op::Intrinsic { id, args }, result)
    }

    /// `call`
    pub fn call(&mut self, callee: Value, signature: SignatureId, args: &[Value], flags: Flags) -> Value {
        let args = self.body.list(args.iter().copied());
        self.push_with(Op::Call(Call { callee, signature, args }), self.types[signature].result.ty, flags)
    }

    /// A call of a C function by name, which does not unwind. Narrow integer arguments are not extended.
    pub fn call_library(&mut self, name: &'static str, args: &[Value], result: Type) -> Value {
        let signature = self.types.signature(Signature::plain(args.iter().map(|&arg| self.ty(arg)), result));
        let callee = self.address(Symbol::Library(name));
        self.call(callee, signature, args, Flags::NO_UNWIND)
    }

    /// An unconditional `br`.
    pub fn br(&mut self, target: Block) -> Value {
        self.push(Op::Br(target), Type::Void)
    }

    /// A conditional `br`.
    pub fn cond_br(&mut self, condition: Value, then: Block, otherwise: Block) -> Value {
        self.push(Op::CondBr { condition, then, otherwise }, Type::Void)
    }
}
