//! Stands in for the allocator shim, which rustc makes only when it links. Without it, a crate's bitcode and the
//! standard library's rlibs would not be a whole program.

use crate::tables::SymbolId;
use crate::{LibraryId, Linker, Result};

/// How each name of the shim ends, and how that of the standard library's default does. What comes before depends on
/// the compiler's version.
const DEFAULTS: [(&str, &str); 4] = [
    ("7___rustc12___rust_alloc", "7___rustc11___rdl_alloc"),
    ("7___rustc14___rust_dealloc", "7___rustc13___rdl_dealloc"),
    ("7___rustc14___rust_realloc", "7___rustc13___rdl_realloc"),
    ("7___rustc19___rust_alloc_zeroed", "7___rustc18___rdl_alloc_zeroed"),
];

/// A function that is called only so that linking without the shim fails.
pub(crate) const MARKER: &str = "7___rustc35___rust_no_alloc_shim_is_unstable_v2";

extern "C" fn marker() {}

/// The name of what the shim would call for `name`.
pub(crate) fn default_for(name: &[u8]) -> Option<Vec<u8>> {
    DEFAULTS.iter().find_map(|(shim, default)| Some([name.strip_suffix(shim.as_bytes())?, default.as_bytes()].concat()))
}

impl Linker {
    /// What the shim would make of `name`, which nothing defines.
    pub(crate) fn rust_allocator(&self, library: LibraryId, name: &[u8]) -> Result<Option<SymbolId>> {
        if name.ends_with(MARKER.as_bytes()) {
            return self.import(library, name, marker as *const () as usize).map(Some);
        }
        default_for(name).map_or(Ok(None), |default| self.search(library, &default))
    }
}
