//! Replaces each instruction whose value is known from what dominates it: a load of what was just loaded or stored,
//! a comparison that a branch has decided, or an expression that was computed before.
//!
//! Cranelift would find the last kind too. It is done here because it shows which addresses and conditions are equal.

mod loads;

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::{DominatorTree, Predecessors};
use hotlink_ir::{
    BinaryOp, Block, Body, Builder, CastOp, Function, IntPredicate, Intrinsic, Node, Op, Result, Type, Value, cfg,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::loads::Loads;
use super::alias::Aliases;
use super::evaluate::{Known, is_undefined};
use super::facts::{self, Bound, Fact};
use crate::Context;

/// How many of the latest facts about a value are asked.
const MAX_FACTS: usize = 8;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let order = cfg::keep_reachable(body);
    let predecessors = Predecessors::new(body);
    let tree = DominatorTree::new(body, &predecessors);
    let aliases = Aliases::new(body, &context.types[function.signature], context, &order);
    let mut loads = Loads::new(body, &aliases, &predecessors, &tree);
    let mut walk = Walk::new(body, &tree);
    let mut builder = Builder::new(body, context.types);
    for &block in tree.subtree(Block::ENTRY) {
        if let &[from] = &predecessors[block] {
            facts::on_edge(builder.body, from, block, &mut |fact| walk.learn(block, fact));
        }
        builder.switch_to(block);
        for (position, value) in (0..).zip(std::mem::take(&mut builder.body[block])) {
            builder.body.resolve_operands(value);
            builder.line = builder.body[value].line;
            let known = match builder.body[value].op {
                Op::Load { .. } | Op::Store { .. } => loads.visit(&mut builder, (block, position), value),
                _ => walk.visit(builder.body, block, value),
            };
            match known {
                Some(known) => builder.body.replace(value, known),
                None => builder.place(value),
            }
        }
    }
    body.resolve_aliases();
    Ok(())
}

/// An operand, with equal constants made equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    Value(Value),
    Constant(Known, Type),
}

#[derive(PartialEq, Eq, Hash)]
enum Expression {
    Binary(BinaryOp, Operand, Operand),
    Cast(CastOp, Value, Type),
    Compare(IntPredicate, Operand, Operand),
    Offset(Value, i64),
    Index(Operand, Operand, u64),
    Member(Value, u32),
    ThreadLocal(Operand),
}

impl Expression {
    fn of(body: &Body, value: Value) -> Option<Self> {
        let Node { op, ty, .. } = body[value];
        let operand =
            |it| Known::of(body, it).map_or(Operand::Value(it), |known| Operand::Constant(known, body.ty(it)));
        let is_integer = |it| matches!(body.ty(it), Type::Int(_) | Type::Ptr);
        Some(match op {
            Op::ExtractValue { aggregate, path } if path.len() == 1 => Self::Member(aggregate, body[path][0]),
            _ if !is_integer(value) => return None,
            Op::Binary(op, a, b) => Self::Binary(op, operand(a), operand(b)),
            Op::Cast(op, from) => Self::Cast(op, from, ty),
            Op::ICmp(predicate, a, b) => Self::Compare(predicate, operand(a), operand(b)),
            Op::Offset { base, bytes } => Self::Offset(base, bytes),
            Op::Index { base, index, stride } => Self::Index(operand(base), operand(index), stride),
            Op::Intrinsic { id: Intrinsic::ThreadLocalAddress, args } => Self::ThreadLocal(operand(body[args][0])),
            _ => return None,
        })
    }
}

/// What the blocks so far have computed and decided. They come in the preorder of the dominator tree, so an entry
/// that does not dominate the block in hand never will again.
struct Walk<'a> {
    tree: &'a DominatorTree,
    /// The block of each instruction.
    homes: SecondaryMap<Value, Option<Block>>,
    expressions: FxHashMap<Expression, (Block, Value)>,
    facts: FxHashMap<Value, SmallVec<[(Block, Fact); 1]>>,
}

impl<'a> Walk<'a> {
    fn new(body: &Body, tree: &'a DominatorTree) -> Self {
        let mut homes = SecondaryMap::with_capacity(body.values().len());
        body.blocks().for_each(|block| body[block].iter().for_each(|&value| homes[value] = Some(block)));
        Self { tree, homes, expressions: FxHashMap::default(), facts: FxHashMap::default() }
    }

    fn learn(&mut self, block: Block, fact: Fact) {
        // Asking drops the facts that no longer hold, which would otherwise be buried under this one.
        _ = self.facts_about(fact.subject, block);
        self.facts.entry(fact.subject).or_default().push((block, fact));
    }

    fn facts_about(&mut self, subject: Value, block: Block) -> impl Iterator<Item = Fact> {
        let facts = self.facts.get_mut(&subject).map_or(&[][..], |facts| {
            while facts.last().is_some_and(|&(since, _)| !self.tree.dominates(since, block)) {
                facts.pop();
            }
            &facts[..]
        });
        facts.iter().rev().take(MAX_FACTS).map(|&(_, fact)| fact)
    }

    /// What can stand for `value`.
    fn visit(&mut self, body: &mut Body, block: Block, value: Value) -> Option<Value> {
        match body.op(value) {
            Op::Phi { .. } => return self.only_defined_input(body, block, value),
            Op::Select { condition, then, otherwise } => {
                return Some(if self.bits(body, block, condition)? == 0 { otherwise } else { then });
            }
            Op::CondBr { condition: selector, .. } | Op::Switch { value: selector, .. } => {
                let known = Known::Bits(self.bits(body, block, selector)?).to_value(body, body.ty(selector));
                body.map_operands(value, |_, operand| if operand == selector { known } else { operand });
                return None;
            }
            Op::ICmp(..) if let Some(outcome) = self.outcome(body, block, value) => {
                return Some(Known::Bits(outcome.into()).to_value(body, Type::I1));
            }
            _ => {}
        }
        let earlier = self.expressions.entry(Expression::of(body, value)?).or_insert((block, value));
        if !self.tree.dominates(earlier.0, block) {
            *earlier = (block, value);
        }
        let flags = body[value].flags;
        body[earlier.1].flags &= flags;
        Some(earlier.1).filter(|&earlier| earlier != value)
    }

    fn bits(&mut self, body: &Body, block: Block, value: Value) -> Option<u64> {
        let known = self.facts_about(value, block).find_map(|fact| fact.value(body));
        known.or_else(|| self.outcome(body, block, value).map(u64::from))
    }

    fn outcome(&mut self, body: &Body, block: Block, comparison: Value) -> Option<bool> {
        let Op::ICmp(predicate, a, b) = body.op(comparison) else { return None };
        let question = Fact::comparison(body, predicate, a, b)?;
        let mut ask = |subject| self.facts_about(subject, block).find_map(|fact| fact.decides(body, question));
        ask(a).or_else(|| matches!(question.bound, Bound::Value(_)).then(|| ask(b))?)
    }

    /// The one value that a phi takes besides `undef`, if that is available on all its edges.
    fn only_defined_input(&self, body: &Body, block: Block, phi: Value) -> Option<Value> {
        let Op::Phi { values, .. } = body.op(phi) else { return None };
        let mut inputs = body[values].iter().copied().filter(|&input| input != phi && !is_undefined(body, input));
        let only = inputs.next().filter(|&first| inputs.all(|input| input == first))?;
        let home = self.homes[only].filter(|&home| home != block && !body[only].op.is_terminator())?;
        self.tree.dominates(home, block).then_some(only)
    }
}
