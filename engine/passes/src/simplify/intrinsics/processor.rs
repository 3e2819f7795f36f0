//! Intrinsics that look at the state of the processor: its frames, its registers and its rounding mode.

use hotlink_ir::BinaryOp::{And, LShr, Shl};
use hotlink_ir::{Align, Architecture, Builder, CastOp, Constant, Error, Intrinsic, Op, Result, Type, Value};

use super::{aarch64, x86_64};
use crate::simplify::machine_code::machine_code;

/// On both targets, a frame's address holds that of its caller's frame, and the return address comes next.
const RETURN_ADDRESS_OFFSET: i64 = 8;
/// Where the caller's stack pointer was, from a frame's address.
const CALLER_STACK_OFFSET: i64 = 16;
/// Each level costs a load, and the level is only a number in the file.
const MAX_FRAME_LEVEL: u64 = 1024;
/// Enough for [`Processor::store_preserved_registers`].
const PRESERVED_REGISTERS_SIZE: u64 = 80;

/// What these intrinsics need to know of a target.
pub(super) struct Processor {
    /// Machine code that gives the thread pointer.
    pub(super) thread_pointer: &'static [u8],
    /// Machine code that gives the cycle counter.
    pub(super) cycle_counter: &'static [u8],
    /// Machine code that gives the stack pointer.
    pub(super) stack_pointer: &'static [u8],
    /// Machine code that stores the integer registers that calls preserve where its argument points.
    pub(super) store_preserved_registers: &'static [u8],
    pub(super) stack_pointer_names: &'static [&'static str],
    pub(super) frame_pointer_names: &'static [&'static str],
    /// The position of the two bits that `fegetround` gives.
    pub(super) rounding_shift: i64,
    /// Those bits for each of LLVM's modes: toward zero, to nearest, upward and downward.
    pub(super) rounding_modes: [u64; 4],
    /// Whether instruction fetches see stores without a flush.
    pub(super) coherent_instruction_cache: bool,
}

/// Builds what stands for an intrinsic, if it is one of these.
pub(super) fn lower(
    builder: &mut Builder<'_>,
    architecture: Architecture,
    id: Intrinsic,
    args: &[Value],
) -> Result<Option<Value>> {
    use Intrinsic::*;
    let processor = match architecture {
        Architecture::X86_64 => &x86_64::PROCESSOR,
        Architecture::Aarch64 => &aarch64::PROCESSOR,
    };
    let read = |builder: &mut Builder<'_>, code| machine_code(builder, architecture, code, &[], Type::I64);
    Ok(Some(match (id, args) {
        (FrameAddress, &[level]) => in_frame(builder, frame_level(builder, level)?, 0),
        (ReturnAddress, &[level]) => {
            let slot = in_frame(builder, frame_level(builder, level)?, RETURN_ADDRESS_OFFSET);
            builder.load(Type::Ptr, slot, Align::covering(8))
        }
        (AddressOfReturnAddress, []) => in_frame(builder, 0, RETURN_ADDRESS_OFFSET),
        (EhDwarfCfa, &[offset]) => {
            let caller_stack = in_frame(builder, 0, CALLER_STACK_OFFSET);
            builder.index(caller_stack, offset, 1)
        }
        // Conservative garbage collectors use it to find, on the stack, the pointers that were in registers.
        (EhUnwindInit, []) => {
            let area = builder.temporary(PRESERVED_REGISTERS_SIZE, Align::covering(8));
            machine_code(builder, architecture, processor.store_preserved_registers, &[area], Type::Void)
        }
        (ThreadPointer, []) => {
            let address = read(builder, processor.thread_pointer);
            builder.cast(CastOp::IntToPtr, address, Type::Ptr)
        }
        (ReadCycleCounter, []) => read(builder, processor.cycle_counter),
        (ReadRegister, &[name]) => match register_name(builder, name).as_str() {
            name if processor.stack_pointer_names.contains(&name) => read(builder, processor.stack_pointer),
            name if processor.frame_pointer_names.contains(&name) => {
                let frame = in_frame(builder, 0, 0);
                builder.cast(CastOp::PtrToInt, frame, Type::I64)
            }
            name => return Err(Error::unsupported(format_args!("reading the register `{name}`"))),
        },
        (GetRounding, []) => processor.rounding_mode(builder),
        (SetRounding, &[mode]) => processor.set_rounding_mode(builder, mode),
        (ClearCache, _) if processor.coherent_instruction_cache => builder.poison(Type::Void),
        (ClearCache, _) => builder.call_library("__clear_cache", args, Type::Void),
        _ => return Ok(None),
    }))
}

fn frame_level(builder: &Builder<'_>, level: Value) -> Result<u64> {
    match builder.body.bits(level) {
        Some(level @ ..=MAX_FRAME_LEVEL) => Ok(level),
        Some(_) => Err(Error::limit(format_args!("a frame can be at most {MAX_FRAME_LEVEL} levels up"))),
        None => Err(Error::invalid("the level of a frame must be a constant")),
    }
}

/// An address in the frame that is `level` calls up.
fn in_frame(builder: &mut Builder<'_>, level: u64, offset: i64) -> Value {
    let zero = builder.zero(Type::I32);
    let own = builder.intrinsic(Intrinsic::FrameAddress, &[zero], Type::Ptr);
    let frame = (0..level).fold(own, |frame, _| builder.load(Type::Ptr, frame, Align::covering(8)));
    builder.offset(frame, offset)
}

fn register_name(builder: &Builder<'_>, metadata: Value) -> String {
    match builder.body.op(metadata) {
        Op::Const(Constant::Metadata(text)) => String::from_utf8_lossy(&builder.body[text]).into_owned(),
        _ => String::new(),
    }
}

impl Processor {
    fn rounding_mode(&self, builder: &mut Builder<'_>) -> Value {
        let native = builder.call_library("fegetround", &[], Type::I32);
        let native = builder.binary_with(LShr, native, self.rounding_shift);
        look_up(builder, self.rounding_modes.into_iter().zip(0..), native)
    }

    fn set_rounding_mode(&self, builder: &mut Builder<'_>, mode: Value) -> Value {
        let native = look_up(builder, (0..).zip(self.rounding_modes), mode);
        let native = builder.binary_with(Shl, native, self.rounding_shift);
        builder.call_library("fesetround", &[native], Type::I32);
        builder.poison(Type::Void)
    }
}

/// Maps a number of two bits to another, by a table that is packed into a constant.
fn look_up(builder: &mut Builder<'_>, pairs: impl Iterator<Item = (u64, u64)>, key: Value) -> Value {
    let table = builder.bits(builder.ty(key), pairs.map(|(key, value)| value << (2 * key)).sum());
    let position = builder.binary_with(Shl, key, 1);
    let entry = builder.binary(LShr, table, position);
    builder.binary_with(And, entry, 3)
}
