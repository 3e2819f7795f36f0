//! Follows Rust's definitions from one version of a program to another.
//!
//! The hash in a name counts the closures, the `impl` blocks and the namesakes that come before, so an insertion gives a
//! definition another name, and may give its name to another. So do all that are instantiated for it, in any module.
//!
//! | Question | Where |
//! |---|---|
//! | What does a name say? | [`names`] |
//! | What does each version define, and what refers to what? | `graph` |
//! | Which new name continues each old one? | `pairing` |

mod graph;
mod pairing;

use rustc_hash::{FxHashMap, FxHashSet};

use self::graph::{Graph, NEW, OLD};
use self::pairing::Pairing;
use super::closures::LOST;
use crate::names::rust as names;
use crate::reload::change::{Change, items};
use crate::reload::incompatible;
use crate::tables::{Definition, Name, Past, Tables};
use crate::{Linker, Result, UnitId};

/// The units that stay, for each name of the graph that they refer to.
type Bystanders = FxHashMap<Name, Vec<UnitId>>;

impl Linker {
    /// The new name of each old definition that has another, or none. Those are no longer paired by their names.
    pub(super) fn follow_rust(&self, change: &mut Change) -> Result<FxHashMap<Definition, Name>> {
        let mut graph = Graph::new(self, change);
        if !graph.is_disturbed() {
            return Ok(FxHashMap::default());
        }
        graph.read_bodies();
        let bystanders = self.lock().bystanders(change, &graph);
        let pairing = Pairing::of(&graph, |name| bystanders.contains_key(name));
        let held = pairing.held(|at| self.lock().is_held(at));
        if let Some(node) = pairing.doubtful().into_iter().find(|node| held.contains(node)) {
            let cause = match graph.nodes[node].is_variable {
                true => {
                    "it is in use, and cannot be told from the other static variables of its name now that there are \
                     more or fewer, or they have moved; a new one needs a name of its own"
                }
                false => {
                    "it may be stored, and cannot be told from the other closures of its function; add, remove or move \
                     closures in one step and edit them in another"
                }
            };
            return Err(change.blame(graph.nodes[node].copies[0], incompatible(cause)));
        }
        let moves = pairing.moves();
        if !self.can_rename(change, &graph, &moves, &bystanders)? {
            return Ok(FxHashMap::default());
        }
        let (mut renamed, mut orphans) = (FxHashMap::default(), Vec::new());
        for (old, new) in moves {
            let node = &graph.nodes[old];
            let lost = || Name::from_vec([LOST, &node.name].concat());
            let name = new.map_or_else(lost, |new| graph.nodes[new].name.clone());
            renamed.extend(node.copies.iter().map(|&at| (at, name.clone())));
            orphans.extend(node.copies.iter().filter(|_| new.is_none() && held.contains(&old)));
        }
        change.orphans = orphans;
        change.displace(&renamed);
        Ok(renamed)
    }

    /// A unit that stays means both the old and the new owner of a name that changes hands. Then names must decide,
    /// which is right only if the program holds nothing that would get another meaning.
    fn can_rename(
        &self,
        change: &Change,
        graph: &Graph<'_>,
        moves: &[(usize, Option<usize>)],
        bystanders: &Bystanders,
    ) -> Result<bool> {
        let passed_on = || moves.iter().map(|it| &graph.nodes[it.0]).filter(|it| graph.find(NEW, &it.name).is_some());
        let Some(shared) = passed_on().find(|it| bystanders.contains_key(&it.name)) else { return Ok(true) };
        let units: FxHashSet<_> = passed_on().filter_map(|it| bystanders.get(&it.name)).flatten().collect();
        let tables = self.lock();
        let around = units.into_iter().filter_map(|&id| Some(items(id, &*tables.units.get(id)?.source)));
        let functions = around.flatten().filter(|(_, item)| !item.kind.is_data()).map(|(at, _)| at);
        let affected = moves.iter().flat_map(|it| &graph.nodes[it.0].copies).copied().chain(functions);
        let is_held = affected.into_iter().any(|at| tables.is_held(at));
        let cause = "it changes places with another of its name, and the program may hold either; keep their order";
        if is_held { Err(change.blame(shared.copies[0], incompatible(cause))) } else { Ok(false) }
    }

    /// Whether a fresh definition may be one that went earlier. A closure's name says too little, and so does that of
    /// what may be instantiated for one.
    pub(super) fn may_revive(&self, change: &Change, old: Definition, new: Definition) -> bool {
        let Some(path) = names::family(&change.comparison.name(old)) else { return true };
        let content = |at| graph::content_of(self, change, at).0;
        change.item(old).kind.is_data()
            || !names::looks_generic(&path) && (!names::is_closure(&path) || content(old) == content(new))
    }
}

impl Change {
    /// Undoes what the contests have made of the names of `renamed`.
    fn displace(&mut self, renamed: &FxHashMap<Definition, Name>) {
        for pair in self.pairs.extract_if(.., |pair| renamed.contains_key(&pair.old)) {
            self.dropped.push(pair.old);
            self.fresh.push(pair.new);
        }
        self.displaced = self.dropped.iter().copied().filter(|at| renamed.contains_key(at)).collect();
        for &at in &self.displaced {
            let name = Name::from_slice(&self.comparison.name(at));
            self.comparison.renamed.insert(name, None);
        }
    }
}

impl Tables {
    /// Whether it is a variable with a value, or a function that the program may have a pointer to.
    fn is_held(&self, at: Definition) -> bool {
        self.has_storage(at) || self.past_of(at).contains(Past::POINTED_TO)
    }

    fn bystanders(&self, change: &Change, graph: &Graph<'_>) -> Bystanders {
        let mut found = Bystanders::default();
        for (id, unit) in self.units.iter().filter(|(id, unit)| !unit.removed && change.is_staying(*id)) {
            for (at, _) in items(id, &*unit.source).filter(|(_, item)| !item.defined) {
                if let Some(node) = graph.find(OLD, &unit.source.name(at.index)) {
                    found.entry(graph.nodes[node].name.clone()).or_default().push(id);
                }
            }
        }
        found
    }

    /// Frees the names of the displaced definitions. Old code that has yet to be compiled must not look for them by
    /// those, so it is bound to them now.
    pub(in crate::reload) fn release_names(&mut self, change: &Change) {
        for symbol in change.orphans.iter().filter_map(|&at| self.symbol_of(at)).collect::<Vec<_>>() {
            self.symbols[symbol].past |= Past::EXPOSED;
        }
        let symbols: FxHashSet<_> = change.displaced.iter().filter_map(|&at| self.symbol_of(at)).collect();
        let all = self.units.iter().take_while(|_| !symbols.is_empty());
        let mut bindings = Vec::new();
        for (id, unit) in all.filter(|(id, unit)| (unit.removed || !change.is_staying(*id)) && !change.is_arriving(*id))
        {
            let unbound = items(id, &*unit.source).filter(|(at, it)| !it.defined && unit.binding(at.index).is_none());
            let named =
                unbound.filter_map(|(at, _)| Some((at, self.named(unit.library, &unit.source.name(at.index))?)));
            bindings.extend(named.filter(|(_, symbol)| symbols.contains(symbol)));
        }
        bindings.into_iter().for_each(|(at, symbol)| self.bind(at.unit, at.index, symbol));
        symbols.into_iter().for_each(|symbol| self.rename(symbol, b""));
    }
}
