//! Tells tools where the code came from.
//!
//! | Module | What it does |
//! |---|---|
//! | [`debugger`] | Announces code and variables to gdb and lldb |
//! | [`profilers`] | Writes `perf`'s map and jitdump |
//! | [`source_frames`] | Finds the functions, files and lines of an address |

pub(crate) mod debugger;
mod profilers;
pub(crate) mod source_frames;
