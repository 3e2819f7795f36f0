//! Follows the variables of optimised code, which have one value after another.
//!
//! A variable has a value at an instruction if the last record on every path to it gives that value. Each is followed
//! only through the blocks that its scope spans, and within a budget, so the cost is in proportion to the function.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use hotlink_debuginfo::{FunctionInfo, LocationId, ScopeId, VariableId};
use hotlink_ir::debug::{Binding, Root};
use hotlink_ir::dominators::{DominatorTree, Predecessors};
use hotlink_ir::{Block, Body, FloatKind, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::survey::Point;

/// How many times over each instruction and edge may be looked at. The variables that are left are optimised out.
const EFFORT: usize = 256;

/// A record that gives a variable, or a piece of it, a new value.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) variable: u32,
    pub(super) piece: Option<(u32, u32)>,
    pub(super) point: Point,
    /// `None` if the value is not known.
    pub(super) binding: Option<Binding>,
}

/// Gives bindings that each hold for a range of locations. `changes` are in order of variable and then of the body.
/// The lines of `body` are sites, and `locations` has the number of each site, which must rise.
pub(super) fn track(mut changes: Vec<Change>, body: &Body, info: &FunctionInfo, locations: &[u32]) -> Vec<Binding> {
    let mut bindings = Vec::new();
    if changes.is_empty() {
        return bindings;
    }
    let flow = Flow::new(body);
    changes.retain(|change| change.point.block.index() < flow.sites.len());
    for change in &mut changes {
        change.binding.take_if(|binding| !flow.is_available(binding.root, change.point));
    }
    let spans = flow.spans_of_scopes(info, locations);
    let mut budget = flow.costs.last().map_or(0, |total| total * EFFORT);
    for changes in changes.chunk_by(|a, b| a.variable == b.variable) {
        let variable = VariableId::from_bits(changes[0].variable).and_then(|id| info.variable(id));
        let Some(span) = variable.and_then(|variable| spans.get(&variable.scope)) else { continue };
        let span = changes.iter().fold(span.clone(), |span, change| cover(span, change.point.block));
        let mut pieces: Vec<_> = changes.iter().filter(|it| it.binding.is_some()).map(|it| it.piece).collect();
        pieces.sort_unstable();
        pieces.dedup();
        let cost = flow.costs[span.end] - flow.costs[span.start] + changes.len();
        let Some(left) = budget.checked_sub(cost * pieces.len()) else { continue };
        budget = left;
        for (sites, binding) in pieces.into_iter().flat_map(|piece| flow.follow(changes, piece, &span)) {
            let numbers = locations.get(sites.start as usize - 1).zip(locations.get(sites.end as usize - 2));
            bindings
                .extend(numbers.map(|(&first, &last)| Binding { locations: Some(first..last + 1), ..binding.clone() }));
        }
    }
    bindings
}

/// The numbers of some consecutive blocks.
type Span = Range<usize>;

fn cover(span: Span, block: Block) -> Span {
    span.start.min(block.index())..span.end.max(block.index() + 1)
}

/// Whether two pieces of a variable share a bit.
pub(super) fn overlap(a: Option<(u32, u32)>, b: Option<(u32, u32)>) -> bool {
    a.zip(b).is_none_or(|((a, a_size), (b, b_size))| a < b.saturating_add(b_size) && b < a.saturating_add(a_size))
}

struct Flow<'a> {
    body: &'a Body,
    predecessors: Predecessors,
    dominators: DominatorTree,
    /// The sites of each block.
    sites: Vec<Range<u32>>,
    /// How many instructions and edges come before each block, and then in all.
    costs: Vec<usize>,
    /// The earliest point at which each instruction's value exists.
    definitions: SecondaryMap<Value, Option<Point>>,
}

impl<'a> Flow<'a> {
    fn new(body: &'a Body) -> Self {
        let predecessors = Predecessors::new(body);
        let (mut sites, mut costs, mut definitions) = (Vec::new(), vec![0], SecondaryMap::new());
        for block in body.blocks() {
            let mut own = 0..0;
            for &value in &body[block] {
                if let site @ 1.. = body[value].line {
                    own = if own.is_empty() { site } else { own.start }..site + 1;
                }
                definitions[value] = Some(Point { block, site: own.end });
            }
            let mut cost = costs[block.index()] + body[block].len() + predecessors[block].len();
            body.for_each_successor(block, |_| cost += 1);
            sites.push(own);
            costs.push(cost);
        }
        Self { body, dominators: DominatorTree::new(body, &predecessors), predecessors, sites, costs, definitions }
    }

    /// Whether `root` exists at `point`, which LLVM does not check for a record, and keeps its form in machine code.
    fn is_available(&self, root: Root, point: Point) -> bool {
        let Root::Value(value) = root else { return true };
        let value = self.body.resolve(value);
        let is_word = matches!(
            self.body.ty(value),
            Type::Ptr | Type::Int(1 | 8 | 16 | 32 | 64) | Type::Float(FloatKind::Single | FloatKind::Double)
        );
        is_word
            && match self.definitions[value] {
                Some(defined) if defined.block == point.block => defined.site <= point.site,
                Some(defined) => self.dominators.dominates(defined.block, point.block),
                None => matches!(self.body.op(value), Op::Param(_) | Op::Const(_)),
            }
    }

    /// From the first block with code of each scope, or of one inside it, to the last.
    fn spans_of_scopes(&self, info: &FunctionInfo, locations: &[u32]) -> FxHashMap<ScopeId, Span> {
        let mut spans = FxHashMap::<ScopeId, Span>::default();
        let widen = |spans: &mut FxHashMap<_, Span>, scope, more: Span| {
            let span = spans.entry(scope).or_insert(more.clone());
            *span = span.start.min(more.start)..span.end.max(more.end);
        };
        for (block, sites) in self.sites.iter().enumerate() {
            let ids = sites.clone().filter_map(|site| LocationId::from_bits(*locations.get(site as usize - 1)?));
            ids.filter_map(|id| info.location(id)).for_each(|it| widen(&mut spans, it.scope, block..block + 1));
        }
        for (scope, parent) in info.nesting().rev() {
            spans.get(&scope).cloned().into_iter().for_each(|span| widen(&mut spans, parent, span));
        }
        spans
    }

    /// The sites at which one piece of a variable has each of its values.
    fn follow<'c>(
        &self,
        changes: &'c [Change],
        piece: Option<(u32, u32)>,
        span: &Span,
    ) -> Vec<(Range<u32>, &'c Binding)> {
        let mut steps = vec![Vec::new(); span.len()];
        for change in changes.iter().filter(|change| overlap(change.piece, piece)) {
            let binding = change.binding.as_ref().filter(|_| change.piece == piece);
            steps[change.point.block.index() - span.start].push((change.point.site, binding));
        }
        let mut held = Vec::<(Range<u32>, &Binding)>::new();
        for ((sites, steps), mut current) in
            self.sites[span.clone()].iter().zip(&steps).zip(self.on_entry(&steps, span))
        {
            let mut start = sites.start;
            for &(site, next) in steps.iter().chain(&[(sites.end, None)]) {
                let end = site.min(sites.end).max(start);
                match (current.filter(|_| start < end), held.last_mut()) {
                    (Some(binding), Some((last, same))) if last.end == start && *same == binding => last.end = end,
                    (Some(binding), _) => held.push((start..end, binding)),
                    (None, _) => {}
                }
                (start, current) = (end, next);
            }
        }
        held
    }

    /// What holds at the start of each block of `span`, given what happens in each. Nothing is known outside it.
    fn on_entry<'c>(&self, steps: &[Vec<(u32, Option<&'c Binding>)>], span: &Span) -> Vec<Option<&'c Binding>> {
        let is_entered = |&block: &Block| {
            block == Block::ENTRY || self.predecessors[block].iter().any(|from| !span.contains(&from.index()))
        };
        let mut work: Vec<_> = span.clone().map(Block::new).filter(is_entered).map(|block| (block, None)).collect();
        let mut known = vec![None; span.len()];
        while let Some((block, arriving)) = work.pop() {
            let index = block.index() - span.start;
            let agreed = known[index].map_or(arriving, |before| arriving.filter(|_| before == arriving));
            if known[index].replace(agreed) != Some(agreed) {
                let leaving = steps[index].last().map_or(agreed, |&(_, binding)| binding);
                self.body.for_each_successor(block, |next| {
                    work.extend(span.contains(&next.index()).then_some((next, leaving)))
                });
            }
        }
        known.into_iter().map(Option::flatten).collect()
    }
}
