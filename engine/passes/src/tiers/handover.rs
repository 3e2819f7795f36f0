//! What a running loop hands to its continuation: its allocas, as one frame, and the values that are live at its header.

use cranelift_entity::{EntityRef, SecondaryMap};
use hotlink_ir::dominators::Predecessors;
use hotlink_ir::{
    Align, Block, Body, Builder, Flags, Function, Intrinsic, Op, Param, Signature, SignatureId, Type, Types, Value,
};

use super::counters::Layout;

use crate::edit::{landing_pad, params};

/// Liveness can be quadratic. A function that takes more steps than this for each value keeps its loops.
const STEPS_PER_VALUE: usize = 64;
/// Offsets in a frame have 32 bits.
const MAX_SIZE: u64 = i32::MAX as u64;
/// Values in the buffer are aligned to this and no more.
pub(super) const WORD: Align = Align::covering(8);

/// The buffer that is handed over starts with the frame's address. Then come the values that several loops need, each
/// stored where it is defined so that it is stored only once, and then those of the loop that is being left.
pub(super) struct Handover {
    /// Each static alloca, with its offset in the frame.
    pub(super) allocas: Vec<(Value, u64)>,
    pub(super) frame_size: u64,
    pub(super) frame_align: Align,
    pub(super) buffer_size: u64,
    /// For each loop header that can be resumed: its phis and the other values that are live there, but no allocas.
    live: SecondaryMap<Block, Option<Vec<Value>>>,
    /// The offset of each value that is stored where it is defined, and 0 for the others.
    shared: SecondaryMap<Value, u32>,
    shared_end: u64,
}

impl Handover {
    /// `None` if no loop of the function can be resumed.
    pub(super) fn of(function: &Function, layout: &Layout, types: &Types) -> Option<Self> {
        let body = &function.body;
        let is_pad = |block: Block| landing_pad(body, block).is_some();
        let headers: Vec<Block> =
            layout.order.iter().copied().filter(|&block| layout.is_loop_header(block) && !is_pad(block)).collect();
        // Such a call leaves the counting frame behind, but only until the whole function is optimised.
        let keeps_type = function.signature == continuation_signature(types, types[function.signature].result);
        let hinders_tail_call = |value: Value| body[value].flags.contains(Flags::MUST_TAIL) && !keeps_type;
        let is_tied = |&block: &Block| {
            body[block].iter().any(|&value| needs_own_frame(body, block, value) || hinders_tail_call(value))
        };
        if headers.is_empty() || layout.order.iter().any(is_tied) {
            return None;
        }
        let (allocas, live, shared) = Default::default();
        let mut handover =
            Self { allocas, frame_size: 0, frame_align: Align::ONE, buffer_size: 0, live, shared, shared_end: 0 };
        headers.iter().for_each(|&header| handover.live[header] = Some(body.phis(header).to_vec()));
        handover.lay_out_frame(body)?;
        handover.add_live_values(body, layout)?;
        handover.lay_out_buffer(body, types, &headers)?;
        Some(handover)
    }

    fn lay_out_frame(&mut self, body: &Body) -> Option<()> {
        for &value in &body[Block::ENTRY] {
            if let Op::Alloca { size, count: None, align } = body.op(value) {
                let offset = self.frame_size.next_multiple_of(align.bytes());
                self.allocas.push((value, offset));
                self.frame_size = offset.checked_add(size.max(1)).filter(|&size| size <= MAX_SIZE)?;
                self.frame_align = self.frame_align.max(align);
            }
        }
        Some(())
    }

    fn lay_out_buffer(&mut self, body: &Body, types: &Types, headers: &[Block]) -> Option<()> {
        let grow =
            |end: u64, value: Value| end.checked_add(room_for(body.ty(value), types)).filter(|&end| end <= MAX_SIZE);
        let mut is_needed = vec![false; body.values().len()];
        self.shared_end = WORD.bytes();
        for &header in headers {
            self.live[header].take_if(|values| values.iter().any(|&value| !body.ty(value).is_sized()));
            for &value in self.live[header].iter().flatten() {
                // Nothing can follow an `invoke` in its block.
                let is_shared =
                    std::mem::replace(&mut is_needed[value.index()], true) && !body[value].op.is_terminator();
                if is_shared && self.shared[value] == 0 {
                    self.shared[value] = self.shared_end as u32;
                    self.shared_end = grow(self.shared_end, value)?;
                }
            }
        }
        for &header in headers {
            let mut own = self.live[header].iter().flatten().copied().filter(|&value| self.shared[value] == 0);
            self.buffer_size = self.buffer_size.max(own.try_fold(self.shared_end, grow)?);
        }
        Some(())
    }

    /// Walks back from the uses of each value to its definition.
    fn add_live_values(&mut self, body: &Body, layout: &Layout) -> Option<()> {
        let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(body.values().len());
        params(body).for_each(|param| homes[param] = Some(Block::ENTRY));
        layout.order.iter().for_each(|&block| body[block].iter().for_each(|&value| homes[value] = Some(block)));
        self.allocas.iter().for_each(|&(alloca, _)| homes[alloca] = None);

        // A value is live at a header only on the way to a use that has some header between it and the definition.
        let mut headers_so_far = SecondaryMap::<Block, u32>::with_capacity(body.blocks().len());
        layout.order.iter().fold(0, |before, &block| {
            headers_so_far[block] = before + u32::from(layout.is_loop_header(block));
            headers_so_far[block]
        });
        let is_beyond_header =
            |value: Value, block| homes[value].is_some_and(|home| headers_so_far[home] != headers_so_far[block]);
        let mut uses: Vec<(Value, Block)> = Vec::new();
        let mut note = |value: Value, block| uses.extend(is_beyond_header(value, block).then_some((value, block)));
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
                if is_beyond_header(value, block) && visited_for[block.index()].replace(value) != Some(value) {
                    if layout.is_loop_header(block) {
                        self.live[block].iter_mut().for_each(|values| values.push(value));
                    }
                    pending.extend(&predecessors[block]);
                }
            }
        }
        Some(())
    }

    /// The offset of a value that is stored where it is defined.
    pub(super) fn shared_offset(&self, value: Value) -> Option<i64> {
        Some(self.shared[value].into()).filter(|&offset| offset != 0)
    }

    /// The values that are in the buffer when the loop at `header` is left, its phis first, with their offsets.
    pub(super) fn buffer(&self, body: &Body, types: &Types, header: Block) -> Option<Vec<(Value, i64)>> {
        let mut end = self.shared_end;
        let mut append = |value| {
            let offset = end;
            end += room_for(body.ty(value), types);
            offset as i64
        };
        let values = self.live[header].as_ref()?.iter();
        Some(values.map(|&value| (value, self.shared_offset(value).unwrap_or_else(|| append(value)))).collect())
    }
}

/// The signature of the continuations of a function with this result.
pub(super) fn continuation_signature(types: &Types, result: Param) -> SignatureId {
    types.signature(Signature { result, ..Signature::plain([Type::Ptr], Type::Void) })
}

/// Stores `value` at its `offset` in the buffer.
pub(super) fn hand_over(builder: &mut Builder<'_>, buffer: Value, value: Value, offset: i64) {
    let place = builder.offset(buffer, offset);
    builder.store(value, place, WORD);
}

/// Ends the builder's block by calling `continuation` with the buffer, and returning its `result`.
pub(super) fn go_on_in(builder: &mut Builder<'_>, continuation: Value, buffer: Value, result: Param, flags: Flags) {
    let signature = continuation_signature(builder.types, result);
    let returned = builder.call(continuation, signature, &[buffer], flags);
    builder.push(Op::Ret((result.ty != Type::Void).then_some(returned)), Type::Void);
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
        _ => false,
    }
}
