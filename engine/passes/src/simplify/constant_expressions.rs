//! Turns constant expressions into instructions, also those inside constant arrays, structs and vectors.
//!
//! A small expression is computed again at each use, which keeps it out of registers in between. A large one is
//! computed once, in the entry block: expressions share their parts, so copies could be exponentially many.

use cranelift_entity::SecondaryMap;
use hotlink_ir::image::{self, Sum};
use hotlink_ir::{Block, Body, Builder, Constant, Function, Op, Result, Rewritten, Type, Value, rewrite};

use super::lanes::with_lane;
use super::values::rebuild_operands;
use crate::Context;
use crate::edit::{instructions, map_incoming};

/// The weight up to which an expression is copied to each use.
const MAX_COPIED_WEIGHT: u32 = 16;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let expressions = Expressions::find(body);
    let mut builder = Builder::new(body, context.types);
    let entry = std::mem::take(&mut builder.body[Block::ENTRY]);
    builder.switch_to(Block::ENTRY);
    for &large in &expressions.large {
        builder.body.resolve_operands(large);
        let computed = expressions.compute(&mut builder, large);
        builder.body.replace(large, computed);
    }
    builder.body[Block::ENTRY].extend(entry);

    let mut phis = Vec::new();
    rewrite(body, context.types, |builder, value| {
        match builder.body.op(value) {
            Op::Phi { .. } => phis.push(value),
            Op::LandingPad { .. } => {}
            _ => expressions.compute_operands(builder, value),
        }
        Ok(Rewritten::Keep)
    })?;
    map_incoming(&mut Builder::new(body, context.types), &phis, |builder, value, _| {
        expressions.operand(builder, value)
    });
    Ok(())
}

/// The constant expressions that a body uses.
struct Expressions {
    /// How much there is to copy for a value; 0 if it needs no computing.
    weights: SecondaryMap<Value, u32>,
    /// Those that are too heavy to copy, each after its parts.
    large: Vec<Value>,
}

impl Expressions {
    fn find(body: &Body) -> Self {
        let mut found = Self { weights: SecondaryMap::new(), large: Vec::new() };
        let mut seen = SecondaryMap::with_capacity(body.values().len());
        instructions(body).for_each(|value| seen[value] = true);
        for user in instructions(body).filter(|&user| !matches!(body[user].op, Op::LandingPad { .. })) {
            body.for_each_operand(user, |operand| _ = found.weigh(body, operand, &mut seen));
        }
        found
    }

    /// The verifier has bounded the depth of constants.
    fn weigh(&mut self, body: &Body, value: Value, seen: &mut SecondaryMap<Value, bool>) -> u32 {
        if std::mem::replace(&mut seen[value], true) {
            return self.weights[value];
        }
        let mut parts = 0u32;
        body.for_each_operand(value, |part| parts = parts.saturating_add(self.weigh(body, part, seen)));
        let weight = parts.saturating_add(match body.op(value) {
            Op::Const(Constant::Aggregate(members)) if parts > 0 => members.len() as u32,
            Op::Const(_) | Op::Param(_) => return 0,
            _ => 1,
        });
        self.weights[value] = weight;
        if weight > MAX_COPIED_WEIGHT {
            self.large.push(value);
        }
        weight
    }

    /// Builds instructions for the operands of `user` that are expressions.
    fn compute_operands(&self, builder: &mut Builder<'_>, user: Value) {
        rebuild_operands(builder, user, |builder, operand| self.operand(builder, operand));
    }

    fn operand(&self, builder: &mut Builder<'_>, value: Value) -> Value {
        if self.weights[value] == 0 { value } else { self.compute(builder, value) }
    }

    /// Builds `expression`. Its large parts are instructions already, which bounds the recursion.
    fn compute(&self, builder: &mut Builder<'_>, expression: Value) -> Value {
        let node = builder.body[expression];
        if let Op::Const(Constant::Aggregate(members)) = node.op {
            let members = builder.body[members].to_vec();
            return self.assemble(builder, node.ty, members);
        }
        if self.weights[expression] <= MAX_COPIED_WEIGHT
            && let Ok(Sum { plus: None, minus: None, addend }) = image::evaluate(builder.body, expression)
        {
            return builder.bits(node.ty, addend as u64);
        }
        let copy = builder.body.add(node);
        self.compute_operands(builder, copy);
        builder.place(copy);
        copy
    }

    /// Builds a constant of the members that are plain, and inserts the others into it.
    fn assemble(&self, builder: &mut Builder<'_>, ty: Type, mut members: Vec<Value>) -> Value {
        let mut computed = Vec::new();
        for (index, member) in (0u32..).zip(&mut members) {
            let value = self.operand(builder, *member);
            let is_plain = matches!(builder.body[value].op, Op::Const(_));
            *member = if is_plain { value } else { builder.poison(builder.ty(value)) };
            computed.extend((!is_plain).then_some((index, value)));
        }
        let members = builder.body.list(members);
        let plain = builder.constant(Constant::Aggregate(members), ty);
        computed.into_iter().fold(plain, |whole, (index, member)| match ty {
            Type::Vector(_) => with_lane(builder, whole, index, member),
            _ => builder.insert_value(whole, member, &[index]),
        })
    }
}
