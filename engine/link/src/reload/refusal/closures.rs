//! Refuses to give a lambda's body captures that its closures do not have in those places.
//!
//! `[=]` and `[&]` capture in the order of first use, so moving a statement can swap two. A closure's type has no name,
//! and is found as that of `this` in its `operator()`.

use std::any::Any;

use hotlink_debuginfo::{FunctionInfo, TypeRef};
use hotlink_ir::GlobalId;
use rustc_hash::FxHashSet;

use crate::reload::change::{Change, Pair, Verdict};
use crate::reload::incompatible;
use crate::tables::{Definition, Past};
use crate::{ItemKind, Linker, Result, demangle};

impl Linker {
    pub(super) fn review_closures(&self, change: &Change) -> Result<()> {
        let may_differ = |pair: &&Pair| {
            let is_function = change.item(pair.old).kind == ItemKind::Function;
            is_function
                && pair.verdict != Verdict::Same
                && !pair.is_severed
                && is_local_call_operator(&change.comparison.name(pair.old))
        };
        let operators: Vec<_> = change.pairs.iter().filter(may_differ).collect();
        let makers = if operators.is_empty() { return Ok(()) } else { self.encodings_of_run(change) };
        for pair in operators {
            let name = change.comparison.name(pair.old);
            let is_made =
                pair.is_live || (3..name.len()).any(|end| name[end] == b'E' && makers.contains(&name[3..end]));
            let this = |at| is_made.then(|| self.type_of_this(change, at)).flatten();
            let Some((old, new)) = this(pair.old).zip(this(pair.new)) else { continue };
            if let Some(difference) = self.pipeline.type_store().view().retyping(&demangle(&name), old, new) {
                let cause = format_args!("the closure of {difference}, and one may have been made with the old layout");
                return Err(incompatible(cause).in_file(change.source(pair.new).label()));
            }
        }
        Ok(())
    }

    /// The replaced functions that have run, as the names of their lambdas spell them.
    fn encodings_of_run(&self, change: &Change) -> FxHashSet<Vec<u8>> {
        let tables = self.lock();
        let has_run =
            |&at: &Definition| tables.symbol_of(at).is_some_and(|it| tables.symbols[it].past.contains(Past::RUN));
        let encoding = |at| {
            let name = change.comparison.name(at);
            name.strip_prefix(b"_Z").map_or_else(|| [name.len().to_string().as_bytes(), &name].concat(), <[u8]>::to_vec)
        };
        let old = change.pairs.iter().map(|pair| pair.old).chain(change.dropped.iter().copied());
        old.filter(has_run).map(encoding).collect()
    }

    fn type_of_this(&self, change: &Change, at: Definition) -> Option<TypeRef> {
        let function = self.layouts(&**change.source(at))?.annotated(GlobalId::from_u32(at.index))?;
        let description: &dyn Any = &*function.body.debug.as_ref()?.frames.first()?.description;
        let signature = description.downcast_ref::<FunctionInfo>()?.subprogram().ty?;
        self.pipeline.type_store().view().get(signature).ok()?.members.first()?.ty
    }
}

/// Whether a C++ name may be the `operator()` of a class that a function defines.
fn is_local_call_operator(name: &[u8]) -> bool {
    name.starts_with(b"_ZZ") && name.windows(3).any(|it| it == b"clE" || it == b"clI")
}
