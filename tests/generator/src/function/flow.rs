//! Control flow: arbitrary graphs, whose loops may have several entries, and loops that count.

use std::collections::{BTreeMap, BTreeSet};

use super::joins::Join;
use super::{Scope, Writer};
use crate::case::Feature;
use crate::scalars::Scalar::Int;
use crate::types::{I64, Shape, listed};

/// How often one run through a graph may go backwards.
const FUEL: usize = 5;

/// How a block of a graph ends. The blocks are numbered so that each can be reached by forward edges alone.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Jump,
    Branch,
    /// The second target is not a later block.
    Back,
    Switch,
    Indirect,
}

impl Writer<'_, '_> {
    /// Blocks with random edges. The last is the way out.
    pub(super) fn graph(&mut self) {
        let count = if self.one_in(2) { self.case.rng.usize(2..4) } else { self.case.rng.usize(4..10) };
        let exits = self.plan_graph(count);
        let has_loop = exits.iter().any(|&(exit, _)| exit == Exit::Back);
        let (turns, fuel) = (self.turns, if has_loop { self.slot("i32".into()) } else { String::new() });
        if has_loop {
            effect!(self, "store i32 {FUEL}, ptr {fuel}");
            self.turns *= FUEL + 1;
        }
        let mut joins: Vec<_> = (0..=count).map(|_| self.join_with_place(2)).collect();
        self.jump(&mut joins[0]);
        let mut scopes: Vec<Scope> = Vec::new();
        for (block, dominator) in immediate_dominators(&exits).into_iter().enumerate() {
            if let Some(dominator) = dominator {
                self.scope = scopes[dominator].clone();
            }
            self.enter(&mut joins[block]);
            let Some((exit, targets)) = exits.get(block) else { break };
            if self.one_in(2) {
                self.observe_phis(&joins[block]);
                self.some_statements(3);
            }
            self.exit(*exit, targets, &mut joins, &fuel);
            scopes.push(self.scope.clone());
        }
        self.turns = turns;
        self.observe_phis(&joins[count]);
        joins.into_iter().for_each(|join| self.close(join));
    }

    fn plan_graph(&mut self, count: usize) -> Vec<(Exit, Vec<usize>)> {
        let mut exits: Vec<(Exit, Vec<usize>)> = Vec::new();
        for block in 0..count {
            let (exit, edges) = match self.below(10) {
                0 | 1 => (Exit::Jump, 1),
                2 | 3 if self.affords(100 * FUEL) => (Exit::Back, 2),
                4 => (Exit::Switch, self.case.rng.usize(1..10)),
                5 if self.has(Feature::IndirectBranches) => (Exit::Indirect, 2),
                _ => (Exit::Branch, 2),
            };
            let mut targets: Vec<_> = (0..edges).map(|_| count.min(block + 1 + self.below(4))).collect();
            if exits.iter().all(|(_, targets)| !targets.contains(&(block + 1))) {
                targets[0] = block + 1;
            }
            if exit == Exit::Back {
                targets[1] = self.below(block + 1);
            }
            exits.push((exit, targets));
        }
        exits
    }

    fn exit(&mut self, exit: Exit, targets: &[usize], joins: &mut [Join], fuel: &str) {
        let mut counts = BTreeMap::new();
        targets.iter().for_each(|&target| *counts.entry(target).or_default() += 1);
        counts.into_iter().for_each(|(target, count)| self.prepare_edges(&mut joins[target], count));
        let labels: Vec<_> = targets.iter().map(|&target| joins[target].label.as_str()).collect();
        self.depth = 2;
        match exit {
            Exit::Jump => effect!(self, "br label {}", labels[0]),
            Exit::Branch => effect!(self, "br i1 {}, label {}, label {}", self.condition(), labels[0], labels[1]),
            Exit::Back => {
                let left = emit!(self, "load i32, ptr {fuel}");
                effect!(self, "store i32 {}, ptr {fuel}", emit!(self, "sub i32 {left}, 1"));
                let mut stops = emit!(self, "icmp slt i32 {left}, 1");
                if self.one_in(2) {
                    stops = emit!(self, "or i1 {stops}, {}", self.condition());
                }
                effect!(self, "br i1 {stops}, label {}, label {}", labels[0], labels[1]);
            }
            Exit::Switch => self.switch(&labels),
            Exit::Indirect => {
                let addresses =
                    listed(labels.iter().map(|label| format!("ptr blockaddress({}, {label})", self.own.name)));
                let address = emit!(self, "select i1 {}, {addresses}", self.condition());
                effect!(self, "indirectbr ptr {address}, [label {}, label {}]", labels[0], labels[1]);
            }
        }
    }

    /// The cases are dense or sparse, and may wrap round. The first label is the default.
    fn switch(&mut self, labels: &[&str]) {
        let ty = self.case.shape_like(I64, |scalar| matches!(scalar, Int(4..))).unwrap_or(I64);
        let (mut selector, width) = (self.value(ty), ty.width().min(64));
        let (first, step) = (self.pick(&[0, 0, -2, i64::MAX >> (64 - width), 100]), self.pick(&[1, 1, 3, 1 << 20 | 1]));
        let wrapped = |index: usize| first.wrapping_add(index as i64 * step) << (64 - width) >> (64 - width);
        if !self.one_in(4) {
            let small = emit!(self, "and {ty} {selector}, {}", (labels.len().next_power_of_two() - 1).min(7));
            let spread = emit!(self, "mul {ty} {small}, {}", step << (64 - width) >> (64 - width));
            selector = emit!(self, "add {ty} {spread}, {}", wrapped(0));
        }
        let cases =
            labels[1..].iter().enumerate().map(|(index, label)| format!(" {ty} {}, label {label}", wrapped(index)));
        effect!(self, "switch {ty} {selector}, label {} [{} ]", labels[0], cases.collect::<String>());
    }

    pub(super) fn counted_loop(&mut self) {
        let is_long = self.has(Feature::LongLoops) && self.turns == 1 && self.own.is_root() && self.own.cost < 100_000;
        let limit = if is_long { self.case.rng.usize(2000..6000) } else { self.pick(&[2, 3, 4, 8, 13, 32]) };
        if is_long || self.affords(limit * 100) {
            self.repeat(limit, |writer| writer.some_statements(if is_long { 3 } else { 5 }));
        }
    }

    /// Runs `body` at least once, and at most `limit` times.
    fn repeat(&mut self, limit: usize, body: impl FnOnce(&mut Self)) {
        let ty = Shape::scalar(Int(self.pick(&[16, 32, 64])));
        let last = if self.one_in(3) { self.index(limit) } else { (limit - 1).to_string() };
        let (last, turns) = (self.resize(last, I64, ty, "zext"), self.turns);
        let (mut head, counter, next) = (self.join_with_place(4), self.name(), self.name());
        let before = self.block.clone();
        self.jump(&mut head);
        self.enter(&mut head);
        let phi = self.lines.len();
        self.lines.push(String::new());
        self.turns *= limit;
        let wide = self.resize(counter.clone(), ty, I64, "sext");
        self.scope.values.extend([(ty.into(), counter.clone()), (I64.into(), wide.clone())]);
        self.scope.counters.push((wide, limit));
        body(self);
        self.prepare_edges(&mut head, 1);
        self.scope.counters.pop();
        effect!(self, "{next} = add {}{ty} {counter}, 1", self.pick(&["", "nsw ", "nuw nsw "]));
        let again = emit!(self, "icmp {} {ty} {counter}, {last}", self.pick(&["ne", "slt", "ult"]));
        let after = self.name();
        effect!(self, "br i1 {again}, label {}, label {after}", head.label);
        self.lines[phi] = format!("  {counter} = phi {ty} [ 0, {before} ], [ {next}, {} ]", self.block);
        self.turns = turns;
        self.start(&after);
        self.observe_phis(&head);
        self.close(head);
    }

    /// A loop round a large `switch`, many of whose arms are taken late or never.
    pub(super) fn interpreter(&mut self) {
        let (arms, limit) = (self.case.rng.usize(30..90), self.pick(&[4, 12, 40]));
        self.repeat(limit, |writer| {
            let (labels, mut end): (Vec<_>, _) = ((0..arms).map(|_| writer.name()).collect(), writer.join(3));
            let cases: String = (1..arms).map(|arm| format!(" i64 {arm}, label {}", labels[arm])).collect();
            let byte = writer.load(crate::types::I8);
            let opcode = emit!(writer, "urem i64 {}, {arms}", emit!(writer, "zext i8 {byte} to i64"));
            effect!(writer, "switch i64 {opcode}, label {} [{cases} ]", labels[0]);
            let scope = writer.scope.clone();
            for label in labels {
                writer.start(&label);
                writer.statements = 3;
                writer.some_statements(3);
                writer.jump(&mut end);
                writer.scope = scope.clone();
            }
            writer.continue_in(end);
        });
    }

    pub(super) fn only_if(&mut self, condition: &str, body: impl FnOnce(&mut Self)) {
        let (then, mut onward, scope) = (self.name(), self.join(2), self.scope.clone());
        self.prepare_edges(&mut onward, 1);
        effect!(self, "br i1 {condition}, label {then}, label {}", onward.label);
        self.start(&then);
        body(self);
        self.jump(&mut onward);
        self.scope = scope;
        self.continue_in(onward);
    }

    /// Writes a way that is seldom taken, and that `leave` must end.
    pub(super) fn side_exit(&mut self, leave: impl FnOnce(&mut Self)) {
        let (aside, onward, odds) = (self.name(), self.name(), self.turns * self.pick(&[2, 4, 8]));
        let any = emit!(self, "xor i64 {}, {}", self.load(I64), emit!(self, "load i64, ptr %sum"));
        let is_taken = emit!(self, "icmp eq i64 {}, 1", emit!(self, "urem i64 {any}, {}", odds | 1));
        effect!(self, "br i1 {is_taken}, label {aside}, label {onward}");
        let scope = self.scope.clone();
        self.start(&aside);
        leave(self);
        self.scope = scope;
        self.start(&onward);
    }

    pub(super) fn early_exit(&mut self) {
        self.side_exit(Self::leave);
    }
}

/// For each block of a graph and then for its way out; `None` for the first.
fn immediate_dominators(exits: &[(Exit, Vec<usize>)]) -> Vec<Option<usize>> {
    let reached_without = |avoided: usize| {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![0]);
        while let Some(block) = pending.pop() {
            if block != avoided && reached.insert(block) {
                pending.extend(exits.get(block).into_iter().flat_map(|(_, targets)| targets));
            }
        }
        reached
    };
    let reached: Vec<_> = (0..exits.len()).map(reached_without).collect();
    (0..=exits.len()).map(|block| (0..block).rfind(|&earlier| !reached[earlier].contains(&block))).collect()
}
