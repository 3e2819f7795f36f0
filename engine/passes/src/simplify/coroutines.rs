//! Lowers the coroutines of C++20: LLVM's `llvm.coro.*` intrinsics for switched resumption.
//!
//! A coroutine's body becomes the [part](hotlink_ir::coroutine) that it is marked as. The parts are compiled apart, at
//! any tiers, and must agree on the frame. So this pass comes before every other, and until it makes the part it looks
//! only at what they have in common:
//!
//! 1. [`outline`] gives each suspension a block to wake up in, and finds where each part can run.
//! 2. [`storage`] and [`liveness`] find the allocas and values that outlive a suspension, and [`frame`] lays them out.
//! 3. [`parts`] makes the ramp or an entry.
//!
//! What any function can do with a handle is in [`handles`].

mod frame;
mod handles;
mod liveness;
mod operations;
mod outline;
mod parts;
mod storage;

use hotlink_ir::{Block, Builder, Function, FunctionFlags, Result, coroutine};

use self::frame::Frame;
use self::outline::Outline;
use crate::Context;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    operations::check(&function.body)?;
    handles::call_wrappers(&mut Builder::new(&mut function.body, context.types));
    if let Some(part) = coroutine::part(&function.body) {
        function.body[Block::ENTRY].remove(0);
        function.attributes.flags -= FunctionFlags::COROUTINE;
        let outline = Outline::new(&mut function.body, context.types, part)?;
        let frame = Frame::new(function, context.types, &outline)?;
        parts::make(function, context.types, part, &outline, &frame)?;
    }
    handles::lower(&mut function.body, context.types)
}
