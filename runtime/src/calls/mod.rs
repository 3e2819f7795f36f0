//! The way of a call: through a function's stub and slot, at first to the linker's handler on a stack of the engine's,
//! and back to a checked call if that fails.

mod checked;
mod first_call;
mod frozen;
mod stacks;
mod stubs;

pub use checked::checked_call;
pub use first_call::{FirstCall, Resume, Shortcut};
pub(crate) use first_call::{Handler, first_call};
pub(crate) use frozen::Frozen;
pub(crate) use stacks::{Entry, Stacks};
pub use stubs::Stub;
pub(crate) use stubs::Stubs;
