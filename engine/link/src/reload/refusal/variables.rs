//! Refuses to keep the value of a variable whose own type changes.

use hotlink_debuginfo::layout::Difference;
use hotlink_ir::Linkage;

use super::inventory::Edit;
use super::{structures, virtual_tables};
use crate::reload::change::{Change, Pair, Verdict};
use crate::reload::incompatible;
use crate::tables::Definition;
use crate::{Linker, Result, demangle};

impl Linker {
    pub(super) fn review_variables(&self, change: &Change, edits: &[Edit]) -> Result<()> {
        let is_kept = |pair: &&Pair| pair.storage.is_some() && pair.renewal.is_none() && pair.verdict != Verdict::Same;
        for pair in change.pairs.iter().filter(is_kept).filter(|pair| change.item(pair.new).kind.is_data()) {
            let cause = match virtual_tables::class_of(&change.comparison.name(pair.old)) {
                Some(class) => self
                    .reordering(change, pair)
                    .map(|predicate| format!("`{class}` {predicate}, and objects may have the old table of them")),
                None if change.comparison.is_writable(pair.old) => self.retyping(change, pair, edits),
                None => None,
            };
            if let Some(cause) = cause {
                return Err(incompatible(cause).in_file(change.source(pair.new).label()));
            }
        }
        Ok(())
    }

    fn reordering(&self, change: &Change, pair: &Pair) -> Option<String> {
        let slots = |at: Definition| {
            let (source, table) = (change.source(at), change.source(at).variable(at.index, &self.pipeline).ok()?);
            Some(table.fixups.iter().filter_map(|it| Some((it.offset, source.name(it.plus?).into_owned()))).collect())
        };
        virtual_tables::difference(&slots(pair.old)?, &slots(pair.new)?)
    }

    fn retyping(&self, change: &Change, pair: &Pair, edits: &[Edit]) -> Option<String> {
        let name = demangle(&change.comparison.name(pair.old));
        let difference = match pair.is_severed {
            true => Difference { owner: name.clone(), predicate: "gains or loses `thread_local`".to_owned() },
            false => self.difference(change, pair, &name, edits)?,
        };
        Some(match difference.owner == name {
            true => format!("the variable {difference}, and is in use; migrate it or reset it"),
            false => held_by_variable(&difference, &name),
        })
    }

    /// Named debug types are left to the search for their holders.
    fn difference(&self, change: &Change, pair: &Pair, name: &str, edits: &[Edit]) -> Option<Difference> {
        let (both, table) = ([pair.old, pair.new], &self.pipeline.types);
        let inventories = both.map(|at| self.inventory(at.unit, &**change.source(at)));
        if let [Some(&old), Some(&new)] = [0, 1].map(|side| inventories[side].variables.get(&both[side].index)) {
            return self.pipeline.type_store().view().retyping(name, old, new);
        }
        let [old, new] = both.map(|at| self.variable_type(&**change.source(at), at.index));
        let (old, new) = old.zip(new).filter(|_| change.item(pair.new).linkage != Linkage::Common)?;
        let is_named = |ty| inventories.iter().flat_map(|it| &it.structures).any(|it| it.ty == ty);
        let altered = edits.iter().find(|edit| edit.old == pair.old.unit).map_or(&[][..], |edit| &edit.altered);
        (!structures::may_be_same(old, new, table, is_named))
            .then(|| structures::difference(name, [old, new], altered, table))
    }
}

pub(super) fn held_by_variable(difference: &Difference, name: &str) -> String {
    format!("{difference}, and the variable `{name}` may hold the old layout; migrate it or reset it")
}
