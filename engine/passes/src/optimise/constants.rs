//! Sparse conditional constant propagation, after Wegman and Zadeck.
//!
//! It assumes that no block runs and that every value is constant until it sees otherwise. So it also finds the
//! constants that go round a loop, and those that only an untaken branch would spoil. The branches that it decides are
//! left for `clean-flow` to remove.

use cranelift_entity::{EntityRef, SecondaryMap};
use hotlink_ir::{Block, Body, Function, Op, Result, Value};

use super::evaluate::{Known, evaluate, is_undefined};
use super::graph;
use super::groups::Groups;
use crate::Context;
use crate::edit::retain;

/// What is known of a value. It only ever moves down this list.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Unseen,
    Undefined,
    Constant(Known),
    Varying,
}

/// Which edges of a block can be taken.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Exits {
    #[default]
    None,
    To(Block),
    All,
}

/// A use of a value, and the block in which it happens: for a phi, the predecessor.
type Use = (Value, Block);

struct Solver<'a> {
    body: &'a Body,
    context: &'a Context<'a>,
    levels: Vec<Level>,
    homes: Vec<Block>,
    users: &'a Groups<Use>,
    /// By predecessor, each phi with the value that it takes from there.
    phi_inputs: &'a Groups<(Value, Value)>,
    /// The blocks that can run, and whether they have been walked.
    reached: SecondaryMap<Block, Option<bool>>,
    exits: SecondaryMap<Block, Exits>,
    new_blocks: Vec<Block>,
    changed: Vec<Value>,
}

pub(super) fn run(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let levels = solve(body, context);
    for block in body.blocks() {
        retain(body, block, |body, value| {
            let Level::Constant(known) = levels[value.index()] else { return true };
            let constant = known.to_value(body, body.ty(value));
            body.replace(value, constant);
            false
        });
    }
    body.resolve_aliases();
    Ok(())
}

fn solve(body: &Body, context: &Context<'_>) -> Vec<Level> {
    let first_level = |value| match Known::of(body, value) {
        Some(known) => Level::Constant(known),
        None if is_undefined(body, value) => Level::Undefined,
        None => Level::Varying,
    };
    let mut levels: Vec<_> = body.values().map(first_level).collect();
    let mut homes = vec![Block::ENTRY; levels.len()];
    let (mut users, mut phi_inputs) = (Groups::new(levels.len()), Groups::new(body.blocks().len()));
    for block in body.blocks() {
        for &user in &body[block] {
            (levels[user.index()], homes[user.index()]) = (Level::Unseen, block);
            let Op::Phi { values, blocks } = body.op(user) else {
                body.for_each_operand(user, |operand| users.add(operand, (user, block)));
                continue;
            };
            for (&value, &from) in body[values].iter().zip(&body[blocks]) {
                users.add(value, (user, from));
                phi_inputs.add(from, (user, value));
            }
        }
    }
    let (reached, exits, new_blocks, changed) = Default::default();
    let (users, phi_inputs) = (&users, &phi_inputs);
    let mut solver = Solver { body, context, levels, homes, users, phi_inputs, reached, exits, new_blocks, changed };
    solver.run();
    solver.levels
}

impl Solver<'_> {
    fn run(&mut self) {
        let (body, users) = (self.body, self.users);
        self.reach(Block::ENTRY);
        while let Some(block) = self.new_blocks.pop() {
            body[block][body.phis(block).len()..].iter().for_each(|&value| self.visit(value, block));
            self.reached[block] = Some(true);
            while let Some(value) = self.changed.pop() {
                for (user, block) in users.get(value) {
                    match body[user].op {
                        Op::Phi { .. } => self.feed(user, value, block),
                        _ if self.reached[block] == Some(true) => self.visit(user, block),
                        _ => {}
                    }
                }
            }
        }
    }

    fn reach(&mut self, block: Block) {
        if self.reached[block].is_none() {
            self.reached[block] = Some(false);
            self.new_blocks.push(block);
        }
    }

    fn visit(&mut self, value: Value, block: Block) {
        if self.body[value].op.is_terminator() {
            self.lower(value, Level::Varying);
            self.leave(block);
        } else if self.levels[value.index()] != Level::Varying {
            // Blocks are walked after those that dominate them, so no operand is unseen.
            let known = evaluate(self.body, self.context, value, |operand| match self.levels[operand.index()] {
                Level::Constant(known) => Some(known),
                _ => None,
            });
            // The users of a member are not told when the operands of its aggregate change.
            let is_member = matches!(self.body[value].op, Op::ExtractValue { .. });
            self.lower(value, known.filter(|_| !is_member).map_or(Level::Varying, Level::Constant));
        }
    }

    fn leave(&mut self, block: Block) {
        let (body, branch) = (self.body, graph::exit(self.body, block));
        let exits = match graph::selector(branch).map(|selector| self.levels[selector.index()]) {
            _ if self.exits[block] == Exits::All => return,
            Some(Level::Constant(Known::Bits(bits))) => {
                graph::destination(body, branch, bits).map_or(Exits::All, Exits::To)
            }
            _ => Exits::All,
        };
        if std::mem::replace(&mut self.exits[block], exits) == exits {
            return;
        }
        match exits {
            Exits::To(target) => self.reach(target),
            _ => body.for_each_successor(block, |target| self.reach(target)),
        }
        self.phi_inputs.get(block).for_each(|(phi, value)| self.feed(phi, value, block));
    }

    /// Gives `phi` its `value` from the block `from`, if that edge can be taken.
    fn feed(&mut self, phi: Value, value: Value, from: Block) {
        if self.exits[from] == Exits::All || self.exits[from] == Exits::To(self.homes[phi.index()]) {
            self.lower(phi, self.levels[value.index()]);
        }
    }

    fn lower(&mut self, value: Value, level: Level) {
        let old = self.levels[value.index()];
        let new = match (old, level) {
            (Level::Unseen, other) | (other, Level::Unseen) => other,
            (Level::Undefined, other) | (other, Level::Undefined) => other,
            _ if old == level => old,
            _ => Level::Varying,
        };
        if new != old {
            self.levels[value.index()] = new;
            self.changed.push(value);
        }
    }
}
