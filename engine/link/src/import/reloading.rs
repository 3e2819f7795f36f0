//! What optimised code may take for granted if any definition can be replaced under its frames.

use hotlink_ir::{Linkage, Symbol};
use hotlink_passes::Symbols;

use super::{Trace, View};
use crate::import::record::{Assumed, Record};
use crate::names::is_standard;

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
    fn the_names_can_be_searched() {
        assert!(COMPUTING.is_sorted());
    }
}
