//! Keeps a program that replaces `malloc` or `operator new` from mixing its allocator with the host's.
//!
//! Shared libraries are bound to the process's allocator, and the engine lives on that. So a block must never be
//! allocated on one side and freed on the other. What would hand one over is defined anew in the program's library,
//! where it sees the replacement, or else refused.

mod opened;
mod scanning;

use hotlink_runtime::host_symbol;

use self::scanning::Scanner;
use crate::tables::{Definition, Origin, SymbolId, Tables};
use crate::{Error, ErrorKind, Fallback, ItemKind, LibraryId, Linker, Result, demangle};

const MALLOC: [&str; 4] = ["malloc", "free", "calloc", "realloc"];

#[rustfmt::skip]
const OPERATORS: [&str; 10] = [
    "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm",
    "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t", "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t",
];

/// What `malloc_users.ll` defines.
#[rustfmt::skip]
const DEFINED_ANEW: [&str; 17] = [
    "strdup", "__strdup", "strndup", "__strndup", "wcsdup", "reallocarray",
    "asprintf", "vasprintf", "__asprintf_chk", "__vasprintf_chk", "getline", "getdelim", "__getdelim",
    "realpath", "canonicalize_file_name", "getcwd", "get_current_dir_name",
];

/// How the names of the other runtime functions start that give their caller a block to free, or free one of its.
#[rustfmt::skip]
const HANDING_OVER: [&str; 17] = [
    "open_memstream", "open_wmemstream", "scandir", "tempnam", "backtrace_symbols", "argz_", "envz_", "argp_parse",
    "re_compile_pattern", "re_search", "re_match", "ruserpass", "xdr_", "__asprintf", "__vsscanf", "__vfscanf",
    "__cxa_demangle",
];

/// How the C++ names start whose code neither keeps nor frees a block from `new` for its caller: vector math, type information,
/// `std::nothrow`, the plainest exceptions, and the functions that throw or terminate.
#[rustfmt::skip]
const HARMLESS: [&str; 12] = [
    "_ZGV", "_ZTI", "_ZTS", "_ZTVN10__cxxabiv1", "_ZSt7nothrow", "_ZSt9terminatev", "_ZSt15get_new_handlerv",
    "_ZSt15set_new_handler", "_ZNSt8ios_base4Init", "_ZNSt9bad_allocD1", "_ZTVSt9bad_alloc", "_ZNSt9exceptionD2",
];

fn is_one_of(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|other| other.as_bytes() == name)
}

fn starts_with_one_of(name: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start.as_bytes()))
}

/// Whether a program that replaces `malloc` gets another function by this name than libc's.
fn is_defined_anew(name: &[u8]) -> bool {
    is_one_of(name, &DEFINED_ANEW) || is_one_of(name, &opened::NAMES) || Scanner::named(name).is_some()
}

fn mixing(replaced: &str, name: &[u8], advice: &str) -> Error {
    let (replaced, name) = (demangle(replaced.as_bytes()), demangle(name));
    let cause = format_args!(
        "the program replaces `{replaced}`, but `{name}` is in a shared library, which keeps to the process's \
         allocator, so the two might free each other's blocks; {advice}"
    );
    Error::new(ErrorKind::Unsupported, cause)
}

impl Tables {
    /// The first of `names` that a module defines as shared libraries would natively see it.
    fn replaced(&self, library: LibraryId, names: &[&'static str]) -> Option<&'static str> {
        let replaces = |at: Definition| !self.item(at).hidden && !matches!(self.item(at).kind, ItemKind::Host(_));
        let definition = |name: &str| self.symbols[self.defined(library, name.as_bytes())?].definition();
        names.iter().copied().find(|name| definition(name).is_some_and(replaces))
    }

    /// Refuses a first replacement of an allocator that the library has been using.
    pub(crate) fn check_new_allocator(&self, symbol: SymbolId, new: Definition) -> Result<()> {
        let (name, library) = (&self.symbols[symbol].name, self.symbols[symbol].library);
        let (family, users, scanners): (&[_], &[_], Vec<_>) = match name.first() {
            Some(b'_') if is_one_of(name, &OPERATORS) => (&OPERATORS, &[], Vec::new()),
            Some(b'm' | b'f' | b'c' | b'r') if is_one_of(name, &MALLOC) => {
                (&MALLOC, &DEFINED_ANEW, scanning::names().collect())
            }
            _ => return Ok(()),
        };
        let mut all = family.iter().chain(users).chain(&opened::NAMES).copied().chain(scanners.iter().map(|it| &**it));
        let is_used = |it: &&str| self.imported(library, it.as_bytes()).is_some_and(|it| self.symbols[it].users > 0);
        let is_first = !matches!(self.item(new).kind, ItemKind::Host(_)) && self.replaced(library, family).is_none();
        let Some(used) = all.find(is_used).filter(|_| is_first) else { return Ok(()) };
        let (name, used) = (demangle(name), demangle(used.as_bytes()));
        let cause = format_args!("`{name}` cannot be replaced now that the host's `{used}` is in use; add this first");
        Err(Error::new(ErrorKind::InUse, cause))
    }
}

impl Linker {
    /// Whether a library's C++ code needs a C++ runtime that is linked beside it, to see its allocator.
    pub fn needs_static_cxx_runtime(&self, library: LibraryId) -> bool {
        let tables = self.lock();
        let (operator, malloc) = (tables.replaced(library, &OPERATORS), tables.replaced(library, &MALLOC));
        drop(tables);
        let uses_cxx = |source: &dyn crate::Source| {
            source.indices(|item| !item.defined).any(|index| source.name(index).starts_with(b"_Z"))
        };
        operator.or(malloc).is_some() && self.sources(library).iter().any(|(_, source)| uses_cxx(&**source))
    }

    /// Defines `name` in `library`, if it should call an allocator that the program has replaced.
    pub(crate) fn follow_allocator(&self, library: LibraryId, name: &[u8]) -> Result<()> {
        let is_due = |family| {
            let tables = self.lock();
            tables.defined(library, name).is_none() && tables.replaced(library, family).is_some()
        };
        match Scanner::named(name) {
            Some(scanner) if is_due(&MALLOC) => self.define_scanner(library, &scanner, name),
            // C++ defines the array, sized and `nothrow` forms by calls of the basic ones.
            _ if starts_with_one_of(name, &OPERATORS) && is_due(&OPERATORS) => {
                self.add_text_once(library, "operator_new.ll", include_str!("allocators/operator_new.ll"))
            }
            _ if is_one_of(name, &DEFINED_ANEW) && is_due(&MALLOC) => {
                self.add_text_once(library, "malloc_users.ll", include_str!("allocators/malloc_users.ll"))
            }
            _ if is_one_of(name, &opened::NAMES) && (is_due(&MALLOC) || is_due(&OPERATORS)) => {
                self.define_dlsym(library)
            }
            _ => Ok(()),
        }
    }

    /// Refuses to bind `name` to `symbol` for a unit of `library`, if that might mix two allocators.
    pub(crate) fn keep_to_one_allocator(&self, library: LibraryId, name: &[u8], symbol: SymbolId) -> Result<()> {
        let tables = self.lock();
        let Origin::Imported(address) = tables.symbol(symbol)?.origin else { return Ok(()) };
        let fallbacks = std::sync::Arc::clone(&tables.library(tables.symbols[symbol].library).fallbacks);
        drop(tables);
        let has_it = |it: &Fallback| matches!(it, Fallback::Shared(shared) if shared.symbol(name) == Some(address));
        self.check_import(library, name, || fallbacks.iter().any(|it| has_it(it)) && host_symbol(name) != Some(address))
    }

    /// The same for a shared library's `name`, which is foreign unless it is the C or C++ runtime's.
    fn check_import(&self, library: LibraryId, name: &[u8], is_foreign: impl FnOnce() -> bool) -> Result<()> {
        let tables = self.lock();
        let malloc = tables.replaced(library, &MALLOC);
        let throws = name.starts_with(b"_ZSt") && name.windows(8).any(|word| word == b"__throw_");
        // The host's operators call `malloc` and `free`, as a replacement beside them must then.
        let is_operator = starts_with_one_of(name, &OPERATORS) && malloc.is_none();
        let may_use_new = name.starts_with(b"_Z") && !(throws || is_operator || starts_with_one_of(name, &HARMLESS));
        let operator = may_use_new.then(|| tables.replaced(library, &OPERATORS)).flatten();
        drop(tables);
        let hands_over = || starts_with_one_of(name, &HANDING_OVER) && !name.ends_with(b"_fd") || is_defined_anew(name);
        let (replaced, advice) = match (operator, malloc) {
            (Some(operator), _) => (operator, "add the static archive that defines it, such as libstdc++.a"),
            (_, Some(malloc)) if hands_over() => (malloc, "do without one of the two"),
            (_, Some(malloc)) if is_foreign() => (malloc, "link its library as a static archive"),
            _ => return Ok(()),
        };
        Err(mixing(replaced, name, advice))
    }
}
