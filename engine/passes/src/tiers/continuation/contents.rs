//! Where a small alloca holds bytes that will still be read. Front ends leave out many lifetime markers, and an exit that
//! copied a dead variable would keep it alive all round its loop.

use cranelift_entity::SecondaryMap;
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{Block, Body, Intrinsic, Op, Types, Value, cfg};
use rustc_hash::FxHashMap;

use crate::edit::lifetime_marker;

/// One bit for each byte of an alloca.
type Bytes = u128;

/// What one block does to one alloca.
#[derive(Clone, Copy, Default)]
struct Effect {
    /// What it reads before it writes it.
    reads: Bytes,
    overwrites: Bytes,
}

#[derive(Default)]
struct Accesses {
    blocks: FxHashMap<Block, Effect>,
    /// What is written anywhere. The rest is padding.
    written: Bytes,
    /// Whether its address is put to any other use than an access at a known offset, or it is too large.
    is_opaque: bool,
}

/// For each of `allocas`, the blocks at whose start it may hold something that is read later; `None` if that is unknown.
pub(super) fn needed_at(
    body: &Body,
    types: &Types,
    allocas: &[(Value, u64)],
    mut steps: usize,
) -> Vec<Option<FxHashMap<Block, Bytes>>> {
    let predecessors = Predecessors::new(body);
    let needed = |accesses: Accesses| {
        let mut needed = FxHashMap::<Block, Bytes>::default();
        let mut pending: Vec<_> =
            accesses.blocks.iter().map(|(&block, it)| (block, it.reads & accesses.written)).collect();
        while let Some((block, bytes)) = pending.pop().filter(|_| !accesses.is_opaque) {
            steps = steps.checked_sub(1)?;
            let new = bytes & !needed.get(&block).unwrap_or(&0);
            if new != 0 {
                *needed.entry(block).or_default() |= new;
                let before = |&from: &Block| (from, new & !accesses.blocks.get(&from).map_or(0, |it| it.overwrites));
                pending.extend(predecessors[block].iter().map(before));
            }
        }
        (!accesses.is_opaque).then_some(needed)
    };
    survey(body, types, allocas).into_iter().map(needed).collect()
}

fn survey(body: &Body, types: &Types, allocas: &[(Value, u64)]) -> Vec<Accesses> {
    let mut all: Vec<Accesses> = allocas.iter().map(|_| Accesses::default()).collect();
    let mut places = SecondaryMap::<Value, Option<(usize, i64)>>::with_capacity(body.values().len());
    allocas.iter().enumerate().for_each(|(index, &(alloca, _))| places[alloca] = Some((index, 0)));
    for block in cfg::reverse_postorder(body) {
        for &user in &body[block] {
            if let Op::Offset { base, bytes } = body.op(user) {
                places[user] = places[base].map(|(index, offset)| (index, offset.saturating_add(bytes)));
                continue;
            }
            let (read, written, size) = access(body, types, user);
            for (pointer, is_write) in [(read, false), (written, true)] {
                if let Some((index, offset)) = pointer.and_then(|pointer| places[pointer]) {
                    all[index].note(block, size.and_then(|size| span(offset, size)), is_write);
                }
            }
            let stored = if let Op::Store { value, .. } = body.op(user) { Some(value) } else { None };
            body.for_each_operand(user, |operand| {
                let is_accessed = [read, written].contains(&Some(operand)) && stored != Some(operand);
                if let Some((index, _)) = places[operand] {
                    all[index].is_opaque |= !is_accessed && lifetime_marker(body, user).is_none();
                }
            });
        }
    }
    all
}

/// The address that `user` reads, the one that it writes, and how many bytes.
fn access(body: &Body, types: &Types, user: Value) -> (Option<Value>, Option<Value>, Option<u64>) {
    match body.op(user) {
        Op::Load { address, .. } => (Some(address), None, Some(types.store_size(body.ty(user)))),
        Op::Store { address, value, .. } => (None, Some(address), Some(types.store_size(body.ty(value)))),
        Op::Intrinsic { id: id @ (Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset), args } => {
            let args = &body[args];
            ((id != Intrinsic::Memset).then_some(args[1]), Some(args[0]), body.bits(args[2]))
        }
        _ => (None, None, None),
    }
}

fn span(offset: i64, size: u64) -> Option<Bytes> {
    let (start, size) = (u32::try_from(offset).ok()?, u32::try_from(size).ok()?);
    let spare = Bytes::BITS.checked_sub(start)?.checked_sub(size)?;
    Some(Bytes::MAX.checked_shr(start + spare)? << start)
}

impl Accesses {
    fn note(&mut self, block: Block, bytes: Option<Bytes>, is_write: bool) {
        let effect = self.blocks.entry(block).or_default();
        match bytes {
            None => self.is_opaque = true,
            Some(bytes) if is_write => {
                (effect.overwrites, self.written) = (effect.overwrites | bytes, self.written | bytes)
            }
            Some(bytes) => effect.reads |= bytes & !effect.overwrites,
        }
    }
}
