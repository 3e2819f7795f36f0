//! x86-64's intrinsics, from SSE to AVX2, and the instructions that its inline assembly may hold.

pub(super) mod assembly;
mod atomics;
mod features;
mod floats;
mod instruction;
mod integers;
pub(super) mod intrinsics;
mod jumps;
mod lanes;
mod operands;
mod system;
