//! Says how each function came to be compiled as it is.

use crate::tables::{SymbolId, Tables};
use crate::{Cause, Held, Linker, Tier};

/// How a function is compiled now, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// Its linker name.
    pub name: Vec<u8>,
    /// The module that defines it.
    pub module: String,
    /// The tier of the code that a call reaches.
    pub tier: Tier,
    /// Why that code was compiled.
    pub cause: Cause,
    /// How many of its loops have an optimised continuation, to which they move while they run.
    pub continuations: usize,
    /// The linker names of the functions that were inlined into it or into those, each once.
    pub inlined: Vec<Vec<u8>>,
}

impl Linker {
    /// Explains every function that has code, by module and name.
    pub fn explain(&self) -> Vec<Explanation> {
        let tables = self.lock();
        let mut all: Vec<_> = tables.symbols.keys().filter_map(|symbol| tables.explain(symbol)).collect();
        all.sort_by(|a, b| (&a.module, &a.name).cmp(&(&b.module, &b.name)));
        all
    }
}

impl Held {
    /// How the function is compiled now; `None` if it has no code.
    pub fn explain(&self) -> Option<Explanation> {
        self.linker().lock().explain(self.symbol)
    }
}

impl Tables {
    fn explain(&self, symbol: SymbolId) -> Option<Explanation> {
        let code = self.code(symbol)?;
        let module = self.units.get(code.definition.unit).map(|unit| unit.source.label().to_owned());
        Some(Explanation {
            name: code.name.to_vec(),
            module: module.unwrap_or_default(),
            tier: code.tier,
            cause: code.cause.clone(),
            continuations: code.versions().filter(|version| version.entry().is_some()).count(),
            inlined: self.dependencies.inlined(symbol).iter().map(|name| name.to_vec()).collect(),
        })
    }
}
