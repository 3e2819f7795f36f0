//! A cursor with one token of lookahead, and the errors that say where it is and what it expected.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Display;
use std::ops::Range;

use hotlink_ir::{Align, Error, Position, Result};

use super::lexer::{Kind, Lexer, Token};

/// How much of a token a message quotes.
const MAX_QUOTED: usize = 60;

/// A text, which turns offsets into positions only when there is an error to report.
pub(super) struct Text<'a> {
    pub(super) bytes: &'a [u8],
    /// The last place asked for. Counting on from it keeps many unsupported functions from costing quadratic time.
    located: Cell<(usize, Position)>,
}

impl<'a> Text<'a> {
    const START: (usize, Position) = (0, Position { line: 1, column: 1 });

    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, located: Cell::new(Self::START) }
    }

    #[cold]
    pub(super) fn position(&self, offset: usize) -> Position {
        let (from, mut position) = Some(self.located.get()).filter(|&(from, _)| from <= offset).unwrap_or(Self::START);
        for at in from..offset {
            match self.bytes[at] {
                b'\r' if self.bytes.get(at + 1) == Some(&b'\n') => position.column += 1,
                b'\n' | b'\r' => position = Position { line: position.line + 1, column: 1 },
                0x80..0xc0 => {}
                _ => position.column += 1,
            }
        }
        self.located.set((offset, position));
        position
    }

    /// The token at `offset` as it is written, for a message.
    #[cold]
    pub(super) fn spelling(&self, offset: usize) -> String {
        let mut lexer = Lexer { source: self.bytes, offset };
        let end = match lexer.next().kind {
            Kind::Mark(0x80..) => offset + 1 + self.bytes[offset + 1..].iter().take_while(|&&b| b >> 6 == 2).count(),
            _ => lexer.offset,
        };
        let text = String::from_utf8_lossy(&self.bytes[offset..end.min(offset + MAX_QUOTED)]);
        let visible = |c: char| if c.is_ascii_graphic() || c == ' ' { c.into() } else { c.escape_debug().to_string() };
        text.chars().map(visible).chain((end > offset + MAX_QUOTED).then(|| "…".into())).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    pub(super) text: &'a Text<'a>,
    lexer: Lexer<'a>,
    /// The token that is next to be taken.
    pub(super) token: Token<'a>,
    /// Where the token before it ended.
    pub(super) previous_end: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a Text<'a>, range: Range<usize>) -> Self {
        let mut lexer = Lexer { source: &text.bytes[..range.end], offset: range.start };
        Self { text, token: lexer.next(), lexer, previous_end: range.start }
    }

    /// Takes the current token.
    pub(super) fn advance(&mut self) -> Token<'a> {
        self.previous_end = self.lexer.offset;
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    /// All of the text that these tokens are a part of.
    pub(super) fn source(&self) -> &'a [u8] {
        self.text.bytes
    }

    /// How many bytes are left to read.
    pub(super) fn remaining(&self) -> usize {
        self.lexer.source.len() - self.token.start
    }

    /// The first byte of the token after the current one.
    pub(super) fn peek_byte(&self) -> u8 {
        self.lexer.peek_byte()
    }

    /// The current token if it is a word, and otherwise nothing.
    #[inline]
    pub(super) fn word(&self) -> &'a [u8] {
        if self.token.kind == Kind::Word { self.token.text } else { b"" }
    }

    #[inline]
    pub(super) fn at(&self, mark: u8) -> bool {
        self.token.kind == Kind::Mark(mark)
    }

    #[inline]
    pub(super) fn eat(&mut self, mark: u8) -> bool {
        self.eat_kind(Kind::Mark(mark)).is_some()
    }

    #[inline]
    pub(super) fn eat_kind(&mut self, kind: Kind) -> Option<Token<'a>> {
        (self.token.kind == kind).then(|| self.advance())
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        (self.word() == word.as_bytes()).then(|| self.advance()).is_some()
    }

    /// Takes the current token if it is a word that `lookup` knows.
    #[inline]
    pub(super) fn eat_keyword<T>(&mut self, lookup: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        if self.token.kind != Kind::Word {
            return None;
        }
        let found = lookup(str::from_utf8(self.token.text).ok()?)?;
        self.advance();
        Some(found)
    }

    /// Takes a comma that goes on with the operands, as opposed to one before the attached metadata.
    #[inline]
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        self.at(b',') && self.peek_byte() != b'!' && self.eat(b',')
    }

    #[inline]
    pub(super) fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(format_args!("`{}`", char::from(mark)))) }
    }

    #[inline]
    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    #[inline]
    pub(super) fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        self.eat_kind(kind).ok_or_else(|| self.expected(what))
    }

    #[inline]
    pub(super) fn keyword<T>(&mut self, lookup: impl FnOnce(&str) -> Option<T>, what: &str) -> Result<T> {
        self.eat_keyword(lookup).ok_or_else(|| self.expected(what))
    }

    pub(super) fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        Ok(self.expect_kind(Kind::String, "a string")?.bytes())
    }

    /// A number that is not negative and fits `T`.
    pub(super) fn unsigned<T: TryFrom<u64>>(&mut self, what: &str) -> Result<T> {
        let number = self.token.number().filter(|_| self.token.kind == Kind::Integer);
        let number = number.and_then(|number| number.try_into().ok()).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(number)
    }

    /// The number after `align` or `alignstack`, in any of the forms `8`, `(8)` and `=8`.
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let parenthesised = !self.eat(b'=') && self.eat(b'(');
        let start = self.token.start;
        let align = Align::from_bytes(self.unsigned("an alignment")?).map_err(|error| self.locate(start, error))?;
        if parenthesised {
            self.expect(b')')?;
        }
        Ok(align)
    }

    /// Whether a list whose opening bracket has been taken has another item. Takes the comma or the `close`.
    #[inline]
    pub(super) fn has_item(&mut self, close: u8, is_first: bool) -> Result<bool> {
        if self.eat(close) {
            Ok(false)
        } else if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(format_args!("`,` or `{}`", char::from(close))))
        }
    }

    /// Skips a group in round or curly brackets, if one starts here.
    pub(super) fn skip_group(&mut self) -> Result<bool> {
        let (open, close) = match self.token.kind {
            Kind::Mark(b'(') => (b'(', b')'),
            Kind::Mark(b'{') => (b'{', b'}'),
            _ => return Ok(false),
        };
        if !self.lexer.skip_to_closing(open, close) {
            let (open, close) = (char::from(open), char::from(close));
            return Err(self.invalid(self.token.start, format_args!("expected a `{close}` that closes this `{open}`")));
        }
        self.advance();
        Ok(true)
    }

    #[cold]
    pub(super) fn expected(&self, what: impl Display) -> Error {
        let found = match self.token.kind {
            Kind::End if self.lexer.offset == self.text.bytes.len() => "the end of the file".into(),
            Kind::End => "the end of the definition".into(),
            Kind::Unclosed if self.token.text.starts_with(b"/") => "a comment that is never closed".into(),
            Kind::Unclosed => "a string that is never closed".into(),
            _ => format!("`{}`", self.text.spelling(self.token.start)),
        };
        self.invalid(self.token.start, format_args!("expected {what}, found {found}"))
    }

    /// An error that starts with the token at `offset`, such as "`%x` is not defined".
    #[cold]
    pub(super) fn blame(&self, offset: usize, complaint: impl Display) -> Error {
        self.invalid(offset, format_args!("`{}` {complaint}", self.text.spelling(offset)))
    }

    #[cold]
    pub(super) fn invalid(&self, offset: usize, message: impl Display) -> Error {
        self.locate(offset, Error::invalid(message))
    }

    /// Refuses the construct that starts at the current token.
    #[cold]
    pub(super) fn unsupported(&self, construct: impl Display) -> Error {
        self.locate(self.token.start, Error::unsupported(construct))
    }

    #[cold]
    pub(super) fn locate(&self, offset: usize, error: Error) -> Error {
        if error.position().is_some() { error } else { error.at(self.text.position(offset)) }
    }
}
