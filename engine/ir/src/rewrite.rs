//! The walk that lowerings share: each instruction is kept, or replaced by whatever the pass builds in its place.

use cranelift_entity::EntityRef;

use crate::{Block, Body, Builder, Result, Types, Value, cfg};

/// What becomes of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rewritten {
    /// It stays, after anything that the pass built.
    Keep,
    /// It goes, and its uses get this value, which has the same type.
    Replace(Value),
    /// It goes: it has no uses, the pass sees to them, or the pass has [placed](Builder::place) it itself.
    Remove,
}

/// Calls `lower` on each reachable instruction, definitions before their uses (except in phis), with a builder at
/// that instruction's place. What `lower` builds is not visited. Unreachable blocks are emptied.
///
/// `lower` may branch to new blocks, and the walk goes on in the block where it leaves the builder. Phis in the old
/// blocks, also those that `lower` adds there, go on naming the old predecessors and are corrected at the end; phis in
/// new blocks name their real predecessors. Two phis must not share a list. A new block whose
/// [heat](Body::heat) `lower` does not set gets that of the block it was made for.
///
/// What `lower` builds counts towards [`Limit::Expansion`](crate::Limit::Expansion), and past that the walk fails.
pub fn rewrite(
    body: &mut Body,
    types: &Types,
    mut lower: impl FnMut(&mut Builder<'_>, Value) -> Result<Rewritten>,
) -> Result<()> {
    let order = cfg::keep_reachable(body);
    let mut exits: Vec<Block> = body.blocks().collect();
    let mut charged = body.size();
    let mut builder = Builder::new(body, types);
    let mut instructions = Vec::new();
    for &block in &order {
        instructions.append(&mut builder.body[block]);
        builder.switch_to(block);
        let first_new = builder.body.blocks().len();
        for value in instructions.drain(..) {
            builder.body.resolve_operands(value);
            builder.line = builder.body[value].line;
            match lower(&mut builder, value)? {
                Rewritten::Keep => keep(&mut builder, block, value),
                Rewritten::Replace(replacement) => builder.body.replace(value, replacement),
                Rewritten::Remove => {}
            }
            if builder.body.nodes.len() != charged.values {
                builder.body.charge_since(charged, types.limits())?;
                charged = builder.body.size();
            }
        }
        for new in first_new..builder.body.blocks().len() {
            builder.body.inherit_heat(Block::new(new), block);
        }
        exits[block.index()] = builder.block.unwrap_or(block);
    }
    if body.blocks().len() > exits.len() {
        for &block in &order {
            cfg::edit_incoming(body, block, |from| Some(exits.get(from.index()).copied().unwrap_or(from)));
        }
    }
    body.place_temporaries();
    body.resolve_aliases();
    Ok(())
}

#[inline]
fn keep(builder: &mut Builder<'_>, home: Block, value: Value) {
    // A static alloca would turn dynamic if it went along when a lowering splits the entry block.
    let displaced = home == Block::ENTRY && builder.block != Some(home);
    if displaced && matches!(builder.body[value].op, crate::Op::Alloca { count: None, .. }) {
        builder.body.temporaries.push(value);
    } else {
        builder.place(value);
    }
}
