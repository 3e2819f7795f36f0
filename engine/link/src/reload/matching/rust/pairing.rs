//! Pairs old and new names by evidence: generic arguments, content, and who refers to them. The name itself comes last.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, NEW, OLD, Sides};
use crate::tables::{Definition, Name};

/// How many references deep contents are compared.
const MAX_DEPTH: usize = 64;

/// How often one kind of evidence may build on the other.
const MAX_ROUNDS: usize = 8;

pub(super) struct Pairing<'a> {
    graph: &'a Graph<'a>,
    partners: Vec<Option<usize>>,
    referrers: Vec<Vec<usize>>,
    /// The nodes whose names may mislead, with their generic arguments.
    suspects: FxHashMap<usize, Option<Vec<u8>>>,
    /// The variables whose order in some referrer says nothing.
    contested: FxHashSet<usize>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl<'a> Pairing<'a> {
    /// `is_shared` says whether a module that has not changed refers to a name.
    pub(super) fn of(graph: &'a Graph<'a>, is_shared: impl Fn(&Name) -> bool) -> Self {
        let mut referrers = vec![Vec::new(); graph.nodes.len()];
        for (number, node) in graph.nodes.iter().enumerate() {
            node.references.iter().for_each(|&it| referrers[it].push(number));
        }
        let (partners, (suspects, contested)) = (vec![None; graph.nodes.len()], Default::default());
        let mut this = Self { graph, partners, referrers, suspects, contested };
        this.find_suspects();
        this.pair_by_arguments();
        for _ in 0..MAX_ROUNDS {
            let before = this.open().count();
            this.pair_by_content();
            this.pair_by_referrers();
            if this.open().count() == before {
                break;
            }
        }
        this.pair_by_names(&is_shared);
        this.pair_remaining_instances();
        this.part_strangers(&is_shared);
        this
    }

    /// The old nodes that their names do not continue, each with what does.
    pub(super) fn moves(&self) -> Vec<(usize, Option<usize>)> {
        let old = (0..self.partners.len()).filter(|&it| self.graph.nodes[it].side == OLD);
        old.map(|it| (it, self.partners[it])).filter(|&(old, new)| new.is_none() || self.is_renamed(old)).collect()
    }

    /// The old closures and variables that some new one may or may not continue.
    pub(super) fn doubtful(&self) -> Vec<usize> {
        let counted = self.open().filter(|&it| self.graph.family(it).is_counted);
        let groups = self.group(counted, |it| self.kind(it)).into_iter().filter(|it| !it[NEW].is_empty());
        groups.flat_map(|[old, _]| old).collect()
    }

    /// The old nodes without a partner that the program holds, or reaches through others of them.
    pub(super) fn held(&self, is_held: impl Fn(Definition) -> bool) -> FxHashSet<usize> {
        let nodes = &self.graph.nodes;
        let mut pending: Vec<_> = self.open().filter(|&it| nodes[it].copies.iter().any(|&at| is_held(at))).collect();
        let mut held = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if held.insert(node) {
                pending.extend(nodes[node].references.iter().filter(|&&it| self.partners[it].is_none()));
            }
        }
        held
    }

    /// The nodes that have no partner yet.
    fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.partners.len()).filter(|&it| self.partners[it].is_none())
    }

    fn is_renamed(&self, node: usize) -> bool {
        self.partners[node].is_some_and(|it| self.graph.nodes[it].name != self.graph.nodes[node].name)
    }

    fn join(&mut self, old: usize, new: usize) {
        (self.partners[old], self.partners[new]) = (Some(new), Some(old));
    }

    fn arguments(&self, node: usize) -> Option<&[u8]> {
        self.suspects.get(&node)?.as_deref()
    }

    /// Only nodes of one kind are paired.
    fn kind(&self, node: usize) -> (usize, Option<&[u8]>) {
        (self.graph.nodes[node].family, self.arguments(node))
    }

    /// Whether it may have been instantiated for a closure.
    fn may_wrap(&self, node: usize) -> bool {
        let family = self.graph.family(node);
        self.arguments(node).map_or(family.looks_generic, |it| it.contains(&b'#'))
    }

    fn group<K: Hash + Eq>(&self, nodes: impl Iterator<Item = usize>, key: impl Fn(usize) -> K) -> Vec<Sides> {
        let mut groups: FxHashMap<K, Sides> = FxHashMap::default();
        nodes.for_each(|it| groups.entry(key(it)).or_default()[self.graph.nodes[it].side].push(it));
        groups.into_values().collect()
    }

    fn join_unique(&mut self, groups: Vec<Sides>) {
        for [old, new] in groups {
            if let (&[old], &[new]) = (&*old, &*new) {
                self.join(old, new);
            }
        }
    }

    /// Suspects what may be counted, what is new, gone or changed, the instances that lead to those, and what may be
    /// numbered with them. The rest keep their names.
    fn find_suspects(&mut self) {
        let graph = self.graph;
        let is_sure = |it| graph.family(it).is_single() && !graph.family(it).looks_generic;
        let is_seed = |&it: &usize| match graph.namesake(it) {
            Some(other) => {
                graph.family(it).is_counted || !graph.family(it).looks_generic || !graph.is_unchanged(it, other)
            }
            None => true,
        };
        let mut pending: Vec<_> = (0..graph.nodes.len()).filter(is_seed).collect();
        while let Some(node) = pending.pop() {
            if !(self.suspects.contains_key(&node) || is_sure(node) && graph.namesake(node).is_some()) {
                let has_rivals = !graph.family(node).members.iter().any(Vec::is_empty);
                self.suspects.insert(node, has_rivals.then(|| graph.arguments(node)).flatten());
                pending.extend(self.referrers[node].iter().copied().chain(graph.namesake(node)));
                if graph.family(node).is_counted || self.may_wrap(node) {
                    pending.extend(&graph.nodes[node].references);
                }
            }
        }
        for node in (0..graph.nodes.len()).filter(|it| !self.suspects.contains_key(it)) {
            self.partners[node] = graph.namesake(node);
        }
    }

    fn pair_by_arguments(&mut self) {
        let is_telling = |&it: &usize| self.arguments(it).is_some() || self.graph.family(it).is_single();
        let nodes = self.open().filter(is_telling).filter(|&it| !self.may_wrap(it));
        self.join_unique(self.group(nodes, |it| self.kind(it)));
    }

    fn pair_by_content(&mut self) {
        self.join_unique(self.equals());
    }

    /// Names may have settled what instances refer to. That is no evidence about closures and variables.
    fn pair_remaining_instances(&mut self) {
        let mut groups = self.equals();
        groups.retain(|[old, _]| old.iter().all(|&it| !self.graph.family(it).is_counted));
        self.join_unique(groups);
    }

    /// Groups the open nodes that have the same content, and refer to partners or to what is equal in turn.
    fn equals(&self) -> Vec<Sides> {
        let (nodes, open) = (&self.graph.nodes, self.open().collect::<Vec<_>>());
        let first = |it: usize| match (self.partners[it], nodes[it].content) {
            (Some(partner), _) => hash(partner.min(it)),
            (None, Some(content)) => hash((self.kind(it), content)),
            (None, None) => hash(it),
        };
        let (mut colours, mut count): (Vec<_>, _) = ((0..nodes.len()).map(first).collect(), 0);
        for _ in 0..MAX_DEPTH {
            let refine =
                |&it: &usize| nodes[it].references.iter().fold(colours[it], |all, &to| hash((all, colours[to])));
            let refined: Vec<_> = open.iter().map(refine).collect();
            open.iter().zip(&refined).for_each(|(&it, &colour)| colours[it] = colour);
            let distinct = refined.into_iter().collect::<FxHashSet<_>>().len();
            if std::mem::replace(&mut count, distinct) == distinct {
                break;
            }
        }
        self.group(open.into_iter(), |it| colours[it])
    }

    fn pair_by_referrers(&mut self) {
        let nodes = &self.graph.nodes;
        let mut pending: Vec<_> = (0..nodes.len()).filter(|&it| nodes[it].side == OLD).collect();
        while let Some(referrer) = pending.pop() {
            let Some(partner) = self.partners[referrer] else { continue };
            let is_in_order = self.keeps_order(referrer, partner);
            for [old, new] in self.gaps([referrer, partner]) {
                let is_variable = old.iter().chain(&new).any(|&it| nodes[it].is_variable);
                if old.len() != new.len() || is_variable && !is_in_order {
                    self.contested.extend(old.into_iter().chain(new).filter(|_| is_variable));
                    continue;
                }
                for (old, new) in old.into_iter().zip(new) {
                    if self.may_continue(old, new) {
                        self.join(old, new);
                        pending.push(old);
                    }
                }
            }
        }
    }

    /// What two partners refer to and is open, grouped by its kind and by the last of that kind that is not.
    fn gaps(&self, referrers: [usize; 2]) -> Vec<Sides> {
        let mut gaps: FxHashMap<_, Sides> = FxHashMap::default();
        for (side, referrer) in referrers.into_iter().enumerate() {
            let (mut last, mut seen) = (FxHashMap::default(), FxHashSet::default());
            for &node in self.graph.nodes[referrer].references.iter().filter(|&&it| seen.insert(it)) {
                let kind = self.kind(node);
                match self.partners[node] {
                    Some(partner) => _ = last.insert(kind, partner.min(node)),
                    None => gaps.entry((kind, last.get(&kind).copied())).or_default()[side].push(node),
                }
            }
        }
        gaps.into_values().collect()
    }

    /// Whether the suspects that both refer to come in the same order.
    fn keeps_order(&self, old: usize, new: usize) -> bool {
        let references = |it: usize| self.graph.nodes[it].references.iter().copied();
        let positions: FxHashMap<_, _> = references(new).enumerate().map(|(position, it)| (it, position)).collect();
        let suspects = references(old).filter(|it| self.suspects.contains_key(it));
        suspects.filter_map(|it| positions.get(&self.partners[it]?)).is_sorted()
    }

    /// What gets both another name and another body may have other captures or arguments, which nothing would check.
    fn may_continue(&self, old: usize, new: usize) -> bool {
        let [old, new] = [old, new].map(|it| &self.graph.nodes[it]);
        old.name == new.name || old.content == new.content || old.is_variable
    }

    /// Names decide where nothing has moved, among equal functions, and where an unchanged module vouches for them.
    fn pair_by_names(&mut self, is_shared: impl Fn(&Name) -> bool) {
        let graph = self.graph;
        let is_calm = |&it: &usize| graph.namesake(it).is_some() && !self.is_renamed(it);
        let calm: Vec<_> = graph.families.iter().map(|it| it.members.iter().flatten().all(is_calm)).collect();
        for [old, new] in self.equals() {
            let is_even = old.len() == new.len();
            let new: FxHashSet<_> = new.into_iter().collect();
            for old in old {
                let (node, family) = (&graph.nodes[old], graph.family(old));
                let Some(namesake) = graph.namesake(old).filter(|&it| self.partners[it].is_none()) else { continue };
                let is_equal = new.contains(&namesake) && (!family.is_counted || family.is_closure && is_even);
                if !self.contested.contains(&old) && (calm[node.family] || is_equal || is_shared(&node.name)) {
                    self.join(old, namesake);
                }
            }
        }
    }

    /// An instance for one closure is not continued by that for another, however alike they are.
    fn part_strangers(&mut self, is_shared: impl Fn(&Name) -> bool) {
        let nodes = &self.graph.nodes;
        let mut pending: Vec<_> = self.suspects.keys().copied().filter(|&it| nodes[it].side == OLD).collect();
        while let Some(old) = pending.pop() {
            let is_wrapper = self.may_wrap(old) && !nodes[old].is_variable && !is_shared(&nodes[old].name);
            let Some(new) = self.partners[old].filter(|_| is_wrapper) else { continue };
            let mut both = nodes[old].references.iter().zip(&nodes[new].references);
            let is_stranger = |(&old, &new): (&usize, &usize)| {
                self.partners[old] != Some(new) && (self.graph.family(old).is_closure || self.partners[old].is_none())
            };
            if nodes[old].content == nodes[new].content && both.any(is_stranger) {
                (self.partners[old], self.partners[new]) = (None, None);
                pending.extend(&self.referrers[old]);
            }
        }
    }
}
