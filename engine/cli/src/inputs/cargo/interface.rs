//! Tells whether an edit of a Rust source can change what other crates compile.
//!
//! It cannot if it lies in the bodies of plain functions: those that are not generic, `const`, `async` or `#[inline]`,
//! return no `impl Trait`, and are in no macro. In an incremental build rustc compiles these only in their own crate.
//! But an `impl` counts everywhere, and any macro or attribute that is not known may expand to one.
//! Whatever is in doubt counts as visible.

use std::ops::Range;

/// Attributes that neither rewrite an item nor have it copied to other crates.
#[rustfmt::skip]
const INERT: [&str; 15] = [
    "doc", "allow", "expect", "warn", "deny", "must_use", "deprecated", "cfg", "cold", "track_caller", "no_mangle",
    "export_name", "unsafe", "test", "rustfmt",
];

/// What in a body can be seen from outside it.
const LEAKING: [&str; 2] = ["impl", "macro_export"];

/// The standard library's macros that add no item to what they are given.
#[rustfmt::skip]
const PLAIN_MACROS: [&str; 33] = [
    "assert", "assert_eq", "assert_ne", "cfg", "column", "concat", "dbg", "debug_assert", "debug_assert_eq",
    "debug_assert_ne", "env", "eprint", "eprintln", "file", "format", "format_args", "include_bytes", "include_str",
    "line", "matches", "module_path", "option_env", "panic", "pin", "print", "println", "stringify", "todo",
    "unimplemented", "unreachable", "vec", "write", "writeln",
];

/// What in a body a macro's expansion can refer to, or be switched off by.
#[rustfmt::skip]
const DECLARING: [&str; 13] =
    ["const", "static", "fn", "struct", "enum", "union", "type", "trait", "use", "mod", "extern", "macro_rules", "#"];

/// After these, `!` is a negation.
const BEFORE_OPERANDS: [&str; 7] = ["if", "while", "match", "return", "break", "in", "mut"];

/// No program nests its modules so deeply.
const MAX_DEPTH: usize = 32;

/// `own` are the macros that the crate defines, which may hide the standard library's.
pub(super) fn is_confined_to_bodies(old: &str, new: &str, own: &[&str]) -> bool {
    interface(old, own).is_some_and(|old| Some(old) == interface(new, own))
}

/// The names of the macros that a source may define.
pub(super) fn defined_macros(text: &str) -> impl Iterator<Item = &str> {
    text.split("macro_rules").skip(1).filter_map(|rest| rest.split(|it| !is_in_word(it)).find(|it| !it.is_empty()))
}

/// The text between the bodies of plain functions.
fn interface<'a>(text: &'a str, own: &[&str]) -> Option<Vec<&'a str>> {
    let (tokens, mut bodies) = (tokens(text)?, Vec::new());
    find_bodies(&tokens, own, MAX_DEPTH, &mut bodies);
    let starts = [0].into_iter().chain(bodies.iter().map(|body| body.end));
    let ends = bodies.iter().map(|body| body.start).chain([text.len()]);
    Some(starts.zip(ends).map(|(start, end)| &text[start..end]).collect())
}

/// A word, a lifetime, a literal or one other character.
struct Token<'a> {
    text: &'a str,
    offset: usize,
    /// For an opening bracket, the number of tokens up to and with the closing one. Otherwise 1.
    extent: usize,
}

fn find_bodies(mut rest: &[Token<'_>], own: &[&str], depth: usize, bodies: &mut Vec<Range<usize>>) {
    let mut length = 0;
    while let Some(token) = rest.get(length).filter(|_| depth > 0) {
        let (header, (group, after)) = (&rest[..length], rest[length..].split_at(token.extent));
        if let [open, inside @ .., close] = group
            && open.text == "{"
        {
            match plain_item(header) {
                Some("fn") => bodies.extend(hidden_parts(open.offset..close.offset, inside, own).unwrap_or_default()),
                Some("mod" | "impl") => find_bodies(inside, own, depth - 1, bodies),
                _ => {}
            }
        }
        (rest, length) = if matches!(token.text, "{" | ";") { (after, 0) } else { (rest, length + token.extent) };
    }
}

/// The body of a plain function without its calls of unknown macros; `None` if all of it may be seen from outside.
fn hidden_parts(mut body: Range<usize>, inside: &[Token<'_>], own: &[&str]) -> Option<Vec<Range<usize>>> {
    let mut parts = Vec::new();
    for (at, token) in inside.iter().enumerate() {
        match &inside[at..] {
            _ if LEAKING.contains(&token.text) => return None,
            [hash, bang, rest @ ..] if hash.text == "#" && bang.text == "!" => _ = after_attribute(rest)?,
            [hash, open, ..] if hash.text == "#" && open.text == "[" => _ = after_attribute(&inside[at + 1..])?,
            [_, bang, open, ..] if bang.text == "!" && open.extent > 1 && token.offset > body.start => {
                if let Some(first) = unknown_macro(&inside[..=at], own) {
                    parts.push(body.start..first.max(body.start));
                    body.start = inside[at + 1 + open.extent].offset;
                }
            }
            _ => {}
        }
    }
    let is_shared = !parts.is_empty() && inside.iter().any(|it| DECLARING.contains(&it.text));
    parts.push(body);
    (!is_shared).then_some(parts)
}

/// The offset of the path that `tokens` end with, if that may name a macro that makes items.
fn unknown_macro(tokens: &[Token<'_>], own: &[&str]) -> Option<usize> {
    let (name, mut before) = tokens.split_last()?;
    let mut root = name;
    while let [rest @ .., outer, first, second] = before
        && [first.text, second.text] == [":", ":"]
    {
        (root, before) = (outer, rest);
    }
    let is_standard =
        matches!(root.text, "std" | "core" | "alloc") || root.offset == name.offset && !own.contains(&name.text);
    let is_call = name.text.starts_with(is_in_word) && !BEFORE_OPERANDS.contains(&name.text);
    (is_call && !(is_standard && PLAIN_MACROS.contains(&name.text))).then_some(root.offset)
}

/// The keyword of the item that has `header` before its braces, if nothing there shows its contents to other crates.
fn plain_item<'a>(mut header: &[Token<'a>]) -> Option<&'a str> {
    loop {
        header = match header {
            [hash, bang, ..] if hash.text == "#" && bang.text == "!" => after_attribute(&header[2..])?,
            [hash, rest @ ..] if hash.text == "#" => after_attribute(rest)?,
            [first, ..] if matches!(first.text, "pub" | "(" | "unsafe" | "extern") || first.text.starts_with('"') => {
                &header[first.extent..]
            }
            _ => break,
        };
    }
    let (keyword, rest) = header.split_first()?;
    let parameters = rest.get(usize::from(keyword.text == "fn")..)?;
    let parameters = parameters.iter().take_while(|it| parameters[0].text == "<" && it.text != ">");
    let is_generic = parameters.map(|it| it.text).any(|it| it.starts_with(is_in_word));
    // Such braces hold a constant in a type.
    let is_argument = matches!(header.last()?.text, "<" | "," | "=");
    (!is_generic && !is_argument && !rest.iter().any(|it| it.text == "impl")).then_some(keyword.text)
}

fn after_attribute<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    INERT.contains(&tokens.get(1)?.text).then(|| &tokens[tokens[0].extent..])
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// `None` if a bracket, a literal or a comment is not closed.
fn tokens(text: &str) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut open, mut rest) = (Vec::<Token<'_>>::new(), Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (token, after) = rest.split_at_checked(token_length(rest)?)?;
        match token {
            "(" | "[" | "{" => open.push(tokens.len()),
            ")" | "]" | "}" => open.pop().map(|first| tokens[first].extent = tokens.len() + 1 - first)?,
            _ => {}
        }
        if !token.starts_with("//") && !token.starts_with("/*") {
            tokens.push(Token { text: token, offset: text.len() - rest.len(), extent: 1 });
        }
        rest = after.trim_start();
    }
    open.is_empty().then_some(tokens)
}

fn token_length(text: &str) -> Option<usize> {
    let word = |text: &str| text.find(|it| !is_in_word(it)).unwrap_or(text.len());
    let mut characters = text.chars();
    match (characters.next()?, characters.next(), characters.next()) {
        ('/', Some('/'), _) => Some(text.find('\n').unwrap_or(text.len())),
        ('/', Some('*'), _) => comment_length(text.as_bytes()),
        ('"', ..) | ('\'', Some('\\'), _) | ('\'', _, Some('\'')) => quoted_length(text.as_bytes()),
        ('\'', ..) => Some(1 + word(&text[1..])),
        (first, ..) if !is_in_word(first) => Some(first.len_utf8()),
        _ => {
            let (prefix, rest) = text.split_at(word(text));
            let (hashes, rest) = rest.split_at(rest.bytes().take_while(|&it| it == b'#').count());
            match rest.strip_prefix('"').filter(|_| matches!(prefix, "r" | "br" | "cr")) {
                Some(raw) => Some(text.len() - raw.split_once(&format!("\"{hashes}"))?.1.len()),
                None => Some(prefix.len()),
            }
        }
    }
}

fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}
