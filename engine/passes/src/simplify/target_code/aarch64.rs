//! aarch64's intrinsics, NEON above all, and the instructions that its inline assembly may hold.

mod arithmetic;
pub(super) mod assembly;
mod instruction;
pub(super) mod intrinsics;
mod jumps;
mod lanes;
mod system;
