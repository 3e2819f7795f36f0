//! Keeps in values and phis each `alloca` that is only loaded and stored, whole and as one type.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, Constant, Function, Intrinsic, Op, Result, Type, Types, Value, cfg};
use smallvec::SmallVec;

use super::effects::is_plain_access;
use super::ssa::Renamer;
use crate::Context;
use crate::edit::{instructions, retain};

#[derive(Default)]
struct Variable {
    size: u64,
    ty: Option<Type>,
    stays_in_memory: bool,
    undefined: Option<Value>,
    /// The last value that each block gives it.
    assignments: SmallVec<[(Block, Value); 2]>,
    /// The loads that come before any store in their blocks.
    reads: SmallVec<[(Block, Value); 2]>,
}

struct Variables {
    list: Vec<Variable>,
    /// By `alloca`.
    numbers: SecondaryMap<Value, Option<u32>>,
}

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let mut variables = Variables::new(body);
    if variables.list.is_empty() {
        return Ok(());
    }
    let order = cfg::keep_reachable(body);
    instructions(body).for_each(|value| variables.judge(body, context.types, value));
    if variables.list.iter().all(|variable| variable.stays_in_memory) {
        return Ok(());
    }
    order.iter().for_each(|&block| variables.forward_within(body, block));
    variables.forward_between_blocks(body);
    for &block in &order {
        retain(body, block, |body, value| {
            !matches!(body[value].op, Op::Alias(_)) && variables.promoted(subject(body, value)).is_none()
        });
    }
    body.resolve_aliases();
    Ok(())
}

/// The address that an instruction is about; for an `alloca`, itself.
fn subject(body: &Body, value: Value) -> Value {
    match body.op(value) {
        Op::Load { address, .. } | Op::Store { address, .. } => address,
        Op::Intrinsic { id: Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, args } => body[args][0],
        _ => value,
    }
}

impl Variables {
    fn new(body: &Body) -> Self {
        let (mut list, mut numbers) = (Vec::new(), SecondaryMap::new());
        for &value in &body[Block::ENTRY] {
            if let Op::Alloca { size, count: None, .. } = body.op(value) {
                numbers[value] = Some(list.len() as u32);
                list.push(Variable { size, ..Variable::default() });
            }
        }
        Self { list, numbers }
    }

    /// The variable at `address`, unless it stays in memory.
    fn promoted(&mut self, address: Value) -> Option<&mut Variable> {
        let number = *self.numbers.get(address)?;
        Some(&mut self.list[number? as usize]).filter(|variable| !variable.stays_in_memory)
    }

    fn pin(&mut self, address: Value) {
        if let Some(variable) = self.promoted(address) {
            variable.stays_in_memory = true;
        }
    }

    /// Pins the variables that `user` does more with than load and store.
    fn judge(&mut self, body: &Body, types: &Types, user: Value) {
        let (address, ty) = match body.op(user) {
            Op::Load { address, .. } if is_plain_access(body, user) => (address, body.ty(user)),
            Op::Store { address, value, .. } if is_plain_access(body, user) => {
                self.pin(value);
                (address, body.ty(value))
            }
            Op::Intrinsic { id: Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, .. } => return,
            _ => return body.for_each_operand(user, |operand| self.pin(operand)),
        };
        if let Some(variable) = self.promoted(address) {
            variable.stays_in_memory = *variable.ty.get_or_insert(ty) != ty
                || matches!(ty, Type::Aggregate(_))
                || types.store_size(ty) > variable.size;
        }
    }

    /// Replaces the loads that follow a store in `block`, and notes the other accesses.
    fn forward_within(&mut self, body: &mut Body, block: Block) {
        for position in 0..body[block].len() {
            let value = body[block][position];
            let Some(variable) = self.promoted(subject(body, value)) else { continue };
            let here = |list: &[(Block, Value)]| list.last().filter(|last| last.0 == block).map(|last| last.1);
            let assigned = match body.op(value) {
                Op::Store { value, .. } => value,
                // What the variable held is dead, so it need not be carried round a loop.
                Op::Intrinsic { id: Intrinsic::LifetimeStart, .. } => variable.undefined(body),
                Op::Load { .. } => {
                    match here(&variable.assignments).or(here(&variable.reads)) {
                        Some(known) => body.replace(value, known),
                        None => variable.reads.push((block, value)),
                    }
                    continue;
                }
                _ => continue,
            };
            if here(&variable.assignments).is_some() {
                variable.assignments.pop();
            }
            variable.assignments.push((block, assigned));
        }
    }

    fn forward_between_blocks(&mut self, body: &mut Body) {
        let mut renamer = None;
        for variable in self.list.iter_mut().filter(|variable| !variable.reads.is_empty()) {
            let undefined = variable.undefined(body);
            let renamed = (renamer.get_or_insert_with(|| Renamer::new(body)).as_mut())
                .and_then(|renamer| renamer.rename(body, &variable.assignments, &variable.reads, undefined));
            variable.stays_in_memory = renamed.is_none();
        }
        if let Some(Some(renamer)) = renamer {
            renamer.finish(body);
        }
    }
}

impl Variable {
    fn undefined(&mut self, body: &mut Body) -> Value {
        let ty = self.ty.unwrap_or(Type::I8);
        *self.undefined.get_or_insert_with(|| body.add_leaf(Op::Const(Constant::Undef), ty))
    }
}
