//! What optimised code may take for granted if any definition can be replaced under its frames.

use hotlink_ir::{Linkage, Symbol};
use hotlink_passes::Symbols;

use super::{Trace, View};
use crate::demangle;
use crate::record::{Assumed, Record};

/// Functions of the C library that neither call back nor wait for anything. Each may also end in `f` or `l`.
const COMPUTING: &[&str] = &[
    "abs", "acos", "asin", "atan", "atan2", "bcmp", "calloc", "cbrt", "ceil", "cos", "cosh", "exp", "exp2", "fabs",
    "floor", "fmax", "fmin", "fmod", "free", "frexp", "hypot", "labs", "ldexp", "log", "log10", "log2", "malloc",
    "memchr", "memcmp", "memcpy", "memmove", "memset", "pow", "realloc", "round", "sin", "sinh", "sqrt", "strchr",
    "strcmp", "strlen", "strncmp", "tan", "tanh", "trunc",
];

/// Whether a name belongs to the standard library of C++ or Rust, which nobody edits.
fn is_standard(name: &[u8]) -> bool {
    let is_in_crate = |path: &str| ["core::", "alloc::", "std::"].iter().any(|it| path.starts_with(it));
    let nested = name.strip_prefix(b"_ZNK").or(name.strip_prefix(b"_ZN")).or(name.strip_prefix(b"_Z"));
    if nested.is_some_and(|rest| [&b"St"[..], b"Sa", b"9__gnu_cxx"].iter().any(|it| rest.starts_with(it))) {
        return !nested.is_some_and(|rest| rest.starts_with(b"St4hash"));
    } else if !(name.starts_with(b"_R") || name.windows(3).any(|window| window == b"17h")) {
        return false;
    }
    let path = demangle(name);
    let path = path.trim_start_matches('<');
    is_in_crate(path) || path.split_once(" as ").is_some_and(|(ty, of)| !ty.contains("::") && is_in_crate(of))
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
        let Some(source) = self.linker.lock().units.get(item.unit).map(|unit| unit.source.clone()) else {
            return false;
        };
        let name = source.name(item.index);
        str::from_utf8(&name).is_ok_and(|name| {
            let is_listed = |stem: &str| COMPUTING.binary_search(&stem).is_ok();
            (is_listed(name) || name.strip_suffix(['f', 'l']).is_some_and(is_listed))
                && self.is_library_function(symbol, name)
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
}
