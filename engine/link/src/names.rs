//! Linker names as people read them, and what those of [C++](cpp) and [Rust](rust) say.

pub(crate) mod cpp;
pub(crate) mod rust;

/// A Rust or C++ name as its source spells it; any other name unchanged. Control characters are escaped, so that a
/// message stays one line.
pub fn demangle(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    let rust = rustc_demangle::try_demangle(&text).ok().filter(|_| rust::is_rust(name)).map(|name| format!("{name:#}"));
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

/// Whether a name belongs to the standard library of C++ or Rust, which nobody edits.
pub(crate) fn is_standard(name: &[u8]) -> bool {
    if rust::is_rust(name) { rust::is_standard(name) } else { cpp::is_standard(name) }
}

#[cfg(test)]
mod tests {
    use super::{demangle, is_standard};

    #[test]
    fn names_read_as_in_their_source() {
        assert_eq!(demangle(b"_ZN4game4drawEi"), "game::draw(int)");
        assert_eq!(demangle(b"_ZN4game4draw17h0123456789abcdefE"), "game::draw");
        assert_eq!(demangle(b"i"), "i");
        assert_eq!(demangle(b"two\nlines"), "two\\nlines");
    }

    #[test]
    fn only_the_standard_libraries_are_standard() {
        assert!(is_standard(b"_ZNKSt6vectorIiSaIiEE4sizeEv"));
        assert!(is_standard(b"_ZN4core3cmp3Ord3min17h0123456789abcdefE"));
        assert!(is_standard(b"_ZN47_$LT$usize$u20$as$u20$core..iter..Step$GT$_____4next17h0123456789abcdefE"));
        assert!(!is_standard(b"_ZN47_$LT$my..V$u20$as$u20$core..iter..Step$GT$_____4next17h0123456789abcdefE"));
        assert!(!is_standard(b"_ZNKSt4hashI5PointEclERKS0_"));
        assert!(!is_standard(b"_ZN4game4stepEv"));
        // `core::handle_collisions()` of a C++ program: its `17h` starts no hash.
        assert!(!is_standard(b"_ZN4core17handle_collisionsEv"));
    }

    #[test]
    fn a_rust_method_belongs_to_the_crate_that_implements_it() {
        // `<u64>::pow`, `<Vec<u8> as game::Draw>::draw`, and `<game::Cells as Iterator>::count`.
        assert!(is_standard(b"_RNvMs7_NtCs1a_4core3numy3pow"));
        assert!(!is_standard(b"_RNvXCs2b_4gameINtNtCs3c_5alloc3vec3VechENtB2_4Draw4draw"));
        assert!(is_standard(b"_RNvYNtCs2b_4game5CellsNtNtCs1a_4core4iter8Iterator5count"));
        assert!(!is_standard(b"_ZN47_$LT$alloc..Vec$u20$as$u20$game..Draw$GT$______4draw17h0123456789abcdefE"));
    }
}
