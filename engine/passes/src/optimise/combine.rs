//! Peepholes: rules that replace one instruction, given its operands, by something no more costly.
//!
//! They undo the detours that front ends and `split-allocas` take, so that the other passes see constants, equal
//! addresses and plain conditions. Strength reduction and the like are left to Cranelift.

mod arithmetic;
mod bits;
mod casts;
mod comparisons;
mod library;
mod memory;

use hotlink_ir::{
    BinaryOp, Body, Builder, CastOp, Constant, Flags, Function, FunctionFlags, Intrinsic, List, Node, Op, Result,
    Rewritten, Type, Value, rewrite,
};

use super::evaluate::{Known, evaluate, is_undefined, same};
use crate::Context;

/// How many rules may apply to one instruction and to those that are built for it.
const MAX_STEPS: u32 = 24;

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let builtins = !function.attributes.flags.contains(FunctionFlags::NO_BUILTINS);
    rewrite(&mut function.body, context.types, |builder, value| {
        Ok(Combiner { builder, context, builtins, steps: MAX_STEPS }.combine(value))
    })
}

/// What a rule makes of an instruction.
enum Simpler {
    /// A value that exists.
    Value(Value),
    /// Another operation of the same type, without flags.
    Op(Op),
    /// Nothing: it has no result, and need not run.
    Nothing,
}

struct Combiner<'a, 'b> {
    builder: &'a mut Builder<'b>,
    context: &'a Context<'a>,
    /// Whether calls of the C library mean what the standard says.
    builtins: bool,
    steps: u32,
}

impl Combiner<'_, '_> {
    fn combine(&mut self, value: Value) -> Rewritten {
        while let Some(left) = self.steps.checked_sub(1) {
            self.steps = left;
            match self.rule(value) {
                None => break,
                Some(Simpler::Nothing) => return Rewritten::Remove,
                Some(Simpler::Value(replacement)) => return Rewritten::Replace(replacement),
                Some(Simpler::Op(op)) => {
                    self.builder.body[value].flags = Flags::empty();
                    self.builder.body.set_op(value, op);
                }
            }
        }
        Rewritten::Keep
    }

    fn rule(&mut self, value: Value) -> Option<Simpler> {
        let (body, Node { op, ty, flags, .. }) = (self.body(), self.body()[value]);
        if let Some(known) = evaluate(body, self.context, value, |operand| Known::of(body, operand)) {
            return Some(Simpler::Value(known.to_value(self.builder.body, ty)));
        }
        match op {
            Op::Binary(op, a, b) => self.binary(op, a, b, flags),
            Op::Cast(op, from) => self.cast(op, from, ty),
            Op::ICmp(predicate, a, b) => self.compare(predicate, a, b),
            Op::Select { condition, then, otherwise } => self.select(condition, then, otherwise),
            Op::Phi { values, .. } => self.phi(value, values),
            Op::Freeze(operand) if is_undefined(body, operand) => Some(Simpler::Value(self.builder.zero(ty))),
            Op::Offset { base, bytes } => self.offset(base, bytes),
            Op::Index { base, index, stride } if ty == Type::Ptr => self.index(base, index, stride),
            Op::Alloca { .. } => self.alloca(op),
            Op::Load { .. } | Op::Store { .. } => self.access(value),
            Op::Intrinsic { id, args } => self.intrinsic(value, id, args),
            Op::Call(call) if self.builtins && !flags.intersects(Flags::NO_BUILTIN | Flags::MUST_TAIL) => {
                self.library_call(call, ty)
            }
            Op::CondBr { condition, then, otherwise } => {
                let condition = self.negated(condition)?;
                let hints = Flags::LIKELY | Flags::UNLIKELY;
                let branch = &mut self.builder.body[value];
                branch.op = Op::CondBr { condition, then: otherwise, otherwise: then };
                branch.flags ^= if flags.intersects(hints) { hints } else { Flags::empty() };
                None
            }
            _ => None,
        }
    }

    fn body(&self) -> &Body {
        self.builder.body
    }

    fn op(&self, value: Value) -> Op {
        self.builder.body.op(value)
    }

    fn ty(&self, value: Value) -> Type {
        self.builder.ty(value)
    }

    fn bits(&self, value: Value) -> Option<u64> {
        self.builder.body.bits(value)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Option<Simpler> {
        Some(Simpler::Value(self.builder.bits(ty, bits)))
    }

    /// Builds an instruction that has a result, in its simplest form.
    fn build(&mut self, op: Op, ty: Type) -> Value {
        let value = self.builder.body.add(Node { op, ty, flags: Flags::empty(), line: self.builder.line });
        if let Rewritten::Replace(replacement) = self.combine(value) {
            return replacement;
        }
        self.builder.place(value);
        value
    }

    /// `a op constant`
    fn with_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Option<Simpler> {
        Some(Simpler::Op(Op::Binary(op, a, self.builder.bits(self.ty(a), bits))))
    }

    /// The operand and the constant, if `value` is `operand op constant`.
    fn as_binary(&self, op: BinaryOp, value: Value) -> Option<(Value, u64)> {
        match self.op(value) {
            Op::Binary(own, a, b) if own == op => Some((a, self.bits(b)?)),
            _ => None,
        }
    }

    /// The condition that `value` is the negation of.
    fn negated(&self, value: Value) -> Option<Value> {
        self.as_binary(BinaryOp::Xor, value).filter(|&(_, bit)| bit == 1).map(|(condition, _)| condition)
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<Simpler> {
        let (body, ty) = (self.body(), self.ty(then));
        if let Some(bit) = self.bits(condition) {
            return Some(Simpler::Value(if bit == 0 { otherwise } else { then }));
        }
        if same(body, then, otherwise) || is_undefined(body, otherwise) {
            return Some(Simpler::Value(then));
        }
        if is_undefined(body, then) {
            return Some(Simpler::Value(otherwise));
        }
        if let Some(condition) = self.negated(condition) {
            return Some(Simpler::Op(Op::Select { condition, then: otherwise, otherwise: then }));
        }
        let flag = match (ty, self.bits(then)?, self.bits(otherwise)?) {
            (Type::Int(_), 1, 0) => condition,
            (Type::Int(_), 0, 1) => self.not(condition),
            _ => return None,
        };
        Some(if ty == Type::I1 { Simpler::Value(flag) } else { Simpler::Op(Op::Cast(CastOp::ZExt, flag)) })
    }

    fn not(&mut self, condition: Value) -> Value {
        let one = self.builder.bits(Type::I1, 1);
        self.build(Op::Binary(BinaryOp::Xor, condition, one), Type::I1)
    }

    /// A phi that has only one value to take. `undef` can be taken for a value that is available everywhere.
    fn phi(&mut self, phi: Value, values: List<Value>) -> Option<Simpler> {
        let body = self.body();
        let inputs = || body[values].iter().copied().filter(|&input| input != phi);
        let Some(only) = inputs().find(|&input| !is_undefined(body, input)) else {
            return Some(Simpler::Value(self.builder.constant(Constant::Undef, self.ty(phi))));
        };
        let is_everywhere = matches!(body[only].op, Op::Const(_) | Op::Param(_));
        let agrees = |input| same(body, input, only) || (is_everywhere && is_undefined(body, input));
        inputs().all(agrees).then_some(Simpler::Value(only))
    }

    fn intrinsic(&mut self, value: Value, id: Intrinsic, args: List<Value>) -> Option<Simpler> {
        use Intrinsic::*;
        match id {
            Assume | DoNothing => Some(Simpler::Nothing),
            Expect | ExpectWithProbability | SsaCopy | LaunderInvariantGroup | StripInvariantGroup => {
                Some(Simpler::Value(*self.body()[args].first()?))
            }
            _ => self.transfer(value),
        }
    }
}
