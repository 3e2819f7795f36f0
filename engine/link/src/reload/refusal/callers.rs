//! Refuses to give a function another signature, or a renewed variable another type, under its old users.
//!
//! The old function keeps its address and its code, so no call is ever made with the wrong arguments. But an old caller
//! would go on with the old function, and the edit would seem to have no effect.

use hotlink_ir::{Signature, print};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frames::still_calling;
use crate::reload::change::{Change, Pair, items};
use crate::reload::comparison::Comparison;
use crate::reload::incompatible;
use crate::tables::{Definition, Name, Past, Place, SymbolId, Tables, Unit};
use crate::{ItemKind, Linker, Result, Source, UnitId, demangle};

/// A definition that is to have another type.
struct Retyped<'a> {
    pair: &'a Pair,
    /// Both types, as a clause.
    transition: String,
}

/// What a module says of an item's type.
#[derive(PartialEq)]
enum Declared {
    Function(Signature),
    Variable(hotlink_ir::Type),
}

impl Linker {
    pub(super) fn review_callers(&self, change: &Change) -> Result<()> {
        let retyped: Vec<_> = change.pairs.iter().filter_map(|pair| self.retyped(change, pair)).collect();
        if retyped.is_empty() {
            return Ok(());
        }
        let replaced: FxHashSet<Definition> = change.pairs.iter().map(|pair| pair.old).collect();
        let mut units = Comparison::default();
        let users = self.lock().users_of(change, &retyped, &mut units);
        for (Retyped { pair, transition }, users) in retyped.iter().zip(users) {
            let user = users.into_iter().find_map(|item| self.old_user(change, pair, item, &replaced, &units));
            if let Some(reason) =
                user.or_else(|| self.old_pointer(change, pair)).or_else(|| self.old_frame(change, pair, &replaced))
            {
                let cause =
                    format_args!("`{}` {transition}, but {reason}", demangle(&change.comparison.name(pair.old)));
                return Err(incompatible(cause).in_file(change.source(pair.new).label()));
            }
        }
        Ok(())
    }

    fn retyped<'a>(&self, change: &Change, pair: &'a Pair) -> Option<Retyped<'a>> {
        let declared = |at: Definition| self.declared(&**change.source(at), at.index);
        let types = &self.pipeline.types;
        let spell = |signature| print::signature(signature, types);
        let transition =
            match (pair.is_severed || pair.renewal.is_some()).then(|| [pair.old, pair.new].map(declared))? {
                [Some(Declared::Function(old)), Some(Declared::Function(new))] if !pair.is_other_closure => {
                    format!("changes its signature from `{}` to `{}`", spell(&old), spell(&new))
                }
                [Some(Declared::Variable(old)), Some(Declared::Variable(new))] if old != new && !pair.is_severed => {
                    format!("changes its type from `{}` to `{}`", types.display(old), types.display(new))
                }
                _ => return None,
            };
        Some(Retyped { pair, transition })
    }

    fn declared(&self, source: &dyn Source, index: u32) -> Option<Declared> {
        match source.item(index).kind {
            ItemKind::Function => source.signature(index, &self.pipeline).ok()?.map(Declared::Function),
            kind if kind.is_data() => self.variable_type(source, index).map(Declared::Variable),
            _ => None,
        }
    }

    /// A definition that will still be there, compiled or not, and that refers to `item` as what `pair` was.
    fn old_user(
        &self,
        change: &Change,
        pair: &Pair,
        item: Definition,
        replaced: &FxHashSet<Definition>,
        units: &Comparison,
    ) -> Option<String> {
        let source = &**units.source(item.unit);
        let is_arriving = change.is_arriving(item.unit);
        let [old, new] = [pair.old, pair.new].map(|at| self.declared(&**change.source(at), at.index));
        let declared = self.declared(source, item.index);
        // Old C may declare a function without its parameters, and any module an array without its length.
        if declared == new || declared != old && (is_arriving || matches!(new, Some(Declared::Variable(_)))) {
            return None;
        } else if source.llvm().is_none() {
            return Some(format!("{} uses the old one", source.label()));
        }
        let prevails = |at| {
            is_arriving || !source.item(at).is_exported() || {
                self.lock().symbol_of(Definition { index: at, ..item }).is_some()
            }
        };
        let definitions = items(item.unit, source).filter(|(at, it)| it.defined && !replaced.contains(at));
        let uses = |at| units.print(at, &self.pipeline).is_some_and(|print| print.items.contains(&item.index));
        let (user, _) = definitions.filter(|&(at, _)| uses(at)).find(|(at, _)| prevails(at.index))?;
        let (user, label) = (demangle(&source.name(user.index)), source.label());
        Some(format!("`{user}` in {label} uses the old one; replace that too"))
    }

    fn old_pointer(&self, change: &Change, pair: &Pair) -> Option<String> {
        let tables = self.lock();
        let symbol = tables.symbols.get(pair.symbol.filter(|_| change.item(pair.old).kind == ItemKind::Function)?)?;
        let reason = match (symbol.past.contains(Past::POINTED_TO), tables.has_handle(pair.symbol?)) {
            (true, _) => "a pointer to it has been given out",
            (_, true) => "the host holds a handle of it",
            _ => return None,
        };
        Some(reason.to_owned())
    }

    fn old_frame(&self, change: &Change, pair: &Pair, replaced: &FxHashSet<Definition>) -> Option<String> {
        let uses = self.lasting_uses(change, &[pair.old]);
        uses.iter().find(|it| it.is_call && replaced.contains(&it.user)).map(still_calling)
    }
}

impl Tables {
    /// Whether the symbol has a user that is neither a unit nor a slot that forwards to it.
    fn has_handle(&self, id: SymbolId) -> bool {
        let units = self.units.values().flat_map(Unit::used_symbols).filter(|&used| used == id);
        let places = self.symbols.values().map(|it| &it.place).chain(self.retired.places.iter().map(|it| &it.1));
        let slots = places.filter(|place| matches!(place, Place::Forwarded(to) if *to == id));
        self.symbols[id].users as usize > units.count() + slots.count()
    }

    /// For each of `retyped`, the items that stand for it in the units that stay or come.
    fn users_of(&self, change: &Change, retyped: &[Retyped<'_>], units: &mut Comparison) -> Vec<Vec<Definition>> {
        let staying = |unit: &UnitId| !change.leaving.contains(unit);
        let mut found: Vec<Vec<_>> =
            retyped.iter().map(|it| Vec::from_iter(Some(it.pair.old).filter(|at| staying(&at.unit)))).collect();
        let exported = retyped.iter().enumerate().filter(|(_, it)| change.item(it.pair.old).is_exported());
        let by_name: FxHashMap<Name, usize> =
            exported.map(|(position, it)| (Name::from_slice(&change.comparison.name(it.pair.old)), position)).collect();
        let present = self.units.iter().filter(|(id, unit)| !unit.removed && staying(id)).map(|(id, _)| id);
        for id in present.chain(change.arriving.iter().map(|it| it.unit)).take_while(|_| !by_name.is_empty()) {
            let unit = &self.units[id];
            for (at, _) in items(id, &*unit.source).filter(|(_, item)| !item.linkage.is_local() && !item.is_exported())
            {
                let name = unit.source.name(at.index);
                if let Some(&position) = by_name.get(&*name)
                    && self.likely_binding(at) == retyped[position].pair.symbol
                {
                    found[position].push(at);
                }
            }
        }
        found.iter_mut().for_each(|items| items.retain(|at| self.units.contains_key(at.unit)));
        found.iter().flatten().for_each(|at| units.include(self, at.unit));
        found
    }
}
