//! `switch`, as a search tree whose leaves are jump tables and ranges.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, JumpTableData, types};
use hotlink_ir::{Block, Op, Value};

use super::{Flow, Translator};
use crate::Effort;

/// The fewest ranges that are worth a jump table.
const MIN_TABLE_RANGES: usize = 4;
/// The most entries that a table has for each range. Cranelift makes a block for every entry, holes included.
const MAX_ENTRIES_PER_RANGE: u64 = 6;
/// The same where the holes cannot be reached, as when `indirectbr` has been simplified. That is often a hot loop.
const MAX_ENTRIES_PER_LABEL: u64 = 48;
/// The most clusters that are tried one after another.
const MAX_LINEAR_CLUSTERS: usize = 3;

/// The most cases that are tested for before all others, each because it takes more than half of what is left.
const MAX_FAVOURITES: usize = 2;

/// Consecutive values, read as signed, that have one target.
#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    target: clif::Block,
}

/// One range, or several that share a jump table.
type Cluster<'a> = &'a [Range];

/// What all nodes of one tree share.
#[derive(Clone, Copy)]
struct Tree {
    value: clif::Value,
    default: clif::Block,
    /// Whether the default is `unreachable`, so that the last candidate needs no test.
    is_exhaustive: bool,
}

/// Groups sorted ranges, from the lowest on, for as long as they stay dense.
fn clusters(mut ranges: &[Range], entries_per_range: u64) -> Vec<Cluster<'_>> {
    let mut clusters = Vec::new();
    while let [first, ..] = ranges {
        let is_dense = |&(count, last): &(usize, &Range)| {
            last.high.abs_diff(first.low) < count.max(2 * MIN_TABLE_RANGES) as u64 * entries_per_range
        };
        let dense = (1..).zip(ranges).take_while(is_dense).count();
        let (cluster, rest) = ranges.split_at(if dense < MIN_TABLE_RANGES { 1 } else { dense });
        clusters.push(cluster);
        ranges = rest;
    }
    clusters
}

impl Translator<'_> {
    pub(super) fn switch(&mut self, from: Block, value: Value, default: Block, cases: (&[Value], &[Block])) -> Flow {
        let body = self.body;
        let cases = cases.0.iter().zip(cases.1).filter(|&(_, &target)| target != default);
        let mut cases: Vec<_> = cases.map(|(&case, &target)| (body.signed(case).unwrap_or(0), target)).collect();
        if cases.is_empty() {
            return self.jump(default);
        }
        let mut selector = self.value(value);
        if self.effort > Effort::Fast {
            selector = self.widen_selector(selector, &mut cases);
            self.try_favourites(from, selector, &mut cases);
        }
        cases.sort_unstable();
        cases.dedup_by_key(|&mut (case, _)| case);
        let runs = cases.chunk_by(|&(a, to_a), &(b, to_b)| a + 1 == b && to_a == to_b);
        let range = |run: &[(i64, Block)]| Range {
            low: run[0].0,
            high: run[run.len() - 1].0,
            target: self.bare_edge(from, run[0].1),
        };
        let ranges: Vec<_> = runs.map(range).collect();
        let is_exhaustive = matches!(body[default][..], [only] if matches!(body.op(only), Op::Unreachable));
        let tree = Tree { value: selector, default: self.bare_edge(from, default), is_exhaustive };
        self.search(
            tree,
            &clusters(&ranges, if is_exhaustive { MAX_ENTRIES_PER_LABEL } else { MAX_ENTRIES_PER_RANGE }),
        );
        Flow::End
    }

    /// A byte with cases on both sides of 128 is an opcode, and indexes a table best without its sign.
    fn widen_selector(&mut self, selector: clif::Value, cases: &mut [(i64, Block)]) -> clif::Value {
        if self.type_of(selector) != types::I8 || cases.len() < MIN_TABLE_RANGES || cases.iter().all(|it| it.0 >= -1) {
            return selector;
        }
        cases.iter_mut().for_each(|(case, _)| *case &= 0xff);
        self.resize(selector, types::I32, false)
    }

    /// Tests for the cases that the profile favours, and takes them out of `cases`. At least one stays.
    fn try_favourites(&mut self, from: Block, selector: clif::Value, cases: &mut Vec<(i64, Block)>) {
        let mut left = self.body.heat(from).unwrap_or(0);
        for _ in 0..MAX_FAVOURITES.min(cases.len() - 1) {
            // A target's count is that of its case only if nothing else leads there.
            let heat = |target| self.body.heat(target).filter(|_| self.scratch.graph.has_one_way_to(target));
            let Some(position) = cases.iter().position(|it| left > 0 && heat(it.1) > Some(left / 2)) else { return };
            let (case, target) = cases.swap_remove(position);
            left = left.saturating_sub(self.body.heat(target).unwrap_or(0));
            let (hit, miss) = (self.bare_edge(from, target), self.successor());
            let differs = self.ins().icmp_imm_s(IntCC::NotEqual, selector, case);
            self.ins().brif(differs, miss, &[], hit, &[]);
            self.switch_to(miss);
        }
    }

    fn search(&mut self, tree: Tree, clusters: &[Cluster<'_>]) {
        if clusters.len() > MAX_LINEAR_CLUSTERS {
            let (lower, upper) = clusters.split_at(clusters.len() / 2);
            let (below, above) = (self.successor(), self.successor());
            let is_below = self.ins().icmp_imm_s(IntCC::SignedLessThan, tree.value, upper[0][0].low);
            self.ins().brif(is_below, below, &[], above, &[]);
            for (block, half) in [(below, lower), (above, upper)] {
                self.switch_to(block);
                self.search(tree, half);
            }
            return;
        }
        let Some((last, others)) = clusters.split_last() else { return };
        for cluster in others {
            let next = self.successor();
            self.try_cluster(tree, cluster, Some(next));
            self.switch_to(next);
        }
        self.try_cluster(tree, last, (!tree.is_exhaustive).then_some(tree.default));
    }

    /// Branches to the cluster's targets, or to `miss` if the value is outside it and that can be.
    fn try_cluster(&mut self, tree: Tree, cluster: Cluster<'_>, miss: Option<clif::Block>) {
        let (first, span) = (cluster[0], cluster[cluster.len() - 1].high.abs_diff(cluster[0].low));
        if let ([_], None) = (cluster, miss) {
            self.ins().jump(first.target, &[]);
        } else if let (0, Some(miss)) = (span, miss) {
            let is_hit = self.ins().icmp_imm_s(IntCC::Equal, tree.value, first.low);
            self.ins().brif(is_hit, first.target, &[], miss, &[]);
        } else {
            let index =
                if first.low == 0 { tree.value } else { self.ins().iadd_imm_s(tree.value, first.low.wrapping_neg()) };
            // A table checks its own bounds, but only those of a 32-bit index.
            let checked = miss.filter(|_| cluster.len() == 1 || self.type_of(index) == types::I64);
            if let Some(miss) = checked {
                let hit = if cluster.len() == 1 { first.target } else { self.successor() };
                let is_hit = self.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, index, span as i64);
                self.ins().brif(is_hit, hit, &[], miss, &[]);
                if cluster.len() == 1 {
                    return;
                }
                self.switch_to(hit);
            }
            self.jump_table(index, cluster, tree.default, miss.filter(|_| checked.is_none()).unwrap_or(tree.default));
        }
    }

    fn jump_table(&mut self, index: clif::Value, cluster: Cluster<'_>, hole: clif::Block, miss: clif::Block) {
        let (dfg, mut entries) = (self.dfg(), Vec::new());
        for range in cluster {
            for (end, target) in [(range.low, hole), (range.high.wrapping_add(1), range.target)] {
                entries.resize_with(end.wrapping_sub(cluster[0].low) as usize, || dfg.block_call(target, &[]));
            }
        }
        let miss = dfg.block_call(miss, &[]);
        let table = dfg.jump_tables.push(JumpTableData::new(miss, &entries));
        let index = self.resize(index, types::I32, false);
        self.ins().br_table(index, table);
    }
}
