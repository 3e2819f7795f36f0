//! Lets a C++ program replace only the basic `operator new` and `operator delete`.
//!
//! The array, sized and `nothrow` forms must then call the program's. Those of the native C++ library cannot see them,
//! so the program's library gets weak definitions of its own.

use crate::tables::Tables;
use crate::{LibraryId, Linker, Result};

const PREFIXES: [&str; 4] = ["_Znwm", "_Znam", "_ZdlPv", "_ZdaPv"];

impl Tables {
    fn replaces_an_operator(&self, library: LibraryId) -> bool {
        let names = PREFIXES.iter().flat_map(|prefix| [prefix.to_string(), format!("{prefix}St11align_val_t")]);
        names.into_iter().any(|name| self.defined(library, name.as_bytes()).is_some())
    }
}

impl Linker {
    /// Defines the derived forms in `library`, if `name` may be one and the program has replaced a basic one.
    pub(crate) fn derive_operators(&self, library: LibraryId, name: &[u8]) -> Result<()> {
        let is_operator = PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
        let is_missing =
            |tables: &Tables| tables.defined(library, name).is_none() && tables.replaces_an_operator(library);
        if is_operator && is_missing(&self.lock()) {
            self.add_text_once(library, "operator_new.ll", include_str!("operator_new.ll"))?;
        }
        Ok(())
    }
}
