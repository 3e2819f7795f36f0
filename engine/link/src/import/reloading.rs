//! What optimised code may take for granted if any definition can be replaced under its frames.

use hotlink_ir::{Linkage, Symbol};
use hotlink_passes::Symbols;

use super::{Trace, View};
use crate::demangle;
use crate::import::record::{Assumed, Record};

/// Functions of the C library that neither call back nor wait for anything. Each may also end in `f` or `l`.
const COMPUTING: &[&str] = &[
    "abs", "acos", "asin", "atan", "atan2", "bcmp", "calloc", "cbrt", "ceil", "cos", "cosh", "exp", "exp2", "fabs",
    "floor", "fmax", "fmin", "fmod", "free", "frexp", "hypot", "labs", "ldexp", "log", "log10", "log2", "malloc",
    "memchr", "memcmp", "memcpy", "memmove", "memset", "pow", "realloc", "round", "sin", "sinh", "sqrt", "strchr",
    "strcmp", "strlen", "strncmp", "strtod", "strtof", "strtol", "strtoul", "tan", "tanh", "trunc",
];

/// How the names of more such functions start: C++'s allocators, and what its library has for strings and maps.
const COMPUTING_PREFIXES: &[&str] = &[
    "_Znwm",
    "_Znam",
    "_ZdlPv",
    "_ZdaPv",
    "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE",
    "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE",
    "_ZNSaIcE",
    "_ZSt18_Rb_tree_",
    "_ZSt28_Rb_tree_",
    "_ZSt29_Rb_tree_",
    "_ZSt11_Hash_bytes",
    "__errno_location",
    "__ctype_",
];
/// How the names of Rust's allocator end.
const RUST_ALLOCATOR: &[&str] =
    &["__rust_alloc", "__rust_alloc_zeroed", "__rust_dealloc", "__rust_realloc", "__rust_no_alloc_shim_is_unstable_v2"];

/// The crates of Rust's standard library that have generic or inline code.
const STANDARD_CRATES: [&str; 5] = ["core", "alloc", "std", "hashbrown", "std_detect"];

/// Whether a name belongs to the standard library of C++ or Rust, which nobody edits.
fn is_standard(name: &[u8]) -> bool {
    let nested = name.strip_prefix(b"_ZNK").or(name.strip_prefix(b"_ZN")).or(name.strip_prefix(b"_Z"));
    if nested.is_some_and(|rest| [&b"St"[..], b"Sa", b"9__gnu_cxx"].iter().any(|it| rest.starts_with(it))) {
        return !nested.is_some_and(|rest| rest.starts_with(b"St4hash"));
    } else if let Some(home) = str::from_utf8(name).ok().and_then(defining_crate) {
        return STANDARD_CRATES.contains(&home);
    } else if !(name.starts_with(b"_R") || name.windows(3).any(|window| window == b"17h")) {
        return false;
    }
    let is_in_crate = |path: &str| path.split_once("::").is_some_and(|(first, _)| STANDARD_CRATES.contains(&first));
    let path = demangle(name);
    let Some(path) = path.strip_prefix('<') else { return is_in_crate(&path) };
    let path = path.trim_start_matches('<');
    match path.split_once(" as ") {
        // A method that a trait provides is the trait's, whatever the type.
        Some((ty, of)) => is_in_crate(of) && (name.starts_with(b"_R") || is_in_crate(ty) || !ty.contains("::")),
        None => is_in_crate(path),
    }
}

/// The crate in which a function with a name of Rust's `v0` scheme is written. `None` for a method that a trait provides.
fn defining_crate(name: &str) -> Option<&str> {
    fn past_disambiguator(text: &str) -> Option<&str> {
        if text.starts_with('s') { Some(text.split_once('_')?.1) } else { Some(text) }
    }
    let mut rest = name.strip_prefix("_R")?;
    loop {
        rest = match rest.split_at_checked(1)? {
            ("I", path) => path,
            ("N", namespace) => namespace.get(1..)?,
            ("M" | "X", place) => past_disambiguator(place)?,
            ("C", root) => {
                let root = past_disambiguator(root)?;
                let (length, name) = root.split_at(root.find(|it: char| !it.is_ascii_digit())?);
                return name.get(..length.parse().ok()?);
            }
            _ => return None,
        };
    }
}

impl View<'_> {
    /// Whether a copy of the function at the end of `trace`, made with `record`, holds anything of the program's own.
    pub(super) fn is_edited(&self, trace: &Trace, record: &Record) -> bool {
        let copied = record.consulted.iter().filter(|it| it.assumed.intersects(Assumed::BODY | Assumed::CONTENTS));
        let tables = self.linker.lock();
        let definitions = copied.filter_map(|it| it.found.definition).chain(trace.end.as_ref().map(|end| end.0));
        let sources: Vec<_> =
            definitions.map(|at| (tables.units.get(at.unit).map(|it| it.source.clone()), at)).collect();
        drop(tables);
        sources.into_iter().any(|(source, at)| {
            source.is_none_or(|it| {
                let item = it.item(at.index);
                !(item.kind.is_data() && item.linkage == Linkage::Private || is_standard(&it.name(at.index)))
            })
        })
    }

    /// Whether the constant at the end of `trace` can get other contents at its address. A literal never does.
    pub(super) fn is_rewritable(&self, trace: &Trace) -> bool {
        self.linker.options.reloadable
            && trace.end.as_ref().is_some_and(|(at, source)| source.item(at.index).linkage != Linkage::Private)
    }

    pub(super) fn is_computing_function(&self, symbol: Symbol) -> bool {
        let Some(item) = self.recorder.borrow().item(symbol) else { return matches!(symbol, Symbol::Library(_)) };
        let Ok(source) = self.linker.source_of(item.unit) else {
            return false;
        };
        let name = source.name(item.index);
        str::from_utf8(&name).is_ok_and(|name| {
            let is_listed = |stem: &str| COMPUTING.binary_search(&stem).is_ok();
            let is_libc = is_listed(name) || name.strip_suffix(['f', 'l']).is_some_and(is_listed);
            is_libc && self.is_library_function(symbol, name)
                || COMPUTING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || RUST_ALLOCATOR.iter().any(|ending| name.ends_with(ending))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_standard_libraries_are_standard() {
        assert!(COMPUTING.is_sorted());
        assert!(is_standard(b"_ZNKSt6vectorIiSaIiEE4sizeEv"));
        assert!(is_standard(b"_ZN4core3cmp3Ord3min17h0123456789abcdefE"));
        assert!(is_standard(b"_ZN47_$LT$usize$u20$as$u20$core..iter..Step$GT$_____4next17h0123456789abcdefE"));
        assert!(!is_standard(b"_ZN47_$LT$my..V$u20$as$u20$core..iter..Step$GT$_____4next17h0123456789abcdefE"));
        assert!(!is_standard(b"_ZNKSt4hashI5PointEclERKS0_"));
        assert!(!is_standard(b"_ZN4game4stepEv"));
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
