//! Refuses to give a lambda's body captures that its closures do not have in those places.
//!
//! `[=]` and `[&]` capture in the order of first use, so moving a statement can swap two. A closure's type has no name,
//! and is found as that of `this` in its `operator()`.
//!
//! A temporary lambda is not refused, but counts as another one. Running frames finish with the old, and nothing else has it.

use hotlink_debuginfo::TypeRef;
use hotlink_debuginfo::layout::Reach;
use rustc_hash::FxHashSet;

use crate::names::cpp::{Mention, identifiers};
use crate::reload::change::{Change, Pair, Verdict, items};
use crate::reload::incompatible;
use crate::tables::{Definition, Past};
use crate::{ItemKind, Linker, Result, demangle};

/// How clang spells a closure's type among a template's arguments.
pub(super) const LAMBDA: &str = "(lambda at ";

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
        let has_run = |&at: &Definition| tables.past_of(at).contains(Past::RUN);
        let encoding = |at| {
            let name = change.comparison.name(at);
            name.strip_prefix(b"_Z").map_or_else(|| [name.len().to_string().as_bytes(), &name].concat(), <[u8]>::to_vec)
        };
        let old = change.pairs.iter().map(|pair| pair.old).chain(change.dropped.iter().copied());
        old.filter(has_run).map(encoding).collect()
    }

    /// Whether the lambda of the call operator `old` captures other things in `new`, and its closures end with the frame
    /// that makes them.
    pub(in crate::reload) fn is_recaptured_temporary(&self, change: &Change, old: Definition, new: Definition) -> bool {
        let name = change.comparison.name(old);
        let Some(own) = Mention::all(&name).filter(|it| name[it.range.end..].starts_with(b"cl")).last() else {
            return false;
        };
        let types = self.type_of_this(change, old).zip(self.type_of_this(change, new));
        let differs =
            types.is_some_and(|(old, new)| self.pipeline.type_store().view().retyping("", old, new).is_some());
        differs
            && self.stays_in_maker(change, old, own.prefix(&name)) == Some(true)
            && !self.is_stored(change, old, &name, &own)
    }

    /// Whether the function that `scope` names returns no closure.
    fn stays_in_maker(&self, change: &Change, operator: Definition, scope: &[u8]) -> Option<bool> {
        let (module, encoding) =
            (change.comparison.llvm(operator.unit)?.module(), scope.strip_prefix(b"Z")?.strip_suffix(b"E")?);
        let maker = module.find(&[b"_Z", encoding].concat()).or_else(|| module.find(identifiers(encoding).next()?))?;
        let signature = self.debug_signature(change, Definition { index: maker.as_u32(), ..operator })?;
        let view = self.pipeline.type_store().view();
        let reached =
            view.get(signature).ok()?.base.map(|result| Reach::default().objects(&view, result)).unwrap_or_default();
        let mut outlines = reached.into_iter().filter_map(|ty| view.outline(ty).ok());
        Some(!outlines.any(|it| it.kind.is_composite() && (it.name.is_empty() || it.name.contains(LAMBDA))))
    }

    /// `std::function`, threads and the like keep a closure with a table, or a pointer to a function, that is made for it.
    fn is_stored(&self, change: &Change, operator: Definition, name: &[u8], own: &Mention<'_>) -> bool {
        let contains = |whole: &[u8], part: &[u8]| part.is_empty() || whole.windows(part.len()).any(|it| it == part);
        let is_for_it = |at: Definition| {
            let other = change.comparison.name(at);
            Mention::all(&other)
                .any(|it| it.number == own.number && it.parameters.is_empty() == own.parameters.is_empty())
                && identifiers(own.prefix(name)).all(|word| contains(&other, word))
        };
        let (mut all, tables) = (items(operator.unit, &**change.source(operator)), self.lock());
        let is_exposed = |at| tables.past_of(at).contains(Past::EXPOSED);
        all.any(|(at, item)| item.defined && (item.kind.is_data() || is_exposed(at)) && is_for_it(at))
    }

    fn debug_signature(&self, change: &Change, at: Definition) -> Option<TypeRef> {
        self.function_info(&**change.source(at), at.index)?.subprogram().ty
    }

    fn type_of_this(&self, change: &Change, at: Definition) -> Option<TypeRef> {
        let signature = self.debug_signature(change, at)?;
        self.pipeline.type_store().view().get(signature).ok()?.members.first()?.ty
    }
}

/// Whether a C++ name may be the `operator()` of a class that a function defines.
fn is_local_call_operator(name: &[u8]) -> bool {
    name.starts_with(b"_ZZ") && name.windows(3).any(|it| it == b"clE" || it == b"clI")
}
