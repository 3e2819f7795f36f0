//! Writes random programs in LLVM text whose every result is defined, and compares what Hotlink and LLVM make of them.
//!
//! A *case* is a few functions and globals that follow from one seed. A [`Program`] holds many cases, since starting
//! a compiler costs more than a case does. It runs each on several inputs, and prints a line with its seed and a hash
//! of all that it computed. [`check`] builds and runs a program in many ways, and compares those lines.

#![forbid(unsafe_code)]

mod case;
pub mod check;
mod function;
mod program;
pub mod scalars;
mod types;

pub use program::{Architecture, DRIVER, Program};
