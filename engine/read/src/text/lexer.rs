//! Splits LLVM's text into tokens, which borrow from it. The lexer never fails: what it cannot read is a token too.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem};

/// What sort of thing a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a type's name or `...`.
    Word,
    /// `name:`
    Label,
    /// Decimal digits, perhaps signed.
    Integer,
    /// A decimal number with a point.
    Decimal,
    /// `0x…`, the bits of a float.
    Hex,
    String,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `!name`
    Metadata,
    /// `#0` or `#dbg_value`
    Hash,
    /// `^0`
    Summary,
    /// Any other byte.
    Mark(u8),
    /// A string or a comment that runs to the end of the text.
    Unclosed,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) quoted: bool,
    /// Its text, without sigil, quotes or colon.
    pub(super) text: &'a [u8],
    pub(super) start: usize,
}

/// What a value, block, type or global is called. `%0` and `%"0"` are different names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl Name<'_> {
    pub(super) fn into_owned(self) -> Name<'static> {
        match self {
            Self::Number(number) => Name::Number(number),
            Self::Text(text) => Name::Text(text.into_owned().into()),
        }
    }
}

impl<'a> Token<'a> {
    /// Its text as a number, if it is only digits.
    #[inline]
    pub(super) fn number(&self) -> Option<u64> {
        if self.quoted || self.text.is_empty() {
            return None;
        }
        self.text.iter().try_fold(0u64, |number, &byte| {
            let digit = byte.is_ascii_digit().then(|| u64::from(byte - b'0'))?;
            number.checked_mul(10)?.checked_add(digit)
        })
    }

    #[inline]
    pub(super) fn name(&self) -> Name<'a> {
        match self.number().map(u32::try_from) {
            Some(Ok(number)) => Name::Number(number),
            _ => Name::Text(self.bytes()),
        }
    }

    /// Its text with the escapes `\\` and `\XX` undone.
    #[inline]
    pub(super) fn bytes(&self) -> Cow<'a, [u8]> {
        if self.quoted && self.text.contains(&b'\\') { unescape(self.text).into() } else { self.text.into() }
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [] => return bytes,
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..] if let (Some(high), Some(low)) = (digit(*high), digit(*low)) => {
                ((high * 16 + low) as u8, rest)
            }
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}

/// Whether a byte can be part of a name that has no quotes.
#[inline]
pub(super) fn is_name_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    pub(super) source: &'a [u8],
    /// Where the last token ended.
    pub(super) offset: usize,
}

impl<'a> Lexer<'a> {
    #[inline]
    pub(super) fn next(&mut self) -> Token<'a> {
        let start = self.skip_blanks(self.offset);
        let Some(&first) = self.source.get(start) else { return self.token(Kind::End, start, start, start) };
        match first {
            b'%' => self.named(Kind::Local, start),
            b'@' => self.named(Kind::Global, start),
            b'!' => self.named(Kind::Metadata, start),
            b'#' => self.named(Kind::Hash, start),
            b'^' => self.named(Kind::Summary, start),
            b'"' => self.quoted(Kind::String, start, start),
            b'+' if self.byte(start + 1).is_ascii_digit() => self.number(start),
            b'/' if self.byte(start + 1) == b'*' => self.token(Kind::Unclosed, start, start, self.source.len()),
            _ if is_name_byte(first) => self.bare(first, start),
            _ => self.token(Kind::Mark(first), start, start, start + 1),
        }
    }

    /// The first byte of the next token.
    pub(super) fn peek_byte(&self) -> u8 {
        self.byte(self.skip_blanks(self.offset))
    }

    /// Moves past the bracket that closes the `open` just read, without making tokens. False if there is none.
    pub(super) fn skip_to_closing(&mut self, open: u8, close: u8) -> bool {
        let (mut at, mut depth) = (self.offset, 1usize);
        let matters = |&byte: &u8| byte == open || byte == close || matches!(byte, b'"' | b';' | b'/');
        while let Some(distance) = self.source[at..].iter().position(matters) {
            at += distance;
            at = match self.source[at] {
                b'"' => self.closing_quote(at).map_or(self.source.len(), |quote| quote + 1),
                b';' | b'/' => self.skip_blanks(at).max(at + 1),
                bracket => {
                    depth = if bracket == open { depth + 1 } else { depth - 1 };
                    at + 1
                }
            };
            if depth == 0 {
                self.offset = at;
                return true;
            }
            if self.source.get(at - 1..=at) == Some(b"/*") {
                break;
            }
        }
        false
    }

    /// The byte at `offset`; 0 past the end.
    #[inline]
    fn byte(&self, offset: usize) -> u8 {
        self.source.get(offset).copied().unwrap_or(0)
    }

    /// The first offset from `at` that is neither white space nor in a comment.
    #[inline]
    pub(super) fn skip_blanks(&self, mut at: usize) -> usize {
        loop {
            match self.source.get(at) {
                Some(b' ' | b'\n' | b'\t' | b'\r') => at += 1,
                Some(b';') => at = memchr2(b'\n', b'\r', &self.source[at..]).map_or(self.source.len(), |end| at + end),
                Some(b'/') if let Some(end) = self.block_comment_end(at) => at = end,
                _ => return at,
            }
        }
    }

    #[cold]
    fn block_comment_end(&self, start: usize) -> Option<usize> {
        Some(start + memmem::find(self.source[start..].strip_prefix(b"/*")?, b"*/")? + 4)
    }

    pub(super) fn closing_quote(&self, quote: usize) -> Option<usize> {
        Some(quote + 1 + memchr(b'"', &self.source[quote + 1..])?)
    }

    #[inline]
    fn skip_while(&self, from: usize, accept: impl Fn(u8) -> bool) -> usize {
        from + self.source[from..].iter().take_while(|&&byte| accept(byte)).count()
    }

    #[inline]
    fn token(&mut self, kind: Kind, start: usize, text: usize, end: usize) -> Token<'a> {
        self.offset = end;
        Token { kind, quoted: false, text: &self.source[text..end], start }
    }

    #[inline]
    fn named(&mut self, kind: Kind, start: usize) -> Token<'a> {
        let escapes = kind == Kind::Metadata;
        let end = self.skip_while(start + 1, |byte| is_name_byte(byte) || escapes && byte == b'\\');
        if end > start + 1 {
            self.token(kind, start, start + 1, end)
        } else if self.byte(end) == b'"' && kind != Kind::Metadata {
            self.quoted(kind, start, end)
        } else {
            self.token(Kind::Mark(self.source[start]), start, start, end)
        }
    }

    fn quoted(&mut self, kind: Kind, start: usize, quote: usize) -> Token<'a> {
        let Some(end) = self.closing_quote(quote) else {
            return self.token(Kind::Unclosed, start, start, self.source.len());
        };
        let is_label = kind == Kind::String && self.byte(end + 1) == b':';
        self.offset = end + 1 + usize::from(is_label);
        Token {
            kind: if is_label { Kind::Label } else { kind },
            quoted: true,
            text: &self.source[quote + 1..end],
            start,
        }
    }

    #[inline]
    fn bare(&mut self, first: u8, start: usize) -> Token<'a> {
        let end = self.skip_while(start, is_name_byte);
        match first {
            _ if self.byte(end) == b':' => {
                let label = self.token(Kind::Label, start, start, end);
                self.offset += 1;
                label
            }
            b'$' => self.named(Kind::Comdat, start),
            b'0' if self.byte(start + 1) == b'x' && end > start + 2 => self.token(Kind::Hex, start, start, end),
            b'0'..=b'9' => self.number(start),
            b'-' if self.byte(start + 1).is_ascii_digit() => self.number(start),
            _ => self.token(Kind::Word, start, start, end),
        }
    }

    fn number(&mut self, start: usize) -> Token<'a> {
        let digits = |from| self.skip_while(from, |byte| byte.is_ascii_digit());
        let mut end = digits(start + 1);
        if self.byte(end) != b'.' {
            // What is glued to the digits, as in `4x`, is a token of its own only if it is that.
            let glued = self.skip_while(end, is_name_byte);
            return match &self.source[end..glued] {
                b"" | b"x" => self.token(Kind::Integer, start, start, end),
                _ => self.token(Kind::Word, start, start, glued),
            };
        }
        end = digits(end + 1);
        let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
        if matches!(self.byte(end), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
            end = digits(exponent);
        }
        match self.skip_while(end, is_name_byte) {
            glued if glued > end => self.token(Kind::Word, start, start, glued),
            _ => self.token(Kind::Decimal, start, start, end),
        }
    }
}

/// Appends `source` without its comments, and with only the blanks that keep two tokens apart.
pub(super) fn compact(source: &[u8], out: &mut Vec<u8>) {
    let lexer = Lexer { source, offset: 0 };
    let mut at = 0;
    while at < source.len() {
        let end = lexer.skip_while(at, |byte| !matches!(byte, b' ' | b'\n' | b'\t' | b'\r' | b';' | b'/' | b'"'));
        let end = match lexer.byte(end) {
            b'"' => lexer.closing_quote(end).map_or(source.len(), |quote| quote + 1),
            _ => end.max(at + 1),
        };
        out.extend_from_slice(&source[at..end]);
        at = lexer.skip_blanks(end);
        if at > end && is_name_byte(source[end - 1]) && is_name_byte(lexer.byte(at)) {
            out.push(b' ');
        }
    }
}

/// Renames the values and blocks of a function to one letter each, if there are letters enough. No name may be a type's
/// or be used from outside the function.
pub(super) fn abbreviate(source: &[u8]) -> Option<Vec<u8>> {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let (mut lexer, mut out) = (Lexer { source, offset: 0 }, Vec::with_capacity(source.len()));
    let (mut names, mut copied, mut depth) = (Vec::new(), 0, 0usize);
    loop {
        let token = lexer.next();
        match token.kind {
            Kind::End => break,
            Kind::Mark(b'(') => depth += 1,
            Kind::Mark(b')') => depth = depth.saturating_sub(1),
            // In brackets, a label is the name of a field.
            Kind::Label if depth > 0 => {}
            Kind::Local | Kind::Label if let Name::Text(name) = token.name() => {
                if token.quoted {
                    return None;
                }
                let known = names.iter().position(|known| *known == name);
                let letter = *LETTERS.get(known.unwrap_or(names.len()))?;
                names.extend(known.is_none().then_some(name));
                let start = token.start + usize::from(token.kind == Kind::Local);
                out.extend_from_slice(&source[copied..start]);
                out.push(letter);
                copied = start + token.text.len();
            }
            _ => {}
        }
    }
    out.extend_from_slice(&source[copied..]);
    Some(out)
}
