//! Reads the constraints of inline assembly, which say where each operand is.

/// One operand. Clobbers are not operands.
pub(super) struct Constraint<'a> {
    pub(super) is_output: bool,
    /// Whether the call passes the operand's address.
    pub(super) is_indirect: bool,
    pub(super) location: Location<'a>,
}

pub(super) enum Location<'a> {
    /// Where the output with this number is.
    Tied(usize),
    /// `{name}`
    Named(&'a str),
    /// Letters, for the kinds of place that would do.
    Classes(&'a str),
}

impl Location<'_> {
    /// Whether a constant here is an immediate that LLVM extends by its sign.
    pub(super) fn takes_signed_immediate(&self) -> bool {
        matches!(self, Self::Classes(letters) if letters.contains(['i', 'n', 'e', 'J', 'K', 'X']))
    }
}

/// The operands in the order in which the template numbers them; `None` if one is a label or a condition flag.
pub(super) fn parse(text: &str) -> Option<Vec<Constraint<'_>>> {
    text.split(',').filter(|item| !item.is_empty() && !item.starts_with('~')).map(operand).collect()
}

fn operand(text: &str) -> Option<Constraint<'_>> {
    let alternatives = text.trim_start_matches(['=', '&', '*', '%']);
    let modifiers = text.strip_suffix(alternatives)?;
    // Any alternative will do, as long as all operands take the same one.
    let code = alternatives.split('|').next()?;
    if code.starts_with('!') || code.starts_with("{@") {
        return None;
    }
    let digits = code.trim_matches(|letter: char| !letter.is_ascii_digit());
    let location = match (code.strip_prefix('{').and_then(|rest| rest.split_once('}')), digits.parse()) {
        (Some((name, _)), _) => Location::Named(name),
        // `@3Upl` is one class, whose name has three letters.
        (None, Ok(output)) if !code.contains(['@', '{']) => Location::Tied(output),
        _ => Location::Classes(code),
    };
    Some(Constraint { is_output: modifiers.contains('='), is_indirect: modifiers.contains('*'), location })
}
