//! What C++ names say, and the parts of them that an edit changes although they name the same thing.

use std::ops::Range;

/// A place where a name mentions the type of a lambda.
pub(crate) struct Mention<'a> {
    pub(crate) range: Range<usize>,
    /// Lambdas with linkage are numbered for each list of parameters. It is empty for the others, which are `$_N`.
    pub(crate) parameters: &'a [u8],
    pub(crate) number: usize,
}

/// The decimal number that `text` starts with, and the rest.
fn number(text: &[u8]) -> Option<(usize, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|it| it.is_ascii_digit()).count());
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

/// The identifier that `text` starts with, after its length, and the rest.
fn identifier(text: &[u8]) -> Option<(&[u8], &[u8])> {
    number(text).and_then(|(length, rest)| rest.split_at_checked(length))
}

fn after_identifiers(mut text: &[u8]) -> &[u8] {
    while let Some((_, rest)) = identifier(text) {
        text = rest;
    }
    text
}

pub(crate) fn identifiers(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (found, rest) = (0..text.len()).find_map(|start| {
            // A digit after `S` or `T` starts a back reference.
            identifier(&text[start..]).filter(|_| !matches!(text[..start], [.., b'S' | b'T']))
        })?;
        text = rest;
        Some(found)
    })
}

/// Whether it is the standard library's. A program writes its own `std::hash`.
pub(super) fn is_standard(name: &[u8]) -> bool {
    let nested = name.strip_prefix(b"_ZNK").or(name.strip_prefix(b"_ZN")).or(name.strip_prefix(b"_Z"));
    let is_in_library = |rest: &[u8]| [&b"St"[..], b"Sa", b"9__gnu_cxx"].iter().any(|it| rest.starts_with(it));
    nested.is_some_and(|rest| is_in_library(rest) && !rest.starts_with(b"St4hash"))
}

/// The name that a C++ function shares with its overloads. The standard library's have none: nobody edits those, and
/// which of them a module has changes with any argument.
pub(crate) fn overload_set(name: &[u8]) -> Option<String> {
    let path = name.strip_prefix(b"_Z").filter(|_| !super::rust::is_rust(name))?;
    let scope = &path[path.iter().take_while(|byte| b"ZNKVRO".contains(byte)).count()..];
    let symbol = cpp_demangle::Symbol::new(name)
        .ok()
        .filter(|_| !scope.starts_with(b"S") && !scope.starts_with(b"9__gnu_cxx"))?;
    let text = symbol.demangle_with_options(&cpp_demangle::DemangleOptions::new().no_params().no_return_type()).ok()?;
    Some([" &&", " &", " volatile", " const"].iter().fold(&*text, |text, it| text.trim_end_matches(it)).to_owned())
}

/// The name that a definition would have without `static`.
pub(crate) fn without_static(name: &[u8]) -> Vec<u8> {
    let unmarked = || {
        let rest = name.strip_prefix(b"_Z")?;
        let rest = [b"GV", b"TH", b"TW"].iter().find_map(|special| rest.strip_prefix(*special)).unwrap_or(rest);
        let rest = &rest[rest.iter().take_while(|&&it| it == b'Z').count()..];
        let rest = rest.strip_prefix(b"N").map_or(rest, after_identifiers).strip_prefix(b"L")?;
        let before = &name[..name.len() - rest.len() - 1];
        // A global variable outside any namespace is not mangled.
        Some(match identifier(rest) {
            Some((plain, [])) if before == b"_Z" => plain.to_vec(),
            _ => [before, rest].concat(),
        })
    };
    unmarked().unwrap_or_else(|| name.to_vec())
}

/// The name of a static local or of its guard.
pub(crate) struct StaticLocal<'a> {
    /// All before the variable's own name.
    scope: &'a [u8],
    own: &'a [u8],
    /// Without the number that tells it from its namesakes in the function.
    pub(crate) stem: &'a [u8],
}

impl<'a> StaticLocal<'a> {
    pub(crate) fn parse(name: &'a [u8]) -> Option<Self> {
        let is_local = name.starts_with(b"_ZZ") || name.starts_with(b"_ZGVZ");
        (1..name.len()).filter(|&start| is_local && name[start - 1] == b'E').find_map(|start| {
            let (scope, own) = name.split_at(start);
            let mut rest = identifier(own)?.1;
            while let Some((_, after_tag)) = rest.strip_prefix(b"B").and_then(identifier) {
                rest = after_tag;
            }
            let stem = &name[..name.len() - rest.len()];
            rest.iter().all(|&it| it == b'_' || it.is_ascii_digit()).then_some(Self { scope, own, stem })
        })
    }

    /// `None` in a template, an operator or a lambda, where more than the parameters tell functions apart.
    pub(crate) fn without_parameters(&self) -> Option<Vec<u8>> {
        let scope = without_static(self.scope);
        let function = scope.strip_prefix(b"_ZZ").or_else(|| scope.strip_prefix(b"_ZGVZ"))?;
        let parameters = match function.strip_prefix(b"NK").or_else(|| function.strip_prefix(b"N")) {
            Some(path) => after_identifiers(path).strip_prefix(b"E")?,
            None => identifier(function)?.1,
        };
        (!parameters.starts_with(b"I")).then(|| [&scope[..scope.len() - parameters.len()], b"E", self.own].concat())
    }
}

impl<'a> Mention<'a> {
    pub(crate) fn all(name: &'a [u8]) -> impl Iterator<Item = Self> {
        let mut from = if name.starts_with(b"_Z") { 2 } else { name.len() };
        std::iter::from_fn(move || {
            let mention = (from..name.len()).find_map(|at| match name[at..] {
                [b'$', b'_', ..] => Self::without_linkage(name, at),
                [b'U', b'l', ..] if b"EKMN".contains(&name[at - 1]) => Self::with_linkage(name, at),
                _ => None,
            });
            mention.filter(|it| it.range.start >= from).inspect(|it| from = it.range.end)
        })
    }

    fn without_linkage(name: &'a [u8], dollar: usize) -> Option<Self> {
        let (whole, _) = identifier(&name[dollar - 1..])?;
        let (number, []) = number(whole.strip_prefix(b"$_")?)? else { return None };
        Some(Self { range: dollar - 1..dollar + whole.len(), parameters: b"", number })
    }

    fn with_linkage(name: &'a [u8], start: usize) -> Option<Self> {
        (start + 3..name.len()).filter(|&end| name[end] == b'E').find_map(|end| {
            let rest = &name[end + 1..];
            let (number, rest) = number(rest).map_or((0, rest), |(number, rest)| (number.saturating_add(1), rest));
            let range = start..name.len() - rest.strip_prefix(b"_")?.len();
            Some(Self { range, parameters: &name[start + 2..end], number })
        })
    }

    /// How it is written with another number.
    pub(crate) fn renumbered(&self, number: usize) -> Vec<u8> {
        match (self.parameters, number) {
            ([], _) => format!("{}$_{number}", number.to_string().len() + 2).into_bytes(),
            (parameters, 0) => [b"Ul", parameters, b"E_"].concat(),
            (parameters, _) => [b"Ul", parameters, format!("E{}_", number - 1).as_bytes()].concat(),
        }
    }

    /// All that comes before it in `name`, which ends with the function or namespace that it is in.
    pub(crate) fn prefix<'n>(&self, name: &'n [u8]) -> &'n [u8] {
        let before = &name[2..self.range.start];
        before.strip_suffix(b"NK").or_else(|| before.strip_suffix(b"N")).unwrap_or(before)
    }
}
