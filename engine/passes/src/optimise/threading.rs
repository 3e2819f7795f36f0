//! Jump threading: an edge that decides the branch of the block it leads to gets a copy of that block without it.
//!
//! Front ends leave this everywhere: `&&` as a value, the `switch` after a scope's clean-up, and an inlined function
//! that returns a status for its caller to test. Values that outlive a copied block go through an `alloca`, so that
//! `promote-allocas` makes the phis that they need.

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{
    Align, Block, Body, Builder, Flags, Function, FunctionFlags, IntPredicate, Op, Result, Type, Value, cfg,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::effects::{is_pure, marked_object};
use super::evaluate::{Known, evaluate};
use super::facts::{self, Fact, is_equality};
use super::graph::{self, Fuel, exit};
use crate::Context;
use crate::edit::{add_incoming, before_terminator, map_incoming};

/// How many instructions a block may have to be copied, a call counting as several. Most go with the branch.
const MAX_COST: usize = 8;
const MAX_COST_FOR_SIZE: usize = 3;
const CALL_COST: usize = 4;
/// The same, counting phis and markers too.
const MAX_LENGTH: usize = 48;
/// How many blocks back the branches that led to an edge are looked at.
const MAX_HISTORY: usize = 4;
/// How deep an expression is evaluated.
const MAX_DEPTH: u32 = 5;

/// A block, and for some of its predecessors where it goes next.
type Shortcuts = (Block, Vec<(Block, Block)>);

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let for_size = function.attributes.flags.intersects(FunctionFlags::OPT_SIZE | FunctionFlags::MIN_SIZE);
    let body = &mut function.body;
    let order = cfg::keep_reachable(body);
    let plan = plan(body, context, &order, if for_size { MAX_COST_FOR_SIZE } else { MAX_COST });
    if plan.is_empty() {
        return Ok(());
    }
    let mut builder = Builder::new(body, context.types);
    demote_outliving(&mut builder, &order, &plan);
    plan.iter().for_each(|(block, edges)| thread(&mut builder, *block, edges));
    body.place_temporaries();
    cfg::keep_reachable(body);
    super::promote::run(function, context)
}

fn plan(body: &Body, context: &Context<'_>, order: &[Block], max_cost: usize) -> Vec<Shortcuts> {
    let (predecessors, headers) = (Predecessors::new(body), graph::loop_headers(body, order));
    let (mut plan, mut fuel) = (Vec::new(), Fuel::for_body(body));
    for &block in order {
        // Going round a loop's header would give the loop a second entrance.
        let is_join = predecessors[block].len() > 1 && !headers[block];
        let branch = exit(body, block);
        let Some(selector) = graph::selector(branch).filter(|_| is_join && is_small(body, block, max_cost)) else {
            continue;
        };
        let edge_count = |from| if let Op::Switch { cases, .. } = exit(body, from) { cases.len() } else { 2 };
        let mut edges = Vec::new();
        for from in predecessors[block].chunk_by(|a, b| a == b).map(|twins| twins[0]) {
            let search = (body.phis(block).len() + 1) * predecessors[block].len();
            if fuel.spend(search / 8 + edge_count(from) + edge_count(block)).is_none() {
                return plan;
            }
            let arrival = Arrival::new(body, context, &predecessors, from, block);
            let bits = arrival.and_then(|arrival| arrival.known(selector, MAX_DEPTH)?.bits());
            let Some(target) = bits.and_then(|bits| graph::destination(body, branch, bits)) else { continue };
            let rebuilt = body.phis(target).len() * (predecessors[target].len() + Fuel::PHI_ENTRY);
            if fuel.spend(body[block].len() * Fuel::PHI_ENTRY + rebuilt).is_some() {
                edges.push((from, target));
            }
        }
        plan.extend((!edges.is_empty()).then_some((block, edges)));
    }
    plan
}

fn is_small(body: &Body, block: Block, max_cost: usize) -> bool {
    let cost = |&value: &Value| match body.op(value) {
        Op::Phi { .. } | Op::CondBr { .. } | Op::Switch { .. } => Some(0),
        _ if matches!(body.ty(value), Type::Aggregate(_)) => None,
        _ if marked_object(body, value).is_some() => Some(0),
        Op::Call(_) => (!body[value].flags.contains(Flags::RETURNS_TWICE)).then_some(CALL_COST),
        op => (is_pure(op) || matches!(op, Op::Load { .. } | Op::Store { .. })).then_some(1),
    };
    body[block].len() <= MAX_LENGTH
        && body[block].iter().map(cost).sum::<Option<usize>>().is_some_and(|it| it <= max_cost)
}

/// What is known in a block that is entered by one edge.
struct Arrival<'a> {
    body: &'a Body,
    context: &'a Context<'a>,
    from: Block,
    block: Block,
    facts: SmallVec<[Fact; 8]>,
}

impl<'a> Arrival<'a> {
    /// `None` if the edge cannot be moved.
    fn new(
        body: &'a Body,
        context: &'a Context<'a>,
        predecessors: &Predecessors,
        from: Block,
        block: Block,
    ) -> Option<Self> {
        (!matches!(exit(body, from), Op::IndirectBr { .. })).then_some(())?;
        let (mut facts, mut edge) = (SmallVec::new(), (from, block));
        for _ in 0..MAX_HISTORY {
            facts::on_edge(body, edge.0, edge.1, &mut |fact| facts.push(fact));
            let &[earlier] = &predecessors[edge.0] else { break };
            edge = (earlier, edge.0);
        }
        Some(Self { body, context, from, block, facts })
    }

    fn translate(&self, value: Value) -> Value {
        let is_own_phi = self.body.phis(self.block).contains(&value);
        is_own_phi.then(|| graph::incoming(self.body, value, self.from)).flatten().unwrap_or(value)
    }

    fn known(&self, original: Value, depth: u32) -> Option<Known> {
        let (body, value) = (self.body, self.translate(original));
        let stated = || self.facts.iter().filter(|fact| fact.subject == value).find_map(|fact| fact.value(body));
        if let Some(known) = Known::of(body, value).or_else(|| stated().map(Known::Bits)) {
            return Some(known);
        }
        if let Op::ICmp(predicate, a, b) = body.op(value)
            && let Some(question) = Fact::comparison(body, predicate, self.translate(a), self.translate(b))
        {
            let is_null_test = is_equality(predicate) && body.bits(b) == Some(0);
            let of_alloca = is_null_test && matches!(body[question.subject].op, Op::Alloca { .. });
            let outcome = of_alloca.then_some(predicate == IntPredicate::Ne);
            if let Some(outcome) = outcome.or_else(|| self.facts.iter().find_map(|fact| fact.decides(body, question))) {
                return Some(Known::Bits(outcome.into()));
            }
        }
        let depth = depth.checked_sub(1)?;
        evaluate(body, self.context, value, |operand| self.known(operand, depth))
    }
}

/// Gives a slot to each value of a planned block that is used elsewhere, and makes those uses load it.
fn demote_outliving(builder: &mut Builder<'_>, order: &[Block], plan: &[Shortcuts]) {
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    plan.iter().for_each(|&(block, _)| builder.body[block].iter().for_each(|&value| homes[value] = Some(block)));
    let mut slots = FxHashMap::default();
    let mut reload = |builder: &mut Builder<'_>, value: Value, here: Block| {
        if homes[value].is_none_or(|home| home == here) {
            return value;
        }
        let ty = builder.ty(value);
        let slot = *slots.entry(value).or_insert_with(|| builder.temporary(builder.types.size_of(ty), Align::ONE));
        builder.load(ty, slot, Align::ONE)
    };
    let mut phis = Vec::new();
    for &block in order {
        builder.switch_to(block);
        for user in std::mem::take(&mut builder.body[block]) {
            let (types, line) = (builder.types, builder.body[user].line);
            match builder.body.op(user) {
                Op::Phi { values, .. } if builder.body[values].iter().any(|&it| homes[it].is_some()) => phis.push(user),
                Op::Phi { .. } => {}
                _ => builder.body.map_operands(user, |body, operand| {
                    reload(&mut Builder { body, types, block: Some(block), line }, operand, block)
                }),
            }
            builder.place(user);
        }
    }
    map_incoming(builder, &phis, &mut reload);
    for &(block, _) in plan {
        let outliving: Vec<_> = builder.body[block].iter().filter_map(|it| Some((*it, *slots.get(it)?))).collect();
        before_terminator(builder, block, |builder| {
            outliving.iter().for_each(|&(value, slot)| _ = builder.store(value, slot, Align::ONE));
        });
    }
}

fn thread(builder: &mut Builder<'_>, block: Block, edges: &[(Block, Block)]) {
    let phis = builder.body.phis(block).to_vec();
    for &(from, target) in edges {
        let body = &mut *builder.body;
        let mut copies: FxHashMap<Value, Value> =
            phis.iter().filter_map(|&phi| Some((phi, graph::incoming(body, phi, from)?))).collect();
        let shortcut = body.add_block();
        for position in phis.len()..body[block].len() - 1 {
            let original = body[block][position];
            let copy = body.duplicate(original);
            body.map_operands(copy, |_, operand| copies.get(&operand).copied().unwrap_or(operand));
            copies.insert(original, copy);
            body[shortcut].push(copy);
        }
        let onward = body.add_leaf(Op::Br(target), Type::Void);
        body[shortcut].push(onward);
        for phi in body.phis(target).to_vec() {
            let Some(value) = graph::incoming(body, phi, block) else { continue };
            add_incoming(body, phi, copies.get(&value).copied().unwrap_or(value), shortcut);
        }
        if let Some(terminator) = body.terminator(from) {
            body.map_successors(terminator, |next| if next == block { shortcut } else { next });
        }
        share_heat(body, from, block, shortcut, target);
    }
    let moved: FxHashSet<Block> = edges.iter().map(|&(from, _)| from).collect();
    phis.iter().for_each(|&phi| cfg::edit_phi(builder.body, phi, |from| (!moved.contains(&from)).then_some(from)));
}

/// No edge was counted, so this is only a bound. It must not make a block that may run look as if it never does.
fn share_heat(body: &mut Body, from: Block, block: Block, shortcut: Block, target: Block) {
    let Some(total) = body.heat(block) else { return };
    let moved = [from, target].into_iter().filter_map(|end| body.heat(end)).fold(total, u64::min);
    body.set_heat(shortcut, Some(moved));
    if matches!(exit(body, from), Op::Br(_)) {
        body.set_heat(block, Some((total - moved).max(total.div_ceil(16))));
    }
}
