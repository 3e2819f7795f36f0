//! A directed graph in two flat arrays, and its strongly connected components, found without recursion.

/// The edges of each node are in order, and that order is their label.
#[derive(Default)]
pub(super) struct Graph<E = usize> {
    ends: Vec<usize>,
    edges: Vec<E>,
}

impl<E> Graph<E> {
    pub(super) fn push(&mut self, edges: impl IntoIterator<Item = E>) {
        self.edges.extend(edges);
        self.ends.push(self.edges.len());
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn edges(&self, node: usize) -> &[E] {
        &self.edges[node.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[node]]
    }
}

impl Graph {
    pub(super) fn redirect(&mut self, target: impl Fn(usize) -> usize) {
        self.edges.iter_mut().for_each(|edge| *edge = target(*edge));
    }

    /// For each node, the source and the label of each edge that leads to it.
    pub(super) fn reversed(&self) -> Graph<(usize, usize)> {
        let mut ends = vec![0; self.len()];
        self.edges.iter().for_each(|&target| ends[target] += 1);
        // Each entry becomes the node's start, and moves to its end as its edges are filled in.
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut edges = vec![(0, 0); self.edges.len()];
        for source in 0..self.len() {
            for (label, &target) in self.edges(source).iter().enumerate() {
                edges[ends[target]] = (source, label);
                ends[target] += 1;
            }
        }
        Graph { ends, edges }
    }

    /// The components among the nodes that `includes` accepts, each after those it leads to, by Tarjan's algorithm.
    /// A component is a node of the result, and its members are that node's edges.
    pub(super) fn components(&self, includes: impl Fn(usize) -> bool) -> Graph {
        const UNSEEN: usize = usize::MAX - 1;
        const DONE: usize = usize::MAX;
        // For a node on the stack, the lowest place on the stack that it is known to reach.
        let mut lowest: Vec<usize> = (0..self.len()).map(|node| if includes(node) { UNSEEN } else { DONE }).collect();
        let (mut components, mut stack, mut path) = (Graph::default(), Vec::new(), Vec::new());
        for root in 0..self.len() {
            let mut entering = Some(root).filter(|&root| lowest[root] == UNSEEN);
            loop {
                if let Some(node) = entering.take() {
                    lowest[node] = stack.len();
                    path.push((node, stack.len(), self.edges(node)));
                    stack.push(node);
                }
                let Some((node, place, edges)) = path.last_mut() else { break };
                match edges.first() {
                    Some(&target) if lowest[target] == UNSEEN => entering = Some(target),
                    Some(&target) => (lowest[*node], *edges) = (lowest[*node].min(lowest[target]), &edges[1..]),
                    None => {
                        if lowest[*node] == *place {
                            components.push(stack.drain(*place..).inspect(|&member| lowest[member] = DONE));
                        }
                        path.pop();
                    }
                }
            }
        }
        components
    }
}
