//! The syntax of types.
//!
//! A `*` makes `ptr` of whatever comes before it. So a type is first read as a [`Written`], which may be something
//! that no value can have, and judged only when it is complete.

use hotlink_ir::{Error, FloatKind, Result, Type};
use smallvec::SmallVec;

use super::lexer::{Kind, Name, Token};
use super::parser::Parser;

/// A type as the text has it.
#[derive(Clone, Debug)]
pub(super) enum Written {
    Value(Type),
    /// An opaque struct, or something that holds one.
    Opaque,
    Function(Box<FunctionType>),
    /// A valid type that cannot be run, or something that holds one.
    Refused(Error),
    /// Something that holds these named types, which are not resolved yet.
    Waiting(Vec<usize>),
}

#[derive(Clone, Debug)]
pub(super) struct FunctionType {
    pub(super) result: Type,
    pub(super) params: SmallVec<[Type; 8]>,
    pub(super) variadic: bool,
}

impl From<Result<Type>> for Written {
    fn from(result: Result<Type>) -> Self {
        result.map_or_else(Self::Refused, Self::Value)
    }
}

impl Written {
    fn unsupported(construct: &str) -> Self {
        Self::Refused(Error::unsupported(construct))
    }

    /// Adds a member to a list of types. A member that is not a value's type spoils the list.
    fn add_to(self, members: &mut SmallVec<[Type; 8]>, spoiled: &mut Option<Self>) {
        match (self, spoiled) {
            (Self::Value(ty), _) => members.push(ty),
            (Self::Waiting(more), Some(Self::Waiting(names))) => names.extend(more),
            (_, Some(Self::Waiting(_))) => {}
            (member, spoiled) => *spoiled = Some(member.into_member()),
        }
    }

    fn into_member(self) -> Self {
        match self {
            Self::Function(_) => Self::Refused(Error::invalid("a function type cannot be part of another type")),
            other => other,
        }
    }
}

impl Parser<'_> {
    /// The type of a value, or `void`.
    #[inline]
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.tokens.token.start;
        match self.written_type()? {
            Written::Value(ty) => Ok(ty),
            other => Err(self.not_a_value_type(start, other)),
        }
    }

    #[cold]
    pub(super) fn not_a_value_type(&self, start: usize, written: Written) -> Error {
        match written {
            Written::Refused(error) => self.tokens.locate(start, error),
            Written::Function(_) => self.tokens.invalid(start, "expected the type of a value, found a function type"),
            _ => self.tokens.invalid(start, "expected a type that has a size, found an opaque one"),
        }
    }

    /// What follows `%name = type`.
    pub(super) fn type_definition(&mut self) -> Result<Written> {
        let written = if self.tokens.eat_word("opaque") { Written::Opaque } else { self.written_type()? };
        self.end_of_definition()?;
        Ok(written)
    }

    pub(super) fn written_type(&mut self) -> Result<Written> {
        let mut written = match self.simple_type()? {
            Some(ty) => Written::Value(ty),
            None => self.nested(Self::compound_type)?,
        };
        loop {
            written = match self.tokens.token.kind {
                Kind::Mark(b'*') => {
                    self.tokens.advance();
                    Written::Value(Type::Ptr)
                }
                Kind::Mark(b'(') => self.nested(|parser| parser.function_type(written))?,
                Kind::Word if self.tokens.token.text == b"addrspace" => {
                    let pointer = self.pointer_in_address_space()?;
                    if !self.tokens.eat(b'*') && !matches!(written, Written::Value(Type::Ptr)) {
                        return Err(self.tokens.expected("`*`"));
                    }
                    pointer
                }
                _ => return Ok(written),
            };
        }
    }

    fn pointer_in_address_space(&mut self) -> Result<Written> {
        Ok(match self.tokens.address_space()? {
            0 => Written::Value(Type::Ptr),
            space => Written::unsupported(&format!("a pointer in address space {space}")),
        })
    }

    #[inline]
    fn simple_type(&mut self) -> Result<Option<Type>> {
        let token = self.tokens.token;
        let ty = match self.tokens.word() {
            b"ptr" => Type::Ptr,
            [b'i', digits @ ..] if let Some(bits) = (Token { text: digits, ..token }).number() => {
                self.builder.types.limits().int(bits).map_err(|error| self.tokens.locate(token.start, error))?
            }
            b"void" => Type::Void,
            b"double" => Type::F64,
            b"float" => Type::F32,
            b"half" => Type::Float(FloatKind::Half),
            b"bfloat" => Type::Float(FloatKind::BFloat),
            b"x86_fp80" => Type::Float(FloatKind::X87),
            b"fp128" => Type::Float(FloatKind::Quad),
            b"x86_mmx" => Type::vector(Type::I64, 1)?,
            b"metadata" => Type::Metadata,
            b"token" => Type::Token,
            _ => return Ok(None),
        };
        self.tokens.advance();
        Ok(Some(ty))
    }

    fn compound_type(&mut self) -> Result<Written> {
        match (self.tokens.token.kind, self.tokens.token.text) {
            (Kind::Local, _) => self.named_type(),
            (Kind::Mark(b'['), _) => self.sequence_type(b']'),
            (Kind::Mark(b'{'), _) => self.struct_type(false),
            (Kind::Mark(b'<'), _) if self.tokens.peek_byte() == b'{' => {
                self.tokens.advance();
                let packed = self.struct_type(true)?;
                self.tokens.expect(b'>')?;
                Ok(packed)
            }
            (Kind::Mark(b'<'), _) => self.sequence_type(b'>'),
            (Kind::Word, name @ (b"ppc_fp128" | b"x86_amx" | b"label" | b"target")) => {
                self.tokens.advance();
                if name == b"target" {
                    self.tokens.skip_group()?;
                }
                Ok(Written::unsupported(&format!("a value of type `{}`", name.escape_ascii())))
            }
            _ => Err(self.tokens.expected("a type")),
        }
    }

    fn named_type(&mut self) -> Result<Written> {
        let (token, tables) = (self.tokens.advance(), self.scope.tables);
        let names: &rustc_hash::FxHashMap<Name<'_>, usize> = &tables.type_names;
        let &index = names.get(&token.name()).ok_or_else(|| self.tokens.blame(token.start, "is not a defined type"))?;
        self.accesses.iter_mut().for_each(|accesses| accesses.last_named = Some(index));
        Ok(match &tables.named_types[index] {
            Some(written) => written.clone(),
            None => Written::Waiting(vec![index]),
        })
    }

    /// `[4 x i32]` or `<4 x i32>`
    fn sequence_type(&mut self, close: u8) -> Result<Written> {
        self.tokens.advance();
        let scalable = close == b'>' && self.tokens.eat_word("vscale");
        if scalable {
            self.tokens.expect_word("x")?;
        }
        let length = self.tokens.unsigned("the number of elements")?;
        self.tokens.expect_word("x")?;
        let element = self.written_type()?;
        self.tokens.expect(close)?;
        let types = self.builder.types;
        Ok(match element {
            _ if scalable => Written::unsupported("a scalable vector"),
            Written::Value(element) if close == b'>' => types.limits().vector(element, length).into(),
            Written::Value(element) => {
                self.scope.tables.rules.element(types, element).and_then(|it| types.array(it, length)).into()
            }
            other => other.into_member(),
        })
    }

    fn struct_type(&mut self, packed: bool) -> Result<Written> {
        self.tokens.expect(b'{')?;
        let (mut fields, mut spoiled) = (SmallVec::new(), None);
        while self.tokens.has_item(b'}', fields.is_empty() && spoiled.is_none())? {
            self.written_type()?.add_to(&mut fields, &mut spoiled);
        }
        Ok(spoiled.unwrap_or_else(|| self.scope.tables.rules.structure(self.builder.types, &fields, packed).into()))
    }

    fn function_type(&mut self, result: Written) -> Result<Written> {
        self.tokens.expect(b'(')?;
        let (mut params, mut spoiled, mut variadic, mut is_first) = (SmallVec::new(), None, false, true);
        result.add_to(&mut params, &mut spoiled);
        while !variadic && self.tokens.has_item(b')', std::mem::take(&mut is_first))? {
            variadic = self.tokens.eat_word("...");
            if variadic {
                self.tokens.expect(b')')?;
            } else {
                self.written_type()?.add_to(&mut params, &mut spoiled);
            }
        }
        Ok(spoiled.unwrap_or_else(|| {
            Written::Function(Box::new(FunctionType { result: params.remove(0), params, variadic }))
        }))
    }
}
