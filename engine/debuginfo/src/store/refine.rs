//! Finds the canonical form of a cycle of types: the same for any graph that unfolds to the same types.
//!
//! This is Hopcroft's partition refinement, in O(m log² n). No choice in it depends on how the nodes are numbered,
//! so the numbers that it gives to the classes are canonical too.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_128;

use super::graph::Graph;
use super::identity::{Digest, Hasher};

/// A cycle with its equal nodes merged, and the rest in canonical order.
pub(super) struct Canonical {
    pub(super) digest: Digest,
    /// The class of each node.
    pub(super) classes: Vec<usize>,
    /// One node of each class.
    pub(super) representatives: Vec<usize>,
}

/// `colours` stand for everything about the nodes but the edges in `graph`.
pub(super) fn canonical(colours: &[Digest], graph: &Graph) -> Canonical {
    let Partition { class_of: classes, members, .. } = Partition::refined(colours, graph);
    let representatives: Vec<usize> = members.iter().map(|class| class[0]).collect();
    let mut merged = Graph::default();
    representatives.iter().for_each(|&node| merged.push(graph.edges(node).iter().map(|&target| classes[target])));
    let merged_colours: Vec<Digest> = representatives.iter().map(|&node| colours[node]).collect();
    if representatives.len() < classes.len() {
        // The order depended on the sizes of the classes. Now that each has one node, this goes no deeper.
        let again = canonical(&merged_colours, &merged);
        return Canonical {
            digest: again.digest,
            classes: classes.iter().map(|&class| again.classes[class]).collect(),
            representatives: again.representatives.iter().map(|&class| representatives[class]).collect(),
        };
    }
    let mut hasher = Hasher::default();
    for (class, &colour) in merged_colours.iter().enumerate() {
        hasher.digest(colour);
        merged.edges(class).iter().for_each(|&target| hasher.number(target as u32));
    }
    Canonical { digest: hasher.finish(), classes, representatives }
}

#[derive(Default)]
struct Partition {
    class_of: Vec<usize>,
    /// Where each node is among the members of its class.
    places: Vec<usize>,
    members: Vec<Vec<usize>>,
    /// The classes that may still tell others apart.
    splitters: VecDeque<usize>,
    is_splitter: Vec<bool>,
}

impl Partition {
    fn refined(colours: &[Digest], graph: &Graph) -> Self {
        let mut partition = Self { class_of: vec![0; graph.len()], places: vec![0; graph.len()], ..Self::default() };
        let mut nodes: Vec<usize> = (0..graph.len()).collect();
        nodes.sort_unstable_by_key(|&node| colours[node]);
        for class in nodes.chunk_by(|&a, &b| colours[a] == colours[b]) {
            let class = partition.add_class(class.to_vec());
            partition.schedule(class);
        }
        let (sources, mut marks, mut marked) = (graph.reversed(), vec![0_u128; graph.len()], Vec::new());
        while let Some(splitter) = partition.splitters.pop_front() {
            partition.is_splitter[splitter] = false;
            // A node's mark stands for the set of its edges that lead into the splitter.
            for &(source, label) in partition.members[splitter].iter().flat_map(|&node| sources.edges(node)) {
                if partition.members[partition.class_of[source]].len() > 1 {
                    marked.extend((marks[source] == 0).then_some((partition.class_of[source], source)));
                    marks[source] ^= xxh3_128(&label.to_le_bytes());
                }
            }
            marked.sort_unstable_by_key(|&(class, node)| (class, marks[node]));
            marked.chunk_by(|a, b| a.0 == b.0).for_each(|nodes| partition.split(nodes, &marks));
            marked.drain(..).for_each(|(_, node)| marks[node] = 0);
        }
        partition
    }

    /// Splits one class by the marks of some of its nodes. What is left over keeps the class's number.
    fn split(&mut self, marked: &[(usize, usize)], marks: &[u128]) {
        let (class, first_new) = (marked[0].0, self.members.len());
        let all_are_marked = marked.len() == self.members[class].len();
        for part in marked.chunk_by(|a, b| marks[a.1] == marks[b.1]).skip(all_are_marked.into()) {
            for &(_, node) in part {
                let (members, place) = (&mut self.members[class], self.places[node]);
                members.swap_remove(place);
                members.get(place).inspect(|&&moved| self.places[moved] = place);
            }
            self.add_class(part.iter().map(|&(_, node)| node).collect());
        }
        // Leaving out the largest part is what bounds the time: the others tell apart all that it would.
        let parts = std::iter::once(class).chain(first_new..self.members.len());
        let largest = parts.clone().max_by_key(|&part| self.members[part].len()).filter(|_| !self.is_splitter[class]);
        parts.filter(|&part| Some(part) != largest).for_each(|part| self.schedule(part));
    }

    fn add_class(&mut self, members: Vec<usize>) -> usize {
        let class = self.members.len();
        for (place, &node) in members.iter().enumerate() {
            (self.class_of[node], self.places[node]) = (class, place);
        }
        self.members.push(members);
        self.is_splitter.push(false);
        class
    }

    fn schedule(&mut self, class: usize) {
        if !std::mem::replace(&mut self.is_splitter[class], true) {
            self.splitters.push_back(class);
        }
    }
}
