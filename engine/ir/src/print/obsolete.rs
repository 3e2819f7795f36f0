//! Finds the constant expressions that older versions of LLVM wrote and LLVM 22 refuses, such as `select` and `zext`.
//!
//! A function can compute them instead. There is no such way out inside an aggregate or an initialiser.

use cranelift_entity::SecondaryMap;

use crate::verify::MAX_CONSTANT_DEPTH;
use crate::{BinaryOp, Body, CastOp, Needs, Op, Value};

/// The expressions among the operands of `instructions` that are obsolete or hold one that is, operands first.
pub(super) fn expressions(body: &Body, instructions: impl Iterator<Item = Value> + Clone) -> Vec<Value> {
    let mut search = Search { body, must_move: SecondaryMap::new(), found: Vec::new() };
    if body.needs.contains(Needs::CONSTANT_EXPRESSIONS) {
        instructions.clone().for_each(|instruction| search.must_move[instruction] = Some(false));
        instructions.for_each(|instruction| body.for_each_operand(instruction, |operand| _ = search.visit(operand, 0)));
    }
    search.found
}

struct Search<'a> {
    body: &'a Body,
    must_move: SecondaryMap<Value, Option<bool>>,
    found: Vec<Value>,
}

impl Search<'_> {
    fn visit(&mut self, value: Value, depth: u32) -> bool {
        if let Some(known) = self.must_move[value] {
            return known;
        }
        let mut must_move = match self.body.op(value) {
            Op::Param(_) | Op::Const(_) | Op::Pending | Op::Alias(_) => return false,
            _ if depth > MAX_CONSTANT_DEPTH => return false,
            op => !is_current(op),
        };
        self.must_move[value] = Some(false);
        self.body.for_each_operand(value, |operand| must_move |= self.visit(operand, depth + 1));
        self.must_move[value] = Some(must_move);
        self.found.extend(must_move.then_some(value));
        must_move
    }
}

fn is_current(op: Op) -> bool {
    matches!(
        op,
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor, ..)
            | Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::Bitcast, _)
            | Op::Offset { .. }
            | Op::Index { .. }
            | Op::ExtractElement { .. }
            | Op::InsertElement { .. }
            | Op::Shuffle { .. }
    )
}
