//! Metadata, of which the lines of locations, the strings that intrinsics take, types and branch weights are read.
//! The text of each node is kept for [`debug`](super::debug).

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use hotlink_ir::{Constant, Error, ErrorKind, Flags, Result, Type, Value, subset, type_ids};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lexer::{self, Kind};
use super::parser::Parser;
use super::tokens::Tokens;
use super::type_members::TypeNode;
use crate::debug::Describer;

/// The numbered nodes of a module.
#[derive(Default)]
pub(super) struct Metadata {
    nodes: FxHashMap<u32, Written>,
    /// The text of `!llvm.dbg.cu`.
    pub(super) units: Option<Range<u32>>,
    pub(super) describer: OnceLock<Box<Describer>>,
    /// The nodes that hold just one string, and the names of those that may be local type identifiers.
    pub(super) strings: FxHashMap<u32, Box<[u8]>>,
    pub(super) type_nodes: FxHashMap<u32, TypeNode>,
    /// What tells its local type identifiers from those of other files.
    hash: Option<u64>,
    /// The nodes that say which way a branch nearly always goes.
    biases: FxHashMap<u32, Flags>,
}

struct Written {
    /// Where it is in the file, and after [`Metadata::keep_text`] in the module's strings.
    text: Range<u32>,
    /// 0 if it is no location.
    line: u32,
}

/// What matters of a node.
#[derive(Default)]
struct Summary<'a> {
    line: u32,
    string: Cow<'a, [u8]>,
    bias: Flags,
}

impl Metadata {
    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Appends the text of the nodes to `strings`.
    pub(super) fn keep_text(&mut self, source: &[u8], strings: &mut Vec<u8>) {
        for text in self.nodes.values_mut().map(|node| &mut node.text).chain(&mut self.units) {
            let start = strings.len() as u32;
            // No token runs on into the next node, since each ends with a bracket or a quote.
            lexer::compact(&source[text.start as usize..text.end as usize], strings);
            *text = start..strings.len() as u32;
        }
    }

    /// Where the text of a numbered node starts.
    pub(super) fn start_of(&self, number: u64) -> Option<usize> {
        Some(self.nodes.get(&number.try_into().ok()?)?.text.start as usize)
    }

    /// Where the text of each numbered node starts.
    pub(super) fn starts(&self) -> impl Iterator<Item = usize> {
        self.nodes.values().map(|node| node.text.start as usize)
    }

    /// `!0 = …` or `!name = …`
    pub(super) fn define(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let name = tokens.advance();
        check_subset_version(name.text)?;
        tokens.expect(b'=')?;
        let start = *tokens;
        let Summary { line, string, bias } = literal(tokens)?;
        let text = start.token.start as u32..tokens.previous_end as u32;
        if name.text == b"llvm.dbg.cu" {
            self.units = Some(text.clone());
        }
        let Some(number) = name.number().and_then(|number| u32::try_from(number).ok()) else { return Ok(()) };
        if !string.is_empty() {
            self.strings.insert(number, string.into());
        } else if let Some(node) = TypeNode::of(start) {
            self.type_nodes.insert(number, node);
        } else if is_unique(start) {
            let file = *self.hash.get_or_insert_with(|| type_ids::hash(tokens.source()));
            self.strings.insert(number, type_ids::local(file, number).into());
        }
        self.biases.extend((!bias.is_empty()).then_some((number, bias)));
        match self.nodes.insert(number, Written { text, line }) {
            Some(_) => Err(tokens.blame(name.start, "is defined twice")),
            None => Ok(()),
        }
    }

    /// A node, written out or by its number.
    fn node<'a>(&'a self, tokens: &mut Tokens<'a>) -> Result<Summary<'a>> {
        let token = tokens.token;
        let Some(number) = token.number().filter(|_| token.kind == Kind::Metadata) else { return literal(tokens) };
        let defined = u32::try_from(number).ok().and_then(|number| self.nodes.get_key_value(&number));
        let (number, &Written { line, .. }) = defined.ok_or_else(|| tokens.blame(token.start, "is not defined"))?;
        tokens.advance();
        let string = self.strings.get(number).map_or(&[][..], |string| string).into();
        Ok(Summary { line, string, bias: self.biases.get(number).copied().unwrap_or_default() })
    }
}

/// Refuses a module if the name of its metadata says that it is stored in a later version of the subset.
fn check_subset_version(name: &[u8]) -> Result<()> {
    let Some(version) = name.strip_prefix(subset::VERSION_PREFIX.as_bytes()).map(String::from_utf8_lossy) else {
        return Ok(());
    };
    match version.parse() {
        Ok(1..=subset::VERSION) => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Unsupported,
            format_args!(
                "this module is in version {version} of the simplified subset, and this Hotlink reads up to version {}",
                subset::VERSION
            ),
        )),
    }
}

/// `!"text"`, `!{…}` or `!DIName(…)`
fn literal<'a>(tokens: &mut Tokens<'a>) -> Result<Summary<'a>> {
    let mut summary = Summary::default();
    tokens.eat_word("distinct");
    if tokens.token.kind == Kind::Metadata && tokens.peek_byte() == b'(' {
        if tokens.advance().text == b"DILocation" {
            summary.line = line_field(*tokens)?;
        }
    } else if !tokens.eat(b'!') {
        return Err(tokens.expected("metadata"));
    } else if let Some(string) = tokens.eat_kind(Kind::String) {
        return Ok(Summary { string: string.bytes(), ..summary });
    } else if tokens.at(b'{') {
        summary.string = only_string(*tokens).unwrap_or_default();
        summary.bias = branch_weights(*tokens).unwrap_or_default();
    } else {
        return Err(tokens.expected("`{` or a string"));
    }
    tokens.skip_group()?;
    Ok(summary)
}

/// `distinct !{}`
fn is_unique(mut node: Tokens<'_>) -> bool {
    node.eat_word("distinct") && node.eat(b'!') && node.eat(b'{') && node.at(b'}')
}

fn line_field(mut fields: Tokens<'_>) -> Result<u32> {
    fields.advance();
    while !matches!(fields.token.kind, Kind::Mark(b')') | Kind::End) {
        if !fields.skip_group()?
            && let field = fields.advance()
            && (field.kind, field.text) == (Kind::Label, b"line")
        {
            return fields.unsigned("a line number");
        }
    }
    Ok(0)
}

fn only_string(mut tuple: Tokens<'_>) -> Option<Cow<'_, [u8]>> {
    tuple.advance();
    tuple.eat_kind(Kind::Mark(b'!'))?;
    let string = tuple.eat_kind(Kind::String)?;
    tuple.at(b'}').then(|| string.bytes())
}

/// `{!"branch_weights", i32 2000, i32 1}`, with or without the weights' origin after the first string.
fn branch_weights(mut tuple: Tokens<'_>) -> Option<Flags> {
    tuple.advance();
    tuple.eat_kind(Kind::Mark(b'!'))?;
    tuple.eat_kind(Kind::String).filter(|name| name.text == b"branch_weights")?;
    let mut weights = SmallVec::<[u64; 2]>::new();
    while tuple.eat(b',') {
        let is_origin = tuple.advance().kind == Kind::Mark(b'!');
        // LLVM writes the upper half of the weights as negative numbers.
        let weight = str::from_utf8(tuple.advance().text).ok().and_then(|text| text.parse::<i64>().ok());
        weights.extend(weight.filter(|_| !is_origin).map(|weight| u64::from(weight as u32)));
    }
    let &[then, otherwise] = &weights[..] else { return None };
    Some(Flags::of_branch_weights(then, otherwise))
}

impl Tokens<'_> {
    /// Skips the attachments after `declare`, when their nodes may not be known yet.
    pub(super) fn skip_attachments(&mut self) -> Result<()> {
        while self.eat_kind(Kind::Metadata).is_some() {
            if self.token.number().is_some() {
                self.expect_kind(Kind::Metadata, "metadata")?;
            } else {
                literal(self)?;
            }
        }
        Ok(())
    }
}

impl Parser<'_> {
    /// `!kind !node`. Gives the line if it is a `!dbg` location, and any hints that are wanted.
    pub(super) fn attachment(&mut self) -> Result<(Option<u32>, Flags)> {
        let kind = self.tokens.expect_kind(Kind::Metadata, "metadata such as `!dbg !0`")?;
        let node = self.scope.tables.metadata.node(&mut self.tokens)?;
        Ok(match kind.text {
            b"dbg" => (Some(node.line), Flags::empty()),
            b"prof" if self.hints => (None, node.bias),
            b"coro.outside.frame" if self.hints => (None, Flags::OUTSIDE_FRAME),
            b"invariant.load" if self.hints => (None, Flags::INVARIANT),
            _ => (None, Flags::empty()),
        })
    }

    /// What follows the type `metadata` in a call's arguments.
    pub(super) fn metadata_argument(&mut self) -> Result<Value> {
        let string = if matches!(self.tokens.token.kind, Kind::Metadata | Kind::Mark(b'!')) {
            self.scope.tables.metadata.node(&mut self.tokens)?.string
        } else {
            self.nested(Self::typed_value)?;
            Cow::default()
        };
        let text = self.builder.body.list(string.iter().copied());
        Ok(self.builder.constant(Constant::Metadata(text), Type::Metadata))
    }
}
