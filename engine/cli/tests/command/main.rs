//! Tests of the `hotlink` command, as a user runs it.

mod bad_input;
mod cache;
mod cfi;
mod debugging;
mod inspect;
mod native;
mod programs;
mod random_vectors;
mod repl;
mod run;
mod scalars;
#[path = "../../../passes/tests/passes/seeds.rs"]
mod seeds;
mod signatures;
mod tools;
