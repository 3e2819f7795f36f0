//! Takes out the loads and stores of local variables that need no phi.
//!
//! A front end keeps every parameter and temporary in an alloca, and their accesses are a third of its instructions.
//! Building phis would cost the first tier more than it saves, but most variables do without: they are only written in
//! the entry block, or only read in a block that has just written them.

use cranelift_entity::EntityRef;
use hotlink_ir::{Block, Body, Constant, Flags, Function, Needs, Op, Result, Type, Value};

use crate::Context;
use crate::edit::{lifetime_marker, retain};

/// A static alloca that is only ever loaded and stored whole, as one type.
#[derive(Clone, Copy, Default)]
struct Local {
    ty: Option<Type>,
    is_written_after_entry: bool,
    /// Whether a block reads it without having written it.
    is_read_from_before: bool,
    /// What it was last seen to hold, and where.
    latest: Option<(Block, Value)>,
}

impl Local {
    fn needs_memory(&self) -> bool {
        self.is_written_after_entry && self.is_read_from_before
    }

    fn held_in(&self, block: Block) -> Option<Value> {
        self.latest.filter(|&(seen, _)| seen == block || !self.is_written_after_entry).map(|(_, value)| value)
    }
}

/// By value, up to the last alloca.
struct Locals(Vec<Option<Local>>);

impl Locals {
    fn get(&mut self, address: Value) -> Option<&mut Local> {
        self.0.get_mut(address.index())?.as_mut()
    }

    fn give_up(&mut self, address: Value) {
        self.0.get_mut(address.index()).into_iter().for_each(|local| *local = None);
    }

    fn access(&mut self, address: Value, ty: Type) -> Option<&mut Local> {
        let is_scalar = matches!(ty, Type::Ptr | Type::Int(..=64) | Type::Float(_));
        if *self.get(address)?.ty.get_or_insert(ty) != ty || !is_scalar {
            self.give_up(address);
        }
        self.get(address)
    }
}

pub(super) fn forward(function: &mut Function, _: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    // A debugger may change a variable, and after `longjmp` or a suspension it is memory that counts.
    let leaves_midway = Needs::RETURNS_TWICE | Needs::BUILTIN_SETJMP | Needs::COROUTINES;
    let is_debugged = body.debug.as_ref().is_some_and(|debug| !debug.is_optimised || !debug.bindings.is_empty());
    if is_debugged || body.needs.intersects(leaves_midway) {
        return Ok(());
    }
    let Some(mut locals) = survey(body) else { return Ok(()) };
    for block in body.blocks() {
        retain(body, block, |body, instruction| stays(body, &mut locals, block, instruction));
    }
    body.resolve_aliases();
    Ok(())
}

/// `None` if the function has no such variable.
fn survey(body: &Body) -> Option<Locals> {
    let is_small_alloca = |value: &&Value| matches!(body[**value].op, Op::Alloca { size: ..=16, count: None, .. });
    let allocas = || body[Block::ENTRY].iter().filter(is_small_alloca);
    let mut locals = Locals(vec![None; allocas().max()?.index() + 1]);
    allocas().for_each(|alloca| locals.0[alloca.index()] = Some(Local::default()));
    for block in body.blocks() {
        for &instruction in &body[block] {
            let node = &body[instruction];
            let is_plain = !node.flags.contains(Flags::VOLATILE);
            match node.op {
                Op::Load { address, ordering: None, .. } if is_plain => {
                    if let Some(local) = locals.access(address, node.ty) {
                        local.is_read_from_before |= local.latest.is_none_or(|(seen, _)| seen != block);
                    }
                }
                Op::Store { address, value, ordering: None, .. } if is_plain => {
                    locals.give_up(value);
                    if let Some(local) = locals.access(address, body.ty(value)) {
                        local.is_written_after_entry |= block != Block::ENTRY;
                        local.latest = Some((block, value));
                    }
                }
                _ if lifetime_marker(body, instruction).is_some() => {}
                _ => body.for_each_operand(instruction, |operand| locals.give_up(operand)),
            }
        }
    }
    locals.0.iter_mut().flatten().for_each(|local| local.latest = None);
    locals.0.iter().any(Option::is_some).then_some(locals)
}

fn stays(body: &mut Body, locals: &mut Locals, block: Block, instruction: Value) -> bool {
    let address = match body[instruction].op {
        Op::Load { address, .. } => {
            let Some(local) = locals.get(address) else { return true };
            // Only code that never runs can store a value before it loads it.
            let held =
                local.held_in(block).map(|held| body.resolve_and_shorten(held)).filter(|&held| held != instruction);
            if held.is_none() && local.needs_memory() {
                local.latest = Some((block, instruction));
                return true;
            }
            let held = held.unwrap_or_else(|| body.add_leaf(Op::Const(Constant::Undef), body.ty(instruction)));
            body.replace(instruction, held);
            return false;
        }
        Op::Store { address, value, .. } => {
            locals.get(address).into_iter().for_each(|local| local.latest = Some((block, value)));
            address
        }
        Op::Alloca { .. } => instruction,
        _ => match lifetime_marker(body, instruction) {
            Some((address, _)) => address,
            None => return true,
        },
    };
    locals.get(address).is_none_or(|local| local.needs_memory())
}
