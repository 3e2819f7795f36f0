//! The types of the C library's functions. A shared library tells only their names.

use hotlink::{Signature, ValueType};

/// Each name, with the text of its result and of its parameters.
fn all() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let lines = include_str!("prototypes.txt").lines().filter(|line| !line.starts_with(';'));
    let rows =
        lines.filter_map(|line| line.split_once(" (").and_then(|(result, rest)| Some((result, rest.split_once(')')?))));
    rows.flat_map(|(result, (params, names))| names.split_whitespace().map(move |name| (name, result, params)))
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    all().map(|(name, ..)| name)
}

pub(super) fn find(wanted: &[u8]) -> Option<Signature> {
    let (_, result, params) = all().find(|(name, ..)| name.as_bytes() == wanted)?;
    let named = params.trim_end_matches("...").split_whitespace().map(ValueType::named).collect::<Option<Vec<_>>>()?;
    let mut signature = Signature::new(named, ValueType::named(result)?);
    signature.variadic = params.ends_with("...");
    Some(signature)
}
