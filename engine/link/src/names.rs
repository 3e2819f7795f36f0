//! Linker names as people read them.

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
