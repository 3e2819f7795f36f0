//! Finds room for dynamic allocas, because a Cranelift frame has a fixed size.
//!
//! The function gets a small area in its frame, which serves most allocas in a few instructions. For the rest it gets a
//! record, to which `support/side_stack.ll` chains the blocks that it hands out. What `llvm.stacksave` gives is how much
//! of both is in use. Both are cut back by `llvm.stackrestore`, when a call returns for the second time, and when the
//! function returns or unwinds.

use hotlink_ir::{
    Align, BinaryOp, Block, Body, Builder, CastOp, Flags, Function, FunctionFlags, IntPredicate, Intrinsic, Op, Result,
    Rewritten, Symbol, Type, Types, Value, rewrite,
};

use crate::Context;
use crate::edit::{align_up, before_terminator, split_normal_edges};
use crate::unwinding::{exception_type, landing_pads, resume_from_calls};

/// The size of the support code's `%Frame`, whose first field is the length of the chain.
const RECORD_SIZE: u64 = 24;
const WORD: Align = Align::covering(8);
/// The alignment of the support code's blocks.
const BLOCK_ALIGN: u64 = 16;
/// The size of the area in the frame. More would spare few calls, and cost every level of a recursion.
const AREA_SIZE: u64 = 256;
/// A mark holds the bytes in use of that area in this many low bits, and the length of the chain above them.
const AREA_BITS: i64 = 16;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &function.body;
    if !body.blocks().any(|block| body[block].iter().any(|&value| is_dynamic(body, block, value))) {
        return remove_marks(&mut function.body, context.types);
    }
    if !function.attributes.flags.contains(FunctionFlags::NO_UNWIND) {
        stop_every_exception(function, context.types)?;
    }
    let body = &mut function.body;
    split_normal_edges(body, |body, invoke| body[invoke].flags.contains(Flags::RETURNS_TWICE));
    let fixed: Vec<Value> = body[Block::ENTRY].iter().copied().filter(|&value| stays_fixed(body, value)).collect();
    body[Block::ENTRY] = body[Block::ENTRY].iter().copied().filter(|&value| !stays_fixed(body, value)).collect();

    let mut frame = Frame::open(&mut Builder::new(body, context.types));
    rewrite(body, context.types, |builder, value| Ok(frame.lower(builder, value)))?;
    let mut builder = Builder::new(body, context.types);
    for &(block, mark) in &frame.second_returns {
        before_terminator(&mut builder, block, |builder| frame.release(builder, mark));
    }
    body[Block::ENTRY].splice(..0, fixed);
    Ok(())
}

fn is_static(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Alloca { count: None, .. })
}

/// `alloca(0)` asks how far the stack has grown, so it must get the same answer in the entry block as in others.
fn stays_fixed(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Alloca { count: None, size: 1.., .. })
}

fn is_dynamic(body: &Body, block: Block, value: Value) -> bool {
    matches!(body[value].op, Op::Alloca { .. }) && !(block == Block::ENTRY && is_static(body, value))
}

/// Where nothing is allocated, there is nothing to save or restore.
fn remove_marks(body: &mut Body, types: &Types) -> Result<()> {
    rewrite(body, types, |builder, value| {
        Ok(match builder.body.op(value) {
            Op::Intrinsic { id: Intrinsic::StackSave, .. } => Rewritten::Replace(builder.zero(Type::Ptr)),
            Op::Intrinsic { id: Intrinsic::StackRestore, .. } => Rewritten::Remove,
            _ => Rewritten::Keep,
        })
    })
}

/// Makes each exception that leaves the function do so by a `resume`.
fn stop_every_exception(function: &mut Function, types: &Types) -> Result<()> {
    let body = &mut function.body;
    let exception = exception_type(body).map_or_else(|| types.structure(&[Type::Ptr, Type::I32], false), Ok)?;
    resume_from_calls(body, types, exception)?;
    for pad in landing_pads(body).collect::<Vec<_>>() {
        body[pad].flags |= Flags::CLEANUP;
        // C's personality runs the cleanups for an exception of any language.
        let personality = || Builder::new(body, types).address(Symbol::Library("__gcc_personality_v0"));
        function.personality.get_or_insert_with(personality);
    }
    Ok(())
}

/// The function's part of the side stack.
struct Frame {
    record: Value,
    area: Value,
    /// How many bytes of the area are in use: a multiple of [`BLOCK_ALIGN`].
    used: Value,
    /// The destinations of the invokes that return twice, and the marks from before them.
    second_returns: Vec<(Block, Value)>,
    /// Whether the next `ret` follows a `musttail` call, before which all was released.
    in_tail_call: bool,
}

impl Frame {
    /// Starts the function with an empty chain.
    fn open(builder: &mut Builder<'_>) -> Self {
        let entry = std::mem::take(&mut builder.body[Block::ENTRY]);
        builder.switch_to(Block::ENTRY);
        let (record, empty) = (builder.temporary(RECORD_SIZE, WORD), builder.zero(Type::I64));
        let (area, used) =
            (builder.temporary(AREA_SIZE, Align::covering(BLOCK_ALIGN as u32)), builder.temporary(8, WORD));
        builder.store(empty, record, WORD);
        builder.store(empty, used, WORD);
        builder.body[Block::ENTRY].extend(entry);
        Self { record, area, used, second_returns: Vec::new(), in_tail_call: false }
    }

    fn lower(&mut self, builder: &mut Builder<'_>, value: Value) -> Rewritten {
        let flags = builder.body[value].flags;
        match builder.body.op(value) {
            Op::Alloca { size, count, align } => return Rewritten::Replace(self.allocate(builder, size, count, align)),
            Op::Intrinsic { id: Intrinsic::StackSave, .. } => {
                let mark = self.mark(builder);
                return Rewritten::Replace(builder.cast(CastOp::IntToPtr, mark, Type::Ptr));
            }
            Op::Intrinsic { id: Intrinsic::StackRestore, args } if args.len() == 1 => {
                let mark = builder.cast(CastOp::PtrToInt, builder.body[args][0], Type::I64);
                let length = self.rewind(builder, mark);
                self.shorten_chain(builder, length);
                return Rewritten::Remove;
            }
            Op::Call(_) if flags.contains(Flags::MUST_TAIL) => {
                self.close(builder);
                self.in_tail_call = true;
            }
            Op::Call(_) if flags.contains(Flags::RETURNS_TWICE) => {
                let mark = self.mark(builder);
                builder.place(value);
                self.release(builder, mark);
                return Rewritten::Remove;
            }
            Op::Invoke { normal, .. } if flags.contains(Flags::RETURNS_TWICE) => {
                let mark = self.mark(builder);
                self.second_returns.push((normal, mark));
            }
            Op::Ret(_) | Op::Resume(_) if !std::mem::take(&mut self.in_tail_call) => self.close(builder),
            _ => {}
        }
        Rewritten::Keep
    }

    fn allocate(&self, builder: &mut Builder<'_>, size: u64, count: Option<Value>, align: Align) -> Value {
        let mut bytes = match count.map(|count| builder.resize(count, Type::I64, false)) {
            Some(count) if size == 1 => count,
            Some(count) => builder.binary_with(BinaryOp::Mul, count, size as i64),
            None => builder.bits(Type::I64, size),
        };
        let slack = align.bytes().saturating_sub(BLOCK_ALIGN);
        if slack > 0 {
            bytes = builder.binary_with(BinaryOp::Add, bytes, slack as i64);
        }
        let used = builder.load(Type::I64, self.used, WORD);
        let capacity = builder.bits(Type::I64, AREA_SIZE);
        let free = builder.binary(BinaryOp::Sub, capacity, used);
        let fits = builder.icmp(IntPredicate::Ule, bytes, free);
        let [in_frame, on_side_stack, done] = [(); 3].map(|()| builder.body.add_block());
        builder.cond_br(fits, in_frame, on_side_stack);

        builder.switch_to(in_frame);
        let near = builder.index(self.area, used, 1);
        let end = builder.binary(BinaryOp::Add, used, bytes);
        let end = builder.binary_with(BinaryOp::Add, end, BLOCK_ALIGN as i64 - 1);
        let end = builder.binary_with(BinaryOp::And, end, -(BLOCK_ALIGN as i64));
        builder.store(end, self.used, WORD);
        builder.br(done);

        builder.switch_to(on_side_stack);
        let far = builder.call_library("__hotlink_stack_allocate", &[self.record, bytes], Type::Ptr);
        builder.br(done);

        builder.switch_to(done);
        let block = builder.phi(Type::Ptr, &[(near, in_frame), (far, on_side_stack)]);
        if slack > 0 { align_up(builder, block, align.bytes()) } else { block }
    }

    fn mark(&self, builder: &mut Builder<'_>) -> Value {
        let (length, used) = (builder.load(Type::I64, self.record, WORD), builder.load(Type::I64, self.used, WORD));
        let length = builder.binary_with(BinaryOp::Shl, length, AREA_BITS);
        builder.binary(BinaryOp::Or, length, used)
    }

    /// Cuts the area back to a mark, and gives the length that the chain had then.
    fn rewind(&self, builder: &mut Builder<'_>, mark: Value) -> Value {
        let used = builder.binary_with(BinaryOp::And, mark, (1 << AREA_BITS) - 1);
        builder.store(used, self.used, WORD);
        builder.binary_with(BinaryOp::LShr, mark, AREA_BITS)
    }

    fn release(&self, builder: &mut Builder<'_>, mark: Value) {
        let length = self.rewind(builder, mark);
        builder.call_library("__hotlink_stack_release", &[self.record, length], Type::Void);
    }

    fn close(&self, builder: &mut Builder<'_>) {
        let empty = builder.zero(Type::I64);
        self.shorten_chain(builder, empty);
    }

    /// Makes no call if the chain is no longer than `length`, as when everything was in the frame.
    fn shorten_chain(&self, builder: &mut Builder<'_>, length: Value) {
        let present = builder.load(Type::I64, self.record, WORD);
        let is_longer = builder.icmp(IntPredicate::Ne, present, length);
        let (release, done) = (builder.body.add_block(), builder.body.add_block());
        builder.cond_br(is_longer, release, done);
        builder.switch_to(release);
        builder.call_library("__hotlink_stack_release", &[self.record, length], Type::Void);
        builder.br(done);
        builder.switch_to(done);
    }
}
