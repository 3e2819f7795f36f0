//! The Rust definitions of the units that go and come, by their names.

use hotlink_ir::Digest;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::rust::{family, is_closure, looks_generic, unnumbered, unpromoted};
use crate::reload::change::{Change, items};
use crate::tables::{Definition, Name};
use crate::{ItemKind, Linker};

pub(super) const OLD: usize = 0;
pub(super) const NEW: usize = 1;

/// A `core::panic::Location`: the name of a file, a line and a column.
const LOCATION_SIZE: u64 = 24;

/// Old and new nodes.
pub(super) type Sides = [Vec<usize>; 2];

/// A name in one version.
pub(super) struct Node {
    pub(super) name: Name,
    pub(super) side: usize,
    pub(super) family: usize,
    /// Each module may have its own copy of an inline function.
    pub(super) copies: Vec<Definition>,
    pub(super) is_variable: bool,
    /// These two are known after [`Graph::read_bodies`].
    pub(super) content: Option<Digest>,
    pub(super) references: Vec<usize>,
}

/// The nodes whose names are equal but for hashes and numbers.
pub(super) struct Family {
    pub(super) members: Sides,
    pub(super) is_closure: bool,
    pub(super) looks_generic: bool,
    /// Whether its members are told apart by their order in the source, as closures and statics are.
    pub(super) is_counted: bool,
}

pub(super) struct Graph<'a> {
    linker: &'a Linker,
    change: &'a Change,
    pub(super) nodes: Vec<Node>,
    pub(super) families: Vec<Family>,
    by_name: [FxHashMap<Name, usize>; 2],
}

impl Family {
    pub(super) fn is_single(&self) -> bool {
        self.members.iter().all(|side| side.len() <= 1)
    }
}

impl<'a> Graph<'a> {
    pub(super) fn new(linker: &'a Linker, change: &'a Change) -> Self {
        let mut this = Self { linker, change, nodes: Vec::new(), families: Vec::new(), by_name: Default::default() };
        let new = change.arriving.iter().filter(|it| !it.role.is_patch() && !change.leaving.is_empty());
        let mut families = FxHashMap::default();
        for (side, unit) in change.leaving.iter().map(|&unit| (OLD, unit)).chain(new.map(|it| (NEW, it.unit))) {
            for (at, _) in items(unit, &**change.comparison.source(unit)).filter(|(_, item)| item.defined) {
                this.add(side, at, &mut families);
            }
        }
        this
    }

    fn add(&mut self, side: usize, at: Definition, families: &mut FxHashMap<Vec<u8>, usize>) {
        let (name, number) = (self.change.comparison.name(at), self.nodes.len());
        let Some(path) = family(&name) else { return };
        if let Some(known) = self.find(side, &name) {
            return self.nodes[known].copies.push(at);
        }
        let (name, is_variable) = (Name::from_slice(unpromoted(&name)), self.change.comparison.is_writable(at));
        let family = *families.entry(path).or_insert_with_key(|path| {
            let (is_closure, looks_generic) = (is_closure(path), !is_variable && looks_generic(path));
            let is_counted = is_closure || is_variable;
            self.families.push(Family { members: Sides::default(), is_closure, looks_generic, is_counted });
            self.families.len() - 1
        });
        self.families[family].members[side].push(number);
        self.by_name[side].insert(name.clone(), number);
        let (copies, references) = (vec![at], Vec::new());
        self.nodes.push(Node { name, side, family, copies, is_variable, content: None, references });
    }

    pub(super) fn find(&self, side: usize, name: &[u8]) -> Option<usize> {
        self.by_name[side].get(unpromoted(name)).copied()
    }

    /// The node of the same name in the other version.
    pub(super) fn namesake(&self, node: usize) -> Option<usize> {
        self.find(1 - self.nodes[node].side, &self.nodes[node].name)
    }

    pub(super) fn family(&self, node: usize) -> &Family {
        &self.families[self.nodes[node].family]
    }

    /// Whether names may mislead. After most edits they do not, and then only closures have been decoded.
    pub(super) fn is_disturbed(&self) -> bool {
        self.families.iter().filter(|it| !it.members.iter().any(Vec::is_empty)).any(|family| {
            let [loses, gains] = family.members.each_ref().map(|all| all.iter().any(|&it| self.namesake(it).is_none()));
            match family.is_counted {
                true => loses || gains || !family.is_single() && self.is_reordered(family),
                false => loses && gains || (loses || gains) && !family.looks_generic && self.is_reordered(family),
            }
        })
    }

    /// Whether a member gets what another has lost: its content, or else the very instances and statics that it named.
    fn is_reordered(&self, family: &Family) -> bool {
        let marks = |&node: &usize| {
            let (content, named) = content_of(self.linker, self.change, self.nodes[node].copies[0]);
            let names: Vec<_> = named.into_iter().map(|at| self.change.comparison.name(at)).collect();
            (node, [Digest::of(&content), Digest::of(&(content, names))])
        };
        let marks: FxHashMap<_, _> = family.members.iter().flatten().map(marks).collect();
        // First by content alone, and then with the names.
        [0, 1].into_iter().any(|which| {
            let [lost, gained] = family.members.each_ref().map(|side| {
                let differs =
                    |&it: &&usize| self.namesake(*it).is_none_or(|other| marks[&other][which] != marks[it][which]);
                side.iter().filter(differs).map(|it| marks[it][which]).collect::<FxHashSet<_>>()
            });
            !lost.is_disjoint(&gained)
        })
    }

    /// Whether two nodes have one content, and refer to the same names.
    pub(super) fn is_unchanged(&self, one: usize, other: usize) -> bool {
        let names = |node: usize| self.nodes[node].references.iter().map(|&it| &self.nodes[it].name);
        self.nodes[one].content == self.nodes[other].content && names(one).eq(names(other))
    }

    pub(super) fn read_bodies(&mut self) {
        for number in 0..self.nodes.len() {
            let (node, comparison) = (&self.nodes[number], &self.change.comparison);
            let (content, named) = content_of(self.linker, self.change, node.copies[0]);
            let references = named.into_iter().filter_map(|at| self.find(node.side, &comparison.name(at))).collect();
            (self.nodes[number].content, self.nodes[number].references) = (content, references);
        }
    }

    /// A function's generic arguments without their numbers, if debug information has them.
    pub(super) fn arguments(&self, node: usize) -> Option<Vec<u8>> {
        let at = Some(self.nodes[node].copies[0]).filter(|&at| self.change.item(at).kind == ItemKind::Function)?;
        let function = self.linker.function_info(&**self.change.source(at), at.index)?;
        let name = &function.subprogram().name;
        Some(unnumbered(name.find('<').map_or("", |start| &name[start..]).as_bytes()))
    }
}

/// A hash of a definition and its literals, apart from the hashes in names and from its place in the source. With it comes
/// all that they name, in order.
pub(super) fn content_of(linker: &Linker, change: &Change, at: Definition) -> (Option<Digest>, Vec<Definition>) {
    let (comparison, mut parts, mut named) = (&change.comparison, Vec::new(), Vec::new());
    let (mut pending, mut seen) = (vec![at], FxHashSet::default());
    while let Some(next) = pending.pop() {
        if next != at && !comparison.is_literal(next) {
            let name = comparison.name(next);
            parts.push(Digest::of(&family(&name).as_deref().unwrap_or(&name)));
            named.push(next);
        } else if seen.insert(next) && (next == at || is_location(linker, change, next) != Some(true)) {
            let Some(print) = comparison.print(next, &linker.pipeline) else { return (None, named) };
            parts.push(print.digest);
            pending.extend(print.items.iter().rev().map(|&index| Definition { index, ..at }));
        }
    }
    (Some(Digest::of(&parts)), named)
}

/// Whether a literal is a place in the source, which any edit above it changes.
fn is_location(linker: &Linker, change: &Change, literal: Definition) -> Option<bool> {
    let &[file] = &*change.comparison.print(literal, &linker.pipeline)?.items else { return None };
    let variable = |index| {
        let is_literal = change.comparison.is_literal(Definition { index, ..literal });
        is_literal.then(|| change.source(literal).variable(index, &linker.pipeline).ok())?
    };
    let file = variable(file)?.bytes;
    Some(variable(literal.index)?.size == LOCATION_SIZE && (file.ends_with(b".rs") || file.ends_with(b".rs\0")))
}
