//! The first pass over a file: finds every name that it defines, since a use may come before its definition.
//!
//! It reads whatever needs no types, and skips the rest, noting where that is.

use std::ops::Range;

use cranelift_entity::PrimaryMap;
use hotlink_ir::{Architecture, Comdat, ComdatId, Error, Global, GlobalId, Result, Span};

use super::index::{Entry, Scope, Tables};
use super::lexer::{Kind, Name, Token};
use super::tokens::{Text, Tokens};

/// A module of which only the names are known.
#[derive(Default)]
pub(super) struct Outline {
    pub(super) architecture: Option<Architecture>,
    pub(super) globals: PrimaryMap<GlobalId, Global>,
    pub(super) comdats: PrimaryMap<ComdatId, Comdat>,
    pub(super) entries: Vec<Entry>,
    /// The names of the globals and the comdats.
    pub(super) strings: Vec<u8>,
    pub(super) tables: Tables,
    /// The text of each global.
    pub(super) definitions: Vec<Range<usize>>,
    /// What follows the `type` of each named type.
    pub(super) type_definitions: Vec<Range<usize>>,
    /// What is wrong with the data layout. It is told last, since a foreign triple after it says more.
    layout_fault: Option<Error>,
}

pub(super) fn read(text: &Text<'_>) -> Result<Outline> {
    let mut outline = Outline::default();
    let tokens = &mut Tokens::new(text, 0..text.bytes.len());
    loop {
        match (tokens.token.kind, tokens.token.text) {
            (Kind::End, _) => return outline.layout_fault.take().map_or(Ok(outline), Err),
            (Kind::Global, _) | (Kind::Word, b"define" | b"declare") => outline.global(tokens)?,
            (Kind::Local, _) => outline.named_type(tokens)?,
            (Kind::Comdat, _) => outline.comdat(tokens)?,
            (Kind::Metadata, _) => outline.tables.metadata.define(tokens)?,
            (Kind::Word, b"attributes") => outline.attribute_group(tokens)?,
            (Kind::Word, b"target") => outline.target(tokens)?,
            (Kind::Word, b"module") => outline.assembly(tokens)?,
            (Kind::Word, b"source_filename") => {
                tokens.advance();
                tokens.expect(b'=')?;
                tokens.string()?;
            }
            (Kind::Summary, _) | (Kind::Word, b"uselistorder" | b"uselistorder_bb") => {
                tokens.advance();
                skip_definition(tokens)?;
            }
            _ => return Err(tokens.expected(TOP_LEVEL)),
        }
    }
}

/// What a message calls the things that a file is made of.
pub(super) const TOP_LEVEL: &str = "`define`, `declare` or another definition";

fn at_definition(tokens: &Tokens<'_>) -> bool {
    match tokens.token.kind {
        Kind::End => true,
        Kind::Global | Kind::Local | Kind::Comdat | Kind::Metadata | Kind::Summary => tokens.peek_byte() == b'=',
        _ => match tokens.word() {
            b"define" | b"declare" | b"attributes" | b"module" | b"source_filename" => true,
            b"uselistorder" | b"uselistorder_bb" => true,
            b"target" => tokens.peek_byte() != b'(',
            _ => false,
        },
    }
}

/// Goes to the start of the next definition, and says where this one ends.
pub(super) fn skip_definition(tokens: &mut Tokens<'_>) -> Result<usize> {
    while !at_definition(tokens) {
        if !tokens.skip_group()? {
            tokens.advance();
        }
    }
    Ok(tokens.previous_end)
}

impl Outline {
    pub(super) fn scope(&self) -> Scope<'_> {
        Scope { globals: &self.globals, entries: &self.entries, strings: &self.strings, tables: &self.tables }
    }

    fn store(&mut self, name: &[u8]) -> Span {
        let start = self.strings.len() as u32;
        self.strings.extend_from_slice(name);
        Span { start, len: name.len() as u32 }
    }

    fn global(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let first = tokens.token;
        let (mut global, _) = tokens.global_prefix()?;
        let token = if first.kind == Kind::Global { first } else { function_name(tokens)? };
        let name = token.name();
        if self.scope().global(&name).is_some() {
            return Err(tokens.blame(token.start, "is defined twice"));
        }
        match name {
            Name::Text(name) if name.contains(&0) => return Err(tokens.blame(token.start, "has a zero byte in it")),
            Name::Text(name) => global.name = self.store(&name),
            Name::Number(number) => _ = self.tables.global_numbers.insert(number, self.globals.next_key()),
        }
        self.globals.push(global);
        self.tables.index_last_global(&self.globals, &self.strings);
        self.entries.push(Entry::default());
        self.definitions.push(first.start..skip_definition(tokens)?);
        Ok(())
    }

    fn named_type(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let name = tokens.advance();
        tokens.expect(b'=')?;
        if !tokens.eat_word("type") {
            return Err(tokens.expected("`type`, as this is outside any function"));
        }
        if self.tables.type_names.insert(name.name().into_owned(), self.type_definitions.len()).is_some() {
            return Err(tokens.blame(name.start, "is defined twice"));
        }
        self.tables.named_types.push(None);
        self.type_definitions.push(tokens.previous_end..skip_definition(tokens)?);
        Ok(())
    }

    fn comdat(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let token = tokens.advance();
        tokens.expect(b'=')?;
        tokens.expect_word("comdat")?;
        let selection = |word: &str| match word {
            "any" | "exactmatch" | "largest" | "samesize" => Some(true),
            "nodeduplicate" | "noduplicates" => Some(false),
            _ => None,
        };
        let deduplicate = tokens.keyword(selection, "a selection kind such as `any`")?;
        let name = self.store(&token.bytes());
        let id = self.comdats.push(Comdat { name, deduplicate });
        match self.tables.comdats.insert(token.bytes().into(), id) {
            Some(_) => Err(tokens.blame(token.start, "is defined twice")),
            None => Ok(()),
        }
    }

    fn attribute_group(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        tokens.advance();
        let number = tokens.group_number()?;
        tokens.expect(b'=')?;
        tokens.attribute_group(self.tables.attribute_groups.entry(number).or_default())
    }

    fn target(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        tokens.advance();
        let is_triple = tokens.eat_word("triple");
        if !is_triple && !tokens.eat_word("datalayout") {
            return Err(tokens.expected("`triple` or `datalayout`"));
        }
        tokens.expect(b'=')?;
        let (start, value) = (tokens.token.start, tokens.string()?);
        if is_triple {
            self.architecture = crate::architecture(&value).map_err(|error| tokens.locate(start, error))?;
        } else {
            self.layout_fault = crate::data_layout::check(&value)
                .map(|rules| self.tables.rules = rules)
                .err()
                .map(|error| tokens.locate(start, error));
        }
        Ok(())
    }

    fn assembly(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        tokens.advance();
        tokens.expect_word("asm")?;
        let assembly = &mut self.tables.assembly;
        assembly.extend_from_slice(&tokens.string()?);
        if assembly.last().is_some_and(|&last| last != b'\n') {
            assembly.push(b'\n');
        }
        Ok(())
    }
}

/// Skips a function's result type.
pub(super) fn function_name<'a>(tokens: &mut Tokens<'a>) -> Result<Token<'a>> {
    // If there is no `@`, what comes before the last round bracket was probably meant as the name.
    let mut suspect = None;
    while tokens.token.kind != Kind::Global {
        if at_definition(tokens) {
            return Err(suspect.unwrap_or(*tokens).expected("a function's name, such as `@main`"));
        }
        if !tokens.skip_group()? {
            suspect = (tokens.peek_byte() == b'(').then_some(*tokens).or(suspect);
            tokens.advance();
        }
    }
    Ok(tokens.advance())
}
