//! Text that arrives a definition at a time, as at a prompt.
//!
//! Each entry becomes a module of its own. What it uses of earlier entries is declared after its end, which leaves the
//! positions in its messages as they were typed, and costs nothing for the entries that it does not use.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Kind, Lexer, Name, Token};
use super::outline::{function_name, skip_definition};
use super::tokens::{Text, Tokens};

/// Follows a growing text, to tell when it no longer stops in the middle of a definition.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    offset: usize,
    depth: usize,
    in_function: bool,
    is_named: bool,
    needs_more: bool,
}

impl Progress {
    /// Whether a prompt should ask for another line. `source` is that of the last call with whole lines added.
    pub fn is_unfinished(&mut self, source: &[u8]) -> bool {
        let mut lexer = Lexer { source, offset: self.offset.min(source.len()) };
        loop {
            let token = lexer.next();
            match token.kind {
                Kind::End | Kind::Unclosed => {
                    self.offset = token.start;
                    return token.kind == Kind::Unclosed || self.depth > 0 || self.in_function || self.needs_more;
                }
                Kind::Mark(b'(' | b'[' | b'{') => self.depth += 1,
                Kind::Mark(b')' | b']' | b'}') => self.depth = self.depth.saturating_sub(1),
                Kind::Word if token.text == b"define" => (self.in_function, self.is_named) = (true, false),
                Kind::Global => self.is_named = true,
                _ => {}
            }
            // Braces before a function's name belong to its result type.
            self.in_function &= !(self.is_named && self.depth == 0 && token.kind == Kind::Mark(b'}'));
            self.needs_more = matches!(token.kind, Kind::Mark(b'=' | b','));
        }
    }

    /// Whether `line` can only be the start of a definition, so that an unfinished one before it will stay so.
    pub fn starts_definition(line: &[u8]) -> bool {
        let mut lexer = Lexer { source: line, offset: 0 };
        match lexer.next() {
            Token { kind: Kind::Word, text: b"define" | b"declare" | b"attributes", .. } => true,
            Token { kind: Kind::Global | Kind::Comdat, .. } => lexer.peek_byte() == b'=',
            Token { kind: Kind::Local, .. } => lexer.next().kind == Kind::Mark(b'=') && lexer.next().text == b"type",
            _ => false,
        }
    }
}

/// A name with its sigil.
type Key<'a> = (u8, Name<'a>);

fn key<'a>(token: &Token<'a>) -> Option<Key<'a>> {
    let sigil = match token.kind {
        Kind::Global => b'@',
        Kind::Local => b'%',
        Kind::Comdat => b'$',
        Kind::Metadata => b'!',
        Kind::Hash => b'#',
        _ => return None,
    };
    Some((sigil, token.name()))
}

/// The declarations, types, comdats, attribute groups and metadata of earlier entries.
#[derive(Debug, Default)]
pub struct Prelude(FxHashMap<Key<'static>, Box<[u8]>>);

/// An entry, as a module that stands alone.
#[derive(Debug)]
pub struct Completed<'a> {
    /// The module's text.
    pub text: Vec<u8>,
    entry: &'a [u8],
    /// Each name that the entry introduces, with the text that later entries need, unless the linker has it.
    introduced: Vec<(Key<'a>, Option<Range<usize>>)>,
}

impl Prelude {
    /// Completes `entry`. `declare` is asked for each further global that it uses. Its `private` and `internal`
    /// definitions become external, so that later entries can use them.
    pub fn complete<'a>(&self, entry: &'a [u8], mut declare: impl FnMut(&[u8]) -> Option<String>) -> Completed<'a> {
        let mut completed = Completed { text: entry.to_vec(), entry, introduced: Vec::new() };
        // The parser will find the same mistake, and say more about it.
        let _ = completed.find_definitions();
        let mut seen: FxHashSet<Key<'_>> = completed.introduced.iter().map(|(key, _)| key.clone()).collect();
        let mut unread = vec![entry];
        while let Some(source) = unread.pop() {
            let mut lexer = Lexer { source, offset: 0 };
            let tokens = std::iter::repeat_with(|| lexer.next()).take_while(|token| token.kind != Kind::End);
            for (sigil, name) in tokens.filter_map(|token| key(&token)) {
                // A bare `comdat` means the one that is named as its global is.
                let comdat = (sigil == b'@').then(|| (b'$', name.clone()));
                for key in comdat.into_iter().chain([(sigil, name)]) {
                    let earlier = self.find(&key);
                    if (earlier.is_some() || key.0 == b'@') && seen.insert(key.clone()) {
                        let declared = match (&key.1, earlier) {
                            (Name::Text(name), None) => declare(name),
                            _ => None,
                        };
                        completed.text.push(b'\n');
                        completed.text.extend(earlier.or(declared.as_ref().map(String::as_bytes)).unwrap_or_default());
                        // The reader skips what is inside metadata.
                        unread.extend(earlier.filter(|_| key.0 != b'!'));
                    }
                }
            }
        }
        completed
    }

    fn find(&self, (sigil, name): &Key<'_>) -> Option<&[u8]> {
        if self.0.is_empty() {
            return None;
        }
        self.0.get(&(*sigil, name.clone().into_owned())).map(|text| &**text)
    }

    /// The text with which an earlier entry declared the global `name`, unless a later one has defined it.
    pub fn declaration(&self, name: &[u8]) -> Option<&[u8]> {
        self.find(&(b'@', Name::Text(name.into())))
    }

    /// What follows the `type` in the definition of `%name`.
    pub fn type_definition(&self, name: &[u8]) -> Option<&[u8]> {
        let source = self.find(&(b'%', Name::Text(name.into())))?;
        let mut lexer = Lexer { source, offset: 0 };
        let body = std::iter::repeat_with(|| lexer.next()).nth(3)?;
        source.get(body.start..)
    }

    /// The names with this sigil that earlier entries have declared.
    pub fn names(&self, sigil: u8) -> impl Iterator<Item = &[u8]> {
        self.0.keys().filter_map(move |key| match key {
            (own, Name::Text(name)) if *own == sigil => Some(&**name),
            _ => None,
        })
    }

    /// Remembers an entry that has been accepted.
    pub fn accept(&mut self, completed: Completed<'_>) -> Displaced {
        let mut displaced = Vec::new();
        for ((sigil, name), range) in completed.introduced {
            let key = (sigil, name.into_owned());
            let earlier = match range.clone() {
                Some(range) => self.0.insert(key.clone(), completed.entry[range].into()),
                None => self.0.remove(&key),
            };
            displaced.extend((range.is_some() || earlier.is_some()).then_some((key, earlier)));
        }
        Displaced(displaced)
    }

    /// Forgets the entry that was accepted last.
    pub fn restore(&mut self, displaced: Displaced) {
        for (key, earlier) in displaced.0.into_iter().rev() {
            match earlier {
                Some(text) => self.0.insert(key, text),
                None => self.0.remove(&key),
            };
        }
    }
}

/// The names that an entry has changed in a [`Prelude`], each with what it had before.
#[derive(Debug, Default)]
pub struct Displaced(Vec<(Key<'static>, Option<Box<[u8]>>)>);

impl Displaced {
    /// Whether the entry has left the prelude as it was.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those names, for a message. Only a global's has no sigil.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|((sigil, name), _)| {
            let sigil = if *sigil == b'@' { String::new() } else { char::from(*sigil).to_string() };
            match name {
                Name::Text(name) => format!("{sigil}{}", String::from_utf8_lossy(name)),
                Name::Number(number) => format!("{sigil}{number}"),
            }
        })
    }
}

impl Completed<'_> {
    fn find_definitions(&mut self) -> hotlink_ir::Result<()> {
        let text = Text::new(self.entry);
        let tokens = &mut Tokens::new(&text, 0..self.entry.len());
        while tokens.token.kind != Kind::End {
            let (first, mut is_defined) = (tokens.token, false);
            let name = if first.kind == Kind::Global || matches!(tokens.word(), b"define" | b"declare") {
                let mut prefix = *tokens;
                let (global, _) = tokens.global_prefix()?;
                is_defined = global.defined;
                while global.linkage.is_local() && prefix.token.start < tokens.token.start {
                    if matches!(prefix.word(), b"private" | b"internal") {
                        self.text[prefix.token.start..][..prefix.word().len()].fill(b' ');
                    }
                    prefix.advance();
                }
                if first.kind == Kind::Global { first } else { function_name(tokens)? }
            } else {
                tokens.eat_word("attributes");
                tokens.advance()
            };
            let range = first.start..skip_definition(tokens)?;
            let name = Lexer { source: self.entry, offset: name.start }.next();
            self.introduced.extend(key(&name).map(|key| (key, (!is_defined).then_some(range))));
        }
        Ok(())
    }
}
