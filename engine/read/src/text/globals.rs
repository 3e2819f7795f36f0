//! The definitions of variables, aliases and ifuncs, and the headers of functions.

use hotlink_ir::{
    Align, Attributes, ComdatId, Error, Flags, Global, GlobalKind, Linkage, Param, Result, Signature, SignatureId,
    Span, Type, Value, Visibility,
};
use smallvec::SmallVec;

use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::tokens::Tokens;
use super::types::Written;

/// What the end of a definition says about where the global goes.
#[derive(Default)]
pub(super) struct Placement {
    pub(super) align: Option<Align>,
    pub(super) comdat: Option<ComdatId>,
    pub(super) section: Option<Box<[u8]>>,
}

pub(super) struct Header {
    pub(super) signature: SignatureId,
    pub(super) attributes: Attributes,
    pub(super) placement: Placement,
}

impl Tokens<'_> {
    /// Reads a global up to its type. Gives its entry, with no name or placement yet, and its address space.
    pub(super) fn global_prefix(&mut self) -> Result<(Global, u32)> {
        let first = self.advance();
        let is_function = first.kind == Kind::Word;
        if is_function {
            self.skip_attachments()?;
        } else {
            self.expect(b'=')?;
        }
        let (linkage_start, linkage) = (self.token.start, self.eat_keyword(Linkage::from_keyword));
        let is_external = matches!(linkage, Some(Linkage::External | Linkage::ExternWeak));
        let mut global = Global {
            name: Span::default(),
            kind: GlobalKind::Function,
            linkage: linkage.unwrap_or(Linkage::External),
            visibility: Visibility::Default,
            defined: first.text == b"define",
            constant: false,
            thread_local: false,
            align: None,
            comdat: None,
        };
        let space = self.qualifiers(&mut global)?;
        if !is_function {
            let is_written_outside = self.eat_word("externally_initialized");
            let kind = |word: &str| match word {
                "global" | "constant" => Some((GlobalKind::Variable, word == "constant" && !is_written_outside)),
                "alias" => Some((GlobalKind::Alias, false)),
                "ifunc" => Some((GlobalKind::IFunc, false)),
                _ => None,
            };
            (global.kind, global.constant) = self.keyword(kind, "`global`, `constant`, `alias` or `ifunc`")?;
            global.defined = global.kind != GlobalKind::Variable || !is_external;
        }
        let is_valid = match global.linkage {
            Linkage::External => true,
            Linkage::ExternWeak => !global.defined,
            Linkage::Common | Linkage::Appending => global.kind == GlobalKind::Variable,
            _ => global.defined,
        };
        if !is_valid {
            return Err(self.blame(linkage_start, "is not a linkage that this kind of global can have"));
        }
        Ok((global, space))
    }

    fn qualifiers(&mut self, global: &mut Global) -> Result<u32> {
        let mut space = 0;
        loop {
            match self.word() {
                b"dso_local"
                | b"dso_preemptable"
                | b"dllimport"
                | b"dllexport"
                | b"unnamed_addr"
                | b"local_unnamed_addr" => _ = self.advance(),
                b"addrspace" => space = self.address_space()?,
                b"thread_local" => {
                    global.thread_local = true;
                    self.advance();
                    self.skip_group()?;
                }
                _ => match self.eat_keyword(Visibility::from_keyword) {
                    Some(visibility) => global.visibility = visibility,
                    None => return Ok(space),
                },
            }
        }
    }
}

impl<'a> Parser<'a> {
    fn prefix(&mut self) -> Result<Global> {
        let start = self.tokens.token.start;
        match self.tokens.global_prefix()? {
            (global, 0) => Ok(global),
            (_, space) => Err(self.tokens.locate(start, Error::unsupported(format_args!("address space {space}")))),
        }
    }

    /// The type of a variable; `None` if it is opaque.
    pub(super) fn variable_type(&mut self) -> Result<Option<Type>> {
        let defined = self.prefix()?.defined;
        self.value_type(defined)
    }

    fn value_type(&mut self, defined: bool) -> Result<Option<Type>> {
        let start = self.tokens.token.start;
        match self.written_type()? {
            Written::Value(ty) if ty.is_sized() => Ok(Some(ty)),
            Written::Value(_) => Err(self.tokens.blame(start, "is not a type that a variable can have")),
            Written::Opaque if !defined => Ok(None),
            other => Err(self.not_a_value_type(start, other)),
        }
    }

    pub(super) fn ifunc_signature(&mut self) -> Result<SignatureId> {
        self.prefix()?;
        let start = self.tokens.token.start;
        let signature = match self.written_type()? {
            Written::Function(ty) => Signature {
                fixed: ty.variadic.then_some(ty.params.len() as u32),
                ..Signature::plain(ty.params, ty.result)
            },
            Written::Refused(error) => return Err(self.tokens.locate(start, error)),
            _ => return Err(self.tokens.invalid(start, "expected a function type")),
        };
        Ok(self.builder.types.signature(signature))
    }

    /// A whole variable, alias or ifunc. Gives its value unless it is only declared.
    pub(super) fn data_definition(&mut self) -> Result<(Option<Value>, Placement)> {
        let name = self.tokens.token;
        let global = self.prefix()?;
        let value = if global.kind == GlobalKind::Variable {
            let ty = self.value_type(global.defined)?.filter(|_| global.defined);
            ty.map(|ty| self.value(ty)).transpose()?
        } else {
            self.written_type()?;
            self.tokens.expect(b',')?;
            let is_untyped =
                matches!(self.tokens.word(), b"bitcast" | b"getelementptr" | b"inttoptr" | b"addrspacecast");
            Some(if is_untyped { self.value(Type::Ptr)? } else { self.typed_value()? })
        };
        let mut placement = Placement::default();
        while self.tokens.eat(b',') {
            if !self.property(&name, &mut placement)? {
                return Err(self.tokens.expected("`align`, `section`, `comdat` or metadata"));
            }
        }
        self.function_attributes(&mut Attributes::default())?;
        self.end_of_definition()?;
        Ok((value, placement))
    }

    /// One of the things that can follow a variable's value or a function's attributes.
    fn property(&mut self, name: &Token<'a>, placement: &mut Placement) -> Result<bool> {
        if self.tokens.token.kind == Kind::Metadata {
            self.survey_header();
            self.attachment()?;
        } else if self.tokens.eat_word("align") {
            placement.align = Some(self.tokens.alignment()?);
        } else if self.tokens.eat_word("section") {
            placement.section = Some(self.tokens.string()?).filter(|name| !name.is_empty()).map(Box::from);
        } else if self.tokens.eat_word("comdat") {
            placement.comdat = Some(self.comdat(*name)?);
        } else if matches!(self.tokens.word(), b"partition" | b"code_model" | b"gc") {
            self.tokens.advance();
            self.tokens.string()?;
        } else if self.tokens.word().starts_with(b"sanitize_") || self.tokens.word().starts_with(b"no_sanitize_") {
            self.tokens.advance();
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn comdat(&mut self, mut name: Token<'a>) -> Result<ComdatId> {
        if self.tokens.eat(b'(') {
            name = self.tokens.expect_kind(Kind::Comdat, "a comdat such as `$name`")?;
            self.tokens.expect(b')')?;
        }
        let comdat = self.scope.tables.comdats.get(&*name.bytes()).copied();
        comdat.ok_or_else(|| self.tokens.blame(name.start, "names a comdat that is not defined"))
    }

    /// All of a declaration, or a definition up to its personality. Each parameter's name and hints go to `names`.
    pub(super) fn header_with(&mut self, mut names: impl FnMut((Option<Token<'a>>, Flags))) -> Result<Header> {
        let defined = self.prefix()?.defined;
        let convention = self.tokens.calling_convention()?;
        let (result, _) = self.param_attributes(Type::Void)?;
        let result = Param { ty: self.ty()?, ..result };
        let name = self.tokens.expect_kind(Kind::Global, "a function's name, such as `@main`")?;
        let (mut params, mut fixed) = (SmallVec::new(), None);
        self.tokens.expect(b'(')?;
        while fixed.is_none() && self.tokens.has_item(b')', params.is_empty())? {
            if self.tokens.eat_word("...") {
                fixed = Some(params.len() as u32);
                self.tokens.expect(b')')?;
            } else {
                let (param, hints) = self.param_with_hints()?;
                params.push(param);
                names((self.tokens.eat_kind(Kind::Local), hints));
            }
        }
        let signature = self.builder.types.signature(Signature { params, result, fixed, convention });
        let (attributes, placement) = self.header_properties(&name)?;
        if !defined {
            self.end_of_definition()?;
        }
        Ok(Header { signature, attributes, placement })
    }

    pub(super) fn function_header(&mut self) -> Result<Header> {
        self.header_with(|_| ())
    }

    /// The type and attributes of a parameter or an argument.
    pub(super) fn param(&mut self) -> Result<Param> {
        Ok(self.param_with_hints()?.0)
    }

    fn param_with_hints(&mut self) -> Result<(Param, Flags)> {
        let start = self.tokens.token.start;
        match self.ty()? {
            Type::Void => Err(self.tokens.blame(start, "is not a type that a parameter can have")),
            ty => self.param_attributes(ty),
        }
    }

    fn header_properties(&mut self, name: &Token<'a>) -> Result<(Attributes, Placement)> {
        let (mut attributes, mut placement) = (Attributes::default(), Placement::default());
        _ = self.tokens.eat_word("unnamed_addr") || self.tokens.eat_word("local_unnamed_addr");
        self.tokens.default_address_space()?;
        self.function_attributes(&mut attributes)?;
        while self.property(name, &mut placement)? {}
        if let word @ (b"prefix" | b"prologue") = self.tokens.word() {
            return Err(self.tokens.unsupported(format_args!("`{}` data", word.escape_ascii())));
        }
        attributes.align = placement.align.or(attributes.align);
        placement.align = attributes.align;
        Ok((attributes, placement))
    }
}
