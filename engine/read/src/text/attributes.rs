//! Attributes of functions and parameters, calling conventions, and the flags of instructions.
//!
//! Most attributes are only promises, and are skipped. They are still listed: nothing but its name tells an attribute
//! from the type, value or instruction that follows it.

use hotlink_ir::{Align, Attributes, CallConv, Error, Flags, FunctionFlags, Param, Passing, Result, Type};

use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::tokens::Tokens;
use crate::string_attributes::StringAttributes;

#[rustfmt::skip]
fn is_skipped_on_function(word: &[u8]) -> bool {
    word.starts_with(b"sanitize_") || word.starts_with(b"nosanitize_") || matches!(word,
        b"alignstack" | b"allockind" | b"allocsize" | b"argmemonly" | b"builtin" | b"convergent" | b"coro_elide_safe"
        | b"coro_only_destroy_when_complete" | b"denormal_fpenv" | b"disable_sanitizer_instrumentation"
        | b"fn_ret_thunk_extern" | b"hot" | b"hybrid_patchable" | b"inaccessiblemem_or_argmemonly"
        | b"inaccessiblememonly" | b"jumptable" | b"mustprogress" | b"nocallback" | b"nocf_check"
        | b"nocreateundeforpoison" | b"nodivergencesource" | b"noduplicate" | b"nofree" | b"noimplicitfloat"
        | b"nomerge" | b"nonlazybind" | b"nooutline" | b"noprofile" | b"norecurse" | b"noredzone" | b"nosync"
        | b"null_pointer_is_valid" | b"optdebug" | b"optforfuzzing" | b"preallocated"
        | b"safestack" | b"shadowcallstack" | b"skipprofile" | b"speculatable" | b"speculative_load_hardening"
        | b"ssp" | b"sspreq" | b"sspstrong" | b"uwtable" | b"vscale_range" | b"willreturn" | b"writeonly")
}

#[rustfmt::skip]
fn is_skipped_on_param(word: &[u8]) -> bool {
    matches!(word,
        b"allocalign" | b"allocptr" | b"byref" | b"captures" | b"dead_on_return" | b"dead_on_unwind"
        | b"dereferenceable" | b"dereferenceable_or_null" | b"immarg" | b"initializes" | b"inreg"
        | b"nocapture" | b"noext" | b"nofpclass" | b"nofree" | b"nonnull" | b"noundef" | b"range"
        | b"readnone" | b"readonly" | b"returned" | b"writable" | b"writeonly")
}

fn function_flag(word: &[u8]) -> Option<FunctionFlags> {
    FunctionFlags::KEYWORDS.iter().find(|(_, keyword)| keyword.as_bytes() == word).map(|&(flag, _)| flag)
}

impl Tokens<'_> {
    /// `#0`
    pub(super) fn group_number(&mut self) -> Result<u32> {
        let number = self.token.number().filter(|_| self.token.kind == Kind::Hash).and_then(|n| n.try_into().ok());
        let number = number.ok_or_else(|| self.expected("an attribute group such as `#0`"))?;
        self.advance();
        Ok(number)
    }

    /// The braces of `attributes #0 = { … }`. Here the end is plain, so attributes of later versions are skipped too.
    pub(super) fn attribute_group(&mut self, attributes: &mut Attributes) -> Result<()> {
        self.expect(b'{')?;
        let mut strings = StringAttributes::default();
        while !self.eat(b'}') {
            if !self.function_attribute(attributes, &mut strings)? {
                if self.token.kind != Kind::Word {
                    return Err(self.expected("an attribute or `}`"));
                }
                self.skip_attribute()?;
            }
        }
        strings.apply_to(attributes);
        Ok(())
    }

    fn function_attribute(&mut self, attributes: &mut Attributes, strings: &mut StringAttributes) -> Result<bool> {
        if let Some(key) = self.eat_kind(Kind::String) {
            let value = if self.eat(b'=') { self.string()? } else { Default::default() };
            strings.add(key.text, &value)?;
        } else if self.eat_word("align") {
            attributes.align = Some(self.alignment()?);
        } else if matches!(self.word(), b"memory" | b"readnone" | b"readonly") {
            let mut inside = *self;
            self.skip_attribute()?;
            let mut words =
                std::iter::from_fn(|| (inside.token.start < self.token.start).then(|| inside.advance().text));
            attributes.flags.set(FunctionFlags::READ_ONLY, !words.any(|word| word.ends_with(b"write")));
        } else if let Some(flag) = function_flag(self.word()) {
            attributes.flags |= flag;
            self.advance();
        } else if is_skipped_on_function(self.word()) {
            self.skip_attribute()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// A name, and its arguments if it has any.
    fn skip_attribute(&mut self) -> Result<()> {
        self.advance();
        if self.at(b'(') {
            self.skip_group()?;
        } else if self.eat(b'=') {
            self.advance();
        }
        Ok(())
    }

    pub(super) fn calling_convention(&mut self) -> Result<CallConv> {
        let word = self.word();
        let convention = match word {
            b"cc" => {
                self.advance();
                return self.unsigned("the number of a calling convention").map(CallConv);
            }
            [b'c', b'c', digits @ ..] if let Some(number) = (Token { text: digits, ..self.token }).number() => {
                number.try_into().ok().map(CallConv)
            }
            _ if word.ends_with(b"cc") || word.ends_with(b"_pcs") => {
                CallConv::KEYWORDS.iter().find(|(_, keyword)| keyword.as_bytes() == word).map(|&(known, _)| known)
            }
            _ => return Ok(CallConv::C),
        };
        let unknown = || self.unsupported(format_args!("the calling convention `{}`", word.escape_ascii()));
        let convention = convention.ok_or_else(unknown)?;
        self.advance();
        Ok(convention)
    }

    /// `addrspace(1)`; 0 if there is none.
    pub(super) fn address_space(&mut self) -> Result<u32> {
        if !self.eat_word("addrspace") {
            return Ok(0);
        }
        self.expect(b'(')?;
        // A string names one of the data layout's spaces, which are all 0.
        let space = if self.eat_kind(Kind::String).is_some() { 0 } else { self.unsigned("an address space")? };
        self.expect(b')')?;
        Ok(space)
    }

    /// Takes an `addrspace`, which must be the default one.
    pub(super) fn default_address_space(&mut self) -> Result<()> {
        let start = self.token.start;
        match self.address_space()? {
            0 => Ok(()),
            space => Err(self.locate(start, Error::unsupported(format_args!("address space {space}")))),
        }
    }

    /// The keywords between an opcode and its operands.
    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        loop {
            flags |= match self.word() {
                b"inbounds" | b"nusw" | b"samesign" => Flags::empty(),
                word if let Some(flag) = Flags::from_keyword(word) => flag,
                _ => return flags,
            };
            self.advance();
        }
    }
}

impl Parser<'_> {
    /// Adds the attributes and groups that follow a function's or a call's parameters. Like LLVM, it takes a group
    /// that is not defined as empty.
    pub(super) fn function_attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        let mut strings = StringAttributes::default();
        loop {
            if self.tokens.token.kind == Kind::Hash && self.tokens.token.number().is_some() {
                if let Some(group) = self.scope.tables.attribute_groups.get(&self.tokens.group_number()?) {
                    attributes.flags |= group.flags;
                    attributes.align = group.align.or(attributes.align);
                    attributes.target_features = group.target_features.clone().or(attributes.target_features.take());
                }
            } else if !self.tokens.function_attribute(attributes, &mut strings)? {
                strings.apply_to(attributes);
                return Ok(());
            }
        }
    }

    /// The attributes of a parameter, an argument or a result of type `ty`, and the hints among them.
    pub(super) fn param_attributes(&mut self, ty: Type) -> Result<(Param, Flags)> {
        let mut hints = Flags::empty();
        let (mut param, mut stated_align): (Param, Option<Align>) = (ty.into(), None);
        loop {
            match self.tokens.word() {
                b"zeroext" => param.passing = Passing::ZeroExtended,
                b"signext" => param.passing = Passing::SignExtended,
                b"sret" => param.passing = Passing::StructReturn,
                b"nest" => param.passing = Passing::Nest,
                b"noalias" => hints.set(Flags::NO_ALIAS, self.hints),
                word @ (b"align" | b"alignstack" | b"byval" | b"elementtype") => {
                    self.tokens.advance();
                    match word {
                        b"align" => stated_align = Some(self.tokens.alignment()?),
                        b"alignstack" => param.stack_align = Some(self.tokens.alignment()?),
                        _ => param.passing = self.by_value()?,
                    }
                    continue;
                }
                word @ (b"inalloca" | b"preallocated" | b"swiftself" | b"swifterror" | b"swiftasync") => {
                    return Err(self.tokens.unsupported(format_args!("the attribute `{}`", word.escape_ascii())));
                }
                word if is_skipped_on_param(word) || self.tokens.token.kind == Kind::String => {}
                _ => break,
            }
            self.tokens.skip_attribute()?;
        }
        if let (Passing::ByValue { align, .. }, Some(stated)) = (&mut param.passing, stated_align) {
            *align = stated;
        }
        Ok((param, hints))
    }

    fn by_value(&mut self) -> Result<Passing> {
        self.tokens.expect(b'(')?;
        let (start, ty, types) = (self.tokens.token.start, self.ty()?, self.builder.types);
        self.tokens.expect(b')')?;
        let too_large = |_| self.tokens.locate(start, Error::limit("a `byval` argument can be at most 4 GiB"));
        Ok(Passing::ByValue { size: types.size_of(ty).try_into().map_err(too_large)?, align: types.align_of(ty) })
    }
}
