//! Shows the text of metadata as the graph that debug information is made from, and surveys a function's part of it.
//!
//! An item is named by where its text starts, so one that is written in place needs no number.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use hotlink_debuginfo::Global;
use hotlink_ir::{Block, Body, Function, GlobalId, Module, Result, Types, Value};

use super::index::{Index, Scope};
use super::lexer::Kind;
use super::parser::Parser;
use super::tokens::{Text, Tokens};
use crate::debug::graph::{self, Field, Graph, Id, Item, Node, Operand};
use crate::debug::survey::{Claim, Record, Site, Subject};
use crate::debug::{Described, Describer, keywords};

impl Described for Index {
    fn describer(&self) -> Option<&OnceLock<Box<Describer>>> {
        Some(&self.tables.as_ref()?.metadata.describer)
    }

    fn annotated(&self, module: &Module, types: &Types, id: GlobalId, describer: &Describer) -> Result<Function> {
        self.body(module, types, id, false, Some(describer))
    }

    fn variables(&self, module: &Module, types: &Types, id: GlobalId, describer: &Describer) -> Result<Vec<Global>> {
        self.read(module, types, id, |parser| {
            let (nodes, tokens, mut attached) = (parser.nodes(), &mut parser.tokens, Vec::new());
            while tokens.token.kind != Kind::End {
                if !tokens.skip_group()?
                    && let token = tokens.advance()
                    && (token.kind, token.text) == (Kind::Metadata, b"dbg")
                {
                    attached.extend(nodes.reference(tokens)?);
                }
            }
            let units =
                match nodes.scope.tables.metadata.units.clone().map(|units| nodes.item(id_at(units.start as usize))) {
                    Some(Ok(Item::Tuple(units))) => units.into_iter().flatten().collect(),
                    _ => Vec::new(),
                };
            describer.globals(&nodes, &attached, &units)
        })
    }
}

pub(super) fn id_at(offset: usize) -> Id {
    Id::MIN.saturating_add(offset as u64)
}

pub(super) struct Nodes<'a> {
    scope: Scope<'a>,
    text: &'a Text<'a>,
    types: &'a Types,
}

impl<'a> Nodes<'a> {
    fn tokens_at(&self, offset: usize) -> Tokens<'a> {
        Tokens::new(self.text, offset..self.text.bytes.len())
    }

    /// Takes an item, which is written in place or by its number, up to the comma or the bracket after it.
    fn reference(&self, tokens: &mut Tokens<'_>) -> Result<Option<Id>> {
        let first = tokens.token;
        if let Some(number) = first.number().filter(|_| first.kind == Kind::Metadata) {
            tokens.advance();
            let start = self.scope.tables.metadata.start_of(number);
            return start.map(|start| Some(id_at(start))).ok_or_else(|| tokens.blame(first.start, "is not defined"));
        }
        while !matches!(tokens.token.kind, Kind::Mark(b',' | b')' | b'}') | Kind::End) {
            if !tokens.skip_group()? {
                tokens.advance();
            }
        }
        Ok(((first.kind, first.text) != (Kind::Word, b"null")).then(|| id_at(first.start)))
    }

    /// The items up to `close`, whose opening bracket is the current token.
    fn list<T>(
        mut tokens: Tokens<'a>,
        close: u8,
        mut item: impl FnMut(&mut Tokens<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        tokens.advance();
        let mut items = Vec::new();
        while tokens.has_item(close, items.is_empty())? {
            items.push(item(&mut tokens)?);
        }
        Ok(items)
    }

    fn field(&self, kind: graph::Kind, tokens: &mut Tokens<'a>) -> Result<Option<(Field, Operand)>> {
        let field = match Field::named(tokens.expect_kind(Kind::Label, "the name of a field")?.text) {
            Field::Type if matches!(kind, graph::Kind::Macro | graph::Kind::MacroFile) => Field::Tag,
            field => field,
        };
        let is_number = matches!(tokens.token.kind, Kind::Integer | Kind::Word)
            && matches!(tokens.peek_byte(), b',' | b')' | b'|')
            && tokens.word() != b"null";
        let operand =
            if is_number { Some(Operand::Number(number(tokens))) } else { self.reference(tokens)?.map(Operand::Item) };
        Ok(operand.filter(|_| field != Field::Unused).map(|operand| (field, operand)))
    }

    /// A type, and a constant or a local name.
    fn value(&self, tokens: Tokens<'a>) -> Item<'a> {
        let mut body = Body::default();
        let mut parser = Parser::new(tokens, self.scope, &mut body, self.types);
        let Ok(ty) = parser.ty() else { return Item::Other };
        if parser.tokens.token.kind == Kind::Local {
            return Item::Local(parser.tokens.token.start as u32);
        }
        parser.value(ty).map_or(Item::Other, |value| Item::of_constant(parser.builder.body, value))
    }
}

/// Takes numbers or keywords that are joined by `|`.
fn number(tokens: &mut Tokens<'_>) -> u128 {
    let mut bits = 0;
    loop {
        let word = str::from_utf8(tokens.advance().text).unwrap_or_default();
        let signed = || word.parse::<i128>().map(|number| number as u128);
        bits |= word.parse().or_else(|_| signed()).unwrap_or_else(|_| keywords::number(word).into());
        if !tokens.eat(b'|') {
            return bits;
        }
    }
}

impl<'a> Graph<'a> for Nodes<'a> {
    fn item(&self, id: Id) -> Result<Item<'a>> {
        let mut tokens = self.tokens_at(id.get() as usize - 1);
        tokens.eat_word("distinct");
        if let Some(name) = tokens.eat_kind(Kind::Metadata) {
            if name.text == b"DIExpression" {
                return Self::list(tokens, b')', |tokens| Ok(number(tokens) as u64)).map(Item::Expression);
            }
            let Some(kind) = graph::Kind::named(name.text) else { return Ok(Item::Other) };
            let fields = Self::list(tokens, b')', |tokens| self.field(kind, tokens))?;
            return Ok(Item::Node(Node { kind, fields: fields.into_iter().flatten().collect() }));
        }
        let is_metadata = tokens.eat(b'!');
        match tokens.token.kind {
            Kind::String => Ok(Item::Text(tokens.token.bytes())),
            _ if is_metadata => Self::list(tokens, b'}', |tokens| self.reference(tokens)).map(Item::Tuple),
            _ => Ok(self.value(tokens)),
        }
    }

    fn size(&self) -> usize {
        self.text.bytes.len()
    }

    fn name(&self, id: GlobalId) -> &'a [u8] {
        let name = self.scope.name(id);
        name.strip_prefix(b"\x01").unwrap_or(name)
    }
}

impl<'a> Parser<'a> {
    pub(super) fn nodes(&self) -> Nodes<'a> {
        Nodes { scope: self.scope, text: self.tokens.text, types: self.builder.types }
    }

    /// The node of the attachment that starts at `tokens`, if that is a `!dbg`.
    fn debug_attachment(&self, mut tokens: Tokens<'a>) -> Option<Id> {
        self.survey.as_ref().filter(|_| tokens.advance().text == b"dbg")?;
        let in_place = id_at(tokens.token.start);
        if tokens.token.number().is_some() { self.nodes().reference(&mut tokens).ok()? } else { Some(in_place) }
    }

    /// Comes before each attachment of the function itself.
    pub(super) fn survey_header(&mut self) {
        if let (Some(id), Some(survey)) = (self.debug_attachment(self.tokens), &mut self.survey) {
            survey.subprogram = Some(id);
        }
    }

    /// What goes in the line of an instruction, whose `!dbg` starts at `tokens` and has `line`.
    pub(super) fn survey_location(&mut self, tokens: Tokens<'a>, line: u32, has_code: bool) -> u32 {
        match (self.debug_attachment(tokens), &mut self.survey) {
            (Some(id), Some(survey)) => survey.locate(Site::Node(id), line, has_code),
            _ => line,
        }
    }

    /// Looks at the arguments of a debug record, or of a call. `name` is what follows `#dbg_` or `llvm.dbg.`.
    pub(super) fn survey_record(&mut self, name: &[u8]) {
        let nodes = self.nodes();
        let (Some(survey), Some(claim)) = (self.survey.as_deref_mut(), Claim::named(name)) else {
            return;
        };
        let mut is_call = false;
        let arguments = Nodes::list(self.tokens, b')', |tokens| {
            is_call = tokens.eat_word("metadata");
            nodes.reference(tokens)
        });
        let arguments = arguments.map_err(|fault| survey.fault = Some(fault)).unwrap_or_default();
        let [Some(subject), Some(variable), Some(expression), ref rest @ ..] = arguments[..] else { return };
        let site = rest.last().copied().flatten().filter(|_| !is_call).map(Site::Node);
        // Blocks end up numbered in the order of the text.
        let point = survey.point_in(Block::new(self.locals.layout.len().saturating_sub(1)));
        survey.add(Record { claim, subject: Subject::Item(subject), variable, expression, site, point });
    }

    /// Comes when the body is complete.
    pub(super) fn annotate(&mut self, describer: &Describer, body: &mut Body) {
        let Some(survey) = self.survey.take() else { return };
        let (nodes, locals) = (self.nodes(), &self.locals);
        let local = |offset: u32| -> Option<Value> { locals.value(&nodes.tokens_at(offset as usize).token.name()) };
        describer.annotate(&nodes, &survey, body, &local);
    }
}
