//! Decides which definition prevails for each name that a replacement touches.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::change::{Change, Pair, Role, items};
use crate::tables::{Definition, Name, Tables};
use crate::{Error, ErrorKind, LibraryId, Result, UnitId, demangle};

/// The definitions of one name, the prevailing one first.
type Ranking = SmallVec<[Definition; 1]>;

pub(crate) struct Contest {
    pub(crate) library: LibraryId,
    pub(crate) name: Name,
    pub(crate) before: Ranking,
    pub(crate) after: Ranking,
    /// Whether the name had a symbol, defined or not.
    pub(super) was_known: bool,
    /// Whether the callers of a definition that goes are to look for another. Else they keep it, without its name.
    pub(super) is_withdrawn: bool,
}

impl Contest {
    fn new(tables: &Tables, library: LibraryId, name: Name) -> Self {
        let symbol = tables.named(library, &name);
        let before: Ranking = tables.ranking(library, &name).collect();
        Self { library, name, after: before.clone(), before, was_known: symbol.is_some(), is_withdrawn: false }
    }

    pub(super) fn holds(&self, tables: &Tables) -> bool {
        tables.ranking(self.library, &self.name).eq(self.before.iter().copied())
            && (self.was_known || tables.named(self.library, &self.name).is_none())
    }

    fn enter(&mut self, tables: &Tables, new: Definition, role: Role, leaving: &FxHashSet<UnitId>) -> Result<()> {
        if role.is_patch() {
            let staying = self.after.iter().position(|other| !leaving.contains(&other.unit));
            if let Some(position) = staying {
                let other = self.after[position];
                // Only what has just been staged has no bindings.
                if tables.units[other.unit].bindings.is_empty() {
                    let (name, other) = (demangle(&self.name), tables.source(other).label());
                    return Err(Error::new(ErrorKind::Duplicate, format_args!("`{name}` is also defined by {other}")));
                } else if role == Role::Definitions {
                    self.after.remove(position);
                }
            }
            self.after.insert(0, new);
            return Ok(());
        }
        let mut position = None;
        if let Role::Version(old) = role {
            self.after.retain(|other| other.unit == old || !tables.is_patch(other.unit));
            let is_first = self.before.first().is_some_and(|first| tables.is_patch(first.unit));
            position = self.after.iter().position(|other| other.unit == old).or(is_first.then_some(0));
        }
        self.after.insert(position.unwrap_or(self.after.len()), new);
        Ok(())
    }

    /// Puts the strongest first. Among equals the order stays.
    fn decide(&mut self, tables: &Tables, is_decided: impl Fn(Definition) -> bool) -> Result<()> {
        let mut best = 0;
        for position in 1..self.after.len() {
            let (challenger, holder) = (self.after[position], self.after[best]);
            if is_decided(holder) {
                break;
            }
            let is_new = |it: &Definition| !self.before.contains(it);
            let (new, old) = if is_new(&holder) { (holder, challenger) } else { (challenger, holder) };
            match tables.prevails(challenger, holder, &self.name) {
                Ok(true) => best = position,
                // The message must name the definition that was there first.
                Err(_) if is_new(&new) => {
                    tables.prevails(new, old, &self.name).map_err(|it| it.in_file(tables.source(new).label()))?;
                }
                _ => {}
            }
        }
        self.after.get_mut(..=best).into_iter().for_each(|leaders| leaders.rotate_right(1));
        Ok(())
    }
}

impl Tables {
    fn ranking(&self, library: LibraryId, name: &[u8]) -> impl Iterator<Item = Definition> {
        let symbol = self.named(library, name);
        let shadowed = symbol.and_then(|symbol| self.shadowed.get(&symbol)).into_iter().flatten().copied();
        symbol.and_then(|symbol| self.symbols[symbol].definition()).into_iter().chain(shadowed)
    }
}

impl Change {
    /// Fills in the contests, and pairs the old and the new winner of each.
    pub(super) fn hold_contests(&mut self, tables: &Tables) -> Result<()> {
        let mut positions: FxHashMap<(LibraryId, Name), usize> = FxHashMap::default();
        let leaving = self.leaving.iter().map(|&unit| (unit, None));
        for (id, role) in leaving.chain(self.arriving.iter().map(|it| (it.unit, Some(it.role)))) {
            let unit = tables.unit(id)?;
            for (definition, _) in items(id, &*unit.source).filter(|(_, item)| item.is_exported()) {
                let key = (unit.library, Name::from_slice(&unit.source.name(definition.index)));
                let position = *positions.entry(key).or_insert_with_key(|(library, name)| {
                    self.contests.push(Contest::new(tables, *library, name.clone()));
                    self.contests.len() - 1
                });
                let entered = role.map(|role| self.contests[position].enter(tables, definition, role, &self.leaving));
                entered.transpose().map_err(|error| error.in_file(unit.source.label()))?;
            }
        }
        let patches: FxHashSet<_> = self.arriving.iter().filter(|it| it.role.is_patch()).map(|it| it.unit).collect();
        for contest in &mut self.contests {
            contest.after.retain(|it| !self.leaving.contains(&it.unit));
            let is_old_patch = |it: Definition, before: &[Definition]| before.contains(&it) && tables.is_patch(it.unit);
            let seen = contest.after.iter().all(|it| contest.before.contains(it)).then(|| contest.before.clone());
            contest.decide(tables, |it| {
                patches.contains(&it.unit) || seen.as_ref().is_some_and(|all| is_old_patch(it, all))
            })?;
            match (contest.before.first().copied(), contest.after.first().copied()) {
                (old, new) if old == new => continue,
                (Some(old), Some(new)) => self.pairs.push(Pair::new(old, new)),
                (Some(old), None) => self.dropped.push(old),
                (_, new) => self.fresh.extend(new),
            }
            let winners = contest.before.first().into_iter().chain(contest.after.first());
            winners.for_each(|it| self.comparison.include(tables, it.unit));
        }
        let outvoted = self.contests.iter().flat_map(|it| it.before.iter().filter(|old| !it.after.contains(old)));
        let outvoted: FxHashSet<_> = outvoted.copied().filter(|old| !self.leaving.contains(&old.unit)).collect();
        self.spent = outvoted.iter().map(|old| old.unit).collect();
        self.spent.retain(|&unit| tables.is_spent_patch(unit, &outvoted));
        Ok(())
    }
}
