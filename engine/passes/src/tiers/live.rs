//! What a running loop hands to its continuation: its allocas, as one frame, and the values that are live at its header.

use cranelift_entity::{EntityRef, SecondaryMap};
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{Align, Block, Body, Flags, Function, Intrinsic, Op, Type, Types, Value};
use rustc_hash::FxHashMap;

use super::counters::Layout;
use crate::edit::params;

/// Liveness can be quadratic. A function that takes more steps than this for each value keeps its loops.
const STEPS_PER_VALUE: usize = 64;
/// Values in the buffer are aligned to this and no more.
pub(super) const WORD: Align = Align::covering(8);

pub(super) struct Handover {
    /// Each static alloca, with its offset in the frame.
    pub(super) allocas: Vec<(Value, u64)>,
    pub(super) frame_size: u64,
    pub(super) frame_align: Align,
    /// For each loop header that can be resumed: its phis and the other values that are live there, but no allocas.
    live: FxHashMap<Block, Vec<Value>>,
}

impl Handover {
    /// `None` if no loop of the function can be resumed.
    pub(super) fn of(function: &Function, layout: &Layout, types: &Types) -> Option<Self> {
        let body = &function.body;
        let is_resumable = |block: &Block| {
            layout.is_loop_header(*block)
                && !matches!(body[body[*block][body.phis(*block).len()]].op, Op::LandingPad { .. })
        };
        let live: FxHashMap<_, _> = layout
            .order
            .iter()
            .copied()
            .filter(is_resumable)
            .map(|header| (header, body.phis(header).to_vec()))
            .collect();
        if live.is_empty()
            || layout.order.iter().any(|&block| body[block].iter().any(|&it| needs_own_frame(body, block, it)))
        {
            return None;
        }
        let mut handover = Self { allocas: Vec::new(), frame_size: 0, frame_align: Align::ONE, live };
        for &value in &body[Block::ENTRY] {
            if let Op::Alloca { size, count: None, align } = body.op(value) {
                let offset = handover.frame_size.checked_next_multiple_of(align.bytes())?;
                handover.allocas.push((value, offset));
                handover.frame_size = offset.checked_add(size.max(1))?;
                handover.frame_align = handover.frame_align.max(align);
            }
        }
        handover.add_live_values(body, layout)?;
        handover.live.retain(|_, values| values.iter().all(|&value| body.ty(value).is_sized()));
        (handover.frame_size <= i32::MAX as u64 && handover.buffer_size(body, types) <= i32::MAX as u64)
            .then_some(handover)
    }

    /// Walks back from the uses of each value to its definition.
    fn add_live_values(&mut self, body: &Body, layout: &Layout) -> Option<()> {
        let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(body.values().len());
        params(body).for_each(|param| homes[param] = Some(Block::ENTRY));
        layout.order.iter().for_each(|&block| body[block].iter().for_each(|&value| homes[value] = Some(block)));
        self.allocas.iter().for_each(|&(alloca, _)| homes[alloca] = None);

        let mut uses: Vec<(Value, Block)> = Vec::new();
        let mut note =
            |value: Value, block| uses.extend(homes[value].filter(|&home| home != block).map(|_| (value, block)));
        for &block in &layout.order {
            for &user in &body[block] {
                match body.op(user) {
                    Op::Phi { values, blocks } => {
                        body[values].iter().zip(&body[blocks]).for_each(|(&v, &b)| note(v, b))
                    }
                    _ => body.for_each_operand(user, |operand| note(operand, block)),
                }
            }
        }
        uses.sort_unstable();

        let predecessors = Predecessors::new(body);
        let mut steps = STEPS_PER_VALUE * body.values().len();
        let (mut visited_for, mut pending) = (vec![None; body.blocks().len()], Vec::new());
        for (value, block) in uses {
            pending.push(block);
            while let Some(block) = pending.pop() {
                steps = steps.checked_sub(1)?;
                if homes[value] != Some(block) && visited_for[block.index()].replace(value) != Some(value) {
                    if layout.is_loop_header(block) {
                        self.live.entry(block).and_modify(|values| values.push(value));
                    }
                    pending.extend(&predecessors[block]);
                }
            }
        }
        Some(())
    }

    /// The values that go into the buffer at `header`, with their offsets. The frame's address is at offset 0.
    pub(super) fn buffer(&self, body: &Body, types: &Types, header: Block) -> Option<Vec<(Value, i64)>> {
        let mut end = WORD.bytes();
        let mut place = |&value: &Value| {
            let offset = end;
            end = end.saturating_add(room_for(body.ty(value), types));
            (value, offset as i64)
        };
        Some(self.live.get(&header)?.iter().map(&mut place).collect())
    }

    pub(super) fn buffer_size(&self, body: &Body, types: &Types) -> u64 {
        let room = |&value: &Value| room_for(body.ty(value), types);
        let sizes = self.live.values().map(|values| values.iter().map(room).fold(WORD.bytes(), u64::saturating_add));
        sizes.max().unwrap_or(0)
    }
}

fn room_for(ty: Type, types: &Types) -> u64 {
    types.store_size(ty).next_multiple_of(WORD.bytes())
}

/// Whether an instruction would mean something else in a function that this one calls.
fn needs_own_frame(body: &Body, block: Block, value: Value) -> bool {
    match body[value].op {
        Op::Intrinsic { id: Intrinsic::VaStart, .. } => block != Block::ENTRY,
        Op::Intrinsic { id: Intrinsic::FrameAddress, args } => {
            body[args].iter().any(|&level| body.bits(level) != Some(0))
        }
        Op::Intrinsic { id, .. } => {
            matches!(id, Intrinsic::ReturnAddress | Intrinsic::AddressOfReturnAddress | Intrinsic::EhDwarfCfa)
        }
        _ => body[value].flags.contains(Flags::MUST_TAIL),
    }
}

/// Whether an instruction is a lifetime marker, and then its pointer and whether it starts the lifetime.
pub(super) fn lifetime_marker(body: &Body, value: Value) -> Option<(Value, bool)> {
    let Op::Intrinsic { id: id @ (Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), args } = body.op(value) else {
        return None;
    };
    Some((*body[args].last()?, id == Intrinsic::LifetimeStart))
}
