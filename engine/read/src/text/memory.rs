//! Instructions that compute addresses and that touch memory.

use hotlink_ir::{Align, Error, Flags, Op, Ordering, Result, RmwOp, Type, Value};
use smallvec::SmallVec;

use super::parser::Parser;

impl Parser<'_> {
    pub(super) fn getelementptr(&mut self) -> Result<Value> {
        let ((pointee, named), base) = (self.accessed_type()?, self.next_typed_value()?);
        self.note_access(named, base);
        let mut indices = SmallVec::<[Value; 4]>::new();
        while self.tokens.eat_operand_comma() {
            self.tokens.eat_word("inrange");
            let (start, index) = (self.tokens.token.start, self.typed_value()?);
            if !matches!(self.builder.ty(index).scalar(), Type::Int(_)) {
                return Err(self.tokens.invalid(start, "an index must be an integer"));
            }
            indices.push(index);
        }
        self.builder.gep(self.scope.tables.rules.element(self.builder.types, pointee)?, base, &indices)
    }

    pub(super) fn alloca(&mut self) -> Result<Value> {
        if let word @ (b"inalloca" | b"swifterror") = self.tokens.word() {
            return Err(Error::unsupported(format_args!("`{}`", word.escape_ascii())));
        }
        let ((ty, named), mut count, mut align) = (self.accessed_type()?, None, None);
        while self.tokens.eat_operand_comma() {
            match self.tokens.word() {
                b"addrspace" => self.tokens.default_address_space()?,
                _ if self.tokens.eat_word("align") => align = Some(self.tokens.alignment()?),
                _ if count.is_none() && align.is_none() => count = Some(self.typed_value()?),
                _ => return Err(self.tokens.expected("`align` or metadata")),
            }
        }
        if count.is_some_and(|count| !matches!(self.builder.ty(count), Type::Int(_))) {
            return Err(Error::invalid("the count of an `alloca` must be an integer"));
        }
        self.builder.alloca(ty, count, align).inspect(|&slot| self.note_access(named, slot))
    }

    pub(super) fn load(&mut self) -> Result<Value> {
        let (atomic, mut flags) = (self.tokens.eat_word("atomic"), self.volatile());
        let (ty, address) = (self.ty()?, self.next_typed_value()?);
        let ordering = atomic.then(|| self.scoped_ordering(&mut flags)).transpose()?;
        let align = self.stated_alignment()?.unwrap_or_else(|| self.builder.types.align_of(ty));
        Ok(self.builder.push_with(Op::Load { address, align, ordering }, ty, flags))
    }

    pub(super) fn store(&mut self) -> Result<Value> {
        let (atomic, mut flags) = (self.tokens.eat_word("atomic"), self.volatile());
        let (value, address) = (self.typed_value()?, self.next_typed_value()?);
        let ordering = atomic.then(|| self.scoped_ordering(&mut flags)).transpose()?;
        let align = self.stated_alignment()?.unwrap_or_else(|| self.builder.types.align_of(self.builder.ty(value)));
        Ok(self.builder.push_with(Op::Store { address, value, align, ordering }, Type::Void, flags))
    }

    pub(super) fn atomicrmw(&mut self) -> Result<Value> {
        let mut flags = self.volatile();
        let op = self.tokens.keyword(RmwOp::from_keyword, "an operation such as `add` or `xchg`")?;
        let (address, value) = (self.typed_value()?, self.next_typed_value()?);
        let (ordering, align) = (self.scoped_ordering(&mut flags)?, self.atomic_alignment(value)?);
        Ok(self.builder.push_with(Op::AtomicRmw { op, address, value, align, ordering }, self.builder.ty(value), flags))
    }

    pub(super) fn cmpxchg(&mut self) -> Result<Value> {
        self.tokens.eat_word("weak");
        let mut flags = self.volatile();
        let (address, expected, new) = (self.typed_value()?, self.next_typed_value()?, self.next_typed_value()?);
        let ordering = self.scoped_ordering(&mut flags)?.join(self.ordering()?);
        let align = self.atomic_alignment(new)?;
        let ty = self.builder.types.structure(&[self.builder.ty(new), Type::I1], false)?;
        Ok(self.builder.push_with(Op::CmpXchg { address, expected, new, align, ordering }, ty, flags))
    }

    pub(super) fn fence(&mut self) -> Result<Value> {
        let mut flags = Flags::empty();
        let ordering = self.scoped_ordering(&mut flags)?;
        Ok(self.builder.push_with(Op::Fence(ordering), Type::Void, flags))
    }

    fn volatile(&mut self) -> Flags {
        if self.tokens.eat_word("volatile") { Flags::VOLATILE } else { Flags::empty() }
    }

    /// Any scope but a single thread's is taken as the whole system's.
    fn scoped_ordering(&mut self, flags: &mut Flags) -> Result<Ordering> {
        if self.tokens.eat_word("syncscope") {
            self.tokens.expect(b'(')?;
            flags.set(Flags::SINGLE_THREAD, *self.tokens.string()? == *b"singlethread");
            self.tokens.expect(b')')?;
        }
        self.ordering()
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.tokens.keyword(Ordering::from_keyword, "an ordering such as `seq_cst`")
    }

    fn stated_alignment(&mut self) -> Result<Option<Align>> {
        if !self.tokens.eat_operand_comma() {
            return Ok(None);
        }
        self.tokens.expect_word("align")?;
        self.tokens.alignment().map(Some)
    }

    fn atomic_alignment(&mut self, operand: Value) -> Result<Align> {
        Ok(self.stated_alignment()?.unwrap_or(Align::covering(self.builder.ty(operand).bits().div_ceil(8))))
    }
}
