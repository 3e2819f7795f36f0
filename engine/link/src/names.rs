//! Linker names as people read them, and what those of [C++](cpp) and [Rust](rust) say.

pub(crate) mod cpp;
pub(crate) mod rust;

/// A Rust or C++ name as its source spells it; any other name unchanged. Control characters are escaped, so that a
/// message stays one line.
pub fn demangle(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    let is_rust = text.starts_with("_R") || text.contains("17h");
    let rust = rustc_demangle::try_demangle(&text).ok().filter(|_| is_rust).map(|name| format!("{name:#}"));
    let cpp = || cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with(b"_Z"))?.demangle().ok();
    let readable = rust.or_else(cpp).unwrap_or_else(|| text.into_owned());
    readable.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Splits off the `.N` with which LLVM makes a name unique.
pub(crate) fn split_number(name: &[u8]) -> (&[u8], Option<u64>) {
    let split = name.iter().rposition(|&byte| byte == b'.').map(|dot| (&name[..dot], &name[dot + 1..]));
    let numbered = split.and_then(|(stem, digits)| Some((stem, str::from_utf8(digits).ok()?.parse().ok()?)));
    numbered.map_or((name, None), |(stem, number)| (stem, Some(number)))
}

/// The name that a C++ function shares with its overloads. The standard library's have none: nobody edits those, and
/// which of them a module has changes with any argument.
pub(crate) fn overload_set(name: &[u8]) -> Option<String> {
    let is_rust = name.windows(20).any(|it| it.starts_with(b"17h") && it[3..19].iter().all(u8::is_ascii_hexdigit));
    let path = name.strip_prefix(b"_Z").filter(|_| !is_rust)?;
    let scope = &path[path.iter().take_while(|byte| b"ZNKVRO".contains(byte)).count()..];
    let symbol = cpp_demangle::Symbol::new(name)
        .ok()
        .filter(|_| !scope.starts_with(b"S") && !scope.starts_with(b"9__gnu_cxx"))?;
    let text = symbol.demangle_with_options(&cpp_demangle::DemangleOptions::new().no_params().no_return_type()).ok()?;
    Some([" &&", " &", " volatile", " const"].iter().fold(&*text, |text, it| text.trim_end_matches(it)).to_owned())
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_read_as_in_their_source() {
        assert_eq!(demangle(b"_ZN4game4drawEi"), "game::draw(int)");
        assert_eq!(demangle(b"_ZN4game4draw17h0123456789abcdefE"), "game::draw");
        assert_eq!(demangle(b"i"), "i");
        assert_eq!(demangle(b"two\nlines"), "two\\nlines");
    }
}
