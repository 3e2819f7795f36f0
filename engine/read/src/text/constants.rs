//! Operands: literals, addresses, aggregates and constant expressions.

use hotlink_ir::{
    BinaryOp, Block, CastOp, Constant, Error, Flags, GlobalId, GlobalKind, Op, Result, Shape, Type, Value,
};

use super::lexer::Kind;
use super::numbers;
use super::parser::{LabelUse, Parser};

impl Parser<'_> {
    /// A type and then a value of it.
    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// A comma, a type and a value.
    #[inline]
    pub(super) fn next_typed_value(&mut self) -> Result<Value> {
        self.tokens.expect(b',')?;
        self.typed_value()
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        match (self.tokens.token.kind, ty) {
            (_, Type::Void) => Err(self.tokens.invalid(self.tokens.token.start, "a value cannot have type `void`")),
            (_, Type::Metadata) => self.metadata_argument(),
            (Kind::Local, _) => self.local_value(ty),
            (_, Type::Int(..=128)) if let Some(number) = numbers::small_integer(&self.tokens.token) => {
                self.tokens.advance();
                Ok(self.builder.signed(ty, number))
            }
            _ => self.constant(ty),
        }
    }

    fn constant(&mut self, ty: Type) -> Result<Value> {
        let start = self.tokens.token.start;
        let block = self.builder.block.take();
        let constant = self.untested_constant(ty).map_err(|error| self.tokens.locate(start, error))?;
        self.builder.block = block;
        match self.builder.ty(constant) {
            actual if actual == ty => Ok(constant),
            actual => Err(self.wrong_type(start, actual, ty)),
        }
    }

    /// A constant that should have type `ty`, but may have a type of its own.
    fn untested_constant(&mut self, ty: Type) -> Result<Value> {
        if let Some(literal) = self.literal(ty)? {
            self.tokens.advance();
            return Ok(literal);
        }
        match (self.tokens.token.kind, self.tokens.token.text) {
            (Kind::Global, _) => self.address(),
            (Kind::Mark(b'[' | b'{' | b'<'), _) => self.nested(|parser| parser.aggregate(ty)),
            (Kind::Word, b"c") => self.string_constant(ty),
            (Kind::Word, b"blockaddress") => self.block_address(),
            (Kind::Word, b"dso_local_equivalent" | b"no_cfi") => {
                self.tokens.advance();
                self.address()
            }
            (Kind::Word, word @ (b"ptrauth" | b"addrspacecast")) => {
                Err(Error::unsupported(format_args!("`{}`", word.escape_ascii())))
            }
            _ => self.nested(|parser| parser.expression(ty)),
        }
    }

    /// The current token as a constant, if it is one by itself.
    fn literal(&mut self, ty: Type) -> Result<Option<Value>> {
        let token = self.tokens.token;
        Ok(match (self.tokens.word(), ty) {
            (b"null", Type::Ptr) | (b"none", Type::Token) | (b"false", Type::I1) => Some(self.builder.zero(ty)),
            (b"zeroinitializer", _) => Some(self.builder.zero(ty)),
            (b"true", Type::I1) => Some(self.builder.bits(ty, 1)),
            (b"undef", _) => Some(self.builder.constant(Constant::Undef, ty)),
            (b"poison", _) => Some(self.builder.poison(ty)),
            (_, Type::Int(width)) if let Some(words) = numbers::wide_integer(&token, width)? => {
                self.expand(words.len() as u32)?;
                Some(self.builder.words(ty, &words))
            }
            (_, Type::Float(kind)) => {
                numbers::float(&token, kind)?.map(|bits| self.builder.words(ty, &[bits as u64, (bits >> 64) as u64]))
            }
            _ => None,
        })
    }

    /// `@name`. Every use of a global's name comes through here.
    pub(super) fn global(&mut self) -> Result<GlobalId> {
        let token = self.tokens.expect_kind(Kind::Global, "a global such as `@name`")?;
        self.scope.global(&token.name()).ok_or_else(|| self.tokens.blame(token.start, "is not defined or declared"))
    }

    fn address(&mut self) -> Result<Value> {
        let id = self.global()?;
        Ok(self.builder.address(self.scope.globals[id].symbol(id)))
    }

    fn block_address(&mut self) -> Result<Value> {
        self.tokens.advance();
        self.tokens.expect(b'(')?;
        let (start, function) = (self.tokens.token.start, self.global()?);
        let global = &self.scope.globals[function];
        if global.kind != GlobalKind::Function || !global.defined {
            return Err(self.tokens.blame(start, "is not a function that this module defines"));
        }
        self.tokens.expect(b',')?;
        let label = self.tokens.expect_kind(Kind::Local, "a block such as `%next`")?;
        self.tokens.expect(b')')?;
        let labels = self.scope.tables.labels.get(&function);
        let block = labels.and_then(|labels| labels.get(&label.name().into_owned()).copied()).unwrap_or_else(|| {
            self.label_uses.push(LabelUse { function, offset: label.start });
            Block::ENTRY
        });
        let function = self.builder.body.symbol(global.symbol(function));
        Ok(self.builder.constant(Constant::BlockAddress { function, block }, Type::Ptr))
    }

    fn string_constant(&mut self, ty: Type) -> Result<Value> {
        self.tokens.advance();
        let (bytes, types) = (self.tokens.string()?, self.builder.types);
        let actual = types.array(Type::I8, bytes.len() as u64)?;
        if actual != ty {
            let (actual, ty) = (types.display(actual), types.display(ty));
            return Err(Error::invalid(format_args!("this string has type `{actual}`, but `{ty}` is expected here")));
        }
        self.builder.data(ty, &bytes)
    }

    fn not_a_value(&self, ty: Type) -> Error {
        self.tokens.expected(format_args!("a value of type `{}`", self.builder.types.display(ty)))
    }

    fn aggregate(&mut self, ty: Type) -> Result<Value> {
        let types = self.builder.types;
        let (opening, closing): (&[u8], &[u8]) = match ty {
            Type::Vector(_) => (b"<", b">"),
            Type::Aggregate(id) => match types[id].shape {
                Shape::Array { .. } => (b"[", b"]"),
                Shape::Struct { packed: false, .. } => (b"{", b"}"),
                Shape::Struct { packed: true, .. } => (b"<{", b"}>"),
            },
            _ => return Err(self.not_a_value(ty)),
        };
        if !self.tokens.at(opening[0]) {
            return Err(self.not_a_value(ty));
        }
        opening.iter().try_for_each(|&mark| self.tokens.expect(mark))?;
        let value = match self.array_of_numbers(ty) {
            Some(bytes) => self.builder.data(ty, &bytes),
            None => self.members(ty, closing[0]),
        }?;
        closing[1..].iter().try_for_each(|&mark| self.tokens.expect(mark))?;
        Ok(value)
    }

    fn members(&mut self, ty: Type, close: u8) -> Result<Value> {
        let types = self.builder.types;
        let count = ty.lanes().map_or_else(|| types.member_count(ty), u64::from);
        let mut members = Vec::new();
        while self.tokens.has_item(close, members.is_empty())? {
            let (start, index) = (self.tokens.token.start, members.len() as u64);
            let expected = types.member(ty, index).map_or(ty.scalar(), |(member, _)| member);
            let actual = self.ty()?;
            if index < count && actual != expected {
                let (actual, expected) = (types.display(actual), types.display(expected));
                return Err(self.tokens.invalid(start, format_args!("expected `{expected}`, found `{actual}`")));
            }
            members.push(self.value(actual)?);
        }
        if members.len() as u64 != count {
            let (ty, found) = (types.display(ty), members.len());
            return Err(Error::invalid(format_args!("expected {count} members for `{ty}`, found {found}")));
        }
        self.builder.aggregate(ty, &members)
    }

    /// The bytes of an array of plain numbers, which then needs no value for each. Otherwise nothing is taken.
    fn array_of_numbers(&mut self, ty: Type) -> Option<Vec<u8>> {
        let Type::Aggregate(id) = ty else { return None };
        let Shape::Array { element, length } = self.builder.types[id].shape else { return None };
        if !matches!(element, Type::Int(8 | 16 | 32 | 64) | Type::F32 | Type::F64) || length == 0 {
            return None;
        }
        let (mut tokens, mut bytes, spelling) =
            (self.tokens, Vec::new(), self.builder.types.display(element).to_string());
        for index in 1..=length {
            tokens.eat_word(&spelling).then_some(())?;
            let bits = match (tokens.advance(), element) {
                (token, Type::Float(kind)) => numbers::float(&token, kind).ok()?? as u64,
                (token, _) => numbers::small_integer(&token)? as u64,
            };
            bytes.extend_from_slice(&bits.to_le_bytes()[..element.bits() as usize / 8]);
            tokens.eat_kind(Kind::Mark(if index == length { b']' } else { b',' }))?;
        }
        self.tokens = tokens;
        Some(bytes)
    }

    /// An instruction's syntax, but with brackets around the operands and a type on each.
    fn expression(&mut self, ty: Type) -> Result<Value> {
        let opcode = str::from_utf8(self.tokens.word()).unwrap_or_default();
        let read: fn(&mut Self, &str, Flags) -> Result<Value> = match opcode {
            "splat" if ty.lanes().is_some() => return self.splat(ty),
            "icmp" | "fcmp" => return self.comparison_expression(),
            "getelementptr" => |parser, _, _| parser.getelementptr(),
            "select" | "fneg" | "extractelement" | "insertelement" | "shufflevector" | "extractvalue"
            | "insertvalue" => Self::operation,
            _ if cast_op(opcode).is_some() => Self::operation,
            _ if BinaryOp::from_keyword(opcode).is_some() => Self::binary_expression,
            _ => return Err(self.not_a_value(ty)),
        };
        self.tokens.advance();
        let flags = self.tokens.flags();
        if self.tokens.eat_word("inrange") {
            self.tokens.skip_group()?;
        }
        self.bracketed(|parser| read(parser, opcode, flags))
    }

    fn bracketed(&mut self, read: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        self.tokens.expect(b'(')?;
        let value = read(self)?;
        self.tokens.expect(b')')?;
        Ok(value)
    }

    fn splat(&mut self, ty: Type) -> Result<Value> {
        self.tokens.advance();
        let scalar = self.bracketed(Self::typed_value)?;
        let lanes = ty.lanes().unwrap_or(1);
        self.expand(lanes)?;
        let actual = Type::vector(self.builder.ty(scalar), lanes.into())?;
        Ok(self.builder.splat_constant(scalar, actual))
    }

    fn binary_expression(&mut self, opcode: &str, flags: Flags) -> Result<Value> {
        let op = BinaryOp::from_keyword(opcode).ok_or_else(|| self.tokens.expected("an operation"))?;
        let (a, b) = (self.typed_value()?, self.next_typed_value()?);
        Ok(self.builder.push_with(Op::Binary(op, a, b), self.builder.ty(a), flags))
    }

    fn comparison_expression(&mut self) -> Result<Value> {
        let is_float = self.tokens.advance().text == b"fcmp";
        let predicate = self.predicate(is_float)?;
        self.bracketed(|parser| {
            let (a, b) = (parser.typed_value()?, parser.next_typed_value()?);
            Ok(parser.compare(predicate, a, b, Flags::empty()))
        })
    }
}

/// With one address space, a pointer's address is all of it.
pub(super) fn cast_op(opcode: &str) -> Option<CastOp> {
    if opcode == "ptrtoaddr" { Some(CastOp::PtrToInt) } else { CastOp::from_keyword(opcode) }
}
