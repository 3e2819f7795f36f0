//! Cuts the text of inline assembly into statements.

use smallvec::SmallVec;

use super::Language;

/// Directives that only pad the code.
const PADDING: &[&str] = &[".align", ".balign", ".p2align"];

/// One instruction, in lower case.
pub(crate) struct Statement<'a> {
    /// With a prefix, if it has one, joined by `_`.
    pub(crate) mnemonic: &'a str,
    pub(crate) operands: SmallVec<[&'a str; 3]>,
    /// Whether it is in Intel's syntax, where the destination comes first.
    pub(crate) is_intel: bool,
}

/// The template with one dialect chosen and no comments, one statement to a line.
pub(super) fn clean(text: &str, language: &Language, is_intel: bool) -> String {
    let text = choose_dialect(&text.to_ascii_lowercase(), usize::from(is_intel)).replace("${:comment}", "//");
    let mut cleaned = String::new();
    for statement in remove_comments(&text, language).split(['\n', ';']) {
        let mut rest = statement.trim();
        let first = rest.split_whitespace().next().unwrap_or_default();
        if language.prefixes.contains(&first) {
            cleaned.extend([first, "_"]);
            rest = rest[first.len()..].trim();
        }
        if !rest.is_empty() && !PADDING.contains(&first) {
            cleaned.extend([rest, "\n"]);
        }
    }
    cleaned
}

/// Keeps one alternative of each `$(first$|second$)`.
fn choose_dialect(text: &str, dialect: usize) -> String {
    let mut groups = text.split("$(");
    let mut chosen = groups.next().unwrap_or_default().to_owned();
    for group in groups {
        // `$$(` is an immediate in parentheses.
        match group.split_once("$)") {
            Some((alternatives, rest)) => {
                chosen.extend([alternatives.split("$|").nth(dialect).unwrap_or_default(), rest])
            }
            None => chosen.extend(["$(", group]),
        }
    }
    chosen
}

fn remove_comments(mut text: &str, language: &Language) -> String {
    let mut kept = String::new();
    let mut starts_line = true;
    while let Some(next) = text.chars().next() {
        let is_comment = text.starts_with("//")
            || language.comment.is_some_and(|mark| text.starts_with(mark))
            || starts_line && next == '#';
        if is_comment {
            text = text.trim_start_matches(|character| character != '\n');
        } else if let Some(inside) = text.strip_prefix("/*") {
            text = inside.split_once("*/").map_or("", |(_, rest)| rest);
        } else {
            starts_line = next == '\n' || starts_line && next.is_whitespace();
            kept.push(next);
            text = &text[next.len_utf8()..];
        }
    }
    kept
}

/// The statements of a template that is [`clean`].
pub(super) fn statements(text: &str, is_intel: bool) -> impl Iterator<Item = Statement<'_>> {
    text.lines().map(move |line| {
        let (mnemonic, operands) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let operands = operands.split(',').map(str::trim).filter(|operand| !operand.is_empty()).collect();
        Statement { mnemonic, operands, is_intel }
    })
}

/// The value of a decimal or hexadecimal literal.
pub(crate) fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        // A leading zero would make it octal.
        None => text.parse().ok().filter(|&number| number < 8 || !text.starts_with('0')),
    }
}
